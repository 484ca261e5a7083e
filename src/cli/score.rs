//! `prmscope score`

use anyhow::Result;

use super::InOut;
use super::console::{read_runs, say};
use super::flags::{Restart, Shared};
use super::unscored::Allowance;
use crate::chain::Run;
use crate::control::Control;
use crate::jobs::load;
use crate::jobs::output_kind::OutputKind;
use crate::jobs::save::Output;
use crate::text::numbers::counted;
use crate::{prm, workflow};

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    files: InOut,
    #[command(flatten)]
    scoring: Scoring,
}

#[derive(clap::Args, Debug)]
pub struct Scoring {
    /// The name of the new track [default: the model's]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    restart: Restart,
    #[command(flatten)]
    allowance: Allowance,
}

impl Scoring {
    pub fn invocation(&self) -> workflow::Invocation {
        self.restart.invocation(self.allowance.share)
    }

    /// Returns the name of the new track.
    pub fn run(&self, run: &mut Run, output: &Output, shared: &Shared, control: &Control) -> Result<String> {
        let (name, invocation) = (self.name.as_deref(), self.invocation());
        let mut scorer = prm::open(&shared.model_options(), control)?;
        let name = workflow::score::to_file(run, name, scorer.as_mut(), output, &invocation, control)?;
        say(format!("scored {} as `{name}`", counted(run.chains().len(), "chain")));
        Ok(name)
    }
}

pub fn run(args: &Args, shared: &Shared, control: &Control) -> Result<()> {
    let output =
        args.scoring.invocation().output(OutputKind::Scores, &args.files.output, &args.files.paths)?;
    let mut run = shared.view(load::pool(read_runs(&args.files.paths, shared, control)?)?)?.into_run();
    args.scoring.run(&mut run, &output, shared, control)?;
    Ok(())
}
