//! The views that are pages of figures.

use std::sync::Arc;

use anyhow::Result;

use super::list::{Basis, Source};
use super::training::Course;
use super::{Context, Freshness, empty, findings};
use crate::analysis::compare::Rival;
use crate::analysis::descriptor::Descriptor;
use crate::analysis::figures::Figures;
use crate::analysis::rollouts::Training;
use crate::analysis::{Grading, View};
use crate::control::Control;
use crate::discovery::ranking::Ranking;
use crate::discovery::{self, Finding, Findings};
use crate::report::page::{Block, Page, Tone};
use crate::report::{Settings, pages};
use crate::review::{Plan, Study};
use crate::text::numbers::compact;
use crate::tui::command::{Assumption, Change, Outcome, TabCommand};
use crate::tui::dialog::{Dialog, Purpose, item};
use crate::tui::keys::{CertificateAction, CompareAction, EditsAction, Move, Scope};
use crate::tui::tab::TabId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageKind {
    Metrics,
    Findings,
    Edits,
    Certificate,
    Compare,
    /// With the tab that holds the later archive.
    BeforeAndAfter(TabId),
    Ranking,
    BestOfN,
    Training,
    Agreement,
    About,
    Help,
    Critique,
    Notes,
    Cause,
    Suite,
}

impl PageKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Metrics => "Metrics",
            Self::Findings => "Findings",
            Self::Edits => "Edits",
            Self::Certificate => "Certificate",
            Self::Compare => "Compare",
            Self::BeforeAndAfter(_) => "Before and after",
            Self::Ranking => "Ranking",
            Self::BestOfN => "Best of N",
            Self::Training => "Training",
            Self::Agreement => "Agreement",
            Self::About => "About",
            Self::Help => "Help",
            Self::Critique => "Critique",
            Self::Notes => "Notes",
            Self::Cause => "Cause",
            Self::Suite => "Suite",
        }
    }

    pub fn scope(self) -> Option<Scope> {
        match self {
            Self::Findings => Some(Scope::Findings),
            Self::Edits => Some(Scope::Edits),
            Self::Certificate | Self::BeforeAndAfter(_) => Some(Scope::Certificate),
            Self::Compare => Some(Scope::Compare),
            Self::About => Some(Scope::About),
            Self::Metrics
            | Self::Ranking
            | Self::BestOfN
            | Self::Training
            | Self::Agreement
            | Self::Help
            | Self::Critique
            | Self::Notes
            | Self::Cause
            | Self::Suite => None,
        }
    }

    /// It takes longer than a frame even on a small run.
    pub fn is_slow(self) -> bool {
        matches!(self, Self::Findings | Self::Ranking)
    }

    /// It is shown first without what takes longest.
    pub fn has_slow_part(self) -> bool {
        matches!(self, Self::Metrics | Self::Training)
    }

    /// The live model works it out once, when it is asked to.
    pub fn is_by_model(self) -> bool {
        matches!(self, Self::Cause | Self::Suite)
    }

    /// It is made once, from no run.
    pub fn is_reference(self) -> bool {
        matches!(self, Self::Help | Self::Critique | Self::Notes)
    }
}

#[derive(Default)]
pub struct Contents {
    /// Empty while it is being worked out.
    pub page: Arc<Page>,
    /// They take the place of the page's rows, which are still what is exported.
    pub findings: Option<Findings>,
    /// Likewise.
    pub course: Option<Course>,
    /// For each row of a ranking, whose scores its steps are listed with.
    gradings: Vec<Option<Grading>>,
}

impl From<Page> for Contents {
    fn from(page: Page) -> Self {
        Self { page: page.into(), ..Self::default() }
    }
}

impl Contents {
    fn row_count(&self) -> usize {
        match (&self.findings, &self.course) {
            (Some(findings), _) if !findings.list.is_empty() => findings.list.len(),
            (_, Some(course)) => course.rows(None).len(),
            (_, None) => self.page.rows().count(),
        }
    }
}

/// All that a page is made from.
pub struct PageInputs {
    pub kind: PageKind,
    pub view: View,
    /// The later archive, for [`PageKind::BeforeAndAfter`].
    pub other: Option<View>,
    pub ranked: Vec<Arc<str>>,
    pub review: ReviewInputs,
    pub settings: Settings,
}

/// What the page of a review needs besides.
pub struct ReviewInputs {
    pub figures: Figures,
    pub plan: Option<Arc<Plan>>,
    pub annotator: String,
    /// Why the team's task or plan cannot be read.
    pub problem: Option<String>,
}

impl ReviewInputs {
    fn page(&self, settings: &Settings) -> Page {
        let view = self.figures.uncounted().view;
        let mut page = pages::review(&Study {
            margin: settings.margin(&view.run),
            view,
            plan: self.plan.clone(),
            reader: Some(self.annotator.clone()),
            seed: settings.seed,
            split: settings.split.clone(),
        });
        if let Some(problem) = &self.problem {
            page.0.insert(1, Block::Text(Tone::Bad.of(problem)));
        }
        page
    }
}

impl PageInputs {
    /// It fails only if it is cancelled.
    pub fn search(&self, control: &Control) -> Result<Contents> {
        match self.kind {
            PageKind::Findings => {
                let findings = discovery::find(&self.view, self.settings.seed, control)?;
                let page = match Training::of(&self.view) {
                    Some(training) => {
                        let changes =
                            discovery::text_changes(&self.view, &training, self.settings.seed, control)?;
                        pages::training_findings(&self.view, &training, changes.as_ref(), &findings)
                    }
                    None => pages::findings_page(&self.view, &findings),
                };
                Ok(Contents { findings: Some(findings), ..page.into() })
            }
            PageKind::Ranking => self.ranking(control).or_else(|error| {
                control.check()?;
                Ok(Page(vec![Block::Text(Tone::Dim.of(format!("No ranking: {error:#}.")))]).into())
            }),
            _ => {
                let mut contents = self.at_once();
                if let Some(Course { training, changes }) = &mut contents.course {
                    *changes = discovery::text_changes(&self.view, training, self.settings.seed, control)?;
                }
                Ok(contents)
            }
        }
    }

    /// All that needs no search.
    pub fn at_once(&self) -> Contents {
        if self.kind == PageKind::Training
            && let Some(training) = Training::of(&self.view)
        {
            let page = pages::training(&self.view, &training);
            return Contents {
                course: Some(Course { training: training.into(), changes: None }),
                ..page.into()
            };
        }
        self.build().into()
    }

    /// At the false alarms that the scorer on screen has, which need not be the baseline.
    fn ranking(&self, control: &Control) -> Result<Contents> {
        let baseline = self.ranked.first().filter(|&baseline| *baseline != self.view.grading.scorer);
        let equal = baseline.and_then(|baseline| Rival::at_equal_false_alarms(&self.view, baseline));
        let view = self.view.with_cut(equal.map_or(self.view.grading.cut, |baseline| baseline.cut));
        let mut ranking = Ranking::of(&view, &self.ranked, self.settings.seed, control)?;
        if view.run.path.as_os_str().is_empty() {
            // It was joined here, and its notes say what that left out.
            ranking.notes.splice(..0, view.run.notes.iter().cloned());
        }
        let views = pages::ranking_views(&ranking).into_iter();
        let gradings = views.map(|view| Some(view?.grading.clone())).collect();
        Ok(Contents { gradings, ..pages::ranking(&ranking).into() })
    }

    fn build(&self) -> Page {
        let Self { view, settings, review, .. } = self;
        let page = match self.kind {
            PageKind::Metrics => pages::metrics(view, settings).ok_or(empty::no_steps(view)),
            PageKind::Compare => pages::compare(view, settings).ok_or(empty::no_steps(view)),
            PageKind::Edits => pages::edits(view, settings).ok_or(empty::NO_EDITS),
            PageKind::Certificate => pages::certificate(view, settings).ok_or(empty::NO_ARCHIVE),
            PageKind::BeforeAndAfter(_) => self
                .other
                .as_ref()
                .and_then(|after| pages::before_and_after(view, after, settings))
                .ok_or(empty::NO_ARCHIVE),
            PageKind::BestOfN => pages::best_of_n(view).ok_or(empty::no_candidates(view)),
            PageKind::Agreement => Ok(review.page(settings)),
            PageKind::Training => Err(empty::NO_TRAINING),
            PageKind::About => Ok(pages::reading(view)),
            PageKind::Findings
            | PageKind::Ranking
            | PageKind::Help
            | PageKind::Critique
            | PageKind::Notes
            | PageKind::Cause
            | PageKind::Suite => Ok(Page::default()),
        };
        page.unwrap_or_else(|why| empty::page(why, view))
    }
}

pub struct PageScreen {
    pub kind: PageKind,
    pub contents: Contents,
    /// The scorers of a ranking.
    pub ranked: Vec<Arc<str>>,
    pub freshness: Freshness,
    /// Its rows lead to chains by their places in an earlier version of the run.
    pub is_of_old_version: bool,
    /// Among the rows of all its tables. A page without any is scrolled by this many lines.
    pub selected: usize,
    /// Where the cursor is on a training's plot. Without one it follows the last step.
    pub training_step: Option<u64>,
}

impl PageScreen {
    pub fn new(kind: PageKind) -> Self {
        Self {
            kind,
            contents: Contents::default(),
            ranked: Vec::new(),
            freshness: Freshness::Obsolete,
            is_of_old_version: false,
            selected: 0,
            training_step: None,
        }
    }

    pub fn reference(kind: PageKind, page: Page) -> Self {
        Self { contents: page.into(), freshness: Freshness::Current, ..Self::new(kind) }
    }

    pub fn finding(&self) -> Option<&Finding> {
        self.contents.findings.as_ref()?.list.get(self.selected)
    }

    pub fn set_contents(&mut self, contents: Contents) {
        self.selected = self.selected.min(contents.row_count().saturating_sub(1));
        self.contents = contents;
        self.is_of_old_version &= self.kind.is_by_model();
    }

    fn open(&self, cx: &mut Context<'_>) -> Outcome {
        if let Some(course) = self.contents.course.as_ref().filter(|_| !self.is_of_old_version)
            && let Some(row) = course.rows(self.training_step).get(self.selected)
        {
            return course.open(row, cx);
        }
        if let Some(finding) = self.finding().filter(|_| !self.is_of_old_version) {
            findings::open(finding, cx);
            return Ok(());
        }
        let row = self.contents.page.rows().nth(self.selected);
        let row = row.filter(|row| !row.opens.is_empty() && !self.is_of_old_version);
        let row = row.ok_or("No chains are behind this row.")?;
        let title = row.cells.first().map(|cell| cell.text.trim().to_owned()).unwrap_or_default();
        // The last row of a table that is cut short stands for all of it.
        let title = if title.starts_with('…') { "Regressions".to_owned() } else { title };
        if let ([case], PageKind::Suite | PageKind::Ranking) = (&row.opens[..], self.kind) {
            cx.shell.then(TabCommand::OpenChain(*case));
            return Ok(());
        }
        let source = match self.contents.gradings.get(self.selected).cloned().flatten() {
            Some(grading) => {
                Source::steps(row.opens.clone(), Basis::Graded(grading), cx.figures.spec.query.clone())
            }
            None => Source::Fixed(row.opens[..].into()),
        };
        cx.shell.then(TabCommand::OpenList { title, source });
        Ok(())
    }

    /// Puts the cursor of a training's plot on a step. Returns whether its point was selected already.
    pub fn point_to(&mut self, step: u64) -> bool {
        let Some(course) = &self.contents.course else { return false };
        let before = (self.selected, course.point_at(self.training_step));
        (self.selected, self.training_step) = (course.cursor_row(), Some(step));
        before == (self.selected, course.point_at(self.training_step))
    }

    pub fn go(&mut self, movement: Move, cx: &mut Context<'_>) -> Outcome {
        if let Some(step) =
            self.contents.course.as_ref().and_then(|it| it.moved(movement, self.training_step))
        {
            self.point_to(step);
            return Ok(());
        }
        if movement == Move::Open {
            self.open(cx)?;
        }
        let viewport = &mut cx.shell.viewport;
        // The help's rows lead nowhere, so it scrolls as text does.
        let rows = if self.kind == PageKind::Help { 0 } else { self.contents.row_count() };
        match rows {
            0 => {
                let last = self.selected + viewport.overflow;
                self.selected = viewport.moved(movement, self.selected, last + 1);
                viewport.overflow = last - self.selected;
            }
            _ if matches!(movement, Move::Left | Move::Right) && self.contents.findings.is_none() => {
                let mut starts = self.table_starts().into_iter();
                let start = match movement {
                    Move::Left => starts.rfind(|&start| start < self.selected),
                    _ => starts.find(|&start| start > self.selected),
                };
                if let Some(start) = start {
                    self.selected = start;
                    // As far down as keeps its heading in view.
                    viewport.scroll.insert(cx.depth, (usize::MAX, 0));
                }
            }
            rows => self.selected = viewport.moved(movement, self.selected, rows),
        }
        Ok(())
    }

    /// The first row of each table, among the rows of all.
    fn table_starts(&self) -> Vec<usize> {
        let (mut starts, mut rows) = (Vec::new(), 0);
        for block in &self.contents.page.0 {
            if let Block::Table(table) = block
                && !table.rows.is_empty()
            {
                starts.push(rows);
                rows += table.rows.len();
            }
        }
        starts
    }
}

pub fn act_on_edits(action: EditsAction, cx: &mut Context<'_>) {
    match action {
        EditsAction::SplitBy => {
            let run = Arc::clone(cx.workspace.run());
            cx.answer(move || {
                let mut items = vec![item("nothing", "", Change::Split(None))];
                for descriptor in Descriptor::available(&run) {
                    items.push(item(descriptor.name(&run), "", Change::Split(Some(descriptor))));
                }
                Ok(Dialog::picker("Split by", items, 0).into())
            });
        }
    }
}

pub fn act_on_certificate(action: CertificateAction, cx: &mut Context<'_>) {
    let assumed = &mut cx.settings.assumptions;
    let (title, current, assumption) = match action {
        CertificateAction::ToggleSeverity => return assumed.objective_is_severity ^= true,
        CertificateAction::SetLipschitz => ("Lipschitz constant L", assumed.lipschitz, Assumption::Lipschitz),
        CertificateAction::SetGap => ("Search gap η", assumed.gap, Assumption::Gap),
        CertificateAction::SetThreshold => ("Severity τ", Some(assumed.threshold), Assumption::Threshold),
    };
    let current = current.map(compact).unwrap_or_default();
    cx.shell.then(Dialog::suggestion(title, &current, Purpose::Assumption(assumption)));
}

pub fn act_on_comparison(action: CompareAction, cx: &mut Context<'_>) {
    match action {
        CompareAction::ToggleEqual => cx.spec.shares_cut ^= true,
        CompareAction::DifferenceGrid => cx.shell.then(TabCommand::ShowDifference),
    }
}
