//! What a head reads of a step.

use std::ops::Range;

use anyhow::{Context, Result};
use candle_core::{DType, Device, Tensor};
use prmscope_core::chain::Family;

use super::digits::{self, Digits};
use super::states::States;
use super::tokens::TokenReader;
use crate::checkpoint::config::Config;
use crate::checkpoint::tensors::{Checkpoint, Table, floats};
use crate::input::vocabulary::Vocabulary;

pub enum Features {
    /// The hidden state at the step's last token.
    Hidden {
        width: usize,
    },
    /// The last token's hidden state through one layer and a ReLU.
    Rectified {
        weight: Tensor,
        bias: Tensor,
    },
    Digits(Digits),
    /// Every token, for a network.
    Tokens(TokenReader),
}

/// The name of [`Features::Tokens`].
pub const TOKENS: &str = "token-surprisal-and-states";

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
                let digits = Digits::new(vocabulary, |ids| output_rows(checkpoint, config, ids))?;
                match config.predicted_tokens {
                    0 => Self::Digits(digits),
                    _ => Self::Tokens(TokenReader::new(
                        digits,
                        output_table(checkpoint, config)?,
                        config,
                        vocabulary,
                    )?),
                }
            }
            Family::Qwen | Family::Reasonflux => Self::Rectified {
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
            Self::Tokens(_) => TOKENS,
        }
    }

    pub fn token_reader(&self) -> Option<&TokenReader> {
        if let Self::Tokens(reader) = self { Some(reader) } else { None }
    }

    /// How many go straight under a logistic layer.
    pub fn count(&self) -> usize {
        match self {
            Self::Hidden { width } => *width,
            Self::Rectified { bias, .. } => bias.elem_count(),
            Self::Digits(_) => digits::FEATURES,
            Self::Tokens(_) => 0,
        }
    }

    /// The positions whose outputs the features of `step` are made from.
    pub fn positions(&self, tokens: &[u32], step: Range<usize>) -> Vec<usize> {
        match self {
            Self::Digits(digits) => {
                digits.predicted(tokens, step).into_iter().map(|position| position - 1).collect()
            }
            Self::Tokens(_) => step.collect(),
            _ => vec![step.end - 1],
        }
    }

    /// The features of the last of `steps`.
    pub fn of(&self, states: States<'_>, steps: &[Range<usize>]) -> Result<Vec<f32>> {
        let step = steps.last().context("there is no step to read")?.clone();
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
            Self::Tokens(reader) => reader.read(states, steps),
        }
    }
}

pub(super) const NO_HEAD: &str = "the scoring head is missing or is not this family's";

/// The rows of the language-model head for a few tokens.
pub(super) fn output_rows(checkpoint: &Checkpoint, config: &Config, ids: &[u32]) -> Result<Vec<Vec<f32>>> {
    Ok(output_table(checkpoint, config)?.rows(ids)?.to_vec2()?)
}

fn output_table(checkpoint: &Checkpoint, config: &Config) -> Result<Table> {
    let name = checkpoint.output_name(config.ties_embeddings);
    checkpoint.table(name, [config.vocabulary, config.hidden]).context(NO_HEAD)
}
