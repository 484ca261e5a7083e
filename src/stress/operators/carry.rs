//! Following a changed number through the rest of a chain.

use std::collections::{HashMap, HashSet};

use prmscope_core::verify::{EqualsSign, Exact, Number, Truth, Working, quantities};

/// Gives `result` a new value, follows it through the rest of the chain, and counts its uses.
/// Declines where a later number could be this result or a given of the same value.
pub fn carry(
    before: &[String],
    givens: &HashSet<Exact>,
    first_step: usize,
    result: &Number,
    value: Exact,
) -> Option<(Vec<String>, usize)> {
    let mut steps = before[..first_step].to_vec();
    let mut changes = HashMap::<Exact, Exact>::new();
    let mut uses = 0;
    for (index, step) in before.iter().enumerate().skip(first_step) {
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
