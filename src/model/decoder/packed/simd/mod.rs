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
    BLOCK, BYTE_OFFSET, Bits, BlockScales, BlockStep, LANES, Mixed, Product, ROWS, STRIP, Strip, Sums,
    TileScales, TileStep, Word,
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
    Avx512 {
        crosses: bool,
    },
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
            let crosses = x86::has_idle_adders();
            levels.extend([Level::Avx512 { crosses: !crosses }, Level::Avx512 { crosses }]);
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
    fn crosses(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if let Self::Avx512 { crosses } = self {
            return crosses;
        }
        false
    }

    #[inline(always)]
    fn surplus<'a>(self, bits: Bits, lines: impl Iterator<Item = &'a [Word; LANES]>) -> i32 {
        let has_any = bits == Bits::Sixteen && self.crosses();
        if has_any { lines.map(tiles::surplus).fold(0, i32::wrapping_add) } else { 0 }
    }

    #[inline(always)]
    fn multiply(self, bits: Bits, product: Product<'_>) {
        match self {
            Self::Portable => portable::multiply(bits, product),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => unsafe { x86::multiply_avx2(bits, product) },
            #[cfg(target_arch = "x86_64")]
            Self::AvxVnni => unsafe { x86::multiply_avx_vnni(bits, product) },
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 { crosses } => unsafe { x86::multiply_avx512(bits, crosses, product) },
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
            Self::Avx512 { .. } => unsafe { x86::mix_avx512(rows, strips) },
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
        Level::Avx512 { .. } => unsafe { x86::run_avx512(work) },
        _ => work(),
    }
}

#[inline(always)]
pub fn multiply(bits: Bits, product: Product<'_>) {
    BEST.multiply(bits, product);
}

/// What [`multiply`] adds, beyond the product, to every sum that a row of activations or of weights goes into.
#[inline(always)]
pub fn surplus<'a>(bits: Bits, lines: impl Iterator<Item = &'a [Word; LANES]>) -> i32 {
    BEST.surplus(bits, lines)
}

/// Whether [`multiply`] adds the products of two neighbouring bytes in 16 bits, as plain AVX2 must.
#[inline(always)]
pub fn adds_pairs_narrowly() -> bool {
    #[cfg(target_arch = "x86_64")]
    if *BEST == Level::Avx2 {
        return true;
    }
    false
}

/// Weights that were packed under one name are right for every processor that has that name.
pub fn layout_name() -> String {
    format!("{}{}", std::env::consts::ARCH, if BEST.crosses() { "-crossed" } else { "" })
}

/// For each row, the sum of the strips weighted by its first entries.
#[inline(always)]
pub fn mix(rows: [&[f32]; ROWS], strips: &[Strip]) -> Mixed {
    BEST.mix(rows, strips)
}

#[cfg(test)]
mod tests {
    use bytemuck::{cast, cast_slice, cast_slice_mut};
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Any two that add up to no more than 128, which is what rounding promises AVX2, and often just that.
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
            let mut tile: Vec<TileStep> = (0..steps).map(|_| random.random()).collect();
            let mut block: Vec<BlockStep> = (0..steps).map(|_| random.random()).collect();
            let mut start: Sums = random.random();
            if bits == Bits::Eight {
                cast_slice_mut(&mut tile).fill_with(|| byte_pair(&mut random));
                cast_slice_mut(&mut start).fill_with(|| random.random::<f32>());
            } else {
                cast_slice_mut(&mut tile).fill_with(|| random.random_range(-24_576..=24_576i16));
                cast_slice_mut(&mut block).fill_with(|| random.random_range(-8_191..=8_191i16));
            }
            let mut of_row = || [cast(random.random::<f32>()), random.random_range(-9_000..9_000)];
            let of_tile: Vec<TileScales> = (0..steps).map(|_| std::array::from_fn(|_| of_row())).collect();
            let of_block: Vec<BlockScales> = (0..steps).map(|_| random.random()).collect();
            let product = |level: Level| {
                let (mut sums, scales, ahead) = (start, (&of_tile[..], &of_block[..]), cast_slice(&block));
                level.multiply(bits, Product { tile: &tile, block: &block, scales, sums: &mut sums, ahead });
                for (row, sums) in sums.iter_mut().enumerate() {
                    let of_row = level.surplus(bits, tile.iter().map(|step| &step[row]));
                    for (column, sum) in sums.iter_mut().enumerate() {
                        let lines: Vec<_> = block.iter().map(|step| step.map(|word| word[column])).collect();
                        *sum = sum.wrapping_sub(of_row).wrapping_sub(level.surplus(bits, lines.iter()));
                    }
                }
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
