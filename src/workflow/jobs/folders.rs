//! Where prmscope keeps its own files: the XDG folders, or their Windows equivalents.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use prmscope_review::Store;

pub fn cache() -> Option<PathBuf> {
    ours_in("XDG_CACHE_HOME", BaseStrategy::cache_dir)
}

pub fn config() -> Option<PathBuf> {
    ours_in("XDG_CONFIG_HOME", BaseStrategy::config_dir)
}

pub fn data() -> Option<PathBuf> {
    ours_in("XDG_DATA_HOME", BaseStrategy::data_dir)
}

#[cfg(windows)]
type System = etcetera::base_strategy::Windows;
#[cfg(not(windows))]
type System = etcetera::base_strategy::Xdg;

/// The variable holds on every system, and also where there is no home folder.
fn ours_in(variable: &str, usual: fn(&System) -> PathBuf) -> Option<PathBuf> {
    let chosen = std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let base = chosen.or_else(|| Some(usual(&System::new().ok()?)))?;
    Some(base.join("prmscope"))
}

/// Where the review of the run at `path` is kept.
pub fn review_of(path: &Path) -> Store {
    Store::for_run(path, data().as_deref())
}
