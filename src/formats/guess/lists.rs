//! Telling a list of whole chains from a list of steps.

use std::collections::BTreeSet;

use super::labels::is_first_error;
use super::names;
use super::nesting::Rows;
use super::steps::{self, Naming};
use super::survey::{Column, Leaf, share};
use crate::reading::cut::Cut;
use crate::reading::tape::Json;
use crate::reading::unfold::{Unfold, is_within};

/// Of the sets of parallel lists in a record, only the likeliest are looked into.
const MOST_FAMILIES: usize = 5;
/// A shorter first line may be a heading or a fence that every step has.
const SHORTEST_START: usize = 16;
/// Texts that share so many bytes begin alike, wherever their first lines end.
const LONG_START: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entries {
    Steps,
    Chains,
    /// The file does not show which.
    Either,
}

/// A list, with all that has a value for each of its entries.
pub struct Family<'s, 'a> {
    pub list: &'s Column<'a>,
    /// The list itself, those that are parallel to it, and the fields of their objects.
    pub members: Vec<&'s Column<'a>>,
    pub entries: Entries,
}

impl<'s, 'a> Family<'s, 'a> {
    pub fn split(&self) -> Unfold {
        let others = self.members.iter().filter(|it| !it.is_gathered && it.path != self.list.path);
        let mut parallel: Vec<String> = others.map(|it| it.path.clone()).collect();
        parallel.sort();
        Unfold::Split { list: self.list.path.clone(), parallel }
    }

    /// Where its entries hold steps, and so could be sections of one chain.
    pub fn sections(&self) -> Option<Unfold> {
        let text = self.text().filter(|text| text.shape.depth == 2)?;
        let inner = text.path.strip_prefix(&self.list.path)?.strip_prefix('.')?.split('.').next()?;
        Some(Unfold::Sections { list: self.list.path.clone(), inner: inner.to_owned() })
    }

    /// The likeliest to be a chain's.
    pub fn text(&self) -> Option<&'s Column<'a>> {
        let texts = self.members.iter().copied().filter(|it| Naming::of(it) <= Naming::Brief);
        texts.min_by_key(|it| (Naming::of(it), usize::MAX - it.tally.text_bytes, &it.path))
    }

    fn has(&self, test: impl Fn(&Column<'_>) -> bool) -> bool {
        self.members.iter().any(|member| test(member))
    }
}

impl<'s, 'a> Rows<'s, 'a> {
    pub fn family_of(&self, list: &'s Column<'a>) -> Family<'s, 'a> {
        let is_member = |other: &&Column<'_>| {
            other.path == list.path
                || is_within(&other.path, &list.path)
                || other.shape.depth > 0 && !self.is_unchanged(other) && other.parallels(list) >= 0.7
        };
        let members = self.survey.columns.iter().filter(is_member).collect();
        let mut family = Family { list, members, entries: Entries::Steps };
        family.entries = self.entries_of(&family);
        family
    }

    /// Those with the likeliest texts first.
    pub fn families(&self) -> Vec<Family<'s, 'a>> {
        let mut leads: Vec<(Naming, usize, &Column<'_>)> = Vec::new();
        for column in self.survey.columns.iter().filter(|column| column.shape.depth > 0) {
            let naming = match Naming::of(column) {
                naming if naming <= Naming::Brief => naming,
                _ if column.shape.leaf == Leaf::Number && column.name.is_of_scores() => Naming::NoText,
                _ if steps::is_per_step(column) => Naming::NoText,
                _ => continue,
            };
            if let Some(list) = self.list_holding(column) {
                leads.push((naming, usize::MAX - column.tally.text_bytes, list));
            }
        }
        leads.sort_by_key(|&(naming, size, list)| (naming, size, &list.path));
        let mut families: Vec<Family<'_, '_>> = Vec::new();
        for (_, _, list) in leads {
            if families.len() == MOST_FAMILIES {
                break;
            }
            if !families.iter().any(|family| family.has(|member| member.path == list.path)) {
                families.push(self.family_of(list));
            }
        }
        families
    }

    /// The first sign that applies decides. What the entries hold goes before what the list is called.
    fn entries_of(&self, family: &Family<'s, 'a>) -> Entries {
        let (list, text) = (family.list, family.text());
        let is_problem = |it: &Column<'_>| {
            it.shape.leaf == Leaf::Text && it.name.means(names::PROBLEM) && Naming::of(it) == Naming::Problem
        };
        let is_lone = self.survey.records.len() == 1;
        let has_problem_outside =
            self.survey.columns.iter().any(|it| {
                it.shape.depth == 0 && (is_problem(it) || !is_lone && it.is_prose() && it.varies())
            });
        let is_called_steps = list.name.has(names::STEP);
        let is_called_chains = list.name.has_plural(names::ATTEMPTS) || list.name.says("data");
        let is_of_agent =
            family.has(|it| it.shape.depth == 1 && it.name.has_only("action observation obs tool"));
        let is_one_chain = self.nesting.unfolds.iter().any(|unfold| match unfold {
            Unfold::Turns { list, .. } => family.has(|it| it.path == *list),
            other => matches!(other, Unfold::Tree { .. }),
        });
        let are_objects_of_steps = list.is(1, Leaf::Object)
            && (is_called_steps || is_of_agent)
            && family.has(|it| it.shape.depth == 1 && it.is_gathered && it.is_prose());
        if is_one_chain || are_objects_of_steps || list.holds_turns() || list.holds_classes() {
            return Entries::Steps;
        }
        if !has_problem_outside && family.has(|it| it.shape.depth == 1 && is_problem(it)) {
            return Entries::Chains;
        }

        let lengths: BTreeSet<usize> = list.values().filter_map(Json::length).collect();
        let is_called_whole = is_called_chains
            || list.name.has(names::RESPONSE)
            || text.is_some_and(|text| text.name.has(names::RESPONSE));
        let is_one_each = lengths.last() == Some(&1) && !family.has(|it| it.name.has("label"));
        // Chains differ in their number of steps, but a problem has a set number of responses.
        let is_fixed =
            lengths.len() == 1 && (self.survey.records.len() >= 3 || is_lone && !has_problem_outside);
        let are_whole_texts = text.is_some_and(|text| {
            let is_set = is_fixed && !is_lone && is_called_whole && !text.name.has(names::STEP);
            text.shape.depth == 1 && (is_set && text.is_prose() || is_one_each && text.has_lines())
        });
        if are_whole_texts && !is_called_steps {
            return Entries::Chains;
        }

        let has_outcomes = family.has(|it| {
            it.shape.depth == 1
                && it.holds_ratings()
                && it.name.has(names::OUTCOME)
                && !it.name.has(names::STEP)
        });
        let holds_scores = |it: &Column<'_>| {
            let is_of_tokens = it.name.anywhere("logprob token");
            it.shape.depth > 1
                && it.shape.leaf == Leaf::Number
                && it.name.is_of_scores()
                && !is_of_tokens
                && !it.holds_classes()
        };
        let holds_steps =
            text.is_some_and(|text| text.shape.depth > 1 && Naming::of(text) != Naming::Unknown);
        // Beside steps, two or three numbers for each are those of its classes.
        let has_inner_scores = family.has(|it| holds_scores(it) && (it.is_gathered || !is_called_steps));
        if holds_steps || has_inner_scores {
            let has_ids = family.has(|it| it.shape.depth == 1 && it.name.has("id model"));
            let are_whole = !list.is(1, Leaf::Object)
                || !is_called_steps && (is_called_chains || has_outcomes || has_ids || is_lone);
            return if are_whole { Entries::Chains } else { Entries::Either };
        }

        let Some(text) = text.or(Some(list)).filter(|_| !is_called_steps) else { return Entries::Steps };
        if text.name.has(names::STEP) || steps::number_themselves(text, &Cut::default()) {
            return Entries::Steps;
        }
        let is_finished =
            |text: &str| ["\\boxed", "nswer is", "####", "nswer:"].iter().any(|mark| text.contains(mark));
        let before_last =
            text.values().flat_map(|list| list.items().take(list.length().unwrap_or(0).saturating_sub(1)));
        if share(before_last.filter_map(Json::text).map(is_finished)) >= 0.6 || start_alike(text) {
            return Entries::Chains;
        }
        if self.columns().any(is_first_error)
            || family.has(|it| it.name.has("step process") && steps::is_per_step(it))
        {
            return Entries::Steps;
        }

        let is_verdict =
            |it: &Column<'_>| it.holds_ratings() || it.name.is_of_scores() || it.name.has(names::LABEL);
        let has_answers = family.has(|it| {
            it.shape.depth == 1 && it.name.has(names::ANSWER) && it.mean_text_length() < 60 && !is_verdict(it)
        });
        if has_answers || is_one_each && is_called_whole {
            return Entries::Chains;
        }
        let has_paragraphs = share(text.texts().map(|text| text.trim().contains("\n\n"))) >= 0.6;
        let look_whole = has_paragraphs || is_called_whole && text.has_lines();
        match (is_called_chains, look_whole, is_fixed || has_outcomes) {
            (true, true, _) | (true, _, true) | (_, true, true) => Entries::Chains,
            (true, false, false) | (false, true, false) => Entries::Either,
            (false, false, _) if is_fixed && has_outcomes && !text.is_prose() => Entries::Chains,
            (false, false, _) if is_fixed && has_outcomes => Entries::Either,
            (false, false, _) if is_fixed && is_lone && list.shape.leaf == Leaf::Object => Entries::Either,
            (false, false, _) if is_fixed && text.has_lines() && Naming::of(text) >= Naming::Vague => {
                Entries::Either
            }
            (false, false, _) => Entries::Steps,
        }
    }
}

/// Branches of a search begin with the same lines and then part, as the steps of one chain never do.
fn start_alike(lists: &Column<'_>) -> bool {
    let neighbours = lists.values().flat_map(|list| list.items().zip(list.items().skip(1)));
    let part = |(one, next): (Json<'_>, Json<'_>)| {
        let (one, next) = (one.text()?.trim(), next.text()?.trim());
        let line = one.split_once('\n')?.0.as_bytes();
        let start = &line[..line.len().min(LONG_START)];
        Some(start.len() > SHORTEST_START && next.as_bytes().starts_with(start) && !next.starts_with(one))
    };
    lists.has_lines() && share(neighbours.filter_map(part)) > 0.5
}
