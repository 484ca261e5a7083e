//! What the rest of prmscope knows of a model.

pub mod examples;
mod tolerance;
mod window;

use std::ops::Range;

use anyhow::Result;

use crate::chain::{ChainText, ModelIdentity, Score, Track};
use crate::control::Control;
pub use tolerance::{RECHECKED, Tolerance};
pub use window::windowed;

#[derive(Clone, Debug)]
pub struct ModelInfo {
    /// The default name of the model's track.
    pub name: String,
    pub identity: ModelIdentity,
    /// Scoring a chain again after a change costs only the tokens from the change on.
    pub caches_prefix: bool,
    /// How many chains [`Scorer::score_many`] should get at a time.
    pub batch: usize,
    /// It scores steps past its context too: see [`windowed`].
    pub has_window: bool,
}

impl ModelInfo {
    /// Of a model that caches no prefix.
    pub fn new(identity: ModelIdentity, batch: usize) -> Self {
        Self { name: identity.name.clone(), identity, caches_prefix: false, batch, has_window: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pass {
    /// One per step.
    pub scores: Vec<Score>,
    /// The tokens that were computed, as opposed to cached.
    pub tokens: usize,
    /// As [`Track::windowed_steps`].
    pub windowed_steps: usize,
}

impl Pass {
    pub fn is_windowed(&self, step: usize) -> bool {
        self.scores.get(step).is_some_and(Result::is_ok) && step + self.windowed_steps >= self.scores.len()
    }

    pub fn into_track(self, scorer: &str) -> Track {
        Track { windowed_steps: self.windowed_steps as u32, ..Track::new(scorer, self.scores) }
    }
}

/// A piece of what the model reads: one token, or for a server a stretch of text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputPiece {
    pub text: String,
    pub id: Option<u32>,
    /// The step whose score depends on the model's output here.
    pub read_for: Option<usize>,
    pub is_past_context: bool,
}

impl InputPiece {
    pub fn of_text(text: &str, read_for: Option<usize>) -> Self {
        Self { text: text.to_owned(), id: None, read_for, is_past_context: false }
    }
}

/// A stretch of a step's text, and how much of the step's shortfall from a score of 1 the model lays on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Blame {
    /// In bytes. An empty one at the end blames the step for stopping there.
    pub range: Range<usize>,
    pub amount: f64,
}

impl Blame {
    /// From where each token ends, and an amount for each of them and for the separator. Tokens that spell one character are joined.
    pub fn of_tokens(mut ends: impl Iterator<Item = usize>, amounts: impl Iterator<Item = f64>) -> Vec<Self> {
        let mut blame: Vec<Self> = Vec::new();
        for amount in amounts {
            let start = blame.last().map_or(0, |last| last.range.end);
            match (ends.next(), blame.last_mut()) {
                (Some(end), Some(last)) if end <= start => last.amount += amount,
                (end, _) => blame.push(Self { range: start..end.unwrap_or(start), amount }),
            }
        }
        blame
    }
}

/// Is given a text's index among those asked for, its pass, and what the model wrote about it.
pub type OnPass<'a> = &'a mut dyn FnMut(usize, Pass, Option<String>) -> Result<()>;

pub trait Scorer: Send {
    fn info(&self) -> &ModelInfo;

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass>;

    fn score_many(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        texts.iter().map(|&text| self.score(text, control)).collect()
    }

    /// [`Self::score_many`] for work that must keep every answer, even if a later one never comes. Passes come in any order.
    fn score_each(&mut self, texts: &[ChainText<'_>], control: &Control, on_pass: OnPass<'_>) -> Result<()> {
        for (index, pass) in self.score_many(texts, control)?.into_iter().enumerate() {
            on_pass(index, pass, self.critique(texts[index]))?;
        }
        Ok(())
    }

    /// Asks the model itself, even where a reply is cached, to see whether it still gives stored scores.
    fn score_afresh(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        self.score_many(texts, control)
    }

    /// How far such scores may be from stored ones of the same model.
    fn tolerance(&self) -> Tolerance {
        Tolerance::ROUNDING
    }

    /// How many requests to a judge it would take to score `texts`, beyond those whose replies are cached.
    fn requests(&self, _texts: &[ChainText<'_>]) -> usize {
        0
    }

    /// What the model wrote about a text that it has scored. It asks nothing anew.
    fn critique(&self, _text: ChainText<'_>) -> Option<String> {
        None
    }

    /// For each step of a text that it has just scored, which of its tokens the model blames. Most cannot tell.
    fn blame(&mut self, _text: ChainText<'_>, _control: &Control) -> Result<Vec<Vec<Blame>>> {
        Ok(Vec::new())
    }

    /// Exactly what the model gets for `text`. Unless it says more, that is the problem and the steps, with their turns.
    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        let text = text.flattened();
        let mut pieces = vec![InputPiece::of_text(&text.problem, None)];
        for (index, step) in text.steps.iter().enumerate() {
            pieces.push(InputPiece::of_text(step, Some(index)));
        }
        Ok(pieces)
    }

    /// Another scorer on the same weights, with an empty cache of its own.
    fn fork(&self) -> Box<dyn Scorer>;
}
