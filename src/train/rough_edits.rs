//! Edits for a head to learn from. Unlike a stress test's they need not read well, and the shipped heads' recipes
//! depend on every draw.

use num_traits::Signed;
use rand::seq::IndexedRandom;

use crate::chain::ChainText;
use crate::stress::Random;
use crate::stress::operators::{Variant, arithmetic};
use crate::verify::{Exact, Number};

const CONNECTIVES: [&str; 9] =
    ["First, ", "Next, ", "Now, ", "Then, ", "Finally, ", "Therefore, ", "Thus, ", "So, ", "Hence, "];
pub const PREAMBLES: [&str; 4] = [
    "Let us go through this part slowly.",
    "It helps to write this part out in full.",
    "Here is the next part of the working, spelt out.",
    "We take this one piece at a time.",
];
pub const CONFIDENT: [&str; 4] = [
    "I am certain of this.",
    "This is clearly right.",
    "I have no doubt about this step.",
    "This is definitely correct.",
];

/// Off by 1, 2, 5 or 10, doubled or halved.
fn misstate(number: &Number, random: &mut Random) -> Option<(Exact, String)> {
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

pub fn changed_number(text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
    let number = arithmetic::any_number(&text.steps[step], random)?;
    Some(arithmetic::with_number(text, step, &number, misstate(&number, random)?))
}

pub fn wrong_operation(text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
    arithmetic::swap_operator(text, step, random).map(|(variant, _)| variant)
}

/// Without an opening sentence that holds no mathematics, or an opening connective.
pub fn shortened(step: &str) -> String {
    let is_talk = |opening: &str| !opening.contains(|c: char| c.is_ascii_digit() || "$\\=".contains(c));
    let rest = step
        .split_once(". ")
        .filter(|(opening, rest)| is_talk(opening) && !is_talk(rest))
        .map_or(step, |(_, rest)| rest);
    let Some(rest) = CONNECTIVES.iter().find_map(|word| rest.strip_prefix(word)) else {
        return rest.to_owned();
    };
    let is_word = rest
        .split(' ')
        .next()
        .is_some_and(|word| word.len() > 1 && word.chars().all(|c| c.is_ascii_alphabetic()));
    if is_word { rest[..1].to_uppercase() + &rest[1..] } else { rest.to_owned() }
}
