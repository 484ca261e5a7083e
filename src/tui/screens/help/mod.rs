//! The help of a screen: what its words mean, and its keys.

pub mod concepts;
mod view;

use prmscope_report::page::{Page, Table, Tone};
use prmscope_review::Choice;
use ratatui::layout::Rect;

use super::{Context, Controls, Life, not_here};
use crate::command::Outcome;
use crate::keys::{ANSWERS, Action, Binding, Keymap, Scope};
use crate::tab::Tab;
use crate::view::Canvas;
use concepts::Concept;

pub struct HelpScreen {
    page: Page,
    scroll: usize,
}

/// What the action does where `answers` are on offer. `None` for the key of an answer that is not.
pub fn description(binding: &Binding, answers: &[Choice]) -> Option<String> {
    match ANSWERS.iter().position(|&answer| binding.action == answer.into()) {
        Some(place) => Some(format!("Answer: {}", answers.get(place)?.name)),
        None => Some(binding.description.to_owned()),
    }
}

impl HelpScreen {
    /// Of the screen in front, which has these scopes. Actions without a key are left to the menus and to `:`.
    pub fn of(tab: &Tab, keys: &Keymap, scopes: &[Scope]) -> Self {
        let (mut page, mut words) = (Page::default(), Table::new().text("word").text("meaning"));
        for &(word, meaning) in tab.front().concepts(tab) {
            words.row([Tone::Accent.of(word), meaning.into()], Vec::new());
        }
        let mut section = |title: &str, table: Table| {
            if !table.rows.is_empty() {
                page.heading(title);
                page.table(table);
            }
        };
        section("What the words mean", words);
        for &scope in scopes {
            let mut table = Table::new().number("").text("");
            for binding in scope.bindings() {
                let shown = keys.working(binding.action, scopes).join(" ");
                if let Some(description) = description(binding, tab.answers()).filter(|_| !shown.is_empty()) {
                    table.row([Tone::Accent.of(shown), description.into()], Vec::new());
                }
            }
            section(scope.title(), table);
        }
        Self { page, scroll: 0 }
    }
}

impl Controls for HelpScreen {
    fn title(&self, _: &Tab) -> String {
        "Help".to_owned()
    }

    fn scopes(&self) -> Vec<Scope> {
        Vec::new()
    }

    fn concepts(&self, _: &Tab) -> &'static [Concept] {
        &[]
    }

    fn update(&mut self, action: Action, cx: &mut Context<'_>) -> Outcome {
        let Action::Moving(movement) = action else { return not_here(action) };
        cx.shell.viewport.scroll_text(movement, &mut self.scroll);
        Ok(())
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.help(area, self);
    }

    fn life(&self) -> Life {
        Life::Overlay
    }
}
