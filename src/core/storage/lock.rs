//! One writer at a time for each output.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};

const POLL: Duration = Duration::from_millis(3);
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// A hidden, empty file beside the output. The output itself cannot carry the lock, as it gets replaced.
/// The system frees the lock of a process that dies, so a file that is left behind blocks nobody.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    file: File,
}

impl Lock {
    /// Fails at once if another holds it.
    pub fn take(output: &Path) -> Result<Self> {
        Self::within(output, Duration::ZERO)
    }

    /// For a file that is read, changed and written back in a moment, so that another holder is worth waiting for.
    pub fn in_turn(output: &Path) -> Result<Self> {
        Self::within(output, LONGEST_WAIT)
    }

    fn within(output: &Path, patience: Duration) -> Result<Self> {
        let start = Instant::now();
        let name = Sha256::digest(output.file_name().unwrap_or_default().as_encoded_bytes());
        let path = output.with_file_name(format!(".prmscope-{name:.16x}.lock"));
        loop {
            // Windows cannot lock a file that is open only for appending.
            let file = match File::options().read(true).write(true).create(true).truncate(false).open(&path) {
                Ok(file) => file,
                // It may be another user's.
                Err(error) => File::open(&path).map_err(|_| error)?,
            };
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if start.elapsed() < patience => std::thread::sleep(POLL),
                Err(TryLockError::WouldBlock) => {
                    bail!(
                        "another prmscope is writing it, or it is named twice; wait, or choose another name"
                    )
                }
                // Its last holder removed it just after we had opened it.
                Ok(()) if !is_at(&file, &path) => {}
                // A file system without locks is no reason to refuse the work.
                Ok(()) | Err(TryLockError::Error(_)) => return Ok(Self { path, file }),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        let _ = self.file.unlock();
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    match (file.metadata(), path.metadata()) {
        (Ok(open), Ok(named)) => open.ino() == named.ino(),
        _ => false,
    }
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}
