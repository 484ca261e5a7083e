//! Keys, pastes and the mouse, turned into actions or text.

use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::App;
use crate::command::{Command, TabCommand};
use crate::dialog::{self, Dialog, Menu, Picker};
use crate::keys::{Action, GlobalAction, Key, Move, Scope};
use crate::screens::Text;
use crate::shell::Target;

/// The only input that is looked up on the screen.
pub(super) fn is_click(input: &Event) -> bool {
    matches!(input, Event::Mouse(mouse) if mouse.kind == MouseEventKind::Down(MouseButton::Left))
}

impl App {
    pub(super) fn input(&mut self, input: Event) {
        match input {
            // Windows also reports the release of every key.
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.shell.notice = None;
                if self.shell.error.take().is_none() && !self.tour_takes(key.into()) {
                    self.press(key.into());
                }
            }
            Event::Paste(text) => {
                self.pause_tour();
                self.paste(&text);
            }
            Event::Mouse(mouse) => self.mouse(mouse),
            Event::Key(_) | Event::FocusGained | Event::FocusLost | Event::Resize(..) => {}
        }
    }

    /// What the key would do now, unless it would be typed.
    fn action_of(&self, key: Key) -> Option<Action> {
        let keys = &self.shell.keys;
        let Some(dialog) = &self.shell.dialog else {
            let is_text = key.typed().is_some() && (self.is_typing() || self.reason_of(key).is_some());
            let begins_text = |action| key.typed().is_some() && self.tab().front().types_instead_of(action);
            return keys
                .action(key, &self.screen_scopes())
                .filter(|&action| !is_text && !begins_text(action));
        };
        let global = keys.action(key, &[Scope::Global]).filter(|action| match action {
            Action::Global(GlobalAction::Menu | GlobalAction::Options) => matches!(dialog, Dialog::Menu(_)),
            other => matches!(other, Action::Global(GlobalAction::Quit | GlobalAction::Help)),
        });
        if dialog.takes(key, global == Some(GlobalAction::Quit.into())) {
            return None;
        }
        let own = keys.action(key, &self.with_tour(vec![Scope::Field, Scope::Moving]));
        own.or(global).filter(|&action| !self.moves_in_prompt(action))
    }

    pub(super) fn reason_of(&self, key: Key) -> Option<&str> {
        self.tab().chain_screen()?.reason_of(key, &self.tab().workspace)
    }

    /// What a hint may tell the user to press: keys that would do this now.
    pub fn key_for(&self, action: impl Into<Action>) -> Option<String> {
        let (action, keys) = (action.into(), &self.shell.keys);
        let (first, rest) = match action {
            Action::Pages(page) if page == self.tab().shown_page().turned(1) => {
                (GlobalAction::NextPage.into(), String::new())
            }
            _ => keys.way_to(action),
        };
        let is_reached =
            first == action || self.shell.dialog.is_none() && self.screen_scopes().contains(&action.scope());
        let key = keys.keys(first).iter().find(|&&key| is_reached && self.action_of(key) == Some(first))?;
        Some(format!("{key}{rest}"))
    }

    pub(super) fn press(&mut self, key: Key) {
        match self.action_of(key) {
            Some(action) => self.shell.then(Command::Act(action)),
            None if self.shell.dialog.is_some() => self.tell_dialog(dialog::Input::Key(key)),
            None if let Some(reason) = self.reason_of(key).map(str::to_owned) => {
                self.shell.then(TabCommand::GiveReason(reason))
            }
            None => {
                let (tab, shell) = self.front();
                tab.take_text(Text::Key(key), shell);
            }
        }
    }

    /// Keys that move within a prompt's text are not ours.
    fn moves_in_prompt(&self, action: Action) -> bool {
        matches!(self.shell.dialog, Some(Dialog::Prompt(_)))
            && matches!(
                action,
                Action::Moving(
                    Move::Left | Move::Right | Move::Top | Move::Bottom | Move::PageUp | Move::PageDown
                )
            )
    }

    pub(super) fn tell_dialog(&mut self, input: dialog::Input<'_>) {
        let (tab, shell) = self.front();
        if let Some(dialog) = shell.dialog.take() {
            shell.dialog = dialog.update(input, tab.view(), shell);
        }
    }

    fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        if self.shell.dialog.is_some() {
            return self.tell_dialog(dialog::Input::Paste(&text.trim_end_matches('\n').replace('\n', " ")));
        }
        let (tab, shell) = self.front();
        tab.take_text(Text::Pasted(text), shell);
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let is_editing = self.shell.dialog.is_none() && self.is_typing();
        let action = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => match self.click(mouse, is_editing) {
                Some(action) => action,
                None => return self.pause_tour(),
            },
            _ if is_editing => return,
            MouseEventKind::ScrollUp => Move::Up.into(),
            MouseEventKind::ScrollDown => Move::Down.into(),
            MouseEventKind::ScrollLeft => Move::Left.into(),
            MouseEventKind::ScrollRight => Move::Right.into(),
            MouseEventKind::Down(MouseButton::Right) => Move::Back.into(),
            MouseEventKind::Down(_)
            | MouseEventKind::Up(_)
            | MouseEventKind::Drag(_)
            | MouseEventKind::Moved => return,
        };
        self.shell.notice = None;
        self.pause_tour();
        self.shell.then(Command::Act(action));
    }

    /// A click selects, and a click on what is selected opens it.
    fn click(&mut self, mouse: MouseEvent, is_editing: bool) -> Option<Action> {
        let (tab, shell) = self.front();
        let place = Position::new(mouse.column, mouse.row);
        let (_, target) = *shell.viewport.targets.iter().rfind(|(area, _)| area.contains(place))?;
        if shell.error.take().is_some() {
            return None;
        }
        let opens = match (target, &mut shell.dialog) {
            (Target::Action(action), _) => return Some(action),
            (Target::Reason(place), _) => {
                let choice = tab.chain_screen()?.choice_to_explain(&tab.workspace)?;
                shell.then(TabCommand::GiveReason(choice.reasons.get(place)?.1.clone()));
                false
            }
            (
                Target::Row(row),
                Some(Dialog::Picker(Picker { selected, .. }) | Dialog::Menu(Menu { selected, .. })),
            ) => {
                *selected = row;
                true
            }
            (Target::Row(_) | Target::Cell(..), Some(_)) => false,
            (Target::Row(_) | Target::Cell(..), None) => !is_editing && tab.select(target),
        };
        opens.then_some(Move::Open.into())
    }
}
