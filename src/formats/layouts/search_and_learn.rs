//! Hugging Face's search-and-learn: a problem with several completions, each scored paragraph by paragraph.

use anyhow::{Result, ensure};

use crate::chain::{Chain, Track};
use crate::formats::{Fields, chain_file, loose};

pub(super) fn chains(mut fields: Fields, index: usize) -> Result<Vec<Chain>> {
    let id = loose::take(&mut fields, "id", loose::text)?
        .or(loose::take(&mut fields, "unique_id", loose::text)?)
        .unwrap_or_else(|| index.to_string());
    let problem = loose::require(&mut fields, "problem", loose::text)?;
    let completions = loose::require(&mut fields, "completions", loose::list(loose::text))?;
    let scores = loose::require(&mut fields, "scores", loose::list(loose::list(loose::score)))?;
    let count = completions.len();
    ensure!(
        scores.len() == count && count > 0,
        "it has {} lists of scores for {count} completions",
        scores.len()
    );
    let chain = |(number, (completion, scores)): (usize, (String, _))| {
        // A list with one entry per completion is about the completions.
        let own = |value: &serde_json::Value| {
            value.as_array().filter(|list| list.len() == count).map_or(value, |list| &list[number]).clone()
        };
        chain_file::checked(Chain {
            id: format!("{id}-{number}"),
            problem: problem.clone(),
            steps: completion
                .split("\n\n")
                .filter(|step| !step.trim().is_empty())
                .map(str::to_owned)
                .collect(),
            tracks: vec![Track::new(chain_file::UNNAMED_SCORER, scores)],
            group: Some(id.clone()),
            fields: fields.iter().map(|(key, value)| (key.clone(), own(value))).collect(),
            ..Chain::default()
        })
    };
    completions.into_iter().zip(scores).enumerate().map(chain).collect()
}
