//! A linear layer of a network, and how `head.json` holds it.

use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor};
use serde::{Deserialize, Serialize, Serializer, ser};

use crate::checkpoint::tensors::floats;

/// The hexadecimal digits of an f32's bits.
const DIGITS: usize = 8;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Layer {
    /// A row for each input.
    pub weight: Tensor,
    /// One row.
    pub bias: Tensor,
}

impl Layer {
    pub fn inputs(&self) -> usize {
        self.weight.dims()[0]
    }

    pub fn outputs(&self) -> usize {
        self.weight.dims()[1]
    }

    pub fn apply(&self, rows: &Tensor) -> Result<Tensor> {
        let [weight, bias] = [&self.weight, &self.bias].map(|part| part.to_device(rows.device()));
        Ok(rows.matmul(&weight?)?.broadcast_add(&bias?)?)
    }

    /// The weights, and then the biases.
    pub fn values(&self) -> Result<Vec<f32>> {
        Ok([floats(&self.weight)?, floats(&self.bias)?].concat())
    }
}

impl PartialEq for Layer {
    fn eq(&self, other: &Self) -> bool {
        self.weight.dims() == other.weight.dims() && self.values().ok() == other.values().ok()
    }
}

/// As a list, each of tens of thousands of numbers would have a line.
#[derive(Serialize, Deserialize)]
struct Stored {
    inputs: usize,
    outputs: usize,
    values: String,
}

impl Serialize for Layer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let values = self.values().map_err(ser::Error::custom)?;
        let values = values.iter().map(|value| format!("{:0DIGITS$x}", value.to_bits())).collect();
        Stored { inputs: self.inputs(), outputs: self.outputs(), values }.serialize(serializer)
    }
}

impl TryFrom<Stored> for Layer {
    type Error = anyhow::Error;

    fn try_from(Stored { inputs, outputs, values }: Stored) -> Result<Self> {
        let digits = inputs.saturating_add(1).saturating_mul(outputs).saturating_mul(DIGITS);
        ensure!(
            inputs > 0 && outputs > 0 && values.len() == digits,
            "a layer of {inputs} inputs and {outputs} outputs has {} digits of `values`, not {digits}",
            values.len()
        );
        let parse = |start: usize| {
            let bits = u32::from_str_radix(values.get(start..start + DIGITS)?, 16).ok()?;
            Some(f32::from_bits(bits)).filter(|value| value.is_finite())
        };
        let numbers: Option<Vec<f32>> = (0..digits).step_by(DIGITS).map(parse).collect();
        let numbers = numbers.context("a layer's `values` are not all finite numbers in hexadecimal")?;
        let (weight, bias) = numbers.split_at(inputs * outputs);
        Ok(Self {
            weight: Tensor::from_slice(weight, (inputs, outputs), &Device::Cpu)?,
            bias: Tensor::from_slice(bias, (1, outputs), &Device::Cpu)?,
        })
    }
}
