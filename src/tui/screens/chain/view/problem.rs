//! A chain's problem, which stays in view above the steps.

use prmscope_core::text::diff::Side;
use prmscope_core::text::wrap::{row_of, wrap};
use prmscope_report::page::Tone;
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
use crate::view::marked::Marked;
use crate::view::{Canvas, cells, take_top};

/// The rows that an opened problem leaves to the steps.
const LEFT_FOR_STEPS: u16 = 5;

impl Canvas<'_> {
    pub fn problem(&mut self, area: &mut Rect, screen: &ChainScreen, sheet: &Sheet<'_>) {
        let rule = take_top(area, 1);
        if let Some(editor) = screen.editor.as_ref().filter(|editor| editor.part == Part::Problem) {
            self.editing_rule(rule, "the problem");
            return self.problem_in_editor(area, editor);
        }
        self.rule(rule);
        let (width, text) = (usize::from(area.width).saturating_sub(1), sheet.text.problem);
        let earlier =
            sheet.comparison.as_ref().filter(|it| it.is_problem_changed).map(|it| it.earlier.problem);
        let passage = match (sheet.explained, earlier.filter(|_| sheet.layout != Layout::ResultOnly)) {
            (Some(explained), _) => self.passage(&self.shaded(explained, 0, text), width),
            (None, Some(earlier)) if text.is_empty() => self.lone(Side::Old, earlier, sheet.layout, width),
            (None, Some(earlier)) => self.changed(earlier, text, sheet.layout, width),
            (None, None) if text.is_empty() => {
                return self.line(take_top(area, 1), self.span(Tone::Dim, "(no problem text)"));
            }
            (None, None) => self.passage(&self.readable(text), width),
        };
        if earlier.is_some() {
            let title = if text.is_empty() { " the problem was removed " } else { " the problem changed " };
            self.line_on_rule(rule, vec![self.span(Tone::Dim, "─"), self.span(Tone::Strong, title)]);
        }

        let most = match (screen.problem_scroll, earlier) {
            (Some(_), _) => area.height.saturating_sub(LEFT_FOR_STEPS),
            (None, Some(_)) if screen.editor.is_none() => area.height * 2 / 5,
            (None, _) => area.height / 4,
        };
        let rows = passage.lines.len();
        // The line that tells of one more would take its place.
        let height = usize::from(most).max(2);
        let height = if rows <= height + 1 { rows } else { height };
        let (place, hidden) = (take_top(area, height), rows - height);
        let toggle = self.app.key_for(VerdictAction::ExpandProblem);
        let Some(first) = screen.problem_scroll.map(|first| first.min(hidden)) else {
            self.lines(place, excerpt(passage, height));
            let more = self.span(Tone::Accent, format!("… {}", more_lines(toggle, hidden)));
            return self.line(take_top(area, hidden.min(1)), more);
        };
        self.lines(place, passage.lines[first..first + height].to_vec());
        (self.viewport.problem_overflow, self.viewport.problem_rows) = (hidden, height);
        let mut spans =
            vec![self.span(Tone::Accent, format!("lines {}–{} of {rows}  ", first + 1, first + height))];
        if let Some(toggle) = toggle {
            let arrows = [Move::Up, Move::Down].map(|movement| self.app.shell.keys.shown(movement));
            spans.extend(self.hint(&arrows.join(" "), "scroll"));
            spans.extend(self.hint(&toggle, "back to the steps"));
        }
        self.line(take_top(area, hidden.min(1)), spans);
    }

    fn problem_in_editor(&mut self, area: &mut Rect, editor: &Editor) {
        let (shown, width) = (Marked::plain(editor.text()), usize::from(area.width).saturating_sub(1));
        let rows = wrap(&shown.text, width);
        let height = rows.len().min(usize::from(area.height.saturating_sub(LEFT_FOR_STEPS)).max(2));
        let row = row_of(&rows, editor.offset());
        let (first, place) = ((row + 1).saturating_sub(height), take_top(area, height));
        self.buffer.set_style(place, self.app.shell.theme.selection());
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
