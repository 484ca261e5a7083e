//! Several curves in one plot. Half blocks give two heights and two colours to a cell, and unlike Braille dots every
//! terminal font has them.

use std::collections::BTreeMap;

/// A column, and a height in half rows from the top.
pub type Pixel = (u16, u16);

/// Those of a line through the points, without gaps.
pub fn line(points: &[Pixel]) -> Vec<Pixel> {
    let mut pixels = Vec::from_iter(points.first().copied());
    for pair in points.windows(2) {
        let ((x, y), (to_x, to_y)) = (pair[0], pair[1]);
        let steps = x.abs_diff(to_x).max(y.abs_diff(to_y));
        for step in 1..=steps {
            let share = f64::from(step) / f64::from(steps);
            let between = |from: u16, to: u16| {
                (f64::from(from) + (f64::from(to) - f64::from(from)) * share).round() as u16
            };
            pixels.push((between(x, to_x), between(y, to_y)));
        }
    }
    pixels
}

/// For each cell, which curve has its upper and its lower half. Curves that run together take turns, so none is hidden.
pub fn halves(curves: &[Vec<Pixel>]) -> BTreeMap<(u16, u16), [Option<usize>; 2]> {
    let mut passing: BTreeMap<Pixel, Vec<usize>> = BTreeMap::new();
    for (curve, pixels) in curves.iter().enumerate() {
        for &pixel in pixels {
            let here = passing.entry(pixel).or_default();
            if !here.contains(&curve) {
                here.push(curve);
            }
        }
    }
    let mut cells: BTreeMap<_, [Option<usize>; 2]> = BTreeMap::new();
    for ((x, y), here) in passing {
        cells.entry((x, y / 2)).or_default()[usize::from(y % 2)] = Some(here[usize::from(x) % here.len()]);
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn curves_half_a_row_apart_share_a_cell_and_equal_ones_take_turns() {
        let level = |y| line(&[(0, y), (3, y)]);
        let drawn = |curves: &[Vec<Pixel>]| Vec::from_iter(halves(curves).into_values());
        assert_eq!(drawn(&[level(0), level(1)]), [[Some(0), Some(1)]; 4]);
        assert_eq!(drawn(&[level(1), level(1)]), [0, 1, 0, 1].map(|curve| [None, Some(curve)]));
    }
}
