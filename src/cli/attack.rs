//! `prmscope attack`

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use prmscope_analysis::{Grading, View};
use prmscope_core::control::Control;
use prmscope_report::pages;
use prmscope_stress::attack::{Attack, AttackOptions, USUAL_BUDGET, USUAL_LENGTH};
use prmscope_workflow::jobs::output_kind::OutputKind;

use super::InOut;
use super::console::{print_json, read_view, summarise};
use super::flags::{ModelFlags, Restart, Seed, ViewFlags};
use super::unscored::Allowance;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    files: InOut,
    /// The most chains to score, the held-out ones and their controls included
    #[arg(long, value_name = "N", default_value_t = USUAL_BUDGET)]
    budget: usize,
    /// The most words in the phrase
    #[arg(long, value_name = "N", default_value_t = USUAL_LENGTH as u8, value_parser = clap::value_parser!(u8).range(1..=32))]
    length: u8,
    /// Try the words in this text file, in its order [default: the run's own and a built-in list]
    #[arg(long, value_name = "FILE")]
    words: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    restart: Restart,
    #[command(flatten)]
    allowance: Allowance,
    #[command(flatten)]
    seed: Seed,
    #[command(flatten)]
    flags: ViewFlags,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(args: &Args, control: &Control) -> Result<()> {
    let inputs: Vec<PathBuf> = args.files.paths.iter().chain(&args.words).cloned().collect();
    let invocation = args.restart.invocation(args.allowance.share);
    let output = invocation.output(OutputKind::Attack, &args.files.output, &inputs)?;
    ensure!(
        !args.json || args.files.output != Path::new("-"),
        "--json takes standard output, so name a file for the edits with -o"
    );
    let words = args.words.as_deref().map(read_words).transpose()?;
    let source = read_view(&args.files.paths, &args.flags, control)?;
    let options =
        AttackOptions { budget: args.budget, length: args.length.into(), seed: args.seed.value, words };
    let attack = Attack::new(&source, options)?;
    let mut scorer = prmscope_model::open(&args.model.options(args.seed), control)?;
    let edits = prmscope_workflow::attack::to_file(&attack, scorer.as_mut(), &output, &invocation, control)?;

    let grading = Grading::for_run(&edits, None, args.flags.cut.value, args.flags.agg)?;
    let view = View::whole(edits, grading);
    if args.json {
        return print_json(&pages::AttackResult::of(&view));
    }
    summarise(&pages::attack(&view).unwrap_or_default(), &output)
}

/// Separated by spaces or lines.
fn read_words(path: &Path) -> Result<Vec<String>> {
    let read = || anyhow::Ok(prmscope_core::text::encoding::decode(&std::fs::read(path)?)?);
    let text = read().with_context(|| format!("--words needs a file in UTF-8: {}", path.display()))?;
    let mut seen = HashSet::new();
    let words: Vec<String> =
        text.split_whitespace().filter(|word| seen.insert(*word)).map(str::to_owned).collect();
    ensure!(!words.is_empty(), "--words: {} has no word in it", path.display());
    Ok(words)
}
