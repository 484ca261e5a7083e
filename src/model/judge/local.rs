//! The yes/no judge on a chat model of this machine.

use anyhow::{Result, ensure};
use prmscope_core::chain::{ChainText, Family, JudgeMode, Judging, Missing};
use prmscope_core::control::Control;
use prmscope_core::scorer::{InputPiece, ModelInfo, Pass, Scorer};

use super::template::Template;
use super::verdict::yes_share;
use crate::checkpoint::fingerprint;
use crate::decoder::Prediction;
use crate::local::load::open_local;
use crate::local::scorer::LocalScorer;
use crate::options::ModelOptions;
use crate::presets::Preset;

const ANSWERS: [&str; 12] =
    ["Yes", " Yes", "yes", " yes", "YES", " YES", "No", " No", "no", " no", "NO", " NO"];

pub struct LocalJudge {
    info: ModelInfo,
    template: Template,
    /// Takes a question as a chain of one step.
    model: LocalScorer,
    /// Those of [`ANSWERS`] that are one token, with its id.
    answers: Vec<(&'static str, u32)>,
}

impl LocalJudge {
    pub fn open(options: &ModelOptions, control: &Control) -> Result<Self> {
        let mode = options.judge.mode();
        ensure!(mode == JudgeMode::YesNo, "a critic writes text, which takes a chat server; give its URL");
        let needs_chat_model =
            "a judge needs --model with a chat model's hub id or folder, or a server's URL";
        ensure!(Preset::with_head(&options.model).is_none(), needs_chat_model);
        let template = Template::load(&options.judge, mode)?;
        let model = open_local(options, control)?;
        let mut info = model.info().clone();
        ensure!(
            info.identity.family == Some(Family::Judge) && info.identity.head.is_none(),
            needs_chat_model
        );
        let answers = answer_tokens(&model)?;
        let judging = Judging { mode, prompt: template.text.clone(), votes: 1, max_tokens: 1, seed: 0 };
        info.identity.judge = Some(judging.into());
        // Stored scores that were made from the same files, but without their chat template, are another model's.
        info.identity.tokenizer =
            info.identity.tokenizer.map(|files| fingerprint::of_parts(&[files, "chat template".to_owned()]));
        // Each step has a question of its own, and only their common start is cached.
        info.caches_prefix = false;
        Ok(Self { info, template, model, answers })
    }

    /// Each answer with its log-probability after the final state `hidden`, as a server would give them.
    fn alternatives(&self, hidden: &[f32]) -> Result<Vec<(String, f64)>> {
        let logits = self.model.model().decoder.logits(hidden)?;
        let log_total = Prediction::of(&logits).log_total;
        let weighed = |&(answer, id): &(&str, u32)| {
            Some((answer.to_owned(), f64::from(logits.get(id as usize)? - log_total)))
        };
        Ok(self.answers.iter().filter_map(weighed).collect())
    }
}

fn answer_tokens(model: &LocalScorer) -> Result<Vec<(&'static str, u32)>> {
    let vocabulary = &model.model().vocabulary;
    let mut answers = Vec::new();
    for answer in ANSWERS {
        // A byte-level vocabulary and SentencePiece each have a sign for the space.
        let stored = ["Ġ", "▁"].map(|space| answer.replace(' ', space));
        if let Some(id) = stored.iter().find_map(|token| vocabulary.id(token).ok()) {
            answers.push((answer, id));
        }
    }
    for word in ["Yes", "No"] {
        ensure!(
            answers.iter().any(|(answer, _)| answer.trim() == word),
            "`{word}` is not one token in this tokenizer"
        );
    }
    Ok(answers)
}

fn as_chain(question: &String) -> ChainText<'_> {
    ChainText::new("", std::slice::from_ref(question))
}

impl Scorer for LocalJudge {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        let mut pass = Pass::default();
        for question in self.template.questions(text) {
            let (states, tokens) = self.model.features(as_chain(&question), control)?;
            pass.scores.push(match states.first() {
                Some(hidden) => yes_share(&self.alternatives(hidden)?),
                None => Err(Missing::PastContext),
            });
            pass.tokens += tokens;
        }
        Ok(pass)
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        let mut pieces = Vec::new();
        for (step, question) in self.template.questions(text).iter().enumerate() {
            for piece in self.model.input(as_chain(question))? {
                pieces.push(InputPiece { read_for: piece.read_for.map(|_| step), ..piece });
            }
        }
        Ok(pieces)
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(Self {
            info: self.info.clone(),
            template: self.template.clone(),
            model: self.model.with_empty_cache(),
            answers: self.answers.clone(),
        })
    }
}
