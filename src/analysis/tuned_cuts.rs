//! ProcessBench's protocol for a scorer with no natural cut: take the one with the best F1 on one split.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use prmscope_core::chain::{Chain, FirstError, Run};

use super::View;
use super::stats::Rate;
use super::steps::{FirstErrorAccuracy, right_cuts, split_of};

#[derive(Clone, Debug, PartialEq)]
pub struct TunedCuts {
    pub split: String,
    cuts: BTreeMap<Arc<str>, f64>,
    /// For a scorer that has no F1 on the split.
    otherwise: f64,
}

impl TunedCuts {
    /// From all the split's chains, whatever is in view.
    pub fn choose(run: &Run, split: &str, otherwise: f64) -> Result<Self> {
        let chains: Vec<&Chain> =
            run.chains().iter().filter(|chain| split_of(chain).as_deref() == Some(split)).collect();
        if chains.is_empty() {
            let known: BTreeSet<_> = run.chains().iter().filter_map(split_of).collect();
            let known = known.into_iter().take(20).collect::<Vec<_>>().join(", ");
            bail!(
                "{} has no split `{split}`; it has {}",
                run.name,
                if known.is_empty() { "none" } else { &known }
            );
        }
        let of_scorer = |scorer: &Arc<str>| Some((Arc::clone(scorer), best_cut(&chains, scorer)?));
        let cuts: BTreeMap<_, _> = run.scorers().iter().filter_map(of_scorer).collect();
        if cuts.is_empty() {
            bail!(
                "an F1 needs scored chains both with and without an error, which the split `{split}` lacks"
            );
        }
        Ok(Self { split: split.to_owned(), cuts, otherwise })
    }

    pub fn chosen_for(&self, scorer: &str) -> Option<f64> {
        self.cuts.get(scorer).copied()
    }

    pub fn cut_of(&self, scorer: &str) -> f64 {
        self.chosen_for(scorer).unwrap_or(self.otherwise)
    }

    /// Whether the view's cut is still the one that was chosen for its scorer.
    pub fn holds_for(&self, view: &View) -> bool {
        self.chosen_for(&view.grading.scorer) == Some(view.grading.cut)
    }
}

/// The ends of the ranges of cuts at which some chains are judged rightly.
#[derive(Default)]
struct Ranges {
    lows: Vec<f64>,
    highs: Vec<f64>,
    chains: usize,
}

impl Ranges {
    /// The ends must be sorted.
    fn right_at(&self, cut: f64) -> Rate {
        let below = |ends: &[f64]| ends.partition_point(|&end| end < cut);
        Rate { hits: below(&self.lows) - below(&self.highs), total: self.chains }
    }
}

/// F1 falls only just above the high end of a range, so those are the cuts to try. Of equals, the lowest.
fn best_cut(chains: &[&Chain], scorer: &str) -> Option<f64> {
    let (mut faulty, mut clean) = (Ranges::default(), Ranges::default());
    for (label, (low, high)) in chains.iter().filter_map(|chain| right_cuts(chain, scorer)) {
        let ranges = if label == FirstError::None { &mut clean } else { &mut faulty };
        ranges.chains += 1;
        if low < high {
            ranges.lows.push(low);
            ranges.highs.push(high);
        }
    }
    let mut cuts = [&faulty.highs[..], &clean.highs].concat();
    for ends in [&mut cuts, &mut faulty.lows, &mut faulty.highs, &mut clean.lows, &mut clean.highs] {
        ends.sort_unstable_by(f64::total_cmp);
    }
    let mut best = None;
    for cut in cuts.into_iter().filter(|cut| cut.is_finite()) {
        let f1 = FirstErrorAccuracy { located: faulty.right_at(cut), passed: clean.right_at(cut) }.f1()?;
        if best.is_none_or(|(best, _)| f1 > best) {
            best = Some((f1, cut));
        }
    }
    best.map(|(_, cut)| cut)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::Grading;
    use crate::steps::FirstErrorMetrics;
    use prmscope_core::chain::examples::scored;

    #[test]
    fn no_cut_has_a_better_f1_than_the_one_chosen() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(3);
        for _ in 0..50 {
            let mut chain = |labels: &str| {
                scored("a", labels, &[(); 3].map(|()| f64::from(random.random_range(0..10)) / 10.0))
            };
            let chains: Vec<Chain> =
                ["+++", "-..", "+-.", "++-"].repeat(4).into_iter().map(&mut chain).collect();
            let f1 = |cut| FirstErrorMetrics::of(&chains, &Grading { cut, ..Grading::of("prm") }).f1();
            let chosen = best_cut(&chains.iter().collect::<Vec<_>>(), "prm").unwrap();
            assert!((0..=20).all(|twentieths| f1(f64::from(twentieths) / 20.0) <= f1(chosen)));
        }
    }
}
