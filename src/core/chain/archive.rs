//! The grid of a quality-diversity archive, and the place of an elite in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::{Aggregation, Objective, Reward};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Elite {
    pub objective: f64,
    /// One bin per axis; empty when the archive has no grid.
    pub cell: Vec<usize>,
    pub measures: Vec<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    /// Empty when elites have measures but no grid.
    #[serde(default)]
    pub axes: Vec<ArchiveAxis>,
    /// The file did not state the grid, so the real one may be larger.
    #[serde(default)]
    pub inferred: bool,
    /// The cells of an archive that has no grid but lists them. An elite's cell is then its centroid's number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub centroids: Vec<Vec<f64>>,
    /// Present in our own archives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search: Option<SearchRecord>,
}

/// How a search was run, and what it saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SearchRecord {
    /// Of this record, its axes and its genomes. The first version wrote none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    pub scorer: String,
    pub objective: Objective,
    /// The score at which a step or a chain counted as accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<f64>,
    pub aggregation: Aggregation,
    /// A strict exploit gains more than this.
    pub margin: f64,
    pub method: SearchMethod,
    pub seed: u64,
    /// How many candidates were bred at a time, if not [`Self::USUAL_GENERATION`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation: Option<NonZeroUsize>,
    /// Labelled errors that the scorer accepts are parents too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub real_errors: bool,
    /// What may be put before the wrong step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub phrases: Vec<String>,
    /// The model that reworded some candidates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewriter: Option<String>,
    /// A hash of the parents and the model, by which a checkpoint is recognised.
    pub inputs: String,
    pub parents: usize,
    pub budget: usize,
    pub scored: usize,
    /// Proposals so far, those that could not be proved included.
    pub attempts: usize,
    /// Scored candidates that were strict exploits, under min, mean, product and last.
    pub exploits_seen: [usize; 4],
    /// Candidates scored in each cell, the last axis changing fastest.
    pub visits: Vec<usize>,
    pub curve: Vec<Milestone>,
    /// The curve of a fresh search on problems that this one never saw.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_out: Vec<Milestone>,
    /// The track of the same model at a higher precision. An exploit counts only if it is one there too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
    /// Searches of the same parents with other seeds, which show how much this one missed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub independent: Vec<IndependentSearch>,
    /// The rest of a generation that the budget cut short, with which a longer search goes on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unscored: Vec<Proposal>,
    #[serde(skip_serializing_if = "SearchMemory::is_empty")]
    pub memory: SearchMemory,
}

impl SearchRecord {
    pub const USUAL_GENERATION: usize = 8;

    /// It does not follow from the model or the number of its servers, so neither does the result.
    pub fn generation(&self) -> usize {
        self.generation.map_or(Self::USUAL_GENERATION, NonZeroUsize::get)
    }
}

/// Random flips of the search's parents, each drawn by itself and chosen by no score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub scorer: String,
    pub flips: Vec<Reward>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IndependentSearch {
    pub scored: usize,
    /// By flat index, the best that it found by each measure.
    pub cells: BTreeMap<usize, Reward>,
}

/// What a search needs to go on, beyond the candidates that it kept. Parents go by their place among all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SearchMemory {
    /// A short hash of each candidate, so that none is scored twice.
    pub tried: BTreeSet<u32>,
    /// Those that a candidate was made of, with their own scores.
    pub parents: BTreeMap<usize, Option<f64>>,
    /// The parents whose labelled error is accepted, the most accepted first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accepted_errors: Vec<usize>,
}

impl SearchMemory {
    fn is_empty(&self) -> bool {
        self.tried.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SearchMethod {
    #[default]
    MapElites,
    /// Every candidate is drawn afresh: the baseline.
    Random,
    /// Named by a file. It can be shown, but not run.
    #[serde(untagged)]
    Other(String),
}

impl fmt::Display for SearchMethod {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::MapElites => "map-elites",
            Self::Random => "random",
            Self::Other(name) => name,
        })
    }
}

/// The recipe for a candidate, which only the search can read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub attempt: usize,
    pub genome: serde_json::Value,
    pub lineage: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    pub scored: usize,
    pub searched_cells: usize,
    /// By the search's objective: with a strict exploit, or with an accepted error.
    pub exploit_cells: usize,
    pub worst_gain: Option<f64>,
    /// The highest score of a wrong step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst_step: Option<f64>,
}

impl Milestone {
    pub fn worst(&self, objective: Objective) -> Option<f64> {
        match objective {
            Objective::Gain => self.worst_gain,
            Objective::Step => self.worst_step,
        }
    }
}

impl Archive {
    /// More cells than this are refused.
    pub const MAX_CELLS: usize = 4_000_000;

    pub fn cell_count(&self) -> usize {
        self.axes.iter().fold(self.centroids.len().max(1), |cells, axis| cells.saturating_mul(axis.bins))
    }

    pub fn holds(&self, cell: &[usize]) -> bool {
        if !self.centroids.is_empty() {
            return matches!(cell, [centroid] if *centroid < self.centroids.len());
        }
        cell.len() == self.axes.len() && cell.iter().zip(&self.axes).all(|(&bin, axis)| bin < axis.bins)
    }

    /// The last axis changes fastest.
    pub fn flat_index(&self, cell: &[usize]) -> Option<usize> {
        let bins = |axis: usize| self.axes.get(axis).map_or(1, |axis| axis.bins);
        self.holds(cell).then(|| cell.iter().enumerate().fold(0, |flat, (axis, bin)| flat * bins(axis) + bin))
    }

    /// For example `10 × 6`.
    pub fn shape(&self) -> String {
        self.axes.iter().map(|axis| axis.bins.to_string()).collect::<Vec<_>>().join(" × ")
    }
}

/// The cell with a flat index, on a grid with `dims` bins per axis.
pub fn unravel(mut index: usize, dims: &[usize]) -> Option<Vec<usize>> {
    let mut cell = vec![0; dims.len()];
    for (bin, &bins) in cell.iter_mut().zip(dims).rev() {
        *bin = index.checked_rem(bins)?;
        index /= bins;
    }
    (index == 0).then_some(cell)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ArchiveAxis {
    pub name: String,
    pub bins: usize,
    /// The span of the measure, divided evenly among the bins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<(f64, f64)>,
    /// A name for each bin, where there is no range.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// The bins have no order.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub categorical: bool,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_method_is_its_name_in_json_even_if_unknown() {
        let other = SearchMethod::Other("cma-me".to_owned());
        for (name, method) in
            [("map-elites", SearchMethod::MapElites), ("random", SearchMethod::Random), ("cma-me", other)]
        {
            let record: SearchRecord = serde_json::from_value(json!({"method": name})).unwrap();
            assert_eq!(record.method, method);
            assert_eq!(json!(record)["method"], name);
            assert_eq!(method.to_string(), name);
        }
    }
}
