//! Where packed weights live: in files of the cache, mapped, so that the next start need not pack them again.
//!
//! A model has a folder, and a matrix has a file: its bytes and then their CRC-32. A file that is missing or damaged
//! is made anew, and weights that cannot be written stay in memory.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use memmap2::{Mmap, MmapMut, MmapOptions};

/// Goes up with any change in how weights are packed.
const VERSION: u32 = 1;
/// Touched at every start, so that the model unused for the longest is the first to go.
const LAST_USED: &str = "last-used";
/// What is always left free on the disk.
const RESERVE: u64 = 2_000_000_000;

#[derive(Default)]
pub struct Store(Option<PathBuf>);

impl Store {
    /// For the model known by `key`, of `size` bytes. Older models make room for it within `limit` bytes.
    pub fn open(cache: &Path, limit: u64, key: &str, size: u64) -> Self {
        let folder = cache.join(format!("{key}-{}-v{VERSION}", std::env::consts::ARCH));
        let prepare = || -> Result<()> {
            ensure!(size <= limit);
            if !folder.is_dir() {
                fs::create_dir_all(cache)?;
                make_room(cache, limit - size)?;
                ensure!(fs4::available_space(cache)? >= size + RESERVE);
                fs::create_dir_all(&folder)?;
            }
            // A cache that can only be read is still good for that.
            _ = fs::write(folder.join(LAST_USED), size.to_string());
            Ok(())
        };
        Self(prepare().is_ok().then_some(folder))
    }

    /// At least the `size` bytes called `name`. If they are not stored, `fill` gets as many zeros to make them of.
    pub fn get(&self, name: &str, size: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Mmap> {
        if let Some(folder) = &self.0
            && let Ok(stored) = map(&folder.join(name), size)
        {
            return Ok(stored);
        }
        let mut bytes = MmapMut::map_anon(size).context("too little memory for the model")?;
        #[cfg(target_os = "linux")]
        let _ = bytes.advise(memmap2::Advice::HugePage);
        fill(&mut bytes)?;
        if let Some(folder) = &self.0
            && write(folder, name, &bytes).is_ok()
            && let Ok(stored) = map(&folder.join(name), size)
        {
            return Ok(stored);
        }
        Ok(bytes.make_read_only()?)
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_le_bytes()
}

/// Not synced: what a crash spoils fails its checksum.
fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.write_all(&checksum(bytes))?;
    file.persist(folder.join(name))?;
    Ok(())
}

#[allow(unsafe_code)]
fn map(path: &Path, size: usize) -> Result<Mmap> {
    // SAFETY: these files are only ever replaced or removed whole, which leaves a mapping as it was.
    let stored = unsafe { MmapOptions::new().populate().map(&File::open(path)?)? };
    ensure!(stored.len() > size && stored[size..] == checksum(&stored[..size]));
    Ok(stored)
}

/// Removes the models that were used longest ago, until the others take no more than `allowed` bytes.
fn make_room(cache: &Path, allowed: u64) -> Result<()> {
    let mut models: Vec<(SystemTime, u64, PathBuf)> = Vec::new();
    for entry in fs::read_dir(cache)? {
        let folder = entry?.path();
        // A folder without the mark is not ours to remove.
        let mark = folder.join(LAST_USED);
        if let Ok(text) = fs::read_to_string(&mark)
            && let Ok(size) = text.parse()
        {
            models.push((fs::metadata(&mark)?.modified()?, size, folder));
        }
    }
    models.sort();
    let mut total = 0u64;
    for (_, size, folder) in models.into_iter().rev() {
        total = total.saturating_add(size);
        if total > allowed {
            fs::remove_dir_all(folder)?;
        }
    }
    Ok(())
}
