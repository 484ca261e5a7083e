//! The steps of one label as rows, and the terms that hold for each.

use foldhash::HashSet;

use super::{descriptors, phrases};
use crate::descriptor::columns;
use crate::filter::{Criterion, Requirement};
use crate::{Pick, View, split};

/// Beyond this many steps, whole problems are left out at random.
const MOST_ROWS: usize = 60_000;
/// Problems are left out only once this many have been taken.
const ENOUGH_PROBLEMS: usize = 200;

#[derive(Clone, Copy, Debug)]
pub struct StepRow {
    pub chain: usize,
    pub step: usize,
    /// Counted from 0 in a random order, so the even ones are a random half.
    pub problem: u32,
}

impl StepRow {
    pub fn pick(&self) -> Pick {
        Pick { chain: self.chain, step: Some(self.step) }
    }
}

#[derive(Clone, Debug)]
pub struct Term {
    pub criterion: Criterion,
    /// The rows that it keeps, in ascending order.
    pub rows: Vec<u32>,
}

impl Term {
    pub fn is_bound(&self) -> bool {
        matches!(self.criterion.requirement, Requirement::Above(_) | Requirement::AtMost(_))
    }

    /// Both bound one number from the same side.
    pub fn bounds_like(&self, other: &Self) -> bool {
        let side = |term: &Self| std::mem::discriminant(&term.criterion.requirement);
        self.is_bound() && side(self) == side(other) && self.criterion.field == other.criterion.field
    }
}

/// Every clause must hold, and a clause holds if any of its terms does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slice(pub Vec<Vec<u32>>);

impl Slice {
    pub fn and(&self, term: u32) -> Self {
        let mut clauses = self.0.clone();
        clauses.push(vec![term]);
        clauses.sort();
        Self(clauses)
    }
}

pub struct StepTable {
    /// Those of a problem are together.
    pub rows: Vec<StepRow>,
    pub terms: Vec<Term>,
    /// For each row, the terms that hold.
    pub terms_of: Vec<Vec<u32>>,
    pub problems: usize,
    /// `problems` with those that were left out.
    pub all_problems: usize,
}

impl StepTable {
    pub fn new(view: &View, is_correct: bool, seed: u64) -> Self {
        let problems =
            split::by_lot(rows_by_problem(view, is_correct), |rows| view.problem(rows[0].chain), seed);
        let (all_problems, mut rows, mut taken) = (problems.len(), Vec::new(), 0);
        for own_rows in problems {
            if rows.len() >= MOST_ROWS && taken >= ENOUGH_PROBLEMS {
                break;
            }
            rows.extend(own_rows.into_iter().map(|row| StepRow { problem: taken as u32, ..row }));
            taken += 1;
        }

        let (described, phrases) =
            rayon::join(|| descriptors::terms(view, &rows, is_correct), || phrases::terms(view, &rows));
        // Of terms that hold for the same rows the first is kept, and a bound says the least.
        let (bounds, values): (Vec<Term>, Vec<Term>) = described.into_iter().partition(Term::is_bound);
        let mut terms: Vec<Term> = values.into_iter().chain(phrases).chain(bounds).collect();
        let mut seen = HashSet::default();
        let is_new: Vec<bool> = terms.iter().map(|term| seen.insert(&term.rows[..])).collect();
        let mut is_new = is_new.into_iter();
        terms.retain(|term| is_new.next() == Some(true) && term.rows.len() < rows.len());

        let mut terms_of = vec![Vec::new(); rows.len()];
        for (number, term) in terms.iter().enumerate() {
            for &row in &term.rows {
                terms_of[row as usize].push(number as u32);
            }
        }
        Self { rows, terms, terms_of, problems: taken, all_problems }
    }

    pub fn term(&self, number: u32) -> &Term {
        &self.terms[number as usize]
    }

    /// For each row, whether it is in the slice.
    pub fn members(&self, slice: &Slice) -> Vec<bool> {
        let mut clauses_met = vec![0u8; self.rows.len()];
        for (earlier, clause) in slice.0.iter().enumerate() {
            for &row in clause.iter().flat_map(|&term| &self.term(term).rows) {
                let met = &mut clauses_met[row as usize];
                *met += u8::from(usize::from(*met) == earlier);
            }
        }
        clauses_met.into_iter().map(|met| usize::from(met) == slice.0.len()).collect()
    }

    pub fn clauses(&self, slice: &Slice) -> Vec<Vec<&Criterion>> {
        slice.0.iter().map(|terms| terms.iter().map(|&term| &self.term(term).criterion).collect()).collect()
    }

    /// One in the steps' own text, which an edit can put in or take out.
    pub fn phrase(&self, slice: &Slice) -> Option<String> {
        let criteria = slice.0.iter().flatten().map(|&term| &self.term(term).criterion);
        let mut of_text = criteria.filter(|criterion| criterion.field.descriptor.is(&columns::STEP_TEXT));
        of_text.find_map(|criterion| match &criterion.requirement {
            Requirement::HasPhrase(phrase) => Some(phrase.clone()),
            Requirement::Equals(_) | Requirement::Above(_) | Requirement::AtMost(_) => None,
        })
    }
}

/// The steps with this label and a score.
fn rows_by_problem(view: &View, is_correct: bool) -> Vec<Vec<StepRow>> {
    let mut problems: Vec<Vec<StepRow>> = Vec::new();
    for &chain in view.chains.iter() {
        let problem = view.run.problem_number(chain);
        if problems.len() <= problem as usize {
            problems.resize_with(problem as usize + 1, Vec::new);
        }
        for (step, ..) in view.judged_steps(chain).filter(|judged| judged.1 == is_correct) {
            problems[problem as usize].push(StepRow { chain, step, problem });
        }
    }
    problems.retain(|rows| !rows.is_empty());
    problems
}
