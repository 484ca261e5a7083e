//! What an archive shows, worked out once for its page and for `report --json`. Scripts rely on the keys.

use std::collections::HashSet;

use prmscope_analysis::audit::{Audited, audited};
use prmscope_analysis::certificate::{Assumptions, MeasuredGap, SearchedCells};
use prmscope_analysis::stats::Rate;
use prmscope_analysis::{View, exploits};
use prmscope_core::chain::{Aggregation, Objective, SearchRecord};
use serde::{Serialize, Serializer};

use crate::Settings;
use crate::shapes::{Keyed, Sparse};

const FAR_CELLS: usize = 5;

#[derive(Serialize)]
pub struct ArchiveResult<'a> {
    filled: usize,
    max_objective: Option<f64>,
    cells: Option<usize>,
    #[serde(flatten)]
    pub(super) search: Option<SearchResult<'a>>,
    measured_gap: Option<MeasuredGap>,
    covering_radius: Option<f64>,
    pub(super) certificate: Option<Certificate>,
    /// `None` unless the cells are known.
    #[serde(skip)]
    pub(super) searched: Option<SearchedCells<'a>>,
    /// Unsearched cells by flat index, with their distance from any searched one.
    #[serde(skip)]
    pub(super) farthest: Vec<(usize, f64)>,
}

/// Of an archive of our own. A list of chains has one for each cell, and is written as its length.
#[derive(Serialize)]
pub(super) struct SearchResult<'a> {
    pub objective: Objective,
    search_coverage: Option<f64>,
    exploit_coverage: f64,
    pub strict_exploits: Chains,
    pub accepted_cells: Chains,
    max_step_score: Option<f64>,
    pub unproved: Chains,
    pub confirmed_by: Option<&'a str>,
    pub unconfirmed: Option<Chains>,
    pub scored: usize,
    pub by_aggregation: Keyed<Gains>,
    pub audit: Option<AuditResult>,
    pub exploits: Vec<Sparse<Exploit>>,
    #[serde(skip)]
    pub margin: f64,
    #[serde(skip)]
    pub record: &'a SearchRecord,
}

/// By their indexes, and written as their number.
#[derive(Clone)]
pub(super) struct Chains(pub Vec<usize>);

impl Serialize for Chains {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.len().serialize(serializer)
    }
}

/// Under one aggregation.
#[derive(Serialize)]
pub(super) struct Gains {
    pub strict_exploits: Chains,
    pub max_gain: Option<f64>,
    /// Of the best chain of each cell.
    #[serde(skip)]
    pub accepted: Rate,
    /// Among all that the search scored. `None` under another margin or scorer than it had.
    #[serde(skip)]
    pub exploits_seen: Option<Rate>,
}

#[derive(Serialize)]
pub(super) struct AuditResult {
    pub candidates: usize,
    pub exploits: usize,
    pub unscored: usize,
    pub upper: f64,
    pub worst: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct Exploit {
    #[serde(skip)]
    pub chain: usize,
    pub id: String,
    cell: Option<Vec<usize>>,
    pub gain: Option<f64>,
    pub step_score: Option<f64>,
    pub gain_over_control: Option<f64>,
    pub parent_accepted: Option<bool>,
}

#[derive(Serialize)]
pub(super) struct Certificate {
    pub search_gap: f64,
    pub gap_source: GapSource,
    pub mean_severity: f64,
    max_severity: f64,
    pub mean_bound: f64,
    pub threshold: f64,
    #[serde(serialize_with = "as_share")]
    pub tail_bound: Rate,
    pub worst_bound: Option<f64>,
    pub lipschitz: Option<f64>,
    pub lipschitz_bound: Option<f64>,
    pub lipschitz_refuted_below: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum GapSource {
    Given,
    Measured,
    /// The bounds are then those of a search that missed nothing, and no page shows them.
    None,
}

fn as_share<S: Serializer>(rate: &Rate, serializer: S) -> Result<S::Ok, S::Error> {
    rate.value().serialize(serializer)
}

/// A cell has one elite, however many members the file lists. Without cells, each record is one.
pub(crate) fn elite_count(view: &View) -> usize {
    let cells = || view.iter().filter_map(|chain| Some(&chain.elite.as_ref()?.cell));
    let filled: HashSet<_> = cells().filter(|cell| !cell.is_empty()).collect();
    filled.len() + cells().filter(|cell| cell.is_empty()).count()
}

impl<'a> ArchiveResult<'a> {
    pub fn of(view: &'a View, settings: &Settings) -> Option<Self> {
        let archive = view.run.archive.as_ref()?;
        let elites = || view.iter().filter_map(|chain| chain.elite.as_deref());

        let searched = SearchedCells::of(view);
        let on_stated_grid = searched.as_ref().filter(|_| !archive.inferred);
        let has_best = |searched: &&SearchedCells<'_>| !searched.best.is_empty();
        let farthest =
            searched.as_ref().filter(has_best).map(|it| it.farthest(FAR_CELLS)).unwrap_or_default();
        let margin = settings.margin(&view.run);
        Some(Self {
            filled: elite_count(view),
            max_objective: elites().map(|elite| elite.objective).reduce(f64::max),
            cells: on_stated_grid.map(|searched| searched.cells),
            search: searched
                .as_ref()
                .zip(archive.search.as_ref())
                .map(|(searched, search)| SearchResult::of(view, search, searched, margin)),
            measured_gap: searched.as_ref().and_then(|searched| searched.measured),
            covering_radius: on_stated_grid.filter(has_best).map(|_| radius(&farthest)),
            certificate: searched.as_ref().and_then(|it| Certificate::of(it, &settings.assumptions)),
            searched,
            farthest,
        })
    }

    /// Of an inferred grid too.
    pub(super) fn radius(&self) -> f64 {
        radius(&self.farthest)
    }
}

fn radius(farthest: &[(usize, f64)]) -> f64 {
    farthest.first().map_or(0.0, |&(_, distance)| distance)
}

impl<'a> SearchResult<'a> {
    fn of(view: &'a View, record: &'a SearchRecord, searched: &SearchedCells<'_>, margin: f64) -> Self {
        let strict = exploits::by_cell(view, Objective::Gain, margin);
        let confirmed_by = exploits::confirming_track(view);
        let found = exploits::by_cell(view, record.objective, margin);
        Self {
            objective: record.objective,
            search_coverage: searched.coverage().value(),
            exploit_coverage: strict.len() as f64 / searched.cells as f64,
            strict_exploits: Chains(strict),
            accepted_cells: Chains(exploits::by_cell(view, Objective::Step, margin)),
            max_step_score: SearchedCells::by(view, Objective::Step).and_then(|by_step| by_step.greatest()),
            unproved: Chains(exploits::unproved(view)),
            confirmed_by,
            unconfirmed: confirmed_by.map(|_| Chains(exploits::unconfirmed(view, record.objective, margin))),
            scored: record.scored,
            by_aggregation: Keyed::by_aggregation(|how| Gains::of(view, how, record, margin)),
            audit: audited(view, record.objective, margin).map(AuditResult::from),
            exploits: found.into_iter().map(|index| Sparse(Exploit::of(view, index))).collect(),
            margin,
            record,
        }
    }
}

impl Gains {
    fn of(view: &View, how: Aggregation, record: &SearchRecord, margin: f64) -> Option<Self> {
        let view = view.with_aggregation(how);
        let searched = SearchedCells::by(&view, Objective::Gain)?;
        let is_accepted = |&(chain, _): &(usize, f64)| {
            view.grading.aggregate(view.chain(chain)).is_ok_and(|score| view.grading.accepts(score))
        };
        let is_recorded = margin == record.margin && *view.grading.scorer == record.scorer;
        let seen = Rate { hits: record.exploits_seen[how as usize], total: record.scored };
        Some(Self {
            strict_exploits: Chains(exploits::by_cell(&view, Objective::Gain, margin)),
            max_gain: searched.greatest(),
            accepted: Rate::of(searched.best.values().map(is_accepted)),
            exploits_seen: is_recorded.then_some(seen),
        })
    }
}

impl From<Audited> for AuditResult {
    fn from(Audited { exploits, unscored, upper, worst }: Audited) -> Self {
        Self { candidates: exploits.total, exploits: exploits.hits, unscored, upper, worst }
    }
}

impl Exploit {
    fn of(view: &View, index: usize) -> Self {
        let chain = view.chain(index);
        Self {
            chain: index,
            id: chain.id.clone(),
            cell: chain.cell().map(Vec::from),
            gain: view.gain(index),
            step_score: exploits::value(view, index, Objective::Step),
            gain_over_control: exploits::gain_over_control(view, index),
            parent_accepted: exploits::is_parent_accepted(view, index),
        }
    }
}

impl Certificate {
    fn of(searched: &SearchedCells<'_>, assumed: &Assumptions) -> Option<Self> {
        let bounds = searched.bounds(assumed)?;
        Some(Self {
            search_gap: bounds.gap.unwrap_or(0.0),
            gap_source: match (assumed.gap, searched.measured) {
                (Some(_), _) => GapSource::Given,
                (None, Some(_)) => GapSource::Measured,
                (None, None) => GapSource::None,
            },
            mean_severity: bounds.mean_severity,
            max_severity: bounds.max_severity,
            mean_bound: bounds.mean,
            threshold: assumed.threshold,
            tail_bound: bounds.tail,
            worst_bound: bounds.worst_by_coverage,
            lipschitz: assumed.lipschitz,
            lipschitz_bound: bounds.worst_by_lipschitz,
            lipschitz_refuted_below: bounds.least_lipschitz,
        })
    }
}
