//! The vector kernels, and all the `unsafe` in prmscope.
//!
//! `cargo install` builds for a baseline processor, so AVX2 is chosen at run time. Each `unsafe` block
//! only calls a function that needs AVX2 and FMA, straight after checking for them; every memory
//! access is ordinary checked Rust. Elsewhere the portable kernels are left to the compiler.
#![allow(unsafe_code)]

/// Six rows by two vectors is the largest tile whose sums fit AVX2's sixteen registers.
pub const ROWS: usize = 6;
pub const COLUMNS: usize = 16;
/// Adding this rounds a small f32 to an integer, which is left in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// For each of a panel's outputs, the weights of two neighbouring inputs: one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Pairs(pub [[i16; 2]; COLUMNS]);

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f32; COLUMNS]);

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

/// An x86 processor without FMA would emulate it, far more slowly than candle multiplies.
pub fn is_worthwhile() -> bool {
    #[cfg(target_arch = "x86_64")]
    return has_avx2();
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64")
}

/// Runs `work`, and whatever is inlined into it, with the widest vectors we use.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: the processor has the features that the function needs.
        return unsafe { avx2::run(work) };
    }
    work()
}

/// `tile` holds [`ROWS`] rows one after another, each as long as `panel`.
#[inline(always)]
pub fn integer_tile(tile: &[[i16; 2]], panel: &[Pairs]) -> [[i32; COLUMNS]; ROWS] {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: as above.
        return unsafe { avx2::integer_tile(tile, panel) };
    }
    portable::integer_tile(tile, panel)
}

/// Each of `rows` is as long as `panel`.
#[inline(always)]
pub fn float_tile(rows: [&[f32]; ROWS], panel: &[Lanes]) -> [[f32; COLUMNS]; ROWS] {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: as above.
        return unsafe { avx2::float_tile(rows, panel) };
    }
    portable::float_tile(rows, panel)
}

/// Folds in separate lanes, which the compiler may not do by itself for floats.
#[inline(always)]
fn fold(values: &[f32], start: f32, term: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let (blocks, rest) = values.as_chunks::<COLUMNS>();
    let mut lanes = [start; COLUMNS];
    for block in blocks {
        for lane in 0..COLUMNS {
            lanes[lane] = join(lanes[lane], term(block[lane]));
        }
    }
    let all = lanes.into_iter().fold(start, &join);
    rest.iter().fold(all, |all, &value| join(all, term(value)))
}

#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    fold(values, 0.0, |value| value, |a, b| a + b)
}

#[inline(always)]
pub fn sum_of_squares(values: &[f32]) -> f32 {
    fold(values, 0.0, |value| value * value, |a, b| a + b)
}

#[inline(always)]
pub fn largest(values: &[f32], key: impl Fn(f32) -> f32) -> f32 {
    fold(values, f32::MIN, key, |a, b| if a > b { a } else { b })
}

/// `exp` without branches, so that loops over it vectorise. The clamp also keeps subnormals, which
/// are slow, out of the products that follow.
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

mod portable {
    use super::{COLUMNS, Lanes, Pairs, ROWS};

    pub fn integer_tile(tile: &[[i16; 2]], panel: &[Pairs]) -> [[i32; COLUMNS]; ROWS] {
        let mut sums = [[0; COLUMNS]; ROWS];
        for (sums, row) in sums.iter_mut().zip(tile.chunks(panel.len())) {
            for (&[first, second], weights) in row.iter().zip(panel) {
                for (sum, &[left, right]) in sums.iter_mut().zip(&weights.0) {
                    let products = (i32::from(first) * i32::from(left))
                        .wrapping_add(i32::from(second) * i32::from(right));
                    *sum = products.wrapping_add(*sum);
                }
            }
        }
        sums
    }

    pub fn float_tile(rows: [&[f32]; ROWS], panel: &[Lanes]) -> [[f32; COLUMNS]; ROWS] {
        rows.map(|row| {
            let mut sums = [0.0; COLUMNS];
            for (value, line) in row.iter().zip(panel) {
                sums.iter_mut().zip(line.0).for_each(|(sum, entry)| *sum = value.mul_add(entry, *sum));
            }
            sums
        })
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{
        __m256, __m256i, _mm256_add_epi32, _mm256_fmadd_ps, _mm256_madd_epi16, _mm256_set1_epi32,
        _mm256_set1_ps, _mm256_setzero_ps, _mm256_setzero_si256,
    };

    use bytemuck::cast;

    use super::{COLUMNS, Lanes, Pairs, ROWS};

    #[target_feature(enable = "avx2,fma")]
    pub fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    /// Spelt out for each row: the sums stay in registers only if no loop indexes them.
    macro_rules! each_row {
        ($step:ident) => {
            ($step!(0), $step!(1), $step!(2), $step!(3), $step!(4), $step!(5))
        };
    }

    #[target_feature(enable = "avx2,fma")]
    #[inline(never)]
    pub fn integer_tile(tile: &[[i16; 2]], panel: &[Pairs]) -> [[i32; COLUMNS]; ROWS] {
        macro_rules! slice {
            ($row:literal) => {
                &tile[$row * panel.len()..][..panel.len()]
            };
        }
        let rows: [_; ROWS] = each_row!(slice).into();
        let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
        for (index, weights) in panel.iter().enumerate() {
            let [left, right]: [__m256i; 2] = cast(weights.0);
            macro_rules! accumulate {
                ($row:literal) => {{
                    let pair = _mm256_set1_epi32(cast(rows[$row][index]));
                    sums[$row][0] = _mm256_add_epi32(sums[$row][0], _mm256_madd_epi16(pair, left));
                    sums[$row][1] = _mm256_add_epi32(sums[$row][1], _mm256_madd_epi16(pair, right));
                }};
            }
            each_row!(accumulate);
        }
        cast(sums)
    }

    #[target_feature(enable = "avx2,fma")]
    #[inline(never)]
    pub fn float_tile(rows: [&[f32]; ROWS], panel: &[Lanes]) -> [[f32; COLUMNS]; ROWS] {
        macro_rules! slice {
            ($row:literal) => {
                &rows[$row][..panel.len()]
            };
        }
        let rows: [_; ROWS] = each_row!(slice).into();
        let mut sums = [[_mm256_setzero_ps(); 2]; ROWS];
        for (index, line) in panel.iter().enumerate() {
            let [left, right]: [__m256; 2] = cast(line.0);
            macro_rules! accumulate {
                ($row:literal) => {{
                    let value = _mm256_set1_ps(rows[$row][index]);
                    sums[$row][0] = _mm256_fmadd_ps(value, left, sums[$row][0]);
                    sums[$row][1] = _mm256_fmadd_ps(value, right, sums[$row][1]);
                }};
            }
            each_row!(accumulate);
        }
        cast(sums)
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn the_chosen_kernels_equal_the_portable_ones() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        for length in [1, 2, 37, 288] {
            let tile: Vec<[i16; 2]> = (0..ROWS * length).map(|_| random.random()).collect();
            let panel: Vec<Pairs> = (0..length).map(|_| Pairs(random.random())).collect();
            assert_eq!(integer_tile(&tile, &panel), portable::integer_tile(&tile, &panel));

            let values: Vec<f32> = (0..ROWS * length).map(|_| random.random()).collect();
            let rows = std::array::from_fn(|row| &values[row * length..][..length]);
            let panel: Vec<Lanes> = (0..length).map(|_| Lanes(random.random())).collect();
            assert_eq!(float_tile(rows, &panel), portable::float_tile(rows, &panel));
        }
    }

    #[test]
    fn exp_is_accurate_and_keeps_a_nan() {
        for x in (-600..600).map(|tenth| tenth as f32 / 10.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-6, "{x}");
        }
        assert!(exp(f32::NAN).is_nan());
    }
}
