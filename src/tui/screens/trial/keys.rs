//! Try has the keys of a chain and of its editor, as far as they need no run.

use ratatui::layout::Rect;

use super::{TryScreen, part_in};
use crate::command::Outcome;
use crate::keys::{Action, ChainAction, EditorAction, GlobalAction, Move, Scope};
use crate::screens::help::concepts::{self, Concept};
use crate::screens::{Context, Controls, Life, Text, Wording, not_here, select_row};
use crate::shell::Target;
use crate::tab::Tab;
use crate::view::Canvas;

pub(super) const NO_STEP: &str = "Select a step first.";
pub(super) const ONLY_IN_A_RUN: &str = "This is for a chain of a run.";

impl Controls for TryScreen {
    fn title(&self, _: &Tab) -> String {
        "Try".to_owned()
    }

    fn scopes(&self) -> Vec<Scope> {
        vec![if self.editor.is_some() { Scope::Editor } else { Scope::Chain }]
    }

    fn concepts(&self, _: &Tab) -> &'static [Concept] {
        use concepts::*;
        &[LIVE, VERIFIER, CUT, ACCEPTED, PIN]
    }

    fn update(&mut self, action: Action, cx: &mut Context<'_>) -> Outcome {
        match action {
            Action::Moving(movement) => {
                self.go(movement, cx);
                Ok(())
            }
            Action::Chain(action) => self.act(action, cx),
            Action::Editor(action) => self.act_in_editor(action, cx),
            other => not_here(other),
        }
    }

    /// On the empty page a letter begins the problem, while the keys that lead away go on doing so.
    fn types_instead_of(&self, action: Action) -> bool {
        use GlobalAction::{Help, Menu, Palette, Quit};
        let leads_away = matches!(action, Action::Places(_) | Action::Global(Help | Menu | Palette | Quit));
        let brings_back = self.is_just_cleared && action == Action::Chain(ChainAction::Undo);
        self.is_empty && !leads_away && !brings_back
    }

    fn take_text(&mut self, text: Text, cx: &mut Context<'_>) -> Outcome {
        match text {
            Text::Key(key) => self.type_key(key, cx),
            Text::Pasted(text) => self.paste(&text, cx),
            Text::Edited(text) => self.finish_external_edit(text, cx),
        }
        Ok(())
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.trial(area, self);
    }

    /// Its text is not in it, and coming back must not find keys being typed.
    fn life(&self) -> Life {
        Life::Passing
    }

    fn select(&mut self, target: Target) -> bool {
        select_row(&mut self.row, target)
    }

    fn wording(&self, action: Action) -> Option<Wording> {
        let (hint, label) = match action {
            Action::Moving(Move::Open) if self.is_empty => ("type", "Type a problem"),
            Action::Moving(Move::Open) => ("change", "Change this text"),
            Action::Global(GlobalAction::Export) => ("", ""),
            Action::Editor(EditorAction::SaveTyping | EditorAction::ExternalTyping) => ("", ""),
            Action::Chain(action) => match action {
                ChainAction::Pin => return None,
                ChainAction::InsertStep => ("add a step", "Add a step below"),
                ChainAction::DeleteStep => ("remove", "Remove this step"),
                ChainAction::Discard => ("new problem", "Start a new problem"),
                ChainAction::SaveEdit => ("", "Write it all to a file…"),
                ChainAction::Undo => ("", "Undo"),
                _ => ("", ""),
            },
            _ => return None,
        };
        Some(Wording { hint, label })
    }

    fn why_not(&self, action: Action, _: &Tab) -> Option<&'static str> {
        let Action::Chain(action) = action else { return None };
        match action {
            ChainAction::EditStep | ChainAction::EditProblem | ChainAction::ExternalEditor => None,
            ChainAction::Undo | ChainAction::Redo => None,
            ChainAction::InsertStep | ChainAction::Discard | ChainAction::SaveEdit => {
                (self.is_empty && self.editor.is_none()).then_some("Type a problem first.")
            }
            ChainAction::Pin
            | ChainAction::DeleteStep
            | ChainAction::MoveStepUp
            | ChainAction::MoveStepDown => (self.row == 0).then_some(NO_STEP),
            _ => Some(ONLY_IN_A_RUN),
        }
    }

    /// The text may have been changed beside another run.
    fn refresh(&mut self, cx: &mut Context<'_>) {
        let text = cx.shell.typed.now.part(part_in(self.row));
        if self.editor.as_ref().is_none_or(|editor| Some(editor.text().as_str()) != text) {
            self.stop_typing(self.row, &mut cx.shell.typed);
        }
    }
}
