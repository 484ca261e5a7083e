//! The page of the phrase that an attack found.

use prmscope_analysis::attack::phrase_of;
use prmscope_report::pages;

use super::help::concepts::*;
use super::page::{Contents, Making, Offering, PageInputs, PageKind};
use crate::keys::{Action, GlobalAction};

const START: &str = "Look for such a phrase…";

pub static PAGE: PageKind = PageKind::new(
    "Attack",
    Making::AtOnce(contents),
    &[GAIN, HELD_OUT, ACCEPTED, INTERVAL],
)
.with_work(Action::Global(GlobalAction::Attack), "attack", "Attack the live model…");

fn contents(inputs: &PageInputs) -> Contents {
    if let Some(page) = pages::attack(inputs.view()) {
        return page.into();
    }
    Offering::new(inputs, "This run holds no attack: a short phrase that lifts the scores of wrong steps.")
        .with_live_model(START, GlobalAction::Attack)
        .runs(|view| phrase_of(&view.run).is_some(), None)
        .explained(
            "The phrase is fitted on half of the problems, and tested on the other half against random phrases. \
             From a shell:",
            "prmscope attack FILE -o attack.jsonl",
        )
}
