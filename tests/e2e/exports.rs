//! What `report` writes for others to read: tables, pictures, the HTML report and the summary.

use serde_json::json;

use crate::support::{Sandbox, assert_has};

fn rows(csv: &str) -> Vec<std::collections::HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_cells_and_the_steps_add_up_to_the_json_report() {
    let sandbox = Sandbox::with_run(200);
    let view = ["report", "run.jsonl", "--filter", "step.position>1", "--x", "step.length", "--y", "steps"];
    sandbox.ok(&[&view[..], &["--cells", "cells.csv", "--steps", "steps.csv"]].concat());
    let (report, cells, steps) =
        (sandbox.json(&view), rows(&sandbox.read("cells.csv")), rows(&sandbox.read("steps.csv")));
    assert!(cells.len() > 3 && cells.len() == report["cells"].as_array().unwrap().len());
    for cell in report["cells"].as_array().unwrap() {
        let row = cells.iter().find(|row| {
            cell["x"] == *row["step length (chars)"] && cell["y"] == *row["chain length (steps)"]
        });
        let number = |name: &str| row.unwrap()[name].parse::<f64>().ok();
        assert_eq!(number("FPR"), cell["fpr"].as_f64());
        assert_eq!(number("AUROC low"), cell["intervals"]["auroc"][0].as_f64());
        assert_eq!(number("FPR at equal FNR"), cell["fpr_at_equal_fnr"].as_f64());
        let inside = steps.iter().filter(|step| cell["x"] == *step["x"] && cell["y"] == *step["y"]);
        let missed = inside.filter(|step| step["step.label"] == "wrong" && step["step.accepted"] == "true");
        assert_eq!(cell["fp"], missed.count());
    }
    assert!(steps.iter().all(|step| step["step"] != "1"));
}

#[test]
fn the_name_of_a_file_chooses_its_format_and_text_stays_text() {
    let sandbox = Sandbox::new();
    let text = "=a|b <i> \\input{x} 5%";
    let chain = json!({"id": text, "problem": text, "steps": [text], "labels": [false], "scores": {"prm": [0.9]}, "split": text});
    sandbox.write("run.jsonl", format!("{chain}\n"));
    for flag in ["--cells", "--steps", "--csv"] {
        for (name, written) in [
            ("out.csv", r"'=a|b <i> \input{x} 5%"),
            ("out.md", r"| =a\|b \<i\> \\input{x} 5% |"),
            ("out.tex", r"=a\textbar{}b \textless{}i\textgreater{} \textbackslash{}input\{x\} 5\%"),
        ] {
            sandbox.ok(&["report", "run.jsonl", "--y", "split", flag, name]);
            assert_has(&sandbox.read(name), written);
        }
    }
    sandbox.ok(&["report", "run.jsonl", "--svg", "grid.PNG", "--tables", "all.csv"]);
    assert!(std::fs::read(sandbox.path("grid.PNG")).unwrap().starts_with(b"\x89PNG"));
    let all = rows(&sandbox.read("all.csv"));
    assert_eq!(all.iter().find(|row| row["name"] == "Wrong steps accepted").unwrap()["value of"], "1");
    assert_has(&sandbox.ok(&["report", "run.jsonl", "--svg", "-"]), "step length (chars)");
}

#[test]
fn the_html_report_leads_with_findings_and_pinned_cases() {
    let sandbox = Sandbox::with_run(60);
    let id = sandbox.records("run.jsonl")[0]["id"].as_str().unwrap().to_owned();
    sandbox.ok(&["pin", "run.jsonl", "--chain", &id, "--step", "1", "--expect", "accepted"]);
    let html = sandbox.ok(&["report", "run.jsonl", "--html", "-"]);
    let places = ["<h2>Findings", "<h2>Pinned cases", "<svg"].map(|part| html.find(part).unwrap());
    assert!(places.is_sorted() && !html.contains("<script"));
}

#[test]
fn the_text_report_leads_with_a_summary_that_fits_a_small_screen() {
    let sandbox = Sandbox::new();
    for (sample, part) in [
        ("word-problems", "wrong accepted"),
        ("perturbations", "fool it most"),
        ("archive", "Cells searched"),
    ] {
        let report = sandbox.ok(&["report", &format!("sample:{sample}")]);
        let summary = report.split(&format!("\n\n{sample}\n")).next().unwrap();
        assert_has(summary, part);
        assert!(
            summary.lines().count() <= 22 && summary.lines().all(|line| line.chars().count() <= 80),
            "{summary}"
        );
    }
}
