//! Training LoRA adapters under a head that was fitted first, and stays as it is but for its cut.

mod activations;
mod loss;
mod micro_batches;
mod progress;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::Rng;
use rand::seq::SliceRandom;
use serde::Serialize;
use serde_json::json;

pub use self::activations::Activations;
use self::loss::Objective;
pub use self::micro_batches::Flips;
use self::micro_batches::{MicroBatch, MicroBatches};
pub use self::progress::Progress;
use super::cut;
use super::data::Data;
use super::options::TrainOptions;
use super::validation::validation_problems;
use crate::head::{self, Backbone, Head};
use crate::tuning::{AdapterShape, Tuner};
use prmscope_core::chain::TextHash;
use prmscope_core::control::Control;
use prmscope_core::random::random_for;
use prmscope_core::text::numbers::counted;

const MICRO_BATCHES_PER_UPDATE: usize = 4;
/// The share of the updates over which the rate rises, before it falls to nothing.
const WARM_UP: f64 = 0.1;
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Serialize)]
pub struct LoraOptions {
    #[serde(flatten)]
    pub shape: AdapterShape,
    pub epochs: usize,
    pub rate: f64,
    /// Steps that end later in their chain than this many tokens are left out. Memory grows with its square.
    pub longest: usize,
}

impl Default for LoraOptions {
    fn default() -> Self {
        Self { shape: AdapterShape { layers: 4, rank: 8, alpha: 16 }, epochs: 2, rate: 5e-4, longest: 1024 }
    }
}

/// All that adapters are trained from, besides the model.
#[derive(Clone, Copy)]
pub struct LoraTask<'a> {
    pub data: &'a Data,
    pub flips: &'a Flips,
    pub options: &'a TrainOptions,
    pub lora: &'a LoraOptions,
}

type Logits = HashMap<TextHash, f64>;

struct Trainer<'a> {
    task: LoraTask<'a>,
    tuner: &'a Tuner,
    micro_batches: MicroBatches,
    objective: Objective,
    activations: &'a mut Activations,
    control: &'a Control,
}

/// Goes on from `progress`, and gives it to `save` now and then, and when it stops for any reason.
/// Returns the head for the adapters that `progress` then has as its best.
pub fn train(
    task: LoraTask<'_>,
    tuner: &Tuner,
    progress: &mut Progress,
    activations: &mut Activations,
    mut save: impl FnMut(&Progress) -> Result<()>,
    control: &Control,
) -> Result<Head> {
    let is_held = validation_problems(task.data, task.options);
    let micro_batches = MicroBatches::of(task, &is_held, tuner, control)?;
    if micro_batches.too_long > 0 {
        let (steps, longest) = (counted(micro_batches.too_long, "step"), task.lora.longest);
        control.note(format!("the adapters leave out {steps} beyond the context or --lora-tokens {longest}"));
    }
    let objective = Objective::new(task, &micro_batches.training);
    let mut trainer = Trainer { task, tuner, micro_batches, objective, activations, control };
    if progress.adapters.is_empty() {
        let mut random = random_for(task.options.seed, "adapters");
        progress.start(tuner.fresh_adapters(|| random.random_range(-1.0..1.0)));
    }
    let outcome = trainer.run(progress, &mut save);
    save(progress)?;
    let logits = outcome?;

    let mut head = progress.head.clone();
    let start = cut::start_of(&head.training["validation"]);
    let (cut, figures) =
        cut::settle(task.data, &is_held, task.options, start, |hash| logits.get(hash).copied());
    head.logistic.bias -= cut as f32;
    head.backbone = Backbone { model: head::OWN_FOLDER.to_owned(), revision: None, ..head.backbone };
    let head_alone = std::mem::replace(&mut head.training["validation"], figures);
    let mut summary = json!(LoraOptions { shape: tuner.shape(), ..*task.lora });
    summary["parameters"] = progress.adapters.len().into();
    summary["tokens"] = trainer
        .micro_batches
        .training
        .iter()
        .map(|micro_batch| micro_batch.tree.size())
        .sum::<usize>()
        .into();
    summary["updates"] = progress.updates.into();
    summary["validation_loss"] = json!(progress.losses);
    summary["kept_epoch"] = progress.best_epoch().into();
    summary["head_alone"] = head_alone;
    head.training["lora"] = summary;
    if progress.losses[progress.best_epoch()] >= progress.losses[0] {
        control.note("on the validation problems the adapters' loss is no lower than that of the head alone");
    }
    Ok(head)
}

impl Trainer<'_> {
    /// Returns the best adapters' logits on the validation problems.
    fn run(
        &mut self,
        progress: &mut Progress,
        save: &mut impl FnMut(&Progress) -> Result<()>,
    ) -> Result<Logits> {
        let micro_batches = self.micro_batches.training.iter().chain(&self.micro_batches.validation);
        self.activations.fill(
            self.tuner,
            &micro_batches.map(|micro_batch| &micro_batch.tree).collect::<Vec<_>>(),
            self.control,
        )?;
        let (epochs, each_epoch) =
            (self.task.lora.epochs, self.micro_batches.training.len().div_ceil(MICRO_BATCHES_PER_UPDATE));
        let (mut saved, mut best_logits) = (Instant::now(), None);
        while progress.losses.len() <= epochs {
            if progress.updates < progress.losses.len() * each_epoch {
                self.control.items("training the adapters", progress.updates, epochs * each_epoch);
                self.update(progress, each_epoch)?;
            } else {
                let (loss, logits) = self.validate(&progress.adapters)?;
                ensure!(loss.is_finite(), DIVERGED);
                if progress.end_epoch(loss) {
                    best_logits = Some(logits);
                }
            }
            if saved.elapsed() >= CHECKPOINT_INTERVAL {
                save(progress)?;
                saved = Instant::now();
            }
        }
        match best_logits {
            Some(logits) => Ok(logits),
            None => Ok(self.validate(&progress.best)?.1),
        }
    }

    /// What it reads and how far it moves depend only on the seed and the number of updates so far.
    fn update(&mut self, progress: &mut Progress, each_epoch: usize) -> Result<()> {
        let (epoch, batch) = (progress.updates / each_epoch, progress.updates % each_epoch);
        let mut order: Vec<&MicroBatch> = self.micro_batches.training.iter().collect();
        order.shuffle(&mut random_for(self.task.options.seed, &format!("epoch {epoch}")));
        let mut sum = vec![0.0; progress.adapters.len()];
        for micro_batch in
            order.into_iter().skip(batch * MICRO_BATCHES_PER_UPDATE).take(MICRO_BATCHES_PER_UPDATE)
        {
            let (below, objective) =
                (self.activations.get(self.tuner, &micro_batch.tree, self.control)?, &self.objective);
            let gradients = |logits: &[f32]| objective.of(micro_batch, logits).gradients;
            let gradient = self.tuner.gradient(
                &progress.adapters,
                &micro_batch.tree,
                &below,
                gradients,
                self.control,
            )?;
            for (sum, part) in sum.iter_mut().zip(gradient) {
                *sum += part / (MICRO_BATCHES_PER_UPDATE as f32 * objective.usual_weight);
            }
        }
        ensure!(sum.iter().all(|gradient| gradient.is_finite()), DIVERGED);
        let (done, all) = (progress.updates as f64, (self.task.lora.epochs * each_epoch) as f64);
        let share = ((done + 1.0) / (WARM_UP * all)).min((all - done) / ((1.0 - WARM_UP) * all)).min(1.0);
        progress.descend(&sum, self.task.lora.rate * share);
        Ok(())
    }

    fn validate(&mut self, adapters: &[f32]) -> Result<(f64, Logits)> {
        let (mut loss, mut weight, mut by_step) = (0.0, 0.0, Logits::new());
        for (done, micro_batch) in self.micro_batches.validation.iter().enumerate() {
            self.control.items("validating the adapters", done, self.micro_batches.validation.len());
            let below = self.activations.get(self.tuner, &micro_batch.tree, self.control)?;
            let logits = self.tuner.logits(adapters, &micro_batch.tree, &below, self.control)?;
            loss += self.objective.of(micro_batch, &logits).loss;
            weight += self.objective.weight(micro_batch);
            by_step.extend(micro_batch.places.iter().map(|(hash, &place)| (*hash, f64::from(logits[place]))));
        }
        Ok((loss / weight, by_step))
    }
}

const DIVERGED: &str = "the training of the adapters has diverged; try a lower --lora-rate, with --restart";
