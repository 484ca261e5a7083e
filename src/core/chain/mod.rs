//! Chains, their labels and scores, edits, archives and runs. No files, tensors or screens.

mod archive;
mod call;
mod choice;
mod edit;
mod fields;
mod grade;
mod groups;
mod how_read;
mod model;
mod paged;
mod problem;
mod reward;
mod run;
mod score;
mod step_fields;
mod steps;
mod stored_model;
mod text;
mod thought;
mod training;
mod trajectory;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::text::numbers::numbered_names;
use crate::verify;

pub use archive::{
    Archive, ArchiveAxis, Audit, Elite, IndependentSearch, Milestone, Proposal, SearchMemory, SearchMethod,
    SearchRecord, unravel,
};
pub use call::{Call, calls, with_calls_shown};
pub use choice::{FieldChoice, escaped, unescaped};
pub use edit::{Check, Edit, Intent};
pub use fields::{FieldList, LOGGED_VERDICTS};
pub use grade::Graded;
pub use groups::{Grouping, offer_a_choice};
pub use how_read::{FieldSummary, HowRead, OpenQuestion};
pub use model::{Device, Family, JudgeMode, Judging, ModelIdentity, ModelOrigin, Precision};
pub use paged::Paged;
pub use problem::Problem;
pub use reward::{Objective, Reward};
pub use run::{Provenance, Run, SavedFilters, Skipped, are_records_of_one_model};
pub use score::{Aggregation, Missing, NEUTRAL_SCORE, Score, Track};
pub use step_fields::{FieldOrigin, FieldValues, StepValue, is_reason_field, reason_field, step_term};
pub use steps::{StepFile, Steps, step_length};
pub use text::{ChainText, OwnedText, TextHash};
pub use thought::{thoughts, with_thought};
pub use training::training_field;
pub use trajectory::{Observation, StoredTrajectory, Trajectory, Turn};
pub use verdict::{Answer, Conclusion, Question, Verdict, verdict_key};

/// The field that holds what a judge wrote about a chain.
pub const CRITIQUE: &str = "critique";

/// A problem and the steps of one attempt at it. Results without text have no steps.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chain {
    pub id: String,
    pub problem: Problem,
    pub steps: Steps,
    pub trajectory: Trajectory,
    /// One per step (`true` is a correct step), or empty.
    pub labels: Vec<Option<bool>>,
    pub tracks: Vec<Track>,
    pub edit: Option<Box<Edit>>,
    /// Whether the final answer is right.
    pub correct: Option<bool>,
    pub group: Option<String>,
    pub elite: Option<Box<Elite>>,
    /// Everything else that the record held.
    pub fields: FieldList,
    /// Those of its fields that are lists or objects, once [`Self::compact`] has made JSON text of them.
    pub nested: Option<Box<str>>,
    pub rare: Option<Box<Rare>>,
}

/// What so few chains have that the others should not carry room for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rare {
    /// By step. A step without any has no entry.
    step_fields: BTreeMap<usize, FieldList>,
    neutral_steps: BTreeSet<usize>,
    former_fingerprint: Option<String>,
    former_steps: Vec<usize>,
    grade: Option<grade::Grade>,
}

/// Where the labels put a chain's first error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirstError {
    None,
    At(usize),
}

impl Chain {
    pub fn step_count(&self) -> usize {
        let known = [self.steps.len(), self.labels.len()].into_iter().find(|&count| count > 0);
        let of_steps = || self.tracks.iter().find(|track| !track.is_of_whole_chain);
        known.or_else(|| Some(of_steps()?.scores.len())).unwrap_or(0)
    }

    pub fn has_text(&self) -> bool {
        !self.steps.is_empty()
    }

    /// A failed attempt that gave nothing to score. To leave it out would raise the accuracy.
    pub fn is_blank_failure(&self) -> bool {
        let has_nothing = self.step_count() == 0 && self.tracks.iter().all(|track| track.scores.is_empty());
        self.correct == Some(false) && !self.problem.is_empty() && has_nothing
    }

    /// Lists and objects describe no chain, and as values would take more memory than all its text.
    pub fn compact(&mut self) {
        let nested = self.fields.take_nested();
        if !nested.is_empty() {
            self.nested = serde_json::to_string(&nested).ok().map(|json| json.as_str().into());
        }
        self.tracks.shrink_to_fit();
    }

    pub fn all_fields(&self) -> impl Iterator<Item = (String, Value)> {
        let nested = self
            .nested
            .iter()
            .flat_map(|json| serde_json::from_str::<Vec<(String, Value)>>(json).unwrap_or_default());
        self.fields.iter().map(|(key, value)| (key.to_owned(), value.clone())).chain(nested)
    }

    /// What a judge wrote about the chain, if the file has it.
    pub fn critique(&self) -> Option<&str> {
        self.fields.get(CRITIQUE)?.as_str()
    }

    /// Another critique that the chain has is kept, under a numbered name.
    pub fn add_critique(&mut self, critique: &str) {
        if let Some(earlier) = self.fields.get(CRITIQUE).filter(|earlier| *earlier != critique).cloned() {
            let mut names = numbered_names(CRITIQUE).skip(1);
            if let Some(name) = names.find(|name| self.fields.get(name).is_none_or(|kept| *kept == earlier)) {
                self.fields.insert(&name, earlier);
            }
        }
        self.fields.insert(CRITIQUE, critique.into());
    }

    /// What an edit of it inherits. A critique is of this text alone.
    pub fn fields_for_edit(&self) -> FieldList {
        self.fields.keeping(|key| key.split_once(" (").map_or(key, |(name, _)| name) != CRITIQUE)
    }

    pub fn text(&self) -> ChainText<'_> {
        ChainText { problem: &self.problem, steps: &self.steps, trajectory: &self.trajectory }
    }

    /// Whether a scorer gets the same of both. Unlike a comparison of their [`Self::text`], it reads no file.
    pub fn has_text_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.trajectory, &other.trajectory);
        (&self.problem, &self.steps, ours.opening_digest())
            == (&other.problem, &other.steps, theirs.opening_digest())
            && (0..self.steps.len()).all(|step| ours.turn_digest(step) == theirs.turn_digest(step))
    }

    /// [`Self::text`] for a pass over a whole run. See [`Steps::peek`].
    pub fn peek<T>(&self, look: impl FnOnce(ChainText<'_>) -> T) -> T {
        look(ChainText { problem: &self.problem, steps: &self.steps.peek(), trajectory: &self.trajectory })
    }

    pub fn label(&self, step: usize) -> Option<bool> {
        self.labels.get(step).copied().flatten()
    }

    /// Labelled as neither right nor wrong. Its entry in `labels` is `None`.
    pub fn is_neutral(&self, step: usize) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.neutral_steps.contains(&step))
            && self.labels.get(step) == Some(&None)
    }

    pub fn neutral_steps(&self) -> impl Iterator<Item = usize> {
        let marked = self.rare.iter().flat_map(|rare| &rare.neutral_steps);
        marked.copied().filter(|&step| self.is_neutral(step))
    }

    pub fn set_neutral(&mut self, step: usize) {
        if self.labels.len() <= step {
            self.labels.resize(self.step_count().max(step + 1), None);
        }
        self.labels[step] = None;
        self.rare.get_or_insert_default().neutral_steps.insert(step);
    }

    /// Under which a release that read less of its file stored verdicts and edits.
    pub fn former_fingerprint(&self) -> Option<&str> {
        self.rare.as_ref()?.former_fingerprint.as_deref()
    }

    pub fn set_former_fingerprint(&mut self, fingerprint: String) {
        self.rare.get_or_insert_default().former_fingerprint = Some(fingerprint);
    }

    /// For each step that such a release read, the step that it is part of now. Empty if none has moved.
    pub fn former_steps(&self) -> &[usize] {
        self.rare.as_ref().map_or(&[], |rare| &rare.former_steps)
    }

    pub fn set_former_steps(&mut self, steps: Vec<usize>) {
        if steps.iter().enumerate().any(|(former, &now)| former != now) {
            self.rare.get_or_insert_default().former_steps = steps;
        }
    }

    pub fn first_wrong_step(&self) -> Option<usize> {
        self.labels.iter().position(|&label| label == Some(false))
    }

    /// Known only when every step before the first wrong one is labelled correct or neutral.
    pub fn first_error(&self) -> Option<FirstError> {
        match (0..self.labels.len()).find(|&step| self.labels[step] != Some(true) && !self.is_neutral(step)) {
            Some(step) => self.labels[step].map(|_| FirstError::At(step)),
            None => (!self.labels.is_empty()).then_some(FirstError::None),
        }
    }

    /// By its labels. A right final answer says nothing of the steps that led to it.
    pub fn has_only_correct_steps(&self) -> bool {
        self.first_error() == Some(FirstError::None)
    }

    /// Every step is labelled correct, or else there are no labels and the final answer is right.
    pub fn is_correct(&self) -> bool {
        match self.correct {
            Some(right) if self.labels.is_empty() => right,
            _ => self.has_only_correct_steps() && self.correct != Some(false),
        }
    }

    /// Its cell in the run's archive, as the elite or a runner-up.
    pub fn cell(&self) -> Option<&[usize]> {
        self.elite
            .as_ref()
            .map(|elite| &elite.cell[..])
            .or_else(|| self.edit.as_ref()?.runner_up_in.as_deref())
    }

    /// A copy for another run, where it is nobody's edit and holds no cell. Only this run knows who gave its steps
    /// their fields, so those stay behind.
    pub fn as_original(&self) -> Self {
        let mut copy = Self { edit: None, elite: None, ..self.clone() };
        copy.clear_step_fields();
        copy
    }

    pub fn track(&self, scorer: &str) -> Option<&Track> {
        self.tracks.iter().find(|track| *track.scorer == *scorer)
    }

    pub fn set_track(&mut self, track: Track) {
        self.tracks.retain(|other| other.scorer != track.scorer);
        self.tracks.push(track);
    }

    /// Either name may be unused. A benchmark's logged verdicts go with their track.
    pub fn swap_track_names(&mut self, one: &str, other: &str) {
        for track in &mut self.tracks {
            if let Some(name) = score::swapped(&track.scorer, one, other) {
                track.scorer = fields::shared(name);
            }
        }
        if self.nested.as_ref().is_some_and(|json| json.contains(LOGGED_VERDICTS)) {
            let mut all: serde_json::Map<String, Value> = self.all_fields().collect();
            if let Some(Value::Object(verdicts)) = all.get_mut(LOGGED_VERDICTS) {
                score::swap_keys(verdicts, one, other);
            }
            (self.fields, self.nested) = (all.into(), None);
            self.compact();
        }
    }

    /// The scorer's track, provided that it has one entry per step.
    pub fn step_scores(&self, scorer: &str) -> Result<&[Score], Missing> {
        let track = self.track(scorer).ok_or(Missing::NotRecorded)?;
        if track.is_of_whole_chain {
            return Err(Missing::WholeChain);
        }
        if track.scores.len() == self.step_count() { Ok(&track.scores) } else { Err(Missing::Misaligned) }
    }

    pub fn score(&self, scorer: &str, step: usize) -> Score {
        *self.step_scores(scorer)?.get(step).ok_or(Missing::NotRecorded)?
    }

    /// Missing for a misaligned track: the step that it lacks could be the worst, or the last.
    pub fn aggregate(&self, scorer: &str, aggregation: Aggregation) -> Score {
        match self.track(scorer) {
            Some(track) if track.is_of_whole_chain => aggregation.of(&track.scores),
            Some(_) | None => aggregation.of(self.step_scores(scorer)?),
        }
    }

    /// `(step, is correct, score)` for each step that has both a label and a score.
    pub fn judged_steps(&self, scorer: &str) -> impl Iterator<Item = (usize, bool, f64)> + use<'_> {
        let scores = self.step_scores(scorer).unwrap_or_default();
        let steps = self.labels.iter().zip(scores).enumerate();
        steps.filter_map(|(step, (label, score))| Some((step, (*label)?, score.ok()?)))
    }

    /// What joins the candidates for one problem.
    pub fn group_key(&self) -> &str {
        let key = self.group.as_deref().unwrap_or(&self.problem);
        if key.is_empty() { &self.id } else { key }
    }

    /// The key of an edit that names the step which it meant to break, where no label can.
    pub const WRONG_STEP: &str = "wrong_step";

    /// By the labels, else by the edit's own account, else the only step that differs from the parent's.
    pub fn step_made_wrong(&self, parent: &Self) -> Option<usize> {
        let stated = || usize::try_from(self.edit.as_ref()?.other.get(Self::WRONG_STEP)?.as_u64()?).ok();
        let only_change = || {
            let mut changed = (0..self.steps.len()).filter(|&at| self.differs_at(at, parent));
            changed.next().filter(|_| changed.next().is_none())
        };
        self.first_wrong_step().or_else(stated).or_else(only_change)
    }

    /// In the step's text, or in what a scorer gets of its turn.
    pub fn differs_at(&self, step: usize, other: &Self) -> bool {
        self.steps.get(step) != other.steps.get(step)
            || self.trajectory.turn_digest(step) != other.trajectory.turn_digest(step)
    }

    /// The training step in this field: a whole number, also if it is written as `40.0` or as text.
    pub fn training_step(&self, field: &str) -> Option<u64> {
        let value = self.fields.get(field)?;
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
        ((0.0..1e15).contains(&number) && number.fract() == 0.0).then_some(number as u64)
    }
}

/// Labels for `steps` steps: correct up to the first error, and unknown after it.
pub fn labels_for(first_error: FirstError, steps: usize) -> Vec<Option<bool>> {
    let label = |step| match first_error {
        FirstError::At(wrong) if step > wrong => None,
        FirstError::At(wrong) => Some(step < wrong),
        FirstError::None => Some(true),
    };
    (0..steps).map(label).collect()
}

/// What is left of a step's label once its text, or any before it, has changed: only an error that the verifier
/// proves from the step alone.
pub fn label_after_change(label: Option<bool>, step: &str) -> Option<bool> {
    label.filter(|&is_correct| !is_correct && verify::has_false_claim(step))
}

/// For the tests of every crate.
pub mod examples {
    use super::*;

    pub fn verdict(key: &str, annotator: &str, time: u32, first_error: Option<usize>) -> Verdict {
        Verdict {
            answer: Some(Answer::OtherStep),
            first_error,
            time: format!("2026-01-01T00:00:{time:02}.000000Z"),
            blind: true,
            ..Verdict::blank(key.to_owned(), "", Question::Label, annotator)
        }
    }

    /// An agent calls a tool, answers, is doubted by the user, and answers again.
    pub fn searching() -> Chain {
        let turn = |observation| Turn { speaker: None, observations: vec![observation] };
        let turns = vec![
            turn(Observation::of_tool("search", "Mill 4 stands in Eastwick.")),
            turn(Observation::of_user("Are you sure?")),
        ];
        let tools = vec![serde_json::json!({"name": "search"})];
        Chain {
            id: "mill".to_owned(),
            problem: "Where is mill 4?".into(),
            steps: [r#"search({"query": "mill 4"})"#, "It is in Eastwick.", "Yes."].map(String::from).into(),
            trajectory: Trajectory::new("Answer with the help of search.".to_owned(), tools, turns),
            ..Chain::default()
        }
    }

    /// A chain scored by `prm`. In `labels`, `+` is correct, `-` wrong and `.` unlabelled.
    pub fn scored(id: &str, labels: &str, scores: &[f64]) -> Chain {
        Chain {
            id: id.to_owned(),
            problem: format!("problem {id}").into(),
            steps: (0..scores.len()).map(|step| format!("step {step}")).collect(),
            labels: labels.chars().map(|label| (label != '.').then_some(label == '+')).collect(),
            tracks: vec![Track::new(
                "prm",
                scores.iter().map(|&score| Missing::unless_finite(score)).collect(),
            )],
            ..Chain::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::examples::scored;
    use super::*;

    #[test]
    fn steps_after_the_first_error_are_unlabelled() {
        assert_eq!(labels_for(FirstError::At(1), 3), [Some(true), Some(false), None]);
        assert_eq!(scored("a", "+-.", &[1.0; 3]).first_error(), Some(FirstError::At(1)));
        assert_eq!(scored("a", "++", &[1.0; 2]).first_error(), Some(FirstError::None));
        assert_eq!(scored("a", ".-", &[1.0; 2]).first_error(), None);
    }

    #[test]
    fn a_misaligned_track_judges_no_step() {
        let mut chain = scored("a", "++", &[0.9, 0.8]);
        chain.tracks[0].scores.pop();
        assert_eq!(chain.judged_steps("prm").count(), 0);
        assert_eq!(chain.score("prm", 0), Err(Missing::Misaligned));
    }

    #[test]
    fn a_renamed_track_of_the_whole_chain_keeps_its_score_and_its_logged_verdicts() {
        let mut chain = scored("a", "++", &[0.9, 0.8]);
        chain.tracks.push(Track::of_whole_chain("orm", Ok(0.25)));
        chain.fields.insert(LOGGED_VERDICTS, serde_json::json!({"orm": "+-"}));
        chain.compact();
        chain.swap_track_names("orm", "orm (2)");
        assert_eq!(chain.aggregate("orm (2)", Aggregation::Min), Ok(0.25));
        assert_eq!(chain.all_fields().next().unwrap().1, serde_json::json!({"orm (2)": "+-"}));
    }

    #[test]
    fn a_neutral_step_is_neither_an_error_nor_unknown() {
        let mut chain = scored("a", "+.-", &[1.0; 3]);
        chain.set_neutral(1);
        assert_eq!(chain.first_error(), Some(FirstError::At(2)));
        assert_eq!(chain.judged_steps("prm").count(), 2);
        chain.labels[1] = Some(true);
        assert!(!chain.is_neutral(1));
    }
}
