//! What a job says along the way reaches the user.

use prmscope_core::chain::Run;

use super::harness::{Harness, chains};
use crate::event::{LiveReply, Reply};
use crate::jobs::Slot;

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
