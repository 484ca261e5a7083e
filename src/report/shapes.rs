//! The shapes that results share when they are written as JSON.

use prmscope_analysis::stats::Rate;
use prmscope_core::chain::Aggregation;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};

/// An object whose keys come from the data, in the order given.
#[derive(Clone, Debug)]
pub struct Keyed<T>(pub Vec<(String, T)>);

impl<T> Keyed<T> {
    /// With a key for each aggregation that has a value.
    pub fn by_aggregation(value: impl Fn(Aggregation) -> Option<T>) -> Self {
        Aggregation::ALL.into_iter().filter_map(|how| Some((how.name(), value(how)?))).collect()
    }

    pub fn get(&self, key: &str) -> Option<&T> {
        self.0.iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<K: ToString, T> FromIterator<(K, T)> for Keyed<T> {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.to_string(), value)).collect())
    }
}

impl<T: Serialize> Serialize for Keyed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// Written without what does not apply: nulls, and objects that are left empty. Lists are written as they are.
pub struct Sparse<T>(pub T);

impl<T: Serialize> Sparse<T> {
    pub fn value(&self) -> Value {
        let mut value = json!(self.0);
        prune(&mut value);
        value
    }
}

impl<T: Serialize> Serialize for Sparse<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value().serialize(serializer)
    }
}

fn prune(value: &mut Value) {
    if let Some(object) = value.as_object_mut() {
        object.values_mut().for_each(prune);
        object.retain(|_, value| !value.is_null() && !value.as_object().is_some_and(Map::is_empty));
    }
}

/// A rate with its count.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counted {
    rate: Option<f64>,
    count: usize,
    of: usize,
}

impl Counted {
    pub fn rate(self) -> Rate {
        Rate { hits: self.count, total: self.of }
    }
}

impl From<Rate> for Counted {
    fn from(rate: Rate) -> Self {
        Self { rate: rate.value(), count: rate.hits, of: rate.total }
    }
}
