//! Which field says whether a chain's final answer is right.

use super::labels::{is_first_error, is_vague};
use super::names;
use super::roles::Assignment;
use super::survey::{Column, Leaf, share};
use crate::reading::columns::{Form, answers_agree};
use crate::reading::ratings::{self, Coding, Rating};
use crate::reading::tape::Json;
use crate::roles::{Mapping, Role};

/// In so many records, a first error would not be only 0 or 1.
const MANY_RECORDS: usize = 8;
/// A field that agrees with the compared answers so often is the file's own grading of them.
const NEARLY_ALWAYS: f64 = 0.9;

fn truth(value: Json<'_>) -> Option<bool> {
    Rating::of(value)?.label(Coding::default())
}

fn says_the_same(one: &Column<'_>, other: &Column<'_>) -> bool {
    one.beside(other).all(|(one, other)| truth(one) == truth(other))
}

/// Whether it is true or false as the outcome that is `computed` for each row is.
fn restates(column: &Column<'_>, computed: impl Fn(usize) -> Option<bool>) -> bool {
    if column.shape.depth > 0 || !column.holds_ratings() || column.name.is_of_prediction() {
        return false;
    }
    let pairs: Vec<(bool, bool)> =
        column.cells().filter_map(|(row, value)| truth(value).zip(computed(row))).collect();
    // Where nearly all are right, any flag that is nearly always true would agree.
    let follows =
        |outcome: bool| share(pairs.iter().filter(|it| it.1 == outcome).map(|it| it.0 == outcome)) > 0.5;
    share(pairs.iter().map(|(stated, computed)| stated == computed)) >= NEARLY_ALWAYS
        && follows(true)
        && follows(false)
}

impl<'s, 'a> Assignment<'s, 'a> {
    /// A row without steps, such as a spreadsheet's total, is no chain and has no say.
    fn rates_chains(&self, column: &Column<'_>) -> bool {
        column.holds_ratings() || column.are_ratings(self.with_step_counts(column).map(|(value, _)| value))
    }

    /// How surely its name makes it the outcome, lower being surer. `None` if its type or its name rules that out.
    fn outcome_rank(&self, column: &Column<'_>) -> Option<usize> {
        let name = &column.name;
        let is_grade = column.is(0, Leaf::Text)
            && column.texts().all(|text| text == "C" || text == "I")
            && name.anywhere("score");
        let is_rated = (column.shape.depth == 0 || self.is_single(column)) && self.rates_chains(column);
        // `llm_correct` is of `llm_response`, and no judge's word.
        let is_of_writer = self.steps.is_some_and(|steps| {
            ["llm", "gpt"]
                .iter()
                .any(|word| steps.name.has(word) && name.has_only(&format!("{word} is {}", names::OUTCOME)))
        });
        if !is_rated && !is_grade
            || name.is_of_prediction() && !is_of_writer
            || name.has(names::QUANTITY)
            || name.has("step format")
            || name.outer_has(names::SETTINGS)
            || name.is_negative()
        {
            return None;
        }
        let is_of_answer = name.has("answer final");
        // Where each row is a step, a plain `correct` may be the step's own.
        let is_step_label = |it: &&Column<'_>| self.is_label_list(it) && !it.name.has(names::OUTCOME);
        if self.columns.rows_are_steps
            && !is_of_answer
            && !(name.has(names::OUTCOME) && self.free().iter().any(is_step_label))
        {
            return None;
        }
        match Role::Correct.rank(&column.path) {
            Some(_) => Some(usize::from(!is_of_answer)),
            None if name.has(names::OUTCOME) || name.says("final label") || is_grade => {
                Some(3 - usize::from(is_of_answer))
            }
            None if name.has_only("label score result grade verdict")
                && column.shape.leaf != Leaf::Number =>
            {
                Some(4)
            }
            None => (name.has("score") && column.shape.leaf == Leaf::Truth).then_some(5),
        }
    }

    /// Those that only say whether a judge's answer is the label, and so nothing of the chain. Each comes
    /// with that label and that answer.
    fn judges_accuracies(&self) -> Vec<[&'s Column<'a>; 3]> {
        let scalars = self.rows.survey.columns.iter().filter(|it| it.shape.depth == 0 && it.tally.leaves > 0);
        let is_label = |it: &&Column<'_>| {
            it.holds_ratings() && it.name.has_only("label answer target gold gt ground truth human true")
        };
        let is_place = |it: &&Column<'_>| is_first_error(it) && super::labels::says_none(it);
        let truths =
            scalars.clone().filter(|it| !it.name.is_of_prediction() && (is_label(it) || is_place(it)));
        let predictions = scalars
            .clone()
            .filter(|it| it.name.is_of_prediction() && (it.holds_ratings() || self.predicts_a_step(it)));
        let mut found = Vec::new();
        for (gold, predicted) in
            truths.take(3).flat_map(|gold| predictions.clone().take(3).map(move |it| (gold, it)))
        {
            let agree = |row: usize| {
                let (gold, predicted) = (gold.cell(row)?, predicted.cell(row)?);
                let numbers = ratings::step_number(gold).zip(ratings::step_number(predicted));
                Some(numbers.map_or(truth(gold) == truth(predicted), |(gold, predicted)| gold == predicted))
            };
            let is_accuracy = |it: &&Column<'_>| {
                it.holds_ratings()
                    && ![&gold.path, &predicted.path].contains(&&it.path)
                    && !it.name.has("answer final")
                    && it.cells().all(|(row, value)| truth(value) == Some(agree(row).unwrap_or(false)))
            };
            found.extend(scalars.clone().filter(is_accuracy).map(|accuracy| [accuracy, gold, predicted]));
        }
        found
    }

    pub(super) fn assign_outcome(&mut self) {
        for [accuracy, gold, predicted] in self.judges_accuracies() {
            // The answers to a yes-or-no question look the same.
            let may_be_answers = !is_first_error(gold) || !super::labels::says_none(gold);
            if may_be_answers && self.outcome_rank(accuracy).is_some() && !self.is_told(Role::Correct) {
                let why = format!(
                    "`{}` could be a judge's word on the chain, or the chain's own answer",
                    predicted.path
                );
                let as_judged = [(Role::Correct, gold.path.as_str()), (Role::Scores, &predicted.path)];
                self.ask(why, &[&as_judged, &[(Role::Correct, &accuracy.path)]]);
            }
            if self.rows.nesting.told(Role::Correct) == Some(&accuracy.path) {
                self.explain(gold);
                self.explain(predicted);
            }
            self.explain(accuracy);
        }
        let found = self.ranked(|column| self.outcome_rank(column));
        if let [first, others @ ..] = &found[..]
            && !self.is_told(Role::Correct)
        {
            let is_rival = |it: &&&Column<'_>| {
                // One that lies deeper is about some part of the chain.
                let is_deeper = it.path.matches('.').count() > first.path.matches('.').count();
                self.outcome_rank(it) == self.outcome_rank(first) && !is_deeper && !says_the_same(first, it)
            };
            let rivals: Vec<&str> =
                others.iter().filter(is_rival).take(4).map(|it| it.path.as_str()).collect();
            if let Some(rival) = rivals.first() {
                let why =
                    format!("both `{}` and `{rival}` could be the outcome, and they differ", first.path);
                let fields = std::iter::once(first.path.as_str()).chain(rivals);
                self.remarks.ask(why, fields.map(|it| Mapping::offer([(Role::Correct, it)])).collect());
            }
        }
        let is_of_request = |it: &&&Column<'_>| {
            it.name.has_only("is success successful")
                && it.tally.leaves >= MANY_RECORDS
                && self.with_step_counts(it).all(|(value, steps)| steps == 0 || truth(value) == Some(true))
                && self.steps.is_some()
                && !self.columns.rows_are_steps
        };
        if let Some(always) = found.first().filter(is_of_request).filter(|_| !self.is_told(Role::Correct)) {
            let why = format!(
                "`{}` is true for every chain with text, so it may only say that the request worked",
                always.path
            );
            self.ask(why, &[&[(Role::Correct, Mapping::NONE)], &[(Role::Correct, &always.path)]]);
        }
        self.take_first(Role::Correct, found);
        if !self.is_settled(&Role::TRUTHS)
            && self.options.label_base.is_none()
            && !self.columns.rows_are_steps
        {
            for label in self.free().into_iter().filter(|it| is_first_error(it) && is_vague(it)) {
                self.settle_two_valued_label(label);
            }
        }
    }

    /// In a table of pairs, what is correct is a reward model's ranking, and no chain.
    pub(super) fn doubt_outcome_of_a_ranking(&mut self) {
        let Some(outcome) = self.column_of(Role::Correct).filter(|_| !self.is_told(Role::Correct)) else {
            return;
        };
        let scorers = self.columns.fields.iter().filter(|it| matches!(it.form, Form::ChainScore(_)));
        let scorers: Vec<&Column<'_>> = scorers.filter_map(|it| self.rows.survey.column(&it.path)).collect();
        let [one, other] = scorers[..] else { return };
        let says_that = |higher: &Column<'_>, lower: &Column<'_>| {
            let leads = |row| Some(higher.cell(row)?.number()? > lower.cell(row)?.number()?);
            outcome.cells().all(|(row, value)| truth(value) == leads(row))
        };
        let are_rewards = [one, other].iter().all(|it| it.has_fractions() && it.varies());
        let is_telling = outcome.tally.leaves >= MANY_RECORDS && outcome.varies();
        if are_rewards && is_telling && (says_that(one, other) || says_that(other, one)) {
            let why = format!(
                "`{}` only says which of `{}` and `{}` is higher",
                outcome.path, one.path, other.path
            );
            self.ask(why, &[&[(Role::Correct, Mapping::NONE)], &[(Role::Correct, &outcome.path)]]);
        }
    }

    /// A `label` of only 1 and 0, or 1 and -1, may tell the outcome, and not where the first error is.
    fn settle_two_valued_label(&mut self, label: &'s Column<'a>) {
        let is_of = |other: f64| {
            label.varies() && label.leaves().all(|it| it.number().is_some_and(|it| it == 1.0 || it == other))
        };
        let (path, is_large) = (label.path.as_str(), self.rows.fields.len() >= MANY_RECORDS);
        let is_cut = self.steps.is_some_and(|steps| steps.shape.depth == 0);
        let outcome = self.column_of(Role::Correct);
        if !(is_of(0.0) || is_of(-1.0) && (is_cut || outcome.is_some())) {
            return;
        }
        if let Some(outcome) = outcome.filter(|outcome| says_the_same(label, outcome)) {
            self.note(format!(
                "`{path}` equals `{}` in every record, so it is the outcome, and no step is labelled",
                outcome.path
            ));
            self.explain(label);
        } else if is_of(0.0) && (is_large || is_cut) && !self.is_settled(&[Role::Correct]) {
            self.note(format!("`{path}` holds only 0 and 1, so it is the outcome; --map label={path} reads it as the first wrong step"));
            self.take(Role::Correct, label, Form::Plain);
        } else if is_of(0.0) || outcome.is_none() {
            let why =
                format!("`{path}` has only two values, and could be the first wrong step or the outcome");
            self.ask(why, &[&[(Role::FirstError, path)], &[(Role::Correct, path)]]);
        }
    }

    /// Where no field states it, a field's answer can be compared with the reference. BIG-Bench Mistake's must be the same text.
    pub(super) fn assign_outcome_by_answers(&mut self) {
        if self.is_settled(&[Role::Correct]) || self.columns.rows_are_steps {
            return;
        }
        let is_answer = |it: &&Column<'_>| {
            (it.is(0, Leaf::Number) || it.is(0, Leaf::Text))
                && (it.name.has(names::ANSWER) || it.name.has(names::REFERENCE))
&& it.name.has_only("answer ans pred prediction predicted extracted parsed final model gt ground truth gold correct reference target expected true")
        };
        let is_given = |it: &Column<'_>| it.name.has("pred prediction predicted extracted parsed model");
        let is_reference = |it: &Column<'_>| it.name.has(names::REFERENCE) || it.name.has("correct true");
        let mut answers: Vec<&Column<'_>> = self.without_role().filter(is_answer).collect();
        // The chain's own comes first, and the reference last.
        answers.sort_by_key(|it| (is_reference(it), !is_given(it), &it.path));
        let [given, .., reference] = answers[..] else { return };
        let is_pair =
            is_given(given) && !is_given(reference) || is_reference(reference) && !is_reference(given);
        let are_exact = self.columns.path_of(Role::FirstError) == Some("mistake_index");
        let computed = |row| answers_agree(given.cell(row)?, reference.cell(row)?, are_exact);
        let compared: Vec<Option<bool>> = reference.cells().map(|(row, _)| computed(row)).collect();
        // A bare `answer` that always equals the reference is another copy of it.
        let is_copy = !is_given(given) && !are_exact && !compared.contains(&Some(false));
        // Answers that are missing or hard to compare are mostly wrong, so the rest would be no fair sample.
        let are_decided = share(compared.iter().map(Option::is_some)) >= 0.9;
        if !is_pair || !are_decided || is_copy || self.rows.is_inherited(given) {
            return;
        }
        let equality = format!("`{}` equals `{}`", given.path, reference.path);
        let is_another = |it: &Column<'_>| it.path != given.path && it.path != reference.path;
        match self.ranked(|it| (is_another(it) && restates(it, computed)).then_some(0)).first() {
            Some(stated) => {
                self.note(format!("`{}` says whether {equality}, so it is the outcome", stated.path));
                self.take(Role::Correct, stated, Form::Plain);
            }
            None => {
                self.note(format!("a chain's answer is right where {equality}"));
                self.take(
                    Role::Correct,
                    given,
                    Form::Answer { reference: reference.path.clone(), are_exact },
                );
            }
        }
    }
}
