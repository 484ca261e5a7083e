//! The help: what the words on a screen mean, beside its keys.

use prmscope_report::page::{Block, Table, Tone};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::HelpScreen;
use crate::view::marked::Marked;
use crate::view::{Canvas, take_left};

/// In a narrower window the keys follow the words.
const NARROWEST_FOR_TWO: usize = 70;
const WIDEST_COLUMN: usize = 76;
const GAP: usize = 3;

impl Canvas<'_> {
    /// A table with titles explains words, and one without lists keys.
    pub fn help(&mut self, mut area: Rect, screen: &HelpScreen) {
        let blocks = &screen.page.0;
        let is_words = Table::has_titles;
        let has_words = blocks.iter().any(|block| matches!(block, Block::Table(table) if is_words(table)));
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let is_split = has_words && width >= NARROWEST_FOR_TWO;
        let each = if is_split { ((width - GAP) / 2).min(WIDEST_COLUMN) } else { width };
        let mut columns = [Vec::new(), Vec::new()];
        for section in blocks.chunks(2) {
            let [Block::Heading(heading), Block::Table(table)] = section else { continue };
            let lines = &mut columns[usize::from(is_split && !is_words(table))];
            if !lines.is_empty() {
                lines.push(Line::default());
            }
            lines.push(self.span(Tone::Strong, heading).into());
            lines.extend(if is_words(table) {
                self.explained_words(table, each)
            } else {
                self.named_rows(table, each)
            });
        }

        let total = columns[0].len().max(columns[1].len());
        let first = screen.scroll.min(total.saturating_sub(height));
        (self.viewport.page_rows, self.viewport.overflow) =
            (height / 2, total.saturating_sub(first + height));
        self.scrollbar(area, first, height, total);
        for lines in columns {
            self.lines(take_left(&mut area, each), lines.into_iter().skip(first).take(height).collect());
            take_left(&mut area, GAP);
        }
    }

    fn explained_words(&self, table: &Table, width: usize) -> Vec<Line<'static>> {
        if width >= 60 {
            return self.named_rows(table, width);
        }
        let mut lines = Vec::new();
        for row in &table.rows {
            let mut text = Marked::default();
            for (cell, end) in row.cells.iter().zip([": ", ""]) {
                text.push(&format!("{}{end}", cell.text), self.app.shell.theme.style(cell.tone));
            }
            for (index, mut line) in self.styled_lines(&text, width - 1).into_iter().enumerate() {
                line.spans.insert(0, Span::raw(if index == 0 { "" } else { " " }));
                lines.push(line);
            }
        }
        lines
    }

    /// The first cells in a column of their own, and the second wrapped beside them.
    fn named_rows(&self, table: &Table, width: usize) -> Vec<Line<'static>> {
        let widest =
            table.rows.iter().filter_map(|row| row.cells.first()).map(|cell| cell.text.width()).max();
        let margin = widest.unwrap_or(0).min(width / 2);
        let mut lines = Vec::new();
        for row in &table.rows {
            let [name, meaning] = &row.cells[..] else { continue };
            let mut lead = self.span(name.tone, format!("{:>margin$}  ", name.text));
            for mut line in self.wrapped(meaning.tone, &meaning.text, width - margin - 2) {
                line.spans.insert(0, std::mem::replace(&mut lead, Span::raw(" ".repeat(margin + 2))));
                lines.push(line);
            }
        }
        lines
    }
}
