//! What `update` asks the outside world to do, and which of those jobs it still waits for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use prmscope_core::control::{Control, Progress};

use super::event::Reply;
use super::tab::TabId;

/// At most one job runs in each slot: a newer one cancels the older, whose late replies are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Model,
    /// Scoring a run, or searching.
    Background,
    Open,
    Export,
    Live,
    /// Explaining or shrinking the chain on screen.
    Probe,
    Store,
    /// Adding to the list of what the user has seen with scores.
    Seen,
    /// Short work that a key needs. Later keys wait for it, as they may be meant for what it opens.
    Answer,
    /// Longer work for a key, during which the user goes on.
    Lookup,
    Figures(TabId),
    /// The contents of the screen at this depth of a tab.
    Screen(TabId, usize),
    /// The top finding beside the grid.
    Headline(TabId),
    Pins(TabId),
    Follow(TabId),
    Reload(TabId),
    /// Reading the file again, on request or with other fields.
    Reread(TabId),
    Tour,
}

impl Slot {
    /// A pool of threads takes its work in turn. In a shared one, whatever a key needs would queue behind a page that is
    /// still being made for the key before, so each job that passes over a run has its own.
    pub fn run<T: Send>(self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let (threads, can_wait) = match self {
            Self::Answer | Self::Figures(_) => (0, false),
            Self::Open | Self::Export | Self::Lookup | Self::Screen(..) => (0, true),
            Self::Follow(_) | Self::Reload(_) | Self::Reread(_) => (0, true),
            Self::Headline(_) => (1, true),
            _ => return work(),
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        pool.start_handler(move |_| give_way(can_wait)).build()?.install(work)
    }
}

/// Only Linux has a priority for each thread.
fn give_way(can_wait: bool) {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(if can_wait { 15 } else { 5 });
    #[cfg(not(target_os = "linux"))]
    let _ = can_wait;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub slot: Slot,
    pub number: u64,
}

/// What a job is given: its control, and a way to reply before it is finished.
pub struct Task {
    pub control: Control,
    pub send: Arc<dyn Fn(Reply) + Send + Sync>,
}

impl Task {
    pub fn tell(&self, reply: Reply) {
        (self.send)(reply);
    }
}

pub type Work = Box<dyn FnOnce(&Task) -> Result<Reply> + Send>;

pub enum Effect {
    Start { ticket: Ticket, delay: Duration, work: Work },
    Cancel(Slot),
    Copy(String),
    CaptureMouse(bool),
    EditExternally(String),
    Suspend,
    Quit,
}

struct Running {
    number: u64,
    progress: Option<Progress>,
}

#[derive(Default)]
pub struct Jobs {
    pub effects: Vec<Effect>,
    running: BTreeMap<Slot, Running>,
    tickets: u64,
}

impl Jobs {
    pub fn start(&mut self, slot: Slot, work: impl FnOnce(&Task) -> Result<Reply> + Send + 'static) {
        self.start_after(slot, Duration::ZERO, work);
    }

    pub fn start_after(
        &mut self,
        slot: Slot,
        delay: Duration,
        work: impl FnOnce(&Task) -> Result<Reply> + Send + 'static,
    ) {
        self.tickets += 1;
        self.running.insert(slot, Running { number: self.tickets, progress: None });
        let ticket = Ticket { slot, number: self.tickets };
        self.effects.push(Effect::Start { ticket, delay, work: Box::new(work) });
    }

    /// The job still says what it has finished.
    pub fn stop(&mut self, slot: Slot) {
        self.effects.push(Effect::Cancel(slot));
    }

    /// Nothing more will be heard of the slot's job.
    pub fn abandon(&mut self, slot: Slot) {
        if self.running.remove(&slot).is_some() {
            self.stop(slot);
        }
    }

    pub fn is_running(&self, slot: Slot) -> bool {
        self.running.contains_key(&slot)
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.running.keys().copied()
    }

    pub fn progress(&self) -> impl Iterator<Item = (Slot, &Progress)> {
        self.running.iter().filter_map(|(slot, job)| Some((*slot, job.progress.as_ref()?)))
    }

    pub fn is_current(&self, ticket: Ticket) -> bool {
        self.running.get(&ticket.slot).is_some_and(|running| running.number == ticket.number)
    }

    pub fn note_progress(&mut self, ticket: Ticket, progress: Progress) {
        if let Some(running) = self.running.get_mut(&ticket.slot)
            && running.number == ticket.number
        {
            running.progress = Some(progress);
        }
    }

    /// Returns whether anybody still waited for it.
    pub fn finish(&mut self, ticket: Ticket) -> bool {
        self.is_current(ticket) && self.running.remove(&ticket.slot).is_some()
    }
}
