//! Telling a list of whole chains from a list of steps.

use std::collections::BTreeSet;

use super::labels::is_first_error;
use super::names;
use super::nesting::{Nesting, chain_merit, entries_of};
use super::steps::{self, ENOUGH, STRONG};
use super::survey::{Column, Leaf, is_within, share};
use super::tape::Json;
use super::turns::are_turns;
use super::unfold::{Unfold, at};
use crate::remarks::{Topic, Warning};

impl<'s, 'a> Nesting<'s, 'a> {
    fn parallel_to(
        &self,
        list: &'s Column<'a>,
    ) -> impl Iterator<Item = &'s Column<'a>> + Clone + use<'s, 'a> {
        self.survey.columns.iter().filter(move |other| {
            other.path != list.path
                && !names::names_a_grid(&other.path)
                && other.shape.depth > 0
                && other.parallels(list) >= 0.7
        })
    }

    pub(super) fn split(&self, list: &'s Column<'a>) -> Unfold {
        let parallel =
            self.parallel_to(list).filter(|other| !other.is_gathered).map(|other| other.path.clone());
        let mut parallel: Vec<String> = parallel.collect();
        parallel.sort();
        Unfold::Split { list: list.path.clone(), parallel }
    }

    /// A list whose entries are whole chains, as opposed to steps.
    pub(super) fn attempts(&self, doubts: &mut Vec<Warning>) -> Option<Unfold> {
        let best = steps::ranked(self.survey, None).first().map_or(0.0, |field| field.merit);
        let has_first_error = self.survey.columns.iter().any(is_first_error);
        let is_a_path = |list: &Column<'_>| {
            self.done.iter().any(|it| matches!(it, Unfold::Tree { root, .. } if *root == list.path))
        };
        let mut found: Vec<(i32, f64, &Column<'_>)> = Vec::new();
        for list in
            self.columns().filter(|column| column.shape.depth > 0 && !are_turns(column) && !is_a_path(column))
        {
            let merit = steps::name_merit(&list.name);
            let is_pinned = self.steps.is_some_and(|steps| {
                steps.path == list.path
                    || is_within(&steps.path, &list.path)
                    || steps.shape.depth == 0
                    || steps.parallels(list) < 0.7
            });
            let votes = match (list.shape.depth, list.shape.leaf) {
                (2, Leaf::Text)
                    if list.name.has("step")
                        && self.steps.is_none()
                        && (has_first_error || is_mostly_single(list)) =>
                {
                    return Some(Unfold::Merge(list.path.clone()));
                }
                (2.., Leaf::Text | Leaf::Object)
                    if merit >= ENOUGH && merit + 2.5 >= best && !list.holds_ratings() =>
                {
                    4
                }
                (2.., Leaf::Number)
                    if best < ENOUGH && list.name.anywhere(names::SCORE) && !list.holds_classes() =>
                {
                    3
                }
                (1, Leaf::Text) if !list.holds_ratings() => self.votes(list, list),
                (1, Leaf::Object) if !list.holds_classes() => self.votes_of_objects(list),
                _ => 0,
            };
            if votes >= if is_pinned { 3 } else { 1 } {
                found.push((votes, merit, list));
            }
        }
        let (votes, _, list) = found.into_iter().max_by(|one, other| {
            let size = |list: &Column<'_>| (list.longest_list(), list.path.clone());
            one.0.cmp(&other.0).then(one.1.total_cmp(&other.1)).then_with(|| size(one.2).cmp(&size(other.2)))
        })?;
        let path = &list.path;
        if votes == 1 {
            doubts.push(Topic::Interpretation.saying(format!("`{path}` was read as the steps of one chain, but its entries could be whole chains; --map records={path} reads them so")));
            return None;
        }
        if votes == 2 && list.longest_list() > 1 {
            doubts.push(Topic::Interpretation.saying(format!("each entry of `{path}` was read as a whole chain, but they could be the steps of one; --map records=none reads them so")));
        }
        Some(self.split(list))
    }

    fn votes_of_objects(&self, list: &'s Column<'a>) -> i32 {
        let entries = entries_of(self.rows.iter().filter_map(|row| at(row, &list.path)));
        let (inside, outside) = (chain_merit(&entries, 0), self.merit_outside(&list.path));
        let has_own_steps = self
            .survey
            .columns
            .iter()
            .any(|it| is_within(&it.path, &list.path) && it.shape.depth > 1 && it.name.says("steps"));
        if list.name.has("step section") && !has_own_steps {
            return 0;
        }
        if inside > 0.0 && (inside > outside || outside < STRONG) {
            return 5;
        }
        let is_wrapper = self.rows.len() == 1
            && outside < ENOUGH
            && list.longest_list() > 0
            && !self.columns().any(|other| {
                other.is(0, Leaf::Text) && other.name.has(names::PROBLEM) || steps::is_per_step(other)
            });
        if is_wrapper && steps::name_merit(&list.name) < 3.0 {
            return 3;
        }
        let ranked = steps::ranked(self.survey, None);
        let text = ranked.iter().find(|field| is_within(&field.column.path, &list.path));
        text.map_or(0, |text| self.votes(list, text.column))
    }

    /// For the entries of `list` being whole chains; two are enough. `text` holds their texts.
    fn votes(&self, list: &'s Column<'a>, text: &Column<'_>) -> i32 {
        let ranked = steps::ranked(self.survey, None);
        let own = ranked.iter().find(|field| field.column.path == text.path).map_or(0.0, |field| field.merit);
        let rival =
            ranked.iter().find(|field| field.column.shape.depth == 0 || field.column.parallels(list) < 0.7);
        if own < ENOUGH || rival.is_some_and(|rival| rival.merit > own) {
            return 0;
        }
        let any = |test: &dyn Fn(&Column<'_>) -> bool| self.parallel_to(list).any(test);
        let has_own_problems = any(&|it| it.is(1, Leaf::Text) && it.name.has_only(names::PROBLEM));
        if list.name.has(names::STEP) {
            return if has_own_problems { 3 } else { 0 };
        }
        let widest_scores = self
            .parallel_to(list)
            .filter(|it| {
                it.is(2, Leaf::Number)
                    && it.name.anywhere(names::SCORE)
                    && !it.name.has("token logprob")
                    && !it.holds_classes()
            })
            .flat_map(|it| it.values().flat_map(Json::items).filter_map(Json::length))
            .max();
        let is_finished =
            |text: &str| ["\\boxed", "nswer is", "####", "nswer:"].iter().any(|mark| text.contains(mark));
        let before_last =
            text.values().flat_map(|list| list.items().take(list.length().unwrap_or(0).saturating_sub(1)));
        let lengths: BTreeSet<usize> = list.values().filter_map(Json::length).collect();
        let is_named = list.name.has(names::ATTEMPTS);
        let evidence = [
            (has_own_problems || widest_scores > Some(1), 4),
            (share(before_last.filter_map(Json::text).map(is_finished)) >= 0.6, 2),
            (
                lengths.last() == Some(&1)
                    && (is_named || list.name.has("completion"))
                    && !any(&|it| it.name.has("label")),
                2,
            ),
            (is_named, 1),
            (widest_scores == Some(1), 1),
            (lengths.len() == 1 && lengths.last() > Some(&1) && list.values().count() >= 5, 1),
            (share(text.texts().map(|text| text.trim().contains("\n\n"))) >= 0.6, 1),
            (any(&|it| it.shape.depth == 1 && it.name.has("pred answer") && it.mean_text_length() < 60), 1),
            (any(&|it| it.shape.depth == 1 && it.name.has(names::OUTCOME) && !it.name.has(names::STEP)), 1),
            (any(&|it| it.shape.depth == 1 && it.name.has("step process") && steps::is_per_step(it)), -3),
            (self.columns().any(is_first_error), -3),
        ];
        evidence.iter().filter(|(holds, _)| *holds).map(|(_, votes)| votes).sum()
    }
}

/// Whole chains would have more than one step.
fn is_mostly_single(lists: &Column<'_>) -> bool {
    share(lists.values().flat_map(Json::items).map(|inner| inner.length() == Some(1))) > 0.5
}
