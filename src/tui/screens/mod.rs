//! The screens. Each has its own state and its own update, which sees the rest of the UI through a [`Context`].

pub mod chain;
mod empty;
pub mod fields;
pub mod findings;
pub mod grid;
pub mod help;
pub mod list;
pub mod page;
pub mod plan;
pub mod pool;
pub mod tokens;
pub mod training;
mod verdicts;

use prmscope_analysis::figures::{Figures, ViewSpec};
use prmscope_core::chain::Run;
use prmscope_core::control::Control;
use prmscope_report::Settings;
use prmscope_workflow::workspace::Workspace;

use super::command::{Command, ModelUse};
use super::event::Reply;
use super::jobs::Slot;
use super::keys::Scope;
use super::probes::{Probe, ProbeKind};
use super::shell::Shell;
use super::tab::TabId;
use super::tab::pins::Pinboard;
use chain::ChainScreen;
use chain::draft::Drafts;
use fields::FieldsScreen;
use list::ListScreen;
use page::PageScreen;
use plan::PlanScreen;
use tokens::TokensScreen;

/// Up to this many chains, a pass over the run takes less than a frame and is made at once.
const SMALL_RUN: usize = 8_000;

pub fn is_small(run: &Run) -> bool {
    run.chains().len() <= SMALL_RUN
}

/// Those that open above the grid.
pub enum Screen {
    List(ListScreen),
    Chain(Box<ChainScreen>),
    Page(Box<PageScreen>),
    Tokens(TokensScreen),
    Fields(Box<FieldsScreen>),
    Plan(Box<PlanScreen>),
}

impl Screen {
    /// The narrowest comes first.
    pub fn scopes(screen: Option<&Self>) -> Vec<Scope> {
        let mut scopes = match screen {
            None => vec![Scope::Grid],
            Some(Self::List(_)) => vec![Scope::List],
            Some(Self::Chain(chain)) if chain.editor.is_some() => return vec![Scope::Editor],
            Some(Self::Chain(chain)) if chain.queue.is_some() => {
                vec![Scope::Review, Scope::Verdict, Scope::Changes]
            }
            Some(Self::Chain(_)) => vec![Scope::Chain, Scope::Changes, Scope::Verdict],
            Some(Self::Page(page)) => page.kind.scope().into_iter().collect(),
            Some(Self::Tokens(_)) => Vec::new(),
            Some(Self::Plan(_)) => vec![Scope::Plan],
            Some(Self::Fields(_)) => return vec![Scope::Fields, Scope::Moving, Scope::Global],
        };
        scopes.extend([Scope::Moving, Scope::Views, Scope::Global]);
        scopes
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
    /// How many screens are open above the grid.
    pub depth: usize,
    pub workspace: &'a mut Workspace,
    pub figures: &'a Figures,
    /// The figures follow a change to it.
    pub spec: &'a mut ViewSpec,
    /// The pages follow a change to these.
    pub settings: &'a mut Settings,
    pub drafts: &'a mut Drafts,
    pub pins: &'a mut Pinboard,
    pub shell: &'a mut Shell,
}

impl Context<'_> {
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
        self.shell.then(ModelUse::Probe(Probe { tab: self.tab, depth: self.depth, kind, is_agreed: false }));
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
