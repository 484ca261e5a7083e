//! Recovering an archive's grid when its file does not state it.

use std::collections::HashMap;

use prmscope_core::chain::{Archive, ArchiveAxis, Chain};

use super::remarks::{Topic, Warning};

/// No archive has more bins on one axis, and the bound keeps the search short.
const MAX_BINS: usize = 5_000;
/// A sparse archive of many axes fits countless grids; the best found in this many tries stands.
const MAX_TRIES: usize = 2_000_000;

/// The elites in the order of one measure.
pub(super) struct Sorted(Vec<(f64, usize)>);

impl Sorted {
    pub fn new(measures: impl Iterator<Item = f64>) -> Self {
        let mut order: Vec<(f64, usize)> = measures.zip(0..).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self(order)
    }

    /// Whether the bin is a function of the measure that never falls.
    pub fn rises(&self, bin: impl Fn(usize) -> usize) -> bool {
        self.0.windows(2).all(|pair| {
            let (lower, higher) = (bin(pair[0].1), bin(pair[1].1));
            if pair[0].0 == pair[1].0 { lower == higher } else { lower <= higher }
        })
    }
}

/// The smallest grid in which every flat index agrees with the order of the measures.
pub(super) fn infer_dims(flat: &[usize], axes: &[Sorted]) -> Option<Vec<usize>> {
    let largest = *flat.iter().max()?;
    let mut finder = DimsFinder { flat, largest, best: None, tries: 0 };
    finder.extend(axes, &mut Vec::new(), 1);
    finder.best.map(|(_, dims)| dims)
}

struct DimsFinder<'a> {
    flat: &'a [usize],
    largest: usize,
    /// Ranked by cells, then by the sum of the sides, which prefers the squarer grid.
    best: Option<((usize, usize), Vec<usize>)>,
    tries: usize,
}

impl DimsFinder<'_> {
    /// Tries each size for the last of `axes`; `later` holds the sizes of those after it, last first.
    fn extend(&mut self, axes: &[Sorted], later: &mut Vec<usize>, stride: usize) {
        let Some((axis, earlier)) = axes.split_last() else {
            let rank = (stride, later.iter().sum());
            if self.best.as_ref().is_none_or(|(best, _)| rank < *best) {
                self.best = Some((rank, later.iter().rev().copied().collect()));
            }
            return;
        };
        let most = self.largest / stride + 1;
        for bins in if earlier.is_empty() { most } else { 1 }..=most.min(MAX_BINS) {
            self.tries += 1;
            if self.tries > MAX_TRIES {
                return;
            }
            if axis.rises(|elite| self.flat[elite] / stride % bins) {
                later.push(bins);
                self.extend(earlier, later, stride * bins);
                later.pop();
            }
        }
    }
}

/// Among equal bins over a range. The end bins take what lies beyond.
pub(super) fn bin_of(measure: f64, bins: usize, (low, high): (f64, f64)) -> usize {
    (((measure - low) / (high - low) * bins as f64 + 1e-6) as usize).min(bins.saturating_sub(1))
}

/// Whether equal bins over `range` put each `(measure, bin)` where it is.
pub(super) fn range_fits(points: &[(f64, usize)], bins: usize, range: (f64, f64)) -> bool {
    range.0 < range.1 && points.iter().all(|&(measure, bin)| bin_of(measure, bins, range) == bin)
}

/// The roundest range that fits.
pub(super) fn fit_range(points: &[(f64, usize)], bins: usize) -> Option<(f64, f64)> {
    let least = points.iter().map(|point| point.0).min_by(f64::total_cmp)?;
    let most = points.iter().map(|point| point.0).max_by(f64::total_cmp)?;
    // For one bin width, the interval in which the low end may lie. Its length is concave in the width.
    let low_ends = |width: f64| {
        let starts = points.iter().map(|&(measure, bin)| measure - bin as f64 * width);
        (starts.clone().fold(f64::MIN, f64::max) - width, starts.fold(f64::MAX, f64::min))
    };
    let room = |width: f64| low_ends(width).1 - low_ends(width).0;
    let (mut narrow, mut wide) = (0.0, most - least);
    for _ in 0..60 {
        let third = (wide - narrow) / 3.0;
        if room(narrow + third) < room(wide - third) { narrow += third } else { wide -= third }
    }
    let low = f64::midpoint(low_ends(wide).0, low_ends(wide).1);
    let high = low + wide * bins as f64;

    let scale = Some((high - low).log10().floor()).filter(|scale| scale.is_finite())? as i32;
    let rounded = |end: f64, digits: i32| {
        let factor = 10f64.powi(digits - scale);
        [(end * factor).round(), (end * factor).floor(), (end * factor).ceil()].map(|end| end / factor + 0.0)
    };
    let mut candidates = (0..7).flat_map(|digits| {
        rounded(low, digits).into_iter().flat_map(move |low| rounded(high, digits).map(|high| (low, high)))
    });
    candidates.find(|&range| range.0 <= least && range.1 >= most && range_fits(points, bins, range))
}

/// The grid of a chain file that has elites but no header: the smallest that holds their cells.
pub fn from_cells(chains: &[Chain], notes: &mut Vec<Warning>) -> Option<Archive> {
    let cells: Vec<&[usize]> =
        chains.iter().filter_map(|chain| Some(chain.elite.as_ref()?.cell.as_slice())).collect();
    let axis_count = cells.first()?.len();
    let mut archive = Archive { inferred: true, ..Archive::default() };
    if cells.iter().any(|cell| cell.len() != axis_count) {
        notes.push(
            Topic::Interpretation.saying("the elites' cells differ in length, so no grid was inferred"),
        );
    } else if axis_count > 0 {
        let axis = |axis: usize| {
            let bins = cells.iter().map(|cell| cell[axis].saturating_add(1)).max().unwrap_or(1);
            ArchiveAxis { name: format!("cell_{axis}"), bins, ..ArchiveAxis::default() }
        };
        archive.axes = (0..axis_count).map(axis).collect();
        notes.push(Topic::InferredGrid.saying(format!(
            "grid inferred as {}, the smallest that fits; a header states it",
            archive.shape()
        )));
    }
    Some(archive)
}

/// The words on one axis, each with a bin, in the order first seen.
#[derive(Default)]
pub(super) struct Categories {
    words: Vec<String>,
    bins: HashMap<String, usize>,
}

impl Categories {
    pub fn bin(&self, word: &str) -> Option<usize> {
        self.bins.get(word).copied()
    }

    pub fn axis(&self, name: String) -> ArchiveAxis {
        ArchiveAxis {
            name,
            bins: self.words.len(),
            range: None,
            labels: self.words.clone(),
            categorical: true,
        }
    }
}

impl FromIterator<String> for Categories {
    fn from_iter<I: IntoIterator<Item = String>>(words: I) -> Self {
        let mut categories = Self::default();
        for word in words {
            if categories.bin(&word).is_none() {
                categories.bins.insert(word.clone(), categories.words.len());
                categories.words.push(word);
            }
        }
        categories
    }
}
