//! A page of analysis, which the terminal UI, plain text and HTML each show in their own way.

use prmscope_analysis::Pick;
use prmscope_analysis::stats::Rate;
use prmscope_core::text::numbers::compact;
use prmscope_core::text::{clip, pad, visible};
use unicode_width::UnicodeWidthStr;

use super::ticks::ticks;

/// What a piece of text means. Each front end chooses how that looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Dim,
    Good,
    Bad,
    Warning,
    Accent,
}

impl Tone {
    pub fn of(self, text: impl Into<String>) -> Cell {
        Cell { text: text.into(), tone: self, datum: Datum::Text }
    }
}

/// What a cell's text stands for, before it was rounded and worded.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Datum {
    #[default]
    Text,
    Absent,
    /// The text is JSON, which CSV has as it is.
    Json,
    Number(f64),
    Counts(Rate),
    Interval(f64, f64),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell {
    /// Raw: whoever shows it makes it safe.
    pub text: String,
    pub tone: Tone,
    pub datum: Datum,
}

impl Cell {
    pub fn exactly(self, number: f64) -> Self {
        Self { datum: Datum::Number(number), ..self }
    }

    pub fn in_tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Tone::Plain.of(text)
    }
}

/// How much of a page is shown. Only the UI is ever brief: text and files have every detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Brief,
    Full,
}

impl Level {
    pub fn of(shows_details: bool) -> Self {
        if shows_details { Self::Full } else { Self::Brief }
    }

    pub fn shows(self, is_detail: bool) -> bool {
        self == Self::Full || !is_detail
    }
}

#[derive(Clone, Debug, Default)]
pub struct TableRow {
    pub cells: Vec<Cell>,
    /// The chains behind the row's figure, worst first.
    pub opens: Vec<Pick>,
    pub is_detail: bool,
}

/// What a column holds, from which each format decides how to show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    Text,
    /// Aligned right, and shown whole or not at all.
    Number,
    /// Block characters that repeat a figure beside them. Files leave them out.
    Bar,
    /// Paragraphs, which LaTeX must wrap.
    Prose,
}

#[derive(Clone, Debug)]
pub struct Column {
    /// Empty for a column that goes with the one before it, such as a rate's counts.
    pub title: String,
    pub kind: ColumnKind,
    pub is_detail: bool,
    /// What scripts know it by, where that is not its title.
    pub csv_name: Option<&'static str>,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The later ones are dropped first when room is short.
    pub columns: Vec<Column>,
    pub rows: Vec<TableRow>,
}

impl Table {
    const GAP: usize = 2;
    const WIDEST_FIRST: usize = 34;
    /// Text that would have to be cut to less than this is left out.
    const NARROWEST_CUT: usize = 12;

    pub fn new() -> Self {
        Self::default()
    }

    fn column(mut self, title: impl ToString, kind: ColumnKind) -> Self {
        self.columns.push(Column { title: title.to_string(), kind, is_detail: false, csv_name: None });
        self
    }

    pub fn text(self, title: impl ToString) -> Self {
        self.column(title, ColumnKind::Text)
    }

    pub fn number(self, title: impl ToString) -> Self {
        self.column(title, ColumnKind::Number)
    }

    pub fn numbers(self, titles: impl IntoIterator<Item = impl ToString>) -> Self {
        titles.into_iter().fold(self, Self::number)
    }

    pub fn bar(self, title: impl ToString) -> Self {
        self.column(title, ColumnKind::Bar)
    }

    pub fn prose(self, title: impl ToString) -> Self {
        self.column(title, ColumnKind::Prose)
    }

    /// Makes the last column a detail.
    pub fn detail(mut self) -> Self {
        if let Some(column) = self.columns.last_mut() {
            column.is_detail = true;
        }
        self
    }

    /// Gives the last column another name in CSV.
    pub fn in_csv(mut self, name: &'static str) -> Self {
        if let Some(column) = self.columns.last_mut() {
            column.csv_name = Some(name);
        }
        self
    }

    /// Cells past the last column are dropped.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>, opens: Vec<Pick>) {
        let cells = cells.into_iter().take(self.columns.len()).collect();
        self.rows.push(TableRow { cells, opens, is_detail: false });
    }

    /// Makes the last row a detail.
    pub fn detail_row(&mut self) {
        if let Some(row) = self.rows.last_mut() {
            row.is_detail = true;
        }
    }

    pub fn has_titles(&self) -> bool {
        self.columns.iter().any(|column| !column.title.is_empty())
    }

    pub fn header(&self) -> Vec<Cell> {
        self.columns.iter().map(|column| Tone::Dim.of(&column.title)).collect()
    }

    /// The header, if it has any title, and the rows, as safe text padded to fit `room` columns.
    pub fn layout(&self, room: usize) -> (Option<Vec<Cell>>, Vec<Vec<Cell>>) {
        self.layout_at(Level::Full, room)
    }

    /// [`Self::layout`] of the rows and columns that are shown at this level.
    pub fn layout_at(&self, level: Level, room: usize) -> (Option<Vec<Cell>>, Vec<Vec<Cell>>) {
        let fitted = self.fitted(level, room);
        (fitted.header(), self.rows_at(level).map(|row| fitted.line(&row.cells)).collect())
    }

    pub fn rows_at(&self, level: Level) -> impl Iterator<Item = &TableRow> {
        self.rows.iter().filter(move |row| level.shows(row.is_detail))
    }

    /// For a screen, which needs only the lines that are in sight.
    pub fn fitted(&self, level: Level, room: usize) -> FittedTable<'_> {
        let mut columns: Vec<(usize, usize)> = Vec::new();
        let mut left = room + Self::GAP;
        let shown =
            Vec::from_iter((0..self.columns.len()).filter(|&it| level.shows(self.columns[it].is_detail)));
        for &index in &shown {
            let Column { title, kind, .. } = &self.columns[index];
            let mut wanted = visible(title).width();
            for cell in self.rows_at(level).filter_map(|row| row.cells.get(index)) {
                if wanted > left {
                    break;
                }
                wanted = wanted.max(visible(&cell.text).width());
            }
            let wanted = if index == 0 { wanted.min(Self::WIDEST_FIRST.max(room / 3)) } else { wanted };
            let width = wanted.min(left.saturating_sub(Self::GAP));
            let is_last_text = shown.last() == Some(&index) && *kind != ColumnKind::Number;
            let may_be_cut = index == 0 || is_last_text && width >= Self::NARROWEST_CUT;
            if width < wanted && !may_be_cut {
                break;
            }
            columns.push((index, width));
            left = left.saturating_sub(width + Self::GAP);
        }
        let has_titles = shown.iter().any(|&index| !self.columns[index].title.is_empty());
        FittedTable { table: self, columns, has_titles }
    }
}

pub struct FittedTable<'a> {
    table: &'a Table,
    /// Those that fit, each with its width.
    columns: Vec<(usize, usize)>,
    has_titles: bool,
}

impl FittedTable<'_> {
    pub fn header(&self) -> Option<Vec<Cell>> {
        self.has_titles.then(|| self.line(&self.table.header()))
    }

    pub fn line(&self, cells: &[Cell]) -> Vec<Cell> {
        let mut line = Vec::new();
        for &(index, width) in &self.columns {
            let Some(cell) = cells.get(index) else { break };
            let is_right = self.table.columns[index].kind == ColumnKind::Number;
            let text = if is_right { clip(&cell.text, width) } else { pad(&cell.text, width) };
            let gap = if line.is_empty() { 0 } else { Table::GAP };
            line.push(cell.tone.of(" ".repeat(gap + width.saturating_sub(text.width())) + &text));
        }
        line
    }
}

#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    pub tone: Tone,
    /// One point is drawn as a mark.
    pub points: Vec<(f64, f64)>,
    pub is_detail: bool,
}

impl Series {
    pub fn new(name: &str, tone: Tone, points: Vec<(f64, f64)>) -> Self {
        Self { name: name.to_owned(), tone, points, is_detail: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Lines,
    /// One above another, so that none hides any. A series has a point for each of its equal bins.
    Histograms,
}

#[derive(Clone, Debug)]
pub struct Plot {
    pub title: String,
    pub x_title: &'static str,
    pub x: (f64, f64),
    pub y: (f64, f64),
    /// The x axis's ticks, if they are not round numbers that stand for themselves.
    pub x_labels: Vec<(f64, String)>,
    /// A named place on the x axis.
    pub mark: Option<(&'static str, f64)>,
    pub shape: Shape,
    pub series: Vec<Series>,
}

impl Plot {
    /// The y axis spans the data, in round figures.
    pub fn new(title: &str, x_title: &'static str, x: (f64, f64), series: Vec<Series>) -> Self {
        let values = || series.iter().flat_map(|series| &series.points).map(|point| point.1);
        let (low, high) =
            (values().reduce(f64::min).unwrap_or(0.0), values().reduce(f64::max).unwrap_or(1.0));
        let unit = if high - low > 0.25 { 10.0 } else { 100.0 };
        let (low, high) = ((low * unit + 1e-9).floor() / unit, (high * unit - 1e-9).ceil() / unit);
        let y = if low < high { (low, high) } else { (low - 0.01, high + 0.01) };
        Self {
            title: title.to_owned(),
            x_title,
            x,
            y,
            x_labels: Vec::new(),
            mark: None,
            shape: Shape::Lines,
            series,
        }
    }

    /// With the series that are shown at this level.
    pub fn at(&self, level: Level) -> Self {
        let mut plot = self.clone();
        plot.series.retain(|series| level.shows(series.is_detail));
        plot
    }

    /// The names of the series and of the mark, each in its tone.
    pub fn key(&self) -> impl Iterator<Item = (&str, Tone)> {
        let series = self.series.iter().map(|series| (series.name.as_str(), series.tone));
        series.chain(self.mark.map(|(name, _)| (name, Tone::Accent))).filter(|(name, _)| !name.is_empty())
    }

    /// How many y axes stand one above another.
    pub fn bands(&self) -> usize {
        if self.shape == Shape::Histograms { self.series.len().max(1) } else { 1 }
    }

    /// With their labels, dividing the axis into about so many parts.
    pub fn x_ticks(&self, parts: usize) -> Vec<(f64, String)> {
        if self.x_labels.is_empty() { labelled_ticks(self.x, parts) } else { self.x_labels.clone() }
    }

    pub fn y_ticks(&self, parts: usize) -> Vec<(f64, String)> {
        labelled_ticks(self.y, parts)
    }
}

fn labelled_ticks(range: (f64, f64), parts: usize) -> Vec<(f64, String)> {
    ticks(range, parts).into_iter().map(|tick| (tick, compact(tick))).collect()
}

#[derive(Clone, Debug)]
pub enum Block {
    Heading(String),
    Text(Cell),
    /// What the page comes to, in one sentence. The UI keeps a page's first one above all else.
    Lead(Cell),
    Table(Table),
    /// Side by side. Plain text leaves them out, so no figure may be only here.
    Plots(Vec<Plot>),
    Details(Page),
}

#[derive(Clone, Debug, Default)]
pub struct Page(pub Vec<Block>);

impl Page {
    pub fn heading(&mut self, text: impl Into<String>) {
        self.0.push(Block::Heading(text.into()));
    }

    pub fn text(&mut self, tone: Tone, text: impl Into<String>) {
        self.0.push(Block::Text(tone.of(text)));
    }

    pub fn lead(&mut self, tone: Tone, text: impl Into<String>) {
        self.0.push(Block::Lead(tone.of(text)));
    }

    /// All that `write` adds is a detail.
    pub fn details(&mut self, write: impl FnOnce(&mut Self)) {
        let mut details = Self::default();
        write(&mut details);
        if !details.0.is_empty() {
            self.0.push(Block::Details(details));
        }
    }

    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.0.push(Block::Table(table));
        }
    }

    pub fn plots(&mut self, plots: Vec<Plot>) {
        self.0.push(Block::Plots(plots));
    }

    /// Every block that holds no others, with whether it is a detail.
    pub fn blocks(&self) -> Vec<(&Block, bool)> {
        let mut blocks = Vec::new();
        for block in &self.0 {
            match block {
                Block::Details(page) => {
                    blocks.extend(page.blocks().into_iter().map(|(block, _)| (block, true)))
                }
                _ => blocks.push((block, false)),
            }
        }
        blocks
    }

    /// Details too. A row is known by its place among these, whatever is shown.
    pub fn rows(&self) -> impl Iterator<Item = &TableRow> {
        let blocks = self.blocks().into_iter();
        blocks.flat_map(|(block, _)| if let Block::Table(table) = block { &table.rows[..] } else { &[] })
    }

    /// The blocks that are shown at this level, each with the places of its rows that are.
    pub fn shown(&self, level: Level) -> Vec<(&Block, Vec<usize>)> {
        let (mut shown, mut first) = (Vec::new(), 0);
        for (block, is_detail) in self.blocks() {
            let mut places = Vec::new();
            if let Block::Table(table) = block {
                let rows = (first..).zip(&table.rows).filter(|(_, row)| level.shows(row.is_detail));
                places.extend(rows.map(|(place, _)| place));
                first += table.rows.len();
            }
            if level.shows(is_detail) {
                shown.push((block, places));
            }
        }
        shown
    }

    pub fn has_details(&self) -> bool {
        let has_any = |table: &Table| {
            table.columns.iter().any(|column| column.is_detail) || table.rows.iter().any(|row| row.is_detail)
        };
        self.blocks()
            .into_iter()
            .any(|(block, is_detail)| is_detail || matches!(block, Block::Table(table) if has_any(table)))
    }

    pub fn shown_rows(&self, level: Level) -> Vec<usize> {
        self.shown(level).into_iter().flat_map(|(_, places)| places).collect()
    }

    /// The row that stands for `place` at this level: itself, or the nearest shown one before it, or the first.
    pub fn nearest_shown(&self, place: usize, level: Level) -> Option<usize> {
        let rows = self.shown_rows(level);
        rows.iter().rfind(|&&row| row <= place).or(rows.first()).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_page_leaves_out_details_and_its_rows_keep_their_places() {
        let table = |names: &[&str]| {
            let mut table = Table::new().text("").number("95%").detail().number("rate");
            for name in names {
                table.row([*name, "1 to 3", "2"].map(Cell::from), Vec::new());
            }
            table
        };
        let (mut page, mut first) = (Page::default(), table(&["a", "AUROC"]));
        first.detail_row();
        let (_, rows) = first.layout_at(Level::Brief, 80);
        assert_eq!(Vec::from_iter(rows.concat().iter().map(|cell| cell.text.trim())), ["a", "2"]);
        page.table(first);
        page.details(|page| page.table(table(&["hidden"])));
        page.table(table(&["b"]));
        assert_eq!(
            [Level::Brief, Level::Full].map(|level| page.shown_rows(level)),
            [vec![0, 3], vec![0, 1, 2, 3]]
        );
        assert_eq!(page.nearest_shown(2, Level::Brief), Some(0));
        let text = crate::text::render(&page);
        assert!(["AUROC", "hidden", "1 to 3"].iter().all(|detail| text.contains(detail)), "{text}");
    }
}
