//! Records that hold the steps so far in one field, and what follows them in another.

use serde_json::Value;

use super::cut::Cut;
use super::names::{self, Name};
use super::nesting::Nesting;
use super::steps::{self, ENOUGH};
use super::survey::{Column, Leaf};
use super::unfold::Unfold;
use crate::Fields;

const EARLIER: &str = "prefix previous prev prior preceding initial earlier past history context";

impl Nesting<'_, '_> {
    pub fn continued(&self) -> Option<Unfold> {
        let is_text = |column: &Column<'_>| column.shape.leaf == Leaf::Text && !column.path.contains('.');
        let prefix = self.columns().find(|column| {
            let says_steps =
                column.name.has("step solution reasoning") || column.name.has_only("prefix history text");
            is_text(column)
                && column.shape.depth <= 1
                && column.name.has(EARLIER)
                && says_steps
                && !column.name.has(names::ASIDE)
        })?;
        let ranked = steps::ranked(self.survey, None);
        let rest = ranked
            .iter()
            .find(|field| field.column.path != prefix.path)
            .filter(|field| field.merit >= ENOUGH)?;
        // Scores for each of its own steps show that it is the whole chain, and so does a copy of the prefix in it.
        let mut both = prefix
            .beside(rest.column)
            .filter_map(|(start, rest)| start.leaves().first()?.text().zip(rest.text()));
        let goes_on = rest.column.name.says("step")
            || rest.column.name.has("continuation completion response suffix rest next remaining");
        if !goes_on
            || !is_text(rest.column)
            || rest.column.shape.depth > 0
            || rest.agreement > Some(0.5)
            || both.any(|(start, rest)| rest.starts_with(start))
        {
            return None;
        }
        let is_of_step = |column: &&Column<'_>| {
            let is_named = column.name.has(names::LABEL) && column.holds_ratings()
                || column.name.has(names::SCORE) && column.is(0, Leaf::Number);
            rest.column.name.says("step")
                && is_named
                && column.shape.depth == 0
                && !column.path.contains('.')
                && !column.name.has("final answer")
                && !column.name.has(names::QUANTITY)
        };
        let mut of_step: Vec<String> =
            self.columns().filter(is_of_step).map(|column| column.path.clone()).collect();
        of_step.sort();
        Some(Unfold::Continue { prefix: prefix.path.clone(), rest: rest.column.path.clone(), of_step })
    }
}

/// One more step makes a list of `steps`, in which only the last has a value in the fields `of_step`.
pub fn continued(mut fields: Fields, prefix: &str, rest: &str, of_step: &[String]) -> Fields {
    let Some(text) = fields.get(rest).and_then(Value::as_str).map(str::to_owned) else { return fields };
    let earlier = fields.shift_remove(prefix).unwrap_or_default();
    if !Name::new("", rest).says("step") {
        let parts = earlier.as_array().map_or(std::slice::from_ref(&earlier), Vec::as_slice);
        let start = parts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n\n");
        let is_joined =
            start.is_empty() || start.ends_with(char::is_whitespace) || text.starts_with(char::is_whitespace);
        fields[rest] = [start, text].join(if is_joined { "" } else { "\n\n" }).into();
        return fields;
    }
    let mut steps = match earlier {
        Value::Array(steps) => steps,
        Value::String(start) => {
            let cut = Cut::at(if start.trim().contains("\n\n") { "\n\n" } else { "\n" });
            cut.apply(&start).into_iter().map(Value::from).collect()
        }
        _ => Vec::new(),
    };
    for path in of_step {
        if let Some(value) = fields.get_mut(path) {
            *value = std::iter::repeat_n(Value::Null, steps.len()).chain([value.take()]).collect();
        }
    }
    steps.push(text.into());
    fields.shift_remove(rest);
    fields.insert(if fields.contains_key("steps") { "all_steps" } else { "steps" }.to_owned(), steps.into());
    fields
}
