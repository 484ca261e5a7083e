//! Records that hold the steps so far in one field, and what follows them in another.

use super::labels::is_first_error;
use super::names::{self, Name};
use super::nesting::Rows;
use super::steps::{self, Naming, StepsField};
use super::survey::{Column, Leaf, share};
use crate::reading::cut::{Cut, own_number};
use crate::reading::prefix::{NextStep, after_echo};
use crate::reading::unfold::Unfold;
use crate::roles::{Mapping, Role};

const EARLIER: &str = "prefix previous prev prior preceding initial earlier past history context";

fn is_text(column: &Column<'_>) -> bool {
    column.shape.leaf == Leaf::Text && !column.path.contains('.')
}

/// Such as `None` or `(no steps yet)`.
fn is_placeholder(text: &str) -> bool {
    let words = Name::new("", text);
    words.has("no none empty")
        && words.has_only("no none empty previous prior preceding earlier step yet so far")
}

/// Whether it says something of the next step, and nothing of the whole chain.
fn is_of_step(column: &Column<'_>) -> bool {
    let name = &column.name;
    let is_rated =
        column.holds_ratings() && (column.shape.leaf != Leaf::Number || !name.has(names::CIRCUMSTANCE));
    let is_outcome =
        name.has("final answer outcome") || name.has(names::OUTCOME) && name.has(names::ATTEMPTS);
    (is_rated || name.has("label") || name.is_of_scores() && column.shape.leaf == Leaf::Number)
        && column.shape.depth == 0
        && !column.path.contains('.')
        && !is_outcome
        && !name.has(names::QUANTITY)
}

impl<'s, 'a> Rows<'s, 'a> {
    pub fn continued(&self) -> Option<Unfold> {
        let (prefix, rest) = self.list_and_its_next().or_else(|| self.named_prefix())?;
        let is_one_step = rest.name.says("step") || prefix.shape.depth == 1 && rest.name.says("next");
        let goes_on =
            is_one_step || rest.name.has("continuation completion response suffix rest next remaining");
        // Scores for each of its own steps show that it is the whole chain, and so does a copy of the prefix in it.
        let mut both =
            prefix.beside(rest).filter_map(|(start, rest)| start.leaves().first()?.text().zip(rest.text()));
        let is_whole = StepsField::new(rest, Naming::Steps, &steps::lengths(self.survey), None).is_proven()
            || both.any(|(start, rest)| rest.starts_with(start));
        // A first error is about a whole chain, of which such a row is one step.
        // Rows that are numbered as steps are joined later, and would each repeat those before.
        let is_row = if is_one_step {
            self.columns().any(|it| is_first_error(it) && !it.holds_ratings())
        } else {
            self.columns().any(|it| {
                steps::numbers_steps(it, false) && self.nesting.told(Role::StepIndex) != Some(Mapping::NONE)
            })
        };
        (goes_on && !is_whole && !is_row).then(|| Unfold::Continue {
            prefix: prefix.path.clone(),
            rest: rest.path.clone(),
            next_step: is_one_step.then(|| self.next_step(prefix)),
        })
    }

    /// Scores or labels that are as many as the pieces of the whole text count the problem as a step.
    pub fn echo(&self) -> Option<Unfold> {
        let texts = || self.columns().filter(|it| it.is(0, Leaf::Text) && it.is_prose());
        let problem = texts().find(|it| Naming::of(it) == Naming::Problem)?;
        let echoes = |text: &&Column<'_>| {
            let pairs = text.beside(problem).filter_map(|(text, problem)| text.text().zip(problem.text()));
            share(pairs.map(|(text, problem)| after_echo(text, problem).is_some())) > 0.9
        };
        let text = texts().filter(|it| Naming::of(it) <= Naming::Unknown).find(echoes)?;
        let (lengths, separator) = (steps::lengths(self.survey), self.nesting.separator.as_deref());
        (!StepsField::new(text, Naming::Steps, &lengths, separator).is_proven())
            .then(|| Unfold::Echo { text: text.path.clone(), problem: problem.path.clone() })
    }

    /// As `responses` and `next_response`.
    fn list_and_its_next(&self) -> Option<(&'s Column<'a>, &'s Column<'a>)> {
        self.columns().filter(|it| is_text(it) && it.shape.depth == 0).find_map(|next| {
            let list = self.survey.column(&format!("{}s", next.path.strip_prefix("next_")?))?;
            (list.is(1, Leaf::Text) && Naming::of(list) <= Naming::Chain).then_some((list, next))
        })
    }

    fn named_prefix(&self) -> Option<(&'s Column<'a>, &'s Column<'a>)> {
        let prefix = self.columns().filter(|it| is_text(it) && it.name.has(EARLIER)).find(|it| {
            let says_steps =
                it.name.has("step solution reasoning") || it.name.has_only("prefix history preceding text");
            let is_list = it.shape.depth == 1 && !it.name.has("context");
            it.shape.depth <= 1 && (says_steps || is_list) && !it.name.has(names::ASIDE)
        })?;
        let rest = self.likeliest_text(|it| it.path != prefix.path)?;
        (is_text(rest) && rest.shape.depth == 0).then_some((prefix, rest))
    }

    fn next_step(&self, prefix: &Column<'_>) -> NextStep {
        let mut fields: Vec<String> =
            self.columns().filter(|it| is_of_step(it)).map(|it| it.path.clone()).collect();
        fields.sort();
        let (placeholders, texts): (Vec<&str>, Vec<&str>) = prefix.texts().partition(|it| is_placeholder(it));
        let cut = match &self.nesting.separator {
            Some(separator) => Cut::told(separator),
            // Many prefixes have only one step, which shows no cut.
            None if share(texts.iter().map(|text| own_number(text) == Some(1))) > 0.5 => Cut::Numbered,
            None => steps::cuts(prefix).into_iter().next().unwrap_or_default(),
        };
        NextStep { fields, cut, placeholder: placeholders.into_iter().min().map(str::to_owned) }
    }
}
