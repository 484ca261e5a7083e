//! Keeping the figures, lists and pages in step with the user's choices and with the workspace.

use std::sync::Arc;
use std::time::Duration;

use prmscope_analysis::figures::{Figures, ViewSpec};
use prmscope_analysis::{Grading, View};
use prmscope_core::chain::Run;
use prmscope_report::Settings;

use super::Tab;
use crate::event::{Reply, TabReply};
use crate::jobs::{Jobs, Slot};
use crate::screens::page::{Contents, PageInputs, ReviewInputs};
use crate::screens::{Freshness, Screen, is_small};

/// Lets a held key move the cut without a bootstrap for every stop.
const PAGE_PAUSE: Duration = Duration::from_millis(40);

/// What the figures and pages were last asked to show.
pub(super) struct Asked {
    pub spec: ViewSpec,
    pub revision: u64,
    pub settings: Settings,
}

/// A run that was empty or unscored may now have something better to show.
pub(super) fn natural_spec(run: &Run, spec: &ViewSpec) -> ViewSpec {
    let grading =
        Grading { scorer: run.scorers().first().cloned().unwrap_or_default(), ..spec.grading.clone() };
    ViewSpec { query: spec.query.clone(), counting: spec.counting, ..ViewSpec::natural(run, grading) }
}

pub(super) fn has_first_scores(run: &Run, spec: &ViewSpec) -> bool {
    spec.grading.scorer.is_empty() && !run.scorers().is_empty()
}

impl Tab {
    pub fn refresh_figures(&mut self, jobs: &mut Jobs) {
        let slot = Slot::Figures(self.id);
        let is_behind = self.asked.revision != self.workspace.revision() && !jobs.is_running(slot);
        if self.asked.spec == self.spec && !is_behind {
            return;
        }
        (self.asked.spec, self.asked.revision) = (self.spec.clone(), self.workspace.revision());
        let (run, verdicts) = (Arc::clone(self.run()), Arc::clone(self.workspace.verdicts()));
        let earlier = Arc::ptr_eq(&run, &self.view().run).then(|| self.figures.clone());
        let spec = self.spec.clone();
        let compute = move || {
            let spec = if has_first_scores(&run, &spec) { natural_spec(&run, &spec) } else { spec };
            Figures::compute(run, spec, &verdicts, earlier.as_ref())
        };
        if is_small(self.run()) {
            jobs.abandon(slot);
            self.show(compute());
        } else {
            let tab = self.id;
            jobs.start(slot, move |_| Ok(Reply::Tab(tab, TabReply::Figures(compute().into()))));
        }
    }

    /// The figures that were last asked for. They may have found a better spec.
    pub(super) fn show(&mut self, figures: Figures) {
        if self.spec == self.asked.spec {
            self.spec = figures.spec.clone();
        }
        self.asked.spec = figures.spec.clone();
        self.grid.follow(&self.figures, &figures, self.stack.is_empty());
        self.outdate(if figures.spec == self.figures.spec { Freshness::Behind } else { Freshness::Obsolete });
        let old = std::mem::replace(&mut self.figures, figures);
        if !is_small(&old.view.run) {
            // They may be the last to hold an earlier version of the run, and freeing that takes longer than a frame.
            rayon::spawn(move || drop(old));
        }
    }

    fn outdate(&mut self, freshness: Freshness) {
        for screen in &mut self.stack {
            match screen {
                Screen::List(list) => list.freshness = list.freshness.max(freshness),
                Screen::Plan(plan) => plan.freshness = plan.freshness.max(freshness),
                Screen::Page(page) if !page.kind.is_reference() && !page.kind.is_by_model() => {
                    page.freshness = page.freshness.max(freshness)
                }
                Screen::Page(_) | Screen::Chain(_) | Screen::Tokens(_) | Screen::Fields(_) => {}
            }
        }
    }

    /// `other` is the view of the tab that the page in front compares with, if it does.
    pub fn refresh_screens(&mut self, other: Option<View>, annotator: &str, jobs: &mut Jobs) {
        if self.asked.settings != self.settings {
            self.asked.settings = self.settings.clone();
            self.outdate(Freshness::Obsolete);
        }
        let is_closed = |slot: &Slot| matches!(slot, Slot::Screen(tab, depth) if *tab == self.id && *depth > self.stack.len());
        for slot in Vec::from_iter(jobs.slots().filter(is_closed)) {
            jobs.abandon(slot);
        }
        for depth in 1..=self.stack.len() {
            self.refresh_list(depth, jobs);
            if let Screen::Fields(fields) = &mut self.stack[depth - 1] {
                fields.refresh(self.id, depth, jobs);
            }
            if let Screen::Plan(plan) = &mut self.stack[depth - 1]
                && take_if_due(&mut plan.freshness, Slot::Screen(self.id, depth), jobs)
            {
                plan.refresh(&self.figures, self.grid.cursor, self.id, depth, jobs);
            }
        }
        self.refresh_page(other, annotator, jobs);
        self.refresh_headline(jobs);
    }

    fn refresh_list(&mut self, depth: usize, jobs: &mut Jobs) {
        let (tab, slot) = (self.id, Slot::Screen(self.id, depth));
        let Screen::List(list) = &mut self.stack[depth - 1] else { return };
        if !take_if_due(&mut list.freshness, slot, jobs) {
            return;
        }
        let (source, order, figures, cursor) =
            (list.source.clone(), list.order, self.figures.clone(), self.grid.cursor);
        let rows = move || source.rows(order, &figures, cursor);
        if is_small(self.workspace.run()) {
            list.set_rows(rows());
        } else {
            jobs.start(slot, move |_| Ok(Reply::Tab(tab, TabReply::Rows { depth, rows: rows() })));
        }
    }

    /// A small run's page appears at once; its bootstrap intervals, and a large run's page, follow from a job.
    fn refresh_page(&mut self, other: Option<View>, annotator: &str, jobs: &mut Jobs) {
        let (tab, depth) = (self.id, self.stack.len());
        let Some(Screen::Page(screen)) = self.stack.last_mut() else { return };
        let is_obsolete = screen.freshness == Freshness::Obsolete;
        if !take_if_due(&mut screen.freshness, Slot::Screen(tab, depth), jobs) {
            return;
        }
        let mut inputs = PageInputs {
            kind: screen.kind,
            view: self.figures.view.clone(),
            other,
            ranked: screen.ranked.clone(),
            review: ReviewInputs {
                figures: self.figures.clone(),
                plan: self.workspace.plan().cloned(),
                annotator: annotator.to_owned(),
                problem: self.workspace.setup_problem().map(str::to_owned),
            },
            settings: Settings { intervals: false, ..self.settings.clone() },
        };
        let is_small = is_small(self.workspace.run()) && !screen.kind.is_slow();
        let has_slow_part = screen.kind.has_slow_part();
        if is_small {
            screen.set_contents(inputs.at_once());
        } else if is_obsolete {
            screen.contents = Contents::default();
        }
        if is_small && !has_slow_part {
            return;
        }
        jobs.start_after(Slot::Screen(tab, depth), PAGE_PAUSE, move |task| {
            if !is_small && has_slow_part {
                task.tell(Reply::Tab(tab, TabReply::Page { depth, contents: inputs.at_once() }));
                task.control.check()?;
            }
            inputs.settings.intervals = true;
            Ok(Reply::Tab(tab, TabReply::Page { depth, contents: inputs.search(&task.control)? }))
        });
    }
}

/// Returns whether the screen's contents are to be made again now, and if so counts them as current.
fn take_if_due(freshness: &mut Freshness, slot: Slot, jobs: &mut Jobs) -> bool {
    let is_due = match freshness {
        Freshness::Current => false,
        Freshness::Behind => !jobs.is_running(slot),
        Freshness::Obsolete => true,
    };
    if is_due {
        *freshness = Freshness::Current;
        jobs.abandon(slot);
    }
    is_due
}
