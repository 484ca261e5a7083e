//! What the layers below the adapters make of each lesson, computed once for all epochs.
//!
//! It lies in the cache folder, a file for each lesson, or without one in a bounded part of memory.
//! Whatever is missing or damaged is computed again, to the same numbers.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::control::Control;
use crate::prm::tuning::{Tree, Tuner};

const VERSION: u32 = 1;
const MEMORY_BYTES: usize = 512 << 20;
/// What is always left free on the disk.
const RESERVE: u64 = 2_000_000_000;
/// The files of a training that nobody has resumed for this long are removed.
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Activations {
    folder: Option<PathBuf>,
    held: HashMap<String, Vec<f32>>,
    memory_left: usize,
    /// Something could be kept nowhere.
    is_full: bool,
    used: Vec<PathBuf>,
}

impl Activations {
    pub fn new(cache: Option<&Path>) -> Self {
        let folder = cache.map(|cache| cache.join("activations"));
        for file in folder.iter().flat_map(fs::read_dir).flatten().flatten() {
            let age =
                file.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > ABANDONED_AFTER) {
                _ = fs::remove_file(file.path());
            }
        }
        Self { folder, held: HashMap::new(), memory_left: MEMORY_BYTES, is_full: false, used: Vec::new() }
    }

    #[cfg(test)]
    pub fn without_memory(self) -> Self {
        Self { memory_left: 0, ..self }
    }

    pub(super) fn fill(&mut self, tuner: &Tuner, trees: &[&Tree], control: &Control) -> Result<()> {
        for (done, tree) in trees.iter().enumerate() {
            control.check()?;
            control.items("reading the layers below the adapters", done, trees.len());
            if let Some(folder) = &self.folder {
                self.used.push(folder.join(name_of(tuner, tree)));
            }
            if !self.is_full {
                self.get(tuner, tree, control)?;
            }
        }
        if self.is_full {
            control.note("there is no room to keep all the activations, so some are computed in every epoch");
        }
        Ok(())
    }

    pub(super) fn get(&mut self, tuner: &Tuner, tree: &Tree, control: &Control) -> Result<Vec<f32>> {
        let name = name_of(tuner, tree);
        if let Some(states) = self.held.get(&name) {
            return Ok(states.clone());
        }
        if let Some(states) = self.folder.as_ref().and_then(|folder| read(&folder.join(&name))) {
            return Ok(states);
        }
        let states = tuner.states_below(tree, control)?;
        if self.folder.as_ref().is_none_or(|folder| write(folder, &name, &states).is_err()) {
            match self.memory_left.checked_sub(size_of_val(&states[..])) {
                Some(left) => {
                    self.memory_left = left;
                    self.held.insert(name, states.clone());
                }
                None => self.is_full = true,
            }
        }
        Ok(states)
    }

    /// For when the work is done. They are large, and of no use to other data.
    pub fn remove(self) {
        for file in self.used {
            _ = fs::remove_file(file);
        }
    }
}

fn name_of(tuner: &Tuner, tree: &Tree) -> String {
    format!("v{VERSION}-{}-{}", tuner.key(), tree.fingerprint())
}

/// A file is the numbers and then their CRC-32.
fn read(path: &Path) -> Option<Vec<f32>> {
    let bytes = fs::read(path).ok()?;
    let (numbers, checksum) = bytes.split_last_chunk()?;
    if numbers.is_empty() || crc32fast::hash(numbers) != u32::from_le_bytes(*checksum) {
        return None;
    }
    Some(numbers.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect())
}

fn write(folder: &Path, name: &str, states: &[f32]) -> Result<()> {
    let numbers: &[u8] = bytemuck::cast_slice(states);
    fs::create_dir_all(folder)?;
    ensure!(fs4::available_space(folder)? >= numbers.len() as u64 + RESERVE);
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(numbers)?;
    file.write_all(&crc32fast::hash(numbers).to_le_bytes())?;
    file.persist(folder.join(name))?;
    Ok(())
}
