//! Which fields are scorers: lists with a score for each step, or failing those, one number for the chain.

use super::assign::Assignment;
use super::columns::Form;
use super::names;
use super::ratings;
use super::survey::{Column, Leaf, is_within, share};
use super::tape::Json;
use crate::remarks::Topic;
use crate::roles::Role;

pub fn is_usual(column: &Column<'_>) -> bool {
    Role::Scores.rank(&column.path).is_some()
}

fn is_named(column: &Column<'_>) -> bool {
    is_usual(column) || column.name.anywhere(names::SCORE) && !column.name.has(names::QUANTITY)
}

/// Its values are lists of scores, one for each scorer.
fn holds_scorers(column: &Column<'_>) -> bool {
    let is_list = |scores: Json<'_>| {
        scores.is_null()
            || scores.length().is_some()
                && scores.items().all(|it| it.truth().is_none())
                && scores.items().any(|it| it.number().is_some() || it.is_null())
    };
    let entries = || column.values().flat_map(Json::entries).map(|(_, scores)| scores);
    column.is(0, Leaf::Object)
        && is_usual(column)
        && share(entries().map(is_list)) >= 0.5
        && !entries().any(|it| it.items().any(|it| it.truth().is_some()))
}

impl<'s, 'a> Assignment<'s, 'a> {
    /// How a field that the user or its shape has made a scorer is to be read.
    pub(super) fn score_form(&self, column: &Column<'_>, name: Option<&str>) -> Form {
        let name = name.unwrap_or(column.path.strip_prefix("scores.").unwrap_or(&column.path)).to_owned();
        let has_longer_chains = self.with_step_counts(column).any(|(_, steps)| steps > 1);
        let is_one_number = column.shape.depth == 0
            && matches!(column.shape.leaf, Leaf::Number | Leaf::Truth)
            || column.is(1, Leaf::Number)
                && column.longest_list() == 1
                && has_longer_chains
                && self.agreement(column) < Some(0.5);
        let is_rated = column.has_minus_one() || column.shape.leaf != Leaf::Number;
        if is_one_number && !self.columns.rows_are_steps {
            Form::ChainScore(name)
        } else if column.shape.depth <= 1
            && column.shape.leaf != Leaf::Nothing
            && is_rated
            && column.holds_ratings()
        {
            Form::Verdicts(
                name,
                super::columns::LabelStyle { zero_is_neutral: column.has_minus_one(), ..Default::default() },
            )
        } else {
            Form::Scores(name)
        }
    }

    fn scores_steps(&self, column: &Column<'_>) -> bool {
        let is_fraction =
            || column.has_fractions() && column.numbers().all(|number| (0.0..=1.0).contains(&number));
        if column.name.has(names::QUANTITY) && !is_usual(column) {
            return false;
        }
        if self.columns.rows_are_steps {
            let is_classes = column.values().next().is_some()
                && column.values().all(|it| ratings::not_wrong(it).is_some());
            return is_named(column) && (column.is(0, Leaf::Number) || is_classes);
        }
        let agrees = self.agreement(column).is_none_or(|agreement| agreement >= 0.5);
        match (column.shape.depth, column.shape.leaf) {
            (1, Leaf::Nothing) => column.path == Role::Scores.name(),
            (1, Leaf::Number) if is_named(column) => is_usual(column) || agrees || column.name.has("step"),
            // Without steps to count, a list of fractions may as well be an elite's measures or genome.
            (1, Leaf::Number) => {
                (is_fraction() || self.options.logits && column.has_fractions())
                    && agrees
                    && (self.steps.is_some() || self.columns.path_of(Role::Objective).is_none())
            }
            (1, Leaf::Truth | Leaf::Text) => is_named(column) && column.holds_ratings() && agrees,
            (2, Leaf::Number) => {
                let widths = || column.values().flat_map(Json::items).filter_map(Json::length);
                agrees
                    && (column.holds_classes()
                        || is_named(column) && widths().max() <= Some(3) && widths().min() == widths().max())
            }
            _ => holds_scorers(column) || column.holds_classes() && agrees,
        }
    }

    fn scores_chain(&self, column: &Column<'_>) -> bool {
        let is_number =
            column.is(0, Leaf::Number) || column.is(1, Leaf::Number) && column.longest_list() == 1;
        let is_score = column.name.has("score reward prm orm rm prob probability confidence logit critic")
            || column.name.outer_has("score reward")
            || column.path == "value";
        is_number && is_score && !column.name.has(names::QUANTITY) && !self.columns.rows_are_steps
    }

    pub(super) fn assign_scores(&mut self) {
        if self.is_mapped(Role::Scores) {
            return;
        }
        let mut lists: Vec<&'s Column<'a>> = Vec::new();
        for column in self.free().filter(|column| self.scores_steps(column)) {
            if !lists.iter().any(|outer| is_within(&column.path, &outer.path)) {
                lists.push(column);
            }
        }
        lists.sort_by_key(|column| column.path != Role::Scores.name());
        for (place, column) in lists.iter().enumerate() {
            // Records by two writers may have one scorer under two usual names.
            let is_same = |other: &&&Column<'_>| {
                is_usual(column) && is_usual(other) && other.beside(column).next().is_none()
            };
            let name =
                lists.iter().filter(is_same).chain([column]).min_by_key(|it| Role::Scores.rank(&it.path));
            let form =
                self.score_form(column, name.filter(|it| it.path != column.path).map(|it| it.path.as_str()));
            if column.name.has("label") && column.has_fractions() {
                self.remarks.notes.push(Topic::Interpretation.saying(format!("`{}` holds fractions, so it was kept as a track of scores, and no step is labelled by it", column.path)));
            }
            let is_copy = lists[..place]
                .iter()
                .any(|other| !is_usual(column) && is_usual(other) && column.cells().eq(other.cells()));
            let own_key = |column: &Column<'_>| column.path.rsplit_once('.').map(|(_, key)| key.to_owned());
            let is_copy = is_copy
                || lists[..place].iter().any(|other| {
                    own_key(column).is_some()
                        && own_key(other) == own_key(column)
                        && column.cells().eq(other.cells())
                });
            if is_copy {
                self.explained.push(column.path.clone())
            } else {
                self.take(Role::Scores, column, form)
            }
        }
        self.assign_chain_scores();
    }

    /// The scorer whose numbers were also taken for the outcome, though the user did not ask for that.
    pub(super) fn reward_copied_as_outcome(&self) -> Option<String> {
        let outcome = self.survey.column(self.columns.path_of(Role::Correct)?)?;
        if self.is_mapped(Role::Correct) || !outcome.is(0, Leaf::Number) {
            return None;
        }
        self.columns.fields.iter().find_map(|field| {
            let Form::ChainScore(name) = &field.form else { return None };
            let mut pairs = self.survey.column(&field.path)?.beside(outcome).peekable();
            pairs.peek()?;
            pairs.all(|(reward, outcome)| reward.number() == outcome.number()).then(|| name.clone())
        })
    }

    fn repeats_outcome(&self, column: &Column<'_>) -> bool {
        let outcome = self.columns.path_of(Role::Correct).and_then(|path| self.survey.column(path));
        outcome.is_some_and(|outcome| column.beside(outcome).all(|(one, other)| one == other))
    }

    /// Beside a scorer of steps, one number is most often that scorer's own sum or minimum.
    fn assign_chain_scores(&mut self) {
        let has_scorer = self.columns.fields.iter().any(|field| {
            matches!(field.form, Form::Scores(_) | Form::Verdicts(..)) || field.role == Role::Prediction
        });
        let is_archive = self.columns.path_of(Role::Objective).is_some();
        let mut found: Vec<_> =
            self.free().filter(|column| self.scores_chain(column) && !is_archive).collect();
        found.sort_by_key(|column| column.path.matches('.').count());
        for &column in &found {
            let path = &column.path;
            if column.holds_ratings()
                && self.columns.path_of(Role::Correct).is_none()
                && !self.is_mapped(Role::Correct)
                && column.shape.depth == 0
            {
                let said = format!(
                    "`{path}` is never a fraction, so it was read as the outcome; --map scores={path} reads it as a scorer"
                );
                if has_scorer || found.len() > 1 {
                    self.remarks.notes.push(Topic::Interpretation.saying(said))
                } else {
                    self.remarks.doubts.push(Topic::Interpretation.saying(said))
                }
                self.take(Role::Correct, column, Form::Plain);
            } else if column.holds_ratings() && path.contains('.') && self.repeats_outcome(column) {
                self.explained.push(path.clone());
            } else if !has_scorer || column.name.has("orm") {
                let name = column.path.strip_prefix("scores.").unwrap_or(&column.path).to_owned();
                self.take(Role::Scores, column, Form::ChainScore(name));
            }
        }
    }
}
