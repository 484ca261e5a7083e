//! A plug-in's process, from its start until it and all that it started have ended.

use std::io::{Read, Write};
use std::process::{self, ChildStdout, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use prmscope_core::text::one_line;

use super::command::PluginCommand;

/// How long it gets after the end of its input, and again after being asked to end.
const GRACE: Duration = Duration::from_secs(1);
const KEPT_LOG_BYTES: usize = 8 << 10;
const SHOWN_LOG_LINES: usize = 12;

/// The program leaves without waiting for its jobs, so the scorers that they hold are never dropped.
static RUNNING: Mutex<Vec<Arc<Child>>> = Mutex::new(Vec::new());

/// Ends every plug-in when it is dropped.
pub struct PluginGuard;

impl Drop for PluginGuard {
    fn drop(&mut self) {
        let running = lock(&RUNNING).clone();
        for child in running {
            child.end();
        }
    }
}

pub struct Child {
    /// `None` once it has ended.
    process: Mutex<Option<process::Child>>,
    /// Written by a thread, so that a plug-in that does not read blocks nobody.
    input: Mutex<Option<Sender<String>>>,
    /// The end of its standard error.
    log: Arc<Mutex<Vec<u8>>>,
    log_closed: Mutex<Receiver<()>>,
}

impl Child {
    pub fn start(command: &PluginCommand) -> Result<(Arc<Self>, ChildStdout)> {
        let mut builder = process::Command::new(&command.program);
        builder.args(&command.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Its own group lets us end what a wrapper started, and keeps the terminal's Ctrl-C for us.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut builder, 0);
        let mut process = builder.spawn().with_context(|| {
            let hint = if command.program.contains(['~', '$', '=']) { " (no shell expands it)" } else { "" };
            // Whoever expects a shell may have put `KEY=secret` first.
            let program = command.program.split_inclusive('=').next().unwrap_or_default();
            format!("cannot start `{program}`{hint}")
        })?;
        let pipes = (process.stdin.take(), process.stdout.take(), process.stderr.take());
        let ((input, lines), (log_open, log_closed)) = (mpsc::channel::<String>(), mpsc::channel());
        let child = Arc::new(Self {
            process: Mutex::new(Some(process)),
            input: Mutex::new(Some(input)),
            log: Arc::default(),
            log_closed: Mutex::new(log_closed),
        });
        lock(&RUNNING).push(Arc::clone(&child));

        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else { anyhow::bail!("it has no pipes") };
        // A failed write shows as the end of its output, or as its silence.
        thread::Builder::new()
            .spawn(move || lines.iter().try_for_each(|line| stdin.write_all(line.as_bytes())))?;
        let log = Arc::clone(&child.log);
        thread::Builder::new().spawn(move || {
            keep_the_end(stderr, &log);
            drop(log_open);
        })?;
        Ok((child, stdout))
    }

    pub fn send(&self, line: String) {
        if let Some(input) = &*lock(&self.input) {
            _ = input.send(line);
        }
    }

    /// Closes its input, then asks, then insists. Returns its status if the first was enough.
    pub fn end(self: &Arc<Self>) -> Option<ExitStatus> {
        *lock(&self.input) = None;
        // Held throughout, so that a second caller waits for the end too.
        let mut slot = lock(&self.process);
        let mut process = slot.take()?;
        let status = wait_briefly(&mut process);
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let group = Pid::from_child(&process);
            if status.is_none() {
                _ = kill_process_group(group, Signal::TERM);
                wait_briefly(&mut process);
            }
            _ = kill_process_group(group, Signal::KILL);
        }
        _ = process.kill();
        wait_briefly(&mut process);
        lock(&RUNNING).retain(|other| !Arc::ptr_eq(other, self));
        status
    }

    /// The last lines of its standard error, once it has ended.
    pub fn last_words(&self) -> Vec<String> {
        _ = lock(&self.log_closed).recv_timeout(GRACE);
        let log = String::from_utf8_lossy(&lock(&self.log)).into_owned();
        // A progress bar draws itself again after each carriage return.
        let drawn = log.lines().filter_map(|line| line.rsplit('\r').find(|part| !part.trim().is_empty()));
        let lines: Vec<String> = drawn.map(|line| one_line(line, 300)).collect();
        lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..].to_vec()
    }
}

fn keep_the_end(mut stream: impl Read, log: &Mutex<Vec<u8>>) {
    let mut buffer = [0; KEPT_LOG_BYTES];
    while let Ok(read @ 1..) = stream.read(&mut buffer) {
        let mut log = lock(log);
        log.extend(&buffer[..read]);
        let excess = log.len().saturating_sub(KEPT_LOG_BYTES);
        log.drain(..excess);
    }
}

fn wait_briefly(process: &mut process::Child) -> Option<ExitStatus> {
    let start = Instant::now();
    loop {
        match process.try_wait() {
            Ok(None) if start.elapsed() < GRACE => thread::sleep(Duration::from_millis(2)),
            outcome => return outcome.ok().flatten(),
        }
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
