//! The views that are pages of figures.

mod contents;
mod kind;
mod view;

use std::sync::Arc;

pub use self::contents::{Contents, PageInputs, ReviewInputs};
pub use self::kind::PageKind;
use super::list::{Basis, Source};
use super::{Context, Freshness, findings};
use crate::command::{Assumption, Outcome, TabCommand, ViewChange};
use crate::dialog::{Dialog, Purpose, item};
use crate::keys::{CertificateAction, CompareAction, EditsAction, Move};
use prmscope_analysis::descriptor::Descriptor;
use prmscope_analysis::discovery::Finding;
use prmscope_core::text::numbers::compact;
use prmscope_report::page::{Block, Page};

pub struct PageScreen {
    pub kind: PageKind,
    pub contents: Contents,
    /// The scorers of a comparison, oldest first.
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
        if let ([case], PageKind::Suite | PageKind::Compare) = (&row.opens[..], self.kind) {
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
                let mut items = vec![item("nothing", "", ViewChange::Split(None))];
                for descriptor in Descriptor::available(&run) {
                    items.push(item(descriptor.name(&run), "", ViewChange::Split(Some(descriptor))));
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
