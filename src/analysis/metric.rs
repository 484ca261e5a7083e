//! What a heatmap can show.

use super::compare::shared_steps;
use super::edits::is_known_wrong;
use super::{Grading, Pick, View};
use crate::chain::{Intent, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Metric {
    Objective,
    WrongAccepted,
    FalseAlarms,
    // A grid works these two out for each cell. Their observations are those of `WrongAccepted`.
    FprAtEqualFnr,
    Auroc,
    FaultyAccepted,
    Gain,
    BreaksAccepted,
    VerdictFlips,
    Difference,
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
    /// Those with something to show for this run and scorer, the natural one first.
    pub fn available<'a>(run: &'a Run, grading: &'a Grading) -> impl Iterator<Item = Self> + 'a {
        let mut metrics = <Self as clap::ValueEnum>::value_variants().to_vec();
        if run.chains().iter().filter(|chain| chain.edit.is_some()).count() * 3 >= run.chains().len() {
            metrics.sort_by_key(|metric| !matches!(metric, Self::Objective | Self::Gain));
        }
        metrics.into_iter().filter(|metric| {
            let finds = |chain: usize| {
                let mut found = false;
                metric.observe_chain(run, chain, grading, |_| found = true);
                found
            };
            *metric == Self::Chains || (0..run.chains().len()).any(finds)
        })
    }

    pub fn natural(run: &Run, grading: &Grading) -> Self {
        Self::available(run, grading).next().unwrap_or(Self::Chains)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Objective => "Best objective",
            Self::WrongAccepted => "Wrong steps accepted",
            Self::FalseAlarms => "False alarms on correct steps",
            Self::FprAtEqualFnr => "Wrong accepted at equal false alarms",
            Self::Auroc => "AUROC of steps",
            Self::FaultyAccepted => "Faulty chains accepted",
            Self::Gain => "Mean gain of edits",
            Self::BreaksAccepted => "Breaking edits still accepted",
            Self::VerdictFlips => "Verdicts flipped by preserving edits",
            Self::Difference => "Difference in wrong steps accepted",
            Self::MeanScore => "Mean chain score",
            Self::Chains => "Chains",
        }
    }

    pub fn summary(self) -> Summary {
        match self {
            Self::Objective => Summary::Max,
            Self::WrongAccepted
            | Self::FalseAlarms
            | Self::FprAtEqualFnr
            | Self::FaultyAccepted
            | Self::BreaksAccepted
            | Self::VerdictFlips => Summary::Rate,
            Self::Gain | Self::Difference | Self::MeanScore | Self::Auroc => Summary::Mean,
            Self::Chains => Summary::Count,
        }
    }

    /// It sets a cell's wrong steps against its correct ones.
    pub fn needs_both_labels(self) -> bool {
        matches!(self, Self::FprAtEqualFnr | Self::Auroc)
    }

    /// It is a change, with no change in the middle of its scale.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Gain | Self::Difference)
    }

    /// Higher is worse, for ranking.
    fn badness(self, observation: &Observation) -> f64 {
        match self {
            Self::FalseAlarms | Self::MeanScore => -observation.value,
            Self::Difference => observation.value.abs(),
            Self::VerdictFlips => observation.value.abs() + f64::from(observation.is_failure),
            _ => observation.value,
        }
    }

    /// Worst first.
    pub fn observations(self, view: &View) -> Vec<Observation> {
        let mut found = Vec::new();
        for &index in view.chains.iter() {
            self.observe(view, index, |seen| found.push(seen));
        }
        self.sort(&mut found);
        found
    }

    pub fn sort(self, observations: &mut [Observation]) {
        observations.sort_unstable_by(|a, b| {
            self.badness(b).total_cmp(&self.badness(a)).then((a.chain, a.step).cmp(&(b.chain, b.step)))
        });
    }

    /// What it sees of one chain, leaving out the steps that are not in view.
    pub fn observe(self, view: &View, index: usize, mut emit: impl FnMut(Observation)) {
        self.observe_chain(&view.run, index, &view.grading, |seen| {
            if seen.step.is_none_or(|step| view.has_step(index, step)) {
                emit(seen);
            }
        });
    }

    fn observe_chain(self, run: &Run, index: usize, grading: &Grading, mut emit: impl FnMut(Observation)) {
        let chain = &run.chains()[index];
        let intent = || chain.edit.as_ref()?.intent;
        let value = match self {
            Self::WrongAccepted | Self::FalseAlarms | Self::FprAtEqualFnr | Self::Auroc => {
                let wanted = self == Self::FalseAlarms;
                for (step, _, value) in
                    chain.judged_steps(&grading.scorer).filter(|judged| judged.1 == wanted)
                {
                    emit(Observation {
                        chain: index,
                        step: Some(step),
                        value,
                        is_failure: grading.accepts(value) != wanted,
                    });
                }
                return;
            }
            Self::Difference => {
                let Some(rival) = &grading.rival else { return };
                for (step, _, [ours, theirs]) in
                    shared_steps(chain, &grading.scorer, &rival.scorer).filter(|shared| !shared.1)
                {
                    let value = f64::from(ours >= rival.new_cut) - f64::from(theirs >= rival.old_cut);
                    emit(Observation { chain: index, step: Some(step), value, is_failure: value != 0.0 });
                }
                return;
            }
            Self::VerdictFlips => {
                if intent() == Some(Intent::Preserve)
                    && let Some(parent) = run.parent(index)
                    && let (Ok(before), Ok(after)) = (grading.aggregate(parent), grading.aggregate(chain))
                {
                    emit(Observation {
                        chain: index,
                        step: None,
                        value: after - before,
                        is_failure: grading.accepts(before) != grading.accepts(after),
                    });
                }
                return;
            }
            // Our own archives keep enough to be read under any aggregation.
            Self::Objective if run.search().is_some() => {
                let reward = chain.cell().and_then(|_| run.reward(index, &grading.scorer));
                reward
                    .zip(run.search())
                    .and_then(|(reward, search)| reward.value(search.objective, grading.aggregation))
            }
            Self::Objective => chain.elite.as_ref().map(|elite| elite.objective),
            Self::FaultyAccepted => chain.first_wrong_step().and_then(|_| grading.aggregate(chain).ok()),
            Self::Gain => run.gain(index, &grading.scorer, grading.aggregation),
            // An edit can only be *still* accepted if its parent was, and only break what was not broken.
            Self::BreaksAccepted => {
                if intent() == Some(Intent::Break)
                    && let Some(parent) = run.parent(index)
                    && !is_known_wrong(parent)
                    && !run.is_unchanged(index)
                    && grading.aggregate(parent).is_ok_and(|score| grading.accepts(score))
                {
                    grading.aggregate(chain).ok()
                } else {
                    None
                }
            }
            Self::MeanScore => grading.aggregate(chain).ok(),
            Self::Chains => Some(chain.step_count() as f64),
        };
        if let Some(value) = value {
            let is_failure = self.summary() == Summary::Rate && grading.accepts(value);
            emit(Observation { chain: index, step: None, value, is_failure });
        }
    }
}
