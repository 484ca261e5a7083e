//! Bias or blindness: whether a scorer only sits higher or lower on some steps, or cannot tell them apart.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::curves::{self, Curves};
use super::grid::THIN;
use super::stats::{self, ClusteredRate, Interval, Rate};

#[derive(Clone, Copy, Debug)]
pub struct JudgedStep {
    pub score: f64,
    pub problem: u32,
    pub is_correct: bool,
}

/// Steps in any order, with their scores in order.
#[derive(Debug)]
struct Part {
    steps: Vec<JudgedStep>,
    curves: Curves,
}

/// The labelled and scored steps of a cell, or of any other slice.
#[derive(Clone, Debug, Default)]
pub struct StepFigures {
    pub overcredit: Rate,
    pub false_alarms: Rate,
    /// The highest cut at which these steps raise no more false alarms than the whole run does.
    pub equal_cut: Option<f64>,
    /// Wrong steps accepted at that cut.
    pub at_equal_false_alarms: Option<Rate>,
    cut: f64,
    /// One for each cell. They are not merged, which would take as long as all the rest of a grid.
    parts: Vec<Arc<Part>>,
    auroc: OnceLock<Option<f64>>,
}

impl StepFigures {
    pub fn of(steps: Vec<JudgedStep>, cut: f64, run_false_alarms: Option<f64>) -> Self {
        let curves = Curves::new(steps.iter().map(|step| (step.score, step.is_correct)));
        // Now, so that no key waits for it.
        let auroc = curves.auroc().into();
        Self { auroc, ..Self::of_parts(vec![Arc::new(Part { steps, curves })], cut, run_false_alarms) }
    }

    /// The same steps at another cut.
    pub fn at(&self, cut: f64, run_false_alarms: Option<f64>) -> Self {
        Self { auroc: self.auroc.clone(), ..Self::of_parts(self.parts.clone(), cut, run_false_alarms) }
    }

    pub fn together<'a>(
        all: impl Iterator<Item = &'a Self>,
        cut: f64,
        run_false_alarms: Option<f64>,
    ) -> Self {
        let parts = all.flat_map(|it| &it.parts).filter(|part| !part.steps.is_empty());
        Self::of_parts(parts.cloned().collect(), cut, run_false_alarms)
    }

    fn of_parts(parts: Vec<Arc<Part>>, cut: f64, run_false_alarms: Option<f64>) -> Self {
        let all = Self { cut, parts, ..Self::default() };
        let equal_cut = run_false_alarms.and_then(|target| all.cut_for_false_alarms(target));
        Self {
            overcredit: all.overcredit_at(cut),
            false_alarms: all.false_alarms_at(cut),
            equal_cut,
            at_equal_false_alarms: equal_cut.map(|cut| all.overcredit_at(cut)).filter(|rate| rate.total > 0),
            ..all
        }
    }

    fn curves(&self) -> impl Iterator<Item = &Curves> + Clone {
        self.parts.iter().map(|part| &part.curves)
    }

    fn steps(&self) -> impl Iterator<Item = &JudgedStep> {
        self.parts.iter().flat_map(|part| &part.steps)
    }

    fn overcredit_at(&self, cut: f64) -> Rate {
        self.curves().map(|curves| curves.overcredit(cut)).sum()
    }

    pub fn false_alarms_at(&self, cut: f64) -> Rate {
        self.curves().map(|curves| curves.false_alarms(cut)).sum()
    }

    fn cut_for_false_alarms(&self, target: f64) -> Option<f64> {
        curves::cut_for_false_alarms(self.curves(), target)
    }

    pub fn auroc(&self) -> Option<f64> {
        *self
            .auroc
            .get_or_init(|| Curves::new(self.steps().map(|step| (step.score, step.is_correct))).auroc())
    }

    pub fn is_empty(&self) -> bool {
        self.overcredit.total + self.false_alarms.total == 0
    }

    pub fn has_both_labels(&self) -> bool {
        self.overcredit.total.min(self.false_alarms.total) > 0
    }

    /// Too few of either kind for a figure that needs both.
    pub fn is_thin(&self) -> bool {
        self.overcredit.total.min(self.false_alarms.total) < THIN
    }

    /// This and the other intervals are 95%, go by problem, and pass over the steps.
    pub fn overcredit_interval(&self) -> Option<Interval> {
        self.rate_interval(false, self.cut)
    }

    pub fn false_alarm_interval(&self) -> Option<Interval> {
        self.rate_interval(true, self.cut)
    }

    fn rate_interval(&self, is_correct: bool, cut: f64) -> Option<Interval> {
        let mut rate = ClusteredRate::default();
        for steps in self.parts.iter().flat_map(|part| part.steps.chunk_by(|a, b| a.problem == b.problem)) {
            let own = steps.iter().filter(|step| step.is_correct == is_correct);
            rate.add_all(steps[0].problem, Rate::of(own.map(|step| (step.score >= cut) != is_correct)));
        }
        rate.interval()
    }

    /// Two things are uncertain, the rate at the cut and the cut itself, and their errors add as squares.
    pub fn equal_interval(&self) -> Option<Interval> {
        let (cut, rate) = (self.equal_cut?, self.at_equal_false_alarms?.value()?);
        let (low, high) = self.rate_interval(false, cut)?;
        let (fewest, most) = self.rate_interval(true, cut)?;
        let rate_at =
            |false_alarms: f64| self.overcredit_at(self.cut_for_false_alarms(false_alarms)?).value();
        // With no correct step below it, the true cut could be any lower one.
        let highest = if self.false_alarms_at(cut).hits == 0 && rate < 1.0 { 1.0 } else { rate_at(fewest)? };
        let below = (rate - low).hypot(rate - rate_at(most)?);
        Some(((rate - below).max(0.0), (rate + (high - rate).hypot(highest - rate)).min(1.0)))
    }

    /// DeLong's variance, summed by problem, on the logit scale so that it stays within 0 and 1.
    pub fn auroc_interval(&self) -> Option<Interval> {
        let auroc = self.auroc().filter(|&auroc| auroc > 0.0 && auroc < 1.0)?;
        let (wrong, correct) = (self.overcredit.total as f64, self.false_alarms.total as f64);
        let mut ascending: Vec<&JudgedStep> = self.steps().collect();
        ascending.sort_unstable_by(|a, b| a.score.total_cmp(&b.score));
        let (mut influences, mut wrong_below, mut correct_below) = (HashMap::<u32, f64>::default(), 0.0, 0.0);
        for tied in ascending.chunk_by(|a, b| a.score == b.score) {
            let tied_correct = tied.iter().filter(|step| step.is_correct).count() as f64;
            let tied_wrong = tied.len() as f64 - tied_correct;
            let of_correct = ((wrong_below + tied_wrong / 2.0) / wrong - auroc) / correct;
            let of_wrong = (1.0 - (correct_below + tied_correct / 2.0) / correct - auroc) / wrong;
            for step in tied {
                *influences.entry(step.problem).or_default() +=
                    if step.is_correct { of_correct } else { of_wrong };
            }
            (wrong_below, correct_below) = (wrong_below + tied_wrong, correct_below + tied_correct);
        }
        let spread = stats::clustered_spread(influences.into_values())? / (auroc * (1.0 - auroc));
        let end = |shift: f64| 1.0 / (1.0 + (1.0 - auroc) / auroc * (-shift).exp());
        Some((end(-spread), end(spread)))
    }
}

/// Of two slices, the one that looks worse at one cut is better at equal false alarms.
#[derive(Clone, Debug)]
pub struct Reversal {
    /// Their names and figures: first the one that looks worse.
    pub slices: [(String, StepFigures); 2],
}

impl Reversal {
    /// Between the slice that looks worst and the one that is worst, if neither difference could be chance.
    pub fn among(mut slices: Vec<(String, StepFigures)>) -> Option<Self> {
        slices.retain(|(_, steps)| !steps.is_thin());
        let raw = |steps: &StepFigures| steps.overcredit.value().unwrap_or(0.0);
        let equal = |steps: &StepFigures| steps.at_equal_false_alarms.and_then(Rate::value).unwrap_or(0.0);
        let worst = |rate: &dyn Fn(&StepFigures) -> f64| {
            slices.iter().max_by(|a, b| rate(&a.1).total_cmp(&rate(&b.1)))
        };
        let (seeming, real) = (worst(&raw)?, worst(&equal)?);
        let exceeds = |(high, around_high): (f64, Interval), (low, around_low): (f64, Interval)| {
            high - low > (high - around_high.0).hypot(around_low.1 - low)
        };
        let (first, second) = (&seeming.1, &real.1);
        let is_reversed = raw(first) > raw(second)
            && exceeds(
                (raw(first), first.overcredit_interval()?),
                (raw(second), second.overcredit_interval()?),
            )
            && exceeds((equal(second), second.equal_interval()?), (equal(first), first.equal_interval()?));
        is_reversed.then(|| Self { slices: [seeming.clone(), real.clone()] })
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use statrs::distribution::{ContinuousCDF, Normal};

    use super::*;

    /// Correct steps lie `gap` above wrong ones, with a spread of 1 of which half is the problem's.
    fn steps(seed: u64, problems: u32, shift: f64, gap: f64) -> StepFigures {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let mut noise = || Normal::standard().inverse_cdf(random.random_range(1e-9..1.0)) * 0.5f64.sqrt();
        let mut steps = Vec::new();
        for problem in 0..problems {
            for is_correct in [true, false] {
                let centre = shift + noise() + if is_correct { gap } else { 0.0 };
                steps.extend((0..4).map(|_| JudgedStep { score: centre + noise(), problem, is_correct }));
            }
        }
        StepFigures::of(steps, 0.5, Some(0.1))
    }

    #[test]
    fn intervals_hold_the_truth_although_steps_of_a_problem_are_alike() {
        let normal = Normal::standard();
        let truths = [normal.sf(0.5), normal.sf(2.0 + normal.inverse_cdf(0.1)), normal.cdf(2f64.sqrt())];
        let mut held = [0; 3];
        for seed in 0..300 {
            let steps = steps(seed, 80, 0.0, 2.0);
            let intervals = [steps.overcredit_interval(), steps.equal_interval(), steps.auroc_interval()];
            for ((held, truth), (low, high)) in held.iter_mut().zip(truths).zip(intervals.map(Option::unwrap))
            {
                *held += usize::from((low..=high).contains(&truth));
            }
        }
        assert!(held.iter().all(|held| (274..=297).contains(held)), "{held:?} of 300");
    }

    #[test]
    fn slices_together_have_the_figures_of_all_their_steps() {
        let slices =
            [steps(1, 30, 0.0, 2.0), steps(2, 7, 3.0, 0.5), steps(3, 0, 0.0, 0.0), steps(4, 50, -1.0, 1.0)];
        for target in [0.0, 0.013, 0.1, 0.5, 1.0] {
            let together = StepFigures::together(slices.iter(), 0.5, Some(target));
            let merged = StepFigures::of(together.steps().copied().collect(), 0.5, Some(target));
            let figures = |it: &StepFigures| {
                (it.overcredit, it.false_alarms, it.at_equal_false_alarms, it.auroc(), it.equal_interval())
            };
            assert_eq!(figures(&together), figures(&merged));
            let correct = &merged.parts[0].curves.correct;
            let place = ((target * correct.len() as f64) as usize).min(correct.len() - 1);
            assert_eq!(together.equal_cut, Some(correct[place]));
        }
    }

    #[test]
    fn a_reversal_needs_a_slice_that_is_scored_lower_and_told_apart_worse() {
        let among = |shift, gap| {
            let slices =
                vec![("plain".into(), steps(1, 300, 0.0, 2.5)), ("other".into(), steps(2, 300, shift, gap))];
            Reversal::among(slices).map(|reversal| reversal.slices.map(|(name, _)| name))
        };
        assert_eq!(among(-1.0, 1.0), Some(["plain".to_owned(), "other".to_owned()]));
        assert_eq!([among(-1.0, 2.5), among(0.0, 2.5), among(1.0, 1.0)], [None, None, None]);
    }
}
