//! `prmscope convert`

use anyhow::Result;
use prmscope_core::control::Control;
use prmscope_core::text::numbers::counted;
use prmscope_workflow::jobs::load;
use prmscope_workflow::jobs::output_kind::OutputKind;
use prmscope_workflow::jobs::save::Output;

use super::InOut;
use super::console::{read_runs, say};
use super::flags::ViewFlags;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    files: InOut,
    #[command(flatten)]
    flags: ViewFlags,
}

pub fn run(args: &Args, control: &Control) -> Result<()> {
    let output = Output::of_kind(OutputKind::Chains, &args.files.output, &args.files.paths)?;
    let run = args
        .flags
        .view(load::pool(read_runs(&args.files.paths, &args.flags.read_options(), control)?)?)?
        .into_run();
    output.write_run(&run)?;
    say(format!("wrote {}", counted(run.chains().len(), "chain")));
    Ok(())
}
