//! What a run holds, how it was read, and where it came from.

use prmscope_analysis::View;
use prmscope_analysis::steps::LabelCounts;
use prmscope_core::chain::{Run, Skipped};
use prmscope_core::text::numbers::{compact, count, counted};
use serde_json::Value;

use crate::page::{Block, Page, Table, Tone};
use crate::provenance;

const LISTED: usize = 200;

/// For a report, which may be passed on.
pub fn about(view: &View) -> Page {
    let mut page = facts(view);
    warnings(&mut page, &view.run);
    skipped(&mut page, counted(view.run.skipped.len(), "record"), &view.run.skipped);
    for block in &mut page.0 {
        if let Block::Text(message) = block {
            message.text = provenance::message(&message.text, &view.run);
        }
    }
    page
}

pub(super) fn facts(view: &View) -> Page {
    let run = &view.run;
    let mut page = Page::default();
    page.heading(&run.name);
    let (chains, scorers) = (counted(run.chains().len(), "chain"), counted(run.scorers().len(), "scorer"));
    page.lead(Tone::Strong, format!("This run was read as {chains}, with scores from {scorers}."));
    let mut facts = Table::new().text("").text("");
    let mut fact = |name: &str, value: String| facts.row([Tone::Dim.of(name), value.into()], Vec::new());
    if !run.format.is_empty() {
        fact("read as", format!("{} ({})", run.format, run.reading.container));
    }
    let of_all = if view.chains.len() < run.chains().len() {
        format!(" of {}", count(run.chains().len()))
    } else {
        String::new()
    };
    fact("chains", count(view.chains.len()) + &of_all);
    let labels = LabelCounts::of(view);
    if labels.correct + labels.wrong > 0 {
        let neutral =
            if labels.neutral > 0 { format!("{} neutral, ", count(labels.neutral)) } else { String::new() };
        fact(
            "steps",
            format!(
                "{} correct, {} wrong, {neutral}{} unlabelled",
                count(labels.correct),
                count(labels.wrong),
                count(labels.unlabelled - labels.neutral)
            ),
        );
    }
    fact(
        "scorers",
        if run.scorers().is_empty() {
            "none; `prmscope score` adds one".to_owned()
        } else {
            run.scorers().join(", ")
        },
    );
    if let Some(archive) = &run.archive {
        let grid = if !archive.centroids.is_empty() {
            counted(archive.centroids.len(), "centroid")
        } else if archive.axes.is_empty() {
            "no grid".to_owned()
        } else {
            format!("{} grid{}", archive.shape(), if archive.inferred { " (inferred)" } else { "" })
        };
        let objectives = || view.iter().filter_map(|chain| Some(chain.elite.as_ref()?.objective));
        let best = objectives()
            .reduce(f64::max)
            .map(|best| format!(", best objective {}", compact(best)))
            .unwrap_or_default();
        fact("archive", format!("{grid}, {}{best}", counted(super::certificate::elite_count(view), "elite")));
    }
    for (key, value) in &provenance::header(&run.provenance) {
        flatten(key, value, &mut |name: &str, text: String| {
            facts.row([Tone::Dim.of(name), text.into()], Vec::new());
            // Such as all that identifies a model.
            if value.is_object() {
                facts.detail_row();
            }
        });
    }
    page.table(facts);
    page
}

pub(super) fn warnings(page: &mut Page, run: &Run) {
    for doubt in &run.reading.doubts {
        page.text(Tone::Warning, format!("doubt: {doubt}"));
    }
    if let Some(unread) = unread(run) {
        page.text(Tone::Warning, unread);
    }
    for note in &run.notes {
        page.text(Tone::Warning, note);
    }
}

/// A sentence, if anything that looks like labels or scores was not read.
pub fn unread(run: &Run) -> Option<String> {
    let fields = run.reading.unread.join(", ");
    (!fields.is_empty())
        .then(|| format!("unread, though like labels or scores: {fields}; --map reads a field"))
}

pub(super) fn skipped(page: &mut Page, how_many: String, records: &[Skipped]) {
    if !records.is_empty() {
        page.heading(format!("{how_many} skipped"));
        for record in records.iter().take(LISTED) {
            page.text(Tone::Plain, record.to_string());
        }
    }
}

fn flatten(key: &str, value: &Value, fact: &mut impl FnMut(&str, String)) {
    match value {
        Value::Object(fields) => {
            for (inner, value) in fields {
                let name = format!("{} {inner}", key.trim_start_matches("scorers"));
                flatten(&name.trim().replace("backbone model", "backbone"), value, fact);
            }
        }
        Value::String(text) => fact(key, text.clone()),
        other => fact(key, other.to_string()),
    }
}
