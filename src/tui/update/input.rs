//! Keys, pastes and the mouse, turned into actions or text.

use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use crate::tui::keys::{Action, Key, Scope};
use crate::tui::state::overlay::Overlay;
use crate::tui::state::screen::Screen;
use crate::tui::state::{App, Target};

impl App {
    pub(super) fn input(&mut self, input: Event) {
        match input {
            // Windows also reports the release of every key.
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.notice = None;
                if self.error.take().is_none() && !self.tour_takes(key.into()) {
                    self.press(key.into());
                }
            }
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => {}
        }
    }

    pub(super) fn press(&mut self, key: Key) {
        let scopes = if self.overlay.is_some() {
            self.with_tour(vec![Scope::Field, Scope::Moving])
        } else {
            self.screen_scopes()
        };
        let action = self
            .keys
            .action(key, &scopes)
            .filter(|_| key.typed().is_none() || self.overlay.is_none() && !self.is_typing());
        match action {
            Some(action) if !self.field_takes(action) => self.act(action),
            _ if self.overlay.is_some() => self.type_in_overlay(key),
            _ => self.type_in_editor(key),
        }
    }

    /// Keys that move within a prompt's text are not ours.
    fn field_takes(&self, action: Action) -> bool {
        matches!(self.overlay, Some(Overlay::Prompt(_)))
            && matches!(
                action,
                Action::Left
                    | Action::Right
                    | Action::Top
                    | Action::Bottom
                    | Action::PageUp
                    | Action::PageDown
            )
    }

    /// Outside a text field a paste is dropped: it must never run as keys.
    fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        match &self.overlay {
            Some(Overlay::Picker(_) | Overlay::Prompt(_)) => {
                self.paste_in_overlay(&text.trim_end_matches('\n').replace('\n', " "))
            }
            Some(Overlay::Ask(_)) => {}
            None => self.paste_in_editor(&text),
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let is_editing = self.overlay.is_none() && self.is_typing();
        let action = match mouse.kind {
            MouseEventKind::ScrollUp if !is_editing => Action::Up,
            MouseEventKind::ScrollDown if !is_editing => Action::Down,
            MouseEventKind::ScrollLeft if !is_editing => Action::Left,
            MouseEventKind::ScrollRight if !is_editing => Action::Right,
            MouseEventKind::Down(MouseButton::Right) if !is_editing => Action::Back,
            MouseEventKind::Down(MouseButton::Left) => {
                let hit = self
                    .viewport
                    .targets
                    .iter()
                    .rev()
                    .find(|(area, _)| area.contains(Position::new(mouse.column, mouse.row)));
                match hit.map(|(_, target)| *target).filter(|_| self.error.take().is_none()) {
                    Some(Target::Action(action)) => action,
                    // A click selects, and a click on what is selected opens it.
                    Some(target) if !is_editing && self.select(target) => Action::Open,
                    _ => return self.pause_tour(),
                }
            }
            _ => return,
        };
        self.notice = None;
        self.pause_tour();
        self.act(action);
    }

    /// Returns whether it was selected already.
    fn select(&mut self, target: Target) -> bool {
        let tab = &mut self.tabs[self.current];
        let (selected, row) = match (target, &mut self.overlay, tab.stack.last_mut()) {
            (Target::Cell(x, y), None, None) => return std::mem::replace(&mut tab.cursor, (x, y)) == (x, y),
            (Target::Row(row), Some(Overlay::Picker(picker)), _) => {
                picker.selected = row;
                return true;
            }
            (Target::Row(row), None, Some(Screen::List(list))) => (&mut list.selected, row),
            (Target::Row(row), None, Some(Screen::Page(page))) => (&mut page.selected, row),
            (Target::Row(row), None, Some(Screen::Chain(reading))) => (&mut reading.step, row),
            _ => return false,
        };
        std::mem::replace(selected, row) == row
    }
}
