//! Scores that were read rightly, but look as if something went wrong when they were made.

use prmscope_core::chain::Chain;
use prmscope_core::text::numbers::{compact, count, counted};

use super::tally::Tally;
use super::{Scale, Source};

/// Fewer scores may look so by chance.
const ENOUGH_SCORES: usize = 20;
/// What a softmax makes of the two probabilities of an earlier one: the sigmoids of -1 and 1, rounded outwards.
const SQUEEZED: (f64, f64) = (0.26, 0.74);

/// One scorer's, once they are on their scale.
pub struct Scores<'a> {
    pub scorer: &'a str,
    pub tally: &'a Tally,
    pub scale: Scale,
    /// As the file has them.
    pub were_probabilities: bool,
    pub source: Source,
    pub cut: f64,
}

impl Scores<'_> {
    /// The gravest, as a sentence.
    pub fn symptom<'c>(&self, chains: impl Iterator<Item = &'c Chain> + Clone) -> Option<String> {
        self.zeros().or_else(|| self.squeezed()).or_else(|| self.on_one_side(chains))
    }

    /// In a file whose scores stay as they are.
    fn zeros(&self) -> Option<String> {
        self.tally.has_failed_requests().then(|| {
            let chains = counted(self.tally.zero_chains, "chain");
            format!(
                "{} looks broken: it is exactly 0 at every step of {chains}, as after a failed request",
                self.scorer
            )
        })
    }

    fn squeezed(&self) -> Option<String> {
        let Self { scorer, tally, .. } = self;
        let is_squeezed =
            tally.least >= SQUEEZED.0 && tally.greatest <= SQUEEZED.1 && tally.least < tally.greatest;
        let cause = match self.scale {
            Scale::Logit => "since they were probabilities already, and were read as logits",
            _ => "as when probabilities go through a second softmax or sigmoid",
        };
        (is_squeezed && self.were_probabilities && !self.source.is_training && tally.count >= ENOUGH_SCORES)
            .then(|| {
                format!(
                    "{scorer} looks broken: all of its {} scores are within 0.27 to 0.73, {cause}",
                    count(tally.count)
                )
            })
    }

    fn on_one_side<'c>(&self, chains: impl Iterator<Item = &'c Chain> + Clone) -> Option<String> {
        let Self { scorer, tally, .. } = self;
        let accepts = tally.accepted > 0;
        let is_one_sided = tally.count >= ENOUGH_SCORES && (!accepts || tally.accepted == tally.count);
        // A trainer's reward has no cut.
        if !is_one_sided || self.source.is_training || is_as_expected(chains, accepts) {
            return None;
        }
        let (side, verdict) = if accepts { ("at or above", "accepts") } else { ("below", "rejects") };
        Some(format!(
            "{scorer} looks broken, or else the cut does not suit it: all of its {} scores, {}, are {side} the cut of {}, so it {verdict} everything",
            count(tally.count),
            tally.range(),
            compact(self.cut)
        ))
    }
}

/// Whether a sound scorer could give this one verdict: to steps that all deserve it, or to those that a search kept for it.
fn is_as_expected<'c>(mut chains: impl Iterator<Item = &'c Chain> + Clone, accepts: bool) -> bool {
    let mut truths =
        chains.clone().flat_map(|chain| chain.labels.iter().chain([&chain.correct])).flatten().peekable();
    truths.peek().is_some() && truths.all(|&truth| truth == accepts)
        || chains.any(|chain| chain.elite.is_some())
}
