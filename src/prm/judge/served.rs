//! A judge behind an OpenAI-compatible chat server.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::cache::ReplyCache;
use super::template::Template;
use super::verdict::{Poll, yes_share};
use crate::chain::{ChainText, Family, JudgeMode, Judging, Missing, Score};
use crate::control::Control;
use crate::net::chat::{Chat, ChatReply, ChatRequest, is_too_long};
use crate::prm::options::ModelOptions;
use crate::prm::remote::server;
use crate::prm::scorer::{InputPiece, ModelInfo, Pass, Scorer};

/// As in ProcessBench.
const CRITIC_TOKENS: usize = 8192;
const VOTING_TEMPERATURE: f64 = 0.7;

#[derive(Clone)]
pub struct ServedJudge {
    info: ModelInfo,
    chat: Chat,
    model: String,
    judging: Judging,
    template: Template,
    cache: Arc<ReplyCache>,
    concurrency: usize,
}

struct Question {
    text: String,
    seed: u64,
    /// A hash of all that the reply depends on.
    key: String,
}

impl ServedJudge {
    pub fn connect(options: &ModelOptions, control: &Control) -> Result<Self> {
        let wanted = &options.judge;
        let template = Template::load(wanted, wanted.mode())?;
        let (mode, votes) = (wanted.mode(), wanted.votes.unwrap_or(1));
        let judging = Judging {
            mode,
            prompt: template.text.clone(),
            votes,
            max_tokens: if mode == JudgeMode::Critic {
                wanted.max_tokens.unwrap_or(CRITIC_TOKENS)
            } else {
                1
            },
            seed: if votes > 1 { wanted.seed } else { 0 },
        };
        let chat = Chat::new(server::client(options), &options.model);
        let listing = choose(server::unless_refused(chat.models(control))?, options.served_model.as_deref())?;
        let model = listing["id"].as_str().context("it lists no model; name one with --judge-model")?;
        // Several chains for each worker, so that few wait for the slowest reply of a batch.
        let mut info = server::info(&chat.address(), &listing, Family::Judge, 4 * options.concurrency);
        info.identity.judge = Some(judging.clone().into());
        let cache = Arc::new(ReplyCache::new(wanted.cache.clone()));
        let (model, concurrency) = (model.to_owned(), options.concurrency);
        Ok(Self { info, chat, model, judging, template, cache, concurrency })
    }

    /// One for each step, or for a critic one for each vote.
    fn questions(&self, chain: ChainText<'_>) -> Vec<Question> {
        let Judging { mode, votes, max_tokens, seed, .. } = self.judging;
        let mut questions = Vec::new();
        for text in self.template.questions(chain) {
            for vote in 0..votes {
                // Servers take 32 bits at least.
                let seed = seed.wrapping_mul(1_000).wrapping_add(vote as u64) % (1 << 31);
                let server = (self.chat.address(), &self.model, &self.info.identity.config);
                let request = json!([server, mode, self.temperature(), max_tokens, seed, text]);
                let key = format!("{:.32x}", Sha256::digest(request.to_string()));
                questions.push(Question { text: text.clone(), seed, key });
            }
        }
        questions
    }

    /// Some servers give log-probabilities after dividing by the temperature, so those are asked for at 1.
    fn temperature(&self) -> f64 {
        match self.judging.mode {
            JudgeMode::YesNo => 1.0,
            JudgeMode::Critic if self.judging.votes > 1 => VOTING_TEMPERATURE,
            JudgeMode::Critic => 0.0,
        }
    }

    /// `None` if the question is too long for the model.
    fn reply(&self, question: &Question, control: &Control) -> Result<Option<ChatReply>> {
        if let Some(reply) = self.cache.get(&question.key) {
            return Ok(Some(reply));
        }
        let is_one_word = self.judging.mode == JudgeMode::YesNo;
        let request = ChatRequest {
            system: None,
            user: &question.text,
            temperature: self.temperature(),
            seed: question.seed,
            max_tokens: self.judging.max_tokens,
            forbids_thinking: is_one_word,
            wants_alternatives: is_one_word,
        };
        let reply = match self.chat.ask(&self.model, &request, control) {
            Err(error) if is_too_long(&error) => return Ok(None),
            reply => reply.map_err(server::explain)?,
        };
        // A model that ends its turn at once has no token to give alternatives for.
        let is_silent = reply.text.is_empty() && !reply.is_cut_short;
        ensure!(
            !is_one_word || is_silent || !reply.alternatives.is_empty(),
            "the server gave no log-probabilities; --judge-mode critic needs none"
        );
        self.cache.put(&question.key, &reply, control);
        Ok(Some(reply))
    }

    fn scores(&self, replies: Vec<Option<ChatReply>>, steps: usize) -> Vec<Score> {
        if self.judging.mode == JudgeMode::YesNo {
            let score =
                |reply: Option<ChatReply>| yes_share(&reply.ok_or(Missing::PastContext)?.alternatives);
            return replies.into_iter().map(score).collect();
        }
        match replies.into_iter().collect::<Option<Vec<_>>>() {
            Some(replies) => Poll::new(&replies, steps, self.template.first_number()).scores(),
            None => vec![Err(Missing::PastContext); steps],
        }
    }
}

/// A hosted API lists dozens of models, and the first is as likely to draw pictures as to judge.
fn choose(mut listed: Vec<Value>, named: Option<&str>) -> Result<Value> {
    if let Some(name) = named {
        return Ok(listed
            .into_iter()
            .find(|entry| entry["id"] == name)
            .unwrap_or_else(|| json!({"id": name})));
    }
    if listed.len() > 1 {
        let some: Vec<&str> = listed.iter().filter_map(|entry| entry["id"].as_str()).take(5).collect();
        bail!("it has {} models, such as {}; choose with --judge-model", listed.len(), some.join(", "));
    }
    Ok(listed.pop().unwrap_or_default())
}

impl Scorer for ServedJudge {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        self.score_many(&[text], control)?.pop().context("the judge gave no scores")
    }

    fn score_many(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        let questions: Vec<Vec<Question>> = texts.iter().map(|&text| self.questions(text)).collect();
        let mut seen = HashSet::new();
        let distinct: Vec<&Question> = questions.iter().flatten().filter(|it| seen.insert(&it.key)).collect();
        let replies = server::side_by_side(&distinct, self.concurrency, |it| self.reply(it, control))
            .with_context(|| format!("the judge at {}", self.chat.address()))?;
        let replies: HashMap<&String, _> = distinct.iter().map(|it| &it.key).zip(replies).collect();
        let mut passes = Vec::new();
        for (text, questions) in texts.iter().zip(&questions) {
            let replies = questions.iter().map(|it| replies[&it.key].clone()).collect();
            passes.push(Pass { scores: self.scores(replies, text.steps.len()), ..Pass::default() });
        }
        Ok(passes)
    }

    fn requests(&self, texts: &[ChainText<'_>]) -> usize {
        let keys: HashSet<String> =
            texts.iter().flat_map(|&text| self.questions(text)).map(|question| question.key).collect();
        keys.iter().filter(|key| self.cache.get(key).is_none()).count()
    }

    fn critique(&self, text: ChainText<'_>) -> Option<String> {
        if self.judging.mode != JudgeMode::Critic {
            return None;
        }
        let replies: Vec<_> =
            self.questions(text).iter().map(|it| self.cache.get(&it.key)).collect::<Option<_>>()?;
        Poll::new(&replies, text.steps.len(), self.template.first_number()).critique(&self.info.name)
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        let is_by_step = self.judging.mode == JudgeMode::YesNo;
        let piece = |text, read_for| InputPiece { text, id: None, read_for, is_past_context: false };
        let mut pieces = Vec::new();
        for (step, question) in self.template.questions(text).into_iter().enumerate() {
            pieces.push(piece(question, None));
            if is_by_step {
                pieces.push(piece("\n\n".to_owned(), Some(step)));
            }
        }
        Ok(pieces)
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}
