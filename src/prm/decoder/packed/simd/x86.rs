//! The kernels for AVX2, and for VNNI at both widths, which multiplies and adds in one instruction.

use std::arch::x86_64::*;

use super::tiles::{self, Bits, LANES, Mixed, Product, ROWS, Strip, Word};

#[target_feature(enable = "avx2,fma")]
pub fn run_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vnni")]
pub fn run_avx512<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[target_feature(enable = "sse")]
#[inline]
fn fetch(line: &[Word; LANES]) {
    _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast());
}

/// A kernel from its instructions, and the number of vectors across that its registers can hold.
macro_rules! kernel {
    ($name:ident, $features:literal, $across:literal, $spread:ident, $pairs:expr, $quads:expr) => {
        #[target_feature(enable = $features)]
        #[inline(never)]
        #[allow(clippy::redundant_closure_call, reason = "only a closure can take on the features")]
        pub fn $name(bits: Bits, product: Product<'_>) {
            let (spread, fetch) = (|word| $spread(word), |line: &_| fetch(line));
            match bits {
                Bits::Sixteen => tiles::multiply::<_, _, $across>(product, spread, $pairs, fetch),
                Bits::Eight => tiles::multiply::<_, _, $across>(product, spread, $quads, fetch),
            }
        }
    };
}

kernel!(
    multiply_avx2,
    "avx2",
    2,
    _mm256_set1_epi32,
    |sums, word, weights| _mm256_add_epi32(sums, _mm256_madd_epi16(word, weights)),
    // The weights are rounded so that these sums of two products cannot saturate.
    |sums, word, weights| {
        _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(word, weights), _mm256_set1_epi16(1)))
    }
);

kernel!(
    multiply_avx_vnni,
    "avx2,avxvnni",
    2,
    _mm256_set1_epi32,
    |sums, word, weights| _mm256_dpwssd_avx_epi32(sums, word, weights),
    |sums, word, weights| _mm256_dpbusd_avx_epi32(sums, word, weights)
);

kernel!(
    multiply_avx512,
    "avx512f,avx512bw,avx512vl,avx512vnni",
    4,
    _mm512_set1_epi32,
    |sums, word, weights| _mm512_dpwssd_epi32(sums, word, weights),
    |sums, word, weights| _mm512_dpbusd_epi32(sums, word, weights)
);

#[target_feature(enable = "avx2,fma")]
#[inline(never)]
pub fn mix_avx2(rows: [&[f32]; ROWS], strips: &[Strip]) -> Mixed {
    tiles::mix::<_, 2>(rows, strips, |sums, weight, entries| {
        _mm256_fmadd_ps(_mm256_set1_ps(weight), entries, sums)
    })
}

#[target_feature(enable = "avx512f")]
#[inline(never)]
pub fn mix_avx512(rows: [&[f32]; ROWS], strips: &[Strip]) -> Mixed {
    tiles::mix::<_, 2>(rows, strips, |sums, weight, entries| {
        _mm512_fmadd_ps(_mm512_set1_ps(weight), entries, sums)
    })
}
