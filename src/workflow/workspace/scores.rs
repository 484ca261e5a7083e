//! Scores that a live model gave to a run's chains.

use std::sync::Arc;

use prmscope_core::chain::{ModelIdentity, Run};
use prmscope_core::scorer::Pass;

use super::texts::TextIndex;
use super::{Overlay, Workspace};

pub struct ScoredChain {
    /// Where the chain was when it was scored. The file may have changed since.
    index: usize,
    fingerprint: String,
    pass: Pass,
    pub critique: Option<String>,
}

impl ScoredChain {
    pub fn new(run: &Run, index: usize, pass: Pass) -> Self {
        Self { index, fingerprint: run.chains()[index].text().fingerprint(), pass, critique: None }
    }
}

pub struct ComputedScores {
    pub model: ModelIdentity,
    /// Found to be free, or to hold scores that the model still gives.
    pub track: String,
    /// See [`crate::anchor`].
    pub anchor: Vec<f64>,
    pub chains: Vec<ScoredChain>,
}

impl ComputedScores {
    /// Scores for text that the run no longer has are left out.
    pub(super) fn apply(&self, run: &mut Run, texts: &TextIndex) {
        // A new version of the file may have given the name to another model.
        let is_still_its =
            run.model_of(&self.track).is_some_and(|its| its.known_differences(&self.model).is_empty());
        let name =
            if is_still_its { self.track.clone() } else { run.track_name_for(&self.track, &self.model) };
        run.record_scorer(&name, &self.model);
        run.record_anchor_scores(&name, &self.anchor);
        for scored in &self.chains {
            let is_in_place = run
                .chains()
                .get(scored.index)
                .is_some_and(|it| it.text().fingerprint() == scored.fingerprint);
            let places = if is_in_place { &[scored.index] } else { texts.chains(&scored.fingerprint) };
            for &chain in places {
                run.set_track(chain, scored.pass.clone().into_track(&name));
                if let Some(critique) = &scored.critique {
                    run.add_critique(chain, critique);
                }
            }
        }
    }
}

impl Workspace {
    pub fn add_scores(&mut self, scores: ComputedScores) {
        scores.apply(Arc::make_mut(&mut self.run), &self.texts);
        self.log(Overlay::Scores(scores.into()));
    }
}
