//! Tables that were saved by column, as rows under a header, or with a column for each step.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::trees::PATH_STEPS;
use super::unfold::{KEY, at, at_mut, check_copies, put};
use crate::{Fields, loose};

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

/// Objects with the same keys become lists in one order, and the keys a list beside them.
pub fn maps_as_lists(mut fields: Fields, paths: &[String]) -> Fields {
    let Some(Value::Object(first)) = paths.first().and_then(|path| at(&fields, path)) else { return fields };
    let keys: Vec<String> = first.keys().cloned().collect();
    for path in paths {
        if let Some(map) = at_mut(&mut fields, path).filter(|map| map.is_object()) {
            *map = keys.iter().map(|key| map[key].take()).collect();
        }
    }
    fields.entry(KEY).or_insert(keys.into());
    fields
}

/// The lists under `inner` in each of the objects of `list` become one. The objects' other fields become lists.
pub fn join_sections(mut fields: Fields, list: &str, inner: &str) -> Fields {
    let Some(Value::Array(sections)) = at_mut(&mut fields, list) else { return fields };
    let mut joined = Fields::new();
    for (key, value) in sections.iter_mut().filter_map(Value::as_object_mut).flatten() {
        let Value::Array(all) = joined.entry(key).or_insert(Value::Array(Vec::new())) else { continue };
        match value.take() {
            Value::Array(steps) if key == inner => all.extend(steps),
            Value::Null if key == inner => {}
            other => all.push(other),
        }
    }
    put(&mut fields, list, joined.into());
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

/// `step_12` is `step_` and 12, and so is `step_twelve`.
pub fn numbered(key: &str) -> Option<(&str, usize)> {
    const NUMBERS: &str =
        "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen";
    let (stem, last) = key.split_at(key.rfind(['_', ' ']).map_or(0, |at| at + 1));
    if let Some(place) = NUMBERS.split(' ').position(|word| word.eq_ignore_ascii_case(last)) {
        return Some((stem, place + 1));
    }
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
    let name = stem.trim_end_matches(|c: char| !c.is_alphanumeric());
    if within.is_empty() && name.is_empty() {
        return with_nodes(fields, entries.into_iter().map(|(_, node)| node).collect());
    }
    let list: Value = entries.into_iter().map(|(_, value)| value).collect();
    if object.is_empty() && !within.is_empty() {
        put(&mut fields, within, list);
    } else {
        object.insert(name.to_owned(), list);
    }
    fields
}

/// A first node that has texts under other keys than the next is the root, and says what the chain is about.
fn with_nodes(mut fields: Fields, mut nodes: Vec<Value>) -> Fields {
    if let [Value::Object(first), Value::Object(second), ..] = &mut nodes[..]
        && second.iter().any(|(key, value)| value.is_string() && !first.contains_key(key))
    {
        fields.append(first);
        nodes.remove(0);
    }
    fields.insert(PATH_STEPS.to_owned(), nodes.into());
    fields
}
