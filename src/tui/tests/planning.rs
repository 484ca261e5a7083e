//! A team's plan: its form, each person's share, and progress against it.

use std::collections::HashSet;

use prmscope_core::chain::{Check, Edit, Intent, Run};
use prmscope_core::control::Control;
use prmscope_review::SeenLog;
use prmscope_workflow::jobs::origin::{self, Opened};
use prmscope_workflow::jobs::save::Output;

use super::harness::{Harness, chains};
use super::reviewing::{reopened, run, stored};
use crate::jobs::Slot;
use crate::places::PageId;
use crate::tab::command_line::Opening;

fn fill_in(ui: &mut Harness, moves: &str, text: &str) {
    ui.press(moves);
    ui.type_text(text);
    ui.press("enter");
}

/// Twenty of sixty items for three people, five of them for two.
fn planned() -> Harness {
    let mut ui = Harness::new(run(60));
    fill_in(&mut ui, ":plan enter", "one, two, three");
    fill_in(&mut ui, "j j enter", "20");
    ui.press("j right ctrl-s");
    ui.finish_all();
    ui
}

/// As if it had been read from a file, so that it can be read again.
fn with_file(mut ui: Harness) -> Harness {
    let path = ui.folder.path().join("run.jsonl");
    Output::new(&path, &[]).unwrap().write_run(ui.app.tab().run()).unwrap();
    let opened = origin::open_all(&[path], &Default::default(), &Control::unwatched());
    let Opened::Run(_, origin) = opened.unwrap().remove(0) else { panic!("it opens") };
    ui.app.tabs[0].reading.origin = origin;
    ui
}

fn open_review(ui: &mut Harness) {
    ui.app.open(Opening::Review, None);
    ui.app.settle();
}

#[test]
fn the_form_previews_what_it_would_draw_and_says_what_is_wrong() {
    let mut ui = Harness::new(run(60));
    fill_in(&mut ui, ":plan enter", "one, one");
    ui.assert_shows("drawing…");
    ui.finish_all();
    ui.assert_shows("`one` is named twice");
    ui.press("ctrl-s");
    ui.finish_all();
    ui.assert_shows("The plan is not saved");
    fill_in(&mut ui, "enter", "one, two");
    fill_in(&mut ui, "j j j enter", "lots");
    ui.assert_shows("expected a percentage");
    fill_in(&mut ui, "ctrl-u", "0.5");
    fill_in(&mut ui, "/", "step.label=wrong");
    ui.finish_all();
    ui.assert_shows("30 of 30 items");
    ui.assert_shows("50%");
    assert!(!ui.folder.path().join("review").exists());
}

#[test]
fn each_gets_their_share_and_goes_on_with_it_the_next_day() {
    let mut ui = planned();
    let plan = ui.app.tab().workspace.plan().unwrap().clone();
    assert_eq!((plan.items.len(), plan.overlap), (20, 0.25));
    for name in ["one", "two", "three"] {
        let share = plan.share(name).len();
        ui = reopened(ui, run(60), name);
        ui.press("R");
        ui.assert_shows("your share of the plan");
        // This disputes every label that marks an error, which must not take the item from anyone else.
        ui.press("enter 3 3 3");
        ui = reopened(ui, run(60), name);
        open_review(&mut ui);
        ui.assert_shows(&format!(" 3/{share}"));
        ui.type_text(&"3".repeat(share - 3));
        ui.assert_shows(&format!("Your share of {share} items is done."));
    }
    let verdicts = stored(&mut ui);
    let items: HashSet<&String> = verdicts.iter().map(|verdict| &verdict.key).collect();
    assert_eq!((verdicts.len(), items), (25, plan.items.iter().map(|item| &item.key).collect()));

    let mut ui = reopened(ui, run(60), "four");
    open_review(&mut ui);
    ui.assert_shows("The plan has no share for four. The page Queue offers its names: one, two, three.");
    ui.assert_shows("Review 1 of 60");
}

#[test]
fn a_free_queue_holds_what_others_disputed_from_the_grid_and_from_a_list() {
    let mut ui = Harness::new(run(10));
    ui.press("R enter");
    ui.type_text(&"3".repeat(10));
    for keys in ["R enter", ":chains R", "o C o C R enter"] {
        ui = reopened(ui, run(10), "second");
        ui.press(keys);
        ui.assert_shows("Review 1 of 10");
    }
}

#[test]
fn a_plan_is_replaced_only_when_asked_and_as_the_form_has_it_at_that_moment() {
    let mut ui = planned();
    let size = |ui: &Harness| ui.app.tab().workspace.plan().unwrap().items.len();
    ui.press(":plan j j right ctrl-s");
    ui.assert_shows("This review has a plan.");
    ui.press("esc");
    ui.finish_all();
    assert_eq!(size(&ui), 20);
    ui.press("right ctrl-s y");
    ui.finish(Slot::Answer);
    assert_eq!(size(&ui), 40);
}

#[test]
fn the_task_is_written_from_the_ui_and_read_again_without_leaving_the_queue() {
    let mut ui = with_file(Harness::new(run(4)));
    fill_in(&mut ui, "R", "task");
    ui.finish_all();
    ui.assert_shows("task.toml");
    let task = ui.folder.path().join("review/task.toml");
    let text = std::fs::read_to_string(&task).unwrap();
    std::fs::write(task, text.replace("Is it so?", "Agreed?")).unwrap();
    ui.press("R enter 1 :reload");
    ui.finish_all();
    ui.assert_shows("Agreed?");
    ui.assert_shows("Review 2 of 4");
    ui.assert_shows("Recorded for item 1");
}

#[test]
fn the_results_show_progress_and_one_key_goes_from_table_to_table() {
    let mut ui = reopened(planned(), run(60), "one");
    ui.press("R enter 1 1 @ a enter :grid :agreement");
    ui.finish_all();
    let share = ui.app.tab().workspace.plan().unwrap().share("one").len();
    let top_rows = |ui: &mut Harness| ui.draw(80, 24).lines().take(9).collect::<String>();
    ui.press("right");
    assert!(top_rows(&mut ui).contains(&format!("2 of {share}")));
    ui.press("right");
    assert!(top_rows(&mut ui).contains("Estimate"));
    ui.press("right right right right");
    let screen = ui.draw(80, 24);
    assert!(screen.contains("▸ all") && screen.contains("#a"), "{screen}");
    ui.press("left left left left left left");
    assert!(top_rows(&mut ui).contains("Review of run"));
}

#[test]
fn an_annotator_picks_their_name_and_sees_the_guidelines_before_any_item() {
    let mut ui = reopened(planned(), run(60), "login");
    let data = ui.folder.path().join("data");
    ui.app.shell.reviewer.is_login_name = true;
    ui.app.shell.reviewer.remember_in(SeenLog::of("login", &data)).unwrap();
    let share = ui.app.tab().workspace.plan().unwrap().share("two");
    ui.app.open(Opening::Page(PageId::Grid), Some(share[1]));
    ui.app.settle();
    open_review(&mut ui);
    for words in ["pick your name", "I am two", "check the arithmetic yourself"] {
        ui.assert_shows(words);
    }
    ui.press("down enter");
    ui.finish_all();
    ui.assert_shows(&format!("Review 1 of {}", share.len()));
    ui.assert_shows("Guidelines");
    ui.press("1 1");
    // What was seen under the login name was seen by the same person.
    let verdicts: Vec<_> = stored(&mut ui).into_iter().map(|it| (it.annotator, it.blind)).collect();
    assert_eq!(verdicts, [("two".to_owned(), true), ("two".to_owned(), false)]);
    assert!(!SeenLog::of("two", &data).read().unwrap().is_empty());

    let mut ui = reopened(ui, run(60), "two");
    open_review(&mut ui);
    assert!(!ui.draw(120, 40).contains("Guidelines"));
}

#[test]
fn the_form_leaves_out_proved_edits_unless_asked() {
    let mut all = chains(0..7);
    for (number, chain) in all.iter_mut().enumerate().skip(1) {
        let check = if number < 5 { Check::Verified } else { Check::Unverified };
        chain.edit = Some(Edit::new("c0", "slip", Some(Intent::Break), check).into());
    }
    let mut ui = Harness::new(vec![Run::new("run", all)]);
    fill_in(&mut ui, ":plan enter", "one");
    ui.finish_all();
    ui.assert_shows("2 of 2 items");
    ui.press("end right");
    ui.finish_all();
    ui.assert_shows("6 of 6 items");
}

#[test]
fn the_merge_page_takes_in_another_copy_with_its_pins_once() {
    let mut other = reopened(Harness::new(run(4)), run(4), "other");
    other.press("R enter 1 1 esc :chains enter *");
    other.finish_all();
    let mut ui = with_file(Harness::new(run(4)));
    ui.app.open(Opening::Page(PageId::Merge), None);
    ui.app.settle();
    let mut merge = |source: &str, said: &str| {
        fill_in(&mut ui, "S", &other.folder.path().join(source).display().to_string());
        ui.finish_all();
        ui.assert_shows(said);
    };
    merge("review", "Verdicts and edits: 2 added, 0 already there. Pins: 1 added.");
    merge("review/other.jsonl", "0 added, 2 already there");
    merge("review/suites/pinned.jsonl", "this is no annotator's");
    ui.press("esc");
    ui.assert_shows("This review has 2 verdicts.");
}

#[test]
fn without_a_plan_a_new_annotator_sees_the_guidelines_too() {
    let mut ui = Harness::new(run(3));
    for (name, is_new) in [("one", true), ("one", false), ("two", true)] {
        ui = reopened(ui, run(3), name);
        open_review(&mut ui);
        ui.assert_shows("Review 1 of");
        assert_eq!(ui.draw(120, 40).contains("Guidelines"), is_new, "{name}");
        ui.press("1");
    }
}

#[test]
fn an_item_that_waits_for_a_second_annotator_is_counted_once() {
    let mut ui = reopened(planned(), run(60), "one");
    let plan = ui.app.tab().workspace.plan().unwrap();
    let (share, others) = (plan.share("one"), [plan.share("two"), plan.share("three")].concat());
    let finished = share.iter().filter(|item| !others.contains(item)).count();
    assert!(finished < share.len());
    open_review(&mut ui);
    ui.type_text(&"1".repeat(share.len()));
    ui.finish_all();
    ui.press(":agreement");
    ui.finish_all();
    ui.assert_shows(&format!("finished {finished} of 20 planned items, with {} to go.", 20 - finished));
}
