//! A page's plot.

use prmscope_report::page::{Plot, Series, Shape, Tone};
use prmscope_report::ticks::along;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::chart::{Ticks, column_of, row_of};
use super::{Canvas, cells, half_blocks, stroke, take_bottom, take_left, take_top};

const COLUMNS_PER_TICK: usize = 9;
const ROWS_PER_TICK: usize = 2;

impl Canvas<'_> {
    /// Drawn apart from the screen, so that a page can show any part of it.
    pub fn plot(&self, plot: &Plot, width: usize, height: usize) -> Buffer {
        let mut area = Rect::new(0, 0, cells(width), cells(height));
        let mut buffer = Buffer::empty(area);
        let mut canvas =
            Canvas { app: self.app, buffer: &mut buffer, viewport: Default::default(), cursor: None };
        let key: Line<'_> = plot.key().map(|(name, tone)| self.span(tone, format!("  {name}"))).collect();
        let mut title = Line::from(self.span(Tone::Strong, &plot.title));
        if title.width() + key.width() > width {
            canvas.line(take_top(&mut area, 1), std::mem::take(&mut title));
        }
        title.extend(key);
        canvas.line(take_top(&mut area, 1), title);
        take_bottom(&mut area, 2);

        let bands = plot.bands();
        let band_height = usize::from(area.height) / bands;
        let y_ticks = plot.y_ticks(band_height.saturating_sub(1) / ROWS_PER_TICK);
        take_left(&mut area, y_ticks.iter().map(|(_, label)| label.len()).max().unwrap_or(0) + 1);
        let spare = usize::from(area.height) % bands;
        take_top(&mut area, spare);
        if !area.is_empty() {
            canvas.x_axis(
                area,
                plot.x,
                &plot.x_ticks(usize::from(area.width) / COLUMNS_PER_TICK),
                plot.x_title,
            );
            match plot.shape {
                Shape::Lines => canvas.curves(area, plot, &y_ticks),
                Shape::Histograms => canvas.histograms(area, plot, &y_ticks),
            }
            if let Some((_, x)) = plot.mark {
                canvas.upright(area, column_of(x, plot.x, area), Tone::Accent, "┊");
                canvas.put((column_of(x, plot.x, area), area.bottom()), Tone::Accent, "▲");
            }
        }
        buffer
    }

    fn histograms(&mut self, mut area: Rect, plot: &Plot, y_ticks: &Ticks) {
        let height = usize::from(area.height) / plot.bands();
        for series in &plot.series {
            let band = take_top(&mut area, height);
            self.y_axis(band, plot.y, y_ticks);
            let (bins, columns) = (series.points.len(), usize::from(band.width));
            for column in 0..columns {
                // Where a column holds several bins, none may vanish.
                let first = column * bins / columns;
                let own =
                    series.points.iter().take(((column + 1) * bins / columns).max(first + 1)).skip(first);
                let value = own.map(|(_, value)| *value).fold(0.0, f64::max);
                if value > 0.0 {
                    self.fill(band, band.x + cells(column), along(value, plot.y), series.tone);
                }
            }
        }
    }

    fn curves(&mut self, area: Rect, plot: &Plot, y_ticks: &Ticks) {
        self.y_axis(area, plot.y, y_ticks);
        let place = |&(x, y): &(f64, f64)| (column_of(x, plot.x, area), row_of(y, plot.y, area));
        let (lines, marks): (Vec<_>, Vec<_>) = plot.series.iter().partition(|series| series.points.len() > 1);
        // A thin stroke has one colour to a cell, which does for a curve that has the plot to itself.
        let stroked = if lines.len() > 1 {
            self.close_curves(area, plot, &lines);
            marks
        } else {
            [lines, marks].concat()
        };
        for series in stroked {
            for (place, piece) in stroke::through(series.points.iter().map(place)) {
                self.put(place, series.tone, piece);
            }
        }
    }

    fn close_curves(&mut self, area: Rect, plot: &Plot, all: &[&Series]) {
        let (theme, lowest) = (self.app.shell.theme, 2 * area.height - 1);
        let pixel = |&(x, y): &(f64, f64)| {
            (
                column_of(x, plot.x, area),
                2 * area.y + lowest - (along(y, plot.y) * f64::from(lowest)).round() as u16,
            )
        };
        let line = |series: &&Series| half_blocks::line(&Vec::from_iter(series.points.iter().map(pixel)));
        let curves: Vec<_> = all.iter().map(line).collect();
        let style = |curve: usize| theme.style(all[curve].tone);
        for (place, halves) in half_blocks::halves(&curves) {
            let (symbol, style) = match halves {
                [Some(upper), None] => ('▀', style(upper)),
                [None, Some(lower)] => ('▄', style(lower)),
                [Some(upper), Some(lower)] => match (style(upper).fg, style(lower).fg) {
                    (_, Some(colour)) if upper != lower => ('▀', style(upper).bg(colour)),
                    (Some(colour), None) => ('▄', Style::new().fg(Color::Reset).bg(colour)),
                    _ => ('█', style(upper)),
                },
                [None, None] => continue,
            };
            if let Some(cell) = self.buffer.cell_mut(place) {
                cell.set_char(symbol).set_style(style);
            }
        }
        // Without colour a line is known by its name, written on it.
        for (index, (series, pixels)) in all.iter().zip(&curves).enumerate().filter(|_| theme.is_mono()) {
            let (x, y) = pixels[pixels.len() * (index + 1) / (all.len() + 1)];
            let last_start = area.right().saturating_sub(cells(series.name.width())).max(area.x);
            self.put((x.min(last_start), y / 2), Tone::Plain, &series.name);
        }
    }
}
