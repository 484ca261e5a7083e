//! Records that hold the steps so far in one field, and what follows them in another.

use serde_json::Value;

use super::cut::Cut;
use super::unfold::{at, put};
use crate::{Fields, chat};

/// What follows the prefix is one more step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NextStep {
    /// The fields that speak of that step alone.
    pub fields: Vec<String>,
    /// Of a prefix that is one text.
    pub cut: Cut,
    /// What the prefix says where no step came before.
    pub placeholder: Option<String>,
}

/// With a `next` step this makes a list of `steps`. Without, `rest` is the rest of one text.
pub fn continued(mut fields: Fields, prefix: &str, rest: &str, next: Option<&NextStep>) -> Fields {
    let Some(text) = fields.get(rest).and_then(Value::as_str).map(str::to_owned) else { return fields };
    let earlier = fields.shift_remove(prefix).unwrap_or_default();
    let Some(next) = next else {
        let parts = earlier.as_array().map_or(std::slice::from_ref(&earlier), Vec::as_slice);
        let start = parts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n\n");
        let is_joined =
            start.is_empty() || start.ends_with(char::is_whitespace) || text.starts_with(char::is_whitespace);
        fields[rest] = [start, text].join(if is_joined { "" } else { "\n\n" }).into();
        return fields;
    };
    let mut steps = match earlier {
        Value::Array(steps) => steps,
        Value::String(start) if next.placeholder.as_ref() != Some(&start) => {
            next.cut.apply(&start).into_iter().map(Value::from).collect()
        }
        _ => Vec::new(),
    };
    for path in &next.fields {
        if let Some(value) = fields.get_mut(path) {
            *value = std::iter::repeat_n(Value::Null, steps.len()).chain([value.take()]).collect();
        }
    }
    steps.push(text.into());
    fields.shift_remove(rest);
    fields.insert(if fields.contains_key("steps") { "all_steps" } else { "steps" }.to_owned(), steps.into());
    fields
}

/// The rest of a text whose first lines are the problem, if there is any.
pub fn after_echo<'t>(text: &'t str, problem: &str) -> Option<&'t str> {
    let rest = text.trim().strip_prefix(problem.trim())?.trim_start_matches(' ');
    rest.starts_with(['\r', '\n']).then(|| rest.trim_start())
}

pub fn without_echo(mut fields: Fields, path: &str, problem: &str) -> Fields {
    let text_at = |path: &str| at(&fields, path).and_then(Value::as_str);
    if let Some(whole) = text_at(path)
        && let Some(own) = text_at(problem).and_then(|problem| after_echo(whole, problem))
    {
        let (own, rest) = (own.into(), chat::rest_of_shortened(path, whole));
        put(&mut fields, path, own);
        fields.extend([rest]);
    }
    fields
}
