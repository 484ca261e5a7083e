//! Flips like a search's, but chosen by no score.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, ensure};

use super::{PATIENCE, Search};
use crate::chain::{Chain, Run};

impl Search {
    /// Of a search that has not begun: `flips` different ones with their parents, and the first `controls` with those.
    pub fn random_flips(&self, name: &str, flips: usize, controls: usize) -> Result<Run> {
        let (mut edits, mut parents, mut texts) = (Vec::new(), BTreeSet::new(), HashSet::new());
        let (mut attempt, mut last_found) = (0, 0);
        while texts.len() < flips {
            attempt += 1;
            ensure!(attempt - last_found < PATIENCE, "these chains have no {flips} different random flips");
            let Some(flip) = self.propose(attempt, texts.len() + 1) else { continue };
            if texts.insert(flip.chain.text().fingerprint()) {
                let control = if texts.len() <= controls { self.control_of(&flip) } else { None };
                parents.insert(flip.genome.parent);
                edits.push(flip.chain);
                edits.extend(control);
                last_found = attempt;
            }
        }
        let parents =
            parents.into_iter().map(|parent| Chain { tracks: Vec::new(), ..self.parents[parent].clone() });
        Ok(Run::new(name, parents.chain(edits).collect()))
    }
}
