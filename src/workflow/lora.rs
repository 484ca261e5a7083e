//! From data to a peft adapter on disk, by way of a head and a checkpoint.

use anyhow::Result;
use prmscope_core::chain::ModelIdentity;
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_core::text::numbers::counted;
use prmscope_model::head::Head;
use prmscope_model::train::lora::{self, Activations, Flips, LoraOptions, LoraTask, Progress};
use prmscope_model::train::{self, Data, TrainOptions};
use prmscope_model::tuning::Tuner;
use prmscope_model::{LocalScorer, ModelOptions};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Invocation;
use super::model_folder::{ModelFolder, SoFar};

#[derive(Clone, Debug)]
pub struct LoraPlan {
    pub options: LoraOptions,
    /// The options that the model was opened with, since its top layers are loaded a second time.
    pub model: ModelOptions,
}

/// Equal for two fits of a head exactly when their models, data and options are.
pub(super) fn head_recipe(model: &ModelIdentity, data: &Data, options: &TrainOptions) -> String {
    let mut hasher = Sha256::new_with_prefix(json!([model.digest(), options]).to_string());
    for example in &data.examples {
        hasher.update(example.hash);
        hasher.update([u8::from(example.is_correct)]);
    }
    format!("{:.16x}", hasher.finalize())
}

pub(super) fn recipe(model: &ModelIdentity, task: LoraTask<'_>) -> String {
    let flips: Vec<String> =
        task.flips.pairs.iter().flatten().map(|chain| chain.text().fingerprint()).collect();
    let parts =
        json!([head_recipe(model, task.data, task.options), task.lora, task.flips.aggregation, flips]);
    format!("{:.16x}", Sha256::digest(parts.to_string()))
}

/// Fits a head, and trains adapters under it. Goes on from what `folder` holds of this work, and replaces no other.
pub fn run(
    plan: &LoraPlan,
    data: &Data,
    options: &TrainOptions,
    model: &mut LocalScorer,
    folder: &ModelFolder,
    invocation: &Invocation,
    control: &Control,
) -> Result<Head> {
    plan.options.shape.check(model)?;
    if invocation.restart {
        folder.clear_adapter(model)?;
        folder.clear(model)?;
    }
    let task = LoraTask { data, flips: &Flips::default(), options, lora: &plan.options };
    let mut session = LoraSession::new(plan, model.info().identity.clone(), options, invocation, control);
    let head = session.tune(task, None, model, folder)?;
    session.close();
    Ok(head)
}

/// Trains adapters for one model, once or on several sets of data, which share their activations.
pub(super) struct LoraSession<'a> {
    plan: &'a LoraPlan,
    /// The model, as recipes name it.
    base: ModelIdentity,
    activations: Activations,
    command: &'a str,
    control: &'a Control,
}

impl<'a> LoraSession<'a> {
    pub fn new(
        plan: &'a LoraPlan,
        base: ModelIdentity,
        options: &TrainOptions,
        invocation: &'a Invocation,
        control: &'a Control,
    ) -> Self {
        Self {
            plan,
            base,
            activations: Activations::new(options.cache.as_deref()),
            command: &invocation.command,
            control,
        }
    }

    /// `fitted` is the head for this task, if it is at hand.
    pub fn tune(
        &mut self,
        task: LoraTask<'_>,
        fitted: Option<Head>,
        model: &mut LocalScorer,
        folder: &ModelFolder,
    ) -> Result<Head> {
        let (recipe, control) = (recipe(&self.base, task), self.control);
        let mut progress = match folder.adapters_so_far(&recipe, model)? {
            SoFar::Finished(head) => {
                control.note(format!("{} already holds these adapters", folder.path().display()));
                return Ok(head);
            }
            SoFar::Unfinished(progress) => {
                control
                    .note(format!("resuming after {} of the adapters", counted(progress.updates, "update")));
                progress
            }
            SoFar::Nothing => {
                let mut head = match fitted {
                    Some(head) => head,
                    None => train::train(task.data, model, task.options, control)?,
                };
                head.training["command"] = self.command.into();
                head.training["recipe"] = recipe.into();
                head.backbone.model = folder.way_to(&head.backbone.model)?;
                Progress::new(head)
            }
        };
        let tuner = Tuner::open(model, &progress.head, task.lora.shape, &self.plan.model, control)?;
        let save = |progress: &Progress| folder.save_checkpoint(progress);
        let head = lora::train(task, &tuner, &mut progress, &mut self.activations, save, control)?;
        folder.save_adapter(&head, &tuner.files(&progress.best, &head)?)?;
        Ok(head)
    }

    /// Once all is done. After an interruption the activations stay, for the resume.
    pub fn close(self) {
        self.activations.remove();
    }
}
