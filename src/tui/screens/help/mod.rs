//! The help of a screen: what its words mean, and its keys.

pub mod concepts;
mod view;

use prmscope_review::Choice;
use ratatui::layout::Rect;

use super::{Context, Controls, Life, not_here};
use crate::command::Outcome;
use crate::keys::{ANSWERS, Action, Binding, Keymap, Place, Scope};
use crate::tab::Tab;
use crate::view::Canvas;
use concepts::Concept;

/// An action's further keys are left to `prmscope keys` where they would widen the column beyond this.
const WIDEST_KEYS: usize = 6;

struct KeyRow {
    keys: String,
    does: String,
}

pub struct HelpScreen {
    words: &'static [Concept],
    own_keys: Vec<KeyRow>,
    shared_keys: Vec<KeyRow>,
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
        let row = |binding: &Binding| {
            let working = keys.working(binding.action, scopes);
            let all = Some(working.join(" ")).filter(|all| all.chars().count() <= WIDEST_KEYS);
            let first = working.into_iter().next()?;
            Some(KeyRow { keys: all.unwrap_or(first), does: description(binding, tab.answers())? })
        };
        let rows = |scope: &Scope| scope.bindings().iter().filter_map(row);
        let own = tab.front().scopes();
        let mut shared_keys: Vec<KeyRow> = rows(&Scope::Places).collect();
        if let [first, .., last] = &shared_keys[..]
            && shared_keys.len() == Place::ALL.len()
        {
            shared_keys = vec![KeyRow {
                keys: format!("{} … {}", first.keys, last.keys),
                does: "Go to a place".to_owned(),
            }];
        }
        shared_keys
            .extend(scopes.iter().filter(|it| !own.contains(it) && **it != Scope::Places).flat_map(rows));
        Self {
            words: tab.front().concepts(tab),
            own_keys: own.iter().flat_map(rows).collect(),
            shared_keys,
            scroll: 0,
        }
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
