//! Finding where the chains sit in a record: the next way to unfold it, if it is not yet one chain.

use serde_json::Value;

use super::labels::is_first_error;
use super::names::{self, Name};
use super::ratings::step_number_in;
use super::steps::{self, ENOUGH, STRONG};
use super::survey::{Column, Leaf, Survey, is_within, share};
use super::tape::{Json, Part};
use super::turns::{Conversation, are_turns};
use super::unfold::{KEY, TurnsForm, Unfold, at};
use crate::remarks::Warning;
use crate::roles::Role;
use crate::{Fields, loose};

/// The entries of a collection are judged by this many of them.
const ENTRIES: usize = 40;
const DEEPEST: usize = 3;

/// The rows so far, and what the user has said of them.
pub struct Nesting<'s, 'a> {
    pub rows: &'s [&'s Fields],
    pub survey: &'s Survey<'a>,
    /// The field that was named as the steps, if these rows have it.
    pub steps: Option<&'s Column<'a>>,
    pub done: &'s [Unfold],
    /// Unfolding one of these too would pair each of its entries with each chain.
    pub inherited: &'s [String],
}

impl<'s, 'a> Nesting<'s, 'a> {
    /// Also gives a doubt, where the other way is nearly as likely.
    pub fn next(&self, doubts: &mut Vec<Warning>) -> Option<Unfold> {
        let is_new = |unfold: &Unfold| matches!(unfold, Unfold::Keyed(_)) || !self.done.contains(unfold);
        if let Some(unfold) = self.literals().filter(is_new) {
            return Some(unfold);
        }
        if self.steps.is_none() {
            let ways = [
                Self::transposed,
                Self::under_header,
                Self::dotted_tree,
                Self::linked_tree,
                Self::tree,
                Self::pair,
                Self::preference,
                Self::keyed,
                Self::siblings,
                Self::turns,
                Self::cell_in_columns,
                Self::numbered,
            ];
            if let Some(unfold) = ways.iter().find_map(|way| way(self).filter(is_new)) {
                return Some(unfold);
            }
        }
        self.attempts(doubts)
            .or_else(|| self.continued().filter(|unfold| self.steps.is_none() && is_new(unfold)))
    }

    /// What `--map records=PATH` asks for.
    pub fn collection(&self, path: &str) -> Option<Unfold> {
        let column = self.survey.column(path).filter(|column| !column.is_gathered)?;
        match column.shape.depth {
            0 if column.shape.leaf == Leaf::Object => Some(Unfold::Keyed(path.to_owned())),
            0 => None,
            _ => Some(self.split(column)),
        }
    }

    /// Those that are reached through objects alone.
    pub fn columns(&self) -> impl Iterator<Item = &'s Column<'a>> + Clone + use<'s, 'a> {
        let inherited = self.inherited;
        let is_shared = move |column: &Column<'_>| {
            column.shape.leaf == Leaf::Object && inherited.contains(&column.path) && !are_turns(column)
        };
        self.survey.columns.iter().filter(move |column| !column.is_gathered && !is_shared(column))
    }

    fn literals(&self) -> Option<Unfold> {
        let is_literal = |text: &str| {
            let starts = ["[", "{", "array(", "np.array(", "tensor("];
            starts.iter().any(|start| text.trim_start().starts_with(start))
                && loose::parse_literal(text).is_some()
        };
        let mut paths = Vec::new();
        for column in
            self.columns().filter(|column| Role::of(&column.path).is_some() || is_telling(&column.name))
        {
            let is_text =
                Role::of(&column.path).is_some_and(Role::is_text) || column.name.has("answer pred gt");
            if !is_text && share(column.values().filter_map(Json::text).map(is_literal)) >= 0.5 {
                paths.push(column.path.clone());
            }
        }
        (!paths.is_empty()).then_some(Unfold::Parse(paths))
    }

    /// The merit of the best chain that the record has outside the field at `path`.
    pub(super) fn merit_outside(&self, path: &str) -> f64 {
        let outside =
            |column: &Column<'_>| !path.is_empty() && column.path != path && !is_within(&column.path, path);
        steps::ranked(self.survey, None)
            .iter()
            .find(|field| outside(field.column))
            .map_or(0.0, |field| field.merit.max(0.0))
    }

    /// An object whose keys are ids or names, and whose values are records, or lists of them.
    fn keyed(&self) -> Option<Unfold> {
        let objects =
            self.columns().filter(|column| column.is(0, Leaf::Object)).map(|column| column.path.as_str());
        for path in std::iter::once("").chain(objects.take(ENTRIES)) {
            let found = self
                .rows
                .iter()
                .filter_map(|&row| if path.is_empty() { Some(row) } else { at(row, path)?.as_object() });
            let collections: Vec<&Fields> = found.take(ENTRIES).collect();
            let all =
                || collections.iter().flat_map(|collection| collection.iter()).filter(|(key, _)| *key != KEY);
            let is_named = |key: &String| {
                Role::of(key).is_some()
                    || Name::new("", key).has_only(names::ATTEMPTS)
                    || key == "data"
                    || key == "elites"
            };
            let holds_records = |value: &Value| value.is_object() || value[0].is_object();
            if share(all().map(|(_, value)| holds_records(value))) < 0.9
                || all().any(|(key, _)| is_named(key))
            {
                continue;
            }
            let mut entries = entries_of(all().map(|(_, value)| value));
            // A collection of collections, such as problems within data sets.
            if entries.iter().all(|entry| {
                entry.len() > 1 && entry.values().all(Value::is_object) && !entry.keys().any(is_named)
            }) {
                entries = entries_of(entries.iter().flat_map(|entry| entry.values()));
            }
            let is_alike =
                |entry: &&Fields| share(entries[0].keys().map(|key| entry.contains_key(key))) >= 0.5;
            if share(entries.iter().map(is_alike)) >= 0.9
                && chain_merit(&entries, 0) > self.merit_outside(path)
            {
                return Some(Unfold::Keyed(path.to_owned()));
            }
        }
        None
    }

    fn turns(&self) -> Option<Unfold> {
        for column in self.columns().filter(|column| are_turns(column)) {
            let talks: Vec<(&Fields, Conversation)> = self
                .rows
                .iter()
                .filter_map(|&row| Some((row, Conversation::of(at(row, &column.path)?))))
                .collect();
            let mostly = |holds: &dyn Fn(&Conversation) -> bool| {
                share(talks.iter().map(|(_, talk)| holds(talk))) > 0.9
            };
            let form = if mostly(&Conversation::is_rated) {
                TurnsForm::RatedSteps
            } else if mostly(&|talk| talk.replies().next().is_none())
                || column.name.has(names::PROBLEM) && mostly(&Conversation::ends_with_request)
            {
                TurnsForm::Prompt
            } else if talks.iter().all(|(_, talk)| talk.replies().count() <= 1) {
                TurnsForm::OneReply
            } else {
                TurnsForm::ReplyPerStep
            };
            let is_of_replies = |object: &&Column<'_>| {
                let fits = |(row, talk): &(&Fields, Conversation)| {
                    let is_reply = |key: &String| {
                        talk.replies().any(|(turn, _)| step_number_in(key) == Some(turn as i64))
                    };
                    Some(
                        at(row, &object.path)?
                            .as_object()
                            .filter(|keys| !keys.is_empty())?
                            .keys()
                            .all(is_reply),
                    )
                };
                object.is(0, Leaf::Object) && share(talks.iter().filter_map(fits)) > 0.9
            };
            let keyed: Vec<String> =
                self.columns().filter(is_of_replies).map(|object| object.path.clone()).collect();
            // An error's number, or a list as long as the turns, counts every turn as a step.
            let counts_all = |other: &Column<'_>| {
                is_first_error(other) || steps::is_per_step(other) && other.parallels(column) > 0.9
            };
            let counts_replies = |count: &Column<'_>| {
                let fits = |(row, talk): &(&Fields, Conversation)| {
                    at(row, &count.path).and_then(Value::as_u64) == Some(talk.replies().count() as u64)
                };
                count.name.has("step")
                    && count.name.has("num n total count")
                    && share(talks.iter().map(fits)) > 0.9
            };
            if form == TurnsForm::ReplyPerStep
                && !self.columns().any(counts_replies)
                && keyed.is_empty()
                && self.survey.columns.iter().any(counts_all)
            {
                continue;
            }
            let form =
                if form == TurnsForm::OneReply && !keyed.is_empty() { TurnsForm::ReplyPerStep } else { form };
            return Some(Unfold::Turns { list: column.path.clone(), form, keyed });
        }
        None
    }
}

fn is_telling(name: &Name) -> bool {
    [names::STEP, names::RESPONSE, names::SCORE, names::LABEL, names::ERROR, "message conversation convo"]
        .iter()
        .any(|words| name.has(words))
}

/// The objects among some values, or in them where they are lists.
pub(super) fn entries_of<'v>(values: impl Iterator<Item = &'v Value>) -> Vec<&'v Fields> {
    let entries =
        values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let entries: Vec<&Fields> = entries.filter_map(Value::as_object).collect();
    entries.iter().copied().step_by(entries.len() / ENTRIES + 1).collect()
}

/// How surely each of these objects holds a whole chain, or several. 0 if they could as well be steps.
pub(super) fn chain_merit(entries: &[&Fields], depth: usize) -> f64 {
    let laid_out: Vec<Part<'_>> = entries.iter().map(|entry| Part::of(entry)).collect();
    let survey = Survey::of(&laid_out, &[]);
    let any = |test: &dyn Fn(&Column<'_>) -> bool| survey.columns.iter().any(test);
    let has_problem =
        any(&|it| it.name.means(names::PROBLEM) && it.shape.leaf == Leaf::Text && !it.name.has(names::ASIDE));
    let mut merit = 0f64;
    if let Some(best) = steps::ranked(&survey, None).first()
        && best.merit >= ENOUGH
        && (has_problem
            || best.merit >= STRONG && (best.column.shape.depth == 1 || best.agreement > Some(0.5)))
    {
        merit = best.merit;
    }
    let is_scored = |it: &Column<'_>| {
        steps::is_per_step(it) && it.name.anywhere("score reward label") && it.longest_list() > 1
    };
    if any(&is_scored)
        || any(&are_turns)
        || any(&|it| {
            it.is(0, Leaf::Number)
                && (Role::Objective.rank(&it.path).is_some() || it.path.ends_with(".fitness"))
        })
    {
        merit = merit.max(STRONG);
    }
    let holds_more = |it: &&Column<'_>| {
        it.shape.leaf == Leaf::Object
            && !it.is_gathered
            && !it.path.contains('.')
            && merit == 0.0
            && depth < DEEPEST
    };
    for inner in survey.columns.iter().filter(holds_more).take(8).collect::<Vec<_>>() {
        merit = merit.max(chain_merit(
            &entries_of(entries.iter().filter_map(|entry| entry.get(&inner.path))),
            depth + 1,
        ));
    }
    merit
}
