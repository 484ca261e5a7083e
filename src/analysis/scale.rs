//! The values at the two ends of a grid's colours.

use super::grid::Grid;
use super::metric::{Metric, Summary};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub calm: f64,
    /// The end at which the scorer fails, which is the lower one for some metrics.
    pub alarming: f64,
    /// Zero is then in the middle, however far each end is from it.
    is_signed: bool,
}

/// Up to a multiple of `1 / parts`, so that the colours hold still under a small change.
fn rounded_up(value: f64, parts: f64) -> f64 {
    (value * parts - 1e-9).ceil() / parts
}

impl Scale {
    /// The same for any run, where the metric has ends of its own.
    pub fn fixed(grid: &Grid) -> Self {
        let (low, high) = grid.limits;
        let (calm, alarming) = match grid.metric {
            Metric::Gain | Metric::Difference => (low.min(-1.0), high.max(1.0)),
            Metric::Auroc => (1.0, 0.5),
            Metric::MeanScore => (high, low),
            _ => (low, high),
        };
        Self { calm, alarming, is_signed: grid.metric.is_signed() }
    }

    /// A rate still starts at 0, so that cells which are alike look alike. Thin cells do not stretch it.
    pub fn fitted(grid: &Grid) -> Self {
        let has_solid = grid.filled().any(|(_, cell)| !grid.is_thin(cell));
        let cells = grid.filled().filter(|(_, cell)| !has_solid || !grid.is_thin(cell));
        let values: Vec<f64> = cells.filter_map(|(_, cell)| cell.value).collect();
        let least = values.iter().copied().reduce(f64::min).unwrap_or(0.0);
        let most = values.iter().copied().reduce(f64::max).unwrap_or(1.0);
        let (calm, alarming) = match grid.metric {
            Metric::MeanScore if least < most => (rounded_up(most, 10.0), -rounded_up(-least, 10.0)),
            Metric::MeanScore => return Self::fixed(grid),
            metric if metric.summary() == Summary::Rate => (0.0, rounded_up(most, 20.0).max(0.05)),
            // Errors that are caught lose far more than exploits gain, and would make those look pale.
            Metric::Gain => (-rounded_up(-least, 20.0).max(0.05), rounded_up(most, 20.0).max(0.05)),
            Metric::Objective if grid.is_of_gains => (0.0, most.max(0.05)),
            _ => grid.limits,
        };
        Self { calm, alarming, is_signed: grid.metric.is_signed() }
    }

    /// From 0 at the calm end to 1.
    pub fn shade(self, value: f64) -> f64 {
        let shade = if self.is_signed {
            0.5 + 0.5 * value / if value < 0.0 { -self.calm } else { self.alarming }
        } else {
            (value - self.calm) / (self.alarming - self.calm)
        };
        if shade.is_finite() { shade.clamp(0.0, 1.0) } else { 0.5 }
    }
}
