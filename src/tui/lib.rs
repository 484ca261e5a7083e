//! The terminal UI. One loop feeds events to `update`, carries out its effects, and draws the state.

pub mod app;
mod background;
mod command;
pub mod config;
mod dialog;
mod event;
mod heat;
mod jobs;
pub mod keys;
pub mod launch;
pub mod live;
pub mod notes;
pub mod places;
mod probes;
mod rescued;
pub mod reviewer;
mod screens;
pub mod shell;
pub mod tab;
mod terminal;
pub mod theme;
pub mod tour;
mod view;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, mpsc};
use std::task::Poll;
use std::time::{Duration, Instant};

use anyhow::Result;
use prmscope_core::control::Control;
use prmscope_core::text::visible;
use prmscope_workflow::jobs::{folders, origin, spawn, termination};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use app::App;
use event::Event;
use jobs::{Effect, Slot, Task, Ticket, Work};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);
/// A flood of input is answered with a frame after this many events.
const LONGEST_BATCH: usize = 256;
/// Input that follows other input within this time is handled before the next frame.
const BATCH_GAP: Duration = Duration::from_micros(100);
/// Enough for a whole frame to reach the terminal in one write.
const FRAME_BYTES: usize = 1 << 16;
/// A flood of replies holds up a key for no longer than this.
const LONGEST_REPLIES: Duration = Duration::from_millis(4);

/// What a shell expects of a Rust program that has panicked.
const PANICKED: u8 = 101;
/// What it expects of one whose terminal was closed.
const HUNG_UP: u8 = 129;

type Display = Terminal<CrosstermBackend<BufWriter<io::Stdout>>>;

fn new_display() -> io::Result<Display> {
    Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, io::stdout())))
}

/// Returns the exit status. `on_quit` sees the state in which the user left it.
pub async fn run(mut app: App, on_quit: impl FnOnce(&App) -> Result<()>) -> Result<u8> {
    // Never dropped: ratatui would then write to the terminal, and panic if that has been closed.
    let mut display = ManuallyDrop::new(new_display()?);
    let data = folders::data();
    if let Some(data) = data.as_deref().filter(|_| app.tour.is_none()) {
        for note in rescued::take_word(data) {
            app.shell.notes.add(note);
        }
    }
    let status = unless_it_panics(until_ended(&mut app, &mut display)).await.unwrap_or(Ok(PANICKED));
    // A signal, a panic or a lost terminal leaves nobody to ask about unsaved work, so it is kept.
    if !matches!(status, Ok(0)) {
        for outcome in app.rescue(data.as_ref().map(|data| data.join("recovered")).as_deref()) {
            if let Some(data) = &data {
                _ = rescued::leave_word(data, &visible(&outcome));
            }
            _ = writeln!(io::stderr(), "{}", visible(&outcome));
        }
    }
    let refusal = app.only_refusal().cloned();
    if matches!(status, Ok(0)) && refusal.is_none() {
        on_quit(&app)?;
    }
    // Freeing a large run chain by chain takes longer than ending the process.
    std::mem::forget(app);
    match (status, refusal) {
        (Ok(0), Some(refusal)) => Err(origin::error_of(refusal)),
        (status, _) => status,
    }
}

/// By the time that this gives `None`, the panic's message has been printed.
async fn unless_it_panics<T>(work: impl Future<Output = T>) -> Option<T> {
    let mut work = std::pin::pin!(work);
    std::future::poll_fn(|cx| match panic::catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(cx))) {
        Ok(progress) => progress.map(Some),
        Err(_) => Poll::Ready(None),
    })
    .await
}

/// The only way to test what a panic leaves behind: it comes once the screen shows the variable's text.
fn panic_if_a_test_asks(drawn: &Buffer) {
    if cfg!(debug_assertions)
        && let Ok(text) = std::env::var("PRMSCOPE_TEST_PANIC")
    {
        let screen: String = drawn.content.iter().map(|cell| cell.symbol()).collect();
        assert!(!screen.contains(&text), "a test asked for this panic");
    }
}

async fn until_ended(app: &mut App, display: &mut Display) -> Result<u8> {
    let mut termination = std::pin::pin!(termination()?);
    let _guard = terminal::Guard::take(app.shell.has_mouse)?;
    // A theme that the user names overrules NO_COLOR, and the mono theme sets no colour anyway.
    crossterm::style::force_color_output(true);
    let (sender, mut replies) = unbounded_channel();
    let (mut inputs, read_more) = read_input();
    let mut controls = BTreeMap::<Slot, Control>::new();
    let mut wants_input = true;
    app.settle();
    loop {
        while !app.shell.jobs.effects.is_empty() {
            for effect in std::mem::take(&mut app.shell.jobs.effects) {
                match effect {
                    Effect::Start { ticket, delay, work } => {
                        if let Some(older) = controls.insert(ticket.slot, start(ticket, delay, work, &sender))
                        {
                            older.cancel();
                        }
                    }
                    Effect::Cancel(slot) => {
                        if let Some(control) = controls.get(&slot) {
                            control.cancel();
                        }
                    }
                    Effect::Copy(text) => terminal::copy(&text)?,
                    Effect::CaptureMouse(is_on) => terminal::capture_mouse(is_on)?,
                    Effect::Suspend => {
                        terminal::lend(app.shell.has_mouse, terminal::suspend)?;
                        *display = new_display()?;
                    }
                    Effect::EditExternally(text) => {
                        app.update(Event::EditedExternally(terminal::lend(app.shell.has_mouse, || {
                            terminal::edit(&text)
                        })?));
                        *display = new_display()?;
                    }
                    Effect::Quit => return Ok(0),
                }
            }
        }
        let mut viewport = None;
        let drawn = display.draw(|frame| viewport = Some(view::draw(app, frame)))?;
        app.note_drawn(viewport.unwrap_or_default());
        panic_if_a_test_asks(drawn.buffer);
        if app.take_held_input() {
            continue;
        }
        if std::mem::take(&mut wants_input) {
            read_more.send(())?;
        }
        // The drawing may have left something to store.
        if !app.shell.jobs.effects.is_empty() {
            continue;
        }
        tokio::select! {
            status = &mut termination => return Ok(status),
            batch = inputs.recv() => {
                // The terminal has gone away.
                let Some(batch) = batch else { return Ok(HUNG_UP) };
                for input in batch {
                    app.update(Event::Input(input));
                }
                wants_input = true;
            }
            Some(reply) = replies.recv() => {
                app.update(reply);
                let start = Instant::now();
                while start.elapsed() < LONGEST_REPLIES && let Ok(reply) = replies.try_recv() {
                    app.update(reply);
                }
            }
        }
    }
}

/// The thread reads only when it is told to, so that it never competes with `$EDITOR` for keys.
fn read_input() -> (tokio::sync::mpsc::UnboundedReceiver<Vec<crossterm::event::Event>>, mpsc::Sender<()>) {
    let ((sender, batches), (read_more, told)) = (unbounded_channel(), mpsc::channel());
    std::thread::spawn(move || -> Result<()> {
        for () in told {
            let mut batch = vec![crossterm::event::read()?];
            while batch.len() < LONGEST_BATCH && crossterm::event::poll(BATCH_GAP)? {
                batch.push(crossterm::event::read()?);
            }
            sender.send(batch)?;
        }
        Ok(())
    });
    (batches, read_more)
}

/// A send fails only once the UI has ended, when nobody is left to tell.
fn start(ticket: Ticket, delay: Duration, work: Work, sender: &UnboundedSender<Event>) -> Control {
    let [progress_sender, note_sender, partial_sender, sender] = [(); 4].map(|()| sender.clone());
    let last_told = Mutex::new(None::<Instant>);
    let control = Control::new(move |progress| {
        let Ok(mut last) = last_told.lock() else { return };
        let is_new_stage = progress.total == 0;
        if is_new_stage || last.is_none_or(|last| last.elapsed() >= PROGRESS_INTERVAL) {
            *last = Some(Instant::now());
            _ = progress_sender.send(Event::Progress(ticket, progress));
        }
    })
    .with_notes(move |note| _ = note_sender.send(Event::Note(note)));
    let task = Task {
        control: control.clone(),
        send: Arc::new(move |reply| _ = partial_sender.send(Event::Partial(ticket, reply))),
    };
    tokio::spawn(async move {
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let outcome = spawn(task.control.clone(), move |control| {
            control.check()?;
            ticket.slot.run(|| work(&task))
        })
        .await;
        _ = sender.send(Event::Finished(ticket, outcome));
    });
    control
}

#[cfg(test)]
mod tests;
