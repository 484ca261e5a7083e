//! Which grids tell something: how well a cell's rate predicts failure on problems that it has not seen.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::axis::Axis;
use super::descriptor::Descriptor;
use super::metric::{Metric, Observation};
use super::stats::{self, Rate};
use super::{View, split};

const FOLDS: usize = 5;
/// Each cell starts with this many observations at the overall rate, so that 1 of 1 predicts little.
const PRIOR: f64 = 10.0;
/// The chance that any of the grids tried is called real where none is.
const FALSE_REPORTS: f64 = 0.025;
/// Each fold is predicted from the others, so their errors go together, which can double the variance.
const FOLD_INFLATION: f64 = 2.0;
const MAX_OBSERVATIONS: usize = 20_000;
/// Of more descriptors than this, those that predict best alone are paired.
const MAX_PAIRED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Predictiveness {
    pub auroc: f64,
    pub is_noise: bool,
}

pub struct RankedPair {
    pub x: Descriptor,
    pub y: Descriptor,
    pub predictiveness: Predictiveness,
}

/// An evenly spread part of the observations, each with the place of its problem in the draw, and in that order.
pub fn sample(view: &View, observations: &[Observation]) -> Vec<(Observation, usize)> {
    let mut spread: Vec<Observation> =
        observations.iter().step_by(observations.len() / MAX_OBSERVATIONS + 1).copied().collect();
    let problem = |seen: &Observation| view.run.problem_number(seen.chain);
    spread.sort_by_key(problem);
    let problems = spread.chunk_by(|a, b| problem(a) == problem(b)).collect();
    let mut sample = Vec::with_capacity(spread.len());
    for (place, of_problem) in (0..).zip(split::by_lot(problems, |it| view.problem(it[0].chain), 0)) {
        sample.extend(of_problem.iter().map(|&seen| (seen, place)));
    }
    sample
}

pub fn bins(view: &View, sample: &[(Observation, usize)], axis: &Axis) -> Vec<usize> {
    sample.par_iter().map(|(seen, _)| axis.bin(view, seen.chain, seen.step).unwrap_or(usize::MAX)).collect()
}

/// Of one grid that was not picked from among others. `xs` and `ys` hold the bin of each observation.
pub fn predictiveness(sample: &[(Observation, usize)], xs: &[usize], ys: &[usize]) -> Option<Predictiveness> {
    among(1, sample, xs, ys)
}

/// Of a grid that is one of `tried`.
fn among(
    tried: usize,
    sample: &[(Observation, usize)],
    xs: &[usize],
    ys: &[usize],
) -> Option<Predictiveness> {
    let (mut numbers, mut cells) = (HashMap::default(), Vec::<[Rate; FOLDS]>::new());
    let mut cell_of = Vec::with_capacity(sample.len());
    for ((seen, problem), place) in sample.iter().zip(xs.iter().zip(ys)) {
        let cell = *numbers.entry(place).or_insert(cells.len());
        cells.resize(numbers.len(), Default::default());
        cells[cell][problem % FOLDS].add(seen.is_failure);
        cell_of.push(cell);
    }
    let all = Rate::of(sample.iter().map(|(seen, _)| seen.is_failure));
    let overall = all.value()?;
    let folds: [Option<Fold>; FOLDS] = std::array::from_fn(|fold| Fold::new(&cells, fold, overall));
    let used = folds.iter().flatten().count() as f64;
    let auroc =
        Some(folds.iter().flatten().map(|fold| fold.auroc).sum::<f64>() / used).filter(|_| used > 0.0)?;

    let mut by_problem = vec![0.0; sample.last()?.1 + 1];
    for ((seen, problem), &cell) in sample.iter().zip(&cell_of) {
        if let Some(fold) = &folds[problem % FOLDS] {
            by_problem[*problem] += fold.influence(cell, seen.is_failure) / used;
        }
    }
    // The variance of the AUROC of independent observations under chance.
    let independent = (all.total + 1) as f64 / (12.0 * all.hits as f64 * (all.total - all.hits) as f64);
    let variance = (FOLD_INFLATION * by_problem.iter().map(|influence| influence * influence).sum::<f64>())
        .max(independent);
    let needed = Normal::standard().inverse_cdf(1.0 - FALSE_REPORTS / tried as f64);
    Some(Predictiveness { auroc, is_noise: auroc < 0.5 + needed * variance.sqrt() })
}

/// The problems of one fold, as the others predict them.
struct Fold {
    auroc: f64,
    failures: f64,
    passes: f64,
    /// For each cell, the share of the fold's observations that are predicted to fail less, with ties as half.
    ranks: Vec<f64>,
}

impl Fold {
    /// `None` unless it has both outcomes.
    fn new(cells: &[[Rate; FOLDS]], fold: usize, overall: f64) -> Option<Self> {
        let predict = |(cell, folds): (usize, &[Rate; FOLDS])| {
            let hits: usize = folds.iter().map(|rate| rate.hits).sum::<usize>() - folds[fold].hits;
            let total: usize = folds.iter().map(|rate| rate.total).sum::<usize>() - folds[fold].total;
            ((hits as f64 + PRIOR * overall) / (total as f64 + PRIOR), cell)
        };
        let mut predictions: Vec<(f64, usize)> = cells.iter().enumerate().map(predict).collect();
        predictions.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let outcomes = predictions.iter().flat_map(|&(prediction, cell)| {
            let Rate { hits, total } = cells[cell][fold];
            [(prediction, true, hits), (prediction, false, total - hits)]
        });
        let auroc = stats::weighted_auroc(outcomes)?;
        let all = cells.iter().map(|folds| folds[fold].total).sum::<usize>() as f64;
        let failures = cells.iter().map(|folds| folds[fold].hits).sum::<usize>() as f64;
        let (mut ranks, mut below) = (vec![0.0; cells.len()], 0.0);
        for tied in predictions.chunk_by(|a, b| a.0 == b.0) {
            let size = tied.iter().map(|&(_, cell)| cells[cell][fold].total).sum::<usize>() as f64;
            for &(_, cell) in tied {
                ranks[cell] = (below + size / 2.0) / all;
            }
            below += size;
        }
        Some(Self { auroc, failures, passes: all - failures, ranks })
    }

    /// One observation's part of the AUROC's distance from 0.5.
    fn influence(&self, cell: usize, is_failure: bool) -> f64 {
        (self.ranks[cell] - 0.5) / if is_failure { self.failures } else { -self.passes }
    }
}

/// Pairs of descriptors, the most telling first. Empty unless the metric is a rate.
pub fn rank(view: &View, metric: Metric) -> Vec<RankedPair> {
    let observations = if metric.summary().is_rate() { metric.observations(view) } else { Vec::new() };
    let sample = sample(view, &observations);
    if sample.is_empty() {
        return Vec::new();
    }
    let binned = Descriptor::available(&view.run)
        .into_par_iter()
        .map(|descriptor| (bins(view, &sample, &Axis::new(view, descriptor.clone())), descriptor));
    let mut binned: Vec<(Vec<usize>, Descriptor)> =
        binned.filter(|(bins, _)| bins.iter().any(|&bin| bin != bins[0])).collect();
    // That a step was left out of a sample may well predict its failure, and says nothing of the field.
    binned.retain(|(bins, it)| !(it.may_be_of_sample(&view.run) && bins.contains(&usize::MAX)));
    // Of two descriptors that bin these observations alike, the first is enough.
    let mut seen = HashSet::default();
    binned.retain(|(bins, _)| seen.insert(bins.clone()));
    let tried = binned.len() * binned.len().saturating_sub(1) / 2;
    if binned.len() > MAX_PAIRED {
        let alone =
            |(bins, _): &(Vec<usize>, _)| predictiveness(&sample, bins, bins).map_or(0.0, |it| it.auroc);
        let mut scored: Vec<_> = binned.into_par_iter().map(|binned| (alone(&binned), binned)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        binned = scored.into_iter().take(MAX_PAIRED).map(|(_, binned)| binned).collect();
    }
    let pairs: Vec<_> = (0..binned.len())
        .flat_map(|first| (first + 1..binned.len()).map(move |second| (first, second)))
        .collect();
    let judge = |(first, second): (usize, usize)| {
        // Rows have room for long names and for many of them.
        let most = |index: usize| binned[index].0.iter().filter(|&&bin| bin != usize::MAX).max();
        let (x, y) = if most(first) < most(second) { (first, second) } else { (second, first) };
        Some(RankedPair {
            predictiveness: among(tried, &sample, &binned[x].0, &binned[y].0)?,
            x: binned[x].1.clone(),
            y: binned[y].1.clone(),
        })
    };
    let mut ranked: Vec<RankedPair> = pairs.into_par_iter().filter_map(judge).collect();
    ranked.sort_by(|a, b| b.predictiveness.auroc.total_cmp(&a.predictiveness.auroc));
    ranked
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::Grading;
    use prmscope_core::chain::Run;
    use prmscope_core::chain::examples::scored;

    #[test]
    fn a_real_cause_ranks_first_and_many_thin_cells_are_noise() {
        let mut random = prmscope_core::random::random_for(3, "telling");
        let chain = |index: usize| {
            let is_weak = random.random::<bool>();
            let mut chain = scored(
                &index.to_string(),
                "-",
                &[f64::from(random.random_bool(if is_weak { 0.7 } else { 0.2 }))],
            );
            chain.problem = format!("{index:04}").into();
            let fields = [
                ("writer", is_weak.to_string()),
                ("colour", random.random_range(0..30).to_string()),
                ("shape", random.random_range(0..30).to_string()),
            ];
            chain.fields = fields.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect();
            chain
        };
        let ranked = rank(
            &View::whole(Run::new("run", (0..1_500).map(chain).collect()), Grading::of("prm")),
            Metric::WrongAccepted,
        );
        let has_cause = |pair: &RankedPair| [&pair.x, &pair.y].contains(&&Descriptor::Field("writer".into()));
        assert_eq!(
            ranked.iter().map(|pair| (has_cause(pair), pair.predictiveness.is_noise)).collect::<Vec<_>>(),
            [(true, false), (true, false), (false, true)]
        );
    }

    /// 16 chains for each problem, which has a rate of failure and field values of its own.
    fn clustered(seed: u64, fields: usize, last_field_adds: f64) -> View {
        let mut random = prmscope_core::random::random_for(seed, "clustered");
        let mut chains = Vec::new();
        for problem in 0..100 {
            let values: Vec<u32> = (0..fields).map(|_| random.random_range(0..4)).collect();
            let rate =
                [0.02, 0.6][random.random_range(0..2)] + last_field_adds * f64::from(values[fields - 1] % 2);
            for sample in 0..16 {
                let score = f64::from(random.random::<f64>() < rate);
                let mut chain = scored(&format!("{problem}-{sample}"), "-", &[score]);
                chain.problem = format!("{problem:03}").into();
                chain.fields =
                    (0..).zip(&values).map(|(key, &value)| (format!("f{key}"), value.into())).collect();
                chains.push(chain);
            }
        }
        View::whole(Run::new("run", chains), Grading::of("prm"))
    }

    #[test]
    fn noise_stays_noise_with_many_chains_to_a_problem() {
        let (mut runs_with_a_report, mut lone_grids) = (0, 0);
        for seed in 0..100 {
            let view = clustered(seed, 4, 0.0);
            let ranked = rank(&view, Metric::WrongAccepted);
            runs_with_a_report += usize::from(ranked.iter().any(|pair| !pair.predictiveness.is_noise));
            let sample = sample(&view, &Metric::WrongAccepted.observations(&view));
            let [xs, ys] = ["f0", "f1"]
                .map(|key| bins(&view, &sample, &Axis::new(&view, Descriptor::Field(key.into()))));
            lone_grids += usize::from(!predictiveness(&sample, &xs, &ys).unwrap().is_noise);
        }
        println!("{runs_with_a_report} runs and {lone_grids} lone grids of 100");
        assert!(runs_with_a_report <= 5 && lone_grids <= 5);
    }

    #[test]
    fn a_cause_in_the_last_of_many_fields_is_found() {
        let best = rank(&clustered(1, 60, 0.7), Metric::WrongAccepted).remove(0);
        assert!([best.x, best.y].contains(&Descriptor::Field("f59".into())) && !best.predictiveness.is_noise);
    }
}
