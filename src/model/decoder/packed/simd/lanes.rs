//! Arithmetic on floats, written so that the compiler vectorises it and every processor gets the same bits.

use std::hint::black_box;

use super::tiles::LANES;

/// Adding this rounds a small f32 to an integer, which is left in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

pub type Line = [f32; LANES];

/// Folds in separate lanes, which the compiler may not do by itself for floats.
#[inline(always)]
pub fn fold(lines: &[Line], start: f32, term: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [start; LANES];
    for line in lines {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(line[lane]));
        }
    }
    // Or the compiler would carry the shape of this tree into the loop above.
    let mut lanes = black_box(lanes);
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = join(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

#[inline(always)]
pub fn sum(lines: &[Line], term: impl Fn(f32) -> f32) -> f32 {
    fold(lines, 0.0, term, |left, right| left + right)
}

#[inline(always)]
pub fn largest(lines: &[Line], key: impl Fn(f32) -> f32) -> f32 {
    fold(lines, f32::MIN, key, |left, right| if left > right { left } else { right })
}

/// `exp` without branches. The clamp also keeps subnormals, which are slow, out of the products that follow.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let x = x.clamp(-60.0, 60.0);
    let shifted = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let rest = (shifted - ROUNDER).mul_add(-std::f32::consts::LN_2, x);
    let mut series = 1.0f32 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, coefficient);
    }
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_accurate_and_keeps_a_nan() {
        for x in (-600..600).map(|tenth| tenth as f32 / 10.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-6, "{x}");
        }
        assert!(exp(f32::NAN).is_nan());
    }
}
