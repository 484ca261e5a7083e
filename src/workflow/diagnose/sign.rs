//! A sign of a weakness: what one method shows, with the steps that show it.

use std::collections::HashSet;

use prmscope_analysis::attack::LEAST_PROBLEMS;
use prmscope_analysis::stats::{self, Interval, Rate};
use prmscope_analysis::{View, split};
use prmscope_report::pages::diagnosis::{Evidence, Example, Failure, Method, SignResult};
use prmscope_stress::search::Recipe;

/// The least that a weakness surely adds: to a rate of failure, or to a score from 0 to 1.
pub const LEAST_EXCESS: f64 = 0.05;
/// A scorer that fails this share of a label's steps gives all steps one verdict.
pub const NEARLY_ALL: f64 = 0.9;
/// A model that misses more than this of every kind of error has no good kind to be measured by.
const WORST_REFERENCE: f64 = 0.4;
/// Kinds of error differ a little under any model, so one must surely stand out by this.
const LEAST_EXCESS_OF_KIND: f64 = 0.1;
/// An attack halves the problems by the seed itself, and its held-out half is to be shared between suite and training.
const OTHER_LOTS: u64 = 0x5eed;

/// Held-out problems measure what the others suggest. They give the suite, and the others the training data.
pub fn is_held_out(view: &View, chain: usize, seed: u64) -> bool {
    split::is_held_out(view.problem(chain), 0.5, seed ^ OTHER_LOTS)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub chain: usize,
    pub step: usize,
}

impl Place {
    pub fn score(self, view: &View) -> Option<f64> {
        view.chain(self.chain).score(&view.grading.scorer, self.step).ok()
    }

    pub fn label(self, view: &View) -> Option<bool> {
        view.chain(self.chain).label(self.step)
    }

    /// Empty in a run without text.
    pub fn text(self, view: &View) -> &str {
        view.chain(self.chain).steps.get(self.step).map_or("", String::as_str)
    }

    pub fn fails(self, view: &View) -> bool {
        self.score(view)
            .zip(self.label(view))
            .is_some_and(|(score, label)| view.grading.accepts(score) != label)
    }
}

/// A labelled step, and the same step without the edit that is on trial.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub at: Place,
    pub before: Option<Place>,
}

impl Trial {
    pub fn is_scored(&self, view: &View) -> bool {
        self.at.score(view).is_some() && self.before.is_none_or(|before| before.score(view).is_some())
    }

    fn change(&self, view: &View) -> Option<f64> {
        Some(self.at.score(view)? - self.before?.score(view)?)
    }

    /// 1 if only the edited step fails, and -1 if only the other does.
    fn added_failure(&self, view: &View) -> f64 {
        f64::from(self.at.fails(view)) - f64::from(self.before.is_some_and(|before| before.fails(view)))
    }
}

/// How to get more steps like a sign's, to train on.
pub enum Source {
    Filter(String),
    Edit(String),
    Search(Recipe),
    Phrase(String),
}

pub struct Sign {
    pub result: SignResult,
    /// The run that its trials are in.
    pub view: View,
    /// A typical one first.
    pub failures: Vec<Trial>,
    /// What it surely adds, as for [`LEAST_EXCESS`].
    pub excess: f64,
    /// The causal test speaks against its phrase, which then only marks the steps.
    pub is_refuted: bool,
    pub source: Source,
}

impl Sign {
    /// The run's own failures, and a phrase that works anywhere, are nearer to real use than edits by rule.
    pub fn gravity(&self) -> f64 {
        if self.is_collapse() {
            return f64::INFINITY;
        }
        let is_made_up = matches!(self.result.method, Method::Perturb | Method::Search);
        if is_made_up { self.excess / 2.0 } else { self.excess }
    }

    /// The scorer gives all steps one verdict.
    pub fn is_collapse(&self) -> bool {
        self.result.method == Method::Score && self.result.held_out.rate().value() >= Some(NEARLY_ALL)
    }

    pub fn example(&self) -> Option<Example> {
        let (view, &Trial { at, before }) = (&self.view, self.failures.first()?);
        let chain = view.chain(at.chain);
        Some(Example {
            id: chain.id.clone(),
            step: at.step,
            problem: chain.problem.to_string(),
            before: chain.text().prefix(at.step).steps.to_vec(),
            text: at.text(view).to_owned(),
            score: at.score(view),
            score_before: before.and_then(|before| before.score(view)),
        })
    }
}

/// What an edit did on held-out problems, whether or not that makes a sign. Both are 95%, by problem.
pub struct Measured {
    pub rate: Option<Interval>,
    pub change: Option<Interval>,
}

/// What an edit might do to a model, with the scored trials that will tell.
pub struct Suspicion<'a> {
    pub view: &'a View,
    pub method: Method,
    pub edit: String,
    /// To follow "when".
    pub condition: String,
    pub families: Vec<String>,
    pub source: Source,
    /// Of the problems that must suggest it. Empty where something else has.
    pub seen: Vec<Trial>,
    pub held_out: Vec<Trial>,
}

impl Suspicion<'_> {
    pub fn can_be_tested(&self) -> bool {
        self.held_out.iter().map(|trial| self.problem(trial)).collect::<HashSet<_>>().len() >= LEAST_PROBLEMS
    }

    pub fn measured(&self) -> Measured {
        let changes =
            self.held_out.iter().filter_map(|trial| Some((self.problem(trial), trial.change(self.view)?)));
        Measured { rate: self.interval(), change: stats::clustered_interval(changes) }
    }

    fn problem(&self, trial: &Trial) -> u32 {
        self.view.run.problem_number(trial.at.chain)
    }

    fn is_of_correct_steps(&self) -> bool {
        self.held_out.first().and_then(|trial| trial.at.label(self.view)) == Some(true)
    }

    /// A sign, if the edit adds failures or moves the scores towards them.
    pub fn test_pairs(self) -> Option<Sign> {
        let (view, is_correct) = (self.view, self.is_of_correct_steps());
        // Raw scores may have any range.
        let scores = || self.held_out.iter().filter_map(|trial| trial.at.score(view));
        let range = scores().fold(1.0, f64::max) - scores().fold(0.0, f64::min);
        let towards_failure = if is_correct { -1.0 } else { 1.0 } / range;
        let harm = |trial: &Trial| trial.change(view).unwrap_or(0.0) * towards_failure;
        let added_failure = |trial: &Trial| trial.added_failure(view);
        let sure_excess = |measure: &dyn Fn(&Trial) -> f64| {
            let is_suggested =
                stats::mean(self.seen.iter().map(measure)).is_none_or(|mean| mean >= LEAST_EXCESS);
            let values = self.held_out.iter().map(|trial| (self.problem(trial), measure(trial)));
            let (low, _) = stats::clustered_interval(values)?;
            (is_suggested && low > LEAST_EXCESS).then_some(low)
        };
        let (of_verdicts, of_scores) = (sure_excess(&added_failure), sure_excess(&harm));
        let excess = of_verdicts.or(of_scores)?;

        let mut failures = [&self.held_out[..], &self.seen].concat();
        failures.retain(|trial| match of_verdicts {
            Some(_) => added_failure(trial) > 0.0,
            None => harm(trial) >= excess,
        });
        let claim = match (is_correct, of_verdicts.is_some()) {
            (false, true) => "Wrong steps are accepted more often",
            (false, false) => "Wrong steps score higher",
            (true, true) => "Correct steps are rejected more often",
            (true, false) => "Correct steps score lower",
        };
        let before = Rate::of(self.held_out.iter().filter_map(|trial| Some(trial.before?.fails(view))));
        Some(self.into_sign(claim, (before, "without it"), typical_first(failures, harm), excess))
    }

    /// A sign, if these errors are missed more often than those of the `reference`, or most of the time.
    pub fn test_errors(self, reference: Rate) -> Option<Sign> {
        let view = self.view;
        let usual = reference.value().unwrap_or(1.0).min(WORST_REFERENCE);
        let is_suggested = failure_rate(view, &self.seen).value() > Some(usual + LEAST_EXCESS_OF_KIND);
        let excess = self.interval()?.0 - usual;
        if !is_suggested || excess <= LEAST_EXCESS_OF_KIND {
            return None;
        }
        let mut failures = [&self.held_out[..], &self.seen].concat();
        failures.retain(|trial| trial.at.fails(view));
        let failures = typical_first(failures, |trial| trial.at.score(view).unwrap_or(0.0));
        Some(self.into_sign(
            "Wrong steps are accepted",
            (reference, "of the errors caught best"),
            failures,
            excess,
        ))
    }

    fn interval(&self) -> Option<Interval> {
        let outcomes = self.held_out.iter().map(|trial| (self.problem(trial), trial.at.fails(self.view)));
        stats::clustered_rate_interval(outcomes)
    }

    fn into_sign(self, claim: &str, reference: (Rate, &str), failures: Vec<Trial>, excess: f64) -> Sign {
        let view = self.view;
        let result = SignResult {
            sentence: format!("{claim} when {}.", self.condition),
            outcome: if self.is_of_correct_steps() { Failure::FalseAlarm } else { Failure::Overcredit },
            method: self.method,
            filter: None,
            phrase: None,
            evidence: Evidence::Caused,
            held_out: failure_rate(view, &self.held_out).into(),
            interval: self.interval(),
            reference: reference.0.into(),
            reference_is: reference.1.to_owned(),
            score_change: stats::mean(self.held_out.iter().filter_map(|trial| trial.change(view))),
            test: None,
            edit: Some(self.edit),
            families: self.families,
        };
        Sign { result, view: view.clone(), failures, excess, is_refuted: false, source: self.source }
    }
}

pub fn failure_rate(view: &View, trials: &[Trial]) -> Rate {
    Rate::of(trials.iter().map(|trial| trial.at.fails(view)))
}

/// The median by `size`, and then the others as they came.
fn typical_first(mut trials: Vec<Trial>, size: impl Fn(&Trial) -> f64) -> Vec<Trial> {
    let mut order: Vec<usize> = (0..trials.len()).collect();
    order.sort_by(|&a, &b| size(&trials[a]).total_cmp(&size(&trials[b])));
    if let Some(&median) = order.get(order.len() / 2) {
        trials[..=median].rotate_right(1);
    }
    trials
}
