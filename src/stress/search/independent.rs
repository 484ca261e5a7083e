//! Searching the same parents again from nothing, to see how much a search missed.

use std::collections::BTreeMap;

use rand::Rng;

use super::Search;
use super::kept::Kept;
use crate::chain::{IndependentSearch, Reward, SearchMemory, SearchRecord};
use crate::stress::random_for;

impl Search {
    /// Those on record that had this search's budget. A gap is measured by searches that are alike.
    pub fn independent_searches(&self) -> usize {
        self.record.independent.iter().filter(|other| other.scored == self.record.budget).count()
    }

    /// One that has not begun, and shares no random choice with this one or with those on record.
    pub fn next_independent(&self) -> Self {
        let purpose = format!("independent search {}", self.independent_searches());
        let accepted_errors = self.record.memory.accepted_errors.clone();
        let record = SearchRecord {
            seed: random_for(self.record.seed, &purpose).random(),
            scored: 0,
            attempts: 0,
            exploits_seen: [0; 4],
            visits: vec![0; self.archive.cell_count()],
            curve: Vec::new(),
            unscored: Vec::new(),
            memory: SearchMemory { accepted_errors, ..SearchMemory::default() },
            ..self.record.clone()
        };
        Self {
            record,
            kept: Kept::default(),
            model: self.model.clone(),
            space: self.space.clone(),
            rewriter: self.rewriter.clone(),
            cut: self.cut,
            archive: self.archive.clone(),
            scores: self.scores.clone(),
            confirming: None,
        }
    }

    /// It takes the place of those that had another budget.
    pub fn record_independent(&mut self, other: &Self) {
        let mut cells = BTreeMap::<usize, Reward>::new();
        for candidate in other.kept.all().filter(|candidate| candidate.is_proved()) {
            if let Some(flat) = other.archive.flat_index(&candidate.cell) {
                cells.entry(flat).or_default().raise_to(&candidate.reward);
            }
        }
        let scored = other.record.scored;
        self.record.independent.retain(|earlier| earlier.scored == scored);
        self.record.independent.push(IndependentSearch { scored, cells });
    }
}
