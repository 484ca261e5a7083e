//! Writing results: whole or not at all, by one writer, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::lock::Lock;
use crate::chain::Run;
use crate::formats::{self, chain_file};
use crate::report::provenance;

/// A place that may be written to, and by nobody else while this lives. `-` is standard output.
#[derive(Clone, Debug)]
pub struct Output {
    path: PathBuf,
    inputs: Vec<PathBuf>,
    _lock: Option<Arc<Lock>>,
}

impl Output {
    /// Checks now what could otherwise fail after hours of work.
    pub fn new(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        Self::locked(path, inputs, Duration::ZERO)
    }

    /// For a file that is read, changed and written back in a moment, so that another writer is worth waiting for.
    pub fn in_turn(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        Self::locked(path, inputs, Duration::from_secs(20))
    }

    fn locked(path: &Path, inputs: &[PathBuf], patience: Duration) -> Result<Self> {
        let mut output = Self::checked(path, inputs)?;
        if let Some(file) = output.file() {
            // A file that an input folder holds is the user's, even if it is not read.
            let is_its_folder = |input: &PathBuf| fs::canonicalize(input).ok().as_deref() == file.parent();
            ensure!(!file.exists() || !inputs.iter().any(is_its_folder), is_an_input(path));
            let lock =
                Lock::take(file, patience).with_context(|| format!("cannot write {}", path.display()))?;
            output._lock = Some(Arc::new(lock));
        }
        Ok(output)
    }

    /// The side file `OUT.extension`, which this output's lock covers. A stream has none.
    pub fn beside(&self, extension: &str) -> Result<Option<Self>> {
        let Some(file) = self.file() else { return Ok(None) };
        let side = Self::checked(&file.with_added_extension(extension), &self.inputs)?;
        Ok(Some(Self { _lock: self._lock.clone(), ..side }))
    }

    fn checked(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        // Through a link, it is the file behind it that gets replaced.
        let target = if path.is_file() { fs::canonicalize(path)? } else { path.to_owned() };
        let output = Self { path: target, inputs: inputs.to_vec(), _lock: None };
        if let Some(file) = output.file() {
            ensure!(!file.exists() || !inputs.iter().any(|input| reads(input, file)), is_an_input(path));
            output.temporary().with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(output)
    }

    /// `None` for a stream or a device, which cannot be replaced or read back.
    pub fn file(&self) -> Option<&Path> {
        let is_file = self.path != Path::new("-") && (self.path.is_file() || !self.path.exists());
        is_file.then_some(&self.path)
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn temporary(&self) -> io::Result<NamedTempFile> {
        // Created as any file is, so that the umask decides who may read a new one.
        tempfile::Builder::new().prefix(".prmscope-").make_in(self.folder(), |path| File::create_new(path))
    }

    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            contents(&mut out)?;
            Ok::<_, anyhow::Error>(out.flush()?)
        };
        let written = || match self.file() {
            None if self.path == Path::new("-") => buffered(&mut UntilClosed(io::stdout().lock())),
            None => buffered(&mut UntilClosed(File::create(&self.path)?)),
            Some(path) => {
                let mut temporary = self.temporary()?;
                if let Ok(old) = path.metadata() {
                    inherit_access(temporary.as_file(), &old)?;
                }
                buffered(temporary.as_file_mut())?;
                temporary.as_file().sync_all()?;
                temporary.persist(path)?;
                // The new name is safe only once its folder is. Not every system can sync one.
                let _ = File::open(self.folder()).and_then(|folder| folder.sync_all());
                Ok(())
            }
        };
        written().with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn write_text(&self, text: &str) -> Result<()> {
        self.write(|out| Ok(out.write_all(text.as_bytes())?))
    }

    pub fn write_run(&self, run: &Run) -> Result<()> {
        self.write(|out| chain_file::write(&provenance::shareable_run(run), out))
    }
}

/// A stream that drops what is written once its reader has gone. A reader that stops early, as `head` does, is no
/// error, and must not keep a command from its other outputs and its true exit status.
pub struct UntilClosed<W>(pub W);

impl<W: Write> Write for UntilClosed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(bytes.len()),
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self.0.flush() {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            flushed => flushed,
        }
    }
}

fn is_an_input(path: &Path) -> String {
    format!("{} is an input, and inputs are never written; choose another name", path.display())
}

/// Whether reading `input` reads `file`, whose path is canonical.
fn reads(input: &Path, file: &Path) -> bool {
    let Ok(input) = fs::canonicalize(input) else { return false };
    match formats::files_in(&input) {
        Ok(Some(files)) => files.iter().any(|read| fs::canonicalize(read).is_ok_and(|read| read == file)),
        Ok(None) | Err(_) => input == file,
    }
}

/// The new file may be read by those who could read the one that it replaces.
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
