//! How far a model may differ from itself when it is asked again.

use crate::chain::{Missing, Score};

/// How many stored answers are asked for again before the others are reused.
pub const RECHECKED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The largest difference between two scores of one step.
    score: f64,
    /// Whether the same text can get another verdict altogether.
    is_sampled: bool,
}

impl Tolerance {
    /// Processors and releases round differently.
    pub const ROUNDING: Self = Self { score: 0.01, is_sampled: false };
    /// A server computes in 16 bits, in batches that depend on its other work.
    pub const BATCHED: Self = Self { score: 0.05, is_sampled: false };
    /// One token that differs can take a written answer anywhere, whatever the seed and the temperature.
    pub const SAMPLED: Self = Self { score: 0.05, is_sampled: true };

    /// Whether two passes over one chain agree. `None` if no step can be compared, since a failure says nothing of the model.
    pub fn agrees(self, stored: &[Score], fresh: &[Score]) -> Option<bool> {
        let mut agrees = None;
        for pair in stored.iter().zip(fresh) {
            let is_close = match pair {
                (Err(Missing::Failed), _) | (_, Err(Missing::Failed)) => continue,
                (Err(stored), Err(fresh)) if stored == fresh => continue,
                // A plug-in may give logits, whose rounding grows with them.
                (Ok(stored), Ok(fresh)) => (stored - fresh).abs() <= self.score * stored.abs().max(1.0),
                _ => false,
            };
            agrees = Some(is_close && agrees != Some(false));
        }
        agrees
    }

    /// Whether it can be one model, if so many of the chains that were compared do not agree.
    pub fn allows(self, differing: usize, compared: usize) -> bool {
        differing == 0 || self.is_sampled && 2 * differing < compared
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_and_failures_are_no_difference_but_one_step_is() {
        let agrees = |stored: &[Score], fresh: &[Score]| Tolerance::ROUNDING.agrees(stored, fresh);
        assert_eq!(agrees(&[Ok(0.5), Ok(20.0)], &[Ok(0.505), Ok(20.1)]), Some(true));
        assert_eq!(agrees(&[Ok(0.5), Ok(0.5)], &[Ok(0.6), Ok(0.5)]), Some(false));
        assert_eq!(agrees(&[Ok(0.5)], &[Err(Missing::NotJudged)]), Some(false));
        assert_eq!(agrees(&[Ok(0.5)], &[Err(Missing::Failed)]), None);
        assert_eq!(agrees(&[Err(Missing::PastContext)], &[Err(Missing::PastContext)]), None);
    }

    #[test]
    fn only_a_model_that_samples_may_change_a_minority_of_its_answers() {
        assert_eq!([0, 1].map(|differing| Tolerance::BATCHED.allows(differing, 5)), [true, false]);
        assert_eq!([2, 3].map(|differing| Tolerance::SAMPLED.allows(differing, 5)), [true, false]);
    }
}
