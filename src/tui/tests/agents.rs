//! Trajectories and long chains: reading them, finding one's way in them, and editing calls and results.

use anyhow::Result;
use prmscope_core::chain::examples::scored;
use prmscope_core::chain::{Chain, ChainText, Missing, Observation, Run, Trajectory, Turn};
use prmscope_core::control::Control;
use prmscope_core::scorer::examples::HashScorer;
use prmscope_core::scorer::{InputPiece, ModelInfo, Pass, Scorer};

use super::harness::Harness;

const RESULT: &str = r#"{"town":"Eastwick","code":"if x:\n  y"}"#;

fn agent() -> Chain {
    let mut chain = scored("a", ".-", &[0.9, 0.8]);
    chain.steps = vec![r#"search({"query": "mill 4"})"#.to_owned(), "It is in Weston.".to_owned()].into();
    chain.set_neutral(0);
    let turns = vec![
        Turn { speaker: None, observations: vec![Observation::of_tool("search", RESULT)] },
        Turn { speaker: Some("guide".to_owned()), observations: vec![Observation::of_user("Thank you.")] },
    ];
    chain.trajectory = Trajectory::new("Use search.".to_owned(), Vec::new(), turns);
    chain
}

fn opened(chain: Chain) -> Harness {
    let mut ui = Harness::new(vec![Run::new("run", vec![chain])]);
    ui.press(":chains enter g");
    ui
}

/// Of 275 steps, of which the 40th and the 200th are rejected, the latter most.
fn long() -> Chain {
    let mut scores = vec![0.9; 275];
    (scores[39], scores[199]) = (0.3, 0.1);
    let mut chain = scored("long", &".".repeat(275), &scores);
    chain.steps = (1..=275).map(|row| format!("Row {row} is full.\nAnd so on.")).collect();
    chain
}

fn selected(ui: &Harness) -> usize {
    ui.app.tab().chain_screen().unwrap().step + 1
}

fn live_scores(ui: &mut Harness) -> Vec<f64> {
    ui.finish_all();
    let scores = ui.app.shell.live.all_of(ui.app.tab().texts().unwrap().0).unwrap();
    scores.into_iter().map(Result::unwrap).collect()
}

#[test]
fn a_call_reads_as_one_and_its_result_opens_beneath_it() {
    let mut ui = opened(agent());
    ui.assert_row("1 ○", "assistant");
    for text in [r#"search(query: "mill 4")"#, r#"▹ search  {"town":"East"#, "guide", "Thank you."] {
        ui.assert_shows(text);
    }
    ui.press("right");
    ui.assert_shows(r#"  "town": "Eastwick","#);
    ui.assert_shows("    if x:  ");
    ui.press("left");
    ui.assert_shows("▹ search");
    ui.press(":system_prompt");
    ui.assert_shows("Use search.");
}

#[test]
fn the_blind_queue_names_speakers_and_opens_results_but_gives_no_score_away() {
    let mut ui = opened(agent());
    ui.press("R enter");
    ui.finish_all();
    assert!(ui.app.tab().chain_screen().unwrap().is_blind());
    ui.press("g right");
    ui.assert_shows("guide");
    ui.assert_shows(r#""town": "Eastwick""#);
    ui.press("_");
    ui.assert_shows("The scores are hidden.");
}

#[test]
fn an_edited_call_has_a_stale_result_until_it_is_typed_back() {
    let mut ui = opened(agent());
    let before = live_scores(&mut ui);
    ui.press("G e ! esc g e left left left backspace 5");
    ui.assert_shows(" stale ");
    assert_ne!(live_scores(&mut ui)[0], before[0]);
    ui.press("backspace 4");
    assert!(!ui.draw(120, 40).contains("stale"));
}

#[test]
fn an_edited_result_is_scored_shown_as_a_change_and_undone() {
    let mut ui = opened(agent());
    let before = live_scores(&mut ui);
    ui.press(":edit_result home");
    ui.press(&["right"; 9].join(" "));
    ui.type_text("West-");
    ui.press("esc");
    let after = live_scores(&mut ui);
    assert!(after[0] != before[0] && after[1] != before[1]);
    for text in ["▹ search edited", r#""town": "West-Eastwick""#, "change 1 of 1"] {
        ui.assert_shows(text);
    }
    ui.press("u");
    assert!(ui.app.tab().draft().is_none());
}

#[test]
fn keys_lead_to_the_next_rejection_the_lowest_score_a_number_and_a_text() {
    let mut ui = opened(long());
    for (keys, step) in
        [("}", 40), ("}", 200), ("}", 40), ("_", 200), ("| 1 7 enter", 17), ("| 9 9 9 enter", 17)]
    {
        ui.press(keys);
        assert_eq!(selected(&ui), step, "{keys}");
    }
    ui.assert_shows("This chain has only 275 steps.");
    ui.assert_shows("step  17 of 275");
    ui.press("\\");
    ui.type_text("ROW 27");
    ui.press("enter");
    ui.assert_shows("Match 1 of 7, in step 27.");
    ui.press("\\ enter");
    assert_eq!(selected(&ui), 270);
}

#[test]
fn text_deep_in_a_folded_result_is_found_and_brought_into_view() {
    let mut chain = agent();
    let rows = Vec::from_iter((0..500).map(|row| format!("row {row};")));
    chain.trajectory.change_turn(0, |turn| turn.observations[0].text = rows.join("\n"));
    let mut ui = opened(chain);
    ui.press("G \\");
    ui.type_text("row 321;");
    ui.press("enter");
    ui.assert_shows("row 322;");
    ui.press("down");
    ui.assert_shows("row 322;");
}

#[test]
fn the_strip_keeps_every_rejection_and_the_outline_has_a_row_for_a_step() {
    let mut ui = opened(long());
    let screen = ui.draw(80, 24);
    let strip = screen.lines().find(|row| row.contains("of 275")).unwrap();
    assert_eq!((strip.matches('▼').count(), strip.matches(['▁', '▂', '▃']).count()), (1, 2), "{strip}");
    let steps_shown = |ui: &mut Harness| ui.draw(80, 24).matches(" is full.").count();
    let whole = steps_shown(&mut ui);
    ui.press("^");
    assert!(steps_shown(&mut ui) > 2 * whole);
    ui.press("down down enter");
    assert_eq!((selected(&ui), steps_shown(&mut ui)), (3, whole));
}

#[test]
fn a_thought_is_set_apart_from_its_answer_over_several_steps() {
    let mut chain = scored("t", "..", &[0.9, 0.9]);
    chain.steps = vec!["<think>\nPerhaps 3.".to_owned(), "No, 4.\n</think>\nIt is 4.".to_owned()].into();
    let screen = opened(chain).draw(120, 40);
    for text in ["┊ thought", "┊ Perhaps 3.", "┊ No, 4.", "  answer", "  It is 4."] {
        assert_eq!(screen.matches(text).count(), 1, "{text}\n{screen}");
    }
    assert!(!screen.contains("think>"));
}

/// Its context holds three steps.
#[derive(Clone)]
struct Short(ModelInfo);

impl Scorer for Short {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    fn score(&mut self, text: ChainText<'_>, _: &Control) -> Result<Pass> {
        let score = |step| if step < 3 { Ok(0.77) } else { Err(Missing::PastContext) };
        Ok(Pass { scores: (0..text.steps.len()).map(score).collect(), ..Pass::default() })
    }

    fn input(&self, _: ChainText<'_>) -> Result<Vec<InputPiece>> {
        Ok(Vec::new())
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}

#[test]
fn the_window_is_offered_for_steps_past_the_context_and_marks_their_scores() {
    let mut chain = scored("w", ".....", &[0.9; 5]);
    chain.steps = (0..5).map(|step| format!("Part {step}.")).collect();
    let mut ui = Harness::new(vec![Run::new("run", vec![chain])]);
    ui.use_model(Short(HashScorer::default().info().clone()));
    ui.press(":chains enter");
    ui.finish_all();
    ui.assert_shows(":window scores past the context");
    ui.press(":window");
    assert_eq!(live_scores(&mut ui), [0.77; 5]);
    let screen = ui.draw(120, 40);
    assert!(screen.matches("scored in a window").count() == 2 && !screen.contains(":window"), "{screen}");
}

#[test]
fn the_window_says_when_no_step_needs_it() {
    let mut ui = opened(agent());
    ui.use_model(HashScorer::default());
    ui.press(":window");
    ui.assert_shows("no step here has been past the context");
}
