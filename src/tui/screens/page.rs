//! The views that are pages of figures.

use std::sync::Arc;

use super::list::Source;
use super::{Context, Freshness};
use crate::analysis::View;
use crate::analysis::descriptor::Descriptor;
use crate::analysis::verdicts::Verdicts;
use crate::report::page::{Block, Page, Tone};
use crate::report::{Settings, pages};
use crate::text::numbers::compact;
use crate::tui::command::{Assumption, Change, Outcome, TabCommand};
use crate::tui::dialog::{Dialog, Purpose, item};
use crate::tui::keys::{CertificateAction, CompareAction, EditsAction, Move, Scope};
use crate::tui::tab::TabId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageKind {
    Metrics,
    Edits,
    Certificate,
    Compare,
    /// With the tab that holds the later archive.
    BeforeAndAfter(TabId),
    BestOfN,
    Agreement,
    About,
    Help,
    Guidelines,
    Critique,
    Notes,
    Cause,
    Suite,
}

impl PageKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Metrics => "Metrics",
            Self::Edits => "Edits",
            Self::Certificate => "Certificate",
            Self::Compare => "Compare",
            Self::BeforeAndAfter(_) => "Before and after",
            Self::BestOfN => "Best of N",
            Self::Agreement => "Agreement",
            Self::About => "About",
            Self::Help => "Help",
            Self::Guidelines => "Guidelines",
            Self::Critique => "Critique",
            Self::Notes => "Notes",
            Self::Cause => "Cause",
            Self::Suite => "Suite",
        }
    }

    pub fn scope(self) -> Option<Scope> {
        match self {
            Self::Edits => Some(Scope::Edits),
            Self::Certificate | Self::BeforeAndAfter(_) => Some(Scope::Certificate),
            Self::Compare => Some(Scope::Compare),
            Self::About => Some(Scope::About),
            Self::Metrics
            | Self::BestOfN
            | Self::Agreement
            | Self::Help
            | Self::Guidelines
            | Self::Critique
            | Self::Notes
            | Self::Cause
            | Self::Suite => None,
        }
    }

    /// The live model works it out once, when it is asked to.
    pub fn is_by_model(self) -> bool {
        matches!(self, Self::Cause | Self::Suite)
    }

    /// It is made once, from no run.
    pub fn is_reference(self) -> bool {
        matches!(self, Self::Help | Self::Guidelines | Self::Critique | Self::Notes)
    }
}

/// All that a page is made from.
pub struct PageInputs {
    pub kind: PageKind,
    pub view: View,
    /// The later archive, for [`PageKind::BeforeAndAfter`].
    pub other: Option<View>,
    pub verdicts: Arc<Verdicts>,
    pub settings: Settings,
}

impl PageInputs {
    pub fn build(&self) -> Page {
        const NO_STEPS: &str = "No step in view has both a label and a score.";
        const NO_ARCHIVE: &str = "This run is no archive with known cells. `prmscope search` makes one.";
        let Self { view, settings, verdicts, .. } = self;
        let page = match self.kind {
            PageKind::Metrics => pages::metrics(view, settings).ok_or(NO_STEPS),
            PageKind::Compare => pages::compare(view, settings).ok_or(NO_STEPS),
            PageKind::Edits => pages::edits(view, settings)
                .ok_or("There are no scored edits in view. `prmscope perturb` makes some."),
            PageKind::Certificate => pages::certificate(view, settings).ok_or(NO_ARCHIVE),
            PageKind::BeforeAndAfter(_) => self
                .other
                .as_ref()
                .and_then(|after| pages::before_and_after(view, after, settings))
                .ok_or(NO_ARCHIVE),
            PageKind::BestOfN => pages::best_of_n(view).ok_or(
                "Best of N needs several scored candidates per problem, each known to be right or wrong.",
            ),
            PageKind::Agreement => {
                let whole = View::whole(Arc::clone(&view.run), view.grading.clone());
                Ok(Page([pages::review_status(&whole, verdicts).0, pages::agreement(verdicts).0].concat()))
            }
            PageKind::About => Ok(pages::reading(view)),
            PageKind::Help
            | PageKind::Guidelines
            | PageKind::Critique
            | PageKind::Notes
            | PageKind::Cause
            | PageKind::Suite => Ok(Page::default()),
        };
        page.unwrap_or_else(|why| Page(vec![Block::Text(Tone::Dim.of(why))]))
    }
}

pub struct PageScreen {
    pub kind: PageKind,
    /// Empty while it is being worked out.
    pub page: Page,
    pub freshness: Freshness,
    /// Its rows lead to chains by their places in an earlier version of the run.
    pub is_of_old_version: bool,
    /// Among the rows of all its tables. A page without any is scrolled by this many lines.
    pub selected: usize,
}

impl PageScreen {
    pub fn new(kind: PageKind) -> Self {
        Self {
            kind,
            page: Page::default(),
            freshness: Freshness::Obsolete,
            is_of_old_version: false,
            selected: 0,
        }
    }

    pub fn reference(kind: PageKind, page: Page) -> Self {
        Self { kind, page, freshness: Freshness::Current, is_of_old_version: false, selected: 0 }
    }

    pub fn set_page(&mut self, page: Page) {
        self.selected = self.selected.min(page.rows().count().saturating_sub(1));
        self.page = page;
        self.is_of_old_version &= self.kind.is_by_model();
    }

    pub fn go(&mut self, movement: Move, cx: &mut Context<'_>) -> Outcome {
        if movement == Move::Open {
            let row = self
                .page
                .rows()
                .nth(self.selected)
                .filter(|row| !row.opens.is_empty() && !self.is_of_old_version);
            let row = row.ok_or("No chains are behind this row.")?;
            let title = row.cells.first().map(|cell| cell.text.trim().to_owned()).unwrap_or_default();
            cx.shell.then(TabCommand::OpenList { title, source: Source::Fixed(row.opens[..].into()) });
        }
        let viewport = &mut cx.shell.viewport;
        match self.page.rows().count() {
            0 => {
                let last = self.selected + viewport.overflow;
                self.selected = viewport.moved(movement, self.selected, last + 1);
                viewport.overflow = last - self.selected;
            }
            rows => self.selected = viewport.moved(movement, self.selected, rows),
        }
        Ok(())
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
        CertificateAction::SetGap => ("Search gap η", Some(assumed.gap), Assumption::Gap),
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
