//! The yes/no judge on a chat model of this machine.

use anyhow::{Result, ensure};

use super::template::Template;
use crate::chain::{ChainText, Family, JudgeMode, Judging};
use crate::control::Control;
use crate::prm::local::load::open_local;
use crate::prm::options::ModelOptions;
use crate::prm::presets::Preset;
use crate::prm::scorer::{InputPiece, ModelInfo, Pass, Scorer};

pub struct LocalJudge {
    info: ModelInfo,
    template: Template,
    /// Takes a question as a chain of one step, and scores it with the share of Yes in Yes and No.
    model: Box<dyn Scorer>,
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
        let judging = Judging { mode, prompt: template.text.clone(), votes: 1, max_tokens: 1, seed: 0 };
        info.identity.judge = Some(judging.into());
        // Each step has a question of its own, and only their common start is cached.
        info.caches_prefix = false;
        Ok(Self { info, template, model: Box::new(model) })
    }
}

fn as_chain(question: &String) -> ChainText<'_> {
    ChainText { problem: "", steps: std::slice::from_ref(question) }
}

impl Scorer for LocalJudge {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        let mut whole = Pass::default();
        for question in self.template.questions(text) {
            let pass = self.model.score(as_chain(&question), control)?;
            whole.scores.extend(pass.scores);
            whole.tokens += pass.tokens;
        }
        Ok(whole)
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
        Box::new(Self { info: self.info.clone(), template: self.template.clone(), model: self.model.fork() })
    }
}
