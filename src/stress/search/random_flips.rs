//! Flips like a search's, but chosen by no score.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, bail};

use super::candidate::Candidate;
use super::{PATIENCE, Search};
use crate::chain::{Audit, Chain, Run};
use crate::control::Control;
use crate::prm::Scorer;
use crate::stress::{Random, random_for};

/// An audit scores this many flips at a time. The more, the more of them share a prefix.
const AUDIT_BATCH: usize = 64;

impl Search {
    /// A proved flip of a correct parent, drawn as the baseline draws one.
    fn random_flip(&self, number: usize, random: &mut Random) -> Option<Candidate> {
        (0..PATIENCE).find_map(|_| {
            let parent =
                self.space.any_parent(random).filter(|&parent| self.space.parents[parent].is_correct())?;
            self.space.candidate(self.space.draw(parent, random), Vec::new(), number)
        })
    }

    /// Scores random flips until the audit has `wanted`, and shows `advanced` each batch. The bound needs them
    /// to be independent, so a flip may come twice, or be one that the search has met. Where exploits are
    /// confirmed, `scorer` is the model that confirms them.
    pub fn audit(
        &mut self,
        wanted: usize,
        scorer: &mut dyn Scorer,
        control: &Control,
        mut advanced: impl FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        let (name, mut scores) = match &self.confirming {
            Some(confirming) => (confirming.track.clone(), confirming.scores.clone()),
            None => (self.record.scorer.clone(), self.scores.clone()),
        };
        let earlier = self.record.audit.clone().filter(|audit| audit.scorer == name);
        let mut audit = earlier.unwrap_or(Audit { scorer: name, flips: Vec::new() });
        while audit.flips.len() < wanted {
            control.items("auditing", audit.flips.len(), wanted);
            let mut flips = Vec::new();
            for number in (audit.flips.len()..wanted).take(AUDIT_BATCH) {
                let flip =
                    self.random_flip(number, &mut random_for(self.record.seed, &format!("audit {number}")));
                flips.push(
                    flip.context(
                        "no flip of these chains can be proved wrong, so there is nothing to audit",
                    )?,
                );
            }
            let families =
                flips.iter().flat_map(|flip| [&self.space.parents[flip.genome.parent], &flip.chain]);
            scores.compute(families, scorer, control)?;
            for mut flip in flips {
                self.take_scores(&mut flip, &scores);
                audit.flips.push(flip.reward);
            }
            self.record.audit = Some(audit.clone());
            advanced(self)?;
        }
        Ok(())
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
