//! Saying what a step's verdict should be: as a label on an edit, or pinned as a test.

use std::sync::Arc;

use prmscope_core::chain::ChainText;
use prmscope_report::page::Tone;
use prmscope_review::Entry;
use prmscope_workflow::jobs::pins::Pin;

use super::ChainScreen;
use crate::command::Outcome;
use crate::keys::{ChainAction, PageId};
use crate::screens::Context;

/// Three presses lead through all three, starting with `first`.
fn next_of_three(now: Option<bool>, first: bool) -> Option<bool> {
    match now {
        None => Some(first),
        Some(now) if now == first => Some(!first),
        Some(_) => None,
    }
}

/// Gives the step its next pin, starting with `first`, and returns what takes that back.
pub fn pin_step(id: &str, text: ChainText<'_>, step: usize, first: bool, cx: &mut Context<'_>) -> Pin {
    let pin = |expected| Pin {
        id: id.to_owned(),
        problem: text.problem.to_owned(),
        steps: text.steps.to_vec(),
        trajectory: text.trajectory.clone(),
        step,
        expected,
    };
    let before = cx.pins.expected(text, step);
    let now = next_of_three(before, first);
    cx.pins.set(pin(now));
    let wording = |expected: Option<bool>| match expected {
        Some(true) => "must be accepted",
        Some(false) => "must be rejected",
        None => "not pinned",
    };
    let (key, next) = (cx.shell.keys.shown(ChainAction::Pin), wording(next_of_three(now, first)));
    let run_key = cx.shell.keys.shown(PageId::Tests);
    cx.shell.say(
        Tone::Accent,
        format!("Step {}: {}. {key} again: {next}. {run_key} lists the pins.", step + 1, wording(now)),
    );
    pin(before)
}

impl ChainScreen {
    /// It starts with what the label expects. A draft is saved first, so that the case leads back to its chain.
    pub(super) fn pin(&mut self, cx: &mut Context<'_>) -> Outcome {
        let label = self.draft_mut(cx)?.labels().get(self.step).copied().flatten();
        if self.draft(cx.drafts).is_some() {
            self.save_edit(cx)?;
        }
        let run = Arc::clone(cx.workspace.run());
        let chain = &run.chains()[self.chain];
        self.unpin = Some(pin_step(&chain.id, chain.text(), self.step, label.unwrap_or(false), cx));
        Ok(())
    }

    /// A file's own labels are disputed by verdicts instead.
    pub(super) fn label(&mut self, cx: &mut Context<'_>) -> Outcome {
        if self.draft(cx.drafts).is_some() {
            let mut version = self.version(cx)?;
            version.labels[self.step] = next_of_three(version.labels[self.step], false);
            // What was written before has other labels.
            self.draft_mut(cx)?.kept.clear();
            return self.revise(version, self.step, cx);
        }
        let label = next_of_three(cx.workspace.run().chains()[self.chain].label(self.step), false);
        self.unpin = None;
        let edit = cx.workspace.label_edit(self.chain, self.step, label);
        let edit = edit.ok_or(
            "Only your own edits take labels. Change the chain first, or give a verdict on its label.",
        )?;
        cx.shell.reviewer.store(cx.workspace.store(), Entry::Edit(edit.into()), &mut cx.shell.jobs);
        Ok(())
    }
}
