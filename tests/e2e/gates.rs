//! A report says what it left out, keeps unlike inputs apart, and its gates do not pass by accident.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

/// Chains with a correct step and a wrong one, from `(name, scores)`.
fn run(chains: &[(&str, Value)]) -> String {
    let line = |(name, scores): &(&str, Value)| {
        let chain = json!({"id": name, "problem": name, "steps": ["1 + 1 = 2", "2 + 2 = 5"], "labels": [true, false], "correct": false, "scores": scores});
        format!("{chain}\n")
    };
    chains.iter().map(line).collect()
}

fn half_scored() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("run.jsonl", run(&[("a", json!({"prm": [0.9, 0.1]})), ("b", json!({"prm": [null, null]}))]));
    sandbox
}

#[test]
fn every_format_says_what_is_unscored() {
    let sandbox = half_scored();
    let report = sandbox.json(&["report", "run.jsonl"]);
    assert_eq!(report["counts"], json!({"steps": 4, "groups": 2, "right": 0, "wrong": 2}));
    assert_eq!(
        report["scorers"]["prm"]["unscored"],
        json!({"chains": 1, "steps": 2, "all_steps": 2, "reasons": {"not_recorded": 2}})
    );
    let said = "1 of 2 chains, 2 of 4 labelled steps";
    let text = sandbox.ok(&["report", "run.jsonl"]);
    assert!(text.find(said).unwrap() < text.find("0.0%").unwrap(), "{text}");
    for (flag, file) in [
        ("--html", "out.html"),
        ("--svg", "out.svg"),
        ("--cells", "cells.csv"),
        ("--cells", "cells.tex"),
        ("--tables", "tables.csv"),
        ("--tables", "tables.md"),
    ] {
        sandbox.ok(&["report", "run.jsonl", flag, file]);
        assert_has(&sandbox.read(file), "Unscored by prm, and left out: 1 of 2 chains");
    }
}

#[test]
fn a_gate_allows_only_the_unscored_share_that_it_is_told() {
    let sandbox = half_scored();
    let gate = |status, flags: &[&str]| {
        sandbox.ends(status, &[&["report", "run.jsonl", "--fail-if"], flags].concat())
    };
    assert_has(&gate(1, &["fpr>0.3"]), "prm left 2 of 4 labelled steps unscored (50.0%)");
    gate(1, &["fpr>0.3", "--allow-unscored", "0.49", "--json"]);
    gate(0, &["fpr>0.3", "--allow-unscored", "50%"]);
    gate(2, &["fpr>0.3", "--allow-unscored", "50"]);
    // These rest on no score, and are not confused with the counts of what is unscored.
    gate(0, &["chains<2"]);
    gate(0, &["unscored.steps>2"]);
    gate(1, &["unscored.steps>1"]);
}

#[test]
fn what_a_filter_drops_for_want_of_a_score_is_unscored() {
    let sandbox = half_scored();
    for (filter, steps, status) in [
        ("min>0", 2, 1),
        ("step.score>0", 2, 1),
        ("step.score>0 step.position=2", 1, 1),
        // The unscored chain would be dropped whatever its scores.
        ("min>0 id=a", 0, 0),
    ] {
        let report = ["report", "run.jsonl", "--filter", filter];
        assert_eq!(sandbox.json(&report)["scorers"]["prm"]["unscored"]["steps"], steps, "{filter}");
        assert_eq!(sandbox.ok(&report).contains("Unscored by prm"), steps > 0, "{filter}");
        sandbox.ends(status, &[&report[..], &["--fail-if", "fpr>0.3"]].concat());
    }
}

#[test]
fn a_gate_fails_on_a_shard_that_cannot_be_read_and_on_a_bound_that_no_rate_has() {
    let sandbox = Sandbox::new();
    sandbox.write("shards/1.jsonl", run(&[("a", json!({"prm": [0.9, 0.1]}))]));
    sandbox.ends(0, &["report", "shards", "--fail-if", "fpr>30%"]);
    assert_has(&sandbox.ends(1, &["report", "shards", "--fail-if", "fpr>30"]), "lies between 0 and 1");
    sandbox.write("shards/2.jsonl", "{oops\n");
    assert_has(&sandbox.ends(1, &["report", "shards", "--fail-if", "fpr>30%"]), "could not be read");
}

#[test]
fn a_scorer_with_no_finite_score_fails_a_gate_beside_one_that_passes() {
    let sandbox = Sandbox::new();
    let scores = r#"{"good": [0.9, 0.1], "broken": [NaN, NaN], "outcome": 0.2}"#;
    sandbox.write("run.jsonl", run(&[("a", json!("SCORES"))]).replace("\"SCORES\"", scores));
    let gate = |status, flags: &[&str]| {
        sandbox.ends(status, &[&["report", "run.jsonl", "--fail-if"], flags].concat())
    };
    assert_has(&gate(1, &["fpr>0.3"]), "broken left 2 of 2 labelled steps unscored");
    gate(1, &["fpr>0.3", "--allow-unscored", "1"]);
    assert_has(&gate(1, &["fpr>0.3", "--scorer", "broken"]), "(not finite)");
    gate(0, &["fpr>0.3", "--scorer", "good"]);
    gate(0, &["good.steps.fpr>0.3"]);
    assert_has(&sandbox.ok(&["report", "run.jsonl", "--tables", "-"]), "Unscored by broken");
}

#[test]
fn steps_after_a_critics_verdict_do_not_fail_a_gate() {
    let sandbox = Sandbox::new();
    let chain = json!({"steps": ["a", "b"], "labels": [false, true], "scores": {"critic": [0.0, null]}, "unscored": {"critic": [null, "not_judged"]}});
    sandbox.write("run.jsonl", format!("{chain}\n"));
    let report = sandbox.json(&["report", "run.jsonl", "--fail-if", "fpr>0"]);
    assert_eq!(report["scorers"]["critic"]["unscored"]["reasons"], json!({"after_verdict": 1}));
}

#[test]
fn a_closed_pipe_changes_no_exit_status_and_loses_no_file() {
    let sandbox = half_scored();
    for format in [&[][..], &["--json"], &["--html", "-", "--cells", "cells.csv"]] {
        for (gate, status) in [("chains>0", 1), ("chains>2", 0)] {
            let (reader, writer) = std::io::pipe().unwrap();
            drop(reader);
            let mut command =
                sandbox.command(&[&["report", "run.jsonl", "--fail-if", gate], format].concat());
            let ended = command.stdout(writer).stderr(Stdio::null()).status().unwrap();
            assert_eq!(ended.code(), Some(status), "{gate} {format:?}");
        }
    }
    assert_has(&sandbox.read("cells.csv"), "FPR");
}

#[test]
fn every_input_must_pass_a_gate_in_every_format() {
    let sandbox = Sandbox::new();
    sandbox.write("good.jsonl", run(&["a", "b", "c"].map(|name| (name, json!({"prm": [0.9, 0.1]})))));
    sandbox.write("bad.jsonl", run(&[("d", json!({"prm": [0.9, 0.9]}))]));
    for format in [&[][..], &["--json"], &["--html", "out.html"], &["--csv", "out.csv"]] {
        let said = sandbox
            .ends(1, &[&["report", "good.jsonl", "bad.jsonl", "--fail-if", "fpr>0.3"], format].concat());
        assert_has(&said, "prmscope: bad.jsonl: --fail-if fpr>0.3 tripped");
    }
    let report = sandbox.json(&["report", "good.jsonl", "bad.jsonl"]);
    let rates = [&report, &report["inputs"][0], &report["inputs"][1]];
    assert_eq!(
        rates.map(|report| report["scorers"]["prm"]["steps"]["fpr"].as_f64().unwrap()),
        [0.25, 0.0, 1.0]
    );
}

#[test]
fn unlike_inputs_have_their_own_figures_in_every_format() {
    let sandbox = Sandbox::new();
    let names = ["word-problems", "perturbations"];
    let paths = names.map(|name| format!("sample:{name}"));
    let both = ["report", &paths[0], &paths[1], "--limit", "30"];
    let report = sandbox.json(&both);
    assert_eq!((&report["chains"], &report["scorers"]), (&json!(60), &Value::Null));
    let exports = [
        "--tables", "t.csv", "--steps", "s.csv", "--html", "r.html", "--svg", "r.svg", "--chains", "c.jsonl",
    ];
    sandbox.ok(&[&both[..], &exports].concat());
    let rows = |file| -> Vec<std::collections::HashMap<String, String>> {
        csv::Reader::from_reader(sandbox.read(file).as_bytes()).deserialize().map(Result::unwrap).collect()
    };
    for (place, name) in names.into_iter().enumerate() {
        let mut alone = sandbox.json(&["report", &paths[place], "--limit", "30"]);
        alone["name"] = name.into();
        assert_eq!(report["inputs"][place], alone);
        let is_fpr = |row: &_| {
            let row: &std::collections::HashMap<String, String> = row;
            row["input"] == name
                && row["table"].starts_with("starter")
                && row["name"] == "Wrong steps accepted"
        };
        let fpr = rows("t.csv").into_iter().find(is_fpr).unwrap()["value"].parse::<f64>().ok();
        assert_eq!(fpr, alone["scorers"]["starter"]["steps"]["fpr"].as_f64());
        assert_eq!(alone["counts"]["steps"], rows("s.csv").iter().filter(|row| row["input"] == name).count());
        assert_has(&sandbox.read("r.html"), &format!(">{name}</h1>"));
        assert_has(&sandbox.read("r.svg"), &format!(">{name}  ·  starter"));
    }
    assert_eq!(sandbox.records("c.jsonl").len(), 60);
}

#[test]
fn chains_that_a_comparison_drops_are_unscored_to_a_gate() {
    let sandbox = Sandbox::new();
    let chains = ["a", "b"].map(|name| (name, json!({"prm": [0.9, 0.1]})));
    sandbox.write("new.jsonl", run(&chains));
    sandbox.write("old.jsonl", run(&chains[..1]));
    let gate = ["report", "new.jsonl", "--against", "old.jsonl", "--fail-if", "fpr>0.3"];
    assert_has(&sandbox.ends(1, &gate), "1 of 2 chains are not scored in both");
    sandbox.ends(0, &[&gate[..], &["--allow-unscored", "0.5"]].concat());
}

#[test]
fn no_export_has_a_folder_or_a_secret_of_its_input() {
    let sandbox = Sandbox::new();
    let folder = sandbox.folder().to_str().unwrap();
    let header = json!({
        "prmscope": 1,
        "command": "prmscope score 'https://box/run.jsonl?token=SECRET' --model 'exec:env KEY=SECRET python prm.py'",
        "scorers": {"prm": {"model": "prm", "server": "http://box/v1?key=SECRET", "family": "qwen"}},
        "data": sandbox.path("data.csv"),
    });
    sandbox.write("run.jsonl", format!("{header}\n{}{{oops\n", run(&[("a", json!({"prm": [0.9, 0.1]}))])));
    sandbox.write("run.jsonl.review/suites/pinned.jsonl", "{oops\n");
    let path = sandbox.path("run.jsonl");
    let exports = ["--html", "--svg", "--csv", "--cells", "--steps", "--tables", "--chains"];
    let formats = exports.map(|flag| vec![flag, "-"]).into_iter().chain([vec!["--json"], vec![]]);
    for format in formats {
        let written = sandbox.ok(&[&["report", path.to_str().unwrap()], &format[..]].concat());
        assert!(!written.contains("SECRET") && !written.contains(folder), "{format:?}: {written}");
    }
}
