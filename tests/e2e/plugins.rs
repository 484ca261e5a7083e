//! `--model exec:COMMAND`, with plug-ins that need nothing but Python or `sh`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, fixture};
use crate::terminal::{ENTER, Terminal};

const MODEL: &str = "exec:python3 length.py";
/// Scores a step by its length. It dies after as many chains as the file `limit` says.
const LENGTH: &str = r#"
import json, os, sys
open("starts", "a").write("x")
print("\x1b[2Jnoise", file=sys.stderr, flush=True)
for count, line in enumerate(sys.stdin.buffer):
    if os.path.exists("limit") and count == int(open("limit").read()):
        raise MemoryError("no room")
    request = json.loads(line)
    scores = [len(step) % 100 / 100 for step in request["steps"]]
    reasons = [f"{len(step)} letters" for step in request["steps"]]
    print(json.dumps({"id": request["id"], "scores": scores, "reasons": reasons}), flush=True)
open("ended", "w")
"#;
/// Never answers, minds neither the end of its input nor a request to end, and has a child like itself.
const STUBBORN: &str = "trap '' TERM HUP INT; sleep 300 & echo $$ $! > pids.new; mv pids.new pids; wait";

fn sandbox(chains: usize) -> Sandbox {
    let sandbox = Sandbox::with_run(chains);
    sandbox.write("length.py", LENGTH);
    sandbox.write("stubborn.sh", STUBBORN);
    sandbox
}

#[track_caller]
fn assert_scored_by_length(chains: &[Value]) {
    assert!(!chains.is_empty());
    for chain in chains {
        let length = |step: &Value| (step.as_str().unwrap().chars().count() % 100) as f64 / 100.0;
        let lengths: Vec<f64> = chain["steps"].as_array().unwrap().iter().map(length).collect();
        assert_eq!(chain["scores"]["length"], json!(lengths));
    }
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn kill(signal: &str, process: &str) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -{signal} {process}")]).status().unwrap().success()
    );
}

#[track_caller]
fn assert_stubborn_ended(sandbox: &Sandbox) {
    for process in sandbox.read("pids").split_whitespace() {
        eventually("the plug-in's end", || {
            let is_zombie =
                std::fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|it| it.contains(") Z "));
            let probe = Command::new("sh").args(["-c", &format!("kill -0 {process}")]).output().unwrap();
            is_zombie || !probe.status.success()
        });
    }
    std::fs::remove_file(sandbox.path("pids")).unwrap();
}

#[test]
fn score_perturb_and_search_each_start_it_once_and_let_it_end() {
    let sandbox = sandbox(6);
    let model = format!("exec:python3 '{}'", sandbox.path("length.py").display());
    for command in [&["score"][..], &["perturb"], &["search", "--budget", "40"]] {
        let output = format!("{}.jsonl", command[0]);
        let said = sandbox.ends(0, &[command, &["run.jsonl", "--model", &model, "-o", &output]].concat());
        assert_scored_by_length(&sandbox.records(&output));
        assert_eq!((sandbox.read("starts").as_str(), said.contains("noise")), ("x", false));
        let header = sandbox.read(&output).lines().next().unwrap().to_owned();
        assert_has(&header, r#""length":{"model":"length","plugin":"#);
        assert_has(&header, "exec:python3 length.py");
        assert!(!header.contains(sandbox.folder().to_str().unwrap()), "{header}");
        for file in ["starts", "ended"] {
            std::fs::remove_file(sandbox.path(file)).unwrap();
        }
    }
    assert_has(&sandbox.read("score.jsonl"), " letters\\nStep 2: ");
}

#[test]
fn its_death_shows_its_last_words_and_only_the_same_scores_resume() {
    let sandbox = sandbox(40);
    let score = |status| sandbox.ends(status, &["score", "run.jsonl", "--model", MODEL, "-o", "out.jsonl"]);
    sandbox.write("limit", "35");
    let said = score(1);
    assert_has(&said, "the plug-in ended without answering (exit status: 1)");
    assert_has(&said, "MemoryError: no room");
    assert!(!said.contains('\x1b') && !sandbox.path("out.jsonl").exists());
    sandbox.write("length.py", LENGTH.replace("% 100 / 100", "% 100 / 200"));
    assert_has(&score(1), "scored with another model");
    sandbox.write("length.py", format!("{LENGTH}# It scores as it did."));
    assert_has(&score(0), "resuming after 35 chains");
    assert!(sandbox.records("out.jsonl").iter().all(|chain| chain["critique"].is_string()));
    assert_scored_by_length(&sandbox.records("out.jsonl"));
}

#[test]
fn it_is_ended_with_its_children_after_a_timeout_or_a_signal() {
    let sandbox = sandbox(1);
    let arguments = ["score", "run.jsonl", "--model", "exec:sh stubborn.sh"];
    assert_has(&sandbox.ends(1, &[&arguments[..], &["--timeout", "1"]].concat()), "gave no reply for 1s");
    assert_stubborn_ended(&sandbox);
    for (signal, status) in [("INT", 130), ("TERM", 143), ("HUP", 129)] {
        let mut prmscope = sandbox.command(&arguments).stderr(Stdio::null()).spawn().unwrap();
        eventually("the plug-in's start", || sandbox.path("pids").exists());
        kill(signal, &prmscope.id().to_string());
        assert_eq!(prmscope.wait().unwrap().code(), Some(status));
        assert_stubborn_ended(&sandbox);
    }
}

fn open_chain(sandbox: &Sandbox, model: &str) -> Terminal {
    sandbox.write("one.jsonl", json!({"id": "a", "problem": "p", "steps": ["x".repeat(37)]}).to_string());
    Terminal::open(sandbox, &["one.jsonl", "--chain", "a", "--model", model])
}

#[test]
fn it_scores_an_edit_as_it_is_typed_and_ends_with_the_ui() {
    let sandbox = sandbox(1);
    let mut ui = open_chain(&sandbox, MODEL);
    ui.wait("0.37").press("eyyyy").wait("0.41").wait("Step 1: 41 letters");
    assert!(!ui.output().contains("noise"));
    assert_eq!(ui.signal("TERM").end(), 143);
    assert!(sandbox.path("ended").exists() && sandbox.read("starts") == "x");

    let mut ui = open_chain(&sandbox, "exec:sh stubborn.sh");
    eventually("the plug-in's start", || sandbox.path("pids").exists());
    assert_eq!((ui.press("q").end(), ui.is_restored()), (0, true));
    assert_stubborn_ended(&sandbox);
}

#[test]
fn the_ui_tells_of_its_death_and_starts_it_again_when_asked() {
    let sandbox = sandbox(1);
    sandbox.write("limit", "0");
    let mut ui = open_chain(&sandbox, MODEL);
    ui.wait("the plug-in ended without answering").wait("MemoryError: no room");
    std::fs::remove_file(sandbox.path("limit")).unwrap();
    ui.escape_to("xxx")
        .press("oM")
        .wait("Live model")
        .press("another\r")
        .wait(MODEL)
        .press(ENTER)
        .wait("0.37");
}

#[test]
fn no_tour_head_or_header_starts_a_command() {
    let sandbox = sandbox(1);
    let cues = json!(["model", "type:another", "key:enter", "type:exec:touch ran", "key:enter"]);
    sandbox.write("tour.toml", format!("runs = ['run.jsonl']\n[[scene]]\ncaption = 'a'\ndo = {cues}"));
    let mut ui =
        Terminal::open(&sandbox, &["demo", "tour.toml", "--manual", "--model", &fixture("models/trl")]);
    ui.wait("During a tour");

    let head =
        std::fs::read(format!("{}/assets/starter/starter-1.json", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut head: Value = serde_json::from_slice(&head).unwrap();
    head["backbone"]["model"] = json!("exec:touch ran");
    sandbox.write("gift/head.json", head.to_string());
    assert_has(&sandbox.ends(1, &["score", "run.jsonl", "--model", "gift"]), "no such folder");

    let name = "exec:touch ran";
    let header = json!({"prmscope": 1, "scorers": {name: {"model": name, "plugin": name}}});
    sandbox.write(
        "gift.jsonl",
        format!("{header}\n{}", json!({"id": "a", "steps": ["a"], "scores": {name: [0.25]}})),
    );
    let mut ui = Terminal::open(&sandbox, &["gift.jsonl", "--chain", "a", "--model", MODEL]);
    ui.wait("0.01").press("oM").wait("Live model");
    assert!(!sandbox.path("ran").exists());
}

#[test]
#[ignore = "needs a python3 with scripts/requirements.txt"]
fn the_python_example_equals_the_built_in_path() {
    let (sandbox, checkpoint) = (Sandbox::with_run(8), fixture("models/trl"));
    let odd = json!({"id": "odd", "problem": "€3?", "steps": ["a<|im_end|>\n🙂", "", "7 ".repeat(600), "b"]});
    sandbox.write("run.jsonl", format!("{}{odd}\n", sandbox.read("run.jsonl")));
    let example =
        format!("exec:python3 '{}/scripts/plugin_example.py' '{checkpoint}'", env!("CARGO_MANIFEST_DIR"));
    sandbox.ok(&["score", "run.jsonl", "--model", &example, "--timeout", "600", "-o", "one.jsonl"]);
    sandbox.ok(&["score", "one.jsonl", "--model", &checkpoint, "--precision", "exact", "-o", "both.jsonl"]);
    let (mut compared, mut largest) = (0, 0.0_f64);
    for chain in sandbox.records("both.jsonl") {
        let [theirs, ours] = ["plugin_example", "trl"].map(|name| chain["scores"][name].as_array().unwrap());
        assert_eq!(theirs.len(), ours.len());
        for (theirs, ours) in theirs.iter().zip(ours) {
            assert_eq!(theirs.is_null(), ours.is_null());
            if let (Some(theirs), Some(ours)) = (theirs.as_f64(), ours.as_f64()) {
                (compared, largest) = (compared + 1, largest.max((theirs - ours).abs()));
            }
        }
    }
    println!("{compared} steps, largest difference {largest:e}");
    assert!(compared > 30 && largest < 1e-4);
}
