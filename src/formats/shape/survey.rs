//! Every path of some records, at any depth, with its values and their shape.

use std::collections::{BTreeMap, HashSet};

use prmscope_core::chain::FieldSummary;
use prmscope_core::text::clip;

use super::names::Name;
use super::ratings::{self, Rating};
use super::tape::{Json, Part};

const MOST_COLUMNS: usize = 400;
const DEEPEST: usize = 5;
/// An object with more keys is keyed by ids, not by names.
const MOST_KEYS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leaf {
    Nothing,
    Truth,
    Number,
    Text,
    Object,
}

/// What most values of a column are: a leaf inside so many lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    pub depth: usize,
    pub leaf: Leaf,
}

impl Shape {
    fn of(value: Json<'_>) -> Self {
        if value.length().is_some() {
            // Among texts, one that reads as a number is a text too.
            let inner =
                value.items().take(50).map(Self::of).max().unwrap_or(Self { depth: 0, leaf: Leaf::Nothing });
            return Self { depth: inner.depth + 1, ..inner };
        }
        let leaf = match value.text() {
            _ if value.is_absent() => Leaf::Nothing,
            _ if value.is_object() => Leaf::Object,
            _ if value.number().is_some() => Leaf::Number,
            Some(text)
                if ["n/a", "na", "none", "null"].iter().any(|none| text.eq_ignore_ascii_case(none)) =>
            {
                Leaf::Nothing
            }
            Some(_) => Leaf::Text,
            None => Leaf::Truth,
        };
        Self { depth: 0, leaf }
    }

    fn describe(self) -> &'static str {
        let names = match self.leaf {
            Leaf::Nothing => ["empty", "empty list", "empty lists"],
            Leaf::Truth => ["true or false", "list of true or false", "lists of true or false"],
            Leaf::Number => ["number", "list of numbers", "lists of numbers"],
            Leaf::Text => ["text", "list of texts", "lists of texts"],
            Leaf::Object => ["object", "list of objects", "lists of objects"],
        };
        names[self.depth.min(2)]
    }
}

pub struct Column<'a> {
    pub path: String,
    pub name: Name,
    pub shape: Shape,
    /// It takes one key from each object of a list.
    pub is_gathered: bool,
    /// One for each record; `None` where it lacks the path.
    parts: Vec<Option<Part<'a>>>,
}

/// Of the cases there are, the share that hold; 0 if there are none.
pub fn share(cases: impl Iterator<Item = bool>) -> f64 {
    let (holding, all) = cases.fold((0, 0), |(holding, all), holds| (holding + usize::from(holds), all + 1));
    holding as f64 / all.max(1) as f64
}

impl<'a> Column<'a> {
    fn new(records: &[Json<'a>], path: String, name: Name) -> Self {
        let parts: Vec<Option<Part<'a>>> = records.iter().map(|record| record.select(&path)).collect();
        let mut counts = BTreeMap::<Shape, usize>::new();
        for part in parts.iter().flatten() {
            *counts.entry(Shape::of(part.json())).or_default() += 1;
        }
        let commonest = counts.into_iter().max_by_key(|(shape, count)| {
            (shape.leaf != Leaf::Nothing, shape.depth > 0 && shape.leaf == Leaf::Nothing, *count)
        });
        let shape = commonest.map_or(Shape { depth: 0, leaf: Leaf::Nothing }, |(shape, _)| shape);
        let is_gathered = parts.iter().any(|part| matches!(part, Some(Part::Gathered(_))));
        Self { path, name, shape, is_gathered, parts }
    }

    pub fn is(&self, depth: usize, leaf: Leaf) -> bool {
        self.shape == Shape { depth, leaf }
    }

    /// One for each record; `None` where it is absent.
    pub fn cells(&self) -> impl Iterator<Item = Option<Json<'_>>> + Clone {
        self.parts.iter().map(|part| Some(part.as_ref()?.json()).filter(|value| !value.is_absent()))
    }

    pub fn values(&self) -> impl Iterator<Item = Json<'_>> + Clone {
        self.cells().flatten()
    }

    /// Its values beside the other's, in the records that have both.
    pub fn beside<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = (Json<'s>, Json<'s>)> + Clone {
        self.cells().zip(other.cells()).filter_map(|(ours, theirs)| ours.zip(theirs))
    }

    pub fn leaves(&self) -> impl Iterator<Item = Json<'_>> {
        self.values().flat_map(Json::leaves).filter(|leaf| !leaf.is_absent())
    }

    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.leaves().filter_map(Json::number).filter(|number| number.is_finite())
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.leaves().filter_map(Json::text)
    }

    pub fn mean_text_length(&self) -> usize {
        let (length, count) =
            self.texts().fold((0, 0), |(length, count), text| (length + text.len(), count + 1));
        length / count.max(1)
    }

    pub fn longest_list(&self) -> usize {
        self.values().filter_map(Json::length).max().unwrap_or(0)
    }

    /// How often its list is as long as the other's.
    pub fn parallels(&self, other: &Self) -> f64 {
        share(
            self.beside(other)
                .map(|(ours, theirs)| ours.length().is_some() && ours.length() == theirs.length()),
        )
    }

    /// Words, signs, truths, or 1, 0 and -1. One odd value among many is a mistake in its record.
    pub fn holds_ratings(&self) -> bool {
        share(self.leaves().map(|leaf| Rating::of(leaf).is_some())) >= 0.8
            && !self.has_fractions()
            && share(self.numbers().map(|number| number > 1.0)) < 0.02
    }

    pub fn has_minus_one(&self) -> bool {
        self.leaves().any(|leaf| Rating::of(leaf) == Some(Rating::MinusOne))
    }

    pub fn has_fractions(&self) -> bool {
        self.numbers().any(|number| number.fract() != 0.0)
    }

    /// A list in which each step has a probability for each class.
    pub fn holds_classes(&self) -> bool {
        let entries = || self.values().flat_map(Json::items).filter(|entry| !entry.is_absent());
        let fits = |entry: Json<'_>| {
            ratings::not_wrong(entry).is_some() && (entry.is_object() || ratings::are_probabilities(entry))
        };
        (self.is(2, Leaf::Number) || self.is(1, Leaf::Object)) && share(entries().map(fits)) >= 0.95
    }

    pub fn summary(&self) -> FieldSummary {
        let example =
            self.values().next().map(|value| clip(&value.value().to_string(), 80)).unwrap_or_default();
        FieldSummary { path: self.path.clone(), shape: self.shape.describe(), example }
    }
}

pub struct Survey<'a> {
    pub columns: Vec<Column<'a>>,
    pub records: usize,
}

impl<'a> Survey<'a> {
    /// `named` are paths that the user gave, which may pick from lists.
    pub fn of(records: &'a [Part<'a>], named: &[&str]) -> Self {
        let records: Vec<Json<'a>> = records.iter().map(Part::json).collect();
        let mut paths = Paths::default();
        for &record in &records {
            paths.visit(record, "", 0);
        }
        let mut columns: Vec<Column<'a>> =
            paths.found.into_iter().map(|(path, name)| Column::new(&records, path, name)).collect();
        for path in named {
            if columns.iter().all(|column| column.path != *path)
                && records.iter().any(|it| it.select(path).is_some())
            {
                columns.push(Column::new(&records, (*path).to_owned(), Name::new("", path)));
            }
        }
        Self { columns, records: records.len() }
    }

    pub fn column(&self, path: &str) -> Option<&Column<'a>> {
        self.columns.iter().find(|column| column.path == path)
    }
}

pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'))
}

pub fn joined(outer: &str, key: &str) -> String {
    if outer.is_empty() { key.to_owned() } else { format!("{outer}.{key}") }
}

#[derive(Default)]
struct Paths {
    found: Vec<(String, Name)>,
    seen: HashSet<String>,
}

impl Paths {
    fn visit(&mut self, value: Json<'_>, path: &str, depth: usize) {
        if depth > DEEPEST || depth > 0 && value.entries().nth(MOST_KEYS).is_some() {
            return;
        }
        for item in value.items().take(20).filter(|item| item.is_object()) {
            self.visit(item, path, depth + 1);
        }
        for (key, inner) in value.entries() {
            // A number would pick from the list.
            if self.found.len() == MOST_COLUMNS || depth > 0 && key.parse::<i64>().is_ok() {
                return;
            }
            let inner_path = joined(path, key);
            if !self.seen.contains(&inner_path) {
                self.seen.insert(inner_path.clone());
                self.found.push((inner_path.clone(), Name::new(path, key)));
            }
            self.visit(inner, &inner_path, depth + 1);
        }
    }
}
