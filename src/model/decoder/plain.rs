//! The decoder's arithmetic as ordinary candle operations: the reference, and the path for GPUs.

use anyhow::Result;
use candle_core::{DType, Device, Tensor};

use super::engine::{Attention, Engine, LinearSpec, Norm, Part, Positions};
use crate::checkpoint::tensors::{LowRank, select_rows};

pub struct Plain {
    pub device: Device,
    /// Products are taken in the type in which the weights are stored. Otherwise these are widened to f32,
    /// but only for the moment of use, since a second copy may not fit. All else is in f32 either way.
    pub keeps_type: bool,
}

pub struct Linear {
    norm: Option<(Tensor, f32)>,
    parts: Vec<Part>,
    is_gated: bool,
}

/// Keys and values, each `(heads, positions, size)`.
type Cache = Option<(Tensor, Tensor)>;

impl Plain {
    fn norm(&self, norm: &Norm) -> Result<(Tensor, f32)> {
        Ok((Tensor::new(norm.weights.as_slice(), &self.device)?, norm.epsilon))
    }

    /// What is added to the attention scores of these positions.
    fn mask(&self, at: &Positions, window: Option<usize>) -> Result<Tensor> {
        let (start, end) = (at.start as f32, (at.start + at.count) as f32);
        let queries = Tensor::arange(start, end, &self.device)?.unsqueeze(1)?;
        let distances = queries.broadcast_sub(&Tensor::arange(0.0f32, end, &self.device)?.unsqueeze(0)?)?;
        let mut is_hidden = distances.lt(0.0f32)?;
        if let Some(window) = window {
            is_hidden = (is_hidden + distances.ge(window as f32)?)?;
        }
        Ok((is_hidden.to_dtype(DType::F32)? * f64::from(f32::MIN))?)
    }

    fn attend_span(
        &self,
        rows: &Tensor,
        attention: &Attention,
        at: &Positions,
        cache: &mut Cache,
    ) -> Result<Tensor> {
        let (heads, start, count) = (attention.heads, at.start, at.count);
        let by_head = rows.reshape((count, (), heads.size))?.transpose(0, 1)?;
        let mut queries = by_head.narrow(0, 0, heads.query)?.contiguous()?;
        let mut keys = by_head.narrow(0, heads.query, heads.key_value)?.contiguous()?;
        let mut values = by_head.narrow(0, heads.query + heads.key_value, heads.key_value)?.contiguous()?;
        let table = |values: &[f32]| Tensor::from_slice(values, (count, heads.size / 2), &self.device);
        let (cos, sin) = (table(&at.cos)?, table(&at.sin)?);
        for (index, turned) in [&mut queries, &mut keys].into_iter().enumerate() {
            if let Some(norms) = &attention.norms {
                let (weights, epsilon) = self.norm(&norms[index])?;
                *turned = candle_nn::ops::rms_norm(turned, &weights, epsilon)?;
            }
            *turned = candle_nn::rotary_emb::rope(&turned.unsqueeze(0)?, &cos, &sin)?.squeeze(0)?;
        }
        if let Some((old_keys, old_values)) = cache
            && start > 0
        {
            keys = Tensor::cat(&[&old_keys.narrow(1, 0, start)?, &keys], 1)?.contiguous()?;
            values = Tensor::cat(&[&old_values.narrow(1, 0, start)?, &values], 1)?.contiguous()?;
        }
        *cache = Some((keys.clone(), values.clone()));

        // The query heads that share keys are stacked, so the keys need no copies.
        let (stacked, total) = (queries.reshape((heads.key_value, (), heads.size))?, start + count);
        let scores = (stacked.matmul(&keys.t()?)? / (heads.size as f64).sqrt())?;
        let scores =
            scores.reshape((heads.query, count, total))?.broadcast_add(&self.mask(at, attention.window)?)?;
        let weights = candle_nn::ops::softmax_last_dim(&scores)?.reshape((heads.key_value, (), total))?;
        let mixed = weights.matmul(&values)?.reshape((heads.query, count, heads.size))?;
        Ok(mixed.transpose(0, 1)?.reshape((count, ()))?)
    }
}

impl Engine for Plain {
    type Rows = Tensor;
    type Linear = Linear;
    type Cache = Cache;

    fn linear(&self, spec: LinearSpec<'_>) -> Result<Linear> {
        let mut linear = Linear { norm: None, parts: Vec::new(), is_gated: spec.is_gated };
        if let Some(norm) = &spec.norm {
            linear.norm = Some(self.norm(norm)?);
        }
        for Part { weight, mut update, mut bias } in spec.read_parts()? {
            if let Some(LowRank { up, down }) = &mut update {
                (*up, *down) = (up.to_device(&self.device)?, down.to_device(&self.device)?);
            }
            if let Some(bias) = &mut bias {
                *bias = bias.to_dtype(DType::F32)?.to_device(&self.device)?;
            }
            linear.parts.push(Part { weight: weight.to_device(&self.device)?, update, bias });
        }
        Ok(linear)
    }

    fn rows(&self, embedded: Tensor) -> Result<Tensor> {
        Ok(embedded.to_device(&self.device)?)
    }

    fn floats(&self, rows: &Tensor) -> Result<Vec<f32>> {
        Ok(rows.flatten_all()?.to_vec1()?)
    }

    fn select(&self, rows: &Tensor, indexes: &[usize]) -> Result<Tensor> {
        select_rows(rows, indexes)
    }

    fn project(&self, rows: &Tensor, linear: &Linear) -> Result<Tensor> {
        let mut input = rows.clone();
        if let Some((weights, epsilon)) = &linear.norm {
            input = candle_nn::ops::rms_norm(&input, weights, *epsilon)?;
        }
        let mut outputs = Vec::new();
        for Part { weight, update, bias } in &linear.parts {
            let dtype = if self.keeps_type { weight.dtype() } else { DType::F32 };
            let mut product =
                input.to_dtype(dtype)?.matmul(&weight.to_dtype(dtype)?.t()?)?.to_dtype(DType::F32)?;
            // Kept apart from the weight, which would have to be widened to hold it.
            if let Some(LowRank { up, down }) = update {
                product = (product + input.matmul(&down.t()?)?.matmul(&up.t()?)?)?;
            }
            // Qwen's keys have biases in the hundreds, beside which 16 bits would lose the product.
            outputs.push(if let Some(bias) = bias { product.broadcast_add(bias)? } else { product });
        }
        match outputs.as_slice() {
            [gate, up] if linear.is_gated => Ok((gate.silu()? * up)?),
            parts => Ok(Tensor::cat(parts, 1)?),
        }
    }

    fn add_projected(&self, sum: &mut Tensor, rows: &Tensor, linear: &Linear) -> Result<()> {
        *sum = (&*sum + self.project(rows, linear)?)?;
        Ok(())
    }

    fn attend(
        &self,
        rows: &Tensor,
        attention: &Attention,
        spans: &[Positions],
        cache: &mut Cache,
    ) -> Result<Tensor> {
        let (mut first, mut attended) = (0, Vec::new());
        for at in spans {
            attended.push(self.attend_span(&rows.narrow(0, first, at.count)?, attention, at, cache)?);
            first += at.count;
        }
        Ok(Tensor::cat(&attended, 0)?)
    }
}
