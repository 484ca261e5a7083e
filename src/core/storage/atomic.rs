//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const PREFIX: &str = ".prmscope-";

/// It is written under a hidden name beside its path, and removed if it is dropped unfinished.
pub struct AtomicFile {
    temporary: NamedTempFile,
    path: PathBuf,
}

impl AtomicFile {
    /// Whoever could read a file that is there can read this one, and else the umask decides.
    pub fn begin(path: &Path) -> io::Result<Self> {
        let temporary = tempfile::Builder::new()
            .prefix(PREFIX)
            .make_in(folder_of(path), |path| File::create_new(path))?;
        if let Ok(old) = path.metadata() {
            inherit_access(temporary.as_file(), &old)?;
        }
        Ok(Self { temporary, path: path.to_owned() })
    }

    /// Only the user can read it.
    pub(super) fn begin_private(path: &Path) -> io::Result<Self> {
        Ok(Self { temporary: NamedTempFile::with_prefix_in(PREFIX, folder_of(path))?, path: path.to_owned() })
    }

    pub fn holding(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<Self> {
        let mut file = Self::begin(path)?;
        file.write_all(bytes.as_ref())?;
        Ok(file)
    }

    /// Takes the place of whatever is there. Returns once that is on the disk.
    pub fn replace(self) -> io::Result<()> {
        self.temporary.as_file().sync_all()?;
        self.temporary.persist(&self.path)?;
        sync_folders_of(&self.path);
        Ok(())
    }

    /// Fails if the file exists, even if another process has only just made it.
    pub fn create(self) -> io::Result<()> {
        self.temporary.as_file().sync_all()?;
        self.temporary.persist_noclobber(&self.path)?;
        sync_folders_of(&self.path);
        Ok(())
    }

    /// For what has a checksum and can be made again, should the machine crash.
    pub(super) fn replace_unsynced(self) -> io::Result<()> {
        self.temporary.persist(&self.path)?;
        Ok(())
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.temporary.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.temporary.as_file_mut().flush()
    }
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A new file is safe only once its folder is, which may be new as well. Not every system can sync a folder.
pub(super) fn sync_folders_of(path: &Path) {
    for folder in folder_of(path).ancestors().take(2) {
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
}

fn inherit_access(new: &File, old: &fs::Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only a member of the group may do this.
        let _ = fchown(new, None, Some(old.gid()));
    }
    if new.metadata()?.permissions() != old.permissions() {
        new.set_permissions(old.permissions())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_file_is_ever_seen_and_creating_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        AtomicFile::holding(&path, "first").unwrap().create().unwrap();
        assert!(AtomicFile::holding(&path, "second").unwrap().create().is_err());
        drop(AtomicFile::holding(&path, "unfinished").unwrap());
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        AtomicFile::holding(&path, "third").unwrap().replace().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "third");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
