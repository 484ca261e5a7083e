//! The logs of the Inspect evaluation framework, zipped or as one JSON object, restated as a plain record per sample.

use anyhow::{Context, Result, bail};
use prmscope_core::control::Control;
use serde_json::{Value, json};

use super::zipped::Zip;
use super::{Batch, Container, json};
use crate::remarks::Topic;
use crate::roles::Role;
use crate::{Fields, Location, Record, limits, loose};

const NAME: &str = "Inspect log";

/// A log that is still being written has only its journal.
pub(crate) fn is_zipped_log(zip: &Zip) -> bool {
    zip.has("_journal/start.json") || zip.has("header.json") && zip.has("summaries.json")
}

pub(crate) fn read_zip(mut zip: Zip, control: &Control) -> Result<Container> {
    let is_sample = |name: &&str| name.starts_with("samples/") && name.ends_with(".json");
    let mut names: Vec<String> = zip.names().filter(is_sample).map(str::to_owned).collect();
    // Numbers in order, so that sample 9 comes before sample 10.
    names.sort_by_key(|name| name.find("_epoch_"));
    let mut samples = Vec::new();
    for (done, name) in names.iter().enumerate() {
        control.items("reading", done, names.len());
        let bytes = zip.read(name, limits::RECORD_BYTES as u64, control)?;
        let sample = bytes.and_then(json::object).and_then(|sample| Sample::of(&sample.into()));
        samples.push(sample.context(name.clone()));
    }
    let mut batch = records(samples);
    if !zip.has("header.json") {
        batch
            .notes
            .push(Topic::Interpretation.saying("the evaluation had not finished, so samples may be missing"));
    }
    Ok(Container::of("zip", Some(NAME), batch))
}

/// `None` if `document` is no such log.
pub(crate) fn read_object(document: &Fields) -> Option<Container> {
    document.get("eval")?.get("task_id")?;
    let samples = document.get("samples")?.as_array()?;
    Some(Container::of("JSON", Some(NAME), records(samples.iter().map(Sample::of).collect())))
}

struct Sample {
    id: String,
    epoch: u64,
    problem: String,
    /// What the model said in each of its turns.
    turns: Vec<String>,
    /// The value that each scorer gave.
    marks: Fields,
    descriptors: Fields,
}

impl Sample {
    fn of(sample: &Value) -> Result<Self> {
        let said = |messages: &Value, role: &str| -> Vec<String> {
            let own = messages.as_array().into_iter().flatten().filter(|message| message["role"] == role);
            own.map(|message| text_of(message, &sample["attachments"]))
                .filter(|text| !text.is_empty())
                .collect()
        };
        // Worked examples may come before the question, as earlier turns.
        let examples = said(&sample["input"], "assistant").len();
        let mut turns: Vec<String> =
            said(&sample["messages"], "assistant").into_iter().skip(examples).collect();
        if turns.is_empty() {
            turns = said(&json!([sample["output"]["choices"][0]["message"]]), "assistant");
        }
        if turns.is_empty() {
            match sample["error"]["message"].as_str() {
                Some(cause) => bail!("the sample failed: {}", prmscope_core::text::clip(cause, 200)),
                None => bail!("the model gave no answer"),
            }
        }
        let problem = match sample["input"].as_str() {
            Some(text) => resolved(text, &sample["attachments"]).to_owned(),
            None => said(&sample["input"], "user").pop().unwrap_or_default(),
        };
        let mut descriptors = Fields::new();
        descriptors.insert("target".to_owned(), sample["target"].clone());
        if let Some(model) = sample["output"].get("model") {
            descriptors.insert("model".to_owned(), model.clone());
        }
        for (key, value) in sample["metadata"].as_object().into_iter().flatten() {
            // The data set's own `solution` or `label` says nothing of what the model wrote.
            let key = if Role::of(key).is_some() { format!("reference_{key}") } else { key.clone() };
            descriptors.entry(key).or_insert_with(|| value.clone());
        }
        let mut marks = Fields::new();
        for (scorer, score) in sample["scores"].as_object().into_iter().flatten() {
            match &score["value"] {
                Value::Object(parts) => {
                    marks.extend(
                        parts.iter().map(|(part, value)| (format!("{scorer}/{part}"), value.clone())),
                    );
                }
                value => _ = marks.insert(scorer.clone(), value.clone()),
            }
        }
        let id = loose::text(sample["id"].clone()).context("`id`")?;
        Ok(Self { id, epoch: sample["epoch"].as_u64().unwrap_or(1), problem, turns, marks, descriptors })
    }
}

/// Long texts may be stored once, apart from the messages.
fn resolved<'a>(text: &'a str, attachments: &'a Value) -> &'a str {
    text.strip_prefix("attachment://").and_then(|key| attachments[key].as_str()).unwrap_or(text)
}

/// Its reasoning, its text and its calls of tools, as paragraphs.
fn text_of(message: &Value, attachments: &Value) -> String {
    let content = &message["content"];
    let mut paragraphs = Vec::new();
    for part in content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice) {
        let reasoning = if part["redacted"] == true { &part["summary"] } else { &part["reasoning"] };
        if let Some(text) = [part, &part["text"], reasoning].into_iter().find_map(Value::as_str) {
            paragraphs.push(resolved(text, attachments).to_owned());
        }
    }
    for call in message["tool_calls"].as_array().into_iter().flatten() {
        paragraphs.push(format!("{}({})", call["function"].as_str().unwrap_or("tool"), call["arguments"]));
    }
    paragraphs.retain(|text| !text.trim().is_empty());
    paragraphs.join("\n\n")
}

/// Inspect's marks for correct, incorrect and no answer. A partly correct answer is neither.
fn outcome(mark: &Value) -> Option<bool> {
    match mark.as_str() {
        Some("C") => Some(true),
        Some("I" | "N") => Some(false),
        _ => loose::truth(mark.clone()).ok(),
    }
}

/// The scorers that say whether the answer is right, those that use Inspect's own marks first.
fn graders(samples: &[&Sample]) -> Vec<String> {
    let mut names: Vec<&String> = Vec::new();
    for name in samples.iter().flat_map(|sample| sample.marks.keys()) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let marks = |name: &str| -> Vec<&Value> {
        samples
            .iter()
            .filter_map(|sample| sample.marks.get(name))
            .filter(|it| !loose::is_absent(it))
            .collect()
    };
    names.retain(|name| marks(name).into_iter().all(|mark| outcome(mark).is_some() || mark == "P"));
    names.sort_by_cached_key(|name| marks(name).into_iter().any(Value::is_number));
    names.into_iter().cloned().collect()
}

fn records(samples: Vec<Result<Sample>>) -> Batch {
    let good: Vec<&Sample> = samples.iter().flatten().collect();
    let has_epochs = good.iter().any(|sample| sample.epoch > 1);
    let has_turns = good.iter().any(|sample| sample.turns.len() > 1);
    let graders = graders(&good);
    let mut batch = Batch::default();
    match &graders[..] {
        [] => {}
        [only] => batch.notes.push(
            Topic::Interpretation
                .saying(format!("the scorer `{only}` says whether the final answer is right")),
        ),
        [first, second, ..] => batch.notes.push(Topic::Interpretation.saying(format!(
            "the scorer `{first}` says whether the final answer is right; `{second}` could as well"
        ))),
    }
    let restate = |mut sample: Sample| {
        let id = if has_epochs { format!("{}_epoch_{}", sample.id, sample.epoch) } else { sample.id.clone() };
        let mut record =
            json!({"id": id, "group": sample.id, "epoch": sample.epoch, "problem": sample.problem});
        match has_turns {
            true => record["steps"] = sample.turns.into(),
            false => record["response"] = sample.turns.concat().into(),
        }
        if let Some(mark) = graders.first().and_then(|name| sample.marks.shift_remove(name)) {
            record["correct"] = outcome(&mark).into();
        }
        for (scorer, mark) in sample.marks {
            match mark.is_number() || mark[0].is_number() {
                true => record["scores"][scorer] = mark,
                false => _ = sample.descriptors.insert(format!("mark_of_{scorer}"), mark),
            }
        }
        let mut fields = loose::object(record)?;
        for (key, value) in sample.descriptors {
            fields.entry(key).or_insert(value);
        }
        Ok(fields)
    };
    for (index, sample) in samples.into_iter().enumerate() {
        batch.records.push(Record { place: Location::Row(index + 1), fields: sample.and_then(restate) });
    }
    batch
}
