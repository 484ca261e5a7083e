//! Distances between an archive's cells: each axis scaled to [0, 1], and unequal categories 1 apart.

use prmscope_core::chain::ArchiveAxis;

fn spacing(axis: &ArchiveAxis) -> f64 {
    1.0 / (axis.bins.max(2) - 1) as f64
}

pub fn between(axes: &[ArchiveAxis], one: &[usize], other: &[usize]) -> f64 {
    let along = |(axis, (&a, &b)): (&ArchiveAxis, (&usize, &usize))| {
        if axis.categorical { f64::from(a != b) } else { a.abs_diff(b) as f64 * spacing(axis) }
    };
    axes.iter().zip(one.iter().zip(other)).map(|pair| along(pair).powi(2)).sum::<f64>().sqrt()
}

/// For every cell in flat order, the distance to the nearest of `sources`. Squared distances add up
/// axis by axis, so this takes one linear pass per axis.
pub fn to_nearest(axes: &[ArchiveAxis], sources: impl Iterator<Item = usize>) -> Vec<f64> {
    let mut squares = vec![f64::INFINITY; axes.iter().map(|axis| axis.bins).product()];
    for source in sources {
        squares[source] = 0.0;
    }
    let mut stride = 1;
    for axis in axes.iter().rev() {
        for block in squares.chunks_mut(stride * axis.bins) {
            for offset in 0..stride {
                let line: Vec<f64> = block[offset..].iter().step_by(stride).copied().collect();
                let least = line.iter().copied().fold(f64::INFINITY, f64::min);
                let spread = if axis.categorical {
                    line.iter().map(|own| own.min(least + 1.0)).collect()
                } else {
                    lower_envelope(&line, spacing(axis))
                };
                for (square, new) in block[offset..].iter_mut().step_by(stride).zip(spread) {
                    *square = new;
                }
            }
        }
        stride *= axis.bins;
    }
    squares.into_iter().map(f64::sqrt).collect()
}

/// At each bin, the least of `line[source]` plus the squared distance to `source` (Felzenszwalb and Huttenlocher).
fn lower_envelope(line: &[f64], spacing: f64) -> Vec<f64> {
    let height = |source: usize| line[source] + (source as f64 * spacing).powi(2);
    // Each parabola that is lowest somewhere, and the position from which it is.
    let mut lowest: Vec<(usize, f64)> = Vec::new();
    for source in (0..line.len()).filter(|&source| line[source].is_finite()) {
        let crossing = |earlier: usize| {
            (height(source) - height(earlier)) / (2.0 * (source - earlier) as f64 * spacing * spacing)
        };
        while lowest.pop_if(|(earlier, from)| crossing(*earlier) <= *from).is_some() {}
        lowest.push((source, lowest.last().map_or(f64::NEG_INFINITY, |(earlier, _)| crossing(*earlier))));
    }
    let at = |bin: usize| {
        let source = lowest[..lowest.partition_point(|(_, from)| *from <= bin as f64)]
            .last()
            .map(|(source, _)| *source);
        source.map_or(f64::INFINITY, |source| line[source] + (source.abs_diff(bin) as f64 * spacing).powi(2))
    };
    (0..line.len()).map(at).collect()
}

/// The distance from each point to the nearest of `sources`, for cells that are listed points and no grid.
pub fn to_nearest_point(points: &[Vec<f64>], sources: &[usize]) -> Vec<f64> {
    use rayon::prelude::*;
    let span = |axis: usize| {
        let values = points.iter().map(|point| point[axis]);
        (values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)).max(f64::MIN_POSITIVE)
    };
    let spans: Vec<f64> = (0..points.first().map_or(0, Vec::len)).map(span).collect();
    let square = |one: &[f64], other: &[f64]| {
        one.iter().zip(other).zip(&spans).map(|((a, b), span)| ((a - b) / span).powi(2)).sum::<f64>()
    };
    points
        .par_iter()
        .map(|point| {
            sources.iter().map(|&source| square(point, &points[source])).fold(f64::INFINITY, f64::min).sqrt()
        })
        .collect()
}
