//! Two scorers on the steps that both have scored.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::curves::Curves;
use super::metric::Observation;
use super::{Grading, View, stats};
use crate::chain::{Chain, Track};

/// The false-discovery rate at which a cell is said to differ.
pub const FALSE_DISCOVERIES: f64 = 0.05;

/// The scorer that the grading's own is compared with.
#[derive(Clone, Debug, PartialEq)]
pub struct Rival {
    pub scorer: Arc<str>,
    pub cut: f64,
}

/// `(step, is correct, [our score, theirs])`
pub fn shared_steps<'a>(
    chain: &'a Chain,
    ours: &str,
    theirs: &'a str,
) -> impl Iterator<Item = (usize, bool, [f64; 2])> + use<'a> {
    let theirs = chain.step_scores(theirs).unwrap_or_default();
    chain
        .judged_steps(ours)
        .filter_map(move |(step, correct, score)| Some((step, correct, [score, theirs.get(step)?.ok()?])))
}

/// Our curves and theirs, over the same steps.
pub fn shared_curves(view: &View, theirs: &str) -> [Curves; 2] {
    let of_chain = |&index: &usize| {
        shared_steps(view.chain(index), &view.grading.scorer, theirs)
            .filter(move |(step, ..)| view.has_step(index, *step))
    };
    let steps = || view.chains.iter().flat_map(of_chain);
    let side = |side: usize| Curves::new(steps().map(|(_, correct, scores)| (scores[side], correct)));
    rayon::join(|| side(0), || side(1)).into()
}

/// Their cut that raises as many false alarms as ours does, or as nearly as ties allow.
pub fn equal_cut([ours, theirs]: &[Curves; 2], our_cut: f64) -> Option<f64> {
    theirs.cut_for_false_alarms(ours.false_alarms(our_cut).value()?)
}

impl Rival {
    pub fn at_equal_false_alarms(view: &View, scorer: &Arc<str>) -> Option<Self> {
        Some(Self {
            scorer: Arc::clone(scorer),
            cut: equal_cut(&shared_curves(view, scorer), view.grading.cut)?,
        })
    }
}

/// The p-value of an exact sign test on observations of -1, 0 and 1. Each problem has one vote.
pub fn paired_test(view: &View, differences: &[Observation]) -> f64 {
    let mut sums: HashMap<u32, f64> = HashMap::new();
    for seen in differences.iter().filter(|seen| seen.value != 0.0) {
        *sums.entry(view.run.problem_number(seen.chain)).or_default() += seen.value;
    }
    stats::sign_test(
        sums.values().filter(|&&sum| sum > 0.0).count(),
        sums.values().filter(|&&sum| sum < 0.0).count(),
    )
}

/// Benjamini and Hochberg's adjusted p-values.
pub fn adjusted<K: Ord>(mut tests: Vec<(K, f64)>) -> BTreeMap<K, f64> {
    tests.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (count, mut least) = (tests.len() as f64, 1f64);
    let adjust = |(rank, (key, p)): (usize, (K, f64))| {
        least = least.min(p * count / (rank + 1) as f64);
        (key, least)
    };
    tests.into_iter().enumerate().rev().map(adjust).collect()
}

/// A run of the chains that two views share, with the other's track beside ours; and that track's name.
/// Chains are matched by their text, or where there is none by id.
pub fn join(ours: &View, theirs: &View) -> Result<(View, Arc<str>)> {
    let has_text = |view: &View| view.iter().any(|chain| !chain.steps.is_empty());
    let by_text = has_text(ours) && has_text(theirs);
    let key = |chain: &Chain| if by_text { chain.text().fingerprint() } else { chain.id.clone() };
    let tracks: HashMap<String, (&Chain, &Track)> = theirs
        .iter()
        .filter_map(|chain| Some((key(chain), (chain, chain.track(&theirs.grading.scorer)?))))
        .collect();
    let is_taken = ours.run.scorers().contains(&theirs.grading.scorer);
    let name: Arc<str> = if is_taken {
        format!("{} ({})", theirs.grading.scorer, theirs.run.name).into()
    } else {
        Arc::clone(&theirs.grading.scorer)
    };
    let shared = ours.keeping(|index| tracks.contains_key(&key(ours.chain(index))));
    ensure!(
        !shared.chains.is_empty(),
        "{} and {} have no scored chain in common",
        ours.run.name,
        theirs.run.name
    );
    let mut run = shared.into_run();
    run.name = format!("{} v {}", ours.run.name, theirs.run.name);
    run.archive = None;
    run.change(|chains| {
        for chain in chains {
            chain.elite = None;
            if let Some((other, track)) = tracks.get(&key(chain)) {
                chain.set_track(Track { scorer: Arc::clone(&name), ..(*track).clone() });
                if chain.labels.is_empty() && other.step_count() == chain.step_count() {
                    chain.labels.clone_from(&other.labels);
                }
            }
        }
    });
    Ok((View::whole(run, Grading { rival: None, ..ours.grading.clone() }), name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Run;
    use crate::chain::examples::scored;

    #[test]
    fn adjusted_p_values_never_fall_as_the_raw_ones_rise() {
        let found = adjusted(vec![('a', 0.01), ('b', 0.04), ('c', 0.03), ('d', 0.8)]);
        assert_eq!(
            found.into_values().map(|q| (q * 1e4).round() / 1e4).collect::<Vec<_>>(),
            [0.04, 0.0533, 0.0533, 0.8]
        );
    }

    #[test]
    fn runs_are_joined_by_text_and_cut_at_equal_false_alarms() {
        let view = |name, chains| View::whole(Run::new(name, chains), Grading::of("prm"));
        let ours = view("ours", vec![scored("a", "+++-", &[0.4, 0.8, 0.9, 0.1]), scored("b", "+", &[0.9])]);
        let theirs = view(
            "theirs",
            vec![Chain { id: "renamed".into(), ..scored("a", "+++-", &[0.1, 0.2, 0.3, 0.25]) }],
        );
        let (joined, name) = join(&ours, &theirs).unwrap();
        assert_eq!((joined.chains.len(), &*name), (1, "prm (theirs)"));
        assert_eq!(Rival::at_equal_false_alarms(&joined, &name).unwrap().cut, 0.2);
    }
}
