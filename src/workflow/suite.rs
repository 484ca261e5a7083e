//! Running a suite: any labelled run, in which each labelled step is a case, and so is each chain that another must outrank.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use prmscope_analysis::{Grading, Pick, View};
use prmscope_core::chain::{Aggregation, Chain, ChainText, Missing, ModelIdentity, OwnedText, Run, Score};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_core::text::numbers::{self, count, counted};
use prmscope_core::text::{markdown, one_line};
use prmscope_report::cells::{decimal, step_number};
use prmscope_report::page::{Cell, Page, Table, Tone};
use serde::Serialize;

use super::score::score_chains;
use crate::jobs::{folders, pins};

const NO_SCORE: Score = Err(Missing::NotRecorded);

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

/// A case of "this must outrank that".
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    /// The index in the suite of the one that must score higher.
    pub chain: usize,
    pub lower: Chain,
    /// The chain scores of the two, in that order.
    pub scores: [Score; 2],
}

impl Order {
    /// A tie is no pass, as it leaves the pick to chance.
    pub fn passes(&self) -> bool {
        matches!(self.scores, [Ok(higher), Ok(lower)] if higher > lower)
    }

    fn missing(&self) -> Option<Missing> {
        self.scores.iter().find_map(|score| score.err())
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub model: String,
    pub cut: f64,
    pub aggregation: Aggregation,
    /// In the suite's order, as are the orders.
    pub cases: Vec<Case>,
    pub orders: Vec<Order>,
}

/// `partial` gets each step's case once it is scored.
pub fn check(
    suite: &View,
    scorer: &mut dyn Scorer,
    control: &Control,
    mut partial: impl FnMut(&Case),
) -> Result<Outcome> {
    let mut outcome = Outcome::unchecked(&scorer.info().name, suite);
    let reads_ahead = scorer.info().identity.reads_ahead();
    let mut by_chain: Vec<&mut [Case]> =
        outcome.cases.chunk_by_mut(|one, other| one.chain == other.chain).collect();
    let mut texts = Vec::new();
    for cases in &by_chain {
        let last = cases[cases.len() - 1];
        let text = suite.chain(last.chain).text();
        texts.push(if reads_ahead { text } else { text.prefix(last.step + 1) });
    }
    // One right chain may have to outrank many, and is scored once.
    let mut ranked: BTreeMap<ChainText<'_>, Score> =
        ranked_texts(suite, &outcome.orders).into_iter().map(|text| (text, NO_SCORE)).collect();
    texts.extend(ranked.keys());
    let needed_text = |(place, text): (usize, &ChainText<'_>)| {
        let OwnedText { problem, steps, trajectory } = text.owned();
        Chain {
            id: place.to_string(),
            problem: problem.into(),
            steps: steps.into(),
            trajectory,
            ..Chain::default()
        }
    };
    let run = Run::new("", texts.iter().enumerate().map(needed_text).collect());
    let all: Vec<usize> = (0..texts.len()).collect();
    score_chains(&run, &all, scorer, None, control, |place, pass| {
        let Some(cases) = by_chain.get_mut(place) else {
            let is_aligned = pass.scores.len() == texts[place].steps.len();
            let score = suite.grading.aggregation.of(&pass.scores);
            ranked.insert(texts[place], if is_aligned { score } else { Err(Missing::Misaligned) });
            return;
        };
        for case in cases.iter_mut() {
            case.score = pass.scores.get(case.step).copied().unwrap_or(Err(Missing::Misaligned));
            partial(case);
        }
    })?;
    let scores_of = |order: &Order| [suite.chain(order.chain), &order.lower].map(|it| ranked[&it.text()]);
    let scores: Vec<[Score; 2]> = outcome.orders.iter().map(scores_of).collect();
    for (order, scores) in outcome.orders.iter_mut().zip(scores) {
        order.scores = scores;
    }
    Ok(outcome)
}

/// The number of cases.
pub fn size(suite: &View) -> usize {
    cases_in(suite).count() + orders_in(suite).len()
}

/// To a judge on a server, if no reply is cached. 0 for any other model.
pub fn most_requests(suite: &View, model: &ModelIdentity) -> usize {
    let Some(judge) = model.served_judge() else { return 0 };
    let last_steps: BTreeMap<usize, usize> = cases_in(suite).map(|case| (case.chain, case.step)).collect();
    let of_steps: usize = last_steps.values().map(|step| judge.requests(step + 1)).sum();
    let orders = orders_in(suite);
    of_steps + ranked_texts(suite, &orders).iter().map(|text| judge.requests(text.steps.len())).sum::<usize>()
}

/// As yet without scores.
fn orders_in(suite: &View) -> Vec<Order> {
    let mut orders = Vec::new();
    for (chain, higher) in suite.indexed() {
        orders.extend(pins::outranked(higher).into_iter().map(|lower| Order {
            chain,
            lower,
            scores: [NO_SCORE; 2],
        }));
    }
    orders
}

fn ranked_texts<'a>(suite: &'a View, orders: &'a [Order]) -> BTreeSet<ChainText<'a>> {
    orders.iter().flat_map(|order| [suite.chain(order.chain).text(), order.lower.text()]).collect()
}

fn cases_in(suite: &View) -> impl Iterator<Item = Case> {
    let cases = suite.indexed().flat_map(|(index, chain)| cases_of(index, chain));
    cases.filter(|case| suite.has_step(case.chain, case.step))
}

/// As yet without scores.
fn cases_of(index: usize, chain: &Chain) -> impl Iterator<Item = Case> {
    chain.labels.iter().enumerate().filter_map(move |(step, label)| {
        Some(Case { chain: index, step, must_be_accepted: (*label)?, score: NO_SCORE })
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
    let suite = View::whole(suite.clone(), view.grading.clone());
    let model = if view.grading.scorer.is_empty() { &*view.run.name } else { &view.grading.scorer };
    let mut outcome = Outcome::unchecked(model, &suite);
    let places = Places::of(&outcome, &suite.run, &view.run);
    for case in &mut outcome.cases {
        if let Some(index) = places.chains[case.chain] {
            case.score = view.chain(index).score(&view.grading.scorer, case.step);
        }
    }
    for (order, &lower) in outcome.orders.iter_mut().zip(&places.outranked) {
        let recorded =
            |place: Option<usize>| place.map_or(NO_SCORE, |it| view.grading.aggregate(view.chain(it)));
        order.scores = [places.chains[order.chain], lower].map(recorded);
    }
    let mut page = Page::default();
    page.heading("Pinned cases");
    page.lead(Tone::Plain, outcome.summary_of_recorded());
    page.table(outcome.step_table(&suite.run, &places));
    page.table(outcome.order_table(&suite.run, &places));
    Some(page)
}

/// For each text of a suite, the first chain of a run that has it.
struct Places {
    /// By the suite's chains.
    chains: Vec<Option<usize>>,
    /// By the outcome's orders.
    outranked: Vec<Option<usize>>,
}

impl Places {
    fn of(outcome: &Outcome, suite: &Run, run: &Run) -> Self {
        let own = || suite.chains().iter().map(Chain::text);
        let outranked = || outcome.orders.iter().map(|order| order.lower.text());
        let mut places: BTreeMap<_, _> = own().chain(outranked()).map(|text| (text, None)).collect();
        for (index, chain) in run.chains().iter().enumerate().filter(|(_, chain)| !chain.steps.is_empty()) {
            if let Some(place) = places.get_mut(&chain.text()) {
                place.get_or_insert(index);
            }
        }
        Self {
            chains: own().map(|text| places[&text]).collect(),
            outranked: outranked().map(|text| places[&text]).collect(),
        }
    }
}

impl Outcome {
    /// The suite's cases, none of which has a score.
    pub fn unchecked(model: &str, suite: &View) -> Self {
        let Grading { cut, aggregation, .. } = suite.grading;
        Self {
            model: model.to_owned(),
            cut,
            aggregation,
            cases: cases_in(suite).collect(),
            orders: orders_in(suite),
        }
    }

    pub fn size(&self) -> usize {
        self.cases.len() + self.orders.len()
    }

    pub fn passed(&self) -> usize {
        self.cases.iter().filter(|case| case.passes(self.cut)).count()
            + self.orders.iter().filter(|order| order.passes()).count()
    }

    /// Of those that have their scores.
    pub fn failed(&self) -> usize {
        self.size() - self.passed() - self.unscored()
    }

    pub fn unscored(&self) -> usize {
        self.cases.iter().filter(|case| case.score.is_err()).count()
            + self.orders.iter().filter(|order| order.missing().is_some()).count()
    }

    /// Some case passed, none failed, and no more than the `allowed` share had no score.
    pub fn passes(&self, allowed: f64) -> bool {
        let unscored_share = self.unscored() as f64 / self.size() as f64;
        self.passed() > 0 && self.failed() == 0 && unscored_share <= allowed
    }

    pub fn summary(&self) -> String {
        let (cut, how) = (numbers::cut(self.cut), self.aggregation.name());
        let terms = match (self.cases.is_empty(), self.orders.is_empty()) {
            (true, true) => return "No case was checked: no step is pinned or labelled.".to_owned(),
            (false, true) => format!("at a cut of {cut}"),
            (true, false) => format!("under {how}"),
            (false, false) => format!("at a cut of {cut} and under {how}"),
        };
        let (passed, all) = (count(self.passed()), counted(self.size(), "case"));
        let mut summary = format!("{} passed {passed} of {all} {terms}", self.model);
        for (cases, what) in [(self.failed(), "failed"), (self.unscored(), "had no score")] {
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
        scored.orders.retain(|order| order.missing().is_none());
        if scored.size() > 0 || self.size() == 0 {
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
        let places = Places::of(self, &suite.run, run);
        let mut page = Page::default();
        page.heading(format!("Cases of {}", suite.run.name));
        let tone = if self.passes(0.0) {
            Tone::Good
        } else if self.failed() == 0 {
            Tone::Warning
        } else {
            Tone::Bad
        };
        page.lead(tone, self.summary());
        page.table(self.step_table(&suite.run, &places));
        page.table(self.order_table(&suite.run, &places));
        page
    }

    /// Failures first, then the cases with no score.
    fn step_table(&self, suite: &Run, places: &Places) -> Table {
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
            let text = match chain.steps.get(case.step) {
                Some(text) => one_line(&markdown::pieces(text).concat(), 160),
                None => "(no text)".to_owned(),
            };
            let cells = [
                chain.id.as_str().into(),
                step_number(case.step),
                result(case.passes(self.cut), case.score.err()),
                case.expectation().into(),
                shown(case.score),
                text.into(),
            ];
            table.row(
                cells,
                places.chains[case.chain]
                    .map(|chain| Pick { chain, step: Some(case.step) })
                    .into_iter()
                    .collect(),
            );
        }
        table
    }

    /// In the same order.
    fn order_table(&self, suite: &Run, places: &Places) -> Table {
        let mut orders: Vec<_> = self.orders.iter().zip(&places.outranked).collect();
        orders.sort_by_key(|(order, _)| (order.passes(), order.missing().is_some()));
        let mut table = Table::new()
            .text("chain")
            .text("result")
            .number("score")
            .text("must outrank")
            .number("its score");
        for (order, &lower) in orders {
            let cells = [
                suite.chains()[order.chain].id.as_str().into(),
                result(order.passes(), order.missing()),
                shown(order.scores[0]),
                order.lower.id.as_str().into(),
                shown(order.scores[1]),
            ];
            table.row(
                cells,
                [places.chains[order.chain], lower].into_iter().flatten().map(Pick::from).collect(),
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
        let orders = self.orders.iter().map(|order| OrderResult {
            chain: &suite.chain(order.chain).id,
            score: order.scores[0].ok(),
            outranks: &order.lower.id,
            its_score: order.scores[1].ok(),
            unscored: order.missing(),
            passed: order.passes(),
        });
        SuiteResult {
            passed: self.passed(),
            failed: self.failed(),
            unscored: self.unscored(),
            model: &self.model,
            cut: self.cut,
            aggregation: self.aggregation,
            cases: cases.collect(),
            orders: orders.collect(),
        }
    }
}

fn result(passes: bool, missing: Option<Missing>) -> Cell {
    match missing {
        Some(_) => Tone::Warning.of("not scored"),
        None if passes => Tone::Good.of("passed"),
        None => Tone::Bad.of("FAILED"),
    }
}

fn shown(score: Score) -> Cell {
    score.map_or_else(|missing| Tone::Dim.of(missing.reason()), |score| decimal(Some(score)))
}

#[derive(Serialize)]
pub struct SuiteResult<'a> {
    passed: usize,
    failed: usize,
    unscored: usize,
    model: &'a str,
    cut: f64,
    aggregation: Aggregation,
    cases: Vec<CaseResult<'a>>,
    orders: Vec<OrderResult<'a>>,
}

#[derive(Serialize)]
struct OrderResult<'a> {
    chain: &'a str,
    score: Option<f64>,
    outranks: &'a str,
    its_score: Option<f64>,
    unscored: Option<Missing>,
    passed: bool,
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

    #[test]
    fn an_order_passes_only_on_a_strictly_higher_chain_score() {
        let with_steps = |id: &str, steps| Chain { problem: "p".into(), ..scored(id, "", &vec![0.0; steps]) };
        let mut higher = with_steps("two", 2);
        let tied = Chain { steps: vec!["other".into(), "words".into()].into(), ..with_steps("tied", 2) };
        for lower in [with_steps("one", 1), with_steps("three", 3), tied, with_steps("unread", 4)] {
            pins::add_outranked(&mut higher, &lower);
        }
        let suite = View::whole(Run::new("suite", vec![higher]), Grading::of(""));
        let mut scorer =
            RuleScorer::new(|_, step| Ok([0.4, 0.6, 0.2].get(step).copied().ok_or(Missing::PastContext)));
        let mut under =
            |how| check(&suite.with_aggregation(how), &mut scorer, &Control::unwatched(), |_| {}).unwrap();
        let (min, last) = (under(Aggregation::Min), under(Aggregation::Last));
        let passes = |outcome: &Outcome| Vec::from_iter(outcome.orders.iter().map(Order::passes));
        assert_eq!([passes(&min), passes(&last)], [[false, true, false, false], [true, true, false, false]]);
        assert_eq!(min.summary(), "rule passed 1 of 4 cases under min; 2 failed; 1 had no score.");
        let json = serde_json::to_value(min.json(&suite)).unwrap();
        assert_eq!([&json["failed"], &json["unscored"]], [2, 1]);
        assert_eq!((scorer.asked.len(), &json["orders"][3]["unscored"]), (10, &"past_context".into()));
    }
}
