//! A model's scores for one fixed chain, kept in a result's header.
//!
//! A plug-in is known only by its command and a server by its address, which stay the same when the model is retrained.
//! Two results that share no chain can be told apart by these scores alone.

use anyhow::Result;
use prmscope_core::chain::{ChainText, ModelOrigin};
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

/// Empty for a model that its files identify, and for a judge, whose every request may be paid for.
/// A model that fails on this chain only goes without its scores: the finished work must still be written.
pub fn scores(scorer: &mut dyn Scorer, control: &Control) -> Result<Vec<f64>> {
    let identity = &scorer.info().identity;
    let has_files = matches!(identity.origin, ModelOrigin::Hub { .. } | ModelOrigin::Folder { .. });
    if has_files || identity.served_judge().is_some() {
        return Ok(Vec::new());
    }
    let steps = STEPS.map(String::from);
    let pass = scorer.score(ChainText::new(PROBLEM, &steps), control);
    control.check()?;
    let scores = pass.ok().and_then(|pass| pass.scores.into_iter().map(Result::ok).collect());
    Ok(scores.unwrap_or_default())
}
