//! Each downloads a real PRM. Run one with, for example, `cargo test --release golden::qwen -- --ignored`.

use prmscope_core::testing;

use super::*;

fn check(preset: &str, input: &str, published: &[f64], tolerance: f64) {
    let path = testing::real_data("golden/inputs.jsonl");
    let run = prmscope_formats::read(&path, &Default::default(), &Control::unwatched()).unwrap();
    let chain = &run.chains()[run.position(input).unwrap()];
    let mut model = load(&ModelOptions {
        model: preset.to_owned(),
        precision: Precision::Exact,
        ..ModelOptions::default()
    });
    let found = scores(&mut model, &chain.problem, &chain.steps);
    assert!(largest_difference(&found, published) <= tolerance, "{found:?}");
}

#[test]
#[ignore = "downloads 15 GB"]
fn qwen() {
    // Published runs put the second step of A anywhere from 0.154 to 0.190.
    check("qwen-7b", "A", &[1.0, 0.17, 0.9766, 1.0], 0.03);
    check("qwen-7b", "B", &[1.0, 0.01575, 0.99609, 1.0, 0.99609, 0.97266, 1.0], 0.01);
}

#[test]
#[ignore = "downloads 3 GB"]
fn skywork() {
    check("skywork-1.5b", "A", &[0.59220, 0.42012, 0.54988, 0.75923], 0.01);
    check("skywork-1.5b", "B", &[0.93074, 0.51209, 0.60972, 0.51879, 0.57611, 0.78736, 0.88404], 0.01);
}

#[test]
#[ignore = "downloads 15 GB"]
fn math_shepherd() {
    check("math-shepherd", "C", &[0.9955, 0.9958, 0.9983, 0.9957], 0.001);
}

#[test]
#[ignore = "downloads 32 GB"]
fn rlhflow() {
    check("rlhflow-deepseek", "B", &[0.99707, 0.97412, 0.99463, 0.99805, 0.99902, 0.99414, 0.99854], 0.01);
    check("rlhflow-mistral", "B", &[0.83740, 0.87061, 0.94727, 0.97412, 0.98389, 0.98633, 0.99365], 0.01);
}

/// Only verdicts are published, and for the joined form of input rather than the trained one.
#[test]
#[ignore = "downloads 1 GB"]
fn trl() {
    check("trl-0.5b", "D", &[0.75, 0.25, 0.25], 0.25);
}
