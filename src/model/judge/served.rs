//! A judge behind an OpenAI-compatible chat server.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::{ChainText, Family, FirstError, JudgeMode, Judging, Missing, Score};
use prmscope_core::control::Control;
use prmscope_core::net::chat::{BrokenOff, Chat, ChatReply, ChatRequest, is_too_long};
use prmscope_core::scorer::Tolerance;
use prmscope_core::scorer::{InputPiece, ModelInfo, Pass, Scorer};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::cache::{Comparison, JudgeQuestion, Lookup, ReplyCache};
use super::template::Template;
use super::verdict::{Poll, first_error, yes_share};
use crate::options::ModelOptions;
use crate::remote::server::{self, Key};

/// The default limit of a critic's reply, which is ProcessBench's.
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
    has_told_of_break: Arc<AtomicBool>,
}

/// A reply, or why its steps have no score.
type Answer = Result<ChatReply, Missing>;
/// A question, and its reply in the cache.
type Cached<'a> = (&'a JudgeQuestion, ChatReply);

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
        let chat = Chat::new(Key::JUDGE.client(options), &options.model);
        let listing = server::listed_model(chat.models(control), Key::JUDGE, options)?;
        let model = listing["id"].as_str().context("it lists no model; name one with --served-model")?;
        // Several chains for each worker, so that few wait for the slowest reply of a batch.
        let mut info = server::info(&chat.address(), &listing, Family::Judge, 4 * options.concurrency);
        info.identity.judge = Some(judging.clone().into());
        let cache = Arc::new(ReplyCache::new(wanted.cache.clone()));
        let (model, concurrency) = (model.to_owned(), options.concurrency);
        Ok(Self {
            info,
            chat,
            model,
            judging,
            template,
            cache,
            concurrency,
            has_told_of_break: Arc::default(),
        })
    }

    /// One for each step, or for a critic one for each vote.
    fn questions(&self, chain: ChainText<'_>) -> Vec<JudgeQuestion> {
        let Judging { mode, votes, max_tokens, seed, .. } = self.judging;
        let mut questions = Vec::new();
        for text in self.template.questions(chain) {
            for vote in 0..votes {
                // Servers take 32 bits at least.
                let seed = seed.wrapping_mul(1_000).wrapping_add(vote as u64) % (1 << 31);
                let server = (self.chat.address(), &self.model, &self.info.identity.config);
                let request = json!([server, mode, self.temperature(), max_tokens, seed, text]);
                let key = format!("{:.32x}", Sha256::digest(request.to_string()));
                questions.push(JudgeQuestion { text: text.clone(), seed, key });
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

    /// Neither reads nor writes the cache.
    fn ask(&self, question: &JudgeQuestion, control: &Control) -> Result<Answer> {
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
            Err(error) if is_too_long(&error) => return Ok(Err(Missing::PastContext)),
            Err(error) if error.is::<BrokenOff>() => {
                if !self.has_told_of_break.swap(true, Relaxed) {
                    control.note(format!("{error}, so its steps count as failed"));
                }
                return Ok(Err(Missing::Failed));
            }
            reply => reply.map_err(|error| Key::JUDGE.explain(error))?,
        };
        // A model that ends its turn at once has no token to give alternatives for.
        let is_silent = reply.text.is_empty() && !reply.is_cut_short;
        ensure!(
            !is_one_word || is_silent || !reply.alternatives.is_empty(),
            "the server gave no log-probabilities; --judge-mode critic needs none"
        );
        Ok(Ok(reply))
    }

    fn ask_unless_cached(&self, question: &JudgeQuestion, control: &Control) -> Result<Answer> {
        if let Lookup::Usable(reply) = self.cache.get(question) {
            return Ok(Ok(reply));
        }
        let answer = self.ask(question, control)?;
        if let Ok(reply) = &answer {
            self.cache.put(question, reply, control);
        }
        Ok(answer)
    }

    /// What a reply comes to: the share of Yes, or the number of the step that a critic rejects, which is 0 for none.
    fn gist(&self, reply: &ChatReply) -> Score {
        if self.judging.mode == JudgeMode::YesNo {
            return yes_share(&reply.alternatives);
        }
        match first_error(reply, usize::MAX, self.template.first_number()) {
            Some(FirstError::At(step)) => Ok(step as f64 + 1.0),
            Some(FirstError::None) => Ok(0.0),
            None => Err(Missing::NotJudged),
        }
    }

    /// For each group of cached replies to `questions` that is still to be checked, those to ask for again.
    fn samples<'a>(&self, questions: &[&'a JudgeQuestion]) -> BTreeMap<String, Vec<Cached<'a>>> {
        let mut groups: BTreeMap<String, Vec<Cached<'a>>> = BTreeMap::new();
        for &question in questions {
            if let Lookup::Unchecked { group, reply } = self.cache.get(question) {
                groups.entry(group).or_default().push((question, reply));
            }
        }
        for (group, cached) in &mut groups {
            // From the lowest answer to the highest, so that a judge that now always says the same is caught.
            let rank = |(_, reply): &Cached<'_>| self.gist(reply).unwrap_or(-1.0);
            cached.sort_by(|one, other| rank(one).total_cmp(&rank(other)));
            let count = self.cache.checks_due(group).min(cached.len());
            let spread = |index: usize| cached[index * (cached.len() - 1) / (count - 1).max(1)].clone();
            *cached = (0..count).map(spread).collect();
        }
        groups
    }

    /// The new answer, and how the cached one compares unless the new one failed.
    fn ask_again(
        &self,
        (question, cached): &Cached<'_>,
        control: &Control,
    ) -> Result<(Answer, Option<Comparison>)> {
        let answer = self.ask(question, control)?;
        let comparison = match &answer {
            Err(Missing::Failed) => None,
            Err(_) => Some(Comparison::Differs),
            Ok(new) if new == cached => Some(Comparison::Agrees),
            Ok(new) if self.judging.mode == JudgeMode::YesNo => {
                let differs = self.tolerance().agrees(&[self.gist(cached)], &[self.gist(new)]) == Some(false);
                Some(if differs { Comparison::Differs } else { Comparison::Agrees })
            }
            // Other words mean little from a critic that never says the same thing twice.
            Ok(new) => {
                let repeats_itself = self.ask(question, control)? == answer;
                Some(match (self.gist(new) == self.gist(cached), repeats_itself) {
                    (true, false) => Comparison::Agrees,
                    (false, true) => Comparison::OtherModel,
                    _ => Comparison::Differs,
                })
            }
        };
        Ok((answer, comparison))
    }

    /// Finds out which of the cached replies to `questions` are still this model's.
    fn check_cache(&self, questions: &[&JudgeQuestion], control: &Control) -> Result<()> {
        for (group, sample) in self.samples(questions) {
            let outcomes =
                server::concurrently(&sample, self.concurrency, |cached| self.ask_again(cached, control))?;
            let comparisons = outcomes.iter().filter_map(|(_, comparison)| *comparison);
            let is_stale = self.cache.record_checks(&group, comparisons, self.tolerance());
            if is_stale {
                control.note("the judge no longer gives the replies that are cached, so it is asked anew");
            }
            for ((question, cached), (answer, comparison)) in sample.iter().zip(&outcomes) {
                if !is_stale && *comparison == Some(Comparison::Agrees) {
                    self.cache.confirm(question, cached);
                } else if let Ok(reply) = answer {
                    self.cache.put(question, reply, control);
                }
            }
        }
        Ok(())
    }

    /// `answer_all` gets each question once, and answers them in order.
    fn passes(
        &self,
        texts: &[ChainText<'_>],
        answer_all: impl FnOnce(&[&JudgeQuestion]) -> Result<Vec<Answer>>,
    ) -> Result<Vec<Pass>> {
        let questions: Vec<Vec<JudgeQuestion>> = texts.iter().map(|&text| self.questions(text)).collect();
        let distinct = distinct(&questions);
        let answers =
            answer_all(&distinct).with_context(|| format!("the judge at {}", self.chat.address()))?;
        let answers: HashMap<&String, Answer> = distinct.iter().map(|it| &it.key).zip(answers).collect();
        let mut passes = Vec::new();
        for (text, questions) in texts.iter().zip(&questions) {
            let answers = questions.iter().map(|it| answers[&it.key].clone()).collect();
            passes.push(Pass { scores: self.scores(answers, text.steps.len()), ..Pass::default() });
        }
        Ok(passes)
    }

    fn scores(&self, answers: Vec<Answer>, steps: usize) -> Vec<Score> {
        if self.judging.mode == JudgeMode::YesNo {
            return answers.into_iter().map(|answer| yes_share(&answer?.alternatives)).collect();
        }
        match answers.into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(replies) => Poll::new(&replies, steps, self.template.first_number()).scores(),
            Err(reason) => vec![Err(reason); steps],
        }
    }
}

fn distinct(questions: &[Vec<JudgeQuestion>]) -> Vec<&JudgeQuestion> {
    let mut seen = HashSet::new();
    questions.iter().flatten().filter(|question| seen.insert(&question.key)).collect()
}

impl Scorer for ServedJudge {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        self.score_many(&[text], control)?.pop().context("the judge gave no scores")
    }

    fn score_many(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        self.passes(texts, |questions| {
            self.check_cache(questions, control)?;
            server::concurrently(questions, self.concurrency, |it| self.ask_unless_cached(it, control))
        })
    }

    fn score_afresh(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        self.passes(texts, |questions| {
            server::concurrently(questions, self.concurrency, |it| self.ask(it, control))
        })
    }

    fn tolerance(&self) -> Tolerance {
        match self.judging.mode {
            JudgeMode::YesNo => Tolerance::BATCHED,
            JudgeMode::Critic => Tolerance::SAMPLED,
        }
    }

    fn requests(&self, texts: &[ChainText<'_>]) -> usize {
        let questions: Vec<Vec<JudgeQuestion>> = texts.iter().map(|&text| self.questions(text)).collect();
        let distinct = distinct(&questions);
        let absent = distinct.iter().filter(|question| self.cache.get(question) == Lookup::Absent).count();
        absent + self.samples(&distinct).values().map(Vec::len).sum::<usize>()
    }

    fn critique(&self, text: ChainText<'_>) -> Option<String> {
        if self.judging.mode != JudgeMode::Critic {
            return None;
        }
        let mut replies = Vec::new();
        for question in self.questions(text) {
            // An unchecked reply is asked for only beside a stored score, which has had a check of its own.
            let (Lookup::Usable(reply) | Lookup::Unchecked { reply, .. }) = self.cache.get(&question) else {
                return None;
            };
            replies.push(reply);
        }
        Poll::new(&replies, text.steps.len(), self.template.first_number()).critique(&self.info.name)
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        let is_by_step = self.judging.mode == JudgeMode::YesNo;
        let mut pieces = Vec::new();
        for (step, question) in self.template.questions(text).into_iter().enumerate() {
            pieces.push(InputPiece::of_text(&question, None));
            if is_by_step {
                pieces.push(InputPiece::of_text("\n\n", Some(step)));
            }
        }
        Ok(pieces)
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}
