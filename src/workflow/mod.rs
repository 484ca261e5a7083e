//! Whole pieces of work, from a run to a result, for either front end. Each long one keeps what it has
//! finished, and goes on from there. None prints: they tell through `Control` and their results.

pub mod against;
pub mod attack;
pub mod begun;
pub mod cause;
pub mod check;
pub mod explain;
pub mod export;
pub mod journal;
pub mod lora;
pub mod model_folder;
pub mod perturb;
mod probe;
pub mod repair;
pub mod score;
pub mod search;
pub mod shrink;
pub mod similar;
pub mod suite;
pub mod train;

use std::path::Path;

use anyhow::anyhow;
#[cfg(test)]
pub use probe::examples;

/// How a workflow that writes files was asked for.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The command line, as a result's provenance is to hold it.
    pub command: String,
    /// Earlier work in the output is dropped instead of resumed.
    pub restart: bool,
}

/// Refuses to replace earlier work. `held` says what the file holds.
fn in_the_way(path: &Path, held: impl std::fmt::Display) -> anyhow::Error {
    let here = std::env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(here).unwrap_or(path);
    anyhow!("{} holds {held}; choose another output, or add --restart to replace it", path.display())
}

#[cfg(test)]
mod tests;
