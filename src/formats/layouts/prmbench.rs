//! PRMBench: rows of a correct original and a modified child.

use anyhow::Result;
use prmscope_core::chain::{Chain, Check, Edit, FirstError, Intent, labels_for};

use super::Converted;
use crate::{Fields, loose};

pub const NAME: &str = "PRMBench";
pub(super) const ROLES: &[(&str, &str)] = &[
    ("id", "idx"),
    ("problem", "modified_question"),
    ("steps", "modified_process"),
    ("labels", "error_steps"),
];

pub(super) fn fits(record: &Fields) -> bool {
    record.contains_key("original_process") && record.contains_key("modified_process")
}

/// Steps are counted from 1. As in PRMBench's evaluator, an index outside them is ignored.
pub(super) fn labels(errors: &[i64], steps: usize) -> (Vec<Option<bool>>, Option<String>) {
    let outside = errors.iter().find(|error| !(1..=steps as i64).contains(error));
    let warning =
        outside.map(|error| format!("error step {error} is outside the {steps} steps, and was ignored"));
    ((1..=steps as i64).map(|step| Some(!errors.contains(&step))).collect(), warning)
}

pub(super) fn pair(mut fields: Fields, index: usize) -> Result<Converted> {
    let idx = loose::take(&mut fields, "idx", loose::text)?.unwrap_or_else(|| index.to_string());
    let class = loose::require(&mut fields, "classification", loose::text)?.trim().to_lowercase();
    let mut text = |question: &str, process: &str| -> Result<Chain> {
        let (problem, steps) = (
            loose::require(&mut fields, question, loose::text)?,
            loose::require(&mut fields, process, loose::list(loose::text))?,
        );
        anyhow::ensure!(!steps.is_empty(), "`{process}` has no steps");
        Ok(Chain { problem: problem.into(), steps: steps.into(), ..Chain::default() })
    };
    let (original, modified) =
        (text("original_question", "original_process")?, text("modified_question", "modified_process")?);
    let errors = loose::take(&mut fields, "error_steps", loose::list(loose::integer))?.unwrap_or_default();
    let (labels, warning) = labels(&errors, modified.steps.len());
    if warning.is_some() {
        // The evaluator does count such an index, if a model gives more verdicts than there are steps.
        fields.insert("error_steps".to_owned(), errors.into());
    }
    let parent = Chain {
        id: format!("correct_{idx}"),
        labels: labels_for(FirstError::None, original.steps.len()),
        ..original
    };
    let intent = if class == "multi_solutions" { Intent::Preserve } else { Intent::Break };
    let edit = Some(Box::new(Edit::new(&parent.id, &class, Some(intent), Check::Unverified)));
    let id = format!("{class}_{idx}");
    fields.extend([("idx".to_owned(), idx.into()), ("classification".to_owned(), class.into())]);
    Ok(Converted {
        chains: vec![parent, Chain { id, labels, edit, fields: fields.into(), ..modified }],
        warning,
    })
}
