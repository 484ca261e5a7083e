//! Hidden states, as a head sees them.

use crate::decoder::Prediction;

/// The decoder's output for some tokens.
#[derive(Clone, Copy)]
pub struct States<'a> {
    pub tokens: &'a [u32],
    pub hidden: &'a [f32],
    pub width: usize,
    /// For a head that reads tokens, and else empty: each token's states in the middle layers, and what it predicts.
    pub middle: &'a [f32],
    pub predictions: &'a [Prediction],
}

impl States<'_> {
    pub fn at(&self, position: usize) -> &[f32] {
        &self.hidden[position * self.width..][..self.width]
    }
}

pub fn dot(left: &[f32], right: &[f32]) -> f64 {
    left.iter().zip(right).map(|(&left, &right)| f64::from(left) * f64::from(right)).sum()
}
