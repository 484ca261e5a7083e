//! Every kind of head, from hidden states to logits that candle can differentiate. Its own weights stay as they are.

use anyhow::{Context, Result};
use candle_core::{Device, Tensor};

use super::digits::Surprises;
use super::ops::{column, frozen_product, rows_at};
use super::tokens;
use super::tree::TreeStep;
use crate::local::scorer::LocalModel;
use crate::readout::features::Features;
use crate::readout::head::Head;
use crate::readout::network::Network;

pub struct FrozenHead {
    /// The first layer of a rectified head, or for a network the output embedding of the common tokens.
    matrix: Option<Tensor>,
    network: Option<Network>,
    weights: Tensor,
    bias: f32,
}

impl FrozenHead {
    pub fn new(model: &LocalModel, head: &Head, device: &Device) -> Result<Self> {
        let logistic = head.logistic_for(&model.features)?;
        let matrix = match &model.features {
            Features::Hidden { .. } | Features::Digits(_) => None,
            Features::Rectified { weight, .. } => Some(weight.to_device(device)?),
            Features::Tokens(reader) => {
                let common: Vec<u32> = (0..model.config.predicted_tokens as u32).collect();
                Some(reader.output.rows(&common)?.to_device(device)?)
            }
        };
        let weights = column(logistic.weights, device)?;
        Ok(Self { matrix, network: head.network.clone(), weights, bias: logistic.bias })
    }

    /// One for each step. `middle` has the states that a network reads, and `hidden` the final ones.
    pub fn logits(
        &self,
        features: &Features,
        steps: &[TreeStep<'_>],
        middle: &[Tensor],
        hidden: &Tensor,
    ) -> Result<Tensor> {
        let ends: Vec<u32> = steps.iter().map(|step| step.nodes[step.range().end - 1]).collect();
        let matrix = || self.matrix.as_ref().context("the head is another model's");
        let features = match features {
            Features::Hidden { .. } => rows_at(hidden, &ends)?,
            Features::Rectified { bias, .. } => {
                let sums = frozen_product(&rows_at(hidden, &ends)?, matrix()?)?;
                sums.broadcast_add(&bias.to_device(hidden.device())?)?.relu()?
            }
            Features::Digits(digits) => Surprises::of(digits, steps, hidden)?.features(digits, steps)?,
            Features::Tokens(reader) => {
                let network = self.network.as_ref().context("the head has no network")?;
                network.read(&tokens::batch(reader, matrix()?, steps, middle, hidden)?)?.features
            }
        };
        Ok((features.contiguous()?.matmul(&self.weights)?.squeeze(1)? + f64::from(self.bias))?)
    }
}
