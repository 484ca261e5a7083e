//! One small language that narrows a view to some chains, or to some of their steps.

mod condition;
mod criterion;
mod field;
mod search;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;
mod words;
mod writing;

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::descriptor::Descriptor;
use super::descriptor::columns::Source;
use super::{ChosenSteps, View};
use condition::Condition;
pub use criterion::{Criterion, Requirement};
pub use field::Field;
use prmscope_core::chain::{Missing, Run};
use syntax::Tree;
pub use syntax::{Comparison, FilterError};
pub use tokens::{Phrase, tokens};
pub use words::in_words;
pub use writing::{TERMS, both, can_be_quoted, completions, quoted, term};

/// Values are gathered from this many chains, so that a key stays quick on a large run.
const SAMPLE: usize = 5_000;

/// How well each chain that passes a filter matches its words.
pub type Relevance = Arc<HashMap<usize, i64>>;

/// What a filter keeps of a view.
#[derive(Clone)]
pub struct Matches {
    pub relevance: Relevance,
    /// `None` where it keeps whole chains.
    pub steps: Option<ChosenSteps>,
}

/// With a term about steps it is judged for each step, and keeps the chains that have such a step.
pub struct Filter {
    /// Each leaf is the index of a condition.
    tree: Tree<usize>,
    conditions: Vec<Condition>,
}

impl Default for Filter {
    fn default() -> Self {
        Self { tree: Tree::All(Vec::new()), conditions: Vec::new() }
    }
}

impl Filter {
    pub fn parse(query: &str, run: &Run) -> Result<Self, FilterError> {
        let (tree, conditions) = condition::compile(query, run)?;
        Ok(Self { tree, conditions })
    }

    /// Every clause must hold, and a clause holds if any of its criteria does.
    pub fn of_clauses(clauses: &[Vec<&Criterion>]) -> Self {
        let (mut parts, mut conditions) = (Vec::new(), Vec::new());
        for clause in clauses {
            let first = conditions.len();
            conditions.extend(clause.iter().map(|criterion| criterion.condition()));
            parts.push(Tree::Any((first..conditions.len()).map(Tree::Leaf).collect()));
        }
        Self { tree: Tree::All(parts), conditions }
    }

    /// Whether the query is more than words to search for, which could as well be a misspelt name.
    pub fn is_unmistakable(query: &str) -> bool {
        match syntax::parse(query) {
            Ok(Tree::Any(_)) | Err(_) => true,
            Ok(tree) => tree.has(&|term| term.test.is_some() || term.word.is_quoted),
        }
    }

    pub fn chooses_steps(&self) -> bool {
        self.conditions.iter().any(Condition::is_of_step)
    }

    /// The fields that it tests, each once.
    pub fn fields(&self) -> Vec<&Field> {
        let mut fields = Vec::new();
        for condition in &self.conditions {
            if let Condition::Test { field, .. } = condition
                && !fields.contains(&field)
            {
                fields.push(field);
            }
        }
        fields
    }

    pub fn reads_verdicts(&self) -> bool {
        self.conditions.iter().any(|condition| {
            matches!(condition, Condition::Test { field, .. } if field.descriptor.source() == Source::Review)
        })
    }

    pub fn reads_scores(&self) -> bool {
        self.conditions.iter().any(|condition| score_field(condition).is_some())
    }

    /// Why the filter cannot tell whether to keep this step, if that is for want of a score.
    /// `gap` says why a scorer has no score for the step, or with `None` for some step of the chain.
    pub fn undecided(
        &self,
        view: &View,
        index: usize,
        step: usize,
        gap: impl Fn(&str, Option<usize>) -> Option<Missing>,
    ) -> Option<Missing> {
        let unknown = |condition: &Condition| {
            let field = score_field(condition)?;
            let step = field.is_of_step.then_some(step);
            let scorer: &str = match field.descriptor.of_own_step() {
                Descriptor::StepScore(scorer) | Descriptor::ChainScore(scorer) => scorer,
                _ => &view.grading.scorer,
            };
            let read = match field.descriptor {
                Descriptor::Previous(_) => Some(step?.checked_sub(1)?),
                _ => step,
            };
            gap(scorer, read).filter(|_| field.any_value(view, index, step, |_| true).is_none())
        };
        // Most steps have their scores, and the other terms may be slow to test.
        self.conditions.iter().find_map(unknown)?;
        let of_leaf = |leaf: usize| {
            let condition = &self.conditions[leaf];
            match unknown(condition) {
                Some(reason) => Err(reason),
                None => {
                    Ok(condition.relevance(view, index, condition.is_of_step().then_some(step)).is_some())
                }
            }
        };
        truth(&self.tree, &of_leaf).err()
    }

    /// Whether it keeps this step, or without one any of the chain.
    pub fn keeps(&self, view: &View, index: usize, step: Option<usize>) -> bool {
        if step.is_none() && self.chooses_steps() {
            return self.steps_kept(view, index).is_some();
        }
        relevance(&self.tree, &mut |leaf| self.conditions[leaf].relevance(view, index, step)).is_some()
    }

    /// The chain's best relevance and which of its steps pass, if any does.
    fn steps_kept(&self, view: &View, index: usize) -> Option<(i64, Box<[bool]>)> {
        // A term about the whole chain is tested once.
        let mut known = vec![None; self.conditions.len()];
        let (mut best, mut kept) = (None, vec![false; view.chain(index).step_count()]);
        for (step, is_kept) in kept.iter_mut().enumerate().filter(|(step, _)| view.has_step(index, *step)) {
            let found = relevance(&self.tree, &mut |leaf| match &self.conditions[leaf] {
                condition if condition.is_of_step() => condition.relevance(view, index, Some(step)),
                condition => *known[leaf].get_or_insert_with(|| condition.relevance(view, index, None)),
            });
            (best, *is_kept) = (best.max(found), found.is_some());
        }
        Some((best?, kept.into()))
    }

    pub fn matches(&self, view: &View) -> Matches {
        let chains = view.chains.par_iter();
        if !self.chooses_steps() {
            let of_chain = |&index: &usize| {
                Some((
                    index,
                    relevance(&self.tree, &mut |leaf| self.conditions[leaf].relevance(view, index, None))?,
                ))
            };
            let found: Vec<(usize, i64)> = chains.filter_map(of_chain).collect();
            return Matches { relevance: Arc::new(found.into_iter().collect()), steps: view.steps.clone() };
        }
        let found: Vec<_> =
            chains.filter_map(|&index| Some((index, self.steps_kept(view, index)?))).collect();
        let relevance = Arc::new(found.iter().map(|(index, (relevance, _))| (*index, *relevance)).collect());
        let mut steps = vec![Box::default(); view.run.chains().len()];
        for (index, (_, kept)) in found {
            steps[index] = kept;
        }
        Matches { relevance, steps: Some(steps.into()) }
    }

    pub fn narrow(&self, view: &View) -> View {
        if self.conditions.is_empty() { view.clone() } else { self.matches(view).narrow(view) }
    }
}

impl Matches {
    pub fn narrow(&self, view: &View) -> View {
        View { steps: self.steps.clone(), ..view.keeping(|index| self.relevance.contains_key(&index)) }
    }
}

fn score_field(condition: &Condition) -> Option<&Field> {
    let Condition::Test { field, .. } = condition else { return None };
    matches!(field.descriptor.source(), Source::Scores | Source::NamedScores).then_some(field)
}

/// In three-valued logic, where an error stands for unknown.
fn truth(tree: &Tree<usize>, of_leaf: &impl Fn(usize) -> Result<bool, Missing>) -> Result<bool, Missing> {
    let (parts, deciding) = match tree {
        Tree::Leaf(leaf) => return of_leaf(*leaf),
        Tree::Not(inner) => return truth(inner, of_leaf).map(|holds| !holds),
        Tree::All(parts) => (parts, false),
        Tree::Any(parts) => (parts, true),
    };
    let mut outcome = Ok(!deciding);
    for part in parts {
        match truth(part, of_leaf) {
            Ok(holds) if holds == deciding => return Ok(deciding),
            Ok(_) => {}
            unknown => outcome = unknown,
        }
    }
    outcome
}

fn relevance(tree: &Tree<usize>, of_leaf: &mut impl FnMut(usize) -> Option<i64>) -> Option<i64> {
    match tree {
        Tree::Leaf(leaf) => of_leaf(*leaf),
        Tree::Not(inner) => relevance(inner, of_leaf).is_none().then_some(0),
        Tree::All(parts) => parts.iter().map(|part| relevance(part, of_leaf)).sum(),
        Tree::Any(parts) => parts.iter().filter_map(|part| relevance(part, of_leaf)).max(),
    }
}
