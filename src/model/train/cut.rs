//! A repair's cut, which makes no more mistakes on unedited chains than the model that it started from.

use std::collections::HashSet;

use prmscope_analysis::curves::Curves;
use prmscope_core::chain::TextHash;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::data::Data;
use super::options::TrainOptions;
use super::validation::ValidationSet;

/// How far a cut lies from a step that has no neighbour on that side.
const MARGIN: f64 = 1e-3;

/// Of a model at its own cut, on the labelled steps of the unedited validation chains.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mistakes {
    correct: usize,
    rejected: usize,
    wrong: usize,
    accepted: usize,
}

impl Mistakes {
    pub fn of(data: &Data, is_held: &[bool], logit: impl Fn(&TextHash) -> Option<f64>) -> Self {
        Self::at(&clean_steps(data, is_held, logit), 0.0)
    }

    fn at(steps: &Curves, cut: f64) -> Self {
        let (alarms, overcredit) = (steps.false_alarms(cut), steps.overcredit(cut));
        Self {
            correct: alarms.total,
            rejected: alarms.hits,
            wrong: overcredit.total,
            accepted: overcredit.hits,
        }
    }

    /// The cut with the same share of false alarms, raised until it accepts no greater share of wrong steps.
    fn cut_among(self, steps: &Curves) -> Option<f64> {
        let last = steps.correct.len().checked_sub(1)?;
        let rejected = (self.rejected * steps.correct.len()).checked_div(self.correct)?.min(last);
        let lowest_accepted = steps.correct[rejected];
        let accepted = (self.accepted * steps.wrong.len()).checked_div(self.wrong).unwrap_or(usize::MAX);
        match steps.wrong.iter().rev().nth(accepted) {
            Some(&refused) if refused >= lowest_accepted - MARGIN => Some(refused + MARGIN),
            _ => Some(lowest_accepted - MARGIN),
        }
    }
}

fn clean_steps(data: &Data, is_held: &[bool], logit: impl Fn(&TextHash) -> Option<f64>) -> Curves {
    let (mut seen, mut steps) = (HashSet::new(), Vec::new());
    for (_, chain) in data.whole_chains.iter().filter(|(problem, _)| is_held[*problem]) {
        for (step, hash) in chain.text().step_hashes().into_iter().enumerate() {
            if seen.insert(hash) {
                steps.extend(logit(&hash).zip(chain.label(step)));
            }
        }
    }
    Curves::new(steps.into_iter())
}

/// The cut for these logits, and the figures there. It keeps within the mistakes at the `start`, if those are given.
pub fn settle(
    data: &Data,
    is_held: &[bool],
    options: &TrainOptions,
    start: Option<Mistakes>,
    logit: impl Fn(&TextHash) -> Option<f64>,
) -> (f64, Value) {
    let (held, clean) = (ValidationSet::new(data, is_held, &logit), clean_steps(data, is_held, &logit));
    let kept = start.filter(|_| options.accept.is_none()).and_then(|start| start.cut_among(&clean));
    let cut = kept.unwrap_or_else(|| held.cut(options.accept));
    let mut figures = held.figures(cut);
    if let Some(start) = start {
        figures["clean"] = json!({"before": start, "after": Mistakes::at(&clean, cut)});
    }
    (cut, figures)
}

/// The `start` that [`settle`] had for these figures.
pub fn start_of(figures: &Value) -> Option<Mistakes> {
    Mistakes::deserialize(&figures["clean"]["before"]).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(rejected: usize, accepted: usize, wrong: &[f64]) -> (usize, usize) {
        let steps = Curves { correct: vec![1.0, 2.0, 3.0, 4.0], wrong: wrong.to_vec() };
        let start = Mistakes { correct: 4, rejected, wrong: wrong.len(), accepted };
        let now = Mistakes::at(&steps, start.cut_among(&steps).unwrap());
        (now.rejected, now.accepted)
    }

    #[test]
    fn a_better_model_keeps_its_false_alarms_and_accepts_fewer_wrong_steps() {
        assert_eq!(after(1, 2, &[0.0, 1.5, 2.5]), (1, 1));
        assert_eq!(after(2, 0, &[]), (2, 0));
    }

    #[test]
    fn a_worse_model_pays_in_false_alarms_and_never_in_wrong_steps() {
        assert_eq!(after(1, 1, &[2.5, 3.5, 3.7]), (3, 1));
        assert_eq!(after(0, 0, &[9.0]), (4, 0));
    }
}
