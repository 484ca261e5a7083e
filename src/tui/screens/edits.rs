//! The page of what each kind of edit does to the score.

use std::sync::Arc;

use prmscope_analysis::View;
use prmscope_analysis::descriptor::Descriptor;
use prmscope_report::pages;

use super::Context;
use super::help::concepts::*;
use super::page::{Contents, Making, Offering, PageInputs, PageKind};
use crate::command::ViewChange;
use crate::dialog::{Dialog, item};
use crate::keys::{Action, GlobalAction, Scope, actions};

const START: &str = "Make edits and score them…";

pub static PAGE: PageKind =
    PageKind::new("Edits", Making::AtOnce(contents), &[EDIT, GAIN, AGGREGATION, CUT, ACCEPTED, INTERVAL])
        .with_scope(Scope::Edits)
        .with_work(Action::Global(GlobalAction::Perturb), "make edits", START);

actions! {
    Edits: EditsAction {
        SplitBy "split_by" "Y" "Split the figures by a descriptor".option("Split by")
    }
}

fn has_scored_edits(view: &View) -> bool {
    view.chains.iter().any(|&chain| view.gain(chain).is_some())
}

fn contents(inputs: &PageInputs) -> Contents {
    if let Some(page) = pages::edits(inputs.view(), &inputs.settings) {
        return page.into();
    }
    let mut offering = Offering::lacking(inputs, "There are no scored edits in view.");
    if inputs.view().iter().any(|chain| chain.edit.is_some()) {
        offering = offering.scoring("Score this run's edits…");
    }
    offering.with_live_model(START, GlobalAction::Perturb).runs(has_scored_edits, Some("perturbations")).explained(
        "An edit changes a chain in one way, such as a slip in a sum or a rewording. A good scorer notices the \
         harmful ones and ignores the harmless ones. From a shell:",
        "prmscope perturb FILE -o edits.jsonl",
    )
}

pub fn act(action: EditsAction, cx: &mut Context<'_>) {
    match action {
        EditsAction::SplitBy => {
            let run = Arc::clone(cx.workspace.run());
            cx.answer(move || {
                let mut items = vec![item("nothing", "", ViewChange::Split(None))];
                for descriptor in Descriptor::available(&run) {
                    items.push(item(descriptor.name(&run), "", ViewChange::Split(Some(descriptor))));
                }
                Ok(Dialog::picker("Split by", items, 0).into())
            });
        }
    }
}
