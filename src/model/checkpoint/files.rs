//! Finding a checkpoint's files, wherever they are.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::control::Control;

use super::hub::{self, Repo};
use super::tensors::Checkpoint;
use crate::presets::Preset;

pub const WEIGHT_FILES: [&str; 4] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
];
pub const ADAPTER_CONFIG: &str = "adapter_config.json";
pub const ADAPTER_WEIGHTS: &str = "adapter_model.safetensors";
const ADAPTER_FILES: [&str; 2] = [ADAPTER_WEIGHTS, "adapter_model.bin"];
pub const TOKENIZER_FILES: [&str; 3] = ["tokenizer.json", "vocab.json", "tokenizer.model"];
/// The tokenizer files, and the files that go with them.
pub const TOKENIZER_PARTS: [&str; 8] = [
    "tokenizer.json",
    "vocab.json",
    "tokenizer.model",
    "merges.txt",
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
    "chat_template.jinja",
];

/// Where a checkpoint's files are.
pub enum Files {
    Folder(PathBuf),
    Hub(Repo),
}

impl Files {
    pub fn of(model: &str, revision: Option<&str>) -> Result<Self> {
        if Path::new(model).is_dir() {
            return Ok(Self::Folder(PathBuf::from(model)));
        }
        Repo::new(model, revision.unwrap_or("main")).map(Self::Hub)
    }

    /// The first of `names` that exists.
    pub fn first_of<'a>(&self, names: &[&'a str], control: &Control) -> Result<Option<&'a str>> {
        match self {
            Self::Folder(folder) => Ok(names.iter().copied().find(|name| folder.join(name).is_file())),
            Self::Hub(repo) => repo.first_of(names, control),
        }
    }

    fn paths(&self, names: &[String], limit: Option<u64>, control: &Control) -> Result<Vec<PathBuf>> {
        match self {
            Self::Folder(folder) => Ok(names.iter().map(|name| folder.join(name)).collect()),
            Self::Hub(repo) => repo.fetch(names, limit, control),
        }
    }

    /// Reads a small file and parses it, naming it in any error.
    pub fn read<T>(
        &self,
        name: &str,
        control: &Control,
        parse: impl FnOnce(Vec<u8>) -> Result<T>,
    ) -> Result<T> {
        let path = self.paths(&[name.to_owned()], None, control)?.remove(0);
        let read = || parse(fs::read(&path)?);
        read().with_context(|| path.display().to_string())
    }

    pub fn weights(&self, limit: Option<u64>, control: &Control) -> Result<Vec<PathBuf>> {
        let names = match self.first_of(&WEIGHT_FILES, control)? {
            Some(index) if index.ends_with(".json") => {
                self.read(index, control, |bytes| shard_names(&bytes))?
            }
            Some(single) => vec![single.to_owned()],
            None if matches!(self, Self::Hub(_)) => vec![WEIGHT_FILES[0].to_owned()],
            None => bail!("there are no weights: none of {} is there", WEIGHT_FILES.join(", ")),
        };
        self.paths(&names, limit, control)
    }

    /// Even beside whole weights. These are named too, so that a model in the cache opens without a request.
    pub fn is_adapter(&self, control: &Control) -> Result<bool> {
        let names = [&[ADAPTER_CONFIG], &WEIGHT_FILES[..]].concat();
        Ok(self.first_of(&names, control)? == Some(ADAPTER_CONFIG))
    }

    pub fn adapter_weights(&self, limit: Option<u64>, control: &Control) -> Result<Vec<PathBuf>> {
        let name = self.first_of(&ADAPTER_FILES, control)?.unwrap_or(ADAPTER_FILES[0]);
        self.paths(&[name.to_owned()], limit, control)
    }

    /// Hashing cached weights would take longer than loading them, so they are checked only if they fail to open.
    pub fn open(&self, weights: &[PathBuf], limit: Option<u64>, control: &Control) -> Result<Checkpoint> {
        match (Checkpoint::open(weights), self) {
            (Err(_), Self::Hub(repo)) if repo.mend(weights, limit, control)? => Checkpoint::open(weights),
            (opened, _) => opened,
        }
    }
}

fn shard_names(index: &[u8]) -> Result<Vec<String>> {
    #[derive(serde::Deserialize)]
    struct Index {
        weight_map: HashMap<String, String>,
    }
    let shards: BTreeSet<String> = serde_json::from_slice::<Index>(index)?.weight_map.into_values().collect();
    ensure!(shards.iter().all(|name| hub::is_plain_name(name)), "a shard is not a file beside the index");
    Ok(shards.into_iter().collect())
}

/// Whether the preset's weights are all in the cache.
pub fn is_cached(preset: &Preset) -> bool {
    let Ok(repo) = Repo::new(preset.repo, preset.revision) else { return false };
    WEIGHT_FILES.iter().any(|name| match repo.cached(name) {
        Some(index) if name.ends_with(".json") => {
            let shards = shard_names(&fs::read(index).unwrap_or_default());
            shards.is_ok_and(|shards| shards.iter().all(|shard| repo.cached(shard).is_some()))
        }
        found => found.is_some(),
    })
}
