//! Which fields are labels, which a judge's verdicts, and which the outcome. A gold label outranks a verifier's.

use std::sync::Arc;

use super::assign::Assignment;
use super::columns::{Form, LabelStyle};
use super::cut::numbered_starts;
use super::names;
use super::ratings::{self, Rating};
use super::survey::{Column, Leaf, share};
use super::tape::Json;
use crate::draft::MarkField;
use crate::remarks::Topic;
use crate::roles::Role;

fn holds_step_numbers(column: &Column<'_>) -> bool {
    let fits = |leaf: Json<'_>| {
        ratings::step_number(leaf).is_some_and(|step| step >= -1) || ratings::says_no_error(leaf)
    };
    column.leaves().next().is_none() || share(column.leaves().map(fits)) >= 0.6 && !column.has_fractions()
}

/// By its name and its type, whoever gave it.
pub fn is_first_error(column: &Column<'_>) -> bool {
    let name = &column.name;
    let is_named = Role::FirstError.rank(&column.path).is_some()
        || name.has(names::ERROR)
            && (name.has("step first earliest index idx position location loc section"))
            && !name.has("count num n type rate total")
        || name.has("label") && name.has_only("label gold gt true human step ground truth");
    let is_empty = column.leaves().next().is_none();
    is_named && column.shape.depth == 0 && holds_step_numbers(column) && (!is_empty || name.has(names::ERROR))
}

fn is_predicted(column: &Column<'_>) -> bool {
    column.name.anywhere(names::PREDICTED) && !column.name.has(names::GOLD)
}

/// `label` and its like, as opposed to a name that says it is an error's place.
fn is_vague(column: &Column<'_>) -> bool {
    !column.name.has(names::ERROR)
}

fn says_which(column: &Column<'_>) -> bool {
    let is_keyed = |object: Json<'_>| {
        object
            .entries()
            .all(|(key, label)| ratings::step_number_in(key).is_some() && Rating::of(label).is_some())
    };
    column.is(0, Leaf::Object)
        && column.values().all(is_keyed)
        && column.values().any(|object| object.entries().next().is_some())
}

impl<'s, 'a> Assignment<'s, 'a> {
    fn style(&self, column: &Column<'_>) -> LabelStyle {
        let stops = |(labels, steps): (Json<'_>, usize)| {
            let is_short = labels.length().is_some_and(|length| length < steps);
            is_short
                && labels
                    .items()
                    .last()
                    .and_then(Rating::of)
                    .is_some_and(|last| last.label(false) == Some(false))
        };
        let stopped = self.with_step_counts(column).filter(|&row| stops(row)).count();
        LabelStyle {
            zero_is_neutral: column.has_minus_one(),
            is_inverted: column.name.has(names::ERROR) && !column.name.has("label"),
            stops_at_error: stopped >= 2 && stopped * 10 >= column.values().count(),
        }
    }

    /// A label for each step, in order.
    fn is_label_list(&self, column: &Column<'_>) -> bool {
        let name = &column.name;
        let is_named = name.has(names::LABEL) && !name.has(names::QUANTITY)
            || name.has_only("gold gt ground truth step") && name.has(names::GOLD)
            || name.has(names::ERROR) && !name.has("step number index");
        let is_usual = Role::Labels.rank(&column.path).is_some() || column.path == "label";
        if self.columns.rows_are_steps {
            return is_named
                && column.shape.depth == 0
                && column.holds_ratings()
                && !name.has("final answer");
        }
        let fits = is_usual
            || self.agreement(column).is_none_or(|agreement| agreement >= 0.5)
            || self.style(column).stops_at_error;
        column.shape.depth == 1
            && column.holds_ratings()
            && fits
            && (is_named || name.anywhere(names::PREDICTED) && !name.has(names::SCORE))
    }

    fn is_wrong_list(&self, column: &Column<'_>) -> bool {
        column.shape.depth == 1
            && column.shape.leaf != Leaf::Object
            && column.name.has(names::ERROR)
            && holds_step_numbers(column)
            && !self.is_label_list(column)
            && column.name.has("step section index indice idx number position location")
    }

    fn marks(&self, column: &Column<'_>, is_prediction: bool) -> Form {
        let name = &column.name;
        let is_process_bench = column.path == "label" && self.survey.column("final_answer_correct").is_some();
        let stated_base = if is_process_bench
            || column.path == "mistake_index"
            || name.says("0 based")
            || name.says("0 indexed")
        {
            Some(0)
        } else {
            (name.says("1 based") || name.says("1 indexed")).then_some(1)
        };
        let is_numbered = |steps: Json<'_>| {
            steps
                .leaves()
                .first()
                .and_then(|step| step.text())
                .is_some_and(|first| numbered_starts(first).first() == Some(&0))
        };
        let has_minus_one = column.numbers().any(|number| number == -1.0);
        let counts_from_one =
            name.has("number no") || column.leaves().any(ratings::says_no_error) || column.shape.depth == 1;
        // A judge that has a way to say so has failed where it says nothing.
        let has_word_for_none = has_minus_one || column.leaves().any(ratings::says_no_error);
        Form::Marks(Arc::new(MarkField {
            path: column.path.clone(),
            is_prediction,
            stated_base,
            likely_base: u8::from(counts_from_one && !name.has("index idx indice")),
            steps_are_numbered: !has_minus_one
                && !name.has("index idx indice")
                && self.steps.is_some_and(|steps| share(steps.values().map(is_numbered)) > 0.9),
            // An absent `label` is unknown; an absent place of an error is no error.
            absent_means_no_error: !is_vague(column) && (!is_prediction || !has_word_for_none),
        }))
    }

    /// How a field that the user or the name has made labels is to be read.
    pub(super) fn label_form(&self, role: Role, column: &Column<'_>) -> Form {
        let is_list = column.shape.depth == 1 || self.columns.rows_are_steps && role != Role::FirstError;
        let is_per_step = is_list
            && column.holds_ratings()
            && (self.columns.rows_are_steps || self.agreement(column).is_none_or(|it| it >= 0.5));
        match role {
            Role::Labels if !column.is(0, Leaf::Object) => Form::Labels(LabelStyle {
                is_inverted: self.style(column).is_inverted && !self.is_mapped(role),
                ..self.style(column)
            }),
            Role::Wrong if is_per_step => {
                Form::Labels(LabelStyle { is_inverted: true, ..self.style(column) })
            }
            Role::Prediction if is_list => Form::Verdicts(column.path.clone(), self.style(column)),
            _ => self.marks(column, role == Role::Prediction),
        }
    }

    fn take_labels(&mut self, role: Role, column: &'s Column<'a>) {
        let form = self.label_form(role, column);
        if matches!(form, Form::Labels(LabelStyle { zero_is_neutral: true, .. })) {
            self.remarks
                .notes
                .push(Topic::Interpretation.saying(
                    "the labels hold -1, so +1 was read as correct, -1 as wrong and 0 as unlabelled",
                ));
        }
        self.take(role, column, form);
    }

    pub(super) fn assign_outcome(&mut self) {
        let merit = |column: &Column<'_>| {
            let name = &column.name;
            let is_grade = name.anywhere("score")
                && column.is(0, Leaf::Text)
                && column.texts().all(|text| text == "C" || text == "I");
            let has_longer_chains = || self.with_step_counts(column).any(|(_, steps)| steps > 1);
            let is_single = column.is(1, Leaf::Truth) && column.longest_list() == 1 && has_longer_chains();
            if column.shape.depth > 0 && !is_single
                || !column.holds_ratings() && !is_grade
                || is_predicted(column)
                || name.has(names::QUANTITY)
                || name.has("step format")
            {
                return None;
            }
            let by_name = match Role::Correct.rank(&column.path) {
                Some(rank) => 10.0 - rank as f64,
                None if name.has(names::OUTCOME)
                    || name.says("exact match")
                    || name.says("final label")
                    || is_grade =>
                {
                    3.0
                }
                None if name.has_only("label score result") && column.shape.leaf != Leaf::Number => 1.0,
                None if name.has("score") && column.shape.leaf == Leaf::Truth => 0.5,
                None => return None,
            };
            Some(by_name + f64::from(name.has("answer final")))
        };
        // Where each row is a step, a plain `correct` may be the step's own.
        let is_of_step =
            |column: &Column<'_>| self.columns.rows_are_steps && !column.name.has("answer final");
        let has_step_label =
            self.free().any(|column| self.is_label_list(column) && !column.name.has(names::OUTCOME));
        let found = self.best(|column| {
            merit(column).filter(|_| !is_of_step(column) || has_step_label && column.name.has(names::OUTCOME))
        });
        let label = |value| Rating::of(value).map(|rating| rating.label(false));
        if let [first, second, ..] = found[..]
            && !self.is_mapped(Role::Correct)
            && merit(first) == merit(second)
            && first.beside(second).any(|(one, other)| label(one) != label(other))
        {
            self.remarks.doubts.push(Topic::Interpretation.saying(format!(
                "both `{}` and `{1}` could be the outcome; the first was taken, and --map correct={1} takes the other", first.path, second.path
            )));
        }
        self.take_plain(Role::Correct, found);
    }

    /// Whether a `label` of 0 and 1 tells the outcome, and not where the first error is.
    fn tells_outcome(&mut self, column: &Column<'_>) -> bool {
        let has = |value: f64| column.numbers().any(|number| number == value);
        if !is_vague(column)
            || self.options.label_base.is_some()
            || !column.numbers().all(|number| number == 0.0 || number == 1.0)
            || !has(0.0)
            || !has(1.0)
        {
            return false;
        }
        let path = &column.path;
        if let Some(outcome) = self.columns.path_of(Role::Correct).and_then(|path| self.survey.column(path)) {
            let label = |value| Rating::of(value).map(|rating| rating.label(false));
            if column.beside(outcome).all(|(one, other)| label(one) == label(other)) {
                self.remarks.notes.push(Topic::Interpretation.saying(format!(
                    "`{path}` equals `{}` in every record, so it is the outcome, and no step is labelled",
                    outcome.path
                )));
                self.explained.push(path.clone());
                return true;
            }
        } else if self.survey.records >= 8 && !self.is_mapped(Role::Correct) {
            self.remarks.doubts.push(Topic::Interpretation.saying(format!("`{path}` holds only 0 and 1, and was read as the outcome; --map label={path} reads it as the first wrong step")));
            self.columns.fields.push(super::columns::Field {
                role: Role::Correct,
                path: path.clone(),
                form: Form::Plain,
            });
            return true;
        }
        self.remarks.doubts.push(Topic::Interpretation.saying(format!(
            "`{path}` holds only 0 and 1, and was read as the first wrong step; --map correct={path} reads it as the outcome"
        )));
        false
    }

    /// Whether a list of labels puts the first error where `first_error` does, counted from 0 or from 1.
    fn agree(&self, list: &Column<'_>, first_error: &Column<'_>) -> bool {
        let style = self.style(list);
        let agrees = |base: i64| {
            share(list.beside(first_error).map(|(labels, stated)| {
                let first = labels
                    .items()
                    .position(|label| style.label(label).is_ok_and(|label| label == Some(false)));
                first.map(|step| step as i64 + base)
                    == ratings::step_number(stated).filter(|&step| step >= base)
            }))
        };
        list.beside(first_error).next().is_none() || agrees(0).max(agrees(1)) >= 0.98
    }

    pub(super) fn assign_labels(&mut self) {
        let mut sources: Vec<(Role, &'s Column<'a>)> = Vec::new();
        for column in self.free().collect::<Vec<_>>() {
            if self.is_label_list(column)
                || says_which(column) && (column.name.has(names::LABEL) || is_predicted(column))
            {
                sources.push((Role::Labels, column));
            } else if is_first_error(column) {
                if !self.is_mapped(Role::FirstError) && !self.tells_outcome(column) {
                    sources.push((Role::FirstError, column));
                }
            } else if self.is_wrong_list(column) {
                sources.push((Role::Wrong, column));
            }
        }
        // Gold by name first, then the usual names, then what says the most.
        sources.sort_by_key(|(role, column)| {
            (
                !column.name.has(names::GOLD),
                *role != Role::Labels,
                role.rank(&column.path).unwrap_or(99),
                &column.path,
            )
        });
        let (predicted, mut stated): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|(_, column)| is_predicted(column));
        let is_mapped =
            [Role::Labels, Role::FirstError, Role::Wrong].into_iter().any(|role| self.is_mapped(role));

        let mut verdicts = Vec::new();
        let first_error =
            stated.iter().find(|(role, _)| *role == Role::FirstError).map(|(_, column)| *column);
        if let Some(gold) =
            first_error.or(self.columns.path_of(Role::FirstError).and_then(|path| self.survey.column(path)))
        {
            let conflicts = |(role, list): &mut (Role, &Column<'_>)| {
                *role == Role::Labels
                    && list.shape.depth == 1
                    && !list.name.has(names::GOLD)
                    && !self.agree(list, gold)
            };
            verdicts = stated.extract_if(.., conflicts).collect();
            for (_, list) in verdicts.iter().filter(|_| !is_mapped) {
                self.remarks.doubts.push(Topic::Interpretation.saying(format!(
                    "`{0}` and `{1}` conflict, so `{0}` was taken for the truth and `{1}` for a verifier's verdicts; --map labels={1} takes those for the truth",
                    gold.path, list.path
                )));
            }
        }
        let mut taken: Vec<&Column<'_>> = Vec::new();
        for (role, column) in stated.into_iter().filter(|_| !is_mapped) {
            match taken.first() {
                // Records by another writer have their labels under another name.
                _ if taken.iter().all(|known| known.beside(column).next().is_none()) => {
                    self.take_labels(role, column);
                    taken.push(column);
                }
                Some(first) if role == Role::FirstError && self.agree(first, column) => self.explained.push(column.path.clone()),
                Some(first) if first.beside(column).all(|(one, other)| one == other) => self.explained.push(column.path.clone()),
                // Two forms of labels that cannot be compared are left to the list of unread fields.
                Some(first) if first.shape != column.shape && (role == Role::FirstError && first.is(0, Leaf::Object) || self.columns.rows_are_steps) => {}
                Some(first) if first.name.has(names::GOLD) && !column.name.has(names::GOLD) && first.shape == column.shape && !self.columns.rows_are_steps => {
                    verdicts.push((role, column));
                }
                Some(first) => self.remarks.doubts.push(Topic::Interpretation.saying(format!(
                    "both `{}` and `{1}` could be the labels; the first was taken, and --map {2}={1} takes the other",
                    first.path, column.path, role.name()
                ))),
                None => {}
            }
        }
        if self.is_mapped(Role::Prediction) || self.is_mapped(Role::Scores) {
            return;
        }
        if let Some((role, column)) = predicted.iter().find(|(_, column)| column.name.has("label"))
            && taken.is_empty()
            && !is_mapped
        {
            self.remarks.doubts.push(Topic::Interpretation.saying(format!(
                "`{0}` was read as a verifier's verdicts, so no step is labelled; --map {1}={0} takes it for the truth", column.path, role.name()
            )));
        }
        for (_, column) in verdicts.into_iter().chain(predicted) {
            self.take(
                Role::Prediction,
                column,
                if self.is_wrong_list(column) {
                    self.marks(column, true)
                } else {
                    self.label_form(Role::Prediction, column)
                },
            );
        }
        self.assign_bare_predictions();
    }

    /// `prediction` is a first wrong step only beside a label of that kind, and with values that could be one.
    fn assign_bare_predictions(&mut self) {
        if self.columns.path_of(Role::FirstError).is_none() {
            return;
        }
        for column in
            self.free().filter(|column| is_predicted(column) && column.shape.depth == 0).collect::<Vec<_>>()
        {
            let is_step = |(value, steps): (Json<'_>, usize)| {
                ratings::step_number(value).is_some_and(|step| (-1..=steps as i64).contains(&step))
            };
            if !column.name.has("answer score prob length len count token")
                && column.shape.leaf == Leaf::Number
                && share(self.with_step_counts(column).map(is_step)) >= 0.8
            {
                self.take(Role::Prediction, column, self.marks(column, true));
            }
        }
    }
}
