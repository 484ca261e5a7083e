//! Choosing one elite for each cell, so that no problem holds more than its share of them.

use std::collections::{HashMap, HashSet};

/// A problem holds at most one elite in this many.
pub const SHARE: usize = 5;

/// A candidate for a cell.
#[derive(Clone, Copy)]
pub struct Claim {
    pub problem: usize,
    pub value: f64,
}

/// For each cell, which of its claims is the elite. A cell's claims come best first, and it has at least one.
///
/// The best of all is always an elite. A problem goes over its share only where no choice would avoid that.
pub fn choose(cells: &[Vec<Claim>]) -> Vec<usize> {
    let mut order: Vec<(usize, usize)> =
        (0..cells.len()).flat_map(|cell| (0..cells[cell].len()).map(move |claim| (cell, claim))).collect();
    order.sort_by(|a, b| cells[b.0][b.1].value.total_cmp(&cells[a.0][a.1].value));
    let problems: HashSet<usize> = cells.iter().flatten().map(|claim| claim.problem).collect();
    let mut assignment = Assignment {
        cells,
        limit: (cells.len() / SHARE).max(cells.len().div_ceil(problems.len().max(1))),
        best_cell: order.first().map(|(cell, _)| *cell),
        chosen: vec![None; cells.len()],
        held: HashMap::new(),
    };
    for (cell, claim) in order {
        if assignment.chosen[cell].is_none() && assignment.has_room(cells[cell][claim].problem) {
            assignment.assign(cell, claim);
        }
    }
    for cell in 0..cells.len() {
        if assignment.chosen[cell].is_none() && !assignment.reassign(cell, &mut HashSet::new()) {
            assignment.assign(cell, 0);
        }
    }
    assignment.chosen.into_iter().flatten().collect()
}

struct Assignment<'a> {
    cells: &'a [Vec<Claim>],
    limit: usize,
    best_cell: Option<usize>,
    chosen: Vec<Option<usize>>,
    /// Each problem's cells, roughly the best first.
    held: HashMap<usize, Vec<usize>>,
}

impl Assignment<'_> {
    fn has_room(&self, problem: usize) -> bool {
        self.held.get(&problem).map_or(0, Vec::len) < self.limit
    }

    fn assign(&mut self, cell: usize, claim: usize) {
        if let Some(old) = self.chosen[cell].replace(claim) {
            self.held.entry(self.cells[cell][old].problem).or_default().retain(|&other| other != cell);
        }
        self.held.entry(self.cells[cell][claim].problem).or_default().push(cell);
    }

    /// Gives the cell to a problem that was not `asked` before, which may have to hand on a weak cell of its own.
    fn reassign(&mut self, cell: usize, asked: &mut HashSet<usize>) -> bool {
        for (index, claim) in self.cells[cell].iter().enumerate() {
            if asked.insert(claim.problem) && self.make_room(claim.problem, asked) {
                self.assign(cell, index);
                return true;
            }
        }
        false
    }

    fn make_room(&mut self, problem: usize, asked: &mut HashSet<usize>) -> bool {
        if self.has_room(problem) {
            return true;
        }
        let held = self.held.get(&problem).cloned().unwrap_or_default();
        held.into_iter().rev().any(|cell| Some(cell) != self.best_cell && self.reassign(cell, asked))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(cells: &[&[(usize, f64)]]) -> Vec<usize> {
        let claims =
            |cell: &&[(usize, f64)]| cell.iter().map(|&(problem, value)| Claim { problem, value }).collect();
        choose(&cells.iter().map(claims).collect::<Vec<_>>())
    }

    #[test]
    fn a_problem_that_is_best_everywhere_keeps_only_its_best_cell_of_five() {
        let cells = [1, 2, 3, 4, 5].map(|other| [(0, if other == 3 { 0.9 } else { 0.8 }), (other, 0.1)]);
        assert_eq!(chosen(&cells.each_ref().map(|cell| &cell[..])), [1, 1, 0, 1, 1]);
    }

    #[test]
    fn a_problem_hands_on_a_cell_to_take_one_that_only_it_reaches() {
        assert_eq!(chosen(&[&[(0, 0.9)], &[(1, 0.8), (2, 0.1)], &[(1, 0.5)]]), [0, 1, 0]);
    }

    #[test]
    fn every_cell_has_an_elite_and_the_best_of_all_is_one() {
        assert_eq!(chosen(&[&[(0, 0.9), (1, 0.1)], &[(0, 0.5)]]), [0, 0]);
        assert!(chosen(&[]).is_empty());
    }
}
