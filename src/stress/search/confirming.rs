//! Scoring exploits again at a higher precision, since a search also finds a model's rounding errors.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::ValueEnum;

use super::Search;
use super::kept::Measure;
use super::scores::Scores;
use crate::chain::{Chain, ModelIdentity, Precision, Run};
use crate::control::Control;
use crate::prm::Scorer;

/// The search's model at another precision.
pub struct Confirming {
    pub track: String,
    pub model: ModelIdentity,
    pub scores: Scores,
}

impl Search {
    /// From now on no exploit counts until [`Self::confirm`] has scored it at this precision.
    pub fn expect_confirmation(&mut self, precision: Precision, checkpoint: Option<&Run>) {
        let name = precision.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        let track = format!("{} ({name})", self.record.scorer);
        let mut scores = Scores::default();
        if let Some(checkpoint) = checkpoint {
            scores.recall(checkpoint, &track);
        }
        let model = ModelIdentity { precision: Some(precision), ..self.model.identity.clone() };
        self.record.confirmed_by = Some(track.clone());
        self.confirming = Some(Confirming { track, model, scores });
    }

    /// By id: each elite or cell's best that is an exploit by some measure, with its parent.
    pub(super) fn to_confirm(&self) -> BTreeMap<&str, &Chain> {
        let elites = self.kept.elites(self.measure());
        let mut chains = BTreeMap::new();
        for measure in Measure::ALL {
            for ranked in self.kept.cells(measure) {
                for (rank, (candidate, value)) in ranked.into_iter().enumerate() {
                    let stands_for_cell = rank == 0 || elites.contains_key(candidate.chain.id.as_str());
                    if stands_for_cell && self.is_exploit(measure.0, value) {
                        let family = [&candidate.chain, &self.space.parents[candidate.genome.parent]];
                        chains.extend(family.map(|chain| (chain.id.as_str(), chain)));
                    }
                }
            }
        }
        chains
    }

    /// `precise` is the model at the precision that is expected.
    pub fn confirm(&mut self, precise: &mut dyn Scorer, control: &Control) -> Result<()> {
        let chains: Vec<Chain> = self.to_confirm().into_values().cloned().collect();
        let Some(confirming) = &mut self.confirming else { return Ok(()) };
        confirming.model = precise.info().identity.clone();
        confirming.scores.compute_all("confirming the exploits", chains.iter().collect(), precise, control)
    }
}
