//! The kernels for 64-bit ARM, with its dot-product instructions where it has them.

use std::arch::aarch64::*;
use std::arch::asm;

use super::tiles::{self, Bits, Mixed, Product, ROWS, Strip};

/// Eight outputs at a time, whose weights are parted into those of a word's first input and of its second.
#[target_feature(enable = "neon")]
fn multiply_pairs(product: Product<'_>) {
    let add_product =
        |[mut low, mut high]: [int32x4_t; 2], word: int32x4_t, [left, right]: [int32x4_t; 2]| {
            let (left, right) = (vreinterpretq_s16_s32(left), vreinterpretq_s16_s32(right));
            // SAFETY: it touches only these registers. From intrinsics the compiler makes twice the instructions.
            unsafe {
                asm!(
                    "smlal {low:v}.4s, {firsts:v}.4h, {word:v}.h[0]",
                    "smlal2 {high:v}.4s, {firsts:v}.8h, {word:v}.h[0]",
                    "smlal {low:v}.4s, {seconds:v}.4h, {word:v}.h[1]",
                    "smlal2 {high:v}.4s, {seconds:v}.8h, {word:v}.h[1]",
                    low = inout(vreg) low,
                    high = inout(vreg) high,
                    firsts = in(vreg) vuzp1q_s16(left, right),
                    seconds = in(vreg) vuzp2q_s16(left, right),
                    word = in(vreg_low16) word,
                    options(pure, nomem, nostack),
                );
            }
            [low, high]
        };
    tiles::multiply_pairs::<_, _, 1>(product, |word| vdupq_n_s32(word), add_product, |_| {});
}

#[target_feature(enable = "neon")]
#[inline]
fn add_scaled(totals: int32x4_t, sums: int32x4_t, of_weights: int32x4_t, of_row: f32) -> int32x4_t {
    let scaled = vmulq_f32(vcvtq_f32_s32(sums), vreinterpretq_f32_s32(of_weights));
    vreinterpretq_s32_f32(vfmaq_n_f32(vreinterpretq_f32_s32(totals), scaled, of_row))
}

#[target_feature(enable = "neon")]
#[inline(never)]
pub fn multiply(bits: Bits, product: Product<'_>) {
    if bits == Bits::Sixteen {
        return multiply_pairs(product);
    }
    let add_product = |sums, word, weights| {
        let (word, weights) = (vreinterpretq_s8_s32(word), vreinterpretq_s8_s32(weights));
        let (low, high) = (vmull_s8(vget_low_s8(word), vget_low_s8(weights)), vmull_high_s8(word, weights));
        vpadalq_s16(sums, vpaddq_s16(low, high))
    };
    let add_scaled = |totals, sums, of_weights, of_row| add_scaled(totals, sums, of_weights, of_row);
    tiles::multiply_bytes::<_, 2>(product, |word| vdupq_n_s32(word), add_product, add_scaled, |_| {});
}

#[target_feature(enable = "neon,dotprod")]
#[inline(never)]
pub fn multiply_dotprod(bits: Bits, product: Product<'_>) {
    if bits == Bits::Sixteen {
        return multiply_pairs(product);
    }
    let add_product = |mut sums: int32x4_t, word: int32x4_t, weights: int32x4_t| {
        // SAFETY: it touches only these registers. `vdotq_s32` is not stable in our oldest Rust.
        unsafe {
            asm!(
                "sdot {sums:v}.4s, {word:v}.16b, {weights:v}.16b",
                sums = inout(vreg) sums,
                word = in(vreg) word,
                weights = in(vreg) weights,
                options(pure, nomem, nostack),
            );
        }
        sums
    };
    let add_scaled = |totals, sums, of_weights, of_row| add_scaled(totals, sums, of_weights, of_row);
    tiles::multiply_bytes::<_, 4>(product, |word| vdupq_n_s32(word), add_product, add_scaled, |_| {});
}

#[target_feature(enable = "neon")]
#[inline(never)]
pub fn mix(rows: [&[f32]; ROWS], strips: &[Strip]) -> Mixed {
    tiles::mix::<_, 4>(rows, strips, |sums, weight, entries| vfmaq_n_f32(sums, entries, weight))
}
