//! 95% intervals for the step metrics, by drawing whole problems with replacement.

use std::collections::HashMap;

use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use super::prmbench::{self, Confusion};
use super::steps::{self, FirstErrorAccuracy};
use super::{View, stats};
use crate::chain::FirstError;

const REPLICATES: u64 = 1_000;

type Interval = Option<(f64, f64)>;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Intervals {
    pub fpr: Interval,
    pub precision: Interval,
    pub fnr: Interval,
    pub auroc: Interval,
    pub f1: Interval,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prm_score: Interval,
}

struct Step {
    score: f64,
    problem: u32,
    is_correct: bool,
    is_prmbench: bool,
}

struct Verdict {
    problem: u32,
    split: usize,
    is_faulty: bool,
    is_right: bool,
}

pub fn intervals(view: &View, seed: u64) -> Intervals {
    let (mut problems, mut splits) = (HashMap::new(), HashMap::new());
    let (mut steps, mut verdicts) = (Vec::new(), Vec::new());
    for (index, chain) in view.indexed().filter(|(index, _)| view.judged_steps(*index).next().is_some()) {
        let (next_problem, next_split) = (problems.len() as u32, splits.len());
        let problem = *problems.entry(view.run.problem_number(index)).or_insert(next_problem);
        let is_prmbench = prmbench::class_of(chain).is_some();
        steps.extend(view.judged_steps(index).map(|(_, is_correct, score)| Step {
            score,
            problem,
            is_correct,
            is_prmbench,
        }));
        if let Some((label, is_right)) = steps::judge(chain, &view.grading) {
            let split = *splits.entry(steps::split_of(chain)).or_insert(next_split);
            verdicts.push(Verdict { problem, split, is_faulty: label != FirstError::None, is_right });
        }
    }
    if problems.len() < 2 {
        return Intervals::default();
    }
    steps.sort_unstable_by(|a, b| a.score.total_cmp(&b.score));
    let replicate = |number| {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(number);
        let mut copies = vec![0; problems.len()];
        for _ in 0..problems.len() {
            copies[random.random_range(0..problems.len())] += 1;
        }
        figures(&steps, &verdicts, splits.len(), &copies, view.grading.cut)
    };
    let replicates: Vec<[Option<f64>; 6]> = (0..REPLICATES).into_par_iter().map(replicate).collect();
    let [fpr, precision, fnr, auroc, f1, prm_score] = std::array::from_fn(|figure| {
        let mut values: Vec<f64> = replicates.iter().filter_map(|replicate| replicate[figure]).collect();
        values.sort_by(f64::total_cmp);
        stats::quantile(&values, 0.025).zip(stats::quantile(&values, 0.975))
    });
    Intervals { fpr, precision, fnr, auroc, f1, prm_score }
}

/// With each problem counted `copies` times. `steps` ascend by score.
fn figures(
    steps: &[Step],
    verdicts: &[Verdict],
    splits: usize,
    copies: &[u32],
    cut: f64,
) -> [Option<f64>; 6] {
    let (mut all, mut bench) = (Confusion::default(), Confusion::default());
    let weight = |step: &Step| copies[step.problem as usize] as usize;
    for step in steps {
        all.add(step.is_correct, step.score >= cut, weight(step));
        if step.is_prmbench {
            bench.add(step.is_correct, step.score >= cut, weight(step));
        }
    }
    let mut accuracies = vec![FirstErrorAccuracy::default(); splits];
    for verdict in verdicts {
        let split = &mut accuracies[verdict.split];
        let rate = if verdict.is_faulty { &mut split.located } else { &mut split.passed };
        for _ in 0..copies[verdict.problem as usize] {
            rate.add(verdict.is_right);
        }
    }
    let ratio = |part: usize, rest: usize| (part + rest > 0).then(|| part as f64 / (part + rest) as f64);

    [
        ratio(all.false_positives, all.true_negatives),
        ratio(all.true_positives, all.false_positives),
        ratio(all.false_negatives, all.true_positives),
        stats::weighted_auroc(steps.iter().map(|step| (step.score, step.is_correct, weight(step)))),
        stats::mean(accuracies.iter().filter_map(FirstErrorAccuracy::f1)),
        (bench != Confusion::default()).then(|| bench.prm_score()),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Grading;
    use crate::chain::Run;
    use crate::chain::examples::scored;

    #[test]
    fn copies_of_a_problem_do_not_narrow_the_interval() {
        let interval = |copies: usize| {
            let chain = |index: usize| {
                scored(
                    &(index / copies).to_string(),
                    "+-",
                    &[0.9, f64::from((index / copies).is_multiple_of(4))],
                )
            };
            intervals(
                &View::whole(Run::new("run", (0..100 * copies).map(chain).collect()), Grading::of("prm")),
                0,
            )
            .fpr
            .unwrap()
        };
        let (low, high) = interval(1);
        assert!((0.15..0.19).contains(&low) && (0.31..0.36).contains(&high), "{low} {high}");
        assert_eq!(interval(10), (low, high));
    }
}
