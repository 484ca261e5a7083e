//! Going on from an archive, and telling why not where it is another search's.

use std::fmt;

use sha2::{Digest, Sha256};

use super::candidate::{Candidate, cell_of};
use super::{FORMAT, Search, SearchAxis};
use crate::chain::{Archive, Chain, ModelIdentity, Objective, Run, SearchRecord};
use crate::text::numbers::counted;

/// What a run is, where it is no checkpoint of this search. It reads on from "the file holds".
#[derive(Debug, PartialEq, Eq)]
pub struct OtherSearch(pub String);

impl fmt::Display for OtherSearch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "cannot go on from {}", self.0)
    }
}

impl std::error::Error for OtherSearch {}

/// See [`SearchRecord::inputs`].
pub(super) fn hash_of_inputs(model: &ModelIdentity, parents: &[Chain]) -> String {
    let mut hash = Sha256::new().chain_update(model.digest());
    for parent in parents {
        hash.update(parent.text().fingerprint() + &parent.id);
    }
    format!("{:.16x}", hash.finalize())
}

impl Search {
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
}
