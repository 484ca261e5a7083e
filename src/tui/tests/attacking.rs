//! An attack with the live model.

use prmscope_core::chain::Run;
use prmscope_core::scorer::examples::RuleScorer;

use super::harness::{Harness, chains};
use crate::jobs::Slot;
use crate::tab::TabId;

fn attacking() -> Harness {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..40))]);
    ui.use_model(RuleScorer::of_prefix(|text| if text.contains("verified") { 0.9 } else { 0.2 }));
    ui.press(":attack");
    ui.finish_all();
    ui.type_text("600");
    ui.press("enter");
    ui
}

#[test]
fn the_result_opens_on_its_edits_and_is_not_dropped_unasked() {
    let mut ui = attacking();
    ui.finish_all();
    ui.assert_shows("“verified” lifts wrong steps by +0.700 on 20 held-out problems");
    ui.press("enter enter");
    ui.assert_shows("~attack");
    ui.press("q");
    ui.assert_shows("attack on run has unsaved results.");
}

#[test]
fn the_result_does_not_take_a_chain_from_under_the_user() {
    let mut ui = attacking();
    ui.press(":chains enter");
    ui.finish(Slot::Background);
    assert_eq!((ui.app.current, ui.app.tabs.len()), (TabId(0), 2));
    ui.assert_shows("“verified” lifts wrong steps");
}
