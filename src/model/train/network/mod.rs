//! Fitting a network and its last layer from nothing or from their own weights, by cross-entropy.

mod batcher;

use std::collections::HashMap;

use anyhow::{Context, Result};
use candle_core::{Device, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use half::bf16;
use prmscope_core::control::Control;
use prmscope_core::random::{Random, random_for};
use rand::Rng;
use rand::seq::SliceRandom;

use self::batcher::Batcher;
use super::data::{Example, Origin};
use super::features::TokenFeatures;
use super::fit::{class_weights, logistic_losses};
use super::options::{NetworkOptions, TrainOptions};
use crate::head::Logistic;
use crate::network::{Batch, Layer, NUMBERS, Network, SCALARS};

/// A trained network takes smaller steps than a new one, and on a repair's few examples more passes.
const REFIT_EPOCHS: usize = 10;
const REFIT_STEP_SIZE: f64 = 1e-3;
const BATCH: usize = 32;
const WEIGHT_DECAY: f64 = 0.05;
/// The weight of judging a step by its tokens' logits alone. It makes those logits answer for the score.
const BLAME_LOSS: f64 = 0.5;
/// No step counts for more than this many, however rare its kind.
const HEAVIEST: f32 = 5.0;
/// A token's logit of error starts here, so that a step of some forty tokens has even odds.
const FIRST_ERROR_LOGIT: f32 = -3.7;

/// In each run the correct steps weigh as much as the wrong ones, so that a run's style tells nothing of a step.
/// Of the wrong ones' weight, the share `natural` goes to those that came labelled so.
fn weights(examples: &[&Example], natural: f32) -> Vec<f32> {
    let group = |example: &Example| match example {
        Example { is_correct: true, .. } => 0,
        Example { origin: Origin::Labelled, .. } => 1,
        _ => 2,
    };
    let mut counts: HashMap<usize, [f32; 3]> = HashMap::new();
    for example in examples {
        counts.entry(example.run).or_default()[group(example)] += 1.0;
    }
    let weight = |example: &&Example| {
        let [correct, labelled, made] = counts[&example.run];
        let half = (correct + labelled + made) / 2.0;
        let each_labelled = (if made > 0.0 { natural } else { 1.0 } * half / labelled.max(1.0)).min(HEAVIEST);
        [half / correct, each_labelled, (half - each_labelled * labelled) / made][group(example)]
            .min(HEAVIEST)
    };
    examples.iter().map(weight).collect()
}

/// The network for scaled features, and the layer over all but the last of its features, whose weight is fixed.
struct TrainableNetwork {
    network: Network,
    last: Layer,
    error_weight: f32,
    variables: Vec<Var>,
}

impl TrainableNetwork {
    fn new(mut network: Network, mut last: Layer, error_weight: f32) -> Result<Self> {
        let (Network { states, first, second, error, step }, mut variables) = (&mut network, Vec::new());
        for layer in [states, first, second, error, step, &mut last] {
            for part in [&mut layer.weight, &mut layer.bias] {
                let variable = Var::from_tensor(&part.detach().copy()?)?;
                *part = variable.as_tensor().clone();
                variables.push(variable);
            }
        }
        Ok(Self { network, last, error_weight, variables })
    }

    fn drawn(state_width: usize, options: &NetworkOptions, random: &mut Random) -> Result<Self> {
        let mut layer = |inputs: usize, outputs: usize, bias: f32| -> Result<Layer> {
            let bound = (inputs as f32).sqrt().recip();
            let drawn = (0..inputs * outputs).map(|_| random.random_range(-bound..bound)).collect();
            let weight = Tensor::from_vec(drawn, (inputs, outputs), &Device::Cpu)?;
            Ok(Layer { weight, bias: Tensor::from_vec(vec![bias; outputs], (1, outputs), &Device::Cpu)? })
        };
        let &NetworkOptions { width, narrowed, .. } = options;
        let network = Network {
            states: layer(state_width, narrowed, 0.0)?,
            first: layer(SCALARS + narrowed, width, 0.0)?,
            second: layer(width, width, 0.0)?,
            error: layer(width, 1, FIRST_ERROR_LOGIT)?,
            step: layer(2 * width + NUMBERS, width, 0.0)?,
        };
        Self::new(network, layer(width, 1, 0.0)?, -1.0)
    }

    fn resumed(network: &Network, head: &Logistic, batcher: &Batcher) -> Result<Self> {
        let (&error_weight, weights) = head.weights.split_last().context("the head has no weights")?;
        let last = Layer {
            weight: Tensor::from_slice(weights, ((), 1), &Device::Cpu)?,
            bias: Tensor::from_slice(&[head.bias], (1, 1), &Device::Cpu)?,
        };
        Self::new(batcher.for_batches(network)?, last, error_weight)
    }

    /// `signs` are 1 for a correct step and -1 for a wrong one.
    fn loss(&self, batch: &Batch, signs: &Tensor, weights: &Tensor) -> Result<Tensor> {
        let features = self.network.read(batch)?.features;
        let any_error = features.narrow(1, self.last.inputs(), 1)?;
        let by_step = self.last.apply(&features.narrow(1, 0, self.last.inputs())?)?;
        let logits = (by_step + (&any_error * f64::from(self.error_weight))?)?;
        let losses = |logits: Tensor| logistic_losses(&(logits.squeeze(1)? * signs)?);
        Ok(((losses(logits)? + (losses(any_error.neg()?)? * BLAME_LOSS)?)? * weights)?.mean_all()?)
    }

    fn learn(
        self,
        set: &TrainingSet<'_>,
        batcher: &Batcher,
        options: &NetworkOptions,
        random: &mut Random,
        control: &Control,
    ) -> Result<(Network, Logistic)> {
        let settings = ParamsAdamW { weight_decay: WEIGHT_DECAY, ..ParamsAdamW::default() };
        let mut optimiser = AdamW::new(self.variables.clone(), settings)?;
        let mut order: Vec<usize> = (0..set.steps.len()).collect();
        let (mut done, batches) = (0, options.epochs * order.len().div_ceil(BATCH));
        for _ in 0..options.epochs {
            order.shuffle(random);
            for rows in order.chunks(BATCH) {
                control.check()?;
                control.items("fitting the network", done, batches);
                optimiser.set_learning_rate(options.step_size * (1.0 - done as f64 / batches as f64));
                let steps: Vec<&[bf16]> = rows.iter().map(|&row| set.steps[row]).collect();
                let [signs, weights] = [&set.signs, &set.weights]
                    .map(|all| Tensor::from_iter(rows.iter().map(|&row| all[row]), &Device::Cpu));
                let batch = batcher.batch(&steps, random)?;
                optimiser.backward_step(&self.loss(&batch, &signs?, &weights?)?)?;
                done += 1;
            }
        }
        let mut weights = self.last.values()?;
        let bias = std::mem::replace(&mut weights[self.last.inputs()], self.error_weight);
        Ok((batcher.for_raw_features(&self.network)?, Logistic { weights, bias }))
    }
}

/// A row for each example.
struct TrainingSet<'a> {
    steps: Vec<&'a [bf16]>,
    signs: Vec<f32>,
    weights: Vec<f32>,
}

impl<'a> TrainingSet<'a> {
    fn of(examples: &[&Example], features: &'a TokenFeatures, weights: Vec<f32>) -> Self {
        Self {
            steps: examples.iter().map(|example| &features.steps[&example.hash][..]).collect(),
            signs: examples.iter().map(|example| if example.is_correct { 1.0 } else { -1.0 }).collect(),
            weights,
        }
    }
}

pub fn fit(
    examples: &[&Example],
    features: &TokenFeatures,
    options: &NetworkOptions,
    seed: u64,
    control: &Control,
) -> Result<(Network, Logistic)> {
    let set = TrainingSet::of(examples, features, weights(examples, options.natural as f32));
    let mut random = random_for(seed, "network");
    let batcher = Batcher::new(&set.steps, features.state_width, options.dropout, &mut random);
    let trainable = TrainableNetwork::drawn(features.state_width, options, &mut random)?;
    trainable.learn(&set, &batcher, options, &mut random, control)
}

pub fn refit(
    examples: &[&Example],
    features: &TokenFeatures,
    network: &Network,
    head: &Logistic,
    options: &TrainOptions,
    control: &Control,
) -> Result<(Network, Logistic)> {
    let is_correct: Vec<bool> = examples.iter().map(|example| example.is_correct).collect();
    let set = TrainingSet::of(examples, features, class_weights(&is_correct, options.balance));
    let settings =
        NetworkOptions { epochs: REFIT_EPOCHS, step_size: REFIT_STEP_SIZE, ..NetworkOptions::default() };
    let mut random = random_for(options.seed, "network");
    let batcher = Batcher::new(&set.steps, features.state_width, settings.dropout, &mut random);
    TrainableNetwork::resumed(network, head, &batcher)?.learn(&set, &batcher, &settings, &mut random, control)
}
