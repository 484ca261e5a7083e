//! An append-only file of JSON Lines: a header with the version, then one entry a line.
//!
//! A line that a crash or a full disk cut short costs only itself. A file that an earlier release began gets a second
//! header, at which that release stops reading. In a log that only prmscope reads, a line ends in a tab and its
//! checksum; one that people may read or mend stays plain JSON Lines.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::atomic::{folder_of, sync_folders_of};
use super::versioned::{Format, UnknownVersion};
use super::{AtomicFile, checksum};

/// No JSON holds this, as a tab in a string is escaped.
const CHECKSUM_MARK: &str = "\t#";

#[derive(Clone, Debug)]
pub struct Log {
    path: PathBuf,
    format: Format,
    has_checksums: bool,
    /// The version that appended entries need.
    needed: u64,
}

pub struct LogContents<T> {
    /// The first one. A file without any may be no log of this format.
    pub header: Option<Value>,
    pub entries: Vec<T>,
    /// The lines that could not be read, each with its place and the cause.
    pub damaged: Vec<String>,
    /// Reading stopped at a header of this version.
    pub unknown_version: Option<UnknownVersion>,
}

/// For a log's only writer. An entry outlives the process once it is added, but may not outlive the machine.
pub struct Appender(File);

impl Appender {
    pub fn add(&mut self, entry: &impl Serialize) -> io::Result<()> {
        self.0.write_all(line_with_checksum(entry)?.as_bytes())
    }
}

impl Log {
    pub fn new(path: impl Into<PathBuf>, format: Format) -> Self {
        Self { path: path.into(), format, has_checksums: true, needed: format.version }
    }

    /// One whose added lines are plain JSON, since users' own programs read them.
    pub fn plain(path: impl Into<PathBuf>, format: Format) -> Self {
        Self { has_checksums: false, ..Self::new(path, format) }
    }

    /// For entries that an earlier version holds, so that the releases which know only that one can still read them.
    pub fn appending_as(self, version: u64) -> Self {
        Self { needed: version, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn read<T: DeserializeOwned>(&self) -> io::Result<LogContents<T>> {
        let file = File::open(&self.path)?;
        // On Windows a file cannot be read past a writer's lock.
        let _ = file.lock_shared();
        let mut bytes = Vec::new();
        up_to_its_length(&file)?.read_to_end(&mut bytes)?;
        // A character that was cut in two spoils only its own line.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);

        let mut contents =
            LogContents { header: None, entries: Vec::new(), damaged: Vec::new(), unknown_version: None };
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            // Files that were joined may each have begun with a byte-order mark.
            let line = line.trim_start_matches('\u{FEFF}');
            let mut damaged = |cause: &str| {
                contents.damaged.push(format!("{}: line {number}: {cause}", self.path.display()));
            };
            let Some(line) = without_checksum(line) else {
                damaged("it does not match its checksum");
                continue;
            };
            match serde_json::from_str(line) {
                Ok(entry) => contents.entries.push(entry),
                Err(_) if let Some((version, header)) = self.header_in(line.as_bytes()) => {
                    contents.header.get_or_insert(header);
                    contents.unknown_version = self.format.check(version).err();
                    if contents.unknown_version.is_some() {
                        break;
                    }
                }
                Err(error) => damaged(&self.cause(&error)),
            }
        }
        Ok(contents)
    }

    /// Returns once the entries are on the disk. `about` is an object, whose fields go into a new header.
    pub fn append<T: Serialize>(&self, about: &Value, entries: &[T]) -> io::Result<()> {
        fs::create_dir_all(folder_of(&self.path))?;
        let mut file = File::options().read(true).append(true).create(true).open(&self.path)?;
        // Some cluster file systems have no locks; there, one appending write is still whole.
        let _ = file.lock();
        let needs_header = !self.has_current_header(&file)?;

        let mut text = String::new();
        if ends_within_a_line(&file)? {
            text.push('\n');
        }
        if needs_header {
            text += &format!("{}\n", Format { version: self.needed, ..self.format }.stamp(about)?);
        }
        for entry in entries {
            text += &if self.has_checksums {
                line_with_checksum(entry)?
            } else {
                serde_json::to_string(entry)? + "\n"
            };
        }
        file.write_all(text.as_bytes())?;
        file.sync_data()?;
        if needs_header {
            sync_folders_of(&self.path);
        }
        Ok(())
    }

    /// Replaces the log, whole or not at all, by one in this release's version whose lines have checksums.
    pub fn rewrite(
        &self,
        about: &Value,
        entries: impl IntoIterator<Item = impl Serialize>,
    ) -> io::Result<Appender> {
        let mut new = BufWriter::new(AtomicFile::begin(&self.path)?);
        writeln!(new, "{}", self.format.stamp(about)?)?;
        for entry in entries {
            new.write_all(line_with_checksum(&entry)?.as_bytes())?;
        }
        new.into_inner()?.replace()?;
        File::options().append(true).open(&self.path).map(Appender)
    }

    /// With the version that it states.
    fn header_in(&self, line: &[u8]) -> Option<(u64, Value)> {
        let header: Value = serde_json::from_slice(line).ok()?;
        Some((self.format.version_in(&header)?, header))
    }

    /// Fails on a version that this release must not add to.
    fn has_current_header(&self, file: &File) -> io::Result<bool> {
        for line in BufReader::new(up_to_its_length(file)?).split(b'\n') {
            if let Some((version, _)) = self.header_in(&line?) {
                self.format.check(version).map_err(io::Error::other)?;
                if version >= self.needed {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn cause(&self, error: &serde_json::Error) -> String {
        if error.is_eof() {
            return "cut short by a crash or a full disk; it was never reported as saved".to_owned();
        }
        // The line that serde names is always the first.
        let cause = error.to_string();
        format!("no entry of a {}: {}", self.format.name, cause.split(" at line ").next().unwrap_or_default())
    }
}

fn hexadecimal_checksum(json: &str) -> String {
    format!("{:08x}", u32::from_le_bytes(checksum::of(json.as_bytes())))
}

fn line_with_checksum(entry: &impl Serialize) -> io::Result<String> {
    let json = serde_json::to_string(entry)?;
    Ok(format!("{json}{CHECKSUM_MARK}{}\n", hexadecimal_checksum(&json)))
}

/// `None` if the line has a checksum that it does not match.
fn without_checksum(line: &str) -> Option<&str> {
    match line.rsplit_once(CHECKSUM_MARK) {
        Some((json, stated)) => (stated == hexadecimal_checksum(json)).then_some(json),
        None => Some(line),
    }
}

/// A device has no length, and may have no end.
fn up_to_its_length(mut file: &File) -> io::Result<impl Read> {
    let length = file.metadata()?.len();
    file.rewind()?;
    Ok(file.take(length))
}

fn ends_within_a_line(mut file: &File) -> io::Result<bool> {
    let mut last = [b'\n'];
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    Ok(last != [b'\n'])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_with_a_checksum_is_never_read_with_another_digit() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::new(folder.path().join("log"), Format { name: "log", key: "version", version: 1 });
        log.append(&json!({"of": "x"}), &[[0.25], [0.75]]).unwrap();
        let appended = fs::read_to_string(log.path()).unwrap();
        log.rewrite(&json!({"of": "x"}), [[0.25]]).unwrap().add(&[0.75]).unwrap();
        let whole = fs::read_to_string(log.path()).unwrap();
        assert_eq!(whole, "{\"version\":1,\"of\":\"x\"}\n[0.25]\t#a643e71d\n[0.75]\t#a08825f6\n");
        assert_eq!(appended, whole);
        fs::write(log.path(), whole.replace("0.25", "0.35")).unwrap();
        let contents = log.read::<[f64; 1]>().unwrap();
        assert_eq!((contents.entries, contents.damaged.len()), (vec![[0.75]], 1));
    }
}
