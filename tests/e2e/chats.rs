//! Agents' files as their makers write them: labels and judges in other files, and what 0.2 stored on them.

use prmscope_core::chain::ChainText;
use prmscope_test_macros::real_data_test;
use serde_json::{Value, json};

use crate::real_data::path;
use crate::support::{Sandbox, assert_has, assert_holds, fixture};

fn judged(file: &str) -> String {
    fixture(&format!("cases/agent-judged/{file}"))
}

fn verdicts_of_the_judge() -> Value {
    json!({ "chains": 4, "skipped": 0, "scorers": {
        "judge-a": { "verdicts": { "step_accuracy": 10.0 / 12.0, "first_error_accuracy": 0.75 } } } })
}

#[test]
fn a_judges_file_is_joined_by_two_fields_and_becomes_a_scorer() {
    let (sandbox, folder) = (Sandbox::new(), fixture("cases/agent-judged"));
    let (runs, judge) = (judged("runs.jsonl"), judged("judge.jsonl"));
    let stated = ["--map", "id=query_index,sample_index"];
    for inputs in [&[&*folder][..], &[&runs, &judge], &[&judge, &runs, stated[0], stated[1]]] {
        assert_holds(
            &sandbox.json(&[&["report", "--strict"], inputs].concat()),
            &verdicts_of_the_judge(),
            inputs[0],
        );
    }
    let said = sandbox.ends(0, &["report", &folder]);
    assert_has(&said, "joined by `query_index` and `sample_index`");
    assert!(!said.contains("did not write"), "{said}");
    sandbox.ok(&["convert", &folder, "-o", "converted.jsonl"]);
    assert_holds(&sandbox.json(&["report", "converted.jsonl"]), &verdicts_of_the_judge(), "converted");

    sandbox.ok(&["convert", &runs, "-o", "alone.jsonl"]);
    assert_holds(&sandbox.json(&["report", "alone.jsonl", &judge]), &verdicts_of_the_judge(), "joined later");
}

#[test]
fn a_folder_of_judges_is_ranked_and_a_judge_that_never_rejects_still_knows_neutral() {
    let sandbox = Sandbox::new();
    let judge = std::fs::read_to_string(judged("judge.jsonl")).unwrap();
    sandbox.write(
        "judges/strict-1.5.jsonl",
        judge.replace(r#""final_label""#, r#""final_label_touched": true, "final_label""#),
    );
    sandbox.write("judges/lenient-1.5.jsonl", judge.replace("judge-a", "judge-b").replace("-1", "1"));
    let ranking = sandbox.json(&["compare", &judged("runs.jsonl"), "judges"])["ranking"].take();
    assert_eq!([&ranking[0]["name"], &ranking[1]["name"]], ["judge-a", "judge-b"]);

    sandbox.ok(&["convert", &judged("runs.jsonl"), "judges", "-o", "all.jsonl"]);
    assert_eq!(sandbox.records("all.jsonl")[1]["scores"]["judge-b"], json!([1.0, 0.5, 1.0]));
}

#[test]
fn what_0_2_stored_on_a_chat_finds_its_chains_before_and_after_convert() {
    let sandbox = Sandbox::new();
    let stored = |name: &str| std::fs::read(fixture(&format!("chat-0.2/{name}"))).unwrap();
    sandbox.write("run.jsonl", stored("run.jsonl"));
    sandbox.ok(&["convert", "run.jsonl", "-o", "converted.jsonl"]);
    for run in ["run.jsonl", "converted.jsonl"] {
        for name in ["ann.jsonl", "plan.json"] {
            sandbox.write(&format!("{run}.review/{name}"), stored(&format!("review/{name}")));
        }
        let expected = json!({ "judged": 2, "confirmed": 1, "pending": 0, "tags": { "invented": 1 } });
        assert_holds(&sandbox.json(&["review", "status", run]), &expected, run);
        assert!(!sandbox.ends(0, &["review", "status", run]).contains("not in"), "{run}");

        let corrected = format!("corrected-{run}");
        sandbox.ok(&["review", "export", run, "--corrected", "-o", &corrected]);
        let chains = sandbox.records(&corrected);
        let edit = chains.iter().find(|chain| chain["edit"]["parent"] == "0").unwrap();
        assert_eq!(edit["steps"][0], chains[0]["steps"][0]);
        assert_eq!(edit["steps"][1], "search({\"query\": \"mill 0 town\"})\nr Norton.");
        assert_eq!(edit["observations"], chains[0]["observations"]);
    }
}

#[test]
fn a_verdict_of_0_2_stays_on_its_step_where_results_were_counted_as_steps() {
    let sandbox = Sandbox::new();
    let said = [
        ("user", "Where is mill 4?"),
        ("assistant", "I will look."),
        ("tool-call", "search mill 4"),
        ("tool-response", "Mill 4 stands in Eastwick."),
        ("assistant", "It is in Norton."),
        ("tool-response", "Noted."),
        ("assistant", "That is all."),
    ];
    let messages = said.map(|(role, text)| json!({ "role": role, "content": text }));
    sandbox.write("run.jsonl", json!({ "messages": messages }).to_string());
    sandbox.ok(&["convert", "run.jsonl", "-o", "converted.jsonl"]);
    let former: Vec<String> = said[1..].iter().map(|(_, text)| text.to_string()).collect();
    let verdict = json!({
        "key": ChainText::new(said[0].1, &former).fingerprint(), "id": "0", "question": "label",
        "answer": "other_step", "first_error": 3, "annotator": "ann", "time": "2026-01-01T00:00:00.000000Z",
    });
    let log = format!(
        "{}\n{}\n",
        json!({ "prmscope_review": 2, "annotator": "ann" }),
        json!({ "verdict": verdict })
    );
    for run in ["run.jsonl", "converted.jsonl"] {
        sandbox.write(&format!("{run}.review/ann.jsonl"), &log);
        let corrected = format!("corrected-{run}");
        sandbox.ok(&["review", "export", run, "--corrected", "-o", &corrected]);
        let chain = &sandbox.records(&corrected)[0];
        assert_eq!((&chain["steps"][1], &chain["labels"][1]), (&json!("It is in Norton."), &json!(false)));
    }
}

fn observations(chains: &[Value]) -> impl Iterator<Item = &Value> {
    chains
        .iter()
        .flat_map(|chain| chain["observations"].as_array().unwrap())
        .flat_map(|it| it.as_array().unwrap())
}

#[real_data_test]
fn no_text_of_a_real_trajectory_is_dropped() {
    let (sandbox, file) = (Sandbox::new(), path("agents/tau-bench/gpt-4o-airline.json"));
    sandbox.ok(&["convert", &file, "-o", "converted.jsonl"]);
    let chains = sandbox.records("converted.jsonl");
    assert_eq!(
        observations(&chains).filter(|it| it["role"] == "tool" && it["name"].is_string()).count(),
        343
    );
    let records: Vec<Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    for (record, chain) in records.iter().zip(&chains) {
        let kept = chain.to_string();
        for text in record["traj"].as_array().unwrap().iter().filter_map(|turn| turn["content"].as_str()) {
            assert_has(&kept, json!(text).to_string().trim_matches('"').trim_end_matches('\\'));
        }
    }
}

#[real_data_test]
fn the_labels_of_agentrx_fall_on_steps_and_on_the_users_turns() {
    let (sandbox, folder) = (Sandbox::new(), path("agents/agentrx"));
    let expected = json!({ "chains": 29, "skipped": 0, "labels": { "wrong": 28, "on_other_turns": 11 } });
    assert_holds(&sandbox.json(&["report", &folder]), &expected, "agentrx");
    sandbox.ok(&["convert", &folder, "-o", "converted.jsonl"]);
    let chains = sandbox.records("converted.jsonl");
    assert!(observations(&chains).filter(|it| it["label"] == false).all(|it| it["role"] == "user"));
}
