//! PRM800K: the chain along the chosen completions, and every other completion as a sibling that ends there.
//! Phase 2 chooses nothing at the first error, so there the chain is the solution that was put up for rating.

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::chain::Chain;
use serde_json::Value;

use crate::{Fields, limits, loose};

pub(super) const ROLES: &[(&str, &str)] = &[
    ("problem", "question.problem"),
    ("steps", "label.steps[].completions[].text"),
    ("labels", "label.steps[].completions[].rating"),
];

pub(super) fn fits(record: &Fields) -> bool {
    let inner = |outer, key| record.get(outer).and_then(|value| value.get(key));
    inner("question", "problem").is_some() && inner("label", "steps").is_some_and(Value::is_array)
}

/// Its text, and its label if it is rated +1 or -1.
fn completion(value: Value) -> Result<(String, Option<bool>)> {
    if let Value::String(text) = value {
        return Ok((text, None));
    }
    let mut fields = loose::object(value)?;
    let label = match loose::take(&mut fields, "rating", loose::optional(loose::integer))?.flatten() {
        None | Some(0) => None,
        Some(rating @ (1 | -1)) => Some(rating == 1),
        Some(other) => bail!("`rating` is {other}, but must be 1, 0, -1 or null"),
    };
    Ok((loose::require(&mut fields, "text", loose::text)?, label))
}

pub(super) fn chains(mut fields: Fields, index: usize) -> Result<Vec<Chain>> {
    let id = loose::take(&mut fields, "id", loose::text)?.unwrap_or_else(|| index.to_string());
    let (mut question, mut label) = (
        loose::require(&mut fields, "question", loose::object)?,
        loose::require(&mut fields, "label", loose::object)?,
    );
    let problem = loose::require(&mut question, "problem", loose::text).context("`question`")?;
    let rated_steps = loose::require(&mut label, "steps", loose::list(loose::object)).context("`label`")?;
    let mut solution = loose::take(&mut question, "pre_generated_steps", loose::list(loose::text))
        .context("`question`")?
        .unwrap_or_default()
        .into_iter();
    fields.extend(question.into_iter().chain(label));
    let brief = fields
        .iter()
        .filter(|(_, value)| !value.is_array() && value.as_str().is_none_or(|text| text.len() < 80));
    let shared: Fields = brief.map(|(key, value)| (key.clone(), value.clone())).collect();

    let (mut main, mut siblings, mut bytes) =
        (Chain { id, problem: problem.into(), fields: fields.into(), ..Chain::default() }, Vec::new(), 0);
    for (step, mut rated) in rated_steps.into_iter().enumerate() {
        let mut read = || -> Result<_> {
            let completions =
                loose::take(&mut rated, "completions", loose::list(completion))?.unwrap_or_default();
            let chosen =
                loose::take(&mut rated, "chosen_completion", loose::optional(loose::index))?.flatten();
            ensure!(
                chosen.is_none_or(|chosen| chosen < completions.len()),
                "`chosen_completion` is not one of its {} completions",
                completions.len()
            );
            Ok((completions, chosen, loose::take(&mut rated, "human_completion", completion)?))
        };
        let (mut completions, mut chosen, mut next) = read().with_context(|| format!("step {}", step + 1))?;
        if let Some(written) = solution.next() {
            completions.extend(next.take());
            let is_it = |number: &usize| completions[*number].0.trim() == written.trim();
            chosen = chosen.filter(is_it).or_else(|| (0..completions.len()).find(is_it));
            next = Some((written, None));
        }
        for (number, (text, label)) in completions.into_iter().enumerate() {
            if chosen == Some(number) {
                next = Some((text, label));
                continue;
            }
            bytes += main.problem.len()
                + main.steps.iter().map(|step| step.len() + size_of::<String>()).sum::<usize>();
            ensure!(
                bytes <= limits::RECORD_BYTES,
                "its siblings would take more than the limit for one record"
            );
            let (steps, labels) =
                ([&main.steps[..], &[text]].concat(), [vec![None; step], vec![label]].concat());
            siblings.push(Chain {
                id: format!("{}.{}.{}", main.id, step + 1, number + 1),
                problem: main.problem.clone(),
                steps: steps.into(),
                labels,
                fields: shared.clone().into(),
                ..Chain::default()
            });
        }
        let Some((text, label)) = next else { break };
        main.steps.push(text);
        main.labels.push(label);
    }
    main.steps.extend(solution);
    main.labels.resize(main.steps.len(), None);
    ensure!(!main.steps.is_empty() || !siblings.is_empty(), "it has no completion");
    if !main.steps.is_empty() {
        siblings.insert(0, main);
    }
    Ok(siblings)
}
