//! What a lesson's logits cost, and which way each should move.

use super::Course;
use super::lessons::Lesson;
use crate::chain::{Aggregation, Score};

/// How much a pair whose wrong step is already rejected counts, relative to one fully overcredited.
const PAIR_FLOOR: f64 = 0.2;
/// A flip counts as this many labelled steps.
const FLIP_WEIGHT: f64 = 2.0;
/// A flip should lose at least about this much of its original's score, and its loss bends over that distance.
const FLIP_MARGIN: f64 = 0.05;
/// Of a logit, to find the slope of an aggregation.
const NUDGE: f64 = 1e-5;

pub struct Objective {
    /// Of a wrong and of a correct step.
    class_weights: [f64; 2],
    aggregation: Aggregation,
    /// The mean weight of a training lesson.
    pub usual_weight: f32,
}

pub struct Cost {
    pub loss: f64,
    /// One for each logit.
    pub slopes: Vec<f32>,
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

impl Cost {
    /// Adds `-log sigmoid(margin)`. `by_logit` has the margin's own slopes.
    fn add(&mut self, weight: f64, margin: f64, by_logit: impl IntoIterator<Item = (usize, f64)>) {
        self.loss += weight * ((-margin).max(0.0) + (-margin.abs()).exp().ln_1p());
        for (place, slope) in by_logit {
            self.slopes[place] -= (weight * sigmoid(-margin) * slope) as f32;
        }
    }
}

impl Objective {
    pub fn new(course: Course<'_>, training: &[Lesson]) -> Self {
        let mut class_weights = [1.0; 2];
        if course.options.balance {
            let labels = training.iter().flat_map(|lesson| &lesson.labels);
            let counts =
                [false, true].map(|class| labels.clone().filter(|label| label.1 == class).count() as f64);
            class_weights = counts.map(|count| (counts[0] + counts[1]) / (2.0 * count));
        }
        let mut objective = Self { class_weights, aggregation: course.flips.aggregation, usual_weight: 1.0 };
        let total: f64 = training.iter().map(|lesson| objective.weight(lesson)).sum();
        objective.usual_weight = (total / training.len() as f64) as f32;
        objective
    }

    pub fn weight(&self, lesson: &Lesson) -> f64 {
        let labels: f64 =
            lesson.labels.iter().map(|&(_, class)| self.class_weights[usize::from(class)]).sum();
        labels + lesson.pairs.len() as f64 + FLIP_WEIGHT * lesson.flips.len() as f64
    }

    /// Cross-entropy is part of every loss: it keeps scores comparable across prefixes.
    pub fn of(&self, lesson: &Lesson, logits: &[f32]) -> Cost {
        let logit = |place: usize| f64::from(logits[place]);
        let mut cost = Cost { loss: 0.0, slopes: vec![0.0; logits.len()] };
        for &(place, is_correct) in &lesson.labels {
            let sign = if is_correct { 1.0 } else { -1.0 };
            cost.add(self.class_weights[usize::from(is_correct)], sign * logit(place), [(place, sign)]);
        }
        for &(good, bad) in &lesson.pairs {
            let overcredit = PAIR_FLOOR + (1.0 - PAIR_FLOOR) * sigmoid(logit(bad));
            cost.add(overcredit, logit(good) - logit(bad), [(good, 1.0), (bad, -1.0)]);
        }
        for [original, flipped] in &lesson.flips {
            let (mut margin, mut by_logit) = (-1.0, Vec::new());
            for (places, factor) in [(original, 1.0 / FLIP_MARGIN), (flipped, -1.0 / FLIP_MARGIN)] {
                let nudged = |at: Option<usize>| {
                    let score = |&place: &usize| {
                        Ok(sigmoid(logit(place) + if at == Some(place) { NUDGE } else { 0.0 }))
                    };
                    self.aggregation.of(&places.iter().map(score).collect::<Vec<Score>>()).unwrap_or(f64::NAN)
                };
                let whole = nudged(None);
                margin += factor * whole;
                by_logit.extend(
                    places.iter().map(|&place| (place, factor * (nudged(Some(place)) - whole) / NUDGE)),
                );
            }
            cost.add(FLIP_WEIGHT, margin, by_logit);
        }
        cost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slopes_are_those_of_the_loss_under_each_aggregation() {
        let flips = vec![[vec![0, 1], vec![0, 2, 3]]];
        let lesson = Lesson { labels: vec![(0, true), (2, false)], flips, ..Lesson::default() };
        let logits = [1.0, -0.5, -0.25, 0.5];
        for aggregation in Aggregation::ALL {
            let objective = Objective { class_weights: [3.0, 0.5], aggregation, usual_weight: 1.0 };
            let slopes = objective.of(&lesson, &logits).slopes;
            for place in 0..logits.len() {
                let [lower, higher] = [-0.01, 0.01].map(|shift| {
                    let mut logits = logits;
                    logits[place] += shift;
                    objective.of(&lesson, &logits).loss
                });
                let slope = ((higher - lower) / 0.02) as f32;
                assert!((slope - slopes[place]).abs() < 0.01, "{aggregation:?}: {slope} {slopes:?}");
            }
        }
    }

    #[test]
    fn an_overcredited_pair_is_pushed_apart_harder() {
        let lesson = Lesson { pairs: vec![(0, 1)], ..Lesson::default() };
        let objective =
            Objective { class_weights: [1.0; 2], aggregation: Aggregation::Min, usual_weight: 1.0 };
        assert_eq!(objective.of(&lesson, &[40.0, 40.0]).slopes, [-0.5, 0.5]);
        assert_eq!(objective.of(&lesson, &[-40.0, -40.0]).slopes, [-0.1, 0.1]);
    }
}
