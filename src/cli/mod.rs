//! The command line: one file per subcommand.

mod console;
mod convert;
mod flags;
mod models;
mod score;
mod train;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::control::Control;
use crate::jobs::save::Output;
use crate::{jobs, net, text};
use flags::Shared;

/// How long a command has to keep its progress once it is asked to stop.
const GRACE: Duration = Duration::from_secs(3);

/// Explore where process reward models fail.
#[derive(Parser, Debug)]
#[command(name = "prmscope", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand, Debug)]
enum Command {
    /// Write any readable input as a chain file
    Convert(InOut),
    /// Add the live model's scores to every chain
    Score(score::Args),
    /// Fit a scoring head on a frozen backbone
    Train(train::Args),
    /// List the presets, or download, check or time a model
    Models(models::Args),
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

impl InOut {
    fn output(&self) -> Result<Output> {
        Output::new(&self.output, &self.paths)
    }
}

impl Command {
    fn run(&self, shared: &Shared, control: &Control) -> Result<()> {
        match self {
            Self::Convert(files) => convert::run(files, shared, control),
            Self::Score(args) => score::run(args, shared, control),
            Self::Models(args) => models::run(args, shared, control),
            Self::Train(args) => train::run(args, shared, control),
        }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let run = || -> Result<u8> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(async {
            match cli.command {
                Some(command) => run_command(command, cli.shared).await,
                None => Ok(0),
            }
        });
        // A job that is still waiting on a server must not hold up the exit.
        runtime.shutdown_background();
        outcome
    };
    let outcome = run();
    console::clear_progress();
    ExitCode::from(outcome.unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return 0;
        }
        console::say(format!("prmscope: {error:#}"));
        1
    }))
}

async fn run_command(command: Command, shared: Shared) -> Result<u8> {
    let termination = jobs::termination()?;
    let control = Control::new(console::show_progress);
    let mut job = std::pin::pin!(jobs::spawn(control.clone(), move |control| command.run(&shared, control)));
    tokio::select! {
        outcome = &mut job => outcome.map(|()| 0),
        status = termination => {
            control.cancel();
            let _ = tokio::time::timeout(GRACE, job).await;
            console::say("prmscope: interrupted");
            Ok(status)
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = |cause: &(dyn std::error::Error + 'static)| {
        cause
            .downcast_ref::<std::io::Error>()
            .map(std::io::Error::kind)
            .or_else(|| cause.downcast_ref::<serde_json::Error>()?.io_error_kind())
    };
    error.chain().any(|cause| kind(cause) == Some(std::io::ErrorKind::BrokenPipe))
        && !error.chain().any(|cause| cause.is::<ureq::Error>())
}

/// This command for a file's header. Results get shared, so it holds no credentials and no folders.
fn command_line() -> String {
    let shown =
        |argument: std::ffi::OsString| {
            let argument = argument.to_string_lossy();
            let path = Path::new(&*argument);
            let name = path.file_name().filter(|_| path.is_absolute() || path.starts_with(".."));
            text::shell_word(&name.map_or_else(
                || net::without_credentials(&argument),
                |name| name.to_string_lossy().into_owned(),
            ))
        };
    std::iter::once("prmscope".to_owned())
        .chain(std::env::args_os().skip(1).map(shown))
        .collect::<Vec<_>>()
        .join(" ")
}
