//! A chain's problem, which stays in view above the steps.

use prmscope_core::text::wrap::{row_of, wrap};
use prmscope_report::page::Tone;
use prmscope_workflow::explain::Place;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::changes::Passage;
use super::more_lines;
use super::sheet::Sheet;
use crate::keys::{Move, VerdictAction};
use crate::screens::chain::ChainScreen;
use crate::screens::chain::changes::Layout;
use crate::screens::chain::draft::Part;
use crate::screens::chain::editor::Editor;
use crate::theme::Change;
use crate::view::marked::Marked;
use crate::view::pane::{Focus, framed_height, inner_width, lower_edge};
use crate::view::{Canvas, cells, take_top};

/// The rows that an opened problem leaves to its own frame and to the steps.
const LEFT_FOR_STEPS: u16 = 7;

impl Canvas<'_> {
    /// Takes from `area` the rows that it needs.
    pub fn problem(&mut self, area: &mut Rect, screen: &ChainScreen, sheet: &Sheet<'_>) {
        if let Some(editor) = screen.editor.as_ref().filter(|editor| editor.part == Part::Problem) {
            return self.problem_in_editor(area, editor);
        }
        let (width, text) = (inner_width(area.width), sheet.text.problem);
        let earlier =
            sheet.comparison.as_ref().filter(|it| it.is_problem_changed).map(|it| it.earlier.problem);
        let passage = match (sheet.explained, earlier.filter(|_| sheet.layout != Layout::ResultOnly)) {
            (Some(explained), _) => self.passage(&self.shaded(explained, Place::text_of(0), text), width),
            (None, Some(earlier)) if text.is_empty() => {
                self.lone(Change::Removed, earlier, sheet.layout, width)
            }
            (None, Some(earlier)) => {
                self.changed(self.diff(earlier, text), Change::Added, sheet.layout, width)
            }
            (None, None) if text.is_empty() => {
                Passage { lines: self.wrapped(Tone::Dim, "(no problem text)", width), ..Passage::default() }
            }
            (None, None) => self.passage(&self.readable(text), width),
        };
        let mut title = match earlier {
            None => "Problem",
            Some(_) if text.is_empty() => "The problem was removed",
            Some(_) => "The problem changed",
        }
        .to_owned();
        if screen.queue.is_none() {
            title += &format!(" · {}", self.app.tab().chain(screen.chain).id);
        }

        let most = match (screen.problem_scroll, earlier) {
            (Some(_), _) => area.height.saturating_sub(LEFT_FOR_STEPS),
            (None, Some(_)) if screen.editor.is_none() => area.height * 2 / 5,
            (None, _) => area.height / 4,
        };
        let (rows, (facts, all_facts)) = (passage.lines.len(), self.facts(screen, sheet, *area));
        let height = rows.min(most.max(1).into());
        let pane = take_top(area, framed_height(height + all_facts.len()));
        let mut inner = self.pane(pane, &title, Focus::when(screen.problem_scroll.is_some()));
        let (place, hidden) = (take_top(&mut inner, height), rows - height);
        self.lines(inner, all_facts);
        let toggle = self.app.key_for(VerdictAction::ExpandProblem);
        let Some(first) = screen.problem_scroll.map(|first| first.min(hidden)) else {
            self.lines(place, excerpt(passage, height));
            let more = if hidden > 0 { more_lines(toggle, hidden) } else { String::new() };
            return self.on_edge(lower_edge(pane), facts, self.span(Tone::Accent, more));
        };
        self.lines(place, passage.lines[first..first + height].to_vec());
        (self.viewport.problem_overflow, self.viewport.problem_rows) = (hidden, height);
        self.pane_scrollbar(place, first, height, rows);
        let lines = self.span(Tone::Dim, format!("lines {}–{} of {rows}", first + 1, first + height));
        self.on_edge(lower_edge(pane), lines, self.last_hint(Move::Back, "back to the steps"));
    }

    fn problem_in_editor(&mut self, area: &mut Rect, editor: &Editor) {
        let (shown, width) = (Marked::plain(editor.text()), inner_width(area.width).saturating_sub(1));
        let rows = wrap(&shown.text, width);
        let height = rows.len().min(area.height.saturating_sub(LEFT_FOR_STEPS).max(1).into());
        let row = row_of(&rows, editor.offset());
        let first = (row + 1).saturating_sub(height);
        let place = self.pane(take_top(area, framed_height(height)), "EDITING the problem", Focus::Typing);
        self.lines(
            place,
            rows[first..first + height].iter().map(|row| self.styled_row(row, &shown).into()).collect(),
        );
        self.viewport.text_width = width;
        let column = rows[row].column_of(editor.offset());
        self.cursor = Some(Position::new(place.x + cells(column), place.y + cells(row - first)));
    }
}

/// The rows that say most of a change: the start of both blocks, or else those up to the first changed word.
fn excerpt(passage: Passage, height: usize) -> Vec<Line<'static>> {
    let Passage { mut lines, first_change, second_block } = passage;
    if let Some(start) = second_block {
        let of_old = (height / 2).max(height.saturating_sub(lines.len() - start)).min(start);
        lines.drain(of_old..start);
    } else if first_change >= height {
        lines.drain(..(first_change - height / 2).min(lines.len() - height));
    }
    lines.truncate(height);
    lines
}
