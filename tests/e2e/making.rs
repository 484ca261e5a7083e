//! `score`, `perturb`, `search`, `train` and `repair`, on a tiny checkpoint and on the starter.

use crate::support::{Sandbox, assert_has, fixture};

#[test]
fn score_adds_a_track_that_models_check_agrees_with() {
    let (sandbox, model) = (Sandbox::with_run(6), fixture("models/trl"));
    sandbox.ok(&["score", "run.jsonl", "--model", &model, "--name", "tiny", "-o", "out.jsonl"]);
    assert_eq!(
        sandbox.records("out.jsonl")[0]["scores"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["starter", "prism-head", "tiny"]
    );
    assert_has(
        &sandbox.ok(&["models", "check", &model, "out.jsonl", "--scorer", "tiny", "--precision", "exact"]),
        "of 6 chains",
    );
    assert_has(
        &sandbox.ends(1, &["models", "check", &model, "out.jsonl", "--scorer", "starter"]),
        "the scores differ",
    );
}

#[cfg(unix)]
#[test]
fn a_model_that_fails_on_most_chains_does_not_pass_the_check() {
    let sandbox = Sandbox::new();
    let chain = |step: &str| format!("{{\"problem\": \"p\", \"steps\": [\"{step}\"], \"scores\": [0.5]}}\n");
    sandbox.write("run.jsonl", ["fine", "big", "bigger"].map(chain).concat());
    let program = r#"
import json, sys
for request in map(json.loads, sys.stdin):
    answer = {"scores": [0.5]} if request["steps"] == ["fine"] else {"error": "out of memory"}
    print(json.dumps({"id": request["id"], **answer}), flush=True)
"#;
    sandbox.write("prm.py", program);
    let said = sandbox.ends(1, &["models", "check", "exec:python3 prm.py", "run.jsonl"]);
    assert_has(&said, "no score to 2 steps");
}

#[test]
fn the_sample_scores_are_the_starters() {
    for sample in ["sample:word-problems", "sample:perturbations", "sample:archive"] {
        assert_has(
            &Sandbox::new().ok(&[
                "models",
                "check",
                "starter",
                sample,
                "--chains",
                "2",
                "--tolerance",
                "0.005",
            ]),
            "the recorded starter",
        );
    }
}

#[test]
fn perturb_and_search_depend_only_on_the_seed_and_a_search_resumes() {
    let (sandbox, model) = (Sandbox::with_run(30), fixture("models/trl"));
    let make = |command: &[&str], seed: &str, output: &str| {
        let said = sandbox
            .ends(0, &[command, &["run.jsonl", "--model", &model, "--seed", seed, "-o", output]].concat());
        (sandbox.records(output), said)
    };
    let perturb = ["perturb", "--filter", "steps<6"];
    assert_eq!(make(&perturb, "1", "a.jsonl").0, make(&perturb, "1", "b.jsonl").0);
    assert_ne!(sandbox.records("a.jsonl"), make(&perturb, "2", "b.jsonl").0);
    let padding =
        &sandbox.json(&["report", "a.jsonl", "--by", "style"])["scorers"]["trl"]["edits"]["padding"];
    let by_style: u64 =
        padding["by"].as_object().unwrap().values().map(|part| part["pairs"].as_u64().unwrap()).sum();
    assert!(by_style > 3 && padding["pairs"] == by_style);

    let search = |budget| ["search", "--agg", "mean", "--axes", "kind,position,size", "--budget", budget];
    make(&search("56"), "1", "resumed.jsonl");
    let (resumed, said) = make(&search("96"), "1", "resumed.jsonl");
    assert_has(&said, "resuming after 56 candidates");
    assert_eq!(resumed, make(&search("96"), "1", "whole.jsonl").0);
    let archive = &sandbox.json(&["report", "whole.jsonl"])["archive"];
    assert_eq!((&archive["cells"], &archive["scored"]), (&128.into(), &96.into()));
    assert_eq!(archive["search_coverage"].as_f64().unwrap(), archive["filled"].as_f64().unwrap() / 128.0);
}

#[test]
fn each_loss_refits_a_head_from_cached_features_and_one_class_is_refused() {
    let (sandbox, model) = (Sandbox::with_run(24), fixture("models/qwen"));
    for loss in ["ce", "oc", "prism"] {
        let trained = sandbox
            .command(&["train", "run.jsonl", "--model", &model, "--loss", loss, "-o", loss])
            .env("XDG_CACHE_HOME", sandbox.path("cache"))
            .output()
            .unwrap();
        assert_eq!(
            serde_json::from_slice::<serde_json::Value>(&trained.stdout).unwrap()["steps"]["lookahead"] != 0,
            loss == "prism"
        );
        sandbox.ok(&["score", "run.jsonl", "--model", loss, "-o", "out.jsonl"]);
        assert!(sandbox.json(&["report", "out.jsonl"])["scorers"][loss]["steps"]["auroc"].is_number());
    }
    assert_eq!(std::fs::read_dir(sandbox.path("cache/prmscope")).unwrap().count(), 1);
    assert_has(
        &sandbox.ends(1, &["train", "run.jsonl", "--filter", "fault=none", "-o", "refused"]),
        "only one class",
    );
}

#[test]
fn a_version_1_head_scores_as_it_was_written() {
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", r#"{"problem": "Why?", "steps": ["Because it is"]}"#);
    sandbox.ok(&["score", "run.jsonl", "--model", &fixture("head-v1"), "-o", "out.jsonl"]);
    let head: serde_json::Value =
        serde_json::from_slice(&std::fs::read(fixture("head-v1/head.json")).unwrap()).unwrap();
    // Without numbers, the only feature that is not zero is the log of one more than the step's four tokens.
    let logit = head["bias"].as_f64().unwrap() + head["weights"][19].as_f64().unwrap() * 5f64.ln();
    assert!(
        (sandbox.records("out.jsonl")[0]["scores"]["head-v1"][0].as_f64().unwrap()
            - 1.0 / (1.0 + (-logit).exp()))
        .abs()
            < 1e-5
    );
}

#[test]
fn repair_judges_both_heads_on_the_same_held_out_problems() {
    let sandbox = Sandbox::with_run(60);
    assert_has(
        &sandbox.ok(&[
            "repair",
            "run.jsonl",
            "--model",
            &fixture("models/trl"),
            "--budget",
            "40",
            "--no-cache",
            "-o",
            "out",
        ]),
        "Clean AUROC",
    );
    let problems = |name: &str| {
        sandbox
            .records(name)
            .iter()
            .map(|chain| chain["problem"].to_string())
            .collect::<std::collections::HashSet<_>>()
    };
    assert_eq!(problems("out/before.jsonl"), problems("out/after.jsonl"));
    assert!(problems("out/exploits.jsonl").is_disjoint(&problems("out/after.jsonl")));
    #[cfg(unix)]
    crate::terminal::Terminal::open(&sandbox, &["out/before.jsonl", "out/after.jsonl", "--view", "compare"])
        .wait("Exploit rate of candidates");
}
