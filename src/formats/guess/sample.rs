//! The records that a file's shape is judged by. Which they are depends on their contents, never on their order.
//!
//! They are those with the lowest hashes, and for each kind of value that occurs at each path, however seldom, one
//! record that has it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use simd_json::Node;

use crate::Fields;
use crate::reading::tape::{Json, Part};

const RECORDS: usize = 300;
/// Reached only where keys are ids, so that each record has paths of its own.
const FEATURES: usize = 1_000;

/// A record's hash, and those of the kinds of value that it has at each path.
pub struct Fingerprint {
    hash: u64,
    features: Vec<u64>,
}

impl Fingerprint {
    pub fn of(record: Json<'_>) -> Self {
        let mut features = Vec::with_capacity(32);
        Self { hash: visit(record, 0, &mut features), features }
    }
}

fn mix(value: impl std::hash::Hash) -> u64 {
    FixedState::with_seed(1).hash_one(value)
}

/// Returns the value's hash, in which the order of keys plays no part.
fn visit(value: Json<'_>, path: u64, features: &mut Vec<u64>) -> u64 {
    let (kind, hash) = match value.node() {
        Node::Object { .. } => {
            let entry = |(key, inner)| mix((key, visit(inner, mix((path, key)), features)));
            (0, value.entries().map(entry).fold(0, u64::wrapping_add))
        }
        Node::Array { len, .. } => {
            let inside = mix((path, 0));
            (
                1 + len.min(2) as u8,
                value.items().fold(1, |hash, item| mix((hash, visit(item, inside, features)))),
            )
        }
        Node::String(_) | Node::Static(_) => match (value.number(), value.text()) {
            (Some(number), _) => (kind_of_number(number), mix(number.to_bits())),
            (None, Some(text)) => (4, mix(text)),
            (None, None) => (5 + u8::from(value.is_null()), mix(value.truth())),
        },
    };
    let feature = mix((path, kind));
    if !features.iter().rev().take(3).any(|&recent| recent == feature) {
        features.push(feature);
    }
    hash
}

/// As far as it bears on whether a field holds labels, scores or neither.
fn kind_of_number(number: f64) -> u8 {
    let range =
        [number >= -1.0, number >= 0.0, number >= 1.0, number > 1.0].into_iter().filter(|&is| is).count();
    8 + 2 * range as u8 + u8::from(number.fract() != 0.0)
}

#[derive(Clone, Default)]
pub struct Sample {
    lowest: BTreeMap<u64, Arc<Fields>>,
    /// By feature: of the records that have it, the one with the lowest hash.
    witnesses: BTreeMap<u64, (u64, Arc<Fields>)>,
}

impl Sample {
    pub fn of(records: impl IntoIterator<Item = Fields>) -> Self {
        let mut sample = Self::default();
        for record in records {
            let fingerprint = Fingerprint::of(Part::of(&record).json());
            sample.offer(&fingerprint, || record);
        }
        sample
    }

    fn is_among_lowest(&self, hash: u64) -> bool {
        self.lowest.len() < RECORDS || self.lowest.last_key_value().is_some_and(|(&last, _)| hash < last)
    }

    fn is_witness(&self, feature: u64, hash: u64) -> bool {
        match self.witnesses.get(&feature) {
            Some(&(known, _)) => hash < known,
            None => self.witnesses.len() < FEATURES || self.witnesses.keys().next_back() > Some(&feature),
        }
    }

    pub fn wants(&self, fingerprint: &Fingerprint) -> bool {
        self.is_among_lowest(fingerprint.hash)
            || fingerprint.features.iter().any(|&feature| self.is_witness(feature, fingerprint.hash))
    }

    pub fn offer(&mut self, fingerprint: &Fingerprint, record: impl FnOnce() -> Fields) {
        if !self.wants(fingerprint) {
            return;
        }
        let record = Arc::new(record());
        for &feature in &fingerprint.features {
            if self.is_witness(feature, fingerprint.hash) {
                self.witnesses.insert(feature, (fingerprint.hash, Arc::clone(&record)));
            }
            if self.witnesses.len() > FEATURES {
                self.witnesses.pop_last();
            }
        }
        self.lowest.insert(fingerprint.hash, record);
        if self.lowest.len() > RECORDS {
            self.lowest.pop_last();
        }
    }

    /// In the order of their hashes.
    pub fn records(&self) -> Vec<&Fields> {
        let mut records: BTreeMap<u64, &Fields> =
            self.lowest.iter().map(|(&hash, it)| (hash, &**it)).collect();
        records.extend(self.witnesses.values().map(|(hash, record)| (*hash, &**record)));
        records.into_values().collect()
    }
}
