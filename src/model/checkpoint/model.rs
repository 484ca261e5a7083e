//! A model's config and tensors: those of one checkpoint, or of an adapter over its base.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use prmscope_core::control::Control;

use super::adapter::{Adapter, Applied};
use super::config::Config;
use super::files::{ADAPTER_CONFIG, Files, TOKENIZER_FILES, WEIGHT_FILES};
use super::fingerprint::{self, HashingReader};
use super::tensors::Checkpoint;

pub struct Model {
    pub config: Config,
    pub checkpoint: Checkpoint,
    /// The model's own weight files, without a base's.
    pub weight_files: Vec<PathBuf>,
    pub config_hash: String,
    /// A checkpoint on the hub needs none, since its commit fixes its weights.
    pub weights_hash: Option<String>,
    /// Where that lies apart from its adapter.
    pub base: Option<Files>,
    pub adapter: Option<Applied>,
}

impl Model {
    pub fn open(files: &Files, limit: Option<u64>, control: &Control) -> Result<Self> {
        if !files.is_adapter(control)? {
            return Self::whole(files, limit, control);
        }
        let mut config_file = HashingReader::new(files, control);
        let adapter = config_file.read(ADAPTER_CONFIG, |bytes| Adapter::parse(&bytes))?;
        let weight_files = files.adapter_weights(limit, control)?;
        let saved = files.open(&weight_files, limit, control)?;

        let open_base = || {
            let base = adapter.base(files)?;
            ensure!(!base.is_adapter(control)?, "it is an adapter too; merge it into its own base first");
            Ok((Self::whole(&base, limit, control)?, Some(base)))
        };
        // In a folder, transformers takes whole weights beside an adapter as its base, whichever one it names.
        let lies_beside_base =
            matches!(files, Files::Folder(_)) && files.first_of(&WEIGHT_FILES, control)?.is_some();
        let (mut model, base) = if lies_beside_base {
            control.note("the model has whole weights and an adapter, which is applied to them");
            (Self::whole(files, limit, control)?, None)
        } else {
            open_base().with_context(|| {
                format!("its base `{}` (`base_model_name_or_path` in {ADAPTER_CONFIG})", adapter.base_name())
            })?
        };
        let applied = adapter.apply(saved, &mut model.checkpoint, &mut model.config)?;

        let version = |files: &Files, weights: &[PathBuf]| match files {
            Files::Hub(repo) => Ok(format!("{}@{}", repo.id, repo.commit())),
            Files::Folder(_) => fingerprint::of_weights(weights),
        };
        let versions =
            [version(files, &weight_files)?, version(base.as_ref().unwrap_or(files), &model.weight_files)?];
        Ok(Self {
            config_hash: fingerprint::of_parts(&[config_file.hash(), model.config_hash]),
            weights_hash: Some(fingerprint::of_parts(&versions)),
            weight_files,
            base,
            adapter: Some(applied),
            ..model
        })
    }

    fn whole(files: &Files, limit: Option<u64>, control: &Control) -> Result<Self> {
        let mut config_file = HashingReader::new(files, control);
        let config = config_file.read("config.json", |bytes| Config::parse(&String::from_utf8(bytes)?))?;
        let weight_files = files.weights(limit, control)?;
        let checkpoint = files.open(&weight_files, limit, control)?;
        let weights_hash = match files {
            Files::Folder(_) => Some(fingerprint::of_weights(&weight_files)?),
            Files::Hub(_) => None,
        };
        Ok(Self {
            config,
            checkpoint,
            weight_files,
            config_hash: config_file.hash(),
            weights_hash,
            base: None,
            adapter: None,
        })
    }

    /// An adapter that was saved without a tokenizer uses its base's.
    pub fn tokenizer_files<'a>(&'a self, own: &'a Files, control: &Control) -> Result<&'a Files> {
        match &self.base {
            Some(base) if own.first_of(&TOKENIZER_FILES, control)?.is_none() => Ok(base),
            _ => Ok(own),
        }
    }
}
