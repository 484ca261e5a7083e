//! `find` and `compare`.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

/// 1,000 chains of a correct and a wrong step, of which every tenth is about divisibility.
/// Of each hundred wrong steps the scorer accepts `divisible` there, and `elsewhere` of the others.
fn checkpoint(divisible: usize, elsewhere: usize) -> String {
    let record = |number: usize| {
        let is_divisible = number.is_multiple_of(10);
        let (word, accepted) = if is_divisible { ("divisible", divisible) } else { ("equal", elsewhere) };
        let rank = (number / 10 * 37 + number % 10 * 11) % 100;
        let wrong_score = (49.5 + (accepted as f64 - rank as f64) / 2.0) / 100.0;
        let opening = ["So it is", "Thus we have it", "Then that was"][number % 3];
        let record = json!({
            "id": format!("c{number}"),
            "problem": format!("Problem {number}"),
            "steps": ["Start.", format!("{opening} {word} {number}.")],
            "labels": [true, false],
            "scores": [if number % 20 == 7 { 0.2 } else { 0.5 + (number % 50) as f64 / 100.0 }, wrong_score],
        });
        format!("{record}\n")
    };
    (0..1_000).map(record).collect()
}

fn with_checkpoints() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("old.jsonl", checkpoint(41, 41));
    sandbox.write("one/new.jsonl", checkpoint(86, 25));
    sandbox.write("two/new.jsonl", checkpoint(41, 50).lines().skip(10).collect::<Vec<_>>().join("\n"));
    sandbox
}

#[track_caller]
fn assert_report_agrees(sandbox: &Sandbox, file: &str, finding: &Value) {
    let report =
        sandbox.json(&["report", file, "--count", "all", "--filter", finding["filter"].as_str().unwrap()]);
    let steps = &report["scorers"].as_object().unwrap().values().next().unwrap()["steps"];
    let (failed, passed) = if finding["label"] == "wrong" { ("fp", "tn") } else { ("fn", "tp") };
    assert_eq!(finding["failures"], steps[failed]);
    assert_eq!(finding["steps"], steps[failed].as_u64().unwrap() + steps[passed].as_u64().unwrap());
}

#[test]
fn a_better_checkpoint_is_ranked_first_with_the_slice_that_got_worse() {
    let sandbox = with_checkpoints();
    let text = sandbox.ok(&["compare", "old.jsonl", "one/new.jsonl", "--tables", "t.md"]);
    assert_has(&sandbox.read("t.md"), "41% → 86%");
    assert_has(&text, "new is clearly ahead of old, but new is worse than old in 1 slice.");
    assert_has(&text, "step.text=divisible  41% → 86%");
    assert_has(&text, "45 steps got worse");

    let json = sandbox.json(&["compare", "old.jsonl", "two/new.jsonl", "one/new.jsonl"]);
    let names: Vec<&Value> = json["ranking"].as_array().unwrap().iter().map(|entry| &entry["name"]).collect();
    assert_eq!(names, ["one/new", "old", "two/new"]);
    assert!(json["ranking"][0]["interval"][1].as_f64().unwrap() < 0.0);
    assert!(json["ranking"][2]["difference"].as_f64().unwrap() > 0.0);
    assert_has(json["notes"][0].as_str().unwrap(), "Only the 990 chains that all have scored count");
}

#[test]
fn find_reads_the_other_run_as_the_old_one() {
    let sandbox = with_checkpoints();
    let found = sandbox.json(&["find", "one/new.jsonl", "--against", "old.jsonl"]);
    let of = |outcome: &str| {
        found["findings"].as_array().unwrap().iter().find(|it| it["outcome"] == outcome).unwrap()
    };
    let worse = of("regression");
    assert_eq!(
        json!([worse["filter"], worse["steps"], worse["old"], worse["new"], worse["rest"]]),
        json!(["step.text=divisible", 100, 0.41, 0.86, 0.0])
    );
    assert_report_agrees(&sandbox, "one/new.jsonl", of("overcredit"));
    let within = sandbox.json(&["find", "one/new.jsonl", "--filter", "step.text=thus OR step.text=then"]);
    assert_report_agrees(&sandbox, "one/new.jsonl", &within["findings"][0]);
}

#[test]
fn what_cannot_be_ranked_or_searched_is_explained() {
    let sandbox = with_checkpoints();
    assert_has(&sandbox.ends(1, &["compare", "old.jsonl"]), "only one set of scores");
    assert_has(&sandbox.ends(1, &["compare", "old.jsonl", "nwe.jsonl"]), "no file or scorer `nwe.jsonl`");
    assert_has(
        &sandbox.ends(1, &["compare", "old.jsonl", "sample:word-problems"]),
        "no scored chain in common",
    );
    assert_has(&sandbox.ok(&["find", "old.jsonl", "--limit", "5"]), "it takes 16 problems");
    assert_eq!(sandbox.json(&["find", "old.jsonl", "--limit", "5"])["findings"], json!([]));
}

#[test]
fn the_scorers_of_one_run_are_ranked_in_the_order_named() {
    let json = Sandbox::new().json(&["compare", "sample:word-problems", "prism", "starter"]);
    assert_eq!(json!([json["baseline"], json["changes"][0]["new"]]), json!(["prism-head", "starter"]));
    assert_eq!(json["ranking"][0]["fn"], json["ranking"][1]["fn"]);
}

#[test]
fn the_public_scores_show_the_generator_and_however_whatever_the_seed() {
    let Some(file) = crate::real_data::path("biasbench/processbench.parquet") else { return };
    let sandbox = Sandbox::new();
    for seed in ["0", "1"] {
        let found = sandbox.json(&["find", &file, "--count", "all", "--seed", seed]);
        for (outcome, part) in [("overcredit", "generator=Qwen2.5"), ("false_alarm", "step.text=however")] {
            let is_it =
                |it: &&Value| it["outcome"] == outcome && it["filter"].as_str().unwrap().contains(part);
            let finding = found["findings"].as_array().unwrap().iter().find(is_it);
            assert_report_agrees(
                &sandbox,
                &file,
                finding.unwrap_or_else(|| panic!("no {part} in {found:#}")),
            );
        }
    }
}
