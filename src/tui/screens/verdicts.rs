//! What every screen that changes verdicts does alike: storing them, and undoing them.

use std::collections::{HashSet, VecDeque};

use prmscope_core::text::numbers::counted;
use prmscope_report::page::Tone;
use prmscope_review::{Entry, Store};
use prmscope_workflow::workspace::{Recorded, Workspace};

use super::Context;

/// One step of undo, made on a copy of the workspace so that a job can make it.
#[derive(Clone)]
pub struct VerdictStep {
    workspace: Workspace,
    entries: VecDeque<(Store, Entry)>,
    notice: (Tone, String),
    pub chains: Vec<usize>,
    /// The chains whose verdict may be from before their scores were seen.
    seen: Vec<usize>,
}

impl VerdictStep {
    pub fn new(workspace: Workspace, recorded: Vec<Recorded>, mut notice: (Tone, String)) -> Self {
        let (mut entries, mut chains) = (VecDeque::new(), Vec::new());
        for Recorded { chain, verdict, remark } in recorded {
            notice = remark.map_or(notice, |remark| (Tone::Accent, remark));
            entries.push_back((workspace.store().clone(), Entry::Verdict(verdict)));
            chains.push(chain);
        }
        Self { workspace, entries, notice, chains, seen: Vec::new() }
    }

    /// Takes back the latest change to a chain for which `may_undo` holds.
    pub fn undoing(
        mut workspace: Workspace,
        seen: &HashSet<String>,
        may_undo: impl Fn(usize) -> bool,
    ) -> Result<Self, String> {
        let undone = workspace.undo_verdict(may_undo);
        let text = match &undone[..] {
            [] => return Err("There is nothing to undo here.".to_owned()),
            [only] if only.verdict.is_blank() => "Undone: your verdict is gone.".to_owned(),
            [_] => "Undone: your verdict is as it was before.".to_owned(),
            all => format!("Undone: the tags of {} are as they were.", counted(all.len(), "chain")),
        };
        let seen = undone.iter().filter(|it| seen.contains(&it.verdict.key)).map(|it| it.chain).collect();
        Ok(Self { seen, ..Self::new(workspace, undone, (Tone::Plain, text)) })
    }
}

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

    pub fn take_step(
        &mut self,
        VerdictStep { workspace, mut entries, notice: (tone, text), seen, .. }: VerdictStep,
    ) {
        self.workspace.take_step(workspace);
        self.shell.say(tone, text);
        let reviewer = &mut self.shell.reviewer;
        // Those that wait are the fewer to move.
        while let Some(earlier) = reviewer.outbox.pop_back() {
            entries.push_front(earlier);
        }
        reviewer.outbox = entries;
        reviewer.flush(&mut self.shell.jobs);
        reviewer.store_sightings(self.workspace, seen, &mut self.shell.jobs);
    }

    /// Returns all the chains that the change was to.
    pub fn undo_verdicts(&mut self, may_undo: impl Fn(usize) -> bool) -> Result<Vec<usize>, String> {
        let mut step = VerdictStep::undoing(self.workspace.clone(), &self.shell.reviewer.seen, may_undo)?;
        let chains = std::mem::take(&mut step.chains);
        self.take_step(step);
        Ok(chains)
    }
}
