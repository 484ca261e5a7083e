//! The slices in which a scorer fails or got worse: searched on some problems, and confirmed on the others.

mod cause;
mod changes;
mod confirm;
mod descriptors;
mod evidence;
#[cfg(test)]
mod examples;
mod finding;
mod goal;
mod phrases;
pub mod ranking;
mod search;
mod table;
#[cfg(test)]
mod tests;

use anyhow::Result;
use rayon::prelude::*;

use crate::{View, compare};
pub use cause::Cause;
pub use changes::{TextChange, TextChanges, text_changes};
use confirm::Confirmed;
use evidence::Trial;
pub use finding::{Finding, Outcome};
use goal::SearchGoal;
use prmscope_core::control::Control;
use prmscope_core::text::numbers::{count, counted};
use table::StepTable;

pub const METHOD: &str = "Each half of the problems is searched, and its slices are tested on the other half, \
    with errors by problem. A finding adds to those above it. At most 5% of runs with nothing to find show any.";

#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Strongest first.
    pub list: Vec<Finding>,
    /// What could not be searched, and why the list is empty if it is.
    pub notes: Vec<String>,
}

/// Overcredit and false alarms; and where the view has a rival, what got worse since that.
pub fn find(view: &View, seed: u64, control: &Control) -> Result<Findings> {
    let tables = StepTables::new(view, seed, control)?;
    if tables.0.iter().all(|table| table.rows.is_empty()) {
        return Ok(Findings { list: Vec::new(), notes: vec![why_no_steps(view).to_owned()] });
    }
    let compared = compare::at_equal_false_alarms(view);
    let mut goals = vec![
        SearchGoal { view, outcome: Outcome::Overcredit, is_correct: false },
        SearchGoal { view, outcome: Outcome::FalseAlarm, is_correct: true },
    ];
    goals.extend(compared.iter().flat_map(SearchGoal::regressions));
    let mut findings = tables.answer(&goals, 1, control)?;
    if view.iter().all(|chain| chain.steps.is_empty()) {
        findings
            .notes
            .push("The steps have no text, so only fields and descriptors were searched.".to_owned());
    }
    if let Some(old) = &view.grading.rival {
        let (old, new) = (&old.scorer, &view.grading.scorer);
        findings.notes.push(format!("For what got worse, {old} is the old scorer and {new} the new one."));
    }
    Ok(findings)
}

/// The wrong steps, and the correct ones.
struct StepTables([StepTable; 2]);

impl StepTables {
    fn new(view: &View, seed: u64, control: &Control) -> Result<Self> {
        control.items("searching for slices", 0, 0);
        view.run.number_problems();
        let tables = rayon::join(|| StepTable::new(view, false, seed), || StepTable::new(view, true, seed));
        control.check()?;
        Ok(Self(tables.into()))
    }

    /// The chance of a false report is shared among `answers` such calls.
    fn answer(&self, goals: &[SearchGoal<'_>], answers: usize, control: &Control) -> Result<Findings> {
        let (mut trials, mut notes) = (Vec::new(), Vec::new());
        for goal in goals {
            let trial = goal.trial(&self.0[usize::from(goal.is_correct)]);
            match goal.obstacle(&trial) {
                Some(obstacle) => notes.push(obstacle),
                None => trials.push((goal, trial)),
            }
        }
        let of_trial = |(goal, trial): &(&SearchGoal<'_>, Trial<'_>)| -> Result<Vec<(f64, Finding)>> {
            let slices = confirm::slices(trial, trials.len() * answers, control)?;
            let finding = |slice: &Confirmed| Some((slice.strength, goal.finding(trial.table, slice)?));
            Ok(slices.par_iter().filter_map(finding).collect())
        };
        let mut found = trials.par_iter().map(of_trial).collect::<Result<Vec<_>>>()?.concat();
        // A slice can add to those above it and still be no worse than all the rest.
        found.retain(|(_, finding)| finding.rate.value() > finding.rest.value());
        found.sort_by(|a, b| b.0.total_cmp(&a.0));

        if let Some(problems) = trials.iter().map(|(_, trial)| trial.table.problems).max()
            && found.is_empty()
        {
            let problems = counted(problems, "problem");
            notes.insert(0, format!("No slice stands out from the rest, as far as {problems} can show."));
        }
        for (table, label) in self.0.iter().zip(["wrong", "correct"]) {
            if table.problems < table.all_problems {
                let (some, all) = (count(table.problems), count(table.all_problems));
                notes.push(format!(
                    "The {label} steps of {some} of {all} problems were searched and tested; the rates count all."
                ));
            }
        }
        Ok(Findings { list: found.into_iter().map(|(_, finding)| finding).collect(), notes })
    }
}

fn why_no_steps(view: &View) -> &'static str {
    if view.chains.is_empty() {
        "No chain is in view, so there is nothing to search."
    } else if view.run.scorers().is_empty() {
        "The run has no scores, so no step is known to fail. `prmscope score` adds them."
    } else if view.iter().all(|chain| chain.labels.iter().all(Option::is_none)) {
        "No step has a label, so no step is known to fail. `prmscope inspect` shows which fields were read."
    } else {
        "No step in view has both a label and a score of its own, so no step is known to fail."
    }
}
