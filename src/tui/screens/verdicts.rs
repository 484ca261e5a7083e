//! What every screen that changes verdicts does alike: storing them, and undoing them.

use prmscope_core::text::numbers::counted;
use prmscope_report::page::Tone;
use prmscope_review::Entry;
use prmscope_workflow::workspace::{Recorded, Revision};

use super::Context;
use crate::keys::ListAction;

impl Context<'_> {
    pub fn store(&mut self, recorded: impl IntoIterator<Item = Recorded>) {
        for Recorded { verdict, remark, .. } in recorded {
            if let Some(remark) = remark {
                self.shell.say(Tone::Accent, remark);
            }
            self.shell.reviewer.outbox.push_back((self.workspace.store().clone(), Entry::Verdict(verdict)));
        }
        self.shell.reviewer.flush(&mut self.shell.jobs);
    }

    /// One step of undo.
    pub fn retag(&mut self, revisions: Vec<Revision>) {
        let (chains, undo) =
            (counted(revisions.len(), "chain"), self.shell.keys.shown(ListAction::UndoInList));
        let recorded = self.workspace.judge_many(revisions);
        self.store(recorded);
        self.shell.say(Tone::Good, format!("Changed your tags on {chains}. {undo} undoes it."));
    }

    /// The latest change to a chain for which `may_undo` holds. Returns all the chains that it was to.
    pub fn undo_verdicts(&mut self, may_undo: impl Fn(usize) -> bool) -> Result<Vec<usize>, String> {
        let undone = self.workspace.undo_verdict(may_undo);
        let chains: Vec<usize> = undone.iter().map(|recorded| recorded.chain).collect();
        let text = match &undone[..] {
            [] => return Err("There is nothing to undo here.".to_owned()),
            [only] if only.verdict.is_blank() => "Undone: your verdict is gone.".to_owned(),
            [_] => "Undone: your verdict is as it was before.".to_owned(),
            all => format!("Undone: the tags of {} are as they were.", counted(all.len(), "chain")),
        };
        self.shell.say(Tone::Plain, text);
        // What comes back may be from before the scores were seen.
        let reviewer = &self.shell.reviewer;
        let seen = undone.iter().filter(|it| reviewer.seen.contains(&it.verdict.key));
        let seen: Vec<usize> = seen.map(|recorded| recorded.chain).collect();
        self.store(undone);
        self.shell.reviewer.store_sightings(self.workspace, seen, &mut self.shell.jobs);
        Ok(chains)
    }
}
