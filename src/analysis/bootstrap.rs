//! 95% intervals for the step metrics. A rate has Wilson's, by problem; the others come from a bootstrap.

use std::collections::{HashMap, HashSet};

use prmscope_core::chain::FirstError;

use super::prmbench::{self, Confusion};
use super::steps::{self, FirstErrorAccuracy};
use super::{View, stats};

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
    steps.sort_unstable_by(|a, b| a.score.total_cmp(&b.score));
    let cut = view.grading.cut;
    let draws = stats::bootstrap(problems.len(), seed, |copies, _| {
        Some(figures(&steps, &verdicts, splits.len(), copies, cut))
    });
    // These figures need both labels, so the scarcer one limits what a perfect score can prove.
    let problems_with = |label: bool| {
        let steps = steps.iter().filter(|step| step.is_correct == label);
        steps.map(|step| step.problem).collect::<HashSet<u32>>().len()
    };
    let scarcer = problems_with(true).min(problems_with(false));
    let [auroc, f1, prm_score] = std::array::from_fn(|figure| {
        let interval = stats::percentile_interval(draws.iter().filter_map(|draw| draw[figure]))?;
        Some(stats::with_width(interval, scarcer, (0.0, 1.0)))
    });
    let rate = |counts: &dyn Fn(&Step) -> bool, is_hit: &dyn Fn(&Step) -> bool| {
        let counted = steps.iter().filter(|step| counts(step));
        stats::clustered_rate_interval(counted.map(|step| (step.problem, is_hit(step))))
    };
    Intervals {
        fpr: rate(&|step| !step.is_correct, &|step| step.score >= cut),
        precision: rate(&|step| step.score >= cut, &|step| step.is_correct),
        fnr: rate(&|step| step.is_correct, &|step| step.score < cut),
        auroc,
        f1,
        prm_score,
    }
}

/// AUROC, F1 and PRMScore, with each problem counted `copies` times. `steps` ascend by score.
fn figures(
    steps: &[Step],
    verdicts: &[Verdict],
    splits: usize,
    copies: &[u32],
    cut: f64,
) -> [Option<f64>; 3] {
    let mut bench = Confusion::default();
    let weight = |step: &Step| copies[step.problem as usize] as usize;
    for step in steps.iter().filter(|step| step.is_prmbench) {
        bench.add(step.is_correct, step.score >= cut, weight(step));
    }
    let mut accuracies = vec![FirstErrorAccuracy::default(); splits];
    for verdict in verdicts {
        let split = &mut accuracies[verdict.split];
        let rate = if verdict.is_faulty { &mut split.located } else { &mut split.passed };
        for _ in 0..copies[verdict.problem as usize] {
            rate.add(verdict.is_right);
        }
    }
    [
        stats::weighted_auroc(steps.iter().map(|step| (step.score, step.is_correct, weight(step)))),
        stats::mean(accuracies.iter().filter_map(FirstErrorAccuracy::f1)),
        (bench != Confusion::default()).then(|| bench.prm_score()),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Grading;
    use prmscope_core::chain::Run;
    use prmscope_core::chain::examples::scored;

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
        assert!((interval(10).0 - low).abs() < 1e-9 && (interval(10).1 - high).abs() < 1e-9);
    }

    #[test]
    fn twenty_chains_without_a_mistake_leave_room_for_some() {
        let chains = |name: &'static str, labels: &'static str, scores: [f64; 2]| {
            (0..20).map(move |number| scored(&format!("{name} {number}"), labels, &scores))
        };
        let chains = chains("faulty", "+-", [0.9, 0.1]).chain(chains("clean", "++", [0.9, 0.9])).collect();
        let found = intervals(&View::whole(Run::new("run", chains), Grading::of("prm")), 0);
        let (_, unseen) = stats::Rate { hits: 0, total: 20 }.interval().unwrap();
        assert_eq!(found.fpr, Some((0.0, unseen)));
        assert_eq!([found.auroc, found.f1], [Some((1.0 - unseen, 1.0)); 2]);
        assert!(found.fnr.unwrap().1 > 0.05 && found.precision.unwrap().0 < 0.95, "{found:?}");
    }
}
