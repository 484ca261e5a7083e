//! Telling the kinds of PRM apart.

use anyhow::{Result, bail};
use prmscope_core::chain::Family;

use crate::checkpoint::tensors::Checkpoint;
use crate::presets::Preset;

/// From the head's tensors. Some families have none of their own, so `name` has to tell.
pub fn recognise(checkpoint: &Checkpoint, name: &str) -> Result<Family> {
    let name_says = |word| name.to_lowercase().contains(word);
    let has_qwen_head = checkpoint.has("score.0.weight") || checkpoint.has("score.2.weight");
    Ok(match () {
        () if has_qwen_head && is_reasonflux(name) => Family::Reasonflux,
        () if has_qwen_head => Family::Qwen,
        () if checkpoint.has("v_head.summary.weight") => Family::Skywork,
        () if checkpoint.has("score.weight") => Family::Trl,
        () if checkpoint.has("score_head.weight") => {
            bail!("this is a ReasonEval model, which is not supported")
        }
        () if name_says("math-shepherd") => Family::MathShepherd,
        () if name_says("rlhflow") => Family::Rlhflow,
        () if name_says("versaprm") || name_says("llama-prm800k") => Family::Versaprm,
        () => match Preset::matching(name).filter(|preset| preset.family != Family::Starter) {
            Some(preset) => preset.family,
            None => bail!(
                "the checkpoint has no scoring head (`score.*` or `v_head.*`). If it scores with its \
                     vocabulary, say how with --family math-shepherd, --family rlhflow or --family versaprm; to fit a head on it, train with --family starter"
            ),
        },
    })
}

pub fn is_reasonflux(name: &str) -> bool {
    name.to_lowercase().contains("reasonflux")
}
