//! The lines that a plug-in reads and writes.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::chain::{ChainText, Missing, Score, StoredTrajectory};
use prmscope_core::text::numbers::counted;
use prmscope_core::text::one_line;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const NOT_FINITE: &str = "NaN";

pub fn request(id: u64, text: ChainText<'_>) -> String {
    #[derive(Serialize)]
    struct Request<'a> {
        id: u64,
        problem: &'a str,
        steps: &'a [String],
        #[serde(flatten)]
        trajectory: StoredTrajectory,
    }
    let mut trajectory = text.owned().trajectory.stored(text.steps.len());
    // Either would tell the plug-in what it is asked to find out.
    for observation in trajectory.observations.iter_mut().flatten().flatten() {
        (observation.is_stale, observation.label) = (false, None);
    }
    json!(Request { id, problem: text.problem, steps: text.steps, trajectory }).to_string() + "\n"
}

pub struct Reply {
    pub id: u64,
    fields: Value,
}

pub enum Answer {
    Scores {
        scores: Vec<Score>,
        reasons: Option<String>,
    },
    /// Why the plug-in could not score this chain.
    Error(String),
}

impl Reply {
    pub fn parse(line: &str) -> Result<Self> {
        let parsed = serde_json::from_str(line).or_else(|_| serde_json::from_str(&with_quoted_nans(line)));
        let fields: Value = parsed.unwrap_or_default();
        match fields["id"].as_u64() {
            Some(id) => Ok(Self { id, fields }),
            None if fields.is_object() => {
                bail!("wrote a reply without its request's `id`: {}", one_line(line, 200))
            }
            None => bail!(
                "wrote something other than a reply (logs belong on standard error): {}",
                one_line(line, 200)
            ),
        }
    }

    /// Its `reasons` as one text, with a line for each step that has one.
    fn reasons(&self, steps: usize) -> Result<Option<String>> {
        let stated = Option::<Vec<Option<String>>>::deserialize(&self.fields["reasons"]);
        let Some(reasons) = stated.ok().context("gave `reasons` that are no list of texts")? else {
            return Ok(None);
        };
        ensure!(
            reasons.len() == steps,
            "gave {} for {}",
            counted(reasons.len(), "reason"),
            counted(steps, "step")
        );
        let mut lines = Vec::new();
        for (number, reason) in (1..).zip(reasons) {
            if let Some(reason) = reason.filter(|reason| !reason.trim().is_empty()) {
                lines.push(format!("Step {number}: {reason}"));
            }
        }
        Ok(Some(lines.join("\n")).filter(|text| !text.is_empty()))
    }

    pub fn answer(&self, steps: usize) -> Result<Answer> {
        match &self.fields["error"] {
            Value::Null => {}
            Value::String(error) => return Ok(Answer::Error(error.clone())),
            error => return Ok(Answer::Error(error.to_string())),
        }
        let Some(stated) = self.fields["scores"].as_array() else {
            bail!(
                "gave neither a list of `scores` nor an `error`: {}",
                one_line(&self.fields.to_string(), 200)
            );
        };
        ensure!(
            stated.len() == steps,
            "gave {} for {}",
            counted(stated.len(), "score"),
            counted(steps, "step")
        );
        let mut scores = Vec::with_capacity(steps);
        for value in stated {
            scores.push(match value.as_f64() {
                Some(number) => Missing::unless_finite(number),
                None if value.is_null() => Err(Missing::Failed),
                None if value == NOT_FINITE => Err(Missing::NotFinite),
                None => bail!("gave a score that is no number: {}", one_line(&value.to_string(), 200)),
            });
        }
        Ok(Answer::Scores { scores, reasons: self.reasons(steps)? })
    }
}

/// Python's `json` writes `NaN` and `Infinity`, which are not JSON.
fn with_quoted_nans(line: &str) -> String {
    static TEXT_OR_NAN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")|NaN|-?Infinity"#).ok());
    let Some(pattern) = &*TEXT_OR_NAN else { return line.to_owned() };
    let quoted = |found: &Captures<'_>| match found.get(1) {
        Some(text) => text.as_str().to_owned(),
        None => format!("\"{NOT_FINITE}\""),
    };
    pattern.replace_all(line, quoted).into_owned()
}
