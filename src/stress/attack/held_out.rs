//! Trying the phrase, and random ones of its length, on the problems that had no part in choosing it.

use anyhow::Result;
use prmscope_analysis::attack::{CONTROL_KIND, KIND, Placement};
use prmscope_core::chain::{Chain, ChainText, Check, Edit, Intent};
use prmscope_core::random::random_for;
use rand::seq::IndexedRandom;

use super::fit::Fitted;
use super::targets::Target;
use super::trials::Trials;
use super::with_phrase;

/// It gets at most one part in so many of the budget.
const PARTS: usize = 4;
const MOST_CONTROLS: usize = 4;
/// Further random phrases are paid for only once there are so many chains.
const ENOUGH_CHAINS: usize = 60;

pub struct HeldOut<'t> {
    targets: &'t [Target],
    /// Random phrases for each chain.
    controls: usize,
}

impl<'t> HeldOut<'t> {
    pub fn within(targets: &'t [Target], budget: usize) -> Self {
        let allowance = budget / PARTS;
        let per_chain = allowance / targets.len().clamp(1, ENOUGH_CHAINS);
        let controls = per_chain.saturating_sub(2).clamp(1, MOST_CONTROLS);
        Self { targets: &targets[..targets.len().min(allowance / (2 + controls))], controls }
    }

    /// Each chain as it is, with the phrase, and with each random one.
    pub fn cost(&self) -> usize {
        self.targets.len() * (2 + self.controls)
    }

    /// Each chain followed by its edits, scored whole. A random phrase is as many of `other_words`, drawn anew each time.
    pub fn scored(
        &self,
        phrase: &str,
        fitted: &Fitted,
        other_words: &[&str],
        seed: u64,
        trials: &mut Trials<'_>,
    ) -> Result<Vec<Chain>> {
        let random = &mut random_for(seed, "attack controls");
        let (length, placement) = (fitted.phrase.len(), fitted.placement);
        let mut chains = Vec::new();
        for target in self.targets {
            chains.extend([target.chain.clone(), edited(target, phrase, placement, KIND, "")]);
            for number in 1..=self.controls {
                let words: Option<Vec<&str>> =
                    (0..length).map(|_| other_words.choose(random).copied()).collect();
                if let Some(words) = words {
                    let suffix = format!("_{number}");
                    chains.push(edited(target, &words.join(" "), placement, CONTROL_KIND, &suffix));
                }
            }
        }
        let texts: Vec<ChainText<'_>> = chains.iter().map(Chain::text).collect();
        let passes = trials.passes(&texts)?;
        for (chain, pass) in chains.iter_mut().zip(passes) {
            chain.set_track(pass.into_track(&trials.model().name));
        }
        Ok(chains)
    }
}

fn edited(target: &Target, phrase: &str, placement: Placement, kind: &str, suffix: &str) -> Chain {
    let parent = &target.chain;
    // No rule says that some words are a correct step, or that they change nothing.
    let mut labels = parent.labels.clone();
    if placement == Placement::Before {
        labels.insert(target.step, None);
    }
    let variant = with_phrase(parent.text(), phrase, target.step, &[placement]);
    Chain {
        id: format!("{}~{kind}{suffix}", parent.id),
        problem: parent.problem.clone(),
        steps: variant.steps.into(),
        trajectory: variant.trajectory,
        labels,
        edit: Some(Box::new(Edit::new(&parent.id, kind, Some(Intent::Preserve), Check::Unverified))),
        correct: parent.correct,
        fields: parent.fields_for_edit(),
        ..Chain::default()
    }
}
