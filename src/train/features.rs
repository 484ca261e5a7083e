//! The backbone's features for each example, kept on disk so that a second fit needs no model time.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::data::Data;
use crate::chain::{ChainText, TextHash};
use crate::control::Control;
use crate::prm::LocalScorer;
use crate::prm::network::Network;
use crate::text::numbers::counted;

/// What a logistic layer reads of each step.
pub type Features = HashMap<TextHash, Vec<f32>>;

/// What a network reads of each step.
pub struct TokenFeatures {
    pub steps: HashMap<TextHash, Vec<Brief>>,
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

/// The upper half of an f32, which is bf16. A token has over a thousand.
#[derive(Clone, Copy)]
pub struct Brief(u16);

impl Brief {
    #[inline]
    pub fn get(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 16)
    }
}

impl Value for Brief {
    fn new(value: f32) -> Self {
        let rounding = if value.is_finite() { 1 << 15 } else { 0 };
        Self(((value.to_bits() + rounding) >> 16) as u16)
    }

    fn get(self) -> f32 {
        self.get()
    }

    fn write(self, bytes: &mut Vec<u8>) {
        bytes.extend(self.0.to_le_bytes());
    }

    fn read_all(bytes: &[u8]) -> Vec<Self> {
        bytes.as_chunks().0.iter().map(|&pair| Self(u16::from_le_bytes(pair))).collect()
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
        None => gather_steps(data, model, Some(model.logistic().weights.len()), cache, control),
    }
}

pub fn gather_tokens(
    data: &Data,
    model: &mut LocalScorer,
    cache: Option<&Path>,
    control: &Control,
) -> Result<TokenFeatures> {
    let state_width = model.state_width().context("the model was not opened for a network")?;
    Ok(TokenFeatures { steps: gather_steps(data, model, None, cache, control)?, state_width })
}

/// `width` is the number of values of a step, if all have the same.
fn gather_steps<T: Value>(
    data: &Data,
    model: &mut LocalScorer,
    width: Option<usize>,
    cache: Option<&Path>,
    control: &Control,
) -> Result<HashMap<TextHash, Vec<T>>> {
    let texts = data.texts.iter().map(|(problem, steps)| ChainText { problem, steps });
    let (mut file, mut features) = (None, HashMap::new());
    if let Some(folder) = cache {
        let path = folder.join(format!("features-{}.bin", model.feature_key()));
        let wanted = texts.clone().flat_map(|text| text.step_hashes()).collect();
        let opened = open(&path, width, &wanted, &mut features);
        file = Some(opened.with_context(|| format!("the feature cache {}", path.display()))?);
    }

    // A failure that was cached is tried again.
    features.retain(|_, step| is_finite(step));
    let mut failed = HashSet::new();
    let mut missing: Vec<ChainText<'_>> =
        texts.filter(|text| text.step_hashes().iter().any(|hash| !features.contains_key(hash))).collect();
    // In this order every shared prefix is computed once.
    missing.sort();
    for (done, &text) in missing.iter().enumerate() {
        control.items("reading features", done, missing.len());
        let hashes = text.step_hashes();
        let Some(first) = hashes.iter().position(|hash| !features.contains_key(hash)) else { continue };
        let mut records = Vec::new();
        for (&hash, step) in hashes[first..].iter().zip(model.inputs(text, first, control)?) {
            let step: Vec<T> = step.into_iter().map(T::new).collect();
            if !is_finite(&step) {
                failed.insert(hash);
                continue;
            }
            records.extend(hash);
            if width.is_none() {
                records.extend((step.len() as u32).to_le_bytes());
            }
            for value in &step {
                value.write(&mut records);
            }
            features.insert(hash, step);
        }
        if let Some(file) = &mut file {
            file.write_all(&records).context("cannot write the feature cache")?;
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

fn is_finite<T: Value>(step: &[T]) -> bool {
    step.iter().all(|value| value.get().is_finite())
}

/// A record is a step's hash, the number of its values unless `width` gives it, and the values.
/// One that an interruption cut short is dropped.
fn open<T: Value>(
    path: &Path,
    width: Option<usize>,
    wanted: &HashSet<TextHash>,
    features: &mut HashMap<TextHash, Vec<T>>,
) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let file = File::options().read(true).append(true).create(true).open(path)?;
    let (mut reader, length, mut whole) = (BufReader::new(&file), file.metadata()?.len(), 0);
    let header = (size_of::<TextHash>() + if width.is_some() { 0 } else { size_of::<u32>() }) as u64;
    while whole + header <= length {
        let (mut hash, mut count) = (TextHash::default(), [0; 4]);
        reader.read_exact(&mut hash)?;
        if width.is_none() {
            reader.read_exact(&mut count)?;
        }
        let size = width.unwrap_or(u32::from_le_bytes(count) as usize) * size_of::<T>();
        if whole + header + size as u64 > length {
            break;
        }
        if wanted.contains(&hash) {
            let mut bytes = vec![0; size];
            reader.read_exact(&mut bytes)?;
            features.insert(hash, T::read_all(&bytes));
        } else {
            reader.seek_relative(size as i64)?;
        }
        whole += header + size as u64;
    }
    if whole < length {
        // Windows cannot truncate a file through a handle that only appends.
        File::options().write(true).open(path)?.set_len(whole)?;
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::chain::examples::scored;
    use crate::prm::examples::{copy_of_checkpoint, rewrite};
    use crate::prm::{self, ModelOptions};
    use crate::train::data::Augmentation;

    fn gathered(model: &Path, cache: Option<&Path>, control: &Control) -> Result<Features> {
        let mut data = Data::default();
        data.add(&scored("a", "++-", &[1.0; 3]), "a", Augmentation::default());
        let options = ModelOptions { model: model.to_str().unwrap().to_owned(), ..ModelOptions::default() };
        gather(&data, &mut prm::open_backbone(&options, false, &Control::unwatched())?, cache, control)
    }

    #[test]
    fn a_second_fit_reads_the_cache_and_runs_no_layer() {
        let (model, cache) = (copy_of_checkpoint("qwen"), tempfile::tempdir().unwrap());
        let without_the_model = || gathered(model.path(), Some(cache.path()), &Control::cancelled_after(0));
        assert!(without_the_model().is_err());
        let computed = gathered(model.path(), Some(cache.path()), &Control::unwatched()).unwrap();
        assert_eq!(computed.len(), 3);
        assert_eq!(without_the_model().unwrap(), computed);

        let file = fs::read_dir(cache.path()).unwrap().next().unwrap().unwrap();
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
