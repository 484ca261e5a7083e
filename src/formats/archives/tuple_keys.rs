//! Home-made archives: JSON objects whose keys are cells as Python prints them, such as `"(9, 0)"` or
//! `"('Travel', 'Formal')"`. Several such maps side by side each hold one thing about every cell.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use prmscope_core::chain::{Archive, ArchiveAxis};
use prmscope_core::text::numbers::counted;
use serde_json::{Value, json};

use crate::containers::{Batch, Container};
use crate::grid_inference::Categories;
use crate::remarks::{Topic, Warning};
use crate::roles::Role;
use crate::{Fields, Location, ReadOptions, Record, loose};

const OBJECTIVES: [&str; 6] = ["objective", "fitness", "score", "performance", "reward", "value"];

/// Each is a bin's number or a word.
fn coordinates(key: &str) -> Option<Vec<Value>> {
    let inside = key.trim().strip_prefix(['(', '['])?.strip_suffix([')', ']'])?;
    let Value::Array(parts) = loose::parse_literal(&format!("[{inside}]"))? else { return None };
    (!parts.is_empty() && parts.iter().all(|part| part.is_u64() || part.is_string())).then_some(parts)
}

fn is_keyed_by_cells(object: &Fields) -> bool {
    object.keys().filter(|key| coordinates(key).is_some()).count() * 2 > object.len()
}

fn singular(name: &str) -> &str {
    match name {
        "fitnesses" => "fitness",
        _ if name.ends_with("ss") => name,
        _ => name.strip_suffix('s').unwrap_or(name),
    }
}

/// `None` if `document` is no such archive. The cells are at its top, or one level down.
pub fn read(document: &Fields, options: &ReadOptions) -> Option<Container> {
    let mut maps: Vec<(&str, &Fields)> = vec![("objective", document)];
    if !is_keyed_by_cells(document) {
        let objects = document.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_object()?)));
        maps = objects.filter(|(_, map)| is_keyed_by_cells(map)).collect();
    }
    let mut batch = Batch::default();
    let mapped = options.map.iter().find(|mapping| mapping.role == Role::Objective);
    let mapped = mapped.map(|mapping| mapping.path.as_str());
    let (name, objectives) = maps.remove(objective_map(&maps, mapped, &mut batch.doubts)?);
    let places: Vec<Vec<Value>> = objectives.keys().filter_map(|key| coordinates(key)).collect();
    let (archive, words) = grid(document, &places)?;

    let mut runners_up = 0;
    for (index, (key, value)) in objectives.iter().enumerate() {
        let candidates = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        if candidates.iter().all(Value::is_null) {
            continue;
        }
        runners_up += candidates.len() - 1;
        let elite = || {
            let (best, mut fields) = best_of(candidates, mapped)?;
            if mapped == Some(name) && !candidates[best].is_object() {
                fields.insert(name.to_owned(), candidates[best].clone());
            }
            for (name, map) in &maps {
                match map.get(key) {
                    Some(Value::Array(items)) if value.is_array() && items.len() == candidates.len() => {
                        add(&mut fields, singular(name), &items[best]);
                    }
                    Some(other) => add(&mut fields, name, other),
                    None => {}
                }
            }
            fields.entry("id").or_insert(key.as_str().into());
            fields.insert("cell".to_owned(), json!(cell(key, &words).context("the key is no cell")?));
            anyhow::Ok(fields)
        };
        batch.records.push(Record { place: Location::Row(index + 1), fields: elite().context(key.clone()) });
    }
    // Words in brackets may as well be the names of ordinary records.
    if !words.is_empty() && batch.records.iter().all(|record| record.fields.is_err()) {
        return None;
    }
    if archive.inferred {
        let shape = archive.shape();
        batch.notes.push(Topic::InferredGrid.saying(match words.is_empty() {
            true => format!("grid inferred as {shape}, the smallest that fits; a `grid_size` key states it"),
            false => format!("grid inferred as {shape}, from the words that its keys hold"),
        }));
    }
    if runners_up > 0 {
        batch.notes.push(Topic::RunnersUp.saying(format!(
            "each cell lists several candidates, of which the highest is its elite; that leaves out {}",
            counted(runners_up, "candidate")
        )));
    }
    Some(super::restated("JSON", "archive keyed by tuples", &archive, batch))
}

/// Which of the maps holds the objective: by its name, or else by holding records or numbers.
fn objective_map(maps: &[(&str, &Fields)], mapped: Option<&str>, doubts: &mut Vec<Warning>) -> Option<usize> {
    let holds = |map: &Fields, test: fn(&Value) -> bool| map.values().any(|it| test(it) || test(&it[0]));
    let named = |wanted: &str| maps.iter().position(|(name, _)| *name == wanted || singular(name) == wanted);
    let has_objective = |value: &Value| OBJECTIVES.iter().any(|name| value.get(name).is_some());
    let certain = mapped
        .and_then(named)
        .or_else(|| maps.iter().position(|(_, map)| holds(map, has_objective)))
        .or_else(|| OBJECTIVES.into_iter().find_map(named));
    if certain.is_some() {
        return certain;
    }
    let numeric: Vec<usize> = (0..maps.len()).filter(|&at| holds(maps[at].1, Value::is_number)).collect();
    if let [first, second, ..] = numeric[..] {
        let (first, second) = (maps[first].0, maps[second].0);
        doubts.push(Topic::Interpretation.saying(format!(
            "`{first}` was taken for the objective; --map objective={second} takes another"
        )));
    }
    numeric.first().copied().or((!maps.is_empty()).then_some(0))
}

/// The position and the record of the candidate with the highest objective.
fn best_of(candidates: &[Value], mapped: Option<&str>) -> Result<(usize, Fields)> {
    let mut best: Option<(f64, usize, Fields)> = None;
    for (index, candidate) in candidates.iter().enumerate().filter(|(_, it)| !it.is_null()) {
        let mut fields = candidate.as_object().cloned().unwrap_or_default();
        let objective = match mapped.and_then(|name| fields.get(name)) {
            _ if !candidate.is_object() => Some(candidate.clone()),
            Some(objective) => Some(objective.clone()),
            None => OBJECTIVES.iter().find_map(|name| fields.shift_remove(*name)),
        };
        let objective = objective.with_context(|| format!("it has none of {}", OBJECTIVES.join(", ")))?;
        // One failed candidate does not cost its cell.
        if candidates.len() > 1 && loose::score(objective.clone()).is_ok_and(|score| score.is_err()) {
            continue;
        }
        let objective = loose::finite(objective).context("`objective`")?;
        if best.as_ref().is_none_or(|(highest, ..)| objective > *highest) {
            fields.insert("objective".to_owned(), objective.into());
            best = Some((objective, index, fields));
        }
    }
    best.map(|(_, index, fields)| (index, fields)).context("no candidate has a finite objective")
}

/// What a map beside the objective's says of an elite.
fn add(fields: &mut Fields, name: &str, value: &Value) {
    let role = name.rsplit('_').next().and_then(|word| Role::of(singular(word)));
    let (key, value) = match role {
        Some(Role::Problem) if value.is_string() && !fields.contains_key("problem") => {
            ("problem", value.clone())
        }
        Some(Role::Steps) if value.is_string() && !fields.contains_key("steps") => ("steps", json!([value])),
        _ => (name, value.clone()),
    };
    fields.entry(key).or_insert(value);
}

/// The archive, and the categories of those of its axes that hold words.
fn grid(document: &Fields, places: &[Vec<Value>]) -> Option<(Archive, HashMap<usize, Categories>)> {
    let axis_count = places.first()?.len();
    let stated = ["grid_size", "grid_shape", "dims", "bins"].iter().find_map(|key| document.get(*key));
    let stated = stated.and_then(|size| match loose::index(size.clone()) {
        Ok(bins) => Some(vec![bins; axis_count]),
        Err(_) => loose::list(loose::index)(size.clone()).ok().filter(|dims| dims.len() == axis_count),
    });
    let (mut archive, mut words) = (Archive::default(), HashMap::new());
    for axis in 0..axis_count {
        let name = ["x", "y", "z"].get(axis).map_or(format!("axis_{axis}"), |name| (*name).to_owned());
        let seen = || places.iter().filter_map(|place| place.get(axis));
        if seen().filter(|part| part.is_string()).count() * 2 > places.len() {
            let sorted: BTreeSet<String> = seen().filter_map(|part| loose::text(part.clone()).ok()).collect();
            let categories: Categories = sorted.into_iter().collect();
            archive.axes.push(categories.axis(name));
            words.insert(axis, categories);
            continue;
        }
        let last = seen().filter_map(Value::as_u64).max().unwrap_or(0) as usize;
        let range = document.get(&format!("{name}_range")).filter(|_| stated.is_some());
        archive.axes.push(ArchiveAxis {
            name,
            bins: stated.as_ref().map_or(last.saturating_add(1), |dims| dims[axis]),
            range: range.and_then(|range| serde_json::from_value(range.clone()).ok()),
            ..ArchiveAxis::default()
        });
    }
    archive.inferred = stated.is_none() || !words.is_empty();
    Some((archive, words))
}

fn cell(key: &str, words: &HashMap<usize, Categories>) -> Option<Vec<usize>> {
    let bin = |(axis, part): (usize, Value)| match words.get(&axis) {
        Some(categories) => categories.bin(&loose::text(part).ok()?),
        None => Some(part.as_u64()? as usize),
    };
    coordinates(key)?.into_iter().enumerate().map(bin).collect()
}
