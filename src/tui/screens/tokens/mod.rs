//! Exactly what the live model gets for a chain.

mod view;

use prmscope_core::scorer::InputPiece;

use ratatui::layout::Rect;

use super::help::concepts::{self, Concept};
use super::{Context, Controls, Life, Wording, not_here};
use crate::command::Outcome;
use crate::keys::{Action, Move, Scope};
use crate::tab::Tab;
use crate::view::Canvas;

pub struct TokensScreen {
    pub model: String,
    pub pieces: Vec<InputPiece>,
    pub shows_ids: bool,
    pub scroll: usize,
}

impl TokensScreen {
    pub fn new(model: String, pieces: Vec<InputPiece>) -> Self {
        Self { model, pieces, shows_ids: false, scroll: 0 }
    }
}

impl Controls for TokensScreen {
    fn title(&self, _: &Tab) -> String {
        "Tokens".to_owned()
    }

    fn scopes(&self) -> Vec<Scope> {
        Vec::new()
    }

    fn concepts(&self, _: &Tab) -> &'static [Concept] {
        &[concepts::TOKEN, concepts::LIVE]
    }

    fn update(&mut self, action: Action, cx: &mut Context<'_>) -> Outcome {
        let Action::Moving(movement) = action else { return not_here(action) };
        cx.shell.viewport.scroll_text(movement, &mut self.scroll);
        self.shows_ids ^= movement == Move::Open;
        Ok(())
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.tokens(area, self);
    }

    fn life(&self) -> Life {
        Life::Overlay
    }

    fn wording(&self, action: Action) -> Option<Wording> {
        (action == Move::Open.into())
            .then_some(Wording { hint: "", label: "Show or hide the tokens' numbers" })
    }
}
