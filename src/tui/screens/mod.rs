//! The screens. Each is a module with its state, keys, update and drawing, which sees the rest of the UI through a
//! [`Context`].

pub mod about;
pub mod attack;
pub mod best_of_n;
pub mod certificate;
pub mod chain;
pub mod compare;
mod controls;
pub mod diagnosis;
pub mod edits;
pub mod fields;
pub mod findings;
pub mod grid;
pub mod group;
pub mod help;
pub mod list;
pub mod merge;
pub mod metrics;
pub mod page;
pub mod pinned;
pub mod plan;
pub mod pool;
pub mod reader;
pub mod review;
pub mod search;
pub mod tokens;
pub mod training;
pub mod trial;
pub mod verdicts;

use std::sync::Arc;

use prmscope_analysis::figures::{Figures, ViewSpec};
use prmscope_core::chain::Run;
use prmscope_core::control::Control;
use prmscope_report::Settings;
use prmscope_workflow::workspace::Workspace;

use super::command::{Command, ModelUse};
use super::event::Reply;
use super::jobs::Slot;
use super::places::PageId;
use super::probes::{Probe, ProbeKind};
use super::shell::Shell;
use super::tab::TabId;
use super::tab::pins::Pinboard;
use chain::ChainScreen;
use chain::draft::Drafts;
use compare::Compared;
pub use controls::{Controls, Life, Text, Wording, not_here, select_row};
use diagnosis::Diagnosed;
use fields::FieldsScreen;
use group::GroupScreen;
use help::HelpScreen;
use list::ListScreen;
use page::{OtherRun, PageScreen};
use plan::PlanScreen;
use tokens::TokensScreen;
use trial::TryScreen;

/// Up to this many chains, a pass over the run takes less than a frame and is made at once.
const SMALL_RUN: usize = 8_000;

pub fn is_small(run: &Run) -> bool {
    run.chains().len() <= SMALL_RUN
}

/// Every screen but the grid, which a tab has at all times.
pub enum Screen {
    List(ListScreen),
    Chain(Box<ChainScreen>),
    Group(Box<GroupScreen>),
    Page(Box<PageScreen>),
    Tokens(TokensScreen),
    Fields(Box<FieldsScreen>),
    Plan(Box<PlanScreen>),
    Try(Box<TryScreen>),
    Help(HelpScreen),
}

impl Screen {
    pub fn controls(&self) -> &dyn Controls {
        match self {
            Self::List(screen) => screen,
            Self::Chain(screen) => &**screen,
            Self::Group(screen) => &**screen,
            Self::Page(screen) => &**screen,
            Self::Tokens(screen) => screen,
            Self::Fields(screen) => &**screen,
            Self::Plan(screen) => &**screen,
            Self::Try(screen) => &**screen,
            Self::Help(screen) => screen,
        }
    }

    pub fn controls_mut(&mut self) -> &mut dyn Controls {
        match self {
            Self::List(screen) => screen,
            Self::Chain(screen) => &mut **screen,
            Self::Group(screen) => &mut **screen,
            Self::Page(screen) => &mut **screen,
            Self::Tokens(screen) => screen,
            Self::Fields(screen) => &mut **screen,
            Self::Plan(screen) => &mut **screen,
            Self::Try(screen) => &mut **screen,
            Self::Help(screen) => screen,
        }
    }
}

/// How what a screen shows stands to the tab's figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freshness {
    #[default]
    Current,
    /// The run has more in it now. Work in progress is finished first, or a run that keeps growing would never show.
    Behind,
    /// The user has asked for something else.
    Obsolete,
}

pub struct Context<'a> {
    pub tab: TabId,
    pub page: PageId,
    /// The screen's place in the tab's stack, counted from 1. The grid's is 0.
    pub depth: usize,
    /// The grid's.
    pub cursor: (usize, usize),
    pub workspace: &'a mut Workspace,
    pub figures: &'a Figures,
    /// The figures follow a change to it.
    pub spec: &'a mut ViewSpec,
    /// The pages follow a change to these.
    pub settings: &'a mut Settings,
    pub compared: &'a Compared,
    pub diagnosed: &'a Option<Arc<Diagnosed>>,
    /// Empty but for [`Controls::refresh`].
    pub others: &'a [OtherRun],
    pub drafts: &'a mut Drafts,
    pub pins: &'a mut Pinboard,
    pub shell: &'a mut Shell,
}

impl Context<'_> {
    /// Of the screen's own job, which ends when the screen is closed.
    pub fn slot(&self) -> Slot {
        Slot::Screen(self.tab, self.depth)
    }

    /// Returns whether the screen's contents are to be made again now, and if so counts them as current.
    pub fn take_if_due(&mut self, freshness: &mut Freshness) -> bool {
        let slot = self.slot();
        let is_due = match freshness {
            Freshness::Current => false,
            Freshness::Behind => !self.shell.jobs.is_running(slot),
            Freshness::Obsolete => true,
        };
        if is_due {
            *freshness = Freshness::Current;
            self.shell.jobs.abandon(slot);
        }
        is_due
    }

    /// For a key that needs a pass over the run: at once on a small one, and else in a job.
    pub fn answer(&mut self, work: impl FnOnce() -> Result<Command, String> + Send + 'static) {
        if !is_small(self.workspace.run()) {
            return self.answer_from_disk(work);
        }
        match work() {
            Ok(command) => self.shell.then(command),
            Err(why) => self.shell.explain(Err(why)),
        }
    }

    /// For a key that needs a look at the disk.
    pub fn answer_from_disk(&mut self, work: impl FnOnce() -> Result<Command, String> + Send + 'static) {
        self.in_job(Slot::Answer, |_| work());
    }

    /// For a key whose work may be long on any run. It is dropped if the user has moved on.
    pub fn look_up(
        &mut self,
        what: &'static str,
        work: impl FnOnce(&Control) -> Result<Command, String> + Send + 'static,
    ) {
        self.in_job(Slot::Lookup, move |control| {
            control.items(what, 0, 0);
            work(control)
        });
    }

    /// Puts it to the live model, which is loaded first if need be.
    pub fn probe(&mut self, kind: ProbeKind) {
        let (tab, page, depth) = (self.tab, self.page, self.depth);
        self.shell.then(ModelUse::Probe(Probe { tab, page, depth, kind, is_agreed: false }));
    }

    fn in_job(
        &mut self,
        slot: Slot,
        work: impl FnOnce(&Control) -> Result<Command, String> + Send + 'static,
    ) {
        let (tab, depth) = (self.tab, self.depth);
        self.shell
            .jobs
            .start(slot, move |task| Ok(Reply::Answer { tab, depth, answer: work(&task.control) }));
    }
}
