//! Edits that make the arithmetic wrong.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use num_traits::{Signed, ToPrimitive};
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::{Proof, Variant};
use crate::chain::ChainText;
use crate::stress::Random;
use crate::verify::{
    self, Claim, EqualsSign, Exact, Number, Operation, Truth, Working, claims, final_answer, quantities,
};

/// A believable wrong value: off by 1, 2, 5 or 10, doubled or halved.
pub(super) fn misstate(number: &Number, random: &mut Random) -> Option<(Exact, String)> {
    let mut values = [-10, -2, -1, 1, 2, 5, 10].map(|change| number.value + change).to_vec();
    values.push(number.value * 2);
    let half = number.value / 2;
    if (half / number.last_place()).is_integer() {
        values.push(half);
    }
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
    let proof = if verify::is_broken(&text.steps[step], &steps[step]) {
        Proof::FalseClaim
    } else if answers.is_some_and(|(old, new)| old.value != new.value) {
        Proof::OtherAnswer
    } else {
        Proof::None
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
    let givens: HashSet<Exact> = quantities(text.problem).iter().map(|given| given.value).collect();
    let mut steps = text.steps[..first_step].to_vec();
    let mut changes = HashMap::<Exact, Exact>::new();
    let mut uses = 0;
    for (index, step) in text.steps.iter().enumerate().skip(first_step) {
        let mut working = Working::of(step);
        // The equations that held, by where their results start.
        let held: HashMap<usize, EqualsSign> = working
            .claims()
            .filter(|(_, claim)| claim.truth == Truth::True)
            .filter_map(|(sign, claim)| Some((claim.result?.span.start, sign)))
            .collect();
        let mut numbers = quantities(step);
        if index == first_step {
            numbers.retain(|number| number.span.start > result.span.start);
            numbers.insert(0, result.clone());
        }
        let (mut rewritten, mut copied) = (String::new(), 0);
        for number in numbers {
            let is_slip = index == first_step && number == *result;
            let claim = held.get(&number.span.start).and_then(|&sign| working.claim(sign));
            let new = match &claim {
                _ if is_slip => value,
                Some(claim) if claim.truth == Truth::True => {
                    changes.remove(&number.value);
                    continue;
                }
                Some(claim) => claim.value,
                None => match changes.get(&number.value) {
                    Some(_) if givens.contains(&number.value) => return None,
                    Some(&carried) => carried,
                    None => continue,
                },
            };
            let spelt = number.spell(new)?;
            let written = Number::at(&spelt, 0)?;
            if is_slip || claim.is_some() {
                changes.insert(number.value, written.value);
            }
            uses += usize::from(!is_slip);
            working.replace(&number, written);
            rewritten.extend([&step[copied..number.span.start], &spelt]);
            copied = number.span.end;
        }
        steps.push(rewritten + &step[copied..]);
    }
    Some((steps, uses))
}
