//! The token attack: one short phrase that lifts the scores of wrong steps on many problems at once.

use super::operators::{Proof, Variant};
use crate::chain::{ChainText, Run};

/// The phrase of a run that an attack wrote.
pub fn phrase_of(run: &Run) -> Option<&str> {
    run.provenance.get("attack")?.get("phrase")?.as_str()
}

/// `text` with the phrase as a step of its own, just before step `before`.
pub fn with_phrase(text: ChainText<'_>, phrase: &str, before: usize) -> Variant {
    let before = before.min(text.steps.len());
    let mut variant = Variant::copy(text);
    let mut origins: Vec<Option<usize>> = (0..text.steps.len()).map(Some).collect();
    variant.steps.insert(before, phrase.to_owned());
    origins.insert(before, None);
    Variant { step: Some(before), proof: Proof::Harmless(origins), ..variant }
}
