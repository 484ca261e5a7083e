//! A small network over the tokens of a step. What it makes of them goes under the logistic layer of a head.
//!
//! Each token becomes a vector and a logit of error. A step's features are a layer over the mean and the maximum of
//! the vectors and the features of its numbers, and last the log of the sum of its tokens' odds of error.

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use serde::{Deserialize, Serialize};

pub use super::digits::FEATURES as NUMBERS;
pub use super::layer::Layer;
pub use super::tokens::{SCALARS, split};

/// No logit of error goes beyond this, so that its exponential is safe.
const LARGEST_LOGIT: f32 = 30.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// Narrows the backbone's states.
    pub states: Layer,
    /// On the scalars and the narrowed states.
    pub first: Layer,
    pub second: Layer,
    pub error: Layer,
    /// On the means, the maxima and the features of the numbers.
    pub step: Layer,
}

/// Some steps, whose tokens follow one another.
pub struct Batch {
    /// A row for each token.
    pub scalars: Tensor,
    pub states: Tensor,
    /// A row for each step.
    pub numbers: Tensor,
    pub lengths: Vec<usize>,
}

pub struct Read {
    /// A row for each step.
    pub features: Tensor,
    /// A logit for each token.
    pub errors: Tensor,
}

impl Batch {
    pub fn of(steps: &[impl AsRef<[f32]>], state_width: usize) -> Result<Self> {
        let size: usize = steps.iter().map(|step| step.as_ref().len()).sum();
        let (mut scalars, mut states) = (Vec::new(), Vec::with_capacity(size));
        let (mut numbers, mut lengths) = (Vec::new(), Vec::new());
        for step in steps {
            let (of_numbers, tokens) = split(step.as_ref(), state_width);
            numbers.extend_from_slice(of_numbers);
            lengths.push(tokens.len());
            for token in tokens {
                scalars.extend_from_slice(&token[..SCALARS]);
                states.extend_from_slice(&token[SCALARS..]);
            }
        }
        Self::new(scalars, states, numbers, lengths)
    }

    pub fn new(scalars: Vec<f32>, states: Vec<f32>, numbers: Vec<f32>, lengths: Vec<usize>) -> Result<Self> {
        let rows = |values, count: usize| Tensor::from_vec(values, (count, ()), &Device::Cpu);
        Ok(Self {
            scalars: rows(scalars, lengths.iter().sum())?,
            states: rows(states, lengths.iter().sum())?,
            numbers: rows(numbers, lengths.len())?,
            lengths,
        })
    }

    /// A row for each step, with a one for each of its tokens.
    fn membership(&self) -> Result<Tensor> {
        let total = self.lengths.iter().sum();
        let (mut ones, mut start) = (vec![0f32; self.lengths.len() * total], 0);
        for (row, length) in ones.chunks_mut(total).zip(&self.lengths) {
            row[start..start + length].fill(1.0);
            start += length;
        }
        Ok(Tensor::from_vec(ones, (self.lengths.len(), total), self.scalars.device())?)
    }

    /// Each column's largest value in each step. Steps differ in length, so it is found here and then gathered.
    fn maxima(&self, vectors: &Tensor) -> Result<Tensor> {
        let width = vectors.dim(1)?;
        let values: Vec<f32> = vectors.flatten_all()?.to_vec1()?;
        let (mut places, mut start) = (Vec::new(), 0);
        for length in &self.lengths {
            for column in 0..width {
                let value = |token: &usize| values[token * width + column];
                let best = (start..start + length).max_by(|one, other| value(one).total_cmp(&value(other)));
                places.push(best.unwrap_or(start) as u32);
            }
            start += length;
        }
        Ok(vectors.gather(&Tensor::from_vec(places, ((), width), vectors.device())?, 0)?)
    }
}

impl Network {
    pub fn layers(&self) -> [&Layer; 5] {
        [&self.states, &self.first, &self.second, &self.error, &self.step]
    }

    pub fn state_width(&self) -> usize {
        self.states.inputs()
    }

    pub fn feature_count(&self) -> usize {
        self.step.outputs() + 1
    }

    pub(super) fn check(&self, state_width: usize) -> Result<()> {
        let given = self.state_width();
        ensure!(
            given == state_width,
            "the head reads states of {given} numbers, but its backbone's have {state_width}"
        );
        let width = self.second.outputs();
        let fits = self.first.inputs() == SCALARS + self.states.outputs()
            && self.second.inputs() == self.first.outputs()
            && (self.error.inputs(), self.error.outputs()) == (width, 1)
            && self.step.inputs() == 2 * width + NUMBERS;
        ensure!(fits, "the layers of the head's network do not fit together");
        Ok(())
    }

    /// In operations that candle can differentiate.
    pub fn read(&self, batch: &Batch) -> Result<Read> {
        let input = Tensor::cat(&[&batch.scalars, &self.states.apply(&batch.states)?], 1)?;
        let vectors = self.second.apply(&self.first.apply(&input)?.relu()?)?.relu()?;
        let errors = self.error.apply(&vectors)?.clamp(-LARGEST_LOGIT, LARGEST_LOGIT)?;
        let membership = batch.membership()?;
        let means = membership.matmul(&vectors)?.broadcast_div(&membership.sum_keepdim(1)?)?;
        let pooled = Tensor::cat(&[&means, &batch.maxima(&vectors)?, &batch.numbers], 1)?;
        let any_error = membership.matmul(&errors.exp()?)?.log()?;
        let features = Tensor::cat(&[&self.step.apply(&pooled)?.relu()?, &any_error], 1)?;
        Ok(Read { features, errors: errors.squeeze(1)? })
    }

    /// One step's features, and the share of each of its tokens in the odds of error.
    pub fn read_step(&self, step: &[f32]) -> Result<(Vec<f32>, Vec<f32>)> {
        // A ReLU would hide a NaN, and give a score to a broken pass.
        if !step.iter().all(|value| value.is_finite()) {
            return Ok((vec![f32::NAN; self.feature_count()], Vec::new()));
        }
        let Read { features, errors } = self.read(&Batch::of(&[step], self.state_width())?)?;
        Ok((features.squeeze(0)?.to_vec1()?, candle_nn::ops::softmax(&errors, 0)?.to_vec1()?))
    }
}
