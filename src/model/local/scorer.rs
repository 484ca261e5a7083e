//! A model on this machine, with a cache of the last chain that it read.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use prmscope_core::chain::{ChainText, Missing, ModelIdentity};
use prmscope_core::control::Control;
use prmscope_core::scorer::{Blame, InputPiece, ModelInfo, Pass, Scorer};
use sha2::{Digest, Sha256};

use super::token_states::TokenStates;
use crate::checkpoint::config::Config;
use crate::decoder::{Decoder, ROWS, Sequence};
use crate::input::prompt::{Input, Prompt};
use crate::input::vocabulary::Vocabulary;
use crate::readout::features::Features;
use crate::readout::head::{Backbone, Head};
use crate::readout::logistic::Logistic;
use crate::readout::network::Network;
use crate::readout::states::States;
use crate::readout::tokens::TokenReader;

/// Longer inputs go through the decoder in parts, which bounds working memory.
pub const CHUNK: usize = 192;
/// The most tokens of the chains that are read together, and of one of them, whose attention takes its square.
const BATCH_TOKENS: usize = 4096;
const LONGEST_IN_BATCH: usize = 1024;

pub(crate) struct LocalModel {
    pub backbone: Backbone,
    pub config: Config,
    pub vocabulary: Vocabulary,
    pub prompt: Prompt,
    pub decoder: Box<dyn Decoder>,
    pub features: Features,
}

impl LocalModel {
    /// After how many layers the head needs the states, the last being all.
    pub fn output_layers(&self) -> Vec<usize> {
        let middle = self.features.token_reader().map_or(&[][..], |reader| &reader.layers);
        [middle, &[self.decoder.depth()]].concat()
    }

    fn no_token_states(&self) -> TokenStates {
        TokenStates::new(self.config.hidden, self.output_layers().len())
    }
}

/// What a head has made of a step.
struct ReadStep {
    tokens: Range<usize>,
    /// What the logistic layer reads.
    features: Vec<f32>,
    /// Each token's share of the blame, if the head has a network.
    shares: Vec<f32>,
}

pub struct LocalScorer {
    model: Arc<LocalModel>,
    info: ModelInfo,
    network: Option<Network>,
    logistic: Logistic,
    sequence: Box<dyn Sequence>,
    /// What `sequence` has read.
    token_states: TokenStates,
    /// The steps that lie wholly within the tokens read.
    steps: Vec<ReadStep>,
}

impl LocalScorer {
    pub(super) fn new(
        model: Arc<LocalModel>,
        info: ModelInfo,
        network: Option<Network>,
        logistic: Logistic,
    ) -> Self {
        let (sequence, token_states) =
            (model.decoder.start_with(&model.output_layers()), model.no_token_states());
        Self { model, info, network, logistic, sequence, token_states, steps: Vec::new() }
    }

    /// The same weights under a head that was fitted on them.
    pub fn with_head(&self, name: &str, head: &Head) -> Self {
        let mut info = ModelInfo { name: name.to_owned(), ..self.info.clone() };
        info.identity.name = name.to_owned();
        info.identity.head = Some(head.fingerprint());
        Self::new(Arc::clone(&self.model), info, head.network.clone(), head.logistic.clone())
    }

    pub(crate) fn with_empty_cache(&self) -> Self {
        Self::new(Arc::clone(&self.model), self.info.clone(), self.network.clone(), self.logistic.clone())
    }

    pub(crate) fn model(&self) -> &Arc<LocalModel> {
        &self.model
    }

    pub fn backbone(&self) -> &Backbone {
        &self.model.backbone
    }

    pub fn feature_name(&self) -> &'static str {
        self.model.features.name()
    }

    /// Equal for two scorers exactly when their features are, whatever their heads.
    pub fn feature_key(&self) -> String {
        let headless = ModelIdentity { head: None, ..self.info.identity.clone() };
        format!("{:.16x}", Sha256::digest(headless.digest() + self.feature_name()))
    }

    pub fn logistic(&self) -> &Logistic {
        &self.logistic
    }

    pub fn network(&self) -> Option<&Network> {
        self.network.as_ref()
    }

    /// The width of a token's states, if the model was opened for a network.
    pub fn state_width(&self) -> Option<usize> {
        self.model.features.token_reader().map(TokenReader::state_width)
    }

    pub fn encode(&self, text: ChainText<'_>) -> Result<Input> {
        self.model.prompt.build(&self.model.vocabulary, text)
    }

    /// Makes `tokens` a prefix of the cache, and returns how many had to be computed.
    /// If cancelled, the cache keeps the chunks that were finished.
    pub fn read(&mut self, tokens: &[u32], control: &Control) -> Result<usize> {
        let shared =
            self.token_states.tokens.iter().zip(tokens).take_while(|(cached, new)| cached == new).count();
        let fresh = &tokens[shared..];
        if fresh.is_empty() {
            return Ok(0);
        }
        self.forget_from(shared);
        for chunk in fresh.chunks(fresh.len().div_ceil(fresh.len().div_ceil(CHUNK)).next_multiple_of(ROWS)) {
            let states = self.sequence.write(self.token_states.tokens.len(), chunk, control)?;
            self.token_states.extend(chunk, &states, self.model.decoder.as_ref())?;
        }
        Ok(fresh.len())
    }

    pub(super) fn forget_from(&mut self, position: usize) {
        self.token_states.truncate(position);
        self.steps.retain(|step| step.tokens.end <= position);
    }

    /// The input up to the end of the last step that fits.
    fn within_context(&self, text: ChainText<'_>) -> Result<Input> {
        let mut input = self.encode(text)?;
        input.steps.retain(|step| step.end <= self.model.config.context);
        input.tokens.truncate(input.steps.last().map_or(0, |step| step.end));
        Ok(input)
    }

    fn pass(&self, text: ChainText<'_>, features: &[Vec<f32>], tokens: usize) -> Pass {
        let mut scores: Vec<_> = features.iter().map(|step| self.logistic.score(step)).collect();
        scores.resize(text.steps.len(), Err(Missing::PastContext));
        Pass { scores, tokens, ..Pass::default() }
    }

    /// Runs the head on the last of `steps`.
    fn read_step(&self, states: States<'_>, steps: &[Range<usize>]) -> Result<ReadStep> {
        let inputs = self.model.features.of(states, steps)?;
        let (features, shares) = match &self.network {
            Some(network) => network.read_step(&inputs)?,
            None => (inputs, Vec::new()),
        };
        Ok(ReadStep { tokens: steps.last().cloned().unwrap_or_default(), features, shares })
    }

    /// Reads the inputs in one pass, which neither uses nor changes the cache.
    fn score_together(&self, batch: &[(ChainText<'_>, Input)], control: &Control) -> Result<Vec<Pass>> {
        let inputs: Vec<&[u32]> = batch.iter().map(|(_, input)| input.tokens.as_slice()).collect();
        let output_layers = self.model.output_layers();
        let states = self.model.decoder.read_many_with(&inputs, &output_layers, control)?;
        let (mut rest, mut passes) = (&states[..], Vec::new());
        for (text, Input { tokens, steps }) in batch {
            let (own, later) = rest.split_at(tokens.len() * output_layers.len() * self.model.config.hidden);
            let mut token_states = self.model.no_token_states();
            token_states.extend(tokens, own, self.model.decoder.as_ref())?;
            let features = (1..=steps.len())
                .map(|count| Ok(self.read_step(token_states.states(), &steps[..count])?.features));
            passes.push(self.pass(*text, &features.collect::<Result<Vec<_>>>()?, tokens.len()));
            rest = later;
        }
        Ok(passes)
    }

    /// What the logistic layer reads of each step that fits the context, and the number of tokens computed for them.
    pub fn features(&mut self, text: ChainText<'_>, control: &Control) -> Result<(Vec<Vec<f32>>, usize)> {
        let input = self.within_context(text)?;
        let computed = self.read(&input.tokens, control)?;
        for (index, step) in input.steps.iter().enumerate() {
            if self.steps.get(index).is_none_or(|cached| cached.tokens != *step) {
                self.steps.truncate(index);
                self.steps.push(self.read_step(self.token_states.states(), &input.steps[..=index])?);
            }
        }
        Ok((self.steps[..input.steps.len()].iter().map(|step| step.features.clone()).collect(), computed))
    }

    /// What the backbone gives a head, before any network, for each step from `first` on that fits the context.
    pub fn inputs(&mut self, text: ChainText<'_>, first: usize, control: &Control) -> Result<Vec<Vec<f32>>> {
        let Input { tokens, steps } = self.within_context(text)?;
        self.read(&tokens, control)?;
        (first..steps.len())
            .map(|step| self.model.features.of(self.token_states.states(), &steps[..=step]))
            .collect()
    }

    #[cfg(test)]
    pub fn with_batch(mut self, batch: usize) -> Self {
        self.info.batch = batch;
        self
    }

    #[cfg(test)]
    pub fn hidden(&self) -> &[f32] {
        self.token_states.states().hidden
    }
}

impl Scorer for LocalScorer {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        let (features, tokens) = self.features(text, control)?;
        Ok(self.pass(text, &features, tokens))
    }

    fn score_many(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        if self.info.batch == 1 {
            return texts.iter().map(|&text| self.score(text, control)).collect();
        }
        let mut passes = Vec::new();
        while passes.len() < texts.len() {
            let (mut batch, mut tokens) = (Vec::new(), 0);
            for &text in texts[passes.len()..].iter().take(self.info.batch) {
                let input = self.within_context(text)?;
                tokens += input.tokens.len();
                if tokens > BATCH_TOKENS || !(1..=LONGEST_IN_BATCH).contains(&input.tokens.len()) {
                    break;
                }
                batch.push((text, input));
            }
            if batch.len() > 1 {
                passes.extend(self.score_together(&batch, control)?);
            } else {
                passes.push(self.score(texts[passes.len()], control)?);
            }
        }
        Ok(passes)
    }

    fn blame(&mut self, text: ChainText<'_>, control: &Control) -> Result<Vec<Vec<Blame>>> {
        if self.network.is_none() {
            return Ok(Vec::new());
        }
        let (features, _) = self.features(text, control)?;
        let mut blame = Vec::new();
        for (step, (read, features)) in self.steps.iter().zip(&features).enumerate() {
            let (whole, own) = text.flattened_step(step);
            let doubt = self.logistic.score(features).map_or(0.0, |score| 1.0 - score);
            let ends = self.model.vocabulary.encode_with_ends(&whole)?;
            let shares = read.shares.iter().map(|&share| f64::from(share) * doubt);
            let mut tokens = Blame::of_tokens(ends.iter().map(|(_, end)| *end), shares);
            // Only the step's own text is marked, and neither its speaker nor what came back.
            tokens.retain(|token| own.start <= token.range.start && token.range.end <= own.end);
            for token in &mut tokens {
                token.range = token.range.start - own.start..token.range.end - own.start;
            }
            blame.push(tokens);
        }
        Ok(blame)
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        let input = self.encode(text)?;
        let context = self.model.config.context;
        let piece = |(position, &id): (usize, &u32)| InputPiece {
            text: self.model.vocabulary.spell(id),
            id: Some(id),
            read_for: None,
            is_past_context: position >= context,
        };
        let mut pieces: Vec<InputPiece> = input.tokens.iter().enumerate().map(piece).collect();
        for (index, step) in input.steps.into_iter().enumerate().filter(|(_, step)| step.end <= context) {
            for position in self.model.features.positions(&input.tokens, step) {
                pieces[position].read_for = Some(index);
            }
        }
        Ok(pieces)
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.with_empty_cache())
    }
}
