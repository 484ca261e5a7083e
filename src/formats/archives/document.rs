//! An archive that is one JSON object. Its elites are a list, a grid of lists or an object keyed by cells, at any
//! depth, and become the records of a table. Maps that are keyed by tuples and stand side by side each hold one thing
//! about every cell.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::columns::{self, flattened, own_name};
use super::stated::names_a_grid;
use super::{roles, table};
use crate::containers::{Batch, Container};
use crate::guess::names::{ELITES, MERIT, OBJECTIVE, says, says_only};
use crate::remarks::Topic;
use crate::roles::{Mapping, Role};
use crate::{Fields, Location, ReadOptions, Record};

/// Marks the records of a collection with a name such as `elites`, which they would not show by themselves.
pub const LISTED_AS_ELITES: &str = "prmscope_elite";
/// The field for the cell that a key or a position gives.
const CELL_KEY: &str = "cell_key";
const DEEPEST: usize = 3;
const MOST_AXES: usize = 4;
/// Enough records to tell whether a collection is an archive.
const SAMPLE: usize = 300;

struct Collection {
    path: String,
    rows: Vec<Fields>,
    /// Higher is likelier: whether it has cells, and whether it is called an archive.
    rank: (bool, bool),
    objectives: HashSet<String>,
}

/// `None` if `document` is no archive.
pub fn read(file: &Path, document: &Fields, options: &ReadOptions) -> Option<Container> {
    let may_be_one = table::is_called_archive(file)
        || roles::is_mapped(&options.map)
        || has_telling_key(document, 2 * DEEPEST);
    if may_be_one { search(file, document, options) } else { None }
}

pub fn search(file: &Path, document: &Fields, options: &ReadOptions) -> Option<Container> {
    let records = options.map.iter().find(|mapping| mapping.role == Role::Records);
    let mut search = Search {
        is_called_archive: table::is_called_archive(file),
        map: &options.map,
        wanted: records.map(|mapping| mapping.path.as_str()),
        found: Vec::new(),
    };
    search.within("", document, &Fields::new(), 0);
    let mut found = search.found;
    found.sort_by_key(|collection| std::cmp::Reverse((collection.rank, collection.rows.len())));
    let mut found = found.into_iter();
    let best = found.next()?;
    // A list of the best few repeats what the archive holds.
    let is_rival =
        |other: &Collection| other.rank == best.rank && !other.objectives.is_subset(&best.objectives);
    let rivals: Vec<String> = found.filter(is_rival).map(|other| other.path).collect();

    let mut batch = Batch::default();
    if !rivals.is_empty() {
        let offer = |path: &String| Mapping::offer([(Role::Records, path)]);
        let offers = std::iter::once(&best.path).chain(&rivals).map(offer).collect();
        batch.doubts.push(Topic::Interpretation.saying("it holds several archives").offering(offers));
    }
    let record = |(number, fields)| Record { place: Location::Row(number), fields: Ok(fields) };
    batch.records = (1..).zip(best.rows).map(record).collect();
    Some(Container::of("JSON", None, batch))
}

/// A test that spares most documents the search, which copies their collections.
fn has_telling_key(object: &Fields, depth: usize) -> bool {
    object.iter().take(SAMPLE).any(|(key, mut value)| {
        while let Some(item) = value.as_array().and_then(|items| items.iter().find(|item| !item.is_null())) {
            value = item;
        }
        roles::is_telling(key)
            || says(key, ELITES)
            || columns::tuple(&key.as_str().into()).is_some()
            || depth > 0 && value.as_object().is_some_and(|inner| has_telling_key(inner, depth - 1))
    })
}

struct Search<'a> {
    is_called_archive: bool,
    map: &'a [Mapping],
    wanted: Option<&'a str>,
    found: Vec<Collection>,
}

impl Search<'_> {
    /// `stated` is what the objects around this one say of the grid.
    fn within(&mut self, path: &str, object: &Fields, stated: &Fields, depth: usize) {
        let name = if path.is_empty() { Role::Objective.name() } else { own_name(path) };
        if self.offer(path, stated, || keyed(name, object)) || depth == DEEPEST {
            return;
        }
        let mut stated = stated.clone();
        let is_small =
            |value: &Value| value.as_object().is_none_or(|inner| inner.keys().any(|it| names_a_grid(it)));
        let beside =
            object.iter().filter(|(key, value)| is_small(value) && (value.is_object() || names_a_grid(key)));
        let beside = flattened(beside.map(|(key, value)| (key.clone(), value.clone())).collect());
        stated.extend(beside.into_iter().filter(|(path, _)| names_a_grid(path)));

        let inner = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        let maps = object.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_object()?)));
        let maps: Vec<(&str, &Fields)> = maps.filter(|(_, map)| is_keyed_by_tuples(map)).collect();
        let holds_records =
            |map: &Fields| map.values().any(|value| value.is_object() || value[0].is_object());
        let are_parallel = maps.len() > 1 && maps.iter().filter(|(_, map)| holds_records(map)).count() <= 1;
        if are_parallel && self.offer(&inner(maps[0].0), &stated, || Some(side_by_side(&maps))) {
            return;
        }
        for (key, value) in object {
            match value {
                Value::Object(object) => self.within(&inner(key), object, &stated, depth + 1),
                Value::Array(items) => _ = self.offer(&inner(key), &stated, || listed(key, items)),
                _ => {}
            }
        }
    }

    /// Returns whether the rows are an archive.
    fn offer(&mut self, path: &str, stated: &Fields, rows: impl FnOnce() -> Option<Vec<Fields>>) -> bool {
        if self.wanted.is_some_and(|wanted| wanted != path) {
            return false;
        }
        let Some(mut rows) = rows() else { return false };
        let is_called_archive = says(path, ELITES);
        let sample: Vec<&Fields> = rows.iter().take(SAMPLE).collect();
        // A field that `--map` misspells is reported once the records are read.
        let survey = |map| table::survey(&sample, is_called_archive || self.is_called_archive, map);
        let Ok(Some((roles, ..))) = survey(self.map).or_else(|_| survey(&[])) else { return false };
        let mut objectives = HashSet::new();
        for row in &mut rows {
            objectives.extend(flattened(row.clone()).get(&roles.objective).map(Value::to_string));
            for (key, value) in stated {
                row.entry(key).or_insert_with(|| value.clone());
            }
            // A key has no names for its axes, unless the file has given some.
            if let Some(axes) =
                row.get(CELL_KEY).and_then(Value::as_array).and_then(|cell| ["x", "y", "z"].get(..cell.len()))
            {
                row.entry("axis_names").or_insert(json!(axes));
            }
            if is_called_archive {
                row.insert(LISTED_AS_ELITES.to_owned(), true.into());
            }
        }
        let rank = (!roles.cell.is_empty() && roles.questions.is_empty(), is_called_archive);
        self.found.push(Collection { path: path.to_owned(), rows, rank, objectives });
        true
    }
}

pub fn singular(name: &str) -> &str {
    match name {
        "fitnesses" => "fitness",
        _ if name.ends_with("ss") => name,
        _ => name.strip_suffix('s').unwrap_or(name),
    }
}

fn names_objectives(name: &str) -> bool {
    says(name, OBJECTIVE) || says(name, MERIT)
}

fn is_keyed_by_tuples(object: &Fields) -> bool {
    object.keys().filter(|key| columns::tuple(&key.as_str().into()).is_some()).count() * 2 > object.len()
}

/// A row for each member of what a cell holds. `name` is the collection's.
fn members(name: &str, held: &Value) -> Vec<Fields> {
    let row = |key: &str, value: &Value| Fields::from_iter([(key.to_owned(), value.clone())]);
    let is_a_score = |item: &Value| columns::number(item).is_some() || columns::is_empty(item);
    match held {
        Value::Null => Vec::new(),
        Value::Object(fields) => vec![fields.clone()],
        Value::Array(items) if items.iter().all(|item| item.is_object() || item.is_null()) => {
            items.iter().filter_map(Value::as_object).cloned().collect()
        }
        Value::Array(items) if names_objectives(name) && items.iter().all(is_a_score) => {
            items.iter().map(|item| row(singular(name), item)).collect()
        }
        // As Python saves `(fitness, genome)`.
        Value::Array(items) if !items.iter().all(Value::is_number) => {
            vec![items.iter().enumerate().map(|(at, item)| (format!("item_{at}"), item.clone())).collect()]
        }
        _ if names_objectives(name) => vec![row(singular(name), held)],
        _ if says(name, ELITES) && held.is_number() => vec![row(Role::Objective.name(), held)],
        _ => vec![row(name, held)],
    }
}

fn placed(mut rows: Vec<Fields>, id: Option<&str>, cell: Option<&[Value]>) -> Vec<Fields> {
    let is_alone = rows.len() == 1;
    for (number, row) in rows.iter_mut().enumerate() {
        if let Some(id) = id {
            row.entry("id").or_insert(if is_alone { id.into() } else { format!("{id}-{number}").into() });
        }
        if let Some(cell) = cell {
            row.entry(CELL_KEY).or_insert(json!(cell));
        }
    }
    rows
}

/// The rows of an object whose keys are cells or names.
fn keyed(name: &str, object: &Fields) -> Option<Vec<Fields>> {
    let mut rows = Vec::new();
    if is_keyed_by_tuples(object) {
        // A bare number among records is what they call the objective.
        let mut keys = object.values().filter_map(Value::as_object).flat_map(Fields::keys);
        let name = keys.find(|key| says_only(key, OBJECTIVE)).map_or(name, String::as_str);
        for (key, held) in object {
            rows.extend(placed(
                members(name, held),
                Some(key),
                columns::tuple(&key.as_str().into()).as_deref(),
            ));
        }
        return Some(rows);
    }
    let is_called_archive = says(name, ELITES) || says_only(name, "grid map");
    let records = || object.values().flat_map(|held| members(name, held));
    let cells: Option<Vec<Vec<Value>>> = object.keys().map(|key| columns::split(key)).collect();
    // `3_1` may as well be the second sample of the fourth problem.
    let has_objective =
        || records().take(SAMPLE).any(|row| flattened(row).keys().any(|key| says(key, OBJECTIVE)));
    let is_top = name == Role::Objective.name();
    let holds_bare_numbers = object.values().any(Value::is_number);
    if let Some(cells) =
        cells.filter(|_| is_called_archive || !(is_top && holds_bare_numbers) && has_objective())
    {
        for ((key, held), cell) in object.iter().zip(cells) {
            rows.extend(placed(members(name, held), Some(key), Some(&cell)));
        }
        return Some(rows);
    }

    // The parts of a document are not alike, as the records of a collection are.
    let is_a_part = |(key, held): (&String, &Value)| {
        let is_an_entry = held.is_object() || held.is_null() || is_called_archive && held.is_array();
        !is_an_entry || says_only(key, ELITES) || held.as_object().is_some_and(is_keyed_by_tuples)
    };
    if object.len() < 2 || object.iter().any(is_a_part) {
        return None;
    }
    let is_a_map = |held: &Value| {
        held.as_object().is_some_and(|inner| inner.values().all(|it| it.is_object() || it.is_null()))
    };
    let is_nested = object.values().all(is_a_map);
    for (key, held) in object {
        match held.as_object().filter(|_| is_nested) {
            Some(inner) => {
                for (second, held) in inner {
                    let (id, cell) = (format!("{key}/{second}"), [json!(key), json!(second)]);
                    rows.extend(placed(members(name, held), Some(&id), Some(&cell)));
                }
            }
            None => {
                let is_a_cell = held.is_array() || is_called_archive && key.parse::<u64>().is_ok();
                rows.extend(placed(members(name, held), Some(key), is_a_cell.then_some(&[json!(key)][..])));
            }
        }
    }
    let first = rows.first()?;
    let is_alike =
        |row: &Fields| row.keys().filter(|key| first.contains_key(*key)).count() * 4 >= row.len() * 3;
    rows.iter().all(is_alike).then_some(rows)
}

/// The rows of a list of records, of pairs of a cell and a record, or of lists that are a grid.
fn listed(name: &str, items: &[Value]) -> Option<Vec<Fields>> {
    if items.iter().all(Value::is_object) {
        return Some(items.iter().filter_map(Value::as_object).cloned().collect());
    }
    let pair = |item: &Value| match item.as_array()?.as_slice() {
        [key, held @ Value::Object(_)] => {
            Some(placed(members(name, held), None, Some(&columns::parts(key)?)))
        }
        _ => None,
    };
    if let Some(rows) = items.iter().map(pair).collect::<Option<Vec<_>>>() {
        return Some(rows.concat());
    }

    let (mut shape, mut leaves) = (vec![items.len()], items.iter().collect::<Vec<&Value>>());
    while let Some(length) = leaves.first()?.as_array().map(Vec::len).filter(|&length| length > 0)
        && shape.len() < MOST_AXES
        && leaves.iter().all(|leaf| leaf.as_array().is_some_and(|list| list.len() == length))
    {
        shape.push(length);
        leaves = leaves.into_iter().filter_map(Value::as_array).flatten().collect();
    }
    // Other lists of lists, such as a population for each generation, have no gaps.
    let has_gaps =
        leaves.iter().any(|leaf| columns::is_empty(leaf) || leaf.as_array().is_some_and(Vec::is_empty));
    let holds_records = leaves.iter().any(|leaf| leaf.is_object() || leaf[0].is_object());
    let is_called_grid = says(name, "grid map heatmap");
    let is_a_grid = match holds_records {
        true => is_called_grid || says(name, ELITES) || has_gaps && shape.len() > 1,
        false => {
            shape.len() > 1
                && (says(name, OBJECTIVE) && is_called_grid
                    || has_gaps && (says(name, OBJECTIVE) || says(name, ELITES)))
        }
    };
    if !is_a_grid {
        return None;
    }
    let mut rows = Vec::new();
    for (index, held) in leaves.into_iter().enumerate().filter(|(_, held)| !columns::is_empty(held)) {
        let cell: Vec<Value> =
            prmscope_core::chain::unravel(index, &shape)?.into_iter().map(Value::from).collect();
        rows.extend(placed(members(name, held), None, Some(&cell)));
    }
    for row in rows.iter_mut().filter(|_| shape.len() > 1) {
        row.insert("grid_shape".to_owned(), json!(shape));
    }
    Some(rows)
}

/// The map of objectives, or of records, gives the rows, and the others add a field to each.
fn side_by_side(maps: &[(&str, &Fields)]) -> Vec<Fields> {
    let of_records =
        maps.iter().position(|(_, map)| map.values().any(|held| held.is_object() || held[0].is_object()));
    let main = of_records.or_else(|| maps.iter().position(|(name, _)| names_objectives(name))).unwrap_or(0);
    let (name, mut rows) = (maps[main].0, Vec::new());
    for (key, held) in maps[main].1 {
        let mut members = members(name, held);
        let count = members.len();
        for (member, row) in members.iter_mut().enumerate() {
            for (name, map) in maps.iter().filter(|(other, _)| *other != name) {
                match map.get(key) {
                    Some(Value::Array(items)) if held.is_array() && items.len() == count => {
                        add(row, singular(name), &items[member]);
                    }
                    Some(other) => add(row, name, other),
                    None => {}
                }
            }
        }
        rows.extend(placed(members, Some(key), columns::tuple(&key.as_str().into()).as_deref()));
    }
    rows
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
