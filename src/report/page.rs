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

#[derive(Clone, Debug, Default)]
pub struct TableRow {
    pub cells: Vec<Cell>,
    /// The chains behind the row's figure, worst first.
    pub opens: Vec<Pick>,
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
        self.columns.push(Column { title: title.to_string(), kind });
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

    /// Cells past the last column are dropped.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>, opens: Vec<Pick>) {
        self.rows.push(TableRow { cells: cells.into_iter().take(self.columns.len()).collect(), opens });
    }

    pub fn has_titles(&self) -> bool {
        self.columns.iter().any(|column| !column.title.is_empty())
    }

    pub fn header(&self) -> Vec<Cell> {
        self.columns.iter().map(|column| Tone::Dim.of(&column.title)).collect()
    }

    /// The header, if it has any title, and the rows, as safe text padded to fit `room` columns.
    pub fn layout(&self, room: usize) -> (Option<Vec<Cell>>, Vec<Vec<Cell>>) {
        let mut columns: Vec<(usize, bool)> = Vec::new();
        let mut left = room + Self::GAP;
        for (index, Column { title, kind }) in self.columns.iter().enumerate() {
            let texts =
                self.rows.iter().filter_map(|row| row.cells.get(index)).map(|cell| cell.text.as_str());
            let wanted = texts.chain([title.as_str()]).map(|text| visible(text).width()).max().unwrap_or(0);
            let wanted = if index == 0 { wanted.min(Self::WIDEST_FIRST.max(room / 3)) } else { wanted };
            let width = wanted.min(left.saturating_sub(Self::GAP));
            let (is_right, is_last) = (*kind == ColumnKind::Number, index + 1 == self.columns.len());
            let may_be_cut = index == 0 || is_last && !is_right && width >= Self::NARROWEST_CUT;
            if width < wanted && !may_be_cut {
                break;
            }
            columns.push((width, is_right));
            left = left.saturating_sub(width + Self::GAP);
        }
        let line = |cells: &[Cell]| -> Vec<Cell> {
            let placed = cells.iter().zip(&columns).enumerate().map(|(index, (cell, &(width, is_right)))| {
                let text = if is_right { clip(&cell.text, width) } else { pad(&cell.text, width) };
                cell.tone.of(" "
                    .repeat(if index == 0 { 0 } else { Self::GAP } + width.saturating_sub(text.width()))
                    + &text)
            });
            placed.collect()
        };
        (
            self.has_titles().then(|| line(&self.header())),
            self.rows.iter().map(|row| line(&row.cells)).collect(),
        )
    }
}

#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    pub tone: Tone,
    /// One point is drawn as a mark.
    pub points: Vec<(f64, f64)>,
}

impl Series {
    pub fn new(name: &str, tone: Tone, points: Vec<(f64, f64)>) -> Self {
        Self { name: name.to_owned(), tone, points }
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
    Table(Table),
    /// Side by side. Plain text leaves them out, so no figure may be only here.
    Plots(Vec<Plot>),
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

    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.0.push(Block::Table(table));
        }
    }

    pub fn plots(&mut self, plots: Vec<Plot>) {
        self.0.push(Block::Plots(plots));
    }

    pub fn rows(&self) -> impl Iterator<Item = &TableRow> {
        self.0.iter().flat_map(|block| if let Block::Table(table) = block { &table.rows[..] } else { &[] })
    }
}
