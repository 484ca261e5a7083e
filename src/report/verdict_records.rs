//! A review's verdicts as flat records, each with all that is known of the text judged.

use std::collections::HashMap;

use serde_json::json;

use super::tables::{Record, record};
use crate::analysis::View;
use crate::analysis::verdicts::Standing;
use crate::chain::{Chain, FirstError, Verdict};
use crate::review::Study;

/// One record per standing verdict. Columns are only ever added at the end.
pub fn all(study: &Study) -> Vec<Record> {
    let planned = study.plan.iter().flat_map(|plan| &plan.items);
    let strata: HashMap<&str, &str> =
        planned.map(|item| (item.key.as_str(), item.stratum.as_str())).collect();
    let mut records = Vec::new();
    for (index, on_text) in study.texts() {
        for verdict in on_text.iter().filter(|verdict| !verdict.is_blank()) {
            let mut record = of_verdict(verdict, index.map(|index| study.view.chain(index)));
            record.extend(of_chain(&study.view, index));
            record.insert("stratum".to_owned(), json!(strata.get(verdict.key.as_str())));
            record.insert("steps_counted_from".to_owned(), json!(0));
            records.push(record);
        }
    }
    records
}

fn of_verdict(verdict: &Verdict, chain: Option<&Chain>) -> Record {
    let edit = chain.and_then(|chain| chain.edit.as_deref());
    record([
        ("id", json!(chain.map_or(&verdict.id, |chain| &chain.id))),
        ("annotator", json!(verdict.annotator)),
        ("question", json!(verdict.question)),
        ("answer", json!(verdict.answer)),
        ("first_error", json!(verdict.first_error)),
        ("note", json!(verdict.note)),
        ("tags", json!(verdict.tags)),
        ("blind", json!(verdict.blind)),
        ("adjudication", json!(verdict.adjudication)),
        ("time", json!(verdict.time)),
        ("key", json!(verdict.key)),
        ("in_run", json!(chain.is_some())),
        ("parent", json!(edit.map(|edit| &edit.parent))),
        ("kind", json!(edit.map(|edit| &edit.kind))),
        ("problem", json!(chain.map(|chain| &chain.problem))),
        ("steps", json!(chain.map(|chain| &chain.steps))),
        ("choice", json!(verdict.choice)),
        ("reason", json!(verdict.reason)),
        ("answered", json!(verdict.answer_time())),
    ])
}

/// Empty cells for a text that the run no longer has.
fn of_chain(view: &View, index: Option<usize>) -> Record {
    let (chain, parent) =
        (index.map(|index| view.chain(index)), index.and_then(|index| view.run.parent(index)));
    let scores = |chain: Option<&Chain>| {
        let scores = chain?.step_scores(&view.grading.scorer).ok()?;
        Some(scores.iter().map(|score| score.ok()).collect::<Vec<_>>())
    };
    let aggregate = |chain: Option<&Chain>| view.grading.aggregate(chain?).ok();
    let labelled = chain.and_then(|chain| match chain.first_wrong_step() {
        Some(step) => Some(step as i64),
        None => (chain.first_error() == Some(FirstError::None)).then_some(-1),
    });
    let settled = index.and_then(|index| view.verdicts.settled(index));
    let standing = index.map(|index| match view.verdicts.standing(&view.run, index) {
        Standing::Open => "open",
        Standing::Confirmed => "confirmed",
        Standing::Disputed => "disputed",
    });
    record([
        (
            "settled",
            json!(index.map(|index| view.verdicts.outcome(index)).filter(|outcome| *outcome != "none")),
        ),
        ("settled_first_error", json!(settled.and_then(|verdict| verdict.first_error))),
        ("standing", json!(standing)),
        ("intent", json!(chain.and_then(|chain| chain.edit.as_ref()?.intent))),
        ("original_first_error", json!(labelled)),
        ("original_labels", json!(chain.map(|chain| &chain.labels).filter(|labels| !labels.is_empty()))),
        ("scorer", json!(Some(&view.grading.scorer).filter(|scorer| !scorer.is_empty()))),
        ("scores", json!(scores(chain))),
        ("aggregation", json!(view.grading.aggregation.name())),
        ("score", json!(aggregate(chain))),
        ("parent_score", json!(aggregate(parent))),
        ("gain", json!(index.and_then(|index| view.gain(index)))),
        ("parent_problem", json!(parent.map(|parent| &parent.problem))),
        ("parent_steps", json!(parent.map(|parent| &parent.steps))),
        ("parent_scores", json!(scores(parent))),
    ])
}
