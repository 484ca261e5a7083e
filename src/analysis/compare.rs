//! Two scorers on the steps that both have scored, and the cuts at which any number of them are compared.

use std::collections::BTreeMap;
use std::sync::Arc;

use prmscope_core::chain::Chain;

use super::curves::Curves;
use super::stats::Rate;
use super::{Grading, Pick, View};

/// The false-discovery rate at which a cell is said to differ.
pub const FALSE_DISCOVERIES: f64 = 0.05;

/// How the scorers of a comparison get their cuts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CutRule {
    /// By [`equal_cuts`].
    #[default]
    EqualFalseAlarms,
    /// One cut for all, which flatters the scorer that rejects most.
    Shared,
}

impl CutRule {
    pub fn unless_shared(is_shared: bool) -> Self {
        if is_shared { Self::Shared } else { Self::EqualFalseAlarms }
    }

    /// For each scorer, where the first is the old one and is read at `cut`.
    pub fn cuts(self, scorers: &[Curves], cut: f64) -> Vec<f64> {
        match self {
            Self::EqualFalseAlarms => equal_cuts(scorers, cut),
            Self::Shared => vec![cut; scorers.len()],
        }
    }
}

/// The scorer that the grading's own is compared with. It is the old one, and a difference is new minus old.
#[derive(Clone, Debug, PartialEq)]
pub struct Rival {
    pub scorer: Arc<str>,
    /// As the user set it. The old scorer's false alarms at this cut are what both are held to.
    pub cut: f64,
    pub rule: CutRule,
    /// What the rule gives the old scorer on the steps in view.
    pub old_cut: f64,
    /// What the rule gives the new scorer.
    pub new_cut: f64,
}

impl Rival {
    /// At one shared cut, until [`Self::with_rule`] has seen the steps.
    pub fn new(scorer: Arc<str>, cut: f64) -> Self {
        Self { scorer, cut, rule: CutRule::Shared, old_cut: cut, new_cut: cut }
    }

    /// With the cuts that `rule` gives on the steps of `view`, whose scorer is the new one.
    pub fn with_rule(&self, rule: CutRule, view: &View) -> Self {
        let [new, old] = shared_curves(view, &self.scorer);
        let cuts = rule.cuts(&[old, new], self.cut);
        Self { rule, old_cut: cuts[0], new_cut: cuts[1], ..self.clone() }
    }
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

/// A scorer's scores of the correct steps: as they are, or as a bootstrap drew them.
pub trait CorrectScores {
    /// How many lie below `cut`.
    fn rejected(&self, cut: f64) -> usize;
    /// The highest of them that has at most `allowed` below it.
    fn highest_cut(&self, allowed: usize) -> Option<f64>;
}

impl CorrectScores for Curves {
    fn rejected(&self, cut: f64) -> usize {
        self.false_alarms(cut).hits
    }

    fn highest_cut(&self, allowed: usize) -> Option<f64> {
        self.correct.get(allowed).or(self.correct.last()).copied()
    }
}

/// For each scorer, a cut with the false alarms that the first has at `cut`, or as nearly as ties allow.
/// Either all keep `cut` or all get their highest such cut, so that a copy of a scorer never differs from it.
pub fn matched_cuts(scorers: &[impl CorrectScores], cut: f64) -> Vec<f64> {
    let allowed = scorers.first().map_or(0, |first| first.rejected(cut));
    if scorers.iter().all(|scorer| scorer.rejected(cut) == allowed) {
        return vec![cut; scorers.len()];
    }
    scorers.iter().map(|scorer| scorer.highest_cut(allowed).unwrap_or(cut)).collect()
}

/// [`matched_cuts`] as they are shown: a scorer whose verdicts they leave as they are keeps the familiar `cut`.
pub fn equal_cuts(scorers: &[Curves], cut: f64) -> Vec<f64> {
    let familiar = |(curves, matched): (&Curves, f64)| {
        let verdicts = |cut: f64| (curves.overcredit(cut), curves.false_alarms(cut));
        if verdicts(matched) == verdicts(cut) { cut } else { matched }
    };
    scorers.iter().zip(matched_cuts(scorers, cut)).map(familiar).collect()
}

/// The view's scorer and another, both held to the false alarms that the view's has at its cut.
pub struct Matched {
    pub their_cut: f64,
    /// Wrong steps accepted, among those that both have scored.
    pub ours: Rate,
    pub theirs: Rate,
}

impl Matched {
    /// `None` unless both have scored a correct step.
    pub fn of(view: &View, theirs: &str) -> Option<Self> {
        let both = shared_curves(view, theirs);
        both[0].correct.first()?;
        let cuts = equal_cuts(&both, view.grading.cut);
        Some(Self {
            their_cut: cuts[1],
            ours: both[0].overcredit(cuts[0]),
            theirs: both[1].overcredit(cuts[1]),
        })
    }
}

/// The view with its scorer and its rival each at its cut for equal false alarms.
pub fn at_equal_false_alarms(view: &View) -> Option<View> {
    let rival = view.grading.rival.as_ref()?.with_rule(CutRule::EqualFalseAlarms, view);
    let grading = Grading { cut: rival.new_cut, rival: Some(rival), ..view.grading.clone() };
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
    let (old_fails, new_fails) = ((old >= rival.old_cut) != is_correct, (new >= rival.new_cut) != is_correct);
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

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_core::chain::examples::scored;
    use prmscope_core::chain::{Run, Track};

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
    fn the_old_scorer_sets_the_false_alarms() {
        let mut chain = scored("a", "+++-", &[0.1, 0.2, 0.3, 0.25]);
        chain.tracks.push(Track::new("old", [0.4, 0.8, 0.9, 0.1].map(Ok).to_vec()));
        let view = View::whole(Run::new("run", vec![chain]), Grading::of("prm"));
        let rival = Rival::new("old".into(), 0.5).with_rule(CutRule::EqualFalseAlarms, &view);
        assert_eq!((rival.old_cut, rival.new_cut), (0.5, 0.2));
    }
}
