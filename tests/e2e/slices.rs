//! Steps as the unit of filters and axes, saved filters, and the figures of a grid's cells.

use prmscope_test_macros::real_data_test;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::real_data;
use crate::support::{Sandbox, assert_has, assert_holds};

const QWEN: &str = "biasbench/processbench.parquet";

fn cell<'a>(report: &'a Value, x: &str, y: &str) -> &'a Value {
    report["cells"].as_array().unwrap().iter().find(|cell| cell["x"] == x && cell["y"] == y).unwrap()
}

#[real_data_test]
fn long_steps_are_counted_alone_where_the_released_term_chooses_chains() {
    let file = real_data::path(QWEN);
    let sandbox = Sandbox::new();
    let steps =
        |filter: &str| sandbox.json(&["report", &file, "--scorer", "Qwen2.5-Math-PRM", "--filter", filter]);
    let holds = |filter, figures| {
        assert_holds(&steps(filter), &json!({"scorers": {"*": {"steps": figures}}}), filter)
    };
    holds("step.length>458", json!({"fn": 146, "tp": 912}));
    holds("step_length>458", json!({"fnr": 0.06884}));
}

/// The expected values are from pandas and scikit-learn.
#[real_data_test]
fn at_equal_false_alarms_long_steps_are_the_weak_ones() {
    let file = real_data::path(QWEN);
    let report = Sandbox::new().json(&["report", &file, "--x", "step.length", "--y", "step.length"]);
    assert_holds(
        cell(&report, "≤211", "≤211"),
        &json!({"tp": 7958, "fn": 71, "fp": 208, "tn": 352, "auroc": 0.96262, "fpr_at_equal_fnr": 0.22321}),
        "short",
    );
    assert_holds(
        cell(&report, "459+", "459+"),
        &json!({"tp": 912, "fn": 146, "fp": 122, "tn": 430, "auroc": 0.9122, "fpr_at_equal_fnr": 0.53261}),
        "long",
    );
    assert_has(report["reversal"].as_str().unwrap(), "(22% against 53%)");
}

#[test]
fn a_saved_filter_outlives_the_process_and_is_an_axis_whose_cells_are_filters() {
    let sandbox = Sandbox::with_run(120);
    let query = "step.position>2 (step.text=so OR step.length>45)";
    sandbox.ok(&["report", "run.jsonl", "--filter", query, "--save-filter", "late"]);
    let steps = |filter: &str| {
        let report = sandbox.json(&["report", "run.jsonl", "--filter", filter]);
        report["scorers"].as_object().unwrap().values().next().unwrap()["steps"].clone()
    };
    assert_eq!(steps("saved=late"), steps(query));
    let report = sandbox.json(&["report", "run.jsonl", "--x", "late", "--y", "step.equation"]);
    for side in ["in", "out"] {
        let cell = cell(&report, side, "true");
        assert_holds(cell, &steps(cell["filter"].as_str().unwrap()), side);
    }
    sandbox.ok(&["report", "run.jsonl", "--forget-filter", "late"]);
    assert_has(
        &sandbox.ends(1, &["report", "run.jsonl", "--filter", "saved=late"]),
        "no filter is saved as `late`",
    );
}

#[test]
fn tags_and_verdicts_are_terms_and_axes() {
    let sandbox = Sandbox::with_run(10);
    let first = &sandbox.records("run.jsonl")[0];
    let mut hash = Sha256::new();
    for text in std::iter::once(&first["problem"]).chain(first["steps"].as_array().unwrap()) {
        let text = text.as_str().unwrap();
        hash.update((text.len() as u64).to_le_bytes());
        hash.update(text);
    }
    let verdict = json!({"verdict": {
        "key": format!("{:.32x}", hash.finalize()), "id": "", "question": "label", "answer": "other_step",
        "first_error": 0, "annotator": "a", "time": "2020-01-01T00:00:00.000000Z", "tags": ["units", "hard"],
    }});
    sandbox.write("run.jsonl.review/a.jsonl", format!("{{\"prmscope_review\": 1}}\n{verdict}\n"));
    let report = |flags: &[&str]| sandbox.json(&[&["report", "run.jsonl", "--count", "all"], flags].concat());
    let chains = ["tag=units", "tag!=units", "verdict=other_step", "verdict=none"]
        .map(|filter| report(&["--filter", filter])["chains"].clone());
    assert_eq!(chains, [1, 9, 1, 9]);
    let grid = report(&["--x", "tag", "--y", "verdict", "--metric", "chains"]);
    assert_eq!(cell(&grid, "hard, units", "other_step")["count"], 1);
    sandbox.ok(&["convert", "run.jsonl", "--filter", "tag=hard", "-o", "tagged.jsonl"]);
    assert_eq!(sandbox.records("tagged.jsonl").len(), 1);
}
