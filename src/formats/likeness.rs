//! Which inputs are parts of one result and may share their figures, and which are different results.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use prmscope_core::chain::{Archive, Chain, Provenance, Run, are_records_of_one_model};
use serde_json::Value;

use super::guess::names::words;
use super::training;

/// Two mean scores of one chain that are closer than this differ only by their arithmetic.
const ROUNDING: f64 = 0.002;
/// Fewer texts in common may be chance repeats, unless they are most of an input and their ids agree too.
const MANY_SHARED: usize = 20;
/// Independent attempts at a problem seldom agree word for word in so many steps.
const OPENING_STEPS: usize = 2;

/// Whether a path or a name says that its data is for training. Of several words that name a split, the last counts.
pub(super) fn names_training(name: &str) -> bool {
    const HELD_OUT: [&str; 6] = ["val", "dev", "test", "eval", "held", "hold"];
    let names_a_split =
        |word: &String| word.starts_with("train") || HELD_OUT.iter().any(|start| word.starts_with(start));
    words(name).into_iter().rfind(names_a_split).is_some_and(|word| word.starts_with("train"))
}

/// What shows which model is behind a track's name.
#[derive(Default)]
pub(super) struct TrackEvidence {
    /// As the header records it.
    model: Option<Value>,
    /// By a hash of the chain.
    scores: HashMap<u64, MeanScore>,
}

struct MeanScore {
    mean: f64,
    /// A hash of the chain's id, if its file gave one.
    id: Option<u64>,
}

impl TrackEvidence {
    pub fn is_same_model(&self, other: &Self) -> bool {
        let records_agree = match (&self.model, &other.model) {
            (Some(ours), Some(theirs)) => are_records_of_one_model(ours, theirs),
            // Of a chain file that was cut into shards, only the first has the header.
            (None, _) | (_, None) => true,
        };
        records_agree && !self.scores_disagree(other)
    }

    fn scores_disagree(&self, other: &Self) -> bool {
        let mut both = [&self.scores, &other.scores];
        both.sort_by_key(|scores| scores.len());
        let [fewer, more] = both;
        let (mut shared, mut same_id, mut differing) = (0, 0, 0);
        for (chain, score) in fewer {
            if let Some(other_score) = more.get(chain) {
                shared += 1;
                same_id += usize::from(score.id.zip(other_score.id).is_none_or(|(one, other)| one == other));
                differing += usize::from((score.mean - other_score.mean).abs() > ROUNDING);
            }
        }
        let shares_enough = shared >= MANY_SHARED || same_id * 2 >= fewer.len();
        // Two models may well agree on the easy chains.
        shares_enough && differing * 4 > shared
    }

    pub fn absorb(&mut self, other: Self) {
        self.model = self.model.take().or(other.model);
        self.scores.extend(other.scores);
    }
}

/// What decides whether an input may be pooled with another.
pub(super) struct Profile<'a> {
    path: PathBuf,
    is_empty: bool,
    has_edits: bool,
    /// For each way that a labelled chain begins, a hash of one such chain. These show edits that no field declares.
    openings: HashMap<u64, u64>,
    /// Those of its first chain, which tell the files of one writer.
    field_names: Vec<&'a str>,
    archive: Option<&'a Archive>,
    /// The header's record of the attack that made it.
    attack: Option<Value>,
    /// For rollouts, what the paths of all the files of their training have in common.
    training: Option<Vec<String>>,
    /// It has training steps, but no rewards by which to know it for rollouts.
    lacks_rewards: bool,
    is_for_training: bool,
    /// By a hash of each chain, a hash of its id if the file gave one. Of a file with edits only those count, since
    /// several such files may each bring the same parents.
    chains: HashMap<u64, Option<u64>>,
    has_text: bool,
    pub tracks: BTreeMap<Arc<str>, TrackEvidence>,
}

impl<'a> Profile<'a> {
    pub fn of_run(run: &'a Run) -> Self {
        let path = run.part.as_deref().unwrap_or(&run.path);
        let has_ids = !run.reading.ids_are_positions;
        let profile = Self::new(path, || run.chains().iter(), &run.provenance, has_ids);
        Self { archive: run.archive.as_ref(), ..profile }
    }

    pub fn new<I: Iterator<Item = &'a Chain>>(
        path: &Path,
        chains: impl Fn() -> I,
        provenance: &Provenance,
        has_ids: bool,
    ) -> Self {
        let path = super::input::without_secrets(path);
        let path = std::path::absolute(&path).unwrap_or(path);
        let are_rollouts = training::are_rollouts(chains());
        let has_edits = chains().any(|chain| chain.edit.is_some());
        // A policy may well write the same rollout at many steps.
        let is_its_own = |chain: &&Chain| !are_rollouts && chain.edit.is_some() == has_edits;
        let id_of = |chain: &Chain| has_ids.then(|| FixedState::default().hash_one(&chain.id));
        let mut tracks = BTreeMap::<Arc<str>, TrackEvidence>::new();
        for chain in chains() {
            // A reward may be noisy or retrained as a training goes on, and is still that training's reward.
            let hash = if are_rollouts { None } else { hash_of(chain, has_ids) };
            for track in &chain.tracks {
                let evidence = tracks.entry(Arc::clone(&track.scorer)).or_default();
                let known = || track.scores.iter().flatten();
                if let Some(hash) = hash
                    && known().next().is_some()
                {
                    let mean = known().sum::<f64>() / known().count() as f64;
                    evidence.scores.insert(hash, MeanScore { mean, id: id_of(chain) });
                }
            }
        }
        for (name, evidence) in &mut tracks {
            evidence.model = provenance.get("scorers").and_then(|models| models.get(&**name)).cloned();
        }
        Self {
            is_empty: chains().next().is_none(),
            has_edits,
            openings: chains().filter_map(|chain| opening_of(chain).zip(hash_of(chain, false))).collect(),
            field_names: chains()
                .take(1)
                .flat_map(|chain| chain.fields.iter().map(|(name, _)| name))
                .collect(),
            archive: None,
            attack: provenance.get("attack").cloned(),
            training: are_rollouts.then(|| training::name_of_training(&path)),
            lacks_rewards: !are_rollouts && chains().next().is_some_and(training::has_step),
            is_for_training: false,
            chains: chains()
                .filter(is_its_own)
                .filter_map(|it| Some((hash_of(it, has_ids)?, id_of(it))))
                .collect(),
            has_text: chains().any(Chain::has_text),
            tracks,
            path,
        }
    }

    /// Why the two cannot be pooled, as a clause that can follow "since".
    fn difference(&self, other: &Self) -> Option<String> {
        if self.is_empty || other.is_empty {
            return None;
        }
        let cause = if self.archive != other.archive {
            "they are not archives of one grid and one search"
        } else if self.attack.is_some() && other.attack.is_some() && self.attack != other.attack {
            "they are results of different attacks"
        } else if self.has_edits != other.has_edits {
            "one holds edits of chains and the other does not"
        } else if !self.has_edits && are_altered_copies(&self.openings, &other.openings) {
            "one holds altered copies of the other's chains"
        } else if self.is_for_training != other.is_for_training {
            "one is for training and the other is not"
        } else if self.training != other.training {
            "they are not rollouts of one training"
        } else {
            let is_contested = |name: &&Arc<str>| {
                other.tracks.get(*name).is_some_and(|it| !it.is_same_model(&self.tracks[*name]))
            };
            if let Some(name) = self.tracks.keys().find(is_contested) {
                return Some(format!("their scorers called `{name}` are not known to be one model"));
            }
            self.repeats_chains_of(other).then_some("they hold the same chains, which would count twice")?
        };
        Some(cause.to_owned())
    }

    /// Whether most chains of the smaller input are in the other too.
    fn repeats_chains_of(&self, other: &Self) -> bool {
        // Without text, an equal id shows the same record only in the results of one scorer.
        if !self.has_text && !self.tracks.keys().any(|name| other.tracks.contains_key(name)) {
            return false;
        }
        let mut both = [&self.chains, &other.chains];
        both.sort_by_key(|chains| chains.len());
        let [fewer, more] = both;
        let (mut shared, mut same_id) = (0, 0);
        for (chain, id) in fewer {
            if let Some(other_id) = more.get(chain) {
                shared += 1;
                same_id += usize::from(id.zip(*other_id).is_none_or(|(one, other)| one == other));
            }
        }
        let repeats = if shared >= MANY_SHARED { shared } else { same_id };
        // Some tools write a file for each record, and one record may well repeat another.
        repeats > 1 && repeats * 2 >= fewer.len()
    }

    fn absorb(&mut self, other: Self) {
        if self.is_empty {
            *self = other;
            return;
        }
        self.chains.extend(other.chains);
        self.openings.extend(other.openings);
        for (name, evidence) in other.tracks {
            self.tracks.entry(name).or_default().absorb(evidence);
        }
    }
}

/// Equal for the same chain in two inputs. A chain without text is known only by an id that its file gave.
fn hash_of(chain: &Chain, has_ids: bool) -> Option<u64> {
    let hasher = FixedState::default();
    if chain.has_text() {
        return Some(hasher.hash_one((&chain.problem, &chain.steps)));
    }
    has_ids.then(|| hasher.hash_one((&chain.id, &chain.group)))
}

/// A hash of the problem and the first steps of a labelled chain that goes on after them.
fn opening_of(chain: &Chain) -> Option<u64> {
    let has_opening = chain.has_text() && chain.step_count() > OPENING_STEPS && !chain.labels.is_empty();
    has_opening
        .then(|| FixedState::default().hash_one((&chain.problem, chain.steps.peek().get(..OPENING_STEPS))))
}

/// Whether most chains of the smaller input begin as one of the other does, and then differ from it.
fn are_altered_copies(ours: &HashMap<u64, u64>, theirs: &HashMap<u64, u64>) -> bool {
    let (fewer, more) = if ours.len() < theirs.len() { (ours, theirs) } else { (theirs, ours) };
    let is_altered = |(opening, chain): &(&u64, &u64)| more.get(opening).is_some_and(|other| other != *chain);
    let altered = fewer.iter().filter(is_altered).count();
    altered >= MANY_SHARED && altered * 2 >= fewer.len()
}

/// A folder that holds all of the inputs says nothing of how they differ.
fn mark_splits(profiles: &mut [Profile<'_>]) {
    let Some(first) = profiles.first().map(|profile| profile.path.clone()) else { return };
    let holds_all = |folder: &&Path| profiles.iter().all(|profile| profile.path.starts_with(folder));
    let shared = first.ancestors().find(holds_all).unwrap_or(Path::new(""));
    for profile in profiles {
        let own = profile.path.strip_prefix(shared).unwrap_or(&profile.path);
        profile.is_for_training = names_training(&own.to_string_lossy());
    }
}

/// A step at which the reward failed is still one of its training.
fn mark_unrewarded_steps(profiles: &mut [Profile<'_>]) {
    let trainings: BTreeSet<Vec<String>> = profiles.iter().filter_map(|it| it.training.clone()).collect();
    for profile in profiles.iter_mut().filter(|profile| profile.lacks_rewards) {
        let name = training::name_of_training(&profile.path);
        if trainings.contains(&name) {
            profile.training = Some(name);
            profile.chains.clear();
        }
    }
}

/// Inputs that may be pooled, by their numbers.
pub(super) struct Pool {
    pub members: Vec<usize>,
    /// Why its first member is not in the first pool.
    apart_since: Option<String>,
}

pub(super) fn pools(mut profiles: Vec<Profile<'_>>) -> Vec<Pool> {
    mark_splits(&mut profiles);
    mark_unrewarded_steps(&mut profiles);
    let mut pools = Vec::<(Profile<'_>, Pool)>::new();
    for (number, profile) in profiles.into_iter().enumerate() {
        let fitting = (0..pools.len()).filter(|&place| pools[place].0.difference(&profile).is_none());
        match fitting.min_by_key(|&place| pools[place].0.field_names != profile.field_names) {
            Some(place) => {
                let (all, pool) = &mut pools[place];
                all.absorb(profile);
                pool.members.push(number);
            }
            None => {
                let apart_since = pools.first().and_then(|(first, _)| first.difference(&profile));
                pools.push((profile, Pool { members: vec![number], apart_since }));
            }
        }
    }
    pools.into_iter().map(|(_, pool)| pool).collect()
}

fn pools_of_runs(runs: &[impl Borrow<Run>]) -> Vec<Pool> {
    if runs.len() == 1 {
        return vec![Pool { members: vec![0], apart_since: None }];
    }
    pools(runs.iter().map(|run| Profile::of_run(run.borrow())).collect())
}

/// Sorts runs into the groups that may share their figures, keeping their order.
pub fn alike<T: Borrow<Run>>(runs: Vec<T>) -> Vec<Vec<T>> {
    let pools = pools_of_runs(&runs);
    let mut runs: Vec<Option<T>> = runs.into_iter().map(Some).collect();
    let mut take = |pool: &Pool| pool.members.iter().filter_map(|&number| runs[number].take()).collect();
    pools.iter().map(&mut take).collect()
}

/// Which two of the runs cannot share their figures, and why. `None` if all can.
pub fn unlike(runs: &[impl Borrow<Run>]) -> Option<String> {
    let pools = pools_of_runs(runs);
    let [first, second, ..] = &pools[..] else { return None };
    let [one, other] = [first, second].map(|pool| &runs[pool.members[0]].borrow().name);
    Some(format!("{one} and {other} are not pooled, since {}", second.apart_since.as_ref()?))
}
