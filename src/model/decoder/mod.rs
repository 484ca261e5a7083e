//! One decoder for Llama, Mistral and Qwen, which returns the hidden state at every position.
//!
//! The layers are written once, over an [`engine::Engine`]: plain candle operations on any device, packed
//! integer kernels on the CPU, or in `tuning` operations with gradients.

pub mod engine;
mod layers;
mod load;
mod packed;
mod plain;
mod prediction;
#[cfg(test)]
mod tests;

pub use layers::{Decoder, Layer, Sequence, Span, load_norm};
pub use load::{device, load};
pub use packed::ROWS;
pub use prediction::Prediction;
