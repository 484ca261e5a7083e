//! Timing the decoder on given tokens, as `bench/model.py` does beside PyTorch.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use prmscope_core::control::Control;

use super::scorer::LocalScorer;

/// The time to read `tokens` from nothing, and then to read the last `edited` of them again.
pub fn time_passes(
    model: &mut LocalScorer,
    tokens: &[u32],
    edited: usize,
    control: &Control,
) -> Result<[Duration; 2]> {
    ensure!((1..tokens.len()).contains(&edited), "the edit must be shorter than the input, and not empty");
    let mut pass = |kept: usize| -> Result<Duration> {
        model.forget_from(kept);
        let start = Instant::now();
        model.read(tokens, control)?;
        Ok(start.elapsed())
    };
    Ok([pass(0)?, pass(tokens.len() - edited)?])
}
