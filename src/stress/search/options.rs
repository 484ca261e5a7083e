//! What a search is asked to do.

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::{Result, ensure};
use prmscope_analysis::certificate::DEFAULT_MARGIN;
use prmscope_core::chain::{Aggregation, Archive, Chain, FirstError, Objective, SearchMethod};

use super::axes::kinds_for;
use super::{Search, SearchAxis};
use crate::operators::EditKind;
use crate::rewriter::Rewriter;

#[derive(Clone)]
pub struct SearchOptions {
    /// If empty, those that suit the parents.
    pub axes: Vec<SearchAxis>,
    pub budget: usize,
    pub seed: u64,
    /// How many candidates to breed and score at a time.
    pub generation: Option<NonZeroUsize>,
    pub objective: Objective,
    pub aggregation: Aggregation,
    pub margin: f64,
    pub cut: f64,
    pub method: SearchMethod,
    /// Also start from the labelled errors that the scorer accepts.
    pub real_errors: bool,
    /// What may be put before the wrong step.
    pub phrases: Vec<String>,
    pub rewriter: Option<Arc<Rewriter>>,
}

impl SearchOptions {
    pub fn new(budget: usize, seed: u64, aggregation: Aggregation) -> Self {
        Self {
            axes: Vec::new(),
            budget,
            seed,
            generation: None,
            objective: Objective::Gain,
            aggregation,
            margin: DEFAULT_MARGIN,
            cut: 0.5,
            method: SearchMethod::MapElites,
            real_errors: false,
            phrases: Vec::new(),
            rewriter: None,
        }
    }

    /// For a search of held-out problems, which should share no random choice with this one.
    pub fn with_next_seed(&self) -> Self {
        Self { seed: self.seed.wrapping_add(1), ..self.clone() }
    }

    /// The empty archive of a search of these chains.
    pub fn archive<'a>(&self, chains: impl Iterator<Item = &'a Chain>) -> Archive {
        self.layout(&kinds_for(chains.filter(|chain| self.is_parent(chain)))).1
    }

    pub(super) fn layout(&self, kinds: &[EditKind]) -> (Vec<SearchAxis>, Archive) {
        let axes = if self.axes.is_empty() {
            SearchAxis::usual(kinds, self.real_errors).to_vec()
        } else {
            self.axes.clone()
        };
        let described = axes.iter().map(|axis| axis.describe(kinds, self.real_errors)).collect();
        (axes, Archive { axes: described, ..Archive::default() })
    }

    pub fn is_parent(&self, chain: &Chain) -> bool {
        let has_error = || matches!(chain.first_error(), Some(FirstError::At(_)));
        Search::can_flip(chain)
            || self.real_errors && chain.edit.is_none() && !chain.steps.is_empty() && has_error()
    }

    pub fn check_parents<'a>(&self, mut chains: impl Iterator<Item = &'a Chain>) -> Result<()> {
        ensure!(
            chains.any(|chain| self.is_parent(chain)),
            "no chain is known to be correct, so there is nothing to flip; chains need text, and `labels` or `correct`"
        );
        Ok(())
    }
}
