//! From hidden states to a score. Every head is some features of a step under a logistic layer:
//! a softmax over two logits is the sigmoid of their difference. A fitted head may make those features with a network.

pub mod digits;
pub mod features;
pub mod head;
mod layer;
pub mod logistic;
pub mod network;
pub mod states;
pub mod tokens;
