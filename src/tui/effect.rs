//! What `update` asks the outside world to do, and what comes back.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::state::App;
use crate::control::{Control, Progress};

/// At most one job runs in each slot: a newer one cancels the older, whose late replies are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Model,
    Background,
    Open,
    Export,
    Live,
    Store,
    Figures(usize),
    Page,
    Lookup,
    Follow(usize),
    Tour,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub slot: Slot,
    pub number: u64,
}

/// A job's result, as the change that it makes.
pub type Reply = Box<dyn FnOnce(&mut App) + Send>;

pub fn reply(change: impl FnOnce(&mut App) + Send + 'static) -> Result<Reply> {
    Ok(Box::new(change))
}

/// What a job is given: its control, and a way to reply before it is finished.
pub struct Task {
    pub control: Control,
    pub send: Arc<dyn Fn(Reply) + Send + Sync>,
}

impl Task {
    pub fn tell(&self, change: impl FnOnce(&mut App) + Send + 'static) {
        (self.send)(Box::new(change));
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

pub enum Event {
    Input(crossterm::event::Event),
    Progress(Ticket, Progress),
    Partial(Ticket, Reply),
    Finished(Ticket, Result<Reply>),
    EditedExternally(Result<String>),
}
