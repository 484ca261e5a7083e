//! A chat model as a verifier, on a server or on this machine.

mod cache;
pub mod local;
pub mod served;
mod template;
mod verdict;
