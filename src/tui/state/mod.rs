//! Everything that the screen is drawn from.

pub mod draft;
pub mod live;
pub mod overlay;
pub mod screen;
pub mod tab;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use ratatui::layout::Rect;

use super::effect::{Effect, Reply, Slot, Task, Ticket};
use super::keys::{Action, Keymap, Scope};
use super::theme::Theme;
use super::tour::Playing;
use crate::control::Progress;
use crate::jobs::load::ReadOptions;
use crate::report::page::{Cell, Tone};
use crate::review::{Entry, Store};
use live::Live;
use overlay::Overlay;
use screen::{PageKind, Screen};
use tab::Tab;

pub struct Running {
    pub number: u64,
    pub progress: Option<Progress>,
}

/// Something that a click can land on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Cell(usize, usize),
    /// A row of the list, page or picker, or a step.
    Row(usize),
    Action(Action),
}

/// What the last drawing found out. Keys and the next drawing build on it.
#[derive(Clone, Debug, Default)]
pub struct Viewport {
    pub targets: Vec<(Rect, Target)>,
    /// The first row and column shown, on each level of screens.
    pub scroll: BTreeMap<usize, (usize, usize)>,
    pub page_rows: usize,
    /// Cells per position of the cursor in an overview.
    pub stride: (usize, usize),
    pub is_overview: bool,
    pub text_width: usize,
    /// Lines of the selected step, or of a text, that lie below the window.
    pub overflow: usize,
}

/// Who is judging, and what has yet to reach the disk.
#[derive(Default)]
pub struct Reviewer {
    pub name: String,
    pub outbox: VecDeque<(Store, Entry)>,
    pub saved: usize,
    pub has_failed: bool,
    /// A tour's verdicts go here, not among real ones.
    pub scratch: Option<PathBuf>,
}

pub struct App {
    /// Never empty, and never reordered.
    pub tabs: Vec<Tab>,
    pub current: usize,
    pub overlay: Option<Overlay>,
    /// Shown until the next key.
    pub notice: Option<Cell>,
    /// Shown until dismissed, over whatever else is open.
    pub error: Option<String>,
    pub live: Live,
    pub reviewer: Reviewer,
    pub tour: Option<Playing>,
    pub keys: Keymap,
    pub theme: Theme,
    pub shows_raw: bool,
    pub has_mouse: bool,
    pub is_quitting: bool,
    pub read_options: ReadOptions,
    /// The flags for reading files and for the model, as they were given.
    pub flags: Vec<String>,
    pub viewport: Viewport,
    pub running: BTreeMap<Slot, Running>,
    pub effects: Vec<Effect>,
    pub tickets: u64,
}

impl App {
    pub fn new(tabs: Vec<Tab>, keys: Keymap, theme: Theme) -> Self {
        Self {
            tabs,
            keys,
            theme,
            current: 0,
            overlay: None,
            notice: None,
            error: None,
            live: Live::default(),
            reviewer: Reviewer::default(),
            tour: None,
            shows_raw: false,
            has_mouse: true,
            is_quitting: false,
            read_options: ReadOptions::default(),
            flags: Vec::new(),
            viewport: Viewport::default(),
            running: BTreeMap::new(),
            effects: Vec::new(),
            tickets: 0,
        }
    }

    pub fn tab(&self) -> &Tab {
        &self.tabs[self.current]
    }

    pub fn tab_mut(&mut self) -> &mut Tab {
        &mut self.tabs[self.current]
    }

    /// `None` is the grid.
    pub fn screen(&self) -> Option<&Screen> {
        self.tab().stack.last()
    }

    pub fn push(&mut self, screen: Screen) {
        self.tab_mut().stack.push(screen);
        self.viewport.scroll.remove(&self.tab().stack.len());
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.notice = Some(tone.of(text));
    }

    pub fn start(&mut self, slot: Slot, work: impl FnOnce(&Task) -> Result<Reply> + Send + 'static) {
        self.start_after(slot, Duration::ZERO, work);
    }

    pub fn start_after(
        &mut self,
        slot: Slot,
        delay: Duration,
        work: impl FnOnce(&Task) -> Result<Reply> + Send + 'static,
    ) {
        self.tickets += 1;
        self.running.insert(slot, Running { number: self.tickets, progress: None });
        self.effects.push(Effect::Start {
            ticket: Ticket { slot, number: self.tickets },
            delay,
            work: Box::new(work),
        });
    }

    /// Nothing more will be heard of the slot's job.
    pub fn abandon(&mut self, slot: Slot) {
        self.effects.extend(self.running.remove(&slot).map(|_| Effect::Cancel(slot)));
    }

    pub fn is_typing(&self) -> bool {
        matches!(self.overlay, Some(Overlay::Picker(_) | Overlay::Prompt(_)))
            || self.tab().reading().is_some_and(|reading| reading.editor.is_some())
    }

    /// Of the screen, whatever is open over it. The narrowest comes first.
    pub fn screen_scopes(&self) -> Vec<Scope> {
        let mut scopes = match self.screen() {
            None => vec![Scope::Grid],
            Some(Screen::List(_)) => vec![Scope::List],
            Some(Screen::Chain(reading)) if reading.editor.is_some() => {
                return self.with_tour(vec![Scope::Editor]);
            }
            Some(Screen::Chain(reading)) if reading.queue.is_some() => vec![Scope::Review, Scope::Verdict],
            Some(Screen::Chain(_)) => vec![Scope::Chain, Scope::Verdict],
            Some(Screen::Page(page)) if page.kind == PageKind::Edits => vec![Scope::Edits],
            Some(Screen::Page(page))
                if matches!(page.kind, PageKind::Certificate | PageKind::BeforeAndAfter(_)) =>
            {
                vec![Scope::Certificate]
            }
            Some(Screen::Page(page)) if page.kind == PageKind::Compare => vec![Scope::Compare],
            Some(Screen::Page(_) | Screen::Tokens(_)) => Vec::new(),
        };
        scopes.extend([Scope::Moving, Scope::Views, Scope::Global]);
        self.with_tour(scopes)
    }

    pub fn with_tour(&self, mut scopes: Vec<Scope>) -> Vec<Scope> {
        scopes.extend(self.tour.as_ref().map(|_| Scope::Tour));
        scopes
    }
}
