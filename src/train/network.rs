//! Fitting a network and its last layer from nothing, by cross-entropy.

use std::collections::HashMap;

use anyhow::Result;
use candle_core::{Device, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::Rng;
use rand::seq::SliceRandom;

use super::data::{Example, Origin};
use super::features::{Brief, TokenFeatures};
use super::fit::logistic_losses;
use super::options::NetworkOptions;
use crate::control::Control;
use crate::prm::head::Logistic;
use crate::prm::network::{Batch, Layer, NUMBERS, Network, SCALARS, split};
use crate::stress::{Random, random_for};

const BATCH: usize = 32;
const WEIGHT_DECAY: f64 = 0.05;
/// The weight of judging a step by its tokens' logits alone. It makes those logits answer for the score.
const BLAME_LOSS: f64 = 0.5;
/// No step counts for more than this many, however rare its kind.
const HEAVIEST: f32 = 5.0;
/// A token's logit of error starts here, so that a step of some forty tokens has even odds.
const FIRST_ERROR_LOGIT: f32 = -3.7;

/// What brings each column to a mean of 0 and a spread of 1.
#[derive(Clone)]
struct Scale {
    means: Vec<f32>,
    factors: Vec<f32>,
}

impl Scale {
    fn of<'a>(rows: impl Iterator<Item = &'a [Brief]>, width: usize) -> Self {
        let (mut sums, mut count) = (vec![(0.0, 0.0); width], 0.0);
        for row in rows {
            for ((sum, squares), value) in sums.iter_mut().zip(row) {
                let value = f64::from(value.get());
                *sum += value;
                *squares += value * value;
            }
            count += 1.0;
        }
        let spread = |(sum, squares): &(f64, f64)| (squares / count - (sum / count).powi(2)).max(1e-4).sqrt();
        Self {
            means: sums.iter().map(|(sum, _)| (sum / count) as f32).collect(),
            factors: sums.iter().map(|sums| spread(sums).recip() as f32).collect(),
        }
    }

    fn apply<'a>(&'a self, row: &'a [Brief]) -> impl Iterator<Item = f32> + 'a {
        let columns = row.iter().zip(&self.means).zip(&self.factors);
        columns.map(|((value, mean), factor)| (value.get() - mean) * factor)
    }

    /// The layer that takes raw values where `layer` took scaled ones, from its input `first` on.
    fn fold_into(&self, layer: &Layer, first: usize) -> Result<Layer> {
        let (mut means, mut factors) = (vec![0.0; layer.inputs()], vec![1.0; layer.inputs()]);
        means[first..][..self.means.len()].copy_from_slice(&self.means);
        factors[first..][..self.means.len()].copy_from_slice(&self.factors);
        let weight =
            layer.weight.detach().broadcast_mul(&Tensor::from_vec(factors, ((), 1), &Device::Cpu)?)?;
        let bias =
            (layer.bias.detach() - Tensor::from_vec(means, (1, ()), &Device::Cpu)?.matmul(&weight)?)?;
        Ok(Layer { weight, bias })
    }
}

/// Makes batches of scaled features, with some of the states left out.
struct Feeder {
    numbers: Scale,
    scalars: Scale,
    states: Scale,
    /// Each token takes a stretch of these, which is far quicker than drawing its own.
    keeps: Vec<f32>,
}

impl Feeder {
    fn new(steps: &[&[Brief]], width: usize, dropout: f64, random: &mut Random) -> Self {
        let tokens = || steps.iter().flat_map(|step| split(step, width).1);
        let kept = (1.0 - dropout).recip() as f32;
        Self {
            numbers: Scale::of(steps.iter().map(|step| split(step, width).0), NUMBERS),
            scalars: Scale::of(tokens().map(|token| &token[..SCALARS]), SCALARS),
            states: Scale::of(tokens().map(|token| &token[SCALARS..]), width),
            keeps: (0..width * 64).map(|_| if random.random_bool(dropout) { 0.0 } else { kept }).collect(),
        }
    }

    fn batch(&self, steps: &[&[Brief]], random: &mut Random) -> Result<Batch> {
        let width = self.states.means.len();
        let mut states = Vec::with_capacity(steps.iter().map(|step| step.len()).sum());
        let (mut scalars, mut numbers, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for step in steps {
            let (of_numbers, tokens) = split(step, width);
            numbers.extend(self.numbers.apply(of_numbers));
            lengths.push(tokens.len());
            for token in tokens {
                let keeps = &self.keeps[random.random_range(0..self.keeps.len() - width)..];
                scalars.extend(self.scalars.apply(&token[..SCALARS]));
                states.extend(
                    self.states.apply(&token[SCALARS..]).zip(keeps).map(|(value, keep)| value * keep),
                );
            }
        }
        Batch::new(scalars, states, numbers, lengths)
    }
}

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

/// The network, and the layer over all but the last of its features, which is subtracted as it is.
struct Learner {
    network: Network,
    last: Layer,
    variables: Vec<Var>,
}

impl Learner {
    fn new(state_width: usize, options: &NetworkOptions, random: &mut Random) -> Result<Self> {
        let mut variables = Vec::new();
        let mut layer = |inputs: usize, outputs: usize, bias: f32| -> Result<Layer> {
            let bound = (inputs as f32).sqrt().recip();
            let drawn = (0..inputs * outputs).map(|_| random.random_range(-bound..bound)).collect();
            let weight = Var::from_vec(drawn, (inputs, outputs), &Device::Cpu)?;
            let bias = Var::from_vec(vec![bias; outputs], (1, outputs), &Device::Cpu)?;
            variables.extend([weight.clone(), bias.clone()]);
            Ok(Layer { weight: weight.into_inner(), bias: bias.into_inner() })
        };
        let &NetworkOptions { width, narrowed, .. } = options;
        let network = Network {
            states: layer(state_width, narrowed, 0.0)?,
            first: layer(SCALARS + narrowed, width, 0.0)?,
            second: layer(width, width, 0.0)?,
            error: layer(width, 1, FIRST_ERROR_LOGIT)?,
            step: layer(2 * width + NUMBERS, width, 0.0)?,
        };
        let last = layer(width, 1, 0.0)?;
        Ok(Self { network, last, variables })
    }

    /// `signs` are 1 for a correct step and -1 for a wrong one.
    fn loss(&self, batch: &Batch, signs: &Tensor, weights: &Tensor) -> Result<Tensor> {
        let features = self.network.read(batch)?.features;
        let by_tokens = features.narrow(1, self.last.inputs(), 1)?.neg()?;
        let logits = (self.last.apply(&features.narrow(1, 0, self.last.inputs())?)? + &by_tokens)?;
        let losses = |logits: Tensor| logistic_losses(&(logits.squeeze(1)? * signs)?);
        Ok(((losses(logits)? + (losses(by_tokens)? * BLAME_LOSS)?)? * weights)?.mean_all()?)
    }

    fn finish(self, feeder: &Feeder) -> Result<(Network, Logistic)> {
        let Network { states, first, second, error, step } = &self.network;
        let fixed = |layer: &Layer| Layer { weight: layer.weight.detach(), bias: layer.bias.detach() };
        let network = Network {
            states: feeder.states.fold_into(states, 0)?,
            first: feeder.scalars.fold_into(first, 0)?,
            second: fixed(second),
            error: fixed(error),
            step: feeder.numbers.fold_into(step, step.inputs() - NUMBERS)?,
        };
        let mut weights = self.last.values()?;
        let bias = std::mem::replace(&mut weights[self.last.inputs()], -1.0);
        Ok((network, Logistic { weights, bias }))
    }
}

pub fn fit(
    examples: &[&Example],
    features: &TokenFeatures,
    options: &NetworkOptions,
    seed: u64,
    control: &Control,
) -> Result<(Network, Logistic)> {
    let steps: Vec<&[Brief]> = examples.iter().map(|example| &features.steps[&example.hash][..]).collect();
    let mut random = random_for(seed, "network");
    let feeder = Feeder::new(&steps, features.state_width, options.dropout, &mut random);
    let learner = Learner::new(features.state_width, options, &mut random)?;
    let weights = weights(examples, options.natural as f32);
    let settings = ParamsAdamW { weight_decay: WEIGHT_DECAY, ..ParamsAdamW::default() };
    let mut optimiser = AdamW::new(learner.variables.clone(), settings)?;

    let mut order: Vec<usize> = (0..examples.len()).collect();
    let (mut done, batches) = (0, options.epochs * order.len().div_ceil(BATCH));
    for _ in 0..options.epochs {
        order.shuffle(&mut random);
        for rows in order.chunks(BATCH) {
            control.check()?;
            control.items("fitting the network", done, batches);
            optimiser.set_learning_rate(options.step_size * (1.0 - done as f64 / batches as f64));
            let batch = feeder.batch(&rows.iter().map(|&row| steps[row]).collect::<Vec<_>>(), &mut random)?;
            let signs = rows.iter().map(|&row| if examples[row].is_correct { 1f32 } else { -1.0 });
            let signs = Tensor::from_iter(signs, &Device::Cpu)?;
            let weights = Tensor::from_iter(rows.iter().map(|&row| weights[row]), &Device::Cpu)?;
            optimiser.backward_step(&learner.loss(&batch, &signs, &weights)?)?;
            done += 1;
        }
    }
    learner.finish(&feeder)
}
