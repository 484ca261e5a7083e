//! From what a user has chosen to see of a run, to the chains in view and their grid.

use std::collections::BTreeMap;
use std::sync::Arc;

use prmscope_core::chain::Run;
use unicode_width::UnicodeWidthStr;

use super::axis::Axis;
use super::compare::CutRule;
use super::descriptor::Descriptor;
use super::filter::{Filter, Matches, Relevance};
use super::grid::{Grid, default_axes};
use super::grid_ranking::{self, Predictiveness};
use super::metric::Metric;
use super::outline::Outline;
use super::unscored::Unscored;
use super::verdicts::{Counting, Verdicts};
use super::{Grading, View};

/// A larger run fills the usual grid, and ranking its grids would hold up the first screen.
const MOST_CHAINS: usize = 8_000;
const GRIDS_TRIED: usize = 12;
/// What a small window can show at once.
const MOST_COLUMNS: usize = 6;
const MOST_ROWS: usize = 12;
/// Shares of [`holes`]: up to the first the usual grid stays, and beyond the second no other takes its place.
const FEW_HOLES: f64 = 1.0 / 16.0;
const MANY_HOLES: f64 = 1.0 / 6.0;

#[derive(Clone, Debug, PartialEq)]
pub struct ViewSpec {
    pub grading: Grading,
    /// Scorers are compared at one cut, and not at equal false alarms.
    pub shares_cut: bool,
    pub metric: Metric,
    pub x: Descriptor,
    pub y: Descriptor,
    /// Always one that parses.
    pub query: String,
    pub counting: Counting,
    /// The bin to which each of these archive axes is narrowed.
    pub slices: BTreeMap<usize, usize>,
}

impl ViewSpec {
    /// The natural first picture of a run.
    pub fn natural(run: &Run, grading: Grading) -> Self {
        let metric = Metric::natural(run, &grading);
        let (x, y) = default_axes(run, metric);
        Self {
            grading,
            shares_cut: false,
            metric,
            x,
            y,
            query: String::new(),
            counting: Counting::default(),
            slices: BTreeMap::new(),
        }
    }
}

pub struct Selection {
    pub view: View,
    /// `None` without a filter.
    pub relevance: Option<Relevance>,
    /// Chains that pass the filter but are not counted, given the verdicts.
    pub left_out: usize,
}

impl Selection {
    /// `known` is the filter's outcome, if it is known already.
    pub fn of(run: Arc<Run>, spec: &ViewSpec, verdicts: &Arc<Verdicts>, known: Option<Matches>) -> Self {
        let whole = View {
            verdicts: Arc::clone(verdicts),
            counting: spec.counting,
            ..View::whole(run, spec.grading.clone())
        };
        let filtered = || Filter::parse(&spec.query, &whole.run).unwrap_or_default().matches(&whole);
        let matches = known.or_else(|| (!spec.query.trim().is_empty()).then(filtered));
        let in_slices = |index: usize| {
            spec.slices
                .iter()
                .all(|(axis, bin)| whole.chain(index).cell().and_then(|cell| cell.get(*axis)) == Some(bin))
        };
        let matching = matches.as_ref().map_or_else(|| whole.clone(), |matches| matches.narrow(&whole));
        let matching = if spec.slices.is_empty() { matching } else { matching.keeping(in_slices) };
        let relevance = matches.map(|matches| matches.relevance);
        let mut view = verdicts.counted(&matching, spec.counting);
        view.query = spec.query.trim().into();
        let rule = CutRule::unless_shared(spec.shares_cut);
        view.grading.rival = spec.grading.rival.as_ref().map(|rival| rival.with_rule(rule, &view));
        Self { left_out: matching.chains.len() - view.chains.len(), view, relevance }
    }
}

/// Computed together, so that a heading never describes other figures than those below it.
#[derive(Clone)]
pub struct Figures {
    pub spec: ViewSpec,
    pub view: View,
    pub relevance: Option<Relevance>,
    pub left_out: usize,
    /// How many steps are in view, if the filter chooses steps.
    pub chosen_steps: Option<usize>,
    /// What the view's scorer left out of the grid.
    pub unscored: Unscored,
    pub grid: Arc<Grid>,
    pub predictiveness: Option<Predictiveness>,
}

impl Figures {
    /// `earlier` saves work, and must be of the same run.
    pub fn compute(run: Arc<Run>, spec: ViewSpec, verdicts: &Arc<Verdicts>, earlier: Option<&Self>) -> Self {
        let earlier = earlier.filter(|earlier| Arc::ptr_eq(&earlier.view.verdicts, verdicts));
        let is_same_grading = earlier.is_some_and(|earlier| earlier.spec.grading == spec.grading);
        let matches = earlier.filter(|earlier| is_same_grading && earlier.spec.query == spec.query).and_then(
            |earlier| {
                Some(Matches { relevance: earlier.relevance.clone()?, steps: earlier.view.steps.clone() })
            },
        );
        let Selection { view, relevance, left_out } = Selection::of(run, &spec, verdicts, matches);
        let known = earlier.iter().flat_map(|earlier| [&earlier.grid.x, &earlier.grid.y]);
        let axis = |descriptor: &Descriptor| {
            known
                .clone()
                .find(|axis| {
                    axis.descriptor == *descriptor && (is_same_grading || !descriptor.follows_grading())
                })
                .cloned()
                .unwrap_or_else(|| Axis::new(&view, descriptor.clone()))
        };
        let (x, y) = rayon::join(|| axis(&spec.x), || axis(&spec.y));
        let has_same_steps = |earlier: &&Self| {
            let before = &earlier.view;
            before.query.is_empty()
                && view.query.is_empty()
                && (&before.grading.scorer, &before.chains) == (&view.grading.scorer, &view.chains)
        };
        let earlier = earlier.filter(has_same_steps);
        let unscored = || match earlier {
            Some(earlier) => earlier.unscored.clone(),
            None => Unscored::of(&view),
        };
        let (grid, unscored) =
            rayon::join(|| Grid::after(earlier.map(|it| &*it.grid), &view, spec.metric, x, y), unscored);
        Self {
            predictiveness: grid.predictiveness(&view),
            grid: Arc::new(grid),
            left_out,
            chosen_steps: view.chosen_steps(),
            unscored,
            relevance,
            view,
            spec,
        }
    }

    /// With what the verdicts left out put back. A review must not depend on what others have judged.
    pub fn uncounted(&self) -> Self {
        if self.left_out == 0 {
            return self.clone();
        }
        let spec = ViewSpec { counting: Counting::All, ..self.spec.clone() };
        Self::compute(Arc::clone(&self.view.run), spec, &self.view.verdicts, Some(self))
    }

    /// For someone who named no axes. Of the grids that predict failure on held-out problems, it takes the fullest.
    pub fn on_telling_axes(self) -> Self {
        let Some(usual) = self.predictiveness.filter(|_| self.view.run.chains().len() <= MOST_CHAINS) else {
            return self;
        };
        let usual_holes = holes(&self.grid, &outline(&self.grid));
        if !usual.is_noise && usual_holes <= FEW_HOLES {
            return self;
        }
        let mut fewest = if usual.is_noise { MANY_HOLES } else { usual_holes.min(MANY_HOLES) };
        let mut best = None;
        let ranked = grid_ranking::rank(&self.view, self.spec.metric);
        for pair in ranked.into_iter().filter(|pair| !pair.predictiveness.is_noise).take(GRIDS_TRIED) {
            let (mut x, mut y) = (Axis::new(&self.view, pair.x), Axis::new(&self.view, pair.y));
            // Rows have the room for long names.
            if widest_label(&x) > widest_label(&y) && y.labels.len() <= MOST_COLUMNS {
                std::mem::swap(&mut x, &mut y);
            }
            let grid = Grid::new(&self.view, self.spec.metric, x, y);
            let outline = outline(&grid);
            let (fits, holes) = (
                outline.columns.len() <= MOST_COLUMNS && outline.rows.len() <= MOST_ROWS,
                holes(&grid, &outline),
            );
            if fits && holes < fewest {
                (fewest, best) = (holes, Some(grid));
            }
        }
        let Some(grid) = best else { return self };
        let spec =
            ViewSpec { x: grid.x.descriptor.clone(), y: grid.y.descriptor.clone(), ..self.spec.clone() };
        Self { spec, predictiveness: grid.predictiveness(&self.view), grid: Arc::new(grid), ..self }
    }
}

/// The share of the drawn cells that is empty, with a thin one as a quarter.
fn holes(grid: &Grid, outline: &Outline) -> f64 {
    let filled: f64 = grid.spots.iter().map(|spot| if spot.is_thin { 0.75 } else { 1.0 }).sum();
    1.0 - filled / outline.size() as f64
}

fn outline(grid: &Grid) -> Outline {
    Outline::of(grid, grid.worst().unwrap_or_default())
}

fn widest_label(axis: &Axis) -> usize {
    axis.labels.iter().map(|label| label.width()).max().unwrap_or(0)
}
