//! Reading records by their shape, whoever wrote them.
//!
//! A `sample` of the records is surveyed. While a record holds several chains, or holds one in an awkward way,
//! `nesting` finds a way to `unfold` it, and the rows that this gives are surveyed again. Then `assign`, `labels` and
//! `scores` give each role to a field, and `columns` makes a chain of each row.

mod assign;
mod attempts;
mod columns;
mod cut;
mod labels;
mod names;
mod nesting;
mod pairs;
mod plan;
mod prefix;
mod ratings;
mod rewrite;
pub mod sample;
mod scores;
mod steps;
mod survey;
mod tables;
pub mod tape;
mod trees;
mod turns;
mod unfold;
mod unread;

pub use names::{names_an_attempt, names_an_error, words};
pub use plan::{Flat, Plan};
pub use steps::cut_into_steps;

#[cfg(test)]
mod property_tests;
#[cfg(test)]
mod tests;
