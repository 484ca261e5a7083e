//! What a file itself shows about where its steps count from: a quoted wrong step, or where an edit first differs.

use std::collections::BTreeMap;
use std::sync::Arc;

use prmscope_core::chain::Chain;

use super::names::Name;
use crate::Fields;
use crate::draft::{Draft, Mark};
use crate::reading::Reading;
use crate::reading::columns::Form;

/// A shorter text may stand in a step by chance.
const SHORTEST_QUOTE: usize = 10;

/// States the base of each field of labels on which one kind of witness agrees.
pub fn settle_bases(reading: &mut Reading, sample: &[&Fields]) {
    let is_open =
        |form: &Form| matches!(form, Form::Marks(it) if it.stated_base.is_none() && !it.is_prediction);
    if !reading.columns.fields.iter().any(|field| is_open(&field.form)) {
        return;
    }
    let drafts: Vec<Draft> =
        sample.iter().flat_map(|&it| reading.drafts(it.clone(), None)).flatten().collect();
    for field in reading.columns.fields.iter_mut().filter(|field| is_open(&field.form)) {
        if let (Some(base), Form::Marks(marks)) = (base_shown(&drafts, &field.path), &mut field.form) {
            Arc::make_mut(marks).stated_base = Some(base);
        }
    }
}

pub fn base_shown(drafts: &[Draft], path: &str) -> Option<u8> {
    // For each witness, by how much the label exceeds the place that it shows.
    let (mut excesses, mut marked) = (BTreeMap::<&str, Vec<i64>>::new(), 0);
    for (place, Draft { chain, pending }) in drafts.iter().enumerate() {
        let number =
            pending.marks.iter().filter(|(field, _)| field.path == path).find_map(|(_, mark)| match mark {
                Mark::FirstError(number @ 0..) => Some(*number),
                Mark::WrongSteps(numbers) => numbers.iter().copied().min(),
                _ => None,
            });
        let Some(number) = number else { continue };
        marked += 1;
        let parent = drafts[..place].last().filter(|_| chain.edit.is_some());
        let first_change =
            parent.and_then(|it| it.chain.steps.iter().zip(&chain.steps).position(|(old, new)| old != new));
        for (witness, step) in first_change.map(|step| ("", step)).into_iter().chain(quoted_steps(chain)) {
            excesses.entry(witness).or_default().push(number - step as i64);
        }
    }
    let shows = |excesses: &Vec<i64>, base: u8| {
        let agreeing = excesses.iter().filter(|&&excess| excess == i64::from(base)).count();
        agreeing * 2 >= marked && agreeing * 5 >= excesses.len() * 4
    };
    let bases: Vec<u8> = (0..=1).filter(|&base| excesses.values().any(|it| shows(it, base))).collect();
    if let [only] = bases[..] { Some(only) } else { None }
}

/// Each field that quotes one step, with that step's place.
fn quoted_steps(chain: &Chain) -> impl Iterator<Item = (&str, usize)> {
    chain.fields.iter().filter_map(|(key, value)| {
        let quote = value.as_str().map(str::trim).filter(|quote| quote.len() >= SHORTEST_QUOTE)?;
        let mut quoted = chain.steps.iter().enumerate().filter(|(_, step)| step.contains(quote));
        let (step, _) = quoted.next().filter(|_| quoted.next().is_none())?;
        (!Name::new("", key).has("correct last previous prev before next")).then_some((key, step))
    })
}
