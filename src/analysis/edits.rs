//! What each kind of edit does to a scorer's aggregates and verdicts.

use std::collections::BTreeMap;

use super::axis::Axis;
use super::metric::{Metric, Observation};
use super::{View, stats};
use crate::chain::{Aggregation, Intent};

/// Some edits of one kind, for which the scorer has a gain.
pub struct Group {
    pub name: String,
    pub intent: Option<Intent>,
    pub view: View,
}

impl Group {
    /// Those that preserve meaning first.
    pub fn by_kind(view: &View) -> Vec<Self> {
        let mut kinds: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, chain) in view.indexed() {
            if let (Some(edit), Some(_)) =
                (&chain.edit, view.run.gain(index, &view.grading.scorer, Aggregation::Last))
            {
                kinds.entry(&edit.kind).or_default().push(index);
            }
        }
        let mut groups: Vec<Self> =
            kinds.into_iter().map(|(kind, children)| Self::new(kind, children, view)).collect();
        groups.sort_by_key(|group| group.intent != Some(Intent::Preserve));
        groups
    }

    fn new(name: &str, children: Vec<usize>, view: &View) -> Self {
        let view = View { chains: children.into(), ..view.clone() };
        let mut intents = view.iter().map(|chain| chain.edit.as_ref().and_then(|edit| edit.intent));
        let intent = intents.next().flatten().filter(|&first| intents.all(|other| other == Some(first)));
        drop(intents);
        Self { name: name.to_owned(), intent, view }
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
        bins.into_iter().map(|(bin, children)| Self::new(&axis.describe(bin), children, &self.view)).collect()
    }

    pub fn unchanged(&self) -> usize {
        self.view.chains.iter().filter(|&&child| self.view.run.is_unchanged(child)).count()
    }

    pub fn change(&self, aggregation: Aggregation) -> Option<Change> {
        let gains = Metric::Gain.observations(&self.view.with_aggregation(aggregation));
        let mut sorted: Vec<f64> = gains.iter().map(|gain| gain.value).collect();
        sorted.sort_by(f64::total_cmp);
        let interval = stats::change_interval(
            gains.iter().map(|gain| (self.view.run.problem_number(gain.chain), gain.value)),
        );
        Some(Change { mean: stats::mean(sorted.iter().copied())?, interval, sorted })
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

pub struct Change {
    pub mean: f64,
    /// 95%, clustered by problem.
    pub interval: Option<(f64, f64)>,
    pub sorted: Vec<f64>,
}
