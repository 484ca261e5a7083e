//! The user's own edits: saying what one is meant to do, and saving it.

use super::ChainScreen;
use crate::analysis::Pick;
use crate::chain::Intent;
use crate::review::Entry;
use crate::tui::command::Outcome;
use crate::tui::screens::Context;

fn next_intent(intent: Option<Intent>) -> Option<Intent> {
    match intent {
        None => Some(Intent::Break),
        Some(Intent::Break) => Some(Intent::Preserve),
        Some(Intent::Preserve) => None,
    }
}

impl ChainScreen {
    pub(super) fn state_intent(&mut self, cx: &mut Context<'_>) -> Outcome {
        if self.draft(cx.drafts).is_some() {
            let draft = self.draft_mut(cx)?;
            draft.stated_intent = next_intent(draft.given_intent());
            draft.operator_intents.remove(&draft.now.text().fingerprint());
            // What was written before has another intent.
            draft.kept.clear();
            return Ok(());
        }
        let edit = cx.workspace.amend_edit(self.chain, |edit| edit.intent = next_intent(edit.intent));
        let edit = edit.ok_or("Only your own edits take an intent. Change the chain first.")?;
        cx.shell.reviewer.store(cx.workspace.store(), Entry::Edit(edit.into()), &mut cx.shell.jobs);
        Ok(())
    }

    /// The edit becomes a chain of the run, and is shown as one.
    pub(super) fn save_edit(&mut self, cx: &mut Context<'_>) -> Outcome {
        let draft = self.draft(cx.drafts).filter(|draft| draft.is_changed());
        let saved = draft.ok_or("There is no change to save.")?.to_saved(&cx.shell.live);
        cx.drafts.remove(&self.fingerprint);
        let child = cx.workspace.add_edit(self.chain, saved.clone());
        cx.shell.reviewer.store(cx.workspace.store(), Entry::Edit(saved.into()), &mut cx.shell.jobs);
        let saved = Self::new(Pick { chain: child, step: Some(self.step) }, cx);
        self.replace_with(Self { shows_result_only: self.shows_result_only, ..saved }, cx);
        Ok(())
    }
}
