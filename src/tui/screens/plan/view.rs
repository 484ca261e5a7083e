//! The form for a plan on the left, and the plan that it draws on the right.

use prmscope_core::text::numbers::counted;
use prmscope_core::text::pad;
use prmscope_report::page::{Block, Cell, Page, Tone};
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::jobs::Slot;
use crate::screens::plan::{PlanScreen, ROWS};
use crate::view::{Canvas, take_bottom, take_left, take_top};

const NAME_WIDTH: usize = 14;

impl Canvas<'_> {
    pub fn plan(&mut self, mut area: Rect, screen: &PlanScreen) {
        let tab = self.app.tab();
        self.rule(take_top(&mut area, 1));
        if usize::from(area.height) >= ROWS.len() + 2 {
            self.line(take_bottom(&mut area, 1), self.span(Tone::Plain, ROWS[screen.selected].2));
            self.rule(take_bottom(&mut area, 1));
        }
        let width = usize::from(area.width);
        let mut form = take_left(&mut area, (width * 2 / 5).clamp(35, 56));
        let mut divider = take_left(&mut area, 3);
        while divider.height > 0 {
            self.line(take_top(&mut divider, 1), self.span(Tone::Dim, " │"));
        }
        let is_roomy = usize::from(form.height) >= 2 * ROWS.len();
        for (index, (row, name, _)) in ROWS.into_iter().enumerate() {
            let place = self.selectable(take_top(&mut form, 1), index, index == screen.selected);
            let value = self.span(Tone::Accent, screen.value(row));
            self.line(place, vec![self.span(Tone::Plain, pad(name, NAME_WIDTH)), value]);
            take_top(&mut form, is_roomy.into());
        }
        self.viewport.page_rows = ROWS.len();

        // What is shown must never pass for the outcome of a later choice, nor for the stored plan.
        let state = match self.app.shell.jobs.is_running(Slot::Screen(tab.id, tab.stack.len())) {
            true => self.span(Tone::Warning, "drawing…"),
            false => self.span(Tone::Dim, "preview"),
        };
        let (top, width) = (take_top(&mut area, 1), usize::from(area.width));
        let mut lines = match &screen.preview {
            Ok(page) => self.page_lines(page, width),
            Err(why) => {
                [vec![self.span(Tone::Bad, "No plan").into()], self.wrapped(Tone::Plain, why, width)].concat()
            }
        };
        let title = if lines.is_empty() { Line::default() } else { lines.remove(0) };
        self.both_ends(top, title, state);
        if lines.len() > usize::from(area.height) {
            let hidden = lines.split_off(usize::from(area.height).saturating_sub(1)).len();
            lines.push(self.span(Tone::Dim, format!("… {}", counted(hidden, "more row"))).into());
        }
        self.lines(area, lines);
    }

    /// A page's words and tables, with nothing to select.
    fn page_lines(&self, page: &Page, width: usize) -> Vec<Line<'static>> {
        let line = |cells: &Vec<Cell>| cells.iter().map(|cell| self.span(cell.tone, &cell.text)).collect();
        let mut lines: Vec<Line<'static>> = Vec::new();
        let mut is_after_text = false;
        for block in &page.0 {
            if !lines.is_empty() && (is_after_text || matches!(block, Block::Heading(_))) {
                lines.push(Line::default());
            }
            is_after_text = matches!(block, Block::Text(_));
            match block {
                Block::Heading(heading) => lines.extend(self.wrapped(Tone::Strong, heading, width)),
                Block::Text(text) => lines.extend(self.wrapped(text.tone, &text.text, width)),
                Block::Table(table) => {
                    let (header, rows) = table.layout(width);
                    lines.extend(header.iter().chain(&rows).map(line));
                }
                _ => {}
            }
        }
        lines
    }
}
