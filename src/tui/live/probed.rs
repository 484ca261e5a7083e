//! The explanation of a score, which holds only for the text that it was worked out on.

use super::{Live, Wanted};
use crate::chain::ChainText;
use crate::tui::jobs::{Jobs, Slot};
use crate::workflow::explain::Explanation;

pub struct Explained {
    pub fingerprint: String,
    pub step: usize,
    pub explanation: Explanation,
    pub is_complete: bool,
}

impl Live {
    pub fn explained(&self, text: ChainText<'_>) -> Option<&Explained> {
        self.explained.as_ref().filter(|explained| explained.fingerprint == text.fingerprint())
    }

    pub fn begin_probe(&mut self, text: ChainText<'_>) {
        (self.probed, self.explained) = (text.fingerprint(), None);
    }

    pub fn end_probe(&mut self, jobs: &mut Jobs) {
        self.explained = None;
        jobs.abandon(Slot::Probe);
    }

    /// Work on a text ends once the user leaves it or begins to change it.
    pub fn keep_probe_to(&self, wanted: Option<&Wanted<'_>>, jobs: &mut Jobs) {
        let is_it =
            |wanted: &Wanted<'_>| wanted.typing_at.is_none() && wanted.text.fingerprint() == self.probed;
        if jobs.is_running(Slot::Probe) && !wanted.is_some_and(is_it) {
            jobs.abandon(Slot::Probe);
        }
    }
}
