//! What a screen, a picker's item or an answer to a question asks of the rest of the UI.

use std::path::PathBuf;
use std::sync::Arc;

use prmscope_analysis::Pick;
use prmscope_analysis::descriptor::Descriptor;
use prmscope_analysis::metric::Metric;
use prmscope_core::chain::Intent;
use prmscope_report::page::{Cell, Page};
use prmscope_review::{Plan, Replace};
use prmscope_workflow::workspace::Queue;

use super::background::BackgroundWork;
use super::dialog::Dialog;
use super::keys::Action;
use super::places::PageId;
use super::probes::{Probe, ProbeKind};
use super::reviewer::PickedName;
use super::screens::Screen;
use super::screens::chain::draft::Version;
use super::screens::chain::judging::Subject;
use super::screens::compare::Compared;
use super::screens::diagnosis::Wanted;
use super::screens::fields::FieldSetting;
use super::screens::list::{ListScreen, Source};
use super::screens::page::{PageKind, Topic};
use super::screens::plan::{PlanScreen, PlanSetting};
use super::screens::reader::Checking;
use super::screens::verdicts::VerdictStep;
use super::tab::TabId;
use super::tab::asking::Asking;
use super::tab::export::Export;
use super::theme::Palette;
use crate::screens::chain::reading::Destination;

/// What follows from something that cannot be done: a sentence that says why.
pub type Outcome = Result<(), String>;

pub enum Command {
    Act(Action),
    Ask(Dialog),
    Say(Cell),
    /// For the tab in front.
    Tab(TabCommand),
    SetTheme(Palette),
    OpenRun(PathBuf),
    /// A built-in run, by its name, on this page.
    OpenSample(&'static str, PageId),
    ShowRun(TabId, PageId),
    /// Those of the tab in front, which have just been made.
    ScoreEdits,
    Diagnose(Wanted),
    /// Those that the diagnosis in this folder has for its weakness of this number.
    OpenCases(PathBuf, usize),
    /// Reads the file as the screen of fields has it.
    AcceptFields,
    /// Opens the chains that the tab in front shares with this one, to compare their scores.
    JoinWith(TabId),
    RankRuns(Vec<TabId>),
    /// An empty query forgets the name.
    SaveFilter {
        name: String,
        query: String,
    },
    /// Into the chain on screen, from whichever open run has one.
    InsertPhrase,
    /// And opens their share.
    ReviewAs(PickedName),
    SwitchModel(String),
    DownloadModel(Option<Box<ModelUse>>),
    /// Waits for the live model, loading it if need be.
    WithModel(Box<ModelUse>),
    Write {
        tab: TabId,
        path: PathBuf,
        export: Box<Export>,
        may_replace: bool,
    },
    Quit(Leaving),
}

pub enum ModelUse {
    Background(BackgroundWork),
    ShowTokens(Version),
    Probe(Probe),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    Anyway,
    AfterSavingEdits,
    AfterStopping,
    /// Not yet: this tab's results are to be written first.
    WriteResults(TabId),
    /// Nor this: what was typed in Try is.
    WriteProblem,
}

pub enum TabCommand {
    Change(ViewChange),
    OpenList {
        title: String,
        source: Source,
    },
    ShowList(ListScreen),
    OpenChain(Pick),
    /// To the next or the previous chain of the list below.
    StepThroughList {
        forwards: bool,
    },
    /// That of this chain, which is selected in it.
    OpenGroup(usize),
    /// To the next or the previous group of the page below.
    StepThroughGroups {
        forwards: bool,
    },
    /// Above the screen in front.
    OpenTopic(&'static PageKind, Topic),
    OpenPage(PageId),
    /// Goes to the page, with this as its own screen.
    ShowRoot(PageId, Box<Screen>),
    /// Puts it to the live model.
    Probe(ProbeKind),
    /// The user's share, or else all that is in view.
    StartReview,
    /// For someone who has not come by the page Queue, and so has not passed its guidelines.
    StartReviewAtOnce,
    /// One of the plan's.
    PickName(String),
    /// An annotator's file, or a review folder.
    Merge(PathBuf),
    OfferQueues,
    OpenQueue(Queue),
    OpenQueueWithGuidelines(Queue),
    /// What is left of the user's share of the plan.
    OpenShare,
    /// Writes the default task into the review folder, unless there is one, and says where it is.
    StartTask,
    ShowPlan(Box<PlanScreen>),
    SetPlan(PlanSetting),
    SavePlan(Replace),
    /// It has been stored there.
    TakePlan(Box<Plan>, PathBuf),
    Compare(Compared),
    /// Of these scorers, oldest first.
    ShowDifference(Vec<Arc<str>>),
    SwitchScorer(Arc<str>),
    /// Goes to the grid, with these columns and this filter.
    SplitGrid {
        descriptor: Descriptor,
        metric: Option<Metric>,
        query: String,
    },
    /// An edit operator's result takes the place of the draft, and may set what the edit is meant to do.
    Revise {
        version: Version,
        step: usize,
        intent: Option<Intent>,
    },
    /// Within the chain on screen.
    GoTo(Destination),
    /// The saved edit on screen.
    DeleteEdit,
    SetReading(FieldSetting),
    /// A page of text that is made from no run.
    ShowText(&'static PageKind, Page),
    SetNote(Subject, String),
    SetTags(Subject, Vec<String>),
    SetStepTags(usize, Vec<String>),
    GiveReason(String),
    TagList(Vec<String>),
    TakeVerdicts(Box<VerdictStep>),
    AskForPath(Box<Export>),
    Ask(Asking),
    Check(Checking),
}

/// A change to what is shown of a run.
pub enum ViewChange {
    Columns(Descriptor),
    Rows(Descriptor),
    Axes {
        x: Descriptor,
        y: Descriptor,
    },
    Metric(Metric),
    /// Without a bin, the maximum over the axis is shown.
    Slice {
        axis: usize,
        bin: Option<usize>,
    },
    Query(String),
    Cut {
        cut: f64,
        remark: Option<Cell>,
    },
    Scorer {
        scorer: Arc<str>,
        cut: f64,
        remark: Option<Cell>,
    },
    Split(Option<Descriptor>),
    Assume(Assumption, Option<f64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    Lipschitz,
    Gap,
    Threshold,
}

impl From<Dialog> for Command {
    fn from(dialog: Dialog) -> Self {
        Self::Ask(dialog)
    }
}

impl From<TabCommand> for Command {
    fn from(command: TabCommand) -> Self {
        Self::Tab(command)
    }
}

impl From<ViewChange> for Command {
    fn from(change: ViewChange) -> Self {
        Self::Tab(TabCommand::Change(change))
    }
}

impl From<ModelUse> for Command {
    fn from(usage: ModelUse) -> Self {
        Self::WithModel(Box::new(usage))
    }
}
