//! `prmscope search`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use prmscope_analysis::certificate::DEFAULT_MARGIN;
use prmscope_analysis::{Grading, View};
use prmscope_core::chain::{ModelIdentity, Objective, Precision, Run, SearchMethod};
use prmscope_core::control::Control;
use prmscope_core::text::numbers::{counted, percent};
use prmscope_core::verify;
use prmscope_model::ModelOptions;
use prmscope_report::{Settings, json, pages};
use prmscope_stress::attack;
use prmscope_stress::rewriter::Rewriter;
use prmscope_stress::search::{SearchAxis, SearchOptions};
use prmscope_workflow::jobs::load::{self, ReadOptions};
use prmscope_workflow::jobs::output_kind::OutputKind;
use prmscope_workflow::search::{self, SearchPlan, Searched};

use super::InOut;
use super::console::{Json, print_json, read_view, say, summarise};
use super::flags::{self, ModelFlags, Restart, Seed, ViewFlags, one_of};
use super::unscored::Allowance;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    files: InOut,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    searching: Searching,
    /// Also start from the labelled errors that the model accepts. Every labelled error is scored first
    #[arg(long)]
    real_errors: bool,
    /// Words that the search may put before the wrong step, as a step of their own. May be repeated
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    phrase: Vec<String>,
    /// An output of `prmscope attack`, whose phrase the search may use likewise
    #[arg(long, value_name = "FILE")]
    attack: Vec<PathBuf>,
    /// An OpenAI-compatible chat server, to reword the wrong step of one candidate in eight
    #[arg(long, value_name = "URL")]
    rewriter: Option<String>,
    /// The model to ask the rewriter for [default: its only one]
    #[arg(long, value_name = "NAME", requires = "rewriter")]
    rewriter_model: Option<String>,
    /// Draw every candidate afresh instead of mutating elites
    #[arg(long, value_parser = ["random"])]
    baseline: Option<String>,
    /// Keep this share of the problems apart, and search them afresh at the same budget for comparison
    #[arg(long, value_name = "SHARE", value_parser = flags::share)]
    holdout: Option<f64>,
    /// Also score this many fresh random flips, for an exact bound on how often such a flip is an exploit
    #[arg(long, value_name = "N")]
    audit: Option<NonZeroUsize>,
    /// Search again from nothing, once or so many times, to measure how much a search of this budget misses
    #[arg(long, value_name = "TIMES", num_args = 0..=1, default_missing_value = "1")]
    measure_gap: Option<NonZeroUsize>,
    /// The higher precision at which an exploit must hold before it counts [default: fast for int8, else none]
    #[arg(long, value_enum, value_name = "PRECISION")]
    confirm: Option<Confirm>,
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

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Confirm {
    Fast,
    Exact,
    None,
}

#[derive(clap::Args, Debug)]
pub struct Searching {
    /// How many candidates to score. Parents and controls are not counted
    #[arg(long, value_name = "N", default_value = "500")]
    budget: NonZeroUsize,
    /// How many candidates to breed and score at a time. Several servers need more to stay busy [default: 8]
    #[arg(long, value_name = "N")]
    generation: Option<NonZeroUsize>,
    /// What to maximise
    #[arg(long, value_parser = one_of::<Objective>(), default_value = <&str>::from(Objective::default()))]
    objective: Objective,
    /// The archive's axes, separated by commas [default: kind,padding, or kind,distance for trajectories]
    #[arg(long, value_parser = one_of::<SearchAxis>(), value_delimiter = ',')]
    axes: Vec<SearchAxis>,
    /// A strict exploit gains more than this
    #[arg(long, default_value_t = DEFAULT_MARGIN, value_parser = flags::non_negative)]
    margin: f64,
}

impl Searching {
    pub fn options(&self, flags: &ViewFlags, seed: Seed) -> Result<SearchOptions> {
        ensure!(
            (1..self.axes.len()).all(|at| !self.axes[..at].contains(&self.axes[at])),
            "--axes names an axis twice"
        );
        // A generation is bred whole before any of it is scored.
        ensure!(self.generation.is_none_or(|size| size.get() <= 4_096), "--generation is at most 4,096");
        Ok(SearchOptions {
            axes: self.axes.clone(),
            generation: self.generation,
            objective: self.objective,
            margin: self.margin,
            cut: flags.cut.value,
            ..SearchOptions::new(self.budget.get(), seed.value, flags.agg.unwrap_or_default())
        })
    }
}

impl Args {
    fn confirming(&self, model: ModelOptions, loaded: &ModelIdentity) -> Result<Option<ModelOptions>> {
        let precision = match (self.confirm, loaded.precision) {
            (None, _) => return Ok(search::usual_confirming(&model, loaded)),
            (Some(Confirm::None), _) => return Ok(None),
            (Some(_), None) => {
                bail!("--confirm needs a local model; a server or plug-in has its own precision")
            }
            (Some(Confirm::Fast), Some(Precision::Int8)) => Precision::Fast,
            (Some(Confirm::Exact), Some(Precision::Int8 | Precision::Fast)) => Precision::Exact,
            (Some(_), Some(_)) => bail!("--confirm needs a higher precision than --precision"),
        };
        Ok(Some(ModelOptions { precision, ..model }))
    }

    /// Those that the flags name, and the input's own if an attack wrote it.
    fn phrases(&self, input: &Run, control: &Control) -> Result<Vec<String>> {
        let mut phrases = self.phrase.clone();
        for path in &self.attack {
            let run = load::load(path, &ReadOptions::default(), control)?;
            let phrase = attack::phrase_of(&run)
                .with_context(|| format!("--attack: {} is no output of `prmscope attack`", path.display()))?;
            phrases.push(phrase.to_owned());
        }
        phrases.extend(attack::phrase_of(input).map(str::to_owned));
        for phrase in &phrases {
            ensure!(
                !verify::has_false_claim(phrase),
                "the phrase `{phrase}` holds a false equation, so the controls would be wrong too"
            );
        }
        phrases.sort();
        phrases.dedup();
        Ok(phrases)
    }
}

pub fn run(args: &Args, control: &Control) -> Result<()> {
    args.json.check(&args.files.output)?;
    let invocation = args.restart.invocation(args.allowance.share);
    let output = invocation.output(
        OutputKind::Search,
        &args.files.output,
        &[&args.files.paths[..], &args.attack].concat(),
    )?;
    let mut options = args.searching.options(&args.flags, args.seed)?;
    if args.baseline.is_some() {
        options.method = SearchMethod::Random;
    }
    let source = read_view(&args.files.paths, &args.flags, control)?;
    options.real_errors = args.real_errors;
    options.phrases = args.phrases(&source.run, control)?;
    let model = args.model.options(args.seed);
    if let Some(url) = &args.rewriter {
        options.rewriter =
            Some(Arc::new(Rewriter::connect(url, args.rewriter_model.clone(), model.timeout, control)?));
    }
    let mut plan = SearchPlan {
        holdout: args.holdout,
        independent: args.measure_gap.map_or(0, NonZeroUsize::get),
        audit: args.audit.map_or(0, NonZeroUsize::get),
        ..SearchPlan::new(&source.run.name, options)
    };
    // Before the model, which may take minutes to load.
    plan.split(&source)?;
    let mut scorer = prmscope_model::open(&model, control)?;
    plan.confirming = args.confirming(model, &scorer.info().identity)?;
    let Searched { archive, scored, elapsed, model_time } =
        search::to_file(&source, plan, scorer.as_mut(), &output, &invocation, control)?;
    say(format!(
        "scored {} in {:.1} s, {} of it in the model",
        counted(scored, "candidate"),
        elapsed.as_secs_f64(),
        percent(model_time.div_duration_f64(elapsed))
    ));
    let grading = Grading::for_run(&archive, None, args.flags.cut.value, None)?;
    let view = View::whole(archive, grading);
    if args.json.is_wanted {
        return print_json(&json::report(&view, &Settings::default(), true));
    }
    if let Some(page) = pages::certificate(&view, &Settings::default()) {
        summarise(&page, &output)?;
    }
    Ok(())
}
