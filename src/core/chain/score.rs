//! Step scores, the reasons for their absence, and their aggregation.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// A finite score, or why there is none. An absent score is never zero.
pub type Score = Result<f64, Missing>;

/// A judge's verdict that a step is neither right, which is 1, nor wrong, which is 0.
pub const NEUTRAL_SCORE: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    NotRecorded,
    NotFinite,
    PastContext,
    Failed,
    Misaligned,
    /// A judge said nothing of the step, which is not to reject it.
    NotJudged,
    /// The scorer gave one score to the whole chain.
    WholeChain,
}

impl Missing {
    pub fn unless_finite(value: f64) -> Score {
        if value.is_finite() { Ok(value) } else { Err(Self::NotFinite) }
    }

    /// At most twelve columns, to fit where a score would be.
    pub fn reason(self) -> &'static str {
        match self {
            Self::NotRecorded => "not recorded",
            Self::NotFinite => "not finite",
            Self::PastContext => "past context",
            Self::Failed => "failed",
            Self::Misaligned => "misaligned",
            Self::NotJudged => "not judged",
            Self::WholeChain => "whole chain",
        }
    }
}

/// One scorer's scores for one chain.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    pub scorer: Arc<str>,
    pub scores: Vec<Score>,
    /// Then `scores` is one score, which is the chain's under every aggregation and no step's.
    pub is_of_whole_chain: bool,
    /// So many of the last steps lay past the model's context, and were read without the chain's first steps.
    pub windowed_steps: u32,
}

impl Track {
    pub fn new(scorer: &str, scores: Vec<Score>) -> Self {
        Self { scorer: super::fields::shared(scorer), scores, is_of_whole_chain: false, windowed_steps: 0 }
    }

    pub fn is_windowed(&self, step: usize) -> bool {
        self.scores.get(step).is_some_and(Result::is_ok)
            && step + self.windowed_steps as usize >= self.scores.len()
    }

    pub fn of_whole_chain(scorer: &str, score: Score) -> Self {
        Self { is_of_whole_chain: true, ..Self::new(scorer, vec![score]) }
    }
}

/// The new name of a track, if it is one of two that swap their names.
pub(super) fn swapped<'a>(name: &str, one: &'a str, other: &'a str) -> Option<&'a str> {
    [(one, other), (other, one)].into_iter().find(|(old, _)| *old == name).map(|(_, new)| new)
}

/// Of an object whose keys are the names of tracks.
pub(super) fn swap_keys(object: &mut serde_json::Map<String, serde_json::Value>, one: &str, other: &str) {
    for (name, value) in std::mem::take(object) {
        object.insert(swapped(&name, one, other).map_or(name, str::to_owned), value);
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Aggregation {
    #[default]
    Min,
    Mean,
    Product,
    Last,
}

impl Aggregation {
    pub const ALL: [Self; 4] = [Self::Min, Self::Mean, Self::Product, Self::Last];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Missing when any score that it depends on is: the unseen step could be the worst.
    pub fn of(self, scores: &[Score]) -> Score {
        let last = *scores.last().ok_or(Missing::NotRecorded)?;
        // A judge stops at the step that it rejects, and nothing after that could be lower.
        if matches!(self, Self::Min | Self::Product)
            && last == Err(Missing::NotJudged)
            && scores.contains(&Ok(0.0))
        {
            return Ok(0.0);
        }
        let mut values = scores.iter().copied();
        Missing::unless_finite(match self {
            Self::Min => values.try_fold(f64::INFINITY, |least, score| Ok(least.min(score?)))?,
            Self::Mean => values.sum::<Score>()? / scores.len() as f64,
            Self::Product => values.product::<Score>()?,
            Self::Last => last?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aggregations() {
        let scores = [Ok(0.5), Ok(0.25), Ok(0.75)];
        assert_eq!(Aggregation::ALL.map(|how| how.of(&scores)), [Ok(0.25), Ok(0.5), Ok(0.09375), Ok(0.75)]);
    }

    #[test]
    fn a_rejection_decides_the_least_score_but_silence_does_not() {
        assert_eq!(Aggregation::Min.of(&[Ok(1.0), Ok(0.0), Err(Missing::NotJudged)]), Ok(0.0));
        assert_eq!(Aggregation::Min.of(&[Ok(1.0), Err(Missing::NotJudged)]), Err(Missing::NotJudged));
    }

    #[test]
    fn a_missing_score_is_not_zero_and_not_skipped() {
        let scores = [Err(Missing::Failed), Ok(0.75)];
        assert_eq!(Aggregation::Min.of(&scores), Err(Missing::Failed));
        assert_eq!(Aggregation::Last.of(&scores), Ok(0.75));
        assert_eq!(Aggregation::Product.of(&[]), Err(Missing::NotRecorded));
    }
}
