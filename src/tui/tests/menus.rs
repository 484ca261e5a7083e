//! The two menus, `:`, the footer, and the keys that close or suspend.

use prmscope_core::chain::Run;

use super::harness::{Harness, chains};
use crate::command::Command;
use crate::places::PageId;

fn after(keys: &str) -> Harness {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..10))]);
    ui.press(keys);
    ui
}

fn row_with(ui: &mut Harness, text: &str) -> String {
    let screen = ui.draw(80, 24);
    let row =
        screen.lines().find(|row| row.contains(text)).unwrap_or_else(|| panic!("no `{text}`:\n{screen}"));
    row.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn space_lists_each_action_with_its_key_and_a_disabled_one_says_why() {
    let mut ui = after("enter enter space");
    assert!(row_with(&mut ui, "Edit this step").contains("e Edit this step"));
    assert!(row_with(&mut ui, "Save the edit").contains("Ctrl-S Save the edit There is no change to save."));
    ui.press("ctrl-s");
    assert!(ui.app.shell.dialog.is_some());
    ui.press("e ! esc space");
    assert!(!row_with(&mut ui, "Save the edit").contains("no change"));
    ui.press("ctrl-s");
    assert_eq!((ui.app.shell.dialog.is_some(), ui.app.tab().run().chains().len()), (false, 11));
}

#[test]
fn the_options_show_their_values_and_their_letters_do_nothing_outside_the_menu() {
    let mut ui = after("a c s");
    assert!(ui.app.shell.dialog.is_none());
    ui.press("o");
    assert!(row_with(&mut ui, "Aggregation").contains("a Aggregation min"));
    assert!(row_with(&mut ui, "Scorer").contains("This run has no other scorer."));
    ui.press("a");
    assert!(row_with(&mut ui, "scorer prm").contains("aggregation mean"));
    ui.press("enter o");
    assert!(row_with(&mut ui, "Columns").contains("This is an option of the grid."));
}

#[test]
fn q_and_escape_close_an_overlay_before_anything_else() {
    for opening in ["space", "o", "?", "m", "r", ":about", ":tokens", "e ! esc q"] {
        for closing in ["q", "esc"] {
            let mut ui = after(if ["m", "r"].contains(&opening) { "1" } else { "enter enter" });
            let depth = ui.app.tab().stack.len();
            ui.press(opening);
            ui.finish_all();
            ui.press(closing);
            ui.finish_all();
            let state = (ui.has_quit, ui.app.shell.dialog.is_some(), ui.app.tab().stack.len());
            assert_eq!(state, (false, false, depth), "{opening} {closing}");
        }
    }
    let mut ui = after(":quit");
    ui.finish_all();
    assert!(ui.has_quit);
}

#[test]
fn the_footer_ends_alike_whatever_is_open_and_never_names_a_key_that_would_be_typed() {
    for (keys, is_typing) in [
        ("space", false),
        ("?", false),
        ("R enter", false),
        (":copy_command", false),
        ("enter enter *", false),
        ("/", true),
        (":", true),
        ("enter enter e", true),
    ] {
        let screen = after(keys).draw(80, 24);
        let footer = screen.lines().last().unwrap().trim_end();
        assert!(footer.ends_with("? help  q quit"), "{keys}\n{screen}");
        assert_eq!(footer.contains("Esc, then"), is_typing, "{keys}\n{screen}");
    }
}

#[test]
fn ctrl_z_means_undo_everywhere_and_only_a_command_suspends() {
    let mut ui = after("enter enter e ! space ! ctrl-z esc ctrl-z ctrl-z ctrl-z esc ctrl-z R ctrl-z");
    ui.finish_all();
    assert_eq!((ui.outings, ui.app.tab().unsaved_drafts().count()), (0, 0));
    for page in PageId::ALL {
        ui.app.shell.then(Command::Act((*page).into()));
        ui.press("ctrl-z ctrl-z");
        ui.finish_all();
    }
    assert_eq!(ui.outings, 0);
    let mut ui = after("ctrl-z");
    ui.assert_shows("There is nothing to undo here.");
    ui.press(":suspend");
    ui.finish_all();
    assert_eq!(ui.outings, 1);
}
