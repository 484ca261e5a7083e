//! From one failure to a regression test: `explain`, `shrink`, `similar`, `pin` and `test`.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, fixture};

const GULLIBLE: &str = "exec:python3 model.py verified";
const STRICT: &str = "exec:python3 model.py never";
/// Rejects a step with 14 in it, unless its word came before. It fails on a chain that says "crash".
const MODEL: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    seen, scores = request["problem"], []
    for step in request["steps"]:
        seen += " " + step
        scores.append(0.125 if "14" in step and sys.argv[1] not in seen else 0.875)
    reply = {"error": "no room"} if "crash" in seen else {"scores": scores}
    print(json.dumps({"id": request["id"], **reply}), flush=True)
"#;

fn sandbox() -> Sandbox {
    let chains = [
        json!({"id": "pens", "problem": "Ada buys 4 pens. What does she pay?", "labels": [true, true, false, null],
            "steps": ["Each is 3 €. That is verified now.", "She takes four.", "So 3 * 4 = 14.", "The answer is 14."],
            "scores": {"old": [0.9, 0.9, 0.8, 0.7]}}),
        json!({"id": "jars", "problem": "Count the jars.", "labels": [true, false],
            "steps": ["There are crates.", "So 2 * 6 = 14."], "scores": {"old": [0.9, 0.25]}}),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", chains.iter().map(|chain| format!("{chain}\n")).collect::<String>());
    sandbox.write("model.py", MODEL);
    sandbox
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn with_model<'a>(line: &'a str, model: &'a str) -> Vec<&'a str> {
    [words(line), vec!["--model", model]].concat()
}

#[test]
fn a_failure_is_explained_shrunk_and_becomes_a_gate() {
    let sandbox = sandbox();
    let explain = with_model("explain run.jsonl --chain pens --step 3", GULLIBLE);
    let explanation = sandbox.json(&explain);
    let first = &explanation["spans"][0];
    assert_eq!(
        json!([explanation["score"], first["part"], first["text"], first["effect"]]),
        json!([0.875, 1, "verified", 0.75])
    );
    assert_has(&sandbox.ok(&explain), "That is «verified» now.");

    sandbox.ok(&with_model("shrink run.jsonl --chain pens -o small.jsonl", GULLIBLE));
    let small = sandbox.records("small.jsonl").pop().unwrap();
    assert_eq!(
        json!([small["problem"], small["steps"], small["labels"], small["scores"]]),
        json!(["", ["verified", "So 3 * 4 = 14."], [null, false], {"model": [0.875, 0.875]}])
    );

    sandbox.ok(&words("pin small.jsonl --chain pens~shrink --suite suite.jsonl"));
    sandbox.ok(&words("pin run.jsonl --chain jars --step 1 --suite suite.jsonl"));
    assert_has(&sandbox.ends(1, &with_model("test suite.jsonl", GULLIBLE)), "1 of 2 cases failed");
    let outcome = sandbox.json(&with_model("test suite.jsonl", STRICT));
    assert_eq!(
        json!([outcome["passed"], outcome["failed"], outcome["cases"][0]["expected"]]),
        json!([2, 0, "rejected"])
    );
}

#[test]
fn similar_steps_come_with_their_recorded_scores() {
    let found = sandbox().json(&words("similar run.jsonl --chain pens"));
    let first = &found["similar"][0];
    assert_eq!(json!([first["chain"], first["step"], first["score"]]), json!(["jars", 2, 0.25]));
}

#[test]
fn what_cannot_be_done_is_said_and_writes_nothing() {
    let sandbox = sandbox();
    for (line, cause) in [
        ("explain run.jsonl --chain pen", "no chain `pen`; its ids are like pens"),
        ("explain run.jsonl --chain pens --step 5", "there is no step 5: `pens` has 4 steps"),
        ("shrink run.jsonl --chain jars -o out.jsonl", "step 2 is wrong, and model rejects it"),
        ("shrink run.jsonl --chain pens -o run.jsonl", "is an input"),
        ("test run.jsonl --pinned", "nothing is pinned"),
    ] {
        assert_has(&sandbox.ends(1, &with_model(line, GULLIBLE)), cause);
    }
    let pin = words("pin run.jsonl --chain pens --step 4 --suite out.jsonl");
    assert_has(&sandbox.ends(1, &pin), "--expect rejected");
    assert!(!sandbox.path("out.jsonl").exists());
}

#[test]
fn a_gate_never_passes_on_what_it_did_not_check() {
    let sandbox = sandbox();
    let case = |step: &str, label: Value| format!("{}\n", json!({"steps": [step], "labels": [label]}));
    for (suite, cause) in [
        (case("fine", Value::Null), "no case was checked"),
        (case("fine", json!(true)) + &case("crash", json!(false)), "1 of 2 cases failed"),
        (case("fine", json!(true)) + "{\"steps\": [\"to\n", "1 record could not be read"),
    ] {
        sandbox.write("suite.jsonl", format!("{{\"prmscope\": 1}}\n{suite}"));
        assert_has(&sandbox.ends(1, &with_model("test suite.jsonl", STRICT)), cause);
    }

    let mut unread = sandbox.command(&with_model("test run.jsonl", GULLIBLE));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(unread.stdout(writer).output().unwrap().status.code(), Some(1));
}

#[test]
fn processes_pin_at_once_beside_the_review_and_leave_it_whole() {
    let sandbox = sandbox();
    let start = |step: &str| {
        let mut command = sandbox.command(&words("pin run.jsonl --chain pens --expect accepted --step"));
        command.arg(step).stderr(Stdio::null()).spawn().unwrap()
    };
    for mut process in ["1", "2", "3", "4"].map(start) {
        assert!(process.wait().unwrap().success());
    }
    sandbox.ok(&words("pin run.jsonl --chain pens --step 2 --expect nothing"));
    assert_eq!(sandbox.json(&with_model("test run.jsonl --pinned", GULLIBLE))["passed"], 3);
    assert!(!sandbox.ends(0, &words("review status run.jsonl")).contains("pinned.jsonl"));
}

/// With a real decoder, whose weights are random: several words are taken out together, which no pass has tried.
#[test]
fn the_highest_ranked_words_move_the_score_more_than_random_ones_of_their_length() {
    use rand::SeedableRng;
    use rand::seq::IndexedRandom;

    let (sandbox, model) = (Sandbox::new(), fixture("models/qwen"));
    let step = "She has 12 red and 30 big hats, so in all she has 42 of it";
    let chain = |step: &str| format!("{}\n", json!({"id": "a", "problem": "Add.", "steps": [step]}));
    sandbox.write("run.jsonl", chain(step));
    let explanation = sandbox.json(&with_model("explain run.jsonl --chain a --step 1", &model));
    let mut ranked = Vec::new();
    for span in
        explanation["spans"].as_array().unwrap().iter().filter(|it| it["grain"] == "word" && it["part"] == 1)
    {
        let [start, end] = [0, 1].map(|end| span["bytes"][end].as_u64().unwrap() as usize);
        ranked.push((start..end, span["effect"].as_f64().unwrap()));
    }
    let direction = ranked[0].1.signum();
    let top: Vec<_> = ranked.iter().filter(|(_, effect)| effect * direction > 0.0).take(2).collect();

    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let mut variants = String::new();
    for draw in 0..=20 {
        let mut cuts = Vec::new();
        for (range, _) in &top {
            let alike: Vec<_> =
                ranked.iter().filter(|(it, _)| it.len() == range.len() && !cuts.contains(&it)).collect();
            cuts.push(if draw == 0 { range } else { &alike.choose(&mut random).unwrap().0 });
        }
        let kept: String = step
            .char_indices()
            .filter(|(at, _)| !cuts.iter().any(|cut| cut.contains(at)))
            .map(|(_, it)| it)
            .collect();
        variants += &chain(&kept.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    sandbox.write("variants.jsonl", variants);
    sandbox.ok(&with_model("score variants.jsonl --name m -o scored.jsonl", &model));
    let moved = |record: &Value| {
        (explanation["score"].as_f64().unwrap() - record["scores"]["m"][0].as_f64().unwrap()).abs()
    };
    let moves: Vec<f64> = sandbox.records("scored.jsonl").iter().map(moved).collect();
    assert!(moves[0] > moves[1..].iter().sum::<f64>() / 20.0, "{moves:?}");
}
