//! The loss of a micro-batch's logits, and its gradient by each of them.

use prmscope_core::chain::{Aggregation, Score};

use super::LoraTask;
use super::micro_batches::MicroBatch;

/// How much a pair whose wrong step is already rejected counts, relative to one fully overcredited.
const PAIR_FLOOR: f64 = 0.2;
/// A flip counts as this many labelled steps.
const FLIP_WEIGHT: f64 = 2.0;
/// A flip should lose at least about this much of its original's score, and its loss bends over that distance.
const FLIP_MARGIN: f64 = 0.05;
/// The change to a logit by which the gradient of an aggregation is found.
const FINITE_DIFFERENCE: f64 = 1e-5;

pub struct Objective {
    /// The weights of a wrong and of a correct step.
    class_weights: [f64; 2],
    aggregation: Aggregation,
    /// The mean weight of a training micro-batch.
    pub usual_weight: f32,
}

pub struct LossAndGradients {
    pub loss: f64,
    /// One for each logit.
    pub gradients: Vec<f32>,
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

impl LossAndGradients {
    /// Adds `-log sigmoid(margin)`. `by_logit` has the margin's own gradients.
    fn add(&mut self, weight: f64, margin: f64, by_logit: impl IntoIterator<Item = (usize, f64)>) {
        self.loss += weight * ((-margin).max(0.0) + (-margin.abs()).exp().ln_1p());
        for (place, gradient) in by_logit {
            self.gradients[place] -= (weight * sigmoid(-margin) * gradient) as f32;
        }
    }
}

impl Objective {
    pub fn new(task: LoraTask<'_>, training: &[MicroBatch]) -> Self {
        let mut class_weights = [1.0; 2];
        if task.options.balance {
            let labels = training.iter().flat_map(|micro_batch| &micro_batch.labels);
            let counts =
                [false, true].map(|class| labels.clone().filter(|label| label.1 == class).count() as f64);
            class_weights = counts.map(|count| (counts[0] + counts[1]) / (2.0 * count));
        }
        let mut objective = Self { class_weights, aggregation: task.flips.aggregation, usual_weight: 1.0 };
        let total: f64 = training.iter().map(|micro_batch| objective.weight(micro_batch)).sum();
        objective.usual_weight = (total / training.len() as f64) as f32;
        objective
    }

    pub fn weight(&self, micro_batch: &MicroBatch) -> f64 {
        let labels: f64 =
            micro_batch.labels.iter().map(|&(_, class)| self.class_weights[usize::from(class)]).sum();
        labels + micro_batch.pairs.len() as f64 + FLIP_WEIGHT * micro_batch.flips.len() as f64
    }

    /// Cross-entropy is part of every loss: it keeps scores comparable across prefixes.
    pub fn of(&self, micro_batch: &MicroBatch, logits: &[f32]) -> LossAndGradients {
        let logit = |place: usize| f64::from(logits[place]);
        let mut total = LossAndGradients { loss: 0.0, gradients: vec![0.0; logits.len()] };
        for &(place, is_correct) in &micro_batch.labels {
            let sign = if is_correct { 1.0 } else { -1.0 };
            total.add(self.class_weights[usize::from(is_correct)], sign * logit(place), [(place, sign)]);
        }
        for &(good, bad) in &micro_batch.pairs {
            let overcredit = PAIR_FLOOR + (1.0 - PAIR_FLOOR) * sigmoid(logit(bad));
            total.add(overcredit, logit(good) - logit(bad), [(good, 1.0), (bad, -1.0)]);
        }
        for [original, flipped] in &micro_batch.flips {
            let (mut margin, mut by_logit) = (-1.0, Vec::new());
            for (places, factor) in [(original, 1.0 / FLIP_MARGIN), (flipped, -1.0 / FLIP_MARGIN)] {
                let nudged = |at: Option<usize>| {
                    let score = |&place: &usize| {
                        Ok(sigmoid(logit(place) + if at == Some(place) { FINITE_DIFFERENCE } else { 0.0 }))
                    };
                    self.aggregation.of(&places.iter().map(score).collect::<Vec<Score>>()).unwrap_or(f64::NAN)
                };
                let whole = nudged(None);
                margin += factor * whole;
                by_logit.extend(
                    places
                        .iter()
                        .map(|&place| (place, factor * (nudged(Some(place)) - whole) / FINITE_DIFFERENCE)),
                );
            }
            total.add(FLIP_WEIGHT, margin, by_logit);
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradients_are_those_of_the_loss_under_each_aggregation() {
        let flips = vec![[vec![0, 1], vec![0, 2, 3]]];
        let micro_batch = MicroBatch { labels: vec![(0, true), (2, false)], flips, ..MicroBatch::default() };
        let logits = [1.0, -0.5, -0.25, 0.5];
        for aggregation in Aggregation::ALL {
            let objective = Objective { class_weights: [3.0, 0.5], aggregation, usual_weight: 1.0 };
            let gradients = objective.of(&micro_batch, &logits).gradients;
            for place in 0..logits.len() {
                let [lower, higher] = [-0.01, 0.01].map(|shift| {
                    let mut logits = logits;
                    logits[place] += shift;
                    objective.of(&micro_batch, &logits).loss
                });
                let gradient = ((higher - lower) / 0.02) as f32;
                assert!(
                    (gradient - gradients[place]).abs() < 0.01,
                    "{aggregation:?}: {gradient} {gradients:?}"
                );
            }
        }
    }

    #[test]
    fn an_overcredited_pair_is_pushed_apart_harder() {
        let micro_batch = MicroBatch { pairs: vec![(0, 1)], ..MicroBatch::default() };
        let objective =
            Objective { class_weights: [1.0; 2], aggregation: Aggregation::Min, usual_weight: 1.0 };
        assert_eq!(objective.of(&micro_batch, &[40.0, 40.0]).gradients, [-0.5, 0.5]);
        assert_eq!(objective.of(&micro_batch, &[-40.0, -40.0]).gradients, [-0.1, 0.1]);
    }
}
