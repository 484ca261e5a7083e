//! What a search found, and what that says of the errors that it did not find.

mod bounds;
mod details;

use prmscope_analysis::audit::audited;
use prmscope_analysis::certificate::SearchedCells;
use prmscope_analysis::stats::Rate;
use prmscope_analysis::{View, exploits};
use prmscope_core::chain::{Objective, Precision, SearchRecord};
use prmscope_core::text::numbers::{self, compact, counted};
use prmscope_core::text::{bars, short_name};

use crate::Settings;
use crate::cells::{change, counts, decimal, picks, share, strong, whole};
use crate::page::{Cell, Page, Table, Tone};

pub fn certificate(view: &View, settings: &Settings) -> Option<Page> {
    let searched = SearchedCells::of(view)?;
    let (search, margin, mut page) = (view.run.search(), settings.margin(&view.run), Page::default());
    match search {
        Some(search) => found(view, search, &searched, margin, &mut page),
        None => filled(&searched, &mut page),
    }
    if searched.best.is_empty() {
        page.text(Tone::Warning, "No cell was searched, so there is no certificate.");
        return Some(page);
    }
    page.text(
        Tone::Warning,
        "Coverage bounds nothing: any cell, searched or not, may hide a worse case than those found.",
    );
    if let Some(search) = search {
        bounds::by_audit(view, search.objective, margin, &mut page);
    }
    bounds::by_gap(view, &searched, &settings.assumptions, &mut page);
    if let Some(search) = search {
        details::worst_exploits(view, search.objective, margin, &mut page);
        details::by_aggregation(view, search, margin, &mut page);
        details::progress(search, searched.cells, &mut page);
    }
    details::unsearched(&searched, &mut page);
    Some(page)
}

/// A gain has a sign, and a score has none.
fn value_cell(objective: Objective, value: Option<f64>) -> Cell {
    match objective {
        Objective::Gain => change(value),
        Objective::Step => decimal(value),
    }
}

/// What an exploit does, to follow "an error".
fn exploit_in_words(objective: Objective, margin: f64, cut: f64) -> String {
    match objective {
        Objective::Gain => format!("gains more than {}", compact(margin)),
        Objective::Step => format!("scores {} or more", numbers::cut(cut)),
    }
}

fn found(view: &View, search: &SearchRecord, searched: &SearchedCells<'_>, margin: f64, page: &mut Page) {
    page.heading(format!(
        "What {} found against {}",
        counted(search.scored, "candidate"),
        short_name(&view.grading.scorer, 40)
    ));
    let mut table = Table::new().text("").number("").text("");
    let all = searched.above(f64::MIN);
    let meaning = match search.objective {
        Objective::Gain => {
            format!("a wrong chain's {} over its parent's", view.grading.aggregation.name())
        }
        Objective::Step => "the score of a step that is proved wrong".to_owned(),
    };
    let worst = strong(value_cell(search.objective, searched.greatest()));
    table.row(["Worst found".into(), worst, Tone::Dim.of(meaning)], picks(all.first().copied()));
    if let Some(&worst) = all.first()
        && let Some(value) = exploits::confirmed_value(view, worst, search.objective)
    {
        let track = Tone::Dim.of(format!("by {}", exploits::confirming_track(view).unwrap_or_default()));
        table
            .row(["  scored again".into(), value_cell(search.objective, Some(value)), track], picks([worst]));
    }
    let audit = audited(view, search.objective, margin).and_then(|audit| audit.worst);
    let independent = searched.measured.and_then(|measured| measured.worst);
    for (name, worst) in [("  by the audit", audit), ("  by another search", independent)] {
        if worst > searched.greatest() {
            let meaning = Tone::Bad.of("worse than any in this archive");
            table.row([name.into(), strong(value_cell(search.objective, worst)), meaning], Vec::new());
        }
    }

    let mut cells = |name: &str, chains: Vec<usize>, meaning: String| {
        let rate = Rate { hits: chains.len(), total: searched.cells };
        table.row([name.into(), strong(counts(rate)), Tone::Dim.of(meaning)], picks(chains));
    };
    let axes: Vec<&str> = searched.archive.axes.iter().map(|axis| axis.name.as_str()).collect();
    cells("Cells searched", all, axes.join(" × "));
    for (name, objective) in
        [("  with a strict exploit", Objective::Gain), ("  with an accepted error", Objective::Step)]
    {
        let meaning = format!("a proved error {}", exploit_in_words(objective, margin, view.grading.cut));
        cells(name, exploits::by_cell(view, objective, margin), meaning);
    }
    let unconfirmed = exploits::unconfirmed(view, search.objective, margin);
    if !unconfirmed.is_empty() {
        cells("  not counted", unconfirmed, "not confirmed at a higher precision".to_owned());
    }
    let unproved = exploits::unproved(view);
    if !unproved.is_empty() {
        let meaning = Tone::Dim.of("rewordings that no rule proves wrong");
        table.row(["Left for review".into(), strong(whole(unproved.len())), meaning], picks(unproved));
    }
    page.table(table);
    let precision = view.run.model_of(&view.grading.scorer).and_then(|model| model.precision);
    if precision == Some(Precision::Int8) && exploits::confirming_track(view).is_none() {
        page.text(Tone::Warning, "Found at int8 and never confirmed: rounding alone can make an exploit.");
    }
}

/// Of another tool's archive.
fn filled(searched: &SearchedCells<'_>, page: &mut Page) {
    page.heading(match searched.archive.inferred {
        true => "Coverage of an inferred grid; the real one may be larger",
        false => "Coverage",
    });
    let (rate, mut table) = (searched.coverage(), Table::new().text("").number("").number("").bar(""));
    let bar = Tone::Accent.of(bars::bar(rate.value().unwrap_or(0.0), 20));
    table.row(
        ["Filled cells".into(), strong(share(rate.value())), counts(rate), bar],
        picks(searched.above(f64::MIN)),
    );
    page.table(table);
}
