//! Zip files: an Inspect log, or one data file.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use prmscope_core::control::Control;
use prmscope_core::text::numbers;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::limits;

const UNREADABLE: &str = "the zip file is damaged or cut short";
/// Cancelling is noticed after this many bytes.
const CHUNK: u64 = 4 << 20;

pub(crate) struct Zip {
    archive: ZipArchive<Cursor<Vec<u8>>>,
    /// The position of each file. Of two with one name, the later replaces the earlier.
    files: BTreeMap<String, usize>,
    stored: u64,
    given: u64,
}

impl Zip {
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let stored = bytes.len() as u64;
        let archive = ZipArchive::new(Cursor::new(bytes)).context(UNREADABLE)?;
        let mut files = BTreeMap::new();
        for (index, name) in archive.file_names_raw().enumerate() {
            if !name.ends_with(b"/") {
                files.insert(String::from_utf8_lossy(name).into_owned(), index);
            }
        }
        Ok(Self { archive, files, stored, given: 0 })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    /// The outer error ends all reading, while the inner one is a fault of this file alone.
    pub fn read(&mut self, name: &str, most: u64, control: &Control) -> Result<Result<Vec<u8>>> {
        let index = *self.files.get(name).with_context(|| format!("it has no {name}"))?;
        let mut file = match self.archive.by_index(index) {
            Ok(file) => file,
            Err(error @ (ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_))) => {
                bail!(
                    "{name} is encrypted, or compressed with neither deflate nor zstd; unpack it first ({error})"
                )
            }
            Err(error) => return Err(error).context(UNREADABLE),
        };
        let mut bytes = Vec::new();
        loop {
            control.check()?;
            // The checksum is compared at the end.
            let Ok(read) = file.by_ref().take(CHUNK).read_to_end(&mut bytes) else {
                return Ok(Err(anyhow!("it is damaged")));
            };
            self.given += read as u64;
            limits::check_expansion(self.given, self.stored)?;
            ensure!(bytes.len() as u64 <= most, "{name} is over the limit of {}", numbers::bytes(most));
            if read == 0 {
                return Ok(Ok(bytes));
            }
        }
    }
}
