//! `inspect`, the command that a refusal prints, and choosing fields in the UI.

use serde_json::json;

use crate::support::{Sandbox, assert_has};

fn with_table() -> Sandbox {
    let record = json!({
        "id": "a", "question": "2 + 3?", "steps": ["Add them.", "It is 6."], "step_labels": [true, false],
        "rewards": [0.9, 0.25], "topic": "sums",
    });
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", format!("{record}\n{{broken\n"));
    sandbox
}

#[test]
fn inspect_names_each_field_and_shows_a_first_chain() {
    let sandbox = with_table();
    let json = sandbox.json(&["inspect", "run.jsonl"]);
    for (part, field) in
        [("problem", "question"), ("steps", "steps"), ("labels", "step_labels"), ("scores", "rewards")]
    {
        assert_eq!(json["roles"][part], field);
    }
    assert_eq!((&json["unread"], &json["doubts"], &json["chains"]), (&json!([]), &json!([]), &json!(1)));
    assert_eq!(json["scorers"], json!({ "rewards": "rewards" }));
    assert_eq!(json["first_chain"]["labels"], json!([true, false]));
    assert_eq!(json["skipped"].as_array().unwrap().len(), 1);

    let text = sandbox.ok(&["inspect", "run.jsonl"]);
    for part in ["step_labels", "2 + 3?", "wrong", "0.25  It is 6.", "1 record skipped"] {
        assert_has(&text, part);
    }
    let both = sandbox.json(&["inspect", "run.jsonl", "sample:word-problems", "--limit", "1"]);
    assert_eq!((&both["chains"], &both["inputs"][1]["name"]), (&json!(2), &json!("word-problems")));
}

#[cfg(unix)]
#[test]
fn a_choice_made_in_the_ui_holds_on_the_command_line_until_it_is_forgotten() {
    use crate::terminal::Terminal;

    let sandbox = with_table();
    let mut ui = Terminal::open_with(&sandbox, (80, 24), &[("HF_HUB_OFFLINE", "1")], &["run.jsonl"]);
    ui.wait("[Grid]").press(":about\r").wait("was read as 1 chain").press("e").wait("▸ Fields");
    ui.press("j\rtopic\r").until("the new problem", |screen| !screen.contains("2 + 3?"));
    ui.press("\x13").wait("Read as you chose");
    assert_eq!(ui.press("q").end(), 0);

    let problem = |flags: &[&str]| {
        sandbox.json(&[&["inspect", "run.jsonl"], flags].concat())["first_chain"]["problem"].clone()
    };
    assert_eq!(problem(&[]), "sums");
    assert_has(
        &sandbox.ends(0, &["report", "run.jsonl"]),
        "`prmscope inspect --forget run.jsonl` forgets that",
    );
    assert_eq!(problem(&["--map", "problem=id"]), "a");
    assert_eq!([problem(&["--forget"]), problem(&[])], ["2 + 3?"; 2]);
}

/// No name or length tells which field is the steps.
const OPAQUE: &str = "{\"k1\": \"2 + 3?\", \"k2\": \"Add them, as one does.\"}\n";

#[cfg(unix)]
#[test]
fn a_refusal_prints_a_command_that_works() {
    let sandbox = with_table();
    sandbox.write("it's odd.jsonl", OPAQUE);
    for inputs in [&["it's odd.jsonl"][..], &["run.jsonl", "--", "it's odd.jsonl"]] {
        let said = sandbox.ends(1, &[&["convert", "-o", "out file.jsonl"], inputs].concat());
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", said.lines().last().unwrap()]).current_dir(sandbox.folder());
        assert!(shell.envs(sandbox.environment()).output().unwrap().status.success(), "{said}");
        let written = sandbox.records("out file.jsonl");
        assert_eq!(written.last().unwrap()["steps"], json!(["Add them, as one does."]));
        assert_eq!(written.len(), inputs.len().min(2));
    }
    let output = sandbox.command(&["inspect", "it's odd.jsonl"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stdout), "\"Add them, as one does.\"");
}

#[cfg(unix)]
#[test]
fn a_refused_file_opens_in_the_ui_and_then_others_like_it_open_anywhere() {
    use crate::terminal::{ESC, Terminal};

    let sandbox = with_table();
    for name in ["one.jsonl", "two.jsonl"] {
        sandbox.write(name, OPAQUE);
    }
    let open =
        |arguments: &[&str]| Terminal::open_with(&sandbox, (80, 24), &[("HF_HUB_OFFLINE", "1")], arguments);
    let mut left = open(&["one.jsonl"]);
    assert_eq!((left.wait("▸ Fields").press(ESC).end(), left.is_restored()), (1, true));
    left.wait("'steps=k2'");
    assert_eq!(open(&["one.jsonl", "--view", "chains"]).end(), 1);

    let mut ui = open(&["run.jsonl"]);
    ui.wait("[Grid]").press("\x0fone.jsonl\r").wait("Reading 1 of 1").press("\x13").wait("one.jsonl 2/2");
    assert_eq!(ui.press("q").end(), 0);
    assert_has(&sandbox.ends(0, &["report", "two.jsonl"]), "a file with the same fields");
}

/// Its labels could count from 0 or from 1.
const IN_DOUBT: &str =
    r#"{"steps": ["Add.", "Halve.", "It is 6."], "first_error": 1, "scores": [0.2, 0.8, 0.9]}"#;

#[cfg(unix)]
#[test]
fn a_reading_in_doubt_gives_no_figure_but_a_command_for_each_reading() {
    let sandbox = Sandbox::new();
    sandbox.write("it's open.jsonl", IN_DOUBT);
    let output = sandbox.command(&["report", "it's open.jsonl", "--json"]).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    let said = String::from_utf8(output.stderr).unwrap();
    let rejected = |line: &str| {
        let mut shell = std::process::Command::new("sh");
        let output =
            shell.args(["-c", line]).current_dir(sandbox.folder()).envs(sandbox.environment()).output();
        let report: serde_json::Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        report["scorers"]["scores"]["steps"]["tn"].as_u64()
    };
    let commands = said.lines().filter(|line| line.starts_with("  "));
    assert_eq!(commands.map(rejected).collect::<Vec<_>>(), [Some(0), Some(1)], "{said}");
    let shown = sandbox.command(&["inspect", "it's open.jsonl"]).output().unwrap().stdout;
    assert_has(&String::from_utf8(shown).unwrap(), "Reading 2");
}

#[test]
fn a_pipe_is_asked_about_like_a_file() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["report", "-"]);
    let piped = std::process::Stdio::piped;
    let mut child = command.stdin(piped()).stderr(piped()).spawn().unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), IN_DOUBT.as_bytes()).unwrap();
    assert_has(
        &String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap(),
        "report - --label-base 1",
    );
}

#[test]
fn an_answer_is_for_the_files_that_raise_the_question() {
    let sandbox = with_table();
    let record = json!({ "steps": ["Add.", "5"], "step_labels": [true, false], "ratings": [false, true] });
    sandbox.write("two.jsonl", record.to_string());
    let offers = crate::shapes::readings_on_offer(&sandbox, &["run.jsonl", "two.jsonl"]);
    assert!(offers.iter().any(|flags| flags[1] == "two.jsonl:labels=ratings"), "{offers:?}");
    let said =
        sandbox.ends(0, &["report", "two.jsonl", "--map", "labels=ratings", "--map", "prediction=none"]);
    assert_has(&said, "like labels or scores: step_labels");
}
