//! ProcessBench's shape: a first-error `label`, and in PRM-BiasBench one list column per scorer.

use anyhow::{Result, bail};
use serde_json::Value;

use super::{Fields, chain_file, loose};
use crate::chain::{Chain, FirstError, Track, labels_for};

pub(super) struct Columns {
    pub scorers: Vec<String>,
    has_first_error: bool,
}

impl Columns {
    pub fn recognise(sample: &[&Fields], notes: &mut Vec<String>) -> Self {
        let column = |key| values(sample, key);
        let mut scorers = Vec::new();
        // With `scores` present, every other key is a descriptor.
        for key in keys(sample).into_iter().filter(|_| column("scores").next().is_none()) {
            let entries =
                || column(key).filter_map(Value::as_array).flatten().filter(|entry| !loose::is_absent(entry));
            if ["steps", "labels", "measures", "cell"].contains(&key) || !entries().any(Value::is_f64) {
                continue;
            }
            if entries().filter_map(Value::as_f64).all(|entry| (0.0..=1.0).contains(&entry)) {
                scorers.push(key.to_owned());
            } else {
                notes.push(format!("`{key}` has values outside 0 to 1, so it was not read as scores"));
            }
        }
        let is_whole = |value: &Value| loose::integer(value.clone()).is_ok();
        Self { scorers, has_first_error: column("labels").next().is_none() && column("label").any(is_whole) }
    }

    pub fn chain(&self, mut fields: Fields, index: usize) -> Result<Chain> {
        if !fields.contains_key("correct") {
            let correct = fields.shift_remove("final_answer_correct");
            fields.extend(correct.map(|correct| ("correct".to_owned(), correct)));
        }
        let mut tracks = Vec::new();
        for scorer in &self.scorers {
            let scores = loose::take(&mut fields, scorer, loose::optional(loose::list(loose::score)))?;
            tracks.extend(scores.flatten().map(|scores| Track::new(scorer, scores)));
        }
        let mut chain = chain_file::chain(fields, index)?;
        chain.tracks.extend(tracks);
        let steps = chain.step_count();
        if self.has_first_error && steps > 0 {
            let label = loose::take(&mut chain.fields, "label", loose::optional(loose::integer))?;
            chain.labels = match label.flatten() {
                None => Vec::new(),
                Some(-1) => labels_for(FirstError::None, steps),
                Some(step) if (0..steps as i64).contains(&step) => {
                    labels_for(FirstError::At(step as usize), steps)
                }
                Some(step) => {
                    bail!("`label` is {step}, but must be -1 or one of {steps} steps counted from 0")
                }
            };
        }
        Ok(chain)
    }
}

/// Every key in the sample, in the order first seen.
pub(super) fn keys<'a>(sample: &[&'a Fields]) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    sample
        .iter()
        .flat_map(|fields| fields.keys())
        .map(String::as_str)
        .filter(|key| seen.insert(*key))
        .collect()
}

fn values<'a>(sample: &'a [&'a Fields], key: &'a str) -> impl Iterator<Item = &'a Value> {
    sample.iter().filter_map(move |fields| fields.get(key)).filter(|value| !value.is_null())
}
