//! Wrapping by grapheme and display width, remembering where each glyph came from.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::marks::mark;

#[derive(Clone, Debug)]
pub struct Glyph<'a> {
    pub shown: Cow<'a, str>,
    pub width: usize,
    /// Byte offset in the wrapped text.
    pub offset: usize,
    pub is_mark: bool,
}

#[derive(Clone, Debug, Default)]
pub struct WrappedLine<'a> {
    /// Byte offset at which the row starts.
    pub start: usize,
    pub glyphs: Vec<Glyph<'a>>,
}

impl WrappedLine<'_> {
    pub fn text(&self) -> String {
        self.glyphs.iter().map(|glyph| glyph.shown.as_ref()).collect()
    }

    /// The column at which the glyph at byte `offset` is drawn.
    pub fn column_of(&self, offset: usize) -> usize {
        self.glyphs.iter().take_while(|glyph| glyph.offset < offset).map(|glyph| glyph.width).sum()
    }
}

/// Breaks at spaces where it can. The space at a break stays on its row, so a row may hold one
/// column more than `width`. There is always at least one row.
pub fn wrap(text: &str, width: usize) -> Vec<WrappedLine<'_>> {
    let mut rows = Vec::new();
    let mut line_start = 0;
    for line in text.split('\n') {
        let mut row = WrappedLine { start: line_start, glyphs: Vec::new() };
        let mut used = 0;
        for (at, grapheme) in line.grapheme_indices(true) {
            let marked = mark(grapheme);
            let is_mark = marked.is_some();
            let shown = marked.map_or(Cow::Borrowed(grapheme), Cow::Owned);
            let glyph = Glyph { width: shown.width(), shown, offset: line_start + at, is_mark };
            let room = width.max(1) + usize::from(grapheme == " ");
            while used + glyph.width > room && !row.glyphs.is_empty() {
                let word_start = row.glyphs.iter().rposition(|glyph| glyph.shown == " ");
                let carried = row.glyphs.split_off(word_start.map_or(row.glyphs.len(), |space| space + 1));
                used = carried.iter().map(|glyph| glyph.width).sum();
                let start = carried.first().unwrap_or(&glyph).offset;
                rows.push(std::mem::replace(&mut row, WrappedLine { start, glyphs: carried }));
            }
            used += glyph.width;
            row.glyphs.push(glyph);
        }
        rows.push(row);
        line_start += line.len() + 1;
    }
    rows
}

/// The index of the row that holds byte `offset`.
pub fn row_of(rows: &[WrappedLine<'_>], offset: usize) -> usize {
    rows.partition_point(|row| row.start <= offset).saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str, width: usize) -> Vec<String> {
        wrap(text, width).iter().map(WrappedLine::text).collect()
    }

    #[test]
    fn breaks_at_spaces_then_anywhere() {
        assert_eq!(lines("one two three", 7), ["one two ", "three"]);
        assert_eq!(lines("abcdefgh", 3), ["abc", "def", "gh"]);
        assert_eq!(lines("a\n\nb", 5), ["a", "", "b"]);
        assert_eq!(lines("数学题目", 5), ["数学", "题目"]);
        assert_eq!(lines("", 0), [""]);
    }

    #[test]
    fn offsets_lead_back_to_rows_and_columns() {
        let rows = wrap("ab \u{200B}cd\nef", 10);
        assert_eq!(row_of(&rows, 6), 1);
        assert_eq!(rows[1].column_of(6), "‹U+200B›".width());
        assert_eq!(row_of(&rows, 11), 2);
    }
}
