//! LoRA adapters on the top layers of a local model: its logits under them, their gradients, and their files.
//!
//! The layers below are never differentiated. They run in the ordinary decoder, and their output is plain numbers
//! that a caller can keep.

mod digits;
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
