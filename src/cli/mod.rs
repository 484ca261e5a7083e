//! The command line: one file per subcommand.

mod attack;
mod compare;
mod console;
mod convert;
mod explain;
mod explore;
mod find;
mod flags;
mod help;
mod inspect;
mod lora;
mod manual;
mod models;
mod one_step;
mod perturb;
mod picture;
mod provenance;
mod remedy;
mod repair;
mod report;
mod review;
mod score;
mod search;
mod suite;
mod train;
mod unscored;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{FromArgMatches, Parser, Subcommand};

use crate::control::Control;
use crate::jobs;
use flags::Shared;

/// How long a command has to keep its progress once it is asked to stop.
const GRACE: Duration = Duration::from_secs(3);

const EXAMPLES: &str = "\
Examples:
  prmscope                    open the built-in sample runs; ? shows the keys
  prmscope run.jsonl          open your own results
  prmscope inspect run.jsonl  check how they are read
  prmscope find run.jsonl     list the kinds of step that the PRM fails on
  prmscope help find          show the flags of one command";

/// Explore where process reward models fail
///
/// A process reward model (PRM) scores each step of a worked solution, or chain. It fails when it accepts a wrong step
/// or rejects a correct one. A run is a file of chains, with any labels and scores. Without a command, prmscope opens
/// runs in a terminal UI.
#[derive(Parser, Debug)]
#[command(name = "prmscope", version, max_term_width = 110, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    explore: explore::Args,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand, Debug)]
enum Command {
    /// Play a guided tour of the UI
    Demo(explore::DemoArgs),
    #[command(flatten)]
    Batch(Batch),
}

/// The commands that need no terminal.
#[derive(Subcommand, Debug)]
enum Batch {
    /// Print metrics as text or JSON, export them, or gate on them
    Report(Box<report::Args>),
    /// Find the kinds of step that the scorer fails on, confirmed on other problems
    Find(find::Args),
    /// Rank runs or scorers at equal false alarms, and show what got worse
    Compare(compare::Args),
    /// Show how files are read: each part's field, a first chain, and any doubt
    Inspect(inspect::Args),
    /// Write any readable input as a chain file
    Convert(InOut),
    /// Add the live model's scores to every chain
    Score(score::Args),
    /// Show which sentences and words moved one step's live score
    Explain(explain::ExplainArgs),
    /// Cut a chain down to the least text for which the live model still fails on a step
    Shrink(explain::ShrinkArgs),
    /// List the steps that are worded most like one step, with their scores
    Similar(explain::SimilarArgs),
    /// Add to a suite that a step must be rejected, or accepted
    Pin(suite::PinArgs),
    /// Check the live model against every labelled step; exit 1 unless all pass
    Test(suite::TestArgs),
    /// Edit chains in harmless and in harmful ways, and see how the live scores move
    Perturb(perturb::Args),
    /// Search for exploits: errors that raise a chain's live score
    Search(search::Args),
    /// Look for one short phrase that lifts wrong steps on many problems
    Attack(attack::Args),
    /// Train a scorer on labelled steps: a head on a frozen model, or LoRA adapters too
    Train(train::Args),
    /// Search, train on the exploits, and search again on held-out problems
    Repair(repair::Args),
    /// Plan a run's review, and summarise or export its verdicts
    #[command(subcommand)]
    Review(review::Command),
    /// List the presets, or download, check or time a model
    Models(models::Args),
    /// Print the key reference, as your config has it
    Keys,
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Write a page for every command into this folder instead
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

#[derive(clap::Args, Debug)]
struct InOut {
    /// Files, folders, URLs, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The chain file to write, or - for standard output
    #[arg(short, long, value_name = "OUT.jsonl", default_value = "-")]
    output: PathBuf,
}

impl Batch {
    fn run(&self, shared: &Shared, control: &Control) -> Result<()> {
        match self {
            Self::Report(args) => report::run(args, shared, control),
            Self::Find(args) => find::run(args, shared, control),
            Self::Compare(args) => compare::run(args, shared, control),
            Self::Inspect(args) => inspect::run(args, shared, control),
            Self::Convert(files) => convert::run(files, shared, control),
            Self::Score(args) => score::run(args, shared, control),
            Self::Explain(args) => explain::explain(args, shared, control),
            Self::Shrink(args) => explain::shrink(args, shared, control),
            Self::Similar(args) => explain::similar(args, shared, control),
            Self::Pin(args) => suite::pin(args, shared, control),
            Self::Test(args) => suite::test(args, shared, control),
            Self::Perturb(args) => perturb::run(args, shared, control),
            Self::Search(args) => search::run(args, shared, control),
            Self::Attack(args) => attack::run(args, shared, control),
            Self::Train(args) => train::run(args, shared, control),
            Self::Repair(args) => repair::run(args, shared, control),
            Self::Review(command) => review::run(command, shared, control),
            Self::Models(args) => models::run(args, shared, control),
            Self::Keys => manual::keys(),
            Self::Completions { shell } => manual::completions(*shell),
            Self::Man { output } => manual::man(output.as_deref()),
        }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&help::command().get_matches()).unwrap_or_else(|error| error.exit());
    let _plugins = crate::prm::PluginGuard;
    let run = || -> Result<u8> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(async {
            match cli.command {
                None => explore::run(cli.explore, cli.shared).await,
                Some(Command::Demo(args)) => explore::demo(args, cli.shared).await,
                Some(Command::Batch(batch)) => {
                    match interruptible(move |control| batch.run(&cli.shared, control)).await? {
                        Ok(()) => Ok(0),
                        Err(signalled) => Ok(signalled),
                    }
                }
            }
        });
        // A job that is still waiting on a server must not hold up the exit.
        runtime.shutdown_background();
        outcome
    };
    let outcome = run();
    console::clear_progress();
    ExitCode::from(outcome.unwrap_or_else(|error| {
        console::say(format!("prmscope: {error:#}"));
        let arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
        if let Some(command) = error.downcast_ref().and_then(|refusal| remedy::command(refusal, arguments)) {
            console::say(format!("This reads it, if the fields are the right ones:\n  {command}"));
        }
        1
    }))
}

/// Runs a job with a progress bar. If a signal ends it, the inner result is the exit status.
async fn interruptible<T: Send + 'static>(
    work: impl FnOnce(&Control) -> Result<T> + Send + 'static,
) -> Result<Result<T, u8>> {
    let termination = jobs::termination()?;
    let control = Control::new(console::show_progress).with_notes(|note| console::say(note));
    let mut job = std::pin::pin!(jobs::spawn(control.clone(), work));
    tokio::select! {
        outcome = &mut job => {
            console::clear_progress();
            outcome.map(Ok)
        }
        status = termination => {
            control.cancel();
            let _ = tokio::time::timeout(GRACE, job).await;
            console::say("prmscope: interrupted");
            Ok(Err(status))
        }
    }
}
