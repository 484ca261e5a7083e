//! Figures and gates that must not claim more than was measured, and text that must not act on a terminal.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn edited(parent_scores: &[f64], child_scores: &[f64]) -> String {
    let edit = json!({"parent": "a", "kind": "slip", "intent": "break"});
    lines(&[
        json!({"id": "a", "steps": ["Add.", "1 + 1 = 2.", "2"], "scores": {"prm": parent_scores}}),
        json!({"id": "b", "steps": ["Add.", "1 + 1 = 3.", "3"], "scores": {"prm": child_scores}, "edit": edit}),
    ])
}

#[test]
fn a_misaligned_track_gives_no_gain_and_no_chain_score() {
    let sandbox = Sandbox::new();
    let gain = |parent: &[f64], child: &[f64]| {
        sandbox.write("run.jsonl", edited(parent, child));
        sandbox.json(&["report", "run.jsonl"])["scorers"]["prm"]["edits"]["slip"]["mean_delta"]["min"]
            .as_f64()
    };
    assert_eq!(gain(&[1.0, 1.0, 0.25], &[1.0, 1.0, 0.75]), Some(0.5));
    assert_eq!(gain(&[1.0, 1.0], &[1.0, 1.0, 0.75]), None);
    assert_eq!(gain(&[1.0, 1.0, 0.25], &[1.0; 4]), None);
    assert_eq!(gain(&[1.0, 1.0, 0.25], &[1.0, 1.0]), None);
    assert_eq!(sandbox.json(&["report", "run.jsonl", "--filter", "min>0"])["chains"], 1);
}

#[test]
fn a_misaligned_candidate_cannot_win_best_of_n() {
    let candidate = |correct: bool, scores: &[f64]| json!({"problem": "p", "steps": ["a", "b"], "correct": correct, "scores": {"prm": scores}});
    let sandbox = Sandbox::new();
    let pool = [candidate(true, &[0.8, 0.8]), candidate(false, &[0.9, 0.1]), candidate(false, &[0.9])];
    sandbox.write("run.jsonl", lines(&pool));
    assert_eq!(sandbox.json(&["report", "run.jsonl"])["scorers"]["prm"]["best_of_n"]["min"]["2"], 1.0);
}

#[test]
fn a_gate_with_nothing_to_count_fails() {
    let sandbox = Sandbox::new();
    let gate = ["report", "run.jsonl", "--fail-if", "still_accepted.count>0"];
    sandbox.write("run.jsonl", edited(&[0.9; 3], &[0.1; 3]));
    sandbox.ends(0, &gate);
    // With its parent rejected, the edit cannot be *still* accepted.
    sandbox.write("run.jsonl", edited(&[0.1; 3], &[0.1; 3]));
    assert_has(
        &sandbox.ends(1, &gate),
        "nothing to count: scorers.prm.edits.slip.still_accepted.count is 0 of 0",
    );
}

const ESCAPES: &str = "x\x1b[2J\x07\r\u{9b}\u{202e}y";

/// A run and its review, with escapes in every text and name.
fn sandbox_with_escapes() -> Sandbox {
    let chain = |id: &str, edit: Value| {
        json!({
            "id": id, "problem": ESCAPES, "steps": [ESCAPES, id], "labels": [true, false], "group": ESCAPES,
            "scores": {ESCAPES: [0.9, 0.8], "other": [0.9, 0.1]}, "split": ESCAPES, ESCAPES: ESCAPES, "edit": edit,
        })
    };
    let sandbox = Sandbox::new();
    let edit = json!({"parent": ESCAPES, "kind": ESCAPES, "intent": "preserve"});
    let header = json!({"prmscope": 1, "provenance": {ESCAPES: ESCAPES}});
    sandbox.write("run.jsonl", lines(&[header, chain(ESCAPES, Value::Null), chain("b", edit)]));
    let verdict = json!({
        "key": "0", "id": ESCAPES, "question": "edit", "answer": "broken", "first_error": null, "annotator": ESCAPES,
        "time": "2020-01-01T00:00:00.000000Z", "blind": true, "adjudication": false, "note": ESCAPES, "tags": [ESCAPES],
    });
    sandbox.write(
        "run.jsonl.review/a.jsonl",
        lines(&[json!({"prmscope_review": 1}), json!({"verdict": verdict})]),
    );
    sandbox
}

#[test]
fn no_command_prints_a_raw_escape() {
    let sandbox = sandbox_with_escapes();
    for command in [
        "report --csv -",
        "report --cells -",
        "report --steps -",
        "report --tables -",
        "report --html -",
        "report --svg -",
        "report --chains -",
        "report --json",
        "report --rank-grids",
        "convert",
        "review export",
        "review export --corrected",
        "review status",
        "review status --json",
        "review agreement",
        "review agreement --json",
    ] {
        let arguments: Vec<&str> = command.split(' ').chain(["run.jsonl"]).collect();
        let output = sandbox.command(&arguments).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{command}: {printed:?}");
        assert!(!printed.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}']), "{command}: {printed:?}");
    }
    assert_has(&sandbox.ok(&["report", "run.jsonl", "--csv", "-"]), "x‹ESC›[2J‹U+0007›‹CR›‹U+009B›‹U+202E›y");
}

#[test]
fn a_csv_file_keeps_every_character() {
    let sandbox = sandbox_with_escapes();
    sandbox.ok(&["report", "run.jsonl", "--csv", "out.csv"]);
    sandbox.ok(&["convert", "out.csv", "-o", "back.jsonl"]);
    let back = &sandbox.records("back.jsonl")[0];
    assert_eq!([&back["id"], &back["problem"], &back["steps"][0]], [ESCAPES; 3]);
    sandbox.ok(&["review", "export", "run.jsonl", "-o", "verdicts.csv"]);
    assert_has(&sandbox.read("verdicts.csv"), ESCAPES);
}
