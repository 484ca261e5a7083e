//! Reduced precision against f32 on real weights, also with the outlying channels that larger models have.

use std::collections::HashMap;

use candle_core::{DType, Tensor};
use rand::Rng;

use super::*;
use crate::checkpoint::files::Files;
use crate::checkpoint::tensors::floats;
use crate::presets::PRESETS;

const OUTLIERS: [usize; 4] = [3, 17, 40, 62];

/// Scales some entries along one side of a tensor. A power of two changes no digit of a float.
fn scale(tensors: &mut HashMap<String, Tensor>, name: String, side: usize, factor: f32, period: usize) {
    let tensor = tensors.get_mut(&name).unwrap();
    let mut shape = vec![1; tensor.rank()];
    shape[side] = tensor.dims()[side];
    let factors =
        (0..shape[side]).map(|index| if OUTLIERS.contains(&(index % period)) { factor } else { 1.0 });
    let factors = Tensor::from_vec(factors.collect(), shape, tensor.device()).unwrap();
    *tensor = tensor.broadcast_mul(&factors.to_dtype(tensor.dtype()).unwrap()).unwrap();
}

/// The starter's backbone, with channels `factor` times as large going into every product, and the same function.
fn with_outliers(factor: f32) -> tempfile::TempDir {
    let (control, folder) = (Control::unwatched(), tempfile::tempdir().unwrap());
    let files = Files::of(PRESETS[0].repo, Some(PRESETS[0].revision)).unwrap();
    for name in ["config.json", "tokenizer.json"] {
        files.read(name, &control, |bytes| Ok(fs::write(folder.path().join(name), bytes)?)).unwrap();
    }
    let weights = files.weights(None, &control).unwrap();
    let mut tensors = candle_core::safetensors::load(&weights[0], &candle_core::Device::Cpu).unwrap();
    for layer in 0..30 {
        let name = |part: &str| format!("model.layers.{layer}.{part}.weight");
        for (source, readers, period) in [
            (
                "input_layernorm",
                &["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"][..],
                usize::MAX,
            ),
            // Several query heads read each head of values, so these are scaled in every head.
            ("self_attn.v_proj", &["self_attn.o_proj"], 64),
            ("post_attention_layernorm", &["mlp.gate_proj", "mlp.up_proj"], usize::MAX),
            ("mlp.up_proj", &["mlp.down_proj"], usize::MAX),
        ] {
            scale(&mut tensors, name(source), 0, factor, period);
            for reader in readers {
                scale(&mut tensors, name(reader), 1, factor.recip(), period);
            }
        }
    }
    assert_eq!(tensors["model.norm.weight"].dtype(), DType::BF16);
    candle_core::safetensors::save(&tensors, folder.path().join("model.safetensors")).unwrap();
    folder
}

/// For each of some random heads, its logit at each token of a chain.
fn logits(folder: &Path, precision: Precision) -> Vec<Vec<f32>> {
    let options = ModelOptions { family: Some(Family::Starter), ..options(folder, precision) };
    let mut model = open_backbone(&options, false, &Control::unwatched()).unwrap();
    let (problem, steps) = chains().remove(0);
    model.features(ChainText::new(&problem, &steps), &Control::unwatched()).unwrap();
    let device = &candle_core::Device::Cpu;
    let hidden = Tensor::new(model.hidden(), device).unwrap().reshape(((), 576)).unwrap();
    let mut random = prmscope_core::random::random_for(1, "heads");
    let mut draw = || (0..576).map(|_| random.random_range(-1.0..1.0f32)).collect();
    (0..21)
        .map(|_| {
            floats(&hidden.matmul(&Tensor::from_vec(draw(), (576, 1), device).unwrap()).unwrap()).unwrap()
        })
        .collect()
}

/// The mean difference in score, and the median head's largest, where each head's logits have a spread of 3.
fn differences(exact: &[Vec<f32>], reduced: &[Vec<f32>]) -> (f32, f32) {
    let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
    let (mut means, mut largest) = (Vec::new(), Vec::new());
    for (exact, reduced) in exact.iter().zip(reduced) {
        let centre = mean(exact);
        let spread = mean(&exact.iter().map(|logit| (logit - centre).powi(2)).collect::<Vec<_>>()).sqrt();
        let score = |logit: &f32| 1.0 / (1.0 + (3.0 * (centre - logit) / spread).exp());
        let each: Vec<f32> =
            exact.iter().zip(reduced).map(|(left, right)| (score(left) - score(right)).abs()).collect();
        means.push(mean(&each));
        largest.push(each.into_iter().fold(0.0, f32::max));
    }
    largest.sort_by(f32::total_cmp);
    (mean(&means), largest[largest.len() / 2])
}

#[test]
fn real_weights_keep_their_scores_with_channels_256_times_as_large() {
    let (plain, outlying) = (with_outliers(1.0), with_outliers(256.0));
    let exact = logits(plain.path(), Precision::Exact);
    assert!(
        differences(&exact, &logits(outlying.path(), Precision::Exact)).1 < 1e-3,
        "the function has changed"
    );
    for folder in [plain, outlying] {
        let (_, largest) = differences(&exact, &logits(folder.path(), Precision::Fast));
        let (mean, _) = differences(&exact, &logits(folder.path(), Precision::Int8));
        println!("fast: largest {largest}; int8: mean {mean}");
        assert!(largest < 0.02 && mean < 0.04);
    }
}
