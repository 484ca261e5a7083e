//! Keys of several fields, such as a task's number and a trial's, by which two inputs are joined.

use foldhash::HashSet;
use prmscope_core::chain::{Chain, Run};
use serde_json::Value;

use crate::containers::{Batch, Container};
use crate::guess::names::words;
use crate::reading::unfold::at;
use crate::{Fields, ReadOptions, Role};

/// The words of a field that numbers problems or attempts, and of one that says which set the numbers are within.
const NUMBERING: [&str; 10] =
    ["id", "idx", "index", "uid", "trial", "epoch", "seed", "sample", "attempt", "rollout"];
const SCOPE: [&str; 6] = ["dataset", "source", "benchmark", "split", "domain", "subset"];
const BETWEEN_VALUES: &str = ":";

fn plain(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// For `--map id=a,b`: gives each record a field `a,b` with the values of both.
pub fn add_stated(container: Container, options: &ReadOptions) -> Container {
    let stated = options.map.iter().find(|mapping| mapping.role == Role::Id && mapping.path.contains(','));
    let Some(paths) = stated.map(|mapping| mapping.path.clone()) else { return container };
    let add = move |fields: &mut Fields| {
        let values: Option<Vec<String>> = paths.split(',').map(|path| plain(at(fields, path)?)).collect();
        if let Some(values) = values {
            fields.entry(&paths).or_insert(values.join(BETWEEN_VALUES).into());
        }
    };
    let batches = container.batches.map(move |batch| {
        let mut batch: Batch = batch?.parsed()?;
        batch.records.iter_mut().filter_map(|record| record.fields.as_mut().ok()).for_each(&add);
        Ok(batch)
    });
    Container { batches: Box::new(batches), ..container }
}

/// The names of some fields.
pub struct JointKey(pub Vec<String>);

impl JointKey {
    /// All the numbering fields that both sides have, if together they tell the chains of the `bases` apart.
    pub fn shared(addition: &Run, bases: &[&Run]) -> Option<Self> {
        let first = addition.chains().iter().next()?;
        let roles = [Role::Group, Role::Id].map(|role| addition.reading.field_of(role.name()));
        let names = roles.into_iter().flatten().chain(first.fields.iter().map(|(name, _)| name));
        let is_in = |run: &Run, name: &str| {
            run.chains().iter().next().is_some_and(|it| value(run, it, name).is_some())
        };
        let shared: Vec<&str> =
            names.filter(|name| is_in(addition, name) && bases.iter().all(|run| is_in(run, name))).collect();
        let mut key = Self(Vec::new());
        for kind in [&NUMBERING[..], &SCOPE] {
            let is_of_kind = |name: &&&str| words(name).iter().any(|word| kind.contains(&word.as_str()));
            for &name in shared.iter().filter(is_of_kind) {
                if !key.0.iter().any(|known| known == name) {
                    key.0.push(name.to_owned());
                }
            }
            if key.0.len() > 1 && key.tells_apart(bases) {
                return Some(key);
            }
        }
        None
    }

    fn tells_apart(&self, runs: &[&Run]) -> bool {
        let mut seen = HashSet::default();
        runs.iter().all(|run| {
            run.chains().iter().all(|chain| self.of(run, chain).is_some_and(|key| seen.insert(key)))
        })
    }

    pub fn of(&self, run: &Run, chain: &Chain) -> Option<String> {
        let values: Option<Vec<String>> = self.0.iter().map(|name| value(run, chain, name)).collect();
        Some(values?.join(BETWEEN_VALUES))
    }
}

/// The field may have been read as the chain's group or its id.
fn value(run: &Run, chain: &Chain, name: &str) -> Option<String> {
    if run.reading.field_of(Role::Group.name()) == Some(name) {
        return chain.group.clone();
    }
    if run.reading.field_of(Role::Id.name()) == Some(name) {
        // A repeated id was numbered in reading.
        let stem = chain.id.rsplit_once('#').filter(|(_, number)| number.parse::<usize>().is_ok());
        return Some(stem.map_or(&*chain.id, |(stem, _)| stem).to_owned());
    }
    plain(chain.fields.get(name)?)
}
