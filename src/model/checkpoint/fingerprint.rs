//! Short hashes of a checkpoint's files, for its identity.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::{Context, Result};
use prmscope_core::control::Control;
use sha2::{Digest, Sha256};

use super::files::Files;

/// Reads small files, and keeps a hash of all that it has read.
pub struct HashingReader<'a> {
    files: &'a Files,
    control: &'a Control,
    hasher: Sha256,
}

impl<'a> HashingReader<'a> {
    pub fn new(files: &'a Files, control: &'a Control) -> Self {
        Self { files, control, hasher: Sha256::new() }
    }

    pub fn first_of<'n>(&self, names: &[&'n str]) -> Result<Option<&'n str>> {
        self.files.first_of(names, self.control)
    }

    pub fn read<T>(&mut self, name: &str, parse: impl FnOnce(Vec<u8>) -> Result<T>) -> Result<T> {
        self.files.read(name, self.control, |bytes| {
            self.hasher.update(format!("{name} {}\n", bytes.len()));
            self.hasher.update(&bytes);
            parse(bytes)
        })
    }

    pub fn hash(self) -> String {
        format!("{:.12x}", self.hasher.finalize())
    }
}

/// Hashing gigabytes would take longer than loading them, so this takes the [`stamp`] and samples.
/// The samples tell apart two checkpoints of one shape whose times an archive or an image has levelled.
pub fn of_weights(files: &[PathBuf]) -> Result<String> {
    const SAMPLES: u64 = 64;
    const SAMPLE_BYTES: u64 = 4096;
    let mut hasher = Sha256::new_with_prefix(stamp(files));
    for path in files {
        let mut sample = || -> io::Result<()> {
            let mut file = fs::File::open(path)?;
            let last_start = file.metadata()?.len().saturating_sub(SAMPLE_BYTES);
            for index in 0..=SAMPLES {
                file.seek(SeekFrom::Start(last_start * index / SAMPLES))?;
                io::copy(&mut (&file).take(SAMPLE_BYTES), &mut hasher)?;
            }
            Ok(())
        };
        sample().with_context(|| path.display().to_string())?;
    }
    Ok(format!("{:.12x}", hasher.finalize()))
}

pub fn of_parts(parts: &[String]) -> String {
    format!("{:.12x}", Sha256::digest(parts.join("\n")))
}

/// From the files' sizes and times.
fn stamp(files: &[PathBuf]) -> String {
    let facts: Vec<_> = files
        .iter()
        .map(|path| fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok())))
        .collect();
    format!("{:.12x}", Sha256::digest(format!("{facts:?}")))
}
