//! Scores that are not the probability of a correct step, told apart scorer by scorer.

use std::collections::BTreeMap;
use std::sync::Arc;

use prmscope_core::chain::{Chain, Missing, Score};
use prmscope_core::text::numbers::compact;

use super::remarks::Topic;
use super::shape::names_an_error;
use super::{ReadOptions, Remarks};

/// What a script writes where scoring failed.
const STAND_INS: [f64; 2] = [-1.0, -100.0];

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Logits,
    LogProbabilities,
    OfAnError,
    WithStandIns,
}

impl Scale {
    fn probability(self, score: f64) -> Score {
        match self {
            Self::Logits => Ok(1.0 / (1.0 + (-score).exp())),
            Self::LogProbabilities => Ok(score.exp()),
            Self::OfAnError => Ok(1.0 - score),
            Self::WithStandIns if score < 0.0 => Err(Missing::NotRecorded),
            Self::WithStandIns => Ok(score),
        }
    }
}

#[derive(Clone, Copy)]
struct Range {
    least: f64,
    greatest: f64,
    /// Other than a stand-in.
    has_negative: bool,
    has_fraction: bool,
}

impl Range {
    const EMPTY: Self =
        Self { least: f64::MAX, greatest: f64::MIN, has_negative: false, has_fraction: false };

    fn of(&score: &f64) -> Self {
        let has_negative = score < 0.0 && !STAND_INS.contains(&score);
        Self { least: score, greatest: score, has_negative, has_fraction: 0.0 < score && score < 1.0 }
    }

    fn with(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            has_negative: self.has_negative || other.has_negative,
            has_fraction: self.has_fraction || other.has_fraction,
        }
    }

    fn is_probability(self) -> bool {
        self.least >= 0.0 && self.greatest <= 1.0
    }

    fn describe(self) -> String {
        format!("from {} to {}", compact(self.least), compact(self.greatest))
    }

    fn left_as_it_is(self, scorer: &str) -> String {
        format!(
            "{scorer} has scores outside 0 to 1, {}, which were left as they are; --logits makes probabilities of logits, or else set --cut on that scale",
            self.describe()
        )
    }

    fn infer(self, scorer: &str, remarks: &mut Remarks) -> Option<Scale> {
        let is_named_logit = scorer.to_lowercase().contains("logit");
        let so = format!("{scorer} runs {}, so its scores were read as", self.describe());
        if self.is_probability() {
            if !self.has_fraction || !names_an_error(scorer) {
                return None;
            }
            remarks.doubts.push(Topic::Scale(scorer.to_string()).saying(format!("by its name {scorer} is the chance of an error, so each score is 1 minus that; --raw-scores reads them as they are")));
            Some(Scale::OfAnError)
        } else if self.least >= 0.0 && !is_named_logit {
            remarks.doubts.push(Topic::Scale(scorer.to_string()).saying(self.left_as_it_is(scorer)));
            None
        } else if !self.has_negative && self.has_fraction && self.greatest <= 1.0 {
            remarks.doubts.push(Topic::Scale(scorer.to_string()).saying(format!("{} in {scorer} was read as no score, since its others are probabilities; --raw-scores keeps it", compact(self.least))));
            Some(Scale::WithStandIns)
        } else if self.greatest <= 0.0 && !is_named_logit {
            remarks.notes.push(Topic::Scale(scorer.to_string()).saying(format!(
                "{so} log-probabilities; --logits reads them as logits, and --raw-scores as they are"
            )));
            Some(Scale::LogProbabilities)
        } else {
            let said = format!(
                "{so} logits, of which 0 becomes 0.5; --logits confirms that, and --raw-scores reads them as they are"
            );
            // Rewards from -1 to 1 keep their order and their sign, but are no logits.
            let is_bounded = self.least >= -1.0 && self.greatest <= 1.0 && !is_named_logit;
            if is_bounded {
                remarks.doubts.push(Topic::Scale(scorer.to_string()).saying(said))
            } else {
                remarks.notes.push(Topic::Scale(scorer.to_string()).saying(said))
            }
            Some(Scale::Logits)
        }
    }
}

#[derive(Default)]
pub struct Ranges {
    by_scorer: BTreeMap<Arc<str>, Range>,
    /// They are a training's. Taken for logits, the growth of a summed reward would be flattened away.
    pub are_rewards: bool,
}

impl Ranges {
    pub fn add(&mut self, chain: &Chain) {
        for track in &chain.tracks {
            let range = track.scores.iter().flatten().map(Range::of).fold(Range::EMPTY, Range::with);
            self.widen(&track.scorer, range);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (scorer, range) in other.by_scorer {
            self.widen(&scorer, range);
        }
    }

    fn widen(&mut self, scorer: &Arc<str>, range: Range) {
        match self.by_scorer.get_mut(scorer) {
            Some(known) => *known = known.with(range),
            None => _ = self.by_scorer.insert(Arc::clone(scorer), range),
        }
    }

    /// Makes probabilities of the scores where that is asked for or plain. Without `may_infer`, only where asked for.
    pub fn apply(&self, chains: &mut [Chain], may_infer: bool, options: &ReadOptions, remarks: &mut Remarks) {
        let all_fit = self.by_scorer.values().all(|range| range.is_probability());
        let mut scales = BTreeMap::new();
        for (scorer, range) in &self.by_scorer {
            if !chains.iter().any(|chain| chain.track(scorer).is_some()) {
                continue;
            }
            if options.logits && (all_fit || !range.is_probability()) {
                scales.insert(scorer, Scale::Logits);
            } else if options.raw_scores {
                continue;
            } else if may_infer && !self.are_rewards {
                scales.extend(range.infer(scorer, remarks).map(|scale| (scorer, scale)));
            } else if !range.is_probability() {
                remarks.notes.push(Topic::Scale(scorer.to_string()).saying(range.left_as_it_is(scorer)));
            }
        }
        if scales.is_empty() {
            return;
        }
        for track in chains.iter_mut().flat_map(|chain| &mut chain.tracks) {
            let Some(scale) = scales.get(&track.scorer) else { continue };
            for score in &mut track.scores {
                *score = score.and_then(|score| scale.probability(score));
            }
        }
    }
}
