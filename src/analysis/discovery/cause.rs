//! Whether a slice fails because its scores are all shifted, or because they tell right from wrong less well.

use crate::curves::Curves;
use crate::stats::Rate;

/// With fewer steps of the other label, a slice's cut cannot be told.
const LEAST_OF_OTHER_LABEL: usize = 10;
/// Discrimination is lost only where so many times more pairs of steps are in the wrong order.
const MORE_MISORDERED: f64 = 1.2;
/// With less than this share of the gap left at a cut of the slice's own, the cause is the cut.
const LITTLE_LEFT: f64 = 1.0 / 3.0;
/// With less than this share left, the cut is still part of the cause.
const MOST_LEFT: f64 = 2.0 / 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The gap all but closes at a cut of the slice's own.
    ShiftedCut,
    /// A third of it or more stays, and the AUROC is lower.
    LostDiscrimination,
    Unclear,
}

impl Cause {
    pub(super) fn of(own: &Side, reference: &Side) -> Self {
        let misordered = |side: &Side| 1.0 - side.auroc.unwrap_or(1.0);
        match share_left(own, reference) {
            Some(left) if left < LITTLE_LEFT => Self::ShiftedCut,
            // One point of a curve is noisy, so the whole curve must agree.
            Some(_) if misordered(own) >= MORE_MISORDERED * misordered(reference) => Self::LostDiscrimination,
            _ => Self::Unclear,
        }
    }

    /// To start a sentence with.
    pub(super) fn in_words(own: &Side, reference: &Side) -> &'static str {
        match Self::of(own, reference) {
            Self::ShiftedCut => "A shifted cut",
            Self::Unclear => "The cause is unclear",
            _ if share_left(own, reference) < Some(MOST_LEFT) => {
                "Lost discrimination, and partly a shifted cut"
            }
            _ => "Lost discrimination",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ShiftedCut => "shifted cut",
            Self::LostDiscrimination => "lost discrimination",
            Self::Unclear => "cause unclear",
        }
    }
}

/// The slice, or what it is set against: the rest, or for a regression the old scorer on the same steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Side {
    pub failures: Rate,
    /// The failures on steps of the other label.
    pub other_failures: Rate,
    /// `failures` once both sides have the reference's rate of `other_failures`.
    pub levelled: Option<Rate>,
    pub auroc: Option<f64>,
}

/// From the curves and cut of the slice, and of its reference.
pub fn sides(both: [(&Curves, f64); 2], is_correct: bool) -> [Side; 2] {
    let rates = |(curves, cut): (&Curves, f64)| {
        let (overcredit, alarms) = (curves.overcredit(cut), curves.false_alarms(cut));
        if is_correct { (alarms, overcredit) } else { (overcredit, alarms) }
    };
    let target = rates(both[1]).1.value();
    both.map(|(curves, cut)| {
        let (failures, other_failures) = rates((curves, cut));
        let levelled = target.filter(|_| other_failures.total >= LEAST_OF_OTHER_LABEL).and_then(|target| {
            let mirrored = is_correct.then(|| mirror(curves));
            let curves = mirrored.as_ref().unwrap_or(curves);
            Some(curves.overcredit(curves.cut_for_false_alarms(target)?))
        });
        Side { failures, other_failures, levelled, auroc: curves.auroc() }
    })
}

/// With the labels swapped and the scores negated, false alarms become overcredit.
fn mirror(curves: &Curves) -> Curves {
    let negated = |scores: &[f64]| scores.iter().rev().map(|score| -score).collect();
    Curves { correct: negated(&curves.wrong), wrong: negated(&curves.correct) }
}

/// How much of the gap between the sides stays once they are levelled.
/// It is taken in log odds, where 10% against 3% is still most of 22% against 3%.
fn share_left(own: &Side, reference: &Side) -> Option<f64> {
    let log_odds = |rate: Rate| ((rate.hits as f64 + 0.5) / ((rate.total - rate.hits) as f64 + 0.5)).ln();
    let (levelled, levelled_reference) = (own.levelled?, reference.levelled?);
    // Half a step is added to each count, which alone would part two sides that have no failure left.
    if levelled.value() <= levelled_reference.value() {
        return Some(0.0);
    }
    Some(
        (log_odds(levelled) - log_odds(levelled_reference))
            / (log_odds(own.failures) - log_odds(reference.failures)),
    )
}
