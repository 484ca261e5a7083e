//! `report` and `convert`: exit statuses, inputs and exports.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Sandbox, assert_has, fixture};

#[test]
fn exit_statuses_and_messages() {
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", "{\"labels\": [false], \"scores\": [0.9]}\n{oops\n");
    assert_has(&sandbox.ends(0, &["report", "run.jsonl"]), "skipped run.jsonl: line 2: invalid JSON");
    for (status, arguments, cause) in [
        (1, &["report", "run.jsonl", "--strict"][..], "prmscope: run.jsonl: line 2: invalid JSON"),
        (1, &["report", "absent.csv"], "prmscope: absent.csv: "),
        (1, &["report", "run.jsonl", "--fail-if", "fpr>0.3"], "tripped: scorers.scores.steps.fpr is 1"),
        (1, &["report", "run.jsonl", "--fail-if", "fpr<0.3"], "1 record could not be read"),
        (0, &["report", "run.jsonl", "--fail-if", "fpr<0.3", "--fail-if", "skipped>1"], ""),
        (1, &["report", "run.jsonl", "--filter", "mn>1"], "there is no field `mn`"),
        (1, &["report", "run.jsonl", "--scorer", "other"], "which has scores"),
        (1, &["convert", "run.jsonl", "-o", "./run.jsonl"], "inputs are never written"),
        (1, &["score", "run.jsonl", "--model", "no such"], "`prmscope models` lists the presets"),
        (1, &["run.jsonl"], "standard output is no terminal"),
        (2, &["report"], "required"),
        (2, &["report", "run.jsonl", "--cut", "high"], "expected a number"),
        (2, &["report", "run.jsonl", "--fail-if", "fpr"], "as in fpr>0.3"),
    ] {
        assert_has(&sandbox.ends(status, arguments), cause);
    }
}

#[test]
fn compressed_piped_and_foldered_input_reads_like_the_plain_file() {
    let sandbox = Sandbox::with_run(40);
    let (plain, expected) = (sandbox.read("run.jsonl"), sandbox.json(&["report", "run.jsonl"]));
    let (first, second) = plain.split_at(plain.match_indices('\n').nth(20).unwrap().0 + 1);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(first.as_bytes()).unwrap();
    sandbox.write("parts/1.jsonl.gz", gzip.finish().unwrap());
    sandbox.write("parts/2.txt", zstd::encode_all(second.as_bytes(), 1).unwrap());
    assert_eq!(sandbox.json(&["report", "parts"]), expected);

    let mut piped = sandbox
        .command(&["report", "-", "--json"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    piped.stdin.take().unwrap().write_all(plain.as_bytes()).unwrap();
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&piped.wait_with_output().unwrap().stdout).unwrap(),
        expected
    );
    sandbox.ok(&["report", "run.jsonl", "--csv", "run.csv"]);
    assert_eq!(sandbox.json(&["report", "run.csv"]), expected);
}

#[test]
fn a_large_file_gives_the_same_figures_with_and_without_its_text() {
    let sandbox = Sandbox::new();
    let line = |id: usize, edit: &str| {
        format!(
            "{{\"id\": {id}, \"steps\": [\"é\", \"{}\"], \"labels\": [true, false], \"scores\": {{\"a\": [0.9, 0.{id}], \"b\": [0.1, 1]}}{edit}}}\n",
            "x".repeat(200_000 + id)
        )
    };
    let plain: String = (0..100).map(|id| line(id, "")).collect();
    for text in [plain.clone(), plain + &line(100, ", \"edit\": {\"parent\": 1}")] {
        sandbox.write("run.jsonl", text);
        for flags in [&["--json"][..], &["--rank-grids"]] {
            let report = |filter: &[&str]| {
                let report = sandbox.ok(&[&["report", "run.jsonl"], flags, filter].concat());
                // The summary names the filter.
                report.split("\n\nrun.jsonl\n").last().unwrap().to_owned()
            };
            assert_eq!(report(&["--filter", "steps>0"]), report(&["--filter", "xxx"]));
        }
    }
}

#[test]
fn a_result_log_is_joined_to_prmbench_by_idx() {
    let report = Sandbox::new().json(&[
        "report",
        &fixture("formats/prmbench.jsonl"),
        &fixture("formats/prmbench-log.jsonl"),
    ]);
    let scorer = &report["scorers"]["toy"];
    assert_eq!(
        (&report["chains"], &scorer["steps"]["tn"], &scorer["prm_score"]["by_category"]["soundness"]),
        (&2.into(), &1.into(), &1.0.into())
    );
}

#[test]
fn text_stays_text_in_every_export() {
    let sandbox = Sandbox::new();
    let attack = "</td><script>alert(1)</script>";
    let record = serde_json::json!({"id": attack, "problem": "=1+1", "steps": [attack], "labels": [false], "scores": {attack: [0.9]}, "split": attack});
    sandbox.write("run.jsonl", record.to_string());
    sandbox.ok(&[
        "report",
        "run.jsonl",
        "--y",
        "split",
        "--html",
        "r.html",
        "--svg",
        "r.svg",
        "--csv",
        "r.csv",
        "--chains",
        "r.jsonl",
    ]);
    for page in [sandbox.read("r.html"), sandbox.read("r.svg")] {
        assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    }
    assert_has(&sandbox.read("r.csv"), ",'=1+1,");
    assert_eq!(sandbox.records("r.jsonl"), [record]);
}

#[test]
fn two_runs_are_joined_by_chain_for_comparing() {
    let sandbox = Sandbox::with_run(60);
    sandbox.ok(&["convert", "run.jsonl", "--limit", "50", "-o", "other.jsonl"]);
    let report = sandbox.json(&["report", "run.jsonl", "--against", "other.jsonl"]);
    assert_eq!(
        (&report["chains"], &report["comparison"]["second"]["scorer"], &report["comparison"]["p_value"]),
        (&50.into(), &"starter (other.jsonl)".into(), &1.0.into())
    );
}

#[test]
fn completions_and_the_man_page_know_the_commands() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.ok(&["completions", "bash"]), "--fail-if");
    assert_has(&sandbox.ok(&["man"]), "prmscope\\-perturb");
    assert_has(&sandbox.ok(&["models"]), "Qwen/Qwen2.5-Math-PRM-7B");
}
