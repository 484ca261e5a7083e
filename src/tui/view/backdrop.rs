//! What is behind a dialog fades, so that the eye goes to what takes the keys. A tour fades the screen likewise.

use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier};

use super::Canvas;
use crate::dialog::Dialog;

impl Canvas<'_> {
    /// Behind a prompt the screen stays as it is, since it shows what the text being typed does.
    pub fn fade_behind_dialog(&mut self, window: Rect) {
        let shell = self.app.shell;
        if shell.error.is_none() && matches!(shell.dialog, None | Some(Dialog::Prompt(_))) {
            return;
        }
        // The last row names the dialog's own keys.
        self.fade((Rect { height: window.height - 1, ..window }).positions());
    }

    pub fn fade(&mut self, positions: impl Iterator<Item = Position>) {
        let theme = self.app.shell.theme;
        let (surface, ink) =
            (theme.surface(), theme.colour(if theme.is_light() { 0xb4b9c2 } else { 0x535966 }));
        for position in positions {
            let cell = &mut self.buffer[position];
            if theme.is_mono() {
                cell.modifier = Modifier::DIM;
                continue;
            }
            let is_block = cell.symbol().starts_with(|glyph| ('▀'..='▟').contains(&glyph));
            (cell.fg, cell.modifier) = (if is_block { surface } else { ink }, Modifier::empty());
            if cell.bg != Color::Reset {
                cell.bg = surface;
            }
        }
    }
}
