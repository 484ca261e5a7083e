//! Doubts, choosing fields, and what judges and whole-chain scorers leave on a chain.

use std::path::Path;

use prmscope_core::chain::{CRITIQUE, FieldSummary, Missing, Run, Track};
use prmscope_core::control::Control;
use prmscope_workflow::jobs::load::{self, ReadOptions};
use prmscope_workflow::jobs::origin::{self, Opened, Origin};
use serde_json::{Value, json};

use super::harness::{Harness, chains};
use crate::command::Command;
use crate::jobs::{Effect, Slot};
use crate::keys::GlobalAction;
use crate::tab::TabId;

const PREVIEW: Slot = Slot::Screen(TabId(0), 1);

fn fields() -> Vec<FieldSummary> {
    let field = |path: &str| FieldSummary { path: path.to_owned(), shape: "list", example: "[".to_owned() };
    ["steps", "draft", "labels", "second"].map(field).into()
}

/// Its fields and its doubt are given here, so that the tests do not depend on what the reader doubts.
fn doubted(folder: &Path) -> (Run, Origin) {
    let record = |id: usize| {
        let record = json!({
            "id": id, "problem": format!("Add {id}."), "steps": ["Add them.", "It is 5."], "scores": [0.9, 0.8],
            "draft": ["Guess.", "It is 6."], "labels": [true, false], "second": [false, false],
        });
        format!("{record}\n")
    };
    let path = folder.join("run.jsonl");
    std::fs::write(&path, (0..3).map(record).collect::<String>()).unwrap();
    let options = ReadOptions { choices_file: Some(folder.join("choices.json")), ..ReadOptions::default() };
    let Some(Opened::Run(mut run, Some(origin))) =
        origin::open_all(&[path], &options, &Control::unwatched()).unwrap().pop()
    else {
        panic!("the file must open")
    };
    (run.reading.fields, run.reading.doubts) = (fields(), vec!["`draft` may be the steps".to_owned()]);
    (*run, origin)
}

fn opened(run: Run, origin: &Origin) -> Harness {
    let mut ui = Harness::new(vec![run]);
    ui.app.tabs[0].reading.origin = Some(origin.clone());
    ui.app.tabs[0].offer_fields(&mut ui.app.shell);
    ui.app.settle();
    ui
}

fn reopened(origin: &Origin) -> Run {
    load::load(&origin.path, &origin.options, &Control::unwatched()).unwrap()
}

#[test]
fn escape_changes_nothing_and_the_doubt_stays_until_it_is_looked_at() {
    let folder = tempfile::tempdir().unwrap();
    let (run, origin) = doubted(folder.path());
    let mut ui = opened(run, &origin);
    ui.assert_shows("First chain");
    ui.press("left esc :chains enter");
    ui.finish_all();
    ui.assert_shows("Doubt: `draft` may be the steps");
    ui.assert_shows("Add them.");
    ui.press(":about");
    ui.assert_shows("doubt: `draft` may be the steps");
    ui.press("esc");
    assert!(!ui.draw(120, 40).contains("may be the steps"));
    assert!(!reopened(&origin).is_choice_kept);
}

#[test]
fn the_first_chain_follows_the_latest_choice_and_accepting_keeps_it() {
    let folder = tempfile::tempdir().unwrap();
    let (run, origin) = doubted(folder.path());
    let mut ui = opened(run, &origin);
    ui.press("right right");
    let late = ui.run(PREVIEW);
    ui.press("enter d r a f t enter");
    ui.assert_shows("reading…");
    ui.finish(PREVIEW);
    ui.deliver(late);
    ui.assert_shows("It is 6.");
    assert_eq!(ui.app.tab().chain(0).steps[0], "Add them.");

    ui.press("ctrl-s");
    ui.finish_all();
    assert_eq!(ui.app.tab().chain(0).steps[0], "Guess.");
    ui.press(":copy_command");
    let is_copied =
        |effect: &Effect| matches!(effect, Effect::Copy(it) if it.ends_with("--map='steps=draft'"));
    assert!(ui.app.shell.jobs.effects.iter().any(is_copied));

    let mut again = reopened(&origin);
    assert_eq!(again.chains()[0].steps[0], "Guess.");
    (again.reading.fields, again.reading.doubts) = (fields(), vec!["still".to_owned()]);
    assert!(opened(again, &origin).app.tab().stack.is_empty());
}

#[test]
fn scores_verdicts_and_edits_outlive_another_reading() {
    let folder = tempfile::tempdir().unwrap();
    let (run, origin) = doubted(folder.path());
    let mut ui = opened(run, &origin);
    ui.press("esc ! down enter");
    ui.finish_all();
    ui.press(":chains enter V enter e x ctrl-s");
    ui.finish_all();
    ui.press("e z esc :about e down down down enter s e c o n d enter ctrl-s");
    ui.finish_all();
    let tab = ui.app.tab();
    assert_eq!(tab.chain(1).labels[0], Some(false));
    assert_eq!(tab.run().chains().len(), 4);
    assert!(tab.chain(1).track("hash").is_some() && tab.has_unsaved_results());
    assert_eq!(tab.workspace.verdicts().by_text().count(), 1);
    assert!(tab.drafts.values().any(|draft| draft.is_unsaved()));
}

/// A tab on the first two of `records`, while the rest is being read.
fn opened_on_start(folder: &Path, records: &[Value]) -> Harness {
    let (_, origin) = doubted(folder);
    std::fs::write(&origin.path, String::from_iter(records.iter().map(|it| format!("{it}\n")))).unwrap();
    let options = ReadOptions { limit: Some(2), ..ReadOptions::default() };
    let mut ui = opened(load::load(&origin.path, &options, &Control::unwatched()).unwrap(), &origin);
    ui.app.tabs[0].reading.is_partial = true;
    ui.app.tabs[0].read_the_rest(&mut ui.app.shell.jobs);
    ui
}

fn rollout(number: usize, scores: &[f64]) -> Value {
    let steps = [format!("Add {number}."), "It is 5.".to_owned()];
    json!({"problem": format!("Sum {number}?"), "steps": steps, "labels": [true, false], "scores": scores})
}

#[test]
fn the_start_of_a_file_is_marked_as_partial_and_what_is_done_on_it_stays() {
    let folder = tempfile::tempdir().unwrap();
    let mut ui = opened_on_start(folder.path(), &Vec::from_iter((0..9).map(|it| rollout(it, &[0.9, 0.8]))));
    ui.assert_shows("Partial: only the first 2 chains. The file is being read.");
    assert_eq!(ui.app.why_not(GlobalAction::Export.into()), Some("The file is not yet read to its end."));
    ui.press(":chains enter V enter e x");
    ui.finish_all();
    assert!(!ui.draw(120, 40).contains("Partial"));
    assert_eq!(ui.app.why_not(GlobalAction::Export.into()), None);
    let tab = ui.app.tab();
    assert_eq!((tab.run().chains().len(), tab.workspace.verdicts().by_text().count()), (9, 1));
    assert_eq!(tab.draft().unwrap().now.steps[1], "It is 5.x");
}

#[test]
fn a_doubt_that_only_the_rest_of_a_file_raises_takes_the_figures_of_its_start_away() {
    let folder = tempfile::tempdir().unwrap();
    let scores = |number: usize| &[0.9, 0.8, 0.7][..if number < 2 { 2 } else { 3 }];
    let mut ui = opened_on_start(folder.path(), &Vec::from_iter((0..9).map(|it| rollout(it, scores(it)))));
    ui.press(":chains enter e x");
    ui.finish_all();
    ui.assert_shows("Reading 1 of");
    assert!(ui.app.tab().run().chains().is_empty());
    ui.press("esc");
    ui.finish_all();
    ui.assert_shows("Not read");
    ui.press("q");
    ui.assert_shows("You have 1 unsaved edit.");
}

#[test]
fn a_file_that_is_rewritten_under_its_steps_is_read_again() {
    let folder = tempfile::tempdir().unwrap();
    let (_, mut origin) = doubted(folder.path());
    let long =
        |number: usize| format!("{}\n", rollout(number, &[0.9, 0.3])).replace("Add", &"Add".repeat(500));
    let text = String::from_iter((0..200).map(long));
    std::fs::write(&origin.path, &text).unwrap();
    origin.options.leaves_text_above = Some(0);
    let mut ui = opened(reopened(&origin), &origin);
    std::fs::write(&origin.path, text.replace("It is 5.", "It is 7.")).unwrap();
    ui.press(":chains end down");
    ui.draw(120, 40);
    ui.app.settle();
    ui.assert_shows("run.jsonl was rewritten or removed");
    ui.press("esc");
    ui.assert_shows("Outdated: the file has changed.");
    ui.finish_all();
    ui.assert_shows("It is 7.");
    assert!(!ui.draw(120, 40).contains("Outdated"));
}

#[test]
fn a_file_in_doubt_shows_each_reading_and_leaving_it_unread_quits() {
    for (keys, has_quit) in [("down enter", false), ("esc", true)] {
        let folder = tempfile::tempdir().unwrap();
        let (_, origin) = doubted(folder.path());
        let record = json!({ "steps": ["Add.", "Halve.", "It is 6."], "first_error": 1 });
        std::fs::write(&origin.path, record.to_string()).unwrap();
        let opened =
            origin::open_all(std::slice::from_ref(&origin.path), &origin.options, &Control::unwatched());
        let Some(Opened::Refused(refusal, _)) = opened.unwrap().pop() else { panic!("it must ask") };
        let mut ui = Harness::new(vec![origin.empty_run()]);
        let tab = &mut ui.app.tabs[0];
        (tab.reading.refusal, tab.reading.origin) = (Some(refusal), Some(origin.clone()));
        tab.offer_fields(&mut ui.app.shell);
        ui.app.settle();
        for part in ["from 0 or from 1", "Reading 2 of 2", "1 chain, 3 steps", "✗ Halve."] {
            ui.assert_shows(part);
        }
        ui.press(keys);
        ui.finish_all();
        assert_eq!((ui.has_quit, ui.app.only_refusal().is_some()), (has_quit, has_quit));
        if !has_quit {
            assert_eq!(
                [ui.app.tab().chain(0).labels[0], reopened(&origin).chains()[0].labels[0]],
                [Some(false); 2]
            );
        }
    }
}

#[test]
fn a_jq_filter_is_typed_tried_copied_and_kept_for_like_files() {
    let folder = tempfile::tempdir().unwrap();
    let [path, like] = ["one.jsonl", "like.jsonl"].map(|name| folder.path().join(name));
    std::fs::write(&path, r#"{"zip": "a|b"}"#).unwrap();
    std::fs::write(&like, r#"{"zip": "c|d"}"#).unwrap();
    let options =
        ReadOptions { choices_file: Some(folder.path().join("choices.json")), ..ReadOptions::default() };
    let opened = origin::open_all(&[path], &options, &Control::unwatched());
    let Some(Opened::Refused(mut refusal, origin)) = opened.unwrap().pop() else { panic!("it has no steps") };
    refusal.readings.clear();
    let mut ui = Harness::new(vec![origin.empty_run()]);
    let tab = &mut ui.app.tabs[0];
    (tab.reading.refusal, tab.reading.origin) = (Some(refusal), Some(origin));
    tab.offer_fields(&mut ui.app.shell);
    ui.app.settle();
    ui.press(&["down"; 10].join(" "));
    ui.assert_shows("for any other shape");

    ui.press("enter");
    ui.type_text("until(false; .");
    ui.press("enter");
    ui.assert_shows("expected closing parenthesis");
    ui.type_text(")");
    ui.press("enter");
    ui.finish_all();
    ui.assert_shows("the jq filter was stopped at its column 7");

    ui.press("d enter");
    ui.type_text(r#"{steps: (.zip / "|")}"#);
    ui.press("enter");
    ui.finish_all();
    ui.press("ctrl-s");
    ui.finish_all();
    assert_eq!(ui.app.tab().chain(0).steps, ["a", "b"]);
    ui.press(":copy_command");
    let is_copied = |effect: &Effect| matches!(effect, Effect::Copy(it) if it.ends_with(r#"--jq='{steps: (.zip / "|")}'"#));
    assert!(ui.app.shell.jobs.effects.iter().any(is_copied));
    assert_eq!(load::load(&like, &options, &Control::unwatched()).unwrap().chains()[0].steps, ["c", "d"]);
}

#[test]
fn a_folder_of_unlike_results_opens_a_tab_for_each_and_each_is_read_again_as_itself() {
    let folder = tempfile::tempdir().unwrap();
    for (name, score) in [("new.jsonl", 0.25), ("old.jsonl", 0.75)] {
        std::fs::write(folder.path().join(name), json!({"steps": ["a"], "scores": [score]}).to_string())
            .unwrap();
    }
    let mut ui = Harness::new(vec![Run::new("run", chains(0..1))]);
    ui.app.shell.then(Command::OpenRun(folder.path().to_owned()));
    ui.app.settle();
    ui.finish_all();
    assert!(ui.app.tabs.iter().map(|tab| &tab.run().name).eq(["run", "new.jsonl", "old.jsonl"]));
    let again = ui.app.tabs[2].reading.origin.as_ref().unwrap().read_growing(&Control::unwatched()).unwrap();
    assert_eq!(again.chains()[0].score("scores", 0), Ok(0.75));
}

#[test]
fn the_encoding_of_a_file_is_chosen_from_a_list_and_remembered() {
    let folder = tempfile::tempdir().unwrap();
    let (_, origin) = doubted(folder.path());
    std::fs::write(&origin.path, b"{\"steps\": [\"\xd6\xd0\"]}").unwrap();
    let opened = origin::open_all(std::slice::from_ref(&origin.path), &origin.options, &Control::unwatched());
    let Some(Opened::Refused(refusal, _)) = opened.unwrap().pop() else { panic!("nothing is guessed") };
    let mut ui = Harness::new(vec![origin.empty_run()]);
    let tab = &mut ui.app.tabs[0];
    (tab.reading.refusal, tab.reading.origin) = (Some(refusal), Some(origin.clone()));
    tab.offer_fields(&mut ui.app.shell);
    ui.app.settle();
    ui.assert_shows("Choose its encoding");
    ui.press("right");
    ui.finish_all();
    ui.press("ctrl-s");
    ui.finish_all();
    assert_eq!(ui.app.tab().chain(0).steps, ["中"]);
    assert_eq!(reopened(&origin).choice.flags(), ["--encoding=gb18030"]);
}

#[test]
fn a_critique_is_folded_can_be_read_to_its_end_and_is_hidden_from_a_blind_review() {
    let mut chains = chains(0..1);
    let critique: String = (1..=90).map(|line| format!("Objection {line}.\n")).collect();
    chains[0].fields.insert(CRITIQUE, critique.into());
    let mut ui = Harness::new(vec![Run::new("run", chains)]);
    ui.press(":chains enter");
    assert_eq!(ui.draw(120, 40).matches("Objection 1.").count(), 1);
    ui.assert_shows("W shows");
    ui.press("W");
    assert!(!ui.draw(120, 40).contains("Objection 90."));
    ui.press("G");
    ui.assert_shows("Objection 90.");
    ui.press("esc R");
    ui.assert_shows("blind");
    ui.press("W");
    assert!(!ui.draw(120, 40).contains("Objection"));
}

#[test]
fn a_score_of_the_whole_chain_is_shown_once_and_silence_is_no_rejection() {
    let mut chains = chains(0..1);
    chains[0].tracks = vec![
        Track::of_whole_chain("outcome", Ok(0.37)),
        Track::new("judge", vec![Ok(1.0), Err(Missing::NotJudged)]),
    ];
    let mut ui = Harness::new(vec![Run::new("run", chains)]);
    ui.press(":chains");
    ui.assert_shows("0.37  ·✗");
    ui.press("enter");
    ui.assert_row("chain score", "outcome 0.37");
    ui.app.shell.shows_details = true;
    ui.assert_shows("whole chain 0.37");
    ui.assert_shows(" judged");
}

#[test]
fn a_cell_is_chosen_one_axis_at_a_time() {
    use crate::screens::fields::{FieldSetting, FieldsScreen};

    let folder = tempfile::tempdir().unwrap();
    let (run, origin) = doubted(folder.path());
    let mut screen = FieldsScreen::of_run(&run, origin);
    for axis in ["depth", "style", "style"] {
        screen.set(FieldSetting::FurtherAxis(load::Role::Cell, axis.to_owned()));
    }
    assert_eq!(screen.choice.map, ["cell=depth,style"]);
}
