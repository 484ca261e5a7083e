//! Taking the terminal over and handing it back, however the program ends.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Hands the terminal back when dropped, or when this thread panics.
pub struct Guard(());

impl Guard {
    pub fn take(has_mouse: bool) -> Result<Self> {
        let (earlier, owner) = (std::panic::take_hook(), std::thread::current().id());
        std::panic::set_hook(Box::new(move |panic| {
            // A worker's panic comes back to the UI as an error, and must not scribble on it.
            if std::thread::current().id() == owner {
                hand_back();
                earlier(panic);
            }
        }));
        let guard = Self(());
        take(has_mouse).context("cannot use the terminal")?;
        Ok(guard)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        hand_back();
    }
}

fn take(has_mouse: bool) -> io::Result<()> {
    terminal::enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    execute!(io::stdout(), EnterAlternateScreen, terminal::Clear(terminal::ClearType::All))?;
    // Old Windows consoles have no bracketed paste, which is no reason to stop.
    let _ = execute!(io::stdout(), EnableBracketedPaste);
    capture_mouse(has_mouse)
}

/// Does all that it can: after a hang-up the writes fail.
fn hand_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = capture_mouse(false);
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

pub fn capture_mouse(is_on: bool) -> io::Result<()> {
    if !is_on {
        return execute!(io::stdout(), DisableMouseCapture);
    }
    execute!(io::stdout(), EnableMouseCapture)?;
    // Clicks and the wheel are enough; a report of every movement would keep an idle UI busy.
    io::stdout().write_all(if cfg!(unix) { b"\x1b[?1003l\x1b[?1002l\x1b[?1000h" } else { b"" })?;
    io::stdout().flush()
}

/// Through OSC 52, which also works over SSH.
pub fn copy(text: &str) -> io::Result<()> {
    execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
}

/// Lends the terminal to `work`.
pub fn lend<T>(has_mouse: bool, work: impl FnOnce() -> T) -> io::Result<T> {
    hand_back();
    let outcome = work();
    take(has_mouse).map(|()| outcome)
}

/// Returns when the shell continues the process.
pub fn suspend() {
    #[cfg(unix)]
    let _ = signal_hook::low_level::raise(signal_hook::consts::SIGTSTP);
}

/// The text goes through a file and never through a shell.
pub fn edit(text: &str) -> Result<String> {
    let chosen = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|command| !command.trim().is_empty()));
    let command = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.to_owned());
    let words = prmscope_core::text::command_words(&command);
    let (program, arguments) = words
        .as_deref()
        .and_then(<[String]>::split_first)
        .with_context(|| format!("$EDITOR cannot be read: {command}"))?;
    let path = tempfile::Builder::new().prefix("step-").suffix(".md").tempfile()?.into_temp_path();
    std::fs::write(&path, format!("{text}\n"))?;
    // Standard input may be the pipe that the run came through.
    let keyboard = std::fs::File::open("/dev/tty").map_or_else(|_| Stdio::inherit(), Stdio::from);
    let status = Command::new(program)
        .args(arguments)
        .arg(&path)
        .stdin(keyboard)
        .status()
        .with_context(|| format!("cannot run the editor {program}; set $EDITOR"))?;
    ensure!(status.success(), "{program} ended with {status}, so the step is unchanged");
    let edited = String::from_utf8(std::fs::read(&path)?).context("the editor did not save UTF-8")?;
    let edited = if text.contains('\r') { edited } else { edited.replace("\r\n", "\n") };
    Ok(edited.strip_suffix('\n').unwrap_or(&edited).to_owned())
}
