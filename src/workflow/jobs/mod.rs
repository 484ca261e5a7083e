//! Slow work as cancellable tokio tasks with progress. The command line and the terminal UI both use these.

mod asking;
pub mod choices;
pub mod folders;
pub mod load;
pub mod origin;
pub mod output_kind;
pub mod pins;
pub mod save;
pub mod saved_filters;

use anyhow::Result;
use prmscope_core::contain;
use prmscope_core::control::Control;

/// Runs `work` off the threads that drive events. A panic in it comes back as an error.
pub async fn spawn<T: Send + 'static>(
    control: Control,
    work: impl FnOnce(&Control) -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(move || contain::panics(|| work(&control))).await?
}

/// Resolves when the process is asked to end. The number is the exit status that a shell expects then.
pub fn termination() -> Result<impl Future<Output = u8>> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let (mut hang_up, mut interrupt, mut terminate) = (
            signal(SignalKind::hangup())?,
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        );
        Ok(async move {
            tokio::select! {
                _ = hang_up.recv() => 129,
                _ = interrupt.recv() => 130,
                _ = terminate.recv() => 143,
            }
        })
    }
    #[cfg(windows)]
    {
        use tokio::signal::windows::{ctrl_c, ctrl_close};
        let (mut closed, mut interrupt) = (ctrl_close()?, ctrl_c()?);
        Ok(async move {
            tokio::select! {
                _ = closed.recv() => 129,
                _ = interrupt.recv() => 130,
            }
        })
    }
}
