//! Models that run on this machine.

pub mod bench;
pub mod family;
pub mod load;
pub mod passes;
pub mod scorer;
pub mod target;
mod token_states;
