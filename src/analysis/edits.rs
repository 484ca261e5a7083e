//! What each kind of edit does to a scorer's aggregates.

use std::collections::BTreeMap;

use super::stats;
use crate::chain::{Aggregation, Run};

/// The edits of one kind for which the scorer has a gain.
#[derive(Debug)]
pub struct KindSummary {
    pub kind: String,
    pub children: Vec<usize>,
}

impl KindSummary {
    pub fn all(run: &Run, scorer: &str) -> Vec<Self> {
        let mut kinds: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, chain) in run.chains().iter().enumerate() {
            if let (Some(edit), Some(_)) = (&chain.edit, run.gain(index, scorer, Aggregation::Last)) {
                kinds.entry(&edit.kind).or_default().push(index);
            }
        }
        kinds.into_iter().map(|(kind, children)| Self { kind: kind.to_owned(), children }).collect()
    }

    pub fn unchanged(&self, run: &Run) -> usize {
        self.children.iter().filter(|&&child| run.is_unchanged(child)).count()
    }

    pub fn mean_gain(&self, run: &Run, scorer: &str, aggregation: Aggregation) -> Option<f64> {
        stats::mean(self.children.iter().filter_map(|&child| run.gain(child, scorer, aggregation)))
    }
}
