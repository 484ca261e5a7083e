//! The top layers of the decoder, with an adapter beside each matrix.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use candle_core::{DType, Device, Tensor};
use serde::Serialize;

use super::ops::{frozen_product, normalise, rotate, softmax};
use super::tree::Tree;
use crate::control::Control;
use crate::prm::checkpoint::config::Config;
use crate::prm::checkpoint::tensors::{Checkpoint, LowRank};
use crate::prm::local::scorer::LocalScorer;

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

pub struct Matrix {
    /// Without `.weight`.
    pub name: String,
    pub inputs: usize,
    pub outputs: usize,
    weight: Tensor,
    bias: Option<Tensor>,
}

struct Layer {
    /// Query, key, value, output, gate, up and down.
    matrices: Vec<Matrix>,
    input_norm: Tensor,
    middle_norm: Tensor,
    /// For each head's query and key.
    head_norms: Option<[Tensor; 2]>,
    window: Option<usize>,
}

const MATRICES: usize = 7;

/// What every layer needs to know of a tree.
struct Places {
    cos: Tensor,
    sin: Tensor,
    masks: HashMap<Option<usize>, Tensor>,
}

pub struct TopLayers {
    /// How many layers lie below.
    pub first: usize,
    pub shape: AdapterShape,
    config: Config,
    layers: Vec<Layer>,
    norm: Tensor,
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
        let &Config { hidden, intermediate, heads, .. } = config;
        let (queries, keys) = (heads.query * heads.size, heads.key_value * heads.size);
        let sizes: [_; MATRICES] = [
            ("self_attn.q_proj", hidden, queries),
            ("self_attn.k_proj", hidden, keys),
            ("self_attn.v_proj", hidden, keys),
            ("self_attn.o_proj", queries, hidden),
            ("mlp.gate_proj", hidden, intermediate),
            ("mlp.up_proj", hidden, intermediate),
            ("mlp.down_proj", intermediate, hidden),
        ];
        let vector = |name: &str, size: usize| -> Result<Tensor> {
            Ok(checkpoint.tensor(name, &[size])?.to_dtype(DType::F32)?.to_device(device)?)
        };
        shape.layers = shape.layers.min(config.windows.len());
        let (first, mut layers) = (config.windows.len() - shape.layers, Vec::new());
        for (index, &window) in config.windows.iter().enumerate().skip(first) {
            control.check()?;
            control.items("loading the top layers", layers.len(), shape.layers);
            let mut matrices = Vec::new();
            for (name, inputs, outputs) in sizes {
                let name = format!("model.layers.{index}.{name}");
                let weight = checkpoint.tensor(&format!("{name}.weight"), &[outputs, inputs])?;
                let bias = format!("{name}.bias");
                let bias = if checkpoint.has(&bias) { Some(vector(&bias, outputs)?) } else { None };
                matrices.push(Matrix { name, inputs, outputs, weight: weight.to_device(device)?, bias });
            }
            let norm = |name: &str, size| vector(&format!("model.layers.{index}.{name}.weight"), size);
            let mut head_norms = None;
            if config.norms_heads {
                head_norms =
                    Some([norm("self_attn.q_norm", heads.size)?, norm("self_attn.k_norm", heads.size)?]);
            }
            let (input_norm, middle_norm) =
                (norm("input_layernorm", hidden)?, norm("post_attention_layernorm", hidden)?);
            layers.push(Layer { matrices, input_norm, middle_norm, head_norms, window });
        }
        Ok(Self { first, shape, config: config.clone(), layers, norm: vector("model.norm.weight", hidden)? })
    }

    /// In the order of their adapters.
    pub fn matrices(&self) -> impl Iterator<Item = &Matrix> {
        self.layers.iter().flat_map(|layer| &layer.matrices)
    }

    /// From the state after `self.first` layers, that state and each later one. The last is normalised.
    pub fn read(
        &self,
        tree: &Tree,
        below: Tensor,
        adapters: &[LowRank],
        control: &Control,
    ) -> Result<Vec<Tensor>> {
        let places = self.places(tree, below.device())?;
        let (mut states, mut rows) = (Vec::new(), below);
        for (layer, adapters) in self.layers.iter().zip(adapters.chunks(MATRICES)) {
            control.check()?;
            let next = self.apply(layer, &rows, adapters, &places)?;
            states.push(std::mem::replace(&mut rows, next));
        }
        states.push(self.norm(&rows, &self.norm)?);
        Ok(states)
    }

    fn places(&self, tree: &Tree, device: &Device) -> Result<Places> {
        let (count, frequencies) = (tree.size(), &self.config.frequencies);
        let angles =
            tree.positions().flat_map(|at| frequencies.iter().map(move |frequency| at as f32 * frequency));
        let (sin, cos): (Vec<f32>, Vec<f32>) = angles.map(f32::sin_cos).unzip();
        let table = |values| Tensor::from_vec(values, (count, frequencies.len()), device);
        let mut masks = HashMap::new();
        for layer in &self.layers {
            if let std::collections::hash_map::Entry::Vacant(entry) = masks.entry(layer.window) {
                entry.insert(Tensor::from_vec(tree.mask(layer.window), (count, count), device)?);
            }
        }
        Ok(Places { cos: table(cos)?, sin: table(sin)?, masks })
    }

    fn norm(&self, rows: &Tensor, weights: &Tensor) -> Result<Tensor> {
        Ok(normalise(rows, self.config.norm_epsilon)?.broadcast_mul(weights)?)
    }

    fn apply(&self, layer: &Layer, rows: &Tensor, adapters: &[LowRank], places: &Places) -> Result<Tensor> {
        let project = |index: usize, rows: &Tensor| -> Result<Tensor> {
            let (Matrix { weight, bias, .. }, LowRank { up, down }) =
                (&layer.matrices[index], &adapters[index]);
            let change = (rows.matmul(&down.t()?)? * self.shape.scale())?.matmul(&up.t()?)?;
            let product = (frozen_product(rows, weight)? + change)?;
            Ok(if let Some(bias) = bias { product.broadcast_add(bias)? } else { product })
        };
        let [query, key, value, output, gate, up, down] = std::array::from_fn(|index| index);
        let input = self.norm(rows, &layer.input_norm)?;
        let projected = [project(query, &input)?, project(key, &input)?, project(value, &input)?];
        let rows = (rows + project(output, &self.attend(layer, projected, places)?)?)?;
        let input = self.norm(&rows, &layer.middle_norm)?;
        let gated = (project(gate, &input)?.silu()? * project(up, &input)?)?;
        Ok((rows + project(down, &gated)?)?)
    }

    fn attend(&self, layer: &Layer, projected: [Tensor; 3], places: &Places) -> Result<Tensor> {
        let (heads, [queries, keys, values]) = (self.config.heads, projected);
        let count = queries.dim(0)?;
        let by_head = |rows: Tensor| rows.reshape((1, count, (), heads.size))?.transpose(1, 2)?.contiguous();
        let mut turned = [by_head(queries)?, by_head(keys)?];
        for (index, rows) in turned.iter_mut().enumerate() {
            if let Some(norms) = &layer.head_norms {
                *rows = self.norm(rows, &norms[index])?;
            }
            // The query heads that share keys are stacked, so the keys need no copies.
            *rows = rotate(rows, &places.cos, &places.sin)?.reshape((heads.key_value, (), heads.size))?;
        }
        let [queries, keys] = turned;
        let scores = (queries / (heads.size as f64).sqrt())?.matmul(&keys.t()?)?;
        let shares = softmax(&scores.reshape((heads.query, count, count))?, &places.masks[&layer.window])?;
        let mixed = shares.reshape((heads.key_value, (), count))?.matmul(&by_head(values)?.squeeze(0)?)?;
        Ok(mixed.reshape((heads.query, count, heads.size))?.transpose(0, 1)?.reshape((count, ()))?)
    }
}
