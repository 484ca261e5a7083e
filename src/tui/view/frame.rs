//! What surrounds every screen: where you are, what is in view, what is running, and what to press.

use prmscope_core::text::bars;
use prmscope_report::page::Tone;
use ratatui::layout::{Margin, Rect};

use super::{Canvas, take_bottom};
use crate::jobs::Slot;
use crate::keys::GlobalAction;
use crate::shell::Target;

impl Canvas<'_> {
    /// Returns the area that is left for the screen.
    pub fn frame(&mut self, area: Rect) -> Rect {
        let mut body = area.inner(Margin::new(1, 0));
        self.caption(self.app.whole, &mut body);
        self.header(&mut body);
        self.footer(&mut body);
        self.progress(&mut body);
        self.note(&mut body);
        body
    }

    /// The latest has a row of its own until the user has read them.
    fn note(&mut self, body: &mut Rect) {
        let [earlier @ .., latest] = self.app.shell.notes.unseen() else { return };
        let row = take_bottom(body, 1);
        self.target(row, Target::Action(GlobalAction::Notes.into()));
        let more = if earlier.is_empty() {
            "reads it".to_owned()
        } else {
            format!("reads all {}", earlier.len() + 1)
        };
        let latest = latest.lines().collect::<Vec<_>>().join(" ");
        self.both_ends(row, self.span(Tone::Warning, latest), self.last_hint(GlobalAction::Notes, &more));
    }

    fn progress(&mut self, body: &mut Rect) {
        let shell = self.app.shell;
        let is_shown = |(slot, _): &(Slot, _)| *slot != Slot::Model || shell.live.is_awaited;
        let Some((slot, progress)) = shell.jobs.progress().find(is_shown) else { return };
        let mut left = vec![self.span(Tone::Plain, format!("{progress} "))];
        if progress.total > 0 {
            let bar = bars::bar(progress.done as f64 / progress.total as f64, usize::from(body.width / 5));
            left.extend([
                self.span(Tone::Accent, bar).patch_style(self.app.shell.theme.selection()),
                self.span(Tone::Dim, "▏"),
            ]);
        }
        let can_stop = self.app.tab().stoppable().contains(&slot);
        let stop = if can_stop { self.last_hint(GlobalAction::Stop, "stops") } else { Vec::new() };
        self.both_ends(take_bottom(body, 1), left, stop);
    }
}
