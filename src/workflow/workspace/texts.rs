//! Finding a run's chains by their text.

use foldhash::HashMap;
use prmscope_core::chain::Run;
use rayon::prelude::*;

/// The chains that have each fingerprint, in order. Chains without text are left out.
#[derive(Default)]
pub struct TextIndex(HashMap<String, Vec<usize>>);

impl TextIndex {
    pub fn of(run: &Run) -> Self {
        let fingerprints: Vec<Option<String>> = run
            .chains()
            .par_iter()
            .map(|chain| (!chain.steps.is_empty()).then(|| chain.peek(|text| text.fingerprint())))
            .collect();
        let mut index = Self::default();
        for (chain, fingerprint) in fingerprints.into_iter().enumerate() {
            if let Some(fingerprint) = fingerprint {
                index.insert(fingerprint, chain);
            }
        }
        index
    }

    pub fn insert(&mut self, fingerprint: String, chain: usize) {
        self.0.entry(fingerprint).or_default().push(chain);
    }

    pub fn chains(&self, fingerprint: &str) -> &[usize] {
        self.0.get(fingerprint).map_or(&[], Vec::as_slice)
    }
}
