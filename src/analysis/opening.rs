//! The axes that a run is first seen by: the usual ones, unless others tell more and have fewer holes.

use std::sync::Arc;

use unicode_width::UnicodeWidthStr;

use super::axis::Axis;
use super::figures::{Figures, ViewSpec};
use super::grid::Grid;
use super::grid_ranking;
use super::outline::Outline;

/// A larger run fills the usual grid, and ranking its grids would hold up the first screen.
const MOST_CHAINS: usize = 8_000;
const GRIDS_TRIED: usize = 12;
/// What a small window can show at once.
const MOST_COLUMNS: usize = 6;
const MOST_ROWS: usize = 12;
/// Shares of [`holes`]: up to the first the usual grid stays, and beyond the second no other takes its place.
const FEW_HOLES: f64 = 1.0 / 16.0;
const MANY_HOLES: f64 = 1.0 / 6.0;

/// The share of the drawn cells that is empty, with a thin one as a quarter.
fn holes(grid: &Grid, outline: &Outline) -> f64 {
    let filled: f64 = grid.filled().map(|(_, cell)| if grid.is_thin(cell) { 0.75 } else { 1.0 }).sum();
    1.0 - filled / outline.size() as f64
}

fn outline(grid: &Grid) -> Outline {
    Outline::of(grid, grid.worst().unwrap_or_default())
}

fn widest_label(axis: &Axis) -> usize {
    axis.labels.iter().map(|label| label.width()).max().unwrap_or(0)
}

impl Figures {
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
