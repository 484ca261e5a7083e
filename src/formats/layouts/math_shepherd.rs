//! Math-Shepherd: `input` has a tag after each step, and `label` is the same text with + or - in the tags' places.

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::Chain;
use serde_json::Value;

use crate::{Fields, loose};

pub const TAG: &str = "ки";

pub(super) const ROLES: &[(&str, &str)] = &[("problem", "input"), ("steps", "input"), ("labels", "label")];

pub(super) fn fits(record: &Fields) -> bool {
    let text = |key| record.get(key).and_then(Value::as_str);
    // A `label` such as "correct" or "+" is not the marked copy.
    let is_copy = |input: &str, marked: &str| marked.len() * 2 > input.len();
    text("input")
        .zip(text("label"))
        .is_some_and(|(input, marked)| input.contains(TAG) && is_copy(input, marked))
}

pub(super) fn chain(mut fields: Fields, index: usize) -> Result<Chain> {
    let id = loose::take(&mut fields, "id", loose::text)?.unwrap_or_else(|| index.to_string());
    let (input, marked) = (
        loose::require(&mut fields, "input", loose::text)?,
        loose::require(&mut fields, "label", loose::text)?,
    );
    let (mut steps, mut labels, mut step) = (Vec::new(), Vec::new(), String::new());
    let mut rest = marked.as_str();
    for piece in input.split_inclusive(TAG).filter_map(|piece| piece.strip_suffix(TAG)) {
        let place = steps.len() + 1;
        rest = rest
            .strip_prefix(piece)
            .with_context(|| format!("`label` departs from `input` in step {place}"))?;
        step += piece;
        // The same letters within a word are no tag.
        if let Some(after) = rest.strip_prefix(TAG) {
            (step, rest) = (step + TAG, after);
            continue;
        }
        labels.push(Some(rest.starts_with('+')));
        rest = rest
            .strip_prefix(['+', '-'])
            .with_context(|| format!("`label` has neither + nor - after step {place}"))?;
        steps.push(std::mem::take(&mut step));
    }
    ensure!(!steps.is_empty(), "`input` has no `{TAG}` tag");
    let (first, start) = first_step(&steps);
    labels.drain(..first);
    let mut problem: String = steps.drain(..first).map(|piece| piece + TAG).collect();
    problem.extend(steps[0].drain(..start));
    let steps = steps.iter().map(|step| step.trim().to_owned()).collect();
    Ok(Chain {
        id,
        problem: problem.trim().to_owned().into(),
        steps,
        labels,
        fields: fields.into(),
        ..Chain::default()
    })
}

/// The piece in which the solution starts, and where in it. Any piece before that ends at a stray tag in the problem.
fn first_step(pieces: &[String]) -> (usize, usize) {
    for (number, piece) in pieces.iter().enumerate() {
        let find = |heading: &str| piece.find(heading).or_else(|| piece.find(&heading.to_lowercase()));
        if let Some(start) = find("Step 1:") {
            return (number, start);
        }
        if find("Step 2:").is_some() {
            break;
        }
    }
    // With no heading, the problem ends with its question.
    (0, pieces[0].rfind('?').map_or(0, |mark| mark + 1))
}
