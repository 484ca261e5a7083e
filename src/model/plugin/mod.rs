//! A scorer of the user's own: a program that reads chains and writes scores, one JSON object a line.

pub mod child;
pub mod command;
mod connection;
mod protocol;
pub mod scorer;
#[cfg(test)]
#[cfg(unix)]
mod tests;
