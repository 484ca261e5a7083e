//! The weights of linear layers, rounded and laid out in the order of use.
//!
//! Real models have a few input channels that are hundreds of times as large as the rest and have small weights to
//! match. One scale for a whole row would lose the rest. So every column of weights is brought to the same size,
//! and its input is scaled the other way.

use std::array::from_fn;

use anyhow::Result;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use candle_core::Tensor;
use memmap2::Mmap;
use rayon::prelude::*;

use super::rounding::{self, Side};
use super::simd::{self, BLOCK, Bits, BlockScales, BlockStep, LANES, Line};
use super::store::Store;
use crate::checkpoint::tensors::{floats, merged};
use crate::decoder::engine::{LinearSpec, Part};

/// For each output of a block: the factor that undoes its rounding, its bias, and the bits of its sum's start.
pub type Finish = [[f32; BLOCK]; 3];

#[derive(Clone, Copy)]
pub struct Shape {
    pub bits: Bits,
    pub inputs: usize,
    pub outputs: usize,
    /// The first half of each block is the gate of its second half.
    pub is_gated: bool,
}

impl Shape {
    /// The results that a block gives.
    pub fn span(self) -> usize {
        if self.is_gated { BLOCK / 2 } else { BLOCK }
    }

    pub fn blocks(self) -> usize {
        self.outputs.div_ceil(self.span())
    }

    /// The lines of words in a row.
    pub fn steps(self) -> usize {
        self.inputs.div_ceil(self.bits.per_word() * LANES)
    }

    /// The lines of floats that they are made from.
    pub fn lines(self) -> usize {
        self.steps() * self.bits.per_word()
    }

    /// The steps that have scales of their own.
    pub fn scaled_steps(self) -> usize {
        if self.bits == Bits::Eight { self.steps() } else { 0 }
    }

    /// The bytes of the weights, their scales, the finishes and the scales of the inputs, which are stored in that order.
    fn sizes(self) -> [usize; 4] {
        [
            self.blocks() * self.steps() * size_of::<BlockStep>(),
            self.blocks() * self.scaled_steps() * size_of::<BlockScales>(),
            self.blocks() * size_of::<Finish>(),
            self.lines() * size_of::<Line>(),
        ]
    }
}

pub struct Matrix {
    pub shape: Shape,
    /// Where the input is first normalised.
    pub norm_epsilon: Option<f32>,
    bytes: Mmap,
}

impl Matrix {
    pub fn new(spec: &LinearSpec<'_>, bits: Bits, store: &Store) -> Result<Self> {
        let shape = Shape { bits, inputs: spec.inputs, outputs: spec.outputs(), is_gated: spec.is_gated };
        // Before any memory is asked for, as the shape is only what the config says.
        for (name, outputs) in &spec.parts {
            spec.checkpoint.check(&format!("{name}.weight"), &[*outputs, spec.inputs])?;
        }
        let first = &spec.parts[0].0;
        let name = spec.kept.map_or_else(|| first.clone(), |kept| format!("{first}-{kept}"));
        let bytes = store.get(&name, shape.sizes().iter().sum(), |bytes| pack(spec, shape, bytes))?;
        Ok(Self { shape, norm_epsilon: spec.norm.as_ref().map(|norm| norm.epsilon), bytes })
    }

    fn part<T: Pod>(&self, index: usize) -> &[T] {
        let sizes = self.shape.sizes();
        cast_slice(&self.bytes[sizes[..index].iter().sum()..][..sizes[index]])
    }

    /// Block after block.
    pub fn weights(&self) -> &[BlockStep] {
        self.part(0)
    }

    pub fn scales_of(&self, block: usize) -> &[BlockScales] {
        &self.part(1)[block * self.shape.scaled_steps()..][..self.shape.scaled_steps()]
    }

    pub fn finishes(&self) -> &[Finish] {
        self.part(2)
    }

    /// They include the weights of the norm.
    pub fn input_scales(&self) -> &[f32] {
        self.part(3)
    }
}

/// The rows of a spec's parts, in the order of a matrix's outputs.
struct Source {
    shape: Shape,
    parts: Vec<(Tensor, Vec<f32>)>,
}

impl Source {
    fn read(spec: &LinearSpec<'_>, shape: Shape) -> Result<Self> {
        let mut parts = Vec::new();
        for Part { weight, update, bias } in spec.read_parts()? {
            let weight = merged(weight, update.as_ref())?;
            let bias = if let Some(bias) = bias { floats(&bias)? } else { vec![0.0; weight.dim(0)?] };
            parts.push((weight, bias));
        }
        Ok(Self { shape, parts })
    }

    /// Fills `lines` with the weights of an output and returns its bias. All are zero for one that only pads a block.
    fn row(&self, block: usize, column: usize, lines: &mut [Line]) -> Result<f32> {
        let span = self.shape.span();
        let mut output = block * span + column % span;
        lines.as_flattened_mut().fill(0.0);
        if output >= self.shape.outputs {
            return Ok(0.0);
        }
        for (weight, bias) in &self.parts[column / span..] {
            if output < bias.len() {
                lines.as_flattened_mut()[..self.shape.inputs].copy_from_slice(&floats(&weight.get(output)?)?);
                return Ok(bias[output]);
            }
            output -= bias.len();
        }
        Ok(0.0)
    }

    /// The root mean square of each column, once every row has one of 1, so that a few large rows do not decide it.
    fn column_sizes(&self) -> Result<Vec<f32>> {
        let width = self.shape.lines() * LANES;
        let squares_of = |block| -> Result<Vec<f32>> {
            let (mut lines, mut squares) = (vec![Line::default(); self.shape.lines()], vec![0.0; width]);
            for column in 0..BLOCK {
                self.row(block, column, &mut lines)?;
                let total = simd::sum(&lines, |weight| weight * weight);
                if total.is_normal() {
                    let factor = total.recip();
                    for (square, weight) in squares.iter_mut().zip(lines.as_flattened()) {
                        *square += weight * weight * factor;
                    }
                }
            }
            Ok(squares)
        };
        // Added up in order, so that the number of threads changes no bit.
        let by_block: Vec<Vec<f32>> =
            (0..self.shape.blocks()).into_par_iter().map(squares_of).collect::<Result<_>>()?;
        let mut sizes = vec![0.0f32; width];
        for squares in by_block {
            for (size, square) in sizes.iter_mut().zip(squares) {
                *size += square;
            }
        }
        let factor = width as f32 / (self.shape.blocks() * BLOCK) as f32;
        Ok(sizes.into_iter().map(|squares| (squares * factor).sqrt()).collect())
    }

    fn pack_block(
        &self,
        block: usize,
        evening: &[f32],
        weights: &mut [BlockStep],
        scales: &mut [BlockScales],
        finish: &mut Finish,
    ) -> Result<()> {
        let Shape { bits, .. } = self.shape;
        let mut lines = vec![Line::default(); self.shape.lines()];
        let mut rows = vec![vec![[0; LANES]; weights.len()]; BLOCK];
        let [steps, biases, starts] = finish;
        for (column, words) in rows.iter_mut().enumerate() {
            biases[column] = self.row(block, column, &mut lines)?;
            simd::vectorised(
                #[inline(always)]
                || {
                    for (weight, factor) in lines.as_flattened_mut().iter_mut().zip(evening) {
                        *weight *= factor;
                    }
                    let keep_scale = |step: usize, _: &_, scale| scales[step][column] = scale;
                    steps[column] =
                        rounding::round(bits, Side::Weights, &lines, words.iter_mut(), keep_scale);
                    starts[column] = bytemuck::cast(simd::surplus(bits, words.iter()).wrapping_neg());
                },
            );
        }
        for (step, weights) in weights.iter_mut().enumerate() {
            *weights = from_fn(|word| from_fn(|column| rows[column][step][word]));
        }
        Ok(())
    }
}

fn pack(spec: &LinearSpec<'_>, shape: Shape, bytes: &mut [u8]) -> Result<()> {
    let source = Source::read(spec, shape)?;
    let (weights, rest) = bytes.split_at_mut(shape.sizes()[0]);
    let (scales, rest) = rest.split_at_mut(shape.sizes()[1]);
    let (finishes, input_scales) = rest.split_at_mut(shape.sizes()[2]);
    let sizes = source.column_sizes()?;
    let input_scales: &mut [f32] = cast_slice_mut(input_scales);
    input_scales.copy_from_slice(&sizes);
    if let Some(norm) = &spec.norm {
        for (scale, weight) in input_scales.iter_mut().zip(&norm.weights) {
            *scale *= weight;
        }
    }
    let evening: Vec<f32> =
        sizes.iter().map(|size| if size.is_normal() { size.recip() } else { 0.0 }).collect();
    let mut scales: Vec<&mut [BlockScales]> = cast_slice_mut(scales).chunks_mut(shape.steps()).collect();
    scales.resize_with(shape.blocks(), Default::default);
    let blocks = cast_slice_mut(weights)
        .par_chunks_mut(shape.steps())
        .zip(scales)
        .zip(cast_slice_mut::<_, Finish>(finishes));
    blocks.enumerate().try_for_each(|(block, ((weights, scales), finish))| {
        source.pack_block(block, &evening, weights, scales, finish)
    })
}
