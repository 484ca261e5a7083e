//! A page of figures, in which each row of a table can be selected.

use prmscope_report::page::{Block, Cell, Plot, Tone};
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::screens::page::PageScreen;
use crate::view::{Canvas, take_left, take_top};

const NARROWEST_PLOT: usize = 25;
const WIDEST_PLOT: usize = 64;

enum Item<'a> {
    Text(Line<'static>),
    Row(usize, Line<'static>),
    /// One row of the screen out of those that some plots take together.
    Plots(&'a [Plot], usize),
}

impl Canvas<'_> {
    pub fn page(&mut self, mut area: Rect, screen: &PageScreen) {
        self.rule(take_top(&mut area, 1));
        if screen.contents.page.0.is_empty() {
            return self.line(area, self.span(Tone::Dim, "Working it out…"));
        }
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let plot_height = (height * 2 / 5 + 4).clamp(8, 20);
        let items = self.items(screen, width, plot_height);

        // The text around a table comes into view with its first and last rows, as far as it fits.
        let is_row = |item: &Item<'_>| matches!(item, Item::Row(..));
        let at = items
            .iter()
            .position(|item| matches!(item, Item::Row(row, _) if *row == screen.selected))
            .unwrap_or(0);
        let above = items[..at].iter().rposition(is_row).map_or(0, |row| row + 1);
        let below = items[at + 1..].iter().position(is_row).map_or(items.len(), |row| at + 1 + row);
        let first = self
            .scroll()
            .0
            .max(below.saturating_sub(height))
            .min(above)
            .clamp((at + 1).saturating_sub(height.max(1)), at);
        let first = if below == items.len() && above > 0 {
            first.max(below.saturating_sub(height).min(at))
        } else {
            first
        };
        let has_rows = items.iter().any(is_row);
        let first = if has_rows { first } else { screen.selected.min(items.len().saturating_sub(height)) };
        (self.scroll().0, self.viewport.page_rows) = (first, height / 2);
        self.viewport.overflow = items.len().saturating_sub(first + height);
        self.scrollbar(area, first, height, items.len());

        let mut drawn = None;
        for item in items.into_iter().skip(first).take(height) {
            let mut place = take_top(&mut area, 1);
            match item {
                Item::Text(line) => self.line(place, line),
                Item::Row(row, line) => {
                    self.viewport.revealed.extend(self.chain_named_in(screen, row));
                    let rest = self.selectable(place, row, row == screen.selected);
                    self.line(rest, line);
                }
                Item::Plots(plots, row) => {
                    let each = (width / plots.len()).min(WIDEST_PLOT);
                    drawn.take_if(|_| row == 0);
                    for picture in drawn.get_or_insert_with(|| {
                        plots
                            .iter()
                            .map(|plot| self.plot(plot, each.saturating_sub(2), plot_height))
                            .collect::<Vec<_>>()
                    }) {
                        let part = take_left(&mut place, each);
                        (0..picture.area.width.min(part.width)).for_each(|x| {
                            self.buffer[(part.x + x, part.y)] = picture[(x, crate::view::cells(row))].clone()
                        });
                    }
                }
            }
        }
    }

    /// A row that only counts a single chain does not tell which it is.
    fn chain_named_in(&self, screen: &PageScreen, row: usize) -> Option<usize> {
        let row = screen.contents.page.rows().nth(row).filter(|_| !screen.is_of_old_version)?;
        let [pick] = row.opens[..] else { return None };
        let id = &self.app.tab().run().chains().get(pick.chain)?.id;
        row.cells.iter().any(|cell| cell.text.contains(id)).then_some(pick.chain)
    }

    fn items<'p>(&self, screen: &'p PageScreen, width: usize, plot_height: usize) -> Vec<Item<'p>> {
        let line = |cells: &[Cell]| {
            cells.iter().map(|cell| self.span(cell.tone, &cell.text)).collect::<Line<'static>>()
        };
        let indented = |mut line: Line<'static>| {
            line.spans.insert(0, "  ".into());
            Item::Text(line)
        };
        let (mut items, mut rows) = (Vec::new(), 0..);
        for block in &screen.contents.page.0 {
            let gap = !items.is_empty() && matches!(block, Block::Heading(_) | Block::Plots(_));
            items.extend(gap.then(|| Item::Text(Line::default())));
            match block {
                Block::Heading(heading) => {
                    items.extend(self.wrapped(Tone::Strong, heading, width).into_iter().map(Item::Text))
                }
                Block::Text(text) => items.extend(
                    self.wrapped(text.tone, &text.text, (width - 2).min(130)).into_iter().map(indented),
                ),
                Block::Table(table) => {
                    let (header, body) = table.layout(width - 2);
                    items.extend(header.map(|header| indented(line(&header))));
                    items.extend(body.iter().zip(&mut rows).map(|(cells, row)| Item::Row(row, line(cells))));
                }
                Block::Plots(plots) => items.extend(
                    plots
                        .chunks((width / NARROWEST_PLOT).max(1))
                        .flat_map(|some| (0..plot_height).map(move |row| Item::Plots(some, row))),
                ),
            }
        }
        items
    }
}
