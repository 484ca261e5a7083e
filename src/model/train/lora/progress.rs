//! Where a training stands, all of it, so that going on from a checkpoint gives what an unbroken run would.
//!
//! Stored, it is a safetensors file with the four lists of numbers and a checksum, and the rest as JSON in its metadata.

use anyhow::{Context, Result, anyhow, ensure};
use prmscope_core::storage::{Format, checksum};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::head::Head;

const FORMAT: Format = Format { name: "checkpoint", key: "prmscope_lora", version: 2 };
const LISTS: [&str; 4] = ["adapters", "first_moment", "second_moment", "best"];
const CHECKSUM: &str = "crc32";
const DAMAGED: &str = "a damaged checkpoint";
/// Adam's beta 1 and beta 2.
const DECAYS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
/// A gradient with a larger norm is clipped to this.
const MAX_GRADIENT_NORM: f32 = 1.0;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    prmscope_lora: u64,
    /// The head under which the adapters are trained.
    pub head: Head,
    pub updates: usize,
    /// On the validation problems: of the head alone, and after each epoch.
    pub losses: Vec<f64>,
    #[serde(skip)]
    pub adapters: Vec<f32>,
    /// The running means of the gradient and of its square.
    #[serde(skip)]
    moments: [Vec<f32>; 2],
    /// The adapters of the best epoch.
    #[serde(skip)]
    pub best: Vec<f32>,
}

impl Progress {
    pub fn new(head: Head) -> Self {
        let (adapters, moments, best) = Default::default();
        Self { prmscope_lora: FORMAT.version, head, updates: 0, losses: Vec::new(), adapters, moments, best }
    }

    pub(super) fn start(&mut self, adapters: Vec<f32>) {
        self.moments = [(); 2].map(|()| vec![0.0; adapters.len()]);
        self.best.clone_from(&adapters);
        self.adapters = adapters;
    }

    pub(super) fn descend(&mut self, gradient: &[f32], rate: f64) {
        let norm = gradient.iter().map(|&entry| f64::from(entry).powi(2)).sum::<f64>().sqrt() as f32;
        let clipping = (MAX_GRADIENT_NORM / norm).min(1.0);
        self.updates += 1;
        let bias_corrections = DECAYS.map(|decay| 1.0 - decay.powf(self.updates as f32));
        let [means, squares] = &mut self.moments;
        for (index, entry) in gradient.iter().map(|entry| entry * clipping).enumerate() {
            means[index] = DECAYS[0] * means[index] + (1.0 - DECAYS[0]) * entry;
            squares[index] = DECAYS[1] * squares[index] + (1.0 - DECAYS[1]) * entry * entry;
            let step = means[index]
                / bias_corrections[0]
                / ((squares[index] / bias_corrections[1]).sqrt() + EPSILON);
            self.adapters[index] -= rate as f32 * step;
        }
    }

    /// Returns whether it was the best so far.
    pub(super) fn end_epoch(&mut self, loss: f64) -> bool {
        self.losses.push(loss);
        let is_best = self.best_epoch() == self.losses.len() - 1;
        if is_best {
            self.best.clone_from(&self.adapters);
        }
        is_best
    }

    /// From 1, once one has ended.
    pub(super) fn best_epoch(&self) -> usize {
        (1..self.losses.len())
            .min_by(|&one, &other| self.losses[one].total_cmp(&self.losses[other]))
            .unwrap_or(0)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let json = serde_json::to_string(self)?;
        let lists = [&self.adapters, &self.moments[0], &self.moments[1], &self.best];
        let lists = lists.map(|list| bytemuck::cast_slice::<f32, u8>(list));
        let checksum = checksum_of(&json, lists);
        let mut tensors = vec![(CHECKSUM, TensorView::new(Dtype::U32, vec![1], &checksum)?)];
        for (name, bytes) in LISTS.into_iter().zip(lists) {
            tensors.push((name, TensorView::new(Dtype::F32, vec![bytes.len() / size_of::<f32>()], bytes)?));
        }
        Ok(safetensors::serialize(tensors, Some([(FORMAT.key.to_owned(), json)].into()))?)
    }

    /// An error reads on from "the file holds".
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        // Both versions name the format first, so even a file that was cut short can be told from a stranger's.
        let header_start = &bytes[..bytes.len().min(64)];
        let is_ours = String::from_utf8_lossy(header_start).contains(FORMAT.key);
        ensure!(is_ours, "something other than a checkpoint of adapters");
        let parts = if bytes.starts_with(br#"{"prmscope"#) { version_1_parts(bytes) } else { parts(bytes) };
        let (header, lists) = parts.context(DAMAGED)?;
        let version = FORMAT.version_in(&header).context(DAMAGED)?;
        FORMAT.check(version).map_err(|unknown| anyhow!("work whose {unknown}"))?;
        let floats = |list: &[u8]| list.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let [adapters, means, squares, best] = lists.context(DAMAGED)?.map(floats);
        let stated: Self = serde_json::from_value(header).ok().context(DAMAGED)?;
        Ok(Self { prmscope_lora: FORMAT.version, adapters, moments: [means, squares], best, ..stated })
    }
}

/// A checkpoint's JSON, and its lists if they are whole.
type Parts<'a> = (Value, Option<[&'a [u8]; 4]>);

fn checksum_of(json: &str, lists: [&[u8]; 4]) -> [u8; 4] {
    checksum::of(&[json.as_bytes(), &lists.concat()].concat())
}

fn parts(bytes: &[u8]) -> Option<Parts<'_>> {
    let (_, metadata) = SafeTensors::read_metadata(bytes).ok()?;
    let json = metadata.metadata().as_ref()?.get(FORMAT.key)?;
    let tensors = SafeTensors::deserialize(bytes).ok()?;
    let data = |name| tensors.tensor(name).map_or(&[][..], |tensor| tensor.data());
    let lists = LISTS.map(data);
    Some((serde_json::from_str(json).ok()?, (data(CHECKSUM) == checksum_of(json, lists)).then_some(lists)))
}

/// A line of JSON, the four lists as little-endian f32, and the CRC-32 of all that.
fn version_1_parts(bytes: &[u8]) -> Option<Parts<'_>> {
    let checked = checksum::verified(bytes)?;
    let line = checked.split(|&byte| byte == b'\n').next()?;
    let numbers = checked.get(line.len() + 1..)?;
    let length = numbers.len() / LISTS.len();
    let lists = std::array::from_fn(|list| &numbers[list * length..][..length]);
    Some((serde_json::from_slice(line).ok()?, Some(lists)))
}
