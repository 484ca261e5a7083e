//! Exactly what the live model gets for a chain.

mod view;

use prmscope_core::scorer::InputPiece;

use crate::keys::Move;
use crate::shell::Viewport;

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

    pub fn go(&mut self, movement: Move, viewport: &mut Viewport) {
        let last = self.scroll + viewport.overflow;
        self.scroll = viewport.moved(movement, self.scroll, last + 1);
        self.shows_ids ^= movement == Move::Open;
        viewport.overflow = last - self.scroll;
    }
}
