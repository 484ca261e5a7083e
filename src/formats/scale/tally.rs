//! What one pass over a scorer's values shows.

use std::sync::Arc;

use prmscope_core::chain::{Chain, Track};
use prmscope_core::text::numbers::compact;
use rayon::prelude::*;

/// A probability may miss its range by so much through its arithmetic.
pub const ROUNDING: f64 = 1e-4;
/// One value in so many, or fewer, are stragglers.
const BULK_PER_STRAGGLER: usize = 20;
/// A number such as -999 stands in for a score if it is so many times as large as any other.
const STAND_IN_FACTOR: f64 = 5.0;
/// The log-probabilities of likely steps lie above this.
const NEAR_ZERO: f64 = -0.1;
/// Shares of a few rollouts, which may well be 0 all along a chain, are multiples of one over this.
const MOST_ROLLOUTS: f64 = 64.0;

#[derive(Clone, Copy)]
pub struct Tally {
    /// What a script writes where scoring failed, such as -100 and 9999. They are in none of the other counts.
    pub stand_ins: usize,
    pub count: usize,
    pub least: f64,
    pub greatest: f64,
    pub negatives: usize,
    pub minus_ones: usize,
    /// Just below 0, or at it.
    pub near_zero: usize,
    pub zeros: usize,
    pub positives: usize,
    pub fractions: usize,
    pub above_one: usize,
    pub accepted: usize,
    /// Some value is finer than a share of a few rollouts.
    pub is_fine: bool,
    /// Those of several steps.
    pub zero_chains: usize,
    pub zeros_in_zero_chains: usize,
}

impl Tally {
    const EMPTY: Self = Self {
        stand_ins: 0,
        count: 0,
        least: f64::MAX,
        greatest: f64::MIN,
        negatives: 0,
        minus_ones: 0,
        near_zero: 0,
        zeros: 0,
        positives: 0,
        fractions: 0,
        above_one: 0,
        accepted: 0,
        is_fine: false,
        zero_chains: 0,
        zeros_in_zero_chains: 0,
    };

    fn add(&mut self, value: f64, cut: f64) {
        self.count += 1;
        (self.least, self.greatest) = (self.least.min(value), self.greatest.max(value));
        self.negatives += usize::from(value < -ROUNDING);
        self.minus_ones += usize::from(value == -1.0);
        self.near_zero += usize::from((NEAR_ZERO..=0.0).contains(&value));
        self.zeros += usize::from(value == 0.0);
        self.positives += usize::from(value > ROUNDING);
        self.fractions += usize::from(0.0 < value && value < 1.0);
        self.above_one += usize::from(value > 1.0 + ROUNDING);
        self.accepted += usize::from(value >= cut);
        self.is_fine = self.is_fine || (value * MOST_ROLLOUTS).fract() != 0.0;
    }

    fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        (self.least, self.greatest) = (self.least.min(other.least), self.greatest.max(other.greatest));
        self.negatives += other.negatives;
        self.minus_ones += other.minus_ones;
        self.near_zero += other.near_zero;
        self.zeros += other.zeros;
        self.positives += other.positives;
        self.fractions += other.fractions;
        self.above_one += other.above_one;
        self.accepted += other.accepted;
        self.is_fine |= other.is_fine;
        self.zero_chains += other.zero_chains;
        self.zeros_in_zero_chains += other.zeros_in_zero_chains;
    }

    /// Of 0 to 1.
    pub fn outside(&self) -> usize {
        self.negatives + self.above_one
    }

    pub fn is_few(&self, values: usize) -> bool {
        values * BULK_PER_STRAGGLER <= self.count
    }

    pub fn is_mostly_probabilities(&self) -> bool {
        self.is_few(self.outside())
    }

    pub fn is_stand_in(&self, value: f64) -> bool {
        self.stand_ins > 0 && is_far(value)
    }

    /// Whether whole chains are 0, by a scorer that is hardly ever exactly 0 elsewhere.
    pub fn has_failed_requests(&self) -> bool {
        const VALUES_PER_OTHER_ZERO: usize = 100;
        let (other_zeros, others) =
            (self.zeros - self.zeros_in_zero_chains, self.count - self.zeros_in_zero_chains);
        self.zero_chains > 0 && self.is_fine && other_zeros * VALUES_PER_OTHER_ZERO <= others
    }

    pub fn range(&self) -> String {
        format!("from {} to {}", compact(self.least), compact(self.greatest))
    }
}

/// A scorer's values, with the round numbers that are far out kept apart until all the others are known.
#[derive(Clone, Copy)]
struct Parts {
    near: Tally,
    far: Tally,
    least_far_size: f64,
}

impl Parts {
    const EMPTY: Self = Self { near: Tally::EMPTY, far: Tally::EMPTY, least_far_size: f64::MAX };

    fn add(&mut self, track: &Track, cut: f64) {
        for &value in track.scores.iter().flatten() {
            if is_far(value) {
                self.far.add(value, cut);
                self.least_far_size = self.least_far_size.min(value.abs());
            } else {
                self.near.add(value, cut);
            }
        }
        if is_all_zeros(track) {
            self.near.zero_chains += usize::from(track.scores.len() > 1);
            self.near.zeros_in_zero_chains += track.scores.len();
        }
    }

    fn absorb(&mut self, other: &Self) {
        self.near.absorb(&other.near);
        self.far.absorb(&other.far);
        self.least_far_size = self.least_far_size.min(other.least_far_size);
    }

    fn together(self) -> Tally {
        let Self { mut near, far, least_far_size } = self;
        let stand_apart =
            near.count == 0 || least_far_size >= STAND_IN_FACTOR * near.greatest.max(-near.least);
        let are_the_bulk = far.count > near.count && far.least < far.greatest;
        if stand_apart && !are_the_bulk {
            near.stand_ins = far.count;
        } else {
            near.absorb(&far);
        }
        near
    }
}

fn is_far(value: f64) -> bool {
    (value <= -99.0 || value >= 999.0) && value.fract() == 0.0
}

pub fn is_all_zeros(track: &Track) -> bool {
    !track.is_of_whole_chain && !track.scores.is_empty() && track.scores.iter().all(|score| *score == Ok(0.0))
}

pub fn of_tracks<'a>(tracks: impl Iterator<Item = &'a Track>, cut: f64) -> Tally {
    let mut parts = Parts::EMPTY;
    for track in tracks {
        parts.add(track, cut);
    }
    parts.together()
}

/// In the order in which the scorers first appear.
pub fn by_scorer(chains: &[Chain], cut: f64) -> Vec<(Arc<str>, Tally)> {
    const CHAINS_PER_PART: usize = 4_096;
    let of_part = |chains: &[Chain]| {
        let mut tallies = Tallies::default();
        for track in chains.iter().flat_map(|chain| &chain.tracks) {
            tallies.of(&track.scorer).add(track, cut);
        }
        tallies.in_order
    };
    let mut all = Tallies::default();
    for (scorer, parts) in
        chains.par_chunks(CHAINS_PER_PART).map(of_part).collect::<Vec<_>>().iter().flatten()
    {
        all.of(scorer).absorb(parts);
    }
    all.in_order.into_iter().map(|(scorer, parts)| (scorer, parts.together())).collect()
}

#[derive(Default)]
struct Tallies {
    in_order: Vec<(Arc<str>, Parts)>,
    places: foldhash::HashMap<Arc<str>, usize>,
}

impl Tallies {
    fn of(&mut self, scorer: &Arc<str>) -> &mut Parts {
        let place = self.places.get(scorer).copied().unwrap_or(self.in_order.len());
        if place == self.in_order.len() {
            self.places.insert(Arc::clone(scorer), place);
            self.in_order.push((Arc::clone(scorer), Parts::EMPTY));
        }
        &mut self.in_order[place].1
    }
}
