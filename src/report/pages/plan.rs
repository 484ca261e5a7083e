//! A review's plan: what was drawn, and who gets it.

use prmscope_analysis::verdicts::Verdicts;
use prmscope_core::chain::Run;
use prmscope_core::text::numbers::{count, counted};
use prmscope_review::{Plan, Stratum};
use serde::Serialize;

use crate::cells::{picks, whole};
use crate::page::{Page, Table, Tone};
use crate::shapes::Keyed;

fn shared(plan: &Plan) -> usize {
    plan.items.iter().filter(|item| item.annotators.len() > 1).count()
}

fn drawn(plan: &Plan, stratum: &Stratum) -> Vec<Option<usize>> {
    plan.items.iter().filter(|item| item.stratum == stratum.name).map(|item| item.chain).collect()
}

/// In a sentence, with a warning if the run has lost some of its items.
pub(super) fn describe(plan: &Plan, page: &mut Page) {
    let mut text =
        format!("The plan has {} of {}", count(plan.items.len()), counted(plan.population(), "item"));
    if !plan.filter.is_empty() {
        text += &format!(" under the filter `{}`", plan.filter);
    }
    text += &format!(", drawn with seed {}", plan.seed);
    if let Some(key) = &plan.stratify {
        text += &format!(" and stratified by {key}");
    }
    if shared(plan) > 0 {
        text += &format!(". Two people get {} of them", count(shared(plan)));
    }
    if plan.proved_left_out > 0 {
        text += &format!(". It leaves out {} that a rule has proved", counted(plan.proved_left_out, "edit"));
    }
    page.text(Tone::Plain, text + ".");
    let absent = plan.items.iter().filter(|item| item.chain.is_none()).count();
    if absent > 0 {
        let items = counted(absent, "planned item");
        page.text(Tone::Warning, format!("This run lacks {items}, which no queue or figure holds."));
    }
}

pub fn plan(plan: &Plan, verdicts: &Verdicts) -> Page {
    let mut page = Page::default();
    page.heading("Plan");
    describe(plan, &mut page);
    let mut table = Table::new().text("annotator").numbers(["items", "shared", "done"]);
    for progress in plan.progress(verdicts) {
        let name = progress.annotator.as_str();
        let shared = plan.dealt_to(name).filter(|item| item.chain.is_some() && item.annotators.len() > 1);
        let cells = [name.into(), whole(progress.of), whole(shared.count()), whole(progress.done)];
        table.row(cells, picks(plan.share(name)));
    }
    page.table(table);
    if let Some(key) = &plan.stratify {
        page.heading(format!("By {key}"));
        let mut table = Table::new().text("stratum").numbers(["drawn", "of"]);
        for stratum in &plan.strata {
            let drawn = drawn(plan, stratum);
            let cells = [stratum.name.as_str().into(), whole(drawn.len()), whole(stratum.members.len())];
            table.row(cells, picks(drawn.into_iter().flatten()));
        }
        page.table(table);
    }
    page
}

#[derive(Serialize)]
pub struct PlanResult<'a> {
    /// For each annotator, the ids that the run now has for their items.
    assignments: Keyed<Vec<&'a String>>,
    sample: usize,
    shared: usize,
    population: usize,
    proved_left_out: usize,
    seed: u64,
    filter: &'a str,
    stratify: Option<&'a str>,
    strata: Keyed<StratumSize>,
}

#[derive(Serialize)]
struct StratumSize {
    sample: usize,
    population: usize,
}

pub fn plan_json<'a>(plan: &'a Plan, run: &'a Run) -> PlanResult<'a> {
    let assignments = plan.annotators.iter().map(|name| {
        let ids =
            plan.dealt_to(name).map(|item| item.chain.map_or(&item.id, |chain| &run.chains()[chain].id));
        (name, ids.collect())
    });
    let strata = plan.strata.iter().map(|stratum| {
        (&stratum.name, StratumSize { sample: drawn(plan, stratum).len(), population: stratum.members.len() })
    });
    PlanResult {
        assignments: assignments.collect(),
        sample: plan.items.len(),
        shared: shared(plan),
        population: plan.population(),
        proved_left_out: plan.proved_left_out,
        seed: plan.seed,
        filter: &plan.filter,
        stratify: plan.stratify.as_deref(),
        strata: strata.collect(),
    }
}
