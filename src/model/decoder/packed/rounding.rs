//! Rounding a row of weights or of activations to integers with one scale.
//!
//! At 16 bits the row is scaled to the Euclidean length [`LENGTH`]. By Cauchy-Schwarz no dot product can then
//! overflow 32 bits, and a typical entry keeps about ten bits, two more than bf16 has.
//!
//! At 8 bits a few large entries would leave nothing of the others. So weights and activations are first turned
//! by the same Hadamard matrix, which keeps their dot products and spreads each entry over its neighbours.

use std::hint::black_box;

use bytemuck::{Pod, cast_slice_mut};

use super::buffer::Buffer;
use super::simd::{self, BYTE_OFFSET, Bits, LANES, Line, ROUNDER, Word};

/// Under the square root of 2³¹ by more than rounding can add to a row of a million entries.
const LENGTH: f32 = 45_000.0;
const MOST_PASSES: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Weights,
    Activations,
}

/// Rounds `lines`, which it spoils, into lines of words. Returns the factor that undoes the scaling.
#[inline(always)]
pub fn round<'a>(
    bits: Bits,
    side: Side,
    lines: &mut [Line],
    words: impl Iterator<Item = &'a mut [Word; LANES]>,
) -> f32 {
    let length = simd::sum(lines, |value| value * value).sqrt();
    let step = match bits {
        Bits::Sixteen => (simd::largest(lines, f32::abs) / f32::from(i16::MAX)).max(length / LENGTH),
        Bits::Eight => {
            turn(lines);
            largest_byte(side, lines) / f32::from(i8::MAX)
        }
    };
    let step = step.max(f32::MIN_POSITIVE);
    let inverse = step.recip();
    let rounder =
        ROUNDER + if (bits, side) == (Bits::Eight, Side::Activations) { BYTE_OFFSET as f32 } else { 0.0 };
    let rounded = |value: f32| value.mul_add(inverse, rounder).to_bits();
    match bits {
        Bits::Sixteen => narrow(lines, words, |value| rounded(value) as i16),
        Bits::Eight => narrow(lines, words, |value| rounded(value) as u8),
    }
    // Turning both sides multiplies their products by the number of entries that are turned together.
    let gain = if (bits, side) == (Bits::Eight, Side::Weights) { 4u32.pow(passes(lines)) } else { 1 };
    // Integers cannot hold a NaN, so the factor carries it on.
    if length.is_finite() { step / gain as f32 } else { f32::NAN }
}

#[inline(always)]
fn narrow<'a, T: Pod>(
    lines: &[Line],
    words: impl Iterator<Item = &'a mut [Word; LANES]>,
    rounded: impl Fn(f32) -> T,
) {
    for (words, values) in words.zip(lines.chunks_exact(size_of::<Word>() / size_of::<T>())) {
        for (out, &value) in cast_slice_mut(words).iter_mut().zip(values.as_flattened()) {
            *out = rounded(value);
        }
        // Or the compiler would vectorise the outer loop, and gather its entries one by one.
        black_box(());
    }
}

/// Of the entries, and for weights of the sums of two neighbours too: AVX2 adds their products in 16 bits.
#[inline(always)]
fn largest_byte(side: Side, lines: &[Line]) -> f32 {
    let mut largest = simd::largest(lines, f32::abs).to_bits();
    if side == Side::Weights {
        // Sizes are ordered as their bits are, and the largest integer is a loop that vectorises.
        for [left, right] in lines.as_flattened().as_chunks().0 {
            largest = largest.max((left + right).abs().to_bits());
        }
    }
    f32::from_bits(largest)
}

/// A pass spreads each entry over four. More passes than fit the row would gather them again.
#[inline(always)]
fn passes(lines: &[Line]) -> u32 {
    MOST_PASSES.min(lines.as_flattened().len().ilog(4))
}

/// The fast Walsh-Hadamard transform, in the form whose passes are all alike.
#[inline(always)]
fn turn(lines: &mut [Line]) {
    let (passes, mut spare) = (passes(lines), Buffer::<Line>::new(lines.len()));
    let (mut from, mut to) = (lines.as_flattened_mut(), spare.as_flattened_mut());
    for _ in 0..passes {
        let quads = from.as_chunks::<4>().0;
        let (first, rest) = to.split_at_mut(quads.len());
        let (second, rest) = rest.split_at_mut(quads.len());
        let (third, fourth) = rest.split_at_mut(quads.len());
        let outputs = first.iter_mut().zip(second).zip(third.iter_mut().zip(fourth));
        for (&[a, b, c, d], ((first, second), (third, fourth))) in quads.iter().zip(outputs) {
            (*first, *second) = ((a + b) + (c + d), (a - b) + (c - d));
            (*third, *fourth) = ((a + b) - (c + d), (a - b) - (c - d));
        }
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
}
