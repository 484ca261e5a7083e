//! Which texts a person has seen with their scores, in any run and on any day.
//!
//! It lies in their data folder, so that browsing a run leaves nothing beside it.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use prmscope_core::storage::{Format, Log};
use serde_json::json;

use super::file_stem;

/// An entry is a list of the keys that verdicts on those texts would have.
const FORMAT: Format = Format { name: "list of seen items", key: "prmscope_seen", version: 1 };

#[derive(Clone, Debug)]
pub struct SeenLog(Log);

impl SeenLog {
    pub fn of(annotator: &str, data_folder: &Path) -> Self {
        Self(Log::new(data_folder.join("seen").join(file_stem(annotator) + ".jsonl"), FORMAT))
    }

    /// That of the same person under another name.
    pub fn renamed(&self, annotator: &str) -> Self {
        Self(Log::new(self.0.path().with_file_name(file_stem(annotator) + ".jsonl"), FORMAT))
    }

    pub fn read(&self) -> Result<HashSet<String>> {
        let read = || -> Result<_> {
            let contents = match self.0.read::<Vec<String>>() {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    return Ok(HashSet::new());
                }
                contents => contents?,
            };
            match contents.unknown_version {
                Some(error) => Err(error.into()),
                None => Ok(contents.entries.into_iter().flatten().collect()),
            }
        };
        read().with_context(|| self.0.path().display().to_string())
    }

    pub fn add(&self, keys: &[String]) -> Result<()> {
        self.0
            .append(&json!({}), &[keys])
            .with_context(|| format!("cannot write {}", self.0.path().display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_and_added_to() {
        let data = tempfile::tempdir().unwrap();
        std::fs::create_dir(data.path().join("seen")).unwrap();
        std::fs::write(data.path().join("seen/x.jsonl"), include_str!("../../tests/fixtures/seen-v1.jsonl"))
            .unwrap();
        let log = SeenLog::of("x", data.path());
        log.add(&["new".to_owned()]).unwrap();
        let seen = log.read().unwrap();
        assert!(seen.len() == 4 && seen.contains("0123456789abcdef0123456789abcdef") && seen.contains("new"));
        assert!(SeenLog::of("y", data.path()).read().unwrap().is_empty());
    }
}
