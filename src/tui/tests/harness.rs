//! The real UI without a terminal. Its jobs run when the test says so, and their replies arrive when it says so.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};

use crossterm::event::{Event as Input, KeyCode, KeyEvent};
use prmscope_analysis::Grading;
use prmscope_analysis::figures::ViewSpec;
use prmscope_core::chain::examples::scored;
use prmscope_core::chain::{Chain, Run};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_core::scorer::examples::HashScorer;
use prmscope_review::Store;
use prmscope_workflow::workspace::Workspace;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::Style;

use crate::app::App;
use crate::event::{Event, LiveReply};
use crate::jobs::{Effect, Slot, Task, Ticket, Work};
use crate::keys::{Key, Keymap};
use crate::shell::Shell;
use crate::tab::{Tab, TabId, figures_of};
use crate::theme::{Depth, Palette, Theme};
use crate::view;

/// Every other chain has a wrong last step that is accepted.
pub fn chains(numbers: std::ops::Range<usize>) -> Vec<Chain> {
    let chain = |number: usize| {
        let mut chain = scored(&format!("c{number}"), ["+-", "++"][number % 2], &[0.9, 0.8]);
        chain.steps =
            (vec![format!("There are {number} + 2 = {} jars.", number + 2), "That is all.".to_owned()])
                .into();
        chain
    };
    numbers.map(chain).collect()
}

pub struct Harness {
    pub app: App,
    pub has_quit: bool,
    /// How often it has used the clipboard, or lent the terminal to an editor or the shell.
    pub outings: usize,
    pub folder: tempfile::TempDir,
    /// The newest of each slot, not yet run.
    jobs: BTreeMap<Slot, (Ticket, Work, Control)>,
}

impl Harness {
    /// With a stand-in for the live model, and a folder of its own for the review.
    pub fn new(runs: Vec<Run>) -> Self {
        Self::in_folder(runs, tempfile::tempdir().unwrap())
    }

    /// Its `review` may hold a task, or the verdicts of an earlier day.
    pub fn in_folder(runs: Vec<Run>, folder: tempfile::TempDir) -> Self {
        let mut tabs = Vec::new();
        for run in runs {
            let spec = ViewSpec::natural(&run, Grading::for_run(&run, None, 0.5, None).unwrap());
            let workspace = Workspace::with_store(run, Store::in_folder(&folder.path().join("review")));
            let figures = figures_of(&workspace, spec);
            tabs.push(Tab::new(TabId(tabs.len()), workspace, figures, Default::default()));
        }
        let theme = Theme { palette: Palette::Dark, depth: Depth::Indexed };
        let mut shell = Shell::new(Keymap::new(&BTreeMap::new()).unwrap(), theme);
        shell.live.receive(LiveReply::Loaded(Box::new(HashScorer::default())), &mut shell.jobs);
        Self { app: App::new(tabs, shell), has_quit: false, outings: 0, folder, jobs: BTreeMap::new() }
    }

    pub fn use_model(&mut self, scorer: impl Scorer + 'static) {
        let shell = &mut self.app.shell;
        shell.live.receive(LiveReply::Loaded(Box::new(scorer)), &mut shell.jobs);
    }

    /// Keys as the config names them, separated by spaces; `:name` types a command. No job runs.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            if key.len() > 1 && key.starts_with(':') {
                self.type_text(key);
                self.press("enter");
                continue;
            }
            let key: Key = key.parse().unwrap();
            self.app.update(Event::Input(Input::Key(KeyEvent::new(key.code, key.modifiers))));
        }
    }

    pub fn type_text(&mut self, text: &str) {
        for typed in text.chars() {
            self.app.update(Event::Input(Input::Key(KeyCode::Char(typed).into())));
        }
    }

    fn take_effects(&mut self) {
        for effect in std::mem::take(&mut self.app.shell.jobs.effects) {
            match effect {
                Effect::Start { ticket, work, .. } => {
                    _ = self.jobs.insert(ticket.slot, (ticket, work, Control::unwatched()))
                }
                Effect::Cancel(slot) => {
                    if let Some((.., control)) = self.jobs.get(&slot) {
                        control.cancel();
                    }
                }
                Effect::Quit => self.has_quit = true,
                Effect::Copy(_) | Effect::EditExternally(_) | Effect::Suspend => self.outings += 1,
                Effect::CaptureMouse(_) => {}
            }
        }
    }

    pub fn waiting(&mut self) -> Vec<Slot> {
        self.take_effects();
        self.jobs.keys().copied().collect()
    }

    /// Runs the slot's job, and returns all that it says without delivering any of it.
    #[track_caller]
    pub fn run(&mut self, slot: Slot) -> Vec<Event> {
        self.take_effects();
        let (ticket, work, control) = self.jobs.remove(&slot).unwrap();
        let (sender, partial) = mpsc::channel();
        let notes = sender.clone();
        let control = control.with_notes(move |note| notes.send(Event::Note(note)).unwrap());
        let send = Arc::new(move |reply| sender.send(Event::Partial(ticket, reply)).unwrap());
        let outcome = work(&Task { control, send });
        let mut events: Vec<Event> = partial.try_iter().collect();
        events.push(Event::Finished(ticket, outcome));
        events
    }

    pub fn deliver(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            self.app.update(event);
        }
        self.take_effects();
    }

    #[track_caller]
    pub fn finish(&mut self, slot: Slot) {
        let events = self.run(slot);
        self.deliver(events);
    }

    /// Until no job is left but those that watch a file.
    pub fn finish_all(&mut self) {
        while let Some(slot) = self.waiting().into_iter().find(|slot| !matches!(slot, Slot::Follow(_))) {
            self.finish(slot);
        }
    }

    pub fn draw(&mut self, width: u16, height: u16) -> String {
        let (mut terminal, mut viewport) = (Terminal::new(TestBackend::new(width, height)).unwrap(), None);
        let drawn = terminal.draw(|frame| viewport = Some(view::draw(&self.app, frame))).unwrap();
        self.app.note_drawn(viewport.unwrap());
        if self.app.take_held_input() {
            return self.draw(width, height);
        }
        let row = |cells: &[ratatui::buffer::Cell]| {
            cells.iter().map(|cell| cell.symbol()).collect::<String>() + "\n"
        };
        drawn.buffer.content.chunks(width.into()).map(row).collect()
    }

    /// Of the first character of these words, where they first stand.
    #[track_caller]
    pub fn style_of(&mut self, words: &str) -> Style {
        let mut terminal = Terminal::new(TestBackend::new(120, 40)).unwrap();
        let cells = &terminal.draw(|frame| _ = view::draw(&self.app, frame)).unwrap().buffer.content;
        let spells = |cells: &&[ratatui::buffer::Cell]| {
            cells.iter().map(|it| it.symbol()).collect::<String>() == words
        };
        cells.windows(words.chars().count()).find(spells).unwrap()[0].style()
    }

    /// Such as a step's number and its text, between which its scores stand.
    #[track_caller]
    pub fn assert_row(&mut self, start: &str, text: &str) {
        let screen = self.draw(120, 40);
        let has_both = |row: &str| row.split_once(start).is_some_and(|(_, rest)| rest.contains(text));
        assert!(screen.lines().any(has_both), "no row has `{start}` and `{text}`:\n{screen}");
    }

    #[track_caller]
    pub fn assert_shows(&mut self, text: &str) {
        let screen = self.draw(120, 40);
        assert!(screen.contains(text), "`{text}` is not on the screen:\n{screen}");
    }
}
