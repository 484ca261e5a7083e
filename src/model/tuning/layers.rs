//! The top layers of the decoder, with an adapter beside each matrix.

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use prmscope_core::control::Control;
use serde::Serialize;

use super::engine::{Differentiable, Matrix};
use super::tree::Tree;
use crate::checkpoint::config::Config;
use crate::checkpoint::tensors::{Checkpoint, LowRank};
use crate::decoder::engine::Norm;
use crate::decoder::{Layer, load_norm};
use crate::local::scorer::LocalScorer;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct AdapterShape {
    /// How many of the top layers get adapters.
    pub layers: usize,
    pub rank: usize,
    /// An adapter's product is scaled by this over the rank.
    pub alpha: usize,
}

impl AdapterShape {
    /// Fails before any model time is spent on a shape that `model` cannot take.
    pub fn check(&self, model: &LocalScorer) -> Result<()> {
        let width = model.model().config.hidden;
        ensure!(self.rank <= width, "--lora-rank {} is more than the model's width of {width}", self.rank);
        Ok(())
    }

    pub(super) fn scale(&self) -> f64 {
        self.alpha as f64 / self.rank as f64
    }
}

pub struct TopLayers {
    /// How many layers lie below.
    pub first: usize,
    pub shape: AdapterShape,
    config: Config,
    layers: Vec<Layer<Differentiable>>,
    norm: Norm,
}

impl TopLayers {
    /// A model with fewer layers than `shape` asks for gets adapters on all.
    pub fn load(
        checkpoint: &Checkpoint,
        config: &Config,
        mut shape: AdapterShape,
        device: &Device,
        control: &Control,
    ) -> Result<Self> {
        let depth = config.windows.len();
        shape.layers = shape.layers.min(depth);
        let (first, engine, mut layers) = (depth - shape.layers, Differentiable::new(device), Vec::new());
        for index in first..depth {
            control.check()?;
            control.items("loading the top layers", layers.len(), shape.layers);
            layers.push(Layer::load(&engine, checkpoint, config, index)?);
        }
        let norm = load_norm(checkpoint, config, "model.norm", config.hidden)?;
        Ok(Self { first, shape, config: config.clone(), layers, norm })
    }

    /// In the order of their adapters.
    pub fn matrices(&self) -> impl Iterator<Item = &Matrix> {
        self.layers.iter().flat_map(Layer::linears).flat_map(|linear| &linear.matrices)
    }

    /// From the state after `self.first` layers, that state and each later one. The last is normalised.
    pub fn read(
        &self,
        tree: &Tree,
        below: Tensor,
        adapters: &[LowRank],
        control: &Control,
    ) -> Result<Vec<Tensor>> {
        let adapters = self.matrices().map(|matrix| matrix.name.clone()).zip(adapters.iter().cloned());
        let engine = Differentiable::new(below.device())
            .with_adapters(adapters.collect(), self.shape.scale())
            .over(tree, &self.config.frequencies, &self.config.windows[self.first..])?;
        let (mut states, mut rows) = (Vec::new(), vec![below]);
        for layer in &self.layers {
            control.check()?;
            states.push(rows[0].clone());
            let attended = layer.attend(&engine, &rows, &[], &mut ())?;
            layer.finish(&engine, &mut rows, &attended)?;
        }
        states.push(engine.norm(&rows[0], &self.norm)?);
        Ok(states)
    }
}
