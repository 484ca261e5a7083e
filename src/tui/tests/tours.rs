//! A tour is data: it starts no program, and leaves nothing behind that would.

use prmscope_core::chain::Run;
use serde_json::json;

use super::harness::{Harness, chains};
use crate::tour::{Playing, Tour};

fn after(cues: &[&str]) -> Harness {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..2))]);
    let tour = Tour::parse(&format!("[[scene]]\ncaption = 'a'\ndo = {}", json!(cues))).unwrap();
    ui.app.tour = Some(Playing::new(tour, false));
    ui.app.settle();
    ui.finish_all();
    ui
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
