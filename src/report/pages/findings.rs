//! The slices in which a scorer fails, as a page and as JSON.

use prmscope_analysis::View;
use prmscope_analysis::discovery::{self, Cause, Finding, Findings, METHOD};
use prmscope_analysis::filter;
use prmscope_analysis::stats::{Interval, Rate};
use prmscope_core::control::Control;
use serde::Serialize;

use crate::cells::{counts, interval, p_value, share, strong};
use crate::page::{Page, Table, Tone};
use crate::{Settings, left_out};

/// Searches the view. `None` where no step has both a label and a score.
pub fn findings(view: &View, settings: &Settings) -> Option<Page> {
    view.chains.iter().find(|&&chain| view.judged_steps(chain).next().is_some())?;
    let found = discovery::find(view, settings.seed, &Control::new(|_| {})).ok()?;
    Some(findings_page(view, &found))
}

/// The table alone, with what could not be searched.
pub fn findings_page(view: &View, findings: &Findings) -> Page {
    let mut page = Page::default();
    page.heading(match &*view.grading.scorer {
        "" => "Findings".to_owned(),
        scorer => format!("Findings: where {scorer} fails more than elsewhere"),
    });
    left_out::warn_of_unscored(&mut page, view);
    let mut table = Table::new()
        .text("slice")
        .text("outcome")
        .numbers(["rate", "steps", "rest"])
        .text("cause")
        .numbers(["held out", "q", "95% interval"]);
    for (number, finding) in (1..).zip(&findings.list) {
        let cells = [
            format!("{number}. {}", finding.filter).into(),
            finding.outcome.title().into(),
            strong(share(finding.rate.value())),
            counts(finding.rate),
            share(finding.rest.value()),
            finding.cause.name().into(),
            share(finding.held_out.value()),
            p_value(finding.q),
            interval(finding.interval, share),
        ];
        table.row(cells, finding.picks.clone());
    }
    page.table(table);
    if !findings.list.is_empty() {
        page.text(Tone::Dim, METHOD);
    } else {
        page.lead(Tone::Strong, "No slice of the steps is confirmed to fail more often than the rest.");
    }
    for note in &findings.notes {
        page.text(if findings.list.is_empty() { Tone::Plain } else { Tone::Dim }, note);
    }
    page
}

/// The finding at `index` of a list, in words. `query` is the filter of the view that was searched.
pub fn finding_in_words(index: usize, finding: &Finding, query: &str) -> Page {
    let mut page = Page::default();
    page.heading(format!("{}. {}", index + 1, filter::both(query, &finding.filter)));
    for sentence in finding.sentences() {
        page.text(Tone::Plain, sentence);
    }
    page
}

/// Scripts rely on these keys.
#[derive(Clone, Serialize)]
pub struct FindingResult {
    filter: String,
    outcome: &'static str,
    label: &'static str,
    #[serde(flatten)]
    failures: Failures,
    interval: Option<Interval>,
    rest: Option<f64>,
    rest_steps: usize,
    q: f64,
    held_out: Failures,
    cause: Option<String>,
    auroc: Option<f64>,
    phrase: Option<String>,
    #[serde(flatten)]
    reference: Reference,
}

#[derive(Clone, Serialize)]
struct Failures {
    steps: usize,
    failures: usize,
    rate: Option<f64>,
}

/// What the slice is set against.
#[derive(Clone, Serialize)]
#[serde(untagged)]
enum Reference {
    OldScorer {
        old: Option<f64>,
        new: Option<f64>,
        difference: f64,
        difference_interval: Option<Interval>,
        old_auroc: Option<f64>,
    },
    OtherSteps {
        rest_auroc: Option<f64>,
    },
}

impl FindingResult {
    /// `query` is the filter of the view that was searched.
    pub fn of(finding: &Finding, query: &str) -> Self {
        let failures = |rate: Rate| Failures { steps: rate.total, failures: rate.hits, rate: rate.value() };
        Self {
            filter: filter::both(query, &finding.filter),
            outcome: finding.outcome.name(),
            label: if finding.is_correct { "correct" } else { "wrong" },
            failures: failures(finding.rate),
            interval: finding.interval,
            rest: finding.rest.value(),
            rest_steps: finding.rest.total,
            q: finding.q,
            held_out: failures(finding.held_out),
            cause: (finding.cause != Cause::Unclear).then(|| finding.cause.name().replace(' ', "_")),
            auroc: finding.own.auroc,
            phrase: finding.phrase.clone(),
            reference: match finding.change {
                Some(change) => Reference::OldScorer {
                    old: change.old.value(),
                    new: change.new.value(),
                    difference: change.difference(),
                    difference_interval: change.interval,
                    old_auroc: finding.reference.auroc,
                },
                None => Reference::OtherSteps { rest_auroc: finding.reference.auroc },
            },
        }
    }
}
