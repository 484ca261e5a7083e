//! What a GPU does differently, as far as a CPU can run it.

use candle_core::{DType, Device};
use prmscope_core::control::Control;

use super::layers::{Span, load_with};
use super::plain::Plain;
use crate::checkpoint::config::Config;
use crate::checkpoint::tensors::Checkpoint;

/// In f16, since candle multiplies bf16 only on a GPU.
#[test]
fn products_in_the_stored_type_are_close_to_f32() {
    let original = prmscope_core::testing::fixture("models/qwen3");
    let mut tensors =
        candle_core::safetensors::load(original.join("model.safetensors"), &Device::Cpu).unwrap();
    for tensor in tensors.values_mut() {
        *tensor = tensor.to_dtype(DType::F16).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("model.safetensors");
    candle_core::safetensors::save(&tensors, &file).unwrap();
    let checkpoint = Checkpoint::open(&[file]).unwrap();
    let config = Config::parse(&std::fs::read_to_string(original.join("config.json")).unwrap()).unwrap();
    let [wide, narrow] = [false, true].map(|keeps_type| {
        let (control, pool) =
            (Control::unwatched(), rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
        let decoder =
            load_with(Plain { device: Device::Cpu, keeps_type }, &checkpoint, &config, pool, &control);
        let spans = [Span { start: 0, tokens: &[5, 6, 7, 8, 9] }, Span { start: 0, tokens: &[10, 11] }];
        decoder.unwrap().start_with(&[config.windows.len()]).write(&spans, None, &control).unwrap()
    });
    let largest = wide.iter().zip(&narrow).map(|(wide, narrow)| (wide - narrow).abs()).fold(0.0, f32::max);
    assert!(largest > 0.0 && largest < 0.05, "{largest}");
}

#[test]
fn each_output_layer_is_the_same_alone_and_beside_others() {
    let folder = prmscope_core::testing::fixture("models/qwen3");
    let checkpoint = Checkpoint::open(&[folder.join("model.safetensors")]).unwrap();
    let config = Config::parse(&std::fs::read_to_string(folder.join("config.json")).unwrap()).unwrap();
    let (control, pool) = (Control::unwatched(), rayon::ThreadPoolBuilder::new().build().unwrap());
    let engine = Plain { device: Device::Cpu, keeps_type: false };
    let decoder = load_with(engine, &checkpoint, &config, pool, &control).unwrap();
    let spans = [Span { start: 0, tokens: &[5, 6, 7] }];
    let read = |output_layers: &[usize]| decoder.start_with(output_layers).write(&spans, None, &control);
    let together = read(&[0, 1, 2]).unwrap();
    for layers in 0..3 {
        let own: Vec<&[f32]> = together.chunks(config.hidden).skip(layers).step_by(3).collect();
        assert_eq!(read(&[layers]).unwrap(), own.concat());
    }
    assert!(read(&[3]).is_err());
}
