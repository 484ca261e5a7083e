//! The logs of the Inspect evaluation framework, zipped or as one JSON object, restated as a plain record per sample.

use anyhow::{Context, Result, bail};
use prmscope_core::control::Control;
use serde_json::{Value, json};

use super::zipped::Zip;
use super::{Batch, Container, json};
use crate::chat::former::Former;
use crate::chat::{Steps, Transcript};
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
    transcript: Transcript,
    /// The value that each scorer gave.
    marks: Fields,
    descriptors: Fields,
}

impl Sample {
    fn of(sample: &Value) -> Result<Self> {
        let attachments = &sample["attachments"];
        let list = |messages: &Value| match resolved(messages, attachments) {
            Value::Array(messages) => messages,
            Value::Null => Vec::new(),
            text => vec![json!({ "role": "user", "content": text })],
        };
        let (input, mut messages) = (list(&sample["input"]), list(&sample["messages"]));
        let is_reply = |message: &&Value| message["role"] == "assistant";
        // Worked examples may come before the question, as earlier turns.
        let examples = input.iter().filter(is_reply).count();
        if messages.iter().filter(is_reply).count() <= examples {
            if messages.is_empty() {
                messages.clone_from(&input);
            }
            messages
                .extend(sample["output"]["choices"][0].get("message").map(|it| resolved(it, attachments)));
        }
        let own_replies = messages.iter().enumerate().filter(|(_, message)| is_reply(message));
        let given = own_replies.map(|(place, _)| place).nth(examples).unwrap_or(messages.len());
        let mut events = sample["events"].as_array().into_iter().flatten();
        let tools = events
            .find(|event| event["event"] == "model")
            .map(|event| resolved(&event["tools"], attachments));
        let transcript = Transcript::of(&messages, &json!({ "tools": tools }), Steps::RepliesAfter(given));
        if transcript.steps.iter().all(|(_, text)| text.is_empty()) {
            match sample["error"]["message"].as_str() {
                Some(cause) => bail!("the sample failed: {}", prmscope_core::text::clip(cause, 200)),
                None => bail!("the model gave no answer"),
            }
        }
        let problem = Former::of_inspect(&input, 0).requests.pop().unwrap_or_default();
        let transcript = transcript.formerly(problem.clone(), Former::of_inspect(&messages, given).replies);
        let mut descriptors = Fields::new();
        descriptors.insert("target".to_owned(), sample["target"].clone());
        // A solver may have put the problem into a template.
        if let Some(request) = transcript.problem.as_deref().filter(|request| *request != problem)
            && transcript.steps.len() == 1
        {
            descriptors.insert("request".to_owned(), request.into());
        }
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
        Ok(Self { id, epoch: sample["epoch"].as_u64().unwrap_or(1), problem, transcript, marks, descriptors })
    }
}

/// Long texts may be stored once, apart from the messages.
fn resolved(value: &Value, attachments: &Value) -> Value {
    match value {
        Value::String(text) => {
            text.strip_prefix("attachment://").and_then(|key| attachments.get(key)).unwrap_or(value).clone()
        }
        Value::Array(items) => items.iter().map(|item| resolved(item, attachments)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, inner)| (key.clone(), resolved(inner, attachments))).collect()
        }
        other => other.clone(),
    }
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
    let has_turns = good.iter().any(|sample| sample.transcript.steps.len() > 1);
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
        let key = if has_turns { "steps" } else { "response" };
        record[key] = sample.transcript.steps_field(!has_turns);
        let (beside, rest) = sample.transcript.rest_field(key);
        record[beside] = rest;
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
