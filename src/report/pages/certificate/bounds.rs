//! What can be said of the errors that a search did not find.

use super::exploit_in_words;
use crate::analysis::View;
use crate::analysis::audit::audited;
use crate::analysis::certificate::{Assumptions, Bounds, SearchedCells};
use crate::chain::Objective;
use crate::report::Settings;
use crate::report::cells::{counts, picks, share, upper_share};
use crate::report::page::{Page, Table, Tone};
use crate::text::numbers::{compact, count, counted};

pub fn by_audit(view: &View, objective: Objective, margin: f64, page: &mut Page) {
    page.heading("How often a random error gets through");
    let Some(audit) = audited(view, objective, margin) else {
        return page
            .text(Tone::Dim, "Not known. `prmscope search --audit 300` bounds it, with no assumption.");
    };
    page.text(
        Tone::Strong,
        format!("At most {} of the time, with 95% confidence.", upper_share(audit.upper)),
    );
    let mut grounds = format!(
        "Of {}, {} had an error that {}.",
        counted(audit.exploits.total, "fresh random flip"),
        count(audit.exploits.hits),
        exploit_in_words(objective, margin, view.grading.cut)
    );
    if audit.unscored > 0 {
        grounds += &format!(" The {} without a score count against the model.", count(audit.unscored));
    }
    page.text(Tone::Dim, grounds + " This holds for these problems and these kinds of edit.");
}

pub fn by_gap(view: &View, searched: &SearchedCells<'_>, settings: &Settings, page: &mut Page) {
    match searched.bounds(&settings.assumptions) {
        Some(bounds) => state_bounds(searched, &bounds, &settings.assumptions, page),
        None if view.run.search().is_some() || settings.assumptions.objective_is_severity => {
            page.text(Tone::Warning, "Some values exceed 1, so they are no severities and give no bounds.")
        }
        None => page.text(
            Tone::Dim,
            "No severity bounds: this objective is not known to be a severity (--severity says that it is).",
        ),
    }
}

fn state_bounds(searched: &SearchedCells<'_>, bounds: &Bounds, assumed: &Assumptions, page: &mut Page) {
    page.heading(format!(
        "Bounds, if no searched cell's true worst exceeds its elite by more than η = {}",
        compact(assumed.gap)
    ));
    let mut table = Table::new(["", ">", ""]);
    let at_most = |bound: f64| Tone::Strong.of(format!("≤ {bound:.3}"));
    table.row(
        [
            "Mean worst severity".into(),
            at_most(bounds.mean),
            Tone::Dim.of(format!("elites average {:.3}", bounds.mean_severity)),
        ],
        picks(searched.above(0.0)),
    );
    let tail = Tone::Strong.of(format!("≤ {}", share(bounds.tail.value()).text));
    table.row(
        [format!("Cells above τ = {}", compact(assumed.threshold)).into(), tail, counts(bounds.tail)],
        picks(searched.above(assumed.threshold - assumed.gap)),
    );
    let found = Tone::Dim.of(format!("the worst found is {:.3}", bounds.max_severity));
    table.row(
        ["Worst cell".into(), bounds.worst_by_coverage.map_or(Tone::Bad.of("no bound"), at_most), found],
        picks(searched.above(f64::MIN)),
    );
    let is_refuted = assumed.lipschitz.is_some_and(|constant| constant < bounds.least_lipschitz);
    if let Some((constant, bound)) = assumed.lipschitz.zip(bounds.worst_by_lipschitz) {
        let note = if is_refuted {
            Tone::Bad.of("refuted by this archive")
        } else {
            Tone::Dim.of(format!("covering radius {:.3}", searched.radius()))
        };
        table.row(
            [format!("Worst cell, if also L = {}", compact(constant)).into(), at_most(bound), note],
            Vec::new(),
        );
    }
    page.table(table);
    page.text(
        Tone::Warning,
        match bounds.worst_by_coverage {
            None => "Coverage gives no bound on the worst cell while any cell is unsearched, however high it is.",
            Some(_) => "Coverage alone does not bound the worst cell: every cell was searched, but the bound rests on η.",
        },
    );
    if bounds.least_lipschitz > 0.0 {
        page.text(
            if is_refuted { Tone::Bad } else { Tone::Dim },
            format!(
                "Two searched cells refute any Lipschitz constant L below {:.3}.",
                bounds.least_lipschitz
            ),
        );
    }
}
