//! Making failures: edit operators, the perturbation suite and MAP-Elites.

pub mod attack;
pub mod operators;
pub mod rewriter;
pub mod search;
pub mod suite;

use rand::SeedableRng;
use sha2::{Digest, Sha256};

pub type Random = rand_chacha::ChaCha8Rng;

/// A stream for one purpose, so that no choice depends on which others were made before it.
pub fn random_for(seed: u64, purpose: &str) -> Random {
    Random::from_seed(Sha256::new().chain_update(seed.to_le_bytes()).chain_update(purpose).finalize().into())
}

/// Whether a problem falls in the held-out `share`. It depends on nothing but the seed and the problem.
pub fn is_held_out(problem: &str, share: f64, seed: u64) -> bool {
    rand::Rng::random::<f64>(&mut random_for(seed, problem)) < share
}
