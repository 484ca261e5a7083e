//! LoRA adapters on the top layers of a local model: its logits under them, their gradients, and their files.
//!
//! The layers below are never differentiated. They run in the ordinary decoder, and their output is plain numbers
//! that a caller can keep. The top layers are the decoder's own, over an engine with gradients.
//!
//! The heads' features are written a second time here, in tensors, and tests hold the two equal. Scoring works out one
//! step at a time from plain numbers, as it is typed; a graph of tensors for each step would make that slow.

mod digits;
mod engine;
mod export;
mod heads;
mod layers;
mod ops;
#[cfg(test)]
mod tests;
mod tokens;
mod tree;
mod tuner;

pub use layers::AdapterShape;
pub use tree::Tree;
pub use tuner::Tuner;

pub use super::checkpoint::files::{ADAPTER_CONFIG, ADAPTER_WEIGHTS, TOKENIZER_PARTS, WEIGHT_FILES};
pub use super::input::prompt::Input;
