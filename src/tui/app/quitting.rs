//! Ending without losing work: asking first, and when nobody is left to ask, keeping everything.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use prmscope_core::contain;
use prmscope_core::text::numbers::counted;
use prmscope_review::{Entry, Store};
use prmscope_workflow::workspace::Workspace;

use super::App;
use crate::command::{Command, Leaving, TabCommand};
use crate::dialog::{Dialog, Item, item};
use crate::jobs::{Effect, Slot};
use crate::screens::trial;
use crate::tab::Tab;
use crate::tab::export::Export;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quitting {
    No,
    /// The question is put again once the work in the background has stopped.
    OnceStopped,
    OnceSaved,
}

impl App {
    /// Asks first only if something would be lost. The question names all of it, and offers to keep the first.
    pub(super) fn ask_to_quit(&mut self) {
        let at_stake = if self.is_tour_playing() { Vec::new() } else { self.work_at_stake() };
        let (sentences, ways_to_keep): (Vec<String>, Vec<_>) = at_stake.into_iter().unzip();
        let Some(keep) = ways_to_keep.into_iter().next() else {
            return self.quitting = Quitting::OnceSaved;
        };
        let anyway = ('y', item("quit anyway", "", Command::Quit(Leaving::Anyway)));
        self.shell.dialog = Some(Dialog::question(sentences.join("\n"), vec![keep, anyway]));
    }

    /// A sentence for each thing that quitting now would lose, with the answer that keeps it.
    fn work_at_stake(&self) -> Vec<(String, (char, Item))> {
        let mut all = Vec::new();
        let mut add = |sentence: String, key: char, answer: &str, leaving: Leaving| {
            all.push((sentence, (key, item(answer, "", Command::Quit(leaving)))));
        };
        if self.shell.jobs.is_running(Slot::Background) {
            let sentence = "The model is still at work.".to_owned();
            add(sentence, 's', "stop and keep what is done", Leaving::AfterStopping);
        }
        let edits = self.tabs.iter().flat_map(Tab::unsaved_drafts).count();
        let verdicts = if self.shell.reviewer.has_failed { self.shell.reviewer.unsaved() } else { 0 };
        for (count, what) in [(edits, "unsaved edit"), (verdicts, "unsaved verdict")] {
            if count > 0 && self.has_real_review() {
                add(
                    format!("You have {}.", counted(count, what)),
                    's',
                    "save and quit",
                    Leaving::AfterSavingEdits,
                );
            }
        }
        if self.has_unsaved_problem() {
            add("Your problem in Try is not saved.".to_owned(), 'w', "write it", Leaving::WriteProblem);
        }
        for tab in self.tabs.iter().filter(|tab| tab.has_unsaved_results()) {
            let sentence = format!("{} has unsaved results.", tab.run().name);
            add(sentence, 'w', "write them", Leaving::WriteResults(tab.id));
        }
        all
    }

    /// A tour's verdicts, edits and pins are for show, and go with its scratch folder. Its scores are as real as any.
    fn has_real_review(&self) -> bool {
        self.tour.is_none()
    }

    fn has_unsaved_problem(&self) -> bool {
        self.has_real_review() && trial::is_unsaved(&self.shell.typed, &self.tabs)
    }

    fn typed_workspace(&self) -> Workspace {
        self.tab().workspace.derive(trial::typed_run(&self.shell.typed))
    }

    pub(super) fn leave(&mut self, leaving: Leaving) {
        match leaving {
            // Verdicts, pins and files that are on their way to the disk were not part of the question.
            Leaving::Anyway => self.quitting = Quitting::OnceSaved,
            Leaving::AfterStopping => {
                self.shell.jobs.stop(Slot::Background);
                self.quitting = Quitting::OnceStopped;
            }
            Leaving::AfterSavingEdits => {
                let drafts = self.unsaved_drafts();
                self.shell.reviewer.outbox.extend(drafts);
                self.shell.reviewer.flush(&mut self.shell.jobs);
                for draft in self.tabs.iter_mut().flat_map(|tab| tab.drafts.values_mut()) {
                    draft.kept.push(draft.now.text().fingerprint());
                }
                self.ask_to_quit();
            }
            Leaving::WriteProblem => {
                self.shell.then(TabCommand::AskForPath(Export::typed(self.typed_workspace())))
            }
            Leaving::WriteResults(tab) => {
                self.current = tab;
                let prompt = self.tab().path_prompt(Export::whole_run(self.tab().latest_workspace()));
                self.shell.then(prompt);
            }
        }
    }

    pub(super) fn keep_quitting(&mut self) {
        if self.quitting == Quitting::OnceStopped && !self.shell.jobs.is_running(Slot::Background) {
            self.quitting = Quitting::No;
            self.ask_to_quit();
        }
        // With no file read and no fields being chosen, there is nothing to look at.
        let is_reading = self.shell.jobs.slots().any(|slot| matches!(slot, Slot::Open | Slot::Reread(_)));
        let is_idle = !is_reading && self.tabs.iter().all(|tab| tab.stack.is_empty());
        if is_idle
            && self.only_refusal().is_some()
            && self.shell.error.is_none()
            && self.work_at_stake().is_empty()
        {
            self.quitting = Quitting::OnceSaved;
        }
        let jobs = &mut self.shell.jobs;
        let is_writing = jobs.slots().any(|slot| matches!(slot, Slot::Store | Slot::Seen | Slot::Export));
        let are_pins_saved = self.tabs.iter().all(|tab| tab.pins.is_saved());
        if self.quitting == Quitting::OnceSaved && are_pins_saved && !is_writing {
            self.quitting = Quitting::No;
            if self.shell.error.is_none() {
                jobs.effects.push(Effect::Quit);
            }
        }
    }

    fn unsaved_drafts(&self) -> Vec<(Store, Entry)> {
        let mut entries = Vec::new();
        for tab in &self.tabs {
            for draft in tab.unsaved_drafts() {
                entries.push((
                    tab.workspace.store().clone(),
                    Entry::Edit(draft.to_saved(&self.shell.live).into()),
                ));
            }
        }
        entries
    }

    /// Writes all that has not reached the disk, results into `folder`, and says where it went.
    /// Saving an entry twice does no harm. A panic may have left any part half changed, so none can stop the others.
    pub fn rescue(&self, folder: Option<&Path>) -> BTreeSet<String> {
        let mut told = BTreeSet::new();
        let mut keep = |what: &str, write: &dyn Fn() -> Result<PathBuf>| {
            told.insert(match contain::panics(write) {
                Ok(path) => format!("{what} kept in {}", path.display()),
                Err(error) => format!("{what} lost: {error:#}"),
            });
        };
        for tab in self.tabs.iter().filter(|tab| tab.has_unsaved_results()) {
            keep("Unsaved results were", &|| tab.latest_workspace().rescue(folder));
        }
        if !self.has_real_review() {
            return told;
        }
        if self.has_unsaved_problem() {
            keep("The problem in Try was", &|| self.typed_workspace().rescue(folder));
        }
        let reviewer = &self.shell.reviewer;
        for (store, entry) in &reviewer.outbox {
            keep("Unsaved work was", &|| store.append(&reviewer.name, std::slice::from_ref(entry)));
        }
        for tab in &self.tabs {
            for draft in tab.unsaved_drafts() {
                let entry = || Entry::Edit(draft.to_saved(&self.shell.live).into());
                keep("Unsaved work was", &|| tab.workspace.store().append(&reviewer.name, &[entry()]));
            }
            if !tab.pins.is_saved() {
                keep("Unsaved pins were", &|| tab.rescue_pins());
            }
        }
        if let Err(error) = reviewer.rescue_seen() {
            told.insert(format!("{error:#}"));
        }
        told
    }
}
