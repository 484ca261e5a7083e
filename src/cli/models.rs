//! `prmscope models`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use prmscope_analysis::View;
use prmscope_core::control::Control;
use prmscope_core::text::numbers::{self, counted};
use prmscope_core::text::{pad, visible};
use prmscope_model::ModelOptions;
use prmscope_model::presets::{PRESETS, Preset};
use prmscope_workflow::check::{self, Checked};
use serde_json::{Value, json};

use super::console::{Json, print, print_json, read_view, say};
use super::flags::{self, LocalModelFlags, RemoteFlags, RunningFlags, Seed, ViewFlags};

#[derive(clap::Args, Debug)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<ModelsCommand>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand, Debug)]
enum ModelsCommand {
    /// Download a model and prove that it loads, so that it works with no network
    Pull {
        /// Presets or hub ids [default: --model]
        #[arg(value_name = "MODEL")]
        names: Vec<String>,
        #[command(flatten)]
        json: Json,
        #[command(flatten)]
        model: LocalModelFlags,
    },
    /// Score some of a run's chains again, and compare with its recorded scores
    Check(Box<CheckArgs>),
    /// Time --model on each JSON list of token ids on standard input, whole and after an edit
    Bench {
        /// How many tokens at the end count as edited
        #[arg(long, value_name = "N", default_value_t = 48)]
        edited: usize,
        /// Print a JSON object for each line, as it does in any case
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        model: LocalModelFlags,
    },
}

#[derive(clap::Args, Debug)]
struct CheckArgs {
    #[arg(value_name = "MODEL")]
    name: String,
    run: PathBuf,
    /// How many chains to score, drawn by --seed
    #[arg(long, value_name = "N", default_value_t = 12)]
    chains: usize,
    /// The largest difference in a step's score that passes
    #[arg(long, default_value_t = 0.05, value_parser = flags::non_negative)]
    tolerance: f64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    seed: Seed,
    #[command(flatten)]
    flags: ViewFlags,
    #[command(flatten)]
    running: RunningFlags,
    #[command(flatten)]
    remote: RemoteFlags,
}

pub fn run(args: &Args, control: &Control) -> Result<()> {
    match &args.command {
        None if args.json => print_json(&json!({"presets": Vec::from_iter(PRESETS.iter().map(preset_json))})),
        None => list(),
        Some(ModelsCommand::Pull { names, json, model }) => {
            let names = if names.is_empty() { std::slice::from_ref(&model.model) } else { names };
            let mut ready = Vec::new();
            for name in names {
                let name = prmscope_model::open(&model.running.options(name), control)?.info().name.clone();
                say(format!("{name} is ready"));
                ready.push(name);
            }
            if json.is_wanted { print_json(&json!({"ready": ready})) } else { Ok(()) }
        }
        Some(ModelsCommand::Check(args)) => check(args, control),
        Some(ModelsCommand::Bench { edited, model, .. }) => bench(*edited, &model.options(), control),
    }
}

fn check(args: &CheckArgs, control: &Control) -> Result<()> {
    let mut view = read_view(std::slice::from_ref(&args.run), &args.flags, control)?;
    ensure!(!view.run.scorers().is_empty(), "{} has no recorded scores to compare with", view.run.name);
    let mut scorer =
        prmscope_model::open(&args.remote.added_to(args.running.options(&args.name), args.seed), control)?;
    if args.flags.scorer.is_none() {
        view = view.with_scorer(check::track_of(&view.run, &scorer.info().name)?);
    }
    let checked = check::run(&view, scorer.as_mut(), args.chains, args.seed.value, control)?;
    if args.json {
        print_json(&check_json(&checked, &scorer.info().name, &view))?;
    } else {
        print(&check_summary(&checked, &scorer.info().name, &view))?;
    }
    ensure!(
        checked.worst.difference() <= args.tolerance,
        "the scores differ by more than {}; check --family, --separator and the revision",
        args.tolerance
    );
    ensure!(
        checked.unscored == 0,
        "the model gave no score to {} that the run has one for",
        counted(checked.unscored, "step")
    );
    Ok(())
}

fn list() -> Result<()> {
    let line = |cells: [&str; 5]| {
        format!(
            "{}{:>8}  {}{}{}\n",
            pad(cells[0], 17),
            cells[1],
            pad(cells[2], 8),
            pad(cells[3], 14),
            cells[4]
        )
    };
    let row = |preset: &Preset| {
        line([
            preset.name,
            &numbers::bytes(preset.bytes),
            if prmscope_model::is_cached(preset) { "yes" } else { "no" },
            preset.licence,
            preset.repo,
        ])
    };
    let mut text = line(["preset", "size", "cached", "licence", "hub id"]);
    text.extend(PRESETS.iter().map(row));
    text.push('\n');
    for preset in PRESETS.iter().filter(|preset| !preset.about.is_empty()) {
        text += &format!("{}{}\n", pad(preset.name, 17), preset.about);
    }
    print(&text)
}

fn preset_json(preset: &Preset) -> Value {
    json!({
        "name": preset.name,
        "bytes": preset.bytes,
        "cached": prmscope_model::is_cached(preset),
        "licence": preset.licence,
        "hub_id": preset.repo,
        "about": preset.about,
    })
}

fn check_json(checked: &Checked, model: &str, view: &View) -> Value {
    let worst = checked.worst;
    json!({
        "model": model,
        "scorer": view.grading.scorer,
        "chains": checked.chains,
        "steps": checked.steps,
        "unscored": checked.unscored,
        "same_verdicts": checked.same_verdicts,
        "mean_difference": checked.mean_difference,
        "worst": {"chain": view.chain(worst.chain).id, "step": worst.step + 1, "live": worst.live, "recorded": worst.recorded},
    })
}

fn check_summary(checked: &Checked, model: &str, view: &View) -> String {
    let Checked { chains, steps, same_verdicts, mean_difference, worst, .. } = checked;
    format!(
        "{} against the recorded {}: {} of {}\n\
         mean difference     {mean_difference:.4}\n\
         largest difference  {:.4}  ({} step {}: {:.4}, recorded {:.4})\n\
         same verdict        {same_verdicts} of {steps}\n",
        visible(model),
        visible(&view.grading.scorer),
        counted(*steps, "step"),
        counted(*chains, "chain"),
        worst.difference(),
        visible(&view.chain(worst.chain).id),
        worst.step + 1,
        worst.live,
        worst.recorded,
    )
}

fn bench(edited: usize, options: &ModelOptions, control: &Control) -> Result<()> {
    let mut model = prmscope_model::open_backbone(options, false, control)?;
    for (index, line) in std::io::stdin().lines().enumerate() {
        let tokens: Vec<u32> = serde_json::from_str(&line?)
            .with_context(|| format!("standard input: line {}: expected a list of token ids", index + 1))?;
        let timed = prmscope_model::time_passes(&mut model, &tokens, edited, control)?;
        print(&format!("{}\n", json!(timed)))?;
    }
    Ok(())
}
