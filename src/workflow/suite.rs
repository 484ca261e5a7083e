//! Running a suite: any labelled run, in which each labelled step is an expectation.

use std::collections::BTreeMap;

use anyhow::Result;
use prmscope_analysis::{Pick, View};
use prmscope_core::chain::{Chain, Missing, ModelIdentity, OwnedText, Run, Score};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_core::text::numbers::{self, count, counted};
use prmscope_core::text::{markdown, one_line};
use prmscope_report::cells::{decimal, step_number};
use prmscope_report::page::{Page, Table, Tone};
use serde::Serialize;

use super::score::score_chains;
use crate::jobs::{folders, pins};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    /// Its index in the suite.
    pub chain: usize,
    pub step: usize,
    pub must_be_accepted: bool,
    pub score: Score,
}

impl Case {
    /// A step with no score is not a pass.
    pub fn passes(&self, cut: f64) -> bool {
        self.score.is_ok_and(|score| (score >= cut) == self.must_be_accepted)
    }

    fn expectation(&self) -> &'static str {
        if self.must_be_accepted { "accepted" } else { "rejected" }
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub model: String,
    pub cut: f64,
    /// In the suite's order.
    pub cases: Vec<Case>,
}

/// `partial` gets each case once it is scored.
pub fn check(
    suite: &View,
    scorer: &mut dyn Scorer,
    control: &Control,
    mut partial: impl FnMut(&Case),
) -> Result<Outcome> {
    let mut cases: Vec<Case> = cases_in(suite).collect();
    let reads_ahead = scorer.info().identity.reads_ahead();
    let mut by_chain: Vec<&mut [Case]> = cases.chunk_by_mut(|one, other| one.chain == other.chain).collect();
    let needed_text = |(place, cases): (usize, &&mut [Case])| {
        let last = cases[cases.len() - 1];
        let text = suite.chain(last.chain).text();
        let OwnedText { problem, steps, trajectory } =
            if reads_ahead { text } else { text.prefix(last.step + 1) }.owned();
        Chain { id: place.to_string(), problem, steps, trajectory, ..Chain::default() }
    };
    let texts = Run::new("", by_chain.iter().enumerate().map(needed_text).collect());
    let all: Vec<usize> = (0..by_chain.len()).collect();
    score_chains(&texts, &all, scorer, None, control, |place, pass| {
        for case in by_chain[place].iter_mut() {
            case.score = pass.scores.get(case.step).copied().unwrap_or(Err(Missing::Misaligned));
            partial(case);
        }
    })?;
    Ok(Outcome { model: scorer.info().name.clone(), cut: suite.grading.cut, cases })
}

/// The number of cases.
pub fn size(suite: &View) -> usize {
    cases_in(suite).count()
}

/// To a judge on a server, if no reply is cached. 0 for any other model.
pub fn most_requests(suite: &View, model: &ModelIdentity) -> usize {
    let Some(judge) = model.served_judge() else { return 0 };
    let last_steps: BTreeMap<usize, usize> = cases_in(suite).map(|case| (case.chain, case.step)).collect();
    last_steps.values().map(|step| judge.requests(step + 1)).sum()
}

fn cases_in(suite: &View) -> impl Iterator<Item = Case> {
    let cases = suite.indexed().flat_map(|(index, chain)| cases_of(index, chain));
    cases.filter(|case| suite.has_step(case.chain, case.step))
}

/// As yet without scores.
fn cases_of(index: usize, chain: &Chain) -> impl Iterator<Item = Case> {
    chain.labels.iter().enumerate().filter_map(move |(step, label)| {
        Some(Case { chain: index, step, must_be_accepted: (*label)?, score: Err(Missing::NotRecorded) })
    })
}

/// The cases pinned on the view's run, under its recorded scores. `None` if there is none.
pub fn pinned_page(view: &View) -> Result<Option<Page>> {
    let suite = pins::of_store(&folders::review_of(&view.run.path))?.run;
    Ok(recorded_page(view, &suite))
}

/// The cases of `suite` under the view's recorded scores. `None` if there is none.
pub fn recorded_page(view: &View, suite: &Run) -> Option<Page> {
    if suite.chains().is_empty() {
        return None;
    }
    let places = places_in(&view.run, suite);
    let place_of = |case: &Case| places[case.chain];
    let mut cases: Vec<Case> =
        suite.chains().iter().enumerate().flat_map(|(index, chain)| cases_of(index, chain)).collect();
    for case in &mut cases {
        if let Some(index) = place_of(case) {
            case.score = view.chain(index).score(&view.grading.scorer, case.step);
        }
    }
    let model =
        if view.grading.scorer.is_empty() { &*view.run.name } else { &view.grading.scorer }.to_owned();
    let outcome = Outcome { model, cut: view.grading.cut, cases };
    let mut page = Page::default();
    page.heading("Pinned cases");
    page.lead(Tone::Plain, outcome.summary_of_recorded());
    page.table(outcome.table(suite, place_of));
    Some(page)
}

/// For each chain of the suite, the first chain of `run` with its text.
fn places_in(run: &Run, suite: &Run) -> Vec<Option<usize>> {
    let mut places: BTreeMap<_, _> = suite.chains().iter().map(|chain| (chain.text(), None)).collect();
    for (index, chain) in run.chains().iter().enumerate().filter(|(_, chain)| !chain.steps.is_empty()) {
        if let Some(place) = places.get_mut(&chain.text()) {
            place.get_or_insert(index);
        }
    }
    suite.chains().iter().map(|chain| places[&chain.text()]).collect()
}

impl Outcome {
    pub fn passed(&self) -> usize {
        self.cases.iter().filter(|case| case.passes(self.cut)).count()
    }

    pub fn failed(&self) -> usize {
        self.cases.len() - self.passed()
    }

    pub fn unscored(&self) -> usize {
        self.cases.iter().filter(|case| case.score.is_err()).count()
    }

    /// Some case passed, and none failed but for want of a score, and no more of those than the `allowed` share.
    pub fn passes(&self, allowed: f64) -> bool {
        let unscored_share = self.unscored() as f64 / self.cases.len() as f64;
        self.passed() > 0 && self.failed() == self.unscored() && unscored_share <= allowed
    }

    pub fn summary(&self) -> String {
        if self.cases.is_empty() {
            return "No case was checked: no step is pinned or labelled.".to_owned();
        }
        let mut summary = format!(
            "{} passed {} of {} at a cut of {}",
            self.model,
            count(self.passed()),
            counted(self.cases.len(), "case"),
            numbers::cut(self.cut)
        );
        for (cases, what) in [(self.failed() - self.unscored(), "failed"), (self.unscored(), "had no score")]
        {
            if cases > 0 {
                summary += &format!("; {} {what}", count(cases));
            }
        }
        summary + "."
    }

    /// A case that the run has no score for, such as one typed in Try, was never put to its scorer.
    fn summary_of_recorded(&self) -> String {
        let (mut scored, mut sentences) = (self.clone(), Vec::new());
        scored.cases.retain(|case| case.score.is_ok());
        if !scored.cases.is_empty() || self.cases.is_empty() {
            sentences.push(scored.summary());
        }
        if self.unscored() > 0 {
            let cases = counted(self.unscored(), "case");
            sentences.push(format!("This run holds no score for {cases}; test a model to get one."));
        }
        sentences.join(" ")
    }

    pub fn page(&self, suite: &View) -> Page {
        self.page_in(suite, &suite.run)
    }

    /// Its rows open the chains of `run` that have their text.
    pub fn page_in(&self, suite: &View, run: &Run) -> Page {
        let places = places_in(run, &suite.run);
        let mut page = Page::default();
        page.heading(format!("Cases of {}", suite.run.name));
        let tone = if self.passes(0.0) {
            Tone::Good
        } else if self.failed() == self.unscored() {
            Tone::Warning
        } else {
            Tone::Bad
        };
        page.lead(tone, self.summary());
        page.table(self.table(&suite.run, |case| places[case.chain]));
        page
    }

    /// Failures first, then the cases with no score. `opens` gives the chain that a case's row leads to.
    fn table(&self, suite: &Run, opens: impl Fn(&Case) -> Option<usize>) -> Table {
        let mut cases = self.cases.clone();
        cases.sort_by_key(|case| (case.passes(self.cut), case.score.is_err()));
        let mut table = Table::new()
            .text("chain")
            .number("step")
            .text("result")
            .text("must be")
            .number("score")
            .prose("text");
        for case in &cases {
            let chain = &suite.chains()[case.chain];
            let (result, score) = match case.score {
                Ok(score) if case.passes(self.cut) => (Tone::Good.of("passed"), decimal(Some(score))),
                Ok(score) => (Tone::Bad.of("FAILED"), decimal(Some(score))),
                Err(missing) => (Tone::Warning.of("not scored"), Tone::Dim.of(missing.reason())),
            };
            let text = match chain.steps.get(case.step) {
                Some(text) => one_line(&markdown::pieces(text).concat(), 160),
                None => "(no text)".to_owned(),
            };
            let cells = [
                chain.id.as_str().into(),
                step_number(case.step),
                result,
                case.expectation().into(),
                score,
                text.into(),
            ];
            table.row(
                cells,
                opens(case).map(|chain| Pick { chain, step: Some(case.step) }).into_iter().collect(),
            );
        }
        table
    }

    pub fn json<'a>(&'a self, suite: &'a View) -> SuiteResult<'a> {
        let cases = self.cases.iter().map(|case| CaseResult {
            chain: &suite.chain(case.chain).id,
            step: case.step + 1,
            expected: case.expectation(),
            score: case.score.ok(),
            unscored: case.score.err(),
            passed: case.passes(self.cut),
        });
        SuiteResult {
            passed: self.passed(),
            failed: self.failed(),
            unscored: self.unscored(),
            model: &self.model,
            cut: self.cut,
            cases: cases.collect(),
        }
    }
}

#[derive(Serialize)]
pub struct SuiteResult<'a> {
    passed: usize,
    failed: usize,
    unscored: usize,
    model: &'a str,
    cut: f64,
    cases: Vec<CaseResult<'a>>,
}

#[derive(Serialize)]
struct CaseResult<'a> {
    chain: &'a str,
    /// From 1.
    step: usize,
    expected: &'static str,
    score: Option<f64>,
    unscored: Option<Missing>,
    passed: bool,
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_analysis::Grading;
    use prmscope_core::chain::examples::scored;
    use prmscope_core::scorer::examples::RuleScorer;

    #[test]
    fn only_a_score_on_the_right_side_passes_and_recorded_scores_count_for_nothing() {
        let mut textless = scored("d", "-", &[0.0]);
        textless.steps.clear();
        let chains = vec![
            scored("a", "+-.", &[0.0; 3]),
            scored("b", "..-", &[0.0; 3]),
            scored("c", "", &[0.0]),
            textless,
        ];
        let suite = View::whole(Run::new("suite", chains), Grading::of("prm"));
        let mut scorer =
            RuleScorer::new(|_, step| Ok(if step < 2 { Ok(0.5) } else { Err(Missing::PastContext) }));
        let mut arrived = Vec::new();
        let outcome = check(&suite, &mut scorer, &Control::unwatched(), |case| arrived.push(*case)).unwrap();
        assert_eq!(arrived, outcome.cases[..3]);
        let results: Vec<_> =
            outcome.cases.iter().map(|case| (case.chain, case.step, case.passes(0.5))).collect();
        assert_eq!(results, [(0, 0, true), (0, 1, false), (1, 2, false), (3, 0, false)]);
        assert_eq!(outcome.summary(), "rule passed 1 of 4 cases at a cut of 0.50; 1 failed; 2 had no score.");
        let without_failure =
            Outcome { cases: [0, 2].map(|case| outcome.cases[case]).into(), ..outcome.clone() };
        let verdicts = [outcome.passes(1.0), without_failure.passes(0.4), without_failure.passes(0.5)];
        assert_eq!(verdicts, [false, false, true]);
        assert_eq!(scorer.asked, ["problem a | step 0 | step 1", "problem b | step 0 | step 1 | step 2"]);
    }
}
