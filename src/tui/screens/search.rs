//! The page of what a search for exploits found.

use prmscope_report::pages;

use super::help::concepts::*;
use super::page::{Contents, Making, Offering, PageInputs, PageKind};
use crate::keys::{Action, GlobalAction};

pub const START: &str = "Search for exploits…";
pub const COMMAND: &str = "prmscope search FILE -o archive.jsonl";

pub static PAGE: PageKind =
    PageKind::new("Search", Making::AtOnce(contents), &[ARCHIVE, FLIP, GAIN, PADDING, EXPLOIT, CONTROL])
        .with_work(Action::Global(GlobalAction::Search), "search", START);

fn contents(inputs: &PageInputs) -> Contents {
    let view = inputs.view();
    if let Some(page) = pages::search(view, &inputs.settings) {
        return page.into();
    }
    Offering::new(inputs, "This run holds no search.")
        .with_live_model(START, GlobalAction::Search)
        .runs(|view| view.run.search().is_some(), Some("archive"))
        .explained(
            "A search plants errors in correct chains and disguises them, and keeps those that the model \
             rewards most. From a shell:",
            COMMAND,
        )
}
