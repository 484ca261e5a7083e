//! `prmscope convert`

use anyhow::Result;

use super::InOut;
use super::console::{read_runs, say};
use super::flags::Shared;
use crate::control::Control;
use crate::jobs::load;
use crate::jobs::output_kind::OutputKind;
use crate::jobs::save::Output;
use crate::text::numbers::counted;

pub fn run(files: &InOut, shared: &Shared, control: &Control) -> Result<()> {
    let output = Output::of_kind(OutputKind::Chains, &files.output, &files.paths)?;
    let run = shared.view(load::pool(read_runs(&files.paths, shared, control)?)?)?.into_run();
    output.write_run(&run)?;
    say(format!("wrote {}", counted(run.chains().len(), "chain")));
    Ok(())
}
