//! `find` and `compare`.

use prmscope_test_macros::real_data_test;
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
    assert_has(&text, "step.text=divisible  wrong accepted  41% → 86%");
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

/// Each record of the file, changed.
fn rewritten(sandbox: &Sandbox, file: &str, change: impl Fn(usize, &mut Value)) -> String {
    let line = |(number, line): (usize, &str)| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        change(number, &mut record);
        format!("{record}\n")
    };
    sandbox.read(file).lines().enumerate().map(line).collect()
}

#[test]
fn a_scorer_never_differs_from_its_copy_on_any_scale() {
    let sandbox = Sandbox::new();
    // Many wrong steps lie between the cut and the lowest correct step.
    let chains = |scale: f64| -> String {
        let record = |number: u32| {
            let scores = [0.9 * scale, f64::from(number % 20) / 20.0 * scale];
            let steps = ["Start.", "End."];
            let record = json!({"problem": format!("Problem {number}"), "steps": steps, "labels": [true, false], "scores": scores});
            format!("{record}\n")
        };
        (0..100).map(record).collect()
    };
    sandbox.write("run.jsonl", chains(1.0));
    for scale in [1.0, 0.5] {
        sandbox.write("copy.jsonl", chains(scale));
        let comparison = &sandbox.json(&["report", "copy.jsonl", "--against", "run.jsonl"])["comparison"];
        assert_eq!(comparison["first"]["fpr"], comparison["second"]["fpr"], "{comparison:#}");
        assert_eq!(json!([comparison["p_value"], comparison["first"]["accepts_alone"]]), json!([1.0, 0]));
        let grid =
            ["report", "copy.jsonl", "--against", "run.jsonl", "--metric", "difference", "--x", "steps"];
        let cells = sandbox.json(&grid)["cells"].clone();
        let values: Vec<f64> =
            cells.as_array().unwrap().iter().filter_map(|it| it["value"].as_f64()).collect();
        assert_eq!(values, [0.0]);
        assert_has(&sandbox.ok(&["compare", "run.jsonl", "copy.jsonl"]), "These steps do not tell");
    }
}

#[test]
fn compare_and_against_give_the_same_figures_and_page_despite_conflicting_labels() {
    let sandbox = with_checkpoints();
    let new = rewritten(&sandbox, "one/new.jsonl", |number, record| {
        record["labels"][1] = (number < 30).into();
        record["scores"][0] = (record["scores"][0].as_f64().unwrap() - 0.1).into();
    });
    sandbox.write("new.jsonl", new.lines().rev().collect::<Vec<_>>().join("\n"));
    let ranked = sandbox.json(&["compare", "old.jsonl", "new.jsonl"]);
    let comparison = &sandbox.json(&["report", "new.jsonl", "--against", "old.jsonl"])["comparison"];
    assert_eq!([&ranked["wrong_steps"], &comparison["wrong_steps"]], [970, 970]);
    for (side, name) in [("first", "new"), ("second", "old")] {
        let entry = ranked["ranking"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        for key in ["cut", "fpr", "fnr"] {
            assert_eq!(entry[key], comparison[side][key], "{key} of {name}");
        }
    }
    for key in ["difference", "interval", "p_value"] {
        assert_eq!(ranked["differences"][0][key], comparison[key], "{key}");
    }
    let found = sandbox.json(&["find", "new.jsonl", "--against", "old.jsonl"]);
    let worse =
        found["findings"].as_array().unwrap().iter().find(|it| it["outcome"] == "regression").unwrap();
    for key in ["filter", "old", "new"] {
        assert_eq!(worse[key], ranked["changes"][0]["findings"][0][key], "{key}");
    }
    let page = sandbox.ok(&["report", "new.jsonl", "--against", "old.jsonl"]);
    assert_has(&page, "at equal false alarms, best first");
    assert_has(&page, "30 steps with different labels");
}

#[test]
fn rows_without_text_are_paired_by_id_and_never_by_order() {
    let sandbox = with_checkpoints();
    for (file, dropped) in
        [("named.jsonl", &["problem", "steps"][..]), ("bare.jsonl", &["problem", "steps", "id"])]
    {
        let rows = rewritten(&sandbox, "old.jsonl", |_, record| {
            record.as_object_mut().unwrap().retain(|key, _| !dropped.contains(&key.as_str()));
        });
        sandbox.write(file, &rows);
        sandbox.write(&format!("reversed-{file}"), rows.lines().rev().collect::<Vec<_>>().join("\n"));
    }
    let ranked = sandbox.json(&["compare", "named.jsonl", "reversed-named.jsonl"]);
    assert_eq!(json!([ranked["chains"], ranked["changes"][0]["regressions"]]), json!([1_000, []]));
    assert_has(&sandbox.ends(1, &["compare", "bare.jsonl", "reversed-bare.jsonl"]), "never by their order");
    for ending in ["jsonl", "csv"] {
        let [one, other] = ["bare", "reversed-bare"].map(|stem| {
            let (source, copy) = (format!("{stem}.jsonl"), format!("copy-{stem}.{ending}"));
            match ending {
                "csv" => sandbox.ok(&["report", &source, "--csv", &copy]),
                _ => sandbox.ok(&["convert", &source, "-o", &copy]),
            };
            copy
        });
        assert_has(&sandbox.ends(1, &["compare", &one, &other]), "never by their order");
    }
    for command in ["report", "find"] {
        let refused = sandbox.ends(1, &[command, "bare.jsonl", "--against", "reversed-bare.jsonl"]);
        assert_has(&refused, "never by their order");
    }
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

#[real_data_test]
fn the_public_scores_show_the_generator_and_however_whatever_the_seed() {
    let file = crate::real_data::path("biasbench/processbench.parquet");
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
