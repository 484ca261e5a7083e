use prmscope_core::chain::Run;
use prmscope_core::control::Cancelled;
use serde_json::json;

use super::*;

fn outputs(filter: &str, record: Value) -> Result<Vec<Value>> {
    let filter = Filter::new(filter)?;
    watch::threads()?.install(|| filter.outputs(record, "run.json", 3, &Control::unwatched()))?
}

fn said<T>(outcome: Result<T>) -> String {
    format!("{:#}", outcome.err().unwrap())
}

fn read(text: &str, filter: &str) -> Result<Run> {
    let options = ReadOptions { jq: Some(Filter::new(filter)?), ..ReadOptions::default() };
    crate::read_bytes(Path::new("run.txt"), text.into(), &options, &Control::unwatched())
}

fn steps(run: &Run) -> Vec<String> {
    run.chains().iter().map(|chain| chain.steps.join("|")).collect()
}

#[test]
fn the_language_is_that_of_jq() {
    let record = json!({ "a": [1, 2.5], "text": "Étape 1: add. Step 22: halve.", "id": u64::MAX });
    for (filter, expected) in [
        (".a | map(. * 2) | add", json!(7.0)),
        (
            ".a[0] *= 3 | .a[1] |= floor | del(.text) | .b.c = 1",
            json!({ "a": [3, 2], "id": u64::MAX, "b": { "c": 1 } }),
        ),
        ("[paths(numbers)] | length", json!(3)),
        ("[$file, $record]", json!(["run.json", 3])),
        (r#".text | [scan("\\d+")]"#, json!(["1", "22"])),
        (r#".text | [splits("\\. *")]"#, json!(["Étape 1: add", "Step 22: halve", ""])),
        (r#".text | gsub("(?<n>\\d+)"; "<\(.n)>")"#, json!("Étape <1>: add. Step <22>: halve.")),
        (
            r#".text | match("step (x)?"; "i") | [.offset, .length, .captures[0].string]"#,
            json!([14, 5, null]),
        ),
        ("[(0 | exp), (1 | log), pow(2; 3), nan]", json!([1.0, 0.0, 8.0, "NaN"])),
        ("[(2 | IN(1, 2)), ([{id: 7}] | INDEX(.id) | keys)]", json!([true, ["7"]])),
        ("[labels_for(1, -1; 3)]", json!([[true, false, null], [true, true, true]])),
        ("labels_for(0; .a)", json!([false, null])),
        ("def down: if . > 0 then . - 1 | down end; 50000 | down", json!(0)),
        (r#"try error("no") catch ."#, json!("no")),
    ] {
        assert_eq!(outputs(filter, record.clone()).unwrap(), [expected], "{filter}");
    }
}

#[test]
fn a_mistake_in_a_filter_is_named_with_its_place() {
    for (filter, expected) in [
        ("{steps: .a", "expected closing brace, at its end"),
        (".a | | .b", "expected term, at its column 6 (`| .b`)"),
        (".a\n| lenght", "`lenght/0` is not defined, at its line 2, column 3 (`lenght`)"),
        ("{id: $nr}", "`$nr` is not defined, at its column 6 (`$nr}`)"),
    ] {
        assert_eq!(said(Filter::new(filter)), expected);
    }
}

#[test]
fn a_failure_names_the_file_the_record_the_place_and_the_cause() {
    let text = "{\"a\": [\"x\"], \"b\": 1}\n{\"b\": 1}\n";
    let run = read(text, "{id: .b, steps: [.a[]], group: .b}, {steps: .a}").unwrap();
    assert_eq!(
        run.skipped[0].to_string(),
        "run.txt: line 2: the jq filter fails at its column 18 (`.a[]], group: .b}, {ste…`): cannot use null as iterable (array or object)"
    );
    let run = read(text, r#"{steps: ["x"]}, .b"#).unwrap();
    assert!(
        run.skipped[0].to_string().starts_with("run.txt: line 1, output 2: each output"),
        "{:?}",
        run.skipped
    );
    assert_eq!(said(read(text, "empty")), "run.txt: the jq filter gives no output for the file's 2 records");

    let long = said(outputs(".a.b", json!({ "a": "é".repeat(9_000) })));
    assert!(long.len() < 300 && long.ends_with(r#"with "b""#), "{long}");
}

#[test]
fn a_part_that_is_null_in_every_output_is_doubted() {
    let text = "{\"a\": [\"x\"], \"p\": [0.5]}\n{\"a\": [\"y\"]}";
    let doubts = read(text, "{steps: .a, scores: {sound: .p, typo: .q}}").unwrap().reading.doubts;
    assert!(matches!(&doubts[..], [only] if only.contains("null for `scores.typo`")), "{doubts:?}");
}

#[test]
fn a_filter_reaches_nothing_but_its_record() {
    for filter in [
        "env.HOME",
        "$ENV.HOME",
        "input",
        "halt",
        "halt_error(1)",
        r#"import "Cargo" as $data; $data"#,
        r#"include "prelude"; ."#,
    ] {
        assert!(said(Filter::new(filter)).contains("a filter sees only its record"), "{filter}");
    }
    for filter in ["now", "localtime", "stderr", "debug"] {
        assert!(said(Filter::new(filter)).contains("is not defined"), "{filter}");
    }
}

#[test]
fn a_filter_that_runs_away_is_stopped() {
    for (filter, cause) in [
        ("def again: again; try again", "has not ended"),
        ("[range(infinite)]", "has not ended"),
        ("repeat(.)", "has not ended"),
        ("def deeper: 1 + deeper; deeper", "calls itself too deeply"),
        (r#""ab" * 100000000000"#, "over the limit"),
        (".text | until(false; . + .)", "over the limit"),
        ("until(false; [.])", "nests a value"),
    ] {
        let error = said(read(&json!({ "text": "abc" }).to_string(), filter));
        assert!(
            error.starts_with("run.txt: line 1: the jq filter was stopped") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_filter_can_be_cancelled_within_a_record() {
    let filter = Filter::new("last(range(1000000))").unwrap();
    let run = || filter.outputs(json!(null), "", 0, &Control::cancelled_after(3));
    assert!(watch::threads().unwrap().install(run).unwrap_err().is::<Cancelled>());
}

#[test]
fn a_record_is_a_line_an_item_a_row_or_else_the_document() {
    for (text, filter) in [
        ("{\"a\": \"x\"}\n{\"a\": \"y\"}", "{steps: [.a]}"),
        (r#"[{"a": "x"}, {"a": "y"}]"#, "{steps: [.a]}"),
        (r#"[["x", 1], ["y", 2]]"#, "{steps: .[:1]}"),
        ("[\"x\", 1]\n[\"y\", 2]\n", "{steps: .[:1]}"),
        (r#"["x", "y"]"#, "{steps: [.]}"),
        ("Step Text,Question\nx,1\ny,2\n", r#"select(.Question) | {steps: [.["Step Text"]]}"#),
        (r#"{"eval": {"task_id": 1}, "samples": ["x", "y"]}"#, "{steps: (.samples[] | [.])}"),
        ("x\n---\ny\n", r#"split("---")[] | {steps: [trim]}"#),
    ] {
        assert_eq!(steps(&read(text, filter).unwrap()), ["x", "y"], "{text}");
    }
}

#[test]
fn the_header_of_a_chain_file_passes_by_the_filter() {
    let text = "{\"prmscope\": 1, \"seed\": 7}\n{\"steps\": [\"x\"]}\n{\"steps\": [\"y\"]}";
    let run = read(text, "select($record == 1)").unwrap();
    assert_eq!((steps(&run), &run.provenance["seed"]), (vec!["y".to_owned()], &json!(7)));
}

#[test]
fn the_outputs_can_say_all_that_a_chain_has() {
    let filter = r#"
        {prmscope: 2, archive: {axes: [{name: "size", bins: 3}]}},
        {id: "a", problem: "p", steps: .parts, labels: [true, null], correct: false, group: 4,
         scores: {prm: [0.5, null], orm: 0.25}, unscored: {prm: [null, "failed"]}, cell: [2], objective: 1},
        {id: "b", steps: .parts, scores: {orm: null}, unscored: {orm: "failed"}, edit: {parent: "a", kind: "copy"}}"#;
    let run = read(r#"{"parts": ["x", "y"]}"#, filter).unwrap();
    assert_eq!(run.archive.as_ref().unwrap().cell_count(), 3, "{:?}", run.skipped);
    let expected = json!([
        { "id": "a", "problem": "p", "steps": ["x", "y"], "labels": [true, null], "correct": false, "group": "4",
          "scores": { "prm": [0.5, null], "orm": 0.25 }, "unscored": { "prm": [null, "failed"] }, "cell": [2], "objective": 1.0 },
        { "id": "b", "problem": "", "steps": ["x", "y"], "scores": { "orm": null }, "unscored": { "orm": "failed" },
          "edit": { "parent": "a", "kind": "copy", "check": "unverified" } },
    ]);
    assert_eq!(
        run.chains().iter().map(|chain| crate::chain_file::record(chain, 1)).collect::<Value>(),
        expected
    );
}
