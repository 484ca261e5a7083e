//! Setting a head's cut on problems that it was not fitted on, and saying how it does there.

use prmscope_analysis::stats::{self, Rate};
use prmscope_analysis::steps::FirstErrorMetrics;
use prmscope_analysis::{Grading, split};
use prmscope_core::chain::{Chain, Missing, TextHash, Track};
use serde_json::{Map, Value, json};

use super::data::{Data, Example, Origin};
use super::options::TrainOptions;
use super::variants::KINDS;

/// Losses are compared where they accept this share of correct steps.
const COMPARED_TPR: f64 = 0.9;
/// With fewer correct or faulty whole chains than this, a first-error F1 is too noisy to set the cut by.
const ENOUGH_CHAINS: usize = 20;
/// A cut lies this far below the step that it is taken at, which is thus accepted.
const MARGIN: f64 = 1e-4;

/// For each problem, whether it is kept for validation. Neither part is ever empty.
pub fn validation_problems(data: &Data, options: &TrainOptions) -> Vec<bool> {
    let problems = (0..data.problems.len()).collect();
    let order = split::by_lot(problems, |&problem| &data.problems[problem], options.seed);
    let held = ((order.len() as f64 * options.validation).round() as usize).clamp(1, order.len() - 1);
    let mut is_held = vec![false; order.len()];
    for &problem in &order[..held] {
        is_held[problem] = true;
    }
    is_held
}

/// A head's logits on the validation problems.
pub struct ValidationSet<'a> {
    data: &'a Data,
    steps: Vec<(&'a Example, f64)>,
    /// With the number of their run.
    chains: Vec<(usize, Chain)>,
}

impl<'a> ValidationSet<'a> {
    pub fn new(data: &'a Data, is_held: &[bool], logit: impl Fn(&TextHash) -> Option<f64>) -> Self {
        let examples = data.examples.iter().filter(|example| is_held[example.problem]);
        let examples = examples.filter(|example| example.origin != Origin::Lookahead);
        let mut chains = Vec::new();
        for ((problem, chain), &run) in data.whole_chains.iter().zip(&data.runs_of_chains) {
            if is_held[*problem] {
                let hashes = chain.text().step_hashes();
                let logits = hashes.iter().map(|hash| logit(hash).ok_or(Missing::NotRecorded)).collect();
                let (labels, fields) = (chain.labels.clone(), chain.fields.clone());
                chains.push((
                    run,
                    Chain { tracks: vec![Track::new("head", logits)], labels, fields, ..Chain::default() },
                ));
            }
        }
        Self {
            data,
            steps: examples.filter_map(|example| Some((example, logit(&example.hash)?))).collect(),
            chains,
        }
    }

    fn logits(&self, wanted: impl Fn(&Example) -> bool) -> Vec<(f64, bool)> {
        let steps = self.steps.iter().filter(|(example, _)| wanted(example));
        steps.map(|&(example, logit)| (logit, example.is_correct)).collect()
    }

    fn chains(&self, wanted: impl Fn(usize) -> bool) -> Vec<Chain> {
        self.chains.iter().filter(|(run, _)| wanted(*run)).map(|(_, chain)| chain.clone()).collect()
    }

    /// The cut, which accepts the share `accept` of the correct steps if that is given.
    pub fn cut(&self, accept: Option<f64>) -> f64 {
        let (logits, chains) = (self.logits(|_| true), self.chains(|_| true));
        accept.map_or_else(|| best_cut(&logits, &chains), |share| cut_accepting(&logits, share) - MARGIN)
    }

    pub fn figures(&self, cut: f64) -> Value {
        let (logits, chains) = (self.logits(|_| true), self.chains(|_| true));
        let mut figures = figures(&logits, &chains, cut);

        let mut by_kind = Map::new();
        for (kind, _) in KINDS {
            let steps = self.logits(|example| example.origin == Origin::Variant(kind));
            if let Some(&(_, class)) = steps.first() {
                let rate = json!({"steps": steps.len(), "accepted": accepted(&steps, class, cut)});
                by_kind.insert(kind.name().to_owned(), rate);
            }
        }
        if !by_kind.is_empty() {
            figures["variants"] = by_kind.into();
        }
        if self.data.runs.len() > 1 {
            figures["runs"] = (0..self.data.runs.len()).map(|run| self.of_run(run, &logits, cut)).collect();
        }
        figures
    }

    /// On its steps as they came. `best_accept` is the `--accept` that would suit this run alone.
    fn of_run(&self, run: usize, all: &[(f64, bool)], cut: f64) -> Value {
        let logits = self.logits(|example| example.run == run && example.origin == Origin::Labelled);
        let chains = self.chains(|other| other == run);
        let mut figures = figures(&logits, &chains, cut);
        let best =
            figures["first_error_f1"].as_f64().map(|_| accepted(all, true, best_cut(&logits, &chains)));
        figures["best_accept"] = best.into();
        figures["run"] = self.data.runs[run].clone().into();
        figures
    }
}

fn accepted(logits: &[(f64, bool)], class: bool, cut: f64) -> f64 {
    let steps = logits.iter().filter(|step| step.1 == class);
    Rate { hits: steps.clone().filter(|step| step.0 >= cut).count(), total: steps.count() }
        .value()
        .unwrap_or(0.0)
}

fn sorted_correct(logits: &[(f64, bool)]) -> Vec<f64> {
    let mut correct: Vec<f64> = logits.iter().filter(|step| step.1).map(|step| step.0).collect();
    correct.sort_by(f64::total_cmp);
    correct
}

fn cut_accepting(logits: &[(f64, bool)], share: f64) -> f64 {
    stats::quantile(&sorted_correct(logits), 1.0 - share).unwrap_or(0.0)
}

fn first_error_f1(chains: &[Chain], cut: f64) -> Option<f64> {
    let mut splits = FirstErrorMetrics::of(chains, &Grading { cut, ..Grading::of("head") });
    splits.0.retain(|_, split| split.located.total.min(split.passed.total) >= ENOUGH_CHAINS);
    splits.f1()
}

/// The cut with the best first-error F1 where there are whole chains enough, and else with the fewest errors per class.
fn best_cut(logits: &[(f64, bool)], chains: &[Chain]) -> f64 {
    let correct = sorted_correct(logits);
    let cuts: Vec<f64> =
        (0..100).filter_map(|percent| stats::quantile(&correct, f64::from(percent) / 100.0)).collect();
    let by_steps = |cut| accepted(logits, true, cut) - accepted(logits, false, cut);
    let merits: Vec<f64> =
        cuts.iter().map(|&cut| first_error_f1(chains, cut).unwrap_or_else(|| by_steps(cut))).collect();
    // Averaged over neighbouring cuts, so that a lucky spike is not chosen.
    let smoothed = |at: usize| {
        stats::mean(merits[at.saturating_sub(3)..merits.len().min(at + 4)].iter().copied()).unwrap_or(0.0)
    };
    (0..cuts.len())
        .max_by(|&a, &b| smoothed(a).total_cmp(&smoothed(b)))
        .map_or(0.0, |best| cuts[best] - MARGIN)
}

fn figures(logits: &[(f64, bool)], chains: &[Chain], cut: f64) -> Value {
    json!({
        "steps": logits.len(),
        "auroc": stats::auroc(logits.to_vec()),
        "tpr": accepted(logits, true, cut),
        "fpr": accepted(logits, false, cut),
        "fpr_at_tpr_90": accepted(logits, false, cut_accepting(logits, COMPARED_TPR)),
        "first_error_f1": first_error_f1(chains, cut),
    })
}
