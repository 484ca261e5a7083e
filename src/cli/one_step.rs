//! The flags that name one step of a run.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::Run;
use prmscope_core::control::Control;
use prmscope_core::text::numbers::counted;
use prmscope_workflow::jobs::load::ReadOptions;
use prmscope_workflow::workspace::Workspace;

use super::console::read_run;

#[derive(clap::Args, Debug)]
pub struct OneStep {
    /// A file, a folder, a URL, or - for standard input
    pub path: PathBuf,
    /// The chain's id, which may be a saved edit's
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    chain: String,
    /// The step's number, counted from 1 [default: the first that is labelled wrong]
    #[arg(long, value_name = "N", value_parser = step_number)]
    step: Option<NonZeroUsize>,
}

fn step_number(text: &str) -> Result<NonZeroUsize> {
    text.parse().ok().context("expected a step's number, counted from 1")
}

impl OneStep {
    /// The run with its saved edits, the chain's index, and the step's.
    pub fn read(&self, options: &ReadOptions, control: &Control) -> Result<(Run, usize, usize)> {
        let run = read_run(&self.path, options, control)?;
        let (run, id) = (Workspace::open(run).into_parts().0, &self.chain);
        let index = run.position(id).with_context(|| {
            let ids = || run.chains().iter().map(|chain| chain.id.as_str());
            let mut examples: Vec<&str> = ids().filter(|known| known.contains(id)).take(3).collect();
            if examples.is_empty() {
                examples.extend(ids().take(3));
            }
            format!("{} has no chain `{id}`; its ids are like {}", run.name, examples.join(", "))
        })?;
        let chain = &run.chains()[index];
        ensure!(!chain.steps.is_empty(), "the chain `{id}` has no step text");
        let step = self.step.map(|number| number.get() - 1).or(chain.first_wrong_step());
        let step =
            step.with_context(|| format!("no step of `{id}` is labelled wrong; choose one with --step"))?;
        let steps = chain.steps.len();
        ensure!(step < steps, "there is no step {}: `{id}` has {}", step + 1, counted(steps, "step"));
        Ok((run, index, step))
    }
}
