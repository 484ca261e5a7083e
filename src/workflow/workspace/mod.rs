//! A file's run together with all that was made on it since: scores, fields, edits and verdicts.
//!
//! Each of those is an overlay. It changes the run in place without indexing it again, and is kept in a log,
//! by the text that it is about, so that it can be laid over the next version of the file.

mod deleting;
mod edits;
mod fields;
mod former;
mod judging;
mod queue;
mod readers;
mod reload;
mod scores;
mod setup;
mod texts;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::jobs::save::Output;
use crate::jobs::{folders, load};
pub use judging::{Recorded, Revision};
use prmscope_analysis::verdicts::Verdicts;
use prmscope_core::chain::{FieldValues, Run, SavedFilters, Verdict};
use prmscope_core::text::numbers::counted;
use prmscope_review::{DeletedEdit, SavedEdit, Store, StoredReview};
pub use queue::{Queue, StepQueue};
pub use readers::Drawn;
use readers::Readers;
pub use reload::{NewVersion, Reloaded};
pub use scores::{ComputedScores, ScoredChain};
use setup::Setup;
use texts::TextIndex;

#[derive(Clone)]
enum Overlay {
    Scores(Arc<ComputedScores>),
    Field(Arc<FieldValues>),
    Edit(Arc<SavedEdit>),
    Deletion(Arc<DeletedEdit>),
    /// Each with its chain in the version on which it was given.
    Verdicts(Arc<[(usize, Verdict)]>),
}

/// A copy is cheap, so a job takes one along.
#[derive(Clone, Default)]
pub struct Workspace {
    /// With the overlays applied. A chain keeps its index until the next version of the file.
    run: Arc<Run>,
    verdicts: Arc<Verdicts>,
    readers: Arc<Readers>,
    store: Store,
    setup: Setup,
    /// Where it was read from, if it can be read again.
    source: Option<PathBuf>,
    overlays: Vec<Overlay>,
    /// How many chains are the run's own. The saved edits follow them.
    first_saved_edit: usize,
    /// Saved edits that stay in the run only until its next version.
    deleted: Vec<usize>,
    /// Finds a chain for an overlay that was made on an earlier version of the file.
    texts: Arc<TextIndex>,
    /// For undo: the verdicts that each step taken here replaced.
    replaced: Vec<Arc<[Verdict]>>,
    revision: u64,
    /// The revision of the latest results that only a chain file can keep, and the latest revision written as one.
    results_at: u64,
    written_at: u64,
}

impl Workspace {
    /// With the verdicts on it, and the edits saved on it.
    pub fn open(run: Run) -> Self {
        let store = folders::review_of(&run.path);
        Self::with_store(run, store)
    }

    /// Saved edits are left out, so that the figures are those of the file; an archive takes in the hand-made flips.
    pub fn open_for_figures(run: Run) -> Self {
        let store = folders::review_of(&run.path);
        let mut review = store.read();
        if run.search().is_none() {
            review.edits.clear();
        }
        Self::with_review(run, store, review)
    }

    /// Its own review is neither read nor written.
    pub fn with_store(run: Run, store: Store) -> Self {
        let review = store.read();
        let mut workspace = Self::with_review(run, store, review);
        workspace.read_setup();
        workspace
    }

    fn with_review(run: Run, store: Store, review: StoredReview) -> Self {
        let mut workspace = Self { source: Some(run.path.clone()), store, ..Self::default() };
        let texts = if names_chains(&review) { TextIndex::of(&run) } else { TextIndex::default() };
        workspace.rebuild(run, texts, review);
        workspace
    }

    /// A run that was made from this one, and shares its review. No file holds it yet.
    pub fn derive(&self, mut run: Run) -> Self {
        run.saved_filters = Arc::clone(&self.run.saved_filters);
        let mut verdicts = (*self.verdicts).clone();
        verdicts.attach(&run);
        let (store, setup) = (self.store.clone(), self.setup.without_plan());
        let first_saved_edit = run.chains().len();
        Self { run: run.into(), verdicts: verdicts.into(), first_saved_edit, store, setup, ..Self::default() }
    }

    /// Several runs as one, with all their verdicts.
    pub fn pool(mut parts: Vec<Self>) -> Result<Self> {
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let (mut verdicts, mut runs) = (Verdicts::default(), Vec::new());
        for part in parts {
            verdicts.merge(&part.verdicts);
            runs.push(Arc::unwrap_or_clone(part.run));
        }
        let run = load::join(runs)?;
        verdicts.attach(&run);
        Ok(Self {
            first_saved_edit: run.chains().len(),
            run: run.into(),
            verdicts: verdicts.into(),
            ..Self::default()
        })
    }

    /// Whether any stored verdict could be about this run.
    pub fn has_verdicts(run: &Run) -> bool {
        !folders::review_of(&run.path).read().verdicts.is_empty()
    }

    /// Whether the run's own review holds any verdict, edit or answer.
    pub fn has_review(run: &Run) -> bool {
        let StoredReview { own_keys, edits, readers, .. } = folders::review_of(&run.path).read();
        !own_keys.is_empty() || !edits.is_empty() || readers.iter().any(|log| !log.answers.is_empty())
    }

    pub fn run(&self) -> &Arc<Run> {
        &self.run
    }

    pub fn verdicts(&self) -> &Arc<Verdicts> {
        &self.verdicts
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn source(&self) -> Option<&Path> {
        self.source.as_deref()
    }

    pub fn into_parts(self) -> (Run, Verdicts) {
        (Arc::unwrap_or_clone(self.run), Arc::unwrap_or_clone(self.verdicts))
    }

    pub fn set_saved_filters(&mut self, filters: SavedFilters) {
        Arc::make_mut(&mut self.run).saved_filters = filters;
        self.revision += 1;
    }

    /// Grows with every change.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// It holds scores or an archive that no file does.
    pub fn has_unsaved_results(&self) -> bool {
        self.results_at > self.written_at
    }

    /// The whole run is in a file as it was at `revision`.
    pub fn mark_written(&mut self, revision: u64) {
        self.written_at = self.written_at.max(revision);
    }

    /// Writes the run under a new name in `folder`, for when nobody is left to ask for one.
    pub fn rescue(&self, folder: Option<&Path>) -> Result<PathBuf> {
        let folder = folder.context("there is no folder to keep results in; set XDG_DATA_HOME")?;
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string().replace(':', "");
        let path = folder.join(format!("{}-{time}.jsonl", prmscope_review::file_stem(&self.run.name)));
        // What a changed file has taken with it must not keep the rest from being saved.
        let mut run = Run::clone(&self.run);
        if !std::mem::take(&mut run.reading.step_files).is_empty() {
            run.change(|chains| chains.retain(|chain| !chain.steps.are_lost()));
        }
        Output::new(&path, &[])?.write_run(&run)?;
        Ok(path)
    }

    fn log(&mut self, overlay: Overlay) {
        self.revision += 1;
        if matches!(overlay, Overlay::Scores(_)) {
            self.results_at = self.revision;
        }
        self.overlays.push(overlay);
    }

    /// Lays the stored review, and then every overlay, over a run as it was read. `texts` must be of that run.
    fn rebuild(&mut self, mut run: Run, mut texts: TextIndex, review: StoredReview) {
        let key = |edit: &SavedEdit| (edit.parent.clone(), edit.text().fingerprint());
        // Edits saved here are in the store too. They keep their turn, so that tracks keep their names.
        // An earlier entry for the same text may hold scores or labels that they do not.
        let entry_key = |edit: &SavedEdit| (key(edit), edit.live.is_some(), edit.labels.clone());
        let mut saved_here = HashSet::new();
        for overlay in &self.overlays {
            if let Overlay::Edit(edit) = overlay {
                saved_here.insert(entry_key(edit));
            }
        }
        self.first_saved_edit = run.chains().len();
        let deletions = deleting::Deletions::of(&review, &self.overlays);
        let mut orphans = HashSet::new();
        let (mut placer, mut former) = (edits::Placer::default(), former::FormerNames::default());
        let mut restore = |edit: &SavedEdit, run: &mut Run, texts: &mut TextIndex| {
            if deletions.take_back(edit) || placer.restore(edit, run, texts).is_some() {
                return;
            }
            let Some(restated) = former.restated(edit, run) else {
                orphans.insert(key(edit));
                return;
            };
            if !deletions.take_back(&restated)
                && let Some(child) = placer.restore(&restated, run, texts)
            {
                former.add(edit, child, run);
            }
        };
        for edit in review.edits.iter().filter(|edit| !saved_here.contains(&entry_key(edit))) {
            restore(edit, &mut run, &mut texts);
        }
        for overlay in &self.overlays {
            match overlay {
                Overlay::Edit(edit) => restore(edit, &mut run, &mut texts),
                Overlay::Scores(scores) => scores.apply(&mut run, &texts),
                Overlay::Field(field) => fields::apply(field, &mut run, &texts),
                Overlay::Deletion(_) | Overlay::Verdicts(_) => {}
            }
        }

        readers::restore(&review.readers, &mut run, &texts);
        Arc::make_mut(&mut self.readers).merge(&review.readers, &review.step_answers);

        let StoredReview { mut verdicts, own_keys, borrowed_keys, problems, .. } = review;
        verdicts.attach(&run);
        verdicts.retain_absent(|key| own_keys.contains(key));
        let absent = verdicts.absent();
        if !self.verdicts.is_empty() {
            verdicts.merge(&self.verdicts);
            verdicts.attach(&run);
        }
        let judged: HashSet<usize> = verdicts.judged_chains().collect();
        for (folder, keys) in &borrowed_keys {
            let chains =
                verdicts.keys().filter(|(chain, key)| judged.contains(chain) && keys.contains(*key)).count();
            if chains > 0 {
                let chains = counted(chains, "chain");
                run.notes.push(format!(
                    "verdicts on {chains} come from {folder} beside it, which judged the same text"
                ));
            }
        }
        if absent > 0 {
            run.notes.push(format!(
                "verdicts on {} not in this run are kept, and counted in nothing but agreement",
                counted(absent, "text")
            ));
        }
        if !orphans.is_empty() {
            run.notes.push(format!(
                "{} whose parent is not in this run are kept, but not shown",
                counted(orphans.len(), "saved edit")
            ));
        }
        run.notes.extend(problems);
        for chain in verdicts.judged_chains() {
            judging::enter_archive(&mut run, &verdicts, chain);
        }
        (self.run, self.verdicts, self.texts) = (run.into(), verdicts.into(), texts.into());
    }
}

/// Whether any of it can be placed only through a [`TextIndex`].
fn names_chains(review: &StoredReview) -> bool {
    !review.edits.is_empty() || !review.readers.is_empty()
}

#[cfg(test)]
mod tests;
