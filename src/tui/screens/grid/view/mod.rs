//! The grid screen: the heatmap with its title and legend, the selected cell's panel, and its worst chain.

mod cell_bars;
mod heatmap;
mod overview;
mod panel;
mod worst;

use prmscope_analysis::axis::archive_label;
use prmscope_analysis::descriptor::Descriptor;
use prmscope_analysis::grid::{Grid, THIN};
use prmscope_analysis::metric::{Metric, Summary};
use prmscope_analysis::outline::Outline;
use prmscope_analysis::scale::Scale;
use prmscope_report::heatmap::{calm_end, reversal, title, value_text};
use prmscope_report::left_out;
use prmscope_report::page::Tone;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use self::heatmap::Fit;
use crate::heat::texture;
use crate::keys::{GlobalAction, GridAction, Move};
use crate::view::{Canvas, cells, take_bottom, take_left, take_top};

/// Below the heatmap, with its rule.
const PANEL_ROWS: usize = 7;
const LEGEND_STEPS: usize = 10;
/// A heatmap with fewer columns still has a heading and a legend.
const NARROWEST_MAP: usize = 44;
/// A grid with this many times the cells that fit opens as an overview.
const CROWDED: usize = 5;

/// What all the ways to draw a grid start from.
pub struct Picture<'a> {
    pub grid: &'a Grid,
    pub outline: Outline,
    pub scale: Scale,
    pub cursor: (usize, usize),
}

impl Canvas<'_> {
    pub fn grid(&mut self, mut body: Rect) {
        let tab = self.app.tab();
        let (grid, cursor, top) = (tab.heatmap(), tab.grid.cursor, take_top(&mut body, 1));
        self.rule(top);
        if grid.filled().next().is_none() {
            self.title(top);
            take_top(&mut body, 1);
            return self.lines(body, self.wrapped(Tone::Plain, &self.why_empty(), body.width.min(90).into()));
        }
        let scale = if tab.grid.has_fixed_scale { Scale::fixed(grid) } else { Scale::fitted(grid) };
        let picture = Picture { grid, outline: Outline::of(grid, cursor), scale, cursor };
        if !matches!(grid.metric, Metric::Chains | Metric::Objective) {
            self.unscored(&mut body);
        }
        self.reversal(&mut body);
        let (width, height) = (usize::from(body.width), usize::from(body.height));
        let widest_map = width.saturating_sub((width * 2 / 5).min(60) + 3);
        let tallest_map = height.saturating_sub(if height > 12 { PANEL_ROWS } else { 2 });
        // The legend takes a row.
        let beside = Fit::of(&picture, widest_map, height.saturating_sub(1));
        let above = Fit::of(&picture, width, tallest_map.saturating_sub(1));
        let is_beside = width >= 70 && beside.merit() >= above.merit();
        let fit = if is_beside { beside } else { above };
        let is_crowded =
            picture.outline.list.is_none() && picture.outline.size() > CROWDED * fit.merit().0.max(12);
        self.viewport.is_overview = tab.grid.wants_overview.unwrap_or(is_crowded);
        let (map_width, map_height) = if self.viewport.is_overview { (width, height) } else { fit.size() };

        let mut map = if is_beside {
            let mut left = take_left(&mut body, map_width.max(NARROWEST_MAP).min(widest_map));
            take_left(&mut body, 1);
            let border = take_left(&mut body, 2);
            self.line(Rect { y: top.y, ..border }, self.span(Tone::Dim, "┬"));
            self.lines(border, vec![self.span(Tone::Dim, "│").into(); height]);
            let map = take_top(&mut left, map_height + 1);
            take_top(&mut left, 1);
            let is_previewed = !self.would_leave_panel_empty(body) && self.worst_chain(left);
            self.panel_beside(body, is_previewed);
            map
        } else {
            let map = take_top(&mut body, (map_height + 1).min(tallest_map));
            self.rule(take_top(&mut body, 1));
            self.panel_below(body);
            map
        };
        self.title(top);
        self.legend(take_bottom(&mut map, 1), &picture);
        match &picture.outline.list {
            _ if self.viewport.is_overview => self.overview(map, &picture, &fit),
            Some(places) => self.cells_as_bars(map, &picture, places, &fit),
            None => self.heatmap(map, &picture, &fit),
        }
    }

    /// And what would fill it.
    fn why_empty(&self) -> String {
        let (tab, keys) = (self.app.tab(), &self.app.shell.keys);
        let (metric, open) = (keys.shown(GridAction::PickMetric), keys.shown(GlobalAction::OpenRun));
        if tab.run().chains().is_empty() {
            format!("This run has no chains yet. {open} opens another, such as sample:word-problems.")
        } else if !tab.figures.spec.query.is_empty() {
            let (change, clear) = (keys.shown(GlobalAction::Filter), keys.shown(Move::Back));
            format!("The filter leaves nothing to show. {change} changes it, and {clear} clears it.")
        } else {
            format!("Nothing in view has this figure. {metric} lists the metrics that this run can show.")
        }
    }

    /// It has its row however small the window, since every figure above it depends on it.
    pub fn unscored(&mut self, body: &mut Rect) {
        let figures = &self.app.tab().figures;
        let has_scorer = !figures.view.grading.scorer.is_empty();
        if let Some(amounts) = left_out::amounts(&figures.unscored).filter(|_| has_scorer) {
            let warning = self.span(Tone::Warning, format!("Unscored, and left out: {amounts}."));
            self.line(take_bottom(body, 1), warning);
        }
    }

    /// Under the whole picture, since it is about no one cell.
    fn reversal(&mut self, body: &mut Rect) {
        let Some(sentence) = reversal(self.app.tab().heatmap()) else { return };
        let lines = self.wrapped(Tone::Warning, &sentence, body.width.into());
        if lines.len() * 4 <= body.height.into() {
            self.lines(take_bottom(body, lines.len()), lines);
        }
    }

    fn title(&mut self, area: Rect) {
        let tab = self.app.tab();
        let (spec, grid) = (&tab.figures.spec, tab.heatmap());
        let mut spans = vec![self.span(Tone::Strong, title(tab.view(), grid))];
        let axes = tab.run().archive.iter().flat_map(|archive| archive.axes.iter().enumerate());
        for (index, axis) in
            axes.filter(|(index, _)| ![&spec.x, &spec.y].contains(&&Descriptor::Cell(*index)))
        {
            if let Some(&bin) = spec.slices.get(&index) {
                spans.push(
                    self.span(Tone::Accent, format!("  at {} {}", axis.name, archive_label(axis, bin))),
                );
            } else if grid.metric.summary() == Summary::Max {
                let key = self.app.key_for(GridAction::Slice).map(|key| format!(" ({key})"));
                spans.push(
                    self.span(Tone::Dim, format!("  max over {}{}", axis.name, key.unwrap_or_default())),
                );
            }
        }
        if tab.run().archive.as_ref().is_some_and(|archive| archive.inferred && !archive.axes.is_empty()) {
            spans.push(self.span(Tone::Dim, "  inferred grid"));
        }
        spans.push(Span::raw(" "));
        // It stands on the rule, whose look it must not take.
        let title = Line::from(spans);
        let place = Rect { width: cells(title.width()).min(area.width), ..area };
        self.buffer.set_style(place, ratatui::style::Style::reset());
        self.line(place, title);
    }

    /// It explains only the marks that are in the picture, as far as there is room.
    fn legend(&mut self, area: Rect, picture: &Picture<'_>) {
        let Picture { grid, outline, scale, .. } = picture;
        let swatch = |step: usize| {
            let shade = step as f64 / (LEGEND_STEPS - 1) as f64;
            match self.app.shell.theme.heat(grid.metric, shade) {
                Some(heat) => Span::styled("▆", heat.fill),
                None => Span::raw(texture(grid.metric, shade).to_string()),
            }
        };
        let mut line = Line::from(self.span(Tone::Dim, format!("{} ", calm_end(grid, *scale))));
        line.extend((0..LEGEND_STEPS).map(swatch));
        line.push_span(self.span(Tone::Dim, format!(" {}", value_text(grid.metric, scale.alarming))));
        let marks = [
            (grid.metric.summary() == Summary::PairedDifference, "* differs".to_owned()),
            (grid.filled().any(|(_, cell)| grid.is_thin(cell)), format!("( ) n<{THIN}")),
            (grid.filled().count() < outline.size(), "· empty".to_owned()),
        ];
        let mut extras = Vec::new();
        for (_, mark) in marks.into_iter().filter(|(is_drawn, _)| *is_drawn) {
            extras.push(vec![self.span(Tone::Dim, mark)]);
        }
        if Scale::fixed(grid) != Scale::fitted(grid)
            && let Some(key) = self.app.key_for(GridAction::ToggleScale)
        {
            extras.push(vec![
                self.span(Tone::Dim, "("),
                self.span(Tone::Accent, key),
                self.span(Tone::Dim, " rescales)"),
            ]);
        }
        for extra in extras {
            if line.width() + 2 + extra.iter().map(Span::width).sum::<usize>() <= area.width.into() {
                line.push_span("  ");
                line.extend(extra);
            }
        }
        self.line(area, line);
    }
}
