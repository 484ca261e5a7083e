//! Which fields are scorers: lists with a score for each step, or failing those, one number for the chain.

use foldhash::HashSet;
use prmscope_core::chain::training_field;

use super::names;
use super::roles::Assignment;
use super::survey::{Column, Leaf, share, with_outer};
use crate::reading::columns::{Form, LabelStyle};
use crate::reading::ratings::{self, Coding};
use crate::reading::tape::Json;
use crate::reading::unfold::is_within;
use crate::roles::Role;
use crate::training::CHECKING_REWARD;

pub fn is_usual(column: &Column<'_>) -> bool {
    Role::Scores.rank(&column.path).is_some()
}

pub fn is_named(column: &Column<'_>) -> bool {
    is_usual(column) || column.name.is_of_scores()
}

/// Its values are lists of scores, one for each scorer.
fn holds_scorers(column: &Column<'_>) -> bool {
    let is_list =
        |scores: Json<'_>| scores.is_null() || scores.items().any(|it| it.number().is_some() || it.is_null());
    let entries = || column.values().flat_map(Json::entries).map(|(_, scores)| scores);
    column.is(0, Leaf::Object)
        && is_usual(column)
        && !column.is_keyed_by_data
        && share(entries().map(is_list)) >= 0.5
        && !entries().flat_map(Json::items).any(|it| it.truth().is_some())
}

/// Whether `most` is whole numbers above 1, which `given` reaches in some records and never passes.
fn are_marks_for(most: &Column<'_>, given: &Column<'_>) -> bool {
    let number = |value: Json<'_>| value.leaves().first()?.number();
    let pairs = || most.beside(given).filter_map(|(most, given)| number(most).zip(number(given)));
    !most.has_fractions()
        && pairs().all(|(most, given)| most > 1.0 && given <= most)
        && pairs().any(|(most, given)| given == most)
        && pairs().filter(|(most, given)| given < most).count() >= 10
}

fn scorer_name(column: &Column<'_>) -> String {
    column.path.strip_prefix("scores.").unwrap_or(&column.path).to_owned()
}

impl<'s, 'a> Assignment<'s, 'a> {
    /// How a field that the user or its shape has made a scorer is to be read.
    pub(super) fn score_form(&self, column: &Column<'_>, name: Option<&str>) -> Form {
        let name = name.map_or_else(|| scorer_name(column), str::to_owned);
        let is_one_value = column.shape.depth == 0
            && column.shape.leaf != Leaf::Object
            && (column.shape.leaf != Leaf::Text || column.holds_ratings());
        let style = LabelStyle { coding: self.style(column).coding, ..LabelStyle::default() };
        let has_minus_one = || column.numbers().any(|number| number == -1.0);
        if !self.columns.rows_are_steps
            && (is_one_value && column.tally.leaves > 0
                || self.is_single(column)
                || self.scores_tokens(column))
        {
            Form::ChainScore(name)
        } else if column.shape.depth <= 1
            && column.holds_ratings()
            && (column.shape.leaf != Leaf::Number || has_minus_one())
        {
            // A score of -1 is never left out, however seldom it comes.
            let coding = if style.coding == Coding::Zero { Coding::Either } else { style.coding };
            Form::Verdicts(name, LabelStyle { coding, ..style })
        } else {
            Form::Scores(name)
        }
    }

    /// It has a value for each token, and perhaps one for the problem.
    fn scores_tokens(&self, column: &Column<'_>) -> bool {
        let is_as_long = |(values, tokens): (Json<'_>, Json<'_>)| {
            values
                .length()
                .zip(tokens.length())
                .is_some_and(|(values, tokens)| values == tokens || values == tokens + 1)
        };
        let mut tokens = self
            .rows
            .survey
            .columns
            .iter()
            .filter(|it| it.shape.depth == 1 && it.path != column.path && it.name.has("token"));
        column.is(1, Leaf::Number)
            && self.agreement(column).is_some_and(|it| it < 0.5)
            && !column.name.has("logprob prob logit")
            && tokens.any(|tokens| share(column.beside(tokens).map(is_as_long)) > 0.9)
    }

    fn scores_steps(&self, column: &Column<'_>) -> bool {
        if column.shape.depth == 0 && column.shape.leaf != Leaf::Object && !self.columns.rows_are_steps
            || column.name.has(names::QUANTITY) && !is_usual(column)
        {
            return false;
        }
        if self.columns.rows_are_steps {
            let is_classes =
                column.tally.leaves > 0 && column.values().all(|it| ratings::not_wrong(it).is_some());
            return is_named(column) && (column.is(0, Leaf::Number) || is_classes);
        }
        let agrees = self.agreement(column).is_none_or(|agreement| agreement >= 0.5);
        match (column.shape.depth, column.shape.leaf) {
            (1, Leaf::Nothing) => column.path == Role::Scores.name(),
            (1, Leaf::Number) if is_named(column) => {
                is_usual(column) || agrees || column.name.has("step") || self.scores_tokens(column)
            }
            // Without steps to count, a list of fractions may as well be an elite's measures or genome.
            (1, Leaf::Number) => {
                let are_probabilities = column.numbers().all(|number| (0.0..=1.0).contains(&number));
                column.has_fractions()
                    && (are_probabilities || self.options.logits)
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
            column.is(0, Leaf::Number) || column.is(1, Leaf::Number) && column.tally.longest_list == 1;
        let name = &column.name;
        let is_score =
            name.is_of_scores() && !name.has("value validity logprob") && !name.outer_has(names::SETTINGS)
                || name.has("critic")
                || column.path == "value";
        is_number && is_score && !name.has(names::QUANTITY) && !self.columns.rows_are_steps
    }

    pub(super) fn assign_scores(&mut self) {
        // It stays a field, which the figures of a training read.
        if let Some(advantage) = self.rows.survey.column("advantage").filter(|_| self.has_training_step()) {
            self.explain(advantage);
        }
        if !self.is_told(Role::Scores) {
            self.assign_step_scores();
            self.assign_chain_scores();
        }
        self.columns.reward_copied_as_outcome = self.reward_copied_as_outcome();
    }

    fn assign_step_scores(&mut self) {
        let mut lists = self.free();
        lists.retain(|column| self.scores_steps(column));
        // Numbers that stand in the steps' own objects agree in length whatever they are, so of several none is proved.
        let is_unnamed = |it: &Column<'_>| it.is_gathered && it.is(1, Leaf::Number) && !is_named(it);
        if lists.iter().filter(|it| is_unnamed(it)).count() > 1 {
            lists.retain(|it| !is_unnamed(it));
        }
        let paths: HashSet<&str> = lists.iter().map(|it| it.path.as_str()).collect();
        lists.retain(|it| !with_outer(&it.path).any(|outer| outer != it.path && paths.contains(outer)));
        lists.sort_by_key(|column| column.path != Role::Scores.name());
        let usual: Vec<&Column<'_>> = lists.iter().copied().filter(|it| is_usual(it)).collect();
        let mut by_own_key = foldhash::HashMap::<&str, &Column<'_>>::default();
        for column in lists {
            let is_same = |other: &&Column<'_>| other.path != column.path && column.cells().eq(other.cells());
            let namesake =
                column.path.rsplit_once('.').map(|(_, key)| *by_own_key.entry(key).or_insert(column));
            if !is_usual(column) && usual.iter().any(is_same) || namesake.iter().any(is_same) {
                self.explain(column);
                continue;
            }
            // Records by two writers may have one scorer under two usual names.
            let aliases = usual.iter().filter(|it| is_usual(column) && it.never_meets(column));
            let name = aliases
                .chain([&column])
                .min_by_key(|it| Role::Scores.rank(&it.path))
                .map(|it| scorer_name(it));
            let path = &column.path;
            if column.name.has("label") && column.has_fractions() {
                self.note(format!(
                    "`{path}` holds fractions, so it was kept as scores, and no step is labelled by it"
                ));
            }
            if self.scores_tokens(column) {
                self.note(format!("`{path}` has a value for each token, and its last is the chain's score"));
            }
            // An object of scorers gives each its track, also one whose name and values are a judge's.
            self.columns
                .fields
                .retain(|field| field.role != Role::Prediction || !is_within(&field.path, path));
            self.take(Role::Scores, column, self.score_form(column, name.as_deref()));
        }
    }

    fn has_training_step(&self) -> bool {
        let counters = self.without_role().filter(|it| it.shape.depth == 0 && !it.has_fractions());
        training_field(counters.map(|it| it.path.as_str())).is_some() && !self.columns.rows_are_steps
    }

    /// Beside a scorer of steps, one number is most often that scorer's own sum or minimum.
    fn assign_chain_scores(&mut self) {
        let scores_steps = |form: &Form| !matches!(form, Form::ChainScore(_));
        let has_scorer = self
            .columns
            .fields
            .iter()
            .any(|it| matches!(it.role, Role::Scores | Role::Prediction) && scores_steps(&it.form));
        if self.columns.path_of(Role::Objective).is_some() {
            return;
        }
        let mut found = self.free();
        found.retain(|column| self.scores_chain(column));
        found.sort_by_key(|column| column.path.matches('.').count());
        if let [one, other] = found[..]
            && !has_scorer
            && let Some((most, given)) =
                [(one, other), (other, one)].into_iter().find(|&(a, b)| are_marks_for(a, b))
        {
            let why =
                format!("`{}` is never below `{}`, so it may be the marks available", most.path, given.path);
            let (most, given) = ((Role::Scores, most.path.as_str()), (Role::Scores, given.path.as_str()));
            self.ask(why, &[&[given], &[most, given]]);
        }
        for column in found {
            let path = &column.path;
            let is_rated = column.holds_ratings() && column.shape.depth == 0;
            let repeats = |outcome: &Column<'_>| column.beside(outcome).all(|(one, other)| one == other);
            let is_of_model = column.name.is_of_prediction() || column.name.has("orm rm format");
            let could_be_outcome = is_rated && !is_of_model && !self.is_settled(&[Role::Correct]);
            if could_be_outcome && self.has_training_step() && !has_scorer {
                self.remarks.meanings.push((CHECKING_REWARD.to_owned(), scorer_name(column)));
                self.take(Role::Scores, column, Form::ChainScore(scorer_name(column)));
            } else if could_be_outcome {
                self.note(format!("`{path}` is never a fraction, so it was read as the outcome; --map scores={path} reads it as a scorer"));
                self.take(Role::Correct, column, Form::Plain);
            } else if is_rated && path.contains('.') && self.column_of(Role::Correct).is_some_and(repeats) {
                self.explain(column);
            } else if !has_scorer || column.name.has("orm") {
                self.take(Role::Scores, column, Form::ChainScore(scorer_name(column)));
            }
        }
        // Beside the truth, a judge's word on the whole chain is its score.
        let has_truth = self.column_of(Role::Correct).is_some();
        if has_truth && !self.is_settled(&[Role::Scores, Role::Prediction]) && !self.columns.rows_are_steps {
            for column in self.free() {
                if column.shape.depth == 0
                    && column.holds_ratings()
                    && column.name.is_of_prediction()
                    && !column.name.has("answer")
                {
                    self.take(Role::Scores, column, Form::ChainScore(scorer_name(column)));
                }
            }
        }
    }

    /// The scorer whose numbers were also taken for the outcome, though the user did not ask for that.
    fn reward_copied_as_outcome(&self) -> Option<String> {
        let outcome = self
            .column_of(Role::Correct)
            .filter(|it| it.is(0, Leaf::Number) && !self.is_told(Role::Correct))?;
        self.columns.fields.iter().find_map(|field| {
            let Form::ChainScore(name) = &field.form else { return None };
            let mut pairs = self.rows.survey.column(&field.path)?.beside(outcome).peekable();
            pairs.peek()?;
            pairs.all(|(reward, outcome)| reward.number() == outcome.number()).then(|| name.clone())
        })
    }
}
