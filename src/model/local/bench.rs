//! Timing the decoder on given tokens, as `bench/model.py` does beside its peers.

use std::time::Instant;

use anyhow::{Result, ensure};
use prmscope_core::control::Control;
use serde::Serialize;

use super::passes::Request;
use super::scorer::LocalScorer;

#[derive(Serialize)]
pub struct Timed {
    cold_ms: f64,
    edit_ms: f64,
    /// At the end of each step.
    states: Vec<Vec<f32>>,
}

/// Reads `tokens` from nothing, as steps of `edited` tokens each, and then reads the last step again.
pub fn time_passes(
    model: &mut LocalScorer,
    tokens: &[u32],
    edited: usize,
    control: &Control,
) -> Result<Timed> {
    ensure!((1..tokens.len()).contains(&edited), "the edit must be shorter than the input, and not empty");
    let ends = ((tokens.len() - 1) % edited..tokens.len()).step_by(edited);
    let reads_all = model.state_width().is_some();
    let wanted = if reads_all { (0..tokens.len()).collect() } else { ends.clone().collect() };
    let requests = [Request { tokens, wanted }];
    let mut pass = |kept: usize| -> Result<f64> {
        model.forget_from(kept);
        let start = Instant::now();
        model.read(&requests, control, |_, _, _| Ok(()))?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    let (cold_ms, edit_ms) = (pass(0)?, pass(tokens.len() - edited)?);
    Ok(Timed { cold_ms, edit_ms, states: ends.map(|end| model.state_at(end)).collect() })
}
