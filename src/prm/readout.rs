//! From hidden states to a score. Every head is some features of a step under a logistic layer:
//! a softmax over two logits is the sigmoid of their difference.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use serde::{Deserialize, Serialize};

use super::Family;
use super::checkpoint::{Checkpoint, floats};
use super::config::Config;
use super::digits::{self, Digits};
use super::vocabulary::Vocabulary;
use crate::chain::{Missing, Score};

/// The decoder's output for some tokens.
#[derive(Clone, Copy)]
pub struct States<'a> {
    pub tokens: &'a [u32],
    pub hidden: &'a [f32],
    pub width: usize,
}

impl States<'_> {
    pub fn at(&self, position: usize) -> &[f32] {
        &self.hidden[position * self.width..][..self.width]
    }
}

pub enum Features {
    /// The hidden state at the step's last token.
    Hidden {
        width: usize,
    },
    /// The same through one layer and a ReLU.
    Rectified {
        weight: Tensor,
        bias: Tensor,
    },
    Digits(Digits),
}

impl Features {
    pub fn load(
        family: Family,
        checkpoint: &Checkpoint,
        config: &Config,
        vocabulary: &Vocabulary,
    ) -> Result<Self> {
        let width = config.hidden;
        Ok(match family {
            Family::Starter => {
                Self::Digits(Digits::new(vocabulary, |ids| output_rows(checkpoint, config, ids))?)
            }
            Family::Qwen => Self::Rectified {
                weight: checkpoint.tensor("score.0.weight", &[width, width]).context(NO_HEAD)?,
                bias: checkpoint.tensor("score.0.bias", &[width]).context(NO_HEAD)?.to_dtype(DType::F32)?,
            },
            _ => Self::Hidden { width },
        })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Hidden { .. } => "last-hidden",
            Self::Rectified { .. } => "rectified-hidden",
            Self::Digits(_) => "number-surprisal",
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Hidden { width } => *width,
            Self::Rectified { bias, .. } => bias.elem_count(),
            Self::Digits(_) => digits::FEATURES,
        }
    }

    /// The positions whose outputs the features of `step` are made from.
    pub fn positions(&self, tokens: &[u32], step: Range<usize>) -> Vec<usize> {
        match self {
            Self::Digits(digits) => {
                digits.predicted(tokens, step).into_iter().map(|position| position - 1).collect()
            }
            _ => vec![step.end - 1],
        }
    }

    pub fn of(&self, states: States<'_>, step: Range<usize>) -> Result<Vec<f32>> {
        let last = states.at(step.end - 1);
        match self {
            Self::Hidden { .. } => Ok(last.to_vec()),
            Self::Rectified { weight, bias } => {
                let column = Tensor::from_slice(last, (last.len(), 1), &Device::Cpu)?;
                let sums = floats(&(weight.to_dtype(DType::F32)?.matmul(&column)?.squeeze(1)? + bias)?)?;
                // Written so that a NaN stays one, which `max` would not allow.
                Ok(sums.into_iter().map(|sum| if sum < 0.0 { 0.0 } else { sum }).collect())
            }
            Self::Digits(digits) => Ok(digits.features(states, step)),
        }
    }
}

const NO_HEAD: &str = "the scoring head is missing or is not this family's";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logistic {
    pub weights: Vec<f32>,
    pub bias: f32,
}

impl Logistic {
    /// The checkpoint's own head. The starter's backbone has none, and gets one that says 0.5.
    pub(super) fn load(
        family: Family,
        checkpoint: &Checkpoint,
        config: &Config,
        vocabulary: &Vocabulary,
        features: &Features,
    ) -> Result<Self> {
        let from_tokens = |bad, good| {
            let rows = output_rows(checkpoint, config, &[vocabulary.id(bad)?, vocabulary.id(good)?])?;
            Ok(Self::difference(&rows[0], &rows[1], 0.0))
        };
        let layer = |name: &str, outputs: usize| -> Result<(Vec<f32>, Vec<f32>)> {
            let weight = format!("{name}.weight");
            let rows = checkpoint.shape(&weight).context(NO_HEAD)?.first().copied().unwrap_or(0);
            ensure!(
                rows == outputs,
                "`{weight}` has {rows} outputs, not {outputs}: this is not a step-scoring head"
            );
            let bias = format!("{name}.bias");
            let is_optional = family == Family::Trl && !checkpoint.has(&bias);
            let bias = if is_optional {
                vec![0.0; outputs]
            } else {
                floats(&checkpoint.tensor(&bias, &[outputs])?)?
            };
            Ok((floats(&checkpoint.tensor(&weight, &[outputs, config.hidden])?)?, bias))
        };
        let second_class = |name| {
            let (weights, bias) = layer(name, 2)?;
            Ok(Self::difference(&weights[..config.hidden], &weights[config.hidden..], bias[1] - bias[0]))
        };
        match family {
            Family::Starter => Ok(Self { weights: vec![0.0; features.count()], bias: 0.0 }),
            Family::Qwen => second_class("score.2"),
            Family::Trl => {
                let architecture = &config.architecture;
                ensure!(
                    !architecture.ends_with("SequenceClassification"),
                    "{architecture} scores whole answers, not steps"
                );
                second_class("score")
            }
            Family::Skywork => {
                layer("v_head.summary", 1).map(|(weights, bias)| Self { weights, bias: bias[0] })
            }
            Family::MathShepherd => from_tokens("▁-", "▁+"),
            Family::Rlhflow => from_tokens("-", "+"),
        }
    }

    fn difference(bad: &[f32], good: &[f32], bias: f32) -> Self {
        Self { weights: good.iter().zip(bad).map(|(good, bad)| good - bad).collect(), bias }
    }

    pub fn logit(&self, features: &[f32]) -> f64 {
        dot(&self.weights, features) + f64::from(self.bias)
    }

    pub fn score(&self, features: &[f32]) -> Score {
        Ok(1.0 / (1.0 + (-Missing::unless_finite(self.logit(features))?).exp()))
    }
}

pub fn dot(left: &[f32], right: &[f32]) -> f64 {
    left.iter().zip(right).map(|(&left, &right)| f64::from(left) * f64::from(right)).sum()
}

/// The rows of the language-model head for a few tokens; the rest of it is never loaded.
fn output_rows(checkpoint: &Checkpoint, config: &Config, ids: &[u32]) -> Result<Vec<Vec<f32>>> {
    let is_tied = config.ties_embeddings && !checkpoint.has("lm_head.weight");
    let name = if is_tied { super::decoder::EMBEDDING } else { "lm_head.weight" };
    Ok(checkpoint.table(name, [config.vocabulary, config.hidden]).context(NO_HEAD)?.rows(ids)?.to_vec2()?)
}
