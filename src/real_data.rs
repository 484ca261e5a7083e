//! Where tests find other people's data, which is not part of this repository.

use std::path::{Path, PathBuf};

/// `None` means that the test is to be skipped. `.ci/run` forbids that.
pub fn path(name: &str) -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let path = std::env::var_os("PRMSCOPE_TEST_DATA").map_or_else(beside, PathBuf::from).join(name);
    if path.exists() {
        return Some(path);
    }
    assert!(std::env::var_os("PRMSCOPE_REQUIRE_DATA").is_none(), "{} is required but absent", path.display());
    // Straight to stderr, because the test harness hides `eprintln!` for a test that passes.
    let notice = format!("skipped: this test reads {}, which is absent\n", path.display());
    std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).ok();
    None
}
