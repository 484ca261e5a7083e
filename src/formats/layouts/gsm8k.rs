//! GSM8K: a question, and a correct solution with one step a line and the answer after `####`.

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::{Chain, FirstError, labels_for};
use serde_json::Value;

use crate::{Fields, loose};

pub(super) const ROLES: &[(&str, &str)] = &[("problem", "question"), ("steps", "answer")];

/// Results on GSM8K often keep its two fields. There `answer` is the reference, and not the chain.
pub(super) fn fits(record: &Fields) -> bool {
    const OF_AN_ATTEMPT: [&str; 10] = [
        "correct",
        "score",
        "reward",
        "label",
        "pred",
        "response",
        "output",
        "completion",
        "solution",
        "step",
    ];
    let only_describes = |(key, value): (&String, &Value)| {
        let is_brief = match value {
            Value::Array(_) | Value::Object(_) => false,
            Value::String(text) => text.len() < 80 && !text.contains('\n'),
            _ => true,
        };
        let key = key.to_lowercase();
        is_brief && !OF_AN_ATTEMPT.iter().any(|word| key.contains(word))
    };
    record.get("question").is_some_and(Value::is_string)
        && record.get("answer").and_then(Value::as_str).is_some_and(|answer| answer.contains("####"))
        && record.iter().filter(|(key, _)| *key != "question" && *key != "answer").all(only_describes)
}

pub(super) fn chain(mut fields: Fields, index: usize) -> Result<Chain> {
    let id = loose::take(&mut fields, "id", loose::text)?.unwrap_or_else(|| index.to_string());
    let problem = loose::require(&mut fields, "question", loose::text)?;
    let solution = loose::require(&mut fields, "answer", loose::text)?;
    let (working, answer) =
        solution.rsplit_once("####").context("`answer` has no `####` line, as GSM8K's do")?;
    let lines = working.lines().map(without_notes);
    let steps: Vec<String> = lines.filter(|step| !step.is_empty()).collect();
    ensure!(!steps.is_empty(), "`answer` has no steps before its `####` line");
    fields.insert("answer".to_owned(), answer.trim().into());
    let labels = labels_for(FirstError::None, steps.len());
    Ok(Chain {
        id,
        problem: problem.into(),
        steps: steps.into(),
        labels,
        correct: Some(true),
        fields: fields.into(),
        ..Chain::default()
    })
}

/// `<<2+3=5>>` told a calculator what to do. It is markup, not part of what the solver wrote.
fn without_notes(mut line: &str) -> String {
    let mut step = String::new();
    while let Some((before, (_, after))) =
        line.split_once("<<").and_then(|(a, b)| Some((a, b.split_once(">>")?)))
    {
        step.push_str(before);
        line = after;
    }
    (step + line).trim().to_owned()
}
