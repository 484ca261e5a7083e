//! Which fields are labels and which a judge's verdicts, and how they are coded.

use std::sync::Arc;

use super::names;
use super::roles::Assignment;
use super::steps;
use super::survey::{Column, Leaf, share};
use crate::coding::CodingCounts;
use crate::draft::MarkField;
use crate::reading::columns::{Form, LabelStyle};
use crate::reading::ratings::{self, Coding, Rating};
use crate::reading::tape::Json;
use crate::roles::{Mapping, Role};

const PLACE: &str =
    "step first earliest index idx indice number position location loc section line paragraph turn";

pub fn holds_step_numbers(column: &Column<'_>) -> bool {
    let fits = |leaf: Json<'_>| {
        ratings::step_number(leaf).is_some_and(|step| step >= -1) || ratings::says_no_error(leaf)
    };
    // `no` and `correct` are also what a yes-or-no field holds.
    let has_numbers = || column.leaves().any(|leaf| ratings::step_number(leaf).is_some());
    column.leaves().all(ratings::says_no_error)
        || !column.has_fractions() && share(column.leaves().map(fits)) >= 0.6 && has_numbers()
}

/// Whether some value says that there is no error.
pub fn says_none(column: &Column<'_>) -> bool {
    column.leaves().any(|leaf| leaf.number() == Some(-1.0) || ratings::says_no_error(leaf))
}

fn names_errors_place(column: &Column<'_>) -> bool {
    let name = &column.name;
    name.anywhere(names::ERROR) && name.has(PLACE) && !name.has("count num n type rate total")
}

/// By its name and its type, whoever gave it.
pub fn is_first_error(column: &Column<'_>) -> bool {
    let is_label =
        column.name.has("label") && column.name.has_only("label gold gt true human step ground truth");
    let is_named = || names_errors_place(column) || Role::FirstError.rank(&column.path).is_some() || is_label;
    column.shape.depth == 0
        && is_named()
        && holds_step_numbers(column)
        && (column.tally.leaves > 0 || !is_vague(column))
}

/// `label` and its like, as opposed to a name that says it is an error's place.
pub fn is_vague(column: &Column<'_>) -> bool {
    !column.name.anywhere(names::ERROR)
}

pub fn is_keyed_by_step(column: &Column<'_>) -> bool {
    let entries = || column.values().flat_map(Json::entries);
    column.is(0, Leaf::Object)
        && entries().next().is_some()
        && entries().all(|(key, label)| ratings::step_number_in(key).is_some() && Rating::of(label).is_some())
}

impl<'s, 'a> Assignment<'s, 'a> {
    fn coding_counts(column: &Column<'_>) -> CodingCounts {
        let mut counts = CodingCounts::default();
        for labels in column.values() {
            counts.count(labels.leaves().into_iter().filter_map(Rating::of));
        }
        counts
    }

    pub fn style(&self, column: &Column<'_>) -> LabelStyle {
        let stops = |&(labels, steps): &(Json<'_>, usize)| {
            let last = labels.items().last().and_then(Rating::of).and_then(|it| it.label(Coding::default()));
            labels.length().is_some_and(|length| length < steps) && last == Some(false)
        };
        let stopped = self.with_step_counts(column).filter(stops).count();
        let is_short =
            |(labels, steps): &(Json<'_>, usize)| labels.length().is_some_and(|it| (1..*steps).contains(&it));
        // Labels of something else, such as sections, end in a wrong one only by chance.
        let are_most = stopped * 2 > self.with_step_counts(column).filter(is_short).count();
        LabelStyle {
            coding: Self::coding_counts(column).coding(self.options),
            is_inverted: column.name.has(names::ERROR) && !column.name.has("label"),
            stops_at_error: are_most && stopped >= 2 && stopped * 10 >= column.values().count(),
        }
    }

    /// A label for each step, in order.
    pub fn is_label_list(&self, column: &Column<'_>) -> bool {
        if !column.holds_ratings() || column.shape.depth != usize::from(!self.columns.rows_are_steps) {
            return false;
        }
        let name = &column.name;
        let are_signs =
            || name.has("score") && !name.is_of_prediction() && column.texts().any(|text| text == "+");
        // Under `valid_action` or `valid_json`, it is only well formed.
        let is_of_form = name.has("valid") && !name.has_only("valid is step label gold human");
        let is_named = name.has(names::LABEL) && !name.has(names::QUANTITY) && !is_of_form
            || name.has_only("gold gt ground truth step human") && name.has(names::GOLD)
            || name.has(names::ERROR) && !name.has("step number index")
            || name.is_of_prediction() && !name.has(names::SCORE)
            || name.has("gold gt human") && name.has("score")
            || are_signs();
        if self.columns.rows_are_steps {
            return is_named && !name.has("final answer");
        }
        let is_usual = Role::Labels.rank(&column.path).is_some() || column.path == "label";
        is_named
            && (is_usual
                || self.agreement(column).is_none_or(|it| it >= 0.5)
                || self.style(column).stops_at_error)
    }

    /// The form of labels that it has, if it is named as any.
    fn truth_role(&self, column: &Column<'_>) -> Option<Role> {
        let is_within_steps = |(value, steps): (Json<'_>, usize)| {
            ratings::step_number(value).is_none_or(|it| it <= steps as i64)
        };
        let is_called_labels = || column.name.has(names::LABEL) || column.name.is_of_prediction();
        if self.is_label_list(column) || is_keyed_by_step(column) && is_called_labels() {
            Some(Role::Labels)
        } else if is_first_error(column) {
            // A plain `label` may as well be the right answer.
            let is_answer = is_vague(column)
                && !says_none(column)
                && share(self.with_step_counts(column).map(|it| !is_within_steps(it))) > 0.5;
            (!is_answer).then_some(Role::FirstError)
        } else {
            let is_list = column.shape.depth == 1 && column.shape.leaf != Leaf::Object;
            (is_list && names_errors_place(column) && holds_step_numbers(column)).then_some(Role::Wrong)
        }
    }

    fn marks(&self, column: &Column<'_>, is_prediction: bool) -> Form {
        let name = &column.name;
        let is_process_bench =
            column.path == "label" && self.rows.survey.column("final_answer_correct").is_some();
        let says_base =
            |base: &u8| ["based", "indexed"].iter().any(|word| name.says(&format!("{base} {word}")));
        let stated_base =
            (is_process_bench || column.path == "mistake_index").then_some(0).or((0..=1).find(says_base));
        // `mistake_step` is Who&When's.
        let is_index =
            name.has("index idx indice") || ["label", "mistake_step"].contains(&column.path.as_str());
        let is_number = name.has("number no");
        let has_minus_one = column.numbers().any(|number| number == -1.0);
        let are_numbered = |steps: &Column<'_>| {
            steps::number_themselves(steps, &self.columns.cut)
                || steps.shape.depth == 0 && steps::cuts(steps).contains(&crate::reading::cut::Cut::Numbered)
        };
        let says_step = share(column.texts().map(|text| text.to_lowercase().starts_with("step"))) > 0.3;
        let counts_from_one =
            is_number || says_step || !has_minus_one && says_none(column) || column.shape.depth == 1;
        Form::Marks(Arc::new(MarkField {
            path: column.path.clone(),
            is_prediction,
            stated_base,
            likely_base: u8::from(counts_from_one && !is_index),
            is_base_usual: is_index || is_number || says_step,
            steps_are_numbered: !has_minus_one && !is_index && self.steps.is_some_and(are_numbered),
            // An absent `label` is unknown. An absent place of an error is no error, unless a judge has a word for that.
            absent_means_no_error: !(is_vague(column) || is_prediction && says_none(column)),
            is_of_rows: self.columns.rows_are_steps,
        }))
    }

    /// For a field that the user or its name has made labels or verdicts.
    pub(super) fn take_labels(&mut self, role: Role, column: &Column<'_>) {
        let is_list = column.shape.depth == 1 || self.columns.rows_are_steps && role != Role::FirstError;
        let is_per_step = is_list
            && column.holds_ratings()
            && (self.columns.rows_are_steps || self.agreement(column).is_none_or(|it| it >= 0.5));
        let style = self.style(column);
        let form = match role {
            Role::Labels if !column.is(0, Leaf::Object) => {
                Form::Labels(LabelStyle { is_inverted: style.is_inverted && !self.is_told(role), ..style })
            }
            Role::Wrong if is_per_step => Form::Labels(LabelStyle { is_inverted: true, ..style }),
            Role::Prediction if is_per_step || is_list && !names_errors_place(column) => {
                Form::Verdicts(column.path.clone(), style)
            }
            _ => self.marks(column, role == Role::Prediction),
        };
        if let Form::Labels(style) = form {
            let counts = Self::coding_counts(column);
            counts.tell(&column.path, self.options, &mut self.remarks);
            if !style.is_inverted {
                self.remarks.coding = self.remarks.coding + counts;
            }
        }
        self.take(role, column, form);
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
        list.never_meets(first_error) || agrees(0).max(agrees(1)) >= 0.98
    }

    pub(super) fn assign_labels(&mut self) {
        let mut sources: Vec<(Role, &Column<'_>)> =
            self.free().into_iter().filter_map(|it| Some((self.truth_role(it)?, it))).collect();
        // Gold by name first, then what says the most, then the usual names.
        sources.sort_by_key(|&(role, it)| {
            (
                !it.name.has(names::GOLD),
                role != Role::Labels,
                role.rank(&it.path).unwrap_or(usize::MAX),
                &it.path,
            )
        });
        let (mut verdicts, mut stated): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|(_, it)| it.name.is_of_prediction());
        let may_be_truth = |it: &Column<'_>| it.name.has("label") && !it.name.has("pred predicted");
        if let Some((_, column)) = verdicts.first().filter(|(_, it)| may_be_truth(it))
            && stated.is_empty()
            && !self.is_settled(&Role::TRUTHS)
            && !self.is_settled(&[Role::Prediction, Role::Scores])
        {
            let why = format!("`{}` could be a judge's verdicts, or the truth", column.path);
            let truths = verdicts.iter().filter(|(_, it)| may_be_truth(it));
            let mut offers = vec![[(Role::Prediction, column.path.as_str())]];
            offers.extend(truths.map(|(role, it)| [(*role, it.path.as_str())]));
            self.ask(why, &Vec::from_iter(offers.iter().map(|offer| &offer[..])));
        }
        let first_error =
            stated.iter().find(|(role, _)| *role == Role::FirstError).map(|&(_, column)| column);
        if let Some(gold) = first_error
            .filter(|it| it.name.has("label") || it.name.has(names::GOLD))
            .or(self.column_of(Role::FirstError))
        {
            let conflicts = |(role, list): &mut (Role, &Column<'_>)| {
                *role == Role::Labels
                    && list.shape.depth == 1
                    && !list.name.has(names::GOLD)
                    && !self.agree(list, gold)
            };
            for (role, list) in stated.extract_if(.., conflicts).collect::<Vec<_>>() {
                self.note(format!(
                    "`{0}` and `{1}` conflict, so `{0}` was taken for the truth and `{1}` for a verifier's verdicts; --map labels={1} takes those for the truth",
                    gold.path, list.path
                ));
                verdicts.push((role, list));
            }
        }
        if !self.is_settled(&Role::TRUTHS) {
            verdicts.extend(self.take_truth(stated));
        }
        if !self.is_told(Role::Prediction) && !self.is_told(Role::Scores) {
            for (_, column) in verdicts {
                self.take_labels(Role::Prediction, column);
            }
            self.assign_bare_predictions();
        }
    }

    /// Takes the first, and asks if another disagrees. Returns those that beside gold labels are a judge's.
    fn take_truth(&mut self, stated: Vec<(Role, &'s Column<'a>)>) -> Vec<(Role, &'s Column<'a>)> {
        let Some(&(first_role, first)) = stated.first() else { return Vec::new() };
        let (mut taken, mut verdicts) = (Vec::<&Column<'_>>::new(), Vec::new());
        for (role, column) in stated {
            let is_comparable = first.shape == column.shape
                || !self.columns.rows_are_steps
                    && role == Role::FirstError
                    && first.shape.depth == 1
                    && first_role == Role::Labels;
            // Records by another writer have their labels under another name.
            if taken.iter().all(|known| known.never_meets(column)) {
                self.take_labels(role, column);
                taken.push(column);
            } else if first.beside(column).all(|(one, other)| one == other)
                || role == Role::FirstError && self.agree(first, column)
            {
                self.explain(column);
            } else if first.name.has(names::GOLD)
                && !column.name.has(names::GOLD)
                && first.shape == column.shape
            {
                verdicts.push((role, column));
            } else if is_comparable {
                let (ours, theirs) = ((first_role, first.path.as_str()), (role, column.path.as_str()));
                let as_judge = |(_, path)| (Role::Prediction, path);
                let why =
                    format!("both `{}` and `{}` could be the labels, and they differ", ours.1, theirs.1);
                self.ask(why, &[&[ours], &[theirs], &[ours, as_judge(theirs)], &[theirs, as_judge(ours)]]);
            }
        }
        let is_cut = self.steps.is_some_and(|steps| steps.shape.depth == 0);
        if first_role == Role::FirstError
            && is_vague(first)
            && is_cut
            && !says_none(first)
            && !self.is_settled(&[Role::Correct])
        {
            let why = format!("`{}` could be the first wrong step, or else an answer or a class", first.path);
            self.ask(why, &[&[(first_role, &first.path)], &[(first_role, Mapping::NONE)]]);
        }
        verdicts
    }

    /// Whether a judge could have given its values as first wrong steps.
    pub fn predicts_a_step(&self, column: &Column<'_>) -> bool {
        let is_step = |(value, steps): (Json<'_>, usize)| {
            ratings::step_number(value).is_some_and(|step| (-1..=steps as i64).contains(&step))
        };
        column.is(0, Leaf::Number)
            && column.name.is_of_prediction()
            && !column.name.has("answer score prob length len count token")
            && share(self.with_step_counts(column).map(is_step)) >= 0.8
    }

    /// `prediction` is a first wrong step only beside a label of that kind.
    fn assign_bare_predictions(&mut self) {
        for column in self.free() {
            if self.columns.path_of(Role::FirstError).is_some() && self.predicts_a_step(column) {
                self.take(Role::Prediction, column, self.marks(column, true));
            }
        }
    }
}
