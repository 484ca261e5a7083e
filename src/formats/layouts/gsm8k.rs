//! GSM8K: a question, and a correct solution with one step a line and the answer after `####`.

use anyhow::{Context, Result, ensure};

use crate::chain::{Chain, FirstError, labels_for};
use crate::formats::{Fields, loose};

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
    Ok(Chain { id, problem, steps, labels, correct: Some(true), fields: fields.into(), ..Chain::default() })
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
