//! The layers of the decoder, and tokens passing through them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor};
use prmscope_core::control::Control;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::engine::{Attention, Engine, LinearSpec, Norm, Positions, Segment};
use super::prediction::Prediction;
use crate::checkpoint::config::Config;
use crate::checkpoint::tensors::{Checkpoint, EMBEDDING, Table, floats};

/// `output_layers` are ascending counts of layers. A token's state after each is returned, side by side. Only the state
/// after the last layer is normalised, and the layers above the highest of them are not run.
pub trait Decoder: Send + Sync {
    fn depth(&self) -> usize;

    fn start_with(&self, output_layers: &[usize]) -> Box<dyn Sequence>;

    /// The states of several whole inputs, one after another. They share each product, unpadded.
    fn read_many_with(
        &self,
        inputs: &[&[u32]],
        output_layers: &[usize],
        control: &Control,
    ) -> Result<Vec<f32>>;

    /// For each of some final states, those of the tokens that the config has as predicted.
    fn logits(&self, hidden: &[f32]) -> Result<Vec<f32>>;

    /// A summary of each state's [`Self::logits`].
    fn predict(&self, hidden: &[f32]) -> Result<Vec<Prediction>>;
}

/// The keys and values of the tokens read so far.
pub trait Sequence: Send {
    /// Replaces everything from position `start` on with `tokens`, and returns their states.
    /// After an error the positions before `start` are still good.
    fn write(&mut self, start: usize, tokens: &[u32], control: &Control) -> Result<Vec<f32>>;
}

pub fn load_norm(checkpoint: &Checkpoint, config: &Config, name: &str, size: usize) -> Result<Norm> {
    let weights = floats(&checkpoint.tensor(&format!("{name}.weight"), &[size])?)?;
    Ok(Norm { weights, epsilon: config.norm_epsilon })
}

/// The architecture: which matrices a layer has, and what it does with them.
pub struct Layer<E: Engine> {
    qkv: E::Linear,
    attention: Attention,
    output: E::Linear,
    gate_up: E::Linear,
    down: E::Linear,
}

impl<E: Engine> Layer<E> {
    pub fn load(engine: &E, checkpoint: &Checkpoint, config: &Config, index: usize) -> Result<Self> {
        let &Config { hidden, intermediate, heads, .. } = config;
        let (queries, keys) = (heads.query * heads.size, heads.key_value * heads.size);
        let full = |name: &str| format!("model.layers.{index}.{name}");
        let norm = |name, size| load_norm(checkpoint, config, &full(name), size);
        let spec = |inputs, parts: &[(&str, usize)]| LinearSpec {
            checkpoint,
            norm: None,
            inputs,
            parts: parts.iter().map(|&(name, outputs)| (full(name), outputs)).collect(),
            is_gated: false,
            kept: None,
        };
        let qkv = [("self_attn.q_proj", queries), ("self_attn.k_proj", keys), ("self_attn.v_proj", keys)];
        let gate_up = [("mlp.gate_proj", intermediate), ("mlp.up_proj", intermediate)];
        let mut attention = Attention { heads, window: config.windows[index], norms: None };
        if config.norms_heads {
            attention.norms =
                Some([norm("self_attn.q_norm", heads.size)?, norm("self_attn.k_norm", heads.size)?]);
        }
        Ok(Self {
            qkv: engine
                .linear(LinearSpec { norm: Some(norm("input_layernorm", hidden)?), ..spec(hidden, &qkv) })?,
            attention,
            output: engine.linear(spec(queries, &[("self_attn.o_proj", hidden)]))?,
            gate_up: engine.linear(LinearSpec {
                norm: Some(norm("post_attention_layernorm", hidden)?),
                is_gated: true,
                ..spec(hidden, &gate_up)
            })?,
            down: engine.linear(spec(intermediate, &[("mlp.down_proj", hidden)]))?,
        })
    }

    /// In the order of use.
    pub fn linears(&self) -> [&E::Linear; 4] {
        [&self.qkv, &self.output, &self.gate_up, &self.down]
    }

    pub fn apply(
        &self,
        engine: &E,
        rows: &mut E::Rows,
        segments: &mut [Segment<'_, E::Cache>],
    ) -> Result<()> {
        let attended = engine.attend(&engine.project(rows, &self.qkv)?, &self.attention, segments)?;
        engine.add_projected(rows, &attended, &self.output)?;
        let gated = engine.project(rows, &self.gate_up)?;
        engine.add_projected(rows, &gated, &self.down)
    }
}

struct Weights<E: Engine> {
    engine: E,
    config: Config,
    /// Its own threads, so that nothing else ever queues behind the model.
    pool: ThreadPool,
    /// How many passes are under way.
    passes: AtomicUsize,
    embedding: Table,
    layers: Vec<Layer<E>>,
    norm: Norm,
    logits: Option<E::Linear>,
}

impl<E: Engine> Weights<E> {
    /// The states of `tokens` at `output_layers`, which `apply` takes through the layer of a given number.
    fn pass(
        &self,
        tokens: &[u32],
        output_layers: &[usize],
        control: &Control,
        mut apply: impl FnMut(usize, &mut E::Rows) -> Result<()> + Send,
    ) -> Result<Vec<f32>> {
        let (width, depth) = (self.config.hidden, output_layers.last().copied().unwrap_or(0));
        ensure!(
            output_layers.is_sorted() && depth <= self.layers.len(),
            "the model has no layers {output_layers:?}"
        );
        let embedded = self.embedding.rows(tokens)?;
        let mut rows = self.pool.install(|| self.engine.rows(embedded))?;
        let mut states = vec![0.0; tokens.len() * output_layers.len() * width];
        let mut copy_out = |layers: usize, rows: &E::Rows| -> Result<()> {
            for slot in (0..output_layers.len()).filter(|&slot| output_layers[slot] == layers) {
                let places = states.chunks_mut(width).skip(slot).step_by(output_layers.len());
                for (place, row) in places.zip(self.engine.floats(rows)?.chunks(width)) {
                    place.copy_from_slice(row);
                    if layers == self.layers.len() {
                        self.norm.apply(place);
                    }
                }
            }
            Ok(())
        };
        if output_layers.contains(&0) {
            self.pool.install(|| copy_out(0, &rows))?;
        }
        let (mut next, mut outcome) = (0, Ok(()));
        self.passes.fetch_add(1, Ordering::Relaxed);
        while next < depth && outcome.is_ok() {
            // Waking the pool takes time, so a pass leaves it only to take turns with another.
            outcome = self.pool.install(|| {
                loop {
                    control.check()?;
                    apply(next, &mut rows)?;
                    next += 1;
                    copy_out(next, &rows)?;
                    if next == depth || self.passes.load(Ordering::Relaxed) > 1 {
                        return anyhow::Ok(());
                    }
                }
            });
        }
        self.passes.fetch_sub(1, Ordering::Relaxed);
        outcome?;
        Ok(states)
    }
}

impl<E: Engine> Decoder for Arc<Weights<E>> {
    fn depth(&self) -> usize {
        self.layers.len()
    }

    fn logits(&self, hidden: &[f32]) -> Result<Vec<f32>> {
        let linear = self.logits.as_ref().context("the model was loaded without its vocabulary")?;
        let hidden = Tensor::from_slice(hidden, ((), self.config.hidden), &Device::Cpu)?;
        self.pool.install(|| self.engine.floats(&self.engine.project(&self.engine.rows(hidden)?, linear)?))
    }

    fn predict(&self, hidden: &[f32]) -> Result<Vec<Prediction>> {
        Ok(self.logits(hidden)?.chunks(self.config.predicted_tokens).map(Prediction::of).collect())
    }

    fn start_with(&self, output_layers: &[usize]) -> Box<dyn Sequence> {
        Box::new(Cached {
            output_layers: output_layers.to_vec(),
            weights: Arc::clone(self),
            caches: self.layers.iter().map(|_| E::Cache::default()).collect(),
        })
    }

    fn read_many_with(
        &self,
        inputs: &[&[u32]],
        output_layers: &[usize],
        control: &Control,
    ) -> Result<Vec<f32>> {
        let positions: Vec<Positions> =
            inputs.iter().map(|tokens| Positions::new(0, tokens.len(), &self.config.frequencies)).collect();
        self.pass(&inputs.concat(), output_layers, control, |layer, rows| {
            let mut caches: Vec<E::Cache> = inputs.iter().map(|_| E::Cache::default()).collect();
            let mut segments: Vec<_> =
                positions.iter().zip(&mut caches).map(|(at, cache)| Segment { at, cache }).collect();
            self.layers[layer].apply(&self.engine, rows, &mut segments)
        })
    }
}

struct Cached<E: Engine> {
    weights: Arc<Weights<E>>,
    output_layers: Vec<usize>,
    caches: Vec<E::Cache>,
}

impl<E: Engine> Sequence for Cached<E> {
    fn write(&mut self, start: usize, tokens: &[u32], control: &Control) -> Result<Vec<f32>> {
        let Self { weights, output_layers, caches } = self;
        let at = &Positions::new(start, tokens.len(), &weights.config.frequencies);
        weights.pass(tokens, output_layers, control, |layer, rows| {
            weights.layers[layer].apply(
                &weights.engine,
                rows,
                &mut [Segment { at, cache: &mut caches[layer] }],
            )
        })
    }
}

pub fn load_with<E: Engine>(
    engine: E,
    checkpoint: &Checkpoint,
    config: &Config,
    pool: ThreadPool,
    control: &Control,
) -> Result<Box<dyn Decoder>> {
    // The largest tensor first, while its temporary copy still has room.
    let embedding = checkpoint.table(EMBEDDING, [config.vocabulary, config.hidden])?;
    let norm = load_norm(checkpoint, config, "model.norm", config.hidden)?;
    let mut logits = None;
    if config.predicted_tokens > 0 {
        let name = checkpoint.output_name(config.ties_embeddings).trim_end_matches(".weight");
        let (parts, kept) = (vec![(name.to_owned(), config.vocabulary)], Some(config.predicted_tokens));
        let spec = LinearSpec { checkpoint, norm: None, inputs: config.hidden, parts, is_gated: false, kept };
        logits = Some(pool.install(|| engine.linear(spec))?);
    }
    let (count, done) = (config.windows.len(), AtomicUsize::new(0));
    let load = |index| {
        control.check()?;
        let layer = Layer::load(&engine, checkpoint, config, index)?;
        control.items("loading layers", done.fetch_add(1, Ordering::Relaxed) + 1, count);
        Ok(layer)
    };
    // Two at a time: each layer in flight holds a second copy of a matrix.
    let layers =
        pool.install(|| (0..count).into_par_iter().with_min_len(count / 2).map(load).collect::<Result<_>>())?;
    let passes = AtomicUsize::new(0);
    Ok(Box::new(Arc::new(Weights {
        engine,
        config: config.clone(),
        pool,
        passes,
        embedding,
        layers,
        norm,
        logits,
    })))
}
