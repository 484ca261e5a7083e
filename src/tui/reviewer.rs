//! Getting verdicts and edits into the review store.

use std::collections::{HashSet, VecDeque};

use anyhow::Result;
use prmscope_analysis::verdicts::{former_key_of, key_of};
use prmscope_core::chain::Run;
use prmscope_review::{Entry, LONG_AGO, SeenLog, Store};
use prmscope_workflow::workspace::Workspace;

use super::event::Reply;
use super::jobs::{Jobs, Slot};

/// Handing more entries to a job, or taking them off the outbox, would hold up a key.
const MOST_AT_ONCE: usize = 2_000;

/// Who is judging, and what has yet to reach the disk.
#[derive(Default)]
pub struct Reviewer {
    pub name: String,
    /// Nobody gave the name, so under a plan that lacks it the user is asked for theirs.
    pub is_login_name: bool,
    pub outbox: VecDeque<(Store, Entry)>,
    pub has_failed: bool,
    /// The keys of the items that have been on screen with their scores, today or earlier.
    pub seen: HashSet<String>,
    /// Those of them that the log lacks.
    newly_seen: Vec<String>,
    /// `None` during a tour, and once it could not be written.
    seen_log: Option<SeenLog>,
    /// The keys of the items with an answer, a note or a tag that reached the disk since the start, and of the edits.
    saved_verdicts: HashSet<String>,
    saved_edits: HashSet<String>,
}

/// A name from the plan, with what was seen under it on earlier days.
pub struct PickedName {
    name: String,
    seen: HashSet<String>,
}

impl Reviewer {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn must_pick_name(&self, workspace: &Workspace) -> bool {
        self.is_login_name && workspace.plan().is_some_and(|plan| !plan.has_share(&self.name))
    }

    /// For a job, as it reads the disk.
    pub fn look_up(&self, name: String) -> impl FnOnce() -> Result<PickedName> + use<> {
        let log = self.seen_log.as_ref().map(|log| log.renamed(&name));
        move || Ok(PickedName { seen: log.map(|log| log.read()).transpose()?.unwrap_or_default(), name })
    }

    /// The same person sits at the screen, so what they have seen under either name counts under the new one.
    pub fn take_name(&mut self, PickedName { name, seen }: PickedName, jobs: &mut Jobs) {
        self.seen_log = self.seen_log.as_ref().map(|log| log.renamed(&name));
        self.newly_seen.extend(self.seen.difference(&seen).cloned());
        self.seen.extend(seen);
        (self.name, self.is_login_name) = (name, false);
        self.log_seen(jobs);
    }

    pub fn store(&mut self, store: &Store, entry: Entry, jobs: &mut Jobs) {
        self.outbox.push_back((store.clone(), entry));
        self.flush(jobs);
    }

    /// Takes in what was seen on earlier days, and adds to it from now on.
    pub fn remember_in(&mut self, log: SeenLog) -> Result<()> {
        self.seen.extend(log.read()?);
        self.seen_log = Some(log);
        Ok(())
    }

    pub fn note_seen(&mut self, keys: impl IntoIterator<Item = String>, jobs: &mut Jobs) {
        for key in keys {
            if self.seen.insert(key.clone()) {
                self.newly_seen.push(key);
            }
        }
        self.log_seen(jobs);
    }

    fn log_seen(&self, jobs: &mut Jobs) {
        if let Some(log) = &self.seen_log
            && !self.newly_seen.is_empty()
            && !jobs.is_running(Slot::Seen)
        {
            let (log, keys) = (log.clone(), self.newly_seen.clone());
            jobs.start(Slot::Seen, move |_| log.add(&keys).map(|()| Reply::SeenLogged(keys.len())));
        }
    }

    pub fn note_seen_logged(&mut self, keys: usize, jobs: &mut Jobs) {
        self.newly_seen.drain(..keys);
        self.log_seen(jobs);
    }

    pub fn give_up_seen_log(&mut self) {
        self.seen_log = None;
    }

    /// For when no job can run any more.
    pub fn rescue_seen(&self) -> Result<()> {
        match &self.seen_log {
            Some(log) if !self.newly_seen.is_empty() => log.add(&self.newly_seen),
            _ => Ok(()),
        }
    }

    /// Now or earlier. Whatever they wrote of an item while it was not blind tells so.
    pub fn has_seen(&self, workspace: &Workspace, chain: usize) -> bool {
        let mut verdicts = workspace.verdicts().on(chain).iter();
        verdicts.any(|verdict| verdict.annotator == self.name && !verdict.blind)
            || is_among(&self.seen, workspace.run(), chain)
    }

    /// For each of these that they have yet to answer, a verdict without an answer that is not blind.
    pub fn store_sightings(
        &mut self,
        workspace: &Workspace,
        chains: impl IntoIterator<Item = usize>,
        jobs: &mut Jobs,
    ) {
        for chain in chains {
            let Some(mut verdict) = workspace.verdict_by(chain, &self.name, false) else { continue };
            if verdict.time.is_empty() {
                LONG_AGO.clone_into(&mut verdict.time);
            } else if verdict.answer.is_some() || !verdict.blind {
                continue;
            }
            verdict.blind = false;
            self.outbox.push_back((workspace.store().clone(), Entry::Verdict(verdict)));
        }
        // On a full disk, every row that scrolls into view would bring the error back.
        if !self.has_failed {
            self.flush(jobs);
        }
    }

    /// Sightings are not the user's work, so their saving is not shown.
    pub fn is_saving(&self) -> bool {
        self.outbox.iter().any(|(_, entry)| !entry.is_sighting())
    }

    /// One job at a time, so that entries reach the disk in order. They leave the outbox only once they have.
    pub fn flush(&mut self, jobs: &mut Jobs) {
        let Some((store, _)) = self.outbox.front() else { return };
        if jobs.is_running(Slot::Store) {
            return;
        }
        let same_store = self.outbox.iter().take_while(|(other, _)| other.folders() == store.folders());
        let entries: Vec<Entry> = same_store.take(MOST_AT_ONCE).map(|(_, entry)| entry.clone()).collect();
        let (store, name) = (store.clone(), self.name.clone());
        self.has_failed = false;
        jobs.start(Slot::Store, move |_| {
            Ok(Reply::Stored { path: store.append(&name, &entries)?, entries: entries.len() })
        });
    }

    /// Returns whether the last of the entries was an edit.
    pub fn note_stored(&mut self, entries: usize, jobs: &mut Jobs) -> bool {
        let mut is_edit = false;
        for (_, entry) in self.outbox.drain(..entries) {
            let item = entry.item();
            is_edit = matches!(entry, Entry::Edit(_));
            match entry {
                Entry::Edit(_) => self.saved_edits.insert(item),
                Entry::DeletedEdit(_) => self.saved_edits.remove(&item),
                Entry::Verdict(verdict) if !verdict.is_blank() => self.saved_verdicts.insert(item),
                Entry::StepAnswer(answer) if answer.answer.is_some() => self.saved_verdicts.insert(item),
                Entry::Verdict(_) | Entry::StepAnswer(_) => self.saved_verdicts.remove(&item),
            };
        }
        self.flush(jobs);
        is_edit
    }

    /// Items, however often each was written.
    pub fn saved(&self) -> usize {
        self.saved_verdicts.len() + self.saved_edits.difference(&self.saved_verdicts).count()
    }

    pub fn unsaved(&self) -> usize {
        self.outbox.iter().map(|(_, entry)| entry.item()).collect::<HashSet<_>>().len()
    }
}

/// Also under the key that release 0.2 gave a chat.
pub fn is_among(seen: &HashSet<String>, run: &Run, chain: usize) -> bool {
    seen.contains(&key_of(run, chain)) || former_key_of(run, chain).is_some_and(|key| seen.contains(&key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chat_that_was_seen_under_its_former_key_stays_seen() {
        let mut chain = prmscope_core::chain::examples::searching();
        chain.set_former_fingerprint("former".to_owned());
        let run = Run::new("run", vec![chain]);
        assert_eq!(["former", "other"].map(|key| is_among(&[key.to_owned()].into(), &run, 0)), [true, false]);
    }
}
