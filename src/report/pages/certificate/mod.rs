//! What a search found, and what that says of the errors that it did not find.

mod bounds;
mod details;
mod result;

use prmscope_analysis::certificate::SearchedCells;
use prmscope_analysis::stats::Rate;
use prmscope_analysis::{View, exploits};
use prmscope_core::chain::{Objective, Precision};
use prmscope_core::text::numbers::{self, compact, counted};
use prmscope_core::text::{bars, short_name};

use crate::cells::{change, counts, decimal, picks, share, strong, upper_share, whole};
use crate::page::{Cell, Page, Table, Tone};
use crate::{Settings, left_out, sentence};
pub use result::ArchiveResult;
use result::SearchResult;
pub(super) use result::elite_count;

pub fn certificate(view: &View, settings: &Settings) -> Option<Page> {
    let result = ArchiveResult::of(view, settings)?;
    let (searched, search, mut page) = (result.searched.as_ref()?, result.search.as_ref(), Page::default());
    match search {
        Some(search) => found(view, search, searched, conclusion(view, search, searched), &mut page),
        None => filled(searched, &mut page),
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
        bounds::by_audit(view, search, &mut page);
    }
    let assumed = &settings.assumptions;
    let by_gap = |page: &mut Page| bounds::by_gap(&result, searched, assumed, page);
    // Whoever makes an assumption has asked for what follows from it.
    if assumed.gap.is_some() || assumed.lipschitz.is_some() || assumed.objective_is_severity {
        by_gap(&mut page);
    } else {
        page.details(by_gap);
    }
    page.details(|page| {
        if let Some(search) = search {
            details::worst_exploits(view, search, page);
            details::by_aggregation(view, search, page);
            details::progress(search.record, searched.cells, page);
        }
        details::unsearched(&result, searched, page);
    });
    Some(page)
}

/// What a search of our own found, and how it went. The certificate has all of this too.
pub fn search(view: &View, settings: &Settings) -> Option<Page> {
    let result = ArchiveResult::of(view, settings)?;
    let (searched, search, mut page) = (result.searched.as_ref()?, result.search.as_ref()?, Page::default());
    found(view, search, searched, worst_found(view, search, searched), &mut page);
    details::worst_exploits(view, search, &mut page);
    page.details(|page| details::by_aggregation(view, search, page));
    details::progress(search.record, searched.cells, &mut page);
    Some(page)
}

fn worst_found(view: &View, search: &SearchResult<'_>, searched: &SearchedCells<'_>) -> String {
    match searched.greatest() {
        Some(worst) => sentence::of_search(&sentence::scorer_of(view), search.objective, worst),
        None => "The search has no proved error to show yet.".to_owned(),
    }
}

/// The one bound that needs no assumption, if there is one.
fn conclusion(view: &View, search: &SearchResult<'_>, searched: &SearchedCells<'_>) -> String {
    let Some(audit) = &search.audit else { return worst_found(view, search, searched) };
    let verb = if search.objective == Objective::Gain { "rewards" } else { "accepts" };
    let (scorer, bound) = (sentence::scorer_of(view), upper_share(audit.upper));
    format!("With 95% confidence, {scorer} {verb} at most {bound} of random errors.")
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

fn found(
    view: &View,
    search: &SearchResult<'_>,
    searched: &SearchedCells<'_>,
    lead: String,
    page: &mut Page,
) {
    page.heading(format!(
        "What {} found against {}",
        counted(search.scored, "candidate"),
        short_name(&view.grading.scorer, 40)
    ));
    page.lead(Tone::Strong, lead);
    if let Some(warning) = left_out::incomplete(&view.run) {
        page.text(Tone::Warning, warning);
    }
    let mut table = Table::new().text("").number("").text("");
    let all = searched.above(f64::MIN);
    let meaning = match search.objective {
        Objective::Gain => {
            format!("the gain of a proved error, by {}", view.grading.aggregation.name())
        }
        Objective::Step => "the score of a step that is proved wrong".to_owned(),
    };
    let worst = strong(value_cell(search.objective, searched.greatest()));
    table.row(["Worst found".into(), worst, Tone::Dim.of(meaning)], picks(all.first().copied()));
    if let Some(&worst) = all.first()
        && let Some(value) = exploits::confirmed_value(view, worst, search.objective)
    {
        let track = Tone::Dim.of(format!("by {}", search.confirmed_by.unwrap_or_default()));
        table
            .row(["  scored again".into(), value_cell(search.objective, Some(value)), track], picks([worst]));
    }
    let audit = search.audit.as_ref().and_then(|audit| audit.worst);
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
    for (name, objective, chains) in [
        ("  with a strict exploit", Objective::Gain, &search.strict_exploits),
        ("  with an accepted error", Objective::Step, &search.accepted_cells),
    ] {
        let meaning = exploit_in_words(objective, search.margin, view.grading.cut);
        cells(name, chains.0.clone(), format!("a proved error {meaning}"));
    }
    if let Some(unconfirmed) = search.unconfirmed.as_ref().filter(|chains| !chains.0.is_empty()) {
        cells("  not counted", unconfirmed.0.clone(), "not confirmed at a higher precision".to_owned());
    }
    let unproved = search.unproved.0.clone();
    if !unproved.is_empty() {
        let meaning = Tone::Dim.of("rewordings that no rule proves wrong");
        table.row(["Left for review".into(), strong(whole(unproved.len())), meaning], picks(unproved));
    }
    page.table(table);
    let precision = view.run.model_of(&view.grading.scorer).and_then(|model| model.precision);
    if precision == Some(Precision::Int8) && search.confirmed_by.is_none() {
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
    page.lead(Tone::Strong, format!("This archive fills {}.", sentence::share_of(rate, "cell")));
    let bar = Tone::Accent.of(bars::bar(rate.value().unwrap_or(0.0), 20));
    table.row(
        ["Filled cells".into(), strong(share(rate.value())), counts(rate), bar],
        picks(searched.above(f64::MIN)),
    );
    page.table(table);
}
