//! Whole fits on a tiny backbone, and what the starters were fitted on.

use std::collections::HashSet;

use prmscope_core::chain::{Chain, ChainText};
use prmscope_core::scorer::Scorer;
use prmscope_core::testing;
use prmscope_test_macros::real_data_test;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::*;
use crate::examples::copy_of_checkpoint;
use crate::{Family, ModelOptions};

fn sums() -> Data {
    let mut data = Data::default();
    for (left, right) in (2..10).flat_map(|left| (3..8).map(move |right| (left, right))) {
        let chain = Chain {
            problem: format!("What is {left} and {right}, twice?").into(),
            steps: vec![
                format!("{left} + {right} = {}", left + right),
                format!("2 * {} = {}", left + right, 2 * (left + right)),
            ]
            .into(),
            labels: vec![Some(true); 2],
            ..Chain::default()
        };
        data.add(&chain, &chain.problem, Augmentation { variants: 3, ..Augmentation::default() });
    }
    data
}

fn backbone_for_a_network() -> (tempfile::TempDir, LocalScorer) {
    let backbone = copy_of_checkpoint("llama");
    let model = backbone.path().to_str().unwrap().to_owned();
    let named = ModelOptions { model, family: Some(Family::Starter), ..ModelOptions::default() };
    (backbone, crate::open_for_network(&named, &Control::unwatched()).unwrap())
}

fn small_network(cache: &tempfile::TempDir) -> TrainOptions {
    TrainOptions {
        network: Some(NetworkOptions {
            width: 12,
            narrowed: 2,
            epochs: 12,
            step_size: 0.01,
            ..NetworkOptions::default()
        }),
        accept: Some(0.9),
        cache: Some(cache.path().to_owned()),
        ..TrainOptions::default()
    }
}

#[test]
fn a_network_learns_to_reject_off_topic_steps_and_scores_as_it_was_validated() {
    let ((_folder, mut model), cache) = (backbone_for_a_network(), tempfile::tempdir().unwrap());
    let (data, options, control) = (sums(), small_network(&cache), Control::unwatched());
    let head = train(&data, &mut model, &options, &control).unwrap();
    let figures = &head.training["validation"];
    assert!(figures["variants"]["off_topic"]["accepted"].as_f64().unwrap() < 0.35, "{figures}");
    assert!(figures["auroc"].as_f64().unwrap() > 0.65, "{figures}");
    assert!((figures["tpr"].as_f64().unwrap() - 0.9).abs() < 0.04, "{figures}");
    assert_eq!(train(&data, &mut model, &options, &control).unwrap(), head, "from the cache");

    let (mut scorer, is_held) = (model.with_head("fitted", &head), validation_problems(&data, &options));
    let mut live = std::collections::HashMap::new();
    for (problem, steps) in &data.texts {
        let text = ChainText::new(problem, steps);
        live.extend(text.step_hashes().into_iter().zip(scorer.score(text, &control).unwrap().scores));
    }
    let held = data.examples.iter().filter(|example| is_held[example.problem]);
    let auroc = prmscope_analysis::stats::auroc(
        held.map(|example| (live[&example.hash].unwrap(), example.is_correct)).collect(),
    );
    assert!((auroc.unwrap() - figures["auroc"].as_f64().unwrap()).abs() < 0.01, "{auroc:?} {figures}");
}

#[test]
fn a_refitted_network_starts_from_its_own_scores_and_moves_towards_the_labels() {
    let ((_folder, mut model), cache) = (backbone_for_a_network(), tempfile::tempdir().unwrap());
    let (data, options, control) = (sums(), small_network(&cache), Control::unwatched());
    let head = train(&data, &mut model, &options, &control).unwrap();
    let tokens = features::gather_tokens(&data, &mut model, Some(cache.path()), &control).unwrap();
    let logits = |network: &crate::network::Network, last: &Logistic| -> Vec<f64> {
        let features = tokens.through(network, &control).unwrap();
        data.examples.iter().map(|example| last.logit(&features[&example.hash])).collect()
    };
    let (old, old_last) = (head.network.as_ref().unwrap(), &head.logistic);
    // One batch, so that there are only a few small steps.
    let wrong: Vec<&Example> = data.examples.iter().filter(|example| !example.is_correct).take(20).collect();
    let (new, new_last) = network::refit(&wrong, &tokens, old, old_last, &options, &control).unwrap();

    let (before, after) = (logits(old, old_last), logits(&new, &new_last));
    // Wrong steps alone teach no order, so any that is left comes from the old weights.
    let by_old_verdict = after.iter().zip(&before).map(|(&after, &before)| (after, before > 0.0));
    let agreement = prmscope_analysis::stats::auroc(by_old_verdict.collect()).unwrap();
    assert!(agreement > 0.95, "{agreement}");
    assert!(after.iter().sum::<f64>() < before.iter().sum());
    assert_ne!(new.states.values().unwrap(), old.states.values().unwrap());
}

/// As `scripts/starter/data.py` makes it.
fn fingerprint(problem: &str) -> String {
    let plain: String = problem.chars().filter(char::is_ascii_alphanumeric).collect();
    format!("{:.12x}", Sha256::digest(plain.to_lowercase()))
}

#[real_data_test]
fn the_starters_saw_no_problem_of_processbench_gsm8k() {
    let seen: HashSet<&str> =
        include_str!("../../../assets/starter/starter-2-problems.txt").lines().collect();
    let head: Value = serde_json::from_str(include_str!("../../../assets/starter/starter-2.json")).unwrap();
    let count = |part: &str| head["training"]["problems"][part].as_u64().unwrap() as usize;
    assert_eq!(count("training") + count("validation"), seen.len(), "the list is not this head's");

    let large: Value =
        serde_json::from_str(include_str!("../../../assets/starter/starter-large.json")).unwrap();
    let large_seen = include_str!("../../../assets/starter/starter-large-problems.txt").lines();
    let counts = ["training", "validation"].map(|part| large["training"]["problems"][part].as_u64().unwrap());
    assert_eq!(large_seen.clone().filter(|hash| seen.contains(hash)).count() as u64, counts[0] + counts[1]);

    let (benchmark, gsm8k) =
        (testing::real_data("processbench/gsm8k.json"), testing::real_data("gsm8k/train.jsonl"));
    let is_seen = |problem: &Value| seen.contains(fingerprint(problem.as_str().unwrap()).as_str());
    let gsm8k = std::fs::read_to_string(gsm8k).unwrap();
    let first: Value = serde_json::from_str(gsm8k.lines().next().unwrap()).unwrap();
    assert!(is_seen(&first["question"]), "a problem that it did see is recognised");
    let records: Vec<Value> = serde_json::from_slice(&std::fs::read(benchmark).unwrap()).unwrap();
    assert_eq!(records.len(), 400);
    assert!(!records.iter().any(|record| is_seen(&record["problem"])));
}
