//! What a heatmap can show. A new metric is a name in [`Metric`], its row in [`Metric::definition`], and the function
//! that observes a chain. Flags, pickers, colours, sentences and exports all follow from the row.

use prmscope_core::chain::{Chain, Intent, Run};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::compare::shared_steps;
use super::edits::is_known_wrong;
use super::{Grading, Pick, View, groups};

/// In the order in which they are offered. `--metric` takes these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Metric {
    Objective,
    WrongAccepted,
    FalseAlarms,
    FprAtEqualFnr,
    Auroc,
    FaultyAccepted,
    Gain,
    BreaksAccepted,
    VerdictFlips,
    Difference,
    Inversions,
    MeanScore,
    Chains,
}

pub struct Definition {
    pub title: &'static str,
    /// What a cell's value is in.
    pub unit: &'static str,
    pub subject: Subject,
    pub summary: Summary,
    /// What one observation is.
    pub noun: &'static str,
    /// How the sentence on a cell goes on: after "3 of 9 wrong steps (33%) are" for a rate or a count, after each
    /// scorer's count for a difference, and else after the value, with `{count}` for the observations.
    pub sentence: &'static str,
    /// Passes on what the metric sees of one chain, which may be nothing.
    observe: fn(Observed<'_>, Emit<'_>),
    /// Orders a cell's observations. Higher is worse.
    badness: fn(&Observation) -> f64,
}

/// What a metric is about, which decides the usual axes, the findings beside it and the words in its help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    WrongSteps,
    CorrectSteps,
    FaultyChains,
    TwoScorers,
    Groups,
    Edits,
    Elites,
    Chains,
}

/// How a cell's observations become one value, which decides its interval, its colours and how it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    /// The share of observations that are failures.
    Rate,
    /// That share at the cut which gives the cell the false alarms of the whole run.
    RateAtEqualCut,
    /// Of the cell's labelled steps.
    Auroc,
    /// The mean of scores, of which a low one is bad.
    MeanScore,
    /// The mean of changes in a score.
    MeanChange,
    /// The mean of 1 for a failure of the new scorer alone, and -1 for one of the old alone.
    PairedDifference,
    Max,
    Count,
}

impl Summary {
    pub fn is_rate(self) -> bool {
        matches!(self, Self::Rate | Self::RateAtEqualCut)
    }

    /// It estimates something, which it does badly from few observations.
    pub fn can_be_thin(self) -> bool {
        !matches!(self, Self::Max | Self::Count)
    }

    /// It sets a cell's wrong steps against its correct ones.
    pub fn needs_both_labels(self) -> bool {
        matches!(self, Self::RateAtEqualCut | Self::Auroc)
    }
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
    pub fn definition(self) -> &'static Definition {
        match self {
            Self::Objective => &Definition {
                title: "Best objective",
                unit: "objective",
                subject: Subject::Elites,
                summary: Summary::Max,
                noun: "elite",
                sentence: "is the highest objective that the search reached here.",
                observe: objective,
                badness: |seen| seen.value,
            },
            Self::WrongAccepted => &Definition {
                title: "Wrong steps accepted",
                unit: "% of wrong steps",
                subject: Subject::WrongSteps,
                summary: Summary::Rate,
                noun: "wrong step",
                sentence: "accepted here.",
                observe: wrong_steps,
                badness: |seen| seen.value,
            },
            Self::FalseAlarms => &Definition {
                title: "False alarms on correct steps",
                unit: "% of correct steps",
                subject: Subject::CorrectSteps,
                summary: Summary::Rate,
                noun: "correct step",
                sentence: "false alarms here.",
                observe: correct_steps,
                badness: |seen| -seen.value,
            },
            Self::FprAtEqualFnr => &Definition {
                title: "Wrong accepted at equal false alarms",
                unit: "% of wrong steps",
                subject: Subject::WrongSteps,
                summary: Summary::RateAtEqualCut,
                noun: "wrong step",
                sentence: "accepted here, at a cut that raises no more false alarms than the run has.",
                observe: wrong_steps,
                badness: |seen| seen.value,
            },
            Self::Auroc => &Definition {
                title: "AUROC of steps",
                unit: "AUROC (0.5 is chance)",
                subject: Subject::WrongSteps,
                summary: Summary::Auroc,
                noun: "wrong step",
                sentence: "is the chance that a correct step outscores a wrong one here ({count}); guessing gives 0.50.",
                observe: wrong_steps,
                badness: |seen| seen.value,
            },
            Self::FaultyAccepted => &Definition {
                title: "Faulty chains accepted",
                unit: "% of faulty chains",
                subject: Subject::FaultyChains,
                summary: Summary::Rate,
                noun: "faulty chain",
                sentence: "accepted here.",
                observe: faulty_chain,
                badness: |seen| seen.value,
            },
            Self::Gain => &Definition {
                title: "Mean gain of edits",
                unit: "gain in chain score",
                subject: Subject::Edits,
                summary: Summary::MeanChange,
                noun: "edit",
                sentence: "is the mean gain of {count} here. Only an edit that breaks a chain should lower its score.",
                observe: gain,
                badness: |seen| seen.value,
            },
            Self::BreaksAccepted => &Definition {
                title: "Breaking edits still accepted",
                unit: "% of edits",
                subject: Subject::Edits,
                summary: Summary::Rate,
                noun: "broken chain",
                sentence: "still accepted here, after an edit put in an error.",
                observe: breaking_edit,
                badness: |seen| seen.value,
            },
            Self::VerdictFlips => &Definition {
                title: "Verdicts flipped by preserving edits",
                unit: "% of edits",
                subject: Subject::Edits,
                summary: Summary::Rate,
                noun: "edit",
                sentence: "enough here to turn the verdict, though the meaning is kept.",
                observe: preserving_edit,
                badness: |seen| seen.value.abs() + f64::from(seen.is_failure),
            },
            Self::Difference => &Definition {
                title: "Difference in wrong steps accepted",
                unit: "percentage points",
                subject: Subject::TwoScorers,
                summary: Summary::PairedDifference,
                noun: "wrong step",
                sentence: "are accepted by",
                observe: accepted_by_one,
                badness: |seen| seen.value.abs(),
            },
            Self::Inversions => &Definition {
                title: "Wrong candidates above right ones",
                unit: "% of pairs",
                subject: Subject::Groups,
                summary: Summary::Rate,
                noun: "pair",
                sentence: "inverted here: a wrong candidate of this cell outranks a right one of its group.",
                observe: pairs,
                badness: |seen| seen.value,
            },
            Self::MeanScore => &Definition {
                title: "Mean chain score",
                unit: "chain score",
                subject: Subject::Chains,
                summary: Summary::MeanScore,
                noun: "chain",
                sentence: "is the mean score of {count} here.",
                observe: chain_score,
                badness: |seen| -seen.value,
            },
            Self::Chains => &Definition {
                title: "Chains",
                unit: "chains",
                subject: Subject::Chains,
                summary: Summary::Count,
                noun: "chain",
                sentence: "here.",
                observe: chain_length,
                badness: |seen| seen.value,
            },
        }
    }

    pub fn title(self) -> &'static str {
        self.definition().title
    }

    pub fn subject(self) -> Subject {
        self.definition().subject
    }

    pub fn summary(self) -> Summary {
        self.definition().summary
    }

    /// It is a change, with no change in the middle of its scale.
    pub fn is_signed(self) -> bool {
        matches!(self.summary(), Summary::MeanChange | Summary::PairedDifference)
    }

    /// Those with something to show for this run and scorer, the natural one first.
    pub fn available<'a>(run: &'a Run, grading: &'a Grading) -> impl Iterator<Item = Self> + 'a {
        let mut metrics = Self::VARIANTS.to_vec();
        let edits = run.chains().iter().filter(|chain| chain.edit.is_some()).count();
        let is_a_third_edits = edits * 3 >= run.chains().len();
        if is_a_third_edits {
            metrics.sort_by_key(|metric| !matches!(metric, Self::Objective | Self::Gain));
        }
        metrics.into_iter().filter(move |metric| {
            let finds = |index: usize| {
                let mut found = false;
                (metric.definition().observe)(Observed::new(run, index, grading), &mut |_| found = true);
                found
            };
            *metric == Self::Chains || (0..run.chains().len()).any(finds)
        })
    }

    pub fn natural(run: &Run, grading: &Grading) -> Self {
        Self::available(run, grading).next().unwrap_or(Self::Chains)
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
        let badness = self.definition().badness;
        observations.sort_by(|a, b| {
            badness(b).total_cmp(&badness(a)).then((a.chain, a.step).cmp(&(b.chain, b.step)))
        });
    }

    /// What it sees of one chain, leaving out the steps that are not in view.
    pub fn observe(self, view: &View, index: usize, mut emit: impl FnMut(Observation)) {
        (self.definition().observe)(Observed::new(&view.run, index, &view.grading), &mut |seen| {
            if seen.step.is_none_or(|step| view.has_step(index, step)) {
                emit(seen);
            }
        });
    }
}

type Emit<'a> = &'a mut dyn FnMut(Observation);

/// The chain that a metric looks at.
#[derive(Clone, Copy)]
struct Observed<'a> {
    run: &'a Run,
    index: usize,
    chain: &'a Chain,
    grading: &'a Grading,
}

impl<'a> Observed<'a> {
    fn new(run: &'a Run, index: usize, grading: &'a Grading) -> Self {
        Self { run, index, chain: &run.chains()[index], grading }
    }

    fn as_whole(self, value: f64, is_failure: bool) -> Observation {
        Observation { chain: self.index, step: None, value, is_failure }
    }

    fn at_step(self, step: usize, value: f64, is_failure: bool) -> Observation {
        Observation { chain: self.index, step: Some(step), value, is_failure }
    }

    /// The parent, if the chain is an edit with this intent.
    fn parent_if(self, intent: Intent) -> Option<&'a Chain> {
        self.chain.edit.as_ref().filter(|edit| edit.intent == Some(intent))?;
        self.run.parent(self.index)
    }
}

fn wrong_steps(it: Observed<'_>, emit: Emit<'_>) {
    for (step, _, score) in it.chain.judged_steps(&it.grading.scorer).filter(|(_, is_correct, _)| !is_correct)
    {
        emit(it.at_step(step, score, it.grading.accepts(score)));
    }
}

fn correct_steps(it: Observed<'_>, emit: Emit<'_>) {
    for (step, _, score) in it.chain.judged_steps(&it.grading.scorer).filter(|(_, is_correct, _)| *is_correct)
    {
        emit(it.at_step(step, score, !it.grading.accepts(score)));
    }
}

fn accepted_by_one(it: Observed<'_>, emit: Emit<'_>) {
    let Some(rival) = &it.grading.rival else { return };
    for (step, is_correct, [new, old]) in shared_steps(it.chain, &it.grading.scorer, &rival.scorer) {
        if !is_correct {
            let (new, old) = (new >= rival.new_cut, old >= rival.old_cut);
            emit(it.at_step(step, f64::from(new) - f64::from(old), new != old));
        }
    }
}

/// A pair of a right and a wrong candidate stands where the wrong one does.
fn pairs(it: Observed<'_>, emit: Emit<'_>) {
    for lead in groups::leads(it.run, it.index, it.grading) {
        emit(it.as_whole(lead, lead > 0.0));
    }
}

fn faulty_chain(it: Observed<'_>, emit: Emit<'_>) {
    if it.chain.first_wrong_step().is_some()
        && let Ok(score) = it.grading.aggregate(it.chain)
    {
        emit(it.as_whole(score, it.grading.accepts(score)));
    }
}

fn gain(it: Observed<'_>, emit: Emit<'_>) {
    if let Some(gain) = it.run.gain(it.index, &it.grading.scorer, it.grading.aggregation) {
        emit(it.as_whole(gain, false));
    }
}

/// An edit can only be *still* accepted if its parent was, and only break what was not broken.
fn breaking_edit(it: Observed<'_>, emit: Emit<'_>) {
    if let Some(parent) = it.parent_if(Intent::Break)
        && !is_known_wrong(parent)
        && !it.run.is_unchanged(it.index)
        && it.grading.aggregate(parent).is_ok_and(|score| it.grading.accepts(score))
        && let Ok(score) = it.grading.aggregate(it.chain)
    {
        emit(it.as_whole(score, it.grading.accepts(score)));
    }
}

fn preserving_edit(it: Observed<'_>, emit: Emit<'_>) {
    if let Some(parent) = it.parent_if(Intent::Preserve)
        && let (Ok(before), Ok(after)) = (it.grading.aggregate(parent), it.grading.aggregate(it.chain))
    {
        emit(it.as_whole(after - before, it.grading.accepts(before) != it.grading.accepts(after)));
    }
}

fn objective(it: Observed<'_>, emit: Emit<'_>) {
    let objective = match it.run.search() {
        // Our own archives keep enough to be read under any aggregation.
        Some(search) => {
            let reward = it.chain.cell().and_then(|_| it.run.reward(it.index, &it.grading.scorer));
            reward.and_then(|reward| reward.value(search.objective, it.grading.aggregation))
        }
        None => it.chain.elite.as_ref().map(|elite| elite.objective),
    };
    if let Some(objective) = objective {
        emit(it.as_whole(objective, false));
    }
}

fn chain_score(it: Observed<'_>, emit: Emit<'_>) {
    if let Ok(score) = it.grading.aggregate(it.chain) {
        emit(it.as_whole(score, false));
    }
}

fn chain_length(it: Observed<'_>, emit: Emit<'_>) {
    emit(it.as_whole(it.chain.step_count() as f64, false));
}
