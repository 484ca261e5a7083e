//! The screens that open above the grid.

use ratatui_textarea::TextArea;

use super::draft::Part;
use crate::analysis::{Pick, View};
use crate::prm::InputPiece;
use crate::report::page::Page;

pub enum Screen {
    List(List),
    Chain(Box<Reading>),
    Page(PageScreen),
    Tokens(Tokens),
}

/// Where a list's chains come from, so that it can follow a new cut or filter.
#[derive(Clone, Debug)]
pub enum Source {
    /// The cell under the grid's cursor.
    Cell,
    Everything,
    /// Those behind a figure.
    Fixed(Vec<Pick>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Worst,
    Best,
    Id,
    Length,
    Score,
}

impl Order {
    pub const ALL: [(Self, &str); 5] = [
        (Self::Worst, "worst first"),
        (Self::Best, "best first"),
        (Self::Id, "by id"),
        (Self::Length, "shortest first"),
        (Self::Score, "by chain score"),
    ];
}

pub struct List {
    pub title: String,
    pub source: Source,
    pub order: Order,
    pub rows: Vec<Pick>,
    pub selected: usize,
}

pub struct Editor {
    pub part: Part,
    /// Only the buffer: wrapping and marks are our own.
    pub area: TextArea<'static>,
    /// The next change starts a new step of undo.
    pub is_at_boundary: bool,
}

impl Editor {
    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    /// The cursor as a byte offset in the text.
    pub fn offset(&self) -> usize {
        let (cursor, lines) = (self.area.cursor(), self.area.lines());
        let column: usize = lines[cursor.0].chars().take(cursor.1).map(char::len_utf8).sum();
        lines[..cursor.0].iter().map(|line| line.len() + 1).sum::<usize>() + column
    }
}

pub struct Queue {
    pub items: Vec<usize>,
    pub position: usize,
    pub is_blind: bool,
    pub adjudicates: bool,
}

/// One chain on screen, in the ordinary view or in the review queue.
pub struct Reading {
    pub chain: usize,
    pub fingerprint: String,
    pub step: usize,
    /// Lines scrolled within a step that is taller than the window.
    pub inner: usize,
    pub shows_whole_problem: bool,
    /// The user is choosing the step of the first error.
    pub is_picking: bool,
    pub editor: Option<Editor>,
    pub queue: Option<Queue>,
}

impl Reading {
    /// The step that matters: the one picked, the first wrong one, or an edit's first change.
    pub fn focus(view: &View, pick: Pick) -> usize {
        pick.step
            .or(view.chain(pick.chain).first_wrong_step())
            .or(view.run.first_change(pick.chain))
            .unwrap_or(0)
    }

    pub fn new(view: &View, pick: Pick) -> Self {
        Self {
            chain: pick.chain,
            fingerprint: view.chain(pick.chain).text().fingerprint(),
            step: Self::focus(view, pick),
            inner: 0,
            shows_whole_problem: false,
            is_picking: false,
            editor: None,
            queue: None,
        }
    }

    pub fn is_blind(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.is_blind)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageKind {
    Metrics,
    Edits,
    Certificate,
    Compare,
    /// With the tab that holds the later archive.
    BeforeAndAfter(usize),
    BestOfN,
    Agreement,
    About,
    Help,
    Guidelines,
}

impl PageKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Metrics => "Metrics",
            Self::Edits => "Edits",
            Self::Certificate => "Certificate",
            Self::Compare => "Compare",
            Self::BeforeAndAfter(_) => "Before and after",
            Self::BestOfN => "Best of N",
            Self::Agreement => "Agreement",
            Self::About => "About",
            Self::Help => "Help",
            Self::Guidelines => "Guidelines",
        }
    }
}

pub struct PageScreen {
    pub kind: PageKind,
    pub page: Page,
    /// The page is of other figures than the current ones.
    pub is_stale: bool,
    /// Among the rows of all its tables.
    pub selected: usize,
}

pub struct Tokens {
    pub model: String,
    pub pieces: Vec<InputPiece>,
    pub shows_ids: bool,
    pub scroll: usize,
}
