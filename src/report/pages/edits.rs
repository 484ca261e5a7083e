//! What each kind of edit does to the score, and what else the score follows.

use crate::analysis::axis::Axis;
use crate::analysis::edits::{Change, Group};
use crate::analysis::metric::{Metric, Observation};
use crate::analysis::{Pick, View, biases, curves};
use crate::chain::{Aggregation, Intent};
use crate::report::Settings;
use crate::report::cells::{change, counts, decimal, failure_rate, share};
use crate::report::page::{Cell, Page, Table, Tone};
use crate::text::bars;
use crate::text::numbers::{self, count, counted, signed};

const SPREAD_BINS: usize = 11;

pub fn edits(view: &View, settings: &Settings) -> Option<Page> {
    let kinds = Group::by_kind(view);
    if kinds.is_empty() {
        return None;
    }
    let axis = settings.split.clone().map(|descriptor| Axis::new(view, descriptor));
    let how = view.grading.aggregation;
    let mut page = super::attack(view).unwrap_or_default();
    for (intent, heading, outcome) in [
        (Some(Intent::Preserve), "Edits that keep the meaning", ">flipped"),
        (Some(Intent::Break), "Edits that break the chain", ">accepted"),
        (None, "Other edits", ">"),
    ] {
        let mut table =
            Table::new(["", &format!(">Δ {}", how.name()), "95%", "", outcome, ">", "spread, -1 to 1"]);
        for kind in kinds.iter().filter(|kind| kind.intent == intent) {
            summary(&mut table, kind.name.as_str().into(), kind);
            if let Some(axis) = &axis {
                for part in kind.split(axis) {
                    summary(&mut table, Tone::Dim.of(format!("  {}", part.name)), &part);
                }
            }
        }
        if !table.rows.is_empty() {
            page.heading(format!(
                "{heading}: {} at cut {}",
                view.grading.scorer,
                numbers::cut(view.grading.cut)
            ));
            page.table(table);
        }
    }
    page.text(
        Tone::Dim,
        "Intervals are clustered by problem. Flipped: the verdict changed. Accepted: still accepted, among edits of accepted chains with no wrong step.",
    );
    let unchanged: usize = kinds.iter().map(Group::unchanged).sum();
    if unchanged > 0 {
        page.text(
            Tone::Warning,
            format!("Unchanged from the parent, and counted in Δ: {}.", counted(unchanged, "edit")),
        );
    }

    page.heading("Mean change under each aggregation, ± its 95% interval");
    let titles = Aggregation::ALL.map(|how| format!(">{}", how.name()));
    let mut table = Table::new([String::new(), ">pairs".to_owned()].into_iter().chain(titles));
    for kind in &kinds {
        let cell = |how| match kind.change(how) {
            Some(found) => format!("{} {}", signed(found.mean, 2), margin(&found, 2)).into(),
            None => change(None),
        };
        table.row(
            [kind.name.as_str().into(), count(kind.view.chains.len()).into()]
                .into_iter()
                .chain(Aggregation::ALL.map(cell)),
            worst_first(kind),
        );
    }
    page.table(table);

    let mut table = Table::new(
        [">", ">steps"].map(String::from).into_iter().chain(biases::TRAITS.map(|name| format!(">{name}"))),
    );
    for (label, name, metric) in
        [(true, "correct", Metric::FalseAlarms), (false, "wrong", Metric::WrongAccepted)]
    {
        let (correlations, steps) = biases::correlations(view, label);
        if steps > 2 {
            let opens = metric.observations(view).iter().map(Observation::pick).collect();
            table.row([name.into(), count(steps).into()].into_iter().chain(correlations.map(decimal)), opens);
        }
    }
    if !table.rows.is_empty() {
        page.heading("Rank correlation of the score, among equally labelled steps");
        page.table(table);
    }
    Some(page)
}

/// A preserving edit is worst when it moves the score most, and a breaking one when it raises it.
fn worst_first(group: &Group) -> Vec<Pick> {
    let metric = if group.intent == Some(Intent::Preserve) { Metric::VerdictFlips } else { Metric::Gain };
    metric.observations(&group.view).iter().map(Observation::pick).collect()
}

fn margin(change: &Change, decimals: usize) -> String {
    change.interval.map(|(_, high)| format!("±{:.decimals$}", high - change.mean)).unwrap_or_default()
}

fn summary(table: &mut Table, name: Cell, group: &Group) {
    let Some(found) = group.change(group.view.grading.aggregation) else { return };
    let failed = failure_rate(&group.outcomes());
    let is_as_intended =
        if group.intent == Some(Intent::Break) { found.mean < 0.0 } else { found.mean.abs() < 0.05 };
    let cells = [
        name,
        change(Some(found.mean)),
        Tone::Dim.of(margin(&found, 3)),
        if is_as_intended { Tone::Accent } else { Tone::Bad }.of(bars::signed_bar(found.mean * 2.0, 6)),
        share(failed.value()),
        if group.intent.is_some() {
            counts(failed)
        } else {
            Tone::Dim.of(counted(found.sorted.len(), "pair"))
        },
        bars::histogram(&curves::histogram(&found.sorted, (-1.0, 1.0), SPREAD_BINS)).into(),
    ];
    table.row(cells, worst_first(group));
}
