//! A search as a run: parents, then each cell's candidates, some with their controls.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::Search;
use super::candidate::{Candidate, Standing};
use super::confirming::Confirming;
use crate::chain::{Archive, Chain, Run};
use crate::control::Control;
use crate::prm::Scorer;

impl Search {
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
}
