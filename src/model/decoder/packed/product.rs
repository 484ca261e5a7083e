//! Activations times a packed matrix.

use bytemuck::{cast, cast_slice};

use super::buffer::Buffer;
use super::matrix::Matrix;
use super::rounding::{self, Side};
use super::rows::{self, Rows};
use super::simd::{self, BLOCK, LANES, Line, Product, ROWS, Sums, TileStep, Word};
use super::team;

/// The steps of a block that every tile passes over before the next: few enough to stay in the nearest cache.
const STRETCH: usize = 4;

/// Activations in tiles of [`ROWS`] rows, the last of which is padded.
struct Rounded {
    tiles: Buffer<TileStep>,
    /// What undoes the rounding of each row, and normalises it.
    factors: Vec<f32>,
}

impl Rounded {
    fn new(input: &Rows, matrix: &Matrix) -> Self {
        let steps = matrix.shape.steps();
        let mut tiles = Buffer::new(input.count().div_ceil(ROWS) * steps);
        let mut factors = vec![0.0; input.count()];
        team::share(
            input.data.chunks(ROWS * input.width).zip(tiles.chunks_mut(steps)).zip(factors.chunks_mut(ROWS)),
            #[inline(always)]
            |((rows, tile), factors)| round_tile(rows, matrix, tile, factors),
        );
        Self { tiles, factors }
    }
}

#[inline(always)]
fn round_tile(rows: &[f32], matrix: &Matrix, tile: &mut [TileStep], factors: &mut [f32]) {
    let (bits, inputs) = (matrix.shape.bits, matrix.shape.inputs);
    let lines: &mut [Line] = &mut Buffer::new(matrix.shape.lines());
    for (index, (row, factor)) in rows.chunks(inputs).zip(factors).enumerate() {
        let (values, padding) = lines.as_flattened_mut().split_at_mut(inputs);
        values.copy_from_slice(row);
        padding.fill(0.0);
        *factor = 1.0;
        if let Some(epsilon) = matrix.norm_epsilon {
            *factor = (simd::sum(lines, |value| value * value) / inputs as f32 + epsilon).sqrt().recip();
        }
        for (value, scale) in lines.as_flattened_mut().iter_mut().zip(matrix.input_scales()) {
            *value *= scale;
        }
        let words = tile.iter_mut().map(|step| &mut step[index]);
        *factor *= rounding::round(bits, Side::Activations, lines, words);
    }
}

/// One block of outputs, for some whole tiles.
struct Job<'a, 'b> {
    block: usize,
    first_row: usize,
    outputs: &'a mut [&'b mut [f32]],
}

/// `write` gets each entry of `output` with that of `input` times `matrix`.
pub fn multiply(input: &Rows, matrix: &Matrix, output: &mut Rows, write: impl Fn(&mut f32, f32) + Sync) {
    let (rounded, count) = (Rounded::new(input, matrix), input.count());
    let mut pieces = rows::columns(&mut output.data, output.width, matrix.shape.span());
    // The blocks that do not go round the threads evenly are shared out by their rows.
    let threads = rayon::current_num_threads();
    let whole_blocks = matrix.shape.blocks() / threads * threads;
    let mut jobs = Vec::new();
    for (block, outputs) in pieces.chunks_mut(count).enumerate() {
        let height =
            if block < whole_blocks { count } else { count.div_ceil(threads).next_multiple_of(ROWS) };
        for (index, outputs) in outputs.chunks_mut(height).enumerate() {
            jobs.push(Job { block, first_row: index * height, outputs });
        }
    }
    // Each thread starts on a run of neighbouring blocks, whose weights it can fetch ahead.
    let run = (whole_blocks / threads).max(1);
    jobs.sort_by_key(|job| {
        if job.block < whole_blocks { job.block / run } else { job.first_row * threads / count }
    });
    team::share(
        jobs,
        #[inline(always)]
        |job| job.run(&rounded, matrix, &write),
    );
}

impl Job<'_, '_> {
    #[inline(always)]
    fn run(self, rounded: &Rounded, matrix: &Matrix, write: impl Fn(&mut f32, f32)) {
        let (shape, steps) = (matrix.shape, matrix.shape.steps());
        let [factors, biases, starts] = &matrix.finishes()[self.block];
        let sums: &mut [Sums] = &mut Buffer::new(self.outputs.len().div_ceil(ROWS));
        sums.as_flattened_mut().fill(cast(*starts));
        let tiles = &rounded.tiles[self.first_row / ROWS * steps..];
        let stretch = steps.div_ceil(steps.div_ceil(STRETCH));
        for first in (0..steps).step_by(stretch) {
            let length = stretch.min(steps - first);
            let (block, later) = matrix.weights()[self.block * steps + first..].split_at(length);
            // While these weights are used, each tile fetches its share of the next.
            let next: &[[Word; LANES]] = cast_slice(&later[..stretch.min(later.len())]);
            let mut shares = next.chunks(next.len().div_ceil(sums.len()).max(1));
            for (tile, sums) in tiles.chunks(steps).zip(sums.iter_mut()) {
                let (tile, ahead) = (&tile[first..][..length], shares.next().unwrap_or_default());
                simd::multiply(shape.bits, Product { tile, block, sums, ahead });
            }
        }
        let rows = sums.as_flattened().iter().zip(&rounded.factors[self.first_row..]);
        for (outputs, (sums, row_factor)) in self.outputs.iter_mut().zip(rows) {
            let mut results = [0.0; BLOCK];
            for column in 0..BLOCK {
                results[column] =
                    (sums[column] as f32 * factors[column]).mul_add(*row_factor, biases[column]);
            }
            if shape.is_gated {
                let (gates, ups) = results.split_at_mut(BLOCK / 2);
                for (gate, up) in gates.iter_mut().zip(ups) {
                    *gate = *gate * *up / (1.0 + simd::exp(-*gate));
                }
            }
            for (output, &result) in outputs.iter_mut().zip(&results) {
                write(output, result);
            }
        }
    }
}
