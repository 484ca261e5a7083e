//! Gradient descent on a change to a logistic head, under each of the three losses.

use anyhow::Result;
use candle_core::{Device, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use prmscope_core::control::Control;
use prmscope_core::random::random_for;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use super::curriculum::{Curriculum, Pair};
use super::options::{Loss, TrainOptions};
use crate::head::Logistic;

const ROUNDS: usize = 20;
const STEPS_PER_ROUND: usize = 100;
const BATCH: usize = 256;
const LEARNING_RATE: f64 = 0.1;
/// A head with more features than this takes smaller steps.
const WIDTH_AT_FULL_RATE: f64 = 20.0;
/// A feature that hardly varies is standardised as if it had this spread.
const LEAST_SPREAD: f64 = 1e-3;
/// The penalty on the squared change of standardised weights, per feature, over the number of examples.
const PENALTY: f64 = 0.05;
/// How often a pair whose wrong step is already rejected is drawn, relative to one fully overcredited.
const SAMPLING_FLOOR: f32 = 0.2;

pub struct TrainingSet<'a> {
    pub rows: Vec<&'a [f32]>,
    pub is_correct: Vec<bool>,
    pub pairs: Vec<Pair>,
}

/// The head being fitted: the starting head's logit, plus a linear function of standardised features.
struct FittedHead {
    features: Tensor,
    start: Tensor,
    weights: Var,
    bias: Var,
}

impl FittedHead {
    /// The starting head's logits, and what has been added to them.
    fn parts(&self, rows: impl Iterator<Item = usize>) -> Result<(Tensor, Tensor)> {
        let rows = Tensor::from_iter(rows.map(|row| row as u32), &Device::Cpu)?;
        let change = self.features.index_select(&rows, 0)?.matmul(&self.weights)?.squeeze(1)?;
        Ok((self.start.index_select(&rows, 0)?, change.broadcast_add(&self.bias)?))
    }

    fn logits(&self, rows: impl Iterator<Item = usize>) -> Result<Tensor> {
        let (start, change) = self.parts(rows)?;
        Ok((start + change)?)
    }

    /// Margins alone would leave each prefix free to drift, so a pair's mean logit is held where it was.
    fn pair_loss(&self, pairs: &[Pair], anchor: f64) -> Result<Tensor> {
        let (good, good_change) = self.parts(pairs.iter().map(|pair| pair.0))?;
        let (bad, bad_change) = self.parts(pairs.iter().map(|pair| pair.1))?;
        let drift = ((&good_change + &bad_change)? * 0.5)?.sqr()?;
        let margins = ((good + good_change)? - (bad + bad_change)?)?;
        Ok((logistic_losses(&margins)? + (drift * anchor)?)?.mean_all()?)
    }
}

/// Each `-log sigmoid(margin)`, without overflow.
pub fn logistic_losses(margins: &Tensor) -> Result<Tensor> {
    // Half of (|m| - m) is relu(-m), and has the right slope at exactly zero, where every fit starts.
    let size = margins.abs()?;
    Ok((((&size - margins)? * 0.5)? + (size.neg()?.exp()? + 1.0)?.log()?)?)
}

pub fn fit(
    set: &TrainingSet<'_>,
    start: &Logistic,
    options: &TrainOptions,
    control: &Control,
) -> Result<Logistic> {
    let TrainingSet { rows, is_correct, pairs } = set;
    let width = start.weights.len();
    let raw = Tensor::from_vec(rows.concat(), (rows.len(), width), &Device::Cpu)?;
    let mean = raw.mean_keepdim(0)?;
    let centred = raw.broadcast_sub(&mean)?;
    let spread = centred.sqr()?.mean_keepdim(0)?.sqrt()?.maximum(LEAST_SPREAD)?;
    let model = FittedHead {
        features: centred.broadcast_div(&spread)?,
        start: Tensor::from_iter(rows.iter().map(|row| start.logit(row) as f32), &Device::Cpu)?,
        weights: Var::zeros((width, 1), raw.dtype(), &Device::Cpu)?,
        bias: Var::zeros(1, raw.dtype(), &Device::Cpu)?,
    };
    let mut optimiser = AdamW::new(
        vec![model.weights.clone(), model.bias.clone()],
        ParamsAdamW { weight_decay: 0.0, ..ParamsAdamW::default() },
    )?;
    let mut random = random_for(options.seed, "batches");
    let curriculum = Curriculum::new(pairs, &model.start.to_vec1::<f32>()?);

    for round in 0..ROUNDS {
        control.check()?;
        control.items("fitting", round, ROUNDS);
        optimiser.set_learning_rate(
            LEARNING_RATE
                * (1.0 - round as f64 / ROUNDS as f64).powi(2)
                * (WIDTH_AT_FULL_RATE / width as f64).sqrt().min(1.0),
        );
        let now: Vec<f32> = model.logits(0..rows.len())?.to_vec1()?;
        let open = if options.loss == Loss::Prism { curriculum.open_pairs(round) } else { pairs };
        let sampler = WeightedIndex::new(match options.loss {
            Loss::Ce => class_weights(is_correct, options.balance),
            Loss::Oc | Loss::Prism => overcredit_weights(open, &now),
        })?;
        for _ in 0..STEPS_PER_ROUND {
            let batch: Vec<usize> = (0..BATCH).map(|_| sampler.sample(&mut random)).collect();
            let loss = if options.loss == Loss::Ce {
                let signs = batch.iter().map(|&row| if is_correct[row] { 1f32 } else { -1.0 });
                let margins =
                    (model.logits(batch.iter().copied())? * Tensor::from_iter(signs, &Device::Cpu)?)?;
                logistic_losses(&margins)?.mean_all()?
            } else {
                model
                    .pair_loss(&batch.iter().map(|&drawn| open[drawn]).collect::<Vec<_>>(), options.anchor)?
            };
            let penalty = (model.weights.sqr()?.sum_all()? * (PENALTY * width as f64 / rows.len() as f64))?;
            optimiser.backward_step(&(loss + penalty)?)?;
        }
    }

    let change = (model.weights.t()? / spread)?;
    let shift =
        model.bias.sum_all()?.to_scalar::<f32>()? - (&change * mean)?.sum_all()?.to_scalar::<f32>()?;
    let weights =
        start.weights.iter().zip(change.flatten_all()?.to_vec1::<f32>()?).map(|(old, change)| old + change);
    Ok(Logistic { weights: weights.collect(), bias: start.bias + shift })
}

pub fn class_weights(is_correct: &[bool], balance: bool) -> Vec<f32> {
    let correct = is_correct.iter().filter(|&&correct| correct).count();
    let counts = [is_correct.len() - correct, correct];
    is_correct
        .iter()
        .map(|&correct| if balance { 1.0 / counts[usize::from(correct)] as f32 } else { 1.0 })
        .collect()
}

/// A pairwise loss leaves the cut open, so overcredit is taken against the middle of the logits.
fn overcredit_weights(pairs: &[Pair], logits: &[f32]) -> Vec<f32> {
    let middle =
        pairs.iter().map(|&(good, bad)| logits[good] + logits[bad]).sum::<f32>() / (2 * pairs.len()) as f32;
    pairs
        .iter()
        .map(|&(_, bad)| SAMPLING_FLOOR + (1.0 - SAMPLING_FLOOR) / (1.0 + (middle - logits[bad]).exp()))
        .collect()
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use prmscope_analysis::stats::auroc;

    /// The first feature tells the classes apart only within a pair; the second is that pair's offset.
    fn fitted(loss: Loss, balance: bool, wrong_every: usize) -> (Logistic, Vec<([f32; 2], bool)>) {
        let mut random = random_for(1, "rows");
        let mut steps = Vec::new();
        for pair in 0..300 {
            let offset = random.random_range(0.0..50.0);
            steps.push(([offset + random.random_range(0.0..3.0), offset], true));
            if pair % wrong_every == 0 {
                steps.push(([offset + random.random_range(2.0..5.0), offset], false));
            }
        }
        let pairs = (1..steps.len()).filter(|&row| !steps[row].1).map(|row| (row - 1, row)).collect();
        let set = TrainingSet {
            rows: steps.iter().map(|step| &step.0[..]).collect(),
            is_correct: steps.iter().map(|step| step.1).collect(),
            pairs,
        };
        let options = TrainOptions { loss, balance, ..TrainOptions::default() };
        (
            fit(&set, &Logistic { weights: vec![0.0; 2], bias: 0.0 }, &options, &Control::unwatched())
                .unwrap(),
            steps,
        )
    }

    #[test]
    fn every_loss_ranks_correct_steps_above_their_wrong_twins() {
        for loss in [Loss::Ce, Loss::Oc, Loss::Prism] {
            let (head, steps) = fitted(loss, false, 1);
            let ranked =
                steps.chunks(2).filter(|pair| head.logit(&pair[0].0) > head.logit(&pair[1].0)).count();
            assert!(ranked > 270, "{loss:?}: {ranked}");
        }
        let (head, steps) = fitted(Loss::Ce, false, 1);
        assert!(
            auroc(steps.iter().map(|(row, correct)| (head.logit(row), *correct)).collect()).unwrap() > 0.9
        );
    }

    /// The second feature is the same for both steps of a pair, and the first is larger where it is.
    #[test]
    fn the_anchor_keeps_a_pairs_mean_logit_where_it_started() {
        let rows: Vec<[f32; 2]> =
            (0..200).map(|row| [(row / 2 + row % 2 * 30) as f32, (row / 2) as f32]).collect();
        let set = TrainingSet {
            rows: rows.iter().map(|row| &row[..]).collect(),
            is_correct: (0..200).map(|row| row % 2 == 0).collect(),
            pairs: (0..100).map(|pair| (2 * pair, 2 * pair + 1)).collect(),
        };
        let drift = |anchor| {
            let (start, options) = (Logistic { weights: vec![0.0; 2], bias: 0.0 }, TrainOptions::default());
            let options = TrainOptions { loss: Loss::Oc, anchor, ..options };
            let head = fit(&set, &start, &options, &Control::unwatched()).unwrap();
            assert!(head.logit(&rows[0]) > head.logit(&rows[1]) + 1.0);
            rows.chunks(2)
                .map(|pair| (head.logit(&pair[0]) + head.logit(&pair[1])).abs() / 2.0)
                .fold(0.0, f64::max)
        };
        assert!(drift(0.0) > 3.0 && drift(1.0) < 0.3, "{} {}", drift(0.0), drift(1.0));
    }

    /// On the same pairs and seed, only the curriculum can part the two.
    #[test]
    fn prism_follows_its_curriculum_and_oc_does_not() {
        let head = |loss| fitted(loss, false, 1).0;
        let oc = head(Loss::Oc);
        assert_eq!(oc, head(Loss::Oc));
        assert_ne!(oc, head(Loss::Prism));
    }

    #[test]
    fn balancing_rare_wrong_steps_lowers_their_scores() {
        let accepted = |balance| {
            let (head, steps) = fitted(Loss::Ce, balance, 10);
            steps.iter().filter(|(row, correct)| !correct && head.logit(row) >= 0.0).count()
        };
        assert!(accepted(true) < accepted(false));
    }
}
