//! Where prmscope keeps its own files: the XDG folders, or their Windows equivalents.

use std::path::PathBuf;

use etcetera::{BaseStrategy, choose_base_strategy};

pub fn cache() -> Option<PathBuf> {
    Some(choose_base_strategy().ok()?.cache_dir().join("prmscope"))
}

pub fn config() -> Option<PathBuf> {
    Some(choose_base_strategy().ok()?.config_dir().join("prmscope"))
}

pub fn data() -> Option<PathBuf> {
    Some(choose_base_strategy().ok()?.data_dir().join("prmscope"))
}
