//! The decoder's arithmetic on plain buffers, with matrix products in 16-bit or 8-bit integers: the fast path on a CPU.

mod attention;
mod buffer;
mod matrix;
mod product;
mod rounding;
mod rows;
mod simd;
mod store;
mod team;
#[cfg(test)]
mod tests;

use anyhow::Result;
use candle_core::Tensor;

use self::attention::KeysAndValues;
use self::matrix::Matrix;
use self::rows::Rows;
pub use self::simd::{Bits, Line, ROWS, exp, is_worthwhile, largest, sum, vectorised};
pub use self::store::Store;
use super::engine::{Attention, Engine, LinearSpec, Positions};
use crate::checkpoint::tensors::floats;

pub struct Packed {
    pub bits: Bits,
    pub store: Store,
}

impl Engine for Packed {
    type Rows = Rows;
    type Linear = Matrix;
    type Cache = KeysAndValues;

    fn linear(&self, spec: LinearSpec<'_>) -> Result<Matrix> {
        Matrix::new(&spec, self.bits, &self.store)
    }

    fn rows(&self, embedded: Tensor) -> Result<Rows> {
        let mut rows = Rows::unwritten(embedded.dim(0)?, embedded.dim(1)?);
        rows.data.copy_from_slice(&floats(&embedded)?);
        Ok(rows)
    }

    fn floats(&self, rows: &Rows) -> Result<Vec<f32>> {
        Ok(rows.data.to_vec())
    }

    fn select(&self, rows: &Rows, indexes: &[usize]) -> Result<Rows> {
        let mut selected = Rows::unwritten(indexes.len(), rows.width);
        for (row, &index) in selected.data.chunks_mut(rows.width).zip(indexes) {
            row.copy_from_slice(&rows.data[index * rows.width..][..rows.width]);
        }
        Ok(selected)
    }

    fn project(&self, rows: &Rows, matrix: &Matrix) -> Result<Rows> {
        let mut projected = Rows::unwritten(rows.count(), matrix.shape.outputs);
        product::multiply(rows, matrix, &mut projected, |output, result| *output = result);
        Ok(projected)
    }

    fn add_projected(&self, sum: &mut Rows, rows: &Rows, matrix: &Matrix) -> Result<()> {
        product::multiply(rows, matrix, sum, |output, result| *output += result);
        Ok(())
    }

    fn attend(
        &self,
        rows: &Rows,
        attention: &Attention,
        spans: &[Positions],
        cache: &mut KeysAndValues,
    ) -> Result<Rows> {
        let width = attention.heads.query * attention.heads.size;
        let (mut attended, mut first) = (Rows::unwritten(rows.count(), width), 0);
        for at in spans {
            let outputs = &mut attended.data[first * width..][..at.count * width];
            attention::attend(&rows.data[first * rows.width..], attention, at, cache, outputs);
            first += at.count;
        }
        Ok(attended)
    }
}
