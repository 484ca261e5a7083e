//! The version that every stored format carries, and the files that are read and written whole under one.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::atomic::folder_of;
use super::{AtomicFile, Lock};

/// A kind of stored file. Versions count from 1, and each release reads all those up to its own.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// For messages, as in "plan version 3".
    pub name: &'static str,
    /// Under which a file states its version.
    pub key: &'static str,
    /// The newest that this release knows.
    pub version: u64,
}

#[derive(Debug)]
pub struct UnknownVersion {
    format: &'static str,
    found: u64,
}

impl fmt::Display for UnknownVersion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} version {} is unknown here, and needs a newer prmscope", self.format, self.found)
    }
}

impl std::error::Error for UnknownVersion {}

impl Format {
    pub fn check(self, found: u64) -> Result<(), UnknownVersion> {
        if (1..=self.version).contains(&found) {
            Ok(())
        } else {
            Err(UnknownVersion { format: self.name, found })
        }
    }

    /// `None` if the value is no header or file of this format.
    pub fn version_in(self, stored: &Value) -> Option<u64> {
        stored[self.key].as_u64()
    }

    /// The version is checked first, as a later one may hold what this release does not know.
    pub fn parse_json<T: DeserializeOwned>(self, text: &str) -> Result<T> {
        let text = text.trim_start_matches('\u{FEFF}');
        let version = self.version_in(&serde_json::from_str(text)?);
        self.check(version.with_context(|| format!("`{}` is missing", self.key))?)?;
        // From the text again, so that an error has its line.
        Ok(serde_json::from_str(text)?)
    }

    /// People write these by hand, so one that states no version has the first.
    pub fn parse_toml<T: DeserializeOwned>(self, text: &str) -> Result<T> {
        let located = |error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
        };
        self.check(self.version_in(&toml::from_str(text).map_err(located)?).unwrap_or(1))?;
        toml::from_str(text).map_err(located)
    }

    /// The object `fields`, led by this release's version.
    pub fn stamp(self, fields: &impl Serialize) -> serde_json::Result<Value> {
        let mut stamped = json!({self.key: self.version});
        if let Value::Object(fields) = serde_json::to_value(fields)? {
            for (key, value) in fields {
                stamped[key] = value;
            }
        }
        Ok(stamped)
    }
}

/// A JSON object that several processes may change. Until it exists, it holds the default.
pub struct VersionedFile {
    path: PathBuf,
    format: Format,
}

impl VersionedFile {
    pub fn new(path: &Path, format: Format) -> Self {
        // Through a link, it is the file behind it that gets replaced.
        Self { path: fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()), format }
    }

    pub fn read<T: DeserializeOwned + Default>(&self) -> Result<T> {
        let read = || match fs::read_to_string(&self.path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(T::default())
            }
            text => self.format.parse_json(&text?),
        };
        read().with_context(|| self.path.display().to_string())
    }

    /// Returns the new contents once they are on the disk. A file that cannot be read is left as it is.
    pub fn update<T>(&self, change: impl FnOnce(&mut T) -> Result<()>) -> Result<T>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let cannot_write = || format!("cannot write {}", self.path.display());
        fs::create_dir_all(folder_of(&self.path)).with_context(cannot_write)?;
        let _lock = Lock::in_turn(&self.path).with_context(cannot_write)?;
        let mut contents = self.read()?;
        change(&mut contents)?;
        let text = format!("{:#}\n", self.format.stamp(&contents)?);
        AtomicFile::holding(&self.path, text).and_then(AtomicFile::replace).with_context(cannot_write)?;
        Ok(contents)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    const FORMAT: Format = Format { name: "tally", key: "version", version: 2 };

    #[derive(Debug, Default, Serialize, Deserialize)]
    struct Tally {
        count: u32,
    }

    fn add_one(file: &VersionedFile) -> Result<Tally> {
        file.update(|tally: &mut Tally| {
            tally.count += 1;
            Ok(())
        })
    }

    #[test]
    fn writers_at_once_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let file = VersionedFile::new(&folder.path().join("new/tally.json"), FORMAT);
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| add_one(&file).unwrap());
            }
        });
        assert_eq!(file.read::<Tally>().unwrap().count, 8);
    }

    #[test]
    fn an_earlier_version_goes_on_and_what_cannot_be_read_is_named_and_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("tally.json");
        let file = VersionedFile::new(&path, FORMAT);
        for (text, said) in [
            (r#"{"version": 3, "count": "many"}"#, "tally version 3 is unknown"),
            (r#"{"count": 1}"#, "`version` is missing"),
            (r#"{"version": 1, "count""#, "line 1"),
        ] {
            fs::write(&path, text).unwrap();
            let error = format!("{:#}", add_one(&file).unwrap_err());
            assert!(error.contains("tally.json") && error.contains(said), "{error}");
            assert_eq!(fs::read_to_string(&path).unwrap(), text);
        }
        fs::write(&path, r#"{"version": 1, "count": 4}"#).unwrap();
        add_one(&file).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "{\n  \"version\": 2,\n  \"count\": 5\n}\n");
    }
}
