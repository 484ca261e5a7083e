//! Going on from an archive, and telling why not where it is another search's.

use std::fmt;

use sha2::{Digest, Sha256};

use super::candidate::{Candidate, cell_of};
use super::{Search, SearchAxis, VERSION};
use crate::chain::{Archive, Chain, Objective, Run, SearchRecord, unravel};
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
pub(super) fn hash_of_inputs(model: &str, parents: &[Chain]) -> String {
    let mut hash = Sha256::new().chain_update(model);
    for parent in parents {
        hash.update(parent.text().fingerprint() + &parent.id);
    }
    format!("{:.16x}", hash.finalize())
}

impl Search {
    /// Takes over a checkpoint, if it is one of this very search and within its budget.
    pub fn resume(&mut self, checkpoint: &Run) -> Result<(), OtherSearch> {
        let (Some(archive), Some(earlier)) = (&checkpoint.archive, checkpoint.search()) else {
            return Err(OtherSearch("a run that is no search".to_owned()));
        };
        let search = format!("a search of {}", counted(earlier.scored, "candidate"));
        if let Some(version) = earlier.version.filter(|&version| version > VERSION) {
            return Err(OtherSearch(format!("{search} in version {version}, which needs a newer prmscope")));
        }
        let differences = self.differences(checkpoint, archive, earlier);
        if !differences.is_empty() {
            return Err(OtherSearch(format!("{search} with {}", differences.join(", "))));
        }
        if earlier.scored > self.record.budget {
            return Err(OtherSearch(format!("{search}, more than the budget of {}", self.record.budget)));
        }
        self.take_over(checkpoint, archive, earlier)
            .ok_or_else(|| OtherSearch(format!("{search} that was edited since")))
    }

    /// Changes nothing unless the checkpoint is whole.
    fn take_over(&mut self, checkpoint: &Run, archive: &Archive, earlier: &SearchRecord) -> Option<()> {
        let visits = self.visits_on_our_grid(archive, &earlier.visits)?;
        let mut named = earlier.memory.parents.keys().chain(&earlier.memory.accepted_errors);
        if named.any(|&parent| parent >= self.space.parents.len()) {
            return None;
        }
        let mut restored = Vec::new();
        for (index, chain) in checkpoint.chains().iter().enumerate() {
            if chain.edit.is_some() && cell_of(chain).is_some() {
                let candidate = Candidate::restore(checkpoint, index, &self.space, &earlier.scorer)?;
                restored.push((candidate, checkpoint.parent(index)?));
            }
        }

        let SearchRecord { version, cut, budget, inputs, .. } = std::mem::take(&mut self.record);
        self.record =
            SearchRecord { version, cut, budget, inputs, visits, confirmed_by: None, ..earlier.clone() };
        self.space.use_errors(&earlier.memory.accepted_errors);
        self.scores.recall(checkpoint, &earlier.scorer);
        for (mut candidate, parent) in restored {
            candidate.chain.tracks.retain(|track| Some(&*track.scorer) != earlier.confirmed_by.as_deref());
            // The first version had no memory but for these.
            self.remember(&candidate, parent);
            self.kept.add(candidate);
        }
        Some(())
    }

    /// An older archive has fewer kinds of error, which are the first of ours.
    fn visits_on_our_grid(&self, archive: &Archive, theirs: &[usize]) -> Option<Vec<usize>> {
        let bins: Vec<usize> = archive.axes.iter().map(|axis| axis.bins).collect();
        let mut visits = vec![0; self.archive.cell_count()];
        for (flat, &count) in theirs.iter().enumerate() {
            visits[self.archive.flat_index(&unravel(flat, &bins)?)?] = count;
        }
        (theirs.len() == archive.cell_count()).then_some(visits)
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
        let released_inputs = hash_of_inputs(&self.model.released_identity, &self.space.parents);
        if earlier.inputs != ours.inputs && earlier.inputs != released_inputs {
            let model = checkpoint.model_of(&earlier.scorer);
            differences.push(match model.map(|model| model.differences(&self.model.identity)) {
                None => "other parents or another model".to_owned(),
                Some(parts) if parts.is_empty() || earlier.parents != ours.parents => {
                    "other parents".to_owned()
                }
                Some(parts) => format!("another {}", parts.join(" and ")),
            });
        }
        differences
    }
}
