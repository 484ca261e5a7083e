//! One annotator's file: a header line, then one entry a line. Nothing in it is ever changed.

use std::io;
use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::Entry;
use crate::storage::{Format, Log};

/// Version 2 added a verdict's `choice`, `reason` and `answered`, the answers that doubt a label,
/// and edits that have no intent or are deleted.
pub const FORMAT: Format = Format { name: "review", key: "prmscope_review", version: 2 };
const LONGEST_STEM: usize = 60;

/// Any name as a harmless file name. Two names never share one.
pub fn file_stem(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let plain: String = name.chars().take(LONGEST_STEM).map(|c| if is_plain(c) { c } else { '_' }).collect();
    if plain == name && !name.is_empty() { plain } else { format!("{plain}-{:.8x}", Sha256::digest(name)) }
}

pub fn append(path: &Path, annotator: &str, entries: &[Entry]) -> io::Result<()> {
    Log::new(path, FORMAT).append(&json!({"annotator": annotator}), entries)
}

/// The entries, and what could not be read.
pub fn read(path: &Path) -> (Vec<Entry>, Vec<String>) {
    match Log::new(path, FORMAT).read() {
        Ok(contents) => {
            let mut problems = contents.damaged;
            problems.extend(contents.unknown_version.map(|error| format!("{}: {error}", path.display())));
            (contents.entries, problems)
        }
        Err(error) => (Vec::new(), vec![format!("{}: {error}", path.display())]),
    }
}
