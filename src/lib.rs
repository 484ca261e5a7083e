//! prmscope explores where process reward models fail. This library is the `prmscope` program: its
//! commands, flags and files are the interface, and `docs/architecture.md` maps the modules.

mod analysis;
mod chain;
mod cli;
mod contain;
mod control;
mod discovery;
mod formats;
mod jobs;
mod net;
mod prm;
mod random;
#[cfg(test)]
mod real_data;
mod report;
mod review;
mod scorer;
mod storage;
mod stress;
mod text;
mod train;
mod tui;
mod verify;
mod workflow;
mod workspace;

/// Runs the program with the arguments of this process.
pub fn run() -> std::process::ExitCode {
    cli::main()
}
