//! Stand-in scorers, for the tests of every crate.

use std::sync::Arc;

use anyhow::Result;

use super::{InputPiece, ModelInfo, Pass, Scorer};
use crate::chain::{Chain, ChainText, JudgeMode, Judging, ModelIdentity, Score};
use crate::control::Control;

/// Gives each step a score that depends on its text and everything before it, and on nothing else.
#[derive(Clone)]
pub struct HashScorer(ModelInfo);

impl Default for HashScorer {
    fn default() -> Self {
        Self(ModelInfo { caches_prefix: true, ..ModelInfo::new(ModelIdentity::example("hash"), 1) })
    }
}

impl Scorer for HashScorer {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        control.check()?;
        Ok(Pass {
            scores: text.step_hashes().iter().map(|hash| Ok(f64::from(hash[0]) / 255.0)).collect(),
            tokens: text.steps.len(),
            ..Pass::default()
        })
    }

    fn input(&self, _: ChainText<'_>) -> Result<Vec<InputPiece>> {
        Ok(Vec::new())
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}

type Rule = dyn Fn(ChainText<'_>, usize) -> Result<Score> + Send + Sync;

#[derive(Clone)]
pub struct RuleScorer {
    pub info: ModelInfo,
    rule: Arc<Rule>,
    /// Each text that it was given, in order.
    pub asked: Vec<String>,
}

impl RuleScorer {
    /// The rule gets all the text, and the step to score.
    pub fn new(rule: impl Fn(ChainText<'_>, usize) -> Result<Score> + Send + Sync + 'static) -> Self {
        let info = ModelInfo {
            name: "rule".to_owned(),
            identity: ModelIdentity::example("rule"),
            caches_prefix: true,
            batch: 1,
            has_window: false,
        };
        Self { info, rule: Arc::new(rule), asked: Vec::new() }
    }

    /// The rule gets the text up to the step's end.
    pub fn of_prefix(rule: impl Fn(&str) -> f64 + Send + Sync + 'static) -> Self {
        Self::new(move |text, step| Ok(Ok(rule(&joined(text.prefix(step + 1))))))
    }

    pub fn into_critic(mut self) -> Self {
        let judging =
            Judging { mode: JudgeMode::Critic, prompt: String::new(), votes: 1, max_tokens: 9, seed: 0 };
        self.info.identity.judge = Some(judging.into());
        self
    }
}

impl Scorer for RuleScorer {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        control.check()?;
        self.asked.push(joined(text));
        let scores = (0..text.steps.len()).map(|step| (self.rule)(text, step)).collect::<Result<_>>()?;
        Ok(Pass { scores, ..Pass::default() })
    }

    fn input(&self, _: ChainText<'_>) -> Result<Vec<InputPiece>> {
        Ok(Vec::new())
    }

    fn fork(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }
}

pub fn joined(text: ChainText<'_>) -> String {
    format!("{} | {}", text.problem, text.steps.join(" | "))
}

/// Its third step is wrong.
pub fn shopping() -> Chain {
    let steps = [
        "A pen costs 3 coins. That is certainly cheap.",
        "She takes 4 pens.",
        "So she pays 3 * 4 = 14 coins. I checked it twice.",
        "The answer is 14.",
    ];
    Chain {
        id: "pens".to_owned(),
        problem: "Ada buys pens at the market. How much does she pay?".into(),
        steps: steps.map(String::from).to_vec().into(),
        labels: vec![Some(true), Some(true), Some(false), None],
        ..Chain::default()
    }
}
