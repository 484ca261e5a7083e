//! Above 8,000 chains every figure comes from a job, so replies can be late and out of order.

use prmscope_core::chain::Run;

use super::harness::{Harness, chains};
use crate::jobs::Slot;
use crate::tab::TabId;

const FIRST: TabId = TabId(0);

fn large() -> Run {
    Run::new("large", chains(0..8_200))
}

#[test]
fn each_tab_gets_its_own_page() {
    let mut ui = Harness::new(vec![large(), Run::new("small", chains(0..10))]);
    ui.press(":metrics :next_run :metrics :next_run");
    ui.assert_shows("Working it out…");
    ui.finish_all();
    ui.assert_shows("4,100");
    ui.press(":next_run");
    ui.assert_shows("prm at cut 0.5");
}

#[test]
fn figures_for_an_earlier_cut_are_dropped_however_late_they_come() {
    let mut ui = Harness::new(vec![large()]);
    ui.press("]");
    let late = ui.run(Slot::Figures(FIRST));
    ui.press("o c");
    ui.type_text("0.85");
    ui.press("enter");
    ui.assert_shows("updating…");
    ui.finish(Slot::Figures(FIRST));
    ui.deliver(late);
    assert_eq!((ui.app.tab().view().grading.cut, ui.app.tab().heatmap().whole.value), (0.85, Some(0.0)));
}

#[test]
fn a_page_never_shows_the_reply_for_the_page_that_it_replaced() {
    let mut ui = Harness::new(vec![large()]);
    ui.press(":metrics");
    let metrics = ui.run(Slot::Screen(FIRST, 1));
    ui.press("tab");
    ui.deliver(metrics);
    ui.assert_shows("Working it out…");
}

#[test]
fn keys_typed_ahead_wait_for_what_they_are_meant_for() {
    let mut ui = Harness::new(vec![large()]);
    ui.press("enter enter e");
    ui.type_text(" q1");
    assert!(ui.app.tab().stack.is_empty());
    ui.finish(Slot::Answer);
    assert_eq!(ui.app.tab().draft().unwrap().now.steps[1], "That is all. q1");
    assert!(!ui.has_quit && ui.app.tab().workspace.verdicts().is_empty());
}

#[test]
fn a_saved_edit_is_on_screen_and_can_be_judged_before_the_figures_have_it() {
    let mut ui = Harness::new(vec![large()]);
    ui.press(":chains enter e");
    ui.type_text("!");
    ui.finish_all();
    ui.press("ctrl-s V down enter");
    assert_eq!((ui.app.tab().run().chains().len(), ui.app.tab().view().run.chains().len()), (8_201, 8_200));
    ui.assert_shows("manual of c0");
    ui.assert_shows("meaning broken");
    ui.press("w");
    ui.finish(Slot::Answer);
    ui.assert_shows("1 edit");
    ui.finish_all();
    assert_eq!(ui.app.tab().view().chains.len(), 8_201);
}

#[test]
fn every_key_that_passes_over_the_run_gives_what_it_gives_on_a_small_one() {
    for (keys, shown) in [
        ("x", "Columns"),
        ("m", "Wrong steps accepted"),
        (":cut_for_false_alarms", "Cut 0.8"),
        ("R", "everything in view"),
        ("!", "Score with hash"),
        (":search", "correct chains under min"),
        (":chains O O", "by id"),
        (":chains R", "Review 1 of"),
        ("2", "Not searched"),
        (":ranking", "no other scorer or run"),
        (":suite", "the labelled steps in view"),
        (":chains enter L", "most alike first"),
    ] {
        for run in [large(), Run::new("small", chains(0..10))] {
            let mut ui = Harness::new(vec![run]);
            ui.press(keys);
            ui.finish_all();
            ui.assert_shows(shown);
        }
    }
}

#[test]
fn a_large_suite_counts_every_case_and_lists_the_first() {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..200))]);
    for key in [":suite", "enter"] {
        ui.press(key);
        ui.finish_all();
    }
    ui.assert_shows("of 400 cases");
    ui.press("G");
    ui.assert_shows("And 100 more cases");
}
