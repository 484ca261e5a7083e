//! The last row: the keys that matter most here, or a message, and always the keys for help and for quitting.

use prmscope_report::page::Tone;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Canvas, take_bottom, take_left};
use crate::dialog::Dialog;
use crate::keys::{self, Action, EditorAction, GlobalAction, Move};
use crate::places::PageId;
use crate::screens::Life;
use crate::shell::Target;

const GAP: usize = 2;
const MOST_NOTICE_ROWS: usize = 4;
/// So many of a screen's own hints are kept before those that every screen has.
const LEADING_HINTS: usize = 3;

/// Where the row is too short, the last of the least needed goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Low,
    Middle,
    High,
}

struct Hint {
    action: Action,
    line: Line<'static>,
    need: Need,
}

impl Canvas<'_> {
    pub fn hint(&self, key: &str, label: &str) -> [Span<'static>; 2] {
        [self.span(Tone::Accent, key), self.span(Tone::Dim, format!(" {label}  "))]
    }

    /// For the end of a row. It is empty while the key would do something else, such as be typed.
    pub fn last_hint(&self, action: impl Into<Action>, label: &str) -> Vec<Span<'static>> {
        let Some(key) = self.app.key_for(action) else { return Vec::new() };
        vec![self.span(Tone::Accent, key), self.span(Tone::Dim, format!(" {label}"))]
    }

    pub(super) fn footer(&mut self, body: &mut Rect) {
        let (shell, mut row) = (self.app.shell, take_bottom(body, 1));
        let ending = self.ending(row);
        row.width = row.width.saturating_sub(ending + GAP as u16);
        if let Some(Dialog::Prompt(prompt)) = &shell.dialog {
            self.prompt(take_bottom(body, 2), prompt);
        } else if let Some(notice) = &shell.notice {
            if let [line] = &self.wrapped(notice.tone, &notice.text, row.width.max(1).into())[..] {
                return self.line(row, line.clone());
            }
            let lines = self.wrapped(notice.tone, &notice.text, body.width.into());
            self.lines(take_bottom(body, lines.len().min(MOST_NOTICE_ROWS)), lines);
        }
        let mut hints = self.hints();
        while hints.iter().map(|hint| hint.line.width() + GAP).sum::<usize>() > usize::from(row.width) + GAP
            && let Some(least) = (0..hints.len()).rev().min_by_key(|&place| hints[place].need)
        {
            hints.remove(least);
        }
        for Hint { action, line, .. } in hints {
            let place = take_left(&mut row, line.width());
            take_left(&mut row, GAP);
            self.target(place, Target::Action(action));
            self.line(place, line);
        }
    }

    /// Draws `? help  q quit` at the end of the row, and returns its width. While those keys would be typed, it says
    /// what must come before them.
    fn ending(&mut self, mut row: Rect) -> u16 {
        let (app, keys) = (self.app.whole, &self.app.shell.keys);
        let both = [(GlobalAction::Help, "help"), (GlobalAction::Quit, "quit")];
        let are_typed = both.iter().any(|&(action, _)| app.key_for(action) != Some(keys.shown(action)));
        let mut parts: Vec<(Option<Action>, Line<'_>)> = Vec::new();
        if are_typed {
            let finish = app.key_for(EditorAction::FinishEditing).unwrap_or_else(|| keys.shown(Move::Back));
            parts.push((None, self.span(Tone::Dim, format!("{finish}, then")).into()));
        }
        for (action, label) in both {
            let key = self.span(if are_typed { Tone::Dim } else { Tone::Accent }, keys.shown(action));
            parts.push((
                (!are_typed).then_some(action.into()),
                vec![key, self.span(Tone::Dim, format!(" {label}"))].into(),
            ));
        }
        let width = parts.iter().map(|(_, line)| line.width() + GAP).sum::<usize>() - GAP;
        let before = usize::from(row.width).saturating_sub(width);
        take_left(&mut row, before);
        let taken = row.width;
        for (action, line) in parts {
            let place = take_left(&mut row, line.width());
            take_left(&mut row, GAP);
            self.viewport.targets.extend(action.map(|action| (place, Target::Action(action))));
            self.line(place, line);
        }
        taken
    }

    fn hints(&self) -> Vec<Hint> {
        let offered = match &self.app.shell.dialog {
            Some(Dialog::Confirmation(_)) => vec![(Move::Back.into(), "cancel", Need::High)],
            Some(dialog) => {
                let enter = if matches!(dialog, Dialog::Prompt(_)) { "done" } else { "choose" };
                vec![(Move::Open.into(), enter, Need::High), (Move::Back.into(), "cancel", Need::High)]
            }
            None => self.hints_of_screen(),
        };
        let hint = |(action, label, need)| {
            let line = Line::from(self.last_hint(action, label));
            (line.width() > 0).then_some(Hint { action, line, need })
        };
        offered.into_iter().filter_map(hint).collect()
    }

    fn hints_of_screen(&self) -> Vec<(Action, &'static str, Need)> {
        let (app, tab) = (self.app.whole, self.app.tab());
        let (scopes, mut hints) = (tab.front().scopes(), Vec::new());
        for binding in [Action::from(Move::Open).binding()].into_iter().chain(keys::bindings(&scopes)) {
            let label = app.wording(binding).hint;
            if !label.is_empty() && app.why_not(binding.action).is_none() {
                hints.push((
                    binding.action,
                    label,
                    if hints.len() < LEADING_HINTS { Need::Middle } else { Need::Low },
                ));
            }
        }
        if tab.front().life() == Life::Overlay {
            hints.push((Move::Back.into(), "close", Need::High));
            return hints;
        }
        let is_at_root = tab.is_at_root();
        let clears_filter = is_at_root && tab.page() == PageId::Grid && !tab.spec.query.is_empty();
        let shared = [
            (
                Move::Back.into(),
                if clears_filter { "clear filter" } else { "back" },
                Need::High,
                !is_at_root || clears_filter,
            ),
            (GlobalAction::Menu.into(), "menu", Need::High, true),
            (
                GlobalAction::Options.into(),
                "options",
                if is_at_root { Need::Middle } else { Need::Low },
                true,
            ),
            (GlobalAction::NextPage.into(), "page", Need::High, is_at_root),
            (GlobalAction::Runs.into(), "run", Need::Low, is_at_root && app.tabs.len() > 1),
            (GlobalAction::Filter.into(), "filter", Need::Low, is_at_root),
            (GlobalAction::Details.into(), "details", Need::Low, !tab.is_in_queue()),
            (GlobalAction::Palette.into(), "commands", Need::Low, true),
        ];
        for (action, label, need, applies) in shared {
            if applies && app.why_not(action).is_none() {
                hints.push((action, label, need));
            }
        }
        hints
    }
}
