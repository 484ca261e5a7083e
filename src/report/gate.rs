//! `--fail-if 'fpr>0.3'`: a condition on a figure of the JSON report.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::analysis::filter::Comparison;

#[derive(Clone, Debug)]
pub struct Gate {
    written: String,
    key: String,
    comparison: Comparison,
    limit: f64,
}

impl FromStr for Gate {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let split = text
            .char_indices()
            .find_map(|(at, _)| Some((text[..at].trim(), Comparison::split(&text[at..])?)));
        let (key, (comparison, limit)) = split
            .filter(|(key, _)| !key.is_empty())
            .context("expected a figure, a comparison and a number, as in fpr>0.3")?;
        let (limit, scale) =
            limit.trim().strip_suffix('%').map_or((limit.trim(), 1.0), |percent| (percent, 100.0));
        let limit = limit
            .parse()
            .ok()
            .filter(|limit: &f64| limit.is_finite())
            .context("expected a number after the comparison")?;
        ensure!(comparison != Comparison::Contains, "~ does not compare numbers");
        Ok(Self { written: text.to_owned(), key: key.to_lowercase(), comparison, limit: limit / scale })
    }
}

fn numbers(path: &str, value: &Value, found: &mut Vec<(String, f64)>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| numbers(&format!("{path}.{key}"), value, found))
        }
        other => found.extend(other.as_f64().map(|number| (path.to_owned(), number))),
    }
}

impl Gate {
    /// The key is the end of a path in the report, and every figure that it names is checked.
    /// A figure that is absent fails too: a gate must not pass because nothing was measured.
    pub fn check(&self, report: &Value) -> Result<()> {
        let mut figures = Vec::new();
        numbers("", report, &mut figures);
        let is_wanted = |path: &str| !path.starts_with(".comparison") || self.key.starts_with("comparison");
        figures
            .retain(|(path, _)| path.to_lowercase().ends_with(&format!(".{}", self.key)) && is_wanted(path));
        ensure!(
            !figures.is_empty(),
            "--fail-if {}: this report has no figure `{}`; see `report --json`",
            self.written,
            self.key
        );
        match figures.iter().find(|(_, value)| self.comparison.holds(*value, self.limit)) {
            Some((path, value)) => bail!("--fail-if {} tripped: {} is {value}", self.written, &path[1..]),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_trips_on_any_scorer_and_on_an_absent_figure() {
        let report = serde_json::json!({"skipped": 0, "scorers": {"a-1.5": {"steps": {"fpr": 0.2}}, "b": {"steps": {"fpr": 0.4}}}});
        let passes = |gate: &str| gate.parse::<Gate>().unwrap().check(&report).is_ok();
        assert_eq!(
            ["fpr>0.3", "fpr > 40%", "a-1.5.steps.fpr>0.3", "skipped>0", "auroc<0.9"].map(passes),
            [false, true, true, true, false]
        );
        assert!(["fpr", ">1", "fpr>x"].iter().all(|gate| gate.parse::<Gate>().is_err()));
    }
}
