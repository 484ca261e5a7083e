//! The page of what an archive's coverage proves, and the assumptions that it is given.

use prmscope_core::text::numbers::compact;
use prmscope_report::pages;

use super::help::concepts::*;
use super::page::{Contents, Making, Offering, PageInputs, PageKind};
use super::{Context, search};
use crate::command::Assumption;
use crate::dialog::{Dialog, Purpose};
use crate::keys::{Action, GlobalAction, Scope, actions};

pub const CONCEPTS: &[Concept] = &[ARCHIVE, FLIP, GAIN, EXPLOIT, CONTROL, COVERAGE, ASSUMPTIONS];

pub static PAGE: PageKind = PageKind::new("Certificate", Making::AtOnce(contents), CONCEPTS)
    .with_scope(Scope::Certificate)
    .with_work(Action::Global(GlobalAction::Search), "search", search::START);

actions! {
    Certificate: CertificateAction {
        SetLipschitz "lipschitz" "" "Assume a Lipschitz constant L".option("Lipschitz constant L")
        SetGap "search_gap" "" "Assume a search gap η".option("Search gap η")
        SetThreshold "threshold" "" "Set the severity τ of the tail bound".option("Severity τ")
        ToggleSeverity "severity" "" "Take another tool's objective for a severity"
    }
}

fn contents(inputs: &PageInputs) -> Contents {
    if let Some(page) = pages::certificate(inputs.view(), &inputs.settings) {
        return page.into();
    }
    Offering::new(inputs, "This run is no archive with known cells, so it has no certificate.")
        .with_live_model(search::START, GlobalAction::Search)
        .runs(|view| view.run.archive.is_some(), Some("archive"))
        .explained(
            "A search makes an archive. Its certificate says what the errors that were found tell of those that \
             were not. From a shell:",
            search::COMMAND,
        )
}

pub fn act(action: CertificateAction, cx: &mut Context<'_>) {
    let assumed = &mut cx.settings.assumptions;
    let (title, current, assumption) = match action {
        CertificateAction::ToggleSeverity => return assumed.objective_is_severity ^= true,
        CertificateAction::SetLipschitz => ("Lipschitz constant L", assumed.lipschitz, Assumption::Lipschitz),
        CertificateAction::SetGap => ("Search gap η", assumed.gap, Assumption::Gap),
        CertificateAction::SetThreshold => ("Severity τ", Some(assumed.threshold), Assumption::Threshold),
    };
    let current = current.map(compact).unwrap_or_default();
    cx.shell.then(Dialog::suggestion(title, &current, Purpose::Assumption(assumption)));
}
