//! An edit in progress. The original is never touched.

use std::collections::BTreeMap;

use prmscope_core::chain::{Chain, ChainText, Intent, Trajectory, Turn, label_after_change};
use prmscope_core::text::diff::origins;
use prmscope_review::SavedEdit;

use super::arithmetic::Proved;
use crate::live::Live;

/// By the fingerprint of the original.
pub type Drafts = BTreeMap<String, Draft>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Problem,
    Step(usize),
    /// Of that step, by its place among them.
    Observation(usize, usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub problem: String,
    pub steps: Vec<String>,
    pub trajectory: Trajectory,
    /// For each step, the label that was set on this edit.
    pub labels: Vec<Option<bool>>,
}

impl Version {
    pub fn of(text: ChainText<'_>) -> Self {
        Self {
            problem: text.problem.to_owned(),
            steps: text.steps.to_vec(),
            trajectory: text.trajectory.clone(),
            labels: vec![None; text.steps.len()],
        }
    }

    pub fn text(&self) -> ChainText<'_> {
        ChainText { problem: &self.problem, steps: &self.steps, trajectory: &self.trajectory }
    }

    pub fn part(&self, part: Part) -> Option<&str> {
        match part {
            Part::Problem => Some(&self.problem),
            Part::Step(step) => self.steps.get(step).map(String::as_str),
            Part::Observation(step, number) => {
                Some(&self.trajectory.turn(step).observations.get(number)?.text)
            }
        }
    }

    pub fn set_part(&mut self, part: Part, text: String) {
        let (old, first_changed) = match part {
            Part::Problem => (Some(&mut self.problem), 0),
            Part::Step(step) => (self.steps.get_mut(step), step),
            Part::Observation(step, number) => return self.set_observation(step, number, text),
        };
        if let Some(old) = old.filter(|old| **old != text) {
            if let Part::Step(step) = part {
                self.trajectory.mark_stale(step, old, &text);
            }
            *old = text;
            self.drop_labels_from(first_changed);
        }
    }

    /// It is no longer the one recorded, and so neither stale nor labelled.
    fn set_observation(&mut self, step: usize, number: usize, text: String) {
        if self.part(Part::Observation(step, number)).is_some_and(|old| old != text) {
            self.trajectory.change_turn(step, |turn| {
                let observation = &mut turn.observations[number];
                (observation.text, observation.is_stale, observation.label) = (text, false, None);
            });
            self.drop_labels_from(step);
        }
    }

    /// A label was about the text up to its step.
    fn drop_labels_from(&mut self, first_changed: usize) {
        for (label, step) in self.labels.iter_mut().zip(&self.steps).skip(first_changed) {
            *label = label_after_change(*label, step);
        }
    }

    pub fn insert(&mut self, at: usize, step: String) {
        self.steps.insert(at, step);
        self.trajectory.insert(at, Turn::default());
        self.labels.insert(at, None);
    }

    pub fn remove(&mut self, at: usize) {
        self.steps.remove(at);
        self.trajectory.remove(at);
        self.labels.remove(at);
        self.drop_labels_from(at);
    }

    pub fn swap(&mut self, one: usize, other: usize) {
        self.steps.swap(one, other);
        self.trajectory.swap(one, other);
        self.labels.swap(one, other);
        self.drop_labels_from(one.min(other));
    }
}

pub struct Draft {
    /// A copy, so that the edit survives a reload in which its parent is gone.
    pub original: Chain,
    pub now: Version,
    /// What the user has said that the edit is meant to do.
    pub stated_intent: Option<Intent>,
    /// An operator's intent holds only for the text that it made, by its fingerprint.
    pub operator_intents: BTreeMap<String, Intent>,
    /// Each with the step that was selected.
    undone: Vec<(Version, usize)>,
    done: Vec<(Version, usize)>,
    /// The fingerprints of the versions that have been saved or written.
    pub kept: Vec<String>,
}

/// Of no chain, and empty.
impl Default for Draft {
    fn default() -> Self {
        Self::new(&Chain::default())
    }
}

impl Draft {
    pub fn new(original: &Chain) -> Self {
        let now = Version::of(original.text());
        Self {
            original: original.clone(),
            now,
            stated_intent: None,
            operator_intents: BTreeMap::new(),
            undone: Vec::new(),
            done: Vec::new(),
            kept: Vec::new(),
        }
    }

    /// Half-typed, a call is no call, which makes its result stale. Once it is the original's again, the result is fresh.
    pub fn set_part(&mut self, part: Part, text: String) {
        self.now.set_part(part, text);
        let Part::Step(step) = part else { return };
        if !self.now.trajectory.turn(step).results().any(|result| result.is_stale) {
            return;
        }
        let Some(origin) = origins(&self.original.steps, &self.now.steps)[step] else { return };
        let mut recorded = self.original.trajectory.rearranged(&[Some(origin)]);
        recorded.mark_stale(0, &self.original.steps[origin], &self.now.steps[step]);
        self.now.trajectory.change_turn(step, |turn| {
            for (now, recorded) in turn.observations.iter_mut().zip(&recorded.turn(0).observations) {
                if now.text == recorded.text {
                    now.is_stale = recorded.is_stale;
                }
            }
        });
    }

    pub fn is_changed(&self) -> bool {
        self.now.text() != self.original.text()
    }

    /// By the user, in words or by the choice of an operator.
    pub fn given_intent(&self) -> Option<Intent> {
        self.stated_intent.or_else(|| self.operator_intents.get(&self.now.text().fingerprint()).copied())
    }

    pub fn proved(&self) -> Option<Proved> {
        Proved::of_edit(&self.original.steps, &self.now.steps)
    }

    /// It is given or proved, and never guessed.
    pub fn intent(&self) -> Option<Intent> {
        self.given_intent()
            .or_else(|| matches!(self.proved(), Some(Proved::Breaks(_))).then_some(Intent::Break))
    }

    /// The original's labels and recorded scores hold for this many steps, up to the first change.
    pub fn untouched(&self) -> usize {
        self.now.text().shared_steps(self.original.text())
    }

    /// Those set on the edit, and else the original's as far as they hold.
    pub fn labels(&self) -> Vec<Option<bool>> {
        let mut labels = self.now.labels.clone();
        for (step, label) in labels.iter_mut().enumerate().take(self.untouched()) {
            *label = label.or(self.original.label(step));
        }
        labels
    }

    pub fn is_unsaved(&self) -> bool {
        self.is_changed() && !self.kept.contains(&self.now.text().fingerprint())
    }

    /// With the live scores of both texts, if they are all there.
    pub fn to_saved(&self, live: &Live) -> SavedEdit {
        let mut edit = SavedEdit {
            parent: self.original.text().fingerprint(),
            problem: self.now.problem.clone(),
            steps: self.now.steps.clone(),
            trajectory: self.now.trajectory.clone(),
            intent: self.intent(),
            live: None,
            model: None,
            time: prmscope_review::time_after(None),
            labels: if self.now.labels.iter().any(Option::is_some) {
                self.now.labels.clone()
            } else {
                Vec::new()
            },
        };
        if let Some((info, _)) = live.ready()
            && let Some(before) = live.all_of(self.original.text())
            && let Some(after) = live.all_of(self.now.text())
        {
            let scores = [before, after].map(|scores| scores.into_iter().map(Result::ok).collect());
            (edit.live, edit.model) = (Some((info.name.clone(), scores)), Some(info.identity.clone()));
        }
        edit
    }

    /// Call before a change that should be undone by itself.
    pub fn checkpoint(&mut self, step: usize) {
        self.done.push((self.now.clone(), step));
        self.undone.clear();
    }

    /// Returns the step to select, if there was anything to undo.
    pub fn undo(&mut self) -> Option<usize> {
        let (earlier, step) = self.done.pop()?;
        self.undone.push((std::mem::replace(&mut self.now, earlier), step));
        Some(step)
    }

    pub fn offer_as_redo(&mut self, version: Version, step: usize) {
        self.undone.push((version, step));
    }

    pub fn redo(&mut self) -> Option<usize> {
        let (later, step) = self.undone.pop()?;
        self.done.push((std::mem::replace(&mut self.now, later), step));
        Some(step)
    }
}
