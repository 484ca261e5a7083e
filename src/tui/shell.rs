//! The parts of the UI that belong to no one run: dialogs, messages, keys, looks, jobs, the model and the reviewer.

use std::collections::{BTreeMap, VecDeque};

use prmscope_model::ReaderOptions;
use prmscope_report::page::{Cell, Tone};
use ratatui::layout::Rect;

use super::command::{Command, Outcome};
use super::dialog::Dialog;
use super::jobs::Jobs;
use super::keys::{Action, GlobalAction, Keymap, Move};
use super::live::Live;
use super::notes::Notes;
use super::reviewer::Reviewer;
use super::screens::chain::changes::ChangeDisplay;
use super::screens::chain::draft::Draft;
use super::theme::Theme;

/// Something that a click can land on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Cell(usize, usize),
    /// A row of the list, page or picker, or a step.
    Row(usize),
    Action(Action),
    /// One of those on offer for an answer.
    Reason(usize),
}

/// What the last drawing found out. Keys and the next drawing build on it.
#[derive(Clone, Debug, Default)]
pub struct Viewport {
    pub targets: Vec<(Rect, Target)>,
    /// The first row and column shown, on each level of screens.
    pub scroll: BTreeMap<usize, (usize, usize)>,
    /// The chains that were drawn with a score, a label or a verdict.
    pub revealed: Vec<usize>,
    /// For a tour to point at: all but its caption, the screen's sentence, and each pane with its title.
    pub below_caption: Rect,
    pub lead: Option<Rect>,
    pub panes: Vec<(Rect, String)>,
    pub page_rows: usize,
    /// Cells per position of the cursor in an overview.
    pub stride: (usize, usize),
    pub is_overview: bool,
    pub text_width: usize,
    /// An edit's steps need no folding.
    pub steps_fit: bool,
    /// Lines of the selected step, or of a text, that lie below the window.
    pub overflow: usize,
    /// Lines of an opened problem that are in the window, and that do not fit in it.
    pub problem_rows: usize,
    pub problem_overflow: usize,
    pub guidelines_overflow: usize,
}

impl Viewport {
    /// Where a move leads among `count` rows.
    pub fn moved(&self, movement: Move, at: usize, count: usize) -> usize {
        let page = self.page_rows.max(1);
        let to = match movement {
            Move::Up => at.saturating_sub(1),
            Move::Down => at + 1,
            Move::PageUp => at.saturating_sub(page),
            Move::PageDown => at + page,
            Move::Top => 0,
            Move::Bottom => usize::MAX,
            Move::Open | Move::Back | Move::Left | Move::Right => at,
        };
        to.min(count.saturating_sub(1))
    }

    /// Moves the first line shown of a text, which has no rows to select.
    pub fn scroll_text(&mut self, movement: Move, first: &mut usize) {
        let last = *first + self.overflow;
        *first = self.moved(movement, *first, last + 1);
        self.overflow = last - *first;
    }
}

pub struct Shell {
    pub dialog: Option<Dialog>,
    /// Shown until the next key.
    pub notice: Option<Cell>,
    /// Shown until dismissed, over whatever else is open.
    pub error: Option<String>,
    pub notes: Notes,
    pub live: Live,
    pub reviewer: Reviewer,
    /// The chat model that is asked about steps.
    pub reader: ReaderOptions,
    /// The problem and the steps in Try.
    pub typed: Draft,
    pub keys: Keymap,
    pub theme: Theme,
    pub shows_raw: bool,
    /// Intervals, AUROC and whatever else only an expert asks for.
    pub shows_details: bool,
    pub changes: ChangeDisplay,
    pub has_mouse: bool,
    pub viewport: Viewport,
    pub jobs: Jobs,
    /// Carried out in order, once whoever asked for them has returned.
    pub commands: VecDeque<Command>,
}

impl Shell {
    pub fn new(keys: Keymap, theme: Theme) -> Self {
        Self {
            keys,
            theme,
            dialog: None,
            notice: None,
            error: None,
            notes: Notes::default(),
            live: Live::default(),
            reviewer: Reviewer::default(),
            reader: ReaderOptions::default(),
            typed: Draft::default(),
            shows_raw: false,
            shows_details: false,
            changes: ChangeDisplay::default(),
            has_mouse: true,
            viewport: Viewport::default(),
            jobs: Jobs::default(),
            commands: VecDeque::new(),
        }
    }

    /// Puts every switch of how things are shown back to where it starts.
    pub fn reset_display(&mut self) {
        (self.shows_raw, self.shows_details, self.changes) = (false, false, ChangeDisplay::default());
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.notice = Some(tone.of(text));
    }

    /// Of something that was odd in a file.
    pub fn warn_of_reading(&mut self, oddity: &str) {
        let key = self.keys.shown(GlobalAction::About);
        self.say(Tone::Warning, format!("{oddity} ({key} tells more)"));
    }

    pub fn explain(&mut self, outcome: Outcome) {
        if let Err(why) = outcome {
            self.say(Tone::Warning, why);
        }
    }

    pub fn then(&mut self, command: impl Into<Command>) {
        self.commands.push_back(command.into());
    }
}
