//! Writing results: whole or not at all, by one writer, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::chain::{Run, StepFile};
use prmscope_core::storage::{AtomicFile, Lock};
use prmscope_formats::{chain_file, own_parquet};
use prmscope_report::provenance;

use super::output_kind::{OutputKind, names_parquet};

/// A place that may be written to, and by nobody else while this lives. `-` is standard output.
#[derive(Clone, Debug)]
pub struct Output {
    path: PathBuf,
    inputs: Vec<PathBuf>,
    kind: Option<OutputKind>,
    /// Those in which the steps that it is about were left.
    step_files: Vec<Arc<StepFile>>,
    _lock: Option<Arc<Lock>>,
}

impl Output {
    /// For a result whose file the user named. It replaces only one of its own kind.
    pub fn of_kind(kind: OutputKind, path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        Self::replacing_any(kind, path, inputs)?.unless_other_kind("delete it first")
    }

    /// For a result that the user has asked to take the place of whatever is there.
    pub fn replacing_any(kind: OutputKind, path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let output = Self::new(path, inputs)?;
        kind.check_name(&output.path)?;
        Ok(Self { kind: Some(kind), ..output })
    }

    /// Refuses a file of another kind. `remedy` tells how to ask for it to be replaced.
    pub fn unless_other_kind(self, remedy: &str) -> Result<Self> {
        if let (Some(kind), Some(file)) = (self.kind, self.file())
            && let Some(held) = kind.other_in(file)?
        {
            let name = file.file_name().unwrap_or_default().display();
            bail!("{name} holds {held}, not {}; choose another output, or {remedy}", kind.description());
        }
        Ok(self)
    }

    /// For a file whose name is ours. Checks now what could otherwise fail after hours of work.
    pub fn new(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        Self::locked(path, inputs, Lock::take)
    }

    /// For a file that is read, changed and written back in a moment, so that another writer is worth waiting for.
    pub fn in_turn(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        Self::locked(path, inputs, Lock::in_turn)
    }

    fn locked(path: &Path, inputs: &[PathBuf], lock: fn(&Path) -> Result<Lock>) -> Result<Self> {
        let mut output = Self::checked(path, inputs)?;
        if let Some(file) = output.file() {
            // A file that an input folder holds is the user's, even if it is not read.
            let is_its_folder = |input: &PathBuf| fs::canonicalize(input).ok().as_deref() == file.parent();
            ensure!(!file.exists() || !inputs.iter().any(is_its_folder), is_an_input(path));
            let lock = lock(file).with_context(|| format!("cannot write {}", path.display()))?;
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
        let output =
            Self { path: target, inputs: inputs.to_vec(), kind: None, step_files: Vec::new(), _lock: None };
        if let Some(file) = output.file() {
            ensure!(!file.exists() || !inputs.iter().any(|input| reads(input, file)), is_an_input(path));
            AtomicFile::begin(file).with_context(|| format!("cannot write {}", path.display()))?;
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

    pub fn is_parquet(&self) -> bool {
        names_parquet(&self.path)
    }

    /// Nothing is written if, in the making, the run's file turns out to have changed.
    pub fn about(mut self, run: &Run) -> Self {
        self.step_files.extend_from_slice(&run.reading.step_files);
        self
    }

    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            contents(&mut out)?;
            self.step_files.iter().try_for_each(|file| file.check())?;
            Ok::<_, anyhow::Error>(out.flush()?)
        };
        let written = || match self.file() {
            None if self.path == Path::new("-") => buffered(&mut UntilClosed(io::stdout().lock())),
            None => buffered(&mut UntilClosed(File::create(&self.path)?)),
            Some(path) => {
                let mut file = AtomicFile::begin(path)?;
                buffered(&mut file)?;
                Ok(file.replace()?)
            }
        };
        written().with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn write_text(&self, text: &str) -> Result<()> {
        self.write(|out| Ok(out.write_all(text.as_bytes())?))
    }

    pub fn write_run(&self, run: &Run) -> Result<()> {
        let mut run = provenance::shareable_run(run);
        if let Some(kind) = self.kind {
            kind.mark(&mut run);
        }
        let write = if self.is_parquet() { own_parquet::write_run } else { chain_file::write };
        self.clone().about(&run).write(|out| write(&run, out))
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
    match prmscope_formats::files_in(&input) {
        Ok(Some(files)) => files.iter().any(|read| fs::canonicalize(read).is_ok_and(|read| read == file)),
        Ok(None) | Err(_) => input == file,
    }
}
