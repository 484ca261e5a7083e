//! The kernels for AVX2, and for VNNI at both widths, which multiplies and adds in one instruction.

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::cast;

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

/// Adds a word times weights to sums. Given intrinsics, the compiler would reorder the additions of the unrolled
/// loop until it ran out of registers, and split VNNI's instruction in two.
macro_rules! add_product {
    ($vector:ty, $registers:ident, $instructions:literal $(, $($operands:tt)+)?) => {
        |mut sums: $vector, word: $vector, weights: $vector| {
            // SAFETY: the instructions write only the registers that they name, and read at most `ONES`.
            unsafe {
                asm!(
                    $instructions,
                    sums = inout($registers) sums,
                    word = in($registers) word,
                    weights = in($registers) weights,
                    $($($operands)+,)?
                    options(readonly, nostack, preserves_flags),
                );
            }
            sums
        }
    };
}

#[repr(align(32))]
struct Ones([i16; 16]);

/// In memory, as no register is left for them.
static ONES: Ones = Ones([1; 16]);

#[target_feature(enable = "avx2,fma")]
#[inline]
fn add_scaled(totals: __m256i, sums: __m256i, of_weights: __m256i, of_row: f32) -> __m256i {
    let scaled = _mm256_mul_ps(_mm256_cvtepi32_ps(sums), cast(of_weights));
    cast(_mm256_fmadd_ps(scaled, _mm256_set1_ps(of_row), cast(totals)))
}

#[target_feature(enable = "avx2,fma")]
#[inline(never)]
pub fn multiply_avx2(bits: Bits, product: Product<'_>) {
    let (spread, fetch) = (|word| _mm256_set1_epi32(word), |line: &_| fetch(line));
    let pairs = add_product!(
        __m256i,
        ymm_reg,
        "vpmaddwd {products}, {word}, {weights}
         vpaddd {sums}, {sums}, {products}",
        products = out(ymm_reg) _
    );
    // The activations are rounded so that the sums of two products cannot saturate.
    let quads = add_product!(
        __m256i,
        ymm_reg,
        "vpmaddubsw {products}, {weights}, {word}
         vpmaddwd {products}, {products}, [{ones}]
         vpaddd {sums}, {sums}, {products}",
        products = out(ymm_reg) _,
        ones = in(reg) &ONES.0
    );
    let add_scaled = |totals, sums, of_weights, of_row| add_scaled(totals, sums, of_weights, of_row);
    match bits {
        Bits::Sixteen => tiles::multiply_pairs::<_, _, 2>(product, spread, pairs, fetch),
        Bits::Eight => tiles::multiply_bytes::<_, 2>(product, spread, quads, add_scaled, fetch),
    }
}

#[target_feature(enable = "avx2,fma,avxvnni")]
#[inline(never)]
pub fn multiply_avx_vnni(bits: Bits, product: Product<'_>) {
    let (spread, fetch) = (|word| _mm256_set1_epi32(word), |line: &_| fetch(line));
    let pairs = add_product!(__m256i, ymm_reg, "{{vex}} vpdpwssd {sums}, {word}, {weights}");
    let quads = add_product!(__m256i, ymm_reg, "{{vex}} vpdpbusd {sums}, {weights}, {word}");
    let add_scaled = |totals, sums, of_weights, of_row| add_scaled(totals, sums, of_weights, of_row);
    match bits {
        Bits::Sixteen => tiles::multiply_pairs::<_, _, 2>(product, spread, pairs, fetch),
        Bits::Eight => tiles::multiply_bytes::<_, 2>(product, spread, quads, add_scaled, fetch),
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vnni")]
#[inline(never)]
pub fn multiply_avx512(bits: Bits, crosses: bool, product: Product<'_>) {
    let (spread, fetch) = (|word| _mm512_set1_epi32(word), |line: &_| fetch(line));
    let pairs = add_product!(__m512i, zmm_reg, "vpdpwssd {sums}, {word}, {weights}");
    let quads = add_product!(__m512i, zmm_reg, "vpdpbusd {sums}, {weights}, {word}");
    let add = |left, right| _mm512_add_epi16(left, right);
    let add_scaled = |totals: __m512i, sums, of_weights: __m512i, of_row| {
        let scaled = _mm512_mul_ps(_mm512_cvtepi32_ps(sums), cast(of_weights));
        cast(_mm512_fmadd_ps(scaled, _mm512_set1_ps(of_row), cast(totals)))
    };
    match bits {
        Bits::Sixteen if crosses => tiles::multiply_crossed::<_, 2>(product, spread, add, pairs, fetch),
        Bits::Sixteen => tiles::multiply_pairs::<_, _, 4>(product, spread, pairs, fetch),
        Bits::Eight => tiles::multiply_bytes::<_, 4>(product, spread, quads, add_scaled, fetch),
    }
}

/// AMD's processors have two vector units that can only add, beside two that multiply. Intel's have none to spare.
pub fn has_idle_adders() -> bool {
    __cpuid(0).ebx.to_le_bytes() == *b"Auth"
}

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
