//! Bias or blindness: whether a scorer only sits higher or lower on some steps, or cannot tell them apart.

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::HashMap;

use super::curves::Curves;
use super::grid::THIN;
use super::stats::{self, Interval, Rate};

#[derive(Clone, Copy, Debug)]
pub struct JudgedStep {
    pub score: f64,
    pub problem: u32,
    pub is_correct: bool,
}

impl JudgedStep {
    pub fn by_score(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score)
    }
}

/// The labelled and scored steps of a cell, or of any other slice.
#[derive(Clone, Debug, Default)]
pub struct StepFigures {
    pub overcredit: Rate,
    pub false_alarms: Rate,
    pub auroc: Option<f64>,
    /// The highest cut at which these steps raise no more false alarms than the whole run does.
    pub equal_cut: Option<f64>,
    /// Wrong steps accepted at that cut.
    pub at_equal_false_alarms: Option<Rate>,
    cut: f64,
    ascending: Arc<Vec<JudgedStep>>,
}

impl StepFigures {
    pub fn of(mut steps: Vec<JudgedStep>, cut: f64, run_false_alarms: Option<f64>) -> Self {
        // The stable sort is the one that finds stretches which are in order already.
        steps.sort_by(JudgedStep::by_score);
        let curves = curves(&steps);
        let equal_cut = run_false_alarms.and_then(|target| curves.cut_for_false_alarms(target));
        Self {
            overcredit: curves.overcredit(cut),
            false_alarms: curves.false_alarms(cut),
            auroc: curves.auroc(),
            equal_cut,
            at_equal_false_alarms: equal_cut.map(|cut| curves.overcredit(cut)).filter(|rate| rate.total > 0),
            cut,
            ascending: steps.into(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.ascending.is_empty()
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
        let steps = self.ascending.iter().filter(|step| step.is_correct == is_correct);
        stats::clustered_rate_interval(steps.map(|step| (step.problem, (step.score >= cut) != is_correct)))
    }

    /// Two things are uncertain, the rate at the cut and the cut itself, and their errors add as squares.
    pub fn equal_interval(&self) -> Option<Interval> {
        let (cut, rate, curves) =
            (self.equal_cut?, self.at_equal_false_alarms?.value()?, curves(&self.ascending));
        let (low, high) = self.rate_interval(false, cut)?;
        let (fewest, most) = self.rate_interval(true, cut)?;
        let rate_at =
            |false_alarms: f64| curves.overcredit(curves.cut_for_false_alarms(false_alarms)?).value();
        // With no correct step below it, the true cut could be any lower one.
        let highest = if curves.false_alarms(cut).hits == 0 && cut > self.ascending[0].score {
            1.0
        } else {
            rate_at(fewest)?
        };
        let below = (rate - low).hypot(rate - rate_at(most)?);
        Some(((rate - below).max(0.0), (rate + (high - rate).hypot(highest - rate)).min(1.0)))
    }

    /// DeLong's variance, summed by problem, on the logit scale so that it stays within 0 and 1.
    pub fn auroc_interval(&self) -> Option<Interval> {
        let auroc = self.auroc.filter(|&auroc| auroc > 0.0 && auroc < 1.0)?;
        let (wrong, correct) = (self.overcredit.total as f64, self.false_alarms.total as f64);
        let (mut influences, mut wrong_below, mut correct_below) = (HashMap::<u32, f64>::default(), 0.0, 0.0);
        for tied in self.ascending.chunk_by(|a, b| a.score == b.score) {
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

fn curves(ascending: &[JudgedStep]) -> Curves {
    let scores =
        |label| ascending.iter().filter(|step| step.is_correct == label).map(|step| step.score).collect();
    Curves { correct: scores(true), wrong: scores(false) }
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
