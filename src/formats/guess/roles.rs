//! Once the steps are chosen, giving the other fields their roles.

use foldhash::HashSet;
use prmscope_core::chain::FieldChoice;

use super::labels::is_first_error;
use super::names;
use super::nesting::Rows;
use super::steps::{self, Naming, StepsField, step_count};
use super::survey::{Column, Leaf, share, with_outer};
use crate::chat::TURN_NUMBERS;
use crate::reading::columns::{Columns, Field, Form};
use crate::reading::cut::{Cut, numbered_starts};
use crate::reading::ratings::has_one_for_each;
use crate::reading::tape::Json;
use crate::reading::turns::{REQUEST, is_turn};
use crate::reading::unfold::KEY;
use crate::remarks::Topic;
use crate::roles::{Mapping, Role};
use crate::{ReadOptions, Remarks};

/// Ranks that come after those of a role's usual names.
const BY_WORDS: usize = 100;
const LAST_RESORT: usize = 200;

/// The roles given so far. Labels, the outcome and scores are given in files of their own.
pub struct Assignment<'s, 'a> {
    pub rows: &'s Rows<'s, 'a>,
    pub options: &'s ReadOptions,
    pub columns: Columns,
    pub steps: Option<&'s Column<'a>>,
    pub remarks: Remarks,
    /// For each row; `None` where it has no steps.
    step_counts: Vec<Option<usize>>,
    /// The fields that have a role, or only repeat one that has.
    explained: HashSet<String>,
}

impl<'s, 'a> Assignment<'s, 'a> {
    pub fn of(rows: &'s Rows<'s, 'a>, steps: Option<&StepsField<'s, 'a>>, options: &'s ReadOptions) -> Self {
        let told = rows.nesting.map.iter().filter(|it| it.role != Role::Records).map(|it| it.path.as_str());
        let mut it = Self {
            rows,
            options,
            columns: Columns::default(),
            steps: steps.map(|field| field.column),
            remarks: Remarks::default(),
            step_counts: vec![None; rows.fields.len()],
            explained: told.chain(["edit", "unscored", TURN_NUMBERS]).map(str::to_owned).collect(),
        };
        let shown = rows.survey.columns.iter().filter(|column| column.path != TURN_NUMBERS);
        it.remarks.fields = shown.map(Column::summary).collect();
        it.assign_step_index();
        if let Some(steps) = steps {
            it.assign_steps(steps);
        }
        it.assign_problem();
        it.columns.may_decode_chats = true;
        it.columns.is_problem_stated = it.is_told(Role::Problem);
        it.assign_identity();
        it.assign_elite();
        it.assign_told_judgements();
        it.assign_outcome();
        it.assign_labels();
        it.assign_scores();
        it.doubt_outcome_of_a_ranking();
        it.assign_outcome_by_answers();
        it.assign_scorer_details();
        if let Some(steps) = steps.filter(|field| field.column.shape.depth == 0 && !it.columns.rows_are_steps)
        {
            it.state_cut(steps);
        }
        it.list_leftovers();
        it
    }

    pub fn is_told(&self, role: Role) -> bool {
        self.rows.nesting.told(role).is_some()
    }

    /// Whether the role has a field, or the user has said that it has none.
    pub fn is_settled(&self, roles: &[Role]) -> bool {
        roles.iter().any(|&role| self.is_told(role) || self.columns.path_of(role).is_some())
    }

    pub fn column_of(&self, role: Role) -> Option<&'s Column<'a>> {
        self.rows.survey.column(self.columns.path_of(role)?)
    }

    /// Those that have no role yet, and are no part of an object that has.
    pub fn without_role(&self) -> impl Iterator<Item = &'s Column<'a>> {
        let survey = self.rows.survey;
        let explains = move |path: &str, column: &Column<'_>| {
            self.explained.contains(path)
                && (path == column.path
                    || survey.column(path).is_some_and(|it| it.shape.leaf == Leaf::Object))
        };
        survey
            .columns
            .iter()
            .filter(move |column| !with_outer(&column.path).any(|path| explains(path, column)))
    }

    /// Those without a role that may get one. What a record says of all its chains can only name them.
    pub fn free(&self) -> Vec<&'s Column<'a>> {
        let names_something = |it: &Column<'_>| it.shape.leaf == Leaf::Text && !it.holds_ratings();
        // An elite without steps has a genome and metrics, which are neither scores nor labels.
        let is_bare_elite = self.steps.is_none() && self.columns.path_of(Role::Objective).is_some();
        let free = self.without_role().filter(|it| !self.rows.is_inherited(it) || names_something(it));
        let free = free.filter(|it| !self.rows.survey.is_under_a_key_of_data(it));
        free.filter(|it| !is_bare_elite || Role::of(&it.path).is_some()).collect()
    }

    /// The free fields that have a rank, the lowest first.
    pub fn ranked(&self, rank: impl Fn(&Column<'a>) -> Option<usize>) -> Vec<&'s Column<'a>> {
        let mut found: Vec<_> = self.free().into_iter().filter_map(|it| Some((rank(it)?, it))).collect();
        found.sort_by_key(|&(rank, it)| (rank, it.path.matches('.').count(), &it.path));
        found.into_iter().map(|(_, column)| column).collect()
    }

    pub fn explain(&mut self, column: &Column<'_>) {
        self.explained.insert(column.path.clone());
    }

    pub fn take(&mut self, role: Role, column: &Column<'_>, form: Form) {
        self.explain(column);
        self.columns.fields.push(Field { role, path: column.path.clone(), form });
    }

    /// The first, and any other that stands in for it in the records that lack it. The user's choice goes before.
    pub fn take_first(&mut self, role: Role, found: Vec<&'s Column<'a>>) {
        let told =
            self.rows.nesting.told(role).map(|path| self.rows.survey.column(path).into_iter().collect());
        let mut taken: Vec<&Column<'_>> = Vec::new();
        for column in told.unwrap_or(found) {
            let stands_in =
                || role.rank(&column.path).is_some() && taken.iter().all(|it| it.never_meets(column));
            if taken.is_empty() || stands_in() {
                let is_negated = role == Role::Correct && self.rows.nesting.is_outcome_negated;
                self.take(role, column, if is_negated { Form::Negated } else { Form::Plain });
                taken.push(column);
            }
        }
    }

    pub fn note(&mut self, sentence: impl Into<String>) {
        self.remarks.notes.push(Topic::Interpretation.saying(sentence));
    }

    /// Each offer is some mappings.
    pub fn ask(&mut self, why: String, offers: &[&[(Role, &str)]]) {
        self.remarks.ask(why, offers.iter().map(|offer| Mapping::offer(offer.iter().copied())).collect());
    }

    /// The column's values, each with the number of steps in its record.
    pub fn with_step_counts<'c>(&'c self, column: &'c Column<'_>) -> impl Iterator<Item = (Json<'c>, usize)> {
        column.cells().filter_map(|(row, value)| Some((value, self.step_counts[row]?)))
    }

    /// How often a list has an entry for each step. `None` where there are no steps to count.
    pub fn agreement(&self, column: &Column<'_>) -> Option<f64> {
        let mut rows = self.with_step_counts(column).peekable();
        rows.peek()?;
        Some(share(rows.map(|(list, steps)| has_one_for_each(list, steps))))
    }

    /// A list of one entry, though there are more steps.
    pub fn is_single(&self, column: &Column<'_>) -> bool {
        column.shape.depth == 1
            && column.tally.longest_list == 1
            && self.agreement(column).is_some_and(|it| it < 0.5)
    }

    fn assign_steps(&mut self, &StepsField { column, ref cut, agreement, .. }: &StepsField<'s, 'a>) {
        let stand_ins =
            self.ranked(|it| Role::Steps.rank(&it.path).filter(|_| Naming::of(it) <= Naming::Brief));
        self.take_first(Role::Steps, std::iter::once(column).chain(stand_ins).collect());
        self.columns.cut = cut.clone();
        let records = &self.rows.survey.records;
        if records.len() > 1
            && column.shape.depth == 0
            && !self.is_told(Role::Steps)
            && records.iter().all(|&it| is_turn(it))
        {
            let why = "its records are the turns of conversations, and no chains; a record's `messages` would be read as one";
            self.ask(why.to_owned(), &[&[(Role::Steps, &column.path)]]);
        }
        if self.columns.rows_are_steps {
            return;
        }
        let is_blank = |step: Json<'_>| step.text().is_some_and(|text| text.trim().is_empty());
        let drops_blanks = agreement < Some(0.5)
            && column.values().flat_map(Json::items).any(is_blank)
            && steps::number_themselves(column, cut);
        for (row, steps) in column.cells() {
            let blanks = steps.items().filter(|&step| drops_blanks && is_blank(step)).count();
            self.step_counts[row] = Some(step_count(steps, cut) - blanks);
        }
        let path = &column.path;
        if drops_blanks {
            self.columns.drops_blank_steps = true;
            self.note(format!("the steps in `{path}` number themselves, so its blank entries are none"));
        }
        if steps::are_prefixes(column) {
            self.columns.steps_are_prefixes = true;
            self.note(format!("each entry of `{path}` repeats the one before it, so a step is what it adds"));
        }
    }

    /// Labels that give a step's number fit any cut, so they need one that the text itself shows.
    fn state_cut(&mut self, field: &StepsField<'_, '_>) {
        let (column, cuts) = (field.column, steps::cuts(field.column));
        let has_marks = self.columns.fields.iter().any(|it| matches!(it.form, Form::Marks(_)));
        let is_open = has_marks && !field.is_proven() && self.options.step_separator.is_none();
        let is_marked = matches!(&field.cut, Cut::At(tag) if Cut::TAGS.contains(&tag.as_str()));
        if is_open && !is_marked && cuts.contains(&Cut::Numbered) {
            self.columns.cut = Cut::Numbered;
        } else if is_open && !is_marked {
            let differs = |cut: &&Cut| {
                share(column.values().map(|it| step_count(it, cut) != step_count(it, &field.cut))) > 0.2
            };
            let others = cuts.iter().filter(differs).filter_map(Cut::separator);
            let offer = |separator: &str| FieldChoice {
                step_separator: Some(separator.to_owned()),
                ..FieldChoice::default()
            };
            let offers: Vec<FieldChoice> =
                field.cut.separator().into_iter().chain(others).map(offer).collect();
            if offers.len() > 1 {
                self.remarks.ask(
                    format!(
                        "the labels count steps, but nothing shows where `{}` is cut into them",
                        column.path
                    ),
                    offers,
                );
            }
        }
        let place = self.columns.cut.describe();
        self.note(format!(
            "`{}` is one text, which was cut into steps at {place}; --step-separator cuts it elsewhere",
            column.path
        ));
        self.remarks.meanings.push(("text is cut at".to_owned(), place));
    }

    /// Finds out whether each row is one step.
    fn assign_step_index(&mut self) {
        let steps = self.steps;
        // Without text, rows that share an id are the steps of that chain.
        let is_one_step = match steps {
            Some(steps) => steps.name.says("step") || steps.name.has_only("text content"),
            None => {
                self.rows.survey.columns.iter().any(|it| Role::Id.rank(&it.path).is_some() && !it.is_unique())
            }
        };
        let is_text = steps.is_none_or(|steps| steps.shape.depth == 0)
            && steps::lengths(self.rows.survey).iter().all(|it| it.shape.depth == 0);
        let index = self.ranked(|column| (is_text && steps::numbers_steps(column, is_one_step)).then_some(0));
        self.take_first(Role::StepIndex, index);
        if let Some(steps) =
            steps.filter(|it| is_text && !it.has_lines() && !self.is_settled(&[Role::StepIndex]))
        {
            self.assign_index_of(steps);
        }
        // A first error counts steps, so beside one a text such as `next_step` is but one of them.
        let has_first_error = || self.rows.columns().any(|it| is_first_error(it) && !it.holds_ratings());
        let is_called_step = is_text
            && steps.is_some_and(|it| {
                it.name.is_of_one_step()
                    && (it.name.has_only("step text content current") || has_first_error())
            });
        self.columns.rows_are_steps = self.columns.path_of(Role::StepIndex).is_some()
            || is_called_step && !self.is_told(Role::StepIndex);
    }

    /// The free fields that could give a row's place in its chain.
    pub fn counters(&self) -> Vec<&'s Column<'a>> {
        if self.steps.is_none_or(|steps| steps.shape.depth > 0) || self.columns.rows_are_steps {
            return Vec::new();
        }
        self.ranked(|it| {
            let counts = it.is(0, Leaf::Number) && !it.has_fractions() && it.varies();
            (counts && it.name.has(names::INDEX)).then(|| usize::from(!it.name.has(names::STEP)))
        })
    }

    /// Single lines with a number of their own may be the pieces of a longer text.
    fn assign_index_of(&mut self, text: &Column<'_>) {
        let found = self.counters().into_iter().find(|it| it.name.is_index_of(&text.name));
        let Some(index) = found.filter(|_| !text.name.has(names::ATTEMPTS)) else { return };
        match Naming::of_name(&text.name) {
            Naming::Response | Naming::Problem | Naming::Aside => return,
            Naming::Steps => {}
            _ => {
                let why = format!("each `{}` could be a chain, or the step at `{}`", text.path, index.path);
                self.ask(why, &[&[(Role::StepIndex, &index.path)], &[(Role::StepIndex, Mapping::NONE)]]);
            }
        }
        self.take(Role::StepIndex, index, Form::Plain);
    }

    fn assign_problem(&mut self) {
        let problem = self.ranked(|column| {
            let name = &column.name;
            let is_long = column.mean_text_length() > 30;
            let rank = match Naming::of_name(name) {
                _ if column.path.ends_with(REQUEST) => Some(BY_WORDS + 1),
                Naming::Problem if name.means("problem question") => Some(BY_WORDS),
                Naming::Problem if name.means(names::PROBLEM) => Some(BY_WORDS + 1 + name.word_count()),
                Naming::Problem if is_long => Some(LAST_RESORT),
                _ if is_long && self.steps.is_some() && name.has_only("text content x") => {
                    Some(LAST_RESORT + 1)
                }
                Naming::Unknown if column.is_prose() && self.steps.is_some() && could_be_asked(column) => {
                    Some(LAST_RESORT + 2)
                }
                _ => None,
            };
            let fits =
                column.is(0, Leaf::Text) || column.path == Role::Problem.name() && column.is(0, Leaf::Number);
            Role::Problem.rank(&column.path).or(rank).filter(|_| fits)
        });
        self.take_first(Role::Problem, problem);
        if self.columns.path_of(Role::Problem).is_some() {
            let is_options =
                |it: &Column<'_>| it.name.has_only("option choice") && it.shape.leaf == Leaf::Text;
            let options = self.ranked(|it| (is_options(it) && !self.is_told(Role::Problem)).then_some(0));
            if let Some(options) = options.first() {
                self.take(Role::Problem, options, Form::Options);
            }
        } else if let Some(steps) = self.steps.filter(|_| self.columns.cut != Cut::Numbered) {
            let has_preamble = |text: &str| numbered_starts(text).first() > Some(&0);
            self.columns.steps_hold_problem = (steps.name.has(names::PROBLEM) || steps.path == "text")
                && share(steps.values().filter_map(|it| it.leaves().first()?.text()).map(has_preamble)) > 0.5;
        }
    }

    fn assign_identity(&mut self) {
        let is_plain = |it: &Column<'_>| it.is(0, Leaf::Text) || it.is(0, Leaf::Number);
        // A simulated user words each trial of a task anew, so there the problem's text joins nothing.
        let has_own_problem =
            self.columns.path_of(Role::Problem).is_some_and(|path| !path.ends_with(REQUEST));
        let group = self.ranked(|column| {
            let name = &column.name;
            let is_named = name.has_only("problem question prompt query task id idx index uuid")
                && name.word_count() == 2
                && (name.has(names::PROBLEM) || name.has("task") && !has_own_problem && !column.is_unique());
            Role::Group
                .rank(&column.path)
                .or((is_named || column.path == "qid").then_some(BY_WORDS))
                .filter(|_| is_plain(column))
        });
        self.take_first(Role::Group, group);
        let id = self.ranked(|column| {
            let is_named = column.name.has("id uid uuid")
                && column.name.has_only(
                    "id uid uuid doc pair item record instance trace trajectory solution response task",
                )
                && !column.path.contains('.');
            let fallback = is_named
                .then_some(BY_WORDS)
                .or_else(|| (column.path == KEY && column.is_unique()).then_some(LAST_RESORT));
            Role::Id.rank(&column.path).or(fallback).filter(|_| is_plain(column))
        });
        self.take_first(Role::Id, id);
    }

    /// Under the chain file's keys. Other archives are recognised before any guess.
    fn assign_elite(&mut self) {
        for (role, depth) in [(Role::Objective, 0), (Role::Cell, 1), (Role::Measures, 1)] {
            let found = self.ranked(|it| role.rank(&it.path).filter(|_| it.is(depth, Leaf::Number)));
            self.take_first(role, found);
            if self.columns.path_of(Role::Objective).is_none() {
                return;
            }
        }
    }

    fn assign_told_judgements(&mut self) {
        for mapping in &self.rows.nesting.map {
            let Some(column) = self.rows.survey.column(&mapping.path) else { continue };
            match mapping.role {
                Role::Scores => {
                    self.take(Role::Scores, column, self.score_form(column, mapping.track.as_deref()))
                }
                Role::Labels | Role::FirstError | Role::Wrong | Role::Prediction => {
                    self.take_labels(mapping.role, column)
                }
                _ => {}
            }
        }
    }

    /// What goes with a scorer: its name in each record, and what it wrote.
    fn assign_scorer_details(&mut self) {
        let scorers = self
            .columns
            .fields
            .iter()
            .filter(|it| matches!(it.role, Role::Scores | Role::Prediction))
            .count();
        let name =
            self.ranked(|it| Role::Scorer.rank(&it.path).filter(|_| scorers == 1 && it.is(0, Leaf::Text)));
        self.take_first(Role::Scorer, name);
        let critique = self.ranked(|it| {
            let is_critique = it.is_prose()
                && it.name.means(names::CRITIQUE)
                && !it.name.has("name model id")
                && !it.name.anywhere("prompt");
            is_critique.then(|| usize::from(!it.name.has("critique")))
        });
        self.take_first(Role::Critique, critique);
    }
}

/// Whatever its name: it asks something, or several chains share it.
fn could_be_asked(column: &Column<'_>) -> bool {
    let distinct = column.texts().collect::<HashSet<_>>().len();
    let is_shared = distinct > 1 && distinct * 2 <= column.tally.leaves && column.mean_text_length() > 30;
    is_shared || share(column.texts().map(|text| text.contains('?'))) >= 0.5
}
