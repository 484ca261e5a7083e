//! The cells of a grid, or for a large one an overview of it in half-character pixels.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::{Canvas, cells, scrolled, take_left, take_top};
use crate::analysis::grid::Grid;
use crate::analysis::metric::Metric;
use crate::report::heatmap::{cell_text, count_texts};
use crate::report::page::Tone;
use crate::text::{bars, clip};
use crate::tui::keys::GridAction;
use crate::tui::shell::Target;

const NARROWEST_CELL: usize = 7;
/// In one row a cell needs room for its value and its count side by side.
const NARROWEST_FLAT_CELL: usize = 11;
const WIDEST_CELL: usize = 20;
/// A grid with this many times the cells that fit opens as an overview.
const CROWDED: usize = 5;

/// The cell that a pixel of an overview shows: whether it is solid, not thin; its shade; its place.
type Shown = (bool, f64, (usize, usize));

/// How a grid's cells go into an area.
pub(super) struct Fit {
    labels: usize,
    cell: (usize, usize),
    visible: (usize, usize),
    cuts_labels: bool,
}

impl Fit {
    pub fn of(grid: &Grid, width: usize, height: usize) -> Self {
        let (columns, rows) = (grid.x.labels.len(), grid.y.labels.len());
        let widest = |labels: &[String]| labels.iter().map(|label| label.width()).max().unwrap_or(0);
        let name = grid.y.name.split(' ').map(UnicodeWidthStr::width).max().unwrap_or(0).min(10);
        let wanted = widest(&grid.y.labels).max(name) + 1;
        let labels = wanted.min((width / 3).max(width.saturating_sub(columns * NARROWEST_FLAT_CELL)));
        let (width, height) = (width - labels, height.saturating_sub(1));
        // A cell that holds one elite needs no room for a count.
        let is_bare = grid.metric == Metric::Objective && grid.filled().all(|(_, cell)| cell.count() == 1);
        let [flat, tall] =
            if is_bare { [NARROWEST_CELL - 1; 2] } else { [NARROWEST_FLAT_CELL, NARROWEST_CELL] };
        let shown = |narrowest: usize, rows_each: usize| {
            (width / narrowest).min(columns) * (height / rows_each).min(rows)
        };
        let is_flat = shown(flat, 1) > shown(tall, 2);
        let narrowest = (if is_flat { flat } else { tall }).max(if grid.x.is_ordered {
            0
        } else {
            widest(&grid.x.labels).min(9) + 1
        });
        let cell = (
            (width / columns).clamp(narrowest, WIDEST_CELL),
            if is_flat { 1 } else { (height / rows).clamp(2, WIDEST_CELL / 2) },
        );
        let visible = ((width / cell.0).min(columns), (height / cell.1).min(rows));
        Self { labels, cell, visible, cuts_labels: labels < wanted || widest(&grid.x.labels) > cell.0 }
    }

    pub fn merit(&self) -> (usize, bool) {
        (self.visible.0 * self.visible.1, !self.cuts_labels)
    }
}

pub(super) fn shade_glyph(shade: f64) -> char {
    ['░', '▒', '▓', '█'][((shade * 4.0) as usize).min(3)]
}

/// Keeps the end of a label too, which is often what tells two apart.
fn shortened(label: &str, width: usize) -> String {
    let tail: String = label.chars().skip(label.chars().count().saturating_sub(width / 2)).collect();
    if label.width() <= width || width < 8 {
        clip(label, width)
    } else {
        clip(label, width.saturating_sub(tail.width())) + &clip(&tail, width / 2)
    }
}

impl Canvas<'_> {
    fn centred(&mut self, area: Rect, span: Span<'_>) {
        let margin = area.width.saturating_sub(cells(span.width())) / 2;
        self.line(Rect { x: area.x + margin, width: area.width - margin, ..area }, span);
    }

    pub(super) fn heatmap(&mut self, mut area: Rect) {
        let tab = self.app.tab();
        let (grid, cursor) = (tab.heatmap(), tab.grid.cursor);
        let (columns, rows) = (grid.x.labels.len(), grid.y.labels.len());
        let (mut heading, fit) =
            (take_top(&mut area, 1), Fit::of(grid, area.width.into(), area.height.into()));
        let mut header = take_top(&mut area, 1);
        let (first_word, rest) = grid
            .y
            .name
            .rsplit_once(' ')
            .filter(|_| grid.y.name.width() >= fit.labels)
            .unwrap_or(("", &grid.y.name));
        for (row, words) in [(&mut heading, first_word), (&mut header, rest)] {
            self.line(
                take_left(row, fit.labels),
                self.span(
                    Tone::Dim,
                    format!(
                        "{:>1$}",
                        clip(words, fit.labels.saturating_sub(1)),
                        fit.labels.saturating_sub(1)
                    ),
                ),
            );
        }
        let mut labels = take_left(&mut area, fit.labels);
        self.viewport.is_overview =
            tab.grid.wants_overview.unwrap_or(columns * rows > CROWDED * fit.merit().0.max(12));
        let zoom = self.app.key_for(GridAction::Zoom);
        if self.viewport.is_overview {
            self.both_ends(
                heading,
                self.span(Tone::Dim, format!(" {} →", grid.x.name)),
                self.span(Tone::Dim, zoom.map(|key| format!("{key} cells")).unwrap_or_default()),
            );
            return self.overview(header, labels, area);
        }

        let scroll = self.scroll();
        *scroll = (
            scrolled(scroll.0, grid.row_of(cursor.1), fit.visible.1, rows),
            scrolled(scroll.1, cursor.0, fit.visible.0, columns),
        );
        let (first_row, first_column) = *scroll;
        let hidden = [
            ("←", first_column),
            ("→", columns - first_column - fit.visible.0),
            ("↑", first_row),
            ("↓", rows - first_row - fit.visible.1),
        ];
        let more: String = hidden
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(arrow, count)| format!("{arrow}{count} "))
            .collect();
        let all = zoom.map(|key| format!(", {key} all")).unwrap_or_default();
        let more = if more.is_empty() { more } else { format!("{more}more{all}") };
        self.both_ends(
            heading,
            self.span(Tone::Dim, format!(" {}{}", grid.x.name, if grid.x.is_ordered { " →" } else { "" })),
            self.span(Tone::Accent, more),
        );
        self.viewport.page_rows = fit.visible.1;

        let tone = |is_selected: bool| if is_selected { Tone::Strong } else { Tone::Dim };
        for x in first_column..first_column + fit.visible.0 {
            // A range that has no room is known by where it starts.
            let start = grid.x.labels[x].split_inclusive('–').next().filter(|_| {
                grid.x.is_ordered && grid.x.labels.iter().any(|label| label.width() >= fit.cell.0)
            });
            self.centred(
                take_left(&mut header, fit.cell.0),
                self.span(tone(x == cursor.0), shortened(start.unwrap_or(&grid.x.labels[x]), fit.cell.0 - 1)),
            );
        }
        for y in (first_row..first_row + fit.visible.1).map(|row| grid.row_of(row)) {
            let (mut label, mut row) = (take_top(&mut labels, fit.cell.1), take_top(&mut area, fit.cell.1));
            take_top(&mut label, fit.cell.1.saturating_sub(2) / 2);
            let text = shortened(&grid.y.labels[y], fit.labels.saturating_sub(1));
            self.line(
                label,
                self.span(
                    tone(y == cursor.1),
                    " ".repeat(fit.labels.saturating_sub(text.width() + 1)) + &text,
                ),
            );
            (first_column..first_column + fit.visible.0)
                .for_each(|x| self.cell(take_left(&mut row, fit.cell.0), (x, y)));
        }
    }

    /// A filled cell has its colour; a thin one only its figures, in brackets; an empty one a dot.
    fn cell(&mut self, area: Rect, place: (usize, usize)) {
        let (grid, theme) = (self.app.tab().heatmap(), self.app.shell.theme);
        self.target(area, Target::Cell(place.0, place.1));
        let (mut style, mut words) = (theme.style(Tone::Dim), vec!["·".to_owned()]);
        let is_selected = place == self.app.tab().grid.cursor;
        if let Some((cell, mut value)) =
            grid.cell(place).and_then(|cell| Some((cell, cell_text(grid, place, cell)?)))
        {
            let shade = grid.shade(cell.value.unwrap_or(0.0));
            let inner = usize::from(area.width) - if area.height <= 2 { 2 } else { 0 };
            match theme.heat(grid.metric, shade) {
                _ if grid.is_thin(cell) => {}
                Some((fill, ink)) => style = Style::new().bg(fill).fg(ink),
                None => (style, value) = (Style::new(), format!("{}{value}", bars::level(shade))),
            }
            let room = if area.height > 1 { inner } else { inner.saturating_sub(value.width() + 1) };
            let count = count_texts(grid.metric, cell)
                .into_iter()
                .filter(|count| area.height > 1 || area.width > 14 || !count.starts_with("n="))
                .find(|count| count.width() <= room);
            words = std::iter::once(value).chain(count).collect();
        }
        self.buffer.set_style(area, style);
        let words = if area.height == 1 { vec![words.join(" ")] } else { words };
        let mut rows = area;
        take_top(&mut rows, usize::from(area.height).saturating_sub(2) / 2);
        for (index, word) in words.into_iter().enumerate() {
            self.centred(
                take_top(&mut rows, 1),
                Span::styled(
                    word,
                    if index == 0 && (is_selected || style.bg.is_some()) { style.bold() } else { style },
                ),
            );
        }
        let frame = if style.bg.is_some() { style } else { theme.style(Tone::Accent) }.bold();
        for (index, y) in (area.top()..area.bottom()).enumerate().filter(|_| is_selected) {
            let (left, across, right) = match (index == 0, y + 1 == area.bottom()) {
                (true, true) => ("[", "", "]"),
                (true, false) => ("┏", "━", "┓"),
                (false, true) => ("┗", "━", "┛"),
                (false, false) => ("┃", "", "┃"),
            };
            let span =
                if area.height > 3 { across.repeat(usize::from(area.width) - 2) } else { String::new() };
            self.line(Rect::new(area.x, y, area.width, 1), Span::styled(left.to_owned() + &span, frame));
            self.line(Rect::new(area.right() - 1, y, 1, 1), Span::styled(right, frame));
        }
    }

    /// Where several cells share a pixel it shows the highest, and thin cells only if there is no other.
    fn overview(&mut self, header: Rect, mut labels: Rect, area: Rect) {
        let (grid, cursor, theme) =
            (self.app.tab().heatmap(), self.app.tab().grid.cursor, self.app.shell.theme);
        let (columns, rows) = (grid.x.labels.len(), grid.y.labels.len());
        let per_row = if theme.is_mono() { 1 } else { 2 };
        // Whole numbers of pixels per cell, or of cells per pixel.
        let scale = |cells: usize, pixels: usize| (cells.div_ceil(pixels.max(1)), (pixels / cells).max(1));
        let (across, down) =
            (scale(columns, area.width.into()), scale(rows, usize::from(area.height) * per_row));
        let (width, height) = (columns.div_ceil(across.0), rows.div_ceil(down.0));
        (self.viewport.stride, self.viewport.page_rows) = ((across.0, down.0), height / 4);
        let mut blocks: Vec<Option<Shown>> = vec![None; width * height];
        for (place, cell) in grid.filled() {
            let block = &mut blocks[grid.row_of(place.1) / down.0 * width + place.0 / across.0];
            let own = (!grid.is_thin(cell), grid.shade(cell.value.unwrap_or(0.0)), place);
            *block = block.filter(|best| (best.0, best.1) >= (own.0, own.1)).or(Some(own));
        }
        let used = Rect {
            width: cells(width * across.1),
            height: cells((height * down.1).div_ceil(per_row)),
            ..area
        }
        .intersection(area);
        let selected = (
            cursor.0 / across.0 * across.1 + across.1 / 2,
            (grid.row_of(cursor.1) / down.0 * down.1 + down.1 / 2) / per_row,
        );
        for position in used.positions() {
            let (column, row) = (usize::from(position.x - used.x), usize::from(position.y - used.y));
            let block = |half: usize| {
                blocks.get((row * per_row + half) / down.1 * width + column / across.1).copied().flatten()
            };
            let colour =
                |half| block(half).filter(|block| block.0).and_then(|block| theme.heat(grid.metric, block.1));
            let (symbol, style) = match (colour(0), colour(per_row - 1), block(0).or(block(per_row - 1))) {
                (top, bottom, _) if (column, row) == selected => (
                    '✛',
                    top.or(bottom)
                        .map_or(Style::new().reversed(), |(fill, ink)| Style::new().bg(fill).fg(ink))
                        .bold(),
                ),
                (Some(top), Some(bottom), _) => ('▀', Style::new().fg(top.0).bg(bottom.0)),
                (Some(top), None, _) => ('▀', Style::new().fg(top.0)),
                (None, Some(bottom), _) => ('▄', Style::new().fg(bottom.0)),
                (None, None, Some((true, shade, _))) => (shade_glyph(shade), Style::new()),
                (None, None, Some(_)) => ('◦', theme.style(Tone::Dim)),
                (None, None, None) => ('·', theme.style(Tone::Dim).dim()),
            };
            self.buffer[position].set_char(symbol).set_style(style);
            let target = block(0)
                .or(block(per_row - 1))
                .map(|(.., (x, y))| (Rect::new(position.x, position.y, 1, 1), Target::Cell(x, y)));
            self.viewport.targets.extend(target);
        }
        self.both_ends(
            Rect { width: used.width, ..header },
            self.span(Tone::Dim, &grid.x.labels[0]),
            self.span(Tone::Dim, &grid.x.labels[columns - 1]),
        );
        labels.width = labels.width.saturating_sub(1);
        self.line(
            take_top(&mut labels, usize::from(used.height).saturating_sub(1)),
            self.span(Tone::Dim, &grid.y.labels[grid.row_of(0)]),
        );
        self.line(labels, self.span(Tone::Dim, &grid.y.labels[grid.row_of(rows - 1)]));
    }
}
