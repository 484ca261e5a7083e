//! How an edit's changes are laid out, and going from one to the next.

use prmscope_core::chain::{ChainText, Run};
use prmscope_core::text::align::Alignment;

use super::ChainScreen;
use super::draft::Drafts;
use crate::command::Outcome;
use crate::keys::ChangesAction;
use crate::screens::Context;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    #[default]
    Inline,
    SideBySide,
    ResultOnly,
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Self::Inline => "inline",
            Self::SideBySide => "side by side",
            Self::ResultOnly => "result only",
        }
    }

    pub fn next(self) -> Self {
        match self {
            Self::Inline => Self::SideBySide,
            Self::SideBySide => Self::ResultOnly,
            Self::ResultOnly => Self::Inline,
        }
    }
}

/// The user's choice, which lasts from one chain to the next.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChangeDisplay {
    pub layout: Layout,
    /// `None` folds the steps unless they all fit in the window.
    folds: Option<bool>,
}

impl ChangeDisplay {
    pub fn is_folded(self, steps_fit: bool) -> bool {
        self.folds.unwrap_or(!steps_fit)
    }
}

/// The text on screen against the text that it is an edit of.
pub struct Comparison<'a> {
    pub earlier: ChainText<'a>,
    pub alignment: Alignment,
    pub is_problem_changed: bool,
    /// The steps after which something else came back than before.
    other_turns: Vec<usize>,
}

impl Comparison<'_> {
    /// The steps at which something happened, in order.
    pub fn places(&self) -> Vec<usize> {
        let mut places = [self.alignment.places_of_change(), self.other_turns.clone()].concat();
        places.sort_unstable();
        places.dedup();
        places
    }

    /// The steps to stop at, one for each change. That of the problem counts with the first step's.
    pub fn stops(&self) -> Vec<usize> {
        let mut stops = self.places();
        if self.is_problem_changed && stops.first() != Some(&0) {
            stops.insert(0, 0);
        }
        stops
    }
}

impl ChainScreen {
    /// `None` for a chain that is no edit.
    pub fn comparison<'a>(&self, run: &'a Run, drafts: &'a Drafts) -> Option<Comparison<'a>> {
        let (text, original) = match self.draft(drafts) {
            Some(draft) => (draft.now.text(), &draft.original),
            None => (run.chains()[self.chain].text(), run.parent(self.chain)?),
        };
        let alignment = if text.steps.is_empty() || original.steps.is_empty() {
            Alignment::by_position(original.step_count(), run.chains()[self.chain].step_count())
        } else {
            Alignment::of(&original.steps, text.steps)
        };
        let has_other_turn = |&step: &usize| {
            let Some(origin) = alignment.origins[step] else { return false };
            let [was, now] = [original.trajectory.turn(origin), text.trajectory.turn(step)];
            // Most turns are shared with the original, and need no comparing.
            !std::ptr::eq(was, now)
                && !was.observations.iter().map(|it| &it.text).eq(now.observations.iter().map(|it| &it.text))
        };
        Some(Comparison {
            other_turns: (0..alignment.origins.len()).filter(has_other_turn).collect(),
            earlier: original.text(),
            alignment,
            is_problem_changed: original.problem != text.problem,
        })
    }

    pub fn layout(&self, display: ChangeDisplay) -> Layout {
        if self.shows_result_only { Layout::ResultOnly } else { display.layout }
    }

    pub fn act_on_changes(&mut self, action: ChangesAction, cx: &mut Context<'_>) -> Outcome {
        let comparison = self.comparison(cx.workspace.run(), cx.drafts);
        let stops = comparison.ok_or("This chain is no edit, so it has no changes.")?.stops();
        let stop = match action {
            ChangesAction::NextLayout => {
                cx.shell.changes.layout = self.layout(cx.shell.changes).next();
                (self.shows_result_only, self.inner) = (false, 0);
                return Ok(());
            }
            ChangesAction::Fold => {
                let steps_fit = cx.shell.viewport.steps_fit;
                let wanted = !cx.shell.changes.is_folded(steps_fit);
                // What would happen anyway is no choice to keep for other chains.
                cx.shell.changes.folds = (wanted == steps_fit).then_some(wanted);
                return Ok(());
            }
            ChangesAction::NextChange => stops.iter().find(|&&stop| stop > self.step).or(stops.first()),
            ChangesAction::PreviousChange => stops.iter().rfind(|&&stop| stop < self.step).or(stops.last()),
        };
        self.select_step(*stop.ok_or("The edit changes nothing.")?, cx);
        self.problem_scroll = None;
        Ok(())
    }
}
