//! An edit against its parent, in the chain view and in the queue.

use prmscope_core::chain::examples::scored;
use prmscope_core::chain::{Chain, Check, Edit, Intent, Run};

use super::harness::Harness;
use crate::theme::Palette;

const SUM: &str = "She has 9 - 4 = 5 pens.";
const COST: &str = "They cost 5 * 3 = 15 coins.";
const FILLER: &str = "Let me stay organised here.";

fn chain(id: &str, steps: &[(&str, f64)]) -> Chain {
    let scores: Vec<f64> = steps.iter().map(|(_, score)| *score).collect();
    let steps = steps.iter().map(|(text, _)| text.to_string()).collect();
    Chain { problem: "How much do the pens that are left cost?".into(), steps, ..scored(id, "", &scores) }
}

fn run_of(parent: Chain, mut child: Chain) -> Run {
    child.edit = Some(Edit::new(&parent.id, "slip", Some(Intent::Break), Check::Unverified).into());
    Run::new("run", vec![parent, child])
}

/// In the chain view, or in the queue.
fn open(run: Run, in_queue: bool) -> Harness {
    let mut ui = Harness::new(vec![run]);
    ui.press("/");
    ui.type_text("kind=slip");
    ui.press(if in_queue { "enter :chains R" } else { "enter :chains enter" });
    assert_eq!(ui.app.tab().chain_screen().map(|screen| screen.queue.is_some()), Some(in_queue));
    ui
}

#[track_caller]
fn row_with(ui: &mut Harness, text: &str) -> String {
    ui.assert_shows(text);
    ui.draw(120, 40).lines().find(|row| row.contains(text)).unwrap().to_owned()
}

fn flipped() -> Run {
    run_of(
        chain("a", &[(SUM, 0.834), (COST, 0.3)]),
        chain("b", &[("She has 9 + 4 = 5 pens.", 0.826), (FILLER, 0.88)]),
    )
}

#[test]
fn one_key_cycles_the_layouts_and_a_sign_reads_with_and_without_colour() {
    for in_queue in [false, true] {
        let mut ui = open(flipped(), in_queue);
        ui.assert_shows("She has 9 - → + 4 = 5 pens.");
        ui.app.shell.theme.palette = Palette::Mono;
        ui.assert_shows("She has 9 «- → +» 4 = 5 pens.");
        ui.assert_shows(&format!("«removed: {COST}»"));
        ui.press("-");
        assert!(row_with(&mut ui, "She has 9 «-» 4").contains("│ She has 9 «+» 4"));
        ui.press("-");
        ui.assert_shows("She has 9 + 4 = 5 pens.");
        assert!(!ui.draw(120, 40).contains(COST));
        ui.press("-");
        ui.assert_shows("«- → +»");
    }
}

#[test]
fn a_filler_gets_no_gain_and_a_change_too_small_to_see_no_arrow() {
    let mut ui = open(flipped(), false);
    for (text, score) in [(FILLER, "0.88"), ("She has 9", "0.83")] {
        let row = row_with(&mut ui, text);
        assert!(row.contains(score) && !ui.draw(120, 40).contains("was 0."), "{row}");
    }
    let mut ui =
        open(run_of(chain("a", &[(SUM, 0.834)]), chain("b", &[("She has 9 + 4 = 5 pens.", 0.836)])), false);
    ui.assert_row("0.84", "She has 9");
    ui.assert_shows("▲ was 0.83");
    ui.assert_shows("arithmetic fails: 9 + 4 is 13");
    ui.assert_shows("wrong, yet accepted");
}

#[test]
fn a_moved_step_is_shown_once_with_its_own_earlier_score() {
    let parent = chain("a", &[(SUM, 0.9), (COST, 0.8), ("That is the answer.", 0.7)]);
    let mut ui =
        open(run_of(parent, chain("b", &[("That is the answer.", 0.2), (SUM, 0.9), (COST, 0.8)])), false);
    assert!(row_with(&mut ui, "That is the answer.").contains("0.20"));
    ui.assert_row("▼ was 0.70", "moved here from step 3");
    ui.assert_shows("change 1 of 1");
    assert_eq!(ui.draw(120, 40).matches("That is the answer.").count(), 1);
}

#[test]
fn a_long_problem_that_was_swapped_shows_the_start_of_both() {
    let (mut parent, mut child) = (chain("a", &[(SUM, 0.9)]), chain("b", &[(SUM, 0.9)]));
    parent.problem = "Ann counts her pens and pencils. ".repeat(40).into();
    child.problem = "Find the area of a square. ".repeat(40).into();
    let screen = open(run_of(parent, child), true).draw(80, 24);
    for text in ["before Ann counts her", "after  Find the area", "only the problem changed"] {
        assert!(screen.contains(text), "{screen}");
    }
}

#[test]
fn changes_are_counted_and_visited_and_the_steps_between_them_folded() {
    let texts: Vec<String> =
        (1..=12).map(|row| format!("Row {row} has {row} + 1 = {} seats.", row + 1)).collect();
    let parent = chain("a", &texts.iter().map(|text| (text.as_str(), 0.9)).collect::<Vec<_>>());
    let mut child = Chain { id: "b".to_owned(), ..parent.clone() };
    child.steps[0] += " Surely.";
    child.steps[10] = "Row 11 has 11 + 1 = 13 seats.".to_owned();
    for in_queue in [false, true] {
        let mut ui = open(run_of(parent.clone(), child.clone()), in_queue);
        let small = ui.draw(80, 24);
        assert!(small.contains("7 steps unchanged") && small.contains("F unfold"), "{small}");
        ui.assert_shows("Row 5");
        ui.press("F");
        ui.assert_shows("change 1 of 2");
        ui.assert_shows("7 steps unchanged, 3–9");
        assert!(!ui.draw(120, 40).contains("Row 5"));
        ui.press(".");
        ui.assert_shows("change 2 of 2");
        ui.assert_shows("▸ 11");
        ui.press("up up");
        ui.assert_shows("Row 5");
        ui.press(", F");
        ui.assert_shows("change 1 of 2");
        ui.assert_shows("Row 5");
        for (layout, (width, height)) in
            [(36, 10), (40, 12), (80, 24), (300, 90)].into_iter().flat_map(|size| [("-", size); 3])
        {
            ui.press(layout);
            assert!(!ui.draw(width, height).contains("too small"));
        }
    }
}
