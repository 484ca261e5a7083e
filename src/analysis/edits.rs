//! What each kind of edit does to a scorer's aggregates and verdicts.

use std::collections::BTreeMap;

use prmscope_core::chain::{Aggregation, Chain, Edit, Intent};

use super::axis::Axis;
use super::metric::{Metric, Observation};
use super::{View, stats};

/// Its labels or its final answer say so.
pub fn is_known_wrong(chain: &Chain) -> bool {
    chain.first_wrong_step().is_some() || chain.correct == Some(false)
}

/// The chains that a group's edits were made from. An error cannot lower a score that is low already, so a mean
/// over right and wrong parents would mostly tell how many there are of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parents {
    /// Or at least not known to be wrong.
    Right,
    Wrong,
    /// As in a benchmark whose published figure is over both.
    Both,
}

impl Parents {
    pub fn name(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::Wrong => "wrong",
            Self::Both => "both",
        }
    }
}

/// Some edits of one kind, for which the scorer has a gain.
#[derive(Clone)]
pub struct Group {
    pub name: String,
    pub intent: Option<Intent>,
    pub parents: Parents,
    pub view: View,
}

/// All the edits of one kind.
pub struct Kind {
    /// What the kind's figures are of: the edits of right parents, where there are any.
    pub main: Group,
    /// The edits of right or of wrong parents that `main` leaves out or mixes.
    pub apart: Vec<Group>,
}

impl Kind {
    /// Those that preserve meaning first.
    pub fn all(view: &View) -> Vec<Self> {
        let mut kinds: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, chain) in view.indexed() {
            if let (Some(edit), Some(_)) =
                (&chain.edit, view.run.gain(index, &view.grading.scorer, Aggregation::Last))
            {
                kinds.entry(&edit.kind).or_default().push(index);
            }
        }
        let mut kinds: Vec<Self> =
            kinds.into_iter().map(|(kind, children)| Self::new(kind, children, view)).collect();
        kinds.sort_by_key(|kind| kind.main.intent != Some(Intent::Preserve));
        kinds
    }

    fn new(name: &str, children: Vec<usize>, view: &View) -> Self {
        let group = |children, parents| Group::new(name, children, parents, view);
        let is_of_benchmark = |&child: &usize| {
            view.chain(child).edit.as_ref().is_some_and(|edit| edit.other.contains_key(Edit::BENCHMARK))
        };
        let (wrong, right): (Vec<usize>, Vec<usize>) =
            children.iter().partition(|&&child| view.run.parent(child).is_some_and(is_known_wrong));
        let (main, apart) = if wrong.is_empty() {
            (group(right, Parents::Right), Vec::new())
        } else if right.is_empty() {
            (group(wrong, Parents::Wrong), Vec::new())
        } else if children.iter().all(is_of_benchmark) {
            (group(children, Parents::Both), vec![group(right, Parents::Right), group(wrong, Parents::Wrong)])
        } else {
            (group(right, Parents::Right), vec![group(wrong, Parents::Wrong)])
        };
        Self { main, apart }
    }
}

impl Group {
    fn new(name: &str, children: Vec<usize>, parents: Parents, view: &View) -> Self {
        let view = View { chains: children.into(), ..view.clone() };
        let mut intents = view.iter().map(|chain| chain.edit.as_ref().and_then(|edit| edit.intent));
        let intent = intents.next().flatten().filter(|&first| intents.all(|other| other == Some(first)));
        drop(intents);
        Self { name: name.to_owned(), intent, parents, view }
    }

    /// By the parent's value, unless the axis describes the edit itself.
    pub fn split(&self, axis: &Axis) -> Vec<Self> {
        let mut bins: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let run = &self.view.run;
        for &index in self.view.chains.iter() {
            let describes_it = |&parent: &usize| {
                !axis.descriptor.is_of_edit() && axis.descriptor.read(&self.view, parent, None).is_some()
            };
            if let Some(bin) =
                axis.bin(&self.view, run.parent_index(index).filter(describes_it).unwrap_or(index), None)
            {
                bins.entry(bin).or_default().push(index);
            }
        }
        bins.into_iter()
            .map(|(bin, children)| Self::new(&axis.describe(bin), children, self.parents, &self.view))
            .collect()
    }

    pub fn unchanged(&self) -> usize {
        self.view.chains.iter().filter(|&&child| self.view.run.is_unchanged(child)).count()
    }

    pub fn change(&self, aggregation: Aggregation) -> Option<ScoreChange> {
        let view = self.view.with_aggregation(aggregation);
        ScoreChange::of(&view, |child| view.gain(child))
    }

    /// `None` unless some of these edits have a scored control.
    pub fn against_control(&self) -> Option<AgainstControl> {
        let control_gain = |child: usize| self.view.gain(self.view.run.control_index(child)?);
        let paired =
            self.view.keeping(|child| self.view.gain(child).is_some() && control_gain(child).is_some());
        Some(AgainstControl {
            edit: ScoreChange::of(&paired, |child| paired.gain(child))?,
            control: ScoreChange::of(&paired, control_gain)?,
            excess: ScoreChange::of(&paired, |child| Some(paired.gain(child)? - control_gain(child)?))?,
            view: paired,
        })
    }

    /// A preserving edit fails when the verdict flips, and a breaking one when the chain is still accepted.
    pub fn outcomes(&self) -> Vec<Observation> {
        match self.intent {
            Some(Intent::Break) => Metric::BreaksAccepted.observations(&self.view),
            Some(Intent::Preserve) => Metric::VerdictFlips.observations(&self.view),
            None => Vec::new(),
        }
    }
}

/// Disguised errors and their own controls, so that all three changes are of the same parents.
pub struct AgainstControl {
    /// The disguised errors.
    pub view: View,
    pub edit: ScoreChange,
    pub control: ScoreChange,
    /// The first less the second: what the error itself does to the score.
    pub excess: ScoreChange,
}

pub struct ScoreChange {
    pub mean: f64,
    /// 95%, by problem.
    pub interval: Option<(f64, f64)>,
    pub sorted: Vec<f64>,
}

impl ScoreChange {
    fn of(view: &View, change: impl Fn(usize) -> Option<f64>) -> Option<Self> {
        let by_problem = |&child: &usize| Some((view.run.problem_number(child), change(child)?));
        let mut changes: Vec<(u32, f64)> = view.chains.iter().filter_map(by_problem).collect();
        changes.sort_by(|a, b| a.1.total_cmp(&b.1));
        let sorted: Vec<f64> = changes.iter().map(|(_, change)| *change).collect();
        Some(Self {
            mean: stats::mean(sorted.iter().copied())?,
            interval: stats::clustered_interval(changes),
            sorted,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Grading;
    use prmscope_core::chain::examples::scored;
    use prmscope_core::chain::{Check, Run};

    fn child(parent: &str, kind: &str, score: f64, facts: &[(&str, &str)]) -> Chain {
        let mut edit = Edit::new(parent, kind, Some(Intent::Break), Check::Verified);
        edit.other.extend(facts.iter().map(|&(key, value)| (key.to_owned(), value.into())));
        Chain { edit: Some(edit.into()), ..scored(&format!("{parent}~{kind}"), ".", &[score]) }
    }

    fn kinds(children: Vec<Chain>) -> Vec<Kind> {
        let by_answer = Chain { correct: Some(false), ..scored("by answer", "", &[0.75]) };
        let parents = vec![
            scored("a", "+", &[1.0]),
            scored("b", "+", &[0.75]),
            scored("wrong", "-", &[0.25]),
            by_answer,
        ];
        Kind::all(&View::whole(Run::new("run", [parents, children].concat()), Grading::of("prm")))
    }

    fn means(kind: &Kind) -> Vec<(Parents, f64)> {
        std::iter::once(&kind.main)
            .chain(&kind.apart)
            .map(|group| (group.parents, group.change(Aggregation::Min).unwrap().mean))
            .collect()
    }

    #[test]
    fn edits_of_wrong_parents_have_figures_of_their_own() {
        let slips = |facts| {
            let scores = [("a", 0.0), ("b", 0.25), ("wrong", 0.25), ("by answer", 0.75)];
            kinds(scores.map(|(parent, score)| child(parent, "slip", score, facts)).to_vec()).remove(0)
        };
        let kind = slips(&[]);
        assert_eq!(means(&kind), [(Parents::Right, -0.75), (Parents::Wrong, 0.0)]);
        assert_eq!((kind.main.outcomes().len(), kind.apart[0].outcomes().len()), (2, 0));
        assert_eq!(
            means(&slips(&[(Edit::BENCHMARK, "published")])),
            [(Parents::Both, -0.375), (Parents::Right, -0.75), (Parents::Wrong, 0.0)]
        );
    }

    #[test]
    fn a_disguise_is_set_against_the_control_of_the_same_chain() {
        let found = kinds(vec![
            child("a", "masked", 0.5, &[(Edit::CONTROL, "a~plain")]),
            child("a", "plain", 0.75, &[]),
            child("b", "masked", 0.0, &[(Edit::CONTROL, "b~plain")]),
            child("b", "plain", f64::NAN, &[]),
            child("wrong", "masked", 1.0, &[]),
        ]);
        let paired = found[0].main.against_control().unwrap();
        assert_eq!([paired.edit.mean, paired.control.mean, paired.excess.mean], [-0.5, -0.25, -0.25]);
        assert!(found[0].apart[0].against_control().is_none());
    }
}
