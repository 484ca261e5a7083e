//! The grid screen: the heatmap with its title and legend, and the selected cell's panel beside or below it.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::heatmap::Fit;
use super::{Canvas, take_bottom, take_left, take_top};
use crate::analysis::axis::archive_label;
use crate::analysis::descriptor::Descriptor;
use crate::analysis::metric::Metric;
use crate::report::heatmap::{self, value_text};
use crate::report::page::Tone;
use crate::text::bars;
use crate::tui::keys::GridAction;

const PANEL_ROWS: usize = 5;
const LEGEND_STEPS: usize = 12;

impl Canvas<'_> {
    pub(super) fn grid(&mut self, mut body: Rect) {
        let grid = self.app.tab().heatmap();
        self.rule(take_top(&mut body, 1));
        self.reversal(&mut body);
        let panel_rows = PANEL_ROWS + usize::from(self.shows_discrimination());
        let panel_width = (usize::from(body.width) * 2 / 5).min(60);
        // The title, the name of the columns and the legend take a row each.
        let room = |width: usize, height: usize| Fit::of(grid, width, height.saturating_sub(3));
        let (width, height) = (usize::from(body.width), usize::from(body.height));
        let (beside, above) = (
            room(width.saturating_sub(panel_width + 3), height),
            room(width, height.saturating_sub(panel_rows + 1)),
        );
        let mut map = if width >= 70 && beside.merit() >= above.merit() {
            let map = take_left(&mut body, width - panel_width - 3);
            take_left(&mut body, 1);
            let border = take_left(&mut body, 2);
            self.lines(border, vec![self.span(Tone::Dim, "│").into(); height]);
            self.panel(body);
            map
        } else {
            let mut panel = take_bottom(&mut body, if height > 12 { panel_rows + 1 } else { 2 });
            self.rule(take_top(&mut panel, 1));
            self.panel(panel);
            body
        };
        self.title(take_top(&mut map, 1));
        self.legend(take_bottom(&mut map, 1));
        self.heatmap(map);
    }

    /// Under the whole picture, since it is about no one cell.
    fn reversal(&mut self, body: &mut Rect) {
        let Some(sentence) = heatmap::reversal(self.app.tab().heatmap()) else { return };
        let lines = self.wrapped(Tone::Warning, &sentence, body.width.into());
        if lines.len() * 4 <= body.height.into() {
            self.lines(take_bottom(body, lines.len()), lines);
        }
    }

    fn title(&mut self, area: Rect) {
        let tab = self.app.tab();
        let (spec, grid) = (&tab.figures.spec, tab.heatmap());
        let mut spans = vec![self.span(Tone::Strong, heatmap::title(tab.view(), grid))];
        let axes = tab.run().archive.iter().flat_map(|archive| archive.axes.iter().enumerate());
        for (index, axis) in
            axes.filter(|(index, _)| ![&spec.x, &spec.y].contains(&&Descriptor::Cell(*index)))
        {
            spans.extend(match spec.slices.get(&index) {
                Some(&bin) => {
                    Some(self.span(Tone::Accent, format!("  at {} {}", axis.name, archive_label(axis, bin))))
                }
                None => (grid.metric == Metric::Objective).then(|| {
                    let key = self.app.key_for(GridAction::Slice).map(|key| format!(" ({key})"));
                    self.span(Tone::Dim, format!("  max over {}{}", axis.name, key.unwrap_or_default()))
                }),
            });
        }
        spans.extend(
            tab.run()
                .archive
                .as_ref()
                .filter(|archive| archive.inferred && !archive.axes.is_empty())
                .map(|_| self.span(Tone::Dim, "  inferred grid")),
        );
        self.line(area, spans);
    }

    fn legend(&mut self, area: Rect) {
        let grid = self.app.tab().heatmap();
        let swatch = |step: usize| {
            let shade = step as f64 / (LEGEND_STEPS - 1) as f64;
            match self.app.shell.theme.heat(grid.metric, shade) {
                Some((fill, _)) => Span::styled("█", fill),
                None => Span::raw(
                    if self.viewport.is_overview {
                        super::heatmap::shade_glyph(shade)
                    } else {
                        bars::level(shade)
                    }
                    .to_string(),
                ),
            }
        };
        let mut spans = vec![self.span(Tone::Dim, value_text(grid.metric, grid.limits.0) + " ")];
        spans.extend((0..LEGEND_STEPS).map(swatch));
        spans.push(
            self.span(
                Tone::Dim,
                format!(" {}  {}", value_text(grid.metric, grid.limits.1), heatmap::key(grid)),
            ),
        );
        self.line(area, spans);
    }
}
