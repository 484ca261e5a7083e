//! What is worked out about a chain or a step to describe it: when its error is caught, and whether its sums hold.

use std::cmp::Ordering;

use crate::analysis::Grading;
use crate::chain::{Chain, FirstError, Missing};
use crate::verify::{self, Truth};

pub const DETECTIONS: [&str; 4] = ["early", "exact", "late", "never"];
/// The gravest first.
pub const EQUATIONS: [&str; 4] = ["false", "undecided", "true", "none"];

/// Where the first rejected step lies against the first wrong one. Unknown once a score is missing before it.
pub fn detection(chain: &Chain, grading: &Grading) -> Option<&'static str> {
    let FirstError::At(wrong) = chain.first_error()? else { return None };
    for (step, score) in chain.step_scores(&grading.scorer).ok()?.iter().enumerate() {
        match *score {
            Ok(score) if !grading.accepts(score) => {
                return Some(match step.cmp(&wrong) {
                    Ordering::Less => "early",
                    Ordering::Equal => "exact",
                    Ordering::Greater => "late",
                });
            }
            Ok(_) | Err(Missing::NotJudged) => {}
            Err(_) => return None,
        }
    }
    Some("never")
}

/// The gravest that the verifier says of any equation between numbers in these steps.
pub fn equation(steps: &[String]) -> Option<&'static str> {
    let claims = steps.iter().flat_map(|step| verify::claims(step));
    let ranks = claims.map(|claim| match claim.truth {
        Truth::False => 0,
        Truth::Undecided => 1,
        Truth::True => 2,
    });
    (!steps.is_empty()).then(|| EQUATIONS[ranks.min().unwrap_or(3)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::examples::scored;

    #[test]
    fn detection_goes_by_the_first_rejection_and_is_unknown_past_a_missing_score() {
        let of = |scores: [f64; 3]| detection(&scored("a", "+-.", &scores), &Grading::of("prm"));
        assert_eq!(
            [[0.1, 0.1, 0.9], [0.9, 0.1, 0.1], [0.9, 0.5, 0.1], [0.9; 3]].map(of),
            DETECTIONS.map(Some)
        );
        assert_eq!([[0.9, 0.9, f64::NAN], [0.9, 0.1, f64::NAN]].map(of), [None, Some("exact")]);
        assert_eq!(detection(&scored("a", "++", &[0.1, 0.9]), &Grading::of("prm")), None);
    }
}
