//! A run: the chains of one source, with what is known about where they came from.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::score::{swap_keys, swapped};
use super::step_fields::FIELD_ORIGINS;
use super::{
    Aggregation, Archive, Chain, Edit, FieldChoice, Grouping, HowRead, ModelIdentity, ModelOrigin, Paged,
    Reward, Score, SearchRecord, Track,
};
use crate::scorer::Tolerance;
use crate::text::numbers::{counted, numbered_names};

/// Model, revision, seed, command and whatever else a file's header says about its making.
pub type Provenance = Map<String, Value>;

/// The key, in a model's record, of its scores for a fixed chain.
const ANCHOR_SCORES: &str = "anchor_scores";

/// Whether two entries of a provenance's `scorers` are of one model, as far as they show.
pub fn are_records_of_one_model(one: &Value, other: &Value) -> bool {
    let (Ok(ours), Ok(theirs)) = (ModelIdentity::deserialize(one), ModelIdentity::deserialize(other)) else {
        return one == other;
    };
    let anchor = |record: &Value| -> Vec<Score> {
        Vec::<f64>::deserialize(&record[ANCHOR_SCORES]).unwrap_or_default().into_iter().map(Ok).collect()
    };
    let is_served = matches!(ours.origin, ModelOrigin::Server { .. });
    let tolerance = if is_served { Tolerance::BATCHED } else { Tolerance::ROUNDING };
    (ours == theirs || ours.is_same_model(&theirs))
        && tolerance.agrees(&anchor(one), &anchor(other)) != Some(false)
}

/// The text of each filter that the user has saved, by its name.
pub type SavedFilters = Arc<BTreeMap<String, String>>;

/// A record that could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// For example `results.jsonl: line 7`.
    pub place: String,
    pub cause: String,
}

impl fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.place, self.cause)
    }
}

/// A copy shares its chains with the original, and takes a fraction of a millisecond.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub name: String,
    /// Where it was read from; empty for a run that was made here.
    pub path: std::path::PathBuf,
    /// Where that path holds unlike results, which of them this is: the path of its first file, or of its split.
    pub part: Option<std::path::PathBuf>,
    /// The kind of file that it was read from, for people.
    pub format: &'static str,
    pub reading: HowRead,
    /// What the user said of how to read it.
    pub choice: FieldChoice,
    /// The choice was made in the UI, now or earlier, and is remembered.
    pub is_choice_kept: bool,
    pub saved_filters: SavedFilters,
    /// Ids are unique, and the five lists that follow describe exactly these chains.
    chains: Paged<Chain>,
    parents: Vec<Option<usize>>,
    scorers: Vec<Arc<str>>,
    field_names: Vec<Arc<str>>,
    step_field_names: Vec<Arc<str>>,
    /// For each chain the number of its problem, worked out when first needed.
    problems: OnceLock<Vec<u32>>,
    grouping: OnceLock<Arc<Grouping>>,
    /// The length of each step, worked out when first needed, so that a grid need not read all the text again.
    step_lengths: OnceLock<Paged<Box<[u32]>>>,
    pub archive: Option<Archive>,
    pub provenance: Provenance,
    pub skipped: Vec<Skipped>,
    /// What was inferred or left aside in reading, for the user to see.
    pub notes: Vec<String>,
}

impl Run {
    pub fn new(name: &str, chains: Vec<Chain>) -> Self {
        let mut run = Self { name: name.to_owned(), chains: chains.into(), ..Self::default() };
        run.index();
        run
    }

    pub fn chains(&self) -> &Paged<Chain> {
        &self.chains
    }

    pub fn scorers(&self) -> &[Arc<str>] {
        &self.scorers
    }

    /// The keys of the chains' other fields, in the order first seen.
    pub fn field_names(&self) -> &[Arc<str>] {
        &self.field_names
    }

    /// The names of the steps' fields, in the order first seen.
    pub fn step_field_names(&self) -> &[Arc<str>] {
        &self.step_field_names
    }

    /// In constant time. Null takes the field off, and a step that the chain lacks gets none.
    pub fn set_step_field(&mut self, index: usize, name: &str, step: usize, value: Value) {
        if step >= self.chains[index].step_count() {
            return;
        }
        if !value.is_null() && self.step_field_names.iter().all(|known| **known != *name) {
            self.step_field_names.push(name.into());
        }
        self.chains.get_mut(index).set_step_field(name, step, value);
    }

    /// How the run's archive was made, if prmscope made it.
    pub fn search(&self) -> Option<&SearchRecord> {
        self.archive.as_ref()?.search.as_ref()
    }

    /// Notes in the provenance which model made the track `name`.
    pub fn record_scorer(&mut self, name: &str, model: &ModelIdentity) {
        let anchor =
            self.provenance.get("scorers").and_then(|all| all.get(name)?.get(ANCHOR_SCORES)).cloned();
        let anchor = anchor.filter(|_| self.model_of(name).as_ref() == Some(model));
        let scorers = self.provenance.entry("scorers").or_insert(Value::Null);
        if !scorers.is_object() {
            *scorers = Map::new().into();
        }
        scorers[name] = json!(model);
        if let Some(anchor) = anchor {
            scorers[name][ANCHOR_SCORES] = anchor;
        }
    }

    /// The model that made a track, if the provenance says.
    pub fn model_of(&self, track_name: &str) -> Option<ModelIdentity> {
        ModelIdentity::deserialize(self.provenance.get("scorers")?.get(track_name)?).ok()
    }

    /// Adds to the record of a track's model what it gave a fixed chain.
    pub fn record_anchor_scores(&mut self, track_name: &str, scores: &[f64]) {
        if !scores.is_empty()
            && let Some(Value::Object(record)) =
                self.provenance.get_mut("scorers").and_then(|all| all.get_mut(track_name))
        {
            record.insert(ANCHOR_SCORES.to_owned(), json!(scores));
        }
    }

    /// Wherever the run holds them: in chains, provenance and archive. Either name may be unused.
    pub fn swap_track_names(&mut self, one: &str, other: &str) {
        self.change(|chains| {
            for chain in chains {
                chain.swap_track_names(one, other);
            }
        });
        if let Some(Value::Object(models)) = self.provenance.get_mut("scorers") {
            swap_keys(models, one, other);
        }
        if let Some(archive) = &mut self.archive
            && let Some(search) = &mut archive.search
            && let Some(name) = swapped(&search.scorer, one, other)
        {
            search.scorer = name.to_owned();
        }
    }

    /// The name for some more scores by this model. One track must never mix two models.
    pub fn track_name_for(&self, name: &str, model: &ModelIdentity) -> String {
        let is_ours =
            |name: &String| self.model_of(name).is_some_and(|recorded| recorded.is_same_model(model));
        numbered_names(name)
            .find(|name| is_ours(name) || self.scorers.iter().all(|scorer| **scorer != **name))
            .unwrap_or_default()
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.chains.iter().position(|chain| chain.id == id)
    }

    /// Equal for the chains of one problem, which are not independent. An edit belongs to its parent's problem.
    pub fn problem_number(&self, index: usize) -> u32 {
        let number_all = || self.number_part(0..self.chains.len()).0;
        self.problems.get_or_init(number_all)[index]
    }

    /// Works out every [`Self::problem_number`] in parallel, which inside the lock could wait for itself.
    pub fn number_problems(&self) {
        if self.problems.get().is_some() {
            return;
        }
        let (all, middle) = (self.chains.len(), self.chains.len() / 2);
        let ((mut numbers, mut known), (later_numbers, later)) =
            rayon::join(|| self.number_part(0..middle), || self.number_part(middle..all));
        let mut keys = vec![""; later.len()];
        for (key, number) in later {
            keys[number as usize] = key;
        }
        let renumbered: Vec<u32> = keys.into_iter().map(|key| number_of(key, &mut known)).collect();
        numbers.extend(later_numbers.into_iter().map(|number| renumbered[number as usize]));
        self.problems.get_or_init(|| numbers);
    }

    /// Worked out when first needed.
    pub fn grouping(&self) -> &Grouping {
        self.grouping.get_or_init(|| Arc::new(Grouping::of(self)))
    }

    fn number_part(&self, indexes: Range<usize>) -> (Vec<u32>, HashMap<&str, u32>) {
        let mut known = HashMap::new();
        let key = |index| self.parent(index).unwrap_or(&self.chains[index]).group_key();
        (indexes.map(|index| number_of(key(index), &mut known)).collect(), known)
    }

    /// For each chain the characters in each step, where those are known.
    pub fn step_lengths(&self) -> &Paged<Box<[u32]>> {
        self.step_lengths.get().unwrap_or_else(|| {
            // Counted outside the lock, which a thread that takes up other work meanwhile would wait for itself.
            let counted: Vec<Box<[u32]>> =
                self.chains.par_iter().map(|chain| chain.steps.lengths().collect()).collect();
            self.step_lengths.get_or_init(|| counted.into())
        })
    }

    pub fn parent_index(&self, child: usize) -> Option<usize> {
        self.parents[child]
    }

    pub fn parent(&self, child: usize) -> Option<&Chain> {
        self.parents[child].map(|parent| &self.chains[parent])
    }

    /// The child's aggregate minus its parent's, both from one scorer.
    pub fn gain(&self, child: usize, scorer: &str, aggregation: Aggregation) -> Option<f64> {
        let before = self.parent(child)?.aggregate(scorer, aggregation).ok()?;
        Some(self.chains[child].aggregate(scorer, aggregation).ok()? - before)
    }

    /// The first step at which an edit differs from its parent.
    pub fn first_change(&self, child: usize) -> Option<usize> {
        let (chain, parent) = (&self.chains[child], self.parent(child)?);
        (0..chain.steps.len()).find(|&step| chain.differs_at(step, parent))
    }

    /// An edit whose text equals its parent's.
    pub fn is_unchanged(&self, child: usize) -> bool {
        let text = self.chains[child].text();
        !text.steps.is_empty() && self.parent(child).is_some_and(|parent| parent.text() == text)
    }

    /// Changes the chains at will, then indexes them all again. Not for a loop: see [`Self::annotate`].
    pub fn change(&mut self, change: impl FnOnce(&mut Vec<Chain>)) {
        let mut chains = std::mem::take(&mut self.chains).into_vec();
        change(&mut chains);
        self.chains = chains.into();
        self.index();
    }

    /// Changes what is known of one chain, in constant time. Its id, text, parent and fields must stay.
    pub fn annotate(&mut self, index: usize, change: impl FnOnce(&mut Chain)) {
        let chain = self.chains.get_mut(index);
        change(chain);
        for track in &chain.tracks {
            if !self.scorers.contains(&track.scorer) {
                self.scorers.push(Arc::clone(&track.scorer));
            }
        }
    }

    pub fn set_track(&mut self, index: usize, track: Track) {
        self.annotate(index, |chain| chain.set_track(track));
    }

    pub fn add_critique(&mut self, index: usize, critique: &str) {
        self.annotate(index, |chain| chain.add_critique(critique));
    }

    /// Appends an edit of `parent`, in constant time, and returns its index.
    /// Its id must be new, and it has its parent's fields and as yet no scores.
    pub fn push_edit(&mut self, parent: usize, child: Chain) -> usize {
        if let Some(lengths) = self.step_lengths.get_mut() {
            lengths.extend([child.steps.lengths().collect()]);
        }
        if let Some(problems) = self.problems.get_mut() {
            problems.push(problems[parent]);
        }
        self.parents.push(Some(parent));
        self.chains.extend([child]);
        self.chains.len() - 1
    }

    /// Appends other runs, and indexes the whole once. Archives can be joined only on the same grid.
    /// Tracks of one name become one track, so those of different models must have been renamed.
    pub fn absorb(&mut self, others: Vec<Self>) -> Result<()> {
        if others.is_empty() {
            return Ok(());
        }
        let mut archives = std::iter::once(&*self).chain(&others).filter(|run| run.archive.is_some());
        if let Some(first) = archives.next() {
            for other in archives {
                ensure!(
                    first.archive == other.archive,
                    "{} and {} are archives with different grids, so they cannot be joined; name one at a time",
                    first.name,
                    other.name
                );
            }
        }
        for other in others {
            self.name.extend([" + ", &other.name]);
            self.archive = self.archive.take().or(other.archive);
            absorb_provenance(&mut self.provenance, other.provenance);
            self.skipped.extend(other.skipped);
            self.notes.extend(other.notes);
            self.reading.absorb(other.reading);
            let offset = self.chains.len();
            self.parents.extend(other.parents.iter().map(|parent| parent.map(|index| index + offset)));
            self.chains.extend(other.chains.into_vec());
        }
        self.index_ids_and_names();
        Ok(())
    }

    pub fn reward(&self, child: usize, scorer: &str) -> Option<Reward> {
        Some(Reward::of(&self.chains()[child], self.parent(child)?, scorer))
    }

    /// A search writes the control right after its edit, which spares a look at every chain.
    pub fn control_index(&self, child: usize) -> Option<usize> {
        let id = self.chains()[child].edit.as_ref()?.other.get(Edit::CONTROL)?.as_str()?;
        let is_next = child + 1 < self.chains().len() && self.chains()[child + 1].id == id;
        if is_next { Some(child + 1) } else { self.position(id) }
    }

    /// Works out what follows from the chains: unique ids, each edit's parent, and the names in use.
    fn index(&mut self) {
        self.link_parents();
        self.index_ids_and_names();
    }

    fn index_ids_and_names(&mut self) {
        let chains = &self.chains;
        let names = || {
            rayon::join(
                || distinct(chains.iter().map(|chain| chain.tracks.iter().map(|track| &track.scorer))),
                || distinct(chains.iter().map(|chain| chain.fields.keys())),
            )
        };
        let (renamed, names) = rayon::join(|| self.new_ids_for_repeats(), names);
        (self.scorers, self.field_names) = names;
        let steps =
            self.chains.iter().flat_map(|chain| &chain.rare).flat_map(|rare| rare.step_fields.values());
        self.step_field_names = distinct(steps.map(|fields| fields.keys()));
        (self.problems, self.grouping, self.step_lengths) = Default::default();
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

/// Keeps what holds for both, the model of every track and the origin of every added field.
fn absorb_provenance(ours: &mut Provenance, mut theirs: Provenance) {
    const BY_NAME: [&str; 2] = ["scorers", FIELD_ORIGINS];
    ours.retain(|key, value| BY_NAME.contains(&key.as_str()) || theirs.get(key) == Some(value));
    for key in BY_NAME {
        if let Some(Value::Object(records)) = theirs.shift_remove(key)
            && let Value::Object(known) = ours.entry(key).or_insert_with(|| Map::new().into())
        {
            for (name, record) in records {
                known.entry(name).or_insert(record);
            }
        }
    }
}

/// Counts from 0 in the order first seen.
fn number_of<'a>(key: &'a str, known: &mut HashMap<&'a str, u32>) -> u32 {
    let next = known.len() as u32;
    *known.entry(key).or_insert(next)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Check;
    use crate::chain::examples::scored;

    fn family(parent_score: f64) -> Run {
        let mut child = scored("b", "-", &[0.75]);
        child.edit = Some(Box::new(Edit::new("a", "slip", None, Check::Verified)));
        Run::new("run", vec![child, scored("a", "+", &[parent_score])])
    }

    #[test]
    fn joined_runs_keep_each_edit_with_its_own_parent() {
        let mut run = family(0.5);
        run.absorb(vec![family(1.0), family(0.25)]).unwrap();
        let ids: Vec<&str> = run.chains().iter().map(|chain| chain.id.as_str()).collect();
        assert_eq!(ids, ["b", "a", "b#2", "a#2", "b#3", "a#3"]);
        assert_eq!(run.notes, ["4 repeated ids kept apart, as in b#2"]);
        assert_eq!(run.gain(4, "prm", Aggregation::Min), Some(0.5));
        assert_eq!(run.chains()[2].edit.as_ref().unwrap().parent, "a#2");
        assert_eq!(run.gain(0, "prm", Aggregation::Min), Some(0.25));
        assert_eq!(run.gain(2, "prm", Aggregation::Min), Some(-0.25));
    }

    #[test]
    fn problems_get_the_same_numbers_in_parallel() {
        let chains = ["a", "b", "a", "c", "b", "d", "c"].map(|id| scored(id, "+", &[0.5])).to_vec();
        let (lazy, eager) = (Run::new("run", chains.clone()), Run::new("run", chains));
        eager.number_problems();
        for run in [lazy, eager] {
            assert!((0..7).map(|index| run.problem_number(index)).eq([0, 1, 0, 2, 1, 3, 2]));
        }
    }

    #[test]
    fn a_gain_needs_both_scores_from_one_scorer() {
        let mut run = family(0.5);
        run.change(|chains| chains[1].tracks[0].scorer = "other".into());
        assert_eq!(run.gain(0, "prm", Aggregation::Min), None);
    }
}
