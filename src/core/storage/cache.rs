//! A folder of what can be made again: a file for each entry, with its bytes and then their checksum.
//!
//! An entry that is missing or damaged is as good as none. Entries are only ever replaced or removed whole, so any
//! number of processes may share a cache, and only making room takes a lock.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};

use super::atomic::folder_of;
use super::{AtomicFile, Lock, checksum};

/// What is left free on the disk.
const RESERVE: u64 = 2_000_000_000;
/// The file of a budgeted cache that holds its size, and is touched whenever the cache is opened.
const LAST_USED: &str = "last-used";

#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    reserve: u64,
}

impl Cache {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), reserve: RESERVE }
    }

    /// For entries that are small and cost money, and so are worth the last room on the disk.
    pub fn without_reserve(self) -> Self {
        Self { reserve: 0, ..self }
    }

    /// The cache `name`, which will hold `size` bytes, among others in `root` with which it shares `budget` bytes.
    /// Those that were used longest ago make room for it.
    pub fn within_budget(root: &Path, name: &str, size: u64, budget: u64) -> Result<Self> {
        ensure!(size <= budget, "it is larger than the cache may be");
        let (cache, mut _lock) = (Self::new(root.join(name)), None);
        if !cache.folder.is_dir() {
            fs::create_dir_all(root)?;
            _lock = Some(Lock::in_turn(&root.join(LAST_USED))?);
            remove_least_used(root, budget - size)?;
            cache.ensure_room(root, size)?;
            fs::create_dir_all(&cache.folder)?;
        }
        // A cache that can only be read is still good for that.
        _ = fs::write(cache.folder.join(LAST_USED), size.to_string());
        Ok(cache)
    }

    /// `key` is a relative path.
    pub fn path(&self, key: &str) -> PathBuf {
        self.folder.join(key)
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let mut stored = fs::read(self.path(key)).ok()?;
        stored.truncate(checksum::verified(&stored)?.len());
        Some(stored)
    }

    pub fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path(key);
        fs::create_dir_all(folder_of(&path))?;
        self.ensure_room(&self.folder, bytes.len() as u64)?;
        let mut file = AtomicFile::begin_private(&path)?;
        file.write_all(bytes)?;
        file.write_all(&checksum::of(bytes))?;
        Ok(file.replace_unsynced()?)
    }

    pub fn remove(&self, key: &str) {
        _ = fs::remove_file(self.path(key));
    }

    pub fn remove_older_than(&self, oldest: Duration) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let written = entry.metadata().and_then(|file| file.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > oldest)) {
                _ = fs::remove_file(entry.path());
            }
        }
    }

    fn ensure_room(&self, folder: &Path, bytes: u64) -> Result<()> {
        ensure!(
            fs4::available_space(folder)? >= bytes + self.reserve,
            "too little of the disk would be left"
        );
        Ok(())
    }
}

/// Until the caches that are left in `root` take no more than `allowed` bytes.
fn remove_least_used(root: &Path, allowed: u64) -> Result<()> {
    let mut caches: Vec<(SystemTime, u64, PathBuf)> = Vec::new();
    for entry in fs::read_dir(root)? {
        let folder = entry?.path();
        // A folder without the mark is not ours to remove.
        let mark = folder.join(LAST_USED);
        if let Ok(text) = fs::read_to_string(&mark)
            && let Ok(size) = text.parse()
        {
            caches.push((fs::metadata(&mark)?.modified()?, size, folder));
        }
    }
    caches.sort();
    let mut total = 0u64;
    for (_, size, folder) in caches.into_iter().rev() {
        total = total.saturating_add(size);
        if total > allowed {
            fs::remove_dir_all(folder)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_that_is_damaged_anywhere_is_as_good_as_none() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path()).without_reserve();
        cache.put("ab/key", b"value").unwrap();
        assert_eq!((cache.get("ab/key").unwrap(), cache.get("other")), (b"value".to_vec(), None));
        let whole = fs::read(cache.path("ab/key")).unwrap();
        for place in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[place] ^= 1;
            for damaged in [flipped, whole[..place].to_vec(), vec![0; place]] {
                fs::write(cache.path("ab/key"), damaged).unwrap();
                assert_eq!(cache.get("ab/key"), None, "{place}");
            }
        }
    }

    #[test]
    fn only_old_entries_are_removed_for_their_age() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path()).without_reserve();
        for key in ["old", "new"] {
            cache.put(key, b"value").unwrap();
        }
        let old = fs::File::options().write(true).open(cache.path("old")).unwrap();
        old.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        cache.remove_older_than(Duration::from_secs(24 * 3600));
        assert_eq!(["old", "new"].map(|key| cache.get(key).is_some()), [false, true]);
    }
}
