//! Deleting a saved edit. The review keeps its lines, and gains one that takes them back.

use std::collections::HashMap;
use std::sync::Arc;

use prmscope_review::items::is_manual;
use prmscope_review::{DeletedEdit, SavedEdit, StoredReview};

use super::texts::TextIndex;
use super::{Overlay, Workspace};

impl Workspace {
    /// The edit's parent, or why it cannot be deleted.
    pub fn deletable(&self, chain: usize) -> Result<usize, &'static str> {
        let edit = &self.run.chains()[chain];
        let parent =
            self.run.parent_index(chain).filter(|_| chain >= self.first_saved_edit && is_manual(edit));
        let parent = parent
            .ok_or("This chain is in the file, which is never written. Only a saved edit can be deleted.")?;
        let mut later = (chain + 1..self.run.chains().len()).filter(|later| !self.deleted.contains(later));
        if later.any(|later| self.run.parent_index(later) == Some(chain)) {
            return Err("This edit has saved edits of its own. Delete those first.");
        }
        if edit.elite.is_some() {
            return Err("This edit is the elite of a cell. Take back its verdict and reopen the run first.");
        }
        Ok(parent)
    }

    /// Returns the entry that is still to be stored. The chain goes with the next version of the run, as
    /// every later chain changes its place.
    pub fn delete_edit(&mut self, chain: usize) -> Result<DeletedEdit, &'static str> {
        let [parent, text] =
            [self.deletable(chain)?, chain].map(|it| self.run.chains()[it].text().fingerprint());
        let deletion = DeletedEdit { parent, text, time: prmscope_review::time_after(None) };
        self.deleted.push(chain);
        self.log(Overlay::Deletion(deletion.clone().into()));
        Ok(deletion)
    }

    pub fn needs_pruning(&self) -> bool {
        !self.deleted.is_empty()
    }

    pub(super) fn prune(&mut self) {
        Arc::make_mut(&mut self.run).change(|chains| {
            let mut places = 0..;
            chains.retain(|_| places.next().is_some_and(|place| !self.deleted.contains(&place)));
        });
        Arc::make_mut(&mut self.verdicts).attach(&self.run);
        self.texts = TextIndex::of(&self.run).into();
        self.setup.attach(&self.run);
    }
}

/// When each edit was last deleted, by the fingerprints of its parent and its text.
pub(super) struct Deletions(HashMap<(String, String), String>);

impl Deletions {
    pub fn of(review: &StoredReview, overlays: &[Overlay]) -> Self {
        let mut all: Vec<&DeletedEdit> = review.deleted_edits.iter().collect();
        for overlay in overlays {
            if let Overlay::Deletion(deletion) = overlay {
                all.push(deletion);
            }
        }
        all.sort_by_key(|deletion| &deletion.time);
        Self(all.into_iter().map(|it| ((it.parent.clone(), it.text.clone()), it.time.clone())).collect())
    }

    pub fn take_back(&self, edit: &SavedEdit) -> bool {
        !self.0.is_empty()
            && self
                .0
                .get(&(edit.parent.clone(), edit.text().fingerprint()))
                .is_some_and(|time| edit.time <= *time)
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::jobs::load::{ReadOptions, load};
    use prmscope_core::control::Control;
    use prmscope_review::Store;

    #[test]
    fn a_stored_deletion_takes_back_earlier_savings_by_anyone_and_no_later_one() {
        let path = prmscope_core::testing::fixture("chains-v1.jsonl");
        let run = load(&path, &ReadOptions::default(), &Control::unwatched()).unwrap();
        let workspace = Workspace::with_store(run, Store::in_folder(&path.with_file_name("review-v2-edits")));
        let saved: Vec<_> = workspace.run.chains().iter().skip(workspace.first_saved_edit).collect();
        assert_eq!(saved.len(), 1);
        assert_eq!((saved[0].steps[1].as_str(), saved[0].edit.as_ref().unwrap().intent), ("It is 24.", None));
        assert_eq!(workspace.run.notes, [] as [&str; 0]);
    }
}
