use std::io::Write;
use std::path::{Path, PathBuf};

use prmscope_analysis::{Grading, View};
use prmscope_core::chain::{Aggregation, Chain};
use prmscope_report::tables;
use rand::Rng;
use rand::seq::IndexedRandom;
use serde_json::json;

use super::containers::delimited;
use super::*;

pub(super) fn fixture(name: &str) -> PathBuf {
    prmscope_core::testing::fixture("containers").join(name)
}

pub(super) fn open(path: &Path) -> Run {
    read(path, &ReadOptions::default(), &Control::unwatched()).unwrap()
}

pub(super) fn of_bytes(bytes: impl Into<Vec<u8>>) -> Result<Run> {
    read_bytes(Path::new("run"), bytes.into(), &ReadOptions::default(), &Control::unwatched())
}

pub(super) fn refusal(bytes: impl Into<Vec<u8>>) -> String {
    super::tests::cause(read_bytes(
        Path::new("run"),
        bytes.into(),
        &ReadOptions::default(),
        &Control::unwatched(),
    ))
}

fn table(text: &str) -> Result<Value> {
    let records = delimited::records(text, &ReadOptions::default(), &mut Vec::new())?;
    records.into_iter().map(|record| record.fields.map(Value::Object)).collect()
}

#[test]
fn any_table_with_a_header_gives_records() {
    let clean = "id,label,source\na,1,reasoning\nb,-1,book\n";
    let expected =
        json!([{"id": "a", "label": 1, "source": "reasoning"}, {"id": "b", "label": -1, "source": "book"}]);
    for text in [
        clean.to_owned(),
        clean.replace(',', ";"),
        clean.replace(',', ", "),
        clean.replace(',', "\t"),
        format!("Gold labels, checked twice\n\n{clean}"),
        format!("Gold labels,,\nMade by,hand,\n,,\n{clean}"),
    ] {
        assert_eq!(table(&text).unwrap(), expected, "{text}");
    }
    assert_eq!(table("group, problem\n a ,  Why?\n").unwrap(), json!([{"group": "a", "problem": " Why?"}]));
    assert_eq!(table("response\nIt is 5.\n").unwrap(), json!([{"response": "It is 5."}]));
    assert_eq!(table("Made by,hand\nsteps,extra\na,b\n").unwrap(), json!([{"steps": "a", "extra": "b"}]));
}

#[test]
fn prose_and_bare_numbers_are_no_table() {
    for text in
        ["Solution\nAdd them.\n", "Dear reader, this is a letter.\nIt has commas, too.\n", "1,2\n3,4\n"]
    {
        assert!(refusal(text).contains("not a table with a header"), "{text}");
    }
}

#[test]
fn cells_may_hold_nested_python_values() {
    let text = "prompt,probs\n\"[{'role': 'user', 'content': 'Why?'}]\",\"[[0.25, 0.75], [1, 0]]\"\n";
    let expected =
        json!([{"prompt": [{"role": "user", "content": "Why?"}], "probs": [[0.25, 0.75], [1, 0]]}]);
    assert_eq!(table(text).unwrap(), expected);
}

fn csv_of(run: &Run) -> Vec<u8> {
    let view = View::whole(run.clone(), Grading::for_run(run, None, 0.5, None).unwrap());
    let mut written = Vec::new();
    tables::write_csv(&tables::chains(&view), tables::Destination::File, &mut written).unwrap();
    written
}

/// A chain file whose text, names and values are those that CSV finds hard.
fn awkward_chain_file(random: &mut impl Rng) -> String {
    let texts: Vec<&str> =
        "|a| a |=1+1|'=1|''-2|'|'a|\t@x|007|1,234|0,5|5|TRUE|true|null|NaN|[1]|['a']|\"q\"|{}\
        |a\r\nb|\r|a\n{\"steps\": 1}|é\u{202e}\x1b|\u{FDD0}|\u{FEFF}a|\0\0\0\0|a;b\tc|steps"
            .split('|')
            .collect();
    let names =
        ["answer", "Split", "min", "gain", "first_error", "label", "=x", "'=x", "", " n", "prmscope_exact"];
    let values = [json!(null), json!(-0.1), json!(7), json!(false), json!([]), json!({"k": ["=", 1]})];
    let axis = json!({"name": "kind", "bins": 9, "labels": ["=a"], "categorical": true});
    let mut lines = vec![json!({"prmscope": 2, "seed": 4, "archive": {"axes": [axis]}})];
    for index in 0..random.random_range(1..6) {
        let mut text = || *texts.choose(random).unwrap();
        let mut line = json!({"id": text(), "problem": text(), "steps": [text(), text()]});
        let optional = [
            ("group", json!(text())),
            ("edit", json!({"parent": text(), "kind": text(), "intent": "break", "by": text()})),
            ("labels", json!([random.random::<bool>(), null])),
            ("correct", json!(random.random::<bool>())),
            ("scores", json!({"prm": [random.random::<f64>(), null], "outcome": random.random::<f64>()})),
            ("unscored", json!({"prm": [null, "not_judged"]})),
            ("objective", json!(-random.random::<f64>())),
            ("measures", json!([random.random::<f64>()])),
        ];
        for (key, value) in optional.into_iter().filter(|_| random.random()) {
            line[key] = value;
        }
        line["cell"] = json!([index]);
        for name in names {
            match random.random_range(0..4) {
                0 => line[name] = json!(texts.choose(random)),
                1 => line[name] = json!(values.choose(random)),
                _ => {}
            }
        }
        lines.push(line);
    }
    lines.iter().map(|line| prmscope_core::text::safe_json(&line.to_string()) + "\n").collect()
}

#[test]
fn our_own_csv_reads_back_unchanged() {
    let mut random = prmscope_core::random::random_for(1, "own csv");
    // A table has one order of columns for all its rows.
    let unordered = |run: &Run| -> Vec<(Chain, Fields)> {
        let bare = |chain: &Chain| Chain { fields: Default::default(), nested: None, ..chain.clone() };
        run.chains().iter().map(|chain| (bare(chain), chain.all_fields().collect())).collect()
    };
    for _ in 0..300 {
        let run = of_bytes(awkward_chain_file(&mut random)).unwrap();
        assert!(run.skipped.is_empty(), "{:?}", run.skipped);
        let written = csv_of(&run);
        let shown = String::from_utf8_lossy(&written).into_owned();
        let back = of_bytes(written).expect(&shown);
        assert_eq!(unordered(&back), unordered(&run), "{shown}");
        assert_eq!((&back.archive, &back.provenance), (&run.archive, &run.provenance));
    }
}

#[test]
fn our_csv_is_known_with_a_restyled_header() {
    let run = of_bytes("{\"prmscope\": 1, \"seed\": 7}\n{\"problem\": \"=1\", \"steps\": [\"a\"]}").unwrap();
    let written = String::from_utf8(csv_of(&run)).unwrap();
    let (header, rows) = written.split_once('\n').unwrap();
    for header in [header.to_uppercase().replace('_', " "), header.replace('_', " ")] {
        let restyled = of_bytes(format!("{header}\n{rows}")).unwrap();
        assert_eq!((restyled.chains(), &restyled.provenance), (run.chains(), &run.provenance));
    }
}

#[test]
fn an_edit_to_our_csv_counts() {
    let run = of_bytes("{\"prmscope\": 1}\n{\"steps\": [\"a\"], \"level\": \"5\"}").unwrap();
    let edited = String::from_utf8(csv_of(&run)).unwrap().replace(",5,", ",hard,");
    assert_eq!(of_bytes(edited).unwrap().chains()[0].fields.get("level").unwrap(), "hard");
}

#[test]
fn the_csv_of_version_0_1_opens_without_its_derived_columns() {
    let run = open(&fixture("report-0.1.csv"));
    let stored = of_bytes(include_str!("../../tests/fixtures/chains-v1.jsonl")).unwrap();
    let parts =
        |chain: &Chain| (chain.id.clone(), chain.steps.clone(), chain.labels.clone(), chain.edit.clone());
    assert!(run.chains().iter().map(parts).eq(stored.chains().iter().map(parts)));
    assert_eq!((run.scorers(), run.field_names()), (stored.scorers(), stored.field_names()));
}

fn zip_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in files {
        let stored =
            zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        zip.start_file(*name, stored).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn an_inspect_log_gives_a_chain_for_each_sample_and_epoch() {
    for name in ["deflate.eval", "zstd.eval"] {
        let run = open(&fixture(name));
        let seen: Vec<_> = run.chains().iter().map(|chain| (chain.id.as_str(), chain.correct)).collect();
        let (right, wrong) = (Some(true), Some(false));
        assert_eq!(
            seen,
            [("1_epoch_1", right), ("1_epoch_2", right), ("2_epoch_1", wrong), ("2_epoch_2", wrong)]
        );
        let chain = &run.chains()[1];
        assert_eq!((chain.problem.as_str(), chain.group.as_deref()), ("2 + 3?", Some("1")));
        assert_eq!((chain.steps.len(), chain.steps[1].as_str()), (2, "It is 5"));
        assert_eq!(chain.fields.get("epoch").unwrap(), 2);
        assert_eq!((run.scorers().len(), chain.aggregate("prm", Aggregation::Min)), (1, Ok(0.5)));
    }
}

#[test]
fn an_agents_turns_are_its_steps_and_a_bad_sample_costs_only_itself() {
    let turn = |role: &str, content: &str| json!({"role": role, "content": content});
    let input = [turn("user", "1 + 1?"), turn("assistant", "2"), turn("user", "2 + 3?")];
    let call = json!({"role": "assistant", "content": [], "tool_calls": [{"function": "add", "arguments": {"a": 2}}]});
    let messages = [&input[..], &[call, turn("tool", "5"), turn("assistant", "attachment://x")]].concat();
    let sample = json!({"id": "q", "input": input, "messages": messages, "attachments": {"x": "It is 5."}});
    let run = of_bytes(zip_of(&[
        ("_journal/start.json", "{}"),
        ("samples/q_epoch_1.json", &sample.to_string()),
        ("samples/r_epoch_1.json", r#"{"id": "r", "error": {"message": "timed out"}}"#),
    ]))
    .unwrap();
    let chain = &run.chains()[0];
    assert_eq!((chain.id.as_str(), chain.problem.as_str()), ("q", "2 + 3?"));
    assert_eq!(chain.steps, [r#"add({"a": 2})"#, "It is 5."]);
    assert_eq!(chain.trajectory.turn(0).observations[0].text, "5");
    assert_eq!(chain.trajectory.system(), "[user]\n1 + 1?\n\n[assistant]\n2");
    let former = [r#"add({"a":2})"#, "It is 5."].map(str::to_owned);
    assert_eq!(
        chain.former_fingerprint(),
        Some(&*prmscope_core::chain::ChainText::new("2 + 3?", &former).fingerprint())
    );
    assert_eq!(run.skipped[0].cause, "samples/r_epoch_1.json: the sample failed: timed out");
}

#[test]
fn a_zip_of_one_data_file_opens_and_others_say_why_not() {
    let line = r#"{"steps": ["intact"]}"#;
    let zip = zip_of(&[("README.txt", "Hello"), ("__MACOSX/._run.jsonl", ""), ("run.jsonl", line)]);
    assert_eq!(of_bytes(zip.clone()).unwrap().chains()[0].steps, ["intact"]);
    assert!(refusal(zip_of(&[("a.jsonl", line), ("b.jsonl", line)])).contains("2 data files; unpack it"));
    assert!(refusal(zip_of(&[("[Content_Types].xml", "")])).contains("spreadsheet"));
    assert!(refusal(&zip[..zip.len() - 30]).contains("damaged or cut short"));
    let mut changed = zip.clone();
    changed[memchr::memmem::find(&zip, b"intact").unwrap()] = b'I';
    assert_eq!(refusal(changed), "run.jsonl: it is damaged");
}

#[test]
fn no_damage_to_a_zipped_log_causes_a_panic() {
    let seeds = ["deflate.eval", "zstd.eval"].map(|name| std::fs::read(fixture(name)).unwrap());
    assert!(tests::damaged(&seeds).take(500).filter(|bytes| of_bytes(bytes.clone()).is_err()).count() > 0);
}

#[test]
fn a_record_just_over_the_limit_is_refused_on_its_own_line() {
    let mut bytes = b"{\"steps\": [\"a\"]}\n{\"steps\": [\"b\"]}\n{\"steps\": [\"".to_vec();
    bytes.extend(vec![b'x'; limits::RECORD_BYTES]);
    bytes.extend(b"\"]}\n");
    assert!(refusal(bytes).starts_with("line 3: the record is over the limit"));
}
