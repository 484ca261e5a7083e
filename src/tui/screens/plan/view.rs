//! The form for a plan on the left, and the plan that it draws on the right.

use prmscope_core::text::numbers::counted;
use prmscope_core::text::pad;
use prmscope_report::page::{Block, Page, Tone};
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::jobs::Slot;
use crate::screens::plan::{PlanScreen, ROWS};
use crate::view::pane::{Focus, framed_height, with_marker_column};
use crate::view::{Canvas, take_bottom, take_left, take_top};

const NAME_WIDTH: usize = 14;

impl Canvas<'_> {
    pub fn plan(&mut self, mut area: Rect, screen: &PlanScreen) {
        let tab = self.app.tab();
        self.lead(&mut area, "A plan draws a random sample to review, and deals it out to a team.".into());
        if usize::from(area.height) > framed_height(ROWS.len()) {
            self.line(take_bottom(&mut area, 1), self.span(Tone::Plain, ROWS[screen.selected].2));
        }
        let width = usize::from(area.width);
        let form = self.pane(take_left(&mut area, (width * 2 / 5).clamp(37, 56)), "Your choices", Focus::On);
        let (mut form, is_roomy) = (with_marker_column(form), usize::from(form.height) >= 2 * ROWS.len());
        let first = (screen.selected + 1).saturating_sub(form.height.into());
        for (index, (row, name, _)) in ROWS.into_iter().enumerate().skip(first) {
            let place = self.selectable(take_top(&mut form, 1), index, index == screen.selected);
            let value = self.span(Tone::Accent, screen.value(row));
            self.line(place, vec![self.span(Tone::Plain, pad(name, NAME_WIDTH)), value]);
            take_top(&mut form, is_roomy.into());
        }
        self.viewport.page_rows = ROWS.len();

        // What is shown must never pass for the outcome of a later choice, nor for the stored plan.
        let (pane, title) = (area, if screen.preview.is_ok() { "Preview" } else { "No plan" });
        let area = self.pane(pane, title, Focus::Off);
        if self.app.shell.jobs.is_running(Slot::Screen(tab.id, tab.stack.len())) {
            self.beside_title(pane, title, self.span(Tone::Warning, "drawing…"));
        }
        let mut lines = match &screen.preview {
            Ok(page) => self.page_lines(page, area.width.into()),
            Err(why) => self.wrapped(Tone::Bad, why, area.width.into()),
        };
        if lines.len() > usize::from(area.height) {
            let hidden = lines.split_off(usize::from(area.height).saturating_sub(1)).len();
            lines.push(self.span(Tone::Dim, format!("… {}", counted(hidden, "more row"))).into());
        }
        self.lines(area, lines);
    }

    /// A page's words and tables, without its title and with nothing to select.
    fn page_lines(&self, page: &Page, width: usize) -> Vec<Line<'static>> {
        let mut lines: Vec<Line<'static>> = Vec::new();
        let mut is_after_text = false;
        for block in page.0.iter().skip_while(|block| matches!(block, Block::Heading(_))) {
            if !lines.is_empty() && (is_after_text || matches!(block, Block::Heading(_))) {
                lines.push(Line::default());
            }
            is_after_text = matches!(block, Block::Text(_));
            match block {
                Block::Heading(heading) => lines.extend(self.wrapped(Tone::Strong, heading, width)),
                Block::Text(text) => lines.extend(self.wrapped(text.tone, &text.text, width)),
                Block::Table(table) => {
                    let (header, rows) = table.layout(width);
                    lines.extend(header.iter().chain(&rows).map(|cells| self.line_of(cells)));
                }
                _ => {}
            }
        }
        lines
    }
}
