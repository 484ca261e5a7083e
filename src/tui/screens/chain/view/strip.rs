//! All of a long chain's scores in one row, with the place that is on screen.

use std::ops::Range;

use prmscope_core::text::bars;
use prmscope_core::text::numbers::count;
use prmscope_report::page::Tone;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::sheet::Sheet;
use crate::screens::chain::ChainScreen;
use crate::shell::Target;
use crate::view::{Canvas, take_left};

/// Of a row's height, so that the bars stay clear of the frame above them.
const TALLEST: f64 = 0.85;
const MOST_COLUMNS_PER_STEP: usize = 3;

impl Canvas<'_> {
    /// Where several steps share a column it shows the lowest score, so that no rejection is lost.
    pub fn strip(&mut self, mut row: Rect, screen: &ChainScreen, sheet: &Sheet<'_>, shown: Range<usize>) {
        let (tab, theme, steps) = (self.app.tab(), self.app.shell.theme, sheet.count);
        let (scores, cut) =
            screen.leading_scores(tab.run(), &tab.view().grading, &tab.drafts, &self.app.shell.live);
        let place = format!("  step {:>2$} of {}", count(screen.step + 1), count(steps), count(steps).len());
        take_left(&mut row, 1);
        let columns = usize::from(row.width).saturating_sub(place.len()).min(steps * MOST_COLUMNS_PER_STEP);
        for column in 0..columns {
            let first = column * steps / columns;
            let own = first..((column + 1) * steps / columns).max(first + 1);
            let scored = own.clone().filter_map(|step| Some((step, (*scores.get(step)?)?)));
            let lowest = scored.min_by(|one, other| one.1.total_cmp(&other.1));
            let has_error = own.clone().any(|step| sheet.labels.get(step) == Some(&Some(false)));
            let (glyph, tone) = match lowest {
                _ if has_error && (theme.is_mono() || lowest.is_none()) => ('✗', Tone::Bad),
                None => ('·', Tone::Dim),
                Some((_, score)) => {
                    let tone = if score < cut { Tone::Warning } else { Tone::Accent };
                    (bars::level(score.clamp(0.0, 1.0) * TALLEST), if has_error { Tone::Bad } else { tone })
                }
            };
            let is_shown = own.start < shown.end && shown.start < own.end;
            let span = match (own.contains(&screen.step), is_shown) {
                (true, _) => Span::styled("▼", theme.selection().bold()),
                (false, true) if theme.is_mono() => {
                    Span::styled(glyph.to_string(), Style::new().underlined())
                }
                (false, true) => Span::styled(glyph.to_string(), theme.style(tone).patch(theme.selection())),
                (false, false) => self.span(tone, glyph.to_string()),
            };
            let cell = take_left(&mut row, 1);
            self.target(cell, Target::Row(lowest.map_or(first, |(step, _)| step)));
            self.line(cell, span);
        }
        self.line(row, self.span(Tone::Dim, place));
    }
}
