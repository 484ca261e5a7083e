//! The calls of tools in a step's text. Each has a line of its own, as in `search({"query": "mill 4"})`.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Deserializer, Map, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub name: String,
    pub arguments: Map<String, Value>,
    /// Its bytes in the step that it was found in.
    pub range: Range<usize>,
}

impl Call {
    pub fn new(name: &str, arguments: Map<String, Value>) -> Self {
        Self { name: name.to_owned(), arguments, range: 0..0 }
    }

    /// The same tool and arguments, in whatever order and place.
    pub fn is_same(&self, other: &Self) -> bool {
        self.name == other.name && self.arguments == other.arguments
    }

    /// As it stands in a step.
    pub fn written(&self) -> String {
        format!("{}({})", self.name, spaced_object(&self.arguments))
    }

    /// As people read it: `search(query: "mill 4")`.
    pub fn shown(&self) -> String {
        let arguments = self.arguments.iter().map(|(key, value)| format!("{key}: {}", spaced(value)));
        format!("{}({})", self.name, listed(arguments))
    }

    /// The step that it was found in, with the call as it is now.
    pub fn replaced_in(&self, step: &str) -> String {
        [&step[..self.range.start], &self.written(), &step[self.range.end..]].concat()
    }

    /// The one that fills a line from `start` on. Its arguments may run over several lines.
    fn at(step: &str, start: usize) -> Option<Self> {
        let text = &step[start..];
        let name = &text[..text.find(|c: char| !c.is_alphanumeric() && !"_-.:/".contains(c))?];
        let inside = text[name.len()..].strip_prefix('(').filter(|_| !name.is_empty())?;
        let mut values = Deserializer::from_str(inside).into_iter::<Map<String, Value>>();
        let arguments = values.next()?.ok()?;
        let after = inside[values.byte_offset()..].trim_start().strip_prefix(')')?;
        let ends_line = after.lines().next().is_none_or(|rest| rest.trim().is_empty());
        ends_line.then(|| Self { name: name.to_owned(), arguments, range: start..step.len() - after.len() })
    }
}

/// In the order in which the step makes them.
pub fn calls(step: &str) -> Vec<Call> {
    let (mut found, mut start) = (Vec::<Call>::new(), 0);
    for line in step.split_inclusive('\n') {
        if found.last().is_none_or(|last| last.range.end <= start) {
            found.extend(Call::at(step, start));
        }
        start += line.len();
    }
    found
}

/// The step with each call as people read it.
pub fn with_calls_shown(step: &str) -> Cow<'_, str> {
    let (mut shown, mut done) = (String::new(), 0);
    for call in calls(step) {
        shown.extend([&step[done..call.range.start], &call.shown()]);
        done = call.range.end;
    }
    if done == 0 { step.into() } else { (shown + &step[done..]).into() }
}

/// JSON with a space after each comma and colon, as models write it.
fn spaced(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", listed(items.iter().map(spaced))),
        Value::Object(entries) => spaced_object(entries),
        plain => plain.to_string(),
    }
}

fn spaced_object(entries: &Map<String, Value>) -> String {
    let entry = |(key, value): (&String, &Value)| format!("{}: {}", Value::from(key.as_str()), spaced(value));
    format!("{{{}}}", listed(entries.iter().map(entry)))
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_found_shown_and_written_back() {
        let step =
            "I will look.\nsearch({\"query\": \"mill 4\"})\nmap.get({\n \"at\":[1,{\"é\":\")\"}]\n}) \nDone.";
        assert_eq!(
            with_calls_shown(step),
            "I will look.\nsearch(query: \"mill 4\")\nmap.get(at: [1, {\"é\": \")\"}]) \nDone."
        );
        let mut call = calls(step).remove(0);
        assert_eq!(call.replaced_in(step), step);
        call.arguments["query"] = "mill 5".into();
        assert_eq!(call.replaced_in(step), step.replace('4', "5"));
    }

    #[test]
    fn prose_and_sums_hold_no_call() {
        for step in ["f(3)", "f({1, 2})", "So f({})", "f({}) = 0", "({})", "f({\"a\": 1}", "f(", "", "é"] {
            assert_eq!(calls(step), [], "{step}");
        }
    }
}
