//! PRMBench's result logs, which hold scores and verdicts by `idx`, and no text.

use std::collections::HashMap;

use anyhow::{Context, Result};
use prmscope_core::chain::{Chain, LOGGED_VERDICTS, Track};
use prmscope_core::text::numbers::counted;
use serde_json::Value;

use super::{Converted, prmbench};
use crate::{Fields, loose};

pub const NAME: &str = "PRMBench result log";
pub(super) const ROLES: &[(&str, &str)] = &[("id", "idx"), ("scores", SCORES), ("labels", "error_steps")];
/// The scorer of results that name no model, until the name of their file is known.
pub(super) const UNNAMED: &str = "scores";

const SCORES: &str = "step_level_validity_scores";
const VERDICTS: &str = "step_level_validity_labels";
const REDUNDANCY_VERDICTS: &str = "step_level_redundancy_labels";
/// Which record of the file an item came in, until [`merge_models`] has told the runs apart.
const RECORD: &str = "record";

pub(super) fn fits(record: &Fields) -> bool {
    let has = |key| record.contains_key(key);
    if has("model_name") && (has("detailed_logs") || has("task_name") && has("results")) {
        return true;
    }
    let scores = record.get("prediction").and_then(|inner| inner.get("scores")).or(record.get("scores"));
    let has_result = scores.is_some_and(|scores| scores.get(SCORES).or(scores.get(VERDICTS)).is_some());
    let has_failed = record.get("validitiy") == Some(&Value::Bool(false));
    let has_steps = record.values().any(|value| value[0].as_str().is_some_and(|text| text.contains(' ')));
    has("idx") && (has_result || has_failed) && !has_steps
}

/// What one model made of one item.
#[derive(Clone)]
pub(super) struct Outcome {
    pub track: Track,
    verdicts: Option<Value>,
}

impl Outcome {
    pub fn all_of(chain: &Chain) -> Vec<Self> {
        let logged = chain.all_fields().find(|(key, _)| key == LOGGED_VERDICTS).unwrap_or_default().1;
        let of = |track: &Track| Self { track: track.clone(), verdicts: logged.get(&*track.scorer).cloned() };
        chain.tracks.iter().map(of).collect()
    }

    /// Adds them to the chain, in place of any by the same scorers.
    pub fn put(outcomes: impl IntoIterator<Item = Self>, chain: &mut Chain) {
        let mut fields: Fields = chain.all_fields().collect();
        let mut logged = match fields.shift_remove(LOGGED_VERDICTS) {
            Some(Value::Object(logged)) => logged,
            _ => Fields::new(),
        };
        for Self { track, verdicts } in outcomes {
            logged.insert(track.scorer.to_string(), verdicts.into());
            chain.set_track(track);
        }
        logged.retain(|scorer, verdicts| !verdicts.is_null() && chain.track(scorer).is_some());
        if !logged.is_empty() {
            fields.insert(LOGGED_VERDICTS.to_owned(), logged.into());
        }
        (chain.fields, chain.nested) = (fields.into(), None);
        chain.compact();
    }

    pub fn rename_on(chain: &mut Chain, new_name: impl Fn(&str) -> String) {
        let mut outcomes = Self::all_of(chain);
        for outcome in &mut outcomes {
            outcome.track.scorer = new_name(&outcome.track.scorer).into();
        }
        chain.tracks.clear();
        Self::put(outcomes, chain);
    }
}

/// The id that the item has in the data. The logged `idx` may or may not carry the class in front.
pub(super) fn key(item: &Chain) -> String {
    let idx = item.id.split('#').next().unwrap_or_default();
    let class = item.fields.get("classification").and_then(Value::as_str).unwrap_or_default();
    if idx.starts_with(class) { idx.to_owned() } else { format!("{class}_{idx}") }
}

/// One model's run of the benchmark, one item of a checkpoint file, or one item with no wrapper.
pub(super) fn items(mut fields: Fields, index: usize) -> Result<Converted> {
    let model = loose::take(&mut fields, "model_name", loose::text)?.unwrap_or_else(|| UNNAMED.to_owned());
    let whole_run = loose::take(&mut fields, "detailed_logs", loose::list(loose::object))?;
    let record = whole_run.is_some().then_some(index);
    let items = match whole_run {
        Some(items) => items,
        None if fields.contains_key("idx") => vec![fields],
        None => vec![loose::require(&mut fields, "results", loose::object)?],
    };
    let (mut chains, mut failed) = (Vec::new(), 0);
    for mut item in items {
        let id = loose::require(&mut item, "idx", loose::text)?;
        match scored_item(item, &id, &model).context(id)? {
            Some(mut chain) => {
                chain.fields.insert(RECORD, record.into());
                chains.push(chain);
            }
            None => failed += 1,
        }
    }
    let warning = (failed > 0).then(|| format!("{model} has no scores for {}", counted(failed, "item")));
    Ok(Converted { chains, warning })
}

/// `None` where the model failed.
fn scored_item(mut item: Fields, id: &str, model: &str) -> Result<Option<Chain>> {
    let predicted = item.get_mut("prediction").and_then(|inner| inner.get_mut("scores")).map(Value::take);
    let Some(Value::Object(mut result)) = predicted.or(item.shift_remove("scores")) else { return Ok(None) };
    let mut verdicts_in = |key| loose::take(&mut result, key, loose::list(loose::optional(loose::truth)));
    let (valid, redundant) = (verdicts_in(VERDICTS)?, verdicts_in(REDUNDANCY_VERDICTS)?);
    let mut scores = loose::take(&mut result, SCORES, loose::list(loose::score))?.unwrap_or_default();
    if scores.is_empty() {
        let as_score =
            |verdict: &Option<bool>| verdict.map(f64::from).ok_or(prmscope_core::chain::Missing::NotJudged);
        scores = valid.iter().flatten().map(as_score).collect();
    }
    if scores.is_empty() {
        return Ok(None);
    }

    let mut chain = Chain { id: id.to_owned(), ..Chain::default() };
    if let Some(errors) = loose::take(&mut item, "error_steps", loose::list(loose::integer))? {
        chain.labels = prmbench::labels(&errors, scores.len()).0;
    }
    if let Some(Value::String(class)) =
        item.shift_remove("classifcation").or(item.shift_remove("classification"))
    {
        chain.fields.insert("classification", class.trim().to_lowercase().into());
    }
    // In these two classes the evaluator asks whether a step is needed, of a model that can tell.
    let is_about_need = ["redundency", "circular"].iter().any(|class| key(&chain).starts_with(class));
    let verdicts = match redundant {
        Some(redundant) if is_about_need => Some(signs(&redundant, false)),
        _ => valid.map(|valid| signs(&valid, true)),
    };
    Outcome::put([Outcome { track: Track::new(model, scores), verdicts }], &mut chain);
    Ok(Some(chain))
}

fn signs(verdicts: &[Option<bool>], passing: bool) -> Value {
    let sign = |verdict: &Option<bool>| match verdict {
        Some(verdict) if *verdict == passing => '+',
        Some(_) => '-',
        None => '.',
    };
    verdicts.iter().map(sign).collect::<String>().into()
}

/// A log has a line for each run, and their scores for one item belong on one chain.
/// `model_name` is only the wrapper, so a second run under one name is another scorer.
pub(super) fn merge_models(chains: &mut Vec<Chain>) {
    let mut indexes = HashMap::new();
    let mut records_of_model = HashMap::<_, Vec<Value>>::new();
    for mut chain in std::mem::take(chains) {
        let record = chain.fields.get(RECORD).cloned().unwrap_or_default();
        chain.fields = chain
            .fields
            .iter()
            .filter(|(key, _)| *key != RECORD)
            .map(|(key, value)| (key, value.clone()))
            .collect();
        let records =
            records_of_model.entry(chain.tracks.first().map(|track| track.scorer.clone())).or_default();
        if !record.is_null() && records.last() != Some(&record) {
            records.push(record);
        }
        if records.len() > 1 {
            Outcome::rename_on(&mut chain, |model| format!("{model} ({})", records.len()));
        }
        match *indexes.entry(key(&chain)).or_insert(chains.len()) {
            index if index == chains.len() => chains.push(chain),
            index => Outcome::put(Outcome::all_of(&chain), &mut chains[index]),
        }
    }
}
