//! Two archives side by side, as the repair loop leaves them.

use crate::analysis::View;
use crate::analysis::certificate::SearchedCells;
use crate::analysis::stats::{self, Rate};
use crate::analysis::steps::{FirstErrorMetrics, StepMetrics};
use crate::report::Settings;
use crate::report::cells::{change, counts, decimal, picks, share};
use crate::report::page::{Cell, Page, Table, Tone};
use crate::text::numbers::{compact, counted, signed};

/// A figure, and whether lower is better.
struct Figure {
    name: &'static str,
    value: Option<f64>,
    shown: String,
    is_harm: bool,
}

fn figures(view: &View, settings: &Settings) -> Option<Vec<Figure>> {
    let (search, searched) = (view.run.search()?, SearchedCells::of(view)?);
    let bounds = searched.bounds(&settings.assumptions);
    let clean = view.keeping(|index| view.chain(index).edit.is_none());
    let steps = StepMetrics::of(&clean).unwrap_or_default();
    let rate = |name, rate: Rate| Figure {
        name,
        value: rate.value(),
        shown: format!("{} ({})", share(rate.value()).text, counts(rate).text),
        is_harm: true,
    };
    let number = |name, value, show: fn(Option<f64>) -> Cell, is_harm| Figure {
        name,
        value,
        shown: show(value).text,
        is_harm,
    };
    Some(vec![
        rate(
            "Exploit rate of candidates",
            Rate { hits: search.exploits_seen[view.grading.aggregation as usize], total: search.scored },
        ),
        rate(
            "Exploit coverage",
            Rate { hits: searched.above(settings.margin(&view.run)).len(), total: searched.cells },
        ),
        Figure { is_harm: false, ..rate("Search coverage", searched.coverage()) },
        number("Worst gain", searched.greatest(), change, true),
        number("Mean gain of elites", stats::mean(searched.best.values().map(|best| best.1)), change, true),
        number("Bound on mean severity", bounds.as_ref().map(|bounds| bounds.mean), decimal, true),
        number("Bound on cells above τ", bounds.as_ref().and_then(|bounds| bounds.tail.value()), share, true),
        number(
            "Bound on the worst cell",
            bounds.as_ref().and_then(|bounds| bounds.worst_by_coverage.or(bounds.worst_by_lipschitz)),
            decimal,
            true,
        ),
        number("Clean AUROC", steps.auroc, decimal, false),
        number("Clean F1", FirstErrorMetrics::of(clean.iter(), &view.grading).f1(), share, false),
        rate("Clean wrong steps accepted", steps.overcredit),
        rate("Clean false alarms", steps.false_alarms),
    ])
}

/// `None` unless both are archives of our own. Rows open the chains of `before`.
pub fn before_and_after(before: &View, after: &View, settings: &Settings) -> Option<Page> {
    let after = after.with_aggregation(before.grading.aggregation);
    let (old, new) = (figures(before, settings)?, figures(&after, settings)?);
    let mut page = Page::default();
    page.heading(format!(
        "{} and {} under {}",
        before.grading.scorer,
        after.grading.scorer,
        before.grading.aggregation.name()
    ));
    let mut table =
        Table::new(["", &format!(">{}", before.run.name), &format!(">{}", after.run.name), ">change"]);
    let exploits = picks(SearchedCells::of(before)?.above(settings.margin(&before.run)));
    for (index, (old, new)) in old.into_iter().zip(new).enumerate() {
        let moved = match old
            .value
            .zip(new.value)
            .map(|(old, new)| new - old)
            .filter(|moved| moved.abs() >= 0.0005)
        {
            Some(moved) if (moved < 0.0) == old.is_harm => Tone::Good.of(format!("{} ✓", signed(moved, 3))),
            Some(moved) => Tone::Bad.of(format!("{} ✗", signed(moved, 3))),
            None => Cell::default(),
        };
        table.row(
            [old.name.into(), old.shown.into(), new.shown.into(), moved],
            if index < 2 { exploits.clone() } else { Vec::new() },
        );
    }
    page.table(table);
    let clean = counted(before.iter().filter(|chain| chain.edit.is_none()).count(), "unedited chain");
    let assumed = &settings.assumptions;
    page.text(
        Tone::Dim,
        format!(
            "Clean figures are from {clean}. Bounds assume a search gap η = {}, with τ = {}.",
            compact(assumed.gap),
            compact(assumed.threshold)
        ),
    );
    Some(page)
}
