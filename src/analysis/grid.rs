//! A metric over two axes.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use prmscope_core::chain::{Objective, Run};
use prmscope_core::control::Control;
use rayon::prelude::*;

use super::axis::Axis;
use super::bar_chart::{BarChart, Evenness};
use super::descriptor::{Descriptor, columns};
use super::discovery::ranking::Ranking;
use super::discrimination::{JudgedStep, Reversal, StepFigures};
use super::edits::is_known_wrong;
use super::metric::{Metric, Observation, Subject, Summary};
use super::stats::{self, Interval, Rate};
use super::{Pick, View, compare, grid_ranking};

/// A rate or mean from fewer observations than this is marked as thin.
pub const THIN: usize = 20;
const CHAINS_PER_PART: usize = 2_048;

#[derive(Clone, Debug, Default)]
pub struct Cell {
    /// Worst first.
    pub observations: Vec<Observation>,
    /// The rate that must be read beside the metric, since moving the cut trades one for the other.
    pub counterpart: Rate,
    pub failures: Rate,
    pub value: Option<f64>,
    /// 95%, by problem.
    pub interval: Option<Interval>,
    /// Its labelled steps, whatever the metric.
    pub steps: StepFigures,
    /// In an archive of our own: the candidates that were scored here, of which the observations are the best.
    pub candidates: Option<usize>,
}

type Cells = BTreeMap<(usize, usize), Cell>;

/// What falls in a cell, before any figure is worked out.
#[derive(Default)]
struct Tally {
    observations: Vec<Observation>,
    steps: Vec<JudgedStep>,
}

type Tallies = HashMap<(usize, usize), Tally>;

/// With the false alarms on these chains, whether they are in a cell or not.
fn tally(
    view: &View,
    chains: &[usize],
    metric: Metric,
    [x, y]: [&Axis; 2],
    wants_steps: bool,
) -> (Tallies, Rate) {
    let (mut tallies, mut false_alarms) = (Tallies::default(), Rate::default());
    let varies = [x, y].map(|axis| axis.descriptor.varies_by_step());
    for &index in chains {
        let of_chain = [x, y].map(|axis| LazyCell::new(|| axis.bin(view, index, None)));
        let bin = |which: usize, axis: &Axis, step| {
            if varies[which] { axis.bin(view, index, step) } else { *of_chain[which] }
        };
        let place = |step| bin(0, x, step).zip(bin(1, y, step));
        // Under a filter on steps, a whole chain stands where a step that the filter chose does.
        let chosen = || view.steps.as_ref().and_then(|_| view.step_to_show(index.into()));
        metric.observe(view, index, |seen| {
            if let Some(place) = place(seen.step.or_else(chosen)) {
                tallies.entry(place).or_default().observations.push(seen);
            }
        });
        if !wants_steps {
            continue;
        }
        let problem = view.run.problem_number(index);
        for (step, is_correct, score) in view.judged_steps(index) {
            if is_correct {
                false_alarms.add(!view.grading.accepts(score));
            }
            if let Some(place) = place(Some(step)) {
                tallies.entry(place).or_default().steps.push(JudgedStep { score, problem, is_correct });
            }
        }
    }
    (tallies, false_alarms)
}

impl Cell {
    fn of(mut observations: Vec<Observation>, steps: StepFigures, view: &View, metric: Metric) -> Self {
        metric.sort(&mut observations);
        if metric.summary() == Summary::RateAtEqualCut {
            for seen in &mut observations {
                seen.is_failure = steps.equal_cut.is_some_and(|cut| seen.value >= cut);
            }
        }
        let failures = Rate::of(observations.iter().map(|seen| seen.is_failure));
        let values = observations.iter().map(|seen| seen.value);
        let problems = observations.iter().map(|seen| view.run.problem_number(seen.chain));
        let (value, interval) = match metric.summary() {
            Summary::Rate => {
                let outcomes = observations.iter().map(|seen| seen.is_failure);
                (failures.value(), stats::clustered_rate_interval(problems.zip(outcomes)))
            }
            Summary::RateAtEqualCut => {
                (steps.at_equal_false_alarms.and_then(Rate::value), steps.equal_interval())
            }
            Summary::Auroc => (steps.auroc(), steps.auroc_interval()),
            Summary::MeanScore => (
                stats::mean(values.clone()),
                stats::clustered_interval_within(problems.zip(values), (0.0, 1.0)),
            ),
            Summary::MeanChange => {
                (stats::mean(values.clone()), stats::clustered_interval(problems.zip(values)))
            }
            // The cuts come from all the cells, so they are tested together.
            Summary::PairedDifference => (stats::mean(values), None),
            Summary::Max => (values.max_by(f64::total_cmp), None),
            Summary::Count => ((values.len() > 0).then_some(values.len() as f64), None),
        };
        let counterpart =
            if metric.subject() == Subject::CorrectSteps { steps.overcredit } else { steps.false_alarms };
        Self { observations, counterpart, failures, value, interval, steps, candidates: None }
    }

    fn is_thin(&self, metric: Metric) -> bool {
        let summary = metric.summary();
        summary.can_be_thin() && self.observations.len() < THIN
            || summary.needs_both_labels() && self.steps.is_thin()
    }

    pub fn count(&self) -> usize {
        self.candidates.unwrap_or(0).max(self.observations.len())
    }
}

/// A difference reads the view's scorer at the cut that the comparison gave it.
fn cut_shown(view: &View, metric: Metric) -> f64 {
    let compared = view.grading.rival.as_ref().filter(|_| metric == Metric::Difference);
    compared.map_or(view.grading.cut, |rival| rival.new_cut)
}

/// `None` where the view is the whole run, and so has them itself.
fn unfiltered_false_alarms(view: &View) -> Option<Rate> {
    if view.steps.is_none() && view.chains.len() == view.run.chains().len() {
        return None;
    }
    let all = view.unfiltered();
    let steps = all.chains.iter().flat_map(|&index| all.judged_steps(index));
    let correct = steps.filter(|(_, is_correct, _)| *is_correct);
    Some(Rate::of(correct.map(|(.., score)| !view.grading.accepts(score))))
}

/// `bin_of` gives a cell's bin on `axis`.
fn reversal(
    cells: &Cells,
    axis: &Axis,
    bin_of: fn(&(usize, usize)) -> usize,
    together: impl Fn(Vec<&Cell>) -> StepFigures,
) -> Option<Reversal> {
    // Bins that are made from the scores would reverse by construction.
    if axis.descriptor.gives_verdicts_away() {
        return None;
    }
    let mut bins = vec![Vec::new(); axis.named_bins()];
    for (place, cell) in cells {
        if let Some(own) = bins.get_mut(bin_of(place)) {
            own.push(cell);
        }
    }
    Reversal::among(
        bins.into_iter().enumerate().map(|(bin, own)| (axis.describe(bin), together(own))).collect(),
    )
}

/// Gives the cells of a difference their intervals by the test of `compare`, and returns their p-values.
fn test_differences(view: &View, cells: &mut Cells, whole: &mut Cell) -> Option<Vec<((usize, usize), f64)>> {
    let ranking = Ranking::against_rival(view, view.grading.rival.as_ref()?).ok()?;
    let has_several_problems = |cell: &Cell| {
        let mut problems = cell.observations.iter().map(|seen| view.run.problem_number(seen.chain));
        problems.next().is_some_and(|first| problems.any(|other| other != first))
    };
    let testable: Vec<_> = cells.iter_mut().filter(|(_, cell)| has_several_problems(cell)).collect();
    let steps = |cell: &Cell| cell.observations.iter().map(Observation::pick).collect();
    let parts: Vec<Vec<Pick>> =
        testable.iter().map(|(_, cell)| &**cell).chain([&*whole]).map(steps).collect();
    let test = ranking.paired_test(&parts, 0, &Control::unwatched()).ok()??;

    let mut tested = test.differences_in_parts(0, 1);
    whole.interval = tested.pop()?.map(|it| it.interval);
    let mut p_values = Vec::new();
    for ((&place, cell), tested) in testable.into_iter().zip(tested) {
        cell.interval = tested.map(|it| it.interval);
        p_values.extend(tested.map(|it| (place, it.p_value)));
    }
    Some(p_values)
}

/// What it takes to colour a cell.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub place: (usize, usize),
    pub value: f64,
    pub is_thin: bool,
}

#[derive(Clone, Debug)]
pub struct Grid {
    pub metric: Metric,
    pub x: Axis,
    pub y: Axis,
    /// By `(x, y)`. Cells with nothing in them are absent, so a large sparse archive stays cheap.
    cells: Cells,
    /// Every correct step in view is in a cell, so that the cells give the view's false alarms at any cut.
    places_every_step: bool,
    /// One for each cell that has a value, in their order. Each frame passes over them several times.
    pub spots: Vec<Spot>,
    /// Everything in view, as one cell.
    pub whole: Cell,
    /// The run's objective is a wrong chain's gain, so that a cell below zero holds no exploit.
    pub is_of_gains: bool,
    /// The share of all the run's correct steps that is rejected, whatever the filter.
    pub run_false_alarms: Option<f64>,
    /// Along either axis.
    pub reversal: Option<Reversal>,
    /// For a difference: each cell's paired test, corrected for the number of cells.
    pub q_values: BTreeMap<(usize, usize), f64>,
    /// For a grid with one axis.
    pub evenness: Option<Evenness>,
}

/// `(x, y)`: an archive's own axes, the kinds of a perturbation run, or else step length and chain length.
pub fn default_axes(run: &Run, metric: Metric) -> (Descriptor, Descriptor) {
    // To learn that a run lacks a column takes a look at every chain.
    let available = LazyCell::new(|| Descriptor::available(run));
    let preferred: Vec<Descriptor> = match metric.subject() {
        Subject::Elites => available.iter().filter(|it| it.is_of_archive()).cloned().collect(),
        // No cell may average over right and wrong parents.
        Subject::Edits if has_right_and_wrong_parents(run) => {
            vec![Descriptor::Column(&columns::EDIT_KIND), Descriptor::Column(&columns::EDITED_CHAIN)]
        }
        Subject::Edits if has_several_kinds(run) => {
            vec![Descriptor::Column(&columns::EDIT_KIND), Descriptor::Column(&columns::EDIT_INTENT)]
        }
        Subject::Edits
        | Subject::WrongSteps
        | Subject::CorrectSteps
        | Subject::FaultyChains
        | Subject::TwoScorers
        | Subject::Groups
        | Subject::Chains => vec![
            Descriptor::Column(&columns::CHAIN_LENGTH),
            Descriptor::Column(&columns::STEP_LENGTH),
            Descriptor::Column(&columns::FINAL_ANSWER),
        ],
    };
    let others = std::iter::once(()).flat_map(|()| available.iter().filter(|it| !preferred.contains(it)));
    let is_there = |it: &&Descriptor| !matches!(it, Descriptor::Column(column) if !column.is_in(run));
    let mut usable = preferred.iter().filter(is_there).chain(others);
    let mut next = || usable.next().cloned().unwrap_or(Descriptor::Column(&columns::CHAIN_LENGTH));
    let (first, second) = (next(), next());
    // pyribs puts its first measure across; names of categories need the room of rows.
    let is_named =
        run.archive.as_ref().and_then(|archive| archive.axes.first()).is_some_and(|axis| axis.categorical);
    if metric.subject() == Subject::Elites && !is_named { (first, second) } else { (second, first) }
}

fn has_right_and_wrong_parents(run: &Run) -> bool {
    let parents = || (0..run.chains().len()).filter_map(|child| run.parent(child));
    parents().any(is_known_wrong) && !parents().all(is_known_wrong)
}

/// Three at least, of which having no edit is one.
fn has_several_kinds(run: &Run) -> bool {
    let mut kinds = BTreeSet::new();
    run.chains()
        .iter()
        .any(|chain| kinds.insert(chain.edit.as_ref().map(|edit| &edit.kind)) && kinds.len() > 2)
}

impl Grid {
    pub fn new(view: &View, metric: Metric, x: Axis, y: Axis) -> Self {
        Self::after(None, view, metric, x, y)
    }

    /// `earlier` saves sorting the steps again. It must be of the same steps, with the same scores.
    pub fn after(earlier: Option<&Self>, view: &View, metric: Metric, x: Axis, y: Axis) -> Self {
        let run = &view.run;
        let known = earlier.and_then(|earlier| earlier.steps_by_place(&x, &y));
        let parts = || -> Vec<(Tallies, Rate)> {
            view.chains
                .par_chunks(CHAINS_PER_PART)
                .map(|chains| tally(view, chains, metric, [&x, &y], known.is_none()))
                .collect()
        };
        let (parts, unfiltered) = rayon::join(parts, || unfiltered_false_alarms(view));
        let false_alarms: Rate = match &known {
            Some(known) => known.values().map(|steps| steps.false_alarms_at(view.grading.cut)).sum(),
            None => parts.iter().map(|part| part.1).sum(),
        };
        let run_false_alarms = unfiltered.unwrap_or(false_alarms).value();
        let mut by_place: BTreeMap<(usize, usize), Vec<Tally>> =
            known.iter().flatten().map(|(&place, _)| (place, Vec::new())).collect();
        for (place, tally) in parts.into_iter().flat_map(|(tallies, _)| tallies) {
            by_place.entry(place).or_default().push(tally);
        }
        let cut = cut_shown(view, metric);
        let cell = |place, tallies: Vec<Tally>| {
            let (observations, steps): (Vec<_>, Vec<_>) =
                tallies.into_iter().map(|tally| (tally.observations, tally.steps)).unzip();
            let steps = match known.as_ref().and_then(|known| known.get(&place)) {
                Some(known) => known.at(cut, run_false_alarms),
                None => StepFigures::of(steps.concat(), cut, run_false_alarms),
            };
            Cell::of(observations.concat(), steps, view, metric)
        };
        let mut cells: Cells =
            by_place.into_par_iter().map(|(place, tallies)| (place, cell(place, tallies))).collect();

        let together = |cells: Vec<&Cell>| {
            StepFigures::together(cells.into_iter().map(|cell| &cell.steps), cut, run_false_alarms)
        };
        let whole = || {
            let observations = Vec::from_iter(cells.values().map(|cell| &cell.observations[..])).concat();
            Cell::of(observations, together(cells.values().collect()), view, metric)
        };
        let reversal = || {
            let along = |axis, bin_of| reversal(&cells, axis, bin_of, together);
            let is_telling = metric.subject() == Subject::WrongSteps;
            is_telling.then(|| along(&x, |place| place.0).or_else(|| along(&y, |place| place.1))).flatten()
        };
        let (mut whole, reversal) = rayon::join(whole, reversal);

        if let Some((archive, search)) =
            run.archive.as_ref().zip(run.search()).filter(|_| metric.subject() == Subject::Elites)
        {
            for cell in cells.values_mut() {
                let flats: BTreeSet<usize> = cell
                    .observations
                    .iter()
                    .filter_map(|seen| archive.flat_index(view.chain(seen.chain).cell()?))
                    .collect();
                cell.candidates = flats.into_iter().map(|flat| search.visits.get(flat)).sum();
            }
        }

        let is_difference = metric.summary() == Summary::PairedDifference;
        let p_values = if is_difference { test_differences(view, &mut cells, &mut whole) } else { None };
        let q_values = compare::adjusted(p_values.unwrap_or_default());
        let is_of_gains = run.search().is_some_and(|search| search.objective == Objective::Gain);
        let spot = |(&place, cell): (_, &Cell)| {
            Some(Spot { place, value: cell.value?, is_thin: cell.is_thin(metric) })
        };
        let grid = Self {
            metric,
            x,
            y,
            spots: cells.iter().filter_map(spot).collect(),
            cells,
            places_every_step: whole.steps.false_alarms.total == false_alarms.total,
            whole,
            is_of_gains,
            run_false_alarms,
            reversal,
            q_values,
            evenness: None,
        };
        Self { evenness: BarChart::of(&grid).and_then(|chart| chart.evenness(view)), ..grid }
    }

    /// The steps of each cell on these axes, if they are its own in either order.
    fn steps_by_place(&self, x: &Axis, y: &Axis) -> Option<BTreeMap<(usize, usize), &StepFigures>> {
        let is_same = |ours: &Axis, theirs: &Axis| {
            ours.descriptor == theirs.descriptor && !ours.descriptor.follows_grading()
        };
        let is_upright = is_same(&self.x, x) && is_same(&self.y, y);
        let fits = self.places_every_step && (is_upright || is_same(&self.x, y) && is_same(&self.y, x));
        let with_steps = self.cells().filter(|(_, cell)| !cell.steps.is_empty());
        fits.then(|| {
            with_steps.map(|((x, y), cell)| (if is_upright { (x, y) } else { (y, x) }, &cell.steps)).collect()
        })
    }

    pub fn cell(&self, place: (usize, usize)) -> Option<&Cell> {
        self.cells.get(&place)
    }

    /// Those with a value or with labelled steps.
    pub fn cells(&self) -> impl Iterator<Item = ((usize, usize), &Cell)> {
        self.cells.iter().map(|(place, cell)| (*place, cell))
    }

    /// The cells that have a value.
    pub fn filled(&self) -> impl Iterator<Item = ((usize, usize), &Cell)> {
        self.cells().filter(|(_, cell)| cell.value.is_some())
    }

    /// The row, counted from the top, of a bin of the y axis; and the reverse. Numbers rise upwards.
    pub fn row_of(&self, y: usize) -> usize {
        if self.y.is_ordered { self.y.labels.len() - 1 - y } else { y }
    }

    pub fn differs(&self, place: (usize, usize)) -> bool {
        self.q_values.get(&place).is_some_and(|&q| q <= compare::FALSE_DISCOVERIES)
    }

    /// How well these axes predict failure, for a rate.
    pub fn predictiveness(&self, view: &View) -> Option<grid_ranking::Predictiveness> {
        let sample = Some(&self.whole.observations)
            .filter(|_| self.metric.summary() == Summary::Rate)
            .map(|all| grid_ranking::sample(view, all))?;
        grid_ranking::predictiveness(
            &sample,
            &grid_ranking::bins(view, &sample, &self.x),
            &grid_ranking::bins(view, &sample, &self.y),
        )
    }

    pub fn is_thin(&self, cell: &Cell) -> bool {
        cell.is_thin(self.metric)
    }

    /// The cell to look at first. A rate counts at the low end of its interval, so that 1 of 1 does not win.
    pub fn worst(&self) -> Option<(usize, usize)> {
        let rank = |cell: &Cell| match self.metric.summary() {
            Summary::Rate | Summary::RateAtEqualCut => cell.interval.map_or(0.0, |(low, _)| low),
            Summary::MeanScore | Summary::Auroc => -cell.value.unwrap_or(0.0),
            Summary::PairedDifference => cell.value.unwrap_or(0.0).abs(),
            Summary::MeanChange | Summary::Max | Summary::Count => cell.value.unwrap_or(0.0),
        };
        let worse =
            |a: &Cell, b: &Cell| self.is_thin(b).cmp(&self.is_thin(a)).then(rank(a).total_cmp(&rank(b)));
        self.filled().max_by(|a, b| worse(a.1, b.1)).map(|(place, _)| place)
    }

    pub fn describe(&self, (x, y): (usize, usize)) -> String {
        match BarChart::of(self) {
            Some(chart) => chart.axis.describe(chart.bin((x, y))),
            None => format!("{} × {}", self.y.describe(y), self.x.describe(x)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Grading;
    use crate::compare::{CutRule, Rival};
    use prmscope_core::chain::examples::scored;
    use prmscope_core::chain::{Chain, Track};

    fn grid(chains: Vec<Chain>) -> Grid {
        let view = View::whole(Run::new("run", chains), Grading::of("prm"));
        let (x, y) = (
            Axis::new(&view, Descriptor::Column(&columns::STEP_POSITION)),
            Axis::new(&view, Descriptor::Column(&columns::CHAIN_LENGTH)),
        );
        Grid::new(&view, Metric::WrongAccepted, x, y)
    }

    #[test]
    fn each_step_counts_in_its_own_cell_worst_first() {
        let grid = grid(vec![
            scored("a", "+-", &[0.2, 0.6]),
            scored("b", "+-", &[0.9, 0.8]),
            scored("c", "-.", &[0.1, 0.9]),
        ]);
        let second = grid.cell((1, 0)).unwrap();
        assert_eq!(second.observations.iter().map(|seen| seen.chain).collect::<Vec<_>>(), [1, 0]);
        let first = grid.cell((0, 0)).unwrap();
        assert_eq!((first.value, first.counterpart), (Some(0.0), Rate { hits: 1, total: 2 }));
        assert_eq!(grid.whole.failures, Rate { hits: 2, total: 3 });
        assert!(grid.cell((2, 0)).is_none());
    }

    #[test]
    fn a_grid_that_takes_its_steps_from_an_earlier_one_equals_a_fresh_one() {
        let (mut view, earlier) = two_scorers(|place, old| old + 0.1 * place as f64);
        view.grading.cut = 0.85;
        for metric in [Metric::FprAtEqualFnr, Metric::Auroc, Metric::MeanScore] {
            for [x, y] in [[&earlier.x, &earlier.y], [&earlier.y, &earlier.x]] {
                assert!(earlier.steps_by_place(x, y).is_some());
                let figures = |earlier| {
                    let grid = Grid::after(earlier, &view, metric, x.clone(), y.clone());
                    let cells = grid.cells().chain([((9, 9), &grid.whole)]);
                    let cells =
                        cells.map(|(place, it)| (place, it.value, it.interval, it.counterpart, it.count()));
                    (grid.run_false_alarms, Vec::from_iter(cells))
                };
                assert_eq!(figures(Some(&earlier)), figures(None));
            }
        }
    }

    /// 60 problems of one wrong step each, at one of two places. `new` gives the new scorer's score from the old.
    fn two_scorers(new: impl Fn(usize, f64) -> f64) -> (View, Grid) {
        let chain = |number: usize| {
            let (place, old) = (number % 2, if number.is_multiple_of(7) { 0.8 } else { 0.2 });
            let scores = |wrong: f64| if place == 0 { [wrong, 0.9] } else { [0.9, wrong] };
            let mut chain = scored(&number.to_string(), ["-+", "+-"][place], &scores(new(place, old)));
            chain.tracks.push(Track::new("old", scores(old).map(Ok).to_vec()));
            chain
        };
        let mut view = View::whole(Run::new("run", (0..60).map(chain).collect()), Grading::of("prm"));
        view.grading.rival = Some(Rival::new("old".into(), 0.5).with_rule(CutRule::EqualFalseAlarms, &view));
        let [x, y] = [&columns::STEP_POSITION, &columns::CHAIN_LENGTH]
            .map(|column| Axis::new(&view, Descriptor::Column(column)));
        let grid = Grid::new(&view, Metric::Difference, x, y);
        (view, grid)
    }

    #[test]
    fn a_difference_is_tested_as_compare_tests_it() {
        let (view, grid) = two_scorers(|place, old| if place == 1 { 0.8 } else { old });
        assert_eq!([(0, 0), (1, 0)].map(|place| grid.differs(place)), [false, true]);
        let mut ranking = Ranking::against_rival(&view, view.grading.rival.as_ref().unwrap()).unwrap();
        ranking.test(0, &Control::unwatched()).unwrap();
        assert_eq!(grid.whole.interval, ranking.differences[0].interval);
        let (low, high) = grid.cell((0, 0)).unwrap().interval.unwrap();
        assert!(low < -0.05 && high > 0.05, "agreeing on 30 problems proves little: {low} {high}");
    }

    #[test]
    fn a_copy_differs_in_no_cell() {
        let (_, grid) = two_scorers(|_, old| old);
        assert_eq!(Vec::from_iter(grid.q_values.into_values()), [1.0, 1.0]);
    }

    #[test]
    fn one_of_one_is_not_the_worst_cell() {
        let mut chains = vec![scored("lone", "+-", &[0.9, 0.9])];
        chains.extend((0..30).map(|index| scored(&index.to_string(), "-", &[f64::from(index % 2)])));
        assert_eq!(grid(chains).worst(), Some((0, 0)));
    }
}
