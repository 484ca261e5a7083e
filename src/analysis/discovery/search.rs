//! Searching one half of the problems for slices, each of which adds to those before it.

use std::collections::BTreeMap;

use prmscope_core::control::{Cancelled, Control};
use rayon::prelude::*;

use super::evidence::{ByProblem, Count, Evidence, LEAST_PROBLEMS, Strata, Trial, statistic};
use super::table::Slice;
use crate::filter::{Criterion, Requirement};

const ROUNDS: usize = 6;
/// How many of the best slices of one clause, and of two, are narrowed by a further term.
const BEAMS: [usize; 2] = [20, 4];
const KEPT_PER_PARENT: usize = 3;
/// This many of the best slices of each size get the full test.
const WEIGHED: usize = 8;
/// What a further clause must add to the statistic. The best of many terms adds less than this by chance.
const CLAUSE_COST: f64 = 12.0;
/// What a further value in a list must add, which is less as there are few to choose from.
const VALUE_COST: f64 = 4.0;
const MOST_VALUES: usize = 6;
/// A value joins a list only with this statistic of its own.
const LEAST_FOR_VALUE: f64 = 1.0;
const LEAST_Z: f64 = 2.0;
/// A smaller difference may be real, but explains little.
pub const LEAST_ODDS_RATIO: f64 = 1.5;

/// A slice to confirm, with its share of the chance of a false report. The shares of a search sum to less than 1.
pub struct Proposal {
    pub slice: Slice,
    pub share: f64,
}

/// The statistic, less what a slice of that many terms would gain by chance.
pub fn merit(slice: &Slice, statistic: f64) -> f64 {
    let values: usize = slice.0.iter().map(|clause| clause.len() - 1).sum();
    statistic - CLAUSE_COST * (slice.0.len() - 1) as f64 - VALUE_COST * values as f64
}

/// Round by round, with the best of each first.
pub fn propose(trial: &Trial<'_>, control: &Control) -> Result<Vec<Vec<Proposal>>, Cancelled> {
    let mut strata = Strata::new(trial.table);
    let mut proposals = Vec::new();
    for round in 1..=ROUNDS {
        control.check()?;
        let found = Round::new(trial, &strata).best();
        let Some(best) = found.first() else { break };
        let share = 1.0 / (round * (round + 1)) as f64;
        // A second term may owe its place to this half, so the best without one is confirmed too.
        let slices = match found.iter().find(|slice| slice.0.len() == 1) {
            Some(simple) if simple != best => vec![best, simple],
            _ => vec![best],
        };
        let share = share / slices.len() as f64;
        proposals.push(slices.into_iter().map(|slice| Proposal { slice: slice.clone(), share }).collect());
        strata.divide(&trial.table.members(best));
    }
    Ok(proposals)
}

/// What a sweep knows of one term.
#[derive(Clone, Copy, Default)]
struct Tally {
    expected: Count,
    residuals: ByProblem,
}

struct Round<'a> {
    trial: &'a Trial<'a>,
    strata: &'a Strata,
    /// Each row's chance of failure, given the slices of earlier rounds.
    expected: Vec<f64>,
    whole: Count,
}

/// Highest first. Among equals the earlier stays first.
fn sort_by_merit(slices: &mut [(Slice, f64)]) {
    slices.sort_by(|a, b| merit(&b.0, b.1).total_cmp(&merit(&a.0, a.1)));
}

impl<'a> Round<'a> {
    fn new(trial: &'a Trial<'a>, strata: &'a Strata) -> Self {
        let failures = trial.rows.iter().map(|&row| trial.failure(row)).sum();
        let whole = Count { steps: trial.rows.len() as f64, failures };
        Self { trial, strata, expected: trial.expected(strata), whole }
    }

    /// The slices that are worth confirming, best first.
    fn best(&self) -> Vec<Slice> {
        let mut level = self.narrowings(&Slice::default());
        level.extend(self.lists(&level));
        sort_by_merit(&mut level);
        let mut finalists: Vec<Slice> = level.iter().take(WEIGHED).map(|(slice, _)| slice.clone()).collect();
        for beam in BEAMS {
            level.truncate(beam);
            let narrowed = level.par_iter().flat_map_iter(|(parent, parent_statistic)| {
                let children = self.narrowings(parent).into_iter();
                children.filter(move |(_, statistic)| statistic > parent_statistic)
            });
            level = narrowed.collect();
            sort_by_merit(&mut level);
            level.dedup_by(|a, b| a.0 == b.0);
            finalists.extend(level.iter().take(WEIGHED).map(|(slice, _)| slice.clone()));
        }
        let weighed = finalists.into_par_iter().filter_map(|slice| {
            let evidence = self.weigh(&slice);
            let is_worth_it = evidence.z >= LEAST_Z && evidence.odds_ratio >= LEAST_ODDS_RATIO;
            (is_worth_it && merit(&slice, evidence.statistic) >= LEAST_Z.powi(2))
                .then_some((slice, evidence.statistic))
        });
        let mut weighed: Vec<(Slice, f64)> = weighed.collect();
        sort_by_merit(&mut weighed);
        weighed.into_iter().map(|(slice, _)| slice).collect()
    }

    fn weigh(&self, slice: &Slice) -> Evidence {
        self.trial.weigh(&self.trial.table.members(slice), self.strata)
    }

    /// `parent` with each further term, by a quick form of the statistic, best first. One sweep of its rows.
    fn narrowings(&self, parent: &Slice) -> Vec<(Slice, f64)> {
        let table = self.trial.table;
        let members = table.members(parent);
        let mut tallies = vec![Tally::default(); table.terms.len()];
        for &row in self.trial.rows.iter().filter(|&&row| members[row as usize]) {
            let (problem, expected) = (table.rows[row as usize].problem, self.expected[row as usize]);
            let residual = self.trial.failure(row) - expected;
            for &term in &table.terms_of[row as usize] {
                let tally = &mut tallies[term as usize];
                tally.expected.steps += 1.0;
                tally.expected.failures += expected;
                tally.residuals.add(problem, residual);
            }
        }
        let mut found = Vec::new();
        for (term, Tally { expected: inside, residuals }) in (0..).zip(tallies) {
            if residuals.problems as usize >= LEAST_PROBLEMS && residuals.sum > 1.0 {
                let outside = Count {
                    steps: self.whole.steps - inside.steps,
                    failures: self.whole.failures - inside.failures,
                };
                found.push((term, statistic(inside, outside, residuals.sum, residuals.inflation())));
            }
        }
        found.retain(|&(_, statistic)| statistic >= LEAST_FOR_VALUE);
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        if !parent.0.is_empty() {
            found.truncate(KEPT_PER_PARENT);
        }
        found.into_iter().map(|(term, statistic)| (parent.and(term), statistic)).collect()
    }

    /// For each descriptor the best list of its values, where several are worse together than any alone.
    fn lists(&self, singles: &[(Slice, f64)]) -> Vec<(Slice, f64)> {
        let mut values: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
        for &term in singles.iter().flat_map(|(slice, _)| &slice.0[0]) {
            if let Criterion { field, requirement: Requirement::Equals(_) } =
                &self.trial.table.term(term).criterion
            {
                values.entry(&field.name).or_default().push(term);
            }
        }
        let best_list = |values: &Vec<u32>| {
            let list = |length: usize| {
                let mut clause = values[..length].to_vec();
                clause.sort_unstable();
                let slice = Slice(vec![clause]);
                let statistic = self.weigh(&slice).statistic;
                (slice, statistic)
            };
            let mut lists: Vec<_> = (1..=values.len().min(MOST_VALUES)).map(list).collect();
            sort_by_merit(&mut lists);
            lists.into_iter().next().filter(|(slice, _)| slice.0[0].len() > 1)
        };
        values.values().filter(|values| values.len() > 1).filter_map(best_list).collect()
    }
}
