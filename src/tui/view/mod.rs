//! Drawing. It reads the state and changes nothing; what it learns of the window goes into a [`Viewport`].

mod backdrop;
pub mod chart;
mod dialog;
mod footer;
mod frame;
mod half_blocks;
mod header;
pub mod marked;
pub mod pane;
mod plot;
mod stroke;

pub use prmscope_core::text::short_name;
use prmscope_core::text::wrap::wrap;
use prmscope_core::text::{preview, raw_preview};
use prmscope_report::page::{Cell, Tone};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::app::App;
use super::keys::Action;
use super::shell::{Shell, Target, Viewport};
use super::tab::Tab;

/// Below this there is no room to show anything truthfully.
const SMALLEST: (u16, u16) = (36, 10);

pub fn draw(app: &App, frame: &mut Frame<'_>) -> Viewport {
    let area = frame.area();
    let viewport = Viewport { scroll: app.shell.viewport.scroll.clone(), ..Viewport::default() };
    let mut canvas = Canvas {
        app: AppView { shell: &app.shell, whole: app },
        buffer: frame.buffer_mut(),
        viewport,
        cursor: None,
    };
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        canvas.lines(area, canvas.wrapped(Tone::Dim, "The window is too small.", area.width.into()));
        return canvas.viewport;
    }
    let body = canvas.frame(area);
    app.tab().front().draw(&mut canvas, body);
    canvas.dim_for_caption(app);
    canvas.fade_behind_dialog(area);
    canvas.dialogs(area, body);
    let Canvas { viewport, cursor, .. } = canvas;
    if let Some(cursor) = cursor {
        frame.set_cursor_position(cursor);
    }
    viewport
}

/// As much of the app as a screen's drawing may see: its own tab and the shell, but no other run and no tour.
#[derive(Clone, Copy)]
pub struct AppView<'a> {
    pub shell: &'a Shell,
    /// For the frame, which is drawn in this module.
    whole: &'a App,
}

impl<'a> AppView<'a> {
    pub fn tab(self) -> &'a Tab {
        self.whole.tab()
    }

    /// See [`App::key_for`].
    pub fn key_for(self, action: impl Into<Action>) -> Option<String> {
        self.whole.key_for(action)
    }
}

pub struct Canvas<'a> {
    pub app: AppView<'a>,
    pub buffer: &'a mut Buffer,
    pub viewport: Viewport,
    pub cursor: Option<Position>,
}

pub fn cells(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

/// Cuts up to `rows` off the top of `area`.
pub fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let top = Rect { height: cells(rows).min(area.height), ..*area };
    (area.y, area.height) = (area.y + top.height, area.height - top.height);
    top
}

pub fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = cells(rows).min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

pub fn take_left(area: &mut Rect, columns: usize) -> Rect {
    let left = Rect { width: cells(columns).min(area.width), ..*area };
    (area.x, area.width) = (area.x + left.width, area.width - left.width);
    left
}

/// The first of `visible` rows to show so that `selected` is among them, moving as little as possible.
pub fn scrolled(first: usize, selected: usize, visible: usize, total: usize) -> usize {
    first.clamp((selected + 1).saturating_sub(visible.max(1)), selected).min(total.saturating_sub(visible))
}

impl Canvas<'_> {
    pub fn span(&self, tone: Tone, text: impl AsRef<str>) -> Span<'static> {
        self.app.shell.theme.span(tone, text)
    }

    pub fn line_of(&self, cells: &[Cell]) -> Line<'static> {
        cells.iter().map(|cell| self.span(cell.tone, &cell.text)).collect()
    }

    /// On the first row of `area`, ending in an ellipsis if it does not fit.
    pub fn line<'l>(&mut self, area: Rect, line: impl Into<Line<'l>>) {
        let (line, area) = (line.into(), area.intersection(self.buffer.area));
        if !area.is_empty() {
            let is_cut = line.width() > area.width.into();
            let (end, _) = self.buffer.set_line(area.x, area.y, &line, area.width - u16::from(is_cut));
            self.buffer.set_stringn(end, area.y, "…", is_cut.into(), self.app.shell.theme.style(Tone::Dim));
        }
    }

    pub fn lines(&mut self, mut area: Rect, lines: Vec<Line<'_>>) {
        for line in lines {
            self.line(take_top(&mut area, 1), line);
        }
    }

    /// `right` is dropped if the two would touch.
    pub fn both_ends<'l>(&mut self, mut area: Rect, left: impl Into<Line<'l>>, right: impl Into<Line<'l>>) {
        let (left, right) = (left.into(), right.into());
        let start = usize::from(area.width)
            .checked_sub(right.width())
            .filter(|&start| start > left.width().min(usize::from(area.width) / 2));
        self.line(take_left(&mut area, start.map_or(usize::MAX, |start| start - 1)), left);
        take_left(&mut area, 1);
        self.line(area, right);
    }

    pub fn rule(&mut self, area: Rect) {
        self.line(area, self.span(Tone::Dim, "─".repeat(area.width.into())));
    }

    pub fn wrapped(&self, tone: Tone, text: &str, width: usize) -> Vec<Line<'static>> {
        wrap(text, width).iter().map(|row| self.span(tone, row.text().trim_end()).into()).collect()
    }

    /// The start of a text on one line.
    pub fn preview(&self, text: &str, width: usize) -> String {
        if self.app.shell.shows_raw { raw_preview(text, width) } else { preview(text, width) }
    }

    /// Where the screen on top was scrolled to.
    pub fn scroll(&mut self) -> &mut (usize, usize) {
        self.viewport.scroll.entry(self.app.tab().stack.len()).or_default()
    }

    pub fn target(&mut self, area: Rect, target: Target) {
        self.viewport.targets.push((area, target));
    }

    /// Draws the marker and the band of a row that can be selected, and returns the rest of it.
    pub fn selectable(&mut self, mut area: Rect, row: usize, is_selected: bool) -> Rect {
        self.target(area, Target::Row(row));
        if is_selected {
            self.buffer.set_style(area, self.app.shell.theme.selection());
        }
        self.line(take_left(&mut area, 2), self.span(Tone::Accent, if is_selected { "▸" } else { "" }));
        area
    }

    /// Beside `area`, if not all of `total` rows are in it.
    pub fn scrollbar(&mut self, area: Rect, first: usize, visible: usize, total: usize) {
        let height = usize::from(area.height);
        let length = (height * visible / total.max(1)).max(1);
        let start = (height.saturating_sub(length) * first).div_ceil(total.saturating_sub(visible).max(1));
        for row in (start..start + length).filter(|&row| visible < total && row < height) {
            self.line(Rect::new(area.right(), area.y + cells(row), 1, 1), self.span(Tone::Dim, "▐"));
        }
    }
}
