//! The kernels in plain Rust, for other processors and as the reference.

use bytemuck::cast_slice;

use super::tiles::{BYTE_OFFSET, Bits, Mixed, Product, ROWS, STRIP, Strip, Word};

fn dot(bits: Bits, inputs: Word, weights: Word) -> i32 {
    let (inputs, weights, mut sum) = ([inputs], [weights], 0i32);
    if bits == Bits::Sixteen {
        for (&input, &weight) in cast_slice::<_, i16>(&inputs).iter().zip(cast_slice::<_, i16>(&weights)) {
            sum = sum.wrapping_add(i32::from(input) * i32::from(weight));
        }
        return sum;
    }
    for (&input, &weight) in cast_slice::<_, u8>(&inputs).iter().zip(cast_slice::<_, i8>(&weights)) {
        let input = if BYTE_OFFSET == 0 { i32::from(input as i8) } else { i32::from(input) };
        sum += input * i32::from(weight);
    }
    sum
}

pub fn multiply(bits: Bits, Product { tile, block, sums, .. }: Product<'_>) {
    for (rows, weights) in tile.iter().zip(block) {
        for (words, sums) in rows.iter().zip(sums.iter_mut()) {
            for (&word, weights) in words.iter().zip(weights) {
                for (sum, &weights) in sums.iter_mut().zip(weights) {
                    *sum = sum.wrapping_add(dot(bits, word, weights));
                }
            }
        }
    }
}

pub fn mix(rows: [&[f32]; ROWS], strips: &[Strip]) -> Mixed {
    rows.map(|row| {
        let mut sums = [0.0; STRIP];
        for (weight, strip) in row.iter().zip(strips) {
            for (sum, entry) in sums.iter_mut().zip(strip.0) {
                *sum = weight.mul_add(entry, *sum);
            }
        }
        sums
    })
}
