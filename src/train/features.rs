//! The backbone's features for each example, kept on disk so that a second fit needs no model time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::data::Data;
use crate::chain::{ChainText, TextHash};
use crate::control::Control;
use crate::prm::LocalScorer;

pub type Features = HashMap<TextHash, Vec<f32>>;

/// Examples past the model's context get none.
pub fn gather(
    data: &Data,
    model: &mut LocalScorer,
    cache: Option<&Path>,
    control: &Control,
) -> Result<Features> {
    let width = model.logistic().weights.len();
    let path = cache.map(|folder| folder.join(format!("features-{}.bin", model.feature_key())));
    let opened = path
        .as_deref()
        .map(|path| open(path, width).with_context(|| format!("the feature cache {}", path.display())));
    let (mut file, mut features) =
        opened.transpose()?.map_or((None, Features::new()), |(file, known)| (Some(file), known));

    let texts = data.texts.iter().map(|(problem, steps)| ChainText { problem, steps });
    let mut missing: Vec<ChainText<'_>> =
        texts.filter(|text| text.step_hashes().iter().any(|hash| !features.contains_key(hash))).collect();
    // In this order every shared prefix is computed once.
    missing.sort();
    for (done, &text) in missing.iter().enumerate() {
        control.items("reading features", done, missing.len());
        let mut records = Vec::new();
        for (hash, step) in text.step_hashes().into_iter().zip(model.features(text, control)?.0) {
            features.entry(hash).or_insert_with(|| {
                records.extend(hash.into_iter().chain(step.iter().flat_map(|value| value.to_le_bytes())));
                step
            });
        }
        file.as_mut()
            .map(|file| file.write_all(&records))
            .transpose()
            .context("cannot write the feature cache")?;
    }
    Ok(features)
}

/// A record is a step's hash and its features. One that an interruption cut short is dropped.
fn open(path: &Path, width: usize) -> Result<(File, Features)> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let size = size_of::<TextHash>() + 4 * width;
    if bytes.len() % size != 0 {
        file.set_len((bytes.len() / size * size) as u64)?;
    }
    let records = bytes.chunks_exact(size).filter_map(|record| record.split_first_chunk());
    let features = records.map(|(hash, values)| {
        (*hash, values.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
    });
    Ok((file, features.collect()))
}
