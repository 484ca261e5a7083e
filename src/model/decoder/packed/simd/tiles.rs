//! The shapes that the kernels work in, and their two loops, which are written once for every kind of vector.

use bytemuck::{Pod, cast_slice, cast_slice_mut, pod_read_unaligned};

/// The tokens in a tile. Six rows of sums fill the registers of every processor that we know.
pub const ROWS: usize = 6;
/// The numbers in a line of the processor's cache.
pub const LANES: usize = 16;
/// The outputs in a block of weights.
pub const BLOCK: usize = 64;
/// The outputs of [`mix`].
pub const STRIP: usize = 32;

/// Neighbouring inputs: two of 16 bits, or four of 8.
pub type Word = i32;
/// A line of words from each row of a tile.
pub type TileStep = [[Word; LANES]; ROWS];
/// For each word of such a line, its weights for every output of a block.
pub type BlockStep = [[Word; BLOCK]; LANES];
pub type Sums = [[i32; BLOCK]; ROWS];
pub type Mixed = [[f32; STRIP]; ROWS];

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Strip(pub [f32; STRIP]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bits {
    Sixteen,
    Eight,
}

impl Bits {
    pub fn per_word(self) -> usize {
        match self {
            Self::Sixteen => 2,
            Self::Eight => 4,
        }
    }
}

/// What is added to an 8-bit activation, since x86 multiplies unsigned bytes by signed ones.
pub const BYTE_OFFSET: i32 = if cfg!(target_arch = "x86_64") { 128 } else { 0 };

/// One call of a kernel: `sums += tile × block`.
pub struct Product<'a> {
    pub tile: &'a [TileStep],
    pub block: &'a [BlockStep],
    pub sums: &'a mut Sums,
    /// Weights to bring from memory meanwhile.
    pub ahead: &'a [[Word; LANES]],
}

/// Spelt out: the sums stay in registers only if no loop picks their row.
macro_rules! each_row {
    ($step:ident) => {
        [$step!(0), $step!(1), $step!(2), $step!(3), $step!(4), $step!(5)]
    };
}

/// The `index`-th group of `N` vectors in `values`.
#[inline(always)]
fn vectors<V: Pod, const N: usize>(values: &[impl Pod], index: usize) -> [V; N] {
    pod_read_unaligned(&cast_slice(values)[index * size_of::<[V; N]>()..][..size_of::<[V; N]>()])
}

#[inline(always)]
fn store<V: Pod, const N: usize>(vectors: [V; N], values: &mut [impl Pod], index: usize) {
    cast_slice_mut::<_, u8>(values)[index * size_of::<[V; N]>()..][..size_of::<[V; N]>()]
        .copy_from_slice(cast_slice(&vectors));
}

/// Takes `N` vectors of outputs at a time. `add_product` gets the sums, a word that was `spread`, and weights.
#[inline(always)]
pub fn multiply<V: Pod, S: Copy, const N: usize>(
    Product { tile, block, sums, ahead }: Product<'_>,
    spread: impl Fn(Word) -> S,
    add_product: impl Fn(V, S, V) -> V,
    fetch: impl Fn(&[Word; LANES]),
) {
    let groups = size_of::<[Word; BLOCK]>() / size_of::<[V; N]>();
    // A few lines at a time, so that the arithmetic never waits for a place in the queue to memory.
    let mut bursts = ahead.chunks(ahead.len().div_ceil(groups * block.len()).max(1));
    for group in 0..groups {
        macro_rules! load {
            ($row:literal) => {
                vectors::<V, N>(&sums[$row], group)
            };
        }
        let mut held = each_row!(load);
        for (words, weights) in tile.iter().zip(block) {
            for line in bursts.next().unwrap_or_default() {
                fetch(line);
            }
            for first in (0..LANES).step_by(4) {
                macro_rules! take_word {
                    ($offset:literal) => {
                        let weights: [V; N] = vectors(&weights[first + $offset], group);
                        macro_rules! accumulate {
                            ($row:literal) => {{
                                let word = spread(words[$row][first + $offset]);
                                for (sum, weights) in held[$row].iter_mut().zip(weights) {
                                    *sum = add_product(*sum, word, weights);
                                }
                            }};
                        }
                        each_row!(accumulate);
                    };
                }
                take_word!(0);
                take_word!(1);
                take_word!(2);
                take_word!(3);
            }
        }
        macro_rules! keep {
            ($row:literal) => {
                store(held[$row], &mut sums[$row], group)
            };
        }
        each_row!(keep);
    }
}

/// For each row, the sum of the strips weighted by its entries.
#[inline(always)]
pub fn mix<V: Pod, const N: usize>(
    rows: [&[f32]; ROWS],
    strips: &[Strip],
    add_product: impl Fn(V, f32, V) -> V,
) -> Mixed {
    macro_rules! cut {
        ($row:literal) => {
            &rows[$row][..strips.len()]
        };
    }
    let rows = each_row!(cut);
    let mut mixed = [[0.0; STRIP]; ROWS];
    for group in 0..size_of::<Strip>() / size_of::<[V; N]>() {
        let mut held = [[V::zeroed(); N]; ROWS];
        for index in 0..strips.len() {
            let entries: [V; N] = vectors(&strips[index].0, group);
            macro_rules! accumulate {
                ($row:literal) => {
                    for (sum, entries) in held[$row].iter_mut().zip(entries) {
                        *sum = add_product(*sum, rows[$row][index], entries);
                    }
                };
            }
            each_row!(accumulate);
        }
        macro_rules! keep {
            ($row:literal) => {
                store(held[$row], &mut mixed[$row], group)
            };
        }
        each_row!(keep);
    }
    mixed
}
