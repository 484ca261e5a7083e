//! Structures that show by themselves how they are to be unfolded: tables, trees, pairs, turns.

use std::collections::{BTreeMap, BTreeSet};

use prmscope_core::chain::training_field;
use serde_json::Value;

use super::labels::{is_first_error, is_keyed_by_step};
use super::names::{self, Name, is_among, words};
use super::nesting::Rows;
use super::steps::{self, Naming};
use super::survey::{Column, Leaf, share};
use crate::reading::ratings::{Rating, step_number, step_number_in};
use crate::reading::tables::numbered;
use crate::reading::tape::{Json, Part};
use crate::reading::trees::CHILDREN;
use crate::reading::turns::{self, Conversation};
use crate::reading::unfold::{Side, TurnsForm, Unfold, UnfoldedRecord, at, is_within, joined};
use crate::roles::Role;
use crate::training::TURN_FIELDS;
use crate::{Fields, loose};

/// The descriptor that tells two chains of one record apart, and the words that name each.
const RIVALS: [(&str, [&str; 2]); 4] = [
    ("preference", ["chosen", "rejected"]),
    ("preference", ["positive", "negative"]),
    ("preference", ["correct", "incorrect"]),
    ("side", ["a", "b"]),
];
const MOST_RIVALS: usize = 32;
/// A counter with fewer values may follow the length of a chat by chance.
const FEWEST_TURNS: usize = 3;

impl<'s, 'a> Rows<'s, 'a> {
    fn first_of(&self, ways: &[fn(&Self) -> Option<Unfold>]) -> Option<Unfold> {
        let is_apt =
            |unfold: &Unfold| !self.nesting.unfolds.contains(unfold) && self.spares_told_steps(unfold);
        ways.iter().find_map(|way| way(self).filter(is_apt))
    }

    /// Steps that the user has named, and that are there to be read, must stay as they are.
    fn spares_told_steps(&self, unfold: &Unfold) -> bool {
        let steps = self.nesting.told(Role::Steps).and_then(|path| self.survey.column(path));
        let steps = steps.filter(|it| it.shape.leaf != Leaf::Object && it.shape.depth <= 1);
        let is_respelt = matches!(unfold, Unfold::Parse(_) | Unfold::Link { .. } | Unfold::Echo { .. });
        let Some((steps, (row, value))) =
            steps.filter(|_| !is_respelt).and_then(|it| Some((it, it.cells().next()?)))
        else {
            return true;
        };
        let rows = unfold.apply(UnfoldedRecord { fields: self.fields[row].clone(), is_edit: false });
        let has_them = |row: &UnfoldedRecord| {
            Part::of(&row.fields).json().select(&steps.path).is_some_and(|it| it.json() == value)
        };
        rows.is_ok_and(|rows| rows.iter().all(has_them))
    }

    /// One that only spells the same data in another way.
    pub fn plain_rewrite(&self) -> Option<Unfold> {
        self.first_of(&[
            Self::literals,
            Self::transposed,
            Self::under_header,
            Self::dotted_tree,
            Self::linked_tree,
        ])
    }

    pub fn rewrite(&self) -> Option<Unfold> {
        self.first_of(&[
            Self::exchange,
            Self::tuples,
            Self::pair,
            Self::rivals,
            Self::named_rivals,
            Self::numbered_nodes,
            Self::siblings,
            Self::turn_counter,
            Self::turns,
            Self::calls,
            Self::numbered,
            Self::maps,
            Self::merged,
            Self::continued,
            Self::echo,
        ])
    }

    fn objects(&self) -> impl Iterator<Item = &'s Column<'a>> {
        self.columns().filter(|column| column.is(0, Leaf::Object))
    }

    fn literals(&self) -> Option<Unfold> {
        let is_literal = |text: &str| {
            let starts = ["[", "{", "array(", "np.array(", "tensor("];
            starts.iter().any(|start| text.trim_start().starts_with(start))
                && loose::parse_literal(text).is_some()
        };
        // Objects that have little in common are what a model wrote, and no fields.
        let common_keys = |column: &Column<'_>| {
            let parsed = column.values().filter_map(Json::text).take(50).filter_map(loose::parse_literal);
            let keys: Vec<BTreeSet<String>> =
                parsed.filter_map(|value| Some(value.as_object()?.keys().cloned().collect())).collect();
            let first = keys.first().cloned().unwrap_or_default();
            (keys.is_empty() || share(keys.iter().map(|own| *own == first)) > 0.9).then_some(first)
        };
        let holds_chain = |column: &Column<'_>| match Naming::of_name(&column.name) {
            Naming::Unknown => common_keys(column).is_some_and(|keys| {
                keys.iter().any(|key| Naming::of_name(&Name::new("", key)) <= Naming::Chain)
            }),
            naming => naming <= Naming::Chain && common_keys(column).is_some(),
        };
        let is_written_out = |column: &&Column<'_>| {
            let is_an_answer = || column.name.has("answer pred gt") && !column.name.has("label step score");
            share(column.values().filter_map(Json::text).take(50).map(is_literal)) >= 0.5
                && !Role::of(&column.path).is_some_and(Role::is_text)
                && !is_an_answer()
                && !self
                    .nesting
                    .unfolds
                    .iter()
                    .any(|it| matches!(it, Unfold::Turns { list, .. } if *list == column.path))
                && (holds_chain(column)
                    || column.name.is_of_scores()
                    || column.name.has(names::LABEL)
                    || column.texts().any(|text| text.starts_with('[')))
        };
        let paths: Vec<String> = self.columns().filter(is_written_out).map(|it| it.path.clone()).collect();
        (!paths.is_empty()).then_some(Unfold::Parse(paths))
    }

    fn transposed(&self) -> Option<Unfold> {
        let [record] = self.fields else { return None };
        let columns: Vec<&Fields> = record.values().map(Value::as_object).collect::<Option<_>>()?;
        let first = columns.first()?;
        let has_same_keys = columns
            .iter()
            .all(|column| column.len() == first.len() && first.keys().all(|key| column.contains_key(key)));
        let names_a_part =
            |key: &String| Role::of(key).is_some() || Naming::of_name(&Name::new("", key)) <= Naming::Chain;
        (has_same_keys && record.keys().any(names_a_part) && !first.keys().any(|key| Role::of(key).is_some()))
            .then_some(Unfold::Transpose)
    }

    /// As pandas' `orient="split"` and Weights & Biases write a table.
    fn under_header(&self) -> Option<Unfold> {
        let has_header = self.survey.column("columns")?.is(1, Leaf::Text);
        (has_header && self.survey.column("data")?.shape.depth >= 2).then_some(Unfold::UnderHeader)
    }

    /// Each record has its steps as objects under the keys 0, 1 and so on.
    fn numbered_nodes(&self) -> Option<Unfold> {
        let is_step =
            |(key, text): (&str, Json<'_>)| text.text().is_some() && Name::new("", key).is_of_one_step();
        let nodes = self.objects().filter(|it| it.path.parse::<usize>().is_ok()).flat_map(Column::values);
        let are_steps = share(nodes.map(|node| node.entries().any(is_step))) >= 0.5;
        let starts = |record: &Json<'_>| record.get("0").or(record.get("1")).is_some();
        (self.fields.len() > 1 && are_steps && self.survey.records.iter().all(starts))
            .then(|| Unfold::Numbered { within: String::new(), stem: String::new() })
    }

    fn numbered(&self) -> Option<Unfold> {
        let inner = self.objects().map(|column| (column.path.as_str(), column.values().collect()));
        for (within, objects) in std::iter::once(("", self.survey.records.clone())).chain(inner) {
            let mut stems = BTreeMap::<&str, (BTreeSet<usize>, Vec<Json<'_>>)>::new();
            for (key, value) in objects.into_iter().flat_map(Json::entries) {
                if let Some((stem, number)) = numbered(key) {
                    let (numbers, values) = stems.entry(stem).or_default();
                    numbers.insert(number);
                    values.push(value);
                }
            }
            for (stem, (numbers, values)) in stems {
                let is_run = numbers.len() > 1
                    && numbers.first() <= Some(&1)
                    && numbers.iter().zip(numbers.iter().skip(1)).all(|(one, next)| one + 1 == *next);
                let name = Name::new("", stem);
                let is_list = if within.is_empty() {
                    name.word_count() <= 2
                        && name.has("step score reward label response completion solution output correct")
                        && !name.has(names::QUANTITY)
                } else if values.iter().all(|value| value.is_object()) && stem.is_empty() {
                    // Records under their numbers are keyed, so that the numbers stay their ids.
                    Naming::of_name(&Name::new("", within)) <= Naming::Chain
                } else {
                    // Labels under the numbers of their steps may leave some out, so they stay as they are.
                    let are_labels = values.iter().all(|&value| Rating::of(value).is_some());
                    !are_labels && (stem.is_empty() || name.has_only(names::STEP))
                };
                if is_run && is_list {
                    return Some(Unfold::Numbered { within: within.to_owned(), stem: stem.to_owned() });
                }
            }
        }
        None
    }

    /// As in `responses: {small: …, large: …}` beside `scores: {small: …, large: …}`.
    fn maps(&self) -> Option<Unfold> {
        let holds_texts = |map: Json<'_>| {
            let is_text = |(key, value): (&str, Json<'_>)| {
                value.text().is_some_and(|text| text.contains(' '))
                    && Naming::of_name(&Name::new("", key)) == Naming::Unknown
            };
            map.entries().nth(1).is_some() && map.entries().all(is_text)
        };
        let texts =
            self.objects().find(|it| it.name.has_plural(names::ATTEMPTS) && it.values().all(holds_texts))?;
        let has_same_keys = |other: &&Column<'_>| {
            let same = |(ours, theirs): (Json<'_>, Json<'_>)| {
                ours.entries().all(|(key, _)| theirs.get(key).is_some())
            };
            other.path != texts.path && share(texts.beside(other).map(same)) > 0.9
        };
        let all = std::iter::once(texts).chain(self.objects().filter(has_same_keys));
        Some(Unfold::Maps(all.map(|it| it.path.clone()).collect()))
    }

    /// Steps that are each a list of parts. Whole chains would have more than one step, and no one first error.
    fn merged(&self) -> Option<Unfold> {
        let list = self.columns().find(|it| it.is(2, Leaf::Text) && it.name.has("step"))?;
        let single = share(list.values().flat_map(Json::items).map(|inner| inner.length() == Some(1)));
        (single > 0.5 || self.columns().any(is_first_error)).then(|| Unfold::Merge(list.path.clone()))
    }

    pub fn tree(&self) -> Option<Unfold> {
        let branches = |node: &Value| {
            let is_branch = |key: &str, below: &Value| {
                let goes_on = |child: &Value| child[key].is_array() || key == CHILDREN && child.is_object();
                below.as_array().is_some_and(|below| below.iter().any(goes_on))
            };
            node.as_object()?.iter().find(|(key, below)| is_branch(key, below)).map(|(key, _)| key.clone())
        };
        for column in self.columns().filter(|it| it.shape.leaf == Leaf::Object && !self.is_unchanged(it)) {
            let tops = self.fields.iter().filter_map(|row| at(row, &column.path));
            let mut nodes =
                tops.flat_map(|top| top.as_array().map_or(std::slice::from_ref(top), Vec::as_slice));
            let is_below_record = column.path == CHILDREN && column.shape.depth == 1;
            let Some(children) = nodes.find_map(branches).or(is_below_record.then(|| CHILDREN.to_owned()))
            else {
                continue;
            };
            let root = if children == column.path { String::new() } else { column.path.clone() };
            let below = format!("{}.", joined(&root, &children));
            let texts = self.survey.columns.iter().filter(|it| it.shape.leaf == Leaf::Text);
            let text = texts
                .filter_map(|it| {
                    Some((
                        it.tally.text_bytes,
                        it.path.strip_prefix(&below).filter(|key| !key.contains('.'))?,
                    ))
                })
                .min_by_key(|&(bytes, key)| (Naming::of_name(&Name::new("", key)), usize::MAX - bytes));
            return Some(Unfold::Tree { root, children, text: text.map(|(_, key)| key.to_owned()) });
        }
        None
    }

    /// An object of nodes under keys such as `0`, `0.1` and `0.1.0`.
    fn dotted_tree(&self) -> Option<Unfold> {
        let is_tree = |nodes: &Fields| {
            let has_parent =
                |key: &&String| key.rsplit_once('.').is_some_and(|(parent, _)| nodes.contains_key(parent));
            nodes.values().all(Value::is_object) && nodes.keys().filter(has_parent).count() * 2 > nodes.len()
        };
        let holds_tree = |it: &&Column<'_>| {
            self.fields.iter().filter_map(|row| at(row, &it.path)?.as_object()).any(is_tree)
        };
        Some(Unfold::Nest(self.objects().find(holds_tree)?.path.clone()))
    }

    fn linked_tree(&self) -> Option<Unfold> {
        let has_edges =
            ["edges.source", "edges.target"].iter().all(|path| self.survey.column(path).is_some());
        for list in self.columns().filter(|column| column.is(1, Leaf::Object) && column.path != "edges") {
            let key_among = |keys: &[&str]| {
                keys.iter()
                    .find(|key| self.survey.column(&joined(&list.path, key)).is_some())
                    .map(|&key| key.to_owned())
            };
            let parent = key_among(&["parent", "parent_id", "parent_index", "parent_idx"]);
            if let Some(id) = key_among(&["node_id", "id", "index", "idx"])
                && (parent.is_some() || has_edges)
                && list.name.has("node tree step thought")
            {
                return Some(Unfold::Link { nodes: list.path.clone(), id, parent });
            }
        }
        None
    }

    /// The top fields with one of these words in their names, each with its name without that word.
    fn side(&self, marks: &str) -> Side {
        let mut side = Vec::new();
        for column in self.columns().filter(|it| !it.path.contains('.') && it.name.has(marks)) {
            let plain: Vec<String> =
                words(&column.path).into_iter().filter(|word| !is_among(word, marks)).collect();
            side.push((
                column.path.clone(),
                if plain.is_empty() { "response".to_owned() } else { plain.join("_") },
            ));
        }
        side.sort();
        side
    }

    /// The fields that both sides have, those that hold a chain first. `None` if none does.
    fn paired(&self, one: &str, other: &str, may_be_plain: bool) -> Option<[Side; 2]> {
        let holds_chain = |key: &str, plain: &str| {
            let is_chain = |column: &Column<'_>| {
                let name = if column.path == key { Name::new("", plain) } else { column.name.clone() };
                let is_text =
                    column.shape.leaf == Leaf::Text && !column.holds_ratings() && !name.has(names::ANSWER);
                steps::is_per_step(column)
                    || is_text && Naming::of_name(&name) <= Naming::Vague
                    || column.holds_turns()
            };
            self.survey.columns.iter().filter(|it| it.path == key || is_within(&it.path, key)).any(is_chain)
        };
        let (one, mut pairs) = (self.side(one), Vec::new());
        for (key, plain) in self.side(other) {
            let partner = one.iter().find(|(_, own)| *own == plain).map(|(key, _)| key.as_str());
            // Beside `perturbed_steps`, plain `steps` are the original's.
            let partner =
                partner.or(may_be_plain.then_some(plain.as_str())).and_then(|path| self.survey.column(path));
            let Some(partner) = partner else { continue };
            let is_chain = partner.shape == self.survey.column(&key)?.shape
                && plain != "step"
                && holds_chain(&key, &plain);
            pairs.push((!is_chain, (partner.path.clone(), plain.clone()), (key, plain)));
        }
        pairs.sort();
        let has_chain = !pairs.first()?.0;
        let (one, other) = pairs.into_iter().map(|(_, one, other)| (one, other)).unzip();
        has_chain.then_some([one, other])
    }

    fn pair(&self) -> Option<Unfold> {
        let [before, after] = self.paired(names::BEFORE, names::AFTER, true)?;
        let tells_error = |it: &&Column<'_>| {
            it.name.has(names::ERROR)
                && it.name.has("step index idx position location section")
                && !before.iter().chain(&after).any(|(key, _)| *key == it.path)
        };
        let of_edit = self.columns().filter(tells_error).map(|it| it.path.clone()).collect();
        Some(Unfold::Pair { before, after, of_edit })
    }

    fn rivals(&self) -> Option<Unfold> {
        RIVALS.into_iter().find_map(|(descriptor, names)| {
            let sides =
                names.map(str::to_owned).into_iter().zip(self.paired(names[0], names[1], false)?).collect();
            Some(Unfold::Rivals { descriptor, sides, parallel: self.scores_of_both(&names.join(" ")) })
        })
    }

    /// Lists of two scores that belong to neither side. Where a pair was judged several times, the first counts.
    fn scores_of_both(&self, sides: &str) -> Vec<String> {
        let is_shared = |it: &&Column<'_>| {
            it.shape.leaf == Leaf::Number && it.name.is_of_scores() && !it.name.anywhere(sides)
        };
        let path_of = |it: &Column<'_>| match self.list_holding(it).filter(|_| it.is_gathered) {
            Some(list) => format!("{}.0{}", list.path, &it.path[list.path.len()..]),
            None => it.path.clone(),
        };
        let holds_two = |path: &String| {
            let lists = self.survey.records.iter().filter_map(|record| record.select(path));
            share(lists.map(|list| list.json().items().filter_map(Json::number).count() == 2)) > 0.9
        };
        self.survey.columns.iter().filter(is_shared).map(path_of).filter(holds_two).collect()
    }

    /// As in `base_response` and `base_correct` beside `tuned_response` and `tuned_correct`.
    fn named_rivals(&self) -> Option<Unfold> {
        let top = || self.columns().filter(|it| !it.path.contains('.'));
        let says_what = |word: &String| {
            [names::STEP, names::RESPONSE, names::CHAIN, "solution answer text"]
                .iter()
                .any(|it| is_among(word, it))
        };
        let mut marks: Vec<Vec<String>> = Vec::new();
        for text in top().filter(|it| it.is_prose() && Naming::of(it) <= Naming::Vague).take(MOST_RIVALS) {
            marks.push(words(&text.path).into_iter().filter(|word| !says_what(word)).collect());
        }
        marks.retain(|mark| !mark.is_empty());
        // `step_1` and `step_2` are the steps of one chain.
        let numbers_a_step = |mark: &String| top().any(|it| it.name.says(&format!("step {mark}")));
        marks.retain(
            |mark| !matches!(&mark[..], [only] if only.parse::<usize>().is_ok() && numbers_a_step(only)),
        );
        marks.sort_by_key(|mark| (usize::MAX - mark.len(), mark.clone()));
        marks.dedup();
        marks.get(1)?;
        let (mut sides, mut is_judged) = (BTreeMap::<String, Side>::new(), BTreeSet::new());
        for column in top() {
            let own = words(&column.path);
            let Some(mark) = marks.iter().find(|mark| mark.iter().all(|word| own.contains(word))) else {
                continue;
            };
            let plain: Vec<String> = own.into_iter().filter(|word| !mark.contains(word)).collect();
            sides.entry(mark.join("_")).or_default().push((column.path.clone(), plain.join("_")));
            is_judged.extend((column.holds_ratings() || column.has_fractions()).then(|| mark.join("_")));
        }
        sides.retain(|name, _| is_judged.contains(name));
        sides.values_mut().for_each(|side| side.sort());
        (sides.len() > 1).then(|| Unfold::Rivals {
            descriptor: "side",
            sides: sides.into_iter().collect(),
            parallel: Vec::new(),
        })
    }

    /// As in `[["Add them.", 0.9], ["It is 6.", 0.2]]`.
    fn tuples(&self) -> Option<Unfold> {
        self.columns().filter(|it| it.is(2, Leaf::Text)).find_map(|list| {
            let entries = || list.values().flat_map(Json::items);
            let width =
                entries().next()?.length().filter(|width| entries().all(|it| it.length() == Some(*width)))?;
            let is_value = |place: &usize| {
                entries()
                    .filter_map(|it| it.items().nth(*place))
                    .all(|it| it.text().is_none() || Rating::of(it).is_some())
            };
            let text = (0..width)
                .find(|place| !is_value(place))
                .filter(|_| (0..width).any(|place| is_value(&place)))?;
            let key = |place: usize| if place == text { "text".to_owned() } else { format!("part_{place}") };
            Some(Unfold::Tuples { list: list.path.clone(), keys: (0..width).map(key).collect() })
        })
    }

    pub fn likeliest_text(&self, is_open: impl Fn(&Column<'_>) -> bool) -> Option<&'s Column<'a>> {
        let texts = self.survey.columns.iter().filter(|it| is_open(it) && Naming::of(it) <= Naming::Brief);
        texts.min_by_key(|it| (Naming::of(it), usize::MAX - it.tally.text_bytes, &it.path))
    }

    /// Objects beside each other that have the same keys, and each a chain.
    fn siblings(&self) -> Option<Unfold> {
        self.objects().nth(1)?;
        let text =
            self.likeliest_text(|it| !self.is_unchanged(it)).filter(|it| Naming::of(it) <= Naming::Vague)?;
        let (_, inner) = text.path.split_once('.')?;
        let mut by_keys = BTreeMap::<BTreeSet<&str>, Vec<String>>::new();
        // Whatever else they are called, objects that have the same keys hold the same kind of thing.
        for object in self.objects().filter(|it| !it.path.contains('.') && !it.name.has(names::REFERENCE)) {
            if self.survey.column(&joined(&object.path, inner)).is_some() {
                let keys = object.values().flat_map(Json::entries).map(|(key, _)| key).collect();
                by_keys.entry(keys).or_default().push(object.path.clone());
            }
        }
        let holds_text = |siblings: &Vec<String>| siblings.iter().any(|it| is_within(&text.path, it));
        let mut siblings = by_keys.into_values().find(holds_text).filter(|siblings| siblings.len() > 1)?;
        siblings.sort();
        Some(Unfold::Siblings(siblings))
    }

    /// A counter that goes up just as the chat grows counts an episode's turns, and no steps of training.
    fn turn_counter(&self) -> Option<Unfold> {
        let path = training_field(self.columns().map(|it| it.path.as_str()))?;
        let counter =
            self.survey.column(path).filter(|_| !path.contains('.') && !self.nesting.names(path))?;
        let grows_with_it = |chat: &Column<'_>| {
            let pairs = counter.beside(chat).filter_map(|(count, chat)| count.integer().zip(chat.length()));
            let distinct: BTreeSet<(i64, usize)> = pairs.clone().collect();
            distinct.len() >= FEWEST_TURNS
                && pairs.count() > distinct.len()
                && distinct.iter().is_sorted_by(|one, next| one.0 < next.0 && one.1 < next.1)
        };
        let chat = self.columns().find(|it| it.holds_turns() && grows_with_it(it))?;
        let name = TURN_FIELDS.into_iter().find(|name| self.survey.column(name).is_none())?;
        Some(Unfold::TurnCounter { counter: path.to_owned(), chat: chat.path.clone(), name })
    }

    fn turns(&self) -> Option<Unfold> {
        let list = self.columns().find(|column| column.holds_turns())?;
        let talk = |(row, fields): (usize, &&Fields)| Some((row, Conversation::of(at(fields, &list.path)?)));
        let talks: Vec<(usize, Conversation)> = self.fields.iter().enumerate().filter_map(talk).collect();
        let mostly =
            |holds: &dyn Fn(&Conversation) -> bool| share(talks.iter().map(|(_, talk)| holds(talk))) > 0.9;
        let mostly_in = |column: &Column<'_>, holds: &dyn Fn(Json<'_>, &Conversation) -> bool| {
            let filled = |value: &Json<'_>| !value.is_object() || value.entries().next().is_some();
            share(talks.iter().filter_map(|(row, talk)| Some(holds(column.cell(*row).filter(filled)?, talk))))
                > 0.9
        };
        let names_replies = |object: Json<'_>, talk: &Conversation| {
            object
                .entries()
                .all(|(key, _)| talk.replies().any(|(turn, _)| step_number_in(key) == Some(turn as i64)))
        };
        let by_turn: Vec<&Column<'_>> = self.objects().filter(|it| mostly_in(it, &names_replies)).collect();
        // Labels stay as they are, since one may fall on a turn that is no step.
        let is_labels = |it: &Column<'_>| it.name.has(names::LABEL) && is_keyed_by_step(it);
        let keyed: Vec<String> =
            by_turn.iter().filter(|it| !is_labels(it)).map(|it| it.path.clone()).collect();
        let is_as_many = |value: Json<'_>, talk: &Conversation| {
            let count = value.length().or(value.integer().map(|count| count as usize));
            let replies = talk.replies().count();
            count == Some(replies) || talk.assent().is_some() && count == Some(replies - 1)
        };
        let counts_replies = |it: &Column<'_>| {
            (steps::counts_steps(it) || steps::is_per_step(it)) && mostly_in(it, &is_as_many)
        };
        // Among several agents, a turn's role says little of who spoke.
        let has_speakers = self.survey.column(&joined(&list.path, "name")).is_some();
        // Numbers that count only the replies would fall on the user's turns too.
        let falls_on_replies = |errors: &Column<'_>| {
            let numbers =
                talks.iter().filter_map(|(row, talk)| Some((step_number(errors.cell(*row)?)?, talk)));
            let numbers = numbers.filter(|&(number, _)| number >= 0);
            let is_reply = |turn: i64, talk: &Conversation| talk.replies().any(|(own, _)| own as i64 == turn);
            (0..=1).any(|base| share(numbers.clone().map(|(it, talk)| !is_reply(it - base, talk))) < 0.2)
        };
        // An error's number, or a list as long as the turns, counts every turn as a step.
        let counts_all = |it: &Column<'_>| {
            is_first_error(it) && (has_speakers || falls_on_replies(it))
                || steps::is_per_step(it) && it.parallels(list) > 0.9
        };

        let are_all_counted = by_turn.is_empty()
            && !self.objects().any(is_labels)
            && !self.columns().any(counts_replies)
            && self.columns().any(counts_all);

        let form = if mostly(&Conversation::is_rated) {
            TurnsForm::RatedSteps
        } else if are_all_counted && has_speakers {
            TurnsForm::TurnPerStep
        } else if mostly(&|talk| talk.replies().next().is_none())
            || list.name.has(names::PROBLEM) && mostly(&Conversation::ends_with_request)
        {
            TurnsForm::Prompt
        } else if by_turn.is_empty() && talks.iter().all(|(_, talk)| talk.replies().count() <= 1) {
            TurnsForm::OneReply
        } else if are_all_counted {
            TurnsForm::TurnPerStep
        } else {
            TurnsForm::ReplyPerStep
        };
        Some(Unfold::Turns { list: list.path.clone(), form, keyed })
    }

    /// An agent's log that has an object for each call, and no speakers.
    fn calls(&self) -> Option<Unfold> {
        let holds_calls = |list: &&Column<'_>| {
            list.is(1, Leaf::Object)
                && Naming::of_name(&list.name) <= Naming::Chain
                && share(list.values().flat_map(Json::items).map(turns::is_call)) > 0.5
        };
        let list = self.columns().find(holds_calls)?;
        let is_result = |key: &&str| {
            let name = Name::new("", key);
            name.has("result observation output") && !name.has(names::QUANTITY)
        };
        let result =
            list.values().flat_map(Json::items).flat_map(Json::entries).map(|(key, _)| key).find(is_result);
        Some(Unfold::Calls { list: list.path.clone(), result: result.map(str::to_owned) })
    }
}
