use std::path::{Path, PathBuf};

use prmscope_core::control::Control;
use prmscope_core::testing::fixture;
use serde_json::{Value, json};

use super::*;

fn lines(tracks: &[Vec<f64>], more: &Value) -> String {
    let record = |(number, scores): (usize, &Vec<f64>)| {
        let steps: Vec<String> =
            (0..scores.len()).map(|step| format!("Step {step} of {number}: {scores:?}")).collect();
        let mut record = json!({ "problem": format!("Sum {number}?"), "steps": steps, "scores": scores });
        record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        format!("{record}\n")
    };
    tracks.iter().enumerate().map(record).collect()
}

fn read_text(text: String, options: &ReadOptions) -> Run {
    crate::read_bytes(Path::new("run.jsonl"), text.into(), options, &Control::unwatched()).unwrap()
}

fn read(tracks: &[Vec<f64>]) -> Run {
    read_text(lines(tracks, &json!({})), &ReadOptions::default())
}

/// Twenty chains of two steps, whose scores go evenly from `low` to `high`.
fn spread(low: f64, high: f64) -> Vec<Vec<f64>> {
    let at = |place: u8| low + (high - low) * f64::from(place) / 39.0;
    (0..20).map(|chain| vec![at(chain), at(39 - chain)]).collect()
}

fn scores(run: &Run) -> Vec<Score> {
    run.chains().iter().flat_map(|chain| chain.tracks[0].scores.clone()).collect()
}

fn offers(run: &Run) -> Vec<String> {
    run.reading.questions.iter().flat_map(|it| &it.offers).map(|offer| offer.words().join(" ")).collect()
}

fn stating(scale: &str) -> ReadOptions {
    ReadOptions { scales: vec![scale.parse().unwrap()], ..ReadOptions::default() }
}

#[test]
fn one_value_changes_no_other_score_on_any_scale() {
    let stragglers: [(_, &[f64]); 4] = [
        (spread(0.01, 0.99), &[-999.0, -100.0, -1.0, -0.3, 7.5, 9999.0]),
        (spread(-6.0, 5.0), &[-999.0, -100.0, 1e30]),
        (spread(-4.0, -0.01), &[-999.0, 0.5, 1.0]),
        (spread(0.0, 100.0), &[-999.0]),
    ];
    for (tracks, values) in stragglers {
        let clean = scores(&read(&tracks));
        for &value in values {
            let mut tracks = tracks.clone();
            tracks[0][0] = value;
            let run = read(&tracks);
            assert_eq!(scores(&run)[0], Err(Missing::Failed), "{value}");
            assert_eq!(scores(&run)[1..], clean[1..], "{value}");
            assert!(run.notes.concat().contains("1 bad value") && offers(&run).is_empty(), "{:?}", run.notes);
        }
    }
}

#[test]
fn large_round_numbers_are_scores_where_they_are_the_bulk() {
    let ratings = [vec![1200.0, 1850.0], vec![1500.0, 3.0]];
    assert_eq!(scores(&read(&ratings)), [1200.0, 1850.0, 1500.0, 3.0].map(Ok));
    assert_eq!(
        scores(&read(&[vec![-999.0, -999.0, 0.5]])),
        [Err(Missing::Failed), Err(Missing::Failed), Ok(0.5)]
    );
}

#[test]
fn logits_that_seldom_pass_zero_are_not_log_probabilities() {
    let mut tracks = spread(-9.0, -0.5);
    tracks[0] = vec![1.5, 0.3];
    assert_eq!(scores(&read(&tracks))[0], Ok(1.0 / (1.0 + (-1.5f64).exp())));
}

#[test]
fn a_probability_that_misses_its_range_by_rounding_is_kept() {
    assert_eq!(scores(&read(&[vec![1.000_000_1, -1e-9, 0.25]])), [Ok(1.000_000_1), Ok(-1e-9), Ok(0.25)]);
}

#[test]
fn a_scale_that_the_values_leave_open_is_asked_about_until_it_is_stated() {
    let open = [
        (vec![vec![0.2, 0.9, 0.4, -3.0]], &["--scale scores=probability", "--logits", "--raw-scores"][..]),
        (vec![vec![0.25, -1.0]], &["--scale scores=probability", "--raw-scores"]),
        (spread(-0.9, 0.9), &["--logits", "--raw-scores"]),
    ];
    for (tracks, expected) in open {
        assert_eq!(offers(&read(&tracks)), expected);
        for scale in Scale::ALL {
            let run = read_text(lines(&tracks, &json!({})), &stating(&format!("scores={}", scale.name())));
            assert_eq!(run.reading.questions, []);
        }
    }
}

#[test]
fn a_stated_scale_is_about_its_own_scorer() {
    let text =
        json!({ "steps": ["a", "b"], "scores": { "one": [0.25, 1.0], "other": [0.25, 1.0] } }).to_string();
    let run = read_text(text, &stating("other=error-probability"));
    assert_eq!(["one", "other"].map(|scorer| run.chains()[0].score(scorer, 0)), [Ok(0.25), Ok(0.75)]);
    assert!("prm=odds".parse::<StatedScale>().unwrap_err().to_string().contains("log-probability"));
}

#[test]
fn a_score_named_as_the_chance_of_an_error_is_turned_round() {
    let run = read_text(
        json!({ "steps": ["a", "b"], "error_probs": [0.25, 1] }).to_string(),
        &ReadOptions::default(),
    );
    assert_eq!(scores(&run), [Ok(0.75), Ok(0.0)]);
}

fn case(name: &str) -> Run {
    crate::read(&fixture(&format!("cases/misread/{name}")), &ReadOptions::default(), &Control::unwatched())
        .unwrap()
}

#[test]
fn minus_one_is_the_lowest_score_only_where_the_file_shows_it() {
    let run = case("minus-one-is-a-rejection.jsonl");
    assert_eq!(run.chains()[1].track("reward").unwrap().scores, [Ok(-1.0)]);
    assert!(run.notes.concat().contains("`prediction` is against"), "{:?}", run.notes);

    let failed = read(&[vec![0.9, 0.2], vec![-1.0, -1.0]]);
    assert_eq!((scores(&failed)[3], offers(&failed).len()), (Err(Missing::Failed), 0));
    let tracks = [vec![0.9, -1.0], vec![0.7, -1.0]];
    let labelled =
        |labels: Value| read_text(lines(&tracks, &json!({ "labels": labels })), &ReadOptions::default());
    assert_eq!(scores(&labelled(json!([true, false])))[1], Ok(-1.0));
    assert_eq!(scores(&labelled(json!([true, true])))[1], Err(Missing::Failed));
}

#[test]
fn a_chain_of_zeros_is_a_failed_request_unless_the_scorer_gives_zeros_anyway() {
    let run = case("zeros-for-a-failed-request.jsonl");
    assert_eq!(run.chains()[2].tracks[0].scores, [Err(Missing::Failed); 3]);
    assert!(run.notes.concat().contains("failed request"));

    for sound in [vec![0.875, 0.5], vec![0.93, 0.0], vec![1.0, 1.0]] {
        assert_eq!(scores(&read(&[vec![0.0, 0.0], sound]))[0], Ok(0.0));
    }
    let own = "{\"prmscope\": 1}\n".to_owned() + &lines(&[vec![0.0, 0.0], vec![0.93, 0.2]], &json!({}));
    let run = read_text(own, &ReadOptions::default());
    assert_eq!(scores(&run)[0], Ok(0.0));
    assert!(run.reading.doubts[0].contains("failed request"));
}

#[test]
fn squeezed_and_one_sided_scores_are_said_to_look_broken() {
    let doubts = |tracks: &[Vec<f64>], more: Value, options: ReadOptions| {
        let run = read_text(lines(tracks, &more), &options);
        assert_eq!(run.reading.questions, []);
        run.reading.doubts.concat()
    };
    let plainly = |tracks: &[Vec<f64>]| doubts(tracks, json!({}), ReadOptions::default());
    assert!(plainly(&spread(0.269, 0.731)).contains("second softmax"));
    assert!(plainly(&spread(0.8, 0.99)).contains("accepts everything"));
    assert!(plainly(&spread(0.01, 0.2)).contains("rejects everything"));
    assert_eq!(plainly(&spread(0.1, 0.9)), "");
    assert!(doubts(&spread(0.1, 0.9), json!({}), stating("logit")).contains("probabilities already"));

    let high = spread(0.8, 0.99);
    assert_eq!(doubts(&high, json!({}), ReadOptions { cut: Some(0.9), ..ReadOptions::default() }), "");
    assert_eq!(doubts(&high, json!({ "labels": [true, true] }), ReadOptions::default()), "");
}

/// The folder's run, and each file's alone.
fn together_and_alone(files: &[String]) -> (Run, Vec<Run>) {
    let (folder, options, control) =
        (tempfile::tempdir().unwrap(), ReadOptions::default(), Control::unwatched());
    let paths: Vec<PathBuf> =
        (0..files.len()).map(|number| folder.path().join(format!("{number}.jsonl"))).collect();
    for (path, text) in paths.iter().zip(files) {
        std::fs::write(path, text).unwrap();
    }
    let together = crate::read_folder(folder.path(), &paths, &options, &control).unwrap().into_run().unwrap();
    (together, paths.iter().map(|path| crate::read(path, &options, &control).unwrap()).collect())
}

#[test]
fn a_file_has_the_same_scores_alone_and_in_a_folder() {
    let rollout = |step: u8, reward: f64| {
        json!({ "prompt": "Sum?", "response": "Add.\n\n7", "reward": reward, "step": step }).to_string()
            + "\n"
    };
    let folders = [
        [spread(0.01, 0.99), spread(-6.0, 5.0)].map(|tracks| lines(&tracks, &json!({}))),
        [1, 2].map(|step| rollout(step, -3.0) + &rollout(step, 6.0)),
    ];
    for files in folders {
        let (together, alone) = together_and_alone(&files);
        assert_eq!(scores(&together), alone.iter().flat_map(scores).collect::<Vec<_>>());
        assert_eq!(together.reading.questions, []);
    }
}

#[test]
fn shards_that_show_different_scales_are_asked_about() {
    let files = [vec![-2.0, 3.0], vec![-2.0, -3.0]].map(|track| lines(&[track], &json!({})));
    assert_eq!(offers(&together_and_alone(&files).0), ["--scale scores=logit", "--scale scores=raw"]);
}
