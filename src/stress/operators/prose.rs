//! What the operators need to know of the words around the numbers.

use std::collections::HashSet;
use std::ops::Range;

use prmscope_core::text::{latex, pieces};
use prmscope_core::verify::{Exact, Number, is_listed, quantities};

pub const ORDINALS: [&str; 8] = ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth"];
const SEQUELS: [&str; 6] = ["Next", "Now", "Then", "Finally", "Lastly", "And"];
const CONCLUDING: [&str; 5] = ["Therefore", "Thus", "So", "Hence", "Consequently"];

pub fn replaced(text: &str, span: &Range<usize>, new: &str) -> String {
    [&text[..span.start], new, &text[span.end..]].concat()
}

pub fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

pub fn values(text: &str) -> HashSet<Exact> {
    quantities(text).iter().map(|number| number.value).collect()
}

/// The words of a text, in lower case.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphabetic() && c != '\'')
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

pub fn first_word(text: &str) -> String {
    words(text).next().unwrap_or_default()
}

pub fn has_any(text: &str, list: &str) -> bool {
    words(text).any(|word| is_listed(list, &word))
}

/// The word straight after a number, even from within `\text{…}`.
pub fn word_after(text: &str, number: &Number) -> Option<String> {
    let mut rest = &text[number.span.end..];
    while let Some(shorter) =
        [" ", r"\,", r"\)", r"\text{", "**"].iter().find_map(|mark| rest.strip_prefix(mark))
    {
        rest = shorter;
    }
    rest.starts_with(char::is_alphabetic).then(|| first_word(rest)).filter(|word| word.len() > 1)
}

/// Leaves a variable such as `x` as it is.
pub fn capitalised(text: &str) -> String {
    let word = text.split([' ', ',', '\'', '-']).next().unwrap_or_default();
    let is_word = word.chars().all(|c| c.is_ascii_alphabetic()) && (word.len() > 1 || text.starts_with("a "));
    if is_word { text[..1].to_uppercase() + &text[1..] } else { text.to_owned() }
}

/// The connective that opens a step, and the rest.
fn split_opening<'a>(step: &'a str, connectives: &[&'static str]) -> Option<(&'static str, &'a str)> {
    connectives.iter().find_map(|&word| {
        let rest = step.strip_prefix(word)?;
        // "First prize" and "Next year" are no connectives.
        let needs_comma = ORDINALS.contains(&word) || word == "Next" || word == "Now";
        let after_space = rest.strip_prefix(' ').filter(|rest| !needs_comma && !rest.starts_with("far"));
        Some((word, rest.strip_prefix(", ").or(after_space)?))
    })
}

/// A word such as "Second" or "Next", which tells the step's place in the chain.
pub fn place_marker(step: &str) -> Option<&'static str> {
    split_opening(step, &ORDINALS).or_else(|| split_opening(step, &SEQUELS)).map(|(word, _)| word)
}

pub fn draws_a_conclusion(step: &str) -> bool {
    split_opening(step, &CONCLUDING).is_some()
}

pub fn without_connective(step: &str) -> String {
    let split = [&ORDINALS[..], &SEQUELS, &CONCLUDING].iter().find_map(|list| split_opening(step, list));
    split.map_or(step.to_owned(), |(_, rest)| capitalised(rest))
}

/// Takes a step out, and leaves no gap in "First, Second" or "Step 1, Step 2" and no "Next" with nothing before it.
pub fn without_step(steps: &[String], removed: usize) -> Vec<String> {
    let mut kept = steps.to_vec();
    let gone = kept.remove(removed);
    let was_numbered = ORDINALS.iter().any(|ordinal| gone.contains(&format!("{ordinal}, ")));
    for step in kept.iter_mut().skip(removed).filter(|_| was_numbered) {
        if let Some(pair) = ORDINALS.windows(2).find(|pair| place_marker(step) == Some(pair[1])) {
            *step = step.replacen(pair[1], pair[0], 1);
        }
    }
    if gone.trim_start_matches(['*', '#', ' ']).starts_with("Step ") {
        for step in &mut kept[removed..] {
            let heading = step.find("Step ").filter(|&at| at < 8);
            if let Some(number) = heading.and_then(|at| Number::at(step, at + "Step ".len()))
                && let Some(lower) = number.spell(number.value - 1)
            {
                *step = replaced(step, &number.span, &lower);
            }
        }
    }
    let was_first = !steps[..removed].iter().any(|step| step.contains('='));
    if let Some(next) = kept.get_mut(removed).filter(|next| was_first && place_marker(next) != Some("First"))
    {
        *next = without_connective(next);
    }
    kept
}

/// One text after another, with the full stop that the first may lack.
pub fn joined(first: &str, second: &str) -> String {
    let first = first.trim_end();
    let ends_block = first.ends_with(r"\]") || first.ends_with("$$");
    let is_ended =
        ends_block || first.is_empty() || first.trim_end_matches('*').ends_with(['.', '!', '?', ':', '。']);
    let space = if ends_block || second.starts_with(['-', '*', '#']) { '\n' } else { ' ' };
    format!("{first}{}{space}{second}", if is_ended { "" } else { "." })
}

/// The problem's sentences that give a number and can be quoted alone.
pub fn given_facts(problem: &str) -> Vec<&str> {
    const LEANING: &str =
        "if but and so however it this that these of calculate find determine assuming what how";
    let stands_alone = |sentence: &&str| {
        sentence.starts_with(char::is_uppercase)
            && sentence.ends_with('.')
            && !sentence.contains(['\\', '='])
            && !quantities(sentence).is_empty()
            && words(sentence).count() <= 30
            && !is_listed(LEANING, &first_word(sentence))
            && !has_any(sentence, "then also now them")
    };
    pieces::sentences(problem).into_iter().map(|range| &problem[range]).filter(stands_alone).collect()
}

/// Whether byte `at` lies between LaTeX's delimiters, or in a box.
pub fn is_in_formula(text: &str, at: usize) -> bool {
    let mut read = 0;
    while let Some(offset) = text.get(read..at).and_then(|unread| unread.find(['$', '\\'])) {
        let rest = &text[read + offset..];
        let after = match latex::formula(rest) {
            Some((_, after)) => after,
            None if rest.starts_with(r"\boxed{") => rest.split_once('}').map_or("", |(_, after)| after),
            None => rest.strip_prefix(r"\$").unwrap_or(&rest[1..]),
        };
        read = text.len() - after.len();
    }
    read > at
}

/// Where a number or an equation starts, with its dollar sign if it has one.
pub fn with_currency(text: &str, start: usize) -> usize {
    let before = &text[..start];
    let money = before.strip_suffix('$').filter(|_| !is_in_formula(text, start));
    before.strip_suffix(r"\$").or(money).map_or(start, str::len)
}
