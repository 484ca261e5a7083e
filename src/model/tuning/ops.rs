//! Operations that candle can differentiate, where its own are fused without a gradient or work out needless ones.

use anyhow::Result;
use candle_core::backend::BackendStorage;
use candle_core::{
    CpuStorage, CudaStorage, CustomOp2, D, DType, Device, Layout, MetalStorage, Shape, Tensor,
};

type Stored<Storage> = candle_core::Result<(Storage, Shape)>;

/// Passes on an output that was computed outside the graph, and gives the input its gradient from the output's.
struct KnownGradient<F>(F);

fn copy<Storage: BackendStorage>(output: &Storage, layout: &Layout) -> Stored<Storage> {
    Ok((output.try_clone(layout)?, layout.shape().clone()))
}

impl<F: Fn(&Tensor) -> candle_core::Result<Tensor>> CustomOp2 for KnownGradient<F> {
    fn name(&self) -> &'static str {
        "known-gradient"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout, output: &CpuStorage, at: &Layout) -> Stored<CpuStorage> {
        copy(output, at)
    }

    fn cuda_fwd(
        &self,
        _: &CudaStorage,
        _: &Layout,
        output: &CudaStorage,
        at: &Layout,
    ) -> Stored<CudaStorage> {
        copy(output, at)
    }

    fn metal_fwd(
        &self,
        _: &MetalStorage,
        _: &Layout,
        output: &MetalStorage,
        at: &Layout,
    ) -> Stored<MetalStorage> {
        copy(output, at)
    }

    fn bwd(
        &self,
        _: &Tensor,
        _: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> candle_core::Result<(Option<Tensor>, Option<Tensor>)> {
        Ok((Some(self.0(&gradient.contiguous()?)?), None))
    }
}

/// `output` must be a new tensor, and no view of another.
fn with_gradient(
    input: &Tensor,
    output: Tensor,
    backward: impl Fn(&Tensor) -> candle_core::Result<Tensor> + Send + Sync + 'static,
) -> Result<Tensor> {
    if input.track_op() { Ok(input.apply_op2(&output, KnownGradient(backward))?) } else { Ok(output) }
}

/// `rows` times the transpose of a weight that is not trained. candle's own product would work out that weight's
/// gradient too. It is widened to f32 only for the moment of use.
pub fn frozen_product(rows: &Tensor, weight: &Tensor) -> Result<Tensor> {
    let output = rows.detach().matmul(&weight.to_dtype(DType::F32)?.t()?)?;
    let weight = weight.clone();
    with_gradient(rows, output, move |gradient| gradient.matmul(&weight.to_dtype(DType::F32)?))
}

/// The softmax of the scores plus the mask, over the last dimension.
pub fn softmax(scores: &Tensor, mask: &Tensor) -> Result<Tensor> {
    let shares = candle_nn::ops::softmax_last_dim(&scores.detach().broadcast_add(mask)?)?;
    with_gradient(scores, shares.clone(), move |gradient| {
        let mean = (gradient * &shares)?.sum_keepdim(D::Minus1)?;
        gradient.broadcast_sub(&mean)? * &shares
    })
}

/// The rotary embedding of `(1, heads, tokens, size)`. A rotation's gradient is rotated back.
pub fn rotate(heads: &Tensor, cos: &Tensor, sin: &Tensor) -> Result<Tensor> {
    let turned = candle_nn::rotary_emb::rope(&heads.detach(), cos, sin)?;
    let (cos, back) = (cos.clone(), sin.neg()?);
    with_gradient(heads, turned, move |gradient| candle_nn::rotary_emb::rope(gradient, &cos, &back))
}

/// To a root mean square of 1 over the last dimension.
pub fn normalise(rows: &Tensor, epsilon: f32) -> Result<Tensor> {
    let size = (rows.sqr()?.mean_keepdim(D::Minus1)? + f64::from(epsilon))?.sqrt()?;
    Ok(rows.broadcast_mul(&size.recip()?)?)
}

pub fn rows_at(rows: &Tensor, indexes: &[u32]) -> Result<Tensor> {
    Ok(rows.index_select(&Tensor::new(indexes, rows.device())?, 0)?)
}

pub fn column(values: impl IntoIterator<Item = f32>, device: &Device) -> Result<Tensor> {
    Ok(Tensor::from_iter(values, device)?.unsqueeze(1)?)
}

pub fn ln_1p(values: &Tensor) -> Result<Tensor> {
    Ok((values + 1.0)?.log()?)
}

/// Each row's largest value, as a column. Of equal values only one gets the gradient, where candle's would give it to all.
pub fn largest(rows: &Tensor) -> Result<Tensor> {
    Ok(rows.gather(&rows.detach().argmax_keepdim(1)?, 1)?)
}

/// A row for each group of places in the column `values`, filled up with at least one zero.
pub fn grouped(values: &Tensor, groups: &[Vec<u32>]) -> Result<Tensor> {
    let zero = values.dim(0)? as u32;
    let padded = Tensor::cat(&[values, &Tensor::zeros((1, 1), DType::F32, values.device())?], 0)?;
    let width = groups.iter().map(Vec::len).max().unwrap_or(0) + 1;
    let mut places = vec![zero; groups.len() * width];
    for (row, group) in places.chunks_mut(width).zip(groups) {
        row[..group.len()].copy_from_slice(group);
    }
    Ok(rows_at(&padded, &places)?.reshape((groups.len(), width))?)
}

/// The decoder's `Prediction` for each row of logits, as columns.
pub struct Predictions {
    pub best: Tensor,
    /// The log of the sum of their exponentials.
    pub log_total: Tensor,
    pub entropy: Tensor,
}

impl Predictions {
    pub fn of(logits: &Tensor) -> Result<Self> {
        let best = largest(logits)?;
        let below = logits.broadcast_sub(&best.detach())?;
        let odds = below.exp()?;
        let total = odds.sum_keepdim(1)?;
        let entropy = (total.log()? - ((odds * below)?.sum_keepdim(1)? / &total)?)?;
        Ok(Self { log_total: (total.log()? + best.detach())?, best, entropy })
    }
}
