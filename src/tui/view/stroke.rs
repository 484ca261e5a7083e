//! A thin line through cells.

use std::collections::BTreeMap;

type Point = (u16, u16);

const LEFT: usize = 1;
const RIGHT: usize = 2;
const UP: usize = 4;
const DOWN: usize = 8;
/// By the sum of the sides through which the line leaves a cell.
const PIECES: [&str; 16] = ["●", "─", "─", "─", "│", "╯", "╰", "┴", "│", "╮", "╭", "┬", "│", "┤", "├", "┼"];

/// The pieces, from left to right. A line that stays within one cell is a dot.
pub fn through(points: impl IntoIterator<Item = Point>) -> Vec<(Point, &'static str)> {
    let mut points = points.into_iter();
    let Some(mut here) = points.next() else { return Vec::new() };
    let mut sides = BTreeMap::from([(here, 0)]);
    for end in points {
        let (columns, rows) = (u64::from(here.0.abs_diff(end.0)), u64::from(here.1.abs_diff(end.1)));
        let (mut across, mut along) = (0, 0);
        while here != end {
            // The straight line meets the next column's edge before the next row's.
            let (next, out, into) = if (2 * across + 1) * rows < (2 * along + 1) * columns {
                across += 1;
                if end.0 > here.0 {
                    ((here.0 + 1, here.1), RIGHT, LEFT)
                } else {
                    ((here.0 - 1, here.1), LEFT, RIGHT)
                }
            } else {
                along += 1;
                if end.1 > here.1 {
                    ((here.0, here.1 + 1), DOWN, UP)
                } else {
                    ((here.0, here.1 - 1), UP, DOWN)
                }
            };
            *sides.entry(here).or_default() |= out;
            *sides.entry(next).or_default() |= into;
            here = next;
        }
    }
    sides.into_iter().map(|(place, sides)| (place, PIECES[sides])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(points: &[Point]) -> [String; 3] {
        let mut rows = [[" "; 5]; 3];
        for ((x, y), piece) in through(points.iter().copied()) {
            rows[usize::from(y)][usize::from(x)] = piece;
        }
        rows.map(|row| row.concat())
    }

    #[test]
    fn a_line_is_unbroken_in_either_direction_and_a_point_is_a_dot() {
        assert_eq!(drawn(&[(0, 2), (4, 0)]), ["   ╭─", " ╭─╯ ", "─╯   "]);
        assert_eq!(drawn(&[(4, 2), (4, 0), (4, 0), (0, 0)]), ["────╮", "    │", "    │"]);
        assert_eq!(drawn(&[(2, 1)]), ["     ", "  ●  ", "     "]);
    }
}
