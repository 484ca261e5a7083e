//! Where a training stands, all of it, so that going on from a checkpoint gives what an unbroken run would.
//!
//! Stored, it is a line of JSON, the four lists of numbers as little-endian f32, and the CRC-32 of all that.

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::prm::head::Head;
use crate::storage::{Format, checksum};

const FORMAT: Format = Format { name: "checkpoint", key: "prmscope_lora", version: 1 };
/// Adam's.
const DECAYS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
/// A longer gradient is shortened to this.
const LONGEST_GRADIENT: f32 = 1.0;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    prmscope_lora: u64,
    /// That the adapters are trained under.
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
        let length = gradient.iter().map(|&slope| f64::from(slope).powi(2)).sum::<f64>().sqrt() as f32;
        let shortened = (LONGEST_GRADIENT / length).min(1.0);
        self.updates += 1;
        let warmth = DECAYS.map(|decay| 1.0 - decay.powf(self.updates as f32));
        let [means, squares] = &mut self.moments;
        for (index, slope) in gradient.iter().map(|slope| slope * shortened).enumerate() {
            means[index] = DECAYS[0] * means[index] + (1.0 - DECAYS[0]) * slope;
            squares[index] = DECAYS[1] * squares[index] + (1.0 - DECAYS[1]) * slope * slope;
            let step = means[index] / warmth[0] / ((squares[index] / warmth[1]).sqrt() + EPSILON);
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
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        for list in [&self.adapters, &self.moments[0], &self.moments[1], &self.best] {
            bytes.extend(list.iter().flat_map(|value| value.to_le_bytes()));
        }
        bytes.extend(checksum::of(&bytes));
        Ok(bytes)
    }

    /// An error reads on from "the file holds".
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        const DAMAGED: &str = "a damaged checkpoint";
        let line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let header: Value = serde_json::from_slice(line).unwrap_or_default();
        let version = FORMAT.version_in(&header).context("something other than a checkpoint of adapters")?;
        FORMAT.check(version).map_err(|unknown| anyhow!("work whose {unknown}"))?;
        let checked = checksum::verified(bytes).context(DAMAGED)?;
        let numbers = checked.get(line.len() + 1..).context(DAMAGED)?.as_chunks().0;
        let [adapters, means, squares, best] = std::array::from_fn(|list| {
            let length = numbers.len() / 4;
            numbers[list * length..][..length].iter().copied().map(f32::from_le_bytes).collect()
        });
        let stated: Self = serde_json::from_value(header).ok().context(DAMAGED)?;
        Ok(Self { adapters, moments: [means, squares], best, ..stated })
    }
}
