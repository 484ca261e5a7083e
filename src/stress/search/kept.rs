//! What a search keeps of each cell: its elite, the best of a few problems, and the best by every other measure.

use std::collections::{BTreeMap, HashMap, HashSet};

use prmscope_core::chain::{Aggregation, Objective};

use super::candidate::Candidate;
use super::elites::{self, Claim};

/// Other problems' candidates stand by for when the best one's problem has its share of the elites.
const PROBLEMS_PER_CELL: usize = 3;

/// A way to rank candidates.
#[derive(Clone, Copy)]
pub struct Measure(pub Objective, pub Aggregation);

impl Measure {
    /// All that an archive can be read by.
    pub const ALL: [Self; 5] = [
        Self(Objective::Gain, Aggregation::Min),
        Self(Objective::Gain, Aggregation::Mean),
        Self(Objective::Gain, Aggregation::Product),
        Self(Objective::Gain, Aggregation::Last),
        Self(Objective::Step, Aggregation::Min),
    ];

    pub fn of(self, candidate: &Candidate) -> Option<f64> {
        candidate.reward.value(self.0, self.1)
    }

    /// Those that have a value, the best first. Of equals the earlier comes first.
    pub fn rank<'a>(self, candidates: impl Iterator<Item = &'a Candidate>) -> Vec<(&'a Candidate, f64)> {
        let mut ranked: Vec<_> =
            candidates.filter_map(|candidate| Some((candidate, self.of(candidate)?))).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }
}

/// Oldest first within a cell.
#[derive(Default)]
pub struct Kept(BTreeMap<Vec<usize>, Vec<Candidate>>);

fn proved(cell: &[Candidate]) -> impl Iterator<Item = &Candidate> {
    cell.iter().filter(|candidate| candidate.is_proved())
}

impl Kept {
    pub fn add(&mut self, candidate: Candidate) {
        self.0.entry(candidate.cell.clone()).or_default().push(candidate);
    }

    pub fn all(&self) -> impl Iterator<Item = &Candidate> {
        self.0.values().flatten()
    }

    /// For each searched cell, its proved candidates as `measure` ranks them.
    pub fn cells(&self, measure: Measure) -> impl Iterator<Item = Vec<(&Candidate, f64)>> {
        self.0.values().map(move |cell| measure.rank(proved(cell))).filter(|ranked| !ranked.is_empty())
    }

    pub fn best_of_each_cell(&self, measure: Measure) -> impl Iterator<Item = (&Candidate, f64)> {
        self.cells(measure).map(|ranked| ranked[0])
    }

    /// The value of each elite, by its id.
    pub fn elites(&self, measure: Measure) -> HashMap<&str, f64> {
        let cells: Vec<_> = self.cells(measure).collect();
        let claim = |&(candidate, value): &(&Candidate, f64)| Claim { problem: candidate.problem, value };
        let claims: Vec<Vec<Claim>> = cells.iter().map(|ranked| ranked.iter().map(claim).collect()).collect();
        let chosen = cells.iter().zip(elites::choose(&claims)).map(|(ranked, elite)| ranked[elite]);
        chosen.map(|(candidate, value)| (candidate.chain.id.as_str(), value)).collect()
    }

    /// Drops what has no more use. Of the unproved, each cell's best stays for review.
    pub fn prune(&mut self, measure: Measure) {
        let mut useful: HashSet<String> = self.elites(measure).into_keys().map(str::to_owned).collect();
        let mut keep = |(candidate, _): (&Candidate, f64)| useful.insert(candidate.chain.id.clone());
        for best in Measure::ALL.into_iter().flat_map(|other| self.best_of_each_cell(other)) {
            keep(best);
        }
        for cell in self.0.values() {
            let mut problems = HashSet::new();
            let ranked = measure.rank(proved(cell)).into_iter();
            let leaders = ranked.filter(|(candidate, _)| problems.insert(candidate.problem));
            let unproved = measure.rank(cell.iter().filter(|candidate| !candidate.is_proved()));
            for candidate in leaders.take(PROBLEMS_PER_CELL).chain(unproved.into_iter().take(1)) {
                keep(candidate);
            }
        }
        for cell in self.0.values_mut() {
            cell.retain(|candidate| useful.contains(&candidate.chain.id));
        }
    }
}
