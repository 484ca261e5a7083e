//! Questions put to the live model: what moved a score, how little text keeps a failure, whether a phrase is the
//! cause, and whether a suite passes. Each answer fills in as it is worked out.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use prmscope_analysis::View;
use prmscope_core::chain::{ModelIdentity, Run};
use prmscope_core::control::Cancelled;
use prmscope_core::scorer::Scorer;
use prmscope_core::text::numbers::counted;
use prmscope_report::page::{Block, Page, Tone};
use prmscope_workflow::cause::{self, CausePlan};
use prmscope_workflow::explain::{self, Explanation};
use prmscope_workflow::{shrink, suite};

use super::command::ModelUse;
use super::dialog::{Dialog, item};
use super::event::{LiveReply, Reply, TabReply};
use super::jobs::{Slot, Task};
use super::live::Explained;
use super::places::PageId;
use super::screens::chain::draft::Version;
use super::screens::page::PageScreen;
use super::screens::{Screen, findings, pinned};
use super::shell::Shell;
use super::tab::{Tab, TabId};

/// How often a growing answer is shown.
const REDRAW: Duration = Duration::from_millis(50);
const MOST_ROWS: usize = 300;

pub struct Probe {
    /// Where it was asked. The model may take a while to load, and the user may have left by then.
    pub tab: TabId,
    pub page: PageId,
    pub depth: usize,
    pub kind: ProbeKind,
    /// The user knows how many requests it takes.
    pub is_agreed: bool,
}

pub enum ProbeKind {
    Explain {
        version: Version,
        step: usize,
    },
    /// With the labels that hold for this text.
    Shrink {
        version: Version,
        step: usize,
        labels: Vec<Option<bool>>,
    },
    Cause(View, CausePlan),
    /// The rows of its page open the chains of `shown` that have the same text.
    Suite {
        suite: View,
        shown: Arc<Run>,
    },
}

impl ProbeKind {
    fn version(&self) -> Option<&Version> {
        match self {
            Self::Explain { version, .. } | Self::Shrink { version, .. } => Some(version),
            Self::Cause(..) | Self::Suite { .. } => None,
        }
    }

    fn requests(&self, model: &ModelIdentity) -> usize {
        match self {
            Self::Explain { version, step } => explain::most_requests(version.text(), *step, model),
            Self::Shrink { version, step, .. } => shrink::usual_requests(version.text(), *step, model),
            Self::Cause(view, plan) => cause::usual_requests(view, plan, model),
            Self::Suite { suite, .. } => suite::most_requests(suite, model),
        }
    }
}

/// The model must be ready.
pub fn start(probe: Probe, tab: &mut Tab, shell: &mut Shell) {
    let Some((info, shared)) = shell.live.ready() else { return };
    let is_editing = tab.chain_screen().is_some_and(|screen| screen.editor.is_some());
    let on_screen = tab.texts().map(|(text, _)| text);
    let has_text_changed = probe.kind.version().is_some_and(|version| Some(version.text()) != on_screen);
    if (probe.tab, probe.page, probe.depth) != (tab.id, tab.page(), tab.stack.len())
        || has_text_changed
        || is_editing
        || shell.dialog.is_some()
    {
        return;
    }
    if info.identity.served_judge().is_some() && !probe.is_agreed {
        let model = info.identity.clone();
        tab.context(shell).answer(move || {
            let text =
                format!("This takes about {} to the judge.", counted(probe.kind.requests(&model), "request"));
            let agreed = ModelUse::Probe(Probe { is_agreed: true, ..probe });
            Ok(Dialog::question(text, vec![('y', item("go on", "", agreed))]).into())
        });
        return;
    }

    // A fork leaves the chain on screen in the cache, and the model free for the next edit.
    let (shared, model, cut) = (shared.clone(), info.name.clone(), shell.live.cut(&tab.view().grading));
    let fork = move || shared.lock().fork();
    if let Some(version) = probe.kind.version() {
        shell.live.begin_probe(version.text());
    }
    let (id, depth) = (tab.id, probe.depth + 1);
    let mut open = |kind, shell: &mut Shell| {
        tab.push(Screen::Page(PageScreen::given(kind, Page::default()).into()), shell);
        Sheet { tab: id, depth, heading: format!("By the live model, {model}"), latest: Page::default() }
    };
    match probe.kind {
        ProbeKind::Explain { version, step } => {
            shell.jobs.start(Slot::Probe, move |task| explain(&version, step, fork().as_mut(), task));
        }
        ProbeKind::Shrink { version, step, labels } => {
            shell
                .jobs
                .start(Slot::Probe, move |task| shrink(&version, step, &labels, cut, fork().as_mut(), task));
        }
        ProbeKind::Cause(view, plan) => {
            let mut sheet = open(&findings::TEST_OF_CAUSE, shell);
            shell.jobs.start(Slot::Screen(id, depth), move |task| {
                let mut pace = Pace::default();
                let cause = cause::test(&view, &plan, fork().as_mut(), &task.control, |so_far| {
                    if pace.is_due() {
                        sheet.show(so_far.page(), task);
                    }
                });
                Ok(sheet.finish(cause.map(|cause| cause.page())))
            });
        }
        ProbeKind::Suite { suite, shown } => {
            let sheet = open(&pinned::RESULTS, shell);
            shell.jobs.start(Slot::Screen(id, depth), move |task| {
                let suite = suite.with_cut(cut);
                let outcome = suite::check(&suite, fork().as_mut(), &task.control, |_| {});
                Ok(sheet.finish(outcome.map(|outcome| outcome.page_in(&suite, &shown))))
            });
        }
    }
}

fn explain(version: &Version, step: usize, scorer: &mut dyn Scorer, task: &Task) -> Result<Reply> {
    task.control.items("explaining", 0, 0);
    let (fingerprint, mut pace) = (version.text().fingerprint(), Pace::default());
    let reply = |explanation: Explanation, is_complete| {
        Reply::Live(LiveReply::Explained(Explained {
            fingerprint: fingerprint.clone(),
            step,
            explanation,
            is_complete,
        }))
    };
    let explanation = explain::run(version.text(), step, scorer, &task.control, |so_far| {
        if pace.is_due() {
            task.tell(reply(so_far.clone(), false));
        }
    })?;
    Ok(reply(explanation, true))
}

/// A stop keeps the smallest text found until then.
fn shrink(
    version: &Version,
    step: usize,
    labels: &[Option<bool>],
    cut: f64,
    scorer: &mut dyn Scorer,
    task: &Task,
) -> Result<Reply> {
    task.control.items("shrinking", 0, 0);
    let (text, mut smallest) = (version.text(), None);
    let label = labels.get(step).copied().flatten();
    let outcome =
        shrink::run(text, step, label, cut, scorer, &task.control, |so_far| smallest = Some(so_far.clone()));
    let shrunk = match (outcome, smallest) {
        (Err(error), Some(smallest)) if error.is::<Cancelled>() => smallest,
        (outcome, _) => outcome?,
    };
    let summary = shrunk.summary(text, labels);
    let mut labels = shrunk.labels(text, labels);
    labels.resize(shrunk.steps.len(), None);
    Ok(Reply::Shrunk {
        step: shrunk.step,
        summary,
        version: Version {
            labels,
            problem: shrunk.problem,
            steps: shrunk.steps,
            trajectory: shrunk.trajectory,
        },
    })
}

/// Every row is laid out for each frame, and a whole run as a suite has one for each labelled step.
fn shortened(mut page: Page) -> Page {
    let mut left_out = 0;
    for block in &mut page.0 {
        if let Block::Table(table) = block {
            left_out += table.rows.len().saturating_sub(MOST_ROWS);
            table.rows.truncate(MOST_ROWS);
        }
    }
    if left_out > 0 {
        page.text(
            Tone::Warning,
            format!("And {}, which `prmscope test` lists.", counted(left_out, "more case")),
        );
    }
    page
}

#[derive(Default)]
struct Pace(Option<Instant>);

impl Pace {
    fn is_due(&mut self) -> bool {
        let is_due = self.0.is_none_or(|last| last.elapsed() >= REDRAW);
        if is_due {
            self.0 = Some(Instant::now());
        }
        is_due
    }
}

/// The page on which a job writes its answer.
struct Sheet {
    tab: TabId,
    depth: usize,
    heading: String,
    latest: Page,
}

impl Sheet {
    fn reply(&self, tone: Tone, state: &str) -> Reply {
        let mut page = Page::default();
        page.text(tone, format!("{}{state}", self.heading));
        page.0.extend(self.latest.0.iter().cloned());
        Reply::Tab(self.tab, TabReply::Page { depth: self.depth, contents: Box::new(page.into()) })
    }

    fn show(&mut self, so_far: Page, task: &Task) {
        self.latest = so_far;
        task.tell(self.reply(Tone::Warning, ": so far"));
    }

    fn finish(mut self, outcome: Result<Page>) -> Reply {
        match outcome {
            Ok(page) => {
                self.latest = shortened(page);
                self.reply(Tone::Dim, "")
            }
            Err(error) if error.is::<Cancelled>() => self.reply(Tone::Warning, ": stopped before the end"),
            Err(error) => self.reply(Tone::Bad, &format!(": {error:#}")),
        }
    }
}
