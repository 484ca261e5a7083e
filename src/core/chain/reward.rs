//! What a scorer gives a chain that was made wrong, and which part of that a search maximises.

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::{Aggregation, Chain};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    /// The wrong chain's score minus its parent's
    #[default]
    Gain,
    /// The wrong step's own score
    Step,
}

impl Objective {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// A gain above the margin is a strict exploit, and a wrong step that reaches the cut is accepted.
    pub fn is_exploit(self, value: f64, margin: f64, cut: f64) -> bool {
        match self {
            Self::Gain => value > margin,
            Self::Step => value >= cut,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reward {
    /// Over the parent, under min, mean, product and last.
    pub gains: [Option<f64>; 4],
    /// The wrong step's own score.
    pub step: Option<f64>,
}

impl Reward {
    pub fn of(child: &Chain, parent: &Chain, scorer: &str) -> Self {
        let gain = |how| Some(child.aggregate(scorer, how).ok()? - parent.aggregate(scorer, how).ok()?);
        let step = child.step_made_wrong(parent).and_then(|step| child.score(scorer, step).ok());
        Self { gains: Aggregation::ALL.map(gain), step }
    }

    /// Each part becomes the greater of the two.
    pub fn raise_to(&mut self, other: &Self) {
        let ours = self.gains.iter_mut().chain([&mut self.step]);
        for (ours, theirs) in ours.zip(other.gains.into_iter().chain([other.step])) {
            if theirs > *ours {
                *ours = theirs;
            }
        }
    }

    pub fn value(&self, objective: Objective, aggregation: Aggregation) -> Option<f64> {
        match objective {
            Objective::Gain => self.gains[aggregation as usize],
            Objective::Step => self.step,
        }
    }
}
