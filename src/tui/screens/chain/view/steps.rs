//! The steps of a chain in their pane, scrolled so that the selected one is in view.

use std::cell::OnceCell;
use std::ops::Range;

use prmscope_report::page::Tone;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::columns::Column;
use super::sheet::{COLUMN_GAP, Sheet};
use super::step::Block;
use super::turn::MARGIN;
use crate::keys::{Move, StepsAction};
use crate::screens::chain::ChainScreen;
use crate::screens::chain::changes::Layout;
use crate::screens::chain::draft::Part;
use crate::screens::chain::reading::{LONG, matches_in};
use crate::shell::Target;
use crate::view::pane::{Focus, lower_edge, with_marker_column};
use crate::view::{Canvas, cells, short_name, take_top};
use prmscope_core::chain::Missing;

/// The rows inside a pane that can spare one for the strip.
const LEAST_FOR_STRIP: u16 = 5;

impl Canvas<'_> {
    pub fn steps(&mut self, pane: Rect, screen: &ChainScreen, sheet: &Sheet<'_>, focus: Focus) {
        let selected = screen.step.min(sheet.count.saturating_sub(1));
        let (title, focus) = match screen.editor.as_ref().map(|editor| editor.part) {
            Some(Part::Problem) => (steps_title(sheet, self.app.shell.live.ready().is_some()), Focus::Off),
            Some(Part::Observation(..)) => {
                (format!("EDITING what came back after step {}", selected + 1), Focus::Typing)
            }
            Some(_) => (format!("EDITING step {}", selected + 1), Focus::Typing),
            None => (steps_title(sheet, self.app.shell.live.ready().is_some()), focus),
        };
        let mut inner = with_marker_column(self.pane(pane, &title, focus));
        let inner_height = inner.height;
        let strip = take_top(&mut inner, usize::from(sheet.count >= LONG && inner_height >= LEAST_FOR_STRIP));
        if (sheet.columns.len() > 1 || sheet.layout == Layout::SideBySide) && inner.height > 2 {
            self.line(take_top(&mut inner, 1), self.column_titles(sheet));
        }
        self.viewport.steps_fit = sheet.foldable.is_empty() || self.fit_unfolded(sheet, screen, inner.height);
        if screen.editor.is_none() {
            self.beside_title(pane, &title, self.change_counter(sheet, selected));
        }
        let blame = sheet.text.steps.get(selected).zip(sheet.blame.get(selected));
        let blame = blame.map(|(step, blame)| self.blame_legend(step, blame)).unwrap_or_default();
        let remarks = [blame, self.window_offer(sheet), self.results_offer(screen, sheet, selected)];
        let remark = remarks.into_iter().find(|remark| !remark.is_empty());
        // Among the details they have a pane of their own.
        let scores = if self.shows_details() { Vec::new() } else { self.chain_scores(sheet) };
        self.on_edge(lower_edge(pane), remark.unwrap_or_default(), scores);
        let shown = self.step_rows(&mut inner, screen, sheet, selected);
        if !strip.is_empty() {
            self.strip(strip, screen, sheet, shown);
        }
    }

    fn results_offer(&self, screen: &ChainScreen, sheet: &Sheet<'_>, step: usize) -> Vec<Span<'static>> {
        let has_results = sheet.text.trajectory.turn(step).results().next().is_some();
        match screen.reading.opened.contains(&step) {
            _ if !has_results || self.app.tab().chain_screen().is_none() => Vec::new(),
            true => self.last_hint(Move::Left, "folds the result"),
            false => self.last_hint(Move::Right, "opens the result"),
        }
    }

    fn window_offer(&self, sheet: &Sheet<'_>) -> Vec<Span<'static>> {
        let (live, past) =
            (sheet.columns.iter().find(|column| column.is_live), Some(Err(Missing::PastContext)));
        let is_too_long = live.is_some_and(|live| live.after.contains(&past));
        if !is_too_long || self.app.shell.live.ready().is_none_or(|(info, _)| info.has_window) {
            return Vec::new();
        }
        let key = self.app.shell.keys.shown(StepsAction::Window);
        vec![self.span(Tone::Accent, key), self.span(Tone::Dim, " scores past the context")]
    }

    /// Returns the steps that are in view.
    fn step_rows(
        &mut self,
        area: &mut Rect,
        screen: &ChainScreen,
        sheet: &Sheet<'_>,
        selected: usize,
    ) -> Range<usize> {
        let (whole, height) = (*area, usize::from(area.height));
        if sheet.count == 0 || height == 0 {
            self.line(take_top(area, 1), self.span(Tone::Dim, "This record has no steps."));
            return 0..0;
        }
        let is_in_problem = screen.editor.as_ref().is_some_and(|editor| editor.part == Part::Problem);
        if !is_in_problem {
            let is_in_result =
                screen.editor.as_ref().is_some_and(|it| matches!(it.part, Part::Observation(..)));
            self.viewport.text_width = sheet.text_width - if is_in_result { MARGIN } else { 0 };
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
            None if screen.reading.is_at_match => {
                let has_it = |line: &Line<'_>| !matches_in(&line.to_string(), &sheet.sought).is_empty();
                block(self, chosen)
                    .lines
                    .iter()
                    .position(has_it)
                    .unwrap_or(0)
                    .saturating_sub(height / 2)
                    .min(spare)
            }
            None => screen.inner.min(spare),
        };
        self.scroll().1 = skipped;
        self.viewport.overflow = spare.saturating_sub(skipped);

        let mut end = items[first].end;
        for (item, steps) in items.iter().enumerate().skip(first) {
            if area.is_empty() {
                break;
            }
            let marker = match &screen.editor {
                _ if item != chosen || is_in_problem => None,
                Some(_) => Some(self.span(Tone::Warning, "▸")),
                None => Some(self.span(Tone::Accent, "▸")),
            };
            let (shown, from) = (block(self, item), if item == first { skipped } else { 0 });
            let is_cut = shown.needed_rows().saturating_sub(from) > area.height.into();
            let rows = from..if item + 1 == items.len() { shown.needed_rows() } else { shown.lines.len() };
            self.block_rows(area, shown, rows, (steps.start, sheet.text_start), marker);
            if is_cut {
                self.line(Rect::new(whole.x, whole.bottom() - 1, 1, 1), self.span(Tone::Accent, "↓"));
            }
            end = steps.end;
        }
        let start = items[first].start;
        self.viewport.page_rows = end - start;
        self.pane_scrollbar(whole, start, end - start, sheet.count);
        start..end
    }

    fn fit_unfolded(&self, sheet: &Sheet<'_>, screen: &ChainScreen, height: u16) -> bool {
        let mut rows = 0;
        (0..sheet.count).all(|step| {
            rows += self.step_block(sheet, screen, step).lines.len();
            // The last step needs no empty row after it.
            rows <= usize::from(height) + 1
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

    /// A selected block has a `marker` for its first row.
    fn block_rows(
        &mut self,
        area: &mut Rect,
        block: &Block,
        rows: Range<usize>,
        (step, text_start): (usize, usize),
        marker: Option<Span<'static>>,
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
            if let Some(marker) = marker.filter(|_| row == block.own.start) {
                self.line(place, marker.clone());
            }
            if let Some((_, mark)) = block.marks.iter().find(|(marked, _)| *marked == row) {
                self.line(Rect { x: place.x.saturating_sub(1), width: 1, ..place }, mark.clone());
            }
            if let Some((_, column)) = block.cursor.filter(|cursor| cursor.0 == row) {
                self.cursor = Some(Position::new(place.x + cells(text_start + column), place.y));
            }
        }
    }

    fn column_titles(&self, sheet: &Sheet<'_>) -> Line<'static> {
        let mut line = Line::from(" ".repeat(sheet.gutter));
        for column in &sheet.columns {
            let width = column.shape(sheet.window).width;
            let name = if sheet.columns.len() > 1 { short_name(&column.name, width) } else { String::new() };
            line.push_span(self.span(Tone::Dim, format!("{name:>width$}{}", " ".repeat(COLUMN_GAP))));
        }
        line.extend((sheet.layout == Layout::SideBySide).then(|| self.pane_titles(sheet)));
        line
    }
}

/// Until the model is loaded, its column shows the recorded scores of its name.
fn steps_title(sheet: &Sheet<'_>, is_model_loaded: bool) -> String {
    match &sheet.columns[..] {
        _ if sheet.is_outline => "Outline".to_owned(),
        [only] if only.name == Column::LIVE => "Steps, scored live".to_owned(),
        [only] if only.is_live && is_model_loaded => {
            format!("Steps, scored live by {}", short_name(&only.name, 24))
        }
        [only] => format!("Steps, scored by {}", short_name(&only.name, 24)),
        _ => "Steps".to_owned(),
    }
}
