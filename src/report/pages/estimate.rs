//! The share of a run's items that is valid, and its rates without the others.

use serde_json::{Map, Value, json};

use crate::analysis::estimate::Share;
use crate::report::cells::{counts, interval, picks, share, strong, whole};
use crate::report::page::{Cell, Page, Table, Tone};
use crate::review::{Estimate, Validity};

fn with_interval(found: Option<Share>) -> [Cell; 2] {
    [share(found.map(|found| found.rate)), interval(found.map(|found| found.interval), share)]
}

pub fn estimate(estimate: &Estimate) -> Page {
    let mut page = Page::default();
    page.heading("Estimate");
    if estimate.overall.share.is_none() {
        page.text(Tone::Dim, "No item is judged valid or invalid yet.");
    } else {
        page.text(
            Tone::Plain,
            format!("How many edits and labels are what they claim, among {}.", estimate.scope),
        );
    }
    for warning in &estimate.warnings {
        page.text(Tone::Warning, warning.as_str());
    }
    if estimate.overall.share.is_none() {
        return page;
    }
    let mut table = Table::new(["", ">valid", ">95%", ">judged", ">items"]);
    let mut row = |name: Cell, validity: &Validity| {
        let [rate, ends] = with_interval(validity.share);
        let rate = if name.tone == Tone::Strong { strong(rate) } else { rate };
        let cells = [name, rate, ends, counts(validity.judged), whole(validity.population)];
        table.row(cells, picks(validity.invalid.iter().copied()));
    };
    row(Tone::Strong.of("overall"), &estimate.overall);
    for (name, validity) in &estimate.parts {
        row(name.as_str().into(), validity);
    }
    page.table(table);

    let mut table = Table::new(["", ">corrected", ">95%", ">recorded", ">", ">failures judged"]);
    for correction in estimate.corrections.iter().filter(|correction| correction.share.is_some()) {
        let [rate, ends] = with_interval(correction.share);
        let (recorded, judged) = (correction.recorded, whole(correction.judged_failures));
        table.row(
            [correction.title.into(), strong(rate), ends, share(recorded.value()), counts(recorded), judged],
            Vec::new(),
        );
    }
    if !table.rows.is_empty() {
        page.heading("Rates without the invalid items");
        page.table(table);
    } else if !estimate.corrections.is_empty() {
        page.text(
            Tone::Dim,
            "No rate can be corrected until one of its failures is judged, and something is valid.",
        );
    }
    page
}

fn validity_json(validity: &Validity) -> Value {
    json!({
        "rate": validity.share.map(|share| share.rate),
        "interval": validity.share.map(|share| share.interval),
        "judged": validity.judged.total,
        "confirmed": validity.judged.hits,
        "population": validity.population,
    })
}

pub fn estimate_json(estimate: &Estimate) -> Value {
    let parts: Map<String, Value> =
        estimate.parts.iter().map(|(name, validity)| (name.clone(), validity_json(validity))).collect();
    let mut corrected = Map::new();
    for correction in &estimate.corrections {
        let recorded = correction.recorded;
        let figures = json!({
            "rate": correction.share.map(|share| share.rate),
            "interval": correction.share.map(|share| share.interval),
            "judged": correction.judged_failures,
            "recorded": {"rate": recorded.value(), "failures": recorded.hits, "of": recorded.total},
        });
        corrected.insert(correction.key.to_owned(), figures);
    }
    json!({
        "valid": validity_json(&estimate.overall),
        "by": parts,
        "stratify": estimate.split,
        "corrected": corrected,
        "scope": estimate.scope,
        "random": estimate.is_random,
        "warnings": estimate.warnings,
    })
}
