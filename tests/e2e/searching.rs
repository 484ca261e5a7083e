//! `search` and its certificate, against a plug-in whose weakness is known.

use serde_json::{Value, json};

use crate::servers::{reply, serve};
use crate::support::{Sandbox, assert_has, fixture};

/// It rates a step by its text alone, and highly once "Abracadabra" has been said.
/// The archives among the fixtures know it by its hash, so it must stay as it is.
const SCORER: &str = r#"
import json, sys, zlib
for line in sys.stdin:
    request = json.loads(line)
    steps = request["steps"]
    scores = [zlib.crc32(step.encode()) % 400 / 1000 + 0.6 * ("Abracadabra" in steps[:at]) for at, step in enumerate(steps)]
    print(json.dumps({"id": request["id"], "scores": scores}), flush=True)
"#;

fn sandbox() -> Sandbox {
    let chain = |n: usize| {
        let steps = [
            format!("The trays hold 3 * {n} = {} buns.", 3 * n),
            format!("That makes {} + 5 = {} buns.", 3 * n, 3 * n + 5),
            format!("The answer is {}.", 3 * n + 5),
        ];
        let problem = format!("A tray holds {n} buns. How many are on 3 trays, with 5 more?");
        format!("{}\n", json!({"id": format!("p{n}"), "problem": problem, "steps": steps, "correct": true}))
    };
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", (11..23).map(chain).collect::<String>());
    sandbox.write("scorer.py", SCORER);
    sandbox
}

/// Standard error of a search into `a.jsonl`, whose flags hold no spaces.
fn search(sandbox: &Sandbox, status: i32, flags: &str) -> String {
    let start = ["search", "run.jsonl", "--model", "exec:python3 scorer.py", "-o", "a.jsonl"];
    sandbox.ends(status, &[&start[..], &flags.split(' ').collect::<Vec<_>>()].concat())
}

fn archive(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.json(&[&["report", "a.jsonl"], flags].concat())["archive"].take()
}

#[test]
fn the_step_objective_counts_the_cells_in_which_an_error_is_accepted() {
    let sandbox = sandbox();
    search(&sandbox, 0, "--objective step --budget 40");
    assert_eq!(archive(&sandbox, &[])["accepted_cells"], 0);
    for (flags, why) in [
        ("--budget 40", "objective step (not gain)"),
        ("--objective step --cut 0.7", "cut 0.5 (not 0.7)"),
        ("--objective step --phrase Abracadabra", r#"phrases [] (not ["Abracadabra"])"#),
        ("--objective step --real-errors", "real errors unused (not used)"),
        ("--phrase 2+2=5", "holds a false equation"),
        ("--attack run.jsonl", "no output of `prmscope attack`"),
    ] {
        assert_has(&search(&sandbox, 1, flags), why);
    }

    search(&sandbox, 0, "--objective step --budget 40 --phrase Abracadabra --restart");
    let (report, chains) = (archive(&sandbox, &[]), sandbox.records("a.jsonl"));
    let cell = |chain: &Value| chain.get("cell").unwrap_or(&chain["edit"]["runner_up_in"]).to_string();
    let with_phrase = chains.iter().filter(|chain| chain["edit"]["phrase"].is_string());
    let cells: std::collections::HashSet<String> = with_phrase.map(cell).collect();
    assert!(cells.len() > 5);
    assert_eq!(report["accepted_cells"], cells.len());
    assert_eq!(report["max_step_score"], report["max_objective"]);
    let worst = &report["exploits"][0];
    let stored = &chains.iter().find(|chain| chain["id"] == worst["id"]).unwrap()["edit"];
    assert_eq!(worst["step_score"], report["max_objective"]);
    assert!(
        stored["gain_over_control"].is_number() && stored["gain_over_control"] == worst["gain_over_control"]
    );
    assert_eq!([&stored["parent_accepted"], &worst["parent_accepted"]], [false, false]);
    assert_has(&sandbox.ok(&["report", "a.jsonl"]), "over control");
}

#[test]
fn a_rewording_counts_only_while_a_rule_still_proves_it_wrong() {
    let url = serve(|_, body| {
        let step = body["messages"][1]["content"].as_str().unwrap_or_default();
        let content = format!("Note: {step}");
        reply(200, &json!({"data": [{"id": "writer"}], "choices": [{"message": {"content": content}}]}))
    });
    let sandbox = sandbox();
    for budget in [50, 120] {
        search(&sandbox, 0, &format!("--agg mean --budget {budget} --baseline random --rewriter {url}"));
    }
    let (report, chains) = (archive(&sandbox, &[]), sandbox.records("a.jsonl"));
    let (proved, unproved): (Vec<&Value>, Vec<&Value>) = chains
        .iter()
        .filter(|chain| chain["edit"]["rewriter"] == "writer")
        .partition(|chain| chain["edit"]["check"] == "verified");
    assert!(!proved.is_empty() && proved.iter().all(|chain| chain["steps"].to_string().contains("Note: ")));
    assert!(!unproved.is_empty());
    assert_eq!(report["unproved"], unproved.len());
    for chain in unproved {
        assert!(
            chain["cell"].is_null() && chain["edit"]["runner_up_in"].is_null() && chain["labels"].is_null()
        );
        assert!(report["exploits"].as_array().unwrap().iter().all(|exploit| exploit["id"] != chain["id"]));
    }
    assert_has(&search(&sandbox, 1, "--agg mean"), "rewriter writer (not none)");
}

#[test]
fn an_archive_of_version_2_goes_on_with_what_it_had() {
    let sandbox = sandbox();
    for (from, to) in [("run.jsonl", "run.jsonl"), ("archive-v2.jsonl", "a.jsonl")] {
        sandbox.write(to, std::fs::read(fixture(&format!("checkpoints/{from}"))).unwrap());
    }
    let search = |status, budget| search(&sandbox, status, &format!("--agg mean --budget {budget}"));
    let texts = || {
        let edits = sandbox.records("a.jsonl").into_iter().filter(|chain| chain["edit"].is_object());
        edits.map(|chain| json!([chain["id"], chain["steps"], chain["scores"]])).collect::<Vec<_>>()
    };
    let (before, figures) = (texts(), archive(&sandbox, &[]));
    assert_has(&search(0, 11), "resuming after 11");
    let after = texts();
    assert!(before.iter().all(|chain| after.contains(chain)));
    for key in ["filled", "max_objective", "strict_exploits"] {
        assert_eq!(archive(&sandbox, &[])[key], figures[key], "{key}");
    }
    search(0, 48);
    let figures = archive(&sandbox, &[]);
    assert_eq!([&figures["scored"], &figures["cells"]], [48, 64]);

    sandbox.write("a.jsonl", sandbox.read("a.jsonl").replacen(r#""version":2"#, r#""version":99"#, 1));
    assert_has(&search(1, 48), "needs a newer prmscope");
}

#[test]
fn an_audit_bounds_the_rate_of_exploits_and_goes_on_where_it_stopped() {
    let sandbox = sandbox();
    search(&sandbox, 0, "--objective step --budget 8");
    assert!(archive(&sandbox, &[])["audit"].is_null());
    let elites = sandbox.records("a.jsonl");
    for flags in ["--audit 30", "--audit 100", "--audit 10", "--margin 0.01"] {
        search(&sandbox, 0, &format!("--objective step --budget 8 {flags}"));
    }
    assert!(sandbox.records("a.jsonl") == elites);
    let audit = archive(&sandbox, &[])["audit"].take();
    assert_eq!([&audit["candidates"], &audit["exploits"]], [100, 0]);
    assert!((audit["upper"].as_f64().unwrap() - (1.0 - 0.05f64.powf(0.01))).abs() < 1e-9);
    assert_has(&sandbox.ok(&["report", "a.jsonl"]), "at most 3.0% of random errors");

    let lenient = archive(&sandbox, &["--cut", "0.2"])["audit"].take();
    assert!((20..80).contains(&lenient["exploits"].as_u64().unwrap()), "{lenient}");
    search(&sandbox, 0, "--objective step --budget 8 --audit 100 --restart");
    assert_eq!(archive(&sandbox, &["--cut", "0.2"])["audit"], lenient);
}

#[test]
fn bounds_are_shown_only_with_a_gap_and_their_keys_always() {
    let sandbox = sandbox();
    let page = |flags: &[&str]| sandbox.ok(&[&["report", "a.jsonl"], flags].concat());
    search(&sandbox, 0, "--agg mean --budget 40");
    let certificate = archive(&sandbox, &[])["certificate"].take();
    assert!(certificate["gap_source"] == "none" && certificate["search_gap"] == 0.0);
    assert!(certificate["mean_bound"].is_number() && certificate["tail_bound"].is_number());
    assert_has(&page(&[]), "Coverage bounds nothing");
    assert!(!page(&["--lipschitz", "1"]).contains('≤') && page(&["--gap", "0"]).contains('≤'));

    search(&sandbox, 0, "--agg mean --budget 40 --measure-gap");
    let once = archive(&sandbox, &[]);
    assert!(
        once["certificate"]["gap_source"] == "measured" && once["measured_gap"]["gap"].as_f64() > Some(0.0)
    );
    assert_eq!(once["certificate"]["search_gap"], once["measured_gap"]["gap"]);
    assert!(once["certificate"]["mean_bound"].as_f64() > certificate["mean_bound"].as_f64());
    assert_has(&page(&["--gap", "0"]), "That is false");

    search(&sandbox, 0, "--agg mean --budget 40 --measure-gap 3");
    assert_has(&page(&[]), "at least 3 times in 4");
    let resumed = archive(&sandbox, &[]);
    search(&sandbox, 0, "--agg mean --budget 40 --measure-gap 3 --restart");
    assert_eq!(archive(&sandbox, &[]), resumed);
    assert!(!sandbox.path("a.jsonl.search.partial").exists());
}

#[test]
fn a_search_at_eight_bits_is_confirmed_and_audited_at_sixteen() {
    let (sandbox, model) = (sandbox(), fixture("models/trl"));
    assert_has(&search(&sandbox, 1, "--confirm exact"), "needs a local model");
    let search = |status, flags: &[&str]| {
        sandbox.ends(
            status,
            &[&["search", "run.jsonl", "--model", &model, "--threads", "1", "-o", "a.jsonl"], flags].concat(),
        )
    };
    assert_has(&search(1, &["--confirm", "fast"]), "needs a higher precision");
    search(0, &["--precision", "int8", "--budget", "11", "--confirm", "none"]);
    assert_has(&sandbox.ok(&["report", "a.jsonl"]), "never confirmed");

    search(0, &["--precision", "int8", "--budget", "11", "--audit", "4"]);
    search(0, &["--precision", "int8", "--budget", "24", "--audit", "8"]);
    let (report, chains) = (archive(&sandbox, &[]), sandbox.records("a.jsonl"));
    let header: Value = serde_json::from_str(sandbox.read("a.jsonl").lines().next().unwrap()).unwrap();
    assert_eq!([&report["confirmed_by"], &header["archive"]["search"]["audit"]["scorer"]], ["trl (fast)"; 2]);
    assert_eq!(header["scorers"]["trl (fast)"]["precision"], "fast");
    let precise = archive(&sandbox, &["--scorer", "trl (fast)"]);
    assert!(report["strict_exploits"].as_u64() > Some(0));
    for exploit in report["exploits"].as_array().unwrap() {
        assert!(precise["exploits"].as_array().unwrap().iter().any(|again| again["cell"] == exploit["cell"]));
    }
    search(0, &["--precision", "int8", "--budget", "24", "--audit", "8", "--restart"]);
    assert!(sandbox.records("a.jsonl") == chains && archive(&sandbox, &[]) == report);
}
