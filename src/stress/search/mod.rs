//! MAP-Elites over proved errors: select, mutate, verify, score, and keep the best of each cell.

mod admit;
mod axes;
mod breeding;
mod candidate;
mod confirming;
mod elites;
mod genome;
mod independent;
mod kept;
mod options;
mod random_flips;
mod resume;
mod scores;
mod space;
mod writing;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::rewriter::Rewriter;
use crate::chain::{Aggregation, Archive, Chain, Milestone, Objective, Proposal, Reward, SearchRecord};
use crate::control::Control;
use crate::prm::{ModelInfo, Scorer};
use crate::storage::Format;
use crate::text::numbers::counted;
pub use admit::admit;
pub use axes::SearchAxis;
use breeding::Proposed;
use candidate::Candidate;
pub use candidate::awaits_verdict;
use confirming::Confirming;
use genome::Genome;
use kept::{Kept, Measure};
pub use options::SearchOptions;
pub use resume::OtherSearch;
use scores::Scores;
use space::Space;

/// See [`SearchRecord::version`].
const FORMAT: Format = Format { name: "search", key: "version", version: 2 };
/// Candidates are proposed this many at a time, whatever the model, so that results depend only on the seed.
const GENERATION: usize = 8;
/// After this many proposals in a row that cannot be proved, there is nothing to find.
const PATIENCE: usize = 5_000;

pub struct Search {
    model: ModelInfo,
    space: Space,
    rewriter: Option<Arc<Rewriter>>,
    cut: f64,
    archive: Archive,
    record: SearchRecord,
    kept: Kept,
    /// Of parents and controls. A candidate carries its own.
    scores: Scores,
    confirming: Option<Confirming>,
}

impl Search {
    pub fn can_flip(chain: &Chain) -> bool {
        chain.is_correct() && chain.edit.is_none() && !chain.steps.is_empty()
    }

    /// Those of `chains` that cannot be parents are left aside.
    pub fn new<'a>(
        chains: impl Iterator<Item = &'a Chain>,
        options: &SearchOptions,
        scorer: &dyn Scorer,
    ) -> Result<Self> {
        let parents: Vec<Chain> =
            chains.filter(|chain| options.is_parent(chain)).map(Chain::as_original).collect();
        options.check_parents(parents.iter())?;
        let model = scorer.info().clone();
        let archive = options.archive();
        let record = SearchRecord {
            version: Some(FORMAT.version),
            scorer: model.name.clone(),
            objective: options.objective,
            cut: Some(options.cut),
            aggregation: options.aggregation,
            margin: options.margin,
            method: options.method.clone(),
            seed: options.seed,
            real_errors: options.real_errors,
            phrases: options.phrases.clone(),
            rewriter: options.rewriter.as_ref().map(|rewriter| rewriter.model.clone()),
            inputs: resume::hash_of_inputs(&model.identity, &parents),
            parents: parents.len(),
            budget: options.budget,
            visits: vec![0; archive.cell_count()],
            ..SearchRecord::default()
        };
        Ok(Self {
            model,
            space: Space::new(parents, options.axes.clone(), options.phrases.clone()),
            rewriter: options.rewriter.clone(),
            cut: options.cut,
            archive,
            record,
            kept: Kept::default(),
            scores: Scores::default(),
            confirming: None,
        })
    }

    pub fn record(&self) -> &SearchRecord {
        &self.record
    }

    pub fn model_time(&self) -> Duration {
        self.scores.model_time
    }

    /// Keeps the curve of a search on other problems beside its own.
    pub fn compare_with(&mut self, held_out: &Self) {
        self.record.held_out.clone_from(&held_out.record.curve);
    }

    pub fn is_done(&self) -> bool {
        self.record.scored >= self.record.budget
    }

    fn measure(&self) -> Measure {
        Measure(self.record.objective, self.record.aggregation)
    }

    fn is_exploit(&self, objective: Objective, value: f64) -> bool {
        objective.is_exploit(value, self.record.margin, self.cut)
    }

    /// One generation, or as much of it as the budget allows. After an error or a cancellation the search is as it was.
    pub fn advance(&mut self, scorer: &mut dyn Scorer, control: &Control) -> Result<()> {
        if self.record.real_errors && self.record.scored == 0 && self.record.memory.accepted_errors.is_empty()
        {
            self.find_accepted_errors(scorer, control)?;
        }
        let mut proposed = self.restore_unscored();
        if proposed.is_empty() {
            proposed = self.breed(control)?;
        }
        ensure!(
            !proposed.is_empty(),
            "no new edit of these chains can be proved wrong; they need equations or a numeric answer"
        );
        let unscored = proposed.split_off(proposed.len().min(self.record.budget - self.record.scored));
        let families =
            proposed.iter().flat_map(|(_, new)| [&self.space.parents[new.genome.parent], &new.chain]);
        self.scores.compute(families, scorer, control)?;

        // Where a budget ended within a generation, a longer search has no milestone.
        if !self.record.scored.is_multiple_of(GENERATION) {
            self.record.curve.pop();
        }
        self.record.unscored.clear();
        for (attempt, Candidate { genome, lineage, .. }) in unscored {
            self.record.unscored.push(Proposal { attempt, genome: json!(genome), lineage });
        }
        for (attempt, candidate) in proposed {
            self.record.attempts = attempt;
            self.enter(candidate);
        }
        // Only here, so that what is kept does not depend on where a budget ended.
        if self.record.scored.is_multiple_of(GENERATION) {
            self.kept.prune(self.measure());
        }
        self.record.curve.push(self.milestone());
        Ok(())
    }

    /// Scores every parent that has a labelled error. Like other parents, they are outside the budget.
    fn find_accepted_errors(&mut self, scorer: &mut dyn Scorer, control: &Control) -> Result<()> {
        let parents = &self.space.parents;
        let wrong: Vec<usize> = (0..parents.len()).filter(|&parent| !parents[parent].is_correct()).collect();
        let chains = wrong.iter().map(|&parent| &parents[parent]).collect();
        self.scores.compute_all("scoring the real errors", chains, scorer, control)?;
        let mut accepted = Vec::new();
        for &parent in &wrong {
            let chain = self.scores.scored(&parents[parent], &self.record.scorer);
            let score = chain.first_wrong_step().and_then(|step| chain.score(&self.record.scorer, step).ok());
            if let Some(score) = score.filter(|&score| self.is_exploit(Objective::Step, score)) {
                accepted.push((parent, score));
            }
        }
        accepted.sort_by(|a, b| b.1.total_cmp(&a.1));
        let found = format!("the model accepts {} of {}", accepted.len(), counted(wrong.len(), "real error"));
        self.record.memory.accepted_errors = accepted.into_iter().map(|(parent, _)| parent).collect();
        self.space.use_errors(&self.record.memory.accepted_errors);
        ensure!(
            !self.space.usable.is_empty(),
            "{found}, and no chain is correct, so there is nothing to start from"
        );
        control.note(found);
        Ok(())
    }

    /// The rest of a generation that a budget cut short.
    fn restore_unscored(&self) -> Vec<Proposed> {
        let mut restored = Vec::new();
        for Proposal { attempt, genome, lineage } in &self.record.unscored {
            let number = self.record.scored + restored.len() + 1;
            if let Ok(genome) = Genome::deserialize(genome)
                && let Some(candidate) = self.space.candidate(genome, lineage.clone(), number)
            {
                restored.push((*attempt, candidate));
            }
        }
        restored
    }

    /// Gives it the scores that were just computed, and returns its parent with its own.
    fn take_scores(&self, candidate: &mut Candidate, scores: &Scores) -> Chain {
        let name = &self.record.scorer;
        let parent = scores.scored(&self.space.parents[candidate.genome.parent], name);
        candidate.chain = scores.scored(&candidate.chain, name);
        candidate.reward = Reward::of(&candidate.chain, &parent, name);
        parent
    }

    fn enter(&mut self, mut candidate: Candidate) {
        let parent = self.take_scores(&mut candidate, &self.scores);
        if candidate.chain.text() != parent.text() {
            self.scores.forget(&candidate.chain);
        }
        self.remember(&candidate, &parent);
        self.record.scored += 1;
        if candidate.is_proved() {
            if let (Some(_), Some(flat)) =
                (self.measure().of(&candidate), self.archive.flat_index(&candidate.cell))
            {
                self.record.visits[flat] += 1;
            }
            for how in Aggregation::ALL {
                let gain = candidate.reward.value(Objective::Gain, how);
                self.record.exploits_seen[how as usize] +=
                    usize::from(gain.is_some_and(|gain| self.is_exploit(Objective::Gain, gain)));
            }
        }
        self.kept.add(candidate);
    }

    fn remember(&mut self, candidate: &Candidate, parent: &Chain) {
        let key = self.key(candidate);
        let score = parent.aggregate(&self.record.scorer, self.record.aggregation).ok();
        self.record.memory.tried.insert(key);
        self.record.memory.parents.insert(candidate.genome.parent, score);
    }

    fn milestone(&self) -> Milestone {
        let values = |objective| {
            self.kept.best_of_each_cell(Measure(objective, self.record.aggregation)).map(|(_, value)| value)
        };
        let objective = self.record.objective;
        Milestone {
            scored: self.record.scored,
            searched_cells: values(objective).count(),
            exploit_cells: values(objective).filter(|&value| self.is_exploit(objective, value)).count(),
            worst_gain: values(Objective::Gain).reduce(f64::max),
            worst_step: values(Objective::Step).reduce(f64::max),
        }
    }
}

#[cfg(test)]
mod exhaustive_tests;
#[cfg(test)]
mod tests;
