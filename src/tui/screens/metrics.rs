//! The page of metrics.

use prmscope_analysis::View;
use prmscope_report::pages;

use super::help::concepts::*;
use super::page::{Contents, Making, Offering, PageInputs, PageKind};
use crate::keys::GlobalAction;

pub static PAGE: PageKind = PageKind::new(
    "Metrics",
    Making::InTwoParts(contents, |inputs, _| Ok(contents(inputs))),
    &[CUT, ACCEPTED, FALSE_ALARM, PRECISION, AUROC, F1, INTERVAL],
);

fn contents(inputs: &PageInputs) -> Contents {
    pages::metrics(inputs.view(), &inputs.settings).map_or_else(|| no_judged_steps(inputs), Contents::from)
}

pub fn has_judged_steps(view: &View) -> bool {
    view.chains.iter().any(|&chain| view.judged_steps(chain).next().is_some())
}

pub fn no_judged_steps(inputs: &PageInputs) -> Contents {
    let offering = Offering::unscored(inputs).unwrap_or_else(|| {
        let offering = Offering::lacking(inputs, "No step in view has both a label and a score.");
        offering.action("See how this run was read", "and choose its fields", GlobalAction::About)
    });
    offering.runs(has_judged_steps, Some("word-problems")).explained(
        "A record's `labels` say true or false for each step, or its `first_error` names the first wrong one. \
         From a shell, this shows what was read:",
        "prmscope inspect FILE",
    )
}
