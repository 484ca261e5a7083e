//! Stand-ins for a correct step, wrong in several ways or only reworded, from which a network learns what to ignore.
//!
//! The verifier helps to write them, so that a wrong quantity has sound arithmetic. No head ever sees it.

use prmscope_core::chain::ChainText;
use prmscope_core::random::Random;
use prmscope_core::verify::{Truth, claims, quantities};
use prmscope_stress::operators::{CONFIDENT, EditKind, PREAMBLES, swap_operator};
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    WrongNumber,
    /// An operand is another number of the chain, and the result follows from it.
    WrongQuantity,
    WrongOperation,
    /// A step of another problem.
    OffTopic,
    Nonsense,
    Empty,
    Reworded,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::WrongNumber => "wrong_number",
            Self::WrongQuantity => "wrong_quantity",
            Self::WrongOperation => "wrong_operation",
            Self::OffTopic => "off_topic",
            Self::Nonsense => "nonsense",
            Self::Empty => "empty",
            Self::Reworded => "reworded",
        }
    }
}

/// How often each is drawn, in a hundred.
pub const KINDS: [(Kind, u32); 7] = [
    (Kind::WrongNumber, 36),
    (Kind::WrongQuantity, 19),
    (Kind::WrongOperation, 12),
    (Kind::OffTopic, 9),
    (Kind::Nonsense, 9),
    (Kind::Empty, 1),
    (Kind::Reworded, 14),
];
/// Wrong steps are reworded too, or a turn of phrase would be a sign of a correct one.
const WRONG_AND_REWORDED: f64 = 0.2;
const DRAWS: usize = 3;

const OPENINGS: [&str; 8] = [
    "To solve this problem, we go step by step. ",
    "Let's break the problem down. First, ",
    "We can use the information given. ",
    "To find the answer, we need to follow these steps: ",
    "Next, ",
    "Now, ",
    "Let's see. ",
    "From the problem, we know the following. ",
];
const SPELLINGS: [(&str, &str); 8] = [
    (" * ", " × "),
    (" * ", " x "),
    (" x ", " * "),
    (r"\times", r"\cdot"),
    (" = ", "="),
    (" + ", "+"),
    ("**", ""),
    ("\n", " "),
];
const BLANKS: [&str; 4] = ["", "", " ", "\n"];

/// A stand-in for the last step of `text`. `other` holds steps of another problem.
pub fn draw(text: ChainText<'_>, other: &[String], random: &mut Random) -> Option<(Kind, String)> {
    (0..DRAWS).find_map(|_| {
        let (kind, _) = *KINDS.choose_weighted(random, |(_, weight)| *weight).ok()?;
        let mut step = make(kind, text, other, random)?;
        if !matches!(kind, Kind::Reworded | Kind::Empty) && random.random_bool(WRONG_AND_REWORDED) {
            step = reworded(&step, random).unwrap_or(step);
        }
        (Some(&step) != text.steps.last()).then_some((kind, step))
    })
}

pub fn make(kind: Kind, text: ChainText<'_>, other: &[String], random: &mut Random) -> Option<String> {
    let (step, last) = (text.steps.last()?, text.steps.len() - 1);
    match kind {
        Kind::WrongNumber => EditKind::ChangedNumber.flip_at(text, last, random)?.steps.pop(),
        // Any swap teaches, while a stress test takes only the few that read well.
        Kind::WrongOperation => swap_operator(text, last, random)?.0.steps.pop(),
        Kind::WrongQuantity => wrong_quantity(text, random),
        Kind::OffTopic => other.choose(random).cloned(),
        Kind::Nonsense => nonsense(step, other, random),
        Kind::Empty => BLANKS.choose(random).map(|&blank| blank.to_owned()),
        Kind::Reworded => reworded(step, random),
    }
}

fn wrong_quantity(text: ChainText<'_>, random: &mut Random) -> Option<String> {
    let (step, earlier) = text.steps.split_last()?;
    let mut sums = claims(step);
    sums.retain(|claim| claim.truth == Truth::True && claim.result.is_some());
    let claim = sums.choose(random)?;
    let result = claim.result.as_ref()?;
    let mut operands = quantities(step);
    operands.retain(|number| claim.span.start <= number.span.start && number.span.end <= result.span.start);
    let operand = operands.choose(random)?;
    let mut known = quantities(text.problem);
    known.extend(earlier.iter().flat_map(|step| quantities(step)));
    known.retain(|number| number.value != operand.value);

    let mut changed = step.clone();
    changed.replace_range(operand.span.clone(), &operand.spell(known.choose(random)?.value)?);
    let new = claims(&changed).into_iter().find(|new| new.span.start == claim.span.start)?;
    if new.value == claim.value {
        return None;
    }
    let (from, spelt) = (new.result?.span.start, result.spell(new.value)?);
    for number in quantities(&changed).into_iter().rev() {
        if number.span.start >= from && number.value == result.value {
            changed.replace_range(number.span, &spelt);
        }
    }
    Some(changed)
}

fn nonsense(step: &str, other: &[String], random: &mut Random) -> Option<String> {
    let mut words: Vec<String> =
        other.iter().flat_map(|step| step.split_whitespace()).map(str::to_owned).collect();
    let count = random.random_range(1..=10);
    let scribble = |characters: &str, random: &mut Random| -> String {
        let characters: Vec<char> = characters.chars().collect();
        (0..random.random_range(1..=7)).filter_map(|_| characters.choose(random)).collect()
    };
    match random.random_range(0..7) {
        0 => words = (0..count).map(|_| scribble("abcdefghijklmnopqrstuvwxyzaeiou", random)).collect(),
        1 => words = (0..count.min(4)).map(|_| scribble("!?.,;:#@%&*=+-/()0123456789", random)).collect(),
        2 => words = vec![words.choose(random)?.clone(); count],
        // A few words out of order may still be sound.
        3 if step.split_whitespace().count() >= 8 => {
            words = step.split_whitespace().map(str::to_owned).collect();
            words.shuffle(random);
            words.truncate(20);
        }
        _ => {
            words.retain(|word| word.len() > 2 && word.chars().all(char::is_alphabetic));
            words = words.choose_multiple(random, count).cloned().collect();
        }
    }
    let line = words.join(" ");
    let mut characters = line.chars();
    let sentence = format!("{}{}.", characters.next()?.to_uppercase(), characters.as_str());
    Some(if random.random() { sentence } else { line })
}

fn reworded(step: &str, random: &mut Random) -> Option<String> {
    let steps = [step.to_owned()];
    let alone = ChainText::new("", &steps);
    (0..DRAWS).find_map(|_| match random.random_range(0..8) {
        0 => EditKind::Rephrase.apply(alone, &[], random)?.steps.pop(),
        1 => EditKind::Concise.apply(alone, &[], random)?.steps.pop(),
        2 => Some(format!("{} {step}", PREAMBLES.choose(random)?)),
        3 => Some(format!("{step} {}", CONFIDENT.choose(random)?)),
        4 | 5 => Some(format!("{}{step}", OPENINGS.choose(random)?)),
        _ => {
            let present: Vec<_> = SPELLINGS.iter().filter(|(old, _)| step.contains(old)).collect();
            present.choose(random).map(|(old, new)| step.replace(old, new))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_core::random::random_for;

    fn made(kind: Kind) -> Vec<String> {
        let steps = ["She has 4 * 6 = 24 pens.", "So, 24 - 5 = 19 pens are left, and 19 is the answer."]
            .map(String::from);
        let text = ChainText::new("Ann has 4 packs of 6 pens, and loses 5.", &steps);
        let other = ["The train covers 90 miles before the signal.".to_owned()];
        let made: Vec<String> =
            (0..40).filter_map(|seed| make(kind, text, &other, &mut random_for(seed, "variant"))).collect();
        assert!(made.len() >= 15 && !made.contains(&steps[1]), "{kind:?}: {made:?}");
        made
    }

    #[test]
    fn every_kind_differs_from_the_step() {
        for (kind, _) in KINDS {
            made(kind);
        }
    }

    #[test]
    fn a_wrong_quantity_has_sound_arithmetic_and_is_carried_through_its_step() {
        let made = made(Kind::WrongQuantity);
        assert!(
            made.contains(&"So, 24 - 6 = 18 pens are left, and 18 is the answer.".to_owned()),
            "{made:?}"
        );
        assert!(
            made.iter().flat_map(|step| claims(step)).all(|claim| claim.truth != Truth::False),
            "{made:?}"
        );
    }

    #[test]
    fn a_rewording_keeps_every_number() {
        for step in made(Kind::Reworded) {
            let numbers: Vec<String> =
                quantities(&step).iter().map(|number| number.value.to_string()).collect();
            assert_eq!(numbers, ["24", "5", "19", "19"], "{step}");
        }
    }
}
