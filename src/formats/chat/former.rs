//! What release 0.2 read of a chat. Its verdicts and edits are stored under a hash of that text.

use serde_json::Value;

use super::decoded;
use super::messages::{self, Party, ROLE_KEYS};

/// What the user said, and what anybody but the user, the system and the tools did.
#[derive(Default)]
pub struct Former {
    pub requests: Vec<String>,
    /// Each with the place of its message.
    pub replies: Vec<(usize, String)>,
}

impl Former {
    pub fn of_messages(messages: &[Value]) -> Self {
        let mut former = Self::default();
        for (place, message) in messages.iter().enumerate() {
            let role = ROLE_KEYS.iter().find_map(|key| message[key].as_str()).unwrap_or_default();
            let content = ["content", "value", "text", "prompt"].iter().find_map(|key| message.get(key));
            let mut text = content.map(text_of).unwrap_or_default();
            if message["tool_calls"].as_array().is_some_and(|calls| !calls.is_empty()) {
                text = format!("{text}\n{}", message["tool_calls"]).trim_start().to_owned();
            }
            match role.to_lowercase().as_str() {
                "user" | "human" => former.requests.push(text),
                "system" | "developer" | "tool" | "function" | "observation" | "environment" => {}
                _ => former.replies.push((place, text)),
            }
        }
        former
    }

    /// Of the messages of an Inspect log, but for so many at the start.
    pub fn of_inspect(messages: &[Value], given: usize) -> Self {
        let said = |role: &'static str| {
            let own = messages.iter().enumerate().skip(given).filter(move |(_, it)| it["role"] == role);
            own.map(|(place, it)| (place, text_of_inspect(it))).filter(|(_, text)| !text.is_empty())
        };
        Self { requests: said("user").map(|(_, text)| text).collect(), replies: said("assistant").collect() }
    }
}

/// For each of so many `pieces` of a text, which of its `steps` that is, now that only its start is read otherwise.
pub(super) fn aligned_at_end(pieces: usize, steps: usize) -> Vec<usize> {
    (0..pieces).map(|piece| (piece + steps).saturating_sub(pieces)).collect()
}

/// For each piece of a decoded rollout, in which of its `replies` it begins, or in the results of which.
pub(super) fn replies_of_pieces(pieces: &[String], replies: usize) -> Vec<usize> {
    let opens_reply = |line: &&str| *line == "assistant" || line.ends_with(">assistant");
    let (mut reply, mut places) = (replies.saturating_sub(1), vec![0; pieces.len()]);
    for (place, piece) in places.iter_mut().zip(pieces).rev() {
        *place = reply.saturating_sub(piece.lines().skip(1).filter(opens_reply).count());
        reply = reply.saturating_sub(piece.lines().filter(opens_reply).count());
    }
    places
}

fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().map(text_of).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
        }
        Value::Object(part) => ["text", "reasoning", "thinking"]
            .iter()
            .find_map(|key| part.get(*key))
            .map(text_of)
            .unwrap_or_default(),
        Value::Null => String::new(),
        Value::Bool(_) | Value::Number(_) => content.to_string(),
    }
}

fn text_of_inspect(message: &Value) -> String {
    let content = &message["content"];
    let mut paragraphs = Vec::new();
    for part in content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice) {
        let reasoning = if part["redacted"] == true { &part["summary"] } else { &part["reasoning"] };
        paragraphs
            .extend([part, &part["text"], reasoning].into_iter().find_map(Value::as_str).map(str::to_owned));
    }
    for call in message["tool_calls"].as_array().into_iter().flatten() {
        paragraphs.push(format!("{}({})", call["function"].as_str().unwrap_or("tool"), call["arguments"]));
    }
    paragraphs.retain(|text| !text.trim().is_empty());
    paragraphs.join("\n\n")
}

/// A step that 0.2 stored, with its list of calls written as calls are now.
pub fn step_as_now(step: &str) -> String {
    let start = step.rfind("\n[{").map_or(0, |line_feed| line_feed + 1);
    let mut values = serde_json::Deserializer::from_str(&step[start..]).into_iter::<Vec<Value>>();
    let calls = values.next().and_then(Result::ok).unwrap_or_default();
    let is_call = |call: &Value| call.get("function").or(call.get("arguments")).is_some();
    if calls.is_empty() || !calls.iter().all(is_call) {
        return step.to_owned();
    }
    let (before, after) =
        (&step[..start.saturating_sub(1)], step[start + values.byte_offset()..].trim_start());
    let message = serde_json::json!({ "role": "assistant", "content": before, "tool_calls": calls });
    let now: String = messages::read(&[message]).into_iter().map(|said| said.text).collect();
    if after.is_empty() { now } else { format!("{now}\n{after}") }
}

/// A problem that 0.2 stored, without the rest of the chat that it may be.
pub fn problem_as_now(problem: &str) -> String {
    let turns = decoded::prompt(problem).map(|(messages, _)| messages::read(&messages)).unwrap_or_default();
    turns
        .into_iter()
        .rfind(|said| said.party == Party::User)
        .map_or_else(|| problem.to_owned(), |said| said.text)
}
