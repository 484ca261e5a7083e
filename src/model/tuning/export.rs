//! Trained adapters as the files that peft saves.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use candle_core::{DType, Device, Tensor};
use prmscope_core::chain::Family;
use prmscope_core::control::Control;
use serde_json::{Map, json};

use super::layers::AdapterShape;
use crate::checkpoint::adapter::{PREFIX, is_of_a_head};
use crate::checkpoint::files::{ADAPTER_CONFIG, ADAPTER_WEIGHTS, Files, TOKENIZER_PARTS};
use crate::checkpoint::model::Model;
use crate::checkpoint::tensors::LowRank;
use crate::readout::features::Features;
use crate::readout::logistic::Logistic;

/// What a new adapter has to say of the model that it was trained on.
pub struct Exporter {
    family: Option<Family>,
    base: String,
    revision: Option<String>,
    earlier: Earlier,
}

/// Where that model is an adapter itself, the new one takes its place and holds all that it did.
#[derive(Default)]
struct Earlier {
    /// By module, with their scale in them.
    changes: BTreeMap<String, LowRank>,
    tensors: BTreeMap<String, Tensor>,
    saved_modules: Vec<String>,
    bias: Option<String>,
    tokenizer: Vec<(&'static str, Vec<u8>)>,
}

impl Exporter {
    pub fn new(files: &Files, model: &Model, family: Option<Family>, control: &Control) -> Result<Self> {
        ensure!(
            model.adapter.is_none() || model.base.is_some(),
            "a new adapter cannot name these weights as its base while another lies beside them; move that one to a folder of its own"
        );
        let (base, revision) = match model.base.as_ref().unwrap_or(files) {
            Files::Folder(folder) => (std::path::absolute(folder)?.to_string_lossy().into_owned(), None),
            Files::Hub(repo) => (repo.id.clone(), Some(repo.commit())),
        };
        let mut earlier = Earlier::default();
        if let Some(applied) = &model.adapter {
            // The new head takes the place of any other, and only the starter goes on predicting tokens.
            let is_kept = |name: &str| {
                !is_of_a_head(name) && (family == Some(Family::Starter) || !name.starts_with("lm_head"))
            };
            for (name, change) in model.checkpoint.updates().filter(|(name, _)| is_kept(name)) {
                earlier.changes.insert(name.trim_end_matches(".weight").to_owned(), change.clone());
            }
            for (key, name) in applied.replaced.iter().filter(|(_, name)| is_kept(name)) {
                earlier
                    .tensors
                    .insert(key.clone(), model.checkpoint.stored(name, model.checkpoint.shape(name)?)?);
            }
            earlier.saved_modules =
                applied.saved_modules.iter().filter(|name| is_kept(name)).cloned().collect();
            earlier.bias.clone_from(&applied.bias);
            for name in TOKENIZER_PARTS {
                if files.first_of(&[name], control)?.is_some() {
                    earlier.tokenizer.push((name, files.read(name, control, Ok)?));
                }
            }
        }
        Ok(Self { family, base, revision, earlier })
    }

    /// `first` is the lowest layer that was trained.
    pub fn files(
        &self,
        trained: BTreeMap<String, LowRank>,
        shape: AdapterShape,
        first: usize,
        features: &Features,
        logistic: &Logistic,
    ) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let (mut changes, mut ranks) = (trained, Map::new());
        for (module, earlier) in &self.earlier.changes {
            let mut joined = earlier.clone();
            if let Some(LowRank { up, down }) = changes.get(module) {
                joined.up = Tensor::cat(&[&earlier.up, up], 1)?;
                joined.down = Tensor::cat(&[&earlier.down, &(down * shape.scale())?], 0)?;
            }
            ranks.insert(module.clone(), joined.down.dim(0)?.into());
            changes.insert(module.clone(), joined);
        }
        let mut tensors = self.earlier.tensors.clone();
        for (module, LowRank { up, down }) in &changes {
            tensors.insert(format!("{PREFIX}{module}.lora_A.weight"), down.contiguous()?);
            tensors.insert(format!("{PREFIX}{module}.lora_B.weight"), up.contiguous()?);
        }
        let head = SavedHead::of(self.family, features, logistic)?;
        tensors.extend(head.tensors.into_iter().map(|(name, tensor)| (format!("{PREFIX}{name}"), tensor)));
        let mut saved_modules = self.earlier.saved_modules.clone();
        saved_modules.extend(head.module.map(str::to_owned));

        let mut config = json!({
            "peft_type": "LORA",
            "task_type": head.task,
            "base_model_name_or_path": self.base,
            "revision": self.revision,
            "r": shape.rank,
            "lora_alpha": shape.alpha,
            "lora_dropout": 0.0,
            "bias": self.earlier.bias.as_deref().unwrap_or("none"),
            "inference_mode": true,
            "modules_to_save": Some(saved_modules).filter(|modules| !modules.is_empty()),
        });
        if ranks.is_empty() {
            let kinds: BTreeSet<&str> =
                changes.keys().filter_map(|module| module.rsplit('.').next()).collect();
            config["target_modules"] = json!(kinds);
            config["layers_to_transform"] = (first..first + shape.layers).collect();
        } else {
            config["target_modules"] = changes.keys().cloned().collect();
            // An alpha equal to the rank is a scale of 1.
            config["alpha_pattern"] = ranks.clone().into();
            config["rank_pattern"] = ranks.into();
        }
        let metadata = [("format".to_owned(), "pt".to_owned())].into();
        let mut files = self.earlier.tokenizer.clone();
        files.push((ADAPTER_WEIGHTS, safetensors::serialize(tensors, Some(metadata))?));
        files.push((ADAPTER_CONFIG, format!("{config:#}\n").into_bytes()));
        Ok(files)
    }
}

/// A head as a module of the family's own model class, where it can be one.
struct SavedHead {
    task: Option<&'static str>,
    module: Option<&'static str>,
    tensors: Vec<(String, Tensor)>,
}

impl SavedHead {
    fn of(family: Option<Family>, features: &Features, logistic: &Logistic) -> Result<Self> {
        // A softmax over a zero and our logit is its sigmoid.
        let last_layer = |name: &str, outputs: usize| -> Result<Vec<(String, Tensor)>> {
            let weight = Tensor::new(logistic.weights.as_slice(), &Device::Cpu)?.unsqueeze(0)?;
            let bias = Tensor::new(&[logistic.bias], &Device::Cpu)?;
            Ok(vec![
                (format!("{name}.weight"), weight.pad_with_zeros(0, outputs - 1, 0)?),
                (format!("{name}.bias"), bias.pad_with_zeros(0, outputs - 1, 0)?),
            ])
        };
        let (task, module, tensors) = match features {
            Features::Digits(_) | Features::Tokens(_) => (Some("CAUSAL_LM"), None, Vec::new()),
            Features::Rectified { weight, bias } => {
                let mut tensors = last_layer("score.2", 2)?;
                tensors.push(("score.0.weight".to_owned(), weight.to_dtype(DType::F32)?));
                tensors.push(("score.0.bias".to_owned(), bias.clone()));
                (None, Some("score"), tensors)
            }
            Features::Hidden { .. } if family == Some(Family::Skywork) => {
                (None, Some("v_head"), last_layer("v_head.summary", 1)?)
            }
            // Those that score with two tokens of their vocabulary too, which has no place for a bias.
            Features::Hidden { .. } => (Some("TOKEN_CLS"), Some("score"), last_layer("score", 2)?),
        };
        Ok(Self { task, module, tensors })
    }
}
