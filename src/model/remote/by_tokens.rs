//! Scoring through a server that is sent token ids, built exactly as for a local model.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::chain::{ChainText, Family, Missing, Score};
use prmscope_core::control::Control;
use prmscope_core::net::chat::is_too_long;
use prmscope_core::scorer::Tolerance;
use prmscope_core::scorer::{InputPiece, ModelInfo, Pass, Scorer};
use serde::Deserialize;
use serde_json::{Value, json};

use super::server::{self, Server};
use crate::checkpoint::files::Files;
use crate::checkpoint::fingerprint::HashingReader;
use crate::input::prompt::{Input, Prompt, trained_context};
use crate::input::vocabulary::{self, Vocabulary};
use crate::local::target::resolve;
use crate::options::ModelOptions;
use crate::presets::Preset;

/// Added to both labels' logits. It leaves their shares as they were, and every other token with none.
const LABEL_BIAS: f64 = 100.0;
/// With that bias, the two labels get less only if their ids are wrong.
const LEAST_LABEL_SHARE: f64 = 0.99;

#[derive(Clone, Copy)]
enum Route {
    /// vLLM's `/pooling`, with a row for every token.
    Classifier,
    /// vLLM's `/generative_scoring`, with the ids of the good and the bad label.
    Labels([u32; 2]),
    /// llama.cpp's `/completion`, with the ids of the good and the bad label.
    Completion([u32; 2]),
}

#[derive(Clone)]
pub struct TokenScorer {
    info: ModelInfo,
    server: Server,
    route: Route,
    writer: Arc<(Vocabulary, Prompt)>,
    context: usize,
    concurrency: usize,
}

impl TokenScorer {
    pub fn new(
        server: Server,
        family: Family,
        preset: Option<&Preset>,
        options: &ModelOptions,
        control: &Control,
    ) -> Result<Self> {
        ensure!(
            family != Family::Trl || !server.is_llama_cpp(),
            "llama.cpp has no route for a token classifier; use vLLM, or run this model locally"
        );
        ensure!(
            options.separator.is_none() || family == Family::Trl,
            "--separator applies only to token classifiers"
        );
        let source = options.tokenizer.as_deref().or(preset.map(|preset| preset.name)).context(
            "this server is sent token ids; name the model's preset, hub id or folder with --tokenizer",
        )?;
        let backbone = resolve(&ModelOptions { model: source.to_owned(), ..options.clone() })?.backbone;
        let separator = backbone.separator.as_deref().or(preset.and_then(|preset| preset.separator));
        let separator = (family == Family::Trl).then(|| separator.unwrap_or("\n").to_owned());

        let files = Files::of(&backbone.model, backbone.revision.as_deref())?;
        let mut reader = HashingReader::new(&files, control);
        let mut vocabulary =
            vocabulary::load(&mut reader, family).with_context(|| format!("the tokenizer of {source}"))?;
        let prompt = Prompt::new(family, separator.as_deref(), &mut vocabulary)?;
        check_tokenizer(&server, &vocabulary, control)
            .with_context(|| format!("the tokenizer of {source}"))?;
        let route = if family == Family::Trl {
            Route::Classifier
        } else {
            let [good, bad] = if family == Family::MathShepherd { ["▁+", "▁-"] } else { ["+", "-"] };
            let labels = [vocabulary.id(good)?, vocabulary.id(bad)?];
            if server.is_llama_cpp() { Route::Completion(labels) } else { Route::Labels(labels) }
        };

        let mut info = server::info(&server.address(), &server.listing, family, 4 * options.concurrency);
        (info.identity.tokenizer, info.identity.separator) = (Some(reader.hash()), separator);
        let served = server.listing["max_model_len"].as_u64().map_or(usize::MAX, |tokens| tokens as usize);
        // A generating server needs room for the label.
        let context = trained_context(family).min(served.saturating_sub(usize::from(family != Family::Trl)));
        let (writer, concurrency) = (Arc::new((vocabulary, prompt)), options.concurrency);
        Ok(Self { info, server, route, writer, context, concurrency })
    }

    fn encode(&self, text: ChainText<'_>) -> Result<Input> {
        let (vocabulary, prompt) = &*self.writer;
        prompt.build(vocabulary, text)
    }

    fn score_chain(&self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        let Input { tokens, steps } = self.encode(text)?;
        let mut prefixes: Vec<&[u32]> = steps.iter().map(|step| &tokens[..step.end]).collect();
        prefixes.retain(|prefix| prefix.len() <= self.context);
        // A request for each step where the route takes one input, and else one for the chain.
        let size = if matches!(self.route, Route::Completion(_)) { 1 } else { prefixes.len().max(1) };
        let mut scores = Vec::new();
        for mut batch in prefixes.chunks(size) {
            let asked = batch.len();
            while !batch.is_empty() {
                match self.ask(batch, control) {
                    Err(error) if is_too_long(&error) => batch = &batch[..batch.len() - 1],
                    answered => {
                        scores.extend(answered?);
                        break;
                    }
                }
            }
            if batch.len() < asked {
                break;
            }
        }
        let tokens = prefixes[..scores.len()].last().map_or(0, |prefix| prefix.len());
        scores.resize(text.steps.len(), Err(Missing::PastContext));
        Ok(Pass { scores, tokens, ..Pass::default() })
    }

    /// The score at the end of each of some prefixes of one input.
    fn ask(&self, prefixes: &[&[u32]], control: &Control) -> Result<Vec<Score>> {
        let Some(&whole) = prefixes.last() else { return Ok(Vec::new()) };
        match self.route {
            Route::Classifier => {
                let body = json!({"input": [whole], "task": "token_classify", "encoding_format": "float"});
                let reply = self.server.post("/pooling", body, control)?;
                let rows = reply["data"][0]["data"].as_array().context("the reply has no `data`")?;
                ensure!(
                    rows.len() == whole.len(),
                    "the server returned {} rows for {} tokens",
                    rows.len(),
                    whole.len()
                );
                let score = |prefix: &&[u32]| match rows[prefix.len() - 1].as_array().map(Vec::as_slice) {
                    Some([_, good]) => probability(good),
                    _ => bail!("the reply's rows are not pairs; the server is not running a step classifier"),
                };
                prefixes.iter().map(score).collect()
            }
            Route::Labels(labels) => {
                let items: Vec<&[u32]> = prefixes.iter().map(|prefix| &prefix[1..]).collect();
                let body = json!({
                    "query": whole[..1], "items": items, "label_token_ids": labels,
                    "apply_softmax": true, "add_special_tokens": false,
                });
                let reply = self.server.post("/generative_scoring", body, control)?;
                let answers = reply["data"].as_array().context("the reply has no `data`")?;
                let score = |index: usize| {
                    let answer = answers.iter().find(|answer| answer["index"] == index);
                    probability(answer.and_then(|it| it.get("score")).context("the reply skips a step")?)
                };
                (0..items.len()).map(score).collect()
            }
            Route::Completion(labels) => {
                let body = json!({
                    "prompt": whole, "n_predict": 1, "n_probs": 2, "post_sampling_probs": true,
                    "samplers": ["top_k", "temperature"], "top_k": 2, "temperature": 1.0,
                    "logit_bias": labels.map(|label| (label, LABEL_BIAS)),
                });
                let reply = self.server.post("/completion", body, control)?;
                if reply["truncated"] == true {
                    return Ok(vec![Err(Missing::PastContext)]);
                }
                let likeliest = reply["completion_probabilities"][0]["top_probs"].as_array();
                let likeliest = likeliest.context("the reply has no token probabilities")?;
                let [good, bad] = labels.map(|label| {
                    let entry = likeliest.iter().find(|entry| entry["id"] == label);
                    entry.and_then(|entry| entry["prob"].as_f64()).unwrap_or(0.0)
                });
                ensure!(
                    good + bad > LEAST_LABEL_SHARE,
                    "the server's likeliest tokens are not the two labels; check --tokenizer"
                );
                Ok(vec![probability(&json!(good / (good + bad)))?])
            }
        }
    }
}

/// Ids from another tokenizer would be scored like any others. A server that does not tokenize for us cannot be checked.
fn check_tokenizer(server: &Server, vocabulary: &Vocabulary, control: &Control) -> Result<()> {
    const SAMPLE: &str = r"So the total is 3 + 1204 * 7 = 8431, and therefore the answer is \boxed{8431}.";
    /// Tokenizers of one model disagree on whether a text opens with a space.
    const OPENING_TOKENS: usize = 3;
    let body = if server.is_llama_cpp() {
        json!({"content": SAMPLE, "add_special": false})
    } else {
        json!({"prompt": SAMPLE, "add_special_tokens": false})
    };
    let reply = server.post("/tokenize", body, control);
    control.check()?;
    if let Ok(reply) = reply
        && let Ok(theirs) = Vec::<u32>::deserialize(&reply["tokens"])
    {
        let ours = vocabulary.encode(SAMPLE)?;
        ensure!(
            theirs.ends_with(ours.get(OPENING_TOKENS..).unwrap_or(&ours)),
            "it gives other ids than the server's; name the served model's own with --tokenizer"
        );
    }
    Ok(())
}

fn probability(value: &Value) -> Result<Score> {
    match value.as_f64() {
        Some(good) if (0.0..=1.0).contains(&good) => Ok(Ok(good)),
        None if value.is_null() => Ok(Err(Missing::NotFinite)),
        _ => bail!("the server returned {value}, which is no probability"),
    }
}

impl Scorer for TokenScorer {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        self.score_chain(text, control).with_context(|| self.server.address())
    }

    fn score_many(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        server::concurrently(texts, self.concurrency, |&text| self.score_chain(text, control))
            .with_context(|| self.server.address())
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::BATCHED
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        let Input { tokens, steps } = self.encode(text)?;
        let piece = |(position, &id): (usize, &u32)| InputPiece {
            text: self.writer.0.spell(id),
            id: Some(id),
            read_for: steps.iter().position(|step| step.end == position + 1 && step.end <= self.context),
            is_past_context: position >= self.context,
        };
        Ok(tokens.iter().enumerate().map(piece).collect())
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}
