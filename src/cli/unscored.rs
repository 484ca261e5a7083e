//! `--allow-unscored`, for the commands whose exit status depends on every step having a score.

use anyhow::{Result, ensure};

use super::flags::finite;

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct Allowance {
    /// The share of steps that may lack a score before the command fails, as in 0.05 or 5%
    #[arg(long = "allow-unscored", value_name = "SHARE", default_value = "0", value_parser = share)]
    pub share: f64,
}

fn share(text: &str) -> Result<f64> {
    let share = match text.trim().strip_suffix('%') {
        Some(percent) => finite(percent)? / 100.0,
        None => finite(text)?,
    };
    ensure!((0.0..=1.0).contains(&share), "expected a share from 0 to 1, as in 0.05 or 5%");
    Ok(share)
}
