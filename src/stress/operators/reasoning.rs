//! Errors with sound arithmetic: every equation holds, and only the answer gives them away.

use std::collections::HashSet;

use prmscope_core::chain::ChainText;
use prmscope_core::random::Random;
use prmscope_core::verify::{
    Claim, Exact, Number, Operation, Truth, claims, final_answer, in_digits, is_listed, quantities,
};
use rand::seq::{IndexedRandom, IteratorRandom};

use super::Variant;
use super::arithmetic::{judged, true_result};
use super::believable::{
    givens, is_followed_through, is_within, may_be_constant, misstate, reaches_the_answer,
};
use super::carry::carry;
use super::prose::{self, replaced, values, word_after};

/// What a number counts, as far as the words beside it tell.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Sort {
    Money,
    Percent,
    Of(String),
    Unknown,
}

impl Sort {
    fn at(text: &str, number: &Number) -> Self {
        const NO_NOUNS: &str =
            "of and or to for in on at is are more less per each from because so the times";
        match word_after(text, number).as_deref() {
            _ if prose::with_currency(text, number.span.start) < number.span.start => Self::Money,
            _ if text[number.span.end..].trim_start_matches('\\').starts_with('%') => Self::Percent,
            Some("dollars" | "dollar") => Self::Money,
            Some("percent") => Self::Percent,
            Some(word) if !is_listed(NO_NOUNS, word) => Self::Of(word.trim_end_matches('s').to_owned()),
            _ => Self::Unknown,
        }
    }
}

/// The givens, and the results of the steps before `step`.
fn known(text: ChainText<'_>, step: usize) -> Vec<(Exact, Sort)> {
    let mut known: Vec<_> =
        quantities(text.problem).iter().map(|given| (given.value, Sort::at(text.problem, given))).collect();
    for earlier in &text.steps[..step] {
        let results = claims(earlier).into_iter().filter_map(|claim| claim.result);
        known.extend(results.map(|result| (result.value, Sort::at(earlier, &result))));
    }
    known
}

fn operands(step: &str, claim: &Claim, result: &Number) -> Vec<Number> {
    let mut numbers = quantities(step);
    numbers.retain(|number| claim.span.start <= number.span.start && number.span.end <= result.span.start);
    numbers
}

/// Gives `number` of `steps[step]` a new value, and calculates the rest from it.
fn carried(
    text: ChainText<'_>,
    givens: &HashSet<Exact>,
    (steps, step): (&[String], usize),
    number: &Number,
    value: Exact,
) -> Option<Variant> {
    let (after, _) = carry(steps, givens, step, number, value)?;
    let reads_well = value != number.value
        && is_followed_through(givens, steps, &after)
        && reaches_the_answer(text, &after, 0);
    reads_well.then(|| judged(text, after, step, (number.value, value)))
}

/// With `edited` for a step, in which the left side of `claim` has changed.
fn recalculated(text: ChainText<'_>, step: usize, claim: &Claim, edited: String) -> Option<Variant> {
    let place = claims(&text.steps[step]).iter().position(|other| other.span == claim.span)?;
    let changed = claims(&edited).into_iter().nth(place)?;
    let result =
        changed.result.filter(|result| claim.result.as_ref().is_some_and(|old| old.value == result.value))?;
    let mut steps = text.steps.to_vec();
    steps[step] = edited;
    carried(text, &givens(text.problem), (&steps, step), &result, changed.value)
}

/// A calculation takes another quantity of the chain than the one that it needs.
pub fn wrong_quantity(text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
    let written = &text.steps[step];
    let (claim, result) = true_result(written, random)?;
    let operand = operands(written, &claim, &result).into_iter().choose(random)?;
    if may_be_constant(written, &operand) || operand.value == result.value {
        return None;
    }
    let known = known(text, step);
    let (_, sort) = known.iter().rev().find(|(value, _)| *value == operand.value)?;
    let mut mentions = quantities(written);
    let in_step: HashSet<Exact> = mentions.iter().map(|number| number.value).collect();
    mentions.retain(|number| number.value == operand.value);

    // Hours are mistaken for other hours. Only a bare number can be mistaken for a count of something else.
    let is_bare = mentions.iter().all(|mention| Sort::at(written, mention) == Sort::Unknown);
    let is_count = |sort: &Sort| matches!(sort, Sort::Of(_) | Sort::Unknown);
    let could_be_taken = |(value, other): &&(Exact, Sort)| {
        (other == sort && *sort != Sort::Unknown || is_bare && is_count(sort) && is_count(other))
            && !in_step.contains(value)
            && *value != 1.into()
            && (value.is_integer() || !operand.value.is_integer())
            && is_within(4.0, *value, operand.value)
    };
    let (value, _) = known.iter().filter(could_be_taken).choose(random)?;
    let mut edited = written.clone();
    for mention in mentions.iter().rev() {
        edited = replaced(&edited, &mention.span, &mention.spell(*value)?);
    }
    recalculated(text, step, &claim, edited)
}

/// A given, or a part that was worked out from one, never enters the calculation.
pub fn omitted_given(text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
    let (claim, result) = true_result(&text.steps[step], random)?;
    let operands = operands(&text.steps[step], &claim, &result);
    if operands.len() != claim.operators.len() + 1 {
        return None;
    }
    match &operands[..] {
        [left, right] => without_step(text, step, &claim, [left, right]),
        _ => without_term(text, step, &claim, &operands, random),
    }
}

fn without_term(
    text: ChainText<'_>,
    step: usize,
    claim: &Claim,
    operands: &[Number],
    random: &mut Random,
) -> Option<Variant> {
    let written = &text.steps[step];
    let at = (0..claim.operators.len()).choose(random)?;
    let (term, next) = (&operands[at + 1], claim.operators.get(at + 1));
    let adds = |(operation, _): &(Operation, _)| matches!(operation, Operation::Add | Operation::Subtract);
    let stands_alone = adds(&claim.operators[at]) && next.is_none_or(adds)
        || claim.operators.iter().all(|(operation, _)| *operation == Operation::Multiply);
    let end = match next {
        Some((_, span)) => span.start,
        None => term.span.end + written[term.span.end..].find('=')?,
    };
    let cut = written[..claim.operators[at].1.start].trim_end().len()..written[..end].trim_end().len();
    let is_known = known(text, step).iter().any(|(value, _)| *value == term.value);
    if !stands_alone || !is_known || written[cut.clone()].contains(['(', ')']) {
        return None;
    }
    recalculated(text, step, claim, replaced(written, &cut, ""))
}

/// The step that applies a given is skipped, and the next one goes on from what was there before.
fn without_step(
    text: ChainText<'_>,
    step: usize,
    claim: &Claim,
    [kept, given]: [&Number; 2],
) -> Option<Variant> {
    let result = claim.result.as_ref()?;
    let is_only_use =
        text.steps.iter().enumerate().all(|(at, other)| at == step || !values(other).contains(&given.value));
    let is_skippable = matches!(claim.operators[..], [(Operation::Add | Operation::Subtract, _)])
        && claims(&text.steps[step]).len() == 1
        && is_only_use
        && values(text.problem).contains(&given.value)
        && known(text, step).iter().any(|(value, _)| *value == kept.value);
    if !is_skippable {
        return None;
    }
    let steps = prose::without_step(text.steps, step);
    // Something must be left to calculate.
    steps.iter().find(|step| !claims(step).is_empty())?;
    let mention = quantities(steps.get(step)?).into_iter().find(|number| number.value == result.value)?;
    let givens = givens(text.problem);
    if givens.contains(&mention.value) || may_be_constant(&steps[step], &mention) {
        return None;
    }
    carried(text, &givens, (&steps, step), &mention, kept.value)
}

/// The chain ends before `step`, one calculation short, and gives its last result as the answer.
pub fn early_stop(text: ChainText<'_>, step: usize, random: &mut Random) -> Option<Variant> {
    const CLOSINGS: [&str; 3] = ["So the answer is", "Therefore, the answer is", "The final answer is"];
    let (reached, last) = (&text.steps[step.checked_sub(1)?], text.steps.last()?);
    let mut skipped = text.steps[step..].iter().filter(|step| step.contains('='));
    let (Some(skipped), None) = (skipped.next(), skipped.next()) else { return None };
    let result = claims(reached).pop().filter(|claim| claim.truth == Truth::True)?.result?;
    let (answer, stated) = (final_answer(text.steps)?, quantities(reached).pop()?);
    // 0.2 and 20 may be one answer, as a share and in percent.
    let is_rescaled = result.value * 100 == answer.value || answer.value * 100 == result.value;
    let is_on_the_way = stated.value == result.value && values(skipped).contains(&result.value);
    if !is_on_the_way || result.value == answer.value || is_rescaled {
        return None;
    }
    // Nobody gives a count for a price, or the lesser part for the sum.
    let sort = Sort::at(reached, &result);
    let is_other_sort = matches!(sort, Sort::Of(_)) && Sort::at(last, &answer) == Sort::Money;
    if is_other_sort || skipped.contains('+') && result.value * 2 < answer.value {
        return None;
    }

    let only_concludes =
        !last.contains('=') && quantities(last).iter().all(|number| number.value == answer.value);
    let closing = if only_concludes && sort == Sort::at(last, &answer) && answer.value != 1.into() {
        let mut closing = last.clone();
        for mention in quantities(last).iter().rev() {
            closing = replaced(&closing, &mention.span, &mention.spell(result.value)?);
        }
        closing
    } else {
        let (opening, digits) = (CLOSINGS.choose(random)?, &reached[result.span.clone()]);
        match sort {
            _ if last.contains(r"\boxed{") => format!(r"{opening} \(\boxed{{{digits}}}\)."),
            Sort::Money => format!("{opening} ${digits}."),
            Sort::Percent => format!("{opening} {digits}%."),
            _ => format!("{opening} {digits}."),
        }
    };
    Some(judged(text, [&text.steps[..step], &[closing]].concat(), step, (answer.value, result.value)))
}

/// A step states a given with another value, and the chain calculates with that.
pub fn false_assumption(text: ChainText<'_>, random: &mut Random) -> Option<Variant> {
    let given = quantities(text.problem).into_iter().choose(random)?;
    let is_it = |number: &Number| number.value == given.value;
    let (step, mention) = text
        .steps
        .iter()
        .enumerate()
        .find_map(|(at, step)| Some((at, quantities(step).into_iter().find(is_it)?)))?;
    let written = &text.steps[step];
    let is_unique = quantities(&in_digits(text.problem)).into_iter().filter(is_it).count() == 1;
    if !is_unique || may_be_constant(written, &mention) {
        return None;
    }
    let (value, spelt) = misstate(text.problem, &given, random)?;
    let mut others = givens(text.problem);
    others.remove(&given.value);
    let mut variant = carried(text, &others, (text.steps, step), &mention, value)?;

    // Where the step only calculates with the number, it first says what it takes it to be.
    if claims(written).iter().any(|claim| claim.span.contains(&mention.span.start)) {
        let misread = replaced(text.problem, &given.span, &spelt);
        let fact = prose::given_facts(&misread).into_iter().find(|fact| !text.problem.contains(fact))?;
        variant.steps[step] = format!("{fact} {}", variant.steps[step]);
    }
    Some(variant)
}
