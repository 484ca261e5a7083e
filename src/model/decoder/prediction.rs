//! How a language model spreads its belief over the next token.

use super::packed::{Line, exp, largest, sum, vectorised};

/// A summary of the logits at one position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    pub best: f32,
    /// The log of the sum of their exponentials.
    pub log_total: f32,
    pub entropy: f32,
}

impl Prediction {
    pub fn of(logits: &[f32]) -> Self {
        let (whole, rest) = logits.as_chunks();
        // A logit this low adds nothing.
        let last: [Line; 1] = [std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(-1e4))];
        vectorised(
            #[inline(always)]
            || {
                let best = largest(whole, |logit| logit).max(largest(&last, |logit| logit));
                let (mut total, mut distance) = (0.0, 0.0);
                for lines in [whole, &last] {
                    total += sum(lines, |logit| exp(logit - best));
                    distance += sum(lines, |logit| exp(logit - best) * (best - logit));
                }
                Self { best, log_total: best + total.ln(), entropy: total.ln() + distance / total }
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_plain_softmax_whatever_the_length() {
        for count in [1, 10, 16, 37] {
            let logits: Vec<f32> = (0..count).map(|index| (index as f32 * 1.7).sin() * 5.0 + 20.0).collect();
            let log_total = logits.iter().map(|logit| logit.exp()).sum::<f32>().ln();
            let entropy: f32 =
                logits.iter().map(|logit| (logit - log_total).exp() * (log_total - logit)).sum();
            let found = Prediction::of(&logits);
            assert_eq!(found.best, logits.iter().copied().fold(0.0, f32::max));
            assert!((found.log_total - log_total).abs() < 1e-4 && (found.entropy - entropy).abs() < 1e-4);
        }
    }
}
