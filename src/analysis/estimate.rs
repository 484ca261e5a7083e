//! From a weighted sample of judged items to the share that is valid, and to a rate without the invalid ones.

use super::stats::{ClusteredRate, Interval, Rate};

/// A judged item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Draw {
    pub problem: u32,
    /// How much of the population it stands for.
    pub weight: f64,
    pub is_valid: bool,
}

/// A share with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    pub rate: f64,
    pub interval: Interval,
}

impl Share {
    pub fn exactly(rate: f64) -> Self {
        Self { rate, interval: (rate, rate) }
    }

    /// `None` without any weight.
    pub fn of(draws: impl IntoIterator<Item = Draw>) -> Option<Self> {
        let mut valid = ClusteredRate::default();
        for draw in draws.into_iter().filter(|draw| draw.weight > 0.0) {
            valid.add(draw.problem, draw.is_valid, draw.weight);
        }
        Some(Self { rate: valid.value()?, interval: valid.small_sample_interval()? })
    }

    /// Of a whole in which this share holds for `sampled` units, and `known` are valid or not as they stand.
    pub fn beside(self, sampled: usize, known: Rate) -> Self {
        let whole = |share: f64| match sampled + known.total {
            0 => share,
            total => (share * sampled as f64 + known.hits as f64) / total as f64,
        };
        Self { rate: whole(self.rate), interval: (whole(self.interval.0), whole(self.interval.1)) }
    }
}

/// The rate of failures among valid items, from the recorded rate and the valid shares of its failures and of the
/// rest. `None` if nothing is valid.
///
/// The three are independent and add up in log odds, so there the distances that each one's interval moves the
/// result add as squares. A result of none or all has no odds, and its distances are taken as they are.
pub fn corrected(recorded: Share, failures: Share, others: Share) -> Option<Share> {
    let combine = |[recorded, failures, others]: [f64; 3]| {
        let (failed, passed) = (recorded * failures, (1.0 - recorded) * others);
        (failed + passed > 0.0).then(|| failed / (failed + passed))
    };
    let parts = [recorded, failures, others];
    let centre = parts.map(|part| part.rate);
    let rate = combine(centre)?;
    let has_odds = 0.0 < rate && rate < 1.0;
    let scaled = |share: f64| if has_odds { (share / (1.0 - share)).ln() } else { share };
    let unscaled = |value: f64| if has_odds { 1.0 / (1.0 + (-value).exp()) } else { value };
    let (mut below, mut above) = (0.0f64, 0.0f64);
    for (place, part) in parts.iter().enumerate() {
        for end in [part.interval.0, part.interval.1] {
            let mut moved = centre;
            moved[place] = end;
            let distance = scaled(combine(moved).unwrap_or(rate)) - scaled(rate);
            let side = if distance < 0.0 { &mut below } else { &mut above };
            *side = side.hypot(distance);
        }
    }
    let (low, high) = (unscaled(scaled(rate) - below), unscaled(scaled(rate) + above));
    Some(Share { rate, interval: (low.max(0.0).min(rate), high.min(1.0).max(rate)) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::wilson;

    fn is_near(found: Share, rate: f64, (low, high): Interval) -> bool {
        [found.rate - rate, found.interval.0 - low, found.interval.1 - high]
            .iter()
            .all(|gap| gap.abs() < 1e-9)
    }

    #[test]
    fn independent_items_get_wilsons_interval_and_copies_do_not_narrow_it() {
        for (hits, copies) in [(7, 1), (7, 4), (0, 4), (15, 1), (15, 4)] {
            let draws =
                (0..15 * copies).map(|at| Draw { problem: at % 15, weight: 3.7, is_valid: at % 15 < hits });
            let plain = Rate { hits: hits as usize, total: 15 };
            let (found, (low, high)) = (Share::of(draws).unwrap(), plain.interval().unwrap());
            if copies == 1 || hits % 15 == 0 {
                assert!(is_near(found, plain.value().unwrap(), (low, high)));
            } else {
                // By hand: Wilson's at 15 × (2.0010 / 2.1448)² items, from Student's quantiles for 59 and 14.
                let (lower, higher) = wilson(7.0 / 15.0, 13.056);
                assert!((found.interval.0 - lower).abs() < 1e-4 && (found.interval.1 - higher).abs() < 1e-4);
                assert!(lower < low && high < higher);
            }
        }
        assert_eq!(Share::of([Draw { problem: 0, weight: 0.0, is_valid: true }]), None);
    }

    #[test]
    fn eight_of_fifteen_failures_disputed_nearly_halve_the_rate() {
        let valid =
            Share::of((0..15).map(|problem| Draw { problem, weight: 1.0, is_valid: problem < 7 })).unwrap();
        let found = corrected(Share::exactly(53.0 / 207.0), valid, Share::exactly(1.0)).unwrap();
        let rate = |valid: f64| 53.0 * valid / (53.0 * valid + 154.0);
        assert!(is_near(found, rate(7.0 / 15.0), (rate(valid.interval.0), rate(valid.interval.1))));
        assert_eq!(corrected(Share::exactly(0.5), Share::exactly(0.0), Share::exactly(0.0)), None);
    }
}
