//! Taking in other copies of a review: their verdicts, saved edits and pins.

use std::path::PathBuf;

use anyhow::Result;
use prmscope_core::text::numbers::count;
use prmscope_review::Store;
use serde::Serialize;

use crate::jobs::pins;

#[derive(Clone, Debug, Serialize)]
pub struct Merge {
    /// Verdicts and saved edits, each revision by itself.
    pub added: usize,
    pub already_there: usize,
    pub unreadable: usize,
    pub pins_added: usize,
    /// Names each line that could not be read.
    #[serde(skip)]
    pub left_out: Vec<String>,
}

impl Merge {
    pub fn sentence(&self) -> String {
        let [added, known, pins] = [self.added, self.already_there, self.pins_added].map(count);
        format!("Verdicts and edits: {added} added, {known} already there. Pins: {pins} added.")
    }
}

/// `sources` are annotators' files, or review folders.
pub fn merge(store: &Store, sources: &[PathBuf]) -> Result<Merge> {
    let merged = store.merge(sources)?;
    let mut pins_added = 0;
    for folder in sources.iter().filter(|source| source.is_dir()) {
        pins_added += pins::merge(store, &Store::in_folder(folder))?;
    }
    Ok(Merge {
        added: merged.added,
        already_there: merged.already_there,
        unreadable: merged.damaged.len(),
        pins_added,
        left_out: merged.damaged,
    })
}
