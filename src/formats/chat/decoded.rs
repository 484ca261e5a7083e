//! A chat as verl and TRL log it: decoded without its special tokens, so that each role is left as a line of its own.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::messages::written_call;

const ROLES: [&str; 4] = ["system", "user", "assistant", "tool"];
/// Hermes' and Qwen's templates.
static CALL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?s)\s*<tool_call>(.*?)</tool_call>").ok());
const RESULT: (&str, &str) = ("<tool_response>", "</tool_response>");
/// Llama 2's and Mistral's marks are plain text, so decoding leaves them.
const INSTRUCTION: (&str, &str) = ("[INST]", "[/INST]");

fn instruction(text: &str) -> Option<&str> {
    text.trim_start_matches("<s>").trim_start_matches(' ').strip_prefix(INSTRUCTION.0)
}

/// Its first line is the role that opens a chat.
pub fn may_be_decoded(text: &str) -> bool {
    let opens = |role| text.strip_prefix(role).is_some_and(|rest| rest.is_empty() || rest.starts_with('\n'));
    opens("system") || opens("user") || instruction(text).is_some()
}

/// The messages of a prompt, and the start of the reply that its template wrote. `None` for any other text.
pub fn prompt(text: &str) -> Option<(Vec<Value>, &str)> {
    if !may_be_decoded(text) {
        return None;
    }
    if let Some(rest) = instruction(text) {
        let request = rest.trim_end().strip_suffix(INSTRUCTION.1).filter(|it| !it.contains(INSTRUCTION.1))?;
        return Some((vec![json!({ "role": "user", "content": request.trim() })], ""));
    }
    let mut turns = split(text, |_| true);
    let (_, begun) = turns.pop_if(|(role, begun)| *role == "assistant" && begun.len() < 32)?;
    Some((turns.into_iter().flat_map(messages).collect(), begun))
}

/// The prompt and the reply of a text that was decoded as one.
pub fn echoed(text: &str) -> Option<(&str, &str)> {
    let reply = if instruction(text).is_some() { INSTRUCTION.1 } else { "\nassistant\n" };
    let start = Some(text).filter(|text| may_be_decoded(text))?.find(reply)?;
    Some(text.split_at(start + reply.len()))
}

/// The messages of a rollout that got results from tools. `None` for one that is a single reply.
pub fn rollout(begun: &str, text: &str) -> Option<Vec<Value>> {
    let has = |tag: &str| memchr::memmem::find(text.as_bytes(), tag.as_bytes()).is_some();
    if !has(RESULT.0) && !has("</tool_call>") {
        return None;
    }
    // The token that ends a turn leaves nothing, so a role may follow a tag on its line.
    let mut text = format!("assistant\n{begun}{text}");
    for (tag, role) in [("</tool_call>", "user"), ("</tool_call>", "tool"), (RESULT.1, "assistant")] {
        text = text.replace(&format!("{tag}{role}\n"), &format!("{tag}\n{role}\n"));
    }
    // Within a result, a line that is a role's name is the tool's text.
    let turns = split(&text, |before| before.matches(RESULT.0).count() <= before.matches(RESULT.1).count());
    Some(turns.into_iter().flat_map(messages).collect())
}

/// Each role with its text. `may_start` is given the turn so far.
fn split(text: &str, may_start: impl Fn(&str) -> bool) -> Vec<(&str, &str)> {
    let (mut turns, mut role, mut start, mut end) = (Vec::new(), None, 0, 0);
    for line in text.split_inclusive('\n') {
        let name = line.trim_end_matches('\n');
        if ROLES.contains(&name) && may_start(&text[start..end]) {
            turns.extend(role.replace(name).map(|role| (role, text[start..end].trim_end_matches('\n'))));
            start = end + line.len();
        }
        end += line.len();
    }
    turns.extend(role.map(|role| (role, &text[start..])));
    turns
}

fn messages((role, text): (&str, &str)) -> Vec<Value> {
    if role == "assistant" {
        return vec![json!({ "role": role, "content": with_plain_calls(text) })];
    }
    let Some((before, rest)) = text.split_once(RESULT.0).filter(|_| role != "system") else {
        return vec![json!({ "role": role, "content": text })];
    };
    let mut all = Vec::new();
    let mut add = |role: &str, text: &str| all.push(json!({ "role": role, "content": text.trim() }));
    let others = |text: &str| !text.trim().is_empty();
    if others(before) {
        add(role, before);
    }
    for piece in rest.split(RESULT.0) {
        let (result, after) = piece.split_once(RESULT.1).unwrap_or((piece, ""));
        add("tool", result);
        if others(after) {
            add(role, after);
        }
    }
    all
}

/// A call that is not well formed stays as the model wrote it.
fn with_plain_calls(text: &str) -> String {
    let Some(pattern) = &*CALL else { return text.to_owned() };
    let plain = pattern.replace_all(text, |found: &regex::Captures<'_>| {
        let call: Value = serde_json::from_str(&found[1]).unwrap_or_default();
        match call["name"].as_str() {
            Some(name) => format!("\n{}", written_call(name, &call["arguments"])),
            None => found[0].to_owned(),
        }
    });
    plain.trim_start_matches('\n').to_owned()
}
