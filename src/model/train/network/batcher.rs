//! A network learns on scaled features, and is stored for raw ones.

use anyhow::Result;
use candle_core::{Device, Tensor};
use half::bf16;
use prmscope_core::random::Random;
use rand::Rng;

use crate::network::{Batch, Layer, NUMBERS, Network, SCALARS, split};

/// What brings each column to a mean of 0 and a spread of 1.
#[derive(Clone)]
struct Standardiser {
    means: Vec<f32>,
    factors: Vec<f32>,
}

impl Standardiser {
    fn of<'a>(rows: impl Iterator<Item = &'a [bf16]>, width: usize) -> Self {
        let (mut sums, mut count) = (vec![(0.0, 0.0); width], 0.0);
        for row in rows {
            for ((sum, squares), value) in sums.iter_mut().zip(row) {
                let value = f64::from(value.to_f32());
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

    fn apply<'a>(&'a self, row: &'a [bf16]) -> impl Iterator<Item = f32> + 'a {
        let columns = row.iter().zip(&self.means).zip(&self.factors);
        columns.map(|((value, mean), factor)| (value.to_f32() - mean) * factor)
    }

    fn inverse(&self) -> Self {
        Self {
            means: self.means.iter().zip(&self.factors).map(|(mean, factor)| -mean * factor).collect(),
            factors: self.factors.iter().map(|factor| factor.recip()).collect(),
        }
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
pub struct Batcher {
    numbers: Standardiser,
    scalars: Standardiser,
    states: Standardiser,
    /// Each token takes a stretch of these, which is far quicker than drawing its own.
    keeps: Vec<f32>,
}

impl Batcher {
    pub fn new(steps: &[&[bf16]], width: usize, dropout: f64, random: &mut Random) -> Self {
        let tokens = || steps.iter().flat_map(|step| split(step, width).1);
        let kept = (1.0 - dropout).recip() as f32;
        Self {
            numbers: Standardiser::of(steps.iter().map(|step| split(step, width).0), NUMBERS),
            scalars: Standardiser::of(tokens().map(|token| &token[..SCALARS]), SCALARS),
            states: Standardiser::of(tokens().map(|token| &token[SCALARS..]), width),
            keeps: (0..width * 64).map(|_| if random.random_bool(dropout) { 0.0 } else { kept }).collect(),
        }
    }

    /// What gives on raw features the scores that `network` gives on batches.
    pub fn for_raw_features(&self, network: &Network) -> Result<Network> {
        rescaled(network, [&self.states, &self.scalars, &self.numbers])
    }

    /// What gives on batches the scores that `network` gives on raw features.
    pub fn for_batches(&self, network: &Network) -> Result<Network> {
        rescaled(network, [&self.states.inverse(), &self.scalars.inverse(), &self.numbers.inverse()])
    }

    pub fn batch(&self, steps: &[&[bf16]], random: &mut Random) -> Result<Batch> {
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

fn rescaled(network: &Network, [states, scalars, numbers]: [&Standardiser; 3]) -> Result<Network> {
    let fixed = |layer: &Layer| Layer { weight: layer.weight.detach(), bias: layer.bias.detach() };
    Ok(Network {
        states: states.fold_into(&network.states, 0)?,
        first: scalars.fold_into(&network.first, 0)?,
        second: fixed(&network.second),
        error: fixed(&network.error),
        step: numbers.fold_into(&network.step, network.step.inputs() - NUMBERS)?,
    })
}
