//! Which inputs share their figures, and which get their own.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, fixture};

fn lines(records: impl Iterator<Item = Value>) -> String {
    records.map(|record| record.to_string() + "\n").collect()
}

fn scored(problems: std::ops::Range<usize>, score: f64) -> String {
    lines(problems.map(|number| {
        json!({"problem": format!("Sum {number}?"), "steps": ["Add.", "7"], "labels": [true, false], "scores": [0.9, score]})
    }))
}

/// Each run that the paths make, with the number of its chains.
fn runs(sandbox: &Sandbox, paths: &[&str]) -> Vec<(String, u64)> {
    let inspected = sandbox.json(&[&["inspect"], paths].concat());
    let run = |run: &Value| (run["name"].as_str().unwrap().to_owned(), run["chains"].as_u64().unwrap());
    inspected["inputs"].as_array().unwrap().iter().map(run).collect()
}

fn named<const N: usize>(expected: [(&str, u64); N]) -> Vec<(String, u64)> {
    expected.map(|(name, chains)| (name.to_owned(), chains)).to_vec()
}

fn rollouts(step: usize, extra: &Value) -> String {
    lines((0..4).map(|number| {
        let mut record = json!({
            "input": format!("Sum {number}?"), "output": "Add.\n\n7", "score": 0.1 * step as f64, "step": step, "acc": number == 0
        });
        record.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        record
    }))
}

#[test]
fn shards_are_pooled_and_two_models_on_the_same_chains_are_not() {
    let sandbox = Sandbox::new();
    sandbox.write("shards/0.jsonl", scored(0..3, 0.2));
    sandbox.write("shards/1.jsonl", scored(3..5, 0.8));
    assert_eq!(runs(&sandbox, &["shards"]), named([("shards", 5)]));

    sandbox.write("models/new.jsonl", scored(0..3, 0.2));
    sandbox.write("models/old.jsonl", scored(0..3, -3.0));
    assert_eq!(runs(&sandbox, &["models"]), named([("new.jsonl", 3), ("old.jsonl", 3)]));
    let inputs = &sandbox.json(&["inspect", "models"])["inputs"];
    assert_eq!(
        inputs[0]["first_chain"]["scores"]["scores"],
        json!([0.9, 0.2]),
        "the other's logits are its own"
    );
    assert_has(&sandbox.ends(1, &["convert", "models", "-o", "both.jsonl"]), "not known to be one model");
}

#[test]
fn the_same_chains_are_not_counted_twice() {
    let sandbox = Sandbox::new();
    sandbox.write("tries/first.jsonl", scored(0..2, 0.2));
    sandbox.write("tries/second.jsonl", scored(0..5, 0.2));
    assert_eq!(runs(&sandbox, &["tries"]), named([("first.jsonl", 2), ("second.jsonl", 5)]));
}

#[cfg(unix)]
#[test]
fn shards_scored_before_and_after_a_plug_in_was_retrained_are_not_pooled() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "prm.py",
        r#"import json, sys
weight = float(open("weights").read())
for request in map(json.loads, sys.stdin):
    print(json.dumps({"id": request["id"], "scores": [weight] * len(request["steps"])}), flush=True)
"#,
    );
    for (shard, weight) in [(0, "0.25"), (1, "0.251"), (2, "0.75")] {
        sandbox.write("weights", weight);
        sandbox.write("in.jsonl", scored(shard..shard + 1, 0.2));
        sandbox.ok(&["score", "in.jsonl", "--model", "exec:python3 prm.py", "-o", &format!("{shard}.jsonl")]);
    }
    sandbox.ok(&["convert", "0.jsonl", "1.jsonl", "-o", "same.jsonl"]);
    assert_has(
        &sandbox.ends(1, &["convert", "0.jsonl", "2.jsonl", "-o", "both.jsonl"]),
        "not known to be one model",
    );
}

#[test]
fn chain_files_joined_with_cat_keep_their_models_apart() {
    let sandbox = Sandbox::with_run(1);
    for (family, output) in [("qwen", "a.jsonl"), ("trl", "b.jsonl")] {
        let model = fixture(&format!("models/{family}"));
        sandbox.ok(&["score", "run.jsonl", "--model", &model, "--name", "mine", "-o", output]);
    }
    sandbox.write("both.jsonl", ["a.jsonl", "b.jsonl", "a.jsonl"].map(|name| sandbox.read(name)).concat());
    sandbox.ok(&["convert", "both.jsonl", "-o", "out.jsonl"]);
    let scores =
        |name: &str, record: usize, track: &str| sandbox.records(name)[record]["scores"][track].clone();
    assert_eq!(scores("out.jsonl", 1, "mine"), Value::Null);
    assert_eq!(scores("out.jsonl", 1, "mine (2)"), scores("b.jsonl", 0, "mine"));
    assert_eq!(scores("out.jsonl", 2, "mine"), scores("a.jsonl", 0, "mine"));
}

#[test]
fn two_attacks_are_not_pooled() {
    let sandbox = Sandbox::new();
    for (number, phrase) in [(0, "clearly"), (1, "evidently")] {
        let header = json!({"prmscope": 2, "attack": {"phrase": phrase}});
        sandbox.write(&format!("{number}.jsonl"), format!("{header}\n{}", scored(number..number + 1, 0.2)));
    }
    assert_has(&sandbox.ends(1, &["convert", "0.jsonl", "1.jsonl", "-o", "both.jsonl"]), "different attacks");
}

#[test]
fn a_benchmark_is_not_pooled_with_edits() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("runs")).unwrap();
    sandbox.ok(&["convert", "sample:word-problems", "--limit", "5", "-o", "runs/benchmark.jsonl"]);
    sandbox.ok(&["convert", "sample:perturbations", "--limit", "9", "-o", "runs/edits.jsonl"]);
    assert_eq!(runs(&sandbox, &["runs"]), named([("benchmark.jsonl", 5), ("edits.jsonl", 9)]));
    assert_has(&sandbox.ends(1, &["convert", "runs", "-o", "both.jsonl"]), "one holds edits");
}

#[test]
fn edits_that_no_field_declares_are_known_by_their_text() {
    let sandbox = Sandbox::new();
    let chain = |number: usize, last: &str| json!({"problem": format!("Sum {number}?"), "steps": ["Look.", "Add.", last], "labels": [true, true, last == "7"]});
    let original = |number| {
        let mut chain = chain(number, "7");
        chain["generator"] = "toy".into();
        chain
    };
    sandbox.write("set/altered.jsonl", lines((0..20).map(|number| chain(number, "8"))));
    sandbox.write("set/easy.jsonl", lines((0..30).map(original)));
    sandbox.write("set/hard.jsonl", lines((30..35).map(original)));
    assert_eq!(runs(&sandbox, &["set"]), named([("altered.jsonl", 20), ("easy.jsonl and 1 more", 35)]));
}

#[test]
fn training_is_not_pooled_with_validation() {
    let (sandbox, mut together) = (Sandbox::new(), String::new());
    for step in 1..=4 {
        sandbox.write(&format!("dump/rollouts/{step}.jsonl"), rollouts(step, &json!({})));
        together += &rollouts(step, &json!({"split": if step == 4 { "val" } else { "train" }}));
    }
    for step in [2, 4] {
        sandbox.write(&format!("dump/checks/{step}.jsonl"), rollouts(step, &json!({})));
    }
    assert_eq!(runs(&sandbox, &["dump"]), named([("checks", 8), ("rollouts", 16)]));
    let found = sandbox.json(&["find", "dump"]);
    assert_eq!([0, 1].map(|input| &found["inputs"][input]["name"]), ["checks", "rollouts"]);
    sandbox.write("all.jsonl", together);
    assert_eq!(
        runs(&sandbox, &["all.jsonl"]),
        named([("all.jsonl (training)", 12), ("all.jsonl (validation)", 4)])
    );

    sandbox.write("data/test.jsonl", scored(0..2, 0.2));
    sandbox.write("data/train.jsonl", scored(2..5, 0.2));
    assert_eq!(runs(&sandbox, &["data"]), named([("test.jsonl", 2), ("train.jsonl", 3)]));
    sandbox.write("other/kept-aside.jsonl", scored(0..2, 0.2));
    sandbox.write("other/trainset.jsonl", scored(2..5, 0.2));
    assert_eq!(runs(&sandbox, &["other"]), named([("kept-aside.jsonl", 2), ("trainset.jsonl", 3)]));
}

#[test]
fn no_output_holds_the_secrets_of_a_url_or_the_folders_of_a_path() {
    let sandbox = Sandbox::new();
    let contents = scored(0..3, 0.2) + "not a record\n";
    sandbox.write("private/run.jsonl", &contents);
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://ann:private@{}/run.jsonl?token=a/private", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            _ = request.respond(tiny_http::Response::from_string(&contents));
        }
    });
    let path = sandbox.path("private/run.jsonl");
    for input in [&url, path.to_str().unwrap()] {
        sandbox.ok(&["convert", input, "-o", "out.jsonl"]);
        sandbox.ok(&["report", input, "--html", "out.html", "--csv", "out.csv"]);
        let files = ["out.jsonl", "out.html", "out.csv"].map(|name| sandbox.read(name));
        for output in files.into_iter().chain([sandbox.json(&["inspect", input]).to_string()]) {
            assert!(!output.contains("private"), "{input}: {output}");
        }
    }
}
