//! The backbone's features for each example, kept on disk so that a second fit needs no model time.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use half::bf16;
use prmscope_core::chain::{ChainText, TextHash};
use prmscope_core::control::Control;
use prmscope_core::storage::Cache;
use prmscope_core::text::numbers::counted;

use super::data::Data;
use crate::LocalScorer;
use crate::network::Network;

/// What a logistic layer reads of each step.
pub type Features = HashMap<TextHash, Vec<f32>>;

/// What a network reads of each step.
pub struct TokenFeatures {
    pub steps: HashMap<TextHash, Vec<bf16>>,
    pub state_width: usize,
}

/// A number as the cache holds it.
trait Value: Copy {
    fn new(value: f32) -> Self;
    fn get(self) -> f32;
    fn write(self, bytes: &mut Vec<u8>);
    fn read_all(bytes: &[u8]) -> Vec<Self>;
}

impl Value for f32 {
    fn new(value: f32) -> Self {
        value
    }

    fn get(self) -> f32 {
        self
    }

    fn write(self, bytes: &mut Vec<u8>) {
        bytes.extend(self.to_le_bytes());
    }

    fn read_all(bytes: &[u8]) -> Vec<Self> {
        bytes.as_chunks().0.iter().copied().map(Self::from_le_bytes).collect()
    }
}

/// Half the size, since a token has over a thousand.
impl Value for bf16 {
    fn new(value: f32) -> Self {
        Self::from_f32(value)
    }

    fn get(self) -> f32 {
        self.to_f32()
    }

    fn write(self, bytes: &mut Vec<u8>) {
        bytes.extend(self.to_le_bytes());
    }

    fn read_all(bytes: &[u8]) -> Vec<Self> {
        bytes.as_chunks().0.iter().copied().map(Self::from_le_bytes).collect()
    }
}

impl TokenFeatures {
    pub fn through(&self, network: &Network, control: &Control) -> Result<Features> {
        let mut features = Features::new();
        for (hash, step) in &self.steps {
            control.check()?;
            let step: Vec<f32> = step.iter().map(|value| value.get()).collect();
            features.insert(*hash, network.read_step(&step)?.0);
        }
        Ok(features)
    }
}

/// For the last layer of the model's head. Examples past the model's context get none.
pub fn gather(
    data: &Data,
    model: &mut LocalScorer,
    cache: Option<&Path>,
    control: &Control,
) -> Result<Features> {
    match model.network().cloned() {
        Some(network) => gather_tokens(data, model, cache, control)?.through(&network, control),
        None => gather_steps(data, model, cache, control),
    }
}

pub fn gather_tokens(
    data: &Data,
    model: &mut LocalScorer,
    cache: Option<&Path>,
    control: &Control,
) -> Result<TokenFeatures> {
    let state_width = model.state_width().context("the model was not opened for a network")?;
    Ok(TokenFeatures { steps: gather_steps(data, model, cache, control)?, state_width })
}

/// A text's entry in the cache holds the steps that were computed for it. Those before them are in the entry of
/// another text that starts the same way, or are computed again.
fn gather_steps<T: Value>(
    data: &Data,
    model: &mut LocalScorer,
    cache_folder: Option<&Path>,
    control: &Control,
) -> Result<HashMap<TextHash, Vec<T>>> {
    let texts = data.texts.iter().map(|(problem, steps)| ChainText::new(problem, steps));
    let mut cache = cache_folder.map(|folder| Cache::new(folder.join("features").join(model.feature_key())));
    let mut features = HashMap::new();
    if let Some(cache) = &cache {
        for entry in texts.clone().filter_map(|text| cache.get(&text.fingerprint())) {
            features.extend(steps_in(&entry));
        }
    }

    let mut failed = HashSet::new();
    let mut missing: Vec<ChainText<'_>> =
        texts.filter(|text| text.step_hashes().iter().any(|hash| !features.contains_key(hash))).collect();
    // In this order every shared prefix is computed once.
    missing.sort();
    for (done, &text) in missing.iter().enumerate() {
        control.items("reading features", done, missing.len());
        let hashes = text.step_hashes();
        let Some(first) = hashes.iter().position(|hash| !features.contains_key(hash)) else { continue };
        let mut entry = Vec::new();
        for (&hash, step) in hashes[first..].iter().zip(model.inputs(text, first, control)?) {
            let step: Vec<T> = step.into_iter().map(T::new).collect();
            if !step.iter().all(|value| value.get().is_finite()) {
                failed.insert(hash);
                continue;
            }
            add_step(&mut entry, hash, &step);
            features.insert(hash, step);
        }
        // It is empty if only steps past the context were missing, and must not replace those that fit.
        if !entry.is_empty()
            && let Some(Err(error)) = cache.as_ref().map(|cache| cache.put(&text.fingerprint(), &entry))
        {
            control.note(format!("no more features are cached: {error:#}"));
            cache = None;
        }
    }
    ensure!(
        failed.is_empty(),
        "the model gave numbers that are not finite for {}, so nothing was fitted; try --precision exact",
        counted(failed.len(), "step")
    );
    let unread = data.examples.iter().filter(|example| !features.contains_key(&example.hash)).count();
    if unread > 0 {
        control.note(format!("the head leaves out {} past the model's context", counted(unread, "step")));
    }
    Ok(features)
}

/// A step is stored as its hash, the number of its values, and the values.
fn add_step<T: Value>(entry: &mut Vec<u8>, hash: TextHash, values: &[T]) {
    entry.extend(hash);
    entry.extend((values.len() as u32).to_le_bytes());
    for value in values {
        value.write(entry);
    }
}

fn steps_in<T: Value>(mut entry: &[u8]) -> impl Iterator<Item = (TextHash, Vec<T>)> {
    std::iter::from_fn(move || {
        let (hash, rest) = entry.split_first_chunk()?;
        let (count, rest) = rest.split_first_chunk()?;
        let (values, rest) = rest.split_at_checked(u32::from_le_bytes(*count) as usize * size_of::<T>())?;
        entry = rest;
        Some((*hash, T::read_all(values)))
    })
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};

    use super::*;
    use crate::ModelOptions;
    use crate::examples::{copy_of_checkpoint, rewrite};
    use crate::train::data::Augmentation;
    use prmscope_core::chain::examples::scored;

    fn gathered(model: &Path, cache: Option<&Path>, control: &Control) -> Result<Features> {
        let mut data = Data::default();
        data.add(&scored("a", "++-", &[1.0; 3]), "a", Augmentation::default());
        let options = ModelOptions { model: model.to_str().unwrap().to_owned(), ..ModelOptions::default() };
        gather(&data, &mut crate::open_backbone(&options, false, &Control::unwatched())?, cache, control)
    }

    #[test]
    fn a_second_fit_reads_the_cache_and_runs_no_layer() {
        let (model, cache) = (copy_of_checkpoint("qwen"), tempfile::tempdir().unwrap());
        let without_the_model = || gathered(model.path(), Some(cache.path()), &Control::cancelled_after(0));
        assert!(without_the_model().is_err());
        let computed = gathered(model.path(), Some(cache.path()), &Control::unwatched()).unwrap();
        assert_eq!(computed.len(), 3);
        assert_eq!(without_the_model().unwrap(), computed);

        let only_entry = |folder: &Path| fs::read_dir(folder).unwrap().next().unwrap().unwrap();
        let file = only_entry(&only_entry(&cache.path().join("features")).path());
        let cut_short = file.metadata().unwrap().len() - 1;
        File::options().write(true).open(file.path()).unwrap().set_len(cut_short).unwrap();
        assert!(without_the_model().is_err());
        assert_eq!(gathered(model.path(), Some(cache.path()), &Control::unwatched()).unwrap(), computed);
        assert_eq!(without_the_model().unwrap(), computed);
    }

    #[test]
    fn features_cached_under_another_config_are_not_reused() {
        let (model, cache) = (copy_of_checkpoint("qwen"), tempfile::tempdir().unwrap());
        let features = |cache| gathered(model.path(), cache, &Control::unwatched()).unwrap();
        let stale = features(Some(cache.path()));
        rewrite(&model.path().join("config.json"), r#""rope_theta": 10000.0"#, r#""rope_theta": 10.0"#);
        let fresh = features(None);
        assert_ne!(fresh, stale);
        assert_eq!(features(Some(cache.path())), fresh);
    }
}
