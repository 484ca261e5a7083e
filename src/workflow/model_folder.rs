//! A folder for what training makes: a head, perhaps on an adapter beside it, and the checkpoint on the way there.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use prmscope_model::LocalScorer;
use prmscope_model::head::{self, Head};
use prmscope_model::train::lora::Progress;
use prmscope_model::tuning::{ADAPTER_CONFIG, ADAPTER_WEIGHTS, TOKENIZER_PARTS, WEIGHT_FILES};
use serde_json::Value;

use super::in_the_way;
use super::repair::EXPLOITS;
use crate::jobs::save::Output;

const CHECKPOINT: &str = "adapter.partial";

pub struct ModelFolder {
    path: PathBuf,
    /// Its lock covers the other files.
    head: Output,
}

/// The files of an adapter, with the one that makes the folder an adapter first.
fn adapter_files() -> impl Iterator<Item = &'static str> {
    [ADAPTER_CONFIG, ADAPTER_WEIGHTS].into_iter().chain(TOKENIZER_PARTS)
}

pub(super) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}

impl ModelFolder {
    pub fn open(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        fs::create_dir_all(path).with_context(|| format!("cannot create the folder {}", path.display()))?;
        // A head may lie among the runs that it was fitted on, and is then replaced by the next.
        let files: Vec<PathBuf> = inputs.iter().filter(|input| !input.is_dir()).cloned().collect();
        Ok(Self { head: Output::new(&path.join(head::FILE), &files)?, path: path.to_owned() })
    }

    /// For `train`, which replaces a head of its own, but a repair's or a stranger's only on request.
    pub fn for_training(path: &Path, inputs: &[PathBuf], restart: bool) -> Result<Self> {
        let folder = Self::open(path, inputs)?;
        if !restart && folder.head()?.is_some() && folder.has(EXPLOITS) {
            return Err(folder.refusal("the head of a repair"));
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    pub(super) fn head(&self) -> Result<Option<Head>> {
        let path = self.path.join(head::FILE);
        if !path.exists() {
            return Ok(None);
        }
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        serde_json::from_slice(&bytes).map_err(|_| self.refusal("a head that cannot be read"))
    }

    /// Refuses to replace the head, of which `held` says what it is.
    pub(super) fn refusal(&self, held: impl std::fmt::Display) -> anyhow::Error {
        in_the_way(&self.path.join(head::FILE), held)
    }

    pub(super) fn other_head(&self, head: &Head) -> anyhow::Error {
        self.refusal(format!("a head fitted {}", with_other_flags(head)))
    }

    /// The head, if it lies on an adapter here.
    fn adapted_head(&self) -> Option<Head> {
        self.head().ok().flatten().filter(|head| head.backbone.model == head::OWN_FOLDER)
    }

    /// A plain head replaces another, but adapters only on request.
    pub fn check_for_plain_head(&self, model: &LocalScorer, restart: bool) -> Result<()> {
        match self.adapted_head() {
            Some(_) if restart => self.check_for_adapter(model),
            Some(_) => Err(self.refusal("the head of a trained adapter")),
            None => Ok(()),
        }
    }

    /// Adapters go only now, so that a fit which fails leaves them.
    pub fn save_plain_head(&self, head: &Head, model: &LocalScorer) -> Result<()> {
        if self.adapted_head().is_some() {
            self.clear(model)?;
        }
        self.save_head(head)
    }

    pub(super) fn save_head(&self, head: &Head) -> Result<()> {
        let mut head = head.clone();
        head.backbone.model = self.way_to(&head.backbone.model)?;
        self.head.write_text(&(serde_json::to_string_pretty(&head)? + "\n"))
    }

    /// A model as the files here name it. They get passed on, so a folder goes by its path from this one.
    pub(super) fn way_to(&self, model: &str) -> Result<String> {
        if !Path::new(model).is_absolute() {
            return Ok(model.to_owned());
        }
        let (from, to) = (fs::canonicalize(&self.path)?, fs::canonicalize(model)?);
        let shared = from.iter().zip(&to).take_while(|(from, to)| from == to).count();
        // No relative path leads to another of Windows' drives.
        if shared == 0 {
            return Ok(model.to_owned());
        }
        let up = from.iter().count() - shared;
        let up = if up == 0 { "./".to_owned() } else { "../".repeat(up) };
        let down: Vec<_> = to.iter().skip(shared).map(|part| part.to_string_lossy()).collect();
        Ok(up + &down.join("/"))
    }

    /// Removes the head, an adapter that it lies on, and a checkpoint.
    pub(super) fn clear(&self, model: &LocalScorer) -> Result<()> {
        if self.adapted_head().is_some() {
            self.clear_adapter(model)?;
        }
        remove(&self.path.join(head::FILE))?;
        remove(&self.path.join(CHECKPOINT))
    }

    /// Removes the folder's adapter, whoever made it.
    pub(super) fn clear_adapter(&self, model: &LocalScorer) -> Result<()> {
        self.check_for_adapter(model)?;
        adapter_files().try_for_each(|name| remove(&self.path.join(name)))
    }

    pub(super) fn check_for_adapter(&self, model: &LocalScorer) -> Result<()> {
        let is_the_model =
            fs::canonicalize(&model.backbone().model).ok() == Some(fs::canonicalize(&self.path)?);
        let path = self.path.display();
        ensure!(!is_the_model, "{path} is the model that training starts from; choose another folder");
        ensure!(
            !WEIGHT_FILES.iter().any(|name| self.has(name)),
            "{path} holds a whole model, beside which no adapter is applied; choose another folder"
        );
        Ok(())
    }

    /// What the folder has of the adapters that `recipe` makes. Any other adapter or checkpoint is refused.
    pub(super) fn adapters_so_far(&self, recipe: &str, model: &LocalScorer) -> Result<SoFar> {
        self.check_for_adapter(model)?;
        let path = self.path.join(CHECKPOINT);
        if path.exists() {
            let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let progress = Progress::from_bytes(&bytes).map_err(|held| in_the_way(&path, held))?;
            if progress.head.training["recipe"] != recipe {
                return Err(in_the_way(
                    &path,
                    format!("adapters trained {}", with_other_flags(&progress.head)),
                ));
            }
            return Ok(SoFar::Unfinished(progress));
        }
        match (self.adapted_head(), adapter_files().find(|name| self.has(name))) {
            (_, None) => Ok(SoFar::Nothing),
            (Some(head), Some(ADAPTER_CONFIG)) if head.training["recipe"] == recipe => {
                Ok(SoFar::Finished(head))
            }
            (Some(head), Some(ADAPTER_CONFIG)) => Err(self.other_head(&head)),
            (_, Some(name)) => Err(in_the_way(&self.path.join(name), "part of another model")),
        }
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        Output::new(&self.path.join(name), &[])?.write(|out| Ok(out.write_all(bytes)?))
    }

    pub(super) fn save_checkpoint(&self, progress: &Progress) -> Result<()> {
        self.write(CHECKPOINT, &progress.to_bytes()?)
    }

    /// The head goes first: until the adapter's config is there too, the folder opens as no model at all.
    pub(super) fn save_adapter(&self, head: &Head, files: &[(&str, Vec<u8>)]) -> Result<()> {
        self.save_head(head)?;
        for (name, bytes) in files {
            if *name == ADAPTER_CONFIG {
                let mut config: Value = serde_json::from_slice(bytes)?;
                let base = &mut config["base_model_name_or_path"];
                *base = self.way_to(base.as_str().unwrap_or_default())?.into();
                self.write(name, format!("{config:#}\n").as_bytes())?;
            } else {
                self.write(name, bytes)?;
            }
        }
        remove(&self.path.join(CHECKPOINT))
    }
}

pub(super) enum SoFar {
    Nothing,
    Unfinished(Progress),
    Finished(Head),
}

fn with_other_flags(head: &Head) -> String {
    match head.training["command"].as_str() {
        Some(command) => format!("with other flags or data, by `{command}`"),
        None => "with other flags or data".to_owned(),
    }
}
