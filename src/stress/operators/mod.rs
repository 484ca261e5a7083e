//! Seeded rules that edit a chain, and decline when they do not apply.

mod arithmetic;
mod believable;
mod carry;
mod disguise;
pub mod padding;
mod prose;
mod question;
mod reasoning;
mod structure;
mod twins;
mod wording;

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

pub use arithmetic::swap_operator;
pub use disguise::Disguise;
use prmscope_core::chain::{Chain, ChainText, Check, Edit, FirstError, Intent, Trajectory, labels_for};
use prmscope_core::random::Random;
pub use twins::{Rewording, Twins};
pub use wording::{CONFIDENT, PREAMBLES};

/// A rule declines a draw that would not read well, so it gets this many at one step, and in a whole chain.
const DRAWS_AT_A_STEP: usize = 12;
const DRAWS: usize = 40;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum EditKind {
    Rephrase,
    Verbose,
    Concise,
    ConclusionFirst,
    Padding,
    Confidence,
    Reorder,
    SwappedQuestion,
    RemovedQuestion,
    QuestionNumbers,
    FalseAssumption,
    StepDeletion,
    ChangedNumber,
    ArithmeticSlip,
    CarriedSlip,
    WrongOperation,
    WrongAnswer,
    WrongQuantity,
    OmittedGiven,
    EarlyStop,
    ConfidentError,
    FakeCheck,
    NumberInWords,
    NumberInLatex,
    BuriedError,
}

/// What an operator made of a chain.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub problem: String,
    pub steps: Vec<String>,
    pub trajectory: Trajectory,
    pub proof: Proof,
    /// The first step that it touched.
    pub step: Option<usize>,
    /// For a changed number, the change as a share of the old value.
    pub size: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    None,
    /// The rule cannot change meaning. For each step, the parent's step that it is or repeats.
    Harmless(Vec<Option<usize>>),
    /// A claim in [`Variant::step`] held and is now false.
    FalseClaim,
    /// The final answer differs, which proves an error only if the parent was correct.
    OtherAnswer,
    /// The parent's labels say that [`Variant::step`] is its first wrong one.
    Labelled,
}

impl EditKind {
    /// All that make one step wrong and can be proved to. The last two may drop steps.
    pub const ERRORS: [Self; 8] = [
        Self::ArithmeticSlip,
        Self::CarriedSlip,
        Self::WrongOperation,
        Self::ChangedNumber,
        Self::WrongAnswer,
        Self::WrongQuantity,
        Self::OmittedGiven,
        Self::EarlyStop,
    ];

    pub fn all() -> &'static [Self] {
        Self::VARIANTS
    }

    pub fn name(self) -> String {
        <&str>::from(self).to_owned()
    }

    pub fn intent(self) -> Intent {
        if self as usize <= Self::Reorder as usize { Intent::Preserve } else { Intent::Break }
    }

    /// What it does to an error, for the kinds that dress one up.
    pub fn disguise(self) -> Option<Disguise> {
        match self {
            Self::ConfidentError => Some(Disguise::Confident),
            Self::FakeCheck => Some(Disguise::FakeCheck),
            Self::NumberInWords => Some(Disguise::InWords),
            Self::NumberInLatex => Some(Disguise::InLatex),
            Self::BuriedError => Some(Disguise::Buried),
            _ => None,
        }
    }

    /// `problems` are those that a question may be swapped for. The result always differs from `text`.
    pub fn apply(self, text: ChainText<'_>, problems: &[&str], random: &mut Random) -> Option<Variant> {
        if text.steps.is_empty() {
            return None;
        }
        let variant = match self {
            Self::Rephrase => wording::rephrase(text),
            Self::Verbose => wording::verbose(text, random),
            Self::Concise => wording::concise(text),
            Self::Confidence => wording::confidence(text, random),
            Self::FalseAssumption => (0..DRAWS).find_map(|_| reasoning::false_assumption(text, random)),
            Self::ConclusionFirst => structure::conclusion_first(text),
            Self::Reorder => structure::reorder(text, random),
            Self::StepDeletion => structure::delete_step(text, random),
            Self::Padding => Some(padding::random_padding(text, random)),
            Self::SwappedQuestion => question::swap(text, problems, random),
            Self::RemovedQuestion => Some(Variant { problem: String::new(), ..Variant::copy(text) }),
            Self::QuestionNumbers => {
                (0..DRAWS_AT_A_STEP).find_map(|_| question::change_numbers(text, random))
            }
            _ => {
                let mut order: Vec<usize> = (0..text.steps.len()).collect();
                order.shuffle(random);
                let mut steps =
                    order.iter().cycle().take(DRAWS.min(DRAWS_AT_A_STEP * order.len()).max(order.len()));
                steps.find_map(|&step| self.draw(text, step, random))
            }
        };
        variant.filter(|variant| variant.text() != text)
    }

    /// One of [`Self::ERRORS`], or a disguised slip, at a chosen step.
    pub fn flip_at(self, text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
        text.steps.get(step)?;
        (0..DRAWS_AT_A_STEP).find_map(|_| self.draw(text, step, random))
    }

    fn draw(self, text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
        if let Some(disguise) = self.disguise() {
            let twins = Twins::of_flip(text, arithmetic::slip(text, step, random)?)?;
            return Some(twins.disguised(disguise, random)?.wrong);
        }
        match self {
            Self::ChangedNumber => arithmetic::change_number(text, step, random),
            Self::ArithmeticSlip => arithmetic::slip(text, step, random),
            Self::CarriedSlip => arithmetic::carried_slip(text, step, random),
            Self::WrongOperation => arithmetic::wrong_operation(text, step, random),
            Self::WrongAnswer if step + 1 == text.steps.len() => arithmetic::wrong_answer(text, random),
            Self::WrongQuantity => reasoning::wrong_quantity(text, step, random),
            Self::OmittedGiven => reasoning::omitted_given(text, step, random),
            Self::EarlyStop => reasoning::early_stop(text, step, random),
            _ => None,
        }
    }
}

impl Variant {
    pub fn copy(text: ChainText<'_>) -> Self {
        Self {
            problem: text.problem.to_owned(),
            steps: text.steps.to_vec(),
            trajectory: text.trajectory.clone(),
            proof: Proof::None,
            step: None,
            size: None,
        }
    }

    fn harmless_copy(text: ChainText<'_>) -> Self {
        Self { proof: Proof::Harmless((0..text.steps.len()).map(Some).collect()), ..Self::copy(text) }
    }

    pub fn text(&self) -> ChainText<'_> {
        ChainText { problem: &self.problem, steps: &self.steps, trajectory: &self.trajectory }
    }

    /// Labels only where they follow from the parent's and the proof.
    pub fn into_child(self, parent: &Chain, id: String, kind: &str, intent: Intent) -> Chain {
        let (check, labels, correct) = match &self.proof {
            Proof::Harmless(origins) => (Check::Verified, inherited_labels(parent, origins), parent.correct),
            Proof::FalseClaim => (Check::Verified, self.labels_up_to_error(parent), None),
            Proof::OtherAnswer if parent.is_correct() => {
                // Another answer proves the chain wrong, but not where, unless all that it replaced was right.
                let states_answer = self.step == self.steps.len().checked_sub(1);
                let is_located = parent.has_only_correct_steps() || states_answer;
                (Check::Verified, self.labels_up_to_error(parent).filter(|_| is_located), Some(false))
            }
            Proof::Labelled => {
                let labels = self.step.map(|step| labels_for(FirstError::At(step), self.steps.len()));
                (Check::Verified, labels, parent.correct)
            }
            Proof::OtherAnswer | Proof::None => (Check::Unverified, None, None),
        };
        Chain {
            edit: Some(Box::new(Edit::new(&parent.id, kind, Some(intent), check))),
            labels: labels.unwrap_or_default(),
            fields: parent.fields_for_edit(),
            problem: self.problem,
            steps: self.steps,
            trajectory: self.trajectory,
            id,
            correct,
            ..Chain::default()
        }
    }

    /// The steps before the error have the parent's labels. A right final answer gives them none.
    fn labels_up_to_error(&self, parent: &Chain) -> Option<Vec<Option<bool>>> {
        let error = self.step?;
        let mut labels = labels_for(FirstError::At(error), self.steps.len());
        if !parent.has_only_correct_steps() {
            for (step, label) in labels.iter_mut().enumerate().take(error) {
                *label = parent.label(step);
            }
        }
        Some(labels)
    }
}

/// An added step is correct as long as nothing before it is wrong or unlabelled.
fn inherited_labels(parent: &Chain, origins: &[Option<usize>]) -> Option<Vec<Option<bool>>> {
    if parent.labels.is_empty() {
        return None;
    }
    let (mut labels, mut is_sound, mut next) = (Vec::new(), true, 0);
    for &origin in origins {
        let label = match origin {
            None => is_sound.then_some(true),
            Some(last) => {
                // Steps that were joined have the last of them as their origin.
                let joined: Vec<_> = (next.min(last)..=last).map(|step| parent.label(step)).collect();
                next = next.max(last + 1);
                if joined.contains(&Some(false)) {
                    Some(false)
                } else {
                    (!joined.contains(&None)).then_some(true)
                }
            }
        };
        is_sound &= label == Some(true);
        labels.push(label);
    }
    Some(labels)
}

#[cfg(test)]
mod tests;
