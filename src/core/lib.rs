//! What every other crate of prmscope builds on. It knows no file format, tensor or screen.

pub mod chain;
pub mod contain;
pub mod control;
pub mod net;
pub mod random;
pub mod scorer;
pub mod storage;
pub mod testing;
pub mod text;
pub mod verify;
