//! Terms from fields and descriptors: each value, and bounds on each number.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::evidence::LEAST_PROBLEMS;
use super::table::{Kind, StepRow, Term};
use crate::analysis::descriptor::{Descriptor, DescriptorValue};
use crate::analysis::filter::{self, Filter};
use crate::analysis::{View, stats};
use crate::chain::{CRITIQUE, LOGGED_VERDICTS};
use crate::text::numbers::compact;

const QUANTILES: [f64; 9] = [0.03, 0.1, 0.25, 0.375, 0.5, 0.625, 0.75, 0.9, 0.97];
/// A number with no more values than this has a term for each, and a bound after each.
const MOST_DISTINCT: usize = 16;
/// A longer value is running text.
const MOST_BYTES: usize = 200;
const SPOT_CHECKS: usize = 12;

pub fn terms(view: &View, rows: &[StepRow], is_correct: bool) -> Vec<Term> {
    let mut descriptors = Descriptor::available(&view.run);
    // The verifier is the slowest to read, and has little to say of the many correct steps.
    if !is_correct {
        descriptors.push(Descriptor::Equation);
    }
    // A scorer's own verdicts would explain its failures perfectly.
    descriptors
        .retain(|it| !matches!(it, Descriptor::Field(key) if key == CRITIQUE || key == LOGGED_VERDICTS));
    descriptors.par_iter().flat_map_iter(|descriptor| terms_of(descriptor, view, rows)).collect()
}

fn terms_of(descriptor: &Descriptor, view: &View, rows: &[StepRow]) -> Vec<Term> {
    let key = descriptor.term_key(&view.run);
    let read = |row: &StepRow| match descriptor {
        Descriptor::FinalAnswer => {
            view.chain(row.chain).correct.map(|right| DescriptorValue::Category(right.to_string().into()))
        }
        _ => descriptor.read(view, row.chain, Some(row.step)),
    };
    let readings: Vec<Option<DescriptorValue<'_>>> = rows.par_iter().map(read).collect();
    let number = |reading: &Option<DescriptorValue<'_>>| match reading.as_ref()? {
        DescriptorValue::Number(number) => Some(*number),
        DescriptorValue::Category(text) => text.parse().ok(),
    };
    let numbers: Vec<Option<f64>> = readings.iter().map(number).collect();
    let mut sorted: Vec<f64> = numbers.iter().flatten().copied().filter(|it| it.is_finite()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let mut distinct = sorted.clone();
    distinct.dedup();
    let has_few = distinct.len() <= MOST_DISTINCT;
    let is_amount = descriptor.unit().is_some() || descriptor.varies_by_step();

    // By the value in lower case, as the filter compares them.
    let mut values: BTreeMap<String, Term> = BTreeMap::new();
    for (row, reading) in (0..).zip(&readings) {
        let value = match reading {
            Some(DescriptorValue::Category(text)) if text.len() <= MOST_BYTES => text.clone(),
            Some(DescriptorValue::Number(number)) if has_few || !is_amount && number.fract() == 0.0 => {
                number.to_string().into()
            }
            _ => continue,
        };
        let new = || Term {
            filter: filter::term(&key, &value),
            kind: Kind::Value { key: key.clone() },
            rows: Vec::new(),
        };
        values.entry(value.to_lowercase()).or_insert_with(new).rows.push(row);
    }
    let mut terms: Vec<Term> = values.into_values().collect();

    for bound in if has_few { distinct } else { round_quantiles(&sorted) } {
        for (sign, holds) in [(">", f64::gt as fn(&f64, &f64) -> bool), ("<=", f64::le)] {
            let within =
                (0..).zip(&numbers).filter(|(_, number)| number.is_some_and(|it| holds(&it, &bound)));
            let side = filter::quoted(&key) + sign;
            terms.push(Term {
                filter: format!("{side}{bound}"),
                kind: Kind::Bound { side },
                rows: within.map(|(row, _)| row).collect(),
            });
        }
    }
    terms.retain(|term| {
        let problem = |row: &u32| rows[*row as usize].problem;
        term.rows.chunk_by(|a, b| problem(a) == problem(b)).count() >= 2 * LEAST_PROBLEMS
            && is_understood(term, view, rows)
    });
    terms
}

/// Fractions are cut to three digits, so that a filter can be read.
fn round_quantiles(sorted: &[f64]) -> Vec<f64> {
    let round =
        |value: f64| if value.fract() == 0.0 { value } else { compact(value).parse().unwrap_or(value) };
    let mut bounds: Vec<f64> =
        QUANTILES.iter().filter_map(|&share| stats::quantile(sorted, share)).map(round).collect();
    bounds.dedup();
    bounds
}

/// A filter cannot reach a field that has the name of a computed one, such as `min`.
fn is_understood(term: &Term, view: &View, rows: &[StepRow]) -> bool {
    let Ok(filter) = Filter::parse(&term.filter, &view.run) else { return false };
    let spread = (0..rows.len() as u32).step_by(rows.len() / SPOT_CHECKS + 1);
    spread.chain(term.rows.first().copied()).all(|number| {
        let row = rows[number as usize];
        filter.keeps(view, row.chain, Some(row.step)) == term.rows.binary_search(&number).is_ok()
    })
}

/// One filter for several values of one descriptor.
pub fn any_of(filters: &[&str]) -> String {
    let [first, others @ ..] = filters else { return String::new() };
    if others.is_empty() {
        return (*first).to_owned();
    }
    // A list cannot hold quotes.
    if filters.iter().any(|filter| filter.contains(['"', '\'', '~'])) {
        return format!("({})", filters.join(" OR "));
    }
    let values = others.iter().filter_map(|filter| Some(filter.split_once('=')?.1));
    std::iter::once(*first).chain(values).collect::<Vec<_>>().join(",")
}
