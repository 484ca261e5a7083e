//! Checkpoints that a test may change.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

/// One of the tiny checkpoints, in a folder where a test may change it.
pub fn copy_of_checkpoint(name: &str) -> TempDir {
    let original = prmscope_core::testing::fixture("models").join(name);
    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir(original).unwrap().flatten() {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    folder
}

#[track_caller]
pub fn rewrite(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "`{old}` is not in {}", file.display());
    fs::write(file, text.replace(old, new)).unwrap();
}
