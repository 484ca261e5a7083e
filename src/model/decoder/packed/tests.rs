use std::collections::HashMap;
use std::fs;
use std::time::{Duration, SystemTime};

use candle_core::Device;
use rand::{Rng, SeedableRng};

use super::*;
use crate::checkpoint::tensors::Checkpoint;
use crate::decoder::engine::Norm;
use crate::decoder::plain::Plain;

/// `rows` through a layer with the given parts, each a matrix and a bias.
fn project<E: Engine>(
    engine: E,
    rows: &Tensor,
    parts: &[[Tensor; 2]],
    norm: Option<Norm>,
    is_gated: bool,
) -> Vec<f32> {
    let (mut tensors, mut names) = (HashMap::new(), Vec::new());
    for (index, [weight, bias]) in parts.iter().enumerate() {
        tensors.insert(format!("{index}.weight"), weight.clone());
        tensors.insert(format!("{index}.bias"), bias.clone());
        names.push((index.to_string(), bias.elem_count()));
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("model.safetensors");
    candle_core::safetensors::save(&tensors, &file).unwrap();
    let checkpoint = &Checkpoint::open(&[file]).unwrap();
    let linear = engine
        .linear(LinearSpec { checkpoint, norm, inputs: rows.dims()[1], parts: names, is_gated, kept: None })
        .unwrap();
    engine.floats(&engine.project(&engine.rows(rows.clone()).unwrap(), &linear).unwrap()).unwrap()
}

fn packed(bits: Bits) -> Packed {
    Packed { bits, store: Store::default() }
}

fn matrix(values: Vec<f32>, width: usize) -> Tensor {
    Tensor::from_vec(values, ((), width), &Device::Cpu).unwrap()
}

#[test]
fn any_shape_on_any_number_of_threads_is_close_to_the_plain_product() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut draw = |count| (0..count).map(|_| random.random_range(-1.0..1.0)).collect::<Vec<f32>>();
    for (count, inputs, outputs) in [(1, 9, 5), (4, 33, 17), (8, 64, 64), (23, 576, 200), (49, 130, 97)] {
        for is_gated in [false, true] {
            let rows = matrix(draw(count * inputs), inputs);
            let parts = [(); 2].map(|()| {
                [matrix(draw(outputs * inputs), inputs), Tensor::new(draw(outputs), &Device::Cpu).unwrap()]
            });
            let norm = is_gated.then(|| Norm { weights: draw(inputs), epsilon: 0.1 });
            let plain = project(
                Plain { device: Device::Cpu, keeps_type: false },
                &rows,
                &parts,
                norm.clone(),
                is_gated,
            );
            for (bits, tolerance) in [(Bits::Sixteen, 0.001), (Bits::Eight, 0.03)] {
                let [alone, shared] = [1, 3].map(|threads| {
                    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                    pool.install(|| project(packed(bits), &rows, &parts, norm.clone(), is_gated))
                });
                assert_eq!((&alone, alone.len()), (&shared, plain.len()));
                let error: f32 = alone.iter().zip(&plain).map(|(ours, plain)| (ours - plain).powi(2)).sum();
                let error = (error / plain.iter().map(|plain| plain * plain).sum::<f32>()).sqrt();
                assert!(error < tolerance, "{count} × {inputs} × {outputs} {bits:?}: {error}");
            }
        }
    }
}

#[test]
fn parallel_rows_do_not_overflow_and_a_nan_survives() {
    for bits in [Bits::Sixteen, Bits::Eight] {
        let dot = |left: &[f32], right: &[f32]| {
            let part = [matrix(right.to_vec(), right.len()), Tensor::new(&[0.0f32], &Device::Cpu).unwrap()];
            project(packed(bits), &matrix(left.to_vec(), left.len()), &[part], None, false)[0]
        };
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let signs: Vec<f32> = (0..20_000).map(|_| if random.random() { 1.0 } else { -1.0 }).collect();
        for row in [vec![1.0; 20_000], signs] {
            assert!((dot(&row, &row) / 20_000.0 - 1.0).abs() < 0.02, "{bits:?}");
        }
        assert_eq!([dot(&[0.0, 0.0], &[1.0, 1.0]), dot(&[1.0, 1.0], &[0.0, 0.0])], [0.0; 2]);
        assert!(dot(&[1.0, f32::NAN], &[1.0, 1.0]).is_nan());
        assert!(dot(&[1.0, 1.0], &[1.0, f32::NAN]).is_nan());
    }
}

/// Whether the bytes had to be made.
fn is_made(store: &Store) -> bool {
    let mut is_made = false;
    let fill = |bytes: &mut [u8]| {
        is_made = true;
        bytes.fill(7);
        Ok(())
    };
    assert_eq!(store.get("matrix", 100, fill).unwrap()[..100], [7; 100]);
    is_made
}

#[test]
fn stored_weights_are_used_again_unless_they_are_damaged() {
    let cache = tempfile::tempdir().unwrap();
    let open = |key| Store::open(cache.path(), 1000, key, 100);
    assert!(is_made(&open("a")) && !is_made(&open("a")));
    let file = fs::read_dir(cache.path()).unwrap().next().unwrap().unwrap().path().join("matrix");
    let whole = fs::read(&file).unwrap();
    for damaged in [&[], &whole[..50], &[&[8], &whole[1..]].concat()[..]] {
        fs::write(&file, damaged).unwrap();
        assert!(is_made(&open("a")) && !is_made(&open("a")));
    }
    assert!(is_made(&open("b")));
    // A cache that cannot be made, and one that is too small.
    for store in [Store::open(&file, 1000, "a", 100), Store::open(cache.path(), 0, "c", 100)] {
        assert!(is_made(&store) && is_made(&store));
    }
}

#[test]
fn the_model_that_was_used_longest_ago_makes_room() {
    let cache = tempfile::tempdir().unwrap();
    let open = |key| Store::open(cache.path(), 250, key, 100);
    assert!(is_made(&open("a")) && is_made(&open("b")));
    for folder in fs::read_dir(cache.path()).unwrap() {
        let mark = fs::File::options().append(true).open(folder.unwrap().path().join("last-used")).unwrap();
        mark.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    }
    fs::create_dir(cache.path().join("not ours")).unwrap();
    assert!(!is_made(&open("a")) && is_made(&open("c")));
    assert!(!is_made(&open("a")) && is_made(&open("b")));
    assert!(cache.path().join("not ours").is_dir());
}
