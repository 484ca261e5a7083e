//! What a scorer gives a chain that was made wrong, and which part of that a search maximises.

use serde::{Deserialize, Serialize};

use super::{Aggregation, Chain, Edit, Run};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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
        match self {
            Self::Gain => "gain",
            Self::Step => "step",
        }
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

impl Chain {
    /// The key of an edit that names the step which it meant to break, where no label can.
    pub const WRONG_STEP: &str = "wrong_step";

    /// By the labels, else by the edit's own account, else the only step that differs from the parent's.
    pub fn step_made_wrong(&self, parent: &Self) -> Option<usize> {
        let stated = || usize::try_from(self.edit.as_ref()?.other.get(Self::WRONG_STEP)?.as_u64()?).ok();
        let only_change = || {
            let mut changed = (0..self.steps.len()).filter(|&at| parent.steps.get(at) != self.steps.get(at));
            changed.next().filter(|_| changed.next().is_none())
        };
        self.first_wrong_step().or_else(stated).or_else(only_change)
    }
}

impl Edit {
    /// The key that names an edit's control: the same dressing of the same parent, without the error.
    pub const CONTROL: &str = "control";
}

impl Run {
    pub fn reward(&self, child: usize, scorer: &str) -> Option<Reward> {
        Some(Reward::of(&self.chains()[child], self.parent(child)?, scorer))
    }

    /// A search writes the control right after its edit, which spares a look at every chain.
    pub fn control_index(&self, child: usize) -> Option<usize> {
        let id = self.chains()[child].edit.as_ref()?.other.get(Edit::CONTROL)?.as_str()?;
        let is_next = child + 1 < self.chains().len() && self.chains()[child + 1].id == id;
        if is_next { Some(child + 1) } else { self.position(id) }
    }
}
