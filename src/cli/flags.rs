//! The groups of flags that several commands take. Each command flattens into its `Args` those that it uses.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use clap::builder::{PathBufValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use prmscope_analysis::filter::Filter;
use prmscope_analysis::{Grading, View};
use prmscope_core::chain::{Aggregation, JudgeMode, Run, unescaped};
use prmscope_core::text::encoding::{Encoding, encoding_named};
use prmscope_formats::{JqFilter, Mapping, ReadOptions, StatedScale};
use prmscope_model::{Device, Family, JudgeOptions, ModelOptions, Precision, WeightCache};
use prmscope_workflow::Invocation;
use prmscope_workflow::jobs::{choices, folders};
use strum::{EnumMessage, VariantArray};

use super::console::open_for_figures;

pub const SCORES: &str = "Choosing scores and chains";
const FILES: &str = "Reading files";
const MODEL: &str = "The live model";
const SERVER: &str = "A server or a plug-in as the live model";
const JUDGE: &str = "A chat model as judge (--family judge)";

#[derive(Args, Clone, Copy, Debug)]
pub struct Seed {
    /// Decides every random choice
    #[arg(id = "seed", long = "seed", value_name = "SEED", help_heading = None::<&str>, default_value_t = 0)]
    pub value: u64,
}

#[derive(Args, Clone, Copy, Debug)]
pub struct Cut {
    /// A step is accepted when its score is at least this
    #[arg(id = "cut", long = "cut", value_name = "CUT", default_value_t = 0.5, value_parser = finite, allow_negative_numbers = true, help_heading = SCORES)]
    pub value: f64,
}

/// How to read runs, and which of their scores and chains to look at.
#[derive(Args, Clone, Debug)]
pub struct ViewFlags {
    /// The recorded scorer to look at [default: the first]
    #[arg(long, value_name = "NAME", help_heading = SCORES)]
    pub scorer: Option<String>,
    #[command(flatten)]
    pub cut: Cut,
    /// How step scores become a chain's score [default: min, or an archive's own]
    #[arg(long, value_parser = one_of::<Aggregation>(), help_heading = SCORES)]
    pub agg: Option<Aggregation>,
    /// Keep only matching chains, as in 'split=gsm8k steps>8 min>0.9 "discount"'
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true, help_heading = SCORES)]
    pub filter: Option<String>,
    #[command(flatten)]
    pub read: ReadFlags,
}

impl ViewFlags {
    pub fn read_options(&self) -> ReadOptions {
        self.read.options_under(self.cut)
    }

    /// The run through `--scorer`, `--cut`, `--agg` and `--filter`.
    pub fn view(&self, run: Run) -> Result<View> {
        let grading = Grading::for_run(&run, self.scorer.as_deref(), self.cut.value, self.agg)?;
        let query = self.filter.as_deref().unwrap_or_default();
        if let Ok(filter) = Filter::parse(query, &run)
            && !filter.reads_verdicts()
        {
            return Ok(filter.narrow(&View::whole(run, grading)));
        }
        // The review has the verdicts, and the fields that a chat model was asked for in the UI.
        let (run, verdicts) = open_for_figures(run).into_parts();
        let filter = Filter::parse(query, &run).context("--filter")?;
        Ok(filter.narrow(&View { verdicts: verdicts.into(), ..View::whole(run, grading) }))
    }
}

#[derive(Args, Clone, Debug)]
pub struct ReadFlags {
    /// Read only the first N chains of each input
    #[arg(long, value_name = "N", help_heading = FILES)]
    limit: Option<usize>,
    /// Fail on a bad record instead of skipping it
    #[arg(long, help_heading = FILES)]
    strict: bool,
    /// A jq filter that makes chains of each record, as in '{problem: .q, steps: .lines, scores: .p}'
    #[arg(long, value_name = "FILTER", allow_hyphen_values = true, value_parser = JqFilter::new, help_heading = FILES)]
    jq: Option<JqFilter>,
    /// The same, with the filter in a file
    #[arg(long, value_name = "FILE", conflicts_with = "jq", value_parser = PathBufValueParser::new().try_map(|path| JqFilter::from_file(&path)), help_heading = FILES)]
    jq_file: Option<JqFilter>,
    /// Which field holds a part of the chain, as in steps=output.lines or FILE:label=gold; may be repeated
    #[arg(long, value_name = "PART=FIELD", help_heading = FILES)]
    map: Vec<Mapping>,
    /// The number of the first step in a first-error label [default: 0]
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u8).range(0..=1), help_heading = FILES)]
    label_base: Option<u8>,
    /// Where labels hold both 0 and -1, the one that marks a wrong step; the other is no label
    #[arg(long, value_name = "0|-1", allow_negative_numbers = true, value_parser = clap::value_parser!(i8).range(-1..=0), help_heading = FILES)]
    wrong_label: Option<i8>,
    /// The recorded scores are logits; read them as probabilities
    #[arg(long, help_heading = FILES)]
    logits: bool,
    /// Leave scores outside 0 to 1 as they are [default: only with a --cut outside that range]
    #[arg(long, conflicts_with = "logits", help_heading = FILES)]
    raw_scores: bool,
    /// What a scorer's numbers are: probability, logit, log-probability, error-probability or raw; may be repeated
    #[arg(long, value_name = "[SCORER=]SCALE", help_heading = FILES)]
    scale: Vec<StatedScale>,
    /// Where to cut steps that come as one text; \n is a line feed [default: where the counts agree]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new(), help_heading = FILES)]
    step_separator: Option<String>,
    /// For text that is neither UTF-8 nor marked by a byte-order mark, as in gb18030 or windows-1252
    #[arg(long, value_name = "NAME", value_parser = encoding_named, help_heading = FILES)]
    encoding: Option<&'static Encoding>,
    /// How many measures a row of a pymap_elites archive has
    #[arg(long, value_name = "N", help_heading = FILES)]
    measures: Option<NonZeroUsize>,
    /// An archive's bins per axis, as in 10,6
    #[arg(long, value_parser = dims, help_heading = FILES)]
    dims: Option<std::vec::Vec<usize>>,
    /// An archive's range per axis, as in 0:1,2:32
    #[arg(long, value_parser = ranges, allow_hyphen_values = true, help_heading = FILES)]
    ranges: Option<std::vec::Vec<(f64, f64)>>,
}

impl ReadFlags {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            limit: self.limit,
            strict: self.strict,
            is_growing: false,
            leaves_text_above: None,
            followed: None,
            jq: self.jq.clone().or(self.jq_file.clone()),
            map: self.map.clone(),
            label_base: self.label_base,
            wrong_label: self.wrong_label,
            logits: self.logits,
            raw_scores: self.raw_scores,
            scales: self.scale.clone(),
            cut: None,
            step_separator: self.step_separator.as_deref().map(unescaped),
            encoding: self.encoding,
            measures: self.measures.map(NonZeroUsize::get),
            dims: self.dims.clone().unwrap_or_default(),
            ranges: self.ranges.clone().unwrap_or_default(),
            choices_file: choices::usual_file(),
            filters_file: prmscope_workflow::jobs::saved_filters::usual_file(),
            chosen: None,
            streams: None,
        }
    }

    /// A cut that is no probability is meant for the scores as they are.
    pub fn options_under(&self, cut: Cut) -> ReadOptions {
        let is_probability = cut.value > 0.0 && cut.value < 1.0;
        let raw_scores = self.raw_scores || !self.logits && !is_probability;
        ReadOptions { raw_scores, cut: Some(cut.value), ..self.options() }
    }
}

/// Any kind of live model.
#[derive(Args, Clone, Debug)]
pub struct ModelFlags {
    #[command(flatten)]
    local: LocalModelFlags,
    #[command(flatten)]
    remote: RemoteFlags,
    /// Score a step past the model's context with the problem and as many of the steps before it as fit
    #[arg(long, help_heading = MODEL)]
    window: bool,
}

impl ModelFlags {
    pub fn options(&self, seed: Seed) -> ModelOptions {
        ModelOptions { window: self.window, ..self.remote.added_to(self.local.options(), seed) }
    }
}

/// A live model that runs on this machine.
#[derive(Args, Clone, Debug)]
pub struct LocalModelFlags {
    /// The live model: a preset, a hub id, a folder, a server's URL, or exec:COMMAND for your own program
    #[arg(long, default_value = prmscope_model::STARTER, help_heading = MODEL)]
    pub model: String,
    #[command(flatten)]
    pub running: RunningFlags,
}

impl LocalModelFlags {
    pub fn options(&self) -> ModelOptions {
        self.running.options(&self.model)
    }
}

/// How to run a model, whichever flag or argument names it.
#[derive(Args, Clone, Debug)]
pub struct RunningFlags {
    /// The model's family, where its files cannot tell
    #[arg(long, value_parser = one_of::<Family>(), help_heading = MODEL)]
    family: Option<Family>,
    /// What follows each step for a TRL model; \n is a line feed
    #[arg(long, value_name = "TEXT", help_heading = MODEL)]
    separator: Option<String>,
    /// The arithmetic of the model
    #[arg(
        long,
        value_parser = one_of::<Precision>(),
        default_value = <&str>::from(Precision::default()),
        hide_possible_values = false,
        help_heading = MODEL
    )]
    precision: Precision,
    /// Where the model runs
    #[arg(long, value_parser = one_of::<Device>(), default_value = <&str>::from(Device::default()), help_heading = MODEL)]
    device: Device,
    /// Threads for the model [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = MODEL)]
    threads: Option<u16>,
    /// The disk space for packed weights, which make a model's next start quick
    #[arg(long, value_name = "GB", default_value = "30", value_parser = non_negative, help_heading = MODEL)]
    weight_cache: f64,
}

impl RunningFlags {
    pub fn options(&self, model: &str) -> ModelOptions {
        ModelOptions {
            model: model.to_owned(),
            family: self.family,
            separator: self.separator.as_deref().map(unescaped),
            precision: self.precision,
            device: self.device,
            threads: self.threads.map(usize::from),
            weight_cache: folders::cache().map(|cache| WeightCache {
                folder: cache.join("weights"),
                limit: (self.weight_cache * 1e9) as u64,
            }),
            ..ModelOptions::default()
        }
    }
}

/// For any server or plug-in that a command asks.
#[derive(Args, Clone, Debug)]
pub struct RequestFlags {
    /// The most requests in flight to a server
    #[arg(long, value_name = "N", default_value = "4", value_parser = clap::value_parser!(u16).range(1..=256), help_heading = SERVER)]
    concurrency: u16,
    /// Seconds to wait for a server or a plug-in
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = clap::value_parser!(u32).range(1..), help_heading = SERVER)]
    timeout: u32,
}

impl RequestFlags {
    pub fn options(&self) -> ModelOptions {
        let timeout = Duration::from_secs(self.timeout.into());
        ModelOptions { concurrency: self.concurrency.into(), timeout, ..ModelOptions::default() }
    }
}

/// For a model that is asked: a server, a plug-in or a judge.
#[derive(Args, Clone, Debug)]
pub struct RemoteFlags {
    #[command(flatten)]
    requests: RequestFlags,
    /// Another server of the same PRM, which shares the work; may be repeated
    #[arg(long, value_name = "URL", help_heading = SERVER)]
    replica: Vec<String>,
    /// Which of a server's models scores [default: its only one]
    #[arg(long, visible_alias = "judge-model", value_name = "NAME", help_heading = SERVER)]
    served_model: Option<String>,
    /// For a server that is sent token ids: the model's preset, hub id or folder [default: by its name]
    #[arg(long, value_name = "MODEL", help_heading = SERVER)]
    tokenizer: Option<String>,
    /// How a judge is asked [default: yes-no]
    #[arg(long, value_parser = one_of::<JudgeMode>(), value_name = "MODE", help_heading = JUDGE)]
    judge_mode: Option<JudgeMode>,
    /// A prompt of your own, with {problem} and {steps} in it
    #[arg(long, value_name = "FILE", help_heading = JUDGE)]
    judge_prompt: Option<PathBuf>,
    /// Sample a critic N times, and take the commonest verdict [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256), help_heading = JUDGE)]
    judge_votes: Option<u16>,
    /// The most tokens of a critic's reply, its thinking included [default: 8192]
    #[arg(long, value_name = "N", help_heading = JUDGE)]
    judge_tokens: Option<NonZeroUsize>,
    /// Neither read nor store a judge's replies on the disk
    #[arg(long, help_heading = JUDGE)]
    no_judge_cache: bool,
}

impl RemoteFlags {
    pub fn added_to(&self, local: ModelOptions, seed: Seed) -> ModelOptions {
        let ModelOptions { concurrency, timeout, .. } = self.requests.options();
        ModelOptions {
            concurrency,
            timeout,
            replicas: self.replica.clone(),
            served_model: self.served_model.clone(),
            tokenizer: self.tokenizer.clone(),
            judge: JudgeOptions {
                mode: self.judge_mode,
                prompt: self.judge_prompt.clone(),
                votes: self.judge_votes.map(usize::from),
                max_tokens: self.judge_tokens.map(NonZeroUsize::get),
                seed: seed.value,
                cache: folders::cache().filter(|_| !self.no_judge_cache).map(|cache| cache.join("replies")),
            },
            ..local
        }
    }
}

/// For the commands that go on from earlier work.
#[derive(Args, Debug)]
pub struct Restart {
    /// Drop earlier work in the output, instead of resuming it or refusing to replace it
    #[arg(long)]
    restart: bool,
}

impl Restart {
    pub fn invocation(&self, allowed_unscored: f64) -> Invocation {
        Invocation { command: super::provenance::command_line(), restart: self.restart, allowed_unscored }
    }
}

/// Takes the name of one of an enum's variants, whose doc comments are its help.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Into<&'static str> + Copy + Send + Sync,
{
    let described = |&variant: &T| {
        let value = PossibleValue::new(variant.into());
        match variant.get_documentation() {
            Some(help) => value.help(help),
            None => value,
        }
    };
    PossibleValuesParser::new(T::VARIANTS.iter().map(described)).try_map(|name| {
        T::VARIANTS.iter().copied().find(|&variant| variant.into() == name).ok_or("there is no such value")
    })
}

pub fn finite(text: &str) -> Result<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite()).context("expected a number")
}

pub fn non_negative(text: &str) -> Result<f64> {
    let number = finite(text)?;
    ensure!(number >= 0.0, "expected 0 or more");
    Ok(number)
}

pub fn share(text: &str) -> Result<f64> {
    let share = finite(text)?;
    ensure!(share > 0.0 && share < 1.0, "expected a number between 0 and 1");
    Ok(share)
}

fn dims(text: &str) -> Result<Vec<usize>> {
    let bins = |bins: &str| bins.trim().parse().map(NonZeroUsize::get);
    text.split([',', 'x', '×'])
        .map(bins)
        .collect::<Result<_, _>>()
        .context("expected positive whole numbers, as in 10,6")
}

/// Brackets and separators are free, so that Python's `[(0, 1), (2, 32)]` can be pasted.
fn ranges(text: &str) -> Result<Vec<(f64, f64)>> {
    let text = text.replace("..", ":");
    let ends = text
        .split(|c: char| ",:;()[] ".contains(c))
        .filter(|end| !end.is_empty())
        .map(finite)
        .collect::<Result<Vec<f64>>>()?;
    match ends.as_chunks() {
        (pairs, []) if !pairs.is_empty() && pairs.iter().all(|[low, high]| low < high) => {
            Ok(pairs.iter().map(|&pair| pair.into()).collect())
        }
        _ => bail!("expected a low and a higher end for each axis, as in 0:1,2:32"),
    }
}
