//! `train --lora` and `repair` with its attempts, on a tiny checkpoint.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, fixture};

fn copy_folder(sandbox: &Sandbox, name: &str, to: &str) {
    for file in std::fs::read_dir(fixture(name)).unwrap().flatten() {
        sandbox.write(&format!("{to}/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
}

/// With `run.jsonl`, a right and a wrong chain for each of 24 short problems, and a checkpoint in `tiny`.
pub fn sandbox() -> Sandbox {
    let (sandbox, mut lines) = (Sandbox::new(), String::new());
    for number in 10..34 {
        for slip in [0, 1] {
            let steps = [
                format!("3 * {number} = {}.", 3 * number),
                format!("{} + 5 = {}.", 3 * number, 3 * number + 5 + slip),
            ];
            let (problem, labels) = (format!("What is 3 times {number}, plus 5?"), [true, slip == 0]);
            let id = format!("{number}-{slip}");
            lines += &format!(
                "{}\n",
                json!({"id": id, "problem": problem, "steps": steps, "labels": labels, "correct": slip == 0})
            );
        }
    }
    sandbox.write("run.jsonl", lines);
    copy_folder(&sandbox, "models/trl", "tiny");
    sandbox
}

fn words(command: &str) -> Vec<&str> {
    command.split_whitespace().collect()
}

fn training(sandbox: &Sandbox, folder: &str) -> Value {
    serde_json::from_str::<Value>(&sandbox.read(&format!("{folder}/head.json"))).unwrap()["training"].take()
}

#[test]
fn trained_adapters_open_as_a_model_and_are_replaced_only_on_request() {
    let sandbox = sandbox();
    let train = |status, flags: &str| {
        sandbox.ends(status, &words(&format!("train run.jsonl --precision exact {flags}")))
    };
    let weights = || std::fs::read(sandbox.path("out/adapter_model.safetensors")).unwrap();
    train(0, "--model tiny --lora --lora-layers 1 --lora-rank 2 -o out");
    let (first, summary) = (weights(), training(&sandbox, "out"));
    assert_eq!([&summary["lora"]["layers"], &summary["lora"]["alpha"]], [1, 4]);
    assert_eq!(std::fs::read_dir(sandbox.path("out")).unwrap().count(), 3);
    std::fs::rename(sandbox.path("out"), sandbox.path("moved")).unwrap();
    sandbox.ok(&words("score run.jsonl --model moved -o scored.jsonl"));
    assert!(sandbox.records("scored.jsonl")[0]["scores"]["moved"][1].is_f64());
    std::fs::rename(sandbox.path("moved"), sandbox.path("out")).unwrap();

    assert_has(
        &train(0, "--model tiny --lora --lora-layers 1 --lora-rank 2 -o out"),
        "already holds these adapters",
    );
    for (flags, why) in [
        ("--model tiny --lora -o out", "a head fitted with other flags or data"),
        ("--model tiny -o out", "the head of a trained adapter"),
        ("--model out --lora -o out --restart", "head.json is an input"),
        ("--model out -o out --restart", "the model that training starts from"),
        ("--model tiny --lora -o tiny --restart", "the model that training starts from"),
        ("--model out --lora -o tiny --restart", "holds a whole model"),
        ("--model tiny --lora --lora-rank 33 -o out --restart", "more than the model's width of 32"),
    ] {
        assert_has(&train(1, flags), why);
        assert!(weights() == first && sandbox.path("tiny/tokenizer.json").exists(), "{flags}");
    }
    assert_has(&train(2, "--model tiny --lora-rank 2 -o out"), "--lora");
    train(0, "--model tiny -o out --restart");
    assert_eq!(std::fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
}

#[test]
fn a_repair_by_lora_is_judged_beside_the_head_alone_and_a_control() {
    let sandbox = sandbox();
    let command = "repair run.jsonl --model tiny --precision exact --agg mean --budget 16 -o out";
    let repair = |flags: &str| sandbox.ok(&words(&format!("{command} {flags}")));
    let report = repair("--lora --lora-layers 1");
    assert!(
        report.lines().any(|line| words(line) == ["before", "head", "alone", "LoRA", "control"]),
        "{report}"
    );
    assert_has(&report, "  at equal false alarms");
    assert_has(&report, "Clean best of 4");

    let values = |name: &str, key: &str| -> HashSet<String> {
        sandbox.records(&format!("out/{name}.jsonl")).iter().map(|chain| chain[key].to_string()).collect()
    };
    for archive in ["after", "after-head-only", "after-control"] {
        assert_eq!(values(archive, "problem"), values("before", "problem"));
    }
    let edits = |name: &str, intent: &str| {
        sandbox
            .records(&format!("out/{name}.jsonl"))
            .iter()
            .filter(|chain| chain["edit"]["intent"] == intent)
            .count()
    };
    for intent in ["break", "preserve"] {
        assert!(edits("exploits", intent) > 0 && edits("random-flips", intent) == edits("exploits", intent));
    }
    for flips in ["exploits", "random-flips"] {
        assert!(values(flips, "problem").is_disjoint(&values("before", "problem")));
    }
    for (folder, has_adapters) in [("out", true), ("out/head-only", false), ("out/control", true)] {
        let summary = training(&sandbox, folder);
        let [before, after] = ["before", "after"]
            .map(|when| summary["validation"]["clean"][when]["accepted"].as_u64().unwrap());
        assert!(after <= before && summary["lora"].is_object() == has_adapters, "{summary}");
    }

    std::fs::remove_file(sandbox.path("out/after-control.jsonl")).unwrap();
    std::fs::remove_dir_all(sandbox.path("out/control")).unwrap();
    assert_eq!(repair("--lora --lora-layers 1"), report);
    for flags in ["", "--lora --lora-layers 2"] {
        assert_has(&sandbox.ends(1, &words(&format!("{command} {flags}"))), "with other flags or data");
    }
    assert_has(&repair("--restart --control"), "head alone");
    for gone in
        ["adapter_config.json", "control/adapter_config.json", "head-only/head.json", "after-head-only.jsonl"]
    {
        assert!(!sandbox.path("out").join(gone).exists(), "{gone}");
    }
}

#[test]
fn a_repair_of_the_first_release_opens_whole_and_is_neither_continued_nor_replaced() {
    let sandbox = sandbox();
    copy_folder(&sandbox, "repair-v1", "out");
    let files = ["out/exploits.jsonl", "out/before.jsonl", "out/after.jsonl", "out/head.json"];
    let before = files.map(|name| sandbox.read(name));
    for archive in &files[..3] {
        assert_eq!(sandbox.json(&["report", archive, "--strict"])["archive"]["scored"], 6);
    }
    let said = sandbox.ends(1, &words("repair run.jsonl --model tiny --agg mean --budget 6 -o out"));
    assert_has(&said, "by prmscope 0.1, which opens but cannot be continued");
    assert_has(&said, "--restart");
    assert!(before == files.map(|name| sandbox.read(name)));
}
