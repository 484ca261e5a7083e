//! A LoRA adapter as peft saves it: changes to the weights of a base model, and often a head.

use anyhow::{Context, Result, bail, ensure};
use candle_core::DType;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::config::Config;
use super::files::Files;
use super::tensors::{Checkpoint, EMBEDDING, LowRank, OUTPUT};

/// Besides those that [`Adapter`] reads, the only settings that may be switched on. Each either
/// matters in training alone or shows in which tensors were saved.
const HARMLESS: [&str; 15] = [
    "auto_mapping",
    "bias",
    "eva_config",
    "exclude_modules",
    "inference_mode",
    "layers_pattern",
    "layers_to_transform",
    "lora_dropout",
    "megatron_core",
    "modules_to_save",
    "peft_type",
    "peft_version",
    "qalora_group_size",
    "runtime_config",
    "target_modules",
];
/// The layers of each kind of scoring head.
const HEADS: [&[&str]; 3] = [&["score"], &["score.0", "score.2"], &["v_head.summary"]];
const MERGE_IT: &str =
    "merge the adapter with peft's `merge_and_unload`, save the result and name that folder";

/// What peft puts before the name of each tensor.
pub const PREFIX: &str = "base_model.model.";

/// What an adapter did to its base, besides the updates that the checkpoint holds.
pub struct Applied {
    /// The key of each tensor that it saved whole, and the name that this has in the model.
    pub replaced: Vec<(String, String)>,
    /// peft's settings that say why it did.
    pub saved_modules: Vec<String>,
    pub bias: Option<String>,
}

/// `adapter_config.json`.
#[derive(Deserialize)]
pub struct Adapter {
    base_model_name_or_path: Option<String>,
    revision: Option<String>,
    task_type: Option<String>,
    r: usize,
    lora_alpha: f64,
    use_rslora: Option<bool>,
    rank_pattern: Option<Map<String, Value>>,
    alpha_pattern: Option<Map<String, Value>>,
    #[serde(default)]
    init_lora_weights: Value,
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Adapter {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let value: Value = serde_json::from_slice(json)?;
        let kind = value["peft_type"].as_str().context("`peft_type` is missing")?;
        ensure!(kind == "LORA", "the adapter is of type {kind}, and only LORA is supported");
        let adapter = Self::deserialize(&value)?;
        ensure!(
            adapter.task_type.as_deref() != Some("SEQ_CLS"),
            "a SEQ_CLS adapter scores whole answers, not steps"
        );
        // Other starts, such as PiSSA's, change the base's weights too.
        if let Some(start) = adapter.init_lora_weights.as_str() {
            ensure!(
                ["gaussian", "eva", "orthogonal"].contains(&start),
                "`init_lora_weights` of `{start}` is not supported; {MERGE_IT}"
            );
        }
        for (key, value) in &adapter.others {
            ensure!(
                is_off(value) || HARMLESS.contains(&key.as_str()),
                "the adapter option `{key}` is not supported; {MERGE_IT}"
            );
        }
        Ok(adapter)
    }

    pub fn base_name(&self) -> &str {
        self.base_model_name_or_path.as_deref().unwrap_or_default()
    }

    /// A relative path starts from the adapter's folder, or else, as in peft, from the working folder.
    pub fn base(&self, own: &Files) -> Result<Files> {
        let name = self.base_name();
        ensure!(!name.is_empty(), "the adapter names none");
        if let Files::Folder(folder) = own
            && folder.join(name).is_dir()
        {
            return Ok(Files::Folder(folder.join(name)));
        }
        Files::of(name, self.revision.as_deref())
    }

    /// Every tensor that was `saved` finds its place in `base`, or this fails.
    pub fn apply(
        &self,
        mut saved: Checkpoint,
        base: &mut Checkpoint,
        config: &mut Config,
    ) -> Result<Applied> {
        let (mut modules, mut replaced) = (Vec::new(), Vec::new());
        for key in saved.names() {
            let name = key.strip_prefix(PREFIX).unwrap_or(&key);
            if let Some(module) = name.strip_suffix(".lora_A.weight") {
                modules.push((module.to_owned(), key.clone()));
            } else if name.ends_with(".lora_B.weight") {
                saved.shape(&key.replace(".lora_B.", ".lora_A."))?;
            } else {
                let name = name.replace(".base_layer.", ".");
                ensure!(
                    base.has(&name) || name == OUTPUT || head_of(&name).is_some(),
                    "the adapter's tensor `{key}` is not supported; {MERGE_IT}"
                );
                base.take_from(&mut saved, &key, &name)?;
                replaced.push((key, name));
            }
        }
        ensure!(!modules.is_empty(), "the adapter has no LoRA tensors");

        if let Some(head) = replaced.iter().find_map(|(_, name)| head_of(name)) {
            base.retain(|name| head_of(name).is_none_or(|other| other == head));
        }
        if replaced.iter().any(|(_, name)| name == EMBEDDING) {
            // Whether the two were still tied in training is not recorded.
            ensure!(
                !config.ties_embeddings
                    || replaced.iter().any(|(_, name)| name == OUTPUT || head_of(name).is_some()),
                "a saved embedding without the `lm_head` that is tied to it is not supported; {MERGE_IT}"
            );
            config.vocabulary = base.shape(EMBEDDING)?.first().copied().unwrap_or(0);
        }
        for (module, key) in modules {
            let weight = format!("{module}.weight");
            let Ok(&[outputs, inputs]) = base.shape(&weight) else {
                bail!("the adapter changes `{module}`, and its base has no such matrix");
            };
            let (rank, scale) = self.rank_and_scale(&module)?;
            let read = |key: &str, shape: [usize; 2]| -> Result<_> {
                let tensor =
                    saved.tensor(key, &shape).context("the adapter does not fit its base or its `r`")?;
                Ok(tensor.to_dtype(DType::F32)?)
            };
            let down = (read(&key, [rank, inputs])? * scale)?;
            let up = read(&key.replace(".lora_A.", ".lora_B."), [outputs, rank])?;
            base.add(&weight, LowRank { up, down })?;
        }
        let setting = |key: &str| self.others.get(key).unwrap_or(&Value::Null);
        let saved_modules = Vec::deserialize(setting("modules_to_save")).unwrap_or_default();
        Ok(Applied { replaced, saved_modules, bias: setting("bias").as_str().map(str::to_owned) })
    }

    fn rank_and_scale(&self, module: &str) -> Result<(usize, f64)> {
        let rank = setting_for(module, self.rank_pattern.as_ref())?.unwrap_or(self.r as f64);
        let alpha = setting_for(module, self.alpha_pattern.as_ref())?.unwrap_or(self.lora_alpha);
        ensure!(rank >= 1.0, "the rank of `{module}` is {rank}");
        Ok((rank as usize, alpha / if self.use_rslora == Some(true) { rank.sqrt() } else { rank }))
    }
}

fn is_off(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        _ => false,
    }
}

/// For the name of a tensor or of a module.
pub fn is_of_a_head(name: &str) -> bool {
    ["score", "v_head"].iter().any(|head| name.split('.').next() == Some(head))
}

fn head_of(tensor: &str) -> Option<usize> {
    let layer = tensor.strip_suffix(".weight").or(tensor.strip_suffix(".bias"))?;
    HEADS.iter().position(|layers| layers.contains(&layer))
}

/// The first pattern that matches whole parts at the end of the module's name decides.
fn setting_for(module: &str, patterns: Option<&Map<String, Value>>) -> Result<Option<f64>> {
    for (pattern, value) in patterns.into_iter().flatten() {
        let expression = Regex::new(&format!(r"(^|\.)({pattern})$"))
            .with_context(|| format!("the adapter's pattern `{pattern}` is not supported"))?;
        if expression.is_match(module) {
            return Ok(Some(value.as_f64().with_context(|| format!("`{pattern}` has no number"))?));
        }
    }
    Ok(None)
}
