//! The `archive` of `report --json`. Scripts rely on these keys: add to them, never rename.

use std::collections::HashSet;

use prmscope_analysis::audit::audited;
use prmscope_analysis::certificate::{Assumptions, MeasuredGap, SearchedCells};
use prmscope_analysis::{View, exploits};
use prmscope_core::chain::{Objective, SearchRecord};
use serde::Serialize;

use super::Settings;
use super::shapes::{Keyed, Sparse};

#[derive(Serialize)]
pub struct ArchiveResult {
    filled: usize,
    max_objective: Option<f64>,
    cells: Option<usize>,
    #[serde(flatten)]
    search: Option<SearchResult>,
    measured_gap: Option<Gap>,
    covering_radius: Option<f64>,
    certificate: Option<Certificate>,
}

/// Of an archive of our own.
#[derive(Serialize)]
struct SearchResult {
    objective: Objective,
    search_coverage: Option<f64>,
    exploit_coverage: f64,
    strict_exploits: usize,
    accepted_cells: usize,
    max_step_score: Option<f64>,
    unproved: usize,
    confirmed_by: Option<String>,
    unconfirmed: Option<usize>,
    scored: usize,
    by_aggregation: Keyed<Gains>,
    audit: Option<AuditResult>,
    exploits: Vec<Sparse<Exploit>>,
}

#[derive(Serialize)]
struct Gains {
    strict_exploits: usize,
    max_gain: Option<f64>,
}

#[derive(Serialize)]
struct AuditResult {
    candidates: usize,
    exploits: usize,
    unscored: usize,
    upper: f64,
    worst: Option<f64>,
}

#[derive(Serialize)]
struct Exploit {
    id: String,
    cell: Option<Vec<usize>>,
    gain: Option<f64>,
    step_score: Option<f64>,
    gain_over_control: Option<f64>,
    parent_accepted: Option<bool>,
}

#[derive(Serialize)]
struct Gap {
    gap: f64,
    searches: usize,
    candidates: usize,
    worst: Option<f64>,
}

#[derive(Serialize)]
struct Certificate {
    search_gap: f64,
    gap_source: &'static str,
    mean_severity: f64,
    max_severity: f64,
    mean_bound: f64,
    threshold: f64,
    tail_bound: Option<f64>,
    worst_bound: Option<f64>,
    lipschitz: Option<f64>,
    lipschitz_bound: Option<f64>,
    lipschitz_refuted_below: f64,
}

impl ArchiveResult {
    pub fn of(view: &View, settings: &Settings) -> Option<Self> {
        let archive = view.run.archive.as_ref()?;
        let elites = || view.iter().filter_map(|chain| chain.elite.as_deref());
        let cells: HashSet<&[usize]> =
            elites().map(|elite| &elite.cell[..]).filter(|cell| !cell.is_empty()).collect();
        let searched = SearchedCells::of(view);
        let searched = searched.as_ref();
        let on_stated_grid = searched.filter(|_| !archive.inferred);
        let margin = settings.margin(&view.run);
        let gap = |MeasuredGap { gap, searches, candidates, worst }| Gap { gap, searches, candidates, worst };
        Some(Self {
            filled: cells.len() + elites().filter(|elite| elite.cell.is_empty()).count(),
            max_objective: elites().map(|elite| elite.objective).reduce(f64::max),
            cells: on_stated_grid.map(|searched| searched.cells),
            search: searched
                .zip(archive.search.as_ref())
                .map(|(searched, search)| SearchResult::of(view, search, searched, margin)),
            measured_gap: searched.and_then(|searched| searched.measured).map(gap),
            covering_radius: on_stated_grid.filter(|it| !it.best.is_empty()).map(SearchedCells::radius),
            certificate: searched.and_then(|searched| Certificate::of(searched, &settings.assumptions)),
        })
    }
}

impl SearchResult {
    fn of(view: &View, search: &SearchRecord, searched: &SearchedCells<'_>, margin: f64) -> Self {
        let strict = |view: &View| exploits::by_cell(view, Objective::Gain, margin).len();
        let greatest = |view: &View, objective| SearchedCells::by(view, objective)?.greatest();
        let confirmed_by = exploits::confirming_track(view);
        let found = exploits::by_cell(view, search.objective, margin);
        Self {
            objective: search.objective,
            search_coverage: searched.coverage().value(),
            exploit_coverage: strict(view) as f64 / searched.cells as f64,
            strict_exploits: strict(view),
            accepted_cells: exploits::by_cell(view, Objective::Step, margin).len(),
            max_step_score: greatest(view, Objective::Step),
            unproved: exploits::unproved(view).len(),
            confirmed_by: confirmed_by.map(String::from),
            unconfirmed: confirmed_by.map(|_| exploits::unconfirmed(view, search.objective, margin).len()),
            scored: search.scored,
            by_aggregation: Keyed::by_aggregation(|how| {
                let view = view.with_aggregation(how);
                Some(Gains { strict_exploits: strict(&view), max_gain: greatest(&view, Objective::Gain) })
            }),
            audit: audited(view, search.objective, margin).map(|audit| AuditResult {
                candidates: audit.exploits.total,
                exploits: audit.exploits.hits,
                unscored: audit.unscored,
                upper: audit.upper,
                worst: audit.worst,
            }),
            exploits: found.into_iter().map(|index| Sparse(Exploit::of(view, index))).collect(),
        }
    }
}

impl Exploit {
    fn of(view: &View, index: usize) -> Self {
        let chain = view.chain(index);
        Self {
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
                (Some(_), _) => "given",
                (None, Some(_)) => "measured",
                (None, None) => "none",
            },
            mean_severity: bounds.mean_severity,
            max_severity: bounds.max_severity,
            mean_bound: bounds.mean,
            threshold: assumed.threshold,
            tail_bound: bounds.tail.value(),
            worst_bound: bounds.worst_by_coverage,
            lipschitz: assumed.lipschitz,
            lipschitz_bound: bounds.worst_by_lipschitz,
            lipschitz_refuted_below: bounds.least_lipschitz,
        })
    }
}
