//! Against PyTorch, whose figures `scripts/lora_fixtures.py` makes, and against the ordinary scorer.

use std::fs;
use std::path::{Path, PathBuf};

use candle_core::{Device, Tensor};
use prmscope_core::chain::{ChainText, Family, Precision};
use prmscope_core::control::Control;
use serde_json::Value;
use tempfile::TempDir;

use super::*;
use crate::examples::{copy_of_checkpoint, rewrite};
use crate::head::{self, Backbone, Head, Logistic};
use crate::readout::network::{Layer, NUMBERS, Network, SCALARS};
use crate::{LocalScorer, ModelOptions};

type Text = (String, Vec<String>);

fn fixture(name: &str) -> PathBuf {
    prmscope_core::testing::fixture(name)
}

fn options(folder: &Path, family: Option<Family>) -> ModelOptions {
    let model = folder.to_str().unwrap().to_owned();
    ModelOptions { model, family, precision: Precision::Exact, ..ModelOptions::default() }
}

/// Numbers without a pattern that Python can make too.
fn wave(count: usize, size: f64) -> Vec<f32> {
    (0..count).map(|index| (size * ((index * index % 1009) as f64).sin()) as f32).collect()
}

struct Bench {
    head: Head,
    tuner: Tuner,
    adapters: Vec<f32>,
    tree: Tree,
    /// Of each text's steps.
    places: Vec<Vec<usize>>,
    below: Vec<f32>,
}

impl Bench {
    fn new(options: &ModelOptions, scorer: &LocalScorer, head: Head, layers: usize, texts: &[Text]) -> Self {
        let control = Control::unwatched();
        let tuner = Tuner::open(scorer, &head, AdapterShape { layers, rank: 2, alpha: 3 }, options, &control)
            .unwrap();
        let mut tree = Tree::default();
        let add =
            |(problem, steps): &Text| tree.add(&tuner.encode(ChainText::new(problem, steps), 512).unwrap());
        let places = texts.iter().map(add).collect();
        let (adapters, below) =
            (wave(tuner.fresh_adapters(|| 0.0).len(), 0.2), tuner.states_below(&tree, &control));
        Self { head, tuner, adapters, tree, places, below: below.unwrap() }
    }

    /// Under the checkpoint's own head, with its cut moved.
    fn published(name: &str, layers: usize, shift: f32, texts: &[Text]) -> Self {
        let family = match name {
            "shepherd" => Some(Family::MathShepherd),
            "llama" => Some(Family::Rlhflow),
            "reasonflux" => Some(Family::Reasonflux),
            _ => None,
        };
        let options = options(&fixture("models").join(name), family);
        let scorer = crate::open_backbone(&options, true, &Control::unwatched()).unwrap();
        let mut head = Head::new(
            scorer.backbone().clone(),
            scorer.feature_name(),
            scorer.logistic().clone(),
            Value::Null,
        );
        head.logistic.bias += shift;
        Self::new(&options, &scorer, head, layers, texts)
    }

    fn starter(backbone: &Path, has_network: bool, layers: usize) -> Self {
        let (options, control) = (options(backbone, Some(Family::Starter)), Control::unwatched());
        let scorer = if has_network {
            crate::open_for_network(&options, &control)
        } else {
            crate::open_backbone(&options, false, &control)
        };
        let scorer = scorer.unwrap();
        let layer = |inputs: usize, outputs: usize| Layer {
            weight: Tensor::from_vec(wave(inputs * outputs, 0.5), (inputs, outputs), &Device::Cpu).unwrap(),
            bias: Tensor::from_vec(wave(outputs, 0.3), (1, outputs), &Device::Cpu).unwrap(),
        };
        let network = scorer.state_width().map(|width| Network {
            states: layer(width, 3),
            first: layer(SCALARS + 3, 8),
            second: layer(8, 8),
            error: layer(8, 1),
            step: layer(16 + NUMBERS, 6),
        });
        let weights = wave(network.as_ref().map_or(NUMBERS, Network::feature_count) + 1, 0.3).split_off(1);
        let head = Head::new(
            scorer.backbone().clone(),
            scorer.feature_name(),
            Logistic { weights, bias: 0.1 },
            Value::Null,
        );
        Self::new(&options, &scorer, head.with_network(network), layers, &branching())
    }

    fn logits(&self, adapters: &[f32]) -> Vec<f32> {
        self.tuner.logits(adapters, &self.tree, &self.below, &Control::unwatched()).unwrap()
    }

    /// Of the sum of the logits, each times the cosine of its number.
    fn gradient(&self) -> Vec<f32> {
        let slopes = |logits: &[f32]| (0..logits.len()).map(|place| (place as f32).cos()).collect();
        self.tuner.gradient(&self.adapters, &self.tree, &self.below, slopes, &Control::unwatched()).unwrap()
    }

    #[track_caller]
    fn assert_saved_folder_scores_alike(&self, name: &str) {
        let (folder, control) = (tempfile::tempdir().unwrap(), Control::unwatched());
        let mut head = self.head.clone();
        head.backbone = Backbone { model: head::OWN_FOLDER.to_owned(), ..head.backbone };
        fs::write(folder.path().join(head::FILE), serde_json::to_vec(&head).unwrap()).unwrap();
        for (file, bytes) in self.tuner.files(&self.adapters, &head).unwrap() {
            fs::write(folder.path().join(file), bytes).unwrap();
        }
        let mut scorer = crate::open(&options(folder.path(), None), &control).unwrap();
        let (logits, unadapted) = (self.logits(&self.adapters), self.logits(&vec![0.0; self.adapters.len()]));
        let effect = largest_difference(&logits, &unadapted);
        assert!(effect > 0.02, "{name}: {effect}");
        for ((problem, steps), places) in branching().iter().zip(&self.places) {
            let scores = scorer.score(ChainText::new(problem, steps), &control).unwrap().scores;
            let theirs: Vec<f32> = scores
                .iter()
                .map(|score| score.unwrap())
                .map(|score| (score / (1.0 - score)).ln() as f32)
                .collect();
            let ours: Vec<f32> = places.iter().map(|&place| logits[place]).collect();
            assert!(largest_difference(&ours, &theirs) < 1e-3, "{name}: {ours:?} {theirs:?}");
        }
    }
}

fn largest_difference(ours: &[f32], theirs: &[f32]) -> f32 {
    assert_eq!(ours.len(), theirs.len());
    assert!(ours.iter().chain(theirs).all(|value| value.is_finite()));
    ours.iter().zip(theirs).map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f32::max)
}

/// They part at a step, within one and at once, and one is a prefix of another.
fn branching() -> Vec<Text> {
    let text = |problem: &str, steps: &[&str]| {
        (problem.to_owned(), steps.iter().map(|&step| step.to_owned()).collect())
    };
    let problem = "A crate holds 6 jars. How many do 4 hold?";
    vec![
        text(problem, &["They hold 4 * 6 = 24 jars.", "24 - 1.5 = 22.5, or 24", "Done"]),
        text(problem, &["They hold 4 * 6 = 25 jars.", "So 25."]),
        text(problem, &["They hold 4 * 6 = 24 jars."]),
        text(problem, &["They hold 4 * 6 = 24 jars.", ""]),
        text("No digits?", &["None."]),
    ]
}

/// The tiny language model with its two layers twice, so that a network reads below, at and above the adapters.
fn deeper_backbone() -> TempDir {
    let folder = copy_of_checkpoint("llama");
    let file = folder.path().join("model.safetensors");
    let mut tensors = candle_core::safetensors::load(&file, &Device::Cpu).unwrap();
    for (name, tensor) in tensors.clone() {
        tensors.insert(name.replace("layers.0", "layers.2").replace("layers.1", "layers.3"), tensor);
    }
    candle_core::safetensors::save(&tensors, &file).unwrap();
    rewrite(&folder.path().join("config.json"), r#""num_hidden_layers": 2"#, r#""num_hidden_layers": 4"#);
    folder
}

#[test]
fn logits_and_gradients_match_pytorch() {
    let mut expected: Value =
        serde_json::from_slice(&fs::read(fixture("models/expected.json")).unwrap()).unwrap();
    let texts: Vec<Text> = serde_json::from_value(expected["chains"].take()).unwrap();
    let theirs = candle_core::safetensors::load(fixture("lora/gradients.safetensors"), &Device::Cpu).unwrap();
    for (name, layers) in [("qwen", 2), ("qwen3", 2), ("shepherd", 2), ("llama", 1), ("skywork", 1)] {
        let bench = Bench::published(name, layers, 0.0, &texts);
        for (part, ours) in [("logits", bench.logits(&bench.adapters)), ("gradient", bench.gradient())] {
            let theirs: Vec<f32> = theirs[&format!("{name} {part}")].to_vec1().unwrap();
            let size = theirs.iter().fold(0.0, |size, value| value.abs().max(size));
            let error = largest_difference(&ours, &theirs) / size;
            assert!(error < 1e-4, "{name} {part}: {error}");
        }
    }
}

#[test]
fn every_published_family_scores_from_its_saved_folder_as_in_training() {
    for name in ["qwen", "reasonflux", "skywork", "shepherd", "llama", "trl", "qwen3", "lora", "versaprm"] {
        Bench::published(name, 1, 0.5, &branching()).assert_saved_folder_scores_alike(name);
    }
}

#[test]
fn both_starter_heads_score_from_their_saved_folders_as_in_training() {
    let backbone = deeper_backbone();
    for (has_network, layers) in [(false, 1), (true, 1), (true, 3), (true, 9)] {
        Bench::starter(backbone.path(), has_network, layers)
            .assert_saved_folder_scores_alike(&format!("{has_network} {layers}"));
    }
}

#[test]
fn the_gradients_of_both_starter_heads_match_finite_differences() {
    const STEP: f32 = 2e-3;
    let backbone = deeper_backbone();
    for has_network in [false, true] {
        let bench = Bench::starter(backbone.path(), has_network, 2);
        let gradient = bench.gradient();
        let size = gradient.len() / 4;
        for (part, slopes) in gradient.chunks_exact(size).enumerate() {
            let length = slopes.iter().map(|slope| slope * slope).sum::<f32>().sqrt();
            let [lower, higher] = [-STEP, STEP].map(|distance| {
                let mut adapters = bench.adapters.clone();
                for (value, slope) in adapters[part * size..].iter_mut().zip(slopes) {
                    *value += distance * slope / length;
                }
                bench
                    .logits(&adapters)
                    .iter()
                    .zip(0u8..)
                    .map(|(logit, place)| logit * f32::from(place).cos())
                    .sum::<f32>()
            });
            let measured = (higher - lower) / (2.0 * STEP);
            assert!((measured / length - 1.0).abs() < 0.02, "{has_network} {part}: {measured} {length}");
        }
    }
}

#[test]
fn a_tree_holds_each_prefix_and_each_step_once() {
    let bench = Bench::published("trl", 1, 0.0, &branching());
    assert_eq!(bench.places, [vec![0, 1, 2], vec![3, 4], vec![0], vec![0, 5], vec![6]]);
    let (problem, steps) = &branching()[1];
    assert_eq!(bench.tree.growth(&bench.tuner.encode(ChainText::new(problem, steps), 512).unwrap()), 0);
}

#[test]
fn a_folder_of_version_1_gives_the_scores_that_peft_gave() {
    let folder = fixture("lora/model-v1");
    let mut scorer = crate::open(&options(&folder, None), &Control::unwatched()).unwrap();
    let expected: Vec<(Text, Vec<f64>)> =
        serde_json::from_slice(&fs::read(fixture("lora/scores.json")).unwrap()).unwrap();
    assert_eq!(expected.len(), 2);
    for ((problem, steps), theirs) in &expected {
        let ours = scorer.score(ChainText::new(problem, steps), &Control::unwatched()).unwrap().scores;
        assert!(
            ours.iter().zip(theirs).all(|(ours, theirs)| (ours.unwrap() - theirs).abs() < 1e-4),
            "{ours:?}"
        );
    }
}
