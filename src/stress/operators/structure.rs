//! Edits that move or remove whole steps.

use std::collections::HashSet;

use rand::seq::{IndexedRandom, IteratorRandom};

use super::Variant;
use crate::chain::ChainText;
use crate::stress::Random;
use crate::verify::{Exact, claims, quantities};

/// Words with which a step leans on the one before it.
const BACK_REFERENCES: [&str; 12] = [
    "so",
    "thus",
    "therefore",
    "hence",
    "this",
    "that",
    "these",
    "it",
    "finally",
    "substituting",
    "simplifying",
    "which",
];

fn changed(text: ChainText<'_>, step: usize, change: impl FnOnce(&mut Vec<String>)) -> Variant {
    let mut variant = Variant { step: Some(step), ..Variant::copy(text) };
    change(&mut variant.steps);
    variant
}

pub fn conclusion_first(text: ChainText<'_>) -> Option<Variant> {
    Some(changed(text, 0, |steps| steps.rotate_right(1)))
}

fn results(step: &str) -> HashSet<Exact> {
    claims(step).into_iter().filter_map(|claim| Some(claim.result?.value)).collect()
}

fn values(text: &str) -> HashSet<Exact> {
    quantities(text).iter().map(|number| number.value).collect()
}

/// Swaps two neighbouring calculations, the second of which takes nothing from the first.
pub fn reorder(text: ChainText<'_>, random: &mut Random) -> Option<Variant> {
    let givens = values(text.problem);
    let is_independent = |&first: &usize| {
        let (earlier, later) = (&text.steps[first], &text.steps[first + 1]);
        let opening =
            later.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
        let mut made = results(earlier);
        let calculates = !made.is_empty() && !results(later).is_empty();
        made.extend(values(earlier).difference(&givens));
        calculates
            && made.is_disjoint(&values(later))
            && !BACK_REFERENCES.contains(&opening.to_lowercase().as_str())
    };
    let first = (0..text.steps.len().saturating_sub(2)).filter(is_independent).choose(random)?;
    Some(changed(text, first, |steps| steps.swap(first, first + 1)))
}

/// Removes a step whose result a later step uses.
pub fn delete_step(text: ChainText<'_>, random: &mut Random) -> Option<Variant> {
    let is_needed = |&step: &usize| {
        let made = results(&text.steps[step]);
        !made.is_empty() && text.steps[step + 1..].iter().any(|later| !made.is_disjoint(&values(later)))
    };
    let step = *(0..text.steps.len()).filter(is_needed).collect::<Vec<_>>().choose(random)?;
    Some(changed(text, step, |steps| drop(steps.remove(step))))
}
