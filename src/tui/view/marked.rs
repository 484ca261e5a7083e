//! Text with some stretches set off: an edit's changes, a finding's phrase, or what moved a score.

use std::ops::Range;

use prmscope_analysis::discovery::Finding;
use prmscope_core::chain::with_calls_shown;
use prmscope_core::text::markdown::{self, STARS};
use prmscope_core::text::raw_preview;
use prmscope_core::text::wrap::{Glyph, WrappedLine, wrap};
use prmscope_report::turns;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Canvas;

#[derive(Clone, Default)]
pub struct Marked {
    pub text: String,
    /// In order, and apart.
    pub marks: Vec<(Range<usize>, Style)>,
    /// Likewise. It adds to the marks.
    bold: Vec<Range<usize>>,
}

impl Marked {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn push(&mut self, text: &str, style: Style) {
        let start = self.text.len();
        self.text += text;
        self.marks.push((start..self.text.len(), style));
    }

    pub fn prepend(&mut self, text: &str) {
        self.text.insert_str(0, text);
        for (range, _) in &mut self.marks {
            *range = range.start + text.len()..range.end + text.len();
        }
    }

    /// With Markdown's bold in the place of its stars. Stars that are a mark of their own stay: they are the change.
    fn with_bold(&self) -> Self {
        let is_marked = |stars: &Range<usize>| {
            let is_within =
                |mark: &Range<usize>| !mark.is_empty() && stars.start <= mark.start && mark.end <= stars.end;
            self.marks.iter().any(|(mark, _)| is_within(mark))
        };
        let ends =
            |bold: &Range<usize>| [bold.start..bold.start + STARS.len(), bold.end - STARS.len()..bold.end];
        let mut bold = markdown::bold_stretches(&self.text);
        bold.retain(|bold| !ends(bold).iter().any(is_marked));
        let removed: Vec<Range<usize>> = bold.iter().flat_map(ends).collect();
        let moved = |offset: usize| {
            let passed = removed.partition_point(|stars| stars.end <= offset);
            let offset = removed.get(passed).map_or(offset, |stars| offset.min(stars.start));
            offset - passed * STARS.len()
        };
        let (mut text, mut end) = (String::new(), 0);
        for stars in &removed {
            text += &self.text[end..stars.start];
            end = stars.end;
        }
        Self {
            text: text + &self.text[end..],
            marks: self
                .marks
                .iter()
                .map(|(range, style)| (moved(range.start)..moved(range.end), *style))
                .collect(),
            bold: bold.iter().map(|range| moved(range.start)..moved(range.end)).collect(),
        }
    }

    fn style_at(&self, offset: usize) -> Style {
        let mark = self.marks.get(self.marks.partition_point(|(range, _)| range.end <= offset));
        let style = mark.filter(|(range, _)| range.contains(&offset)).map_or(Style::new(), |mark| mark.1);
        let bold = self.bold.get(self.bold.partition_point(|range| range.end <= offset));
        if bold.is_some_and(|range| range.contains(&offset)) { style.bold() } else { style }
    }
}

impl Canvas<'_> {
    /// With its LaTeX and its calls made readable, unless the user wants it as typed.
    pub fn readable(&self, text: &str) -> Marked {
        if self.app.shell.shows_raw { Marked::plain(text) } else { Marked::plain(turns::readable(text)) }
    }

    /// With its bold rendered, unless the user wants it as typed. It comes last, as it moves the text.
    pub fn rendered(&self, marked: &Marked) -> Marked {
        if self.app.shell.shows_raw { marked.clone() } else { marked.with_bold() }
    }

    /// One row of `marked`, with its hidden characters set off too.
    pub fn styled_row(&self, row: &WrappedLine<'_>, marked: &Marked) -> Vec<Span<'static>> {
        let style = |glyph: &Glyph<'_>| {
            if glyph.is_mark { self.app.shell.theme.mark() } else { marked.style_at(glyph.offset) }
        };
        let runs = row.glyphs.chunk_by(|one, next| style(one) == style(next));
        runs.map(|run| {
            Span::styled(run.iter().map(|glyph| glyph.shown.as_ref()).collect::<String>(), style(&run[0]))
        })
        .collect()
    }

    pub fn styled_lines(&self, marked: &Marked, width: usize) -> Vec<Line<'static>> {
        let mut rows = wrap(&marked.text, width);
        for row in &mut rows {
            // The space at a break may lie beyond the width.
            row.glyphs.pop_if(|glyph| glyph.shown == " ");
        }
        rows.iter().map(|row| self.styled_row(row, marked).into()).collect()
    }

    /// Up to `width` columns of a step on one line, from shortly before the finding's phrase, which is marked.
    pub fn step_excerpt(&self, text: &str, finding: Option<&Finding>, width: usize, base: Style) -> Marked {
        let mut marked = Marked::default();
        let Some(finding) = finding.filter(|finding| !finding.phrase_ranges(text).is_empty()) else {
            let text = if self.app.shell.shows_raw { text.into() } else { with_calls_shown(text) };
            marked.push(&self.preview(&text, width), base);
            return marked;
        };
        // The phrase may be LaTeX, which is gone once it is made readable.
        let readable = self.rendered(&self.readable(text)).text;
        let text = if finding.phrase_ranges(&readable).is_empty() { text } else { &readable };
        let start = finding.phrase_ranges(text)[0].start;
        let lead =
            text.floor_char_boundary(start.saturating_sub(width / 3).min(text.len().saturating_sub(width)));
        let shown = match text[lead..start].find([' ', '\n']).filter(|_| lead > 0) {
            Some(space) => format!("… {}", &text[lead + space..]),
            None if lead > 0 => format!("… {}", &text[start..]),
            None => text.to_owned(),
        };
        let (shown, mut end) = (raw_preview(&shown, width), 0);
        for range in finding.phrase_ranges(&shown) {
            if range.start >= end {
                marked.push(&shown[end..range.start], base);
                marked.push(&shown[range.clone()], self.app.shell.theme.phrase());
                end = range.end;
            }
        }
        marked.push(&shown[end..], base);
        marked
    }
}
