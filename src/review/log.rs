//! One annotator's file: a header line, then one entry a line. Nothing in it is ever changed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Entry;
use super::setup::sync_folder;

/// Version 2 added a verdict's `choice`, `reason` and `answered`, the answers that doubt a label,
/// and edits that have no intent or are deleted.
const VERSION: u64 = 2;
const LONGEST_STEM: usize = 60;

#[derive(Deserialize)]
struct Header {
    prmscope_review: u64,
}

/// Any name as a harmless file name. Two names never share one.
pub fn file_stem(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let plain: String = name.chars().take(LONGEST_STEM).map(|c| if is_plain(c) { c } else { '_' }).collect();
    if plain == name && !name.is_empty() { plain } else { format!("{plain}-{:.8x}", Sha256::digest(name)) }
}

fn refusal(version: u64) -> Option<String> {
    (version > VERSION).then(|| format!("review version {version} is unknown to this prmscope; upgrade it"))
}

/// A file that an earlier release began gets a second header, at which that release stops reading.
fn has_current_header(mut file: &File) -> io::Result<bool> {
    // A device has no length, and may have no end.
    let length = file.metadata()?.len();
    file.rewind()?;
    for line in BufReader::new(file.take(length)).split(b'\n') {
        if let Ok(header) = serde_json::from_slice::<Header>(&line?) {
            if let Some(cause) = refusal(header.prmscope_review) {
                return Err(io::Error::other(cause));
            }
            if header.prmscope_review == VERSION {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Holds a lock, so that a second process under the same name cannot interleave.
pub fn append(path: &Path, annotator: &str, entries: &[Entry]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    // Some cluster file systems have no locks; there, one appending write is still whole.
    let _ = file.lock();
    let is_new = !has_current_header(&file)?;

    let mut last = [b'\n'];
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    // A line that a crash or a full disk cut short is closed, so that it spoils only itself.
    let mut text = if last == [b'\n'] { String::new() } else { "\n".to_owned() };
    if is_new {
        text += &format!("{}\n", json!({"prmscope_review": VERSION, "annotator": annotator}));
    }
    for entry in entries {
        text += &(serde_json::to_string(entry)? + "\n");
    }
    file.write_all(text.as_bytes())?;
    file.sync_data()?;
    if is_new {
        sync_folder(folder);
    }
    Ok(())
}

/// The entries, and what could not be read.
pub fn read(path: &Path) -> (Vec<Entry>, Vec<String>) {
    let text =
        fs::read(path).map_err(Into::into).and_then(|bytes| crate::formats::decode(bytes, &mut Vec::new()));
    let text = match text {
        Ok(text) => text,
        Err(error) => return (Vec::new(), vec![format!("{}: {error}", path.display())]),
    };
    let (mut entries, mut problems) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let line = line.trim_start_matches('\u{FEFF}');
        let mut problem = |cause: &str| problems.push(format!("{}: line {number}: {cause}", path.display()));
        match serde_json::from_str(line) {
            Ok(entry) => entries.push(entry),
            Err(_) if let Ok(header) = serde_json::from_str::<Header>(line) => {
                if let Some(cause) = refusal(header.prmscope_review) {
                    problem(&cause);
                    break;
                }
            }
            Err(error) if error.is_eof() => {
                problem("cut short by a crash or a full disk; it was never reported as saved")
            }
            Err(error) => problem(&format!(
                "not a verdict or an edit: {}",
                error.to_string().split(" at line ").next().unwrap_or_default()
            )),
        }
    }
    (entries, problems)
}
