//! Models that run on this machine.

pub mod bench;
mod family;
pub mod load;
mod record;
pub mod scorer;
pub mod target;
