//! `prmscope pin` and `prmscope test`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::Run;
use prmscope_core::control::Control;
use prmscope_core::text::numbers::counted;
use prmscope_report::text;
use prmscope_workflow::jobs::output_kind::names_parquet;
use prmscope_workflow::jobs::pins::{self, Pin};
use prmscope_workflow::jobs::{folders, load};
use prmscope_workflow::suite;
use serde_json::json;

use super::console::{Json, print, print_json, read_runs, say};
use super::flags::{ModelFlags, ReadFlags, Seed, ViewFlags};
use super::one_step::OneStep;
use super::unscored::Allowance;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Expectation {
    Rejected,
    Accepted,
    /// Take the step's pin away
    Nothing,
}

#[derive(clap::Args, Debug)]
pub struct PinArgs {
    #[command(flatten)]
    step: OneStep,
    /// What the step must be [default: as its label says]
    #[arg(long, value_enum, value_name = "VERDICT")]
    expect: Option<Expectation>,
    /// The chain file to pin to [default: PATH.review/suites/pinned.jsonl]
    #[arg(long, value_name = "SUITE.jsonl")]
    suite: Option<PathBuf>,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn pin(args: &PinArgs, control: &Control) -> Result<()> {
    let (run, chain, step) = args.step.read(&args.read.options(), control)?;
    let chain = &run.chains()[chain];
    let expected = match args.expect {
        Some(Expectation::Rejected) => Some(false),
        Some(Expectation::Accepted) => Some(true),
        Some(Expectation::Nothing) => None,
        None => Some(
            chain.label(step).context("the step has no label; add --expect rejected or --expect accepted")?,
        ),
    };
    let file = args.suite.clone().map_or_else(|| pins::file_for(&folders::review_of(&run.path)), Ok)?;
    ensure!(!names_parquet(&file), "cases are pinned line by line, so end the suite's name in .jsonl");
    let pin = Pin {
        id: chain.id.clone(),
        problem: chain.problem.to_string(),
        steps: chain.steps.to_vec(),
        trajectory: chain.trajectory.clone(),
        step,
        expected,
    };
    let cases = pins::pin(&file, &pin, std::slice::from_ref(&args.step.path))?.count();
    if args.json.is_wanted {
        let expected = expected.map(|is_accepted| if is_accepted { "accepted" } else { "rejected" });
        return print_json(
            &json!({"chain": chain.id, "step": step + 1, "expected": expected, "cases": cases}),
        );
    }
    let cases = counted(cases, "case");
    let state =
        expected.map_or(
            "is not pinned",
            |is_accepted| if is_accepted { "must be accepted" } else { "must be rejected" },
        );
    say(format!("step {} of {} {state}; {} has {cases}", step + 1, chain.id, file.display()));
    Ok(())
}

#[derive(clap::Args, Debug)]
pub struct TestArgs {
    /// Suites, or any labelled runs: a correct step must be accepted, a wrong one rejected, and a pinned order kept
    #[arg(required = true, value_name = "SUITE")]
    paths: Vec<PathBuf>,
    /// Test the cases that were pinned on these runs, instead of their labels
    #[arg(long)]
    pinned: bool,
    #[command(flatten)]
    allowance: Allowance,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    seed: Seed,
    #[command(flatten)]
    flags: ViewFlags,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn test(args: &TestArgs, control: &Control) -> Result<()> {
    let mut paths = args.paths.clone();
    if args.pinned {
        for path in &mut paths {
            let file = pins::existing_file(&folders::review_of(path));
            *path = file.with_context(|| format!("nothing is pinned on {}", path.display()))?;
        }
    }
    let runs = read_runs(&paths, &args.flags.read_options(), control)?;
    let has_case = |run: &Run| run.chains().iter().any(|chain| pins::cases_on(chain) > 0);
    let without_cases: Vec<String> =
        runs.iter().filter(|run| !has_case(run)).map(|run| run.name.clone()).collect();
    let view = args.flags.view(load::join(runs)?)?;
    let outcome = if suite::size(&view) > 0 {
        suite::check(
            &view,
            prmscope_model::open(&args.model.options(args.seed), control)?.as_mut(),
            control,
            |_| {},
        )?
    } else {
        suite::Outcome::unchecked("", &view)
    };
    if args.json {
        print_json(&outcome.json(&view))?;
    } else {
        print(&text::render(&outcome.page(&view)))?;
    }
    ensure!(outcome.size() > 0, "no case was checked");
    let cases = counted(outcome.size(), "case");
    let how = if outcome.unscored() > 0 { "failed or had no score" } else { "failed" };
    ensure!(
        outcome.passes(args.allowance.share),
        "{} of {cases} {how}",
        outcome.failed() + outcome.unscored()
    );
    let skipped = view.run.skipped.len();
    ensure!(skipped == 0, "{} could not be read, so not every case was checked", counted(skipped, "record"));
    ensure!(
        without_cases.is_empty(),
        "no step is labelled in {}, so nothing there was checked",
        without_cases.join(" or ")
    );
    Ok(())
}
