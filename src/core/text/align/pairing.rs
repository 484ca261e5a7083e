//! Pairing the steps of two texts: first those that are plainly each other's, then the likest of the rest,
//! and last those that only share a place.

use std::ops::Range;

use foldhash::HashSet;
use similar::{Algorithm, DiffTag};

use super::likeness::{Nature, Wording};

/// The least likeness of a step and its new form.
const ALIKE: f64 = 0.35;
/// More is asked where the step would have moved, or would have lost or gained its equation.
const PLAINLY_ALIKE: f64 = 0.6;
/// A neighbour is part of a step if this share of it is found there, beyond what the other parts explain.
const CONTAINED: f64 = 0.7;
/// With more pairs than this to look at, only equal text and equal places count.
const MOST_PAIRS: usize = 40_000;

pub struct Pairs {
    /// By new step.
    pub origins: Vec<Option<usize>>,
    pub is_moved: Vec<bool>,
    /// How many old steps just before its origin are part of it too.
    pub joined: Vec<usize>,
    /// By old step.
    pub is_taken: Vec<bool>,
}

#[derive(Clone, Copy)]
struct Candidate {
    old: usize,
    new: usize,
    likeness: f64,
    is_plain: bool,
}

pub fn pair(old: &[String], new: &[String]) -> Pairs {
    let mut pairs = Pairs {
        origins: vec![None; new.len()],
        is_moved: vec![false; new.len()],
        joined: vec![0; new.len()],
        is_taken: vec![false; old.len()],
    };
    let same = old.iter().zip(new).take_while(|(was, now)| was == now).count();
    for step in 0..same {
        pairs.link(step, step);
    }
    if (old.len() - same) * (new.len() - same) <= MOST_PAIRS {
        for (from, to) in heaviest_in_order(&mutual_favourites(old, new, same), old.len(), new.len(), same) {
            pairs.link(from, to);
        }
    } else {
        for op in similar::capture_diff_slices(Algorithm::Myers, old, new) {
            if op.tag() == DiffTag::Equal {
                for (from, to) in
                    op.old_range().zip(op.new_range()).filter(|&(from, to)| from.min(to) >= same)
                {
                    pairs.link(from, to);
                }
            }
        }
    }
    pairs.link_the_likest(old, new);
    pairs.link_by_place(old, new);
    pairs.absorb_neighbours(old, new);
    pairs
}

/// Every pair of these steps that is alike at all.
fn candidates(old: &[String], olds: &[usize], new: &[String], news: &[usize]) -> Vec<Candidate> {
    if olds.is_empty() || news.is_empty() || olds.len() * news.len() > MOST_PAIRS {
        return Vec::new();
    }
    let wordings: Vec<Wording> = news.iter().map(|&step| Wording::of(&new[step])).collect();
    let mut found = Vec::new();
    for &from in olds {
        let was = Wording::of(&old[from]);
        for (&to, now) in news.iter().zip(&wordings) {
            let likeness = if old[from] == new[to] { 1.0 } else { was.likeness(now) };
            let is_plain = likeness >= PLAINLY_ALIKE;
            let is_same_sort = (was.nature == Nature::Equation) == (now.nature == Nature::Equation);
            if is_plain || is_same_sort && likeness >= ALIKE {
                found.push(Candidate { old: from, new: to, likeness, is_plain });
            }
        }
    }
    found
}

/// From `first` on, the pairs in which neither step has a liker partner. Copies of a step tie.
fn mutual_favourites(old: &[String], new: &[String], first: usize) -> Vec<Candidate> {
    let without_copy = |own: &[String], other: &[String]| -> Vec<usize> {
        let texts: HashSet<&String> = other[first..].iter().collect();
        (first..own.len()).filter(|&step| !texts.contains(&own[step])).collect()
    };
    let mut found = candidates(old, &without_copy(old, new), new, &without_copy(new, old));
    let (mut best_of_old, mut best_of_new) = (vec![0.0_f64; old.len()], vec![0.0_f64; new.len()]);
    for pair in &found {
        best_of_old[pair.old] = best_of_old[pair.old].max(pair.likeness);
        best_of_new[pair.new] = best_of_new[pair.new].max(pair.likeness);
    }
    found.retain(|pair| pair.likeness >= best_of_old[pair.old].max(best_of_new[pair.new]));
    for (from, was) in old.iter().enumerate().skip(first) {
        for (to, now) in new.iter().enumerate().skip(first) {
            if was == now {
                found.push(Candidate { old: from, new: to, likeness: 1.0, is_plain: true });
            }
        }
    }
    found
}

/// The candidates that keep their order and have the most likeness in all. Of two copies, the earlier wins.
fn heaviest_in_order(
    candidates: &[Candidate],
    old_steps: usize,
    new_steps: usize,
    first: usize,
) -> Vec<(usize, usize)> {
    let (rows, columns) = (old_steps - first, new_steps - first);
    // Whole numbers, so that ties are exact.
    let mut weights = vec![vec![0; columns]; rows];
    for pair in candidates {
        weights[pair.old - first][pair.new - first] = (pair.likeness * 1000.0) as u32;
    }
    let mut best = vec![vec![0; columns + 1]; rows + 1];
    for row in (0..rows).rev() {
        for column in (0..columns).rev() {
            let paired = weights[row][column] + best[row + 1][column + 1];
            best[row][column] = paired.max(best[row + 1][column]).max(best[row][column + 1]);
        }
    }
    let (mut chosen, mut row, mut column) = (Vec::new(), 0, 0);
    while row < rows && column < columns {
        let weight = weights[row][column];
        if weight > 0 && best[row][column] == weight + best[row + 1][column + 1] {
            chosen.push((first + row, first + column));
            (row, column) = (row + 1, column + 1);
        } else if best[row][column] == best[row][column + 1] {
            column += 1;
        } else {
            row += 1;
        }
    }
    chosen
}

impl Pairs {
    fn link(&mut self, old: usize, new: usize) {
        (self.origins[new], self.is_taken[old]) = (Some(old), true);
    }

    /// The origin of a step that has kept its place in the order.
    fn anchor(&self, new: usize) -> Option<usize> {
        self.origins[new].filter(|_| !self.is_moved[new])
    }

    /// The old and the new steps that lie between two such steps.
    pub fn gaps(&self) -> Vec<(Range<usize>, Range<usize>)> {
        let anchors = (0..self.origins.len()).filter_map(|new| Some((self.anchor(new)?, new)));
        let (mut gaps, mut start) = (Vec::new(), (0, 0));
        for (old, new) in anchors.chain([(self.is_taken.len(), self.origins.len())]) {
            gaps.push((start.0..old, start.1..new));
            start = (old + 1, new + 1);
        }
        gaps
    }

    fn free(&self, olds: Range<usize>, news: Range<usize>) -> (Vec<usize>, Vec<usize>) {
        (
            olds.filter(|&old| !self.is_taken[old]).collect(),
            news.filter(|&new| self.origins[new].is_none()).collect(),
        )
    }

    fn keeps_order(&self, old: usize, new: usize) -> bool {
        let before = (0..new).rev().find_map(|step| self.anchor(step));
        let after = (new + 1..self.origins.len()).find_map(|step| self.anchor(step));
        before.is_none_or(|before| before < old) && after.is_none_or(|after| old < after)
    }

    fn link_the_likest(&mut self, old: &[String], new: &[String]) {
        let (olds, news) = self.free(0..old.len(), 0..new.len());
        let mut found = candidates(old, &olds, new, &news);
        found.sort_by(|one, other| other.likeness.total_cmp(&one.likeness));
        for pair in found {
            if self.is_taken[pair.old] || self.origins[pair.new].is_some() {
                continue;
            }
            let keeps_order = self.keeps_order(pair.old, pair.new);
            if keeps_order || pair.is_plain {
                self.link(pair.old, pair.new);
                self.is_moved[pair.new] = !keeps_order;
            }
        }
    }

    /// Several old steps may have become one. Its origin is the last of them, whose score is of the same text.
    fn absorb_neighbours(&mut self, old: &[String], new: &[String]) {
        for (step, text) in new.iter().enumerate() {
            let Some(origin) = self.anchor(step).filter(|&origin| old[origin].len() < text.len()) else {
                continue;
            };
            let now = Wording::of(text);
            let explained =
                |first: usize, last: usize| Wording::of(&old[first..=last].join(" ")).shared(&now);
            let is_part = |other: usize, first: usize, last: usize| {
                self.is_taken.get(other) == Some(&false) && {
                    let more =
                        explained(first.min(other), last.max(other)).saturating_sub(explained(first, last));
                    f64::from(more) > CONTAINED * f64::from(Wording::of(&old[other]).weight)
                }
            };
            let (mut first, mut last) = (origin, origin);
            while first > 0 && is_part(first - 1, first, last) {
                first -= 1;
            }
            while is_part(last + 1, first, last) {
                last += 1;
            }
            self.is_taken[first..=last].fill(true);
            (self.origins[step], self.joined[step]) = (Some(last), last - first);
        }
    }

    /// Where as many steps came as went, each was rewritten, unless it is another sort of step now.
    fn link_by_place(&mut self, old: &[String], new: &[String]) {
        for (olds, news) in self.gaps() {
            let (olds, news) = self.free(olds, news);
            if olds.len() != news.len() {
                continue;
            }
            for (from, to) in olds.into_iter().zip(news) {
                if Wording::of(&old[from]).nature == Wording::of(&new[to]).nature {
                    self.link(from, to);
                }
            }
        }
    }
}
