//! How far the queue has come, how fast it goes, and whether this item is blind.

use std::time::Duration;

use prmscope_core::text::numbers::count;
use prmscope_report::page::Tone;
use prmscope_workflow::workspace::Queue;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::screens::chain::ChainScreen;
use crate::view::Canvas;

impl Canvas<'_> {
    pub fn queue_progress(&mut self, row: Rect, screen: &ChainScreen, queue: &Queue) {
        let (sitting, reviewer) = (&screen.sitting, &self.app.shell.reviewer);
        let total = sitting.share.unwrap_or(queue.items.len());
        let done = total.saturating_sub(sitting.pending);
        let mut left = self.gauge(done, total, (usize::from(row.width) / 7).min(24));
        left.push(self.span(Tone::Plain, format!(" {}/{}", count(done), count(total))));

        let is_seen = queue.is_blind && reviewer.has_seen(&self.app.tab().workspace, screen.chain);
        let remark = match sitting.pace {
            _ if is_seen => "you have seen this item's scores".to_owned(),
            Some(pace) if sitting.pending > 0 => {
                let rest = pace.mul_f64(sitting.pending as f64);
                format!("{} an item · {} to go", roughly(pace), roughly(rest))
            }
            Some(pace) => format!("{} an item", roughly(pace)),
            None if queue.is_blind => "scores and others' verdicts hidden".to_owned(),
            None => String::new(),
        };
        left.push(self.span(Tone::Dim, format!("  {remark}")));
        let mut right = Vec::from_iter(self.saving());
        right.push(match queue.is_blind && !is_seen {
            true => self.span(Tone::Dim, "blind"),
            false => self.span(if queue.adjudicates { Tone::Dim } else { Tone::Warning }, "not blind"),
        });
        self.both_ends(row, left, right);
    }

    /// It is full only when all is done, and empty only when nothing is.
    fn gauge(&self, done: usize, total: usize, width: usize) -> Vec<Span<'static>> {
        let filled = (done * width / total.max(1)).max(usize::from(done > 0)).min(width);
        let tone = if done >= total { Tone::Good } else { Tone::Accent };
        vec![self.span(tone, "━".repeat(filled)), self.span(Tone::Dim, "─".repeat(width - filled))]
    }
}

fn roughly(time: Duration) -> String {
    let seconds = time.as_secs_f64();
    match (seconds / 60.0).round() as u64 {
        _ if seconds < 9.95 => format!("{seconds:.1} s"),
        _ if seconds < 99.5 => format!("{seconds:.0} s"),
        minutes @ ..60 => format!("{minutes} min"),
        minutes => format!("{} h {:02} min", minutes / 60, minutes % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_given_in_the_unit_that_suits_them() {
        let shown = [0.42, 9.96, 99.6, 3_590.0, 7_500.0].map(|it| roughly(Duration::from_secs_f64(it)));
        assert_eq!(shown, ["0.4 s", "10 s", "2 min", "1 h 00 min", "2 h 05 min"]);
    }
}
