//! Where packed weights live: in files of the cache, mapped, so that the next start need not pack them again.
//!
//! A model has a cache, and a matrix has an entry in it. One that is missing or damaged is made anew, and weights that
//! cannot be written stay in memory.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use memmap2::{Mmap, MmapMut, MmapOptions};
use prmscope_core::storage::{Cache, checksum};

/// Goes up with any change in how weights are packed. It is part of the cache's name.
const VERSION: u32 = 2;

#[derive(Default)]
pub struct Store(Option<Cache>);

impl Store {
    /// For the model known by `key`, of `size` bytes. Older models make room for it within `limit` bytes.
    pub fn open(root: &Path, limit: u64, key: &str, size: u64) -> Self {
        let name = format!("{key}-{}-v{VERSION}", super::simd::layout_name());
        Self(Cache::within_budget(root, &name, size, limit).ok())
    }

    /// At least the `size` bytes called `name`. If they are not stored, `fill` gets as many zeros to make them of.
    pub fn get(&self, name: &str, size: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Mmap> {
        if let Some(cache) = &self.0
            && let Some(stored) = map(&cache.path(name), size)
        {
            return Ok(stored);
        }
        let mut bytes = MmapMut::map_anon(size).context("too little memory for the model")?;
        #[cfg(target_os = "linux")]
        let _ = bytes.advise(memmap2::Advice::HugePage);
        fill(&mut bytes)?;
        if let Some(cache) = &self.0
            && cache.put(name, &bytes).is_ok()
            && let Some(stored) = map(&cache.path(name), size)
        {
            return Ok(stored);
        }
        Ok(bytes.make_read_only()?)
    }
}

#[allow(unsafe_code)]
fn map(entry: &Path, size: usize) -> Option<Mmap> {
    // SAFETY: a cache's entries are only ever replaced or removed whole, which leaves a mapping as it was.
    let stored = unsafe { MmapOptions::new().populate().map(&File::open(entry).ok()?).ok()? };
    (checksum::verified(&stored)?.len() == size).then_some(stored)
}
