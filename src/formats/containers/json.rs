//! JSON Lines, a JSON array, or objects one after another.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use prmscope_core::text::{encoding, numbers};
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

use crate::{Fields, Location, Record, limits, loose};

/// The text ends too early, as it does while it is still being written.
#[derive(Debug)]
pub enum CutShort {
    Record,
    Array,
}

impl fmt::Display for CutShort {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Record => "the JSON is cut short",
            Self::Array => "the array is never closed, so the file was probably cut short",
        })
    }
}

impl std::error::Error for CutShort {}

/// It is no record by itself, but a jq filter may make one of it.
#[derive(Debug)]
pub struct NotAnObject(pub Value);

impl fmt::Display for NotAnObject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "expected an object, found {}", loose::describe(&self.0))
    }
}

impl std::error::Error for NotAnObject {}

/// A damaged first line must not turn JSON Lines into CSV, so the next few lines count too.
pub(crate) fn looks_like(text: &str) -> bool {
    let mut lines = after_remarks(text).lines().map(str::trim).filter(|line| !line.is_empty());
    lines.next().is_some_and(|first| first.starts_with(['{', '[']))
        || lines.take(4).any(|line| line.starts_with("{\""))
}

/// The objects of a file that starts as a list are its records, however deep in lists they are.
pub(crate) fn records(text: &str, first_line: usize) -> Vec<Record> {
    let text = &*loose::quote_non_finite(text);
    let brackets = if after_remarks(text).starts_with('[') { "[]" } else { "" };
    values_from(text, 0, first_line, brackets)
}

/// As a jq filter gets them, lists too: the items of a file that is one list, or else its values.
pub(crate) fn records_as_written(text: &str) -> Vec<Record> {
    let text = &*loose::quote_non_finite(text);
    let start = after_remarks(text);
    let mut values = Deserializer::from_str(start).into_iter::<IgnoredAny>();
    let has_second_value = matches!((values.next(), values.next()), (Some(Ok(_)), Some(Ok(_))));
    match start.strip_prefix('[') {
        Some(items) if !has_second_value => values_from(text, text.len() - items.len(), 1, "]"),
        Some(_) | None => values_from(text, 0, 1, ""),
    }
}

/// The values from `end` on. The `brackets` between them are those of the list that they are in.
fn values_from(text: &str, mut end: usize, first_line: usize, brackets: &str) -> Vec<Record> {
    let is_array = !brackets.is_empty();
    let between =
        |c: char| c.is_whitespace() || matches!(c, ',' | '\u{FEFF}' | '\x1a') || brackets.contains(c);
    let mut records = Vec::new();
    let (mut start, mut line) = (0, first_line);
    loop {
        let mut rest = text[end..].trim_start_matches(between);
        while after_remarks(rest).len() < rest.len() {
            rest = after_remarks(rest).trim_start_matches(between);
        }
        let next = text.len() - rest.len();
        let line_breaks = memchr::memchr_iter(b'\n', &text.as_bytes()[start..next]).count();
        // Where records share a line, its number would not tell them apart.
        let shares_line = line_breaks == 0 && !records.is_empty();
        (start, line) = (next, line + line_breaks);
        let place = if shares_line { Location::Row(records.len() + 1) } else { Location::Line(line) };
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let Some(value) = values.next() else { break };
        end = if value.is_ok() { start + values.byte_offset() } else { resume_point(text, start) };
        let fields = match value {
            Ok(Value::Object(fields)) => Ok(fields),
            Ok(other) => Err(NotAnObject(other).into()),
            Err(_) => Err(syntax_error(text[start..end].trim_end(), line)),
        };
        records.push(Record { place, fields });
        if records.len() > limits::RECORDS
            || records.len() == limits::HOPELESS_RECORDS + 1 && records.iter().all(is_broken)
        {
            return records;
        }
    }
    if is_array && !text[end..].contains(']') && !records.last().is_some_and(is_broken) {
        let fields = Err(CutShort::Array.into());
        records.push(Record { place: Location::Line(line), fields });
    }
    records
}

fn is_broken(record: &Record) -> bool {
    record.fields.as_ref().is_err_and(|error| !error.is::<NotAnObject>())
}

/// The fields of a file that is one JSON object.
pub(crate) fn object(bytes: Vec<u8>) -> Result<Fields> {
    let mut records = records(&encoding::decode(&bytes)?, 1).into_iter();
    let Some(first) = records.next() else { bail!("the file is empty") };
    let fields = first.fields?;
    ensure!(records.next().is_none(), "it holds more than one object");
    Ok(fields)
}

/// Errors name `file`.
pub(crate) fn object_in(folder: &Path, file: &str) -> Result<Fields> {
    let read = || {
        let (path, most) = (folder.join(file), limits::RECORD_BYTES as u64);
        let facts = path.metadata()?;
        ensure!(facts.is_file(), "it is not a file");
        ensure!(facts.len() <= most, "it is over the limit of {}", numbers::bytes(most));
        object(std::fs::read(path)?)
    };
    read().context(file.to_owned())
}

/// Without the comment lines and Markdown fences at its start.
fn after_remarks(mut text: &str) -> &str {
    while ["#", "//", "```"].iter().any(|mark| text.trim_start().starts_with(mark)) {
        text = text.trim_start().split_once('\n').map_or("", |(_, rest)| rest);
    }
    text.trim_start()
}

/// After a broken record, reading resumes at the next line that could start its sibling.
fn resume_point(text: &str, start: usize) -> usize {
    let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let indent = |line: &str| line.len() - line.trim_start().len();
    let depth = indent(&text[line_start..]);
    let mut lines = text[start..].split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    let is_pretty = first.trim() == "{";
    let belongs = |line: &&str| is_pretty && !(indent(line) <= depth && line.trim_start().starts_with('{'));
    start + first.len() + lines.take_while(belongs).map(str::len).sum::<usize>()
}

fn syntax_error(record: &str, first_line: usize) -> anyhow::Error {
    match serde_json::from_str::<Value>(record) {
        Err(error) if error.is_eof() => CutShort::Record.into(),
        Err(error) => {
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            let cause = if cause.starts_with("recursion limit") {
                "nested more than the limit of 128 deep"
            } else {
                cause
            };
            let line = first_line + error.line().saturating_sub(1);
            let at_line = if line == first_line { String::new() } else { format!("line {line}, ") };
            anyhow!("invalid JSON: {cause} at {at_line}column {}", error.column())
        }
        Ok(_) => anyhow!("invalid JSON"),
    }
}
