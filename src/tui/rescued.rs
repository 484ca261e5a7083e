//! Telling the next start where rescued work went, as a closed terminal showed it to nobody.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

/// In the data folder, with a sentence on each line. It lasts until the next start.
const UNTOLD: &str = "rescued.txt";

pub fn leave_word(data: &Path, outcome: &str) -> io::Result<()> {
    fs::create_dir_all(data)?;
    writeln!(OpenOptions::new().create(true).append(true).open(data.join(UNTOLD))?, "{outcome}")
}

/// Each sentence is given only once.
pub fn take_word(data: &Path) -> Vec<String> {
    let path = data.join(UNTOLD);
    let Ok(text) = fs::read_to_string(&path) else { return Vec::new() };
    // If it stays, the next start only says the same again.
    _ = fs::remove_file(path);
    text.lines().map(|outcome| format!("From last time: {outcome}")).collect()
}
