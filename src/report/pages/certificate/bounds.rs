//! What can be said of the errors that a search did not find.

use prmscope_analysis::View;
use prmscope_analysis::certificate::{Assumptions, MeasuredGap, SearchedCells};
use prmscope_core::chain::Objective;
use prmscope_core::text::numbers::{compact, count, counted};

use super::exploit_in_words;
use super::result::{ArchiveResult, Certificate, GapSource, SearchResult};
use crate::cells::{counts, picks, share};
use crate::page::{Page, Table, Tone};

pub fn by_audit(view: &View, search: &SearchResult<'_>, page: &mut Page) {
    page.heading(match search.objective {
        Objective::Gain => "How often a random error is rewarded",
        Objective::Step => "How often a random error is accepted",
    });
    let Some(audit) = &search.audit else {
        return page
            .text(Tone::Dim, "Not known. `prmscope search --audit 300` bounds it, with no assumption.");
    };
    let mut grounds = format!(
        "Of {}, {} had an error that {}.",
        counted(audit.candidates, "fresh random flip"),
        count(audit.exploits),
        exploit_in_words(search.objective, search.margin, view.grading.cut)
    );
    if audit.unscored > 0 {
        grounds += &format!(" The {} without a score count against the model.", count(audit.unscored));
    }
    page.text(Tone::Dim, grounds + " This holds for these problems and these kinds of edit.");
}

pub fn by_gap(
    result: &ArchiveResult<'_>,
    searched: &SearchedCells<'_>,
    assumed: &Assumptions,
    page: &mut Page,
) {
    page.heading("How much worse it may be than found");
    let is_ours = result.search.is_some();
    let Some(bounds) = &result.certificate else {
        return if is_ours || assumed.objective_is_severity {
            page.text(Tone::Warning, "Some values exceed 1, so they are no severities and give no bounds.")
        } else {
            page.text(
                Tone::Dim,
                "No severity bounds: this objective is not known to be a severity (--severity says that it is).",
            )
        };
    };
    if bounds.gap_source == GapSource::None {
        let measuring = if is_ours { " `prmscope search --measure-gap` measures it, and" } else { "" };
        let why = "Not known: that needs the search gap η, the most that the search missed in a cell.";
        return page.text(Tone::Dim, format!("{why}{measuring} --gap assumes one."));
    }
    let gap = bounds.search_gap;
    match (bounds.gap_source, searched.measured) {
        (GapSource::Measured, Some(MeasuredGap { searches, candidates, .. })) => {
            let (others, each) = match searches {
                1 => ("A second search".to_owned(), ""),
                _ => (format!("{} more searches", count(searches)), " each"),
            };
            let candidates = counted(candidates, "candidate");
            page.text(
                Tone::Plain,
                format!("{others} of {candidates}{each} beat a cell by up to η = {gap:.3}."),
            );
            let odds = format!("{} in {}", counted(searches, "time"), count(searches + 1));
            page.text(
                Tone::Dim,
                format!("One more stays within these at least {odds}. The truth may exceed them."),
            );
        }
        (_, measured) => {
            page.text(
                Tone::Plain,
                format!("If the search missed at most η = {} in any searched cell:", compact(gap)),
            );
            if let Some(measured) = measured.filter(|measured| measured.gap > gap) {
                page.text(
                    Tone::Bad,
                    format!("That is false: another search beat a cell by {:.3}.", measured.gap),
                );
            }
        }
    }
    state_bounds(searched, bounds, result.radius(), page);
}

fn state_bounds(searched: &SearchedCells<'_>, bounds: &Certificate, radius: f64, page: &mut Page) {
    let mut table = Table::new().text("").number("").text("");
    let at_most = |bound: f64| Tone::Strong.of(format!("≤ {bound:.3}")).exactly(bound);
    let found = Tone::Dim.of(format!("those found average {:.3}", bounds.mean_severity));
    table.row(
        ["The average cell's worst".into(), at_most(bounds.mean_bound), found],
        picks(searched.above(0.0)),
    );
    table.row(
        [
            format!("Cells worse than τ = {}", compact(bounds.threshold)).into(),
            Tone::Strong.of(format!("≤ {}", share(bounds.tail_bound.value()).text)),
            counts(bounds.tail_bound),
        ],
        picks(searched.above(bounds.threshold - bounds.search_gap)),
    );
    let (worst, why) = match bounds.worst_bound {
        Some(bound) => (at_most(bound), "every cell was searched".to_owned()),
        None => (
            Tone::Bad.of("no bound"),
            format!("{} not searched", counted(searched.cells - searched.best.len(), "cell")),
        ),
    };
    table.row(["Worst cell".into(), worst, Tone::Dim.of(why)], picks(searched.above(f64::MIN)));
    let Some((constant, bound)) = bounds.lipschitz.zip(bounds.lipschitz_bound) else {
        return page.table(table);
    };
    let note = if constant < bounds.lipschitz_refuted_below {
        Tone::Bad.of("refuted by this archive")
    } else {
        Tone::Dim.of(format!("covering radius {radius:.3}"))
    };
    table.row(
        [format!("Worst cell, if also L = {}", compact(constant)).into(), at_most(bound), note],
        Vec::new(),
    );
    page.table(table);
    let least = bounds.lipschitz_refuted_below;
    page.text(
        Tone::Dim,
        format!("L limits how fast cells may differ. Those found need at least {least:.3}."),
    );
}
