//! Taking in a new version of the run: a file that has changed, or an archive that has grown.
//!
//! The slow part, [`Workspace::reload`], runs on a copy. [`Workspace::adopt`] then adds what was done meanwhile.

use std::cell::LazyCell;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use prmscope_analysis::verdicts::key_of;
use prmscope_core::chain::{Chain, Run};
use prmscope_core::control::Control;

use super::texts::TextIndex;
use super::{Overlay, Workspace, edits, fields, names_chains};
use crate::jobs::load::{self, ReadOptions};

#[derive(Clone)]
pub enum NewVersion {
    OfFile(Run),
    /// It was made here, and no file holds it.
    Computed(Run),
    /// The present one, less the saved edits that were deleted.
    Pruned,
}

impl NewVersion {
    pub fn read(path: &Path, options: &ReadOptions, control: &Control) -> Result<Self> {
        load::load(path, &ReadOptions { is_growing: true, ..options.clone() }, control).map(Self::OfFile)
    }
}

pub struct Reloaded {
    workspace: Workspace,
    /// For each chain of the old version its place in the new, if it is there with the same text.
    moved: Vec<Option<usize>>,
    is_computed: bool,
    is_of_file: bool,
    lacks_index: bool,
}

impl Reloaded {
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn is_of_file(&self) -> bool {
        self.is_of_file
    }

    /// Whether a chain of `current` lives on. An edit saved since the reload began does if its parent does.
    pub fn keeps(&self, current: &Workspace, mut chain: usize) -> bool {
        while chain >= self.moved.len() {
            let Some(parent) = current.run.parent_index(chain) else { return false };
            chain = parent;
        }
        self.moved[chain].is_some()
    }
}

/// For each chain of `old`, where `new` has the same text. No steps are read from their file.
fn new_places(old: &Run, new: &Run) -> Vec<Option<usize>> {
    let chains = new.chains();
    let ids = LazyCell::new(|| HashMap::from_iter(chains.iter().map(|chain| chain.id.as_str()).zip(0..)));
    let by_text = LazyCell::new(|| {
        let mut places = HashMap::<_, Vec<usize>>::default();
        for (place, chain) in chains.iter().enumerate().filter(|(_, chain)| chain.has_text()) {
            places.entry((&chain.problem, &chain.steps)).or_default().push(place);
        }
        places
    });
    let new_place = |(place, old): (usize, &Chain)| {
        let is_same = |&new: &usize| chains[new].has_text_of(old);
        let same_id = match chains.get(place) {
            Some(new) if new.id == old.id => Some(place),
            Some(_) | None => ids.get(old.id.as_str()).copied(),
        };
        // Ids that count rows change when a row is taken out.
        same_id
            .filter(is_same)
            .or_else(|| by_text.get(&(&old.problem, &old.steps))?.iter().copied().find(is_same))
    };
    old.chains().iter().enumerate().map(new_place).collect()
}

impl Workspace {
    pub fn reload(&self, version: NewVersion) -> Reloaded {
        let (mut workspace, is_computed) = (self.clone(), matches!(version, NewVersion::Computed(_)));
        let (is_of_file, mut lacks_index) = (matches!(version, NewVersion::OfFile(_)), false);
        match version {
            NewVersion::OfFile(run) => {
                // The index would read all the text that was left in the file.
                let review = self.store.read();
                lacks_index =
                    !run.reading.step_files.is_empty() && self.overlays.is_empty() && !names_chains(&review);
                let texts = if lacks_index { TextIndex::default() } else { TextIndex::of(&run) };
                workspace.rebuild(run, texts, review);
                workspace.read_setup();
            }
            NewVersion::Computed(run) => {
                let texts = TextIndex::of(&run);
                workspace.rebuild(run, texts, Default::default());
                workspace.setup.attach(&workspace.run);
            }
            NewVersion::Pruned => workspace.prune(),
        }

        let moved = new_places(&self.run, &workspace.run);
        Reloaded { workspace, moved, is_computed, is_of_file, lacks_index }
    }

    /// `reloaded` must come from this workspace's present version. Returns the new place of each chain.
    pub fn adopt(&mut self, reloaded: Reloaded) -> Vec<Option<usize>> {
        let Reloaded { workspace: mut next, mut moved, is_computed, lacks_index, .. } = reloaded;
        if lacks_index && self.overlays.iter().any(|overlay| !matches!(overlay, Overlay::Verdicts(_))) {
            next.texts = TextIndex::of(&next.run).into();
        }
        let first_new = moved.len();
        moved.resize(self.run.chains().len(), None);
        for overlay in &self.overlays[next.overlays.len()..] {
            match overlay {
                Overlay::Scores(scores) => scores.apply(Arc::make_mut(&mut next.run), &next.texts),
                Overlay::Field(field) => fields::apply(field, Arc::make_mut(&mut next.run), &next.texts),
                Overlay::Edit(edit) => {
                    let Some(parent) = self.new_place(&edit.parent, &next, &moved, first_new) else {
                        continue;
                    };
                    let child = edits::place(Arc::make_mut(&mut next.run), parent, edit);
                    Arc::make_mut(&mut next.verdicts).attach_chain(&next.run, child);
                    for old in
                        (first_new..moved.len()).filter(|&old| self.run.chains()[old].text() == edit.text())
                    {
                        moved[old] = Some(child);
                    }
                }
                Overlay::Deletion(_) => {}
                Overlay::Verdicts(given) => {
                    let mut placed = Vec::new();
                    for (old, verdict) in given.iter() {
                        match moved[*old].filter(|&new| key_of(&next.run, new) == verdict.key) {
                            Some(chain) => placed.push((chain, verdict.clone())),
                            None => Arc::make_mut(&mut next.verdicts).add(verdict.clone()),
                        }
                    }
                    next.apply_verdicts(&placed);
                }
            }
        }
        if next.run.saved_filters != self.run.saved_filters {
            Arc::make_mut(&mut next.run).saved_filters = Arc::clone(&self.run.saved_filters);
        }
        // Those deleted since the reload began wait for the next.
        self.deleted.retain(|chain| !next.deleted.contains(chain));
        self.deleted = self.deleted.iter().filter_map(|&chain| moved[chain]).collect();
        self.first_saved_edit = next.first_saved_edit;
        std::mem::swap(&mut self.run, &mut next.run);
        std::mem::swap(&mut self.verdicts, &mut next.verdicts);
        std::mem::swap(&mut self.texts, &mut next.texts);
        Arc::make_mut(&mut self.readers).take_in(&next.readers);
        self.setup.adopt(std::mem::take(&mut next.setup), &self.run);
        // Freeing a large run takes longer than a frame.
        rayon::spawn(move || drop(next));
        self.revision += 1;
        if is_computed {
            self.results_at = self.revision;
        }
        moved
    }

    /// Of the chain with this text, which may itself be an edit that was saved during the reload.
    fn new_place(&self, text: &str, next: &Self, moved: &[Option<usize>], first_new: usize) -> Option<usize> {
        if let Some(&chain) = next.texts.chains(text).last() {
            return Some(chain);
        }
        moved[(first_new..moved.len()).find(|&old| self.run.chains()[old].text().fingerprint() == text)?]
    }
}
