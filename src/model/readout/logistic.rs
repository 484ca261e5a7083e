//! The last layer of every head.

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::{Family, Missing, Score};
use serde::{Deserialize, Serialize};

use super::features::{Features, NO_HEAD, output_rows};
use super::states::dot;
use crate::checkpoint::config::Config;
use crate::checkpoint::tensors::{Checkpoint, floats};
use crate::input::vocabulary::Vocabulary;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logistic {
    pub weights: Vec<f32>,
    pub bias: f32,
}

impl Logistic {
    /// The checkpoint's own head. A plain language model has none, and gets one that says 0.5.
    pub(crate) fn load(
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
            Family::Starter | Family::Judge => Ok(Self { weights: vec![0.0; features.count()], bias: 0.0 }),
            Family::Qwen | Family::Reasonflux => second_class("score.2"),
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
            Family::Rlhflow | Family::Versaprm => from_tokens("-", "+"),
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
