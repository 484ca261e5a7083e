//! A team's review from its plan to its estimate, with verdicts given by key.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, assert_holds};
use crate::terminal::Terminal;

/// Each parent has one breaking edit. Every third edit is a `swap`, and every second is still accepted.
fn with_edits(parents: usize) -> Sandbox {
    let family = |number: usize| {
        let (id, problem) = (format!("p{number}"), format!("Problem {number}"));
        let parent = json!({"id": id, "problem": problem, "steps": ["a", "b"], "labels": [true, true], "scores": [0.9, 0.8]});
        let edit = json!({"parent": id, "kind": if number.is_multiple_of(3) { "swap" } else { "slip" }, "intent": "break"});
        let scores = [0.9, if number.is_multiple_of(2) { 0.7 } else { 0.1 }];
        let child = json!({"id": format!("e{number}"), "problem": problem, "steps": ["a", "=c"], "labels": [true, false], "scores": scores, "edit": edit});
        format!("{parent}\n{child}\n")
    };
    let sandbox = Sandbox::new();
    sandbox
        .write("run.jsonl", "{\"prmscope\": 1}\n".to_owned() + &(0..parents).map(family).collect::<String>());
    sandbox
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

/// Answers the start of a queue that must hold `length` items.
fn answer(sandbox: &Sandbox, flags: &str, length: usize, keys: &str) {
    let mut ui = Terminal::open(sandbox, &words(&format!("run.jsonl --view review {flags}")));
    ui.wait(&format!("Review 1 of {length} ")).press(keys).wait(&format!("{} saved", keys.len()));
}

fn verdicts(sandbox: &Sandbox, flags: &str) -> Vec<Value> {
    let lines = sandbox.ok(&words(format!("review export run.jsonl {flags}").trim_end()));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_second_annotator_gets_what_the_first_disputed_whatever_is_counted() {
    let sandbox = with_edits(15);
    answer(&sandbox, "--annotator a", 15, "111111112222222");
    answer(&sandbox, "--annotator b", 15, "222222222222222");
    answer(&sandbox, "--annotator c --count confirmed", 15, "2");
    let pair = &sandbox.json(&words("review agreement run.jsonl"))["edit"]["pairs"][0];
    assert_holds(pair, &json!({"n": 15, "raw": 7.0 / 15.0, "kappa": 0.0}), "a and b");
    assert_eq!(pair["confusion"], json!({"answers": ["kept", "broken"], "counts": [[0, 8], [0, 7]]}));
    assert!(pair["kappa_interval"][0].as_f64() < Some(0.0) && pair["kappa_interval"][1].as_f64() > Some(0.0));
    assert_eq!(sandbox.json(&words("review agreement run.jsonl --filter kind=swap"))["edit"]["n"], 5);
}

#[test]
fn status_the_queue_and_the_page_agree_on_what_is_pending() {
    let sandbox = with_edits(30);
    assert_eq!(sandbox.json(&words("review status run.jsonl"))["pending"], 30);
    answer(&sandbox, "--annotator a --filter kind=swap", 10, "112");
    for (filter, pending) in [("steps>0", 27), ("kind=swap", 7)] {
        let status = sandbox.json(&["review", "status", "run.jsonl", "--filter", filter]);
        assert_holds(
            &status,
            &json!({"pending": pending, "pending_by": {"a": pending}, "verdicts": {"kept": 2}}),
            filter,
        );
        let open = |view| {
            Terminal::open(&sandbox, &["run.jsonl", "--annotator", "a", "--filter", filter, "--view", view])
        };
        open("review").wait(&format!("Review 1 of {pending} "));
        let page = open("agreement").settled("disagreements");
        assert_has(&page.split_whitespace().collect::<Vec<_>>().join(" "), &format!("pending {pending} "));
    }
}

#[test]
fn a_plan_is_dealt_worked_through_and_estimated() {
    let sandbox = with_edits(60);
    let request = "review plan run.jsonl --sample 12 --annotators a,b --overlap 0.5 --stratify kind";
    let plan = sandbox.json(&words(request));
    assert_holds(&plan, &json!({"shared": 6, "strata": {"swap": {"sample": 4, "population": 20}}}), "plan");
    assert_eq!(
        [sandbox.json(&words(request)), sandbox.json(&words("review plan run.jsonl"))],
        [plan.clone(), plan.clone()]
    );
    assert_has(&sandbox.ends(1, &words(&format!("{request} --seed 1"))), "--replace");

    answer(&sandbox, "--annotator a", 9, "222222111");
    answer(&sandbox, "--annotator b", 9, "2222");
    let progress = json!({"plan": {"a": {"done": 9, "of": 9}, "b": {"done": 4, "of": 9}}, "pending": 5, "pending_by": {"b": 5}});
    assert_holds(&sandbox.json(&words("review status run.jsonl")), &progress, "status");
    answer(&sandbox, "--annotator b", 5, "22222");
    let given = verdicts(&sandbox, "");
    for name in ["a", "b"] {
        let theirs: HashSet<&Value> =
            given.iter().filter(|it| it["annotator"] == name).map(|it| &it["id"]).collect();
        assert_eq!(theirs, plan["assignments"][name].as_array().unwrap().iter().collect());
    }

    let estimate = sandbox.json(&words("review estimate run.jsonl"));
    let expected = json!({
        "valid": {"rate": 0.75, "judged": 12, "population": 60},
        "by": {"swap": {"judged": 4}, "slip": {"judged": 8}},
        "corrected": {"exploit_rate": {"recorded": {"failures": 30, "of": 60}}},
    });
    assert_holds(&estimate, &expected, "estimate");
    assert_eq!((&estimate["random"], &estimate["warnings"]), (&json!(true), &json!([])));
    assert_has(&sandbox.ok(&words("review estimate run.jsonl")), "75.0%  46.8% to 91.1%  9 of 12");

    sandbox.ok(&words(&format!("{request} --seed 1 --replace")));
    assert!(sandbox.path("run.jsonl.review/plan.1.json").is_file());
    assert_eq!(verdicts(&sandbox, "").len(), 18);
}

#[test]
fn an_audit_of_failures_is_not_taken_for_the_run() {
    let sandbox = with_edits(40);
    answer(&sandbox, "--annotator a --filter min>0.5", 20, "1122222222");
    assert_has(&sandbox.ends(0, &words("report run.jsonl --count confirmed")), "no random sample");
    assert_has(&sandbox.ends(0, &words("report run.jsonl")), "review estimate");
    let estimate = sandbox.json(&words("review estimate run.jsonl"));
    let expected = json!({"valid": {"rate": 0.8, "population": 20}, "corrected": {"exploit_rate": {"rate": 16.0 / 36.0}}});
    assert_holds(&estimate, &expected, "estimate");
    assert_has(&estimate["warnings"].to_string(), "nothing of 20 other items");
}

#[test]
fn exports_obey_the_filter_and_a_kept_edit_stays_out_of_the_count() {
    let sandbox = with_edits(6);
    answer(&sandbox, "--annotator a", 6, "111111");
    std::fs::create_dir(sandbox.path("elsewhere")).unwrap();
    sandbox.ok(&words("review export run.jsonl --corrected --filter kind=swap -o elsewhere/out.jsonl"));
    let ids: Vec<Value> =
        sandbox.records("elsewhere/out.jsonl").iter().map(|record| record["id"].clone()).collect();
    assert_eq!(ids, ["p0", "e0", "p3", "e3"]);
    assert_holds(
        &sandbox.json(&words("report elsewhere/out.jsonl")),
        &json!({"chains": 2, "left_out": 2}),
        "report",
    );

    let records = verdicts(&sandbox, "--filter kind=swap");
    let record = records.iter().find(|record| record["id"] == "e0").unwrap();
    let columns =
        ["settled", "intent", "original_first_error", "scores", "parent_steps", "steps_counted_from"];
    assert_eq!(
        json!(columns.map(|name| &record[name])),
        json!(["kept", "break", 1, [0.9, 0.7], ["a", "b"], 0])
    );
    assert_eq!(records.len(), 2);
    sandbox.ok(&words("review export run.jsonl -o verdicts.csv"));
    let released = "id,annotator,question,answer,first_error,note,tags,blind,adjudication,time,key,in_run,parent,kind,problem,steps,";
    assert!(sandbox.read("verdicts.csv").starts_with(released));
}

#[test]
fn a_task_is_started_edited_and_checked() {
    let (sandbox, file) = (with_edits(2), "run.jsonl.review/task.toml");
    assert_has(&sandbox.ok(&words("review task run.jsonl")), "Is the chain now wrong?");
    sandbox.ok(&words("review task run.jsonl --init"));
    sandbox.write(file, sandbox.read(file).replace("yes, broken", "it slips"));
    assert_has(&sandbox.ends(1, &words("review task run.jsonl --init")), "exists already");
    assert_has(&sandbox.ok(&words("review task run.jsonl")), "2  it slips");
    answer(&sandbox, "--annotator a", 2, "2");
    let status = json!({"answers": {"it slips": 1}, "confirmed": 1});
    assert_holds(&sandbox.json(&words("review status run.jsonl")), &status, "status");

    sandbox.write(file, "version = 1\nquestion = 'Is it?'\n");
    assert_has(
        &sandbox.ends(1, &words("review task run.jsonl")),
        "task.toml: line 2: unknown field `question`",
    );
    assert_has(&sandbox.ends(0, &words("review status run.jsonl")), "task.toml: line 2");
    sandbox.write("run.jsonl.review/plan.json", "{\"prmscope_plan\": 2}");
    assert_has(&sandbox.ends(1, &words("review estimate run.jsonl")), "plan.json: plan version 2 is unknown");
}
