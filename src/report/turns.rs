//! An agent's steps and results as people read them, on a screen or in a report.

use std::borrow::Cow;

use prmscope_core::chain::{Call, calls};
use prmscope_core::text::diff::{self, Diff};
use prmscope_core::text::latex;
use serde::de::IgnoredAny;

const INDENT: &str = "  ";
pub const THOUGHT_TAGS: [&str; 2] = ["<think>", "</think>"];
const FENCE: &str = "```";

/// Any step or problem: its calls as in `search(query: "mill 4")`, its LaTeX readable, and its code as typed.
pub fn readable(text: &str) -> Cow<'_, str> {
    let calls = calls(text);
    if calls.is_empty() {
        return prose(text);
    }
    let (mut shown, mut done) = (String::new(), 0);
    for call in calls {
        shown += &prose(&text[done..call.range.start]);
        shown += &call_shown(&call);
        done = call.range.end;
    }
    (shown + &prose(&text[done..])).into()
}

/// Between the two as they are read, unless that would hide the change.
pub fn changes(old: &str, new: &str) -> Diff {
    let (shown_old, shown_new) = (readable(old), readable(new));
    if shown_old == shown_new { diff::words(old, new) } else { diff::words(&shown_old, &shown_new) }
}

/// Of a step's thought.
pub fn without_tags(thought: &str) -> &str {
    thought.trim_start_matches(THOUGHT_TAGS[0]).trim_end_matches(THOUGHT_TAGS[1]).trim()
}

fn prose(text: &str) -> Cow<'_, str> {
    if !text.contains(FENCE) {
        return latex::readable(text);
    }
    let piece = |(place, piece): (usize, &str)| match place % 2 {
        0 => latex::readable(piece).into_owned(),
        _ => piece.to_owned(),
    };
    Vec::from_iter(text.split(FENCE).enumerate().map(piece)).join(FENCE).into()
}

/// An argument of several lines, which is usually code, keeps them.
fn call_shown(call: &Call) -> String {
    fn lines_of(value: &serde_json::Value) -> Option<&str> {
        value.as_str().filter(|text| text.contains('\n'))
    }
    if !call.arguments.values().any(|value| lines_of(value).is_some()) {
        return call.shown();
    }
    let mut shown = format!("{}(", call.name);
    for (key, value) in &call.arguments {
        shown += &format!("\n{INDENT}{key}:");
        shown += &lines_of(value).map_or_else(|| format!(" {value}"), |text| block(text, 2));
    }
    shown + "\n)"
}

/// Each line on a new one, indented.
fn block(text: &str, depth: usize) -> String {
    text.split('\n').flat_map(|line| ["\n".to_owned(), INDENT.repeat(depth), line.to_owned()]).collect()
}

/// A JSON object or list with an entry on each line, and anything else as it is. Only the spacing and the escapes of
/// strings change, so numbers keep their digits and keys their order.
pub fn laid_out(text: &str) -> Cow<'_, str> {
    let is_json =
        text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok();
    if !is_json {
        return text.into();
    }
    let (mut shown, mut depth, mut rest) = (String::new(), 0, text.trim());
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            '"' => {
                length = string_length(rest);
                shown += &string_shown(&rest[..length], depth);
            }
            '{' | '[' if rest[1..].trim_start().starts_with(['}', ']']) => {
                length = rest.len() - rest[1..].trim_start().len() + 1;
                shown += if first == '{' { "{}" } else { "[]" };
            }
            '{' | '[' | ',' => {
                depth += usize::from(first != ',');
                shown += &format!("{first}{}", block("", depth));
            }
            '}' | ']' => {
                depth -= 1;
                shown += &format!("{}{first}", block("", depth));
            }
            ':' => shown += ": ",
            _ if first.is_whitespace() => {}
            _ => shown.push(first),
        }
        rest = &rest[length..];
    }
    shown.into()
}

/// Of the JSON string that `text` starts with, quotes and all.
fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    let closes = |&byte: &u8| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    };
    text.as_bytes()[1..].iter().position(closes).map_or(text.len(), |end| end + 2)
}

fn string_shown(quoted: &str, depth: usize) -> String {
    match serde_json::from_str::<String>(quoted) {
        Ok(text) if text.contains('\n') => format!("\"{}\"", block(&text, depth + 1)),
        // Without the escapes that stand for letters.
        Ok(text) => serde_json::Value::from(text).to_string(),
        Err(_) => quoted.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_laid_out_with_its_numbers_and_its_code_as_typed() {
        let result = r#"{"id":12345678901234567890123,"a\"{,":[1.50, {} ],"caf\u00e9":"if x:\n  y\\"}"#;
        let expected = "{\n  \"id\": 12345678901234567890123,\n  \"a\\\"{,\": [\n    1.50,\n    {}\n  ],\n  \"café\": \"\n    if x:\n      y\\\"\n}";
        assert_eq!(laid_out(result), expected);
        for other in ["[not json]", "def f():\n    return {1: 2}", "{\"cut\": "] {
            assert_eq!(laid_out(other), other);
        }
    }

    #[test]
    fn calls_read_as_calls_and_only_prose_loses_its_latex() {
        let step = "So \\(a \\times b\\).\nsearch({\"query\": \"$a \\\\times b$\"})";
        assert_eq!(readable(step), "So a × b.\nsearch(query: \"$a \\\\times b$\")");
        assert_eq!(readable(r#"run({"code": "a\n b", "n": 1})"#), "run(\n  code:\n    a\n     b\n  n: 1\n)");
        assert_eq!(readable("```\necho $a \\times b$\n```"), "```\necho $a \\times b$\n```");
    }
}
