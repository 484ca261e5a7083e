//! Models that run on this machine.

pub mod bench;
pub mod family;
pub mod load;
mod record;
pub mod scorer;
pub mod target;
