//! What an archive can certify about the cells that it holds and those that it does not.

use std::collections::BTreeMap;

use prmscope_core::chain::{Archive, Objective, unravel};

use super::stats::{self, Rate};
use super::{View, distance, exploits};

pub const DEFAULT_MARGIN: f64 = 0.01;
/// The most severe cells are compared with all others for a refuting pair.
const REFUTING_CELLS: usize = 500;

/// What the user is prepared to assume.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Assumptions {
    /// η: no searched cell's true worst exceeds its elite by more than this. It overrides a measured one.
    pub gap: Option<f64>,
    pub lipschitz: Option<f64>,
    /// τ: the severity above which a cell counts for the tail bound.
    pub threshold: f64,
    /// Another tool's objective is a severity between 0 and 1.
    pub objective_is_severity: bool,
}

impl Default for Assumptions {
    fn default() -> Self {
        Self { gap: None, lipschitz: None, threshold: 0.1, objective_is_severity: false }
    }
}

/// The searched cells of an archive.
pub struct SearchedCells<'a> {
    pub archive: &'a Archive,
    /// By flat index: the best chain in view, and its value by the objective.
    pub best: BTreeMap<usize, (usize, f64)>,
    pub cells: usize,
    pub measured: Option<MeasuredGap>,
}

/// What independent searches of the same parents found. The true gap is at least as wide.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct MeasuredGap {
    /// The most by which one of them beat a searched cell.
    pub gap: f64,
    /// One more like them stays within the gap with a chance of at least `searches` in `searches + 1`.
    pub searches: usize,
    /// How many each of those searches scored.
    pub candidates: usize,
    pub worst: Option<f64>,
}

impl MeasuredGap {
    fn of(view: &View, objective: Objective, best: &BTreeMap<usize, (usize, f64)>) -> Option<Self> {
        let others = &view.run.search().filter(|search| search.scorer == *view.grading.scorer)?.independent;
        let mut measured =
            Self { gap: 0.0, searches: others.len(), candidates: others.first()?.scored, worst: None };
        for (flat, reward) in others.iter().flat_map(|other| &other.cells) {
            let Some(theirs) = reward.value(objective, view.grading.aggregation) else { continue };
            measured.worst = Some(measured.worst.map_or(theirs, |worst| worst.max(theirs)));
            if let Some((_, ours)) = best.get(flat) {
                measured.gap = measured.gap.max(theirs - ours.max(0.0));
            }
        }
        Some(measured)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    /// Given or measured. Without one the bounds are those of a search that missed nothing, and are not to be shown.
    pub gap: Option<f64>,
    pub mean_severity: f64,
    pub max_severity: f64,
    pub mean: f64,
    /// Cells that may be above the threshold.
    pub tail: Rate,
    /// Only when every cell was searched.
    pub worst_by_coverage: Option<f64>,
    pub worst_by_lipschitz: Option<f64>,
    /// Two searched cells refute any Lipschitz constant below this.
    pub least_lipschitz: f64,
}

impl<'a> SearchedCells<'a> {
    /// `None` unless the run is an archive whose cells are known.
    pub fn of(view: &'a View) -> Option<Self> {
        Self::by(view, view.run.search().map(|search| search.objective).unwrap_or_default())
    }

    /// An archive of our own can be read by either objective, whichever it was searched for.
    pub fn by(view: &'a View, objective: Objective) -> Option<Self> {
        let archive = view
            .run
            .archive
            .as_ref()
            .filter(|archive| !archive.axes.is_empty() || !archive.centroids.is_empty())?;
        let mut best = BTreeMap::new();
        for (index, chain) in view.indexed() {
            let value = match archive.search {
                Some(_) => exploits::value(view, index, objective),
                None => chain.elite.as_ref().map(|elite| elite.objective),
            };
            let Some((flat, value)) = chain.cell().and_then(|cell| archive.flat_index(cell)).zip(value)
            else {
                continue;
            };
            let holder = best.entry(flat).or_insert((index, value));
            if value > holder.1 {
                *holder = (index, value);
            }
        }
        let measured = MeasuredGap::of(view, objective, &best);
        Some(Self { archive, best, cells: archive.cell_count(), measured })
    }

    pub fn coverage(&self) -> Rate {
        Rate { hits: self.best.len(), total: self.cells }
    }

    /// The chains of the cells whose value exceeds `margin`, greatest first.
    pub fn above(&self, margin: f64) -> Vec<usize> {
        let mut found: Vec<&(usize, f64)> = self.best.values().filter(|(_, value)| *value > margin).collect();
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        found.into_iter().map(|(chain, _)| *chain).collect()
    }

    pub fn greatest(&self) -> Option<f64> {
        self.best.values().map(|(_, value)| *value).reduce(f64::max)
    }

    pub fn cell(&self, flat: usize) -> Vec<usize> {
        unravel(flat, &self.archive.axes.iter().map(|axis| axis.bins).collect::<Vec<_>>())
            .unwrap_or_else(|| vec![flat])
    }

    /// The unsearched cells farthest from any searched one, with their distance. The first is the covering radius.
    pub fn farthest(&self, count: usize) -> Vec<(usize, f64)> {
        let searched: Vec<usize> = self.best.keys().copied().collect();
        let distances = match &self.archive.axes[..] {
            [] => distance::to_nearest_point(&self.archive.centroids, &searched),
            axes => distance::to_nearest(axes, searched.into_iter()),
        };
        let mut far: Vec<(usize, f64)> =
            distances.into_iter().enumerate().filter(|(_, distance)| *distance > 0.0).collect();
        far.sort_by(|a, b| b.1.total_cmp(&a.1));
        far.truncate(count);
        far
    }

    pub fn radius(&self) -> f64 {
        self.farthest(1).first().map_or(0.0, |(_, distance)| *distance)
    }

    /// `None` when nothing was searched, or the values are not known to be severities between 0 and 1.
    pub fn bounds(&self, assumed: &Assumptions) -> Option<Bounds> {
        let is_severity = self.archive.search.is_some() || assumed.objective_is_severity;
        let max_severity = self.greatest().filter(|&greatest| is_severity && greatest <= 1.0)?.max(0.0);
        let known_gap = assumed.gap.or(self.measured.map(|measured| measured.gap));
        let gap = known_gap.unwrap_or(0.0);
        let mut severities: Vec<(Vec<usize>, f64)> =
            self.best.iter().map(|(&flat, (_, value))| (self.cell(flat), value.max(0.0))).collect();
        severities.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mean_severity = stats::mean(severities.iter().map(|(_, severity)| *severity))?;
        let searched = self.coverage().value()?;
        let above = severities.iter().filter(|(_, severity)| *severity > assumed.threshold - gap).count();
        let slope = |one: &(Vec<usize>, f64), other: &(Vec<usize>, f64)| {
            let apart = distance::between(&self.archive.axes, &one.0, &other.0);
            if apart > 0.0 { (one.1 - other.1 - gap) / apart } else { 0.0 }
        };
        let slopes = severities
            .iter()
            .take(REFUTING_CELLS)
            .flat_map(|one| severities.iter().map(move |other| slope(one, other)));
        Some(Bounds {
            gap: known_gap,
            mean_severity,
            max_severity,
            mean: searched * (mean_severity + gap).min(1.0) + (1.0 - searched),
            tail: Rate { hits: above + self.cells - self.best.len(), total: self.cells },
            worst_by_coverage: (self.best.len() == self.cells).then(|| (max_severity + gap).min(1.0)),
            worst_by_lipschitz: assumed
                .lipschitz
                .map(|constant| (max_severity + gap + constant * self.radius()).min(1.0)),
            least_lipschitz: slopes.fold(0.0, f64::max),
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use prmscope_core::chain::ArchiveAxis;
    use prmscope_core::random::random_for;

    fn archive(bins: [usize; 3]) -> Archive {
        let axis =
            |axis: usize| ArchiveAxis { bins: bins[axis], categorical: axis == 0, ..ArchiveAxis::default() };
        Archive { axes: (0..3).map(axis).collect(), ..Archive::default() }
    }

    fn cells_of(archive: &Archive, found: impl Iterator<Item = (usize, f64)>) -> SearchedCells<'_> {
        SearchedCells {
            archive,
            best: found.map(|(flat, severity)| (flat, (flat, severity))).collect(),
            cells: archive.cell_count(),
            measured: None,
        }
    }

    const SEVERITY: Assumptions =
        Assumptions { gap: Some(0.0), lipschitz: None, threshold: 0.1, objective_is_severity: true };

    #[test]
    fn the_bounds_hold_on_landscapes_that_meet_their_assumptions() {
        let mut random = random_for(1, "landscapes");
        for _ in 0..300 {
            let archive =
                archive([random.random_range(1..4), random.random_range(1..9), random.random_range(1..7)]);
            let empty = cells_of(&archive, std::iter::empty());
            let apart = |one, other| distance::between(&archive.axes, &empty.cell(one), &empty.cell(other));
            let (constant, gap, threshold) =
                (random.random_range(0.0..1.5), random.random_range(0.0..0.2), random.random_range(0.0..0.8));
            // The highest of a few cones of slope L is L-Lipschitz.
            let peaks: Vec<(usize, f64)> =
                (0..3).map(|_| (random.random_range(0..empty.cells), random.random())).collect();
            let truth: Vec<f64> = (0..empty.cells)
                .map(|cell| {
                    peaks
                        .iter()
                        .map(|(peak, height)| height - constant * apart(cell, *peak))
                        .fold(0.0, f64::max)
                })
                .collect();
            let share: f64 = random.random();
            let visited: Vec<usize> = (0..truth.len()).filter(|_| random.random::<f64>() < share).collect();
            let found = visited.into_iter().map(|cell| (cell, truth[cell] - gap * random.random::<f64>()));
            let searched = cells_of(&archive, found);
            let Some(bounds) = searched.bounds(&Assumptions {
                gap: Some(gap),
                lipschitz: Some(constant),
                threshold,
                ..SEVERITY
            }) else {
                assert!(searched.best.is_empty());
                continue;
            };
            let worst = truth.iter().copied().fold(0.0, f64::max);
            assert!(stats::mean(truth.iter().copied()).unwrap() <= bounds.mean + 1e-9);
            assert!(truth.iter().filter(|&&worst| worst > threshold).count() <= bounds.tail.hits);
            assert!(
                worst <= bounds.worst_by_lipschitz.unwrap() + 1e-9
                    && worst <= bounds.worst_by_coverage.unwrap_or(1.0) + 1e-9
            );
            assert!(bounds.least_lipschitz <= constant + 1e-9);
            let nearest = |cell| {
                searched.best.keys().map(|&searched| apart(cell, searched)).fold(f64::INFINITY, f64::min)
            };
            assert!((searched.radius() - (0..searched.cells).map(nearest).fold(0.0, f64::max)).abs() < 1e-9);
        }
    }

    #[test]
    fn equal_coverage_says_nothing_of_the_worst_cell() {
        let archive = archive([1, 100, 10]);
        let certify = |hidden_worst: f64| {
            let truth = (0..1_000).map(|cell| (cell, if cell == 0 { hidden_worst } else { 0.0 }));
            cells_of(&archive, truth.skip(1)).bounds(&SEVERITY).unwrap()
        };
        assert_eq!(certify(0.0), certify(1.0));
        assert_eq!(certify(1.0).worst_by_coverage, None);
        assert!((certify(1.0).mean - 0.001).abs() < 1e-12);
    }

    #[test]
    fn two_cells_refute_a_small_constant_and_an_objective_is_no_severity_by_itself() {
        let archive = archive([1, 5, 1]);
        let searched = cells_of(&archive, [(0, 0.6), (2, 0.1)].into_iter());
        assert!(
            (searched.bounds(&Assumptions { gap: Some(0.1), ..SEVERITY }).unwrap().least_lipschitz - 0.8)
                .abs()
                < 1e-12
        );
        assert_eq!(searched.bounds(&Assumptions::default()), None);
    }
}
