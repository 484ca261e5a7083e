//! A text against its earlier form: inline, as two blocks or side by side; and the line that counts the changes.

use prmscope_core::text::diff::{self, Diff, Piece, Side, with_spaces_shown};
use prmscope_core::text::numbers::counted;
use prmscope_core::text::pad;
use prmscope_core::text::wrap::{row_of, wrap};
use prmscope_report::page::Tone;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::sheet::Sheet;
use crate::keys::ChangesAction;
use crate::screens::chain::changes::Layout;
use crate::shell::Target;
use crate::view::marked::Marked;
use crate::view::{Canvas, take_left};

const DIVIDER: &str = " │ ";
const DIVIDER_WIDTH: usize = 3;
/// Of `before` and `after`, with a space.
const TITLE_WIDTH: usize = 7;

/// A text as rows of the screen.
#[derive(Default)]
pub struct Passage {
    pub lines: Vec<Line<'static>>,
    pub first_change: usize,
    /// Where the new text begins, if it stands under the old one.
    pub second_block: Option<usize>,
}

fn pane_width(width: usize) -> usize {
    width.saturating_sub(DIVIDER_WIDTH) / 2
}

impl Canvas<'_> {
    pub fn passage(&self, text: &Marked, width: usize) -> Passage {
        let first_mark = text.marks.iter().find(|(_, style)| *style != Style::new());
        let first_change = first_mark.map_or(0, |(range, _)| row_of(&wrap(&text.text, width), range.start));
        Passage { lines: self.styled_lines(text, width), first_change, second_block: None }
    }

    pub fn changed(&self, old: &str, new: &str, layout: Layout, width: usize) -> Passage {
        let diff =
            if self.app.shell.shows_raw { diff::words(old, new) } else { diff::readable_words(old, new) };
        let sides = match diff {
            Diff::Words(pieces) if layout != Layout::SideBySide => {
                return self.passage(&self.inline(&pieces), width);
            }
            Diff::Words(pieces) => [Side::Old, Side::New].map(|side| self.one_side(&pieces, side)),
            Diff::Rewritten { old, new } => {
                [self.in_tone_of(Side::Old, &old), self.in_tone_of(Side::New, &new)]
            }
        };
        if layout == Layout::SideBySide {
            self.side_by_side(&sides, width)
        } else {
            self.blocks(&sides, width)
        }
    }

    /// A step that only one of the two texts has.
    pub fn lone(&self, side: Side, text: &str, layout: Layout, width: usize) -> Passage {
        let mut shown = self.in_tone_of(side, &self.readable(text).text);
        if layout == Layout::SideBySide {
            let mut sides = [Marked::default(), Marked::default()];
            sides[usize::from(side == Side::New)] = shown;
            return self.side_by_side(&sides, width);
        }
        if self.app.shell.theme.is_mono() {
            shown.prepend(opening(side));
            shown.text += "»";
        }
        self.passage(&shown, width)
    }

    fn in_tone_of(&self, side: Side, text: &str) -> Marked {
        let mut marked = Marked::default();
        marked.push(text, self.app.shell.theme.side(side));
        marked
    }

    fn inline(&self, pieces: &[Piece]) -> Marked {
        let (theme, mut marked) = (self.app.shell.theme, Marked::default());
        for piece in pieces {
            let (old, new) = match piece {
                Piece::Same(text) | Piece::Respaced { new: text, .. } => {
                    marked.text += text;
                    continue;
                }
                Piece::Changed { old, new } => (old, new),
            };
            // Without colour the marks must be none that arithmetic uses.
            let [open, between, close] = match (theme.is_mono(), old.is_empty(), new.is_empty()) {
                (true, false, false) => ["«", " → ", "»"],
                (true, false, true) => [opening(Side::Old), "", "»"],
                (true, true, _) => [opening(Side::New), "", "»"],
                (false, false, false) => ["", " ", ""],
                (false, ..) => ["", "", ""],
            };
            marked.text += open;
            marked.push(&with_spaces_shown(old), theme.change(Side::Old));
            marked.text += between;
            marked.push(&with_spaces_shown(new), theme.change(Side::New));
            marked.text += close;
        }
        marked
    }

    fn one_side(&self, pieces: &[Piece], side: Side) -> Marked {
        let (theme, mut marked) = (self.app.shell.theme, Marked::default());
        let [open, close] = if theme.is_mono() { ["«", "»"] } else { ["", ""] };
        for piece in pieces {
            let text = piece.text(side);
            if !matches!(piece, Piece::Changed { .. }) || text.is_empty() {
                marked.text += text;
            } else {
                marked.text += open;
                marked.push(&with_spaces_shown(text), theme.change(side));
                marked.text += close;
            }
        }
        marked
    }

    fn blocks(&self, sides: &[Marked; 2], width: usize) -> Passage {
        let mut passage = Passage::default();
        for (title, side) in ["before", "after"].into_iter().zip(sides) {
            passage.second_block = Some(passage.lines.len());
            for (row, mut line) in
                self.styled_lines(side, width.saturating_sub(TITLE_WIDTH)).into_iter().enumerate()
            {
                line.spans
                    .insert(0, self.span(Tone::Dim, pad(if row == 0 { title } else { "" }, TITLE_WIDTH)));
                passage.lines.push(line);
            }
        }
        passage
    }

    fn side_by_side(&self, sides: &[Marked; 2], width: usize) -> Passage {
        let [left, right] = sides.each_ref().map(|side| self.passage(side, pane_width(width)));
        let mut lines = Vec::new();
        for row in 0..left.lines.len().max(right.lines.len()) {
            let mut line = left.lines.get(row).cloned().unwrap_or_default();
            line.push_span(" ".repeat(pane_width(width).saturating_sub(line.width())));
            line.push_span(self.span(Tone::Dim, DIVIDER));
            line.spans.extend(right.lines.get(row).cloned().unwrap_or_default());
            lines.push(line);
        }
        Passage { lines, first_change: left.first_change.max(right.first_change), second_block: None }
    }

    pub fn pane_titles(&self, sheet: &Sheet<'_>) -> Span<'static> {
        let before = pad("before", pane_width(sheet.text_width));
        self.span(Tone::Dim, format!("{}{before}{DIVIDER}after", " ".repeat(sheet.gutter)))
    }

    /// On the rule above the steps: which change is selected, and as many of the keys for changes as fit.
    pub fn change_counter(&mut self, mut area: Rect, sheet: &Sheet<'_>, selected: usize) {
        let Some(comparison) = sheet.comparison.as_ref().filter(|_| !sheet.text.steps.is_empty()) else {
            return;
        };
        let stops = comparison.stops();
        let text = match stops.iter().position(|&stop| stop == selected) {
            _ if stops.is_empty() => "no change".to_owned(),
            Some(place) => format!("change {} of {}", place + 1, stops.len()),
            None => counted(stops.len(), "change"),
        };
        let is_of_problem =
            comparison.is_problem_changed && comparison.alignment.places_of_change().is_empty();
        let title = self
            .span(Tone::Strong, format!(" {text}{}  ", if is_of_problem { ", in the problem" } else { "" }));
        take_left(&mut area, 1);
        self.line_on_rule(take_left(&mut area, title.width()), title);

        let mut offers = Vec::new();
        if stops.iter().any(|&stop| stop != selected) {
            offers.push((ChangesAction::NextChange, "next"));
        }
        if !stops.is_empty() && sheet.explained.is_none() {
            offers.push((ChangesAction::NextLayout, sheet.layout.next().name()));
        }
        if !sheet.foldable.is_empty() {
            offers.push((ChangesAction::Fold, if self.is_folded() { "unfold" } else { "fold" }));
        }
        for (action, label) in offers {
            let Some(key) = self.app.key_for(action) else { continue };
            let hint = Line::from(self.hint(&key, label).to_vec());
            if hint.width() <= area.width.into() {
                let place = take_left(&mut area, hint.width());
                self.target(place, Target::Action(action.into()));
                self.line_on_rule(place, hint);
            }
        }
    }
}

fn opening(side: Side) -> &'static str {
    if side == Side::Old { "«cut: " } else { "«new: " }
}
