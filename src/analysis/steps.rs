//! How well a scorer tells correct steps from wrong ones. Positive means a correct step.

use std::borrow::Cow;
use std::collections::BTreeMap;

use prmscope_core::chain::{Chain, FirstError, Missing};

use super::curves::Curves;
use super::descriptor::columns::{LATE, first_rejection};
use super::stats::{self, Rate};
use super::{Grading, View};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LabelCounts {
    pub correct: usize,
    pub wrong: usize,
    /// All the others, of which some may be `neutral`.
    pub unlabelled: usize,
    pub neutral: usize,
}

impl LabelCounts {
    pub fn of(view: &View) -> Self {
        let mut counts = Self::default();
        for (index, chain) in view.indexed() {
            counts.neutral += chain.neutral_steps().filter(|&step| view.has_step(index, step)).count();
            for step in view.steps_of(index) {
                match chain.label(step) {
                    Some(true) => counts.correct += 1,
                    Some(false) => counts.wrong += 1,
                    None => counts.unlabelled += 1,
                }
            }
        }
        counts
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StepMetrics {
    /// Wrong steps accepted: the false-positive rate.
    pub overcredit: Rate,
    /// Correct steps rejected: the false-negative rate.
    pub false_alarms: Rate,
    pub auroc: Option<f64>,
}

impl StepMetrics {
    /// `None` when no step has both a label and a score.
    pub fn of(view: &View) -> Option<Self> {
        Self::at(&Curves::of(view), view.grading.cut)
    }

    pub fn at(curves: &Curves, cut: f64) -> Option<Self> {
        let (overcredit, false_alarms) = (curves.overcredit(cut), curves.false_alarms(cut));
        (overcredit.total + false_alarms.total > 0).then(|| Self {
            overcredit,
            false_alarms,
            auroc: curves.auroc(),
        })
    }

    /// Correct steps among the accepted ones.
    pub fn precision(&self) -> Rate {
        let hits = self.false_alarms.total - self.false_alarms.hits;
        Rate { hits, total: hits + self.overcredit.hits }
    }
}

/// The chain's first wrong step, if the scorer accepts it and the first step that it rejects is a later one.
pub fn caught_later(view: &View, index: usize) -> Option<usize> {
    let chain = view.chain(index);
    let wrong = chain.first_wrong_step().filter(|&step| view.has_step(index, step))?;
    let is_missed = chain.score(&view.grading.scorer, wrong).is_ok_and(|score| view.grading.accepts(score));
    (is_missed && first_rejection(chain, &view.grading) == Some(LATE)).then_some(wrong)
}

/// The two accuracies whose harmonic mean is the ProcessBench F1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FirstErrorAccuracy {
    /// Faulty chains whose first rejected step is exactly their first wrong step.
    pub located: Rate,
    /// Correct chains with no rejected step.
    pub passed: Rate,
}

impl FirstErrorAccuracy {
    pub fn f1(&self) -> Option<f64> {
        let (located, passed) = (self.located.value()?, self.passed.value()?);
        Some(if located + passed == 0.0 { 0.0 } else { 2.0 * located * passed / (located + passed) })
    }
}

/// Keyed by `split`; chains without one fall under `None`.
#[derive(Debug, Default)]
pub struct FirstErrorMetrics<'a>(pub BTreeMap<Option<Cow<'a, str>>, FirstErrorAccuracy>);

impl<'a> FirstErrorMetrics<'a> {
    pub fn of(chains: impl IntoIterator<Item = &'a Chain>, grading: &Grading) -> Self {
        let mut splits = Self::default();
        for chain in chains {
            splits.add(chain, grading);
        }
        splits
    }

    pub fn add(&mut self, chain: &'a Chain, grading: &Grading) {
        let Some((label, is_right)) = judge(chain, grading) else { return };
        let accuracy = self.0.entry(split_of(chain)).or_default();
        match label {
            FirstError::None => accuracy.passed.add(is_right),
            FirstError::At(_) => accuracy.located.add(is_right),
        }
    }

    /// The plain mean over the splits that have both correct and faulty chains.
    pub fn f1(&self) -> Option<f64> {
        stats::mean(self.0.values().filter_map(FirstErrorAccuracy::f1))
    }

    /// The mean F1 without the split on which the cut was chosen.
    pub fn held_out_f1(&self, tuned_on: &str) -> Option<f64> {
        let others = self.0.iter().filter(|(split, _)| split.as_deref() != Some(tuned_on));
        stats::mean(others.filter_map(|(_, accuracy)| accuracy.f1()))
    }
}

pub fn split_of(chain: &Chain) -> Option<Cow<'_, str>> {
    let split = chain.fields.get("split").filter(|split| !split.is_null())?;
    Some(split.as_str().map_or_else(|| split.to_string().into(), Cow::Borrowed))
}

/// The labelled first error, and whether it is the first rejected step. Unknown when a labelled step has no score.
pub fn judge(chain: &Chain, grading: &Grading) -> Option<(FirstError, bool)> {
    let (label, (low, high)) = right_cuts(chain, &grading.scorer)?;
    Some((label, low < grading.cut && grading.cut <= high))
}

/// The labelled first error, and the cuts at which the scorer finds it: above the first number, up to the second.
pub fn right_cuts(chain: &Chain, scorer: &str) -> Option<(FirstError, (f64, f64))> {
    let label = chain.first_error()?;
    let scores = chain.step_scores(scorer).ok()?;
    let labelled = match label {
        FirstError::None => scores,
        FirstError::At(step) => &scores[..=step],
    };
    let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
    for (step, score) in labelled.iter().enumerate() {
        match *score {
            Ok(score) if label == FirstError::At(step) => low = score,
            Ok(score) => high = high.min(score),
            // A judge that stopped early, or gave no answer, has neither found the error nor passed the chain.
            Err(Missing::NotJudged) => high = f64::NEG_INFINITY,
            Err(_) => return None,
        }
    }
    Some((label, (low, high)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_core::chain::Run;
    use prmscope_core::chain::examples::scored;

    #[test]
    fn a_score_at_the_cut_is_accepted_and_unlabelled_or_unscored_steps_do_not_count() {
        let chains = [scored("a", "+-.", &[0.4, 0.5, 0.9]), scored("b", "++", &[0.9, f64::NAN])];
        let view = View::whole(Run::new("run", chains.to_vec()), Grading::of("prm"));
        let metrics = StepMetrics::of(&view).unwrap();
        assert_eq!(metrics.overcredit, Rate { hits: 1, total: 1 });
        assert_eq!(metrics.false_alarms, Rate { hits: 1, total: 2 });
        assert_eq!(metrics.precision(), Rate { hits: 1, total: 2 });
        assert_eq!(LabelCounts::of(&view), LabelCounts { correct: 3, wrong: 1, unlabelled: 1, neutral: 0 });
    }

    #[test]
    fn f1_needs_the_exact_step() {
        let chains = [
            scored("exact", "+-.", &[0.9, 0.1, 0.1]),
            scored("early", "+-", &[0.1, 0.1]),
            scored("clean", "++", &[0.9, 0.9]),
            scored("unscored", "+-", &[f64::NAN, 0.1]),
        ];
        assert_eq!(FirstErrorMetrics::of(&chains, &Grading::of("prm")).f1(), Some(2.0 / 3.0));
        assert_eq!(FirstErrorMetrics::of(&chains[..2], &Grading::of("prm")).f1(), None);
    }

    #[test]
    fn a_missed_error_is_caught_later_only_by_the_first_rejection() {
        let scores = [[0.9, 0.9, 0.1], [0.9, 0.1, 0.1], [0.9; 3], [0.1, 0.9, 0.1]];
        let view =
            View::whole(Run::new("run", scores.map(|it| scored("a", "+-.", &it)).into()), Grading::of("prm"));
        assert_eq!([0, 1, 2, 3].map(|index| caught_later(&view, index)), [Some(1), None, None, None]);
    }
}
