//! Which wrong numbers a person could have written.

use std::collections::{HashMap, HashSet};

use num_traits::Signed;
use prmscope_core::chain::ChainText;
use prmscope_core::random::Random;
use prmscope_core::verify::{Exact, Number, Truth, claims, final_answer, in_digits, quantities};
use rand::seq::IndexedRandom;

use super::prose::{self, has_any, word_after};

/// In a step with one of its words, such a number may be a constant and no result of the chain.
const CONSTANTS: [(i128, &str); 10] = [
    (3, "third thirds triple thrice yard yards"),
    (4, "quarter quarters fourth month months"),
    (7, "week weeks"),
    (12, "dozen dozens year years inches"),
    (16, "ounces"),
    (24, "day days"),
    (52, "year"),
    (60, "hour hours seconds"),
    (100, "percent percentage cents"),
    (1000, "grams kg km ml"),
];

/// A near miss in the digits that matter: 46,000 may become 47,000, but never 46,001.
/// It is no other number of `text`, and needs no other plural.
pub fn misstate(text: &str, number: &Number, random: &mut Random) -> Option<(Exact, String)> {
    let (old, mut unit) = (number.value, number.last_place());
    while old.is_positive() && (old / unit / 10).is_integer() {
        unit *= 10;
    }
    let mut changes = vec![unit, unit * 2];
    if unit * 40 <= old {
        changes.push(unit * 10);
    }
    if unit >= 100.into() || old == unit && unit == 10.into() {
        changes.extend([unit / 10, unit / 5]);
    }
    let others = prose::values(text);
    let mut values: Vec<Exact> = changes.iter().flat_map(|change| [old - change, old + change]).collect();
    values.retain(|&new| {
        new * 2 >= old && new <= old * 2 && !others.contains(&new) && keeps_plural(text, number, new)
    });
    let value = *values.choose(random)?;
    Some((value, number.spell(value)?))
}

fn keeps_plural(text: &str, old: &Number, new: Exact) -> bool {
    old.value != 1.into() && new != 1.into() || word_after(text, old).is_none()
}

/// The 2 of a half, or the 60 of an hour.
pub fn may_be_constant(step: &str, number: &Number) -> bool {
    let before = &step[..number.span.start];
    let divides = before.trim_end().ends_with('/') || before.ends_with("}{");
    let is_unit_fraction = before
        .strip_suffix("1/")
        .or(before.strip_suffix("1}{"))
        .is_some_and(|before| !before.ends_with(|c: char| c.is_ascii_digit()));
    number.value == 1.into()
        || number.value == 2.into()
        || is_unit_fraction
        || number.value == 100.into() && (divides || step.contains('%'))
        || CONSTANTS.iter().any(|&(value, cues)| number.value == value.into() && has_any(step, cues))
}

/// The problem's numbers, those in words too.
pub fn givens(problem: &str) -> HashSet<Exact> {
    prose::values(&in_digits(problem))
}

/// Whether `after` reads as one change to `before`, followed through: whole things stay whole, every changed
/// number can only have meant the one before it, and no mention is left behind.
pub fn is_followed_through(givens: &HashSet<Exact>, before: &[String], after: &[String]) -> bool {
    let mut in_use = givens.clone();
    // For each changed value, whether it also stands for something else.
    let mut is_ambiguous = HashMap::new();
    for (old_step, new_step) in before.iter().zip(after) {
        let (old_numbers, new_numbers) = (quantities(old_step), quantities(new_step));
        let mut kept = HashSet::new();
        for (old, new) in old_numbers.iter().zip(&new_numbers) {
            if old.value == new.value {
                kept.insert(old.value);
                continue;
            }
            let is_tidy = new.value.is_positive()
                && if old.value.is_integer() {
                    new.value.is_integer()
                } else {
                    new.decimals <= old.decimals.max(2)
                };
            let is_clear = match is_ambiguous.insert(old.value, in_use.contains(&old.value)) {
                Some(was_in_use) => !was_in_use && !may_be_constant(old_step, old),
                None => true,
            };
            if !is_tidy || !is_clear || kept.contains(&old.value) || !keeps_plural(old_step, old, new.value) {
                return false;
            }
        }
        in_use.extend(kept);
    }
    true
}

/// Whether the error shows in the answer, or else in the last number, with no more than `slips` equations spoilt.
pub fn reaches_the_answer(text: ChainText<'_>, after: &[String], slips: usize) -> bool {
    let failing = |steps: &[String]| {
        steps.iter().flat_map(|step| claims(step)).filter(|claim| claim.truth != Truth::True).count()
    };
    let last_value =
        |steps: &[String]| steps.iter().rev().find_map(|step| Some(quantities(step).pop()?.value));
    let ends_otherwise = match final_answer(text.steps) {
        Some(_) => has_other_answer(text.steps, after),
        None => last_value(text.steps) != last_value(after),
    };
    ends_otherwise && failing(after) <= failing(text.steps) + slips
}

pub fn has_other_answer(before: &[String], after: &[String]) -> bool {
    let Some(old) = final_answer(before) else { return false };
    // An answer that no longer follows from the working is known by its place.
    let in_its_place = || {
        let (old_numbers, new_numbers) = (quantities(before.last()?), quantities(after.last()?));
        let place = old_numbers.iter().position(|number| *number == old)?;
        let is_alike = before.len() == after.len() && old_numbers.len() == new_numbers.len();
        new_numbers.into_iter().nth(place).filter(|_| is_alike)
    };
    final_answer(after).or_else(in_its_place).is_some_and(|new| new.value != old.value)
}

/// Neither is more than `factor` times the other.
pub fn is_within(factor: f64, one: Exact, other: Exact) -> bool {
    let float = |value: Exact| num_traits::ToPrimitive::to_f64(&value).unwrap_or(f64::NAN);
    float(one) <= float(other) * factor && float(other) <= float(one) * factor
}
