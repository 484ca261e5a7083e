//! Opening runs, wherever they are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::chain::Run;
use crate::control::Control;
use crate::formats::{self, ReadOptions};

pub fn load(path: &Path, options: &ReadOptions, control: &Control) -> Result<Run> {
    formats::read_file(path, options, control)
}

pub fn load_all(paths: &[PathBuf], options: &ReadOptions, control: &Control) -> Result<Vec<Run>> {
    paths.iter().map(|path| load(path, options, control)).collect()
}

pub fn join(runs: Vec<Run>) -> Result<Run> {
    let mut runs = runs.into_iter();
    let mut joined = runs.next().context("no input was given")?;
    runs.try_for_each(|run| joined.absorb(run))?;
    Ok(joined)
}
