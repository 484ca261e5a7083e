//! Precision first: how often a scorer accepts wrong steps, and at what price.

use std::collections::BTreeMap;
use std::sync::Arc;

use prmscope_analysis::accuracy::{Accuracy, are_both_judges, suits};
use prmscope_analysis::axis::Axis;
use prmscope_analysis::bootstrap::{self, Intervals};
use prmscope_analysis::compare::Matched;
use prmscope_analysis::curves::{self, Curves};
use prmscope_analysis::descriptor::{Descriptor, columns};
use prmscope_analysis::metric::{Metric, Observation};
use prmscope_analysis::prmbench::PrmScores;
use prmscope_analysis::stats::{self, Rate};
use prmscope_analysis::steps::{self, FirstErrorMetrics, StepMetrics};
use prmscope_analysis::verdicts::Verdicts;
use prmscope_analysis::{Pick, View, prmbench};
use prmscope_core::chain::{Chain, FirstError, Missing};
use prmscope_core::text::{bars, numbers};
use serde::{Serialize, Serializer};

use super::accuracy::{self, AccuracyResult};
use crate::cells::{
    counts, decimal, failure_rate, failures, interval, share, share_with_counts, strong, whole,
};
use crate::page::{Cell, Page, Plot, Series, Shape, Table, Tone};
use crate::shapes::Keyed;
use crate::{Settings, left_out, sentence};

const HISTOGRAM_BINS: usize = 20;
const CALIBRATION_BINS: usize = 10;

/// A scorer's figures on the labelled steps.
#[derive(Serialize)]
pub struct StepResults {
    #[serde(serialize_with = "as_confusion")]
    steps: Option<StepMetrics>,
    intervals: Option<Intervals>,
    first_error: FirstErrorResult,
    verdicts: Option<AccuracyResult>,
    /// Of the wrong steps that are accepted.
    caught_later: Option<usize>,
    prm_score: Option<PrmScoreResult>,
    /// By a PRMBench log's own verdicts.
    logged_prm_score: Option<PrmScoreResult>,
}

#[derive(Serialize)]
struct FirstErrorResult {
    f1: Option<f64>,
    held_out_f1: Option<f64>,
    by_split: Keyed<f64>,
}

#[derive(Serialize)]
struct PrmScoreResult {
    overall: f64,
    by_category: Keyed<f64>,
    by_class: Keyed<f64>,
}

/// Step metrics under the field's usual names, with a correct step as the positive.
#[derive(Serialize)]
pub struct Confusion {
    tp: usize,
    fp: usize,
    tn: usize,
    r#fn: usize,
    fpr: Option<f64>,
    fnr: Option<f64>,
    precision: Option<f64>,
    auroc: Option<f64>,
}

impl From<StepMetrics> for Confusion {
    fn from(steps: StepMetrics) -> Self {
        Self {
            tp: steps.precision().hits,
            fp: steps.overcredit.hits,
            tn: steps.overcredit.total - steps.overcredit.hits,
            r#fn: steps.false_alarms.hits,
            fpr: steps.overcredit.value(),
            fnr: steps.false_alarms.value(),
            precision: steps.precision().value(),
            auroc: steps.auroc,
        }
    }
}

fn as_confusion<S: Serializer>(steps: &Option<StepMetrics>, serializer: S) -> Result<S::Ok, S::Error> {
    steps.map(Confusion::from).serialize(serializer)
}

/// What is counted chain by chain, in one pass.
pub struct ChainTallies<'a> {
    splits: FirstErrorMetrics<'a>,
    accuracy: Accuracy,
    caught_later: Vec<Pick>,
}

impl<'a> ChainTallies<'a> {
    pub fn new(view: &View) -> Self {
        Self { splits: FirstErrorMetrics::default(), accuracy: Accuracy::new(view), caught_later: Vec::new() }
    }

    fn of(view: &'a View) -> Self {
        let mut tallies = Self::new(view);
        for &index in view.chains.iter() {
            tallies.add(view, index);
        }
        tallies
    }

    pub fn add(&mut self, view: &'a View, chain: usize) {
        self.splits.add(view.chain(chain), &view.grading);
        self.accuracy.add(view, chain);
        self.caught_later
            .extend(steps::caught_later(view, chain).map(|step| Pick { chain, step: Some(step) }));
    }
}

impl StepResults {
    pub fn new(view: &View, settings: &Settings, curves: &Curves, tallies: &ChainTallies) -> Self {
        let (steps, splits) = (StepMetrics::at(curves, view.grading.cut), &tallies.splits);
        let by_split =
            splits.0.iter().filter_map(|(split, accuracy)| Some((split.as_ref()?, accuracy.f1()?)));
        Self {
            steps,
            intervals: (settings.intervals && steps.is_some())
                .then(|| bootstrap::intervals(view, settings.seed)),
            first_error: FirstErrorResult {
                f1: splits.f1(),
                held_out_f1: settings.tuned_on(view).and_then(|split| splits.held_out_f1(split)),
                by_split: by_split.collect(),
            },
            verdicts: steps.and(AccuracyResult::of(&tallies.accuracy)),
            caught_later: steps.map(|_| tallies.caught_later.len()),
            prm_score: PrmScoreResult::of(&PrmScores::at_cut(view)),
            logged_prm_score: PrmScoreResult::of(&PrmScores::of_logged_verdicts(view)),
        }
    }
}

impl PrmScoreResult {
    fn of(scores: &PrmScores) -> Option<Self> {
        let categories = prmbench::CATEGORIES.into_iter();
        let classes = categories.clone().flat_map(|(_, classes)| classes);
        Some(Self {
            overall: scores.overall()?,
            by_category: categories
                .filter_map(|(name, classes)| Some((name, scores.category(classes)?)))
                .collect(),
            by_class: classes.filter_map(|class| Some((class, scores.class(class)?))).collect(),
        })
    }
}

/// The labelled steps of a view, worst first.
struct Steps {
    wrong: Vec<Observation>,
    /// Only for rows to open, and empty on a printed page.
    correct: Vec<Observation>,
}

pub fn metrics(view: &View, settings: &Settings) -> Option<Page> {
    beside(view, settings, view.run.scorers())
}

/// The other scorer's rate, and the view's own too if matching has moved its cut or left steps out.
pub(super) fn beside_own(view: &View, matched: &Matched) -> String {
    let told = |rate: Rate| format!("{} ({})", share(rate.value()).text, counts(rate).text);
    let wrong = view.chains.iter().flat_map(|&chain| view.judged_steps(chain)).filter(|step| !step.1);
    if matched.ours == Rate::of(wrong.map(|(.., score)| view.grading.accepts(score))) {
        return told(matched.theirs);
    }
    format!("{}, against {}", told(matched.theirs), told(matched.ours))
}

/// With a line on what each of `others` accepts at equal false alarms.
pub(super) fn beside(view: &View, settings: &Settings, others: &[Arc<str>]) -> Option<Page> {
    let (curves, tallies) = (Curves::of(view), ChainTallies::of(view));
    let results = StepResults::new(view, settings, &curves, &tallies);
    let Some(figures) = results.steps else {
        // A log's verdicts count even where its scores fit no chain's steps.
        let mut page = Page::default();
        page.heading(view.grading.scorer.to_string());
        prm_score(view, &results, &mut page);
        let has_figures = page.0.len() > 1;
        left_out::warn_of_unscored(&mut page, view);
        return has_figures.then_some(page);
    };
    let steps = Steps {
        wrong: Metric::WrongAccepted.observations(view),
        correct: if settings.is_printed { Vec::new() } else { Metric::FalseAlarms.observations(view) },
    };
    let misjudged = if settings.is_printed { Vec::new() } else { misjudged(view) };
    let mut page = Page::default();
    page.heading(format!("{} at cut {}", view.grading.scorer, numbers::cut(view.grading.cut)));
    page.lead(Tone::Strong, conclusion(view, &figures));
    left_out::warn_of_unscored(&mut page, view);
    if let Some(caveat) = Verdicts::caveat(view) {
        page.text(Tone::Warning, caveat);
    }
    let mut table = headline(view, &figures, &results, &steps, &tallies, &misjudged);
    let has_accuracy = suits(view);
    if has_accuracy {
        accuracy::add_rows(view, settings, tallies.accuracy, &mut table);
    }
    page.table(table);
    if has_accuracy {
        accuracy::tell_of_silence(tallies.accuracy, &mut page);
    }
    tell_of_windows(view, &mut page);
    let is_unjudged = |chain: &Chain| chain.score(&view.grading.scorer, 0) == Err(Missing::NotJudged);
    if results.first_error.f1.is_some() && view.iter().any(is_unjudged) {
        page.text(Tone::Dim, "F1 alone counts a chain that was not judged, as a failure.");
    }
    if view.steps.is_some() && results.first_error.f1.is_some() {
        page.text(Tone::Dim, "F1 judges whole chains: those with a step that the filter chose.");
    }
    if let Some(split) = settings.tuned_on(view) {
        let mut said =
            format!("The cut was chosen for the best F1 on {split}, so that split is no longer held out.");
        if let Some(f1) = results.first_error.held_out_f1 {
            said += &format!(" The mean F1 of the others is {}.", share(Some(f1)).text);
        }
        page.text(Tone::Warning, said);
    }
    for other in others.iter().filter(|other| **other != view.grading.scorer && !are_both_judges(view, other))
    {
        if let Some(matched) = Matched::of(view, other).filter(|it| it.theirs.total > 0) {
            page.text(
                Tone::Accent,
                format!("At equal false alarms {other} accepts {}.", beside_own(view, &matched)),
            );
        }
    }
    let (calibration, reliability) = calibration(&curves, &steps);
    page.plots(vec![histograms(&curves, view.grading.cut)]);
    page.details(|page| page.plots(vec![precision_recall(&curves, view.grading.cut), reliability]));
    by_split(view, settings, &tallies.splits, &misjudged, &mut page);
    prm_score(view, &results, &mut page);
    page.heading("By a step's position in its chain");
    page.table(imbalance(view, settings, &steps));
    page.details(|page| {
        page.heading("Scores and calibration");
        page.table(calibration);
    });
    let mut targets = Table::new().text("the cut for").numbers(["cut", "wrong accepted", "false alarms"]);
    for (name, cut) in [
        ("95% precision", curves.cut_for_precision(0.95)),
        ("3% false alarms", curves.cut_for_false_alarms(0.03)),
    ] {
        let Some(cut) = cut.filter(|_| !curves.wrong.is_empty()) else { continue };
        let opens = steps.wrong.iter().take_while(|seen| seen.value >= cut).map(Observation::pick).collect();
        targets.row(
            [
                name.into(),
                decimal(Some(cut)),
                share_with_counts(curves.overcredit(cut)),
                share_with_counts(curves.false_alarms(cut)),
            ],
            opens,
        );
    }
    if !targets.rows.is_empty() {
        page.heading("Other cuts");
        page.table(targets);
    }
    Some(page)
}

fn tell_of_windows(view: &View, page: &mut Page) {
    let mut steps = 0;
    for (index, chain) in view.indexed() {
        if let Some(track) = chain.track(&view.grading.scorer).filter(|track| track.windowed_steps > 0) {
            steps += view.steps_of(index).filter(|&step| track.is_windowed(step)).count();
        }
    }
    if steps > 0 {
        let steps = numbers::counted(steps, "step");
        page.text(
            Tone::Warning,
            format!("{steps} past the context had a window, without the chain's first steps."),
        );
    }
}

fn conclusion(view: &View, figures: &StepMetrics) -> String {
    let mut failures = Vec::new();
    if figures.overcredit.total > 0 {
        failures.push(format!("accepts {}", sentence::share_of(figures.overcredit, "wrong step")));
    }
    if figures.false_alarms.total > 0 {
        failures.push(format!(
            "raises false alarms on {}",
            sentence::share_of(figures.false_alarms, "correct step")
        ));
    }
    format!("{} {}.", sentence::scorer_of(view), failures.join(", and "))
}

/// The chains whose first rejected step is not their first wrong one.
fn misjudged(view: &View) -> Vec<Pick> {
    let missed = view
        .indexed()
        .filter(|(_, chain)| steps::judge(chain, &view.grading).is_some_and(|(_, is_right)| !is_right));
    missed.map(|(chain, own)| Pick { chain, step: own.first_wrong_step() }).collect()
}

fn headline(
    view: &View,
    figures: &StepMetrics,
    results: &StepResults,
    steps: &Steps,
    ChainTallies { splits, caught_later, .. }: &ChainTallies,
    misjudged: &[Pick],
) -> Table {
    let intervals = results.intervals.unwrap_or_default();
    let mut table = Table::new()
        .text("")
        .numbers(["", ""])
        .text(if intervals.fnr.or(intervals.fpr).is_some() { "95% over problems" } else { "" })
        .detail();
    for (name, rate, ends, opens, leads) in [
        ("Wrong steps accepted", figures.overcredit, intervals.fpr, &steps.wrong, true),
        ("Precision of accepted steps", figures.precision(), intervals.precision, &steps.wrong, true),
        ("False alarms", figures.false_alarms, intervals.fnr, &steps.correct, false),
    ] {
        let emphasis = |cell: Cell| if leads { strong(cell) } else { cell };
        table.row(
            [emphasis(name.into()), emphasis(share(rate.value())), counts(rate), interval(ends, share)],
            failures(opens),
        );
    }
    if !caught_later.is_empty() {
        let rate = Rate { hits: caught_later.len(), total: figures.overcredit.hits };
        table.row(
            ["Wrong accepted, caught later".into(), share(rate.value()), counts(rate)],
            caught_later.clone(),
        );
    }
    let total = Tone::Dim.of(numbers::counted(figures.overcredit.total + figures.false_alarms.total, "step"));
    table.row(
        ["AUROC".into(), decimal(figures.auroc), total, interval(intervals.auroc, decimal)],
        steps.wrong.iter().map(Observation::pick).collect(),
    );
    table.detail_row();
    if let Some(f1) = results.first_error.f1 {
        let chains = Tone::Dim.of(numbers::counted(
            splits.0.values().map(|split| split.located.total + split.passed.total).sum(),
            "chain",
        ));
        table.row(
            ["ProcessBench F1".into(), share(Some(f1)), chains, interval(intervals.f1, share)],
            misjudged.to_vec(),
        );
    }
    if let Some(PrmScoreResult { overall, .. }) = results.prm_score {
        let chains =
            Tone::Dim.of(numbers::counted(view.iter().filter_map(prmbench::class_of).count(), "chain"));
        table.row(
            ["PRMScore".into(), share(Some(overall)), chains, interval(intervals.prm_score, share)],
            failures(&steps.wrong),
        );
    }
    table
}

fn histograms(curves: &Curves, cut: f64) -> Plot {
    let (low, high) = curves.range();
    let edge = |bin: usize| low + (high - low) * bin as f64 / HISTOGRAM_BINS as f64;
    let bins = |scores: &[f64]| -> Vec<(f64, f64)> {
        let shares = curves::histogram(scores, (low, high), HISTOGRAM_BINS)
            .into_iter()
            .map(|count| count as f64 / scores.len().max(1) as f64);
        shares.enumerate().map(|(bin, share)| (edge(bin), share)).collect()
    };
    let series = vec![
        Series::new("correct", Tone::Good, bins(&curves.correct)),
        Series::new("wrong", Tone::Bad, bins(&curves.wrong)),
    ];
    let plot = Plot::new("How correct and wrong steps score", "score", (low, high), series);
    Plot { y: (0.0, plot.y.1), mark: Some(("cut", cut)), shape: Shape::Histograms, ..plot }
}

fn precision_recall(curves: &Curves, cut: f64) -> Plot {
    let series = vec![
        Series::new("", Tone::Plain, curves.precision_recall()),
        Series::new("cut", Tone::Accent, curves.at(cut).into_iter().collect()),
    ];
    Plot::new("Precision–recall", "recall", (0.0, 1.0), series)
}

fn calibration(curves: &Curves, steps: &Steps) -> (Table, Plot) {
    let range = curves.range();
    let bin_of = |score: f64| curves::bin_of(score, range, CALIBRATION_BINS);
    let mut table =
        Table::new().text("score").number("correct").bar("").number("wrong").bar("").number("share correct");
    let mut points = Vec::new();
    let edge =
        |bin: usize| numbers::compact(range.0 + (range.1 - range.0) * bin as f64 / CALIBRATION_BINS as f64);
    for bin in 0..CALIBRATION_BINS {
        let [correct, wrong] = [&curves.correct, &curves.wrong].map(|sorted| {
            let start = |bin| sorted.partition_point(|&score| bin_of(score) < bin);
            &sorted[start(bin)..start(bin + 1)]
        });
        let rate = Rate { hits: correct.len(), total: correct.len() + wrong.len() };
        let mean_score = stats::mean(correct.iter().chain(wrong).copied());
        if let Some(point) = mean_score.zip(rate.value()) {
            points.push(point);
        }
        let bar = |part: usize, all: usize, tone: Tone| {
            tone.of(if part == 0 { String::new() } else { bars::bar(part as f64 / all as f64, 12) })
        };
        let cells = [
            format!("{}–{}", edge(bin), edge(bin + 1)).into(),
            whole(correct.len()),
            bar(correct.len(), curves.correct.len(), Tone::Good),
            whole(wrong.len()),
            bar(wrong.len(), curves.wrong.len(), Tone::Bad),
            share(rate.value()),
        ];
        let within = steps.wrong.iter().chain(&steps.correct).filter(|seen| bin_of(seen.value) == bin);
        table.row(cells, within.map(Observation::pick).collect());
    }
    let series = vec![
        Series::new("ideal", Tone::Dim, vec![(0.0, 0.0), (1.0, 1.0)]),
        Series::new("share correct", Tone::Plain, points),
    ];
    (table, Plot::new("Calibration", "score", range, series))
}

/// Of `(chain, is a hit)`, by problem, if intervals are wanted.
fn rate_interval(view: &View, settings: &Settings, outcomes: impl Iterator<Item = (usize, bool)>) -> Cell {
    if !settings.intervals {
        return Cell::default();
    }
    let by_problem = outcomes.map(|(chain, is_hit)| (view.run.problem_number(chain), is_hit));
    interval(stats::clustered_rate_interval(by_problem), share)
}

fn imbalance(view: &View, settings: &Settings, steps: &Steps) -> Table {
    let axis = Axis::new(view, Descriptor::Column(&columns::STEP_POSITION));
    let mut bins: BTreeMap<usize, (usize, Vec<Observation>)> = BTreeMap::new();
    let bin = |seen: &Observation| axis.bin(view, seen.chain, seen.step).unwrap_or(0);
    for &chain in view.chains.iter() {
        Metric::FalseAlarms.observe(view, chain, |seen| bins.entry(bin(&seen)).or_default().0 += 1);
    }
    for seen in &steps.wrong {
        bins.entry(bin(seen)).or_default().1.push(*seen);
    }
    let mut table = Table::new()
        .text("step")
        .number("correct")
        .detail()
        .number("")
        .detail()
        .numbers(["wrong accepted", ""])
        .bar("")
        .text(if settings.intervals { "95%" } else { "" })
        .detail();
    for (bin, (correct, wrong)) in bins {
        let (balance, overcredit) =
            (Rate { hits: correct, total: correct + wrong.len() }, failure_rate(&wrong));
        let bar = Tone::Bad.of(overcredit.value().map(|rate| bars::bar(rate, 12)).unwrap_or_default());
        table.row(
            [
                axis.labels[bin].as_str().into(),
                share(balance.value()),
                counts(balance),
                share(overcredit.value()),
                counts(overcredit),
                bar,
                rate_interval(view, settings, wrong.iter().map(|seen| (seen.chain, seen.is_failure))),
            ],
            failures(&wrong),
        );
    }
    table
}

fn by_split(
    view: &View,
    settings: &Settings,
    splits: &FirstErrorMetrics,
    misjudged: &[Pick],
    page: &mut Page,
) {
    if splits.f1().is_none() {
        return;
    }
    let mut table = Table::new().text("split").numbers(["F1", "error located", "", "clean passed", ""]);
    if settings.intervals {
        table = table.text("located, 95%").detail().text("passed, 95%").detail();
    }
    for (split, accuracy) in &splits.0 {
        let (located, passed) = (accuracy.located, accuracy.passed);
        let name = split.as_deref().unwrap_or(if splits.0.len() == 1 { "all" } else { "(none)" });
        let outcomes = |is_faulty: bool| {
            let own = view.indexed().filter(|(_, chain)| steps::split_of(chain) == *split);
            own.filter_map(move |(index, chain)| {
                let (label, is_right) = steps::judge(chain, &view.grading)?;
                ((label != FirstError::None) == is_faulty).then_some((index, is_right))
            })
        };
        table.row(
            [
                name.into(),
                share(accuracy.f1()),
                share(located.value()),
                counts(located),
                share(passed.value()),
                counts(passed),
                rate_interval(view, settings, outcomes(true)),
                rate_interval(view, settings, outcomes(false)),
            ],
            misjudged
                .iter()
                .filter(|pick| steps::split_of(view.chain(pick.chain)) == *split)
                .copied()
                .collect(),
        );
    }
    page.heading("Finding the first error");
    page.table(table);
}

fn prm_score(view: &View, results: &StepResults, page: &mut Page) {
    let has_logged = results.logged_prm_score.is_some();
    if results.prm_score.is_none() && !has_logged {
        return;
    }
    let mut table = Table::new()
        .text("")
        .number("PRMScore")
        .number("chains")
        .numbers(has_logged.then_some("by the log's verdicts"));
    let mut row = |name: Cell, scores: [Option<f64>; 2], classes: &[&str]| {
        if scores == [None, None] {
            return;
        }
        let part = view.keeping(|index| {
            prmbench::class_of(view.chain(index)).is_some_and(|class| classes.contains(&class))
        });
        let cells = [name, share(scores[0]), whole(part.chains.len()), share(scores[1])];
        table.row(cells, failures(&Metric::WrongAccepted.observations(&part)));
    };
    let both = [results.prm_score.as_ref(), results.logged_prm_score.as_ref()];
    if has_logged {
        let classes = prmbench::CATEGORIES.map(|category| category.1).concat();
        row(Tone::Strong.of("overall"), both.map(|scores| Some(scores?.overall)), &classes);
    }
    for (category, classes) in prmbench::CATEGORIES {
        row(
            Tone::Strong.of(category),
            both.map(|scores| scores?.by_category.get(category).copied()),
            classes,
        );
        for class in classes {
            row(
                format!("  {class}").into(),
                both.map(|scores| scores?.by_class.get(class).copied()),
                &[class],
            );
        }
    }
    page.heading("PRMBench categories");
    page.table(table);
}
