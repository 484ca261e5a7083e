//! Why a group is lost, and what would win it back.

use prmscope_core::chain::Aggregation;

use super::{Candidate, Group};
use crate::View;

/// A smaller margin is a near tie. Where a group's scores span more than 1, it is this share of their span.
pub const NEAR_TIE: f64 = 0.05;

/// A loss is of the first kind that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LossKind {
    NearTie,
    /// The best right candidate has just one step below the cut.
    OneRejectedStep,
    /// The wrong winner has none.
    AcceptedThroughout,
    Other,
}

impl LossKind {
    pub const ALL: [Self; 4] = [Self::NearTie, Self::OneRejectedStep, Self::AcceptedThroughout, Self::Other];

    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::NearTie => "near_tie",
            Self::OneRejectedStep => "one_rejected_step",
            Self::AcceptedThroughout => "accepted_throughout",
            Self::Other => "other",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::NearTie => "near tie",
            Self::OneRejectedStep => "one step rejected",
            Self::AcceptedThroughout => "wrong accepted",
            Self::Other => "both rejected",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    pub winner: Candidate,
    pub best_right: Candidate,
    pub margin: f64,
    pub kind: LossKind,
    /// Those under which a right candidate outranks every wrong one.
    pub won_back_by: Vec<Aggregation>,
}

impl Group {
    /// `None` unless a wrong candidate outranks every right one.
    pub fn loss(&self, view: &View) -> Option<Loss> {
        let (winner, best_right) = (self.best(false)?, self.best(true)?);
        let margin = self.margin().filter(|&margin| margin > 0.0)?;
        let span = self.candidates.first()?.score - self.candidates.last()?.score;
        let rejected_steps = |candidate: Candidate| {
            let scores = view.chain(candidate.chain).step_scores(&view.grading.scorer).ok()?;
            Some(scores.iter().flatten().filter(|&&score| !view.grading.accepts(score)).count())
        };
        let kind = if margin < NEAR_TIE * span.max(1.0) {
            LossKind::NearTie
        } else if rejected_steps(best_right) == Some(1) {
            LossKind::OneRejectedStep
        } else if rejected_steps(winner).map_or(view.grading.accepts(winner.score), |steps| steps == 0) {
            LossKind::AcceptedThroughout
        } else {
            LossKind::Other
        };
        // Under each aggregation, the best scores of a wrong candidate and of a right one.
        let mut best = Aggregation::ALL.map(|how| (how, [None::<f64>; 2]));
        for chain in self.chains().map(|chain| view.chain(chain)) {
            let Some(is_right) = chain.correct else { continue };
            for (how, best) in &mut best {
                if let Ok(score) = chain.aggregate(&view.grading.scorer, *how) {
                    let best = &mut best[usize::from(is_right)];
                    *best = Some(best.map_or(score, |best| best.max(score)));
                }
            }
        }
        let wins_back = |(how, [wrong, right]): (_, [Option<f64>; 2])| (right? > wrong?).then_some(how);
        let won_back_by = best.into_iter().filter_map(wins_back).collect();
        Some(Loss { winner, best_right, margin, kind, won_back_by })
    }
}
