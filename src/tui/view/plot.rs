//! A page's plot.

use prmscope_report::page::{Plot, Shape, Tone};
use prmscope_report::ticks::along;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::chart::{Ticks, column_of, row_of};
use super::{Canvas, cells, stroke, take_bottom, take_left, take_top};

const COLUMNS_PER_TICK: usize = 9;
const ROWS_PER_TICK: usize = 2;

impl Canvas<'_> {
    /// Drawn apart from the screen, so that a page can show any part of it.
    pub fn plot(&self, plot: &Plot, width: usize, height: usize) -> Buffer {
        let mut area = Rect::new(0, 0, cells(width), cells(height));
        let mut buffer = Buffer::empty(area);
        let mut canvas =
            Canvas { app: self.app, buffer: &mut buffer, viewport: Default::default(), cursor: None };
        let key: Line<'_> = plot.key().map(|(name, tone)| self.span(tone, format!("{name} "))).collect();
        canvas.line(take_top(&mut area, 1), self.span(Tone::Strong, &plot.title));
        canvas.line(take_top(&mut area, 1), key);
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
        // What is only for reference lies lowest, and the first of the others on top.
        let mut order: Vec<_> = plot.series.iter().enumerate().rev().collect();
        order.sort_by_key(|(_, series)| series.tone != Tone::Dim);
        let mut names = Vec::new();
        for (index, series) in order {
            let line = stroke::through(series.points.iter().map(place));
            for &(place, piece) in &line {
                self.put(place, series.tone, piece);
            }
            // Without colour a line is known by its name, written on it.
            if self.app.shell.theme.is_mono() && line.len() > 1 {
                names.push((line[line.len() * (index + 1) / (plot.series.len() + 1)].0, &series.name));
            }
        }
        for ((x, y), name) in names {
            let last_start = area.right().saturating_sub(cells(name.width())).max(area.x);
            self.put((x.min(last_start), y), Tone::Plain, name);
        }
    }
}
