//! A fresh search of the held-out problems under one model.

use anyhow::Result;
use prmscope_analysis::{Grading, View};
use prmscope_core::chain::{Chain, Run};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;

use super::RepairPlan;
use crate::failures::{ResultFile, Tally};
use crate::jobs::save::Output;
use crate::search::{self, SearchPlan};
use crate::{Invocation, score};

/// Searches the held-out problems, and scores the rest of their chains to show any damage to ordinary scoring.
pub fn evaluate(
    plan: &RepairPlan,
    scorer: &mut dyn Scorer,
    name: &str,
    output: &Output,
    invocation: &Invocation,
    control: &Control,
) -> Result<View> {
    let mut searching = SearchPlan::new(name, plan.search.with_next_seed());
    searching.command = Some(invocation.command.clone());
    searching.checkpoint =
        search::checkpoint_in(output, &plan.held, &searching.options, scorer, invocation, control)?;
    let file = ResultFile::new(output, invocation)?;
    let mut journal =
        search::journal_for(&plan.held, &searching, output, "partial", scorer, invocation, control)?;

    let mut run =
        search::run_over(&plan.held, &searching, scorer, journal.as_mut(), control, |_| Ok(()))?.archive;
    let track = run.search().map(|search| search.scorer.clone()).unwrap_or_default();
    let unused = plan.held.iter().filter(|chain| run.position(&chain.id).is_none());
    let mut clean =
        Run::new(name, unused.map(|chain| Chain { tracks: Vec::new(), ..chain.as_original() }).collect());
    score::add_track(&mut clean, &track, scorer, journal.as_mut(), control)?;
    run.change(|chains| chains.extend(clean.chains().iter().cloned()));
    let tally = Tally::continuing(&run);
    tally.add_track(&clean, &track);
    tally.record_in(&mut run);
    file.finish(&run, journal, control)?;
    let grading = Grading::for_run(&run, None, plan.held.grading.cut, None)?;
    Ok(View::whole(run, grading))
}
