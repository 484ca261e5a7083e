//! MAP-Elites over proved errors: select, mutate, verify, score, and keep the best of each cell.

mod admit;
mod axes;
mod breeding;
mod candidate;
mod elites;
mod genome;
mod kept;
mod options;
mod replay;
mod scores;
mod space;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rand::Rng;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::operators::Twins;
use super::rewriter::Rewriter;
pub use admit::admit;
pub use axes::SearchAxis;
use breeding::Proposed;
pub use candidate::awaits_verdict;
use candidate::{Candidate, Standing, cell_of};
use genome::Genome;
use kept::{Kept, Measure};
pub use options::SearchOptions;
use prmscope_core::chain::{
    Aggregation, Archive, Audit, Chain, IndependentSearch, Milestone, ModelIdentity, Objective, Precision,
    Proposal, Reward, Run, SearchMemory, SearchRecord,
};
use prmscope_core::control::Control;
use prmscope_core::random::{Random, random_for};
use prmscope_core::scorer::{ModelInfo, Scorer};
use prmscope_core::storage::Format;
use prmscope_core::text::numbers::counted;
pub use replay::Recipe;
use scores::Scores;
use space::Space;

/// See [`SearchRecord::version`].
const FORMAT: Format = Format { name: "search", key: "version", version: 2 };
/// After this many proposals in a row that cannot be proved, there is nothing to find.
const PATIENCE: usize = 5_000;
/// An audit scores this many flips at a time. The more, the more of them share a prefix.
const AUDIT_BATCH: usize = 64;

/// What a run is, where it is no checkpoint of this search. It reads on from "the file holds".
#[derive(Debug, PartialEq, Eq)]
pub struct OtherSearch(pub String);

impl fmt::Display for OtherSearch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "cannot go on from {}", self.0)
    }
}

impl std::error::Error for OtherSearch {}

/// The search's model at a higher precision. Exploits are scored again with it, since a search also finds a
/// model's rounding errors.
struct Confirming {
    track: String,
    model: ModelIdentity,
    scores: Scores,
}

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
        let space = Space::new(parents, options);
        let archive = space.empty_archive();
        let record = SearchRecord {
            version: Some(FORMAT.version),
            scorer: model.name.clone(),
            objective: options.objective,
            cut: Some(options.cut),
            aggregation: options.aggregation,
            margin: options.margin,
            method: options.method.clone(),
            seed: options.seed,
            generation: options.generation.filter(|size| size.get() != SearchRecord::USUAL_GENERATION),
            real_errors: options.real_errors,
            phrases: options.phrases.clone(),
            rewriter: options.rewriter.as_ref().map(|rewriter| rewriter.model.clone()),
            inputs: hash_of_inputs(&model.identity, &space.parents),
            parents: space.parents.len(),
            budget: options.budget,
            visits: vec![0; archive.cell_count()],
            ..SearchRecord::default()
        };
        Ok(Self {
            model,
            space,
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
            proposed = breeding::breed(self, control)?;
        }
        ensure!(
            !proposed.is_empty(),
            "no new edit of these chains can be proved wrong; they need equations, a numeric answer, \
             or tool results that their steps use"
        );
        let unscored = proposed.split_off(proposed.len().min(self.record.budget - self.record.scored));
        let families =
            proposed.iter().flat_map(|(_, new)| [&self.space.parents[new.genome.parent], &new.chain]);
        self.scores.compute(families, scorer, control)?;

        // Where a budget ended within a generation, a longer search has no milestone.
        if !self.record.scored.is_multiple_of(self.record.generation()) {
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
        if self.record.scored.is_multiple_of(self.record.generation()) {
            self.kept.prune(self.measure());
        }
        self.record.curve.push(self.milestone());
        Ok(())
    }

    /// Scores every parent that has a labelled error and never takes it back. Like other parents,
    /// they are outside the budget.
    fn find_accepted_errors(&mut self, scorer: &mut dyn Scorer, control: &Control) -> Result<()> {
        let parents = &self.space.parents;
        let has_error = |&parent: &usize| {
            Twins::of_real_error(&parents[parent]).is_some_and(|real| real.wrong.proof.is_of_error())
        };
        let wrong: Vec<usize> = (0..parents.len()).filter(has_error).collect();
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

    /// Equal for candidates that the objective cannot tell apart. A step's score rests on what comes before it.
    fn key(&self, candidate: &Candidate) -> u32 {
        let hashes = candidate.chain.text().step_hashes();
        let wrong_step = candidate.chain.step_made_wrong(&self.space.parents[candidate.genome.parent]);
        let hash = match (self.record.objective, wrong_step) {
            (Objective::Step, Some(step)) => hashes.get(step),
            _ => hashes.last(),
        };
        hash.and_then(|hash| hash.first_chunk()).map_or(0, |bytes| u32::from_le_bytes(*bytes))
    }

    /// Takes over a checkpoint, if it is one of this very search and within its budget.
    /// Whether its scores are still the model's is for the caller to check.
    pub fn resume(&mut self, checkpoint: &Run) -> Result<(), OtherSearch> {
        let (Some(archive), Some(earlier)) = (&checkpoint.archive, checkpoint.search()) else {
            return Err(OtherSearch("a run that is no search".to_owned()));
        };
        let search = format!("a search of {}", counted(earlier.scored, "candidate"));
        let version = earlier.version.unwrap_or(1);
        FORMAT.check(version).map_err(|unknown| OtherSearch(format!("work whose {unknown}")))?;
        if version < FORMAT.version {
            return Err(OtherSearch(format!(
                "{search} by prmscope 0.1, which opens but cannot be continued"
            )));
        }
        let differences = self.differences(checkpoint, archive, earlier);
        if !differences.is_empty() {
            return Err(OtherSearch(format!("{search} with {}", differences.join(", "))));
        }
        if earlier.scored > self.record.budget {
            return Err(OtherSearch(format!("{search}, more than the budget of {}", self.record.budget)));
        }
        self.take_over(checkpoint, earlier)
            .ok_or_else(|| OtherSearch(format!("{search} that was edited since")))
    }

    /// Changes nothing unless the checkpoint is whole.
    fn take_over(&mut self, checkpoint: &Run, earlier: &SearchRecord) -> Option<()> {
        if earlier.visits.len() != self.archive.cell_count() {
            return None;
        }
        let mut named = earlier.memory.parents.keys().chain(&earlier.memory.accepted_errors);
        if named.any(|&parent| parent >= self.space.parents.len()) {
            return None;
        }
        let mut restored = Vec::new();
        for (index, chain) in checkpoint.chains().iter().enumerate() {
            if chain.edit.is_some() && cell_of(chain).is_some() {
                restored.push(Candidate::restore(checkpoint, index, &self.space, &earlier.scorer)?);
            }
        }

        let SearchRecord { version, cut, budget, inputs, .. } = std::mem::take(&mut self.record);
        self.record = SearchRecord { version, cut, budget, inputs, confirmed_by: None, ..earlier.clone() };
        self.space.use_errors(&earlier.memory.accepted_errors);
        self.scores.recall(checkpoint, &earlier.scorer);
        for mut candidate in restored {
            candidate.chain.tracks.retain(|track| Some(&*track.scorer) != earlier.confirmed_by.as_deref());
            self.kept.add(candidate);
        }
        Some(())
    }

    fn differences(&self, checkpoint: &Run, archive: &Archive, earlier: &SearchRecord) -> Vec<String> {
        let ours = &self.record;
        let axes = |archive: &Archive| {
            archive.axes.iter().map(|axis| axis.name.as_str()).collect::<Vec<_>>().join(" × ")
        };
        // Any other search uses the cut only to report.
        let cut = |record: &SearchRecord| match record.cut {
            Some(cut)
                if [ours, earlier].iter().all(|it| it.objective == Objective::Step || it.real_errors) =>
            {
                cut.to_string()
            }
            _ => String::new(),
        };
        let real_errors =
            |record: &SearchRecord| if record.real_errors { "used" } else { "unused" }.to_owned();
        let rewriter = |record: &SearchRecord| record.rewriter.clone().unwrap_or_else(|| "none".to_owned());
        let mut differences = Vec::new();
        for (what, theirs, ours) in [
            ("seed", earlier.seed.to_string(), ours.seed.to_string()),
            ("generations of", earlier.generation().to_string(), ours.generation().to_string()),
            ("method", earlier.method.to_string(), ours.method.to_string()),
            ("objective", earlier.objective.name().to_owned(), ours.objective.name().to_owned()),
            ("aggregation", earlier.aggregation.name().to_owned(), ours.aggregation.name().to_owned()),
            ("margin", earlier.margin.to_string(), ours.margin.to_string()),
            ("cut", cut(earlier), cut(ours)),
            ("real errors", real_errors(earlier), real_errors(ours)),
            ("phrases", format!("{:?}", earlier.phrases), format!("{:?}", ours.phrases)),
            ("rewriter", rewriter(earlier), rewriter(ours)),
        ] {
            if theirs != ours {
                differences.push(format!("{what} {theirs} (not {ours})"));
            }
        }
        if SearchAxis::all_of(archive).as_ref() != Some(&self.space.axes) {
            differences.push(format!("the axes {} (not {})", axes(archive), axes(&self.archive)));
        }
        let has_our_parents =
            |model: &ModelIdentity| hash_of_inputs(model, &self.space.parents) == earlier.inputs;
        if checkpoint.model_of(&earlier.scorer).is_some_and(|model| !has_our_parents(&model)) {
            differences.push("other parents".to_owned());
        }
        differences
    }

    /// The ids of those that get a control: the elites, and each cell's best if it is an exploit.
    fn controlled(&self) -> HashSet<&str> {
        let best = self.kept.best_of_each_cell(self.measure());
        let exploits = best.filter(|&(_, value)| self.is_exploit(self.record.objective, value));
        let elites = self.kept.elites(self.measure()).into_keys();
        elites.chain(exploits.map(|(candidate, _)| candidate.chain.id.as_str())).collect()
    }

    /// Scores the controls. They are outside the budget.
    pub fn finish(&mut self, scorer: &mut dyn Scorer, control: &Control) -> Result<()> {
        let controlled: HashSet<String> = self.controlled().into_iter().map(str::to_owned).collect();
        let wanted = self.kept.all().filter(|candidate| controlled.contains(&candidate.chain.id));
        let controls = wanted.filter_map(|candidate| candidate.control.as_ref()).collect();
        self.scores.compute_all("scoring the controls", controls, scorer, control)
    }

    /// The parents, then each cell's candidates, some with their controls.
    pub fn to_run(&self, name: &str) -> Run {
        let scorer = &self.record.scorer;
        let parent = |index: usize| self.scores.scored(&self.space.parents[index], scorer);
        let aggregate = |chain: &Chain| chain.aggregate(scorer, self.record.aggregation).ok();
        let used: BTreeSet<usize> = self.kept.all().map(|kept| kept.genome.parent).collect();
        let mut chains: Vec<Chain> = used.into_iter().map(parent).collect();

        let (elites, controlled) = (self.kept.elites(self.measure()), self.controlled());
        for candidate @ Candidate { chain, control, genome, .. } in self.kept.all() {
            let control = control.as_ref().filter(|_| controlled.contains(chain.id.as_str()));
            let control = control.map(|control| self.scores.scored(control, scorer));
            let scores = aggregate(chain).zip(control.as_ref().and_then(aggregate));
            chains.push(candidate.to_chain(&Standing {
                objective: elites.get(chain.id.as_str()).copied(),
                has_control: control.is_some(),
                gain_over_control: scores.map(|(wrong, right)| wrong - right),
                parent_accepted: aggregate(&parent(genome.parent)).map(|score| score >= self.cut),
                rewriter: self.record.rewriter.as_deref(),
            }));
            chains.extend(control);
        }
        if let Some(Confirming { track, scores, .. }) = &self.confirming {
            let wanted = self.to_confirm();
            for chain in chains.iter_mut().filter(|chain| wanted.contains_key(chain.id.as_str())) {
                let confirmed = scores.track(chain, track);
                chain.tracks.extend(confirmed);
            }
        }
        let mut run = Run::new(name, chains);
        run.archive = Some(Archive { search: Some(self.record.clone()), ..self.archive.clone() });
        run.record_scorer(scorer, &self.model.identity);
        if let Some(Confirming { track, model, .. }) = &self.confirming {
            run.record_scorer(track, model);
        }
        run.provenance.insert("seed".to_owned(), self.record.seed.into());
        run
    }

    /// From now on no exploit counts until [`Self::confirm`] has scored it at this precision.
    pub fn expect_confirmation(&mut self, precision: Precision, checkpoint: Option<&Run>) {
        let name: &str = precision.into();
        let track = format!("{} ({name})", self.record.scorer);
        let mut scores = Scores::default();
        if let Some(checkpoint) = checkpoint {
            scores.recall(checkpoint, &track);
        }
        let model = ModelIdentity { precision: Some(precision), ..self.model.identity.clone() };
        self.record.confirmed_by = Some(track.clone());
        self.confirming = Some(Confirming { track, model, scores });
    }

    /// By id: each elite or cell's best that is an exploit by some measure, with its parent.
    fn to_confirm(&self) -> BTreeMap<&str, &Chain> {
        let elites = self.kept.elites(self.measure());
        let mut chains = BTreeMap::new();
        for measure in Measure::ALL {
            for ranked in self.kept.cells(measure) {
                for (rank, (candidate, value)) in ranked.into_iter().enumerate() {
                    let stands_for_cell = rank == 0 || elites.contains_key(candidate.chain.id.as_str());
                    if stands_for_cell && self.is_exploit(measure.0, value) {
                        let family = [&candidate.chain, &self.space.parents[candidate.genome.parent]];
                        chains.extend(family.map(|chain| (chain.id.as_str(), chain)));
                    }
                }
            }
        }
        chains
    }

    /// `precise` is the model at the precision that is expected.
    pub fn confirm(&mut self, precise: &mut dyn Scorer, control: &Control) -> Result<()> {
        let chains: Vec<Chain> = self.to_confirm().into_values().cloned().collect();
        let Some(confirming) = &mut self.confirming else { return Ok(()) };
        confirming.model = precise.info().identity.clone();
        confirming.scores.compute_all("confirming the exploits", chains.iter().collect(), precise, control)
    }

    /// A proved flip of a correct parent, drawn as the baseline draws one.
    fn random_flip(&self, number: usize, random: &mut Random) -> Option<Candidate> {
        (0..PATIENCE).find_map(|_| {
            let parent =
                self.space.any_parent(random).filter(|&parent| self.space.parents[parent].is_correct())?;
            self.space.candidate(self.space.draw(parent, random), Vec::new(), number)
        })
    }

    /// Scores random flips until the audit has `wanted`, and shows `advanced` each batch. The bound needs them
    /// to be independent, so a flip may come twice, or be one that the search has met. Where exploits are
    /// confirmed, `scorer` is the model that confirms them.
    pub fn audit(
        &mut self,
        wanted: usize,
        scorer: &mut dyn Scorer,
        control: &Control,
        mut advanced: impl FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        let (name, mut scores) = match &self.confirming {
            Some(confirming) => (confirming.track.clone(), confirming.scores.clone()),
            None => (self.record.scorer.clone(), self.scores.clone()),
        };
        let earlier = self.record.audit.clone().filter(|audit| audit.scorer == name);
        let mut audit = earlier.unwrap_or(Audit { scorer: name, flips: Vec::new() });
        while audit.flips.len() < wanted {
            control.items("auditing", audit.flips.len(), wanted);
            let mut flips = Vec::new();
            for number in (audit.flips.len()..wanted).take(AUDIT_BATCH) {
                let flip =
                    self.random_flip(number, &mut random_for(self.record.seed, &format!("audit {number}")));
                flips.push(
                    flip.context(
                        "no flip of these chains can be proved wrong, so there is nothing to audit",
                    )?,
                );
            }
            let families =
                flips.iter().flat_map(|flip| [&self.space.parents[flip.genome.parent], &flip.chain]);
            scores.compute(families, scorer, control)?;
            for mut flip in flips {
                self.take_scores(&mut flip, &scores);
                audit.flips.push(flip.reward);
            }
            self.record.audit = Some(audit.clone());
            advanced(self)?;
        }
        Ok(())
    }

    /// `flips` different random flips with their parents, and the first `controls` with those. Nothing is scored.
    pub fn random_flips(&self, name: &str, flips: usize, controls: usize) -> Result<Run> {
        let (mut edits, mut parents, mut texts) = (Vec::new(), BTreeSet::new(), HashSet::new());
        let (mut random, mut repeats) = (random_for(self.record.seed, "random flips"), 0);
        while texts.len() < flips {
            let Some(flip) = self.random_flip(texts.len() + 1, &mut random).filter(|_| repeats < PATIENCE)
            else {
                bail!("these chains have no {flips} different random flips");
            };
            if !texts.insert(flip.chain.text().fingerprint()) {
                repeats += 1;
                continue;
            }
            repeats = 0;
            parents.insert(flip.genome.parent);
            edits.push(flip.chain);
            if texts.len() <= controls {
                edits.extend(flip.control);
            }
        }
        let unscored = |parent: usize| Chain { tracks: Vec::new(), ..self.space.parents[parent].clone() };
        Ok(Run::new(name, parents.into_iter().map(unscored).chain(edits).collect()))
    }

    /// How many independent searches of the same parents are on record with this budget. A gap is measured by searches that are alike.
    pub fn independent_searches(&self) -> usize {
        self.record.independent.iter().filter(|other| other.scored == self.record.budget).count()
    }

    /// A search of the same parents that has not begun, and shares no random choice with this one or with those on record.
    pub fn next_independent(&self) -> Self {
        let purpose = format!("independent search {}", self.independent_searches());
        let accepted_errors = self.record.memory.accepted_errors.clone();
        let record = SearchRecord {
            seed: random_for(self.record.seed, &purpose).random(),
            scored: 0,
            attempts: 0,
            exploits_seen: [0; 4],
            visits: vec![0; self.archive.cell_count()],
            curve: Vec::new(),
            unscored: Vec::new(),
            memory: SearchMemory { accepted_errors, ..SearchMemory::default() },
            ..self.record.clone()
        };
        Self {
            record,
            kept: Kept::default(),
            model: self.model.clone(),
            space: self.space.clone(),
            rewriter: self.rewriter.clone(),
            cut: self.cut,
            archive: self.archive.clone(),
            scores: self.scores.clone(),
            confirming: None,
        }
    }

    /// Keeps what an independent search found. Those that had another budget are dropped.
    pub fn record_independent(&mut self, other: &Self) {
        let mut cells = BTreeMap::<usize, Reward>::new();
        for candidate in other.kept.all().filter(|candidate| candidate.is_proved()) {
            if let Some(flat) = other.archive.flat_index(&candidate.cell) {
                cells.entry(flat).or_default().raise_to(&candidate.reward);
            }
        }
        let scored = other.record.scored;
        self.record.independent.retain(|earlier| earlier.scored == scored);
        self.record.independent.push(IndependentSearch { scored, cells });
    }
}

/// See [`SearchRecord::inputs`].
fn hash_of_inputs(model: &ModelIdentity, parents: &[Chain]) -> String {
    let mut hash = Sha256::new().chain_update(model.digest());
    for parent in parents {
        hash.update(parent.text().fingerprint() + &parent.id);
    }
    format!("{:.16x}", hash.finalize())
}

#[cfg(test)]
mod exhaustive_tests;
#[cfg(test)]
mod tests;
