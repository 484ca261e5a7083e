//! Seeded randomness.

use rand::SeedableRng;
use sha2::{Digest, Sha256};

pub type Random = rand_chacha::ChaCha8Rng;

/// A stream for one purpose, so that no choice depends on which others were made before it.
pub fn random_for(seed: u64, purpose: &str) -> Random {
    Random::from_seed(Sha256::new().chain_update(seed.to_le_bytes()).chain_update(purpose).finalize().into())
}
