//! Home-made archives: a JSON object whose keys are cells as Python prints them, such as `"(9, 0)"`.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::chain::{Archive, ArchiveAxis};
use crate::formats::containers::Container;
use crate::formats::{Fields, Place, Record, loose};

const OBJECTIVES: [&str; 6] = ["objective", "fitness", "score", "performance", "reward", "value"];

fn cell(key: &str) -> Option<Vec<usize>> {
    let inside = key
        .trim()
        .strip_prefix(['(', '['])?
        .strip_suffix([')', ']'])?
        .replace("np.int64(", "")
        .replace(')', "");
    inside
        .split_terminator(',')
        .map(|bin| bin.trim().parse().ok())
        .collect::<Option<Vec<usize>>>()
        .filter(|cell| !cell.is_empty())
}

fn is_keyed_by_cells(object: &Fields) -> bool {
    object.keys().filter(|key| cell(key).is_some()).count() * 2 > object.len()
}

/// `None` if `document` is no such archive. The cells are at its top, or one level down.
pub fn read(document: &mut Fields) -> Option<Container> {
    let cells = match is_keyed_by_cells(document) {
        true => std::mem::take(document),
        false => std::mem::take(
            document.values_mut().filter_map(Value::as_object_mut).find(|inner| is_keyed_by_cells(inner))?,
        ),
    };
    let places: Vec<Vec<usize>> = cells.keys().filter_map(|key| cell(key)).collect();
    let axes = places.first()?.len();
    let stated =
        ["grid_size", "grid_shape", "dims", "bins"].iter().find_map(|key| document.get(*key).cloned());
    let stated = stated
        .and_then(|size| {
            loose::index(size.clone())
                .map(|bins| vec![bins; axes])
                .or_else(|_| loose::list(loose::index)(size))
                .ok()
        })
        .filter(|dims| dims.len() == axes);
    let axis = |axis: usize| {
        let name = ["x", "y", "z"].get(axis).map_or(format!("axis_{axis}"), |name| (*name).to_owned());
        let range = document
            .get(&format!("{name}_range"))
            .and_then(|range| serde_json::from_value(range.clone()).ok());
        let seen =
            places.iter().filter_map(|place| place.get(axis)).max().map_or(1, |last| last.saturating_add(1));
        ArchiveAxis {
            name,
            bins: stated.as_ref().map_or(seen, |dims| dims[axis]),
            range: range.filter(|_| stated.is_some()),
            ..ArchiveAxis::default()
        }
    };
    let archive =
        Archive { axes: (0..axes).map(axis).collect(), inferred: stated.is_none(), ..Archive::default() };
    let notes = archive.inferred.then(|| {
        format!("grid inferred as {}, the smallest that fits; a `grid_size` key states it", archive.shape())
    });
    let occupied = cells.into_iter().enumerate().filter(|(_, (_, value))| !value.is_null());
    let elites = occupied.map(|(index, (key, value))| Record {
        place: Place::Row(index + 1),
        fields: elite(&key, value).with_context(|| key.clone()),
    });
    Some(super::restated("JSON", "archive keyed by tuples", &archive, elites, notes.into_iter().collect()))
}

fn elite(key: &str, value: Value) -> Result<Fields> {
    let mut fields = if value.is_object() {
        loose::object(value)?
    } else {
        Fields::from_iter([("objective".to_owned(), value)])
    };
    let objective = OBJECTIVES.iter().find_map(|name| fields.shift_remove(*name));
    ensure!(objective.is_some(), "it has none of {}", OBJECTIVES.join(", "));
    fields.entry("id").or_insert(key.into());
    fields.extend([
        ("objective".to_owned(), json!(objective)),
        ("cell".to_owned(), json!(cell(key).context("the key is no cell")?)),
    ]);
    Ok(fields)
}
