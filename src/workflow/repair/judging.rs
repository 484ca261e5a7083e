//! A fresh search of the held-out problems under one model.

use anyhow::Result;

use super::RepairPlan;
use crate::analysis::{Grading, View};
use crate::chain::{Chain, Run};
use crate::control::Control;
use crate::jobs::save::Output;
use crate::prm::Scorer;
use crate::workflow::journal::{Journal, Journalled};
use crate::workflow::search::{self, SearchPlan};
use crate::workflow::{Invocation, score};

/// Searches the held-out problems, and scores the rest of their chains to show any damage to ordinary scoring.
pub fn judge(
    plan: &RepairPlan,
    scorer: &mut dyn Scorer,
    name: &str,
    output: &Output,
    invocation: &Invocation,
    control: &Control,
) -> Result<View> {
    let mut searching = SearchPlan::new(name, plan.search.with_next_seed());
    searching.command = Some(invocation.command.clone());
    searching.checkpoint = search::checkpoint_in(output, &plan.held, &searching.options, scorer, control)?;
    let mut journal = Journal::beside(output, "partial", scorer.info(), invocation)?;
    if let (Some(journal), Some(earlier)) = (&mut journal, &searching.checkpoint)
        && let Some(search) = earlier.search()
    {
        journal.recall(earlier, &search.scorer);
    }

    let mut journalled = Journalled { scorer, journal: journal.as_mut() };
    let mut run = search::run(&plan.held, &searching, &mut journalled, control, |_| Ok(()))?.archive;
    let track = run.search().map(|search| search.scorer.clone()).unwrap_or_default();
    let unused = plan.held.iter().filter(|chain| run.position(&chain.id).is_none());
    let mut clean =
        Run::new(name, unused.map(|chain| Chain { tracks: Vec::new(), ..chain.as_original() }).collect());
    score::add_track(&mut clean, &track, scorer, journal.as_mut(), control)?;
    run.change(|chains| chains.extend(clean.chains().iter().cloned()));
    output.write_run(&run)?;
    if let Some(journal) = journal {
        journal.close(control)?;
    }
    let grading = Grading::for_run(&run, None, plan.held.grading.cut, None)?;
    Ok(View::whole(run, grading))
}
