//! Activations times a packed matrix.

use bytemuck::{cast, cast_slice};

use super::buffer::Buffer;
use super::matrix::Matrix;
use super::rounding::{self, Side};
use super::rows::{self, Rows};
use super::simd::{self, BLOCK, Bits, LANES, Line, Product, ROWS, Sums, TileScales, TileStep, Word};
use super::team;

/// The steps of a block that every tile passes over before the next: few enough to stay in the nearest cache.
const STRETCH: usize = 4;

/// Activations in tiles of [`ROWS`] rows, the last of which is padded.
struct Rounded {
    tiles: Buffer<TileStep>,
    /// For each step of each tile. Only 8 bits need them.
    scales: Buffer<TileScales>,
    rows: Vec<RowFinish>,
}

#[derive(Clone, Copy, Default)]
struct RowFinish {
    /// What undoes the row's rounding, and normalises it.
    factor: f32,
    surplus: i32,
}

impl Rounded {
    fn new(input: &Rows, matrix: &Matrix) -> Self {
        let steps = matrix.shape.steps();
        let all_steps = input.count().div_ceil(ROWS) * steps;
        let (mut tiles, mut scales) = (Buffer::new(all_steps), Buffer::new(all_steps));
        let mut rows = vec![RowFinish::default(); input.count()];
        let outputs = tiles.chunks_mut(steps).zip(scales.chunks_mut(steps)).zip(rows.chunks_mut(ROWS));
        team::share(
            input.data.chunks(ROWS * input.width).zip(outputs),
            #[inline(always)]
            |(rows, ((tile, scales), finishes))| round_tile(rows, matrix, tile, scales, finishes),
        );
        Self { tiles, scales, rows }
    }
}

#[inline(always)]
fn round_tile(
    rows: &[f32],
    matrix: &Matrix,
    tile: &mut [TileStep],
    scales: &mut [TileScales],
    finishes: &mut [RowFinish],
) {
    let (bits, inputs) = (matrix.shape.bits, matrix.shape.inputs);
    let lines: &mut [Line] = &mut Buffer::new(matrix.shape.lines());
    // What a buffer last held could be subnormal, which is slow to multiply even in padding.
    scales[..matrix.shape.scaled_steps()].fill(TileScales::default());
    for (index, (row, finish)) in rows.chunks(inputs).zip(finishes).enumerate() {
        let (values, padding) = lines.as_flattened_mut().split_at_mut(inputs);
        values.copy_from_slice(row);
        padding.fill(0.0);
        let mut factor = 1.0;
        if let Some(epsilon) = matrix.norm_epsilon {
            factor = (simd::sum(lines, |value| value * value) / inputs as f32 + epsilon).sqrt().recip();
        }
        for (value, scale) in lines.as_flattened_mut().iter_mut().zip(matrix.input_scales()) {
            *value *= scale;
        }
        factor *= rounding::round(
            bits,
            Side::Activations,
            lines,
            tile.iter_mut().map(|step| &mut step[index]),
            #[inline(always)]
            |step, words, scale| scales[step][index] = [cast(scale), rounding::undoing_offset(words)],
        );
        *finish = RowFinish { factor, surplus: simd::surplus(bits, tile.iter().map(|step| &step[index])) };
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
        let first_step = self.first_row / ROWS * steps;
        let tiles = rounded.tiles[first_step..].chunks(steps).zip(rounded.scales[first_step..].chunks(steps));
        let stretch = steps.div_ceil(steps.div_ceil(STRETCH));
        for first in (0..steps).step_by(stretch) {
            let length = stretch.min(steps - first);
            let (block, later) = matrix.weights()[self.block * steps + first..].split_at(length);
            // While these weights are used, each tile fetches its share of the next.
            let next: &[[Word; LANES]] = cast_slice(&later[..stretch.min(later.len())]);
            let mut shares = next.chunks(next.len().div_ceil(sums.len()).max(1));
            let of_block = matrix.scales_of(self.block).get(first..).unwrap_or_default();
            for ((tile, of_tile), sums) in tiles.clone().zip(sums.iter_mut()) {
                let (tile, ahead) = (&tile[first..][..length], shares.next().unwrap_or_default());
                let scales = (&of_tile[first..], of_block);
                simd::multiply(shape.bits, Product { tile, block, scales, sums, ahead });
            }
        }
        let rows = sums.as_flattened().iter().zip(&rounded.rows[self.first_row..]);
        for (outputs, (sums, row)) in self.outputs.iter_mut().zip(rows) {
            let mut results: [f32; BLOCK] = cast(*sums);
            if shape.bits == Bits::Sixteen {
                for column in 0..BLOCK {
                    results[column] = sums[column].wrapping_sub(row.surplus) as f32;
                }
            }
            for column in 0..BLOCK {
                results[column] = (results[column] * factors[column]).mul_add(row.factor, biases[column]);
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
