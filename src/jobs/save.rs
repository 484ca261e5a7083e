//! Writing results: whole or not at all, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::chain::Run;
use crate::formats::chain_file;

/// A place that may be written to. `-` is standard output.
#[derive(Clone, Debug)]
pub struct Output(PathBuf);

impl Output {
    /// Checks now what could otherwise fail after hours of work.
    pub fn new(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        // Through a link, it is the file behind it that gets replaced.
        let output = Self(if path.is_file() { fs::canonicalize(path)? } else { path.to_owned() });
        if let Some(file) = output.file() {
            let is_input = |input: &PathBuf| {
                fs::canonicalize(input).is_ok_and(|input| {
                    input == file || input.is_dir() && file.exists() && file.parent() == Some(&input)
                })
            };
            ensure!(
                !inputs.iter().any(is_input),
                "{} is an input, and inputs are never written; choose another name",
                path.display()
            );
            output.temporary().with_context(|| format!("cannot write {}", path.display()))?;
        }
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        Ok(output)
    }

    /// `None` for a stream or a device, which cannot be replaced or read back.
    pub fn file(&self) -> Option<&Path> {
        Some(self.0.as_path()).filter(|path| *path != Path::new("-") && (path.is_file() || !path.exists()))
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.0.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
    }

    fn temporary(&self) -> io::Result<tempfile::NamedTempFile> {
        let folder =
            self.0.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // Created as any file is, so that the umask decides who may read it.
        tempfile::Builder::new().prefix(".prmscope-").make_in(folder, |path| File::create_new(path))
    }

    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            contents(&mut out)?;
            Ok::<_, anyhow::Error>(out.flush()?)
        };
        let written = || match self.file() {
            None if self.0 == Path::new("-") => buffered(&mut io::stdout().lock()),
            None => buffered(&mut File::create(&self.0)?),
            Some(path) => {
                let mut temporary = self.temporary()?;
                buffered(temporary.as_file_mut())?;
                temporary.as_file().sync_all()?;
                Ok(temporary.persist(path).map(drop)?)
            }
        };
        written().with_context(|| format!("cannot write {}", self.0.display()))
    }

    pub fn write_text(&self, text: &str) -> Result<()> {
        self.write(|out| Ok(out.write_all(text.as_bytes())?))
    }

    pub fn write_run(&self, run: &Run) -> Result<()> {
        self.write(|out| chain_file::write(run, out))
    }
}
