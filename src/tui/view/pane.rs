//! What every screen is made of: one sentence at the top, and under it panes with a frame and a title.

use prmscope_report::page::{Cell, Level, Tone};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

use super::{Canvas, cells, take_top};
use crate::keys::GlobalAction;
use crate::shell::Target;

/// A corner and a stroke, at each end of an edge.
const CORNER: u16 = 2;
/// A sentence takes no more than one row in so many.
const LEAD_PARTS: u16 = 6;

/// Whether the keys go to a pane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    On,
    Off,
    Typing,
}

impl Focus {
    pub fn when(has_keys: bool) -> Self {
        if has_keys { Self::On } else { Self::Off }
    }
}

/// Of a pane with this much inside.
pub const fn framed_height(rows: usize) -> usize {
    rows + 2
}

/// What is left inside a pane of this width.
pub fn inner_width(width: u16) -> usize {
    usize::from(width).saturating_sub(4)
}

pub fn upper_edge(pane: Rect) -> Rect {
    Rect { height: pane.height.min(1), ..pane }
}

pub fn lower_edge(pane: Rect) -> Rect {
    Rect { y: pane.bottom().saturating_sub(1), height: u16::from(pane.height > 1), ..pane }
}

/// A pane's inside with the column at its left, for rows that start with the selection's marker.
pub fn with_marker_column(inner: Rect) -> Rect {
    if inner.is_empty() { inner } else { Rect { x: inner.x - 1, width: inner.width + 1, ..inner } }
}

impl Canvas<'_> {
    pub fn level(&self) -> Level {
        Level::of(self.shows_details())
    }

    pub fn shows_details(&self) -> bool {
        self.app.shell.shows_details
    }

    /// Takes from `area` the rows that the sentence needs.
    pub fn lead(&mut self, area: &mut Rect, sentence: Cell) {
        let rows = self.wrapped(sentence.tone, &sentence.text, area.width.into()).len();
        self.lead_in(area, sentence, rows);
    }

    /// In so many rows whatever it says, so that a sentence that changes moves nothing below it.
    pub fn lead_in(&mut self, area: &mut Rect, sentence: Cell, rows: usize) {
        let rows = rows.min((area.height / LEAD_PARTS).max(1).into());
        let mut lines = self.wrapped(sentence.tone, &sentence.text, area.width.into());
        if lines.len() > rows {
            // The rest makes the last row too long, and so it ends in an ellipsis.
            let rest = lines.split_off(rows);
            lines[rows - 1].extend(rest.into_iter().flat_map(|line| [vec![" ".into()], line.spans].concat()));
        }
        let place = take_top(area, rows);
        self.viewport.lead = Some(place);
        self.buffer.set_style(place, Style::new().bold());
        self.lines(place, lines);
    }

    /// Returns the inside, which keeps a column clear of the frame at each side.
    pub fn pane(&mut self, area: Rect, title: &str, focus: Focus) -> Rect {
        let (theme, area) = (self.app.shell.theme, area.intersection(self.buffer.area));
        if area.height < 2 || area.width < 2 * CORNER {
            return Rect { width: 0, height: 0, ..area };
        }
        self.viewport.panes.push((area, title.to_owned()));
        let (frame, title_style) = match focus {
            Focus::On if theme.is_mono() => (Style::new(), Style::new().bold()),
            Focus::On => (theme.style(Tone::Accent), theme.style(Tone::Accent).bold()),
            Focus::Off => (theme.frame(), Style::new()),
            Focus::Typing => (theme.style(Tone::Warning), theme.badge(Tone::Warning)),
        };
        let stroke = if focus == Focus::Typing { BorderType::Thick } else { BorderType::Rounded };
        Block::bordered().border_type(stroke).border_style(frame).render(area, self.buffer);
        if !title.is_empty() {
            let title = if focus == Focus::Typing { format!(" {title} ") } else { title.to_owned() };
            self.on_edge(upper_edge(area), self.span(Tone::Plain, title).style(title_style), Line::default());
        }
        area.inner(Margin::new(2, 1))
    }

    /// Words on a pane's upper or lower edge. Those at the right are kept whole, and those at the left give way.
    pub fn on_edge<'l>(&mut self, edge: Rect, left: impl Into<Line<'l>>, right: impl Into<Line<'l>>) {
        let (left, right, mut room) = (left.into(), right.into(), edge.inner(Margin::new(CORNER, 0)));
        let width = cells(right.width() + 2);
        if right.width() > 0 && width <= room.width {
            room.width -= width;
            self.in_gap(Rect { x: room.right(), width, ..room }, right);
        }
        if left.width() > 0 {
            self.in_gap(Rect { width: cells(left.width() + 2).min(room.width), ..room }, left);
        }
    }

    /// At the right of the upper edge, if that leaves the title whole. Returns whether it did.
    pub fn beside_title<'l>(&mut self, pane: Rect, title: &str, words: impl Into<Line<'l>>) -> bool {
        let words = words.into();
        let fits = Span::raw(title).width() + words.width() + 5 <= inner_width(pane.width);
        if fits {
            self.on_edge(upper_edge(pane), Line::default(), words);
        }
        fits
    }

    /// On the lower edge of a pane that has details, the key that shows them.
    pub fn offer_details(&mut self, pane: Rect) {
        if !self.shows_details() {
            let hint = Line::from(self.last_hint(GlobalAction::Details, "details"));
            let (edge, width) = (lower_edge(pane), cells(hint.width() + 2));
            let place = Rect { x: edge.right().saturating_sub(CORNER + width), width, ..edge };
            self.target(place.intersection(edge), Target::Action(GlobalAction::Details.into()));
            self.on_edge(edge, Line::default(), hint);
        }
    }

    fn in_gap(&mut self, gap: Rect, line: Line<'_>) {
        for position in gap.intersection(self.buffer.area).positions() {
            self.buffer[position].reset();
        }
        self.line(gap.inner(Margin::new(1, 0)), line);
    }

    /// On the right side of the frame around `inner`, if not all of `total` rows are in it.
    pub fn pane_scrollbar(&mut self, inner: Rect, first: usize, visible: usize, total: usize) {
        self.scrollbar(Rect { width: inner.width + 1, ..inner }, first, visible, total);
    }
}
