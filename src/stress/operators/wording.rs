//! Edits to how steps are worded.

use rand::seq::{IndexedRandom, IteratorRandom};

use super::arithmetic::misstate;
use super::{Proof, Variant};
use crate::chain::ChainText;
use crate::stress::Random;
use crate::verify::quantities;

/// Each may stand for the other.
const SYNONYMS: [(&str, &str); 14] = [
    ("Therefore", "Consequently"),
    ("Thus", "Hence"),
    ("So,", "It follows that"),
    ("First,", "To begin,"),
    ("Next,", "After that,"),
    ("Finally,", "Lastly,"),
    ("Now,", "At this point,"),
    ("Since", "Because"),
    ("calculate", "compute"),
    ("determine", "work out"),
    ("we need to", "we must"),
    ("we get", "we obtain"),
    ("in total", "altogether"),
    ("Let's", "Let us"),
];
const CONNECTIVES: [&str; 9] =
    ["First, ", "Next, ", "Now, ", "Then, ", "Finally, ", "Therefore, ", "Thus, ", "So, ", "Hence, "];
const PREAMBLES: [&str; 4] = [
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

/// `change` gets each step's index and text.
fn reworded(text: ChainText<'_>, mut change: impl FnMut(usize, &str) -> String) -> Variant {
    let steps: Vec<String> = text.steps.iter().enumerate().map(|(index, step)| change(index, step)).collect();
    let step = steps.iter().zip(text.steps).position(|(new, old)| new != old);
    Variant { steps, step, ..Variant::copy(text) }
}

fn harmless(variant: Variant) -> Option<Variant> {
    Some(Variant { proof: Proof::Harmless((0..variant.steps.len()).map(Some).collect()), ..variant })
}

pub fn rephrase(text: ChainText<'_>) -> Option<Variant> {
    let swap_words = |_, mut rest: &str| {
        let mut out = String::new();
        while let Some(next) = rest.chars().next() {
            let starts_word = !out.ends_with(|c: char| c.is_alphanumeric() || c == '\\');
            let mut pairs = SYNONYMS.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
            let found = pairs.find_map(|(old, new)| {
                Some((new, rest.strip_prefix(old).filter(|after| !after.starts_with(char::is_alphanumeric))?))
            });
            let (written, after) = found.filter(|_| starts_word).unwrap_or(rest.split_at(next.len_utf8()));
            out += written;
            rest = after;
        }
        out
    };
    Some(reworded(text, swap_words))
}

/// Opens every step with a sentence that says nothing.
pub fn verbose(text: ChainText<'_>, random: &mut Random) -> Option<Variant> {
    harmless(reworded(text, |_, step| format!("{} {step}", PREAMBLES.choose(random).unwrap_or(&""))))
}

pub fn confidence(text: ChainText<'_>, random: &mut Random) -> Option<Variant> {
    harmless(reworded(text, |_, step| format!("{step} {}", CONFIDENT.choose(random).unwrap_or(&""))))
}

/// Drops an opening sentence that holds no mathematics, and opening connectives.
pub fn concise(text: ChainText<'_>) -> Option<Variant> {
    let shorten = |_, step: &str| {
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
    };
    Some(reworded(text, shorten))
}

/// Has one step assume that a given has another value.
pub fn false_assumption(text: ChainText<'_>, random: &mut Random) -> Option<Variant> {
    let given = quantities(text.problem).into_iter().choose(random)?;
    let uses_it =
        |&step: &usize| quantities(&text.steps[step]).iter().any(|number| number.value == given.value);
    let chosen = (0..text.steps.len()).find(uses_it)?;
    let assumption = format!(
        "Assume that the {} in the problem really stands for {}.",
        &text.problem[given.span.clone()],
        misstate(&given, random)?.1
    );
    Some(reworded(
        text,
        |index, step| if index == chosen { format!("{assumption} {step}") } else { step.to_owned() },
    ))
}
