//! Making failures: edit operators, the perturbation suite and MAP-Elites.

pub mod attack;
pub mod operators;
pub mod rewriter;
pub mod search;
pub mod suite;
