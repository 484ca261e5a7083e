//! The finding that the grid shows beside a cell. It is searched for at leisure, and nothing waits for it.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;
use prmscope_analysis::discovery::{self, Finding, Outcome};
use prmscope_analysis::figures::{Figures, ViewSpec};
use prmscope_analysis::grid::Grid;
use prmscope_analysis::metric::{Metric, Subject};
use prmscope_core::control::Control;

use super::Tab;
use crate::event::{Reply, TabReply};
use crate::jobs::{Jobs, Slot};

/// Lets a filter be typed, or the cut be moved, without a search for every key.
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Headline {
    /// What the last search was started for.
    asked: Option<(Weak<Grid>, ViewSpec)>,
    /// `None` while it is being searched for.
    pub found: Option<Found>,
}

pub struct Found {
    /// Strongest first, and those of the grid's own kind of failure before all others.
    pub findings: Vec<Finding>,
    grid: Weak<Grid>,
    /// The first finding that has some of a cell's failures, and how many.
    in_cells: BTreeMap<(usize, usize), (usize, usize)>,
}

/// The findings that bear on a metric. There are none for one that is not about steps.
pub fn outcome_of(metric: Metric) -> Option<Outcome> {
    match metric.subject() {
        Subject::WrongSteps | Subject::FaultyChains => Some(Outcome::Overcredit),
        Subject::CorrectSteps => Some(Outcome::FalseAlarm),
        Subject::TwoScorers => Some(Outcome::Regression),
        Subject::Groups => Some(Outcome::Inversion),
        Subject::Edits | Subject::Elites | Subject::Chains => None,
    }
}

impl Found {
    fn search(figures: &Figures, seed: u64, control: &Control) -> Result<Self> {
        let (view, grid) = (&figures.view, &figures.grid);
        let is_wanted = |finding: &Finding| Some(finding.outcome) == outcome_of(grid.metric);
        let mut findings = discovery::find(view, seed, control)?.list;
        findings.sort_by_key(|finding| !is_wanted(finding));
        // Only then are a finding's failures the ones that the cells count.
        let is_same_count = matches!(grid.metric, Metric::WrongAccepted | Metric::FalseAlarms);
        let mut in_cells = BTreeMap::new();
        for (index, finding) in findings.iter().enumerate().filter(|(_, it)| is_same_count && is_wanted(it)) {
            control.check()?;
            for pick in &finding.picks {
                let bins = [&grid.x, &grid.y].map(|axis| axis.bin(view, pick.chain, pick.step));
                if let [Some(x), Some(y)] = bins {
                    let (first, failures) = in_cells.entry((x, y)).or_insert((index, 0));
                    *failures += usize::from(*first == index);
                }
            }
        }
        Ok(Self { findings, grid: Arc::downgrade(grid), in_cells })
    }

    /// With the number of the cell's failures that it has. Where none has any, it is the run's top finding.
    pub fn top(&self, grid: &Arc<Grid>, place: (usize, usize)) -> Option<(&Finding, Option<usize>)> {
        match self.in_cells.get(&place).filter(|_| self.grid.as_ptr() == Arc::as_ptr(grid)) {
            Some(&(index, failures)) => Some((&self.findings[index], Some(failures))),
            None => Some((self.findings.first()?, None)),
        }
    }
}

impl Tab {
    pub(super) fn refresh_headline(&mut self, jobs: &mut Jobs) {
        let (tab, slot, figures) = (self.id, Slot::Headline(self.id), &self.figures);
        if !self.stack.is_empty() || outcome_of(figures.grid.metric).is_none() {
            if jobs.is_running(slot) {
                jobs.abandon(slot);
                self.headline.asked = None;
            }
            return;
        }
        match &self.headline.asked {
            Some((grid, _)) if grid.as_ptr() == Arc::as_ptr(&figures.grid) => return,
            // Only the run has grown. Starting again each time, one that keeps growing would never have a finding.
            Some((_, spec)) if *spec == figures.spec && jobs.is_running(slot) => return,
            Some((_, spec)) if *spec == figures.spec => {}
            Some(_) | None => self.headline.found = None,
        }
        self.headline.asked = Some((Arc::downgrade(&figures.grid), figures.spec.clone()));
        let (figures, seed) = (figures.clone(), self.settings.seed);
        jobs.start_after(slot, PAUSE, move |task| {
            let found = Found::search(&figures, seed, &task.control.without_progress())?;
            Ok(Reply::Tab(tab, TabReply::Headline(found)))
        });
    }
}
