//! Tables that were saved by column, as rows under a header, or with a column for each step.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::names::{self, Name};
use super::nesting::Nesting;
use super::ratings::Rating;
use super::steps::{self, ENOUGH};
use super::survey::{Column, Leaf};
use super::tape::Part;
use super::unfold::{KEY, Unfold, at, at_mut, check_copies, put};
use crate::roles::Role;
use crate::{Fields, loose};

impl Nesting<'_, '_> {
    pub fn transposed(&self) -> Option<Unfold> {
        let [record] = self.rows else { return None };
        let columns: Vec<&Fields> = record.values().map(Value::as_object).collect::<Option<_>>()?;
        let first = columns.first()?;
        let has_same_keys = columns
            .iter()
            .all(|column| column.len() == first.len() && first.keys().all(|key| column.contains_key(key)));
        let names_a_part =
            |key: &String| Role::of(key).is_some() || steps::name_merit(&Name::new("", key)) >= ENOUGH;
        (has_same_keys && record.keys().any(names_a_part) && !first.keys().any(|key| Role::of(key).is_some()))
            .then_some(Unfold::Transpose)
    }

    /// As pandas' `orient="split"` and Weights & Biases write a table.
    pub fn under_header(&self) -> Option<Unfold> {
        let has_header = self.survey.column("columns")?.is(1, Leaf::Text);
        (has_header && self.survey.column("data")?.shape.depth >= 2).then_some(Unfold::UnderHeader)
    }

    /// As `cell_x` and `cell_y`, or as one text such as `(3, 4)`.
    pub fn cell_in_columns(&self) -> Option<Unfold> {
        self.columns()
            .find(|column| Role::Objective.rank(&column.path).is_some() && column.is(0, Leaf::Number))?;
        if self.survey.column(Role::Cell.name()).is_some_and(|cell| cell.shape.depth > 0) {
            return None;
        }
        let is_part = |column: &&Column<'_>| {
            let holds_places = column.values().all(|value| !places_in(&value.value()).is_empty());
            column.name.has("cell bin niche")
                && !column.name.has("n num count total")
                && !column.name.says("bins")
                && !column.path.contains('.')
                && column.shape.depth == 0
                && holds_places
        };
        let parts: Vec<&Column<'_>> = self.columns().filter(is_part).collect();
        let axes: usize = parts
            .iter()
            .filter_map(|part| part.values().next())
            .map(|value| places_in(&value.value()).len())
            .sum();
        let mut keys: Vec<String> = parts.iter().map(|part| part.path.clone()).collect();
        keys.sort();
        (axes > 1).then_some(Unfold::Cell(keys))
    }

    pub fn numbered(&self) -> Option<Unfold> {
        let objects =
            self.columns().filter(|column| column.is(0, Leaf::Object)).map(|column| column.path.as_str());
        for within in std::iter::once("").chain(objects) {
            let mut stems = BTreeMap::<&str, (BTreeSet<usize>, bool)>::new();
            for &row in self.rows {
                let object =
                    if within.is_empty() { Some(row) } else { at(row, within).and_then(Value::as_object) };
                let laid_out = object.map(Part::of);
                for ((key, _), (_, value)) in
                    object.into_iter().flatten().zip(laid_out.iter().flat_map(|it| it.json().entries()))
                {
                    if let Some((stem, number)) = numbered(key) {
                        let (numbers, holds_more) = stems.entry(stem).or_default();
                        numbers.insert(number);
                        *holds_more |= Rating::of(value).is_none();
                    }
                }
            }
            for (stem, (numbers, holds_more)) in stems {
                let is_run = numbers.len() > 1
                    && numbers.first() <= Some(&1)
                    && numbers.iter().zip(numbers.iter().skip(1)).all(|(one, next)| one + 1 == *next);
                let name = Name::new("", stem);
                // Labels under the numbers of their steps may leave some out, so they stay as they are.
                let is_list = match within {
                    "" => {
                        name.word_count() <= 2
                            && (name.has("step score reward label response completion")
                                && !name.has(names::QUANTITY))
                    }
                    _ => holds_more && (stem.is_empty() || name.has_only(names::STEP)),
                };
                if is_run && is_list {
                    return Some(Unfold::Numbered { within: within.to_owned(), stem: stem.to_owned() });
                }
            }
        }
        None
    }
}

pub fn transpose(columns: &Fields) -> Vec<Fields> {
    let keys = columns.values().filter_map(Value::as_object).max_by_key(|column| column.len());
    let mut rows = Vec::new();
    for key in keys.into_iter().flat_map(Fields::keys) {
        let mut row: Fields =
            columns.iter().map(|(name, column)| (name.clone(), column[key].clone())).collect();
        row.entry(KEY).or_insert_with(|| key.as_str().into());
        rows.push(row);
    }
    rows
}

/// None unless it is nothing but whole numbers.
fn places_in(value: &Value) -> Vec<u64> {
    let Some(text) = value.as_str() else {
        return loose::index(value.clone()).into_iter().map(|place| place as u64).collect();
    };
    let places = text.split(|c: char| "()[], _-".contains(c)).filter(|place| !place.is_empty());
    places.map(|place| place.parse().ok()).collect::<Option<_>>().unwrap_or_default()
}

pub fn gather_cell(mut fields: Fields, keys: &[String]) -> Fields {
    let cell: Vec<u64> =
        keys.iter().filter_map(|key| fields.shift_remove(key)).flat_map(|value| places_in(&value)).collect();
    fields.insert(Role::Cell.name().to_owned(), cell.into());
    fields
}

pub fn under_header(mut table: Fields) -> Result<Vec<Fields>> {
    let names = loose::require(&mut table, "columns", loose::list(loose::text))?;
    let rows = loose::require(&mut table, "data", loose::list(loose::list(Ok)))?;
    check_copies(names.iter().map(String::len).sum::<usize>().saturating_mul(rows.len()))?;
    let mut records = Vec::with_capacity(rows.len());
    for (number, row) in (1..).zip(rows) {
        ensure!(
            row.len() == names.len(),
            "row {number} of `data` has {} values for {} columns",
            row.len(),
            names.len()
        );
        records.push(names.iter().cloned().zip(row).collect());
    }
    Ok(records)
}

/// `step_12` is `step_` and 12.
fn numbered(key: &str) -> Option<(&str, usize)> {
    let stem = key.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((stem, key[stem.len()..].parse().ok()?))
}

pub fn gather_numbered(mut fields: Fields, within: &str, stem: &str) -> Fields {
    let object = if within.is_empty() {
        Some(&mut fields)
    } else {
        at_mut(&mut fields, within).and_then(Value::as_object_mut)
    };
    let Some(object) = object else { return fields };
    let mut entries = Vec::new();
    object.retain(|key, value| match numbered(key) {
        Some((own, number)) if own == stem => {
            entries.push((number, value.take()));
            false
        }
        Some(_) | None => true,
    });
    entries.sort_by_key(|(number, _)| *number);
    // A table has as many columns as its longest chain has steps.
    while entries.pop_if(|(_, value)| loose::is_absent(value)).is_some() {}
    let list: Value = entries.into_iter().map(|(_, value)| value).collect();
    if object.is_empty() && !within.is_empty() {
        put(&mut fields, within, list);
    } else {
        object.insert(stem.trim_end_matches(|c: char| !c.is_alphanumeric()).to_owned(), list);
    }
    fields
}
