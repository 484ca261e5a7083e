//! The steps of a chain under their heading, scrolled so that the selected one is in view.

use std::cell::OnceCell;
use std::ops::Range;

use prmscope_core::text::numbers::counted;
use prmscope_report::page::Tone;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::sheet::Sheet;
use super::step::Block;
use crate::screens::chain::ChainScreen;
use crate::screens::chain::changes::Layout;
use crate::screens::chain::draft::Part;
use crate::shell::Target;
use crate::view::{Canvas, cells, short_name, take_left, take_top};

impl Canvas<'_> {
    /// Takes from `area` the rows that it needs.
    pub fn steps(&mut self, area: &mut Rect, screen: &ChainScreen, sheet: &Sheet<'_>) {
        let selected = screen.step.min(sheet.count.saturating_sub(1));
        self.viewport.steps_fit = sheet.foldable.is_empty() || self.fit_unfolded(sheet, screen, area.height);
        self.steps_heading(take_top(area, 1), screen, sheet, selected);
        if sheet.layout == Layout::SideBySide && area.height > 3 {
            self.line(take_top(area, 1), self.pane_titles(sheet));
        }
        let (whole, height) = (*area, usize::from(area.height));
        if sheet.count == 0 || height == 0 {
            return self.line(take_top(area, 1), self.span(Tone::Dim, "This record has no steps."));
        }
        let is_in_problem = screen.editor.as_ref().is_some_and(|editor| editor.part == Part::Problem);
        if !is_in_problem {
            self.viewport.text_width = sheet.text_width;
        }

        let items = self.steps_and_folds(sheet, selected);
        let item_of = |step: usize| items.partition_point(|item| item.end <= step);
        let (chosen, start) = (item_of(selected), item_of(self.scroll().0));
        // Only those near the selection are ever laid out.
        let blocks: Vec<OnceCell<Block>> = items.iter().map(|_| OnceCell::new()).collect();
        let block = |canvas: &Self, item: usize| {
            blocks[item].get_or_init(|| match items[item].len() {
                1 => canvas.step_block(sheet, screen, items[item].start),
                _ => canvas.fold_block(sheet, items[item].clone()),
            })
        };
        let (mut first, mut used) = (chosen, block(self, chosen).needed_rows());
        let mut to_the_end = 0;
        for item in chosen..items.len() {
            let is_last = item + 1 == items.len();
            to_the_end +=
                if is_last { block(self, item).needed_rows() } else { block(self, item).lines.len() };
            if to_the_end > height {
                break;
            }
        }
        // Earlier steps come into view as far as they were in it, or as far as later ones leave room.
        while first > 0 {
            let above = block(self, first - 1).lines.len();
            if above + if first > start { used } else { to_the_end } > height {
                break;
            }
            (first, used, to_the_end) = (first - 1, used + above, to_the_end + above);
        }
        self.scroll().0 = items[first].start;
        let spare = used.saturating_sub(height);
        let skipped = match block(self, chosen).cursor {
            Some((row, _)) => (row + 1).saturating_sub(height),
            None => screen.inner.min(spare),
        };
        self.viewport.overflow = spare.saturating_sub(skipped);

        let mut end = items[first].end;
        for (item, steps) in items.iter().enumerate().skip(first) {
            if area.is_empty() {
                break;
            }
            let marker = match &screen.editor {
                _ if item != chosen || is_in_problem => None,
                Some(_) => Some([self.span(Tone::Warning, "▸"), self.span(Tone::Warning, "┃")]),
                None => Some([self.span(Tone::Accent, "▸"), Span::default()]),
            };
            let (shown, from) = (block(self, item), if item == first { skipped } else { 0 });
            let is_cut = shown.needed_rows().saturating_sub(from) > area.height.into();
            let rows = from..if item + 1 == items.len() { shown.needed_rows() } else { shown.lines.len() };
            self.block_rows(area, shown, rows, (steps.start, sheet.gutter), marker);
            if is_cut {
                self.line(Rect::new(whole.x, whole.bottom() - 1, 1, 1), self.span(Tone::Accent, "↓"));
            }
            end = steps.end;
        }
        let start = items[first].start;
        self.viewport.page_rows = end - start;
        self.scrollbar(whole, start, end - start, sheet.count);
    }

    fn fit_unfolded(&self, sheet: &Sheet<'_>, screen: &ChainScreen, height: u16) -> bool {
        // The heading takes a row, and the last step needs none after it.
        let mut rows = usize::from(sheet.layout == Layout::SideBySide);
        (0..sheet.count).all(|step| {
            rows += self.step_block(sheet, screen, step).lines.len();
            rows <= height.into()
        })
    }

    pub fn is_folded(&self) -> bool {
        self.app.shell.changes.is_folded(self.viewport.steps_fit)
    }

    /// Single steps, and the runs that are folded. The fold that holds the selection is open.
    fn steps_and_folds(&self, sheet: &Sheet<'_>, selected: usize) -> Vec<Range<usize>> {
        let is_folded = |run: &&Range<usize>| self.is_folded() && !run.contains(&selected);
        let mut folds = sheet.foldable.iter().filter(is_folded).peekable();
        let (mut items, mut step) = (Vec::new(), 0);
        while step < sheet.count {
            let item = folds.next_if(|fold| fold.start == step).cloned().unwrap_or(step..step + 1);
            step = item.end;
            items.push(item);
        }
        items
    }

    /// A selected block has a `marker` for its first row and one for the others.
    fn block_rows(
        &mut self,
        area: &mut Rect,
        block: &Block,
        rows: Range<usize>,
        (step, gutter): (usize, usize),
        marker: Option<[Span<'static>; 2]>,
    ) {
        for row in rows.take(area.height.into()) {
            let place = take_top(area, 1);
            self.target(place, Target::Row(step));
            let marker = marker.as_ref().filter(|_| block.own.contains(&row));
            // Under the text, whose shading it must not cover.
            if marker.is_some() {
                self.buffer.set_style(place, self.app.shell.theme.selection());
            }
            self.line(place, block.lines[row].clone());
            if let Some(marker) = marker {
                self.line(place, marker[usize::from(row > block.own.start)].clone());
            }
            if let Some((_, mark)) = block.marks.iter().find(|(marked, _)| *marked == row) {
                self.line(Rect { x: place.x.saturating_sub(1), width: 1, ..place }, mark.clone());
            }
            if let Some((_, column)) = block.cursor.filter(|cursor| cursor.0 == row) {
                self.cursor = Some(Position::new(place.x + cells(gutter + column), place.y));
            }
        }
    }

    fn steps_heading(&mut self, mut row: Rect, screen: &ChainScreen, sheet: &Sheet<'_>, selected: usize) {
        let whole = row;
        let over_text = take_left(&mut row, sheet.gutter + sheet.text_width + 1);
        if screen.editor.as_ref().is_some_and(|editor| editor.part != Part::Problem) {
            self.editing_rule(whole, &format!("step {}", selected + 1));
        } else {
            self.rule(whole);
            if sheet.comparison.is_some() {
                self.change_counter(over_text, sheet, selected);
            } else if !sheet.hidden_columns.is_empty() {
                let hidden = counted(sheet.hidden_columns.len(), "more track");
                self.line(over_text, self.span(Tone::Dim, format!("─ {hidden} in a wider window ")));
            }
        }
        for column in &sheet.columns {
            let width = column.shape(sheet.window).width;
            let is_live = column.is_live && (column.name == "live" || self.app.shell.live.ready().is_some());
            let mut name = short_name(&column.name, width);
            if is_live && column.name != "live" && name.chars().count() + ", live".len() <= width {
                name += ", live";
            }
            let name = self.span(if is_live { Tone::Accent } else { Tone::Dim }, format!(" {name} "));
            let place = take_left(&mut row, width + 1);
            self.buffer.set_span(place.x, place.y, &name, place.width);
        }
    }

    pub fn editing_rule(&mut self, row: Rect, part: &str) {
        self.line(row, self.span(Tone::Warning, "━".repeat(row.width.into())));
        let badge = Span::styled(format!(" EDITING {part} "), self.app.shell.theme.badge(Tone::Warning));
        self.line(row, vec![badge, " ".into()]);
    }
}
