//! `prmscope inspect`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use prmscope_core::chain::{FieldSummary, Run};
use prmscope_core::control::Control;
use prmscope_core::text::numbers::counted;
use prmscope_core::text::visible;
use prmscope_report::pages::Reading;
use prmscope_report::{pages, text};
use prmscope_workflow::jobs::choices;
use prmscope_workflow::jobs::load::{self, ReadOptions, Refusal};
use serde::Serialize;

use super::console::{print, print_json, say, tell_of};
use super::flags::ViewFlags;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Files, folders, URLs, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    /// First forget the fields that were chosen in the UI for these files, and for others like them
    #[arg(long)]
    forget: bool,
    #[command(flatten)]
    flags: ViewFlags,
}

pub fn run(args: &Args, control: &Control) -> Result<()> {
    let options = args.flags.read_options();
    if args.forget {
        forget(&args.paths, &options, control)?;
    }
    let mut runs = match load::load_all(&args.paths, &options, control) {
        Ok(runs) => runs,
        Err(error) => {
            if let Some(refusal) = error.downcast_ref() {
                show_refused(refusal, args.json)?;
            }
            return Err(error);
        }
    };
    // On a terminal the page itself says all of it.
    if args.json || !std::io::stdout().is_terminal() {
        for run in &runs {
            tell_of(run);
        }
    }
    if args.json {
        let inputs = each_input(&args.paths, &runs, &options, control);
        // How files were read can be told of archives on different grids too.
        for run in &mut runs {
            run.archive = None;
        }
        return print_json(&Inspection { whole: Reading::of(&load::join(runs)?), inputs });
    }
    for run in runs {
        print(&text::render(&pages::reading(&args.flags.view(run)?)))?;
    }
    Ok(())
}

#[derive(Serialize)]
struct Inspection {
    #[serde(flatten)]
    whole: Reading,
    inputs: Vec<Reading>,
}

/// Inputs that were joined into one run are read again, each alone.
fn each_input(paths: &[PathBuf], runs: &[Run], options: &ReadOptions, control: &Control) -> Vec<Reading> {
    if runs.len() >= paths.len() || !paths.iter().all(|path| choices::can_read_again(path)) {
        return runs.iter().map(Reading::of).collect();
    }
    let alone = |path: &PathBuf| match load::load(path, options, control) {
        Ok(run) => Reading::of(&run),
        Err(error) => Reading::of(&part_of(runs, path, fields_in(&error))),
    };
    paths.iter().map(alone).collect()
}

/// An input that holds no chain by itself, such as labels alone, has the roles that its fields got in the join.
fn part_of(runs: &[Run], path: &Path, fields: &[FieldSummary]) -> Run {
    let mut part = Run::new(&path.file_name().unwrap_or_default().to_string_lossy(), Vec::new());
    for role in runs.iter().flat_map(|run| &run.reading.roles) {
        if fields.iter().any(|field| field.path == role.1) {
            part.reading.roles.push(role.clone());
        }
    }
    part.reading.fields = fields.to_vec();
    part
}

fn fields_in(error: &anyhow::Error) -> &[FieldSummary] {
    error.downcast_ref().map_or(&[], |refusal: &Refusal| &refusal.fields)
}

/// With the keys of any other reading, so that a script need not tell the two apart first.
#[derive(Serialize)]
struct Refused<'a> {
    #[serde(flatten)]
    reading: Reading,
    refused: &'a str,
    /// The mappings of the likeliest reading.
    suggestion: Vec<String>,
    readings: Vec<OnOffer<'a>>,
}

#[derive(Serialize)]
struct OnOffer<'a> {
    summary: &'a str,
    flags: Vec<String>,
}

fn show_refused(refusal: &Refusal, as_json: bool) -> Result<()> {
    let name = prmscope_core::net::without_credentials(&refusal.path.to_string_lossy());
    if !as_json {
        let readings = refusal.readings.iter().map(|it| (it.summary.as_str(), &it.chain));
        return print(&text::render(&pages::refused(&name, &refusal.fields, readings)));
    }
    let mut run = Run::new(&name, Vec::new());
    (run.reading.fields, run.reading.doubts) = (refusal.fields.clone(), vec![refusal.cause.clone()]);
    let suggestion = refusal.readings.first().map(|it| it.added.map.clone()).unwrap_or_default();
    let readings =
        refusal.readings.iter().map(|it| OnOffer { summary: &it.summary, flags: it.added.words() }).collect();
    print_json(&Refused { reading: Reading::of(&run), refused: &refusal.cause, suggestion, readings })
}

fn forget(paths: &[PathBuf], options: &ReadOptions, control: &Control) -> Result<()> {
    let file = options.choices_file.as_ref().context("there is no data folder; set XDG_DATA_HOME")?;
    for path in paths.iter().filter(|path| choices::can_read_again(path)) {
        let fields = choices::own_fields(path, control);
        let forgotten = counted(choices::forget(file, path, &fields)?, "choice");
        say(visible(&format!("{}: forgot {forgotten}", path.display())));
    }
    Ok(())
}
