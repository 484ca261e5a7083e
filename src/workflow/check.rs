//! Scoring some chains again, to see whether a model is the one that a run recorded.

use std::sync::Arc;

use anyhow::{Context, Result};
use prmscope_analysis::{View, stats};
use prmscope_core::chain::Run;
use prmscope_core::control::Control;
use prmscope_core::random::random_for;
use prmscope_core::scorer::Scorer;
use prmscope_model::presets::Preset;
use rand::seq::IteratorRandom;

use super::score::score_chains;

/// A step with both scores.
#[derive(Clone, Copy, Debug)]
pub struct Rescored {
    pub chain: usize,
    pub step: usize,
    pub live: f64,
    pub recorded: f64,
}

impl Rescored {
    pub fn difference(&self) -> f64 {
        (self.live - self.recorded).abs()
    }
}

pub struct Checked {
    pub chains: usize,
    pub steps: usize,
    /// The steps with a recorded score to which the model gave none.
    pub unscored: usize,
    pub same_verdicts: usize,
    pub mean_difference: f64,
    pub worst: Rescored,
}

/// The track that is named like `model` or like its preset, or else the only one.
pub fn track_of<'a>(run: &'a Run, model: &str) -> Result<&'a Arc<str>> {
    let preset = |name: &str| Preset::matching(name).map(|preset| preset.name);
    let is_same = |name: &str| name == model || preset(name).is_some() && preset(name) == preset(model);
    match run.scorers() {
        [only] => Ok(only),
        all => all.iter().find(|name| is_same(name)).with_context(|| {
            format!(
                "no recorded scorer is named like {model}; choose one of {} with --scorer",
                all.join(", ")
            )
        }),
    }
}

/// Compares with the view's scorer, on at most `chains` that the seed draws.
pub fn run(
    view: &View,
    scorer: &mut dyn Scorer,
    chains: usize,
    seed: u64,
    control: &Control,
) -> Result<Checked> {
    let track = &view.grading.scorer;
    let usable =
        view.indexed().filter(|(_, chain)| !chain.steps.is_empty() && chain.step_scores(track).is_ok());
    let sample = usable.map(|(index, _)| index).choose_multiple(&mut random_for(seed, "check"), chains);
    let (mut steps, mut unscored) = (Vec::new(), 0);
    score_chains(&view.run, &sample, scorer, None, control, |chain, pass| {
        for (step, live) in pass.scores.into_iter().enumerate() {
            match (live, view.chain(chain).score(track, step)) {
                (Ok(live), Ok(recorded)) => steps.push(Rescored { chain, step, live, recorded }),
                (Err(_), Ok(_)) => unscored += 1,
                (_, Err(_)) => {}
            }
        }
    })?;
    let worst = steps.iter().max_by(|a, b| a.difference().total_cmp(&b.difference()));
    let agrees = |step: &&Rescored| view.grading.accepts(step.live) == view.grading.accepts(step.recorded);
    Ok(Checked {
        worst: *worst.context("no step has both text and two scores")?,
        chains: sample.len(),
        steps: steps.len(),
        unscored,
        same_verdicts: steps.iter().filter(agrees).count(),
        mean_difference: stats::mean(steps.iter().map(Rescored::difference)).unwrap_or(0.0),
    })
}
