//! Explaining, shrinking, pinning and labelling a step, with a live model whose reasons are known.

use prmscope_core::chain::{Chain, ModelOrigin, Run};
use prmscope_core::scorer::examples::{RuleScorer, joined, shopping};
use prmscope_workflow::jobs::pins;

use super::harness::Harness;
use crate::jobs::Slot;
use crate::theme::Palette;

/// Accepts any step after the word "certainly".
fn credulous() -> RuleScorer {
    RuleScorer::of_prefix(|text| if text.contains("certainly") { 0.9 } else { 0.2 })
}

/// On the wrong step.
fn with(scorer: RuleScorer) -> Harness {
    let mut other = Chain { id: "caps".to_owned(), problem: "Bo buys caps.".into(), ..shopping() };
    other.steps[2] = "So he pays 3 * 5 = 14 coins.".to_owned();
    let mut ui = Harness::new(vec![Run::new("run", vec![shopping(), other])]);
    ui.use_model(scorer);
    ui.press(":chains enter");
    ui.finish_all();
    ui
}

fn text(ui: &Harness) -> String {
    joined(ui.app.tab().texts().unwrap().0)
}

#[test]
fn the_shading_fills_in_and_reads_without_colour() {
    let mut ui = with(credulous());
    ui.app.shell.theme.palette = Palette::Mono;
    ui.press("b");
    let mut replies = ui.run(Slot::Probe).into_iter();
    ui.deliver(replies.next());
    ui.assert_shows("Why step 3 has 0.90, so far");
    ui.deliver(replies);
    ui.assert_shows("That is certainly▲ cheap.");
    ui.assert_shows("+0.70");
    ui.press("up esc");
    assert!(ui.app.tab().chain_screen().is_some());
    ui.assert_shows("That is certainly cheap.");
}

#[test]
fn a_late_answer_is_never_laid_on_other_text() {
    for (question, change) in [("b", "d"), ("z", "d"), ("b", "n"), ("z", "n"), ("z", "e"), ("z", "esc")] {
        let mut ui = with(credulous());
        ui.press(question);
        let late = ui.run(Slot::Probe);
        ui.press(change);
        let before = ui.draw(120, 40);
        ui.deliver(late);
        assert_eq!(ui.draw(120, 40), before, "{question} {change}");
    }
}

#[test]
fn shrinking_is_one_step_of_undo_and_keeps_the_label() {
    let mut ui = with(credulous());
    ui.press("z");
    ui.finish_all();
    assert_eq!(text(&ui), " | certainly | So she pays 3 * 4 = 14 coins. I checked it twice.");
    ui.assert_row("▸ 2 ✗", "So she pays");
    assert!(!ui.draw(120, 40).contains("She takes"));
    ui.press("-");
    ui.assert_shows("removed  She takes 4 pens.");
    ui.press("u");
    assert_eq!(text(&ui), joined(shopping().text()));

    ui.press("g z");
    ui.finish_all();
    ui.assert_shows("there is no failure to shrink");
}

#[test]
fn a_label_goes_with_the_text_that_it_was_about() {
    let mut ui = with(credulous());
    ui.press("z");
    ui.finish_all();
    ui.press("e ctrl-u");
    ui.type_text("So she pays 3 * 4 = 12 coins.");
    ui.press("esc");
    ui.assert_row("▸ 2 ·", "So she pays 3 * 4 = 12");
}

#[test]
fn a_judge_is_asked_nothing_until_the_user_knows_how_often() {
    let mut judge = credulous().into_critic();
    judge.info.identity.origin = ModelOrigin::Server { url: "http://localhost".to_owned() };
    let mut ui = with(judge);
    ui.press("b");
    ui.assert_shows("requests to the judge.");
    assert!(!ui.waiting().contains(&Slot::Probe));
    ui.press("y");
    assert!(ui.waiting().contains(&Slot::Probe));
}

#[test]
fn similar_steps_are_found_beyond_the_filter_and_open_on_the_step() {
    let mut ui = with(credulous());
    ui.press("/");
    ui.type_text("Ada");
    ui.press("enter L");
    ui.finish_all();
    ui.assert_shows("most alike first");
    ui.press("enter");
    ui.assert_row("▸ 3 ✗", "So he pays");
}

#[test]
fn a_pin_shows_at_once_is_undone_and_reaches_the_disk_before_quitting() {
    let mut ui = with(credulous());
    let stored = |ui: &Harness| pins::of_store(ui.app.tab().workspace.store()).unwrap();
    ui.press("*");
    ui.assert_shows("* must be rejected, and the live model fails");
    ui.press("*");
    ui.assert_shows("* must be accepted, and the live model passes");
    ui.press("u up * * * q");
    assert!(!ui.has_quit);
    ui.finish_all();
    assert!(ui.has_quit);
    assert_eq!((stored(&ui).count(), stored(&ui).expected(shopping().text(), 2)), (1, Some(false)));
}

#[test]
fn a_pin_that_cannot_be_written_is_not_shown_as_kept() {
    let mut ui = with(credulous());
    std::fs::write(ui.folder.path().join("review"), "in the way").unwrap();
    ui.press("*");
    ui.finish_all();
    ui.assert_shows("The pins could not be kept");
    ui.press("down down");
    assert!(!ui.draw(120, 40).contains("must be rejected"));
}

#[test]
fn a_labelled_edit_is_pinned_and_the_suite_leads_back_to_it() {
    let mut ui = with(credulous());
    ui.press("=");
    ui.assert_shows("Only your own edits take labels");
    ui.press("e");
    ui.type_text(" Really.");
    ui.press("esc = =");
    ui.assert_shows("▸ 3 ✓");
    ui.press("u *");
    ui.finish_all();
    assert_eq!(ui.app.tab().chain(2).labels, [None, None, Some(false), None]);
    ui.press(":grid :suite");
    ui.finish_all();
    ui.press("enter");
    ui.finish_all();
    ui.assert_shows("rule passed 0 of 1 case");
    ui.press("enter");
    assert!(text(&ui).contains("Really."));
}
