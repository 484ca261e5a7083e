//! Where the tests of every crate find their files.

use std::path::{Path, PathBuf};

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap_or(Path::new(".")).to_owned()
}

pub fn fixture(name: &str) -> PathBuf {
    checkout().join("tests/fixtures").join(name)
}

/// Other people's data, which is not part of this repository. Mark a test that reads it `#[real_data_test]`.
pub fn real_data(name: &str) -> PathBuf {
    let beside = || checkout().join("../shared/data");
    std::env::var_os("PRMSCOPE_TEST_DATA").map_or_else(beside, PathBuf::from).join(name)
}
