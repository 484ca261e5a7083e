//! pyribs spreads a field of fixed length over the columns `scores_0`, `scores_1` and so on.

use serde_json::Value;

use crate::roles::Role;
use crate::{Fields, loose};

/// The fields that hold something for each step. `solution` is the genome.
pub fn among(columns: &[&str]) -> Vec<String> {
    let is_by_step = |name: &&str| {
        let role = Role::of(name).or_else(|| Role::of(name.rsplit('_').next()?));
        matches!(role, Some(Role::Steps | Role::Scores | Role::Labels))
            && *name != "solution"
            && !columns.contains(name)
    };
    columns
        .iter()
        .filter_map(|column| column.strip_suffix("_0"))
        .filter(is_by_step)
        .map(str::to_owned)
        .collect()
}

/// Makes a list of each of `names`, without the padding after a short chain's last step.
pub fn gather(fields: &mut Fields, names: &[String]) {
    let mut lists: Vec<(&String, Vec<Value>)> = Vec::new();
    for name in names {
        lists.push((name, (0..).map_while(|step| fields.shift_remove(&format!("{name}_{step}"))).collect()));
    }
    let filled =
        |list: &[Value]| list.iter().rposition(|value| !loose::is_absent(value)).map_or(0, |last| last + 1);
    let is_text = |name: &str| Role::of(name.rsplit('_').next().unwrap_or(name)) == Some(Role::Steps);
    let of_text = lists.iter().find(|(name, _)| is_text(name)).map(|(_, texts)| filled(texts));
    let steps = of_text.or_else(|| lists.iter().map(|(_, list)| filled(list)).max()).unwrap_or(0);
    for (name, mut list) in lists {
        // Numbers are padded with NaN, 0 or -1.
        let is_padding = |value: &Value| {
            loose::is_absent(value) || value == false || matches!(value.as_f64(), Some(0.0 | -1.0))
        };
        if list.iter().skip(steps).all(is_padding) {
            list.truncate(steps);
        }
        if is_text(name) {
            list = list.into_iter().map(|text| loose::text(text).unwrap_or_default().into()).collect();
        }
        fields.insert(name.clone(), list.into());
    }
}
