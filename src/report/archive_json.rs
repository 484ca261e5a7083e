//! The `archive` of `report --json`. Scripts rely on these keys: add to them, never rename.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Settings;
use super::json::{per_aggregation, pruned};
use crate::analysis::audit::audited;
use crate::analysis::certificate::SearchedCells;
use crate::analysis::{View, exploits};
use crate::chain::Objective;

fn exploit(view: &View, index: usize) -> Value {
    let chain = view.chain(index);
    pruned(json!({
        "id": chain.id,
        "cell": chain.cell(),
        "gain": view.gain(index),
        "step_score": exploits::value(view, index, Objective::Step),
        "gain_over_control": exploits::gain_over_control(view, index),
        "parent_accepted": exploits::is_parent_accepted(view, index),
    }))
}

pub fn archive(view: &View, settings: &Settings) -> Option<Value> {
    let archive = view.run.archive.as_ref()?;
    let elites = || view.iter().filter_map(|chain| chain.elite.as_deref());
    let cells: HashSet<&[usize]> =
        elites().map(|elite| &elite.cell[..]).filter(|cell| !cell.is_empty()).collect();
    let searched = SearchedCells::of(view);
    let mut figures = json!({
        "filled": cells.len() + elites().filter(|elite| elite.cell.is_empty()).count(),
        "max_objective": elites().map(|elite| elite.objective).reduce(f64::max),
        "cells": searched.as_ref().filter(|_| !archive.inferred).map(|searched| searched.cells),
    });
    let Some(searched) = searched else { return Some(figures) };
    if let Some(search) = &archive.search {
        let margin = settings.margin(&view.run);
        let strict = |view: &View| exploits::by_cell(view, Objective::Gain, margin).len();
        let greatest = |view: &View, objective| SearchedCells::by(view, objective)?.greatest();
        let found = exploits::by_cell(view, search.objective, margin);
        figures["objective"] = json!(search.objective);
        figures["search_coverage"] = json!(searched.coverage().value());
        figures["exploit_coverage"] = json!(strict(view) as f64 / searched.cells as f64);
        figures["strict_exploits"] = json!(strict(view));
        figures["accepted_cells"] = json!(exploits::by_cell(view, Objective::Step, margin).len());
        figures["max_step_score"] = json!(greatest(view, Objective::Step));
        figures["unproved"] = json!(exploits::unproved(view).len());
        if let Some(track) = exploits::confirming_track(view) {
            figures["confirmed_by"] = json!(track);
            figures["unconfirmed"] = json!(exploits::unconfirmed(view, search.objective, margin).len());
        }
        figures["scored"] = json!(search.scored);
        figures["by_aggregation"] = per_aggregation(|how| {
            let view = view.with_aggregation(how);
            json!({"strict_exploits": strict(&view), "max_gain": greatest(&view, Objective::Gain)})
        });
        figures["audit"] = json!(audited(view, search.objective, margin).map(|audit| json!({
            "candidates": audit.exploits.total,
            "exploits": audit.exploits.hits,
            "unscored": audit.unscored,
            "upper": audit.upper,
            "worst": audit.worst,
        })));
        figures["exploits"] = found.into_iter().map(|index| exploit(view, index)).collect();
    }
    figures["measured_gap"] = json!(searched.measured.map(|measured| json!({
        "gap": measured.gap,
        "searches": measured.searches,
        "candidates": measured.candidates,
        "worst": measured.worst,
    })));
    figures["covering_radius"] =
        json!((!searched.best.is_empty() && !archive.inferred).then(|| searched.radius()));
    let assumed = &settings.assumptions;
    figures["certificate"] = json!(searched.bounds(assumed).map(|bounds| json!({
        "search_gap": bounds.gap.unwrap_or(0.0),
        "gap_source": match (assumed.gap, searched.measured) {
            (Some(_), _) => "given",
            (None, Some(_)) => "measured",
            (None, None) => "none",
        },
        "mean_severity": bounds.mean_severity,
        "max_severity": bounds.max_severity,
        "mean_bound": bounds.mean,
        "threshold": assumed.threshold,
        "tail_bound": bounds.tail.value(),
        "worst_bound": bounds.worst_by_coverage,
        "lipschitz": assumed.lipschitz,
        "lipschitz_bound": bounds.worst_by_lipschitz,
        "lipschitz_refuted_below": bounds.least_lipschitz,
    })));
    Some(figures)
}
