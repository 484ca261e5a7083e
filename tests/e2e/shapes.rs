//! Files in other people's shapes open with no flags, alone or joined.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, assert_holds, fixture, mismatch};

/// For each entry of the folder's `expected.json`, before and after `convert`.
pub fn assert_expected_reports(folder: &str) {
    let answers = std::fs::read(format!("{folder}/expected.json")).unwrap();
    let sandbox = Sandbox::new();
    for (name, expected) in serde_json::from_slice::<Value>(&answers).unwrap().as_object().unwrap() {
        let source = format!("{folder}/{name}");
        let report = sandbox.json(&["report", &source, "--strict"]);
        assert_holds(&report, expected, name);
        sandbox.ok(&["convert", &source, "-o", "converted.jsonl"]);
        assert_eq!(sandbox.json(&["report", "converted.jsonl"]), report, "{name}");
    }
}

#[test]
fn every_case_gives_its_expected_report() {
    assert_expected_reports(&fixture("cases"));
}

/// The flags of each reading that is on offer for a file that must not open unasked.
pub fn readings_on_offer(sandbox: &Sandbox, inputs: &[&str]) -> Vec<Vec<String>> {
    let output = sandbox.command(&[&["inspect", "--json"], inputs].concat()).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{inputs:?}");
    let json: Value = serde_json::from_slice(&output.stdout).unwrap();
    let flags = |reading: &Value| serde_json::from_value(reading["flags"].clone()).unwrap();
    json["readings"].as_array().unwrap().iter().map(flags).collect()
}

#[test]
fn every_misread_case_opens_rightly_or_has_the_right_reading_on_offer() {
    const ASKED: [&str; 2] = ["steps-in-sections.json", "one-stray-label.jsonl"];
    let (sandbox, folder) = (Sandbox::new(), fixture("cases/misread"));
    let answers: Value =
        serde_json::from_slice(&std::fs::read(format!("{folder}/expected.json")).unwrap()).unwrap();
    for (name, expected) in answers.as_object().unwrap() {
        let source = format!("{folder}/{name}");
        let offers = if ASKED.contains(&name.as_str()) {
            readings_on_offer(&sandbox, &[&source])
        } else {
            vec![Vec::new()]
        };
        let report = |flags: &Vec<String>| {
            sandbox.json(
                &["report", &source].into_iter().chain(flags.iter().map(String::as_str)).collect::<Vec<_>>(),
            )
        };
        let reports: Vec<Value> = offers.iter().map(report).collect();
        let right = reports.iter().find(|report| mismatch(report, expected).is_none());
        assert_holds(right.unwrap_or(&reports[0]), expected, name);
    }
}

#[test]
fn the_misread_cases_give_the_chains_that_they_hold() {
    let sandbox = Sandbox::new();
    let first = |case: &str| {
        sandbox.json(&["inspect", &fixture(&format!("cases/misread/{case}"))])["first_chain"].take()
    };
    let numbered = first("first-error-names-a-numbered-step.jsonl");
    assert_eq!(numbered["labels"], json!([true, false, null]));
    assert_has(numbered["problem"].as_str().unwrap(), "A: 6, B: 5");
    assert_eq!(first("labels-count-every-turn")["labels"], json!([true, false]));
    assert_eq!(first("base-shown-by-the-edit.jsonl")["correct"], Value::Null);
    assert_eq!(first("value-per-token.jsonl")["scores"], json!({ "vscores": 0.97 }));
    assert_eq!(first("verdict-on-next-step.json")["labels"], json!([null, true]));
    assert_eq!(first("tree-root-is-the-prompt.json")["steps"][0], "The trays hold 6 * 4 = 24 buns.");
}

#[test]
fn every_case_gives_the_chains_that_it_holds() {
    let cases = fixture("cases");
    let sandbox = Sandbox::new();
    let chains = |case: &str| {
        sandbox.ok(&["convert", &format!("{cases}/{case}"), "-o", "converted.jsonl"]);
        sandbox
            .records("converted.jsonl")
            .into_iter()
            .filter(|line| line["prmscope"].is_null())
            .collect::<Vec<_>>()
    };
    let each = |case: &str, key: &str| chains(case).iter().map(|chain| chain[key].clone()).collect::<Value>();
    let step_counts =
        |case: &str| chains(case).iter().map(|it| it["steps"].as_array().unwrap().len()).collect::<Vec<_>>();

    assert_eq!(each("candidates-as-step-lists.json", "labels"), json!([null, null]));
    assert_eq!(each("candidates-as-step-lists.json", "correct"), json!([true, false]));
    assert_eq!(each("reference-beside-labelled-text.jsonl", "labels"), json!([[true, false, true]]));
    assert_eq!(each("looks-like-gsm8k.json", "labels"), json!([null, null]));
    assert_eq!(each("looks-like-gsm8k.json", "correct")[0], false);
    assert_eq!(each("outcome-label.jsonl", "labels"), json!([null, null]));
    assert_eq!(step_counts("agent-sparse-labels.jsonl"), [2]);
    assert_eq!(step_counts("chat-prompt.jsonl"), [2]);
    assert_eq!(step_counts("dict-of-lists.json"), [3; 6]);
    assert!(each("harness-samples.jsonl", "correct")[0].is_boolean());
    assert!(each("predicted-first-error.jsonl", "critique")[0].is_string());
    for case in ["problem-is-an-object.json", "chat-prompt.jsonl", "harness-samples.jsonl"] {
        assert!(each(case, "problem")[0].as_str().unwrap().ends_with('?'), "{case}");
    }
    for case in ["scores-per-line.jsonl", "tree.jsonl", "soft-labels.jsonl", "mixed-names.jsonl"] {
        for (chain, steps) in chains(case).iter().zip(step_counts(case)) {
            let tracks: Vec<&Value> = chain["scores"].as_object().unwrap().values().collect();
            assert_eq!((tracks.len(), tracks[0].as_array().unwrap().len()), (1, steps), "{case}");
        }
    }
    let report = |case: &str| sandbox.ok(&["report", &format!("{cases}/{case}")]);
    assert_has(&report("archive-with-bin.json"), "3 × 2");
    assert!(!report("short-track-edit.jsonl").contains("+0.7"));
}

fn with_parts() -> Sandbox {
    let sandbox = Sandbox::new();
    let text = ["a", "b", "c"]
        .map(|id| json!({ "id": id, "problem": id, "steps": ["Add.", "It is 6."] }).to_string());
    sandbox.write("text.jsonl", text.join("\n"));
    sandbox.write("gold.csv", "sample,first_error\nc,0\na,1\nb,-1\n");
    sandbox.write("prm.jsonl", "{\"id\": \"b\", \"scores\": [0.9, 0.8]}\n{\"id\": \"a\", \"scores\": [0.9, 0.1]}\n{\"id\": \"z\", \"scores\": [0.5]}");
    sandbox
}

#[test]
fn parts_are_joined_by_id_in_any_order_and_a_failed_match_is_counted() {
    let sandbox = with_parts();
    for files in [["text.jsonl", "gold.csv", "prm.jsonl"], ["prm.jsonl", "gold.csv", "text.jsonl"]] {
        let report = sandbox.json(&[&["report", "--map", "gold.csv:id=sample"], &files[..]].concat());
        let steps = json!({ "tp": 3, "fp": 0, "tn": 1, "fn": 0 });
        let expected = json!({ "chains": 3, "skipped": 1, "labels": { "wrong": 2 }, "scorers": { "scores": { "steps": steps } } });
        assert_holds(&report, &expected, files[0]);
    }
    let said = sandbox.ends(0, &["report", "text.jsonl", "prm.jsonl"]);
    assert_has(&said, "2 of the 3 records of prm.jsonl were joined by id");
    assert_has(&said, "the id `z` matches no chain");
    assert_eq!(sandbox.json(&["report", "prm.jsonl", "prm.jsonl"])["chains"], 6);
}

#[test]
fn a_folder_counts_what_it_leaves_out_and_says_a_repeated_note_once() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("runs")).unwrap();
    for shard in 1..=3 {
        sandbox.write(&format!("runs/{shard}.jsonl"), json!({ "response": "Add.\n\nIt is 6." }).to_string());
    }
    sandbox.write("runs/settings.json", r#"{"seed": 1}"#);
    assert_holds(&sandbox.json(&["report", "runs"]), &json!({ "chains": 3, "skipped": 1 }), "runs");
    let said = sandbox.ends(0, &["report", "runs"]);
    assert_eq!(said.matches("cut into steps").count(), 1, "{said}");
    assert_has(&said, "settings.json: left out");
}
