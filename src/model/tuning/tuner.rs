//! A model under a fixed head, as a function of its adapters.
//!
//! The adapters are one list of numbers: for each matrix in turn peft's A and then its B, row by row.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor, Var};
use prmscope_core::chain::{ChainText, ModelIdentity};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use rayon::ThreadPool;

use super::export::Exporter;
use super::heads::FrozenHead;
use super::layers::{AdapterShape, TopLayers};
use super::tree::Tree;
use crate::checkpoint::files::Files;
use crate::checkpoint::model::Model;
use crate::checkpoint::tensors::{LowRank, floats};
use crate::decoder;
use crate::decoder::Span;
use crate::input::prompt::Input;
use crate::local::passes::CHUNK;
use crate::local::scorer::{LocalModel, LocalScorer};
use crate::options::ModelOptions;
use crate::readout::head::Head;

/// candle walks and frees its graph by recursion.
const STACK_BYTES: usize = 64 << 20;

pub struct Tuner {
    model: Arc<LocalModel>,
    top: TopLayers,
    head: FrozenHead,
    /// The counts of layers after which [`Self::states_below`] has a state. The last is where the adapters start.
    output_layers: Vec<usize>,
    key: String,
    exporter: Exporter,
    device: Device,
    pool: ThreadPool,
}

impl Tuner {
    /// `options` are those that opened `scorer`, and `head` was fitted on it.
    pub fn open(
        scorer: &LocalScorer,
        head: &Head,
        shape: AdapterShape,
        options: &ModelOptions,
        control: &Control,
    ) -> Result<Self> {
        let (model, identity) = (Arc::clone(scorer.model()), &scorer.info().identity);
        let files = Files::of(&model.backbone.model, model.backbone.revision.as_deref())?;
        let stored = Model::open(&files, options.download_limit, control)?;
        ensure!(
            stored.weights_hash == identity.weights && Some(&stored.config_hash) == identity.config.as_ref(),
            "{} has changed since it was loaded",
            model.backbone.model
        );
        let device = decoder::device(options)?;
        let top = TopLayers::load(&stored.checkpoint, &model.config, shape, &device, control)?;
        let mut output_layers = model.output_layers();
        output_layers.retain(|&layers| layers < top.first);
        output_layers.push(top.first);
        let threads = if device.is_cpu() { options.threads.unwrap_or(0) } else { 1 };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let layers: Vec<String> = output_layers.iter().map(usize::to_string).collect();
        Ok(Self {
            head: FrozenHead::new(&model, head, &device)?,
            key: format!(
                "{}-{}",
                ModelIdentity { head: None, ..identity.clone() }.digest(),
                layers.join("-")
            ),
            exporter: Exporter::new(&files, &stored, head.backbone.family, control)?,
            pool: pool.context("cannot start the threads for training")?,
            model,
            top,
            output_layers,
            device,
        })
    }

    pub fn shape(&self) -> AdapterShape {
        self.top.shape
    }

    /// Equal for two tuners exactly when their [`Self::states_below`] are.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Up to the last step that ends within `longest` tokens and the model's context.
    pub fn encode(&self, text: ChainText<'_>, longest: usize) -> Result<Input> {
        let mut input = self.model.prompt.build(&self.model.vocabulary, text)?;
        input.steps.retain(|step| step.end <= longest.min(self.model.config.context));
        input.tokens.truncate(input.steps.last().map_or(0, |step| step.end));
        Ok(input)
    }

    /// Adapters that change nothing, as peft starts them. `uniform` draws between -1 and 1.
    pub fn fresh_adapters(&self, mut uniform: impl FnMut() -> f32) -> Vec<f32> {
        let (rank, mut adapters) = (self.shape().rank, Vec::new());
        for matrix in self.top.matrices() {
            adapters.extend((0..rank * matrix.inputs).map(|_| uniform() / (matrix.inputs as f32).sqrt()));
            adapters.extend(std::iter::repeat_n(0.0, matrix.outputs * rank));
        }
        adapters
    }

    /// What the layers under the adapters make of each token. It depends on nothing but the tree.
    pub fn states_below(&self, tree: &Tree, control: &Control) -> Result<Vec<f32>> {
        let width = self.output_layers.len() * self.model.config.hidden;
        let mut states = vec![0.0; tree.size() * width];
        let mut paths: Vec<_> = tree.paths().iter().collect();
        paths.sort_by_key(|path| &path.nodes);
        let (mut sequence, mut read) = (self.model.decoder.start_with(&self.output_layers), &[][..]);
        for path in paths {
            let shared = path.nodes.iter().zip(read).take_while(|(new, old)| new == old).count();
            for start in (shared..path.nodes.len()).step_by(CHUNK) {
                let end = path.nodes.len().min(start + CHUNK);
                let span = Span { start, tokens: &path.input.tokens[start..end] };
                let rows = sequence.write(&[span], None, control)?;
                for (&node, row) in path.nodes[start..end].iter().zip(rows.chunks(width)) {
                    states[node as usize * width..][..width].copy_from_slice(row);
                }
            }
            read = &path.nodes;
        }
        Ok(states)
    }

    /// One for each step of the tree.
    pub fn logits(
        &self,
        adapters: &[f32],
        tree: &Tree,
        below: &[f32],
        control: &Control,
    ) -> Result<Vec<f32>> {
        self.pool
            .install(|| floats(&self.read(&self.tensors(adapters, &self.device)?, tree, below, control)?))
    }

    /// The gradient of a loss with respect to the adapters, from `logit_gradient`, which gives it for the logits.
    pub fn gradient(
        &self,
        adapters: &[f32],
        tree: &Tree,
        below: &[f32],
        logit_gradient: impl FnOnce(&[f32]) -> Vec<f32> + Send,
        control: &Control,
    ) -> Result<Vec<f32>> {
        self.pool.install(|| {
            let mut variables = self.tensors(adapters, &self.device)?;
            for matrix in variables.iter_mut().flat_map(|LowRank { up, down }| [down, up]) {
                *matrix = Var::from_tensor(matrix)?.into_inner();
            }
            let logits = self.read(&variables, tree, below, control)?;
            let logit_gradient = Tensor::new(logit_gradient(&floats(&logits)?), &self.device)?;
            let gradients = (logits * logit_gradient)?.sum_all()?.backward()?;
            let mut gradient = Vec::with_capacity(adapters.len());
            for matrix in variables.iter().flat_map(|LowRank { up, down }| [down, up]) {
                gradient.extend(floats(gradients.get(matrix).context("an adapter has no gradient")?)?);
            }
            Ok(gradient)
        })
    }

    /// The names and contents of the files of a peft adapter, with its config last.
    pub fn files(&self, adapters: &[f32], head: &Head) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let names = self.top.matrices().map(|matrix| matrix.name.clone());
        let trained = names.zip(self.tensors(adapters, &Device::Cpu)?).collect();
        self.exporter.files(trained, self.shape(), self.top.first, &self.model.features, &head.logistic)
    }

    fn tensors(&self, mut adapters: &[f32], device: &Device) -> Result<Vec<LowRank>> {
        let mut next = |rows: usize, columns: usize| -> Result<Tensor> {
            let values = adapters.split_off(..rows * columns).context("the adapters are another model's")?;
            Ok(Tensor::from_slice(values, (rows, columns), device)?)
        };
        let (rank, mut tensors) = (self.shape().rank, Vec::new());
        for matrix in self.top.matrices() {
            tensors.push(LowRank { down: next(rank, matrix.inputs)?, up: next(matrix.outputs, rank)? });
        }
        Ok(tensors)
    }

    fn read(&self, adapters: &[LowRank], tree: &Tree, below: &[f32], control: &Control) -> Result<Tensor> {
        let shape = (tree.size(), self.output_layers.len(), self.model.config.hidden);
        let below = Tensor::from_slice(below, shape, &self.device)?;
        let kept = |output_layer: usize| below.narrow(1, output_layer, 1)?.squeeze(1)?.contiguous();
        let above = self.top.read(tree, kept(self.output_layers.len() - 1)?, adapters, control)?;
        let mut states = Vec::new();
        for (output_layer, layers) in self.model.output_layers().into_iter().enumerate() {
            states.push(match layers.checked_sub(self.top.first) {
                Some(adapted) => above[adapted].clone(),
                None => kept(output_layer)?,
            });
        }
        let (hidden, middle) = states.split_last().context("the head reads no layer")?;
        self.head.logits(&self.model.features, &tree.steps(), middle, hidden)
    }
}
