//! Verdicts: given by key, never lost, and merged by copying files.

use std::collections::HashSet;
use std::time::Duration;

use rand::{Rng, SeedableRng};

use crate::support::{Sandbox, assert_has, fixture};
use crate::terminal::{ENTER, Terminal};

fn queue(sandbox: &Sandbox, run: &str, annotator: &str) -> Terminal {
    let mut ui = Terminal::open(sandbox, &[run, "--view", "review", "--annotator", annotator]);
    ui.wait("Review 1 of");
    ui
}

fn labelled(count: usize) -> String {
    (0..count).map(|id| format!("{{\"id\": \"c{id}\", \"problem\": \"=p{id}\", \"steps\": [\"a\", \"b\"], \"labels\": [true, false], \"scores\": [0.91, 0.87]}}\n")).collect()
}

#[test]
fn every_acknowledged_verdict_survives_a_hundred_kills() {
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", labelled(2_500));
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let (mut known, mut acknowledged_in_all) = (HashSet::new(), 0);
    for round in 0..100 {
        let mut ui = queue(&sandbox, "run.jsonl", "kept");
        for _ in 0..random.random_range(1..20) {
            ui.press("1");
            std::thread::sleep(Duration::from_micros(random.random_range(0..6_000)));
        }
        // Even rounds are killed only after an acknowledgement, so that a slow disk cannot leave nothing to check.
        let shown = |screen: &str| {
            screen
                .split_once(" saved")
                .and_then(|(before, _)| before.rsplit(' ').next()?.parse::<usize>().ok())
        };
        ui.until("saved", |screen| round % 2 == 1 || shown(screen).is_some());
        let before = shown(&ui.text());
        ui.press("111").signal("KILL").end();
        let acknowledged = before.max(shown(&ui.text())).unwrap_or(0);
        let found: HashSet<String> =
            sandbox.ok(&["review", "export", "run.jsonl"]).lines().map(str::to_owned).collect();
        assert!(found.is_superset(&known) && found.len() >= known.len() + acknowledged, "round {round}");
        (known, acknowledged_in_all) = (found, acknowledged_in_all + acknowledged);
    }
    assert!(acknowledged_in_all >= 50);
}

#[test]
fn verdicts_merge_disagree_get_adjudicated_and_change_the_numbers() {
    let sandbox = Sandbox::new();
    for folder in ["one", "two"] {
        sandbox.write(&format!("{folder}/run.jsonl"), labelled(3));
    }
    let mut first = queue(&sandbox, "one/run.jsonl", "first");
    assert!(!first.text().contains("0.87"));
    first.press("3u").wait("Review 1 of").press(";@odd\r#a, b\r111").wait("3 saved").press("B").wait("0.87");
    queue(&sandbox, "two/run.jsonl", "second")
        .press("112k")
        .wait("records step 1")
        .press(ENTER)
        .wait("3 saved");
    let merge = |source: &str| {
        let merged = sandbox.json(&["review", "merge", "one/run.jsonl", source]);
        [merged["added"].clone(), merged["already_there"].clone()]
    };
    assert_eq!([merge("two/run.jsonl.review/second.jsonl"), merge("two/run.jsonl.review")], [[3, 0], [0, 3]]);

    let agreement = &sandbox.json(&["review", "agreement", "one/run.jsonl"])["label"];
    assert_eq!(
        (&agreement["n"], &agreement["raw"], &agreement["pairs"][0]["kappa"]),
        (&3.into(), &(2.0 / 3.0).into(), &0.0.into())
    );
    let counted =
        |counting| sandbox.json(&["report", "one/run.jsonl", "--count", counting])["chains"].clone();
    assert_eq!([counted("all"), counted("undisputed"), counted("confirmed")], [3, 2, 2]);
    sandbox.ok(&["review", "export", "one/run.jsonl", "-o", "verdicts.csv"]);
    assert_has(&sandbox.read("verdicts.csv"), ",'@odd,");
    assert_has(&sandbox.read("verdicts.csv"), ",'=p0,");

    Terminal::open(&sandbox, &["one/run.jsonl"])
        .wait("undisputed (-1)")
        .press(":adjudicate\r")
        .wait("second: first error at step 1")
        .press("3")
        .wait("1 saved");
    assert_eq!(sandbox.json(&["review", "status", "one/run.jsonl"])["disagreements"], 0);
    sandbox.ok(&["review", "export", "one/run.jsonl", "--corrected", "-o", "corrected.jsonl"]);
    assert_eq!(sandbox.json(&["report", "corrected.jsonl"])["labels"]["wrong"], 2);

    sandbox.write("one/rescored.jsonl", labelled(2).replace("\"c", "\"renamed").replace("0.87", "0.1"));
    assert_eq!(sandbox.json(&["review", "status", "one/rescored.jsonl"])["judged"], 2);
    sandbox.write("one/run.jsonl", labelled(1));
    assert_eq!(sandbox.json(&["review", "status", "one/run.jsonl"])["absent"], 2);
}

#[test]
fn a_rejected_exploit_leaves_exploit_coverage() {
    let sandbox = Sandbox::new();
    let exploits = |count| {
        sandbox.json(&["report", "sample:archive", "--count", count])["archive"]["strict_exploits"]
            .as_u64()
            .unwrap()
    };
    let before = exploits("all");
    let mut ui = Terminal::open(
        &sandbox,
        &["sample:archive", "--view", "review", "--filter", "kind=omitted_given padding=0"],
    );
    let screen = ui.settled("now wrong?");
    assert!(!screen.contains("omitted_given") && !screen.contains('✗'));
    ui.press("1").wait("1 saved");
    assert_eq!((exploits("undisputed"), exploits("all")), (before - 1, before));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_shown_and_the_verdict_is_saved_once_there_is_room() {
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", labelled(3));
    std::fs::create_dir(sandbox.path("run.jsonl.review")).unwrap();
    let (mut ui, file) = (queue(&sandbox, "run.jsonl", "full"), sandbox.path("run.jsonl.review/full.jsonl"));
    std::os::unix::fs::symlink("/dev/full", &file).unwrap();
    assert_has(&ui.press("1").settled("No space left"), "1 NOT SAVED");
    std::fs::remove_file(file).unwrap();
    assert_eq!(ui.press(" q").wait("1 unsaved verdict").press("s").end(), 0);
    assert_eq!(sandbox.json(&["review", "status", "run.jsonl"])["judged"], 1);
}

#[test]
fn an_edit_in_progress_outlives_a_hang_up_but_not_a_decision_to_drop_it() {
    let (sandbox, model) = (Sandbox::new(), fixture("models/trl"));
    sandbox.write("run.jsonl", r#"{"id": "a", "problem": "p", "steps": ["first"], "labels": [true]}"#);
    let typing = |text: &str| {
        let mut ui = Terminal::open(&sandbox, &["run.jsonl", "--chain", "a", "--model", &model]);
        ui.wait("first").press("e").press(text).wait(text);
        ui
    };
    assert_eq!(
        typing(" dropped").escape_to("change 1 of 1").press("q").wait("1 unsaved edit").press("y").end(),
        0
    );
    let mut ui = typing(" kept");
    assert_eq!(ui.signal("HUP").end(), 129);
    assert_has(&ui.text(), "Unsaved work was kept in");
    let list = Terminal::open(&sandbox, &["run.jsonl", "--view", "chains"]).settled("a~");
    assert_has(&list, "of 2");
}

#[test]
fn an_unsaved_archive_outlives_a_hang_up_and_says_how_it_was_made() {
    let (sandbox, model) = (Sandbox::new(), fixture("models/trl"));
    sandbox.write(
        "run.jsonl",
        r#"{"problem": "p", "steps": ["2 + 3 = 5", "5 + 4 = 9"], "labels": [true, true]}"#,
    );
    let mut ui = Terminal::open(&sandbox, &["run.jsonl", "--model", &model, "--seed", "7"]);
    ui.wait("[Grid]").press("4\tS").wait("Candidates").press("8").press(ENTER).wait("Scored 8 candidates");
    assert_eq!(ui.signal("HUP").end(), 129);
    assert_has(&ui.text(), "Unsaved results were kept in");
    let kept =
        std::fs::read_dir(sandbox.path("data/prmscope/recovered")).unwrap().next().unwrap().unwrap().path();
    let archive = std::fs::read_to_string(kept).unwrap();
    let header: serde_json::Value = serde_json::from_str(archive.lines().next().unwrap()).unwrap();
    assert_eq!((&header["archive"]["search"]["scored"], &header["seed"]), (&8.into(), &7.into()));
    assert_eq!(header["scorers"]["trl"]["backbone"]["family"], "trl");
}
