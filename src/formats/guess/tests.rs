use std::path::Path;

use prmscope_core::chain::{Chain, Missing, Run};
use prmscope_core::control::Control;
use serde_json::{Value, json};

use crate::{ReadOptions, read_bytes};

fn read_with(records: &[Value], options: &ReadOptions) -> Run {
    let lines: Vec<String> = records.iter().map(Value::to_string).collect();
    read_bytes(Path::new("run"), lines.join("\n").into(), options, &Control::unwatched()).unwrap()
}

pub(super) fn read(records: &[Value]) -> Run {
    read_with(records, &ReadOptions::default())
}

/// `+` is correct, `-` wrong and `.` unlabelled.
fn labels(run: &Run) -> Vec<String> {
    let sign = |label: &Option<bool>| label.map_or('.', |is_correct| if is_correct { '+' } else { '-' });
    run.chains().iter().map(|chain| chain.labels.iter().map(sign).collect()).collect()
}

fn doubts(run: &Run) -> String {
    run.reading.doubts.join("\n")
}

fn chains_with(field: &str, values: Value) -> Vec<Value> {
    let steps = ["Add them.", "Halve it.", "It is 6."];
    let chain = |(id, value): (usize, &Value)| json!({ "id": id, "steps": steps, field: value });
    values.as_array().unwrap().iter().enumerate().map(chain).collect()
}

#[test]
fn labels_are_read_in_the_forms_that_people_give_them() {
    for (field, values, expected) in [
        ("labels", json!([["correct", "neutral", "incorrect"]]), "+.-"),
        ("step_ratings", json!([["+", "-", "-"]]), "+--"),
        ("ratings", json!([[1, 0, -1]]), "+.-"),
        ("labels", json!([{ "0": true, "2": false }]), "+.-"),
        ("error_steps", json!([[1, 3], []]), "-+- +++"),
        ("first_error", json!([0, 2, -1]), "-.. ++- +++"),
        ("first_error_step", json!(["3", "N/A", "1"]), "++- +++ -.."),
    ] {
        let run = read(&chains_with(field, values));
        assert_eq!((labels(&run).join(" "), doubts(&run)), (expected.to_owned(), String::new()), "{field}");
    }
}

#[test]
fn a_base_that_the_values_leave_open_is_a_doubt_until_it_is_given() {
    let records = chains_with("first_error", json!([1, 2]));
    assert!(doubts(&read(&records)).contains("from 0 or from 1"));
    let run = read_with(&records, &ReadOptions { label_base: Some(1), ..ReadOptions::default() });
    assert_eq!((labels(&run).join(" "), doubts(&run)), ("-.. +-.".to_owned(), String::new()));
}

#[test]
fn the_scale_of_scores_is_decided_for_each_scorer() {
    let record = json!({
        "steps": ["a", "b"], "plain_scores": [0.5, 0.25], "raw_scores": [0.0, 4.0], "log_scores": [-0.1, -2.0],
        "step_logits": [0.0, 3.0], "class_probs": [[0.25, 0.25, 0.5], [0.5, 0.25, 0.25]],
    });
    let run = read(&[record]);
    let first = |scorer| run.chains()[0].score(scorer, 0).unwrap();
    assert_eq!(
        ["plain_scores", "raw_scores", "step_logits", "class_probs"].map(first),
        [0.5, 0.0, 0.5, 0.75]
    );
    assert_eq!(first("log_scores"), (-0.1f64).exp());
    assert!(doubts(&run).contains("raw_scores has scores outside 0 to 1"), "{}", doubts(&run));
}

#[test]
fn a_step_after_a_predicted_error_is_not_judged() {
    let mut records = chains_with("label", json!([0, -1]));
    records[0]["prediction"] = 1.into();
    let run = read(&records);
    assert_eq!(run.chains()[0].tracks[0].scores, [Ok(1.0), Ok(0.0), Err(Missing::NotJudged)]);
    assert!(run.chains()[1].score("prediction", 0).is_err());
}

#[test]
fn one_text_is_cut_where_it_marks_its_steps_or_where_the_user_says() {
    let steps = |text: &str, separator: Option<&str>| {
        let options = ReadOptions { step_separator: separator.map(str::to_owned), ..ReadOptions::default() };
        read_with(&[json!({ "response": text })], &options).chains()[0].steps.clone()
    };
    assert_eq!(
        steps("Step 1: Add. Step 2: As in step 1: halve.", None),
        ["Step 1: Add.", "Step 2: As in step 1: halve."]
    );
    assert_eq!(steps("Add.\nThen rest. ки\nHalve. ки", None), ["Add.\nThen rest.", "Halve."]);
    assert_eq!(steps("Add.<extra_0>Halve.<extra_0>", None), ["Add.", "Halve."]);
    assert_eq!(steps("Add.\n\nRest. | Halve.", Some("|")), ["Add.\n\nRest.", "Halve."]);
}

#[test]
fn inverted_labels_and_mixed_groups_are_doubted() {
    let record = |n| json!({ "problem": format!("p{n}"), "group": "all", "steps": ["a", "b"], "labels": [0, 1], "scores": [0.9, 0.1] });
    let records: Vec<Value> = (0..6).map(record).collect();
    let said = doubts(&read(&records));
    assert!(said.contains("look inverted") && said.contains("spans different problems"), "{said}");
    let map = ["wrong=labels", "group=none"].map(|mapping| mapping.parse().unwrap()).into();
    let run = read_with(&records, &ReadOptions { map, ..ReadOptions::default() });
    assert_eq!((labels(&run)[0].as_str(), doubts(&run).as_str()), ("+-", ""));
}

#[test]
fn a_column_that_first_appears_after_the_first_batch_is_read() {
    let early = json!({ "steps": ["x".repeat(2_000)], "labels": [1] });
    let late = json!({ "steps": ["a", "b"], "labels": [0, -1], "rewards": [0.5, 0.25] });
    let run = read(&[vec![early; 5_000], vec![late]].concat());
    assert_eq!((labels(&run)[5_000].as_str(), run.chains()[5_000].score("rewards", 1)), (".-", Ok(0.25)));
}

/// Each chain's steps, and their labels if it has any.
fn outline(records: &[Value]) -> String {
    let run = read(records);
    let chain = |(chain, labels): (&Chain, String)| chain.steps.join("|") + &labels;
    run.chains().iter().zip(labels(&run)).map(chain).collect::<Vec<_>>().join(" / ")
}

#[test]
fn chains_are_found_wherever_a_record_keeps_them() {
    let node = |text: &str| json!({ "text": text, "value": 0.5 });
    let turns = |reply: &str| json!([{ "role": "user", "content": "Sum?" }, { "role": "assistant", "content": reply }]);
    for (record, expected) in [
        (json!({ "columns": ["prompt", "completion"], "data": [["p", "a\nb"], ["q", "c"]] }), "a|b / c"),
        (
            json!({ "question": "p", "nodes": { "0": node(""), "0.0": node("Add."), "0.0.0": node("b"), "0.1": node("c") } }),
            "Add.|b / c",
        ),
        (
            json!({ "question": "p", "big": { "solution": "Add them up.\nb" }, "small": { "solution": "Halve them.\nd" }, "usage": { "n": 1 } }),
            "Add them up.|b / Halve them.|d",
        ),
        (
            json!({ "question": "p", "previous_steps": ["a", "b"], "current_step": "c", "label": "-" }),
            "a|b|c..-",
        ),
        (
            json!({ "prompt": "p", "initial_steps": "a\nb", "chosen": " c", "rejected": " d" }),
            "a|b c / a|b d",
        ),
        (
            json!({ "question": "p", "step_format": [["a"], ["b", "c"], ["d"]], "rating": [1, 0, 1] }),
            "a|b c|d+-+",
        ),
        (
            json!({ "correct_steps": ["a", "b"], "corrupted_steps": ["a", "c"], "error_step": 2 }),
            "a|b / a|c+-",
        ),
        (json!({ "convos": [turns("a\nb"), turns("c\nd")], "score": 0.5 }), "a|b / c|d"),
        (
            json!({ "nodes": [{ "id": 2, "parent": 1, "step": "b" }, { "id": 1, "step": "a" }, { "id": 3, "parent": 1, "step": "c" }] }),
            "a|b / a|c",
        ),
        (json!({ "steps": ["Add them up.", "Add them up.\nb", "Add them up.\nb\nc"] }), "Add them up.|b|c"),
        (
            json!({ "easy": { "p": { "steps": ["a"] }, "q": { "steps": ["b"] } }, "hard": { "r": { "steps": ["c"] }, "s": { "steps": ["d"] } } }),
            "a / b / c / d",
        ),
        (json!({ "question": "p", "steps": [["Add.", 0.75], ["Halve.", 0.25]] }), "Add.|Halve."),
        (
            json!({ "old_response": "Add them up.\nb", "old_score": 0.5, "new_response": "Halve them.\nd", "new_score": 0.25 }),
            "Halve them.|d / Add them up.|b",
        ),
        (
            json!({ "responses": { "small": "Add them up.\nb", "large": "Halve them.\nd" } }),
            "Add them up.|b / Halve them.|d",
        ),
        (json!({ "ground_truth": [1, -1], "scores": [0.5, 0.25] }), "+-"),
    ] {
        assert_eq!(outline(std::slice::from_ref(&record)), expected, "{record}");
    }
}

#[test]
fn what_a_record_says_of_all_its_chains_is_not_the_outcome_of_each() {
    let run = read(&[
        json!({ "question": "p", "responses": ["a\nb", "c\nd"], "scores": [[0.5, 0.5], [0.5, 0.25]], "correct": true }),
    ]);
    assert_eq!(run.chains().iter().map(|chain| chain.correct).collect::<Vec<_>>(), [None, None]);
    assert_eq!(run.reading.unread, ["correct"]);
}

#[test]
fn labels_that_were_cut_from_the_scores_are_doubted() {
    let record = |n: u8| json!({ "steps": ["a"], "scores": [f64::from(n) / 40.0], "step_labels": [n > 15] });
    assert!(doubts(&read(&(0..40).map(record).collect::<Vec<_>>())).contains("may have been made from it"));
}

#[test]
fn an_absent_place_of_an_error_is_no_error_unless_the_judge_has_a_word_for_that() {
    let first_score = |predictions| {
        read(&chains_with("predicted_error_step", predictions)).chains()[0].score("predicted_error_step", 0)
    };
    assert_eq!(
        (first_score(json!([null, 0])), first_score(json!([null, -1]))),
        (Ok(1.0), Err(Missing::NotJudged))
    );
}

#[test]
fn a_second_form_of_the_gold_labels_is_no_scorer() {
    let run = read(&[json!({ "steps": ["a", "b"], "label": 0, "gt_step_labels": { "0": 0, "1": 1 } })]);
    assert_eq!((labels(&run).join(""), run.scorers().len()), ("-+".to_owned(), 0));
}

/// The flags on offer for the first question, or nothing if there is none.
fn offers(records: &[Value]) -> String {
    let questions = read(records).reading.questions;
    let offers = questions.iter().take(1).flat_map(|question| &question.offers);
    offers.map(|offer| offer.words().join(" ").replace("--map ", "")).collect::<Vec<_>>().join(" | ")
}

fn responses_with(field: &str, values: Value) -> Vec<Value> {
    let record =
        |value: &Value| json!({ "question": "Sum?", "response": "Add them up.\n\nIt is 6.", field: value });
    values.as_array().unwrap().iter().map(record).collect()
}

#[test]
fn a_leftover_is_listed_by_its_type_and_asked_about_where_its_role_is_empty() {
    for (field, values, first_offer) in [
        ("zork", json!([true, false]), "correct=zork"),
        ("zork", json!([0.75, 0.25]), "scores=zork"),
        ("zork", json!([["+", "-"], ["+", "+"]]), "labels=zork"),
        ("zork", json!([-1, 2, 0, 2]), "label=zork"),
        ("truncated", json!([true, false]), ""),
        ("latency", json!([0.75, 0.25]), ""),
    ] {
        let records = responses_with(field, values);
        assert_eq!(read(&records).reading.unread, [field]);
        assert_eq!(offers(&records).split(" | ").next(), Some(first_offer), "{records:?}");
    }
}

#[test]
fn two_texts_are_asked_about_unless_one_is_a_copy_a_reference_or_disagrees_with_the_scores() {
    let other = json!(["Halve it first.\n\nThen add the rest to it.\n\nIt is 7."]);
    assert_eq!(offers(&responses_with("zork", other.clone())), "steps=response | steps=zork");
    assert_eq!(offers(&responses_with("solution", other.clone())), "");
    assert_eq!(offers(&responses_with("zork", json!(["Sum?\nAdd them up.\n\nIt is 6."]))), "");
    let mut records = responses_with("zork", other);
    records[0]["scores"] = json!([0.75, 0.5, 0.25]);
    records[0]["response"] = "It is 7.".into();
    assert_eq!(read(&records).reading.field_of("steps"), Some("zork"));
}

#[test]
fn a_reading_that_skips_many_records_is_asked_about() {
    let labels =
        |misfits: usize| [vec![json!([true]); misfits], vec![json!([true, true, false]); 16]].concat();
    assert_eq!(offers(&chains_with("labels", labels(1).into())), "");
    assert!(offers(&chains_with("labels", labels(4).into())).ends_with("steps=steps labels=none"));
}

#[test]
fn a_quoted_wrong_step_shows_where_the_labels_count_from() {
    let mut records = chains_with("first_error", json!([2]));
    assert_eq!(offers(&records), "--label-base 0 | --label-base 1");
    records[0]["steps"][1] = "Halve all of it.".into();
    records[0]["quote"] = "Halve all of it.".into();
    assert_eq!((offers(&records), labels(&read(&records)).join("")), (String::new(), "+-.".to_owned()));
}

#[test]
fn minus_one_marks_a_wrong_step_only_if_the_bulk_of_the_labels_shows_it() {
    let with = |last: Value| chains_with("labels", [vec![json!([1, 1, 0]); 5], vec![last]].concat().into());
    assert_eq!(offers(&with(json!([1, 1, -1]))), "--wrong-label 0 | --wrong-label -1");
    assert_eq!(offers(&with(json!([1, -1, -1]))), "");
    assert_eq!(
        offers(&chains_with("labels", vec![json!([1, 0, -1]); 5].into())),
        "--wrong-label 0 | --wrong-label -1"
    );
}

#[test]
fn whether_a_judge_was_right_is_not_the_outcome() {
    let mut records = chains_with("label", json!([-1, 0, 2]));
    for (record, (prediction, is_right)) in records.iter_mut().zip([(-1, true), (1, false), (2, true)]) {
        (record["prediction"], record["correct"]) = (prediction.into(), is_right.into());
    }
    assert_eq!(read(&records).reading.field_of("correct"), None);
}

#[test]
fn a_field_after_thousands_of_others_is_read() {
    let mut record: crate::Fields = (0..3_000).map(|number| (format!("x{number}"), "a".into())).collect();
    record.extend([("steps".to_owned(), json!(["a", "b"])), ("scores".to_owned(), json!([0.5, 0.25]))]);
    let run = read(&[record.into()]);
    assert_eq!(
        (run.chains()[0].score("scores", 1), run.chains()[0].fields.iter().count()),
        (Ok(0.25), 3_000)
    );
}

#[test]
fn a_second_set_of_labels_is_offered_as_a_judges() {
    let mut records = chains_with("labels", json!([[1, 1, 0]]));
    records[0]["zork"] = json!([1, 0, 0]);
    assert_eq!(offers(&records), "prediction=zork | prediction=none");
}

#[test]
fn each_set_of_labels_that_could_be_a_judges_is_offered_as_the_truth() {
    let mut records = chains_with("prm_big_label", json!([[1, 1, 0]]));
    records[0]["prm_hard_label"] = json!([1, 0, 0]);
    assert_eq!(offers(&records), "prediction=prm_big_label | labels=prm_big_label | labels=prm_hard_label");
}

#[test]
fn a_yes_or_no_could_be_a_judges_or_the_answer() {
    let mut records = responses_with("label", json!(["yes", "no", "no"]));
    for (record, (answer, is_right)) in records.iter_mut().zip([("yes", true), ("yes", false), ("no", true)])
    {
        (record["prediction"], record["correct"]) = (answer.into(), is_right.into());
    }
    assert_eq!(offers(&records), "correct=label scores=prediction | correct=correct");
}

#[test]
fn a_judges_words_are_read_with_a_full_stop_and_among_failures() {
    let run = read(&chains_with("judge", json!([["Valid.", "INVALID", "garbled"]])));
    assert_eq!(run.chains()[0].tracks[0].scores, [Ok(1.0), Ok(0.0), Err(Missing::NotJudged)]);
}

#[test]
fn turns_are_the_steps_of_one_chain_whatever_their_list_is_called() {
    let turn =
        |role: &str, name: &str| json!({ "role": role, "name": name, "content": "Add them up.\nThen rest." });
    let turns = [turn("assistant", "a"), turn("user", "b"), turn("user", "c")];
    let run = read(&[json!({ "history": turns, "mistake_step": "2", "labels": "Slip" })]);
    assert_eq!((labels(&run).join(""), run.reading.questions.len()), ("++-".to_owned(), 0));

    let turns = [turn("user", "u"), turn("assistant", "a"), turn("user", "u"), turn("assistant", "a")];
    let records: Vec<Value> =
        (0..4).map(|id| json!({ "id": id, "traj": turns, "f1": f64::from(id) / 8.0 })).collect();
    assert_eq!((read(&records).chains().len(), offers(&records)), (4, String::new()));
}

#[test]
fn gold_scores_of_one_and_zero_are_labels() {
    assert_eq!(labels(&read(&chains_with("gold_step_score", json!([["1", "1", "0"]])))), ["++-"]);
}

#[test]
fn two_scores_beside_two_sides_are_one_for_each() {
    let (one, other) = ("Add them up.\nb", "Halve them.\nd");
    let judged_twice = json!([{ "scores": [0.5, 0.25] }, { "scores": [0.25, 0.5] }]);
    for record in [
        json!({ "response_a": one, "response_b": other, "judgments": judged_twice }),
        json!({ "chosen": one, "rejected": other, "rewards": [0.5, 0.25] }),
    ] {
        let run = read(&[record]);
        let scores: Vec<_> = run.chains().iter().map(|chain| chain.tracks[0].scores[0]).collect();
        assert_eq!((scores, doubts(&run)), (vec![Ok(0.5), Ok(0.25)], String::new()));
    }
}

#[test]
fn rows_without_text_that_share_an_id_are_its_steps() {
    let row = |step: usize| json!({ "id": "a", "step": step, "label": step < 2, "score": 0.5 });
    assert_eq!(labels(&read(&(0..3).map(row).collect::<Vec<_>>())), ["++-"]);
}

#[test]
fn timings_are_no_scores() {
    let run = read(&chains_with("step_seconds", json!([[0.5, 0.25, 0.75]])));
    assert_eq!((run.scorers().len(), run.reading.questions.len()), (0, 0));
}

#[test]
fn an_unnamed_scorer_that_runs_against_the_outcome_is_asked_about() {
    let record = |id: usize| {
        let risk = if id < 4 { 0.25 } else { 0.75 };
        json!({ "id": id, "steps": ["a", "b"], "risk": [risk, risk], "correct": id < 4 })
    };
    let records: Vec<Value> = (0..8).map(record).collect();
    assert_eq!(offers(&records), "--scale risk=probability | --scale risk=error-probability");
}

fn mapping(map: &[&str]) -> ReadOptions {
    ReadOptions {
        map: map.iter().map(|mapping| mapping.parse().unwrap()).collect(),
        ..ReadOptions::default()
    }
}

#[test]
fn shards_settle_together_whether_zero_is_wrong() {
    let together = |of_first: Value, options: &ReadOptions| {
        let shard = |(name, labels): (&str, Value)| {
            let bytes = Value::from(chains_with("labels", labels)).to_string().into();
            let parsed = crate::parse_bytes(Path::new(name), bytes, options, &Control::unwatched());
            parsed.unwrap().settle_alone(options).unwrap()
        };
        let shards = [("a", of_first), ("b", vec![json!([1, -1, -1]); 20].into())].map(shard);
        let first = crate::join(shards.into(), options).remove(0).into_run().unwrap();
        (labels(&first).remove(0), first.reading.questions.len())
    };
    let many: Value = vec![json!([1, 1, 0]); 20].into();
    assert_eq!(together(json!([[1, 1, 0]]), &mapping(&[])), ("++.".to_owned(), 0));
    assert_eq!(together(many.clone(), &mapping(&[])).1, 1);
    assert_eq!(together(many, &mapping(&["a:labels=labels"])), ("++-".to_owned(), 0));
}

#[test]
fn a_chain_that_comes_once_for_each_scorer_counts_once() {
    let (mut by_step, mut by_chain) = (Vec::new(), Vec::new());
    for (model, score) in [("big", 0.75), ("small", 0.25)] {
        for id in ["x", "y"] {
            by_step.extend((0..2).map(
                |step| json!({ "id": id, "step": step, "label": step == 0, "model": model, "score": score }),
            ));
            by_chain.push(
                json!({ "steps": [id, "b"], "labels": [1, 0], "model": model, "scores": [score, score] }),
            );
        }
    }
    for records in [&by_step, &by_chain] {
        for map in [&[][..], &["scorer=model"]] {
            let run = read_with(records, &mapping(map));
            assert_eq!((labels(&run).join(" "), doubts(&run)), ("+- +-".to_owned(), String::new()));
            assert_eq!(["big", "small"].map(|name| run.chains()[1].score(name, 1)), [Ok(0.75), Ok(0.25)]);
        }
    }
    assert_eq!(read_with(&by_chain, &mapping(&["scorer=none"])).chains().len(), 4);
}

#[test]
fn padding_is_no_step() {
    let mut record = json!({ "labels": [1, 0, -100, -100], "scores": [0.75, 0.25, 0.5, 0.0] });
    assert_eq!(labels(&read(std::slice::from_ref(&record))), ["+-."]);
    record["steps"] = json!(["a", "b"]);
    let run = read(&[record]);
    assert_eq!(
        (labels(&run).join(""), &run.chains()[0].tracks[0].scores[..]),
        ("+-".to_owned(), &[Ok(0.75), Ok(0.25)][..])
    );
}

#[test]
fn an_outcome_is_offered_both_ways() {
    for field in ["failed", "is_incorrect", "not_correct"] {
        let records = responses_with(field, json!([true, false]));
        assert!(offers(&records).starts_with(&format!("correct=-{field} | correct={field}")), "{field}");
        let run = read_with(&records, &mapping(&[&format!("correct=-{field}")]));
        assert_eq!((run.chains()[0].correct, run.chains()[1].correct), (Some(false), Some(true)));
    }
}

#[test]
fn a_first_error_after_the_last_step_may_be_none() {
    let records = chains_with("first_error", json!([3, 0, 3, 1]));
    assert_eq!(offers(&records), "--label-base 1 | --label-base 0");
    let run = read_with(&records, &ReadOptions { label_base: Some(0), ..ReadOptions::default() });
    assert_eq!(labels(&run), ["+++", "-..", "+++", "+-."]);
}

#[test]
fn a_score_too_many_is_offered_without_the_first_or_the_last() {
    let records = chains_with("scores", json!([[0.125, 0.25, 0.5, 0.75]]));
    let first_score = |offer: &prmscope_core::chain::FieldChoice| {
        let jq = crate::JqFilter::new(offer.jq.as_ref().unwrap()).ok();
        read_with(&records, &ReadOptions { jq, ..mapping(&["steps=steps"]) }).chains()[0].score("scores", 0)
    };
    let offers = &read(&records).reading.questions[0].offers;
    assert_eq!([&offers[0], &offers[1]].map(first_score), [Ok(0.25), Ok(0.125)]);
}

#[test]
fn rows_may_carry_the_first_error_of_their_chain() {
    let row = |(id, step, error): (&str, &str, u8)| json!({ "origin_id": id, "previous_steps": "All that came before.", "now_step": step, "label": error });
    let rows = [
        ("x", "Add them all up.", 0),
        ("y", "Add them all up.", 2),
        ("y", "Halve all of it.", 2),
        ("y", "So it is six.", 2),
    ];
    let options = ReadOptions { label_base: Some(0), ..mapping(&["steps=now_step"]) };
    assert!(offers(&rows.map(row)).contains("steps=now_step"));
    assert_eq!(labels(&read_with(&rows.map(row), &options)), ["-", "++-"]);
}

#[test]
fn two_ratings_in_one_are_no_label() {
    assert_eq!(
        labels(&read(&chains_with("labels", json!([["1", "1(0)", "0"], [1, "1（0）", 0]])))),
        ["+.-", "+.-"]
    );
}

#[test]
fn steps_under_their_numbers_are_read_in_that_order() {
    let step = |text: &str| json!({ "next_step": text, "value": 0.5, "node": 7 });
    let record =
        json!({ "2": step("Halve all of it."), "1": step("Add them all up."), "0": { "question": "Sum?" } });
    let run = read(&[record.clone(), {
        let mut other = record;
        other["0"]["question"] = "Total?".into();
        other
    }]);
    assert_eq!(
        (run.chains()[1].problem.as_str(), run.chains()[1].steps.join(" ")),
        ("Total?", "Add them all up. Halve all of it.".to_owned())
    );
}

#[test]
fn bare_turns_are_one_chat_for_each_list_of_them() {
    let turn = |role: &str| json!({ "role": role, "content": "Add them up." });
    let turns = [turn("user"), turn("assistant"), turn("user"), turn("assistant")];
    let steps = |records: &[Value]| read(records).chains().iter().map(Chain::step_count).collect::<Vec<_>>();
    assert_eq!([steps(&turns), steps(&[json!(turns)])], [[2], [2]]);
    assert_eq!([steps(&[json!(turns), json!(turns)]), steps(&[json!([turns, turns])])], [[2, 2], [2, 2]]);
    let mut of_two = turns;
    for (place, turn) in of_two.iter_mut().enumerate() {
        turn["chat_id"] = (place / 2).into();
    }
    assert_eq!(offers(&of_two), "steps=content");
}

#[test]
fn texts_that_begin_alike_are_branches_and_no_steps() {
    let branches = ["b", "c", "d"].map(|end| format!("First add all of them up.\n{end}"));
    assert_eq!(read(&[json!({ "question": "Sum?", "thoughts": branches })]).chains().len(), 3);
}

#[test]
fn a_filter_that_fails_on_many_records_gives_no_run() {
    let chains = |filter: &str| {
        let options = ReadOptions { jq: crate::JqFilter::new(filter).ok(), ..ReadOptions::default() };
        let bytes = Value::from(chains_with("x", vec![0; 20].into())).to_string().into();
        read_bytes(Path::new("run"), bytes, &options, &Control::unwatched())
            .map(|run| run.chains().len())
            .ok()
    };
    assert_eq!(chains(r#"if .id < 19 then {steps} else error("x") end"#), Some(19));
    assert_eq!(chains(r#"if .id < 10 then {steps} else error("x") end"#), None);
    assert_eq!(chains(r#"try (if .id < 10 then {steps} else error("x") end)"#), Some(10));
}

#[test]
fn ids_that_leave_many_on_both_sides_unjoined_are_asked_about() {
    let questions = |ids: std::ops::Range<usize>| {
        let scores: Value = ids.map(|id| json!({ "id": id, "scores": [0.5, 0.25, 0.75] })).collect();
        let input = |records: Value| {
            let parsed = crate::parse_bytes(
                Path::new("run"),
                records.to_string().into(),
                &mapping(&[]),
                &Control::unwatched(),
            );
            parsed.unwrap().settle_alone(&mapping(&[])).unwrap()
        };
        let inputs = [chains_with("x", vec!["x"; 20].into()).into(), scores].map(input);
        crate::join(inputs.into(), &mapping(&[]))
            .iter()
            .map(|it| it.run.reading.questions.len())
            .sum::<usize>()
    };
    assert_eq!([0..10, 0..40, 10..30, 50..70].map(questions), [0, 0, 1, 1]);
}

#[test]
fn objects_with_the_same_keys_are_all_chains_unless_one_is_the_reference() {
    let attempt = json!({ "is_correct": true, "solution": "Add them up.\nIt is 6." });
    let record = json!({ "question": "Sum?", "tuned": attempt, "plain": attempt, "with_verifier": attempt, "gold": attempt });
    assert_eq!(read(&[record]).chains().len(), 3);
}

#[test]
fn a_text_that_holds_only_the_ending_of_another_is_asked_about() {
    let rationale =
        "First we add all of them up, one by one.\nThen we halve what came of that.\nIt is six now.";
    assert_eq!(
        offers(&[json!({ "question": "Sum?", "output": "It is six now.", "rationale": rationale })]),
        "steps=output | steps=rationale"
    );
}

#[test]
fn what_could_hardly_be_the_chain_or_its_scores_raises_no_question() {
    let (steps, whole) =
        (["Add them up.", "It is six."], "So we sum all that we have.\nAnd that makes six of them.");
    assert_eq!(offers(&[json!({ "model_answer_steps": steps, "model_answer": whole })]), "");
    assert_eq!(
        offers(&[
            json!({ "prompt": "Sum?", "solution": whole, "test": "assert f(1) == 1\nassert f(2) == 3" })
        ]),
        ""
    );
    assert_eq!(offers(&responses_with("executed", json!([18, 0.5, 70, 3]))), "");
    assert!(read(&chains_with("top_p", json!([0.5, 0.5, 0.5]))).reading.unread.is_empty());
}

#[test]
fn a_well_formed_action_is_not_yet_a_correct_step() {
    assert!(offers(&chains_with("valid_action", json!([[true, false, true]]))).ends_with("labels=none"));
    assert_eq!(labels(&read(&chains_with("step_valid", json!([[true, false, true]])))), ["+-+"]);
}

#[test]
fn a_row_whose_score_is_unreadable_keeps_its_step() {
    let row = |(step, score): (usize, Value)| json!({ "id": "a", "step": step, "text": "Add them all up.", "score": score });
    let rows: Vec<Value> =
        [json!("#DIV/0!"), json!(0.5), json!(0.25)].into_iter().enumerate().map(row).collect();
    assert_eq!(read(&rows).chains()[0].tracks[0].scores, [Err(Missing::Failed), Ok(0.5), Ok(0.25)]);
}

#[test]
fn a_flag_that_follows_the_compared_answers_is_the_stated_outcome() {
    let right_answers = |flag: fn(usize) -> bool| {
        let record = |at: usize| {
            let pred = if at < 37 { 6 } else { 7 };
            json!({ "question": format!("Sum {at}?"), "response": "Add them up.\n\nThat is all.", "pred": pred, "answer": 6, "zork": flag(at) })
        };
        let run = read(&(0..40).map(record).collect::<Vec<_>>());
        run.chains().iter().filter(|chain| chain.correct == Some(true)).count()
    };
    assert_eq!(right_answers(|at| at < 38), 38);
    assert_eq!(right_answers(|at| at > 0), 37);
}

#[test]
fn keys_that_differ_from_record_to_record_name_no_scorers() {
    let record = |at: usize| {
        let scores = json!({ format!("${at}"): [0.5, 0.25], format!("{at} cents"): [0.75] });
        json!({ "problem": format!("Sum {at}?"), "pool_scores": scores, "printed": "a table of it\n\nand its size" })
    };
    let records: Vec<Value> = (0..6).map(record).collect();
    assert_eq!(offers(&records), "steps=printed | records=pool_scores steps=none");
    let run = read_with(&records, &mapping(&["records=pool_scores", "steps=none"]));
    assert_eq!((run.chains().len(), run.scorers().len()), (18, 1));
}

#[test]
fn a_counter_that_grows_with_the_chat_is_no_step_of_training() {
    let last_row = |turns_at: fn(usize) -> usize| {
        let row = |at: usize| {
            let (step, reward) = (at % 3 + 1, (at as f64 - 38.5) / -40.0);
            let prompt = vec![json!({ "role": "user", "content": "What comes next?" }); turns_at(step)];
            json!({ "prompt": prompt, "completion": "Look the order up.", "reward": reward, "step": step })
        };
        let run = read(&(0..40).map(row).collect::<Vec<_>>());
        let last = &run.chains()[39];
        (last.fields.get("step").is_some(), last.tracks[0].scores[0])
    };
    assert_eq!(last_row(|step| step * 2), (false, Ok(-0.0125)));
    assert_eq!(last_row(|_| 2), (true, Ok(-0.0125)));
}

#[test]
fn numbered_rows_do_not_repeat_their_prefix() {
    let steps = ["First add them all up.", "Then halve all of it.", "So it comes to six."];
    let row = |at: usize| json!({ "id": "a", "question": "Sum?", "step_index": at, "prefix": steps[..at].join("\n"), "completion": steps[at], "label": true });
    assert_eq!(read(&[0, 1, 2].map(row)).chains()[0].steps, steps);
}

#[test]
fn a_text_that_its_name_sets_aside_is_on_offer_where_no_other_is_plainly_the_chain() {
    let record = |score: f64| json!({ "mood": "Rather gloomy", "new_review": "The soup was hot and the bread was fresh.", "score": score });
    assert!(offers(&[0.5, 0.25].map(record)).ends_with("steps=new_review"));
}

#[test]
fn a_log_of_calls_is_a_trajectory() {
    let call = |city: &str, reward: f64| json!({ "tool_name": "weather", "args": { "city": city }, "observation": "Rain.", "reward": reward });
    let record = json!({ "task": "Where is it dry?", "steps": [call("Oslo", 0.5), call("Rome", 0.25)], "final_answer": "It rains in both of them." });
    let run = read(&[record]);
    let chain = &run.chains()[0];
    assert_eq!((chain.step_count(), chain.tracks[0].scores[1], doubts(&run)), (2, Ok(0.25), String::new()));
    assert!(chain.steps[1].contains("weather") && chain.steps[1].contains("Rome"), "{}", chain.steps[1]);
    assert!(!chain.trajectory.is_empty());
}

#[test]
fn a_last_line_is_not_taken_for_the_chain_while_a_list_of_steps_is_unread() {
    let step = |kind: &str| json!({ "kind": kind, "seconds": 2 });
    let record = json!({ "question": "Sum?", "steps": [step("add"), step("halve")], "final_answer": "All in all it comes to six apples.", "correct": true });
    assert!(doubts(&read(&[record])).contains("or `steps`"));
}

#[test]
fn the_words_of_a_problem_that_is_a_key_make_no_archive() {
    let attempts = json!({ "responses": [{ "content": "First add.\n\nThen halve.", "correctness": true }, { "content": "Guess it.\n\nIt is 7.", "correctness": false }], "answer": 6.5 });
    let key = |at: usize| {
        format!(
            "What is the measure of the angle in cell {at} of the grid, if the objective is to make all of them equal?"
        )
    };
    let run = read(&[(0..4).map(|at| (key(at), attempts.clone())).collect()]);
    assert_eq!((run.chains().len(), run.chains()[0].elite.is_some()), (8, false));
}

#[test]
fn an_action_that_is_an_object_stays_in_its_step() {
    let step = |action: Value| json!({ "thought": "Look at the pods first.", "action": action, "observation": "Two are down." });
    let steps = [
        step(json!({ "tool_name": "pods", "tool_args": { "space": "web" } })),
        step(json!({ "restart": "cart" })),
    ];
    let run = read(&[json!({ "steps": steps, "reward": 1 })]);
    let steps = &run.chains()[0].steps;
    assert!(["pods first", "pods(", "web"].iter().all(|part| steps[0].contains(part)), "{}", steps[0]);
    assert!(steps[1].contains("cart"), "{}", steps[1]);
}

#[test]
fn a_setting_is_not_the_problem() {
    let result =
        |sum: usize| json!({ "output": format!("Add them up.\nIt is {sum}."), "true_false": sum > 1 });
    let results: Value = (0..4).map(|sum| (format!("{sum}7"), result(sum))).collect();
    let run = read(&[json!({ "args": { "prompt_format": "TQ-SA" }, "results": results })]);
    assert_eq!((run.chains().len(), run.chains()[0].problem.is_empty()), (4, true));
}

#[test]
fn lines_that_have_a_number_of_their_own_are_steps_or_are_asked_about() {
    let rows = |name: &str| -> Vec<Value> {
        let row = |at: usize| json!({ "task_id": at / 3, "trajectory_share": 0.5 + 0.125 * (at % 2) as f64, format!("{name}_idx"): at % 3, name: format!("We go on with part {at}."), "score": 0.25 * (at % 3) as f64 });
        (0..6).map(row).collect()
    };
    let run = read(&rows("sentence"));
    assert_eq!((run.chains().len(), run.chains()[1].step_count(), doubts(&run)), (2, 3, String::new()));
    let chunks = read_with(
        &rows("chunk"),
        &ReadOptions { map: vec!["steps=chunk".parse().unwrap()], ..ReadOptions::default() },
    );
    assert!(doubts(&chunks).contains("or the step at `chunk_idx`"), "{}", doubts(&chunks));
    assert_eq!(read(&rows("response")).chains().len(), 6);
}

#[test]
fn a_short_answer_is_not_taken_for_the_chain_while_most_of_the_text_is_unread() {
    let record = |at: usize| {
        json!({
            "question": format!("Who wrote book {at}?"), "answer": format!("The writer number {at}"), "correct": at > 0,
            "prompt": format!("Answer the question, and use the tools where they help.\nThought: I look up book {at}.\nAction: Search[book {at}]\nObservation: Nothing."),
        })
    };
    assert!(doubts(&read(&[0, 1, 2].map(record))).contains("the chain may be in `prompt`"));
}

#[test]
fn outcomes_are_not_taken_from_the_few_chains_whose_answer_was_extracted() {
    let record = |at: usize| {
        json!({
            "question": format!("What is {at} + 1?"), "response": "Add them.\nLet me think", "expected_answer": at + 1,
            "model_answer": (at < 2).then_some(1),
        })
    };
    let run = read(&(0..10).map(record).collect::<Vec<_>>());
    assert_ne!(run.chains().iter().filter_map(|chain| chain.correct).count(), 2);
}

#[test]
fn a_total_under_the_outcomes_does_not_unmake_them() {
    for total in [json!(2), json!(0.67)] {
        let mut records = chains_with("is_correct", json!([1, 0, 1]));
        records.push(json!({ "id": "Total", "is_correct": total }));
        let outcomes: Vec<_> = read(&records).chains().iter().map(|chain| chain.correct).collect();
        assert_eq!(outcomes, [true, false, true].map(Some));
    }
}

#[test]
fn a_text_that_only_its_name_makes_the_chain_is_asked_about() {
    let rationale = |at: usize| json!({ "chain_of_thought": format!("The node {at} restates the problem."), "correctness": "correct" });
    let moves = |at: usize| json!({ "history": vec!["spin"; at + 1], "reward": 0.25 * at as f64 });
    let counts = |at: usize| json!({ "name": at, "values": [30.5 + at as f64, 71.25] });
    for record in [&rationale as &dyn Fn(usize) -> Value, &moves, &counts] {
        let run = read(&[0, 1, 2].map(record));
        assert!(!run.reading.questions.is_empty(), "{}", record(0));
    }
}

#[test]
fn a_list_that_has_most_of_the_text_is_not_passed_over() {
    let event = |at: usize| json!({ "note": format!("At turn {at} the agent read the file, and then tried a fix. ").repeat(9) });
    let record =
        json!({ "question": "Why?", "output": "It is mended.\nAll pass.", "events": [event(1), event(2)] });
    assert!(doubts(&read(&[record])).contains("events"));
}

#[test]
fn the_growing_starts_of_one_chat_are_not_taken_for_rival_chains() {
    let turn = |at: usize| json!({ "role": if at.is_multiple_of(2) { "user" } else { "assistant" }, "content": format!("This is turn {at}.") });
    let starts: Vec<Value> = [2, 4, 6].map(|turns| (0..turns).map(turn).collect()).into();
    assert!(doubts(&read(&[json!({ "train_messages": starts })])).contains("only the start of another"));
}

#[test]
fn the_users_turn_and_a_setting_get_no_role_by_their_words() {
    let record = |at: usize| {
        json!({
            "pred": [{ "role": "user", "content": "Here is an example.\n\nHere is another one.\n\nNow you." }, { "role": "assistant", "content": "Add.\n\nIt is 4." }],
            "question": format!("What is {at} + 2?"), "config": { "use_score": at > 0 },
        })
    };
    let run = read(&[0, 1].map(record));
    assert_eq!(
        (&run.chains()[1].steps[..], run.chains()[1].correct),
        (&["Add.", "It is 4."].map(String::from)[..], None)
    );
}

#[test]
fn what_stands_in_a_list_of_objects_is_asked_about_unless_its_name_tells() {
    let click = |x: f64| json!({ "text": "Click on the button.", "x": x, "y": x / 2.0 });
    let run = read(&[json!({ "question": "Open it.", "steps": [click(0.5), click(0.25)] })]);
    assert!(doubts(&run).contains("`steps.x` could hold scores"), "{}", doubts(&run));

    let step = |p: f64| json!({ "text": "Add them all up.", "p_correct": p });
    let run = read(&[json!({ "question": "Sum?", "steps": [step(0.5), step(0.25)] })]);
    assert_eq!((run.chains()[0].tracks[0].scores[1], doubts(&run)), (Ok(0.25), String::new()));

    let annotations = json!([{ "user": "a", "step_labels": { "0": "Good", "1": "Bad" } }, { "user": "b", "step_labels": { "0": "Bad" } }]);
    let run = read(&[
        json!({ "question": "Sum?", "steps": ["Add them.", "It is 5."], "annotations": annotations }),
    ]);
    assert_eq!(run.reading.questions[0].offers[0].map, ["labels=annotations.0.step_labels"]);
}

#[test]
fn an_attempt_that_gave_no_text_still_counts_as_wrong() {
    let record = |at: usize| json!({ "prompt": format!("Add {at}."), "response": if at < 2 { "" } else { "Add.\nDone." }, "is_solved": at >= 2 });
    let run = read(&(0..30).map(record).collect::<Vec<_>>());
    let wrong = run.chains().iter().filter(|chain| chain.correct == Some(false)).count();
    assert_eq!((run.chains().len(), wrong, run.skipped.len()), (30, 2, 0));
    let mut written = Vec::new();
    crate::chain_file::write(&run, &mut written).unwrap();
    assert_eq!(crate::container_tests::of_bytes(written).unwrap().chains(), run.chains());
}

#[test]
fn neither_a_request_that_worked_nor_a_chains_own_answer_makes_it_right() {
    let asked = |at: usize| json!({ "problem": format!("Add {at}."), "response": (at > 0).then_some("Add.\nDone."), "success": at > 0 });
    assert!(doubts(&read(&(0..9).map(asked).collect::<Vec<_>>())).contains("the request worked"));

    let extracted = |at: usize| json!({ "id": at, "completion": format!("Add.\nThe answer is {at}."), "answer": at.max(1) });
    let run = read(&(0..20).map(extracted).collect::<Vec<_>>());
    assert!(run.chains().iter().all(|chain| chain.correct.is_none()));
}

#[test]
fn labels_on_other_pieces_than_the_steps_are_asked_about() {
    let claim = |label: &str| json!({ "triplet": ["a", "b", "c"], "human_label": label });
    let record = json!({ "question": "Who?", "response": "It was the band.", "claims": [claim("Entailment"), claim("Contradiction")] });
    assert!(doubts(&read(&[record])).contains("`claims.human_label` could hold labels"));
}

#[test]
fn passages_and_a_trainings_log_are_asked_about_and_an_echoed_prompt_is_no_step() {
    let passage = |score: f64| json!({ "text": "The town lies on the river.", "hybrid_score": score });
    let retrieved = |_| json!({ "query": "Where is it?", "answer": "By the river, in the south.", "evidence": [passage(0.75), passage(0.25)] });
    let logged = |at: usize| json!({ "loss": 0.5, "chosen_reward": 0.25 * at as f64, "preference_accuracy": at.min(1) });
    let echoed = |at: usize| {
        let (prompt, solution) =
            (format!("What is {at} and {at}?"), "We add them up.\nThat is all there is to it.");
        json!({ "prompt": prompt, "solution": solution, "full_cot": format!("{prompt}\n{solution}") })
    };
    for record in [&retrieved as &dyn Fn(usize) -> Value, &logged] {
        assert!(!read(&[0, 1, 2].map(record)).reading.questions.is_empty(), "{}", record(0));
    }
    assert_eq!(
        read(&[0, 1, 2].map(echoed)).chains()[0].steps,
        ["We add them up.", "That is all there is to it."]
    );
}

#[test]
fn a_column_for_each_step_and_each_score_is_one_chain_to_a_row() {
    let row = |at: usize| {
        json!({
            "question": "What is the sum?", "correct": at > 0, "step_1": "We add them all up.", "step_2": format!("So the sum is {at}."),
            "step_3": (at == 1).then_some("That is the answer."), "score_1": 0.5, "score_2": 0.25, "score_3": (at == 1).then_some(0.75),
        })
    };
    let run = read(&[0, 1, 2].map(row));
    let found: Vec<_> =
        run.chains().iter().map(|it| (it.steps.len(), it.tracks[0].scores.len(), it.correct)).collect();
    assert_eq!(found, [(2, 2, Some(false)), (3, 3, Some(true)), (2, 2, Some(true))]);
}

#[test]
fn whether_a_pair_was_ranked_rightly_is_no_chains_outcome() {
    let pair = |at: usize| json!({ "id": at, "chosen_reward": 0.125 * at as f64, "reject_reward": 0.3 + 0.001 * at as f64, "is_correct": at > 2 });
    assert!(doubts(&read(&(0..8).map(pair).collect::<Vec<_>>())).contains("only says which of"));
}

#[test]
fn a_prefix_is_cut_where_its_steps_number_themselves_and_its_placeholder_is_no_step() {
    let first = "Step 1: Add them all up.\n2 + 10 = 12";
    let prefixes = ["(no previous steps)", first, &format!("{first}\nStep 2: Halve it.\n12 / 2 = 6")];
    let rows = prefixes
        .map(|it| json!({ "previous_steps": it, "current_step": "So it comes to six.", "label": true }));
    assert_eq!(labels(&read(&rows)), ["+", ".+", "..+"]);
    let by_lines = ReadOptions { step_separator: Some("\n".to_owned()), ..ReadOptions::default() };
    assert_eq!(labels(&read_with(&rows, &by_lines)), ["+", "..+", "....+"]);
}

#[test]
fn beside_a_next_step_the_outcome_of_its_whole_path_is_no_label() {
    let row = |rating: i64| json!({ "thoughts": ["First add them all up."], "next_thought": "Then halve all of it.", "rating": rating, "path_correct": rating < 0 });
    let run = read(&[1, -1].map(row));
    assert_eq!(labels(&run), [".+", ".-"]);
    assert!(run.chains().iter().map(|chain| chain.correct).eq([Some(false), Some(true)]));
}

#[test]
fn unlike_objects_of_a_record_are_no_collection_however_many_records_there_are() {
    let record = |at: usize| json!({ "doc": { "question": format!("What is half of {at}?") }, "check": { "correct": at > 3 }, "model": { "response": "First add them all up.\nThen halve it." } });
    for count in [10, 30, 40] {
        let run = read(&(0..count).map(record).collect::<Vec<_>>());
        assert_eq!((run.chains().len(), doubts(&run)), (count, String::new()));
    }
}

#[test]
fn the_times_and_ids_of_events_are_not_offered_as_steps() {
    let event = |at: usize| json!({ "stamp": format!("2026-01-01T00:00:0{at}"), "remark": "Look the order up once more." });
    let offered = offers(&[
        json!({ "log": [event(1), event(2)], "text": "The soup was hot and the bread was fresh." }),
    ]);
    assert!(offered.contains("remark") && !offered.contains("stamp"), "{offered}");
}

#[test]
fn the_marks_that_a_question_is_worth_are_asked_about() {
    let marked = |given: fn(usize) -> usize| {
        let record = |at| json!({ "question": "Why?", "response": "It is so.", "score": 10 + at % 2, "teacher_score": given(at) });
        doubts(&read(&(0..24).map(record).collect::<Vec<_>>()))
    };
    assert!(marked(|at| at % 11).contains("`score` is never below `teacher_score`"));
    assert!(!marked(|at| at % 13).contains("never below"));
}

#[test]
fn a_record_that_is_quoted_in_a_judges_log_holds_the_chain() {
    let quoted =
        json!({ "problem": "What is 2 + 3?", "model_generation": "We add them.\n\nIt is 5." }).to_string();
    let run = read(&[json!({ "original_json": quoted, "gen": "## Final answer\n5\n\n## Judgement\nTRUE" })]);
    assert_eq!((&*run.chains()[0].problem, &*run.chains()[0].steps[1]), ("What is 2 + 3?", "It is 5."));
}

#[test]
fn texts_that_each_open_with_the_same_instruction_are_chains() {
    let problem = "A baker fills 4 trays with 6 buns each, and sells them all. How many buns does she sell?";
    let reply = |own: &str| format!("<s>[INST] {problem} [/INST] {own}\n\nThat makes 24.");
    let run = read(&[json!({ "prediction": [reply("Multiply."), reply("Add them up.")] })]);
    let seen: Vec<_> = run.chains().iter().map(|it| (&*it.problem, &*it.steps[0], it.steps.len())).collect();
    assert_eq!(seen, [(problem, "Multiply.", 2), (problem, "Add them up.", 2)]);
}

#[test]
fn labels_of_sections_are_not_those_of_steps_that_stop_at_an_error() {
    let step = |sign: &str| json!({ "Step": "We go on with the plan as before.", "Step_score": sign });
    let section = |sign: &str| json!({ "Part_score": sign, "Steps": [step("+"), step(sign)] });
    let note = |at: usize| json!({ "question": "Why?", "Parts": [section("+"), section(if at.is_multiple_of(3) { "-" } else { "+" })] });
    let run = read(&(0..12).map(note).collect::<Vec<_>>());
    assert_eq!((&labels(&run)[..2], run.skipped.len()), (&["+++-", "++++"].map(str::to_owned)[..], 0));
}

#[test]
fn an_outcome_that_is_named_after_the_writer_is_no_verdict() {
    let record = |is_right: bool| json!({ "query": "Why?", "llm_response": "It is so.\nThat is why.", "llm_correct": is_right });
    let run = read(&[true, false].map(record));
    assert_eq!((run.chains()[1].correct, doubts(&run)), (Some(false), String::new()));
}

#[test]
fn steps_that_a_reading_of_vague_texts_leaves_out_are_asked_about() {
    let text = |own: &str| json!({ "text": format!("We {own} the two numbers.\n\nIt is 5."), "value": 0.75 });
    let steps = json!({ "1": "We start from the larger number.", "2": "Then we count on from there." });
    let record = json!({ "question": "What is 2 + 3?", "trace": {
        "0": { "ost_step": steps, "direct_answer": text("add") },
        "1": { "ost_step": {}, "subanswer": text("sum") },
        "2": { "ost_step": {}, "subanswer": text("join") },
    } });
    assert!(doubts(&read(&[record.clone(), record])).contains("or `ost_step`"));
}
