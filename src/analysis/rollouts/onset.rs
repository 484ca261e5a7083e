//! Where a curve turns upwards: the corner of the broken line that fits it best. That line is level or falls up to
//! the corner, rises for a while, and then stays level.

/// A corner is as good as the best unless it adds more than so many variances to the residual.
const TOLERANCE: f64 = 6.0;
/// A variance or a determinant below this is taken for zero.
const SINGULAR: f64 = 1e-9;
/// The broken line has a level, two slopes and a corner.
const PARAMETERS: usize = 4;

pub struct Observation {
    pub point: usize,
    pub value: f64,
    pub weight: f64,
}

/// A point before `limit`. The gap says where reward and accuracy can have parted, but is noisy. Within what it
/// allows, the reward of wrong rollouts decides.
pub fn change_point(gaps: &[Observation], wrong_rewards: &[Observation], limit: usize) -> usize {
    let residuals: Vec<f64> = (0..limit).map(|corner| least_residual(gaps, corner)).collect();
    let least = residuals.iter().copied().fold(f64::INFINITY, f64::min);
    let variance = least / gaps.len().saturating_sub(PARAMETERS).max(1) as f64;
    let allowed = (0..limit).filter(|&corner| residuals[corner] <= least + TOLERANCE * variance);
    let weighed = allowed.map(|corner| (least_residual(wrong_rewards, corner), corner));
    weighed.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, corner)| corner)
}

/// The residual of the broken line with this corner, at the length of rise that fits best.
fn least_residual(observations: &[Observation], corner: usize) -> f64 {
    let longest = observations.last().map_or(0, |last| last.point.saturating_sub(corner));
    let lengths = std::iter::successors(Some(1), |length| Some(length + 1 + length / 4));
    let lengths = lengths.take_while(|&length| length < longest).chain([longest.max(1)]);
    lengths.map(|length| residual(observations, corner, length)).fold(f64::INFINITY, f64::min)
}

/// The weighted residual sum of squares of the broken line with this corner and this length of rise.
fn residual(observations: &[Observation], corner: usize, length: usize) -> f64 {
    // Each observation as its place on the fall, its place on the rise, and its value.
    let terms = |observation: &Observation| {
        let past = observation.point as f64 - corner as f64;
        [(-past).max(0.0), past.clamp(0.0, length as f64), observation.value]
    };
    let (mut weight, mut sums, mut products) = (0.0, [0.0; 3], [[0.0; 3]; 3]);
    for observation in observations {
        let own = terms(observation);
        weight += observation.weight;
        for one in 0..3 {
            sums[one] += observation.weight * own[one];
            for other in one..3 {
                products[one][other] += observation.weight * own[one] * own[other];
            }
        }
    }
    let centred = |one: usize, other: usize| products[one][other] - sums[one] * sums[other] / weight;
    let (falls, rises, both) = (centred(0, 0), centred(1, 1), centred(0, 1));
    let (with_fall, with_rise, total) = (centred(0, 2), centred(1, 2), centred(2, 2));

    let determinant = falls * rises - both * both;
    let fall = (with_fall * rises - with_rise * both) / determinant;
    let rise = (with_rise * falls - with_fall * both) / determinant;
    let explained = if determinant > SINGULAR && fall > 0.0 && rise > 0.0 {
        fall * with_fall + rise * with_rise
    } else if rises > SINGULAR && with_rise > 0.0 {
        with_rise * with_rise / rises
    } else {
        0.0
    };
    (total - explained).max(0.0)
}
