//! The shapes that the kernels work in, and their loops, which are written once for every kind of vector.

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut, pod_read_unaligned};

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
/// Integers at 16 bits, and the bits of floats at 8.
pub type Sums = [[i32; BLOCK]; ROWS];
/// At 8 bits, what undoes the rounding of one step's weights, for every output of a block.
pub type BlockScales = [f32; BLOCK];
/// At 8 bits, for each row of a step: the bits of what undoes its rounding, and what undoes [`BYTE_OFFSET`].
pub type TileScales = [[i32; 2]; ROWS];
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

/// What is added to an 8-bit weight, since x86 multiplies unsigned bytes by signed ones.
pub const BYTE_OFFSET: i32 = if cfg!(target_arch = "x86_64") { 128 } else { 0 };

/// One call of a kernel: `sums += tile × block`.
pub struct Product<'a> {
    pub tile: &'a [TileStep],
    pub block: &'a [BlockStep],
    /// For each step at 8 bits, and else empty.
    pub scales: (&'a [TileScales], &'a [BlockScales]),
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

/// The sums of a tile for `N` vectors of outputs, which stay in registers.
type Held<V, const N: usize> = [[V; N]; ROWS];

/// One step of a tile and of a block, and the group of outputs that is being worked out.
#[derive(Clone, Copy)]
struct Step<'a> {
    index: usize,
    words: &'a TileStep,
    weights: &'a BlockStep,
    group: usize,
}

impl Step<'_> {
    #[inline(always)]
    fn add_word<V: Pod, S: Copy, const N: usize>(
        self,
        held: &mut Held<V, N>,
        word: usize,
        spread: &impl Fn(Word) -> S,
        add_product: &impl Fn(V, S, V) -> V,
    ) {
        let weights: [V; N] = vectors(&self.weights[word], self.group);
        macro_rules! accumulate {
            ($row:literal) => {{
                let word = spread(self.words[$row][word]);
                for (sum, weights) in held[$row].iter_mut().zip(weights) {
                    *sum = add_product(*sum, word, weights);
                }
            }};
        }
        each_row!(accumulate);
    }

    #[inline(always)]
    fn add_line<V: Pod, S: Copy, const N: usize>(
        self,
        held: &mut Held<V, N>,
        spread: &impl Fn(Word) -> S,
        add_product: &impl Fn(V, S, V) -> V,
    ) {
        for first in (0..LANES).step_by(4) {
            self.add_word(held, first, spread, add_product);
            self.add_word(held, first + 1, spread, add_product);
            self.add_word(held, first + 2, spread, add_product);
            self.add_word(held, first + 3, spread, add_product);
        }
    }
}

/// A product's steps for one group of outputs after another, between which it fetches the weights ahead.
struct Steps<'a> {
    tile: &'a [TileStep],
    block: &'a [BlockStep],
    groups: usize,
    bursts: std::slice::Chunks<'a, [Word; LANES]>,
}

impl<'a> Steps<'a> {
    /// For groups of `G`.
    #[inline(always)]
    fn of<G>(&Product { tile, block, ahead, .. }: &Product<'a>) -> Self {
        let groups = size_of::<[Word; BLOCK]>() / size_of::<G>();
        // A few lines at a time, so that the arithmetic never waits for a place in the queue to memory.
        Self { tile, block, groups, bursts: ahead.chunks(ahead.len().div_ceil(groups * block.len()).max(1)) }
    }

    #[inline(always)]
    fn each(&mut self, group: usize, fetch: &impl Fn(&[Word; LANES]), mut work: impl FnMut(Step<'a>)) {
        for (index, (words, weights)) in self.tile.iter().zip(self.block).enumerate() {
            for line in self.bursts.next().unwrap_or_default() {
                fetch(line);
            }
            work(Step { index, words, weights, group });
        }
    }
}

/// At 16 bits, where one sum of integers runs through all the steps.
#[inline(always)]
fn sum_steps<V: Pod, const N: usize>(
    product: Product<'_>,
    fetch: impl Fn(&[Word; LANES]),
    add_step: impl Fn(&mut Held<V, N>, Step<'_>),
) {
    let (mut steps, sums) = (Steps::of::<[V; N]>(&product), product.sums);
    for group in 0..steps.groups {
        macro_rules! load {
            ($row:literal) => {
                vectors::<V, N>(&sums[$row], group)
            };
        }
        let mut held = each_row!(load);
        steps.each(
            group,
            &fetch,
            #[inline(always)]
            |step| add_step(&mut held, step),
        );
        macro_rules! keep {
            ($row:literal) => {
                store(held[$row], &mut sums[$row], group)
            };
        }
        each_row!(keep);
    }
}

/// Takes `N` vectors of outputs at a time. `add_product` gets the sums, a word that was `spread`, and weights.
#[inline(always)]
pub fn multiply_pairs<V: Pod, S: Copy, const N: usize>(
    product: Product<'_>,
    spread: impl Fn(Word) -> S,
    add_product: impl Fn(V, S, V) -> V,
    fetch: impl Fn(&[Word; LANES]),
) {
    sum_steps::<V, N>(
        product,
        fetch,
        #[inline(always)]
        |held, step| step.add_line(held, &spread, &add_product),
    );
}

/// So many of a line's first words are crossed with as many of the next.
const CROSSED: usize = 5;

/// Winograd's inner product, `(x₀ + w₁)(x₁ + w₀) = x₀w₀ + x₁w₁ + x₀x₁ + w₀w₁`, trades a multiplication for two additions.
/// Done on two words in three, it keeps adders and multipliers equally busy. The sums gain the [`surplus`] of both sides.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn multiply_crossed<V: Pod, const N: usize>(
    product: Product<'_>,
    spread: impl Fn(Word) -> V,
    add: impl Fn(V, V) -> V,
    add_product: impl Fn(V, V, V) -> V,
    fetch: impl Fn(&[Word; LANES]),
) {
    sum_steps::<V, N>(
        product,
        fetch,
        #[inline(always)]
        |held, step| {
            for word in 0..CROSSED {
                let firsts: [V; N] = vectors(&step.weights[word], step.group);
                let seconds: [V; N] = vectors(&step.weights[word + CROSSED], step.group);
                macro_rules! accumulate {
                    ($row:literal) => {{
                        let first = spread(step.words[$row][word]);
                        let second = spread(step.words[$row][word + CROSSED]);
                        for index in 0..N {
                            let (left, right) = (add(first, seconds[index]), add(second, firsts[index]));
                            held[$row][index] = add_product(held[$row][index], left, right);
                        }
                    }};
                }
                each_row!(accumulate);
                step.add_word(held, word + 2 * CROSSED, &spread, &add_product);
            }
            step.add_word(held, 3 * CROSSED, &spread, &add_product);
        },
    );
}

/// What crossing adds to a sum for one line of activations, or of an output's weights.
#[inline(always)]
pub fn surplus(line: &[Word; LANES]) -> i32 {
    let (firsts, seconds) = cast_slice::<_, i16>(&line[..2 * CROSSED]).split_at(2 * CROSSED);
    let products = firsts.iter().zip(seconds).map(|(&first, &second)| i32::from(first) * i32::from(second));
    products.fold(0, i32::wrapping_add)
}

/// [`multiply_pairs`] at 8 bits, where each step has scales of its own. `add_scaled` gets floats to add to, sums of
/// integers, and the scales of the weights and of the row.
#[inline(always)]
pub fn multiply_bytes<V: Pod, const N: usize>(
    product: Product<'_>,
    spread: impl Fn(Word) -> V,
    add_product: impl Fn(V, V, V) -> V,
    add_scaled: impl Fn(V, V, V, f32) -> V,
    fetch: impl Fn(&[Word; LANES]),
) {
    let (mut steps, sums) = (Steps::of::<[V; N]>(&product), product.sums);
    let (of_tile, of_block) = product.scales;
    for group in 0..steps.groups {
        steps.each(
            group,
            &fetch,
            #[inline(always)]
            |step| {
                let of_rows = &of_tile[step.index];
                macro_rules! start {
                    ($row:literal) => {
                        [spread(of_rows[$row][1]); N]
                    };
                }
                let mut held = each_row!(start);
                step.add_line(&mut held, &spread, &add_product);
                let of_weights: [V; N] = vectors(&of_block[step.index], group);
                macro_rules! keep {
                    ($row:literal) => {{
                        let mut totals: [V; N] = vectors(&sums[$row], group);
                        for index in 0..N {
                            let of_row = cast(of_rows[$row][0]);
                            totals[index] =
                                add_scaled(totals[index], held[$row][index], of_weights[index], of_row);
                        }
                        store(totals, &mut sums[$row], group)
                    }};
                }
                each_row!(keep);
            },
        );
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
