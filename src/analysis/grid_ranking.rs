//! Which grids tell something: how well a cell's rate predicts failure on problems that it has not seen.

use rayon::prelude::*;

use super::View;
use super::axis::Axis;
use super::descriptor::Descriptor;
use super::metric::{Metric, Observation, Summary};
use super::stats::{self, Rate};

const FOLDS: usize = 5;
/// Each cell starts with this many observations at the overall rate, so that 1 of 1 predicts little.
const PRIOR: f64 = 10.0;
/// A grid must beat chance by this many standard errors. It is above 2 because many grids get tried.
const EVIDENCE: f64 = 2.6;
const MAX_OBSERVATIONS: usize = 20_000;
const MAX_DESCRIPTORS: usize = 24;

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

/// An evenly spread part of the observations, each with the fold of its problem.
pub fn sample(view: &View, observations: &[Observation]) -> Vec<(Observation, usize)> {
    let fold = |seen: &Observation| view.run.problem_number(seen.chain) as usize % FOLDS;
    observations
        .iter()
        .step_by(observations.len() / MAX_OBSERVATIONS + 1)
        .map(|seen| (*seen, fold(seen)))
        .collect()
}

pub fn bins(view: &View, sample: &[(Observation, usize)], axis: &Axis) -> Vec<usize> {
    sample.par_iter().map(|(seen, _)| axis.bin(view, seen.chain, seen.step).unwrap_or(usize::MAX)).collect()
}

/// `xs` and `ys` hold the bin of each observation.
pub fn predictiveness(sample: &[(Observation, usize)], xs: &[usize], ys: &[usize]) -> Option<Predictiveness> {
    let mut cells: std::collections::HashMap<(usize, usize), [Rate; FOLDS]> =
        std::collections::HashMap::new();
    let mut all = Rate::default();
    for ((seen, fold), (&x, &y)) in sample.iter().zip(xs.iter().zip(ys)) {
        cells.entry((x, y)).or_default()[*fold].add(seen.is_failure);
        all.add(seen.is_failure);
    }
    let overall = all.value()?;
    let held_out = |fold: usize| {
        let predictions = cells.values().flat_map(|folds| {
            let (hits, total) =
                folds.iter().fold((0, 0), |sum, rate| (sum.0 + rate.hits, sum.1 + rate.total));
            let held = folds[fold];
            let predicted =
                ((hits - held.hits) as f64 + PRIOR * overall) / ((total - held.total) as f64 + PRIOR);
            (0..held.total).map(move |index| (predicted, index < held.hits))
        });
        stats::auroc(predictions.collect())
    };
    let auroc = stats::mean((0..FOLDS).filter_map(held_out))?;
    let error = ((all.total + 1) as f64 / (12.0 * all.hits as f64 * (all.total - all.hits) as f64)).sqrt();
    Some(Predictiveness { auroc, is_noise: auroc < 0.5 + EVIDENCE * error })
}

/// Every pair of descriptors, the most telling first. Empty unless the metric is a rate.
pub fn rank(view: &View, metric: Metric) -> Vec<RankedPair> {
    let observations = if metric.summary() == Summary::Rate { metric.observations(view) } else { Vec::new() };
    let sample = sample(view, &observations);
    if sample.is_empty() {
        return Vec::new();
    }
    let descriptors: Vec<Descriptor> =
        Descriptor::available(&view.run).into_iter().take(MAX_DESCRIPTORS).collect();
    let binned = descriptors
        .into_par_iter()
        .map(|descriptor| (bins(view, &sample, &Axis::new(view, descriptor.clone())), descriptor));
    let mut binned: Vec<(Vec<usize>, Descriptor)> =
        binned.filter(|(bins, _)| bins.iter().any(|&bin| bin != bins[0])).collect();
    // Of two descriptors that bin these observations alike, the first is enough.
    let mut seen = std::collections::HashSet::new();
    binned.retain(|(bins, _)| seen.insert(bins.clone()));
    let pairs: Vec<_> = (0..binned.len())
        .flat_map(|first| (first + 1..binned.len()).map(move |second| (first, second)))
        .collect();
    let judge = |(first, second): (usize, usize)| {
        // Rows have room for long names and for many of them.
        let most = |index: usize| binned[index].0.iter().filter(|&&bin| bin != usize::MAX).max();
        let (x, y) = if most(first) < most(second) { (first, second) } else { (second, first) };
        Some(RankedPair {
            predictiveness: predictiveness(&sample, &binned[x].0, &binned[y].0)?,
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
    use crate::analysis::Grading;
    use crate::chain::Run;
    use crate::chain::examples::scored;

    #[test]
    fn a_real_cause_ranks_first_and_many_thin_cells_are_noise() {
        let mut random = crate::stress::random_for(3, "telling");
        let chain = |index: usize| {
            let is_weak = random.random::<bool>();
            let mut chain = scored(
                &index.to_string(),
                "-",
                &[f64::from(random.random_bool(if is_weak { 0.7 } else { 0.2 }))],
            );
            chain.problem = format!("{index:04}");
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
}
