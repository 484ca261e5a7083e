//! What the layers below the adapters make of each micro-batch, computed once for all epochs.
//!
//! It lies in the cache folder, a file for each micro-batch, or without one in a bounded part of memory.
//! Whatever is missing or damaged is computed again, to the same numbers.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use prmscope_core::control::Control;
use prmscope_core::storage::Cache;

use crate::tuning::{Tree, Tuner};

const VERSION: u32 = 1;
const MEMORY_BYTES: usize = 512 << 20;
/// The files of a training that nobody has resumed for this long are removed.
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Activations {
    cache: Option<Cache>,
    held: HashMap<String, Vec<f32>>,
    memory_left: usize,
    /// Something could be kept nowhere.
    is_full: bool,
    /// The keys of this training's entries.
    used: Vec<String>,
}

impl Activations {
    pub fn new(cache_folder: Option<&Path>) -> Self {
        let cache = cache_folder.map(|folder| Cache::new(folder.join("activations")));
        if let Some(cache) = &cache {
            cache.remove_older_than(ABANDONED_AFTER);
        }
        Self { cache, held: HashMap::new(), memory_left: MEMORY_BYTES, is_full: false, used: Vec::new() }
    }

    #[cfg(test)]
    pub fn without_memory(self) -> Self {
        Self { memory_left: 0, ..self }
    }

    pub(super) fn fill(&mut self, tuner: &Tuner, trees: &[&Tree], control: &Control) -> Result<()> {
        for (done, tree) in trees.iter().enumerate() {
            control.check()?;
            control.items("reading the layers below the adapters", done, trees.len());
            self.used.push(name_of(tuner, tree));
            if !self.is_full {
                self.get(tuner, tree, control)?;
            }
        }
        if self.is_full {
            control.note("there is no room to keep all the activations, so some are computed in every epoch");
        }
        Ok(())
    }

    pub(super) fn get(&mut self, tuner: &Tuner, tree: &Tree, control: &Control) -> Result<Vec<f32>> {
        let name = name_of(tuner, tree);
        if let Some(states) = self.held.get(&name) {
            return Ok(states.clone());
        }
        if let Some(bytes) = self.cache.as_ref().and_then(|cache| cache.get(&name)) {
            return Ok(bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect());
        }
        let states = tuner.states_below(tree, control)?;
        if self.cache.as_ref().is_none_or(|cache| cache.put(&name, bytemuck::cast_slice(&states)).is_err()) {
            match self.memory_left.checked_sub(size_of_val(&states[..])) {
                Some(left) => {
                    self.memory_left = left;
                    self.held.insert(name, states.clone());
                }
                None => self.is_full = true,
            }
        }
        Ok(states)
    }

    /// For when the work is done. They are large, and of no use to other data.
    pub fn remove(self) {
        let Some(cache) = self.cache else { return };
        for key in self.used {
            cache.remove(&key);
        }
    }
}

fn name_of(tuner: &Tuner, tree: &Tree) -> String {
    format!("v{VERSION}-{}-{}", tuner.key(), tree.fingerprint())
}
