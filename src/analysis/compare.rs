//! Two scorers on the steps that both have scored.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::curves::Curves;
use super::metric::Observation;
use super::{Grading, Pick, View, stats};
use crate::chain::{Chain, Track};

/// The false-discovery rate at which a cell is said to differ.
pub const FALSE_DISCOVERIES: f64 = 0.05;

/// The scorer that the grading's own is compared with. It is the old one, and a difference is new minus old.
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

/// For each scorer, a cut with the false alarms that the first has at `cut`, or as nearly as ties allow.
/// Either all keep `cut` or all get their highest such cut, so that a copy of a scorer never differs from it.
pub fn equal_cuts(scorers: &[Curves], cut: f64) -> Vec<f64> {
    let target = scorers.first().map(|first| first.false_alarms(cut)).unwrap_or_default();
    let is_shared = scorers.iter().all(|curves| curves.false_alarms(cut) == target);
    let own_cut = |curves: &Curves| {
        let highest = curves.cut_for_false_alarms(target.value()?).filter(|_| !is_shared)?;
        let verdicts = |cut: f64| (curves.overcredit(cut), curves.false_alarms(cut));
        (verdicts(highest) != verdicts(cut)).then_some(highest)
    };
    scorers.iter().map(|curves| own_cut(curves).unwrap_or(cut)).collect()
}

/// The view with its scorer and its rival at their [`equal_cuts`].
pub fn at_equal_false_alarms(view: &View) -> Option<View> {
    let scorer = Arc::clone(&view.grading.rival.as_ref()?.scorer);
    let cuts = equal_cuts(&shared_curves(view, &scorer), view.grading.cut);
    let grading =
        Grading { cut: cuts[0], rival: Some(Rival { scorer, cut: cuts[1] }), ..view.grading.clone() };
    Some(View { grading, ..view.clone() })
}

/// A labelled step as the rival judged it, and as the view's scorer does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PairedStep {
    pub pick: Pick,
    pub is_correct: bool,
    pub old: f64,
    pub new: f64,
    pub old_fails: bool,
    pub new_fails: bool,
}

/// One that [`PairedStep::got_worse`].
pub type Regression = PairedStep;

impl PairedStep {
    pub fn got_worse(&self) -> bool {
        self.new_fails && !self.old_fails
    }
}

/// `None` without a rival, a label or either score.
pub fn paired_step(view: &View, pick: Pick) -> Option<PairedStep> {
    let (chain, step, rival) = (view.chain(pick.chain), pick.step?, view.grading.rival.as_ref()?);
    let (old, new) = (chain.score(&rival.scorer, step).ok()?, chain.score(&view.grading.scorer, step).ok()?);
    let is_correct = chain.label(step)?;
    let (old_fails, new_fails) = ((old >= rival.cut) != is_correct, view.grading.accepts(new) != is_correct);
    Some(PairedStep { pick, is_correct, old, new, old_fails, new_fails })
}

pub fn paired_steps(view: &View) -> impl Iterator<Item = PairedStep> {
    view.chains.iter().flat_map(move |&chain| {
        view.steps_of(chain).filter_map(move |step| paired_step(view, Pick { chain, step: Some(step) }))
    })
}

/// The steps that the rival judged rightly and the view's scorer does not, largest change of score first.
/// A scorer whose scores go beyond 0 to 1 has its range mapped to that for the order.
pub fn regressions(view: &View) -> Vec<Regression> {
    let (mut found, mut ranges) = (Vec::new(), [(0f64, 1f64); 2]);
    for step in paired_steps(view) {
        for ((low, high), score) in ranges.iter_mut().zip([step.old, step.new]) {
            (*low, *high) = (low.min(score), high.max(score));
        }
        if step.got_worse() {
            found.push(step);
        }
    }
    let scaled = |score: f64, (low, high): (f64, f64)| (score - low) / (high - low);
    let size = |step: &Regression| {
        let rise = scaled(step.new, ranges[1]) - scaled(step.old, ranges[0]);
        if step.is_correct { -rise } else { rise }
    };
    found.sort_by(|a, b| size(b).total_cmp(&size(a)));
    found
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
    fn a_copy_of_a_scorer_accepts_the_same_steps_on_any_scale() {
        let curves = |scale: f64| Curves {
            correct: [0.2, 0.9, 0.9].map(|score| score * scale).to_vec(),
            wrong: [0.1, 0.7, 0.95].map(|score| score * scale).to_vec(),
        };
        assert_eq!(equal_cuts(&[curves(1.0), curves(1.0)], 0.5), [0.5, 0.5]);
        assert_eq!(equal_cuts(&[curves(1.0), curves(10.0)], 0.5), [0.9, 9.0]);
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
