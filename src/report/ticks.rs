//! Round numbers along an axis.

/// A number that is a tick but for rounding counts as one.
const SLACK: f64 = 1e-9;

/// 1, 2 or 5 times a power of ten: the least that divides `span` into no more than `parts`.
fn pitch(span: f64, parts: usize) -> Option<f64> {
    let least = span / parts.max(1) as f64;
    let power = 10f64.powf(least.log10().floor());
    let pitch =
        [1.0, 2.0, 5.0, 10.0].into_iter().map(|times| times * power).find(|&it| it >= least * (1.0 - SLACK));
    pitch.filter(|pitch| pitch.is_normal())
}

/// Evenly spaced within the range, and no more than `parts + 1`. Its ends stand in if fewer than two fit.
pub fn ticks((low, high): (f64, f64), parts: usize) -> Vec<f64> {
    let Some(pitch) = pitch(high - low, parts) else { return vec![low] };
    let first = (low / pitch - SLACK).ceil();
    let all = (0..=parts).map(|number| (first + number as f64) * pitch + 0.0);
    let ticks: Vec<f64> = all.take_while(|tick| *tick <= high + pitch * SLACK).collect();
    if ticks.len() < 2 { vec![low, high] } else { ticks }
}

/// The range, widened to round ends.
pub fn rounded((low, high): (f64, f64)) -> (f64, f64) {
    match pitch(high - low, 10) {
        Some(pitch) => {
            ((low / pitch + SLACK).floor() * pitch + 0.0, (high / pitch - SLACK).ceil() * pitch + 0.0)
        }
        None => (low, low + 1.0),
    }
}

/// How far along the range a value is, from 0 to 1.
pub fn along(value: f64, (low, high): (f64, f64)) -> f64 {
    ((value - low) / (high - low).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_within_the_range() {
        assert_eq!(ticks((0.0, 1.0), 2), [0.0, 0.5, 1.0]);
        assert_eq!(ticks((1.0, 120.0), 6), [20.0, 40.0, 60.0, 80.0, 100.0, 120.0]);
        assert_eq!(ticks((-7.0, 3.0), 3), [-5.0, 0.0]);
        assert_eq!([ticks((3.0, 3.0), 4), ticks((0.6, 0.9), 1)], [vec![3.0], vec![0.6, 0.9]]);
        assert_eq!([rounded((0.0, 173.0)), rounded((2.0, 2.0))], [(0.0, 180.0), (2.0, 3.0)]);
    }
}
