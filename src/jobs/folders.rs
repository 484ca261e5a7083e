//! Where prmscope keeps its own files: the XDG folders, or their Windows equivalents.

use std::path::{Path, PathBuf};

use etcetera::{BaseStrategy, choose_base_strategy};

use crate::review::Store;

pub fn cache() -> Option<PathBuf> {
    Some(choose_base_strategy().ok()?.cache_dir().join("prmscope"))
}

pub fn config() -> Option<PathBuf> {
    Some(choose_base_strategy().ok()?.config_dir().join("prmscope"))
}

pub fn data() -> Option<PathBuf> {
    Some(choose_base_strategy().ok()?.data_dir().join("prmscope"))
}

/// Where the review of the run at `path` is kept.
pub fn review_of(path: &Path) -> Store {
    Store::for_run(path, data().as_deref())
}
