//! The keys of the screen of fields.

use ratatui::layout::Rect;

use super::FieldsScreen;
use crate::command::Outcome;
use crate::keys::{Action, GlobalAction, Move, Scope, actions};
use crate::screens::help::concepts::{self, Concept};
use crate::screens::{Context, Controls, Life, Wording, not_here, select_row};
use crate::shell::Target;
use crate::tab::Tab;
use crate::view::Canvas;

actions! {
    Fields: FieldsAction {
        Accept "accept_fields" "ctrl-s" "Save this reading, and read the file so".menu("Read the file this way").hint("accept")
        NoField "no_field" "d delete" "Read this part from no field".menu("Remove this field").hint("none")
        AddScorer "add_scorer" "+" "Read one more field as a scorer, or as an axis of a cell".menu("Add a field…")
        Reset "reset_fields" "X" "Discard your choices".menu("Discard your choices").hint("reset")
    }
}

impl Controls for FieldsScreen {
    fn title(&self, _: &Tab) -> String {
        "Fields".to_owned()
    }

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Fields]
    }

    fn concepts(&self, _: &Tab) -> &'static [Concept] {
        use concepts::*;
        &[ROLE, CHAIN, LABEL, SCORER]
    }

    fn update(&mut self, action: Action, cx: &mut Context<'_>) -> Outcome {
        match action {
            Action::Moving(movement) => self.go(movement, cx),
            Action::Fields(action) => self.act(action, cx),
            other => not_here(other),
        }
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.fields(area, self);
    }

    fn life(&self) -> Life {
        Life::Passing
    }

    fn select(&mut self, target: Target) -> bool {
        select_row(&mut self.selected, target)
    }

    fn wording(&self, action: Action) -> Option<Wording> {
        (action == Move::Open.into()).then_some(Wording { hint: "choose", label: "Choose…" })
    }

    /// A stray key must not drop the question, and with it the choices so far.
    fn why_not(&self, action: Action, _: &Tab) -> Option<&'static str> {
        let changes_fields = matches!(action, Action::Fields(own) if own != FieldsAction::Accept);
        if changes_fields && !self.readings.is_empty() {
            return Some("Take a reading, or choose the fields yourself.");
        }
        let leaves = matches!(
            action,
            Action::Places(_)
                | Action::Pages(_)
                | Action::Global(GlobalAction::NextPage | GlobalAction::PreviousPage)
        );
        leaves.then_some("Say how the file is read first, or go back.")
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        Self::refresh(self, cx.tab, cx.depth, &mut cx.shell.jobs);
    }
}
