//! The parts of any chart: axes with ticks, and filled columns in eighths of a row.

use prmscope_core::text::bars;
use prmscope_report::page::Tone;
use prmscope_report::ticks::along;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use unicode_width::UnicodeWidthStr;

use super::{Canvas, cells};
use crate::theme::{Depth, Theme};

/// How much of its colour the lowest row of a filled column keeps.
const FAINTEST: f64 = 0.45;

/// Each tick with its label.
pub type Ticks = Vec<(f64, String)>;

/// The column of `area` that a value is in.
pub fn column_of(value: f64, range: (f64, f64), area: Rect) -> u16 {
    area.x + (along(value, range) * f64::from(area.width.saturating_sub(1))).round() as u16
}

pub fn row_of(value: f64, range: (f64, f64), area: Rect) -> u16 {
    let top_row = area.height.saturating_sub(1);
    area.y + top_row - (along(value, range) * f64::from(top_row)).round() as u16
}

/// The tone, faded towards the background where `strength` is below 1.
fn faded(theme: Theme, tone: Tone, strength: f64) -> Style {
    let Some(Color::Rgb(red, green, blue)) = Theme { depth: Depth::Truecolor, ..theme }.style(tone).fg else {
        return Style::new();
    };
    let background = if theme.is_light() { 255.0 } else { 20.0 };
    let [red, green, blue] =
        [red, green, blue].map(|own| (background + (f64::from(own) - background) * strength) as u8);
    Style::new().fg(theme.colour(u32::from_be_bytes([0, red, green, blue])))
}

impl Canvas<'_> {
    /// It takes no colour from what it covers, and nothing is drawn off the screen.
    pub fn put(&mut self, (x, y): (u16, u16), tone: Tone, text: &str) {
        let mut span = self.span(tone, text);
        span.style = Style::reset().patch(span.style);
        if self.buffer.area.contains((x, y).into()) {
            self.buffer.set_span(x, y, &span, u16::MAX);
        }
    }

    /// Left of `area`, with the labels to the left of that.
    pub fn y_axis(&mut self, area: Rect, range: (f64, f64), ticks: &Ticks) {
        let Some(x) = area.x.checked_sub(1).filter(|_| area.height > 0) else { return };
        for y in area.top()..area.bottom() {
            self.put((x, y), Tone::Dim, "│");
        }
        let mut taken = None;
        for (value, label) in ticks.iter().rev() {
            let y = row_of(*value, range, area);
            if taken.replace(y) != Some(y) {
                self.put((x.saturating_sub(cells(label.width())), y), Tone::Dim, &format!("{label}┤"));
            }
        }
    }

    /// In the two rows below `area`. A label that would touch the one before it is left out.
    pub fn x_axis(&mut self, area: Rect, range: (f64, f64), ticks: &Ticks, title: &str) {
        let (y, left) = (area.bottom(), area.x.saturating_sub(1));
        self.put((left, y), Tone::Dim, &format!("╰{}", "─".repeat(area.width.into())));
        let mut free = left;
        for (value, label) in ticks {
            let (x, width) = (column_of(*value, range, area), cells(label.width()));
            let start = x.saturating_sub(width / 2).min(area.right().saturating_sub(width));
            if start >= free {
                self.put((x, y), Tone::Dim, "┬");
                self.put((start, y + 1), Tone::Dim, label);
                free = start + width + 1;
            }
        }
        // The title goes on the axis, in the last gap between two ticks that holds it.
        let mut stops: Vec<u16> = ticks.iter().map(|(value, _)| column_of(*value, range, area)).collect();
        stops.insert(0, left);
        stops.push(area.right());
        let width = cells(title.width() + 2);
        let gap = stops.windows(2).rfind(|gap| gap[1].saturating_sub(gap[0]) > width);
        let end = gap.map_or(area.right().saturating_sub(1), |gap| (gap[0] + gap[1] + width).div_ceil(2));
        if !title.is_empty() && end >= area.x + width {
            self.put((end - width, y), Tone::Dim, &format!(" {title} "));
        }
    }

    /// One column of `area`, up to a share of its height and brighter towards the top. Zero still shows.
    pub fn fill(&mut self, area: Rect, x: u16, share: f64, tone: Tone) {
        for (row, block) in (0..).zip(bars::column(share, area.height.into())) {
            let strength = FAINTEST + (1.0 - FAINTEST) * f64::from(row + 1) / f64::from(area.height);
            let style = faded(self.app.shell.theme, tone, strength);
            if let Some(cell) = self.buffer.cell_mut((x, area.bottom() - 1 - row)) {
                cell.set_char(block).set_style(style);
            }
        }
    }

    /// Through the cells of the column that are still empty.
    pub fn upright(&mut self, area: Rect, x: u16, tone: Tone, stroke: &str) {
        for y in area.top()..area.bottom() {
            if self.buffer.cell((x, y)).is_some_and(|cell| cell.symbol() == " ") {
                self.put((x, y), tone, stroke);
            }
        }
    }
}
