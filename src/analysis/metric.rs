//! What a heatmap can show.

use super::{Lens, Pick};
use crate::chain::{Intent, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Objective,
    WrongAccepted,
    FalseAlarms,
    FaultyAccepted,
    Gain,
    BreaksAccepted,
    MeanScore,
    Chains,
}

/// How a cell's observations become one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    /// The share of observations that are failures.
    Rate,
    Mean,
    Max,
    Count,
}

/// One step or chain as a metric sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    pub chain: usize,
    pub step: Option<usize>,
    /// The score, gain or objective.
    pub value: f64,
    pub is_failure: bool,
}

impl Observation {
    pub fn pick(&self) -> Pick {
        Pick { chain: self.chain, step: self.step }
    }
}

impl Metric {
    const ALL: [Self; 8] = [
        Self::Objective,
        Self::WrongAccepted,
        Self::FalseAlarms,
        Self::FaultyAccepted,
        Self::Gain,
        Self::BreaksAccepted,
        Self::MeanScore,
        Self::Chains,
    ];

    /// Those with something to show for this run and scorer, the natural default first.
    pub fn available(run: &Run, lens: &Lens) -> Vec<Self> {
        let applies = |metric: &Self| {
            let mut found = *metric == Self::Chains;
            for chain in 0..run.chains().len() {
                metric.observe(run, chain, lens, |_| found = true);
                if found {
                    break;
                }
            }
            found
        };
        let mut metrics: Vec<Self> = Self::ALL.into_iter().filter(applies).collect();
        let edits = run.chains().iter().filter(|chain| chain.edit.is_some()).count();
        if edits * 3 >= run.chains().len() {
            metrics.sort_by_key(|metric| !matches!(metric, Self::Objective | Self::Gain));
        }
        metrics
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Objective => "Best objective",
            Self::WrongAccepted => "Wrong steps accepted",
            Self::FalseAlarms => "False alarms on correct steps",
            Self::FaultyAccepted => "Faulty chains accepted",
            Self::Gain => "Mean gain of edits",
            Self::BreaksAccepted => "Breaking edits still accepted",
            Self::MeanScore => "Mean chain score",
            Self::Chains => "Chains",
        }
    }

    /// What one observation's value is.
    pub fn value_name(self) -> &'static str {
        match self {
            Self::Objective => "objective",
            Self::WrongAccepted | Self::FalseAlarms => "step score",
            Self::Gain => "gain",
            Self::FaultyAccepted | Self::BreaksAccepted | Self::MeanScore => "score",
            Self::Chains => "steps",
        }
    }

    pub fn summary(self) -> Summary {
        match self {
            Self::Objective => Summary::Max,
            Self::WrongAccepted | Self::FalseAlarms | Self::FaultyAccepted | Self::BreaksAccepted => {
                Summary::Rate
            }
            Self::Gain | Self::MeanScore => Summary::Mean,
            Self::Chains => Summary::Count,
        }
    }

    /// Higher is worse, for ranking.
    pub fn badness(self, observation: &Observation) -> f64 {
        if matches!(self, Self::FalseAlarms | Self::MeanScore) {
            -observation.value
        } else {
            observation.value
        }
    }

    /// The rate that must be read beside this one, since moving the cut trades one for the other.
    pub fn counterpart(self) -> Self {
        if self == Self::FalseAlarms { Self::WrongAccepted } else { Self::FalseAlarms }
    }

    pub fn observe(self, run: &Run, index: usize, lens: &Lens, mut emit: impl FnMut(Observation)) {
        let chain = &run.chains()[index];
        let value = match self {
            Self::WrongAccepted | Self::FalseAlarms => {
                let wanted = self == Self::FalseAlarms;
                for (step, _, value) in chain.judged_steps(&lens.scorer).filter(|judged| judged.1 == wanted) {
                    emit(Observation {
                        chain: index,
                        step: Some(step),
                        value,
                        is_failure: lens.accepts(value) != wanted,
                    });
                }
                return;
            }
            // Our own archives keep enough to be read under any aggregation.
            Self::Objective if run.search().is_some() => {
                chain.cell().and_then(|_| run.gain(index, &lens.scorer, lens.aggregation))
            }
            Self::Objective => chain.elite.as_ref().map(|elite| elite.objective),
            Self::FaultyAccepted => chain.first_wrong_step().and_then(|_| lens.aggregate(chain).ok()),
            Self::Gain => run.gain(index, &lens.scorer, lens.aggregation),
            // An edit can only be *still* accepted if its parent was, and only break what was not broken.
            Self::BreaksAccepted => run
                .parent(index)
                .filter(|_| chain.edit.as_ref().is_some_and(|edit| edit.intent == Some(Intent::Break)))
                .filter(|parent| parent.first_wrong_step().is_none() && !run.is_unchanged(index))
                .filter(|parent| lens.aggregate(parent).is_ok_and(|score| lens.accepts(score)))
                .and_then(|_| lens.aggregate(chain).ok()),
            Self::MeanScore => lens.aggregate(chain).ok(),
            Self::Chains => Some(chain.step_count() as f64),
        };
        if let Some(value) = value {
            let is_failure = self.summary() == Summary::Rate && lens.accepts(value);
            emit(Observation { chain: index, step: None, value, is_failure });
        }
    }
}
