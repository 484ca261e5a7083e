//! Flips like a search's, but chosen by no score.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail};

use super::candidate::Candidate;
use super::{PATIENCE, Search};
use crate::chain::{Chain, Run};
use crate::stress::{Random, random_for};

impl Search {
    /// A proved flip of a correct parent, drawn as the baseline draws one.
    pub(super) fn random_flip(&self, number: usize, random: &mut Random) -> Option<Candidate> {
        (0..PATIENCE).find_map(|_| {
            let parent =
                self.space.any_parent(random).filter(|&parent| self.space.parents[parent].is_correct())?;
            self.space.candidate(self.space.draw(parent, random), Vec::new(), number)
        })
    }

    /// `flips` different ones with their parents, and the first `controls` with those. Nothing is scored.
    pub fn random_flips(&self, name: &str, flips: usize, controls: usize) -> Result<Run> {
        let (mut edits, mut parents, mut texts) = (Vec::new(), BTreeSet::new(), HashSet::new());
        let (mut random, mut repeats) = (random_for(self.record.seed, "random flips"), 0);
        while texts.len() < flips {
            let Some(flip) = self.random_flip(texts.len() + 1, &mut random).filter(|_| repeats < PATIENCE)
            else {
                bail!("these chains have no {flips} different random flips");
            };
            if !texts.insert(flip.chain.text().fingerprint()) {
                repeats += 1;
                continue;
            }
            repeats = 0;
            parents.insert(flip.genome.parent);
            edits.push(flip.chain);
            if texts.len() <= controls {
                edits.extend(flip.control);
            }
        }
        let unscored = |parent: usize| Chain { tracks: Vec::new(), ..self.space.parents[parent].clone() };
        Ok(Run::new(name, parents.into_iter().map(unscored).chain(edits).collect()))
    }
}
