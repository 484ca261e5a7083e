//! A client for OpenAI-compatible chat servers, which adapts to the parameters that each one refuses.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::context::{ContextSize, Usage};
use super::{Api, Client, Refusal, refused_with};
use crate::control::Control;
use crate::text::one_line;

/// What some server refuses, and a request can do without. The two limits are names for one thing.
const OPTIONAL: [&str; 7] =
    [LIMIT, NEWER_LIMIT, "temperature", "seed", "reasoning_effort", "chat_template_kwargs", ALTERNATIVES];
const LIMIT: &str = "max_tokens";
const NEWER_LIMIT: &str = "max_completion_tokens";
const ALTERNATIVES: &str = "top_logprobs";
/// The most that OpenAI and vLLM give, and the most that Azure does.
const MANY_ALTERNATIVES: usize = 20;
const FEW_ALTERNATIVES: usize = 5;
/// Each `finish_reason` of a model that said all it had to say, and of one that ran out of tokens.
const FINISHED: [&str; 6] = ["stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete"];
const OUT_OF_TOKENS: [&str; 3] = ["length", "max_tokens", "model_length"];
/// How OpenAI, vLLM, SGLang, llama.cpp and Azure refuse a prompt for its length.
const TOO_LONG: [&str; 5] = [
    "context length",
    "context window",
    "available context size",
    "maximum model length",
    "exceed the configured limit",
];

#[derive(Clone, Debug, Default)]
pub struct ChatRequest<'a> {
    pub system: Option<&'a str>,
    pub user: &'a str,
    pub temperature: f64,
    pub seed: u64,
    /// Of the reply, its thinking included.
    pub max_tokens: usize,
    pub forbids_thinking: bool,
    pub wants_alternatives: bool,
}

/// A judge's cache stores this, so a change here is a new version of that format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChatReply {
    /// The answer, without the thought.
    pub text: String,
    /// What a reasoning model wrote before its answer.
    pub thought: String,
    /// It ran out of tokens.
    pub is_cut_short: bool,
    /// The likeliest first tokens, with their log-probabilities.
    pub alternatives: Vec<(String, f64)>,
}

/// The server ended a reply before the model did, for the reason given.
#[derive(Debug)]
pub struct BrokenOff(String);

impl fmt::Display for BrokenOff {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the server broke off a reply ({})", self.0)
    }
}

impl std::error::Error for BrokenOff {}

/// The server answered, but had kept only so many tokens of the prompt and its reply.
#[derive(Debug)]
struct Truncated(usize);

impl fmt::Display for Truncated {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the server cut the prompt to its context of {} tokens", self.0)
    }
}

impl std::error::Error for Truncated {}

#[derive(Clone)]
pub struct Chat {
    api: Api,
    /// Remembered, so that each parameter is refused only once.
    refused: Arc<Mutex<BTreeSet<&'static str>>>,
    context: Arc<ContextSize>,
}

impl Chat {
    pub fn new(client: Client, url: &str) -> Self {
        Self { api: Api::new(client, url, base_of), refused: Arc::default(), context: Arc::default() }
    }

    /// Without credentials.
    pub fn address(&self) -> String {
        self.api.address()
    }

    /// What the server says of each model that it has.
    pub fn models(&self, control: &Control) -> Result<Vec<Value>> {
        self.api.models("/models", control)
    }

    /// Only ever a reply that the model finished, or that ran out of tokens, to the whole prompt.
    /// Otherwise the error is [`BrokenOff`], or one that [`is_too_long`].
    pub fn ask(&self, model: &str, request: &ChatRequest<'_>, control: &Control) -> Result<ChatReply> {
        let answer = self.complete(model, request, control)?;
        let reply = read_reply(&answer)?;
        let count = |more_words: usize| {
            let user = &format!("{}{}", request.user, " more".repeat(more_words));
            let longer = ChatRequest { user, max_tokens: 1, wants_alternatives: false, ..request.clone() };
            match self.complete(model, &longer, control) {
                Ok(answer) => Ok(usage(&answer).map(|usage| usage.prompt)),
                Err(error) if matches!(refused_with(&error), Some(400 | 413 | 422)) => Ok(None),
                Err(error) => Err(error),
            }
        };
        if let Some(usage) = usage(&answer)
            && let Some(context) = self.context.exceeded_by(usage, count, control)?
        {
            bail!(Truncated(context));
        }
        Ok(reply)
    }

    fn complete(&self, model: &str, request: &ChatRequest<'_>, control: &Control) -> Result<Value> {
        let mut is_limited = true;
        loop {
            let mut body = self.body(model, request);
            if !is_limited {
                body.retain(|key, _| key != LIMIT && key != NEWER_LIMIT);
            }
            let error = match self.api.post("/chat/completions", &Value::Object(body.clone()), control) {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            let Some(refusal @ Refusal { status: 400 | 422, .. }) = error.downcast_ref() else {
                return Err(error);
            };
            if is_too_long(&error) {
                // vLLM counts the limit against the context, so the prompt alone may still fit.
                if !is_limited || request.max_tokens == 1 {
                    return Err(error);
                }
                is_limited = false;
                continue;
            }
            let is_named = |name: &&str| body.contains_key(*name) && refusal.message.contains(*name);
            let Some(name) = OPTIONAL.into_iter().find(is_named) else { return Err(error) };
            if name == ALTERNATIVES && body[name] == FEW_ALTERNATIVES {
                return Err(error);
            }
            self.refused().insert(name);
        }
    }

    fn body(&self, model: &str, request: &ChatRequest<'_>) -> Map<String, Value> {
        let mut messages = Vec::new();
        if let Some(system) = request.system {
            messages.push(json!({"role": "system", "content": system}));
        }
        messages.push(json!({"role": "user", "content": request.user}));
        let refused = self.refused();
        let mut parameters = vec![
            ("model", json!(model)),
            ("messages", json!(messages)),
            ("temperature", json!(request.temperature)),
            ("seed", json!(request.seed)),
            (if refused.contains(LIMIT) { NEWER_LIMIT } else { LIMIT }, json!(request.max_tokens)),
        ];
        if request.forbids_thinking {
            // Ollama heeds only the first, and llama.cpp only the second.
            parameters.push(("reasoning_effort", json!("none")));
            parameters.push(("chat_template_kwargs", json!({"enable_thinking": false})));
        }
        parameters.retain(|(name, _)| !refused.contains(name));
        if request.wants_alternatives {
            let count = if refused.contains(ALTERNATIVES) { FEW_ALTERNATIVES } else { MANY_ALTERNATIVES };
            parameters.extend([("logprobs", json!(true)), (ALTERNATIVES, json!(count))]);
        }
        parameters.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    fn refused(&self) -> MutexGuard<'_, BTreeSet<&'static str>> {
        self.refused.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether a server refused an input for its length, or cut it.
pub fn is_too_long(error: &anyhow::Error) -> bool {
    let says_so = |refusal: &Refusal| TOO_LONG.iter().any(|phrase| refusal.message.contains(phrase));
    error.is::<Truncated>() || error.downcast_ref().is_some_and(says_so)
}

/// `/v1` is added unless the path has a version of its own, as Gemini's `/v1beta/openai` has.
fn base_of(url: &str) -> String {
    let base = url.trim_end_matches("/chat/completions");
    let is_version = |part: &str| matches!(part.as_bytes(), [b'v', b'0'..=b'9', ..]);
    if base.split('/').skip(3).any(is_version) { base.to_owned() } else { format!("{base}/v1") }
}

/// No count is believed beyond this, since a longer prompt is made from it.
const MOST_TOKENS: u64 = 1 << 22;

fn usage(answer: &Value) -> Option<Usage> {
    let count = |key: &str| Some(answer["usage"][key].as_u64()?.min(MOST_TOKENS) as usize);
    Some(Usage { prompt: count("prompt_tokens")?, reply: count("completion_tokens").unwrap_or(0) })
}

/// Whether the model ran out of tokens. Some plain servers never give a reason, but a null one means that it was not done.
fn is_cut_short(answer: &Value, choice: &Value) -> Result<bool> {
    if let Some(error) = [&choice["error"], &answer["error"]].into_iter().find(|error| !error.is_null()) {
        bail!(BrokenOff(one_line(&error.get("message").unwrap_or(error).to_string(), 200)));
    }
    let Some(stated) = choice.get("finish_reason") else { return Ok(false) };
    match stated.as_str().unwrap_or_default().to_lowercase().as_str() {
        reason if FINISHED.contains(&reason) => Ok(false),
        reason if OUT_OF_TOKENS.contains(&reason) => Ok(true),
        _ => bail!(BrokenOff(format!("`finish_reason` is {}", one_line(&stated.to_string(), 40)))),
    }
}

fn read_reply(reply: &Value) -> Result<ChatReply> {
    let choice = reply["choices"].get(0).context("the reply has no `choices`")?;
    let message = &choice["message"];
    let content = match &message["content"] {
        Value::Null => "",
        Value::String(content) => content,
        _ => bail!("the reply's `content` is not text"),
    };
    let (inline, text) = split_thought(content);
    let apart = message["reasoning_content"].as_str().or(message["reasoning"].as_str());
    let mut alternatives = Vec::new();
    for entry in choice["logprobs"]["content"][0]["top_logprobs"].as_array().into_iter().flatten() {
        if let (Some(token), Some(logprob)) = (entry["token"].as_str(), entry["logprob"].as_f64()) {
            alternatives.push((token.to_owned(), logprob));
        }
    }
    Ok(ChatReply {
        text: text.trim().to_owned(),
        thought: apart.filter(|thought| !thought.is_empty()).unwrap_or(inline).trim().to_owned(),
        is_cut_short: is_cut_short(reply, choice)?,
        alternatives,
    })
}

/// The opening tag may have been part of the prompt, and a thought that was cut short has no closing one.
fn split_thought(content: &str) -> (&str, &str) {
    let opened = content.trim_start().strip_prefix("<think>");
    match opened.unwrap_or(content).rsplit_once("</think>") {
        Some(parts) => parts,
        None => opened.map_or(("", content), |thought| (thought, "")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thought_is_never_part_of_the_answer() {
        assert_eq!(split_thought("<think>a</think>b"), ("a", "b"));
        assert_eq!(split_thought("a</think>b</think>c"), ("a</think>b", "c"));
        assert_eq!(split_thought("\n<think>and so"), ("and so", ""));
        assert_eq!(split_thought("plain"), ("", "plain"));
    }

    #[test]
    fn a_base_keeps_its_own_version() {
        for (given, base) in [
            ("http://v2:8000/", "http://v2:8000/v1"),
            ("http://host/?key=/v2", "http://host/v1"),
            ("http://host/v1/chat/completions", "http://host/v1"),
            ("https://host/openai", "https://host/openai/v1"),
            ("https://host/v1beta/openai/", "https://host/v1beta/openai"),
        ] {
            assert_eq!(Chat::new(Client::direct(Default::default()), given).address(), base);
        }
    }
}
