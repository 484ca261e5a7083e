//! What the rest of the UI asks of a screen.

use ratatui::layout::Rect;

use super::help::concepts::Concept;
use super::{Context, Freshness};
use crate::command::Outcome;
use crate::keys::{Action, Key, Scope};
use crate::shell::Target;
use crate::tab::Tab;
use crate::view::Canvas;

/// The answer to an action of another screen, which only a tour can ask for.
pub fn not_here(action: Action) -> Outcome {
    Err(format!("`{}` does nothing on this screen.", action.binding().name))
}

/// What becomes of a screen when the user turns to another page, or presses `q`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    /// It is there again when they come back.
    Lasting,
    /// Turning to another page closes it.
    Passing,
    /// It is only read, and `q` closes it too.
    Overlay,
}

/// What an action is called on one screen.
pub struct Wording {
    /// For the footer, which leaves it out if this is empty.
    pub hint: &'static str,
    /// For the menu of the selection, likewise.
    pub label: &'static str,
}

/// What is meant for a screen's editor.
pub enum Text {
    /// One that is no action's here.
    Key(Key),
    Pasted(String),
    /// It comes back from `$EDITOR`.
    Edited(String),
}

pub trait Controls {
    /// For the trail in the header.
    fn title(&self, tab: &Tab) -> String;

    /// What the menu's actions would be done to.
    fn selection(&self, tab: &Tab) -> String {
        self.title(tab)
    }

    /// Its own, the narrowest first.
    fn scopes(&self) -> Vec<Scope>;

    /// The words that its help explains, the most needed first.
    fn concepts(&self, tab: &Tab) -> &'static [Concept];

    /// Carries out a move, or an action of its own scopes.
    fn update(&mut self, action: Action, cx: &mut Context<'_>) -> Outcome;

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect);

    /// Whether a character that is this action's key is text instead, though no editor is open yet.
    fn types_instead_of(&self, _action: Action) -> bool {
        false
    }

    /// A screen with nothing to type in drops it: a paste must never run as keys.
    fn take_text(&mut self, _text: Text, _cx: &mut Context<'_>) -> Outcome {
        Ok(())
    }

    fn life(&self) -> Life {
        Life::Lasting
    }

    /// Takes a click. Returns whether its target was selected already, which opens it.
    fn select(&mut self, _target: Target) -> bool {
        false
    }

    /// For Enter, which the table has no words for, and for an action that the screen has better words for.
    fn wording(&self, _action: Action) -> Option<Wording> {
        None
    }

    /// Why the action cannot be done now, in few enough words for a row of a menu. It is asked for each frame.
    fn why_not(&self, _action: Action, _tab: &Tab) -> Option<&'static str> {
        None
    }

    /// The present value of one of its options.
    fn value(&self, _action: Action, _tab: &Tab) -> Option<String> {
        None
    }

    /// The figures have changed, or its job was dropped.
    fn outdate(&mut self, _freshness: Freshness) {}

    /// Starts whatever work it needs to be current.
    fn refresh(&mut self, _cx: &mut Context<'_>) {}

    /// `moved` has each chain's place in a new version of the run.
    fn follow(&mut self, _moved: &[Option<usize>]) {}
}

/// [`Controls::select`] for a screen of rows.
pub fn select_row(selected: &mut usize, target: Target) -> bool {
    let Target::Row(row) = target else { return false };
    std::mem::replace(selected, row) == row
}
