//! The whole state of the UI, and how an event changes it. Nothing here does I/O: slow or outside work is left
//! in the shell's effects.

mod actions;
mod attack;
mod commands;
mod comparing;
mod diagnosing;
mod input;
mod menus;
mod perturbing;
mod quitting;
mod rewinding;
mod saved_filters;
mod tour;

use std::collections::VecDeque;
use std::path::PathBuf;

use prmscope_core::chain::Missing;
use prmscope_core::control::{Cancelled, Note, NoteKind};
use prmscope_core::text::numbers::counted;
use prmscope_report::page::{Cell, Tone};
use prmscope_report::pages;
use prmscope_workflow::jobs::load::{ReadOptions, Refusal};
use prmscope_workflow::jobs::origin;

use super::command::Command;
use super::dialog::{Dialog, item};
use super::event::{Event, LiveReply, Reply};
use super::jobs::Slot;
use super::keys::Scope;
use super::launch::{Flags, Opener, opener_without_flags};
use super::live::{Live, Wanted};
use super::screens::chain::draft::Draft;
use super::screens::fields::FieldsScreen;
use super::screens::page::OtherRun;
use super::screens::{Screen, Text, trial};
use super::shell::{Shell, Viewport};
use super::tab::{Tab, TabId};
use super::tour::Playing;
use quitting::Quitting;

pub struct App {
    /// There is always at least one.
    pub tabs: Vec<Tab>,
    pub current: TabId,
    pub shell: Shell,
    pub tour: Option<Playing>,
    /// A tour's verdicts go to this folder, not among real ones.
    pub scratch: Option<PathBuf>,
    pub read_options: ReadOptions,
    /// All that were given, but those that are only about this user and their terminal.
    pub flags: Flags,
    pub opener: Opener,
    /// `--follow` was given, which holds for a file that is opened later too.
    pub follows: bool,
    /// Input that waits: for an earlier key's answer to be worked out or, if it is a click, for a drawing.
    held: VecDeque<crossterm::event::Event>,
    /// Nothing has happened since the last drawing, so its targets are those of this state.
    is_drawn: bool,
    /// What a job had to say. It may name keys, so it waits while keys would be typed.
    news: Option<Cell>,
    /// The chain that `--chain` named, until the view below it is open.
    chain_to_open: Option<usize>,
    quitting: Quitting,
    attack_scores: attack::AttackScores,
}

impl App {
    pub fn new(tabs: Vec<Tab>, shell: Shell) -> Self {
        Self {
            tabs,
            shell,
            current: TabId::default(),
            tour: None,
            scratch: None,
            read_options: ReadOptions::default(),
            flags: Flags::default(),
            opener: opener_without_flags(),
            follows: false,
            held: VecDeque::new(),
            is_drawn: false,
            news: None,
            chain_to_open: None,
            quitting: Quitting::No,
            attack_scores: Default::default(),
        }
    }

    pub fn tab(&self) -> &Tab {
        &self.tabs[self.current.0]
    }

    /// The tab in front, and the rest.
    fn front(&mut self) -> (&mut Tab, &mut Shell) {
        (&mut self.tabs[self.current.0], &mut self.shell)
    }

    /// Why the first file was refused, if no file could be read.
    pub fn only_refusal(&self) -> Option<&Refusal> {
        let is_all = self.tabs.iter().all(|tab| tab.reading.refusal.is_some());
        self.tabs[0].reading.refusal.as_ref().filter(|_| is_all)
    }

    pub fn is_typing(&self) -> bool {
        self.shell.dialog.as_ref().is_some_and(Dialog::takes_text)
            || self.tab().front().scopes().contains(&Scope::Editor)
    }

    /// Of the screen, whatever is open over it. The narrowest comes first.
    pub fn screen_scopes(&self) -> Vec<Scope> {
        let mut scopes = self.tab().front().scopes();
        if !scopes.contains(&Scope::Editor) {
            scopes.extend([Scope::Places, Scope::Global, Scope::Moving, Scope::Pages]);
        }
        self.with_tour(scopes)
    }

    fn with_tour(&self, mut scopes: Vec<Scope>) -> Vec<Scope> {
        if self.tour.is_some() {
            scopes.push(Scope::Tour);
        }
        scopes
    }

    pub fn show_tab(&mut self, tab: TabId) {
        self.current = tab;
        self.shell.viewport.scroll.clear();
        self.tabs[tab.0].renew_offers();
        let run = self.tab().run();
        let first = match run.skipped.len() {
            0 => run.notes.first().cloned().or_else(|| pages::unread(run)),
            skipped => Some(format!("{} skipped", counted(skipped, "record"))),
        };
        if let Some(first) = first {
            self.shell.warn_of_reading(&first);
        }
    }

    fn add_tab(&mut self, tab: Tab) {
        let id = tab.id;
        self.tabs.push(tab);
        self.show_tab(id);
    }

    pub fn update(&mut self, event: Event) {
        self.is_drawn &= matches!(event, Event::Input(_));
        match event {
            Event::Input(input) => self.held.push_back(input),
            Event::EditedExternally(Ok(text)) => {
                let (tab, shell) = self.front();
                tab.take_text(Text::Edited(text), shell);
            }
            Event::EditedExternally(Err(error)) => self.shell.error = Some(format!("{error:#}")),
            Event::Progress(ticket, progress) => self.shell.jobs.note_progress(ticket, progress),
            Event::Note(note) => self.take_note(note),
            Event::Partial(ticket, reply) => {
                if self.shell.jobs.is_current(ticket) {
                    self.receive(reply);
                }
            }
            Event::Finished(ticket, outcome) => {
                if self.shell.jobs.finish(ticket) {
                    match outcome {
                        Ok(reply) => self.receive(reply),
                        Err(error) => self.fail(ticket.slot, &error),
                    }
                }
            }
        }
        self.carry_out_commands();
        self.take_held_input();
        self.settle();
    }

    /// Returns whether any of it could be taken.
    pub fn take_held_input(&mut self) -> bool {
        let waiting = self.held.len();
        while !self.shell.jobs.is_running(Slot::Answer)
            && let Some(input) = self.held.pop_front_if(|input| self.is_drawn || !input::is_click(input))
        {
            self.is_drawn = false;
            self.input(input);
            self.settle();
        }
        self.held.len() < waiting
    }

    /// Takes in what a drawing found out.
    pub fn note_drawn(&mut self, mut viewport: Viewport) {
        // Where a scene is scrolled to must not depend on which frames happened to be drawn on the way.
        if self.is_tour_playing() {
            viewport.scroll.clear();
        }
        let (tab, shell) = self.front();
        tab.note_seen(std::mem::take(&mut viewport.revealed), shell);
        shell.viewport = viewport;
        self.is_drawn = true;
    }

    /// Starts whatever the new state calls for.
    pub fn settle(&mut self) {
        self.carry_out_commands();
        if self.news.is_some() && !self.is_typing() {
            self.shell.notice = self.news.take();
        }
        self.keep_tour_inside();
        self.keep_quitting();
        for tab in &mut self.tabs {
            tab.notice_changed_file(&mut self.shell);
            tab.take_new_version(&mut self.shell);
            tab.refresh_figures(&mut self.shell.jobs);
            tab.keep_pins(&mut self.shell.jobs);
        }
        let others = self.tabs.iter().filter(|tab| tab.id != self.current);
        let others: Vec<_> = others.map(|tab| OtherRun { tab: tab.id, view: tab.view().clone() }).collect();
        let (tab, shell) = self.front();
        tab.refresh_screens(&others, shell);
        tab.note_chain_on_screen(shell);
        let wanted = wanted(tab, &shell.typed, &shell.live);
        shell.live.keep_probe_to(wanted.as_ref(), &mut shell.jobs);
        shell.live.keep_scored(wanted, &mut shell.jobs);
        if self.is_trying() && self.is_typed_text_scored() {
            self.shell.notes.put_failures_away();
        }
        self.keep_tour_going();
    }

    fn is_trying(&self) -> bool {
        matches!(self.tab().screen(), Some(Screen::Try(_)))
    }

    /// The model works, and owes no step in Try a score.
    fn is_typed_text_scored(&self) -> bool {
        let live = &self.shell.live;
        let scores = live.of(trial::typed_text(&self.shell.typed));
        let is_owed = scores.iter().any(|score| matches!(score, None | Some(Err(Missing::Failed))));
        live.ready().is_some() && !is_owed && (scores.is_empty() || !live.has_failed)
    }

    fn take_note(&mut self, note: Note) {
        let is_of_typed_text = self.is_trying() && !self.shell.jobs.is_running(Slot::Background);
        if is_of_typed_text && note.kind == NoteKind::FailureOnText {
            self.shell.notes.add_failure(note.text);
        } else {
            self.shell.notes.add(note.text);
        }
    }

    fn receive(&mut self, reply: Reply) {
        if matches!(reply, Reply::Live(LiveReply::PassDone))
            && self.shell.live.is_failing
            && !self.is_trying()
        {
            self.shell.notes.put_failures_away();
        }
        let shell = &mut self.shell;
        match reply {
            Reply::Live(reply) => {
                if let Some(command) = shell.live.receive(reply, &mut shell.jobs) {
                    shell.then(command);
                }
            }
            Reply::Tab(tab, reply) => {
                let earlier = shell.notice.take();
                self.tabs[tab.0].receive(reply, shell);
                self.news = std::mem::replace(&mut shell.notice, earlier).or(self.news.take());
            }
            Reply::Answer { tab, depth, answer } => {
                if tab == self.current && depth == self.tabs[tab.0].stack.len() && shell.dialog.is_none() {
                    match answer {
                        Ok(command) => shell.then(command),
                        Err(why) => shell.explain(Err(why)),
                    }
                }
            }
            Reply::Tokens { last_step, screen } => {
                let (tab, shell) = self.front();
                shell.live.resume();
                let is_editing = tab.chain_screen().is_some_and(|screen| screen.editor.is_some());
                if !is_editing && tab.texts().is_some_and(|(shown, _)| shown.step_hashes().pop() == last_step)
                {
                    tab.push(Screen::Tokens(screen), shell);
                }
            }
            Reply::Shrunk { version, step, summary } => {
                let (tab, shell) = self.front();
                let outcome = tab.in_chain(shell, |chain, cx| chain.take_shrunk(version, step, &summary, cx));
                shell.explain(outcome);
            }
            Reply::Opened { workspace, figures, settings, origin, baseline, stamp, then } => {
                let id = TabId(self.tabs.len());
                let settings = settings.map_or_else(|| self.tab().settings.clone(), |own| *own);
                self.add_tab(Tab::new(id, *workspace, *figures, settings));
                self.shell.commands.extend(then);
                let (is_touring, options) = (self.tour.is_some(), self.read_options.clone());
                let (tab, shell) = self.front();
                (tab.reading.origin, tab.reading.baseline) = (origin.map(|origin| *origin), baseline);
                if let Some(stamp) = stamp {
                    tab.follow(stamp, options, &mut shell.jobs);
                }
                if !is_touring {
                    if tab.reading.origin.is_some() {
                        tab.open_if_training();
                    }
                    tab.offer_fields(shell);
                }
            }
            Reply::Several(replies) => {
                for reply in replies {
                    self.receive(reply);
                }
            }
            Reply::Diagnosed(tab, diagnosed) => self.take_diagnosis(tab, diagnosed),
            Reply::Attacked { from, result } => self.open_attack(from, *result),
            Reply::Refused(refused) => {
                let (refusal, origin) = *refused;
                // The screen would take keys that are meant for a text, or for the tour.
                if self.tour.is_some() || self.is_typing() {
                    return self.shell.error = Some(format!("{:#}", origin::error_of(refusal)));
                }
                let (tab, shell) = self.front();
                tab.push(Screen::Fields(FieldsScreen::of_refused(&refusal, origin, false).into()), shell);
            }
            Reply::Stored { path, entries } => {
                if shell.reviewer.note_stored(entries, &mut shell.jobs) && shell.notice.is_none() {
                    shell.say(Tone::Good, format!("Saved in {}", path.display()));
                }
            }
            Reply::SeenLogged(keys) => shell.reviewer.note_seen_logged(keys, &mut shell.jobs),
            Reply::FiltersSaved { all, name } => self.take_saved_filters(&all, &name),
            Reply::FileExists { tab, path, export } => {
                let text = format!("{} exists.", path.display());
                let replace = item("replace it", "", Command::Write { tab, path, export, may_replace: true });
                shell.then(Dialog::question(text, vec![('y', replace)]));
            }
            Reply::TourTick => {
                let played = self.play_next();
                self.shell.explain(played);
            }
        }
    }

    fn fail(&mut self, slot: Slot, error: &anyhow::Error) {
        // Why a model cannot be loaded needs more than a line, and is told only once.
        let is_typing = self.is_trying() || self.is_typing() && slot == Slot::Live;
        let shell = &mut self.shell;
        let is_told = slot == Slot::Live && std::mem::replace(&mut shell.live.is_failing, true);
        let mut message = format!("{error:#}");
        if slot == Slot::Model {
            shell.live.loading_failed();
        } else if slot == Slot::Live {
            shell.live.has_failed = true;
        } else if let Slot::Pins(tab) = slot {
            self.tabs[tab.0].pins.give_up();
            message = format!("The pins could not be kept: {message}");
        } else if slot == Slot::Seen {
            shell.reviewer.give_up_seen_log();
            return shell
                .notes
                .add(format!("A later review will not know what you have seen today: {message}"));
        } else if slot == Slot::Store {
            shell.reviewer.has_failed = true;
            message = format!(
                "Not saved: {message}\n\nNothing is lost while prmscope stays open. \
                 Saving is tried again with the next verdict or edit, and on quitting."
            );
        }
        if error.is::<Cancelled>() {
            shell.say(Tone::Plain, "Stopped.");
        } else if slot == Slot::Probe {
            shell.say(Tone::Warning, message);
        } else if is_told || is_typing && matches!(slot, Slot::Model | Slot::Live) {
            // A box would take the next key of the text, after every key.
            shell.notes.add_failure(message);
        } else {
            shell.error = Some(message);
        }
    }
}

/// The queue shows no live scores.
fn wanted<'a>(tab: &'a Tab, typed: &'a Draft, live: &Live) -> Option<Wanted<'a>> {
    match tab.screen()? {
        Screen::Try(screen) => return screen.wanted(typed),
        Screen::Group(group) => return group.wanted(tab, live),
        _ => {}
    }
    let (screen, (text, earlier)) = (tab.chain_screen()?, tab.texts()?);
    let typing_at = screen.editor.as_ref().map(|_| screen.step);
    (screen.queue.is_none() && !text.steps.is_empty()).then_some(Wanted {
        text,
        earlier,
        others: Vec::new(),
        typing_at,
    })
}
