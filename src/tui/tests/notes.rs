//! What a job says along the way reaches the user.

use prmscope_core::chain::Run;

use super::harness::{Harness, chains};
use crate::event::{LiveReply, Reply};
use crate::jobs::Slot;
use crate::rescued;

#[test]
fn a_note_stays_until_it_is_read_even_if_its_job_was_overtaken() {
    let mut ui = Harness::new(vec![Run::new("run", chains(0..2))]);
    ui.app.shell.jobs.start(Slot::Live, |task| {
        for note in ["the separator is in doubt", "waiting 20s as it asks", "waiting 20s as it asks"] {
            task.control.note(note);
        }
        Ok(Reply::Live(LiveReply::PassDone))
    });
    let late = ui.run(Slot::Live);
    ui.press(":chains enter");
    ui.deliver(late);
    ui.press("down");
    ui.assert_shows("waiting 20s as it asks");
    ui.assert_shows(":notes reads all 2");
    ui.press(":notes");
    ui.assert_shows("the separator is in doubt");
    ui.press("esc");
    assert!(!ui.draw(120, 40).contains("waiting 20s"));
}

#[test]
fn the_next_start_is_told_once_where_rescued_work_is() {
    let folder = tempfile::tempdir().unwrap();
    let data = folder.path().join("data");
    for outcome in ["One was kept in a", "Two was kept in b"] {
        rescued::leave_word(&data, outcome).unwrap();
    }
    let told = ["From last time: One was kept in a", "From last time: Two was kept in b"];
    assert_eq!(rescued::take_word(&data), told);
    assert!(rescued::take_word(&data).is_empty());
}
