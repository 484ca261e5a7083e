//! What a run works out whenever its chains change: unique ids, each edit's parent, and the names in use.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::Run;
use crate::text::numbers::counted;

impl Run {
    pub(super) fn index(&mut self) {
        self.link_parents();
        self.index_ids_and_names();
    }

    pub(super) fn index_ids_and_names(&mut self) {
        let chains = &self.chains;
        let names = || {
            rayon::join(
                || distinct(chains.iter().map(|chain| chain.tracks.iter().map(|track| &track.scorer))),
                || distinct(chains.iter().map(|chain| chain.fields.keys())),
            )
        };
        let (renamed, names) = rayon::join(|| self.new_ids_for_repeats(), names);
        (self.scorers, self.field_names) = names;
        (self.problems, self.step_lengths) = Default::default();
        self.rename(renamed);
    }

    /// Of several chains with the parent's id, the nearest one before the child is meant.
    fn link_parents(&mut self) {
        self.parents = vec![None; self.chains.len()];
        if self.chains.iter().all(|chain| chain.edit.is_none()) {
            return;
        }
        let ids = self.chains.iter().enumerate().map(|(index, chain)| (chain.id.as_str(), index));
        let mut nearest: HashMap<&str, usize> = ids.rev().collect();
        for (index, chain) in self.chains.iter().enumerate() {
            let parent = chain.edit.as_ref().and_then(|edit| nearest.get(edit.parent.as_str()));
            self.parents[index] = parent.copied().filter(|&parent| parent != index);
            if self.parents[index].is_none_or(|parent| self.chains[parent].id != chain.id) {
                nearest.insert(&chain.id, index);
            }
        }
    }

    fn new_ids_for_repeats(&self) -> Vec<(usize, String)> {
        let mut taken: HashSet<&str> = HashSet::with_capacity(self.chains.len());
        let repeats: Vec<usize> =
            (0..self.chains.len()).filter(|&index| !taken.insert(&self.chains[index].id)).collect();
        let mut copies: HashMap<&str, usize> = HashMap::new();
        let mut renamed = Vec::new();
        for index in repeats {
            let id = self.chains[index].id.as_str();
            let copy = copies.entry(id).or_insert(1);
            let free = loop {
                *copy += 1;
                let candidate = format!("{id}#{copy}");
                if !taken.contains(candidate.as_str()) {
                    break candidate;
                }
            };
            renamed.push((index, free));
        }
        renamed
    }

    fn rename(&mut self, renamed: Vec<(usize, String)>) {
        let Some((_, example)) = renamed.first() else { return };
        self.notes.push(format!("{} kept apart, as in {example}", counted(renamed.len(), "repeated id")));
        for (index, id) in renamed {
            self.chains.get_mut(index).id = id;
        }
        for child in 0..self.chains.len() {
            if let Some(parent_id) = self.parent(child).map(|parent| parent.id.clone())
                && let Some(edit) = &mut self.chains.get_mut(child).edit
            {
                edit.parent = parent_id;
            }
        }
    }
}

/// In the order first seen. Most lists repeat the first, which a comparison shows faster than a hash.
fn distinct<'a, T: Clone + Eq + std::hash::Hash + 'a>(
    lists: impl Iterator<Item = impl Iterator<Item = &'a T>>,
) -> Vec<T> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for (position, name) in lists.flat_map(Iterator::enumerate) {
        if found.get(position) != Some(name) && seen.insert(name) {
            found.push(name.clone());
        }
    }
    found
}
