//! A model on this machine, with a cache of the last chain that it read.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use prmscope_core::chain::{ChainText, Missing, ModelIdentity};
use prmscope_core::control::Control;
use prmscope_core::scorer::{Blame, InputPiece, ModelInfo, OnPass, Pass, Scorer};
use sha2::{Digest, Sha256};

use super::passes::{self, Part, Request};
use super::token_states::TokenStates;
use crate::checkpoint::config::Config;
use crate::decoder::{Decoder, Sequence, Span};
use crate::input::prompt::{Input, Prompt};
use crate::input::vocabulary::Vocabulary;
use crate::readout::features::Features;
use crate::readout::head::{Backbone, Head};
use crate::readout::logistic::Logistic;
use crate::readout::network::Network;
use crate::readout::states::States;
use crate::readout::tokens::TokenReader;

pub(crate) struct LocalModel {
    pub backbone: Backbone,
    pub config: Config,
    pub vocabulary: Vocabulary,
    pub prompt: Prompt,
    pub decoder: Box<dyn Decoder>,
    pub features: Features,
    /// The most tokens that go through the decoder together.
    pub pass_tokens: usize,
}

impl LocalModel {
    /// After how many layers the head needs the states, the last being all.
    pub fn output_layers(&self) -> Vec<usize> {
        let middle = self.features.token_reader().map_or(&[][..], |reader| &reader.layers);
        [middle, &[self.decoder.depth()]].concat()
    }

    fn request<'a>(&self, Input { tokens, steps }: &'a Input) -> Request<'a> {
        let mut wanted: Vec<usize> = match self.features.token_reader() {
            Some(_) => (0..tokens.len()).collect(),
            None => steps.iter().flat_map(|step| self.features.positions(tokens, step.clone())).collect(),
        };
        wanted.sort_unstable();
        wanted.dedup();
        Request { tokens, wanted }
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

    /// Makes each request in turn a prefix of the cache. `done` then gets its number, and how many of its tokens had to
    /// be computed. If cancelled, the cache keeps the passes that were finished.
    pub(super) fn read(
        &mut self,
        requests: &[Request<'_>],
        control: &Control,
        mut done: impl FnMut(&mut Self, usize, usize) -> Result<()>,
    ) -> Result<()> {
        let (width, mut computed) = (self.model.output_layers().len() * self.model.config.hidden, 0);
        for parts in passes::plan(self.token_states.held(), requests, self.model.pass_tokens) {
            let (mut spans, mut wanted, mut rows) = (Vec::new(), Vec::new(), 0);
            for Part { request, positions, .. } in parts.iter().filter(|part| !part.positions.is_empty()) {
                let request = &requests[*request];
                let own = request.wanted.iter().filter(|at| positions.contains(at));
                wanted.extend(own.map(|at| rows + at - positions.start));
                spans.push(Span { start: positions.start, tokens: &request.tokens[positions.clone()] });
                rows += positions.len();
            }
            let mut read_pass = || {
                let wanted = (wanted.len() < rows).then_some(&wanted[..]);
                let states =
                    if rows > 0 { self.sequence.write(&spans, wanted, control)? } else { Vec::new() };
                let mut rest = &states[..];
                for Part { request, positions, is_last } in &parts {
                    if !positions.is_empty() {
                        let (own, later) = rest.split_at(positions.len() * width);
                        self.forget_from(positions.start);
                        let tokens = &requests[*request].tokens[positions.clone()];
                        self.token_states.extend(tokens, own, self.model.decoder.as_ref())?;
                        (rest, computed) = (later, computed + positions.len());
                    }
                    if *is_last {
                        done(self, *request, std::mem::take(&mut computed))?;
                    }
                }
                anyhow::Ok(())
            };
            if let Err(error) = read_pass() {
                self.forget_from(spans.iter().map(|span| span.start).min().unwrap_or(usize::MAX));
                return Err(error);
            }
        }
        Ok(())
    }

    /// Makes `input` a prefix of the cache, and returns how many of its tokens had to be computed.
    fn read_alone(&mut self, input: &Input, control: &Control) -> Result<usize> {
        let mut all = 0;
        self.read(&[self.model.request(input)], control, |_, _, computed| {
            all = computed;
            Ok(())
        })?;
        Ok(all)
    }

    /// The final state of a token that was wanted.
    pub(super) fn state_at(&self, position: usize) -> Vec<f32> {
        self.token_states.states().at(position).to_vec()
    }

    pub(super) fn forget_from(&mut self, position: usize) {
        self.token_states.truncate(position.min(self.token_states.tokens.len()));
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

    /// Of each step of an input that is a prefix of the cache.
    fn step_features(&mut self, input: &Input) -> Result<Vec<Vec<f32>>> {
        for (index, step) in input.steps.iter().enumerate() {
            if self.steps.get(index).is_none_or(|cached| cached.tokens != *step) {
                self.steps.truncate(index);
                self.steps.push(self.read_step(self.token_states.states(), &input.steps[..=index])?);
            }
        }
        Ok(self.steps[..input.steps.len()].iter().map(|step| step.features.clone()).collect())
    }

    /// What the logistic layer reads of each step that fits the context, and the number of tokens computed for them.
    pub fn features(&mut self, text: ChainText<'_>, control: &Control) -> Result<(Vec<Vec<f32>>, usize)> {
        let input = self.within_context(text)?;
        let computed = self.read_alone(&input, control)?;
        Ok((self.step_features(&input)?, computed))
    }

    /// What the backbone gives a head, before any network, for each step from `first` on that fits the context.
    pub fn inputs(&mut self, text: ChainText<'_>, first: usize, control: &Control) -> Result<Vec<Vec<f32>>> {
        let input = self.within_context(text)?;
        self.read_alone(&input, control)?;
        (first..input.steps.len())
            .map(|step| self.model.features.of(self.token_states.states(), &input.steps[..=step]))
            .collect()
    }

    /// The final state of every cached token, wanted or not.
    #[cfg(test)]
    pub fn hidden(&self) -> Vec<f32> {
        let (decoder, tokens) = (&self.model.decoder, &self.token_states.tokens);
        let mut sequence = decoder.start_with(&[decoder.depth()]);
        sequence.write(&[Span { start: 0, tokens }], None, &Control::unwatched()).unwrap()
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
        let mut passes = Vec::new();
        self.score_each(texts, control, &mut |_, pass, _| {
            passes.push(pass);
            Ok(())
        })?;
        Ok(passes)
    }

    fn score_each(&mut self, texts: &[ChainText<'_>], control: &Control, on_pass: OnPass<'_>) -> Result<()> {
        let inputs: Vec<Input> =
            texts.iter().map(|&text| self.within_context(text)).collect::<Result<_>>()?;
        let requests: Vec<_> = inputs.iter().map(|input| self.model.request(input)).collect();
        self.read(&requests, control, |scorer, index, computed| {
            let features = scorer.step_features(&inputs[index])?;
            on_pass(index, scorer.pass(texts[index], &features, computed), None)
        })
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
