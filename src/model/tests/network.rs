//! Heads with a network, on a tiny backbone that the fixture names from the working folder.

use super::*;
use crate::head::Head;

const PROBLEM: &str = "A crate holds 12 jars. How many jars are in 3 crates, if 5 break?";

fn folder() -> PathBuf {
    std::env::set_current_dir(fixtures().join("../../..")).unwrap();
    fixtures().join("../head-v2")
}

fn model() -> LocalScorer {
    load(&options(&folder(), Precision::Exact))
}

fn steps(last: &str) -> Vec<String> {
    vec!["The crates hold 3 * 12 = 36 jars.".to_owned(), last.to_owned()]
}

#[test]
fn a_version_2_head_gives_the_scores_that_it_gave_when_it_was_written() {
    let found = scores(&mut model(), PROBLEM, &steps("So 36 - 5 = 34 jars are left."));
    assert!(largest_difference(&found, &[0.458_67, 0.464_42]) < 1e-4, "{found:?}");
}

#[test]
fn an_edit_costs_only_its_tokens_and_scores_as_a_fresh_or_batched_pass_does() {
    let (mut model, control) = (model(), Control::unwatched());
    let (before, after) = (steps("So 36 - 5 = 31 jars"), steps("So 36 - 5 = 37 jars"));
    let [before, after] = [&before, &after].map(|steps| ChainText::new(PROBLEM, steps));
    let first = model.score(before, &control).unwrap();
    let edited = model.score(after, &control).unwrap();
    let (old, new) = (model.input(before).unwrap(), model.input(after).unwrap());
    let shared = old.iter().zip(&new).take_while(|(old, new)| old.id == new.id).count();
    assert!(edited.tokens == new.len() - shared && edited.tokens <= "7 jars\n".len());
    assert_ne!(edited.scores[1], first.scores[1]);
    let cached: Vec<f64> = edited.scores.iter().map(|score| score.unwrap()).collect();
    assert!(largest_difference(&model.fork().score(after, &control).unwrap().scores, &cached) < 1e-4);
    let together = model.fork().score_many(&[before, after], &control).unwrap();
    assert!(largest_difference(&together[1].scores, &cached) < 1e-4);
}

#[test]
fn blame_covers_each_step_and_adds_up_to_what_its_score_lacks() {
    let (mut model, control) = (model(), Control::unwatched());
    for last in ["So 36 − 5 ≈ 3🫙1 jars.", ""] {
        let steps = steps(last);
        let text = ChainText::new(PROBLEM, &steps);
        let scores = model.score(text, &control).unwrap().scores;
        let blame = model.blame(text, &control).unwrap();
        assert_eq!(blame.len(), 2);
        for ((blame, step), score) in blame.iter().zip(text.steps).zip(scores) {
            assert_eq!(blame.iter().map(|blame| &step[blame.range.clone()]).collect::<String>(), *step);
            assert!(
                (blame.iter().map(|blame| blame.amount).sum::<f64>() + score.unwrap() - 1.0).abs() < 1e-4
            );
        }
    }
}

#[test]
fn a_head_is_written_as_it_was_read_and_a_damaged_one_is_refused() {
    let text = fs::read_to_string(folder().join("head.json")).unwrap();
    let stored: Value = serde_json::from_str(&text).unwrap();
    let head = Head::parse(&text).unwrap();
    assert_eq!(Head::parse(&serde_json::to_string(&head).unwrap()).unwrap(), head);
    assert_ne!(head.fingerprint(), head.clone().with_network(None).fingerprint());

    let refusal = |change: &dyn Fn(&mut Value)| {
        let (mut damaged, folder) = (stored.clone(), tempfile::tempdir().unwrap());
        change(&mut damaged);
        fs::write(folder.path().join("head.json"), damaged.to_string()).unwrap();
        format!("{:#}", open(&options(folder.path(), Precision::Fast), &Control::unwatched()).err().unwrap())
    };
    let digits = stored["network"]["error"]["values"].as_str().unwrap().len();
    assert!(refusal(&|head| head["prmscope_head"] = json!(3)).contains("version 3 is unknown"));
    assert!(
        refusal(&|head| head["network"]["error"]["inputs"] = json!(u64::MAX)).contains("digits of `values`")
    );
    assert!(
        refusal(&|head| head["network"]["error"]["values"] = json!("é".repeat(digits / 2)))
            .contains("finite")
    );
    assert!(
        refusal(&|head| head["network"]["second"] = stored["network"]["step"].clone()).contains("do not fit")
    );
    assert!(refusal(&|head| head["weights"] = json!([1.0])).contains("has 1 weights"));
}
