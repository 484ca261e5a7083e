//! Records that hold the steps so far in one field, and what follows them in another.

use serde_json::Value;

use super::cut::Cut;
use crate::Fields;

/// Where `rest` is one more step, that makes a list of `steps`, in which only the last has a value in the fields
/// `of_step`. Without those, `rest` is the rest of one text.
pub fn continued(mut fields: Fields, prefix: &str, rest: &str, of_step: Option<&[String]>) -> Fields {
    let Some(text) = fields.get(rest).and_then(Value::as_str).map(str::to_owned) else { return fields };
    let earlier = fields.shift_remove(prefix).unwrap_or_default();
    let Some(of_step) = of_step else {
        let parts = earlier.as_array().map_or(std::slice::from_ref(&earlier), Vec::as_slice);
        let start = parts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n\n");
        let is_joined =
            start.is_empty() || start.ends_with(char::is_whitespace) || text.starts_with(char::is_whitespace);
        fields[rest] = [start, text].join(if is_joined { "" } else { "\n\n" }).into();
        return fields;
    };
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
