//! How a tab's file was read: its doubts, and reading it again with other fields.

use prmscope_core::chain::Run;
use prmscope_workflow::against::Baseline;
use prmscope_workflow::jobs::load::{Refusal, Stamp};
use prmscope_workflow::jobs::origin::Origin;

use super::Tab;
use crate::command::Outcome;
use crate::event::{Reply, TabReply};
use crate::jobs::{Jobs, Slot};
use crate::screens::Screen;
use crate::screens::fields::FieldsScreen;
use crate::shell::Shell;

#[derive(Default)]
pub struct Reading {
    /// `None` for a run that cannot be read again.
    pub origin: Option<Origin>,
    /// While there is one, the tab's run is empty.
    pub refusal: Option<Refusal>,
    /// The other run that `--against` named, whose scores this one has taken in.
    pub baseline: Option<Baseline>,
    /// The run is only the start of its file.
    pub is_partial: bool,
    /// The file was found to have changed under the run, and is being read again.
    pub is_outdated: bool,
    seen_doubts: Vec<String>,
}

/// A file, read whole with the fields that the user accepted.
pub struct Reread {
    pub run: Run,
    pub origin: Origin,
    pub stamp: Stamp,
}

impl Reread {
    pub fn warning(&self) -> Option<&String> {
        self.run.notes.first().filter(|_| !self.run.is_choice_kept)
    }
}

impl Tab {
    pub fn unseen_doubts(&self) -> Vec<&String> {
        self.run().reading.doubts.iter().filter(|doubt| !self.reading.seen_doubts.contains(doubt)).collect()
    }

    pub(super) fn see_doubts(&mut self) {
        self.reading.seen_doubts = self.run().reading.doubts.clone();
    }

    /// Opens the screen of fields if the file needs it, and the user has not yet had a say.
    pub fn offer_fields(&mut self, shell: &mut Shell) {
        let run = self.run();
        let is_in_doubt = !run.reading.doubts.is_empty() && !run.reading.fields.is_empty();
        if self.reading.refusal.is_some() || is_in_doubt && !run.is_choice_kept && run.choice.is_empty() {
            // A pipe cannot be read again, so its doubts only stay in the header.
            _ = self.choose_fields(shell);
        }
    }

    pub fn choose_fields(&mut self, shell: &mut Shell) -> Outcome {
        let origin = self.reading.origin.clone();
        let origin =
            origin.ok_or("Only a file or a folder can be read again. For other input, use --map.")?;
        let screen = match &self.reading.refusal {
            Some(refusal) => FieldsScreen::of_refused(refusal, origin, true),
            None => FieldsScreen::of_run(self.run(), origin),
        };
        self.push(Screen::Fields(screen.into()), shell);
        // The screen says it all, and its keys need the row.
        shell.notice = None;
        Ok(())
    }

    /// The screens close, as the chains that they show may not be in the new reading.
    pub fn read_again(&mut self, screen: FieldsScreen, jobs: &mut Jobs) {
        self.close_all_screens();
        let (tab, origin) = (self.id, screen.origin.choosing(&screen.choice));
        jobs.start(Slot::Reread(tab), move |task| {
            let stamp = Stamp::of(&origin.path);
            let run = origin.accept(&screen.first_fields, &task.control)?;
            Ok(Reply::Tab(tab, TabReply::Reread(Reread { run, origin, stamp }.into())))
        });
    }

    /// The figures of the file's start go, as they may rest on the wrong reading.
    pub(super) fn receive_refusal(&mut self, refusal: Refusal, shell: &mut Shell) {
        let Some(empty) = self.reading.origin.as_ref().map(Origin::empty_run) else { return };
        self.close_all_screens();
        (self.reading.refusal, shell.dialog) = (Some(refusal), None);
        self.start_afresh_with(empty, &mut shell.jobs);
        self.offer_fields(shell);
    }

    pub(super) fn receive_reread(&mut self, Reread { run, origin, stamp }: Reread, jobs: &mut Jobs) {
        if jobs.is_running(Slot::Follow(self.id)) {
            self.follow(stamp, origin.options.clone(), jobs);
        }
        let (is_partial, seen_doubts) = (self.reading.is_partial, run.reading.doubts.clone());
        self.reading = Reading { origin: Some(origin), is_partial, seen_doubts, ..Reading::default() };
        self.start_afresh_with(run, jobs);
    }
}
