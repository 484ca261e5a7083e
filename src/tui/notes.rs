//! What jobs say along the way: a doubt about the model, a plug-in's complaint, a wait that a server asks for.

use prmscope_report::page::{Page, Tone};

/// Enough for any session that is not stuck in a loop.
const KEPT: usize = 50;

#[derive(Default)]
pub struct Notes {
    /// The latest is last.
    all: Vec<String>,
    unseen: usize,
    /// Those that tell of a failure on the text in Try.
    failures: Vec<String>,
}

impl Notes {
    pub fn add(&mut self, note: String) {
        let first_unseen = self.all.len() - self.unseen;
        if self.all[first_unseen..].contains(&note) {
            return;
        }
        self.all.retain(|earlier| *earlier != note);
        self.all.push(note);
        if self.all.len() > KEPT {
            self.all.remove(0);
        }
        self.unseen = (self.unseen + 1).min(KEPT);
    }

    /// It is shown until it is read, or until [`Self::put_failures_away`].
    pub fn add_failure(&mut self, note: String) {
        if !self.failures.contains(&note) {
            self.failures.push(note.clone());
        }
        self.add(note);
    }

    /// They count as seen, and can still be read.
    pub fn put_failures_away(&mut self) {
        let failures = std::mem::take(&mut self.failures);
        let unseen = self.all.split_off(self.all.len() - self.unseen);
        let (past, others): (Vec<_>, Vec<_>) = unseen.into_iter().partition(|note| failures.contains(note));
        self.unseen = others.len();
        self.all.extend(past.into_iter().chain(others));
    }

    pub fn unseen(&self) -> &[String] {
        &self.all[self.all.len() - self.unseen..]
    }

    /// All of them, latest first, after which none is unseen.
    pub fn read(&mut self) -> Option<Page> {
        let mut page = Page::default();
        for (age, note) in self.all.iter().rev().enumerate() {
            page.text(if age < self.unseen { Tone::Warning } else { Tone::Dim }, format!("• {note}"));
        }
        self.unseen = 0;
        (!self.all.is_empty()).then_some(page)
    }
}
