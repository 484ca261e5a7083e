//! The kernels in plain Rust, for other processors and as the reference.

use bytemuck::{cast, cast_slice};

use super::tiles::{BYTE_OFFSET, Bits, Mixed, Product, ROWS, STRIP, Strip, Word};

fn dot(bits: Bits, inputs: Word, weights: Word) -> i32 {
    let (inputs, weights, mut sum) = ([inputs], [weights], 0i32);
    if bits == Bits::Sixteen {
        for (&input, &weight) in cast_slice::<_, i16>(&inputs).iter().zip(cast_slice::<_, i16>(&weights)) {
            sum = sum.wrapping_add(i32::from(input) * i32::from(weight));
        }
        return sum;
    }
    for (&input, &weight) in cast_slice::<_, i8>(&inputs).iter().zip(cast_slice::<_, u8>(&weights)) {
        let weight = if BYTE_OFFSET == 0 { i32::from(weight as i8) } else { i32::from(weight) };
        sum += i32::from(input) * weight;
    }
    sum
}

pub fn multiply(bits: Bits, Product { tile, block, scales: (of_tile, of_block), sums, .. }: Product<'_>) {
    for (step, (rows, weights)) in tile.iter().zip(block).enumerate() {
        for (row, (words, sums)) in rows.iter().zip(sums.iter_mut()).enumerate() {
            for (column, sum) in sums.iter_mut().enumerate() {
                let products =
                    words.iter().zip(weights).map(|(&word, weights)| dot(bits, word, weights[column]));
                if bits == Bits::Sixteen {
                    *sum = products.fold(*sum, i32::wrapping_add);
                } else {
                    let [of_row, start] = of_tile[step][row];
                    let scaled = products.fold(start, i32::wrapping_add) as f32 * of_block[step][column];
                    *sum = cast(scaled.mul_add(cast(of_row), cast(*sum)));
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
