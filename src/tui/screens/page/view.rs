//! A page of figures: its sentence, and a pane for each heading. Each row of a table can be selected.

use std::rc::Rc;

use prmscope_report::page::{Block, Cell, FittedTable, Page, Plot, Tone};
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::screens::page::PageScreen;
use crate::view::pane::{Focus, inner_width, with_marker_column};
use crate::view::{Canvas, cells, take_left, take_top};

const NARROWEST_PLOT: usize = 25;
const WIDEST_PLOT: usize = 96;
const LOWEST_PLOT: usize = 8;
const WIDEST_TEXT: usize = 110;

/// One row of the page, which scrolls as a whole.
enum Item<'a> {
    /// The upper edge of a pane.
    Title(String),
    LowerEdge,
    Text(Line<'static>),
    /// A table may have thousands, so each is laid out only if it is in sight.
    Row(usize, &'a [Cell], Rc<FittedTable<'a>>),
    /// One row of the screen out of those that some plots take together.
    Plots {
        plots: &'a [Plot],
        row: usize,
        height: usize,
    },
}

/// The sentence that leads a page, or else the text that comes before any heading.
fn lead_of(page: &Page) -> Option<&Block> {
    let lead = page.0.iter().find(|block| matches!(block, Block::Lead(_)));
    lead.or(page.0.first().filter(|block| matches!(block, Block::Text(_))))
}

impl Canvas<'_> {
    pub fn page(&mut self, mut area: Rect, screen: &PageScreen) {
        let page = &*screen.contents.page;
        if page.0.is_empty() {
            return self.lead(&mut area, Tone::Dim.of("Working it out…"));
        }
        // One that is too long for the top stays where it is.
        let fits = |text: &Cell| {
            self.wrapped(text.tone, &text.text, area.width.into()).len() <= usize::from(area.height / 6)
        };
        let lead =
            lead_of(page).filter(|lead| matches!(lead, Block::Lead(text) | Block::Text(text) if fits(text)));
        if let Some(Block::Lead(sentence) | Block::Text(sentence)) = lead {
            self.lead(&mut area, sentence.clone());
        }
        let height = usize::from(area.height);
        let items = self.items(screen, lead, inner_width(area.width).saturating_sub(1), height);
        let selected = page.nearest_shown(screen.selected, self.level());
        let at = items.iter().position(|item| matches!(item, Item::Row(row, ..) if Some(*row) == selected));
        // A page that opens on a list below its first screen shows as much of that list as it can.
        let is_unscrolled = !self.viewport.scroll.contains_key(&self.app.tab().stack.len());
        if is_unscrolled && screen.contents.first_selected.is_some() && at.is_some_and(|at| at + 2 > height) {
            self.scroll().0 = usize::MAX;
        }
        let first = match at {
            Some(at) => first_item(&items, at, self.scroll().0, height),
            None => screen.selected.min(items.len().saturating_sub(height)),
        };
        (self.scroll().0, self.viewport.page_rows) = (first, height / 2);
        self.viewport.overflow = items.len().saturating_sub(first + height);
        self.scrollbar(area, first, height, items.len());

        // A pane that is partly out of sight keeps its title and its frame, in the place of its first or last row.
        let mut start = 0;
        for pane in items.split_inclusive(|item| matches!(item, Item::LowerEdge)) {
            let (all, Some(Item::Title(title))) = (start..start + pane.len(), pane.first()) else { continue };
            let shown = all.start.max(first)..all.end.min(first + height);
            start = all.end;
            let focus = Focus::when(at.is_none_or(|at| all.contains(&at)));
            let place = take_top(&mut area, shown.len());
            let inner = self.pane(place, title, focus);
            if focus == Focus::On && page.has_details() {
                self.offer_details(place);
            }
            if !inner.is_empty() {
                self.pane_items(inner, &items[shown.start + 1..shown.end - 1], screen, selected);
            }
        }
    }

    fn pane_items(
        &mut self,
        mut area: Rect,
        items: &[Item<'_>],
        screen: &PageScreen,
        selected: Option<usize>,
    ) {
        let mut drawn = None;
        for item in items {
            let mut place = take_top(&mut area, 1);
            let whole = with_marker_column(place);
            take_left(&mut place, 1);
            match *item {
                Item::Title(_) | Item::LowerEdge => {}
                Item::Text(ref line) => self.line(place, line.clone()),
                Item::Row(row, cells, ref fitted) => {
                    self.viewport.revealed.extend(self.chain_named_in(screen, row));
                    self.selectable(whole, row, Some(row) == selected);
                    self.line(place, self.line_of(&fitted.line(cells)));
                }
                Item::Plots { plots, row, height } => {
                    let each = (usize::from(place.width) / plots.len()).min(WIDEST_PLOT);
                    let draw =
                        |plot: &Plot| self.plot(&plot.at(self.level()), each.saturating_sub(2), height);
                    drawn.take_if(|_| row == 0);
                    for picture in &*drawn.get_or_insert_with(|| Vec::from_iter(plots.iter().map(draw))) {
                        let part = take_left(&mut place, each);
                        for x in 0..picture.area.width.min(part.width) {
                            self.buffer[(part.x + x, part.y)] = picture[(x, cells(row))].clone();
                        }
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

    /// Of all but the `lead`, which is on the screen already.
    fn items<'p>(
        &self,
        screen: &'p PageScreen,
        lead: Option<&Block>,
        width: usize,
        window: usize,
    ) -> Vec<Item<'p>> {
        // A heading may hold a figure, so it stays even with nothing under it, unless the lead was all that it had.
        let (mut items, mut may_be_dropped) = (Vec::new(), false);
        for (block, rows) in screen.contents.page.shown(self.level()) {
            if lead.is_some_and(|lead| std::ptr::eq(lead, block)) {
                may_be_dropped = true;
                continue;
            }
            let is_pane_empty = matches!(items.last(), None | Some(Item::Title(_)));
            match block {
                Block::Heading(_) if items.is_empty() || is_pane_empty && may_be_dropped => _ = items.pop(),
                Block::Heading(_) => items.push(Item::LowerEdge),
                _ if items.is_empty() => items.push(Item::Title(screen.kind.title.to_owned())),
                Block::Plots(_) | Block::Table(_) if !is_pane_empty => {
                    items.push(Item::Text(Line::default()))
                }
                _ => {}
            }
            match block {
                Block::Heading(heading) => {
                    may_be_dropped = false;
                    let mut lines = self.wrapped(Tone::Strong, heading, width.saturating_sub(2)).into_iter();
                    items.push(Item::Title(lines.next().unwrap_or_default().to_string()));
                    items.extend(lines.map(Item::Text));
                }
                Block::Text(text) | Block::Lead(text) => {
                    let lines = self.wrapped(text.tone, &text.text, width.min(WIDEST_TEXT));
                    items.extend(lines.into_iter().map(Item::Text));
                }
                Block::Table(table) => {
                    let fitted = Rc::new(table.fitted(self.level(), width));
                    items.extend(fitted.header().map(|header| Item::Text(self.line_of(&header))));
                    for (shown, row) in table.rows_at(self.level()).zip(rows) {
                        items.push(Item::Row(row, &shown.cells, Rc::clone(&fitted)));
                    }
                }
                Block::Plots(plots) => {
                    for some in plots.chunks((width / NARROWEST_PLOT).max(1)) {
                        let height = plot_height(items.len(), window);
                        items.extend((0..height).map(|row| Item::Plots { plots: some, row, height }));
                    }
                }
                Block::Details(_) => {}
            }
        }
        if items.pop_if(|last| may_be_dropped && matches!(last, Item::Title(_))).is_none()
            && !items.is_empty()
        {
            items.push(Item::LowerEdge);
        }
        items
    }
}

/// Of plots that start so far down a page. They shrink to end on its first screen, if they can still be read.
fn plot_height(start: usize, window: usize) -> usize {
    let (usual, room) = ((window * 2 / 5 + 4).clamp(LOWEST_PLOT, 18), window.saturating_sub(start + 1));
    if room >= LOWEST_PLOT { usual.min(room) } else { usual }
}

/// The first item to show, moving from `first` so that the row `at` is clear of the edges of the frame.
/// The text around a table comes into view with its first and last rows, as far as it fits.
fn first_item(items: &[Item<'_>], at: usize, first: usize, height: usize) -> usize {
    let is_row = |item: &Item<'_>| matches!(item, Item::Row(..));
    let above = items[..at].iter().rposition(is_row).unwrap_or(0);
    let below = items[at + 1..].iter().position(is_row).map_or(items.len(), |row| at + 2 + row);
    let for_below = below.saturating_sub(height);
    let first = first.max(for_below).min(above);
    let first = if below == items.len() && above > 0 { first.max(for_below) } else { first };
    first
        .min(items.len().saturating_sub(height))
        .max((at + 2).saturating_sub(height))
        .min(at.saturating_sub(1))
}
