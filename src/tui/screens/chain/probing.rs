//! Asking why the selected step got its score.

use prmscope_analysis::Pick;
use prmscope_report::page::Tone;
use prmscope_workflow::similar;

use super::ChainScreen;
use super::draft::Version;
use crate::command::{Outcome, TabCommand};
use crate::keys::{ChainAction, ChangesAction};
use crate::probes::ProbeKind;
use crate::screens::Context;
use crate::screens::list::{Basis, Source};

const SIMILAR_STEPS: usize = 50;

impl ChainScreen {
    /// On the step that is explained already, it takes the shading away.
    pub(super) fn explain(&mut self, cx: &mut Context<'_>) -> Outcome {
        let version = self.version(cx)?;
        if cx.shell.live.explained(version.text()).is_some_and(|explained| explained.step == self.step) {
            cx.shell.live.end_probe(&mut cx.shell.jobs);
        } else {
            cx.probe(ProbeKind::Explain { version, step: self.step });
        }
        Ok(())
    }

    pub(super) fn shrink(&mut self, cx: &mut Context<'_>) -> Outcome {
        let (version, labels) = (self.version(cx)?, self.draft_mut(cx)?.labels());
        cx.probe(ProbeKind::Shrink { version, step: self.step, labels });
        Ok(())
    }

    /// As one step of undo. What is left is the point, so what was cut is not shown.
    pub fn take_shrunk(
        &mut self,
        version: Version,
        step: usize,
        summary: &str,
        cx: &mut Context<'_>,
    ) -> Outcome {
        self.revise(version, step, cx)?;
        self.shows_result_only = true;
        let (changes, undo) =
            (cx.shell.keys.shown(ChangesAction::NextLayout), cx.shell.keys.shown(ChainAction::Undo));
        cx.shell.say(Tone::Good, format!("{summary} {changes} shows what was cut; {undo} undoes it."));
        Ok(())
    }

    pub(super) fn list_similar(&mut self, cx: &mut Context<'_>) -> Outcome {
        let (version, step, view) = (self.version(cx)?, self.step, cx.figures.view.clone());
        let query = cx.spec.query.clone();
        cx.look_up("looking for similar steps", move |control| {
            let view = view.unfiltered();
            let found = similar::steps(&view, version.text(), step, SIMILAR_STEPS, control);
            let found = found.map_err(|error| format!("{error:#}"))?;
            if found.is_empty() {
                return Err("No other step is worded anything like it.".to_owned());
            }
            let picks = found.iter().map(|it| Pick { chain: it.chain, step: Some(it.step) }).collect();
            let source =
                Source::steps(picks, Basis::Likeness(found.iter().map(|it| it.likeness).collect()), query);
            Ok(TabCommand::OpenList { title: format!("Like step {}", step + 1), source }.into())
        });
        Ok(())
    }
}
