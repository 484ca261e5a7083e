//! Saved edits as chains of the run, with their live scores.

use std::collections::HashSet;
use std::sync::Arc;

use prmscope_analysis::{Grading, View};
use prmscope_core::chain::{Chain, Check, Edit, Missing, ModelIdentity, Run, Score, Track};
use prmscope_core::scorer::Tolerance;
use prmscope_core::text::numbers::numbered_names;
use prmscope_review::items::is_manual;
use prmscope_review::{MANUAL, SavedEdit};

use super::texts::TextIndex;
use super::{Overlay, Workspace};

/// Two builds of one model give scores closer than this.
const AGREEMENT: f64 = 1e-3;

impl Workspace {
    /// Makes the edit a child of `parent`, unless it is one already. Returns its index.
    pub fn add_edit(&mut self, parent: usize, edit: SavedEdit) -> usize {
        let child = place(Arc::make_mut(&mut self.run), parent, &edit);
        if !self.verdicts.is_empty() {
            Arc::make_mut(&mut self.verdicts).attach_chain(&self.run, child);
        }
        self.deleted.retain(|&deleted| deleted != child);
        self.log(Overlay::Edit(edit.into()));
        child
    }

    /// Changes the intent or the labels of a saved edit, and returns the entry that is still to be stored.
    /// `None` if the chain is no saved edit: the labels of a file are changed by verdicts alone.
    pub fn amend_edit(&mut self, chain: usize, change: impl FnOnce(&mut SavedEdit)) -> Option<SavedEdit> {
        let (parent, child) = (self.run.parent_index(chain)?, &self.run.chains()[chain]);
        let mut edit = SavedEdit {
            parent: self.run.chains()[parent].text().fingerprint(),
            problem: child.problem.to_string(),
            steps: child.steps.to_vec(),
            trajectory: child.trajectory.clone(),
            intent: child.edit.as_ref().filter(|_| is_manual(child))?.intent,
            live: None,
            model: None,
            time: prmscope_review::time_after(None),
            labels: (0..child.steps.len()).map(|step| child.label(step)).collect(),
        };
        change(&mut edit);
        self.add_edit(parent, edit.clone());
        Some(edit)
    }

    pub fn label_edit(&mut self, chain: usize, step: usize, label: Option<bool>) -> Option<SavedEdit> {
        self.run.chains()[chain].steps.get(step)?;
        self.amend_edit(chain, |edit| edit.labels[step] = label)
    }

    /// The hand-made edits with their parents as a run of their own. `drafts` adds unsaved ones, each with its original.
    pub fn own_edits(&self, drafts: &[(Chain, SavedEdit)]) -> Run {
        let whole = View::whole(Arc::clone(&self.run), Grading::of(""));
        let mut run = whole.keeping(|index| is_manual(whole.chain(index))).into_run();
        run.archive = None;
        run.change(|chains| {
            for (original, _) in drafts {
                if chains.iter().all(|chain| chain.text() != original.text()) {
                    chains.push(original.as_original());
                }
            }
            for chain in chains {
                chain.elite = None;
            }
        });
        let (mut texts, mut placer) = (TextIndex::of(&run), Placer::default());
        for (_, edit) in drafts {
            placer.restore(edit, &mut run, &mut texts);
        }
        run
    }

    pub fn own_edit_count(&self) -> usize {
        self.run.chains().iter().filter(|chain| is_manual(chain)).count()
    }
}

/// For one edit, where a look at every chain is quicker than an index.
pub(super) fn place(run: &mut Run, parent: usize, edit: &SavedEdit) -> usize {
    let is_it =
        |&index: &usize| run.parent_index(index) == Some(parent) && run.chains()[index].text() == edit.text();
    let child = match (0..run.chains().len()).find(is_it) {
        Some(child) => child,
        None => {
            let child = new_child(run, parent, edit, |id| run.position(id).is_none());
            run.push_edit(parent, child)
        }
    };
    describe(run, parent, child, edit);
    child
}

/// Places many edits, each in constant time.
#[derive(Default)]
pub(super) struct Placer {
    /// Those of the run, gathered for the first edit that needs an id.
    ids: Option<HashSet<String>>,
}

impl Placer {
    /// Returns the edit's index, or `None` if its parent is not in the run.
    pub fn restore(&mut self, edit: &SavedEdit, run: &mut Run, texts: &mut TextIndex) -> Option<usize> {
        let (parent, fingerprint) = (*texts.chains(&edit.parent).last()?, edit.text().fingerprint());
        let known =
            texts.chains(&fingerprint).iter().copied().find(|&it| run.parent_index(it) == Some(parent));
        let child = known.unwrap_or_else(|| {
            let ids = self.ids.get_or_insert_with(|| run.chains().iter().map(|it| it.id.clone()).collect());
            let child = new_child(run, parent, edit, |id| !ids.contains(id));
            ids.insert(child.id.clone());
            texts.insert(fingerprint, run.chains().len());
            run.push_edit(parent, child)
        });
        describe(run, parent, child, edit);
        Some(child)
    }
}

fn new_child(run: &Run, parent: usize, edit: &SavedEdit, is_free: impl Fn(&str) -> bool) -> Chain {
    let parent = &run.chains()[parent];
    let stem = format!("{}~{}", parent.id, &edit.text().fingerprint()[..6]);
    let (mut id, mut copy) = (stem.clone(), 1);
    while !is_free(&id) {
        copy += 1;
        id = format!("{stem}#{copy}");
    }
    Chain {
        id,
        problem: edit.problem.clone().into(),
        steps: edit.steps.clone().into(),
        trajectory: edit.trajectory.clone(),
        fields: parent.fields_for_edit(),
        edit: Some(Box::new(Edit::new(&parent.id, MANUAL, edit.intent, Check::Unverified))),
        ..Chain::default()
    }
}

/// Gives the child the edit's intent and labels, and both chains the scores that were saved with it.
fn describe(run: &mut Run, parent: usize, child: usize, edit: &SavedEdit) {
    run.annotate(child, |chain| {
        if let Some(own) = &mut chain.edit
            && own.kind == MANUAL
        {
            own.intent = edit.intent;
            if edit.labels.len() == chain.steps.len() {
                let has_any = edit.labels.iter().any(Option::is_some);
                chain.labels = if has_any { edit.labels.clone() } else { Vec::new() };
            }
        }
    });
    let Some((model_name, saved)) = &edit.live else { return };
    let [before, after] = saved
        .each_ref()
        .map(|scores| scores.iter().map(|score| score.ok_or(Missing::NotRecorded)).collect::<Vec<Score>>());
    let name = match &edit.model {
        Some(model) => {
            let name = name_with_identity(run, parent, model_name, model, &before);
            run.record_scorer(&name, model);
            name
        }
        None => name_without_identity(run, parent, model_name, &before),
    };
    if run.chains()[parent].track(&name).is_none() {
        run.set_track(parent, Track::new(&name, before));
    }
    run.set_track(child, Track::new(&name, after));
}

/// A plug-in or a server may have been retrained under one identity, which the parent's scores then show.
fn name_with_identity(
    run: &Run,
    parent: usize,
    model_name: &str,
    model: &ModelIdentity,
    before: &[Score],
) -> String {
    let fits = |name: &String| {
        let Some(recorded) = run.model_of(name) else { return run.scorers().iter().all(|it| **it != **name) };
        let stored = run.chains()[parent].step_scores(name).unwrap_or_default();
        // A saved edit does not say why a score is missing.
        let (stored, before): (Vec<Score>, Vec<Score>) =
            stored.iter().zip(before).filter(|(stored, before)| stored.is_ok() && before.is_ok()).unzip();
        match Tolerance::BATCHED.agrees(&stored, &before) {
            Some(agrees) => agrees && recorded.known_differences(model).is_empty(),
            None => recorded.is_same_model(model),
        }
    };
    numbered_names(model_name).find(fits).unwrap_or_default()
}

/// An edit that names its model but does not identify it joins a track only where the parent's scores show that it
/// may, or where that track is no known model's and the parent is not in it.
fn name_without_identity(run: &Run, parent: usize, model_name: &str, before: &[Score]) -> String {
    let fits = |name: &str| match run.chains()[parent].track(name) {
        Some(track) => agree(&track.scores, before),
        None => run.model_of(name).is_none(),
    };
    let (mut name, mut number) = (model_name.to_owned(), 0);
    while !fits(&name) {
        number += 1;
        name = if number == 1 {
            format!("{model_name} (live)")
        } else {
            format!("{model_name} (live {number})")
        };
    }
    name
}

fn agree(one: &[Score], other: &[Score]) -> bool {
    let is_close = |pair: (&Score, &Score)| match pair {
        (Ok(one), Ok(other)) => (one - other).abs() < AGREEMENT,
        (one, other) => one.is_err() && other.is_err(),
    };
    one.len() == other.len() && one.iter().zip(other).all(is_close)
}
