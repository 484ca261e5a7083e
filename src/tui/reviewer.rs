//! Getting verdicts and edits into the review store.

use std::collections::{HashSet, VecDeque};

use super::event::Reply;
use super::jobs::{Jobs, Slot};
use crate::chain::Verdict;
use crate::review::{Entry, Store};

/// Who is judging, and what has yet to reach the disk.
#[derive(Default)]
pub struct Reviewer {
    pub name: String,
    pub outbox: VecDeque<(Store, Entry)>,
    pub has_failed: bool,
    /// The keys of the items with an answer, a note or a tag that reached the disk since the start, and of the edits.
    saved_verdicts: HashSet<String>,
    saved_edits: HashSet<String>,
}

impl Reviewer {
    pub fn store(&mut self, store: &Store, entry: Entry, jobs: &mut Jobs) {
        self.outbox.push_back((store.clone(), entry));
        self.flush(jobs);
    }

    /// One job at a time, so that entries reach the disk in order. They leave the outbox only once they have.
    pub fn flush(&mut self, jobs: &mut Jobs) {
        let Some((store, _)) = self.outbox.front() else { return };
        if jobs.is_running(Slot::Store) {
            return;
        }
        let same_store = self.outbox.iter().take_while(|(other, _)| other.folders() == store.folders());
        let entries: Vec<Entry> = same_store.map(|(_, entry)| entry.clone()).collect();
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
            let item = item_of(&entry);
            is_edit = matches!(entry, Entry::Edit(_));
            match entry {
                Entry::Edit(_) => self.saved_edits.insert(item),
                Entry::Verdict(verdict) if says_something(&verdict) => self.saved_verdicts.insert(item),
                Entry::Verdict(_) => self.saved_verdicts.remove(&item),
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
        self.outbox.iter().map(|(_, entry)| item_of(entry)).collect::<HashSet<_>>().len()
    }
}

pub fn says_something(verdict: &Verdict) -> bool {
    verdict.answer.is_some() || !verdict.note.is_empty() || !verdict.tags.is_empty()
}

/// An edit and a verdict on it are about one item.
fn item_of(entry: &Entry) -> String {
    match entry {
        Entry::Verdict(verdict) => verdict.key.clone(),
        Entry::Edit(edit) => format!("{}>{}", edit.parent, edit.text().fingerprint()),
    }
}
