//! The vector kernels, and the choice between them.
//!
//! `cargo install` builds for a baseline processor, so the choice is made at run time. Each `unsafe` block here
//! only calls a function that needs a feature of the processor; every memory access is ordinary checked Rust.
#![allow(unsafe_code)]

mod lanes;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod tiles;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::LazyLock;

pub use lanes::{Line, ROUNDER, exp, largest, sum};
pub use tiles::{
    BLOCK, BYTE_OFFSET, Bits, BlockStep, LANES, Mixed, Product, ROWS, STRIP, Strip, Sums, TileStep, Word,
};

/// Only [`levels`] makes one, so this processor has its features. That is what makes every call below safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    AvxVnni,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(target_arch = "aarch64")]
    Dotprod,
}

/// All that this processor has, the best last. The variable lets a benchmark measure plain AVX2.
fn levels() -> Vec<Level> {
    let mut levels = vec![Level::Portable];
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        levels.push(Level::Avx2);
        if std::env::var_os("PRMSCOPE_NO_AVX512").is_some() {
            return levels;
        }
        if is_x86_feature_detected!("avxvnni") {
            levels.push(Level::AvxVnni);
        }
        if is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni")
        {
            levels.push(Level::Avx512);
        }
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        levels.push(Level::Neon);
        if std::arch::is_aarch64_feature_detected!("dotprod") {
            levels.push(Level::Dotprod);
        }
    }
    levels
}

static BEST: LazyLock<Level> = LazyLock::new(|| levels().pop().unwrap_or(Level::Portable));

impl Level {
    #[inline(always)]
    fn multiply(self, bits: Bits, product: Product<'_>) {
        match self {
            Self::Portable => portable::multiply(bits, product),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => unsafe { x86::multiply_avx2(bits, product) },
            #[cfg(target_arch = "x86_64")]
            Self::AvxVnni => unsafe { x86::multiply_avx_vnni(bits, product) },
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => unsafe { x86::multiply_avx512(bits, product) },
            #[cfg(target_arch = "aarch64")]
            Self::Neon => unsafe { neon::multiply(bits, product) },
            #[cfg(target_arch = "aarch64")]
            Self::Dotprod => unsafe { neon::multiply_dotprod(bits, product) },
        }
    }

    #[inline(always)]
    fn mix(self, rows: [&[f32]; ROWS], strips: &[Strip]) -> Mixed {
        match self {
            Self::Portable => portable::mix(rows, strips),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 | Self::AvxVnni => unsafe { x86::mix_avx2(rows, strips) },
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => unsafe { x86::mix_avx512(rows, strips) },
            #[cfg(target_arch = "aarch64")]
            Self::Neon | Self::Dotprod => unsafe { neon::mix(rows, strips) },
        }
    }
}

/// The portable kernels are far slower than candle's products.
pub fn is_worthwhile() -> bool {
    *BEST != Level::Portable
}

/// Runs `work`, and whatever is inlined into it, with the widest vectors we use.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    match *BEST {
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 | Level::AvxVnni => unsafe { x86::run_avx2(work) },
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { x86::run_avx512(work) },
        _ => work(),
    }
}

#[inline(always)]
pub fn multiply(bits: Bits, product: Product<'_>) {
    BEST.multiply(bits, product);
}

/// For each row, the sum of the strips weighted by its first entries.
#[inline(always)]
pub fn mix(rows: [&[f32]; ROWS], strips: &[Strip]) -> Mixed {
    BEST.mix(rows, strips)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Any two that add up to no more than 128, which is what rounding promises, and often just that.
    fn byte_pair(random: &mut impl Rng) -> [i8; 2] {
        let first: i8 = random.random_range(-127..=127);
        let room = (128 - i32::from(first).abs()).min(127) as i8;
        let bound = if first < 0 { -room } else { room };
        [first, if random.random() { bound } else { random.random_range(0..=127) * -first.signum() }]
    }

    #[test]
    fn every_kernel_of_this_processor_equals_the_portable_one() {
        println!("kernels: {:?}", levels());
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        for (bits, steps) in [(Bits::Sixteen, 1), (Bits::Sixteen, 5), (Bits::Eight, 1), (Bits::Eight, 5)] {
            let tile: Vec<TileStep> = (0..steps).map(|_| random.random()).collect();
            let mut block: Vec<BlockStep> = (0..steps).map(|_| random.random()).collect();
            if bits == Bits::Eight {
                bytemuck::cast_slice_mut(&mut block).fill_with(|| byte_pair(&mut random));
            }
            let start: Sums = random.random();
            let product = |level: Level| {
                let mut sums = start;
                let ahead = bytemuck::cast_slice(&block);
                level.multiply(bits, Product { tile: &tile, block: &block, sums: &mut sums, ahead });
                sums
            };
            let values: [[f32; 25]; ROWS] = random.random();
            let strips: Vec<Strip> = (0..steps * steps).map(|_| Strip(random.random())).collect();
            let rows = values.each_ref().map(|row| row.as_slice());
            for level in levels() {
                assert_eq!(product(level), product(Level::Portable), "{level:?} {bits:?}");
                assert_eq!(level.mix(rows, &strips), Level::Portable.mix(rows, &strips), "{level:?}");
            }
        }
    }
}
