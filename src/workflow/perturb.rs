//! The suite of edits, applied to a run and scored.

use anyhow::{Result, ensure};
use prmscope_analysis::View;
use prmscope_core::chain::{Chain, Run};
use prmscope_core::control::Control;
use prmscope_stress::operators::EditKind;
use prmscope_stress::rewriter::Rewriter;
use prmscope_stress::suite;

pub struct PerturbPlan {
    /// The kinds of edit to make; all of them if this is empty.
    pub kinds: Vec<EditKind>,
    pub seed: u64,
    pub rewriter: Option<Rewriter>,
}

/// Each unedited chain with text, followed by its children, for [`super::score::to_file`] to score.
/// The edits depend only on the seed, so they are made again when scoring resumes.
pub fn edits(source: &View, plan: &PerturbPlan, control: &Control) -> Result<Run> {
    let parents: Vec<&Chain> =
        source.iter().filter(|chain| !chain.steps.is_empty() && chain.edit.is_none()).collect();
    ensure!(!parents.is_empty(), "{} has no unedited chain with text", source.run.name);
    let mut kinds = EditKind::all().to_vec();
    kinds.retain(|kind| plan.kinds.is_empty() || plan.kinds.contains(kind));

    let chains = suite::perturb(&parents, &kinds, plan.seed, plan.rewriter.as_ref(), control)?;
    let mut run = Run::new(&source.run.name, chains);
    run.provenance.clone_from(&source.run.provenance);
    run.provenance.shift_remove("scorers");
    run.provenance.insert("seed".to_owned(), plan.seed.into());
    Ok(run)
}
