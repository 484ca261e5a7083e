//! Stand-in models for tests of the code around one.

use std::fs;
use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;

use super::scorer::{InputPiece, ModelInfo, Pass, Scorer};
use crate::chain::{ChainText, ModelIdentity};
use crate::control::Control;

/// Gives each step a score that depends on its text and everything before it, and on nothing else.
#[derive(Clone)]
pub struct HashScorer(ModelInfo);

impl HashScorer {
    pub fn new() -> Self {
        Self(ModelInfo { caches_prefix: true, ..ModelInfo::new(ModelIdentity::example("hash"), 1) })
    }
}

impl Scorer for HashScorer {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        control.check()?;
        Ok(Pass {
            scores: text.step_hashes().iter().map(|hash| Ok(f64::from(hash[0]) / 255.0)).collect(),
            tokens: text.steps.len(),
        })
    }

    fn input(&self, _: ChainText<'_>) -> Result<Vec<InputPiece>> {
        Ok(Vec::new())
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}

/// One of the tiny checkpoints, in a folder where a test may change it.
pub fn copy_of_checkpoint(name: &str) -> TempDir {
    let original = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/models").join(name);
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
