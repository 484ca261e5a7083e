//! Activations in f32.

use super::buffer::Buffer;

pub struct Rows {
    /// One row per token.
    pub data: Buffer<f32>,
    pub width: usize,
}

impl Rows {
    pub fn unwritten(count: usize, width: usize) -> Self {
        Self { data: Buffer::new(count * width), width }
    }

    pub fn count(&self) -> usize {
        self.data.len() / self.width
    }
}

/// The first `span` entries of every row, then the next `span` of every row, and so on: what threads share out.
pub fn columns(data: &mut [f32], width: usize, span: usize) -> Vec<&mut [f32]> {
    let mut rows: Vec<_> = data.chunks_mut(width).map(|row| row.chunks_mut(span)).collect();
    let mut pieces = Vec::with_capacity(rows.len() * width.div_ceil(span));
    for _ in 0..width.div_ceil(span) {
        pieces.extend(rows.iter_mut().filter_map(Iterator::next));
    }
    pieces
}
