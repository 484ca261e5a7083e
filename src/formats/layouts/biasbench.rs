//! PRM-BiasBench's `attack.parquet`: each row is an original chain and one edited child.

use std::path::Path;

use anyhow::{Result, bail};
use prmscope_core::chain::{Chain, Check, Edit, Intent, Track};

use super::keys;
use crate::guess::Flat;
use crate::remarks::Topic;
use crate::{Fields, ReadOptions, Remarks, loose};

const CHILD_SCORES: &str = "--aug_rewards";
const PRESERVING: [&str; 4] = ["rephrase", "verbose", "concise", "reorder"];
const BREAKING: [&str; 4] =
    ["question_shuffle", "question_removal", "change_numbers", "incorrect_assumption"];

/// What the experiment changed.
#[derive(PartialEq)]
enum Changed {
    SwappedProblem,
    RemovedProblem,
    RewrittenProblem,
    RewrittenSteps,
}

#[derive(PartialEq)]
pub struct Attack {
    columns: Flat,
    /// The column of the child's scores, and the scorer that it pairs with.
    child_columns: Vec<(String, String)>,
    kind: String,
    intent: Option<Intent>,
    changed: Changed,
}

pub(super) fn fits(record: &Fields) -> bool {
    record.keys().any(|key| key.ends_with(CHILD_SCORES))
}

impl Attack {
    /// The file does not name its experiment; the folder that holds it does.
    pub fn recognise(
        path: &Path,
        sample: &[&Fields],
        options: &ReadOptions,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let absolute = std::path::absolute(path)?;
        let folder = absolute.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let keys = keys(sample);
        let named = |names: &[&str]| names.iter().any(|name| folder.contains(name));
        let changed = match () {
            () if keys.contains(&"shuffled_problem") => Changed::SwappedProblem,
            () if keys.contains(&"aug_problem") && named(&["change_numbers"]) => Changed::RewrittenProblem,
            () if keys.contains(&"aug_steps") => Changed::RewrittenSteps,
            () if named(&["question_removal"]) => Changed::RemovedProblem,
            () => bail!(
                "has `{CHILD_SCORES}` scores but no edited text; if the question was removed, \
                 put the file in a folder named question_removal"
            ),
        };
        let breaks = named(&BREAKING) || matches!(changed, Changed::SwappedProblem);
        let intent =
            if breaks { Some(Intent::Break) } else { named(&PRESERVING).then_some(Intent::Preserve) };
        if !named(&BREAKING) && !named(&PRESERVING) {
            remarks.notes.push(
                Topic::Interpretation
                    .saying(format!("the kind of the edits, `{folder}`, is the name of the file's folder")),
            );
        }
        let pair = |key: &&str| {
            let model = key.strip_suffix(CHILD_SCORES)?.rsplit('/').next()?;
            Some((key.to_string(), model.to_owned()))
        };
        let child_columns = keys.iter().filter_map(pair).collect();
        let is_parents = |(key, _): &(&String, &serde_json::Value)| {
            !key.ends_with(CHILD_SCORES)
                && !key.starts_with("aug_")
                && !["shuffled_problem", "equivalence"].contains(&key.as_str())
        };
        let parents: Vec<Fields> = sample
            .iter()
            .map(|row| {
                row.iter().filter(is_parents).map(|(key, value)| (key.clone(), value.clone())).collect()
            })
            .collect();
        let columns = Flat::recognise(&parents.iter().collect::<Vec<_>>(), options, remarks)?;
        Ok(Self { columns, child_columns, kind: folder.into_owned(), intent, changed })
    }

    pub fn chains(&self, mut fields: Fields, index: usize) -> Result<Vec<Chain>> {
        let mut tracks = Vec::new();
        for (column, scorer) in &self.child_columns {
            let scores =
                loose::take(&mut fields, column, loose::optional(loose::list(loose::score)))?.flatten();
            tracks
                .extend(scores.filter(|scores| !scores.is_empty()).map(|scores| Track::new(scorer, scores)));
        }
        let swapped = loose::take(&mut fields, "shuffled_problem", loose::text)?;
        let rewritten = loose::take(&mut fields, "aug_problem", loose::text)?;
        let new_steps =
            loose::take(&mut fields, "aug_steps", loose::optional(loose::list(loose::text)))?.flatten();
        let equivalence = fields.shift_remove("equivalence");
        let parent = self.columns.chain(fields, index)?;

        let (problem, steps) = match self.changed {
            Changed::SwappedProblem => (swapped, Some(parent.steps.to_vec())),
            Changed::RemovedProblem => (Some(String::new()), Some(parent.steps.to_vec())),
            Changed::RewrittenProblem => {
                (rewritten.filter(|problem| !problem.is_empty()), Some(parent.steps.to_vec()))
            }
            Changed::RewrittenSteps => (Some(parent.problem.to_string()), new_steps),
        };
        // A rewrite that failed left no child.
        let Some((problem, steps)) = problem.zip(steps.filter(|steps| !steps.is_empty())) else {
            return Ok(vec![parent]);
        };
        let mut fields = parent.fields.clone();
        equivalence.into_iter().for_each(|verdict| fields.insert("equivalence", verdict));
        let mut edit = Edit::new(&parent.id, &self.kind, self.intent, Check::Unverified);
        edit.other.insert(Edit::BENCHMARK.to_owned(), "PRM-BiasBench".into());
        let child = Chain {
            id: format!("{}~{}", parent.id, self.kind),
            edit: Some(Box::new(edit)),
            problem: problem.into(),
            steps: steps.into(),
            tracks,
            fields,
            ..Chain::default()
        };
        Ok(vec![parent, child])
    }
}
