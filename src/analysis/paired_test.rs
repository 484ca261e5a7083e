//! The one test of whether scorers differ in the wrong steps that they accept, over all steps or in a heatmap's cell.
//!
//! It draws whole problems with replacement, and chooses the cuts anew in every draw.

use std::cmp::Ordering;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use prmscope_core::control::Control;
use rand::Rng;
use rayon::prelude::*;

use super::compare::{self, CorrectScores, CutRule};
use super::stats::{self, Interval};
use super::{Pick, View};

/// No p-value is below one in the number of draws, and a lone part must still be able to pass the correction for all.
const DRAWS_PER_PART: usize = 20;
const MOST_DRAWS: usize = 5_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TestedDifference {
    pub interval: Interval,
    /// Two-sided, from the same draws as the interval, so it is below 0.05 just where that excludes 0.
    pub p_value: f64,
}

pub struct PairedTest<'a> {
    /// The same steps through each scorer, at its cut.
    scorers: Vec<&'a View>,
    /// All the wrong steps, and then each part of them.
    sets: Vec<WrongSteps>,
    draws: Vec<Draw>,
}

/// One draw of the bootstrap.
struct Draw {
    /// For each set of steps and then each scorer, the share accepted; `None` where no step of the set was drawn.
    rates: Vec<Option<f64>>,
    /// The weights, 1 on average, of two made-up problems: in one only the new scorer accepts the wrong steps, and
    /// in the other only the old. Without them, scorers that agree on 20 problems would seem sure to agree on all.
    doubts: [f64; 2],
}

/// One scorer's steps as `(score, problem)`, in ascending order. Problems are numbered from 0 without gaps.
type Ascending = Vec<(f64, u32)>;

struct WrongSteps {
    by_scorer: Vec<Ascending>,
    problems: usize,
}

impl<'a> PairedTest<'a> {
    /// `cut` is the first scorer's, as the user set it. `None` if the steps are all of one problem.
    pub fn run(
        scorers: Vec<&'a View>,
        parts: &[Vec<Pick>],
        rule: CutRule,
        cut: f64,
        seed: u64,
        control: &Control,
    ) -> Result<Option<Self>> {
        let (view, mut numbers) = (scorers[0], HashMap::default());
        let (mut correct, mut wrong) = (Vec::new(), Vec::new());
        for &chain in view.chains.iter() {
            for (step, is_correct, _) in view.judged_steps(chain) {
                let next = numbers.len() as u32;
                numbers.entry(view.run.problem_number(chain)).or_insert(next);
                let steps = if is_correct { &mut correct } else { &mut wrong };
                steps.push(Pick { chain, step: Some(step) });
            }
        }
        let by_scorer =
            |steps: &[Pick]| scorers.iter().map(|view| ascending(view, steps, &numbers)).collect::<Vec<_>>();
        let correct = by_scorer(&correct);
        let sets: Vec<_> =
            [&wrong].into_iter().chain(parts).map(|it| WrongSteps::new(by_scorer(it))).collect();

        let draws = (DRAWS_PER_PART * parts.len()).clamp(stats::BOOTSTRAP_DRAWS, MOST_DRAWS);
        let draws = stats::bootstrap_with(draws, numbers.len(), seed, |copies, random| {
            control.check().ok()?;
            let correct: Vec<_> = correct.iter().map(|ascending| DrawnSteps { ascending, copies }).collect();
            let cuts = match rule {
                CutRule::EqualFalseAlarms => compare::matched_cuts(&correct, cut),
                CutRule::Shared => vec![cut; correct.len()],
            };
            let rates: Vec<_> = sets.iter().flat_map(|set| set.rates(copies, &cuts)).collect();
            let mut exponential = || -(1.0 - random.random::<f64>()).ln();
            rates[0].is_some().then(|| Draw { rates, doubts: [exponential(), exponential()] })
        });
        control.check()?;
        Ok((!draws.is_empty()).then_some(Self { scorers, sets, draws }))
    }

    /// Of one scorer's share of wrong steps accepted.
    pub fn rate_interval(&self, scorer: usize) -> Option<Interval> {
        // The draws see that the cut is uncertain; Wilson's interval sees that 0 of 20 is.
        let drawn = stats::percentile_interval(self.draws.iter().filter_map(|draw| draw.rates[scorer]))?;
        let (wrong, grading) = (&self.sets[0].by_scorer[scorer], &self.scorers[scorer].grading);
        let accepted = wrong.iter().map(|&(score, problem)| (problem, grading.accepts(score)));
        let at_cut = stats::clustered_rate_interval(accepted)?;
        Some((drawn.0.min(at_cut.0), drawn.1.max(at_cut.1)))
    }

    /// New minus old, over all the wrong steps.
    pub fn difference(&self, old: usize, new: usize) -> Option<TestedDifference> {
        self.difference_in(0, old, new, self.are_copies(old, new))
    }

    /// New minus old in each of the parts.
    pub fn differences_in_parts(&self, old: usize, new: usize) -> Vec<Option<TestedDifference>> {
        let are_copies = self.are_copies(old, new);
        (1..self.sets.len()).map(|set| self.difference_in(set, old, new, are_copies)).collect()
    }

    fn difference_in(
        &self,
        set: usize,
        old: usize,
        new: usize,
        are_copies: bool,
    ) -> Option<TestedDifference> {
        if are_copies {
            return Some(TestedDifference { interval: (0.0, 0.0), p_value: 1.0 });
        }
        let (first, problems) = (set * self.scorers.len(), self.sets[set].problems as f64);
        let drawn = |Draw { rates, doubts: [only_new, only_old] }: &Draw| {
            let difference = rates[first + new]? - rates[first + old]?;
            Some((problems * difference + only_new - only_old) / (problems + only_new + only_old))
        };
        let values: Vec<f64> = self.draws.iter().filter_map(drawn).collect();
        let below_zero = values.iter().filter(|&&value| value < 0.0).count();
        let beyond = 2 * below_zero.min(values.len() - below_zero);
        let p_value = beyond.max(1) as f64 / (values.len() + 1) as f64;

        let rate = |scorer: usize| {
            let (wrong, grading) = (&self.sets[set].by_scorer[scorer], &self.scorers[scorer].grading);
            stats::Rate::of(wrong.iter().map(|&(score, _)| grading.accepts(score))).value()
        };
        let (observed, (low, high)) = (rate(new)? - rate(old)?, stats::percentile_interval(values)?);
        Some(TestedDifference { interval: (low.min(observed), high.max(observed)), p_value })
    }

    /// Whether one is a copy of the other, on whatever scale.
    fn are_copies(&self, one: usize, other: usize) -> bool {
        if self.draws.iter().any(|draw| draw.rates[one] != draw.rates[other]) {
            return false;
        }
        let scores = |view: &View| -> Vec<f64> {
            view.chains.iter().flat_map(|&chain| view.judged_steps(chain)).map(|(.., score)| score).collect()
        };
        let mut pairs: Vec<(f64, f64)> =
            scores(self.scorers[one]).into_iter().zip(scores(self.scorers[other])).collect();
        pairs.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        pairs.windows(2).all(|two| two[0].0.partial_cmp(&two[1].0) == two[0].1.partial_cmp(&two[1].1))
    }
}

/// `numbers` gives the run's problems their numbers in the draws.
fn ascending(view: &View, steps: &[Pick], numbers: &HashMap<u32, u32>) -> Ascending {
    let scored = |pick: &Pick| {
        let score = view.chain(pick.chain).score(&view.grading.scorer, pick.step?).ok()?;
        Some((score, *numbers.get(&view.run.problem_number(pick.chain))?))
    };
    let mut steps: Ascending = steps.iter().filter_map(scored).collect();
    steps.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    steps
}

impl WrongSteps {
    fn new(by_scorer: Vec<Ascending>) -> Self {
        let problems = by_scorer[0].iter().map(|(_, problem)| problem).collect::<HashSet<_>>().len();
        Self { by_scorer, problems }
    }

    /// Each scorer's share accepted at its cut, with each problem counted `copies` times.
    fn rates(&self, copies: &[u32], cuts: &[f64]) -> impl Iterator<Item = Option<f64>> {
        let rejected = move |ascending: &Ascending, cut: f64| DrawnSteps { ascending, copies }.rejected(cut);
        let total = rejected(&self.by_scorer[0], f64::INFINITY);
        let rate = move |(own, &cut)| stats::Rate { hits: total - rejected(own, cut), total }.value();
        self.by_scorer.iter().zip(cuts).map(rate)
    }
}

/// One scorer's steps of one label, each counted as often as its problem was drawn.
struct DrawnSteps<'a> {
    ascending: &'a [(f64, u32)],
    copies: &'a [u32],
}

impl CorrectScores for DrawnSteps<'_> {
    fn rejected(&self, cut: f64) -> usize {
        let below = self.ascending.iter().take_while(|(score, _)| *score < cut);
        below.map(|&(_, problem)| self.copies[problem as usize] as usize).sum()
    }

    fn highest_cut(&self, allowed: usize) -> Option<f64> {
        let mut passed = 0;
        let first_accepted = self.ascending.iter().find(|&&(_, problem)| {
            passed += self.copies[problem as usize] as usize;
            passed > allowed
        });
        first_accepted.or(self.ascending.last()).map(|&(score, _)| score)
    }
}
