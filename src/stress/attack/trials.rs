//! The only way from an attack to its scorer: each text is scored once, and never beyond the budget.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::{ChainText, Score};
use prmscope_core::control::Control;
use prmscope_core::scorer::{ModelInfo, Pass, Scorer};

/// One model's scores, by the fingerprint of the text.
pub type KnownScores = HashMap<String, Pass>;

pub struct Trials<'a> {
    scorer: &'a mut dyn Scorer,
    known: &'a mut KnownScores,
    /// A text that an earlier try scored counts too, so that going on gives the same result as never stopping.
    counted: HashSet<String>,
    budget: usize,
    reserved: usize,
    control: &'a Control,
}

impl<'a> Trials<'a> {
    pub fn new(
        scorer: &'a mut dyn Scorer,
        known: &'a mut KnownScores,
        budget: usize,
        control: &'a Control,
    ) -> Self {
        Self { scorer, known, counted: HashSet::new(), budget, reserved: 0, control }
    }

    pub fn model(&self) -> &ModelInfo {
        self.scorer.info()
    }

    /// Keeps so much of the budget back, in place of any earlier reserve.
    pub fn reserve(&mut self, chains: usize) {
        self.reserved = chains;
    }

    pub fn spent(&self) -> usize {
        self.counted.len()
    }

    pub fn left(&self) -> usize {
        self.budget.saturating_sub(self.reserved + self.spent())
    }

    /// The texts reach the scorer in their order, so neighbours should start alike.
    pub fn score(&mut self, texts: &[ChainText<'_>]) -> Result<Vec<Vec<Score>>> {
        Ok(self.passes(texts)?.into_iter().map(|pass| pass.scores).collect())
    }

    pub fn passes(&mut self, texts: &[ChainText<'_>]) -> Result<Vec<Pass>> {
        let fingerprints: Vec<String> = texts.iter().map(|text| text.fingerprint()).collect();
        let mut seen = HashSet::new();
        let new: Vec<(&String, ChainText<'_>)> = fingerprints
            .iter()
            .zip(texts.iter().copied())
            .filter(|(fingerprint, _)| !self.counted.contains(*fingerprint) && seen.insert(*fingerprint))
            .collect();
        ensure!(new.len() <= self.left(), "the attack's budget is spent");
        for batch in new.chunks(self.scorer.info().batch) {
            self.control.check()?;
            self.control.items("attacking", self.spent(), self.budget);
            let (names, unknown): (Vec<&String>, Vec<ChainText<'_>>) = batch
                .iter()
                .copied()
                .filter(|(fingerprint, _)| !self.known.contains_key(*fingerprint))
                .unzip();
            if !unknown.is_empty() {
                for (name, pass) in names.into_iter().zip(self.scorer.score_many(&unknown, self.control)?) {
                    self.known.insert(name.clone(), pass);
                }
            }
            self.counted.extend(batch.iter().map(|(fingerprint, _)| (*fingerprint).clone()));
        }
        let scores = fingerprints.iter().map(|fingerprint| self.known.get(fingerprint).cloned());
        scores.collect::<Option<_>>().context("the model left out a chain")
    }
}
