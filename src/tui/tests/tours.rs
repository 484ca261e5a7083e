//! A tour is data: it starts no program, and each scene is the same however it was reached.

use prmscope_core::chain::Run;
use prmscope_core::control::Control;
use prmscope_report::page::Tone;
use prmscope_workflow::jobs::load;
use ratatui::style::Modifier;
use serde_json::json;

use super::harness::{Harness, chains};
use super::trying::WordBlind;
use crate::jobs::Slot;
use crate::theme::Palette;
use crate::tour::{self, Playing, Tour};

fn playing(runs: Vec<Run>, tour: &str) -> Harness {
    let mut ui = Harness::new(runs);
    ui.app.scratch = Some(ui.folder.path().join("review"));
    ui.app.tour = Some(Playing::new(Tour::parse(tour).unwrap(), false, &ui.app));
    ui.app.settle();
    ui
}

fn after(cues: &[&str]) -> Harness {
    let tour = format!("[[scene]]\ncaption = 'a'\ndo = {}", json!(cues));
    let mut ui = playing(vec![Run::new("run", chains(0..2))], &tour);
    ui.finish_all();
    ui
}

/// Once the scene is played, without the header's row that times the model. No cue may be refused on the way.
#[track_caller]
fn scene(ui: &mut Harness) -> String {
    while let Some(slot) = ui.waiting().into_iter().min_by_key(|&slot| slot == Slot::Tour) {
        ui.finish(slot);
        let refusal = ui.app.shell.notice.as_ref().filter(|notice| notice.tone == Tone::Warning);
        assert_eq!((refusal.map(|notice| &notice.text), &ui.app.shell.error), (None, &None));
    }
    let screen = ui.draw(100, 30);
    screen.lines().filter(|row| !row.contains(" Explore ")).collect::<Vec<_>>().join("\n")
}

fn samples() -> Vec<Run> {
    load::load_all(&load::sample_paths(), &Default::default(), &Control::unwatched()).unwrap()
}

/// Returns the scenes.
#[track_caller]
fn assert_every_way_is_alike(runs: Vec<Run>, tour: &str) -> Vec<String> {
    let (mut ui, mut scenes) = (playing(runs, tour), Vec::new());
    for number in 0..Tour::parse(tour).unwrap().scenes.len() {
        if number > 0 {
            ui.press("space");
        }
        scenes.push(scene(&mut ui));
    }
    for expected in scenes.iter().rev().skip(1) {
        ui.press("pageup");
        assert_eq!(&scene(&mut ui), expected, "backwards");
    }
    // The presenter changes all that they can, and then skips to the last scene.
    ui.press("esc esc i ] / ctrl-u x enter :chains :grid :next_run ctrl-n");
    ui.type_text(&" ".repeat(scenes.len() - 2));
    assert_eq!(Some(&scene(&mut ui)), scenes.last(), "after taking over");
    scenes
}

#[test]
fn the_demo_is_the_same_forwards_backwards_and_after_taking_over() {
    let scenes = assert_every_way_is_alike(samples(), tour::DEMO);
    assert!(scenes.iter().all(|scene| scene.lines().nth(2).unwrap().starts_with(" ━━ Tour")));
    assert!(scenes[4].contains("must be rejected") && !scenes[3].contains("must be rejected"));
}

#[test]
fn switches_verdicts_and_pins_of_later_scenes_are_undone_on_the_way_back() {
    let tour = r#"
        [[scene]]
        caption = "{cut}"
        do = ["chain:c0"]
        [[scene]]
        caption = "{cut}"
        do = ["raise_cut", "pin", "details"]
        [[scene]]
        caption = "{cut}"
        do = ["grid", "aggregation", "review", "open", "answer_3"]
        [[scene]]
        caption = "{cut}"
        do = ["answer_1", "agreement"]
    "#;
    let scenes = assert_every_way_is_alike(vec![Run::new("run", chains(0..4))], tour);
    assert!(scenes[1].contains("must be rejected") && scenes[2].contains("Review 2 of 4"));
}

#[test]
fn going_back_does_not_wait_for_a_page_that_it_only_passes() {
    let scene_of = |cue| format!("[[scene]]\ncaption = 'a'\ndo = ['{cue}']\n");
    let tour = ["findings", "chain:c0", "grid"].map(scene_of).concat();
    let mut ui = playing(vec![Run::new("run", chains(0..4))], &tour);
    ui.press("space space");
    scene(&mut ui);
    ui.press("pageup");
    ui.assert_shows("Playing the earlier scenes again");
    while ui.waiting().contains(&Slot::Tour) {
        ui.finish(Slot::Tour);
    }
    ui.assert_shows("There are 0 + 2");
}

#[test]
fn the_keys_of_a_stored_tour_mean_what_they_meant() {
    for (keys, expected) in [
        (&["key:M"][..], "[Metrics]"),
        (&["key:L", "key:enter", "key:3"], "no error"),
        (&["type:r", "key:enter", "key:space"], "Review 2 of 2"),
        (&["chain:c0", "key:o", "type:o1", "key:esc"], "o1"),
        (&["key:c", "type:0.85", "key:enter"], "cut 0.85"),
    ] {
        after(keys).assert_shows(expected);
    }
    let today = "version = 2\n[[scene]]\ncaption = 'a'\ndo = ['key:3']";
    assert!(scene(&mut playing(vec![Run::new("run", chains(0..2))], today)).contains("Your problem"));
}

/// That of 0.1 names two chains that the samples no longer have.
#[test]
fn the_tours_of_both_releases_play_to_their_end() {
    let first = include_str!("../../../tests/fixtures/tours/demo-0.1.toml");
    let first = first.replace("ages-348", "swimming-1").replace("ages-29", "beads-75");
    for tour in [&first, include_str!("../../../tests/fixtures/tours/demo-0.2.toml")] {
        let mut ui = playing(samples(), tour);
        ui.use_model(WordBlind::default());
        for _ in Tour::parse(tour).unwrap().scenes {
            scene(&mut ui);
            ui.press("space");
        }
        assert!(scene(&mut ui).contains("It is all yours"));
    }
}

#[test]
fn all_but_what_a_caption_speaks_of_is_dimmed() {
    let tour =
        "version = 2\n[[scene]]\ncaption = 'Look'\ndo = ['chain:c0']\nshow = ['step:2', 'text:cut {cut}']";
    let mut ui = playing(vec![Run::new("run", chains(0..2))], tour);
    ui.app.shell.theme.palette = Palette::Mono;
    scene(&mut ui);
    let is_dim = |ui: &mut Harness, words| ui.style_of(words).add_modifier.contains(Modifier::DIM);
    let words = ["Look", "That is all", "0.5", "There are", "Findings"];
    assert_eq!(words.map(|words| is_dim(&mut ui, words)), [false, false, false, true, true]);
    ui.press("j");
    assert!(!is_dim(&mut ui, "There are"));
}

#[test]
fn what_the_presenter_has_scored_outlasts_going_back() {
    let tour = "[[scene]]\ncaption = 'a'\n[[scene]]\ncaption = 'b'\ndo = ['run:run']";
    let mut ui = playing(vec![Run::new("run", chains(0..2))], tour);
    ui.press("! enter");
    ui.finish_all();
    ui.press("ctrl-n pageup space");
    ui.finish_all();
    assert_eq!(ui.app.tab().run().scorers().len(), 1);
    ui.press("q");
    ui.assert_shows("run has unsaved results");
}

#[test]
fn no_cue_reaches_the_editor_the_shell_or_the_clipboard_but_the_presenter_does() {
    for cues in [
        &["external_editor"][..],
        &["key:ctrl-g"],
        &["edit", "external_typing"],
        &["edit", "key:ctrl-g"],
        &["commands", "type:Edit the step in $EDITOR", "open"],
        &["suspend"],
        &["copy_step"],
    ] {
        let mut ui = after(&[&["chain:c0"], cues].concat());
        ui.assert_shows("A tour cannot");
        assert_eq!(ui.outings, 0, "{cues:?}");
        ui.press("ctrl-g");
        ui.finish_all();
        assert_eq!(ui.outings, 1, "{cues:?}");
    }
}

#[test]
fn no_cue_writes_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("profile");
    after(&["export", "open", &format!("type:{}", path.display()), "open"])
        .assert_shows("cannot write files");
    assert!(!path.exists());
}

#[test]
fn what_the_presenter_has_scored_is_asked_about_and_rescued_but_their_edits_are_not() {
    let mut ui = after(&["chain:c0", "edit", "type:x", "finish_editing"]);
    ui.press("! enter");
    ui.finish_all();
    ui.press("q");
    let screen = ui.draw(120, 40);
    assert!(screen.contains("run has unsaved results") && !screen.contains("unsaved edit."), "{screen}");
    let told = Vec::from_iter(ui.app.rescue(Some(&ui.folder.path().join("recovered"))));
    assert!(told.len() == 1 && told[0].starts_with("Unsaved results were kept"), "{told:?}");
}
