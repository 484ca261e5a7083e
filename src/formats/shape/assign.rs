//! Giving each role to the field that fits it best: by type, by agreement of lengths, and by the words in its name.

use std::collections::HashSet;

use super::columns::{Columns, Field, Form};
use super::cut::{Cut, numbered_starts};
use super::names;
use super::steps::{self, ENOUGH, STRONG, step_count};
use super::survey::{Column, Leaf, Survey, is_within, share};
use super::tape::Json;
use super::turns::REQUEST;
use super::unfold::KEY;
use crate::remarks::Topic;
use crate::roles::{Mapping, Role};
use crate::{ReadOptions, Remarks};

/// The roles given so far. Labels and scores are given in files of their own.
pub struct Assignment<'s, 'a> {
    pub survey: &'s Survey<'a>,
    pub options: &'s ReadOptions,
    pub map: &'s [Mapping],
    pub columns: Columns,
    pub steps: Option<&'s Column<'a>>,
    /// For each record; `None` where it has no steps.
    pub step_counts: Vec<Option<usize>>,
    /// Fields without a role that only repeat one that has.
    pub explained: Vec<String>,
    /// Fields of a record that holds several chains, which cannot be the label or the score of each.
    pub inherited: &'s [String],
    pub remarks: &'s mut Remarks,
}

impl<'s, 'a> Assignment<'s, 'a> {
    pub fn new(
        survey: &'s Survey<'a>,
        map: &'s [Mapping],
        options: &'s ReadOptions,
        remarks: &'s mut Remarks,
    ) -> Self {
        Self {
            survey,
            options,
            map,
            remarks,
            columns: Columns::default(),
            steps: None,
            step_counts: Vec::new(),
            explained: Vec::new(),
            inherited: &[],
        }
    }

    pub fn is_mapped(&self, role: Role) -> bool {
        self.map.iter().any(|mapping| mapping.role == role)
    }

    pub fn mapped(&self, role: Role) -> Option<&'s Column<'a>> {
        self.map
            .iter()
            .filter(|mapping| mapping.role == role)
            .find_map(|mapping| self.survey.column(&mapping.path))
    }

    pub fn free(&self) -> impl Iterator<Item = &'s Column<'a>> {
        let names_something =
            |column: &Column<'_>| column.shape.leaf == Leaf::Text && !column.holds_ratings();
        self.without_role()
            .filter(move |column| !self.inherited.contains(&column.path) || names_something(column))
    }

    /// Those that have no role yet, are no part of a field that has, and are not ours.
    pub fn without_role(&self) -> impl Iterator<Item = &'s Column<'a>> {
        let taken = || {
            let paths = self.columns.fields.iter().map(|field| field.path.as_str());
            paths
                .chain(self.map.iter().filter(|it| it.role != Role::Records).map(|it| it.path.as_str()))
                .chain(["edit", "unscored"])
        };
        let is_inside = |column: &Column<'_>, path: &str| {
            is_within(&column.path, path)
                && self.survey.column(path).is_some_and(|outer| outer.shape.leaf == Leaf::Object)
        };
        self.survey
            .columns
            .iter()
            .filter(move |column| !taken().any(|path| column.path == path || is_inside(column, path)))
    }

    /// The free fields that have any merit, the best first.
    pub fn best(&self, merit: impl Fn(&Column<'a>) -> Option<f64>) -> Vec<&'s Column<'a>> {
        let depth = |column: &Column<'_>| 0.01 * column.path.matches('.').count() as f64;
        let mut found: Vec<_> =
            self.free().filter_map(|column| Some((merit(column)? - depth(column), column))).collect();
        found.sort_by(|one, other| other.0.total_cmp(&one.0).then(one.1.path.cmp(&other.1.path)));
        found.into_iter().map(|(_, column)| column).collect()
    }

    pub fn take(&mut self, role: Role, column: &Column<'_>, form: Form) {
        self.columns.fields.push(Field { role, path: column.path.clone(), form });
    }

    /// The first, and any other that stands in for it in the records that lack it. The user's choice goes before.
    pub fn take_plain(&mut self, role: Role, found: Vec<&'s Column<'a>>) {
        let found = if self.is_mapped(role) { self.mapped(role).into_iter().collect() } else { found };
        let mut taken: Vec<&Column<'_>> = Vec::new();
        for column in found {
            if taken.iter().all(|known| known.beside(column).next().is_none())
                && (taken.is_empty() || role.rank(&column.path).is_some())
            {
                self.take(role, column, Form::Plain);
                taken.push(column);
            }
        }
    }

    /// The column's values, each with the number of steps in its record.
    pub fn with_step_counts<'c>(&'c self, column: &'c Column<'_>) -> impl Iterator<Item = (Json<'c>, usize)> {
        column.cells().zip(&self.step_counts).filter_map(|(value, steps)| value.zip(*steps))
    }

    /// How often a list has an entry for each step. `None` where there are no steps to count.
    pub fn agreement(&self, column: &Column<'_>) -> Option<f64> {
        let mut rows = self.with_step_counts(column).peekable();
        rows.peek()?;
        Some(share(rows.map(|(list, steps)| list.length() == Some(steps))))
    }

    pub fn assign_steps(&mut self) {
        let separator = self.options.step_separator.as_deref();
        let ranked = match self.mapped(Role::Steps) {
            Some(column) => vec![steps::judge(column, &steps::per_step_lists(self.survey), separator)],
            None if self.is_mapped(Role::Steps) => return,
            None => {
                let free: Vec<&str> = self.free().map(|column| column.path.as_str()).collect();
                let mut ranked = steps::ranked(self.survey, separator);
                // Beside a problem or a step's number, a plain `text` can be little else.
                let has_context =
                    self.free().any(|it| it.name.has_only(names::PROBLEM) || it.name.says("step"));
                let enough = if has_context { 0.9 } else { ENOUGH };
                // A text that disagrees with every list of scores is taken only for a name that leaves no doubt.
                ranked.retain(|it| {
                    free.contains(&it.column.path.as_str())
                        && it.merit >= if it.agreement.is_some_and(|it| it < 0.3) { STRONG } else { enough }
                });
                ranked
            }
        };
        let Some(best) = ranked.first() else { return self.assign_step_index(None) };
        let (column, path) = (best.column, &best.column.path);
        self.assign_step_index(Some(column));
        let is_rival = |other: &&steps::StepsField<'_, '_>| {
            best.merit - other.merit < 1.0
                && share(column.beside(other.column).map(|(one, other)| one != other)) > 0.1
        };
        if let Some(rival) = ranked[1..].iter().find(is_rival) {
            let other = &rival.column.path;
            self.remarks.doubts.push(Topic::Interpretation.saying(format!("both `{path}` and `{other}` could be the steps; the first was taken, and --map steps={other} takes the other")));
        } else if (best.merit < 2.4 || column.name.has(names::REFERENCE))
            && !self.is_mapped(Role::Steps)
            && !self.columns.rows_are_steps
        {
            self.remarks.doubts.push(Topic::Interpretation.saying(format!("`{path}` was read as the steps, for want of a likelier field; --map steps=FIELD names another")));
        }
        self.take_plain(Role::Steps, ranked.iter().map(|field| field.column).collect());
        (self.steps, self.columns.cut) = (Some(column), best.cut.clone());
        if self.columns.rows_are_steps {
            return;
        }
        self.step_counts = column.cells().map(|steps| Some(step_count(steps?, &best.cut))).collect();
        if steps::are_prefixes(column) {
            self.columns.steps_are_prefixes = true;
            self.remarks.notes.push(Topic::Interpretation.saying(format!(
                "each entry of `{path}` repeats the one before it, so a step is what it adds"
            )));
        }
        if steps::are_verdicts(column) && !self.is_mapped(Role::Steps) {
            self.remarks.doubts.push(Topic::Interpretation.saying(format!("`{path}` was read as the steps, but it ends as a judge's reply does; --map steps=FIELD names the chain that was judged")));
        }
        if column.shape.depth == 0 {
            let said = format!("`{path}` is one text, which was cut into steps at {}", best.cut.describe());
            match best.agreement {
                Some(agreement) if agreement < 0.8 && separator.is_none() => self.remarks.doubts.push(Topic::Interpretation.saying(format!(
                    "{said}, but that often gives another number of steps than there are scores or labels; --step-separator cuts it elsewhere"
                ))),
                Some(_) | None => self.remarks.notes.push(Topic::Interpretation.saying(format!("{said}; --step-separator cuts it elsewhere"))),
            }
        }
    }

    /// Finds out whether each row is one step.
    fn assign_step_index(&mut self, steps: Option<&Column<'_>>) {
        let is_one_step =
            steps.is_some_and(|steps| steps.name.says("step") || steps.name.has_only("text content"));
        let is_text =
            steps.is_none_or(|steps| steps.shape.depth == 0) && steps::per_step_lists(self.survey).is_empty();
        let index = self.best(|column| {
            let name = &column.name;
            let is_named = name.has_only("step turn index idx id num number no i position")
                && (name.says("step") || name.says("turn"))
                && !name.says("num step");
            // A plain `step` beside a whole response is one of training.
            let is_index = is_named && (name.word_count() > 1 || is_one_step);
            (is_text && is_index && column.is(0, Leaf::Number) && !column.has_fractions()).then_some(0.0)
        });
        self.take_plain(Role::StepIndex, index);
        let is_called_step = is_text
            && steps.is_some_and(|steps| {
                steps.name.says("step") && steps.name.has_only("step text content current")
            });
        self.columns.rows_are_steps = self.columns.path_of(Role::StepIndex).is_some()
            || is_called_step && !self.is_mapped(Role::StepIndex);
    }

    pub fn assign_identity(&mut self) {
        let is_plain = |column: &Column<'_>| {
            column.shape.depth == 0 && matches!(column.shape.leaf, Leaf::Text | Leaf::Number)
        };
        let usual =
            |role: Role, column: &Column<'_>| role.rank(&column.path).map(|rank| 10.0 - 0.1 * rank as f64);
        let problem = self.best(|column| {
            let name = &column.name;
            let is_named = name.means(names::PROBLEM)
                && !name.has(names::ASIDE)
                && !name.has(names::RESPONSE)
                && !name.has(names::STEP);
            let by_words = is_named
                .then(|| 5.0 + f64::from(name.means("problem question")) - 0.1 * name.word_count() as f64);
            let of_last_resort =
                (name.means("doc task context") && !name.has(names::ASIDE) && column.mean_text_length() > 30)
                    .then_some(1.0);
            let asks = || {
                name.has_only("text content x")
                    && !column.path.contains('.')
                    && column.mean_text_length() > 30
            };
            let of_last_resort = of_last_resort.or_else(|| (self.steps.is_some() && asks()).then_some(0.5));
            let fits = column.is(0, Leaf::Text) || column.path == Role::Problem.name() && is_plain(column);
            let of_turns = column.path.ends_with(REQUEST).then_some(5.0);
            usual(Role::Problem, column).or(of_turns).or(by_words).or(of_last_resort).filter(|_| fits)
        });
        self.take_plain(Role::Problem, problem);
        if let Some(steps) = self
            .steps
            .filter(|_| self.columns.path_of(Role::Problem).is_none() && self.columns.cut != Cut::Numbered)
        {
            let has_preamble = |text: &str| numbered_starts(text).first() > Some(&0);
            self.columns.steps_hold_problem = (steps.name.has(names::PROBLEM) || steps.path == "text")
                && share(steps.texts().map(has_preamble)) > 0.5;
        }

        let group = self.best(|column| {
            let name = &column.name;
            let is_named = name.has_only("problem question prompt query id idx index uuid")
                && name.has(names::PROBLEM)
                && name.word_count() == 2;
            usual(Role::Group, column)
                .or((is_named || column.path == "qid").then_some(1.0))
                .filter(|_| is_plain(column))
        });
        self.take_plain(Role::Group, group);
        let id = self.best(|column| {
            let name = &column.name;
            let is_unique = || {
                column.values().map(|id| id.value().to_string()).collect::<HashSet<_>>().len()
                    == column.values().count()
            };
            let is_named = name.has("id uid uuid")
                && name.has_only(
                    "id uid uuid doc pair item record instance trace trajectory solution response task",
                );
            let fallback = (is_named && !column.path.contains('.'))
                .then_some(2.0)
                .or_else(|| (column.path == KEY && is_unique()).then_some(1.0));
            usual(Role::Id, column).or(fallback).filter(|_| is_plain(column))
        });
        self.take_plain(Role::Id, id);
    }

    pub fn assign_elite(&mut self) {
        let list = |column: &Column<'_>, words: &str| {
            (column.is(1, Leaf::Number) && column.name.has_only(words)).then_some(0.0)
        };
        let cell = self.best(|column| {
            list(column, "cell bin niche grid index idx indice coord coordinate key").filter(|_| {
                !column.has_fractions()
                    && !column.is_gathered
                    && column.name.has("cell bin niche grid coord coordinate")
            })
        });
        let objective = self.best(|column| {
            let beside_cell =
                (!cell.is_empty() && column.name.has_only("score quality reward")).then_some(0.0);
            Role::Objective
                .rank(&column.path)
                .map(|rank| 5.0 - rank as f64)
                .or(beside_cell)
                .or(column.path.ends_with(".fitness").then_some(-1.0))
                .filter(|_| column.is(0, Leaf::Number))
        });
        self.take_plain(Role::Objective, objective);
        if self.columns.path_of(Role::Objective).is_some() {
            self.take_plain(Role::Cell, cell);
            let measures =
                self.best(|column| list(column, "measure descriptor behavior behaviour bd feature"));
            self.take_plain(Role::Measures, measures);
        }
    }

    /// What goes with a scorer: its name in each record, and what it wrote.
    pub fn assign_scorer_details(&mut self) {
        let scorers = self
            .columns
            .fields
            .iter()
            .filter(|field| matches!(field.role, Role::Scores | Role::Prediction))
            .count();
        let name = self.best(|column| {
            Role::Scorer
                .rank(&column.path)
                .map(|rank| -(rank as f64))
                .filter(|_| scorers == 1 && column.is(0, Leaf::Text))
        });
        self.take_plain(Role::Scorer, name);
        let critique = self.best(|column| {
            let is_prose = column.shape.leaf == Leaf::Text
                && column.mean_text_length() >= 12
                && !column.name.has("name model prompt id");
            (is_prose && column.name.means(names::CRITIQUE)).then(|| f64::from(column.name.has("critique")))
        });
        self.take_plain(Role::Critique, critique);
    }
}
