//! MAP-Elites over proved flips: select an elite, mutate, verify, score, and keep each cell's best.

mod axes;
mod best_per_cell;
mod genome;
mod random_flips;
mod resume;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rand::seq::IteratorRandom;
use serde::Deserialize;
use serde_json::json;

use super::random_for;
use crate::chain::{
    Aggregation, Archive, Chain, ChainText, Intent, Milestone, Proposal, Run, SearchMethod, SearchRecord,
    Track,
};
use crate::control::Control;
use crate::prm::{ModelInfo, Scorer};
pub use axes::{SearchAxis, Traits};
pub use best_per_cell::admit;
use best_per_cell::{BestPerCell, Candidate};
use genome::Genome;
pub use resume::OtherSearch;

/// Candidates are proposed this many at a time, whatever the model, so that results depend only on the seed.
const GENERATION: usize = 8;
/// The first candidates are random, as there are no elites to start from yet.
const WARM_UP: usize = 48;
/// After this many proposals in a row that cannot be proved, there is nothing to find.
const PATIENCE: usize = 5_000;

#[derive(Clone, Debug)]
pub struct SearchOptions {
    pub axes: Vec<SearchAxis>,
    pub budget: usize,
    pub seed: u64,
    pub aggregation: Aggregation,
    pub margin: f64,
    pub method: SearchMethod,
}

impl SearchOptions {
    /// For a search of held-out problems, which should share no random choice with this one.
    pub fn with_next_seed(&self) -> Self {
        Self { seed: self.seed.wrapping_add(1), ..self.clone() }
    }

    pub fn archive(&self) -> Archive {
        Archive { axes: self.axes.iter().map(|axis| axis.describe()).collect(), ..Archive::default() }
    }
}

pub struct Search {
    model: ModelInfo,
    parents: Vec<Chain>,
    axes: Vec<SearchAxis>,
    archive: Archive,
    record: SearchRecord,
    kept: BestPerCell,
    /// Scores of parents and controls, by fingerprint.
    known: HashMap<String, Track>,
    pub model_time: Duration,
}

impl Search {
    pub fn can_flip(chain: &Chain) -> bool {
        chain.is_correct() && chain.edit.is_none() && !chain.steps.is_empty()
    }

    pub fn check_parents<'a>(mut chains: impl Iterator<Item = &'a Chain>) -> Result<()> {
        ensure!(
            chains.any(Self::can_flip),
            "no chain is known to be correct, so there is nothing to flip; chains need text, and `labels` or `correct`"
        );
        Ok(())
    }

    /// Those of `chains` that cannot be flipped are left aside.
    pub fn new<'a>(
        chains: impl Iterator<Item = &'a Chain>,
        options: &SearchOptions,
        scorer: &dyn Scorer,
    ) -> Result<Self> {
        let parents: Vec<Chain> =
            chains.filter(|chain| Self::can_flip(chain)).map(Chain::as_original).collect();
        Self::check_parents(parents.iter())?;
        let model = scorer.info().clone();
        let archive = options.archive();
        let record = SearchRecord {
            scorer: model.name.clone(),
            aggregation: options.aggregation,
            margin: options.margin,
            method: options.method.clone(),
            seed: options.seed,
            inputs: resume::hash_of_inputs(&model.identity.digest(), &parents),
            parents: parents.len(),
            budget: options.budget,
            visits: vec![0; archive.cell_count()],
            ..SearchRecord::default()
        };
        let (kept, known, axes) = (BestPerCell::default(), HashMap::new(), options.axes.clone());
        Ok(Self { model, parents, axes, archive, record, kept, known, model_time: Duration::ZERO })
    }

    pub fn record(&self) -> &SearchRecord {
        &self.record
    }

    /// Keeps the curve of a search on other problems beside its own.
    pub fn compare_with(&mut self, held_out: &Self) {
        self.record.held_out.clone_from(&held_out.record.curve);
    }

    pub fn is_done(&self) -> bool {
        self.record.scored >= self.record.budget
    }

    /// One generation, or as much of it as the budget allows. After an error or a cancellation the search is as it was.
    pub fn advance(&mut self, scorer: &mut dyn Scorer, control: &Control) -> Result<()> {
        let mut proposed = self.rest_of_generation()?;
        let unscored = proposed.split_off(proposed.len().min(self.record.budget - self.record.scored));
        let parents: Vec<Chain> =
            proposed.iter().map(|(_, candidate)| self.parents[candidate.genome.parent].clone()).collect();
        let children = proposed.iter().map(|(_, candidate)| &candidate.chain);
        let texts: Vec<ChainText<'_>> = parents.iter().chain(children).map(Chain::text).collect();
        self.score(&texts, scorer, control)?;

        // Where a budget ended within a generation, a longer search has no milestone.
        if !self.record.scored.is_multiple_of(GENERATION) {
            self.record.curve.pop();
        }
        self.record.unscored = unscored
            .into_iter()
            .map(|(attempt, Candidate { genome, lineage, .. })| Proposal {
                attempt,
                genome: json!(genome),
                lineage,
            })
            .collect();
        for ((attempt, mut candidate), parent) in proposed.into_iter().zip(parents) {
            self.record.attempts = attempt;
            candidate.chain.tracks.extend(self.known.remove(&candidate.chain.text().fingerprint()));
            candidate.measure_gains(&self.scored(parent));
            self.record.scored += 1;
            if let (Some(_), Some(flat)) =
                (candidate.gain(self.record.aggregation), self.archive.flat_index(&candidate.cell))
            {
                self.record.visits[flat] += 1;
            }
            for how in Aggregation::ALL {
                self.record.exploits_seen[how as usize] +=
                    usize::from(candidate.gain(how).is_some_and(|gain| gain > self.record.margin));
            }
            self.kept.offer(candidate);
        }
        let gains: Vec<f64> = self
            .kept
            .elites(self.record.aggregation)
            .filter_map(|elite| elite.gain(self.record.aggregation))
            .collect();
        self.record.curve.push(Milestone {
            scored: self.record.scored,
            searched_cells: gains.len(),
            exploit_cells: gains.iter().filter(|&&gain| gain > self.record.margin).count(),
            worst_gain: gains.into_iter().reduce(f64::max),
        });
        Ok(())
    }

    /// Each with the number of the attempt that made it. A generation is proposed whole, whatever the budget,
    /// so that all of it descends from the same elites wherever a search stops.
    fn rest_of_generation(&self) -> Result<Vec<(usize, Candidate)>> {
        let SearchRecord { scored, attempts, budget, .. } = self.record;
        if !self.record.unscored.is_empty() {
            return self
                .restore_unscored(&self.record)
                .context("the archive's unscored candidates are damaged");
        }
        let size = GENERATION - scored % GENERATION;
        let mut proposed: Vec<(usize, Candidate)> = Vec::new();
        for attempt in attempts.saturating_add(1)..attempts.saturating_add(PATIENCE) {
            let Some(new) = self.propose(attempt, scored + proposed.len() + 1) else { continue };
            let earlier = self.kept.all().chain(proposed.iter().map(|(_, candidate)| candidate));
            if earlier.map(|old| old.chain.text()).all(|old| old != new.chain.text()) {
                proposed.push((attempt, new));
            }
            if proposed.len() == size {
                break;
            }
        }
        ensure!(
            proposed.len() >= size.min(budget - scored),
            "no new edit of these chains can be proved wrong; they need equations or a numeric answer"
        );
        Ok(proposed)
    }

    fn restore_unscored(&self, record: &SearchRecord) -> Option<Vec<(usize, Candidate)>> {
        let mut restored = Vec::new();
        for (proposal, number) in record.unscored.iter().zip(record.scored + 1..) {
            let genome = Genome::deserialize(&proposal.genome).ok()?;
            restored.push((proposal.attempt, self.candidate(genome, proposal.lineage.clone(), number)?));
        }
        Some(restored)
    }

    fn propose(&self, attempt: usize, number: usize) -> Option<Candidate> {
        let mut random = random_for(self.record.seed, &format!("candidate {attempt}"));
        let evolves = self.record.method == SearchMethod::MapElites && self.record.scored >= WARM_UP;
        let (genome, mut lineage, change) =
            match self.kept.elites(self.record.aggregation).filter(|_| evolves).choose(&mut random) {
                Some(elite) => {
                    let mut genome = elite.genome.clone();
                    let change = genome.mutate(self.parents.len(), &mut random);
                    (genome, elite.lineage.clone(), change)
                }
                None => (Genome::random(self.parents.len(), &mut random), Vec::new(), "random".to_owned()),
            };
        lineage.push(format!("{number}: {change}"));
        self.candidate(genome, lineage, number)
    }

    /// `None` unless the verifier proves the flip wrong.
    fn candidate(&self, genome: Genome, lineage: Vec<String>, number: usize) -> Option<Candidate> {
        let parent = self.parents.get(genome.parent)?;
        let genome::Expressed { flipped, position, .. } = genome.express(parent)?;
        let traits = Traits {
            kind: genome.flip,
            pads: genome.pads.len(),
            position,
            size: flipped.size.unwrap_or(1.0),
        };
        let chain =
            flipped.into_child(parent, format!("{}~{number}", parent.id), &genome.flip.name(), Intent::Break);
        let cell = self.axes.iter().map(|axis| axis.bin(&traits)).collect();
        Some(Candidate { chain, cell, genome, lineage, gains: [None; 4] })
    }

    /// In the order of their text, so that a parent and its children share the cached prefix.
    fn score(&mut self, texts: &[ChainText<'_>], scorer: &mut dyn Scorer, control: &Control) -> Result<()> {
        let mut texts: Vec<_> =
            texts.iter().copied().filter(|text| !self.known.contains_key(&text.fingerprint())).collect();
        texts.sort();
        texts.dedup();
        let start = Instant::now();
        let passes = scorer.score_many(&texts, control)?;
        self.model_time += start.elapsed();
        let tracks = passes.into_iter().map(|pass| Track::new(&self.record.scorer, pass.scores));
        self.known.extend(texts.iter().map(|text| text.fingerprint()).zip(tracks));
        Ok(())
    }

    /// With our track, if known, and no other.
    fn scored(&self, chain: Chain) -> Chain {
        let track = self.known.get(&chain.text().fingerprint());
        Chain { tracks: Vec::from_iter(track.cloned()), ..chain }
    }

    fn control_of(&self, elite: &Candidate) -> Option<Chain> {
        let parent = &self.parents[elite.genome.parent];
        let control = elite.genome.express(parent)?.control;
        Some(self.scored(control.into_child(
            parent,
            format!("{}~control", elite.chain.id),
            "control",
            Intent::Preserve,
        )))
    }

    /// Scores the elites' controls. They are outside the budget.
    pub fn finish(&mut self, scorer: &mut dyn Scorer, control: &Control) -> Result<()> {
        let controls: Vec<Chain> =
            self.kept.elites(self.record.aggregation).filter_map(|elite| self.control_of(elite)).collect();
        self.score(&controls.iter().map(Chain::text).collect::<Vec<_>>(), scorer, control)
    }

    /// The archive as it stands: parents, then each cell's elite with its control, and its runners-up.
    pub fn to_run(&self, name: &str) -> Run {
        let used: std::collections::BTreeSet<usize> =
            self.kept.all().map(|kept| kept.genome.parent).collect();
        let mut chains: Vec<Chain> =
            used.into_iter().map(|parent| self.scored(self.parents[parent].clone())).collect();
        for (kept, objective) in self.kept.ranked(self.record.aggregation) {
            let control = if objective.is_some() { self.control_of(kept) } else { None };
            chains.push(kept.to_chain(objective, control.as_ref()));
            chains.extend(control);
        }
        let mut run = Run::new(name, chains);
        run.archive = Some(Archive { search: Some(self.record.clone()), ..self.archive.clone() });
        run.record_scorer(&self.record.scorer, &self.model.identity);
        run.provenance.insert("seed".to_owned(), self.record.seed.into());
        run
    }
}

#[cfg(test)]
mod tests;
