//! The help: what the words on a screen mean, beside its own keys and those that work everywhere.

use prmscope_report::page::Tone;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::{HelpScreen, KeyRow};
use crate::view::marked::Marked;
use crate::view::pane::{Focus, inner_width};
use crate::view::{Canvas, cells, take_left};

/// As many panes as fit stand side by side. The last takes what is left of the parts.
const NARROWEST_PANE: usize = 38;
const NARROWEST_OF_THREE: usize = 46;
const WIDEST_PANE: usize = 80;

impl Canvas<'_> {
    pub fn help(&mut self, mut area: Rect, screen: &HelpScreen) {
        let mut parts: Vec<(&str, Option<&[KeyRow]>)> = Vec::new();
        if !screen.words.is_empty() {
            parts.push(("What the words mean", None));
        }
        if !screen.own_keys.is_empty() {
            parts.push(("Keys of this screen", Some(&screen.own_keys)));
        }
        parts.push(("Keys that work everywhere", Some(&screen.shared_keys)));
        let width = usize::from(area.width);
        let fitting = if width >= 3 * NARROWEST_OF_THREE { 3 } else { (width / NARROWEST_PANE).clamp(1, 2) };
        let panes = fitting.min(parts.len());
        let each = (width / panes).min(WIDEST_PANE);

        let mut columns: Vec<(&str, Vec<Line<'_>>)> = Vec::new();
        for (title, keys) in parts {
            let room = inner_width(cells(each));
            let lines = keys.map_or_else(|| self.words(screen, room), |keys| self.key_rows(keys, room));
            match columns.get_mut(panes - 1) {
                Some((_, last)) => {
                    last.extend([Line::default(), self.span(Tone::Strong, title).into()]);
                    last.extend(lines);
                }
                None => columns.push((title, lines)),
            }
        }
        let height = usize::from(area.height).saturating_sub(2);
        let most_hidden =
            columns.iter().map(|(_, lines)| lines.len().saturating_sub(height)).max().unwrap_or(0);
        (self.viewport.page_rows, self.viewport.overflow) =
            (height / 2, most_hidden.saturating_sub(screen.scroll));
        for (title, lines) in columns {
            let inner = self.pane(take_left(&mut area, each), title, Focus::On);
            let first = screen.scroll.min(lines.len().saturating_sub(height));
            self.pane_scrollbar(inner, first, height, lines.len());
            self.lines(inner, lines.into_iter().skip(first).take(height).collect());
        }
    }

    fn words(&self, screen: &HelpScreen, width: usize) -> Vec<Line<'static>> {
        let (theme, mut lines) = (self.app.shell.theme, Vec::new());
        for (word, meaning) in screen.words {
            let mut text = Marked::default();
            text.push(&format!("{word}: "), theme.style(Tone::Accent));
            text.push(meaning, theme.style(Tone::Plain));
            for (index, mut line) in self.styled_lines(&text, width - 1).into_iter().enumerate() {
                line.spans.insert(0, Span::raw(if index == 0 { "" } else { " " }));
                lines.push(line);
            }
        }
        lines
    }

    /// The keys in a column of their own, and what they do wrapped beside them.
    fn key_rows(&self, rows: &[KeyRow], width: usize) -> Vec<Line<'static>> {
        let margin = rows.iter().map(|row| row.keys.width()).max().unwrap_or(0).min(width / 2);
        let mut lines = Vec::new();
        for KeyRow { keys, does } in rows {
            let mut lead = self.span(Tone::Accent, format!("{keys:>margin$} "));
            for mut line in self.wrapped(Tone::Plain, does, width - margin - 1) {
                line.spans.insert(0, std::mem::replace(&mut lead, Span::raw(" ".repeat(margin + 1))));
                lines.push(line);
            }
        }
        lines
    }
}
