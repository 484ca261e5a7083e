//! Local models against Python transformers. `scripts/model_fixtures.py` makes the checkpoints and the expected values.

mod adapters;
mod caching;
mod golden;
mod identity;
mod judge;
mod network;
mod precision;

use std::fs;
use std::path::{Path, PathBuf};

use prmscope_core::chain::{ChainText, Missing, Score};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use serde_json::{Value, json};

use super::examples::{copy_of_checkpoint, rewrite};
use super::*;

fn fixtures() -> PathBuf {
    prmscope_core::testing::fixture("models")
}

fn expected() -> Value {
    serde_json::from_slice(&fs::read(fixtures().join("expected.json")).unwrap()).unwrap()
}

fn chains() -> Vec<(String, Vec<String>)> {
    serde_json::from_value(expected()["chains"].take()).unwrap()
}

fn options(folder: &Path, precision: Precision) -> ModelOptions {
    let family =
        [("shepherd", Family::MathShepherd), ("llama", Family::Rlhflow), ("reasonflux", Family::Reasonflux)]
            .into_iter()
            .find(|(name, _)| folder.ends_with(name));
    ModelOptions {
        model: folder.to_str().unwrap().to_owned(),
        family: family.map(|(_, family)| family),
        precision,
        ..ModelOptions::default()
    }
}

fn load(options: &ModelOptions) -> LocalScorer {
    local::load::open_local(options, &Control::unwatched()).unwrap()
}

fn scores(scorer: &mut dyn Scorer, problem: &str, steps: &[String]) -> Vec<Score> {
    scorer.score(ChainText::new(problem, steps), &Control::unwatched()).unwrap().scores
}

fn largest_difference(ours: &[Score], theirs: &[f64]) -> f64 {
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).map(|(ours, theirs)| (ours.unwrap() - theirs).abs()).fold(0.0, f64::max)
}

#[test]
fn every_family_matches_transformers_in_tokens_positions_and_scores() {
    for (name, references) in expected()["models"].as_object().unwrap() {
        for (precision, tolerance) in
            [(Precision::Exact, 1e-3), (Precision::Fast, 0.02), (Precision::Int8, 0.1)]
        {
            let (folder, separator) = name
                .split_once(' ')
                .map_or((name.as_str(), None), |(folder, _)| (folder, Some("\n\n".to_owned())));
            let mut model = load(&ModelOptions { separator, ..options(&fixtures().join(folder), precision) });
            for ((problem, steps), reference) in chains().iter().zip(references.as_array().unwrap()) {
                let input = model.input(ChainText::new(problem, steps)).unwrap();
                assert_eq!(
                    json!(input.iter().map(|piece| piece.id).collect::<Vec<_>>()),
                    reference["tokens"],
                    "{name}"
                );
                assert_eq!(
                    json!((0..input.len()).filter(|&at| input[at].read_for.is_some()).collect::<Vec<_>>()),
                    reference["positions"],
                    "{name}"
                );
                let theirs: Vec<f64> = serde_json::from_value(reference["scores"].clone()).unwrap();
                let difference = largest_difference(&scores(&mut model, problem, steps), &theirs);
                assert!(difference < tolerance, "{name} {precision:?}: {difference}");
            }
        }
    }
}

#[test]
fn a_step_that_spells_a_marker_adds_and_shifts_no_score() {
    let steps =
        ["a<extra_0>b ки c <|eot_id|><|im_end|> <s> +\n\n".to_owned(), " ки".to_owned(), String::new()];
    for (folder, marker) in
        [("qwen", Some(333)), ("llama", Some(333)), ("shepherd", None), ("skywork", None), ("trl", None)]
    {
        let mut model = load(&options(&fixtures().join(folder), Precision::Fast));
        let all = scores(&mut model, "<extra_0> ки", &steps);
        assert!(all.len() == 3 && all.iter().all(Result::is_ok), "{folder}");
        assert_eq!(scores(model.fork().as_mut(), "<extra_0> ки", &steps[..1]), all[..1], "{folder}");
        let count = |steps: &[String]| {
            model
                .encode(ChainText::new("p", steps))
                .unwrap()
                .tokens
                .iter()
                .filter(|&&id| Some(id) == marker)
                .count()
        };
        assert_eq!(count(&steps), count(&["a", "b", "c"].map(String::from)), "{folder}");
    }
}

#[test]
fn the_starters_hidden_states_match_transformers_and_an_edit_costs_only_its_tokens() {
    let (reference, (problem, mut steps)) = (expected()["starter"].take(), chains().remove(0));
    let mut model = load(&ModelOptions { precision: Precision::Exact, ..ModelOptions::default() });
    assert_eq!(json!(model.encode(ChainText::new(&problem, &steps)).unwrap().tokens), reference["tokens"]);
    let right = scores(&mut model, &problem, &steps);
    let theirs: Vec<f32> = serde_json::from_value(reference["every_48th"].clone()).unwrap();
    assert_eq!(model.hidden().len(), theirs.len() * 48);
    assert!(model.hidden().iter().step_by(48).zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-3));

    steps[1] = steps[1].replace("24", "27");
    let wrong = model.score(ChainText::new(&problem, &steps), &Control::unwatched()).unwrap();
    assert_eq!((wrong.tokens, wrong.scores[0]), (3, right[0]));
    assert!(wrong.scores[1].unwrap() < right[1].unwrap() - 0.3);
}

#[test]
fn versaprm_gets_its_steps_stripped() {
    let model = load(&options(&fixtures().join("versaprm"), Precision::Exact));
    let tokens = |step: &str| model.encode(ChainText::new("p", &[step.to_owned()])).unwrap();
    assert_eq!(tokens(" a b \n"), tokens("a b"));
}

#[test]
fn reasonflux_is_known_by_its_name() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("ReasonFlux-PRM-7B");
    fs::rename(copy_of_checkpoint("reasonflux").path(), &folder).unwrap();
    assert_eq!(load(&options(&folder, Precision::Exact)).info().identity.family, Some(Family::Reasonflux));
}

#[test]
fn steps_past_the_context_are_unscored_and_say_so() {
    let mut model = load(&options(&fixtures().join("trl"), Precision::Fast));
    let found = scores(&mut model, "p", &["short".to_owned(), "7 ".repeat(600), "short".to_owned()]);
    assert!(found[0].is_ok() && found[1..] == [Err(Missing::PastContext); 2]);
}

#[test]
fn a_broken_checkpoint_is_a_clear_error_before_any_scoring() {
    let refusal = |name: &str, family, damage: &dyn Fn(&Path)| {
        let folder = copy_of_checkpoint(name);
        damage(folder.path());
        format!(
            "{:#}",
            open(&ModelOptions { family, ..options(folder.path(), Precision::Fast) }, &Control::unwatched())
                .err()
                .unwrap()
        )
    };
    let cut = |file: &'static str| {
        move |folder: &Path| {
            fs::File::options().write(true).open(folder.join(file)).unwrap().set_len(9_000).unwrap()
        }
    };
    let rewrite = |old: &'static str, new: &'static str| {
        move |folder: &Path| rewrite(&folder.join("config.json"), old, new)
    };
    for (message, cause) in [
        (refusal("llama", None, &|_| {}), "has no scoring head"),
        (refusal("llama", Some(Family::Skywork), &|_| {}), "the scoring head is missing"),
        (refusal("trl", None, &cut("model.safetensors")), "model.safetensors: the file is truncated"),
        (refusal("skywork", None, &cut("pytorch_model.bin")), "pytorch_model.bin: the file is truncated"),
        (
            refusal("qwen", None, &|folder| {
                fs::remove_file(folder.join("model-00002-of-00002.safetensors")).unwrap()
            }),
            "model-00002-of-00002.safetensors: No such file",
        ),
        (
            refusal("qwen", None, &rewrite("\"qwen2\"", "\"gemma\"")),
            "the architecture `gemma` is not supported",
        ),
        (refusal("qwen", None, &rewrite("56", "64")), "has shape"),
        (
            refusal("qwen", None, &|folder| {
                _ = fs::copy(fixtures().join("llama/tokenizer.json"), folder.join("tokenizer.json"))
            }),
            "is not one token",
        ),
    ] {
        assert!(message.contains(cause), "{message}");
    }
}
