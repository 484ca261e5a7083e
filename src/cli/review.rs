//! `prmscope review`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::console::{print, read_runs, say};
use super::flags::Shared;
use crate::analysis::View;
use crate::control::Control;
use crate::jobs::load;
use crate::jobs::save::Output;
use crate::report::{pages, tables, text};
use crate::text::numbers::counted;
use crate::text::{safe_json, visible};
use crate::workflow::export;
use crate::workspace::Workspace;

#[derive(clap::Subcommand, Debug)]
pub enum Command {
    /// How much is judged, confirmed, disputed and pending
    Status(Summary),
    /// Raw agreement, Cohen's kappa and Krippendorff's alpha
    Agreement(Summary),
    /// Write one record per verdict, or the run with its labels corrected
    Export {
        path: PathBuf,
        /// JSON Lines, or CSV if it ends in .csv
        #[arg(short, long, value_name = "OUT", default_value = "-")]
        output: PathBuf,
        /// Write a chain file with labels as the verdicts have them, to train on
        #[arg(long)]
        corrected: bool,
    },
}

#[derive(clap::Args, Debug)]
pub struct Summary {
    path: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(command: &Command, shared: &Shared, control: &Control) -> Result<()> {
    let (Command::Status(Summary { path, .. })
    | Command::Agreement(Summary { path, .. })
    | Command::Export { path, .. }) = command;
    let run = load::join(read_runs(std::slice::from_ref(path), shared, control)?)?;
    let told = run.notes.len();
    let workspace = Workspace::open(run);
    let store = workspace.store().clone();
    let (run, verdicts) = workspace.into_parts();
    for note in &run.notes[told..] {
        say(visible(note));
    }
    let json = |value: serde_json::Value| print(&safe_json(&format!("{value:#}\n")));
    match command {
        Command::Status(Summary { json: true, .. }) => {
            json(pages::review_status_json(&shared.view(run)?, &verdicts))
        }
        Command::Status(_) => {
            let folder = store.folders().iter().find(|folder| folder.exists()).or(store.folders().first());
            if let Some(folder) = folder {
                say(format!("the review is kept in {}", folder.display()));
            }
            print(&text::render(&pages::review_status(&shared.view(run)?, &verdicts)))
        }
        Command::Agreement(Summary { json: true, .. }) => json(pages::agreement_json(&verdicts)),
        Command::Agreement(_) => print(&text::render(&pages::agreement(&verdicts))),
        Command::Export { output, corrected, .. } => {
            let output = Output::new(output, &[std::slice::from_ref(path), store.folders()].concat())?;
            if *corrected {
                ensure!(
                    !output.has_extension("csv"),
                    "--corrected writes a chain file; end the name in .jsonl"
                );
                let view = View { verdicts: verdicts.into(), ..shared.view(run)? };
                let changed = export::write_corrected(view, &output)?;
                say(format!("the verdicts changed {}", counted(changed, "chain")));
                return Ok(());
            }
            let records = tables::verdicts(&run, &verdicts);
            if output.has_extension("csv") {
                export::write_csv(&records, &output)?;
            } else {
                output.write(|out| tables::write_json_lines(&records, out))?;
            }
            say(format!("wrote {}", counted(records.len(), "verdict")));
            Ok(())
        }
    }
}
