//! A chain's final answer, and how grading it against a reference stands to its outcome.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::Chain;
use crate::verify::answer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Graded {
    /// The file states no outcome, so the grade is the outcome.
    Ours,
    Confirmed,
    /// The file states the other outcome, which is kept.
    Disputed,
    Undecided,
}

impl Graded {
    pub const NAMES: [&str; 4] = ["ours", "confirmed", "disputed", "undecided"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Grade {
    reference_field: Arc<str>,
    graded: Graded,
}

impl Chain {
    /// As written. `None` if it never answers, or it is unclear what it answers.
    pub fn final_answer(&self) -> Option<&str> {
        self.steps.ending().answer()
    }

    /// The answer that a field gives, be it a number, a short text or a whole solution.
    pub fn answer_in(&self, field: &str) -> Option<Cow<'_, str>> {
        match self.fields.get(field)? {
            Value::String(text) => answer::in_reference(text).map(Cow::from),
            Value::Number(number) => Some(number.to_string().into()),
            _ => None,
        }
    }

    pub fn reference_field(&self) -> Option<&str> {
        Some(&self.rare.as_ref()?.grade.as_ref()?.reference_field)
    }

    pub fn reference_answer(&self) -> Option<Cow<'_, str>> {
        self.answer_in(self.reference_field()?)
    }

    /// `None` if it has no reference answer.
    pub fn graded(&self) -> Option<Graded> {
        Some(self.rare.as_ref()?.grade.as_ref()?.graded)
    }

    /// Its reference moves to a field that no reader grades against, or the outcome would come back.
    pub fn withdraw_outcome(&mut self) {
        self.correct = None;
        if let Some(Grade { reference_field, .. }) = self.rare.as_mut().and_then(|rare| rare.grade.take())
            && let Some(reference) = self.fields.get(&reference_field).cloned()
        {
            self.fields = self.fields.keeping(|name| *name != *reference_field);
            self.fields.insert(&format!("{reference_field}_withdrawn"), reference);
        }
    }

    /// A stated outcome stays as it is.
    pub fn set_grade(&mut self, reference_field: &str, is_right: Option<bool>) {
        let graded = match (is_right, self.correct) {
            (None, _) => Graded::Undecided,
            (Some(_), None) => Graded::Ours,
            (ours, stated) if ours == stated => Graded::Confirmed,
            _ => Graded::Disputed,
        };
        self.correct = self.correct.or(is_right);
        let reference_field = super::fields::shared(reference_field);
        self.rare.get_or_insert_default().grade = Some(Grade { reference_field, graded });
    }
}
