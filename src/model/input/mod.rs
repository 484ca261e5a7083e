//! From a chain to the tokens that a model reads.

pub mod prompt;
mod template;
pub mod vocabulary;
