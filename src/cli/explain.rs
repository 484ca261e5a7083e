//! `prmscope explain`, `shrink` and `similar`, which each look into one step.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use prmscope_core::control::Control;
use prmscope_report::text;
use prmscope_workflow::failures::{ResultFile, Tally};
use prmscope_workflow::jobs::output_kind::OutputKind;
use prmscope_workflow::jobs::save::Output;
use prmscope_workflow::{Invocation, explain, shrink, similar};

use super::console::{print, print_json, say, summarise};
use super::flags::{Cut, ModelFlags, ReadFlags, Seed, ViewFlags};
use super::one_step::OneStep;
use super::unscored::Allowance;

#[derive(clap::Args, Debug)]
pub struct ExplainArgs {
    #[command(flatten)]
    step: OneStep,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    allowance: Allowance,
    #[command(flatten)]
    seed: Seed,
    #[command(flatten)]
    cut: Cut,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn explain(args: &ExplainArgs, control: &Control) -> Result<()> {
    let (run, chain, step) = args.step.read(&args.read.options(), control)?;
    let chain = &run.chains()[chain];
    let mut scorer = prmscope_model::open(&args.model.options(args.seed), control)?;
    let tally = Tally::default();
    let explanation =
        explain::run(chain.text(), step, &mut tally.watching(scorer.as_mut()), control, |_| {})?;
    if args.json {
        print_json(&explanation.json(chain, step, &scorer.info().name))?;
    } else {
        print(&text::render(&explanation.page(chain.text(), step, args.cut.value)))?;
    }
    tally.check(args.allowance.share)
}

#[derive(clap::Args, Debug)]
pub struct ShrinkArgs {
    #[command(flatten)]
    step: OneStep,
    /// The chain file to write, with the original and then the smaller chain; - for standard output
    #[arg(short, long, value_name = "OUT.jsonl", default_value = "-")]
    output: PathBuf,
    /// Print the summary as one JSON object
    #[arg(long, requires = "output")]
    json: bool,
    #[command(flatten)]
    allowance: Allowance,
    #[command(flatten)]
    seed: Seed,
    #[command(flatten)]
    cut: Cut,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn shrink(args: &ShrinkArgs, control: &Control) -> Result<()> {
    let output = Output::of_kind(OutputKind::Shrunk, &args.output, std::slice::from_ref(&args.step.path))?;
    ensure!(!args.json || output.file().is_some(), "--json takes standard output, so -o must name a file");
    let (run, index, step) = args.step.read(&args.read.options(), control)?;
    let (text, label) = (run.chains()[index].text(), run.chains()[index].label(step));
    if label.is_none() {
        say(format!("step {} has no label, so its verdict is kept, whether that is right or not", step + 1));
    }
    let mut scorer = prmscope_model::open(&args.model.options(args.seed), control)?;
    let tally = Tally::default();
    let scorer = &mut tally.watching(scorer.as_mut());
    let shrunk = shrink::run(text, step, label, args.cut.value, scorer, control, |_| {})?;
    let mut pair = shrunk.to_run(&run, index, scorer, control)?;
    let invocation = Invocation {
        command: super::provenance::command_line(),
        restart: false,
        allowed_unscored: args.allowance.share,
    };
    pair.provenance.insert("command".to_owned(), invocation.command.as_str().into());
    tally.record_in(&mut pair);
    ResultFile::new(&output, &invocation)?.finish(&pair, None, control)?;
    if args.json {
        print_json(&shrunk.json(text))
    } else {
        summarise(&shrunk.page(&run.chains()[index]), &output)
    }
}

#[derive(clap::Args, Debug)]
pub struct SimilarArgs {
    #[command(flatten)]
    step: OneStep,
    /// How many steps to list
    #[arg(long, value_name = "N", default_value = "20")]
    top: NonZeroUsize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: ViewFlags,
}

pub fn similar(args: &SimilarArgs, control: &Control) -> Result<()> {
    let (run, chain, step) = args.step.read(&args.flags.read_options(), control)?;
    let view = args.flags.view(run)?;
    let found = similar::steps(&view, view.chain(chain).text(), step, args.top.get(), control)?;
    if args.json {
        print_json(&similar::json(&view, &found))
    } else {
        print(&text::render(&similar::page(&view, &found)))
    }
}
