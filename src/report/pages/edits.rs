//! What each kind of edit does to the score, and what else the score follows.

use crate::analysis::axis::Axis;
use crate::analysis::edits::{Group, Kind, Parents, ScoreChange};
use crate::analysis::metric::{Metric, Observation};
use crate::analysis::{Pick, View, biases, curves};
use crate::chain::{Aggregation, Intent};
use crate::report::cells::{change, counts, decimal, failure_rate, share, whole};
use crate::report::page::{Cell, Page, Table, Tone};
use crate::report::{Settings, left_out};
use crate::text::bars;
use crate::text::numbers::{self, counted, signed};

const SPREAD_BINS: usize = 11;

pub fn edits(view: &View, settings: &Settings) -> Option<Page> {
    let kinds = Kind::all(view);
    if kinds.is_empty() {
        return None;
    }
    let axis = settings.split.clone().map(|descriptor| Axis::new(view, descriptor));
    let mut page = super::attack(view).unwrap_or_default();
    for parents in [Parents::Both, Parents::Right, Parents::Wrong] {
        let groups: Vec<&Group> =
            kinds.iter().flat_map(Kind::groups).filter(|group| group.parents == parents).collect();
        if groups.is_empty() {
            continue;
        }
        let has_other_parents = kinds.iter().flat_map(Kind::groups).any(|group| group.parents != parents);
        let which = match parents {
            Parents::Both => ", of all chains",
            Parents::Right if has_other_parents => ", of right chains",
            Parents::Right => "",
            Parents::Wrong => ", of wrong chains",
        };
        by_intent(view, &groups, which, axis.as_ref(), &mut page);
        against_controls(&groups, which, &mut page);
        by_aggregation(&groups, which, &mut page);
    }

    let mut table = Table::new().number("").number("steps").numbers(biases::TRAITS);
    for (label, name, metric) in
        [(true, "correct", Metric::FalseAlarms), (false, "wrong", Metric::WrongAccepted)]
    {
        let (correlations, steps) = biases::correlations(view, label);
        if steps > 2 {
            let opens = metric.observations(view).iter().map(Observation::pick).collect();
            table.row([name.into(), whole(steps)].into_iter().chain(correlations.map(decimal)), opens);
        }
    }
    if !table.rows.is_empty() {
        page.heading("Rank correlation of the score, among equally labelled steps");
        page.table(table);
    }
    left_out::warn_of_unscored(&mut page, view);
    Some(page)
}

/// `which` says in a heading what the groups' parents are.
fn by_intent(view: &View, groups: &[&Group], which: &str, axis: Option<&Axis>, page: &mut Page) {
    let (how, cut) = (view.grading.aggregation.name(), numbers::cut(view.grading.cut));
    for (intent, heading, outcome) in [
        (Some(Intent::Preserve), "Edits that keep the meaning", "flipped"),
        (Some(Intent::Break), "Edits that break the chain", "accepted"),
        (None, "Other edits", ""),
    ] {
        let mut table = Table::new()
            .text("")
            .number(format!("Δ {how}"))
            .text("95%")
            .bar("")
            .number(outcome)
            .number("")
            .bar("spread, -1 to 1");
        for group in groups.iter().filter(|group| group.intent == intent) {
            summary(&mut table, group.name.as_str().into(), group);
            for part in axis.map(|axis| group.split(axis)).unwrap_or_default() {
                summary(&mut table, Tone::Dim.of(format!("  {}", part.name)), &part);
            }
        }
        if !table.rows.is_empty() {
            page.heading(format!("{heading}{which}: {} at cut {cut}", view.grading.scorer));
            page.table(table);
        }
    }
    page.text(
        Tone::Dim,
        "Intervals are clustered by problem. Flipped: the verdict changed. Accepted: still accepted, among edits of accepted chains that are not known to be wrong.",
    );
    let unchanged: usize = groups.iter().map(|group| group.unchanged()).sum();
    if unchanged > 0 {
        page.text(
            Tone::Warning,
            format!("Unchanged from the parent, and counted in Δ: {}.", counted(unchanged, "edit")),
        );
    }
}

fn against_controls(groups: &[&Group], which: &str, page: &mut Page) {
    let mut table =
        Table::new().text("").numbers(["pairs", "Δ with error", "Δ control", "the error's"]).text("95%");
    for group in groups {
        let Some(paired) = group.against_control() else { continue };
        let cells = [
            group.name.as_str().into(),
            whole(paired.view.chains.len()),
            change(Some(paired.edit.mean)),
            change(Some(paired.control.mean)),
            change(Some(paired.excess.mean)),
            Tone::Dim.of(margin(&paired.excess, 3)),
        ];
        table.row(cells, Metric::Gain.observations(&paired.view).iter().map(Observation::pick).collect());
    }
    if !table.rows.is_empty() {
        page.heading(format!("Each error against its own control{which}"));
        page.table(table);
    }
}

fn by_aggregation(groups: &[&Group], which: &str, page: &mut Page) {
    page.heading(format!("Mean change under each aggregation{which}, ± its 95% interval"));
    let mut table = Table::new().text("").number("pairs").numbers(Aggregation::ALL.map(Aggregation::name));
    for group in groups {
        let cell = |how| match group.change(how) {
            Some(found) => format!("{} {}", signed(found.mean, 2), margin(&found, 2)).into(),
            None => change(None),
        };
        table.row(
            [group.name.as_str().into(), whole(group.view.chains.len())]
                .into_iter()
                .chain(Aggregation::ALL.map(cell)),
            worst_first(group),
        );
    }
    page.table(table);
}

/// A preserving edit is worst when it moves the score most, and a breaking one when it raises it.
fn worst_first(group: &Group) -> Vec<Pick> {
    let metric = if group.intent == Some(Intent::Preserve) { Metric::VerdictFlips } else { Metric::Gain };
    metric.observations(&group.view).iter().map(Observation::pick).collect()
}

/// The longer arm of the interval, where the two differ.
fn margin(change: &ScoreChange, decimals: usize) -> String {
    let arm = change.interval.map(|(low, high)| (high - change.mean).max(change.mean - low));
    arm.map(|arm| format!("±{arm:.decimals$}")).unwrap_or_default()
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
