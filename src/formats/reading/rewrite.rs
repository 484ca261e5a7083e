//! Carrying out an unfolding on one row.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::tape::Part;
use super::unfold::{KEY, Side, Unfold, UnfoldedRecord, at, at_mut, inheritance, put, take};
use super::{prefix, tables, trees, turns};
use crate::{Fields, loose};

impl Unfold {
    pub fn apply(
        &self,
        UnfoldedRecord { mut fields, is_edit }: UnfoldedRecord,
    ) -> Result<Vec<UnfoldedRecord>> {
        let rows = match self {
            Self::Parse(paths) => {
                for path in paths {
                    if let Some(value) = at_mut(&mut fields, path)
                        && let Some(parsed) = value.as_str().and_then(loose::parse_literal)
                    {
                        *value = parsed;
                    }
                }
                vec![fields]
            }
            Self::Merge(path) => {
                for step in at_mut(&mut fields, path).and_then(Value::as_array_mut).into_iter().flatten() {
                    if let Some(parts) = step.as_array() {
                        *step = parts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ").into();
                    }
                }
                vec![fields]
            }
            Self::TurnCounter { counter, name, .. } => {
                if let Some(count) = fields.shift_remove(counter) {
                    fields.insert((*name).to_owned(), count);
                }
                vec![fields]
            }
            Self::Transpose => tables::transpose(&fields),
            Self::UnderHeader => tables::under_header(fields)?,
            Self::Link { nodes, id, parent } => vec![trees::link(fields, nodes, id, parent.as_deref())?],
            Self::Maps(paths) => vec![tables::maps_as_lists(fields, paths)],
            Self::Sections { list, inner } => vec![tables::join_sections(fields, list, inner)],
            Self::Nest(path) => vec![trees::nest(fields, path)?],
            Self::Continue { prefix, rest, next_step } => {
                vec![prefix::continued(fields, prefix, rest, next_step.as_ref())]
            }
            Self::Echo { text, problem } => vec![prefix::without_echo(fields, text, problem)],
            Self::Siblings(keys) => {
                let siblings: Fields = keys.iter().filter_map(|key| fields.shift_remove_entry(key)).collect();
                fields.insert(KEY.to_owned(), siblings.into());
                split_keyed(fields, KEY)?
            }
            Self::Numbered { within, stem } => vec![tables::gather_numbered(fields, within, stem)],
            Self::Split { list, parallel } => split(fields, list, parallel)?,
            Self::Keyed(path) => split_keyed(fields, path)?,
            Self::Tree { root, children, text } => {
                trees::paths_of_tree(fields, root, children, text.as_deref())?
            }
            Self::Turns { list, form, keyed } => vec![turns::read(fields, list, *form, keyed)],
            Self::Calls { list, result } => vec![turns::of_calls(fields, list, result.as_deref())],
            Self::Exchange { given, added, chat } => {
                vec![turns::join_exchange(fields, given, added.as_deref(), chat)]
            }
            Self::Tuples { list, keys } => {
                for entry in at_mut(&mut fields, list).and_then(Value::as_array_mut).into_iter().flatten() {
                    if let Value::Array(values) = entry {
                        *entry = keys.iter().cloned().zip(values.drain(..)).collect();
                    }
                }
                vec![fields]
            }
            Self::Rivals { descriptor, sides, parallel } => rivals(fields, descriptor, sides, parallel),
            Self::Pair { before, after, of_edit } => {
                let own = [before, after].map(|side| take_side(&mut fields, side));
                let [mut parent, child] =
                    own.map(|own| fields.clone().into_iter().chain(own).collect::<Fields>());
                parent.retain(|key, _| !of_edit.contains(key));
                let mut rows = vec![UnfoldedRecord { fields: parent, is_edit }];
                // An edit that failed leaves no child.
                if after.iter().any(|(_, name)| child.get(name).is_some_and(|value| !loose::is_absent(value)))
                {
                    rows.push(UnfoldedRecord { fields: child, is_edit: true });
                }
                return Ok(rows);
            }
        };
        Ok(rows.into_iter().map(|fields| UnfoldedRecord { fields, is_edit }).collect())
    }
}

fn rivals(
    mut fields: Fields,
    descriptor: &str,
    sides: &[(String, Side)],
    parallel: &[String],
) -> Vec<Fields> {
    let own: Vec<Fields> = sides.iter().map(|(_, side)| take_side(&mut fields, side)).collect();
    let record = Part::of(&fields);
    let mut rows = Vec::with_capacity(sides.len());
    for (place, ((name, _), own)) in sides.iter().zip(own).enumerate() {
        let mut row: Fields = fields.clone().into_iter().chain(own).collect();
        row.insert(descriptor.to_owned(), name.as_str().into());
        for path in parallel {
            let entry = record.json().select(&format!("{path}.{place}"));
            // What was picked from a list of objects gets a field of its own.
            let own = if at(&row, path).is_some() { path.clone() } else { path.replace('.', "_") };
            put(&mut row, &own, entry.map(|entry| entry.json().value()).unwrap_or_default());
        }
        rows.push(row);
    }
    rows
}

/// Its fields, under their plain names.
fn take_side(fields: &mut Fields, side: &Side) -> Fields {
    side.iter().filter_map(|(key, plain)| Some((plain.clone(), fields.shift_remove(key)?))).collect()
}

/// An object's fields take the place of those of the same names; anything else goes where its list was.
fn with_entry(mut row: Fields, list: &str, entry: Value) -> Fields {
    match entry {
        Value::Object(own) => {
            row.shift_remove(list);
            for (key, value) in own {
                if let Some(outer) = row.insert(key.clone(), value)
                    && outer != row[&key]
                    && !outer.is_null()
                {
                    row.insert(format!("parent_{key}"), outer);
                }
            }
        }
        other => put(&mut row, list, other),
    }
    row
}

fn split(mut fields: Fields, list: &str, parallel: &[String]) -> Result<Vec<Fields>> {
    if !at(&fields, list).is_some_and(Value::is_array) {
        return Ok(vec![fields]);
    }
    let mut entries_of = |path: &str| match take(&mut fields, path) {
        Value::Array(entries) => entries,
        _ => Vec::new(),
    };
    let entries = entries_of(list);
    let mut others = Vec::new();
    for path in parallel {
        let other = entries_of(path);
        ensure!(
            other.is_empty() || other.len() == entries.len(),
            "`{path}` has {} entries for the {} of `{list}`",
            other.len(),
            entries.len()
        );
        others.push((path, other.into_iter()));
    }
    ensure!(!entries.is_empty(), "`{list}` is empty");
    let shared = inheritance(fields, entries.len())?;
    let mut rows = Vec::with_capacity(entries.len());
    for entry in entries {
        let mut row = shared.clone();
        for (path, other) in &mut others {
            put(&mut row, path, other.next().unwrap_or_default());
        }
        rows.push(with_entry(row, list, entry));
    }
    Ok(rows)
}

fn split_keyed(mut fields: Fields, path: &str) -> Result<Vec<Fields>> {
    let Value::Object(collection) = take(&mut fields, path) else { return Ok(vec![fields]) };
    let mut entries = Vec::new();
    for (key, value) in collection {
        match value {
            Value::Array(items) => entries.extend(items.into_iter().map(|item| (key.clone(), item))),
            Value::Object(_) => entries.push((key, value)),
            other => _ = fields.insert(key, other),
        }
    }
    let shared = inheritance(fields, entries.len())?;
    let mut rows = Vec::with_capacity(entries.len());
    for (key, entry) in entries {
        let row = with_entry(shared.clone(), path, Fields::from_iter([(KEY.to_owned(), key.into())]).into());
        rows.push(with_entry(row, if path.is_empty() { "value" } else { path }, entry));
    }
    Ok(rows)
}
