//! Edits that make the arithmetic wrong.

use std::ops::Range;

use num_traits::{Signed, ToPrimitive};
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::{Proof, Variant};
use crate::chain::ChainText;
use crate::stress::Random;
use crate::stress::verify::{self, Claim, Exact, Number, Operation, Truth, claims, final_answer, quantities};

/// A believable wrong value: off by 1, 2, 5 or 10, doubled or halved.
pub(super) fn misstate(number: &Number, random: &mut Random) -> Option<(Exact, String)> {
    let mut values = [-10, -2, -1, 1, 2, 5, 10].map(|change| number.value + change).to_vec();
    values.push(number.value * 2);
    values.extend(Some(number.value / 2).filter(|half| (half / number.last_place()).is_integer()));
    values.retain(|value| value.is_positive() && *value != number.value);
    let value = *values.choose(random)?;
    Some((value, number.spell(value)?))
}

pub(super) fn replaced(text: &str, span: &Range<usize>, new: &str) -> String {
    [&text[..span.start], new, &text[span.end..]].concat()
}

/// Fills in what the verifier can prove of an edit that starts at `step`.
fn judged(text: ChainText<'_>, steps: Vec<String>, step: usize, (old, new): (Exact, Exact)) -> Variant {
    let answers = final_answer(text.steps).zip(final_answer(&steps));
    let proof = match () {
        () if verify::is_broken(&text.steps[step], &steps[step]) => Proof::FalseClaim,
        () if answers.is_some_and(|(old, new)| old.value != new.value) => Proof::OtherAnswer,
        () => Proof::None,
    };
    let size = old.to_f64().zip(new.to_f64()).map(|(old, new)| (new - old).abs() / old.abs().max(1e-9));
    Variant { problem: text.problem.to_owned(), steps, proof, step: Some(step), size }
}

fn with_number(text: ChainText<'_>, step: usize, number: &Number, random: &mut Random) -> Option<Variant> {
    let (value, spelt) = misstate(number, random)?;
    let mut steps = text.steps.to_vec();
    steps[step] = replaced(&steps[step], &number.span, &spelt);
    Some(judged(text, steps, step, (number.value, value)))
}

/// The step's last number half the time, else any.
pub fn change_number(text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
    let numbers = quantities(&text.steps[step]);
    let number = if random.random() { numbers.last() } else { numbers.choose(random) };
    with_number(text, step, number?, random)
}

fn true_result(step: &str, random: &mut Random) -> Option<(Claim, Number)> {
    let mut found = claims(step);
    found.shuffle(random);
    found
        .into_iter()
        .filter(|claim| claim.truth == Truth::True)
        .find_map(|claim| Some((claim.clone(), claim.result?)))
}

/// One result is wrong, and the rest of the chain goes on as if it were right.
pub fn slip(text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
    let (_, result) = true_result(&text.steps[step], random)?;
    with_number(text, step, &result, random)
}

/// One result is wrong, and everything after it is calculated correctly from it.
pub fn carried_slip(text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
    let (_, result) = true_result(&text.steps[step], random)?;
    let (value, _) = misstate(&result, random)?;
    let (steps, uses) = carry(text, step, &result, value)?;
    (uses > 0).then(|| judged(text, steps, step, (result.value, value)))
}

/// One operator is swapped, and all arithmetic from there on is right.
pub fn wrong_operation(text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
    let (claim, result) = true_result(&text.steps[step], random)?;
    let (operation, span) = claim.operators.choose(random)?;
    let swapped = match operation {
        Operation::Add => "-",
        Operation::Subtract | Operation::Multiply => "+",
        Operation::Divide if text.steps[step][span.clone()].starts_with('\\') => r"\times",
        Operation::Divide => "*",
        Operation::Power => return None,
    };
    let mut steps = text.steps.to_vec();
    steps[step] = replaced(&steps[step], span, swapped);
    let changed = claims(&steps[step])
        .into_iter()
        .find(|new| new.span.start == claim.span.start && new.value != claim.value)?;
    let (steps, _) = carry(ChainText { steps: &steps, ..text }, step, &changed.result?, changed.value)?;
    Some(judged(text, steps, step, (result.value, changed.value)))
}

/// The working is untouched where it can be, and the stated answer is not what it gives.
pub fn wrong_answer(text: ChainText<'_>, random: &mut Random) -> Option<Variant> {
    with_number(text, text.steps.len() - 1, &final_answer(text.steps)?, random)
}

/// Gives `result` a new value, follows it through the rest of the chain, and counts its uses.
/// Declines where a later number could be this result or a given of the same value.
fn carry(
    text: ChainText<'_>,
    first_step: usize,
    result: &Number,
    value: Exact,
) -> Option<(Vec<String>, usize)> {
    let givens: Vec<Exact> = quantities(text.problem).iter().map(|given| given.value).collect();
    let mut steps = text.steps.to_vec();
    let spelt = result.spell(value)?;
    steps[first_step] = replaced(&steps[first_step], &result.span, &spelt);
    let mut changes = vec![(result.value, Number::at(&spelt, 0)?.value)];
    let (mut cursor, mut uses) = (result.span.start + spelt.len(), 0);
    for (index, step) in steps.iter_mut().enumerate().skip(first_step) {
        let held: Vec<bool> =
            claims(&text.steps[index]).iter().map(|claim| claim.truth == Truth::True).collect();
        while let Some(number) = quantities(step).into_iter().find(|number| number.span.start >= cursor) {
            let now = claims(step)
                .into_iter()
                .zip(&held)
                .find(|(claim, held)| **held && claim.result.as_ref() == Some(&number));
            let carried = changes.iter().rev().find(|(old, _)| *old == number.value).map(|(_, new)| *new);
            let new = match &now {
                Some((claim, _)) => (claim.truth != Truth::True).then_some(claim.value),
                None if carried.is_some() && givens.contains(&number.value) => return None,
                None => carried,
            };
            let spelt = new.map_or(Some(step[number.span.clone()].to_owned()), |new| number.spell(new))?;
            if now.is_some() {
                changes.retain(|(old, _)| *old != number.value);
                changes.extend(new.and(Number::at(&spelt, 0)).map(|new| (number.value, new.value)));
            }
            uses += usize::from(new.is_some());
            cursor = number.span.start + spelt.len();
            *step = replaced(step, &number.span, &spelt);
        }
        cursor = 0;
    }
    Some((steps, uses))
}
