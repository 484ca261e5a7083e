//! A plug-in's scores for one fixed chain, kept in a result's header.
//!
//! A plug-in is known only by its command, which stays the same when its model is retrained. Two results that share no
//! chain can be told apart by these scores alone.

use anyhow::Result;
use prmscope_core::chain::{ChainText, ModelOrigin, Run};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;

/// Stored scores depend on this text, so it must never change. Its steps are right, doubtful and wrong, so that not
/// all their scores saturate.
const PROBLEM: &str =
    "A crate holds 6 rows of 7 pears. 15 are sold, and 3 friends share the rest. How many does each get?";
const STEPS: [&str; 4] = [
    "The crate holds 6 * 7 = 42 pears.",
    "Roughly a third of them are sold.",
    "That leaves 42 - 15 = 33 pears.",
    "Each friend gets 33 / 3 = 11 pears.",
];

/// A plug-in that fails on this chain only goes without its scores: the finished work must still be written.
pub(super) fn record(run: &mut Run, track: &str, scorer: &mut dyn Scorer, control: &Control) -> Result<()> {
    if !matches!(scorer.info().identity.origin, ModelOrigin::Plugin { .. }) {
        return Ok(());
    }
    let steps = STEPS.map(String::from);
    let pass = scorer.score(ChainText { problem: PROBLEM, steps: &steps }, control);
    control.check()?;
    if let Ok(pass) = pass
        && let Ok(scores) = pass.scores.into_iter().collect::<Result<Vec<f64>, _>>()
    {
        run.record_anchor_scores(track, &scores);
    }
    Ok(())
}
