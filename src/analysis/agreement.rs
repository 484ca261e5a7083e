//! How far annotators agree. Each item lists who gave which answer.

use std::collections::{BTreeMap, BTreeSet};

use super::stats::{Interval, Rate, clustered_rate_interval};

pub struct Item<'a, A> {
    pub problem: u32,
    pub answers: BTreeMap<&'a str, A>,
}

pub struct Pair<'a> {
    pub annotators: [&'a str; 2],
    pub agreed: Rate,
    /// Cohen's. Undefined when both always gave one and the same answer.
    pub kappa: Option<f64>,
    /// That of raw agreement by problem, on kappa's scale. Unlike a bootstrap's, it has a width at full agreement.
    pub kappa_interval: Option<Interval>,
}

fn tally<'a, A: Ord + 'a>(answers: impl Iterator<Item = &'a A>) -> BTreeMap<&'a A, f64> {
    let mut counts = BTreeMap::new();
    for answer in answers {
        *counts.entry(answer).or_default() += 1.0;
    }
    counts
}

/// Every two annotators who share an item.
pub fn pairs<'a, A: Ord>(items: &[Item<'a, A>]) -> Vec<Pair<'a>> {
    let names: BTreeSet<&str> = items.iter().flat_map(|item| item.answers.keys().copied()).collect();
    let pair = |annotators: [&'a str; 2]| {
        let both = |item: &Item<'a, A>| annotators.iter().all(|name| item.answers.contains_key(name));
        let shared: Vec<(&A, &A, u32)> = items
            .iter()
            .filter(|item| both(item))
            .map(|item| (&item.answers[annotators[0]], &item.answers[annotators[1]], item.problem))
            .collect();
        let outcomes = || shared.iter().map(|(one, other, problem)| (*problem, one == other));
        let agreed = Rate::of(outcomes().map(|(_, agrees)| agrees));
        let (ones, others) =
            (tally(shared.iter().map(|both| both.0)), tally(shared.iter().map(|both| both.1)));
        let by_chance =
            ones.iter().filter_map(|(answer, count)| Some(count * others.get(answer)?)).sum::<f64>()
                / (shared.len() as f64).powi(2);
        let on_scale =
            |raw: f64| Some((raw - by_chance) / (1.0 - by_chance)).filter(|kappa| kappa.is_finite());
        let kappa = on_scale(agreed.value()?);
        let (low, high) = clustered_rate_interval(outcomes())?;
        let kappa_interval = on_scale(low).map(|low| low.max(-1.0)).zip(on_scale(high));
        Some(Pair { annotators, agreed, kappa, kappa_interval })
    };
    names
        .iter()
        .flat_map(|&one| names.iter().filter(move |&&other| one < other).map(move |&other| [one, other]))
        .filter_map(pair)
        .collect()
}

/// Krippendorff's alpha for nominal answers, and the number of items that have two or more.
pub fn alpha<A: Ord>(items: &[Item<'_, A>]) -> (Option<f64>, usize) {
    let shared = || items.iter().map(|item| &item.answers).filter(|answers| answers.len() > 1);
    // The ordered pairs of unequal answers, over one less than the number of answers.
    let disagreement = |counts: BTreeMap<&A, f64>| {
        let total: f64 = counts.values().sum();
        (total * total - counts.values().map(|count| count * count).sum::<f64>()) / (total - 1.0)
    };
    let observed: f64 = shared().map(|item| disagreement(tally(item.values()))).sum();
    let expected = disagreement(tally(shared().flat_map(BTreeMap::values)));
    (Some(1.0 - observed / expected).filter(|alpha| alpha.is_finite()), shared().count())
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use prmscope_core::random::random_for;

    /// The expected values are those of scikit-learn's `cohen_kappa_score` and of the `krippendorff` package.
    #[test]
    fn kappa_and_alpha_match_the_reference_libraries() {
        let answers = [("a", "kkbbukbk.bkb"), ("b", "kbbbukkk.b.b"), ("c", ".kbuukbkkb.k")];
        let item = |index: usize| {
            let answers = answers
                .iter()
                .map(|(name, given)| (*name, given.as_bytes()[index]))
                .filter(|(_, answer)| *answer != b'.')
                .collect();
            Item { problem: index as u32, answers }
        };
        let items: Vec<Item<'_, u8>> = (0..12).map(item).collect();
        let found: Vec<(usize, f64)> = pairs(&items)
            .iter()
            .map(|pair| (pair.agreed.total, (pair.kappa.unwrap() * 1e6).round() / 1e6))
            .collect();
        assert_eq!(found, [(10, 0.655172), (9, 0.653846), (9, 0.307692)]);
        assert_eq!(
            (alpha(&items).0.map(|alpha| (alpha * 1e6).round() / 1e6), alpha(&items).1),
            (Some(0.562500), 10)
        );
        assert_eq!(alpha(&items[..1]), (None, 1));
    }

    /// Two annotators who each see the truth, or else answer as often as it occurs, have a kappa of `care` squared.
    #[test]
    fn the_interval_of_kappa_covers_the_truth() {
        const ROUNDS: usize = 1_000;
        let mut random = random_for(1, "kappa");
        for (size, prevalence, care) in [(15, 0.5, 0.8), (40, 0.5, 0.95), (40, 0.85, 0.8), (200, 0.7, 0.6)] {
            let mut covered = Rate::default();
            for _ in 0..ROUNDS {
                let item = |problem| {
                    let truth = random.random_bool(prevalence);
                    let mut answer =
                        || if random.random_bool(care) { truth } else { random.random_bool(prevalence) };
                    Item { problem, answers: [("a", answer()), ("b", answer())].into() }
                };
                let items: Vec<Item<'_, bool>> = (0..size).map(item).collect();
                if let Some((low, high)) = pairs(&items)[0].kappa_interval {
                    covered.add((low..=high).contains(&(care * care)));
                }
            }
            println!("kappa, {size} items, prevalence {prevalence}, care {care}: {covered:?}");
            assert!(covered.value().unwrap() > 0.92, "{size} {prevalence} {care}: {covered:?}");
        }
    }
}
