//! The user's own edits: saying what one is meant to do, saving it and deleting it.

use prmscope_analysis::Pick;
use prmscope_core::chain::Intent;
use prmscope_report::page::Tone;
use prmscope_review::Entry;

use super::ChainScreen;
use super::draft::Version;
use crate::command::{Outcome, TabCommand};
use crate::dialog::{Dialog, item};
use crate::keys::ChainAction;
use crate::screens::Context;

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

    pub(super) fn ask_to_delete(&self, cx: &mut Context<'_>) -> Outcome {
        cx.workspace.deletable(self.chain)?;
        let text = format!("Delete the saved edit {}?", cx.workspace.run().chains()[self.chain].id);
        cx.shell.then(Dialog::question(text, vec![('y', item("delete it", "", TabCommand::DeleteEdit))]));
        Ok(())
    }

    /// Its parent comes on screen, where the edit's text can be had back as a draft.
    pub fn delete_edit(&mut self, cx: &mut Context<'_>) -> Outcome {
        let parent = cx.workspace.deletable(self.chain)?;
        let edit = &cx.workspace.run().chains()[self.chain];
        let mut version = Version::of(edit.text());
        version.labels = (0..edit.steps.len()).map(|step| edit.label(step)).collect();
        let deletion = cx.workspace.delete_edit(self.chain)?;
        cx.shell.reviewer.store(cx.workspace.store(), Entry::DeletedEdit(deletion), &mut cx.shell.jobs);
        cx.drafts.remove(&self.fingerprint);
        self.replace_with(Self::new(Pick { chain: parent, step: Some(self.step) }, cx), cx);
        if let Ok(draft) = self.draft_mut(cx) {
            draft.offer_as_redo(version, self.step);
        }
        let key = cx.shell.keys.shown(ChainAction::Redo);
        cx.shell
            .say(Tone::Plain, format!("Deleted the edit; this is its parent. {key} brings its text back."));
        Ok(())
    }
}
