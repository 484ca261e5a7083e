//! Text with some stretches set off: an edit's changes, a finding's phrase, or what moved a score.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Canvas;
use crate::report::page::Tone;
use crate::text::diff::{self, Change};
use crate::text::latex;
use crate::text::wrap::{Glyph, Row, wrap};

#[derive(Default)]
pub(super) struct Marked {
    pub text: String,
    /// In order, and apart.
    marks: Vec<(Range<usize>, Style)>,
}

impl Marked {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), marks: Vec::new() }
    }

    pub fn push(&mut self, text: &str, style: Style) {
        let start = self.text.len();
        self.text += text;
        self.marks.push((start..self.text.len(), style));
    }

    fn style_at(&self, offset: usize) -> Style {
        let next = self.marks.partition_point(|(range, _)| range.end <= offset);
        self.marks.get(next).filter(|(range, _)| range.contains(&offset)).map_or(Style::new(), |mark| mark.1)
    }
}

impl Canvas<'_> {
    /// `new` for reading, with its changes from `old` marked.
    pub(super) fn readable(&self, old: Option<&str>, new: &str) -> Marked {
        let diff = match old.filter(|old| *old != new) {
            Some(old) if self.app.shell.shows_raw => diff::words(old, new),
            Some(old) => diff::readable_words(old, new),
            None if self.app.shell.shows_raw => return Marked::plain(new),
            None => return Marked::plain(latex::readable(new)),
        };
        let theme = self.app.shell.theme;
        let style = |change| match change {
            Change::Removed => theme.style(Tone::Bad),
            Change::Added => theme.style(Tone::Good).bold(),
        };
        let marks = diff.changes.into_iter().map(|(range, change)| (range, style(change))).collect();
        Marked { text: diff.text, marks }
    }

    /// One row of `marked`, with its hidden characters set off too.
    pub(super) fn styled_row(&self, row: &Row<'_>, marked: &Marked) -> Vec<Span<'static>> {
        let style = |glyph: &Glyph<'_>| {
            if glyph.is_mark { self.app.shell.theme.mark() } else { marked.style_at(glyph.offset) }
        };
        let runs = row.glyphs.chunk_by(|one, next| style(one) == style(next));
        runs.map(|run| {
            Span::styled(run.iter().map(|glyph| glyph.shown.as_ref()).collect::<String>(), style(&run[0]))
        })
        .collect()
    }

    pub(super) fn styled_lines(&self, marked: &Marked, width: usize) -> Vec<Line<'static>> {
        wrap(&marked.text, width).iter().map(|row| self.styled_row(row, marked).into()).collect()
    }
}
