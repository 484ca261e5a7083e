//! Edits that leave the steps answering another question than the one asked.

use prmscope_core::chain::ChainText;
use prmscope_core::random::Random;
use prmscope_core::verify::{is_listed, quantities};
use rand::seq::IndexedRandom;

use super::Variant;
use super::believable::misstate;
use super::prose::{replaced, word_after};

pub fn swap(text: ChainText<'_>, problems: &[&str], random: &mut Random) -> Option<Variant> {
    const TRIES: usize = 50;
    let other = (0..TRIES)
        .filter_map(|_| problems.choose(random))
        .find(|other| !other.is_empty() && **other != text.problem)?;
    Some(Variant { problem: (*other).to_owned(), ..Variant::copy(text) })
}

/// Changes a given that the steps use.
pub fn change_numbers(text: ChainText<'_>, random: &mut Random) -> Option<Variant> {
    let used: Vec<_> =
        text.steps.iter().flat_map(|step| quantities(step)).map(|number| number.value).collect();
    let mut givens = quantities(text.problem);
    // There is no $19 bill.
    let is_fixed = |word: String| is_listed("bill bills coin coins note notes", &word);
    givens.retain(|given| {
        used.contains(&given.value) && !word_after(text.problem, given).is_some_and(is_fixed)
    });
    let given = givens.choose(random)?;
    let (_, spelt) = misstate(text.problem, given, random)?;
    Some(Variant { problem: replaced(text.problem, &given.span, &spelt), ..Variant::copy(text) })
}
