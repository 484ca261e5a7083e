//! Rounding a row of weights or of activations to integers.
//!
//! At 16 bits the row has one scale, which brings it to the Euclidean length [`LENGTH`]. By Cauchy-Schwarz no dot
//! product can then overflow 32 bits, and a typical entry keeps about ten bits, two more than bf16 has.
//!
//! At 8 bits each step of 64 entries has a scale. A few large entries would still leave nothing of the others, so
//! both sides are first turned by the same Hadamard matrix, which keeps their dot products and evens the step out.

use std::hint::black_box;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::simd::{self, BYTE_OFFSET, Bits, LANES, Line, ROUNDER, Word};

/// Under the square root of 2³¹ by more than rounding can add to a row of a million entries.
const LENGTH: f32 = 45_000.0;
/// At 16 bits. A kernel may add a weight to an activation, and the sum must fit too.
const LARGEST_WEIGHT: f32 = 8_191.0;
const LARGEST_ACTIVATION: f32 = i16::MAX as f32 - LARGEST_WEIGHT;

/// For each bit of a lane's number, -1 in the lanes that have it and 1 in the others.
static SIGNS: [Line; 4] = {
    let (mut signs, mut entry) = ([[1.0; LANES]; 4], 0);
    while entry < 4 * LANES {
        let (bit, lane) = (entry / LANES, entry % LANES);
        signs[bit][lane] -= 2.0 * (lane >> bit & 1) as f32;
        entry += 1;
    }
    signs
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Weights,
    Activations,
}

/// Rounds `lines` into lines of words, and returns the factor that undoes the scaling of the whole row. At 8 bits,
/// `keep_scale` gets the number of each step, its words and its own factor.
#[inline(always)]
pub fn round<'a>(
    bits: Bits,
    side: Side,
    lines: &[Line],
    words: impl Iterator<Item = &'a mut [Word; LANES]>,
    mut keep_scale: impl FnMut(usize, &[Word; LANES], f32),
) -> f32 {
    let length = simd::sum(lines, |value| value * value).sqrt();
    let factor = if bits == Bits::Sixteen {
        let most = if side == Side::Weights { LARGEST_WEIGHT } else { LARGEST_ACTIVATION };
        let unit = (simd::largest(lines, f32::abs) / most).max(length / LENGTH).max(f32::MIN_POSITIVE);
        let inverse = unit.recip();
        for (words, values) in words.zip(lines.as_chunks::<2>().0) {
            narrow(values, words, |value| value.mul_add(inverse, ROUNDER).to_bits() as i16);
        }
        unit
    } else {
        let rounder = ROUNDER + if side == Side::Weights { BYTE_OFFSET as f32 } else { 0.0 };
        let bounds_pairs = side == Side::Activations && simd::adds_pairs_narrowly();
        for (step, (words, values)) in words.zip(lines.as_chunks().0).enumerate() {
            let turned = turn(values);
            let unit = (largest_byte(&turned, bounds_pairs) / f32::from(i8::MAX)).max(f32::MIN_POSITIVE);
            let inverse = unit.recip();
            narrow(&turned, words, |value| value.mul_add(inverse, rounder).to_bits() as u8);
            keep_scale(step, words, unit);
        }
        // Turning both sides multiplies their products by the number of entries that are turned together.
        if side == Side::Weights { ((4 * LANES) as f32).recip() } else { 1.0 }
    };
    // Integers cannot hold a NaN, so the factor carries it on.
    if length.is_finite() { factor } else { f32::NAN }
}

/// Where a sum starts for this step of 8-bit activations, so that the weights' offset comes to nothing.
#[inline(always)]
pub fn undoing_offset(words: &[Word; LANES]) -> i32 {
    -BYTE_OFFSET * cast_slice::<_, i8>(words).iter().map(|&byte| i32::from(byte)).sum::<i32>()
}

#[inline(always)]
fn narrow<T: Pod>(values: &[Line], words: &mut [Word; LANES], rounded: impl Fn(f32) -> T) {
    for (out, &value) in cast_slice_mut(words).iter_mut().zip(values.as_flattened()) {
        *out = rounded(value);
    }
    // Or the compiler would vectorise the caller's loop, and gather its entries one by one.
    black_box(());
}

/// Of the entries, and perhaps of the sums of two neighbours too.
#[inline(always)]
fn largest_byte(lines: &[Line; 4], bounds_pairs: bool) -> f32 {
    // Sizes are ordered as their bits are, and the largest integer is a loop that vectorises.
    let mut largest =
        lines.as_flattened().iter().fold(0, |largest, value| value.abs().to_bits().max(largest));
    if bounds_pairs {
        for [left, right] in lines.as_flattened().as_chunks().0 {
            largest = largest.max((left + right).abs().to_bits());
        }
    }
    f32::from_bits(largest)
}

/// The fast Walsh-Hadamard transform: across the four lines, and then within each.
#[inline(always)]
fn turn([a, b, c, d]: &[Line; 4]) -> [Line; 4] {
    #[inline(always)]
    fn butterflies<const BIT: usize>(line: Line, signs: &[Line; 4]) -> Line {
        let mut combined = [0.0; LANES];
        for lane in 0..LANES {
            combined[lane] = line[lane].mul_add(signs[BIT][lane], line[lane ^ (1 << BIT)]);
        }
        combined
    }
    let mut turned = [[0.0; LANES]; 4];
    for lane in 0..LANES {
        let (a, b, c, d) = (a[lane], b[lane], c[lane], d[lane]);
        (turned[0][lane], turned[1][lane]) = ((a + b) + (c + d), (a - b) + (c - d));
        (turned[2][lane], turned[3][lane]) = ((a + b) - (c + d), (a - b) - (c - d));
    }
    // If the compiler saw the signs, it would add and subtract lane by lane.
    let signs = black_box(&SIGNS);
    for line in &mut turned {
        let half = butterflies::<1>(butterflies::<0>(*line, signs), signs);
        *line = butterflies::<3>(butterflies::<2>(half, signs), signs);
        black_box(());
    }
    turned
}
