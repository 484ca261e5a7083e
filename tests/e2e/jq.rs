//! `--jq`, the recipes, and scores on their scales.

use prmscope_test_macros::real_data_test;
use serde_json::{Value, json};

use crate::real_data::path;
use crate::support::{Sandbox, assert_has, assert_holds, fixture};

const FILTER: &str =
    r#".packed / ";" | {problem: .[0], steps: (.[1] / "|"), scores: {prm: (.[2] / "|" | map(tonumber))}}"#;

fn packed(number: usize) -> String {
    json!({ "packed": format!("Sum {number}?;Add.|It is {number}.;0.9|0.2") }).to_string() + "\n"
}

fn with_packed_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", packed(1) + &packed(2));
    sandbox.write("read.jq", FILTER);
    sandbox
}

/// Without the names of chains and scorers, which a filter chooses.
fn contents(sandbox: &Sandbox, reading: &[&str]) -> Vec<Value> {
    sandbox.ok(&[&["convert", "--strict", "-o", "converted.jsonl"], reading].concat());
    let content = |chain: &Value| {
        let scores = chain["scores"].as_object().into_iter().flatten().map(|(_, scores)| scores);
        let rounded = |score: &Value| (score.as_f64().unwrap() * 1e9).round();
        let scores: Vec<f64> = scores
            .flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
            .map(rounded)
            .collect();
        json!([
            chain["problem"],
            chain["steps"],
            chain["labels"],
            chain["correct"],
            chain["edit"]["kind"],
            scores
        ])
    };
    sandbox.records("converted.jsonl").iter().map(content).collect()
}

#[test]
fn every_command_that_reads_takes_a_filter_as_text_or_in_a_file() {
    let sandbox = with_packed_run();
    let expected = json!({ "chains": 2, "counts": { "steps": 4, "groups": 2 } });
    assert_holds(&sandbox.json(&["report", "run.jsonl", "--jq", FILTER]), &expected, "--jq");
    let read = sandbox.json(&["inspect", "run.jsonl", "--jq-file", "read.jq"]);
    assert_eq!(read["first_chain"]["scores"], json!({ "prm": [0.9, 0.2] }));

    for command in
        ["", "demo", "compare", "convert", "explain", "find", "perturb", "score", "search", "train"]
    {
        let arguments: Vec<&str> = [command, "--help"].into_iter().filter(|word| !word.is_empty()).collect();
        assert_has(&sandbox.ok(&arguments), "--jq-file");
    }
}

#[test]
fn a_filter_reads_a_table_of_arrow() {
    let filter = "{steps: [keys_unsorted[0]]}";
    let table = fixture("containers/zstd.feather");
    assert_eq!(Sandbox::new().json(&["inspect", &table, "--jq", filter])["first_chain"]["steps"][0], "id");
}

#[test]
fn errors_name_the_file_the_record_and_the_place() {
    let sandbox = with_packed_run();
    sandbox.write("typo.jq", "{\n  steps: .packed | splt(\";\")\n}");
    let said = sandbox.ends(2, &["report", "run.jsonl", "--jq-file", "typo.jq"]);
    assert_has(&said, "typo.jq");
    assert_has(&said, "`splt/1` is not defined, at its line 2, column 20");

    sandbox.write("run.jsonl", packed(1) + "{\"packed\": 7}\n");
    let said = "run.jsonl: line 2: the filter in read.jq fails at its column 1 (`.packed /";
    assert_has(&sandbox.ends(0, &["report", "run.jsonl", "--jq-file", "read.jq"]), said);
    assert_has(&sandbox.ends(1, &["report", "run.jsonl", "--jq-file", "read.jq", "--strict"]), said);
}

#[cfg(unix)]
#[test]
fn a_followed_file_goes_through_the_filter_again() {
    let sandbox = with_packed_run();
    let arguments = ["run.jsonl", "--jq-file", "read.jq", "--follow", "--view", "chains"];
    let mut terminal = crate::terminal::Terminal::open(&sandbox, &arguments);
    terminal.wait("2 chains");
    sandbox.write("run.jsonl", packed(1) + &packed(2) + &packed(3));
    assert_eq!(terminal.wait("3 chains").press("q").end(), 0);
}

#[test]
fn the_cases_of_known_producers_and_odd_scores_open_with_no_flags() {
    let (sandbox, folder) = (Sandbox::new(), fixture("cases/misread"));
    let expected: Value =
        serde_json::from_slice(&std::fs::read(format!("{folder}/expected.json")).unwrap()).unwrap();
    for (case, counts) in [
        ("agent-with-expected-actions.json", json!({ "steps": 8, "right": 2, "wrong": 2 })),
        ("judge-calls-beside-response.jsonl", json!({ "steps": 9, "right": 1, "wrong": 2 })),
        ("minus-one-is-a-rejection.jsonl", json!({ "steps": 12, "right": 2, "wrong": 2 })),
        ("zeros-for-a-failed-request.jsonl", json!({ "steps": 12 })),
        ("one-sentinel-score.jsonl", json!({ "steps": 120 })),
    ] {
        let file = format!("{folder}/{case}");
        let report = sandbox.json(&["report", &file, "--strict"]);
        assert_holds(&report, &expected[case], case);
        assert_holds(&report["counts"], &counts, case);
        assert_eq!(report["scorers"].is_null(), expected[case]["scorers"].is_null(), "{case}");
        sandbox.ok(&["convert", &file, "-o", "converted.jsonl"]);
        assert_eq!(sandbox.json(&["report", "converted.jsonl"]), report, "{case}");
    }
}

#[cfg(unix)]
#[test]
fn scores_from_a_second_softmax_are_said_to_look_broken_wherever_they_are_met() {
    const TWICE: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    scores = [0.27 if len(step) % 2 else 0.73 for step in request["steps"]]
    print(json.dumps({"id": request["id"], "scores": scores}), flush=True)
"#;
    const SAID: &str = "twice looks broken";
    let sandbox = Sandbox::with_run(12);
    sandbox.write("twice.py", TWICE);
    assert_has(
        &sandbox.ends(0, &["score", "run.jsonl", "--model", "exec:python3 twice.py", "-o", "scored.jsonl"]),
        SAID,
    );
    assert_has(&sandbox.ends(0, &["report", "scored.jsonl", "--html", "report.html"]), SAID);
    assert_has(&sandbox.read("report.html"), SAID);
    assert_has(&sandbox.json(&["inspect", "scored.jsonl"])["doubts"].to_string(), SAID);
    crate::terminal::Terminal::open(&sandbox, &["scored.jsonl", "--view", "about"]).wait(SAID);
}

#[real_data_test]
fn each_file_of_the_strangers_is_read_by_a_filter_alone() {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(path("strangers/expected.json")).unwrap()).unwrap();
    let filters = [
        ("qwen-math-eval/math_cot_100.jsonl", "qwen-math-eval"),
        ("scored-samples/RM-scored-example.json", "scored-samples"),
        ("scored-samples/llama-2-7b-ratings.jsonl", "scored-samples"),
        ("strictprmbench/pools", "pools"),
        ("strictprmbench/qwen_prm_gsm8k_necessary.jsonl", "scores-of-edits"),
        ("strictprmbench/edits_gsm8k_necessary_matched.jsonl", "texts-of-edits"),
        ("openr/samples_math-aps-tree.jsonl", "openr"),
        ("lm-eval/samples.jsonl", "lm-eval"),
    ];
    assert_eq!(filters.len(), expected.as_object().unwrap().len());
    let sandbox = Sandbox::new();
    for (name, filter) in filters {
        let (file, filter) = (path(&format!("strangers/{name}")), fixture(&format!("strangers/{filter}.jq")));
        assert_holds(
            &sandbox.json(&["report", &file, "--strict", "--jq-file", &filter]),
            &expected[name],
            name,
        );
        assert!(contents(&sandbox, &[&file, "--jq-file", &filter]) == contents(&sandbox, &[&file]), "{name}");
    }
}

#[real_data_test]
fn a_filter_reads_parquet() {
    let filter = "{id, problem, steps, labels: labels_for(.label; .steps | length)}";
    let (sandbox, file) = (Sandbox::new(), path("biasbench/processbench.parquet"));
    let labels = |flags: &[&str]| sandbox.json(&[&["report", &file], flags].concat())["labels"].take();
    assert_eq!(labels(&["--jq", filter]), labels(&[]));
}

#[real_data_test]
fn the_results_of_tau_bench_are_its_trajectories() {
    let (sandbox, file) = (Sandbox::new(), path("agents/tau-bench/gpt-4o-airline.json"));
    let report = sandbox.json(&["report", &file, "--strict"]);
    assert_eq!(report["counts"], json!({ "steps": 698, "groups": 12, "right": 6, "wrong": 42 }));
    assert_eq!((&report["chains"], &report["scorers"]), (&json!(48), &Value::Null));
    assert_eq!(sandbox.json(&["inspect", &file])["doubts"], json!([]));
}
