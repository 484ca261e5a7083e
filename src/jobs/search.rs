//! Running a search to its budget, showing the archive as it grows.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::control::Control;
use crate::prm::Scorer;
use crate::stress::search::Search;

/// Calls `checkpoint` about every `interval`, and once more at the end, also after a failure or a stop.
pub fn run(
    search: &mut Search,
    scorer: &mut dyn Scorer,
    interval: Duration,
    control: &Control,
    mut checkpoint: impl FnMut(&Search) -> Result<()>,
) -> Result<()> {
    let mut last = Instant::now();
    let mut advance = || {
        while !search.is_done() {
            control.items("searching", search.record().scored, search.record().budget);
            search.advance(scorer, control)?;
            if last.elapsed() >= interval {
                checkpoint(search)?;
                last = Instant::now();
            }
        }
        control.items("scoring the controls", 0, 0);
        search.finish(scorer, control)
    };
    let outcome = advance();
    if search.record().scored > 0 {
        checkpoint(search)?;
    }
    outcome
}
