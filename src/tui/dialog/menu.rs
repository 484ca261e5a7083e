//! A list of actions, each with its key. One that cannot be done stays listed, and says why.

use super::Input;
use crate::command::Command;
use crate::keys::{Action, FieldAction, Key, Move};
use crate::shell::Shell;

pub struct Menu {
    pub title: String,
    pub items: Vec<MenuItem>,
    pub selected: usize,
}

pub struct MenuItem {
    pub action: Action,
    pub key: Option<Key>,
    pub label: &'static str,
    /// Of an option.
    pub value: Option<String>,
    pub why_not: Option<&'static str>,
}

impl Menu {
    /// On the first item that can be done.
    pub fn new(title: String, items: Vec<MenuItem>) -> Self {
        let selected = items.iter().position(|item| item.why_not.is_none()).unwrap_or(0);
        Self { title, items, selected }
    }

    /// Enter takes the selected item, even where it is the key of another.
    pub fn row_of(&self, key: Key) -> Option<usize> {
        self.items.iter().position(|item| item.key == Some(key) && item.action != Move::Open.into())
    }

    pub(super) fn update(mut self, input: Input<'_>, shell: &mut Shell) -> Option<Self> {
        match input {
            Input::Move(Move::Back) | Input::Field(FieldAction::CancelField) => return None,
            Input::Move(Move::Open) => {}
            Input::Key(key) if let Some(row) = self.row_of(key) => self.selected = row,
            Input::Move(movement) => {
                self.selected = shell.viewport.moved(movement, self.selected, self.items.len());
                return Some(self);
            }
            Input::Key(_) | Input::Field(_) | Input::Paste(_) => return Some(self),
        }
        let item = self.items.get(self.selected)?;
        if item.why_not.is_some() {
            return Some(self);
        }
        shell.then(Command::Act(item.action));
        None
    }
}
