//! What comes into the UI: input, and what jobs have to say. All of it is plain data, which a test can hold back.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use prmscope_analysis::Pick;
use prmscope_analysis::figures::Figures;
use prmscope_core::chain::{SavedFilters, Score, TextHash};
use prmscope_core::control::{Note, Progress};
use prmscope_core::scorer::Blame;
use prmscope_core::scorer::Scorer;
use prmscope_report::Settings;
use prmscope_report::page::Page;
use prmscope_workflow::against::Baseline;
use prmscope_workflow::jobs::load::{Refusal, Stamp};
use prmscope_workflow::jobs::origin::Origin;
use prmscope_workflow::jobs::pins::Pins;
use prmscope_workflow::merge::Merge;
use prmscope_workflow::workspace::{ComputedScores, NewVersion, Reloaded, Workspace};

use super::background::Request;
use super::command::Command;
use super::jobs::Ticket;
use super::live::Explained;
use super::screens::chain::draft::Version;
use super::screens::diagnosis::Diagnosed;
use super::screens::fields::Preview;
use super::screens::page::Contents;
use super::screens::tokens::TokensScreen;
use super::tab::TabId;
use super::tab::asking::AskingReply;
use super::tab::export::Export;
use super::tab::headline::Found;
use super::tab::reading::Reread;

pub enum Event {
    Input(crossterm::event::Event),
    Progress(Ticket, Progress),
    /// It has no ticket: many are said only once, so one from a job that was overtaken counts too.
    Note(Note),
    /// From a job that goes on.
    Partial(Ticket, Reply),
    Finished(Ticket, Result<Reply>),
    EditedExternally(Result<String>),
}

pub enum Reply {
    Live(LiveReply),
    Tab(TabId, TabReply),
    /// What a key asked for, which is of no use once the screen at `depth` has been left. An `Err` says why not.
    Answer {
        tab: TabId,
        depth: usize,
        answer: Result<Command, String>,
    },
    Tokens {
        last_step: Option<TextHash>,
        screen: TokensScreen,
    },
    /// What is left of the chain on screen.
    Shrunk {
        version: Version,
        step: usize,
        summary: String,
    },
    Opened {
        workspace: Box<Workspace>,
        figures: Box<Figures>,
        /// `None` for a run that was made from the one in front, and takes over its settings.
        settings: Option<Box<Settings>>,
        origin: Option<Box<Origin>>,
        baseline: Option<Baseline>,
        /// Of its file before it was read, if that is to be followed.
        stamp: Option<Stamp>,
        then: Option<Command>,
    },
    /// A folder of unlike results opens a tab for each.
    Several(Vec<Reply>),
    Diagnosed(TabId, Box<Diagnosed>),
    Attacked {
        from: TabId,
        result: Box<(Workspace, Figures, Request)>,
    },
    /// A file that was to be opened needs its fields chosen.
    Refused(Box<(Refusal, Origin)>),
    /// This many entries have reached the review log.
    Stored {
        path: PathBuf,
        entries: usize,
    },
    /// This many keys have reached the list of seen items.
    SeenLogged(usize),
    /// After `name` was saved or forgotten.
    FiltersSaved {
        all: SavedFilters,
        name: String,
    },
    FileExists {
        tab: TabId,
        path: PathBuf,
        export: Box<Export>,
    },
    TourTick,
}

pub enum LiveReply {
    Loaded(Box<dyn Scorer>),
    /// A quiet attempt found that the model cannot be had without asking.
    NotOnDisk,
    NeedsDownload {
        bytes: u64,
    },
    /// With the tokens computed and the time taken, for the pass that the user waits for.
    Scores {
        scores: Vec<(TextHash, Score)>,
        timing: Option<(usize, Duration)>,
    },
    /// Of the text with this fingerprint.
    Critique(String, String),
    /// These scores were given in a window.
    Windowed(Vec<TextHash>),
    Blame(Vec<(TextHash, Vec<Blame>)>),
    Explained(Explained),
    PassDone,
}

pub enum TabReply {
    Figures(Box<Figures>),
    Rows {
        depth: usize,
        rows: Vec<Pick>,
    },
    Page {
        depth: usize,
        contents: Box<Contents>,
    },
    Preview {
        depth: usize,
        preview: Box<Result<Preview, String>>,
    },
    PlanPreview {
        depth: usize,
        preview: Result<Page, String>,
    },
    /// The whole suite, once so many more pins have reached it.
    Pins {
        pins: Box<Pins>,
        written: usize,
    },
    Headline(Found),
    Reread(Box<Reread>),
    Scores(Box<ComputedScores>),
    /// What was finished before a failure or a stop has been told already, and is kept.
    ScoringEnded {
        track: String,
        chains: usize,
        failure: Option<String>,
    },
    SearchEnded {
        candidates: usize,
        failure: Option<String>,
    },
    Archive(Box<NewVersion>),
    /// At the user's wish.
    ReadAgain {
        version: Box<NewVersion>,
        remark: String,
    },
    /// The rest of a file has put its reading in doubt.
    Refused(Box<Refusal>),
    Merged(Merge),
    Asking(AskingReply),
    /// `version` is there if the file has changed.
    Followed {
        stamp: Stamp,
        version: Option<Result<Box<NewVersion>>>,
    },
    Reloaded(Box<(Reloaded, Figures)>),
    Written {
        path: PathBuf,
        export: Box<Export>,
    },
}
