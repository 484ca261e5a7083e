//! A review's verdicts as flat records, each with all that is known of the text judged.

use std::collections::{BTreeMap, HashMap};

use prmscope_analysis::View;
use prmscope_analysis::verdicts::Standing;
use prmscope_core::chain::{Answer, Chain, Intent, Question, StoredTrajectory, Verdict};
use prmscope_review::Study;
use serde::Serialize;
use serde_json::{Value, json};

use super::tables::Record;

/// The fields are the export's columns, in order. New ones are only ever added at the end.
#[derive(Serialize)]
struct VerdictRecord<'a> {
    id: &'a str,
    annotator: &'a str,
    question: Question,
    answer: Option<Answer>,
    first_error: Option<usize>,
    note: &'a str,
    tags: &'a [String],
    blind: bool,
    adjudication: bool,
    time: &'a str,
    key: &'a str,
    in_run: bool,
    parent: Option<&'a str>,
    kind: Option<&'a str>,
    problem: Option<&'a str>,
    steps: Option<&'a [String]>,
    choice: Option<&'a str>,
    reason: Option<&'a str>,
    answered: Option<&'a str>,
    settled: Option<&'static str>,
    settled_first_error: Option<usize>,
    standing: Option<&'static str>,
    intent: Option<Intent>,
    /// -1 for a chain that is labelled correct throughout.
    original_first_error: Option<i64>,
    original_labels: Option<&'a [Option<bool>]>,
    scorer: Option<&'a str>,
    scores: Option<Vec<Option<f64>>>,
    aggregation: &'static str,
    score: Option<f64>,
    parent_score: Option<f64>,
    gain: Option<f64>,
    parent_problem: Option<&'a str>,
    parent_steps: Option<&'a [String]>,
    parent_scores: Option<Vec<Option<f64>>>,
    stratum: Option<&'a str>,
    steps_counted_from: usize,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    step_tags: BTreeMap<usize, Vec<String>>,
    /// Of an agent's chain, under the keys of a chain file.
    #[serde(flatten)]
    trajectory: Option<StoredTrajectory>,
}

/// One record per standing verdict.
pub fn all(study: &Study) -> Vec<Record> {
    let planned = study.plan.iter().flat_map(|plan| &plan.items);
    let strata: HashMap<&str, &str> =
        planned.map(|item| (item.key.as_str(), item.stratum.as_str())).collect();
    let mut records = Vec::new();
    for (index, on_text) in study.texts() {
        for verdict in on_text.iter().filter(|verdict| !verdict.is_blank()) {
            let stratum = strata.get(verdict.key.as_str()).copied();
            if let Value::Object(record) = json!(VerdictRecord::new(verdict, &study.view, index, stratum)) {
                records.push(record);
            }
        }
    }
    records
}

impl<'a> VerdictRecord<'a> {
    /// `index` is `None` for a text that the run no longer has, of which nothing more is known.
    fn new(verdict: &'a Verdict, view: &'a View, index: Option<usize>, stratum: Option<&'a str>) -> Self {
        let (chain, parent) =
            (index.map(|index| view.chain(index)), index.and_then(|index| view.run.parent(index)));
        let edit = chain.and_then(|chain| chain.edit.as_deref());
        let scores = |chain: Option<&Chain>| {
            let scores = chain?.step_scores(&view.grading.scorer).ok()?;
            Some(scores.iter().map(|score| score.ok()).collect())
        };
        let aggregate = |chain: Option<&Chain>| view.grading.aggregate(chain?).ok();
        Self {
            id: chain.map_or(&verdict.id, |chain| &chain.id),
            annotator: &verdict.annotator,
            question: verdict.question,
            answer: verdict.answer,
            first_error: verdict.first_error,
            note: &verdict.note,
            tags: &verdict.tags,
            step_tags: verdict.step_tags.clone(),
            blind: verdict.blind,
            adjudication: verdict.adjudication,
            time: &verdict.time,
            key: &verdict.key,
            in_run: chain.is_some(),
            parent: edit.map(|edit| &*edit.parent),
            kind: edit.map(|edit| &*edit.kind),
            problem: chain.map(|chain| &*chain.problem),
            steps: chain.map(|chain| &chain.steps[..]),
            choice: verdict.choice.as_deref(),
            reason: verdict.reason.as_deref(),
            answered: verdict.answer_time(),
            settled: index.map(|index| view.verdicts.outcome(index)).filter(|outcome| *outcome != "none"),
            settled_first_error: index.and_then(|index| view.verdicts.settled(index)?.first_error),
            standing: index.map(|index| match view.verdicts.judged_standing(&view.run, index) {
                Standing::Open => "open",
                Standing::Confirmed => "confirmed",
                Standing::Disputed => "disputed",
            }),
            intent: edit.and_then(|edit| edit.intent),
            original_first_error: chain.and_then(|chain| match chain.first_wrong_step() {
                Some(step) => Some(step as i64),
                None => chain.has_only_correct_steps().then_some(-1),
            }),
            original_labels: chain.map(|chain| &*chain.labels).filter(|labels| !labels.is_empty()),
            scorer: Some(&*view.grading.scorer).filter(|scorer| !scorer.is_empty()),
            scores: scores(chain),
            aggregation: view.grading.aggregation.name(),
            score: aggregate(chain),
            parent_score: aggregate(parent),
            gain: index.and_then(|index| view.gain(index)),
            parent_problem: parent.map(|parent| &*parent.problem),
            parent_steps: parent.map(|parent| &parent.steps[..]),
            parent_scores: scores(parent),
            stratum,
            steps_counted_from: 0,
            trajectory: chain.map(|chain| chain.trajectory.stored(chain.steps.len())),
        }
    }
}
