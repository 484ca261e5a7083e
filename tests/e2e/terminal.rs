//! Typing into the binary in a pseudo-terminal, and reading its screen.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::{BINARY, Sandbox};

/// Long enough for the first test to download the starter.
const PATIENCE: Duration = Duration::from_secs(240);
pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
pub const DOWN: &str = "\x1b[B";
pub const LEFT: &str = "\x1b[D";
pub const BACKSPACE: &str = "\x7f";

struct Seen {
    parser: vt100::Parser,
    bytes: Vec<u8>,
    last: Instant,
    is_closed: bool,
    /// The reader is to let go of the terminal after its next read.
    is_closing: bool,
}

pub struct Terminal {
    seen: Arc<Mutex<Seen>>,
    master: Box<dyn MasterPty + Send>,
    writer: Box<dyn Write + Send>,
    child: Program,
    /// The line discipline before the program started.
    settings: String,
}

/// Started by its bare name. The program repeats that name in its advice, where the checkout's path would decide
/// at which word a line wraps.
fn as_installed() -> CommandBuilder {
    let usual = std::env::var_os("PATH").unwrap_or_default();
    let own = Path::new(BINARY).parent().unwrap().to_owned();
    let folders = std::iter::once(own).chain(std::env::split_paths(&usual));
    let mut command = CommandBuilder::new("prmscope");
    command.env("PATH", std::env::join_paths(folders).unwrap());
    command
}

impl Terminal {
    pub fn open(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        Self::open_with(sandbox, (80, 24), &[], arguments)
    }

    pub fn open_with(
        sandbox: &Sandbox,
        (cols, rows): (u16, u16),
        variables: &[(&str, &str)],
        arguments: &[&str],
    ) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = as_installed();
        command.args(arguments);
        command.cwd(sandbox.folder());
        command.env_remove("NO_COLOR");
        // Nothing here would answer a question about the background colour.
        command.args(
            ["--theme", "dark"].iter().filter(|_| variables.iter().all(|(name, _)| *name != "NO_COLOR")),
        );
        sandbox.environment().iter().for_each(|(name, value)| command.env(name, value));
        [("TERM", "xterm-256color"), ("COLORTERM", "truecolor")]
            .iter()
            .chain(variables)
            .for_each(|(name, value)| command.env(name, value));
        let settings = format!("{:?}", pair.master.get_termios());
        let child = Program(pair.slave.spawn_command(command).unwrap());
        let seen = Arc::new(Mutex::new(Seen {
            parser: vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0),
            bytes: Vec::new(),
            last: Instant::now(),
            is_closed: false,
            is_closing: false,
        }));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&seen));
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(read @ 1..) = reader.read(&mut buffer) {
                let mut seen = shared.lock().unwrap();
                seen.parser.process(&buffer[..read]);
                seen.bytes.extend(&buffer[..read]);
                seen.last = Instant::now();
                if seen.is_closing {
                    break;
                }
            }
            drop(reader);
            shared.lock().unwrap().is_closed = true;
        });
        Self { seen, writer: pair.master.take_writer().unwrap(), master: pair.master, child, settings }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.writer.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for `text` afterwards, or the next key could be read as part of an escape sequence.
    #[track_caller]
    pub fn escape_to(&mut self, text: &str) -> &mut Self {
        let before = self.text();
        self.press(ESC).until(text, |screen| screen != before && screen.contains(text))
    }

    pub fn text(&self) -> String {
        let seen = self.seen.lock().unwrap();
        let screen = seen.parser.screen();
        screen.rows(0, screen.size().1.get()).map(|row| row.trim_end().to_owned() + "\n").collect()
    }

    pub fn screen<T>(&self, look: impl FnOnce(&vt100::Screen) -> T) -> T {
        look(self.seen.lock().unwrap().parser.screen())
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into_owned()
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        let start = Instant::now();
        loop {
            let is_closed = self.seen.lock().unwrap().is_closed;
            if holds(&self.text()) {
                return self;
            }
            assert!(
                start.elapsed() < PATIENCE && !is_closed,
                "waited in vain for `{what}`:\n{}",
                self.text()
            );
            std::thread::sleep(Duration::from_millis(3));
        }
    }

    #[track_caller]
    pub fn wait(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen| screen.contains(text))
    }

    /// The screen once it shows `text`, nothing is being worked out, and the frame is complete.
    #[track_caller]
    pub fn settled(&mut self, text: &str) -> String {
        let seen = Arc::clone(&self.seen);
        let is_busy = |screen: &str| {
            ["scoring…", "loading…", "saving…", "Working it out", "Looking for"]
                .iter()
                .any(|word| screen.contains(word))
        };
        let is_still = || seen.lock().unwrap().last.elapsed() > Duration::from_millis(150);
        self.until(text, |screen| screen.contains(text) && !is_busy(screen) && is_still()).text()
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.seen
            .lock()
            .unwrap()
            .parser
            .screen_mut()
            .set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    pub fn signal(&mut self, name: &str) -> &mut Self {
        let kill = format!("kill -{name} {}", self.child.0.process_id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self
    }

    /// The exit status, once all output has been read.
    pub fn end(&mut self) -> u32 {
        let seen = Arc::clone(&self.seen);
        self.until("the end", |_| seen.lock().unwrap().is_closed);
        self.child.0.wait().unwrap().exit_code()
    }

    /// As when its window is closed: the program gets a hang-up, and can write no more. Returns the exit status.
    pub fn close(mut self) -> u32 {
        let seen = Arc::clone(&self.seen);
        seen.lock().unwrap().is_closing = true;
        // A redraw wakes the reader.
        self.resize(90, 28).until("the reader's end", |_| seen.lock().unwrap().is_closed);
        let Self { master, writer, mut child, .. } = self;
        drop((writer, master));
        child.0.wait().unwrap().exit_code()
    }

    pub fn is_restored(&self) -> bool {
        let is_plain = |screen: &vt100::Screen| {
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && !screen.bracketed_paste()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        };
        self.screen(is_plain) && format!("{:?}", self.master.get_termios()) == self.settings
    }
}

/// Ended with the test that started it.
struct Program(Box<dyn Child + Send + Sync>);

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.0.kill();
    }
}
