//! Ready-made edits of the chain on screen.

use prmscope_core::chain::Intent;
use prmscope_core::random::random_for;
use prmscope_stress::operators::EditKind;

use super::ChainScreen;
use super::draft::Version;
use crate::command::{Outcome, TabCommand};
use crate::dialog::{Dialog, item};
use crate::screens::Context;

/// How many of the run's problems a swapped question is drawn from.
const SWAP_POOL: usize = 500;

impl ChainScreen {
    /// Offers the operators that apply, each already applied: a flip at the selected step if it can be.
    pub(super) fn pick_operator(&mut self, cx: &mut Context<'_>) -> Outcome {
        let (seed, run) = (cx.settings.seed, cx.workspace.run().clone());
        let problems: Vec<&str> = run.chains().iter().take(SWAP_POOL).map(|it| it.problem.as_str()).collect();
        let draft = self.draft_mut(cx)?;
        let (text, mut items) = (draft.now.text(), Vec::new());
        for &kind in EditKind::all().iter().rev() {
            let mut random = random_for(seed, &text.fingerprint());
            let flipped = kind.flip_at(text, self.step, &mut random);
            let Some(variant) = flipped.or_else(|| kind.apply(text, &problems, &mut random)) else {
                continue;
            };
            // Padding a broken chain leaves it broken.
            let sets_intent = !draft.is_changed() || kind.intent() == Intent::Break;
            let revise = TabCommand::Revise {
                version: Version::of(variant.text()),
                step: variant.step.unwrap_or(self.step),
                intent: if sets_intent { Some(kind.intent()) } else { draft.intent() },
            };
            items.push(item(kind.name().replace('_', " "), kind.intent().name(), revise));
        }
        cx.shell.then(Dialog::picker("Edit operator", items, 0));
        Ok(())
    }

    /// As a step of its own. The selection stays on the step whose score it is meant to raise.
    pub fn insert_phrase(&mut self, phrase: String, cx: &mut Context<'_>) -> Outcome {
        let draft = self.draft_mut(cx)?;
        let (mut version, intent) = (draft.now.clone(), draft.intent());
        // Words before a step make it neither right nor wrong.
        version.labels = draft.labels();
        version.insert(self.step, phrase);
        self.apply_operator(version, self.step + 1, intent, cx)
    }

    pub fn apply_operator(
        &mut self,
        version: Version,
        step: usize,
        intent: Option<Intent>,
        cx: &mut Context<'_>,
    ) -> Outcome {
        self.revise(version, step, cx)?;
        if let Some(intent) = intent {
            let draft = self.draft_mut(cx)?;
            draft.operator_intents.insert(draft.now.text().fingerprint(), intent);
        }
        Ok(())
    }
}
