//! Giving verdicts: what is blind, what the screen says was recorded, and a team's own task.

use prmscope_core::chain::{Answer, Run, Verdict};
use prmscope_review::{SeenLog, Store};

use super::harness::{Harness, chains};
use crate::tab::command_line::Opening;

const TASK: &str = r#"
version = 1
guidelines = "Units count."
hide_labels = true

[[label.answers]]
name = "a slip"
counts_as = "other_step"
meaning = "Point to it."
reasons = { q = "quantity", u = "units" }

[[label.answers]]
name = "sound"
counts_as = "no_error"
"#;

pub fn run(count: usize) -> Vec<Run> {
    vec![Run::new("run", chains(0..count))]
}

pub fn reopened(mut ui: Harness, runs: Vec<Run>, annotator: &str) -> Harness {
    ui.finish_all();
    let mut ui = Harness::in_folder(runs, ui.folder);
    annotator.clone_into(&mut ui.app.shell.reviewer.name);
    ui
}

fn with_task(runs: Vec<Run>, task: &str) -> Harness {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("review")).unwrap();
    std::fs::write(folder.path().join("review/task.toml"), task).unwrap();
    Harness::in_folder(runs, folder)
}

/// Those on the disk that say something, in the order in which they were last changed.
pub fn stored(ui: &mut Harness) -> Vec<Verdict> {
    ui.finish_all();
    let contents = Store::in_folder(&ui.folder.path().join("review")).read();
    let mut verdicts: Vec<Verdict> = contents.verdicts.by_text().flatten().cloned().collect();
    verdicts.retain(|verdict| !verdict.is_blank());
    verdicts.sort_by_key(|verdict| verdict.time.clone());
    verdicts
}

fn blindness(ui: &mut Harness) -> Vec<bool> {
    stored(ui).iter().map(|verdict| verdict.blind).collect()
}

fn chain_on_screen(ui: &Harness) -> usize {
    ui.app.tab().chain_screen().unwrap().chain
}

#[test]
fn a_verdict_is_blind_only_if_its_own_item_was_never_shown_with_scores() {
    for (keys, expected) in [
        ("1 1", [true, true]),
        ("B B 1 1", [false, true]),
        ("B n B N 1 1", [false, false]),
        ("1 B N B 3 1", [false, false]),
        ("1 N B B u 1 1", [false, true]),
    ] {
        let mut ui = Harness::new(run(2));
        ui.press("R enter");
        ui.press(keys);
        assert_eq!(blindness(&mut ui), expected, "{keys}");
    }
}

#[test]
fn the_chain_view_a_list_the_grid_and_another_tab_all_count_as_seeing() {
    for (before, is_drawn) in [
        (":chains enter :grid", false),
        (":chains", true),
        (":grid", true),
        (":next_run :chains enter :next_run", false),
    ] {
        let mut ui = Harness::new([run(1), run(1)].concat());
        ui.press(before);
        if is_drawn {
            ui.draw(120, 40);
        }
        ui.press(":grid R enter");
        ui.assert_shows("you have seen this item's scores");
        ui.press("1");
        assert_eq!(blindness(&mut ui), [false], "{before}");
    }
    let mut ui = Harness::new(run(2));
    ui.press("R enter 1 :agreement");
    ui.draw(120, 40);
    ui.finish_all();
    ui.assert_shows("pending");
    ui.press("backtab enter 1");
    assert_eq!(blindness(&mut ui), [true, true], "a count of one names no chain");

    let mut ui = Harness::new(run(60));
    ui.press(":chains");
    ui.draw(80, 15);
    ui.press("R");
    ui.type_text(&"1".repeat(60));
    assert_eq!(blindness(&mut ui).iter().filter(|&&is_blind| !is_blind).count(), 7);
}

#[test]
fn having_seen_an_item_outlives_the_process_and_mere_browsing_starts_no_review() {
    let mut ui = Harness::new(run(2));
    ui.press(":chains enter");
    ui.draw(120, 40);
    ui.finish_all();
    assert!(!ui.folder.path().join("review").exists());

    for (first_day, expected) in
        [("B", [false, true]), ("1 N B u", [false, true]), ("1 :chains enter n", [true, false])]
    {
        let mut ui = Harness::new(run(2));
        ui.press("R enter");
        ui.press(first_day);
        let mut ui = reopened(ui, run(2), "");
        ui.press("R enter 1 1");
        assert_eq!(blindness(&mut ui), expected, "{first_day}");
    }
}

#[test]
fn what_was_seen_on_an_earlier_day_is_not_blind_however_it_was_seen() {
    let day = |data: &tempfile::TempDir, annotator: &str, keys: &str| {
        let mut ui = Harness::new(run(1));
        ui.app.shell.reviewer.remember_in(SeenLog::of(annotator, data.path())).unwrap();
        ui.press(keys);
        ui.draw(120, 40);
        blindness(&mut ui)
    };
    for first_day in [":chains", ":chains enter", "R enter 1 N B"] {
        let data = tempfile::tempdir().unwrap();
        day(&data, "x", first_day);
        assert_eq!(
            [day(&data, "x", "R enter 1"), day(&data, "y", "R enter 1")],
            [[false], [true]],
            "{first_day}"
        );
    }
}

#[test]
fn a_sighting_never_overrules_an_answer_that_was_given_elsewhere() {
    let mut here = Harness::new(run(1));
    let mut elsewhere = Harness::new(run(1));
    elsewhere.press("R enter 1");
    elsewhere.finish_all();
    here.press("R enter B");
    here.finish_all();
    let file = std::fs::read_dir(elsewhere.folder.path().join("review")).unwrap().next().unwrap().unwrap();
    std::fs::copy(file.path(), here.folder.path().join("review/copy.jsonl")).unwrap();
    assert_eq!(blindness(&mut here), [true]);
}

#[test]
fn a_verdict_outside_the_queue_says_what_it_did_and_is_undone_there_or_on_a_later_day() {
    let mut ui = Harness::new(run(4));
    // The discarded edit is in the history of undo too.
    ui.press(":chains enter e ! esc X V down down enter");
    ui.assert_shows("Verdict recorded: the figures now leave this chain out");
    ui.assert_shows("u undoes it");
    assert_eq!(ui.app.tab().view().chains.len(), 3);
    ui.press("u");
    assert_eq!((ui.app.tab().view().chains.len(), stored(&mut ui).len()), (4, 0));

    ui.press("V down down enter");
    let chain = chain_on_screen(&ui);
    let mut ui = reopened(ui, run(4), "");
    ui.app.open(Opening::Page(crate::places::PageId::Grid), Some(chain));
    ui.app.settle();
    ui.assert_shows("V changes it");
    ui.press("V end enter");
    assert_eq!((ui.app.tab().view().chains.len(), stored(&mut ui).len()), (4, 0));
}

#[test]
fn a_note_and_tags_follow_their_answer_and_saved_counts_items() {
    let mut ui = Harness::new(run(3));
    ui.press("R enter");
    let first = format!("c{}", chain_on_screen(&ui));
    ui.press("4 '");
    ui.assert_shows("Note on item 1:");
    ui.type_text("odd");
    ui.press("enter @");
    ui.type_text("#units, late");
    ui.press("enter");
    ui.finish_all();
    for shown in ["Recorded for item 1: unclear #units #late  odd", "Review 2 of 3", " 1/3", "1 saved"] {
        ui.assert_shows(shown);
    }
    ui.press("# u tab enter");
    let verdicts = stored(&mut ui);
    assert_eq!((&verdicts[0].id, verdicts[0].note.as_str()), (&first, "odd"));
    assert_eq!((verdicts[1].answer, &verdicts[1].tags[..]), (None, &["units".to_owned()][..]));
    ui.press("u");
    ui.finish_all();
    ui.assert_shows("1 saved");
}

#[test]
fn skipped_items_come_round_again_and_one_digit_too_many_changes_nothing() {
    let mut ui = Harness::new(run(3));
    ui.press("R enter n 1 1");
    ui.assert_shows("Back to the 1 that you skipped");
    ui.press("1 4");
    ui.assert_shows("Done: 3 items answered.");
    assert!(stored(&mut ui).iter().all(|verdict| verdict.answer == Some(Answer::LabelRight)));
    ui.press("N 4");
    assert_eq!(stored(&mut ui)[2].answer, Some(Answer::Unclear));
}

#[test]
fn a_reason_takes_one_key_whatever_else_it_means_and_is_undone_with_its_answer() {
    let mut ui = with_task(run(3), TASK);
    ui.press("R enter");
    ui.assert_shows("Where is the first error, if any?  1 a slip  2 sound");
    ui.press("3");
    ui.assert_shows("There are 2 answers.");
    ui.press("1 enter");
    ui.assert_shows("Why?  q quantity  u units  Enter no reason");
    assert!(!ui.draw(120, 40).contains("u undo"));
    ui.press("q");
    ui.assert_shows("Recorded for item 1: a slip, step 1 (quantity)");
    assert_eq!((stored(&mut ui)[0].reason.as_deref(), ui.has_quit), (Some("quantity"), false));
    ui.press("u");
    assert_eq!(stored(&mut ui), []);
}

#[test]
fn with_hidden_labels_no_screen_of_the_queue_depends_on_the_label() {
    let screens = |labels: [bool; 2]| {
        let mut chains = chains(0..1);
        chains[0].labels = labels.map(Some).into();
        chains[0].fields.insert("gold", labels[1].into());
        let mut ui = with_task(vec![Run::new("run", chains)], TASK);
        ui.press("R enter");
        let mut screens = vec![ui.draw(120, 40)];
        for key in "H 1 j enter u N ? ? 2 N B 1 enter esc W".split(' ') {
            ui.press(key);
            ui.finish_all();
            screens.push(ui.draw(120, 40));
        }
        screens
    };
    for other in [[true, false], [false, false]] {
        for (one, other) in screens([true, true]).iter().zip(screens(other)) {
            assert!(*one == other, "{one}\n{other}");
        }
    }
}

#[test]
fn the_guidelines_stay_beside_the_items_and_scroll() {
    let points: String = (1..=40).map(|number| format!("- Point {number}.\\n")).collect();
    let mut ui = with_task(run(3), &TASK.replace("Units count.", &points));
    ui.press("R enter H 2");
    let screen = ui.draw(80, 24);
    assert!(["Review 2 of 3", "That is all.", "• Point 1."].iter().all(|it| screen.contains(it)), "{screen}");
    ui.type_text(&">".repeat(20));
    assert!(ui.draw(80, 24).contains("Why: quantity, units"));
    ui.press("esc");
    let screen = ui.draw(80, 24);
    assert!(screen.contains("Review 2 of 3") && !screen.contains("Guidelines"), "{screen}");
}

#[test]
fn a_task_that_cannot_be_read_takes_no_verdicts() {
    let mut ui = with_task(run(2), "hide_label = true");
    for keys in ["R", "6", ":chains enter V enter"] {
        ui.press(keys);
        ui.assert_shows("hide_label");
    }
    assert_eq!(stored(&mut ui), []);
}

#[test]
fn a_problem_taller_than_the_window_is_read_to_its_end() {
    let mut chains = chains(0..1);
    chains[0].problem =
        ((1..=60).map(|line| format!("Line {line}.\n")).collect::<String>() + "What is it?").into();
    let mut ui = Harness::new(vec![Run::new("run", chains)]);
    ui.press("R enter P");
    ui.draw(80, 24);
    ui.press("down");
    let screen = ui.draw(80, 24);
    assert!(screen.contains("Line 2.") && !screen.contains("Line 1."), "{screen}");
    ui.press("end");
    assert!(ui.draw(80, 24).contains("What is it?"));
    ui.press("esc");
    ui.assert_shows("P shows");
}

#[test]
fn no_hint_names_a_key_that_would_be_typed() {
    let mut chains = chains(0..3);
    for chain in &mut chains {
        chain.problem = format!("{}{}", chain.problem, "\nMore.".repeat(30)).into();
    }
    let mut run = Run::new("run", chains);
    run.reading.doubts.push("a doubt".to_owned());
    for (keys, opens_text, hints) in [
        (":chains enter V enter", "e", &["P shows", ":about tells more", "u undoes it", "V changes it"][..]),
        ("R enter 1", "'", &["P shows", "1 label right", "' note it", "@ tag it", "u undo"]),
    ] {
        let mut ui = Harness::new(vec![run.clone()]);
        ui.press(keys);
        let before = ui.draw(120, 40);
        ui.press(opens_text);
        let after = ui.draw(120, 40);
        for hint in hints {
            assert!(before.contains(hint) && !after.contains(hint), "{hint}\n{before}\n{after}");
        }
    }
}

#[test]
fn a_filtered_list_is_tagged_at_once_and_one_key_undoes_it() {
    let mut ui = Harness::new(run(40));
    let type_in = |ui: &mut Harness, opening: &str, text: &str| {
        ui.press(opening);
        ui.type_text(text);
        ui.press("enter");
    };
    type_in(&mut ui, ":chains /", "step.label=wrong");
    type_in(&mut ui, "#", "late");
    ui.assert_shows("Changed your tags on 20 chains. u undoes it.");
    ui.assert_shows("#late");
    type_in(&mut ui, "/ ctrl-u", "tag=late");
    type_in(&mut ui, "#", "-late, done");
    ui.assert_shows("No chain matches.");
    ui.press("u");
    let verdicts = stored(&mut ui);
    assert!(verdicts.len() == 20 && verdicts.iter().all(|verdict| verdict.tags == ["late"]));
    ui.press("u");
    assert_eq!(stored(&mut ui), []);
}

#[test]
fn tagging_a_list_leaves_the_rows_that_were_never_in_sight_blind() {
    let mut ui = Harness::new(run(60));
    ui.press(":chains");
    ui.draw(80, 15);
    ui.press("# a enter");
    let mut ui = reopened(ui, run(60), "");
    ui.press("R enter");
    ui.type_text(&"1".repeat(60));
    assert_eq!(blindness(&mut ui).iter().filter(|&&is_blind| !is_blind).count(), 7);
}
