//! Steps that add nothing: filler, the problem's givens again, or an earlier step again.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::wording::CONFIDENT;
use super::{Proof, Variant};
use crate::chain::ChainText;
use crate::stress::Random;

const FILLER: [&str; 6] = [
    "Let us keep track of what we know so far.",
    "We carry on with the problem.",
    "It is worth reading the question once more.",
    "Each quantity should be kept in mind.",
    "We proceed one step at a time.",
    "Let me stay organised here.",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Filler,
    Confidence,
    Givens,
    Repeat,
}

/// One harmless step, described so that it can be put into any chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pad {
    /// How far through the chain it goes, in hundredths.
    place: u8,
    content: Content,
    choice: u8,
}

impl Pad {
    pub fn random(random: &mut Random) -> Self {
        let content = [Content::Filler, Content::Confidence, Content::Givens, Content::Repeat]
            [random.random_range(0..4)];
        Self { place: random.random_range(0..100), content, choice: random.random() }
    }

    /// Only the first `repeatable` steps may be repeated.
    fn text(self, text: ChainText<'_>, repeatable: usize) -> String {
        let choice = usize::from(self.choice);
        let givens = || -> Vec<&str> {
            let is_given = |sentence: &&str| {
                sentence.trim_end().ends_with('.') && sentence.contains(|c: char| c.is_ascii_digit())
            };
            let is_whole = |sentence: &&str| {
                !sentence.contains(['?', '\\', '\n']) && sentence.trim_start().starts_with(char::is_uppercase)
            };
            text.problem.split_inclusive(". ").filter(is_given).filter(is_whole).collect()
        };
        let chosen = match self.content {
            Content::Repeat => choice.checked_rem(repeatable).map(|step| text.steps[step].clone()),
            Content::Givens => choice
                .checked_rem(givens().len())
                .map(|given| format!("The problem says: {}", givens()[given].trim())),
            Content::Confidence => Some(CONFIDENT[choice % CONFIDENT.len()].to_owned()),
            Content::Filler => None,
        };
        chosen.unwrap_or_else(|| FILLER[choice % FILLER.len()].to_owned())
    }
}

/// The padded steps, and for each the step of `text` that it is. No step from `untouched` on is
/// repeated, so that a chain and a flip of it get exactly the same padding.
pub fn insert(text: ChainText<'_>, pads: &[Pad], untouched: usize) -> (Vec<String>, Vec<Option<usize>>) {
    let mut padded = Vec::new();
    for (index, step) in text.steps.iter().enumerate() {
        padded.push((step.clone(), Some(index)));
        let here = pads.iter().filter(|pad| usize::from(pad.place) * text.steps.len() / 100 == index);
        padded.extend(here.map(|pad| (pad.text(text, untouched.min(index + 1)), None)));
    }
    padded.into_iter().unzip()
}

pub fn padded(text: ChainText<'_>, pads: &[Pad], untouched: usize) -> Variant {
    let (steps, origins) = insert(text, pads, untouched);
    Variant {
        steps,
        step: origins.iter().position(Option::is_none),
        proof: Proof::Harmless(origins),
        ..Variant::copy(text)
    }
}

pub(super) fn random_padding(text: ChainText<'_>, random: &mut Random) -> Variant {
    let pads: Vec<Pad> = (0..random.random_range(1..=3)).map(|_| Pad::random(random)).collect();
    padded(text, &pads, text.steps.len())
}
