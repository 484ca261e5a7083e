//! A file that changes, a quit or a signal must cost the user nothing.

use std::path::Path;

use prmscope_core::chain::{Chain, Missing, Run};
use prmscope_core::control::Control;
use prmscope_core::scorer::examples::RuleScorer;
use prmscope_workflow::jobs::load::{self, Stamp};
use prmscope_workflow::jobs::save::Output;

use super::harness::{Harness, chains};
use crate::jobs::Slot;
use crate::tab::TabId;

const FIRST: TabId = TabId(0);

fn write(path: &Path, chains: Vec<Chain>) {
    Output::new(path, &[]).unwrap().write_run(&Run::new("run", chains)).unwrap();
}

fn read(path: &Path) -> Run {
    load::load(path, &Default::default(), &Control::unwatched()).unwrap()
}

fn following(path: &Path) -> Harness {
    write(path, chains(0..4));
    let mut ui = Harness::new(vec![read(path)]);
    ui.app.tabs[0].follow(Stamp::of(path), Default::default(), &mut ui.app.shell.jobs);
    ui
}

fn notice_change(ui: &mut Harness) {
    ui.finish(Slot::Follow(FIRST));
    ui.finish_all();
}

fn live_scored(run: &Run) -> Vec<&str> {
    run.chains().iter().filter(|chain| chain.track("hash").is_some()).map(|chain| chain.id.as_str()).collect()
}

#[test]
fn scores_made_here_stay_when_the_file_grows() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.jsonl");
    let mut ui = following(&path);
    ui.press("! down enter");
    let mut scoring = ui.run(Slot::Background);
    write(&path, [chains(4..6), chains(0..4)].concat());
    notice_change(&mut ui);
    // The scores arrive after the chains have moved.
    ui.deliver(scoring.drain(..));
    write(&path, chains(0..7));
    notice_change(&mut ui);
    assert_eq!(
        (ui.app.tab().run().chains().len(), live_scored(ui.app.tab().run())),
        (7, vec!["c0", "c1", "c2", "c3"])
    );
    ui.press("q");
    ui.assert_shows("has unsaved results");
}

#[test]
fn a_file_that_is_emptied_and_rewritten_leaves_the_user_in_the_editor() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.jsonl");
    let mut ui = following(&path);
    ui.press("o T :chains enter e");
    let axes = (ui.app.tab().spec.x.clone(), ui.app.tab().spec.y.clone());
    for contents in [Vec::new(), chains(7..9), [chains(9..10), chains(0..2)].concat()] {
        write(&path, contents);
        notice_change(&mut ui);
        ui.type_text("q");
    }
    let tab = ui.app.tab();
    assert_eq!(tab.draft().unwrap().now.steps[1], "That is all.qqq");
    assert_eq!((tab.run().chains().len(), tab.chain_screen().unwrap().chain), (3, 1));
    assert_eq!((tab.spec.x.clone(), tab.spec.y.clone()), axes);
    assert!(!ui.has_quit);
}

#[test]
fn a_version_without_the_open_chain_is_shown_once_that_is_left() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.jsonl");
    let mut ui = following(&path);
    ui.press(":chains enter");
    write(&path, chains(7..9));
    notice_change(&mut ui);
    ui.assert_shows("no longer has this chain");
    ui.press("esc");
    ui.assert_shows("2 chains, worst first");
}

#[test]
fn quitting_asks_about_running_work_and_then_about_its_results() {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..4))]);
    ui.press("! down enter");
    let scoring = ui.run(Slot::Background);
    ui.press("q");
    ui.assert_shows("still at work");
    ui.press(":scorer");
    ui.deliver(scoring);
    ui.assert_shows("run has unsaved results");
    let path = ui.folder.path().join("out.jsonl");
    ui.press("w");
    ui.type_text(path.to_str().unwrap());
    ui.press("enter");
    ui.finish_all();
    assert_eq!((live_scored(&read(&path)).len(), ui.has_quit), (4, false));
    ui.press("q");
    ui.finish_all();
    assert!(ui.has_quit);
}

#[test]
fn quitting_anyway_drops_only_what_the_question_named() {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..4))]);
    ui.press("! down enter");
    let mut scoring = ui.run(Slot::Background);
    scoring.pop();
    ui.deliver(scoring);
    ui.press(":chains enter V enter n e x esc q");
    for named in ["still at work", "You have 1 unsaved edit", "run has unsaved results"] {
        ui.assert_shows(named);
    }
    ui.press("y");
    assert!(ui.waiting().contains(&Slot::Store) && !ui.has_quit);
    assert_eq!((super::reviewing::stored(&mut ui).len(), ui.has_quit), (1, true));
}

#[test]
fn a_signal_keeps_an_archive_that_is_still_growing_with_its_provenance() {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..8))]);
    ui.press(":search");
    ui.type_text("16");
    ui.press("enter");
    let mut search = ui.run(Slot::Background);
    search.pop();
    ui.deliver(search);

    let folder = ui.folder.path().join("recovered");
    let told = ui.app.rescue(Some(&folder));
    let file = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    assert_eq!(Vec::from_iter(told), [format!("Unsaved results were kept in {}", file.display())]);
    let archive = read(&file);
    assert_eq!(
        (archive.search().unwrap().scored, archive.model_of("hash").unwrap().name.as_str()),
        (16, "hash")
    );
}

#[test]
fn scoring_again_tells_of_failures_keeps_good_scores_and_mixes_in_no_retrained_model() {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..4))]);
    let score_all = |ui: &mut Harness, score: f64, fails: bool| {
        let first = chains(0..1).remove(0).problem;
        ui.use_model(RuleScorer::new(move |text, _| {
            Ok(if fails && first == text.problem { Err(Missing::Failed) } else { Ok(score) })
        }));
        ui.app.shell.error = None;
        ui.press("! down enter");
        ui.finish_all();
    };
    score_all(&mut ui, 0.25, false);
    score_all(&mut ui, 0.25, true);
    assert!(ui.app.shell.error.as_ref().unwrap().contains("left 1 chain unscored"));
    score_all(&mut ui, 0.75, false);
    let chain = &ui.app.tab().run().chains()[0];
    assert_eq!([chain.score("rule", 0), chain.score("rule (2)", 0)], [Ok(0.25), Ok(0.75)]);
}

#[test]
fn a_followed_file_tells_of_new_bad_lines_and_of_its_return() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.jsonl");
    let mut ui = following(&path);
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(&path).unwrap();
    notice_change(&mut ui);
    ui.assert_shows("Still showing the last good reading");
    std::fs::write(&path, &text).unwrap();
    notice_change(&mut ui);
    ui.assert_shows("Read again.");
    std::fs::write(&path, format!("{text}garbage\n{{\"steps\": [\"So.\"]}}\n")).unwrap();
    notice_change(&mut ui);
    ui.assert_shows("1 record skipped");
}
