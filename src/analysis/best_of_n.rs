//! Picking the best-scored of N candidates: the exact expectation over all subsets, with ties broken at random.

use prmscope_core::chain::Aggregation;

use super::View;
use super::stats::{self, Rate};

#[derive(Clone, Copy)]
pub struct Candidate {
    pub chain: usize,
    pub score: f64,
    pub is_correct: bool,
}

/// For each problem its candidates, best first.
pub struct Pools(pub Vec<Vec<Candidate>>);

/// The chains that have an outcome, each with its score under every aggregation.
pub struct Entrants(Vec<Entrant>);

struct Entrant {
    chain: usize,
    is_correct: bool,
    /// NaN where there is none, which takes half the memory of an option.
    scores: [f64; 4],
}

impl Entrants {
    pub fn with_room_for(view: &View) -> Self {
        Self(Vec::with_capacity(view.chains.len()))
    }

    pub fn add(&mut self, view: &View, chain: usize) {
        let own = view.chain(chain);
        let Some(is_correct) = own.correct.filter(|_| own.edit.is_none()) else { return };
        let Some(track) = own.track(&view.grading.scorer) else { return };
        if track.is_of_whole_chain || track.scores.len() == own.step_count() {
            let scores = Aggregation::ALL.map(|how| how.of(&track.scores).unwrap_or(f64::NAN));
            self.0.push(Entrant { chain, is_correct, scores });
        }
    }

    /// `None` if there are several problems, and most have only one candidate with an outcome and a score.
    pub fn pools(&self, view: &View, how: Aggregation) -> Option<Pools> {
        let scored = self.0.iter().filter(|entrant| !entrant.scores[how as usize].is_nan());
        let problem = |entrant: &Entrant| view.run.problem_number(entrant.chain) as usize;
        let mut sizes = vec![0; scored.clone().map(problem).max()? + 1];
        for entrant in scored.clone() {
            sizes[problem(entrant)] += 1;
        }
        let with_at_least = |least| sizes.iter().filter(|&&size| size >= least).count();
        if with_at_least(1) > 1 && with_at_least(2) * 2 <= with_at_least(1) {
            return None;
        }
        let mut pools: Vec<Vec<Candidate>> = sizes.into_iter().map(Vec::with_capacity).collect();
        for entrant @ &Entrant { chain, is_correct, scores } in scored {
            pools[problem(entrant)].push(Candidate { chain, score: scores[how as usize], is_correct });
        }
        pools.retain(|pool| !pool.is_empty());
        for pool in &mut pools {
            pool.sort_by(|a, b| b.score.total_cmp(&a.score));
        }
        Some(Pools(pools))
    }
}

impl Pools {
    pub fn under_each_aggregation(view: &View) -> [Option<Self>; 4] {
        let mut entrants = Entrants::with_room_for(view);
        for &chain in view.chains.iter() {
            entrants.add(view, chain);
        }
        Aggregation::ALL.map(|how| entrants.pools(view, how))
    }

    /// 1, 2, 4 and so on, and last the largest pool.
    pub fn sizes(&self) -> Vec<usize> {
        let largest = self.0.iter().map(Vec::len).max().unwrap_or(0);
        let doublings = std::iter::successors(Some(1), |size| Some(size * 2));
        doublings.take_while(|&size| size < largest).chain((largest > 0).then_some(largest)).collect()
    }

    /// A problem with fewer than `size` candidates offers all that it has.
    pub fn accuracy(&self, size: usize) -> f64 {
        let of_pool = |pool: &Vec<Candidate>| {
            let (mut left, mut reached, mut correct) = (pool.len(), 1.0, 0.0);
            for tie in pool.chunk_by(|a, b| a.score == b.score) {
                let passed = reached * chance_to_miss(tie.len(), left, size.min(pool.len()));
                correct += (reached - passed)
                    * tie.iter().filter(|candidate| candidate.is_correct).count() as f64
                    / tie.len() as f64;
                (left, reached) = (left - tie.len(), passed);
            }
            correct
        };
        stats::mean(self.0.iter().map(of_pool)).unwrap_or(0.0)
    }

    /// The chance that any of the `size` is correct.
    pub fn oracle(&self, size: usize) -> f64 {
        let correct = |pool: &[Candidate]| pool.iter().filter(|candidate| candidate.is_correct).count();
        stats::mean(
            self.0.iter().map(|pool| 1.0 - chance_to_miss(correct(pool), pool.len(), size.min(pool.len()))),
        )
        .unwrap_or(0.0)
    }

    /// With all candidates: the accuracy if every tie at the top went wrong, and if every one went right.
    pub fn tie_range(&self) -> (f64, f64) {
        let share = |wins: fn(&[Candidate]) -> bool| {
            stats::mean(self.0.iter().map(|pool| f64::from(wins(top(pool))))).unwrap_or(0.0)
        };
        (share(|top| top.iter().all(|one| one.is_correct)), share(|top| top.iter().any(|one| one.is_correct)))
    }

    /// `p / (p + (1 - p) · FPR)`: the precision of accepting at `cut` if no correct candidate were rejected.
    pub fn precision_ceiling(&self, cut: f64) -> Rate {
        let candidates = self.0.iter().flatten();
        let hits = candidates.clone().filter(|one| one.is_correct).count();
        Rate { hits, total: hits + candidates.filter(|one| !one.is_correct && one.score >= cut).count() }
    }

    /// The pools in which every correct candidate is outscored by a wrong one, the widest lead first.
    pub fn losses(&self) -> Vec<(&[Candidate], f64)> {
        let lead = |pool: &[Candidate]| {
            Some(pool[0].score - pool.iter().find(|one| one.is_correct)?.score).filter(|&lead| lead > 0.0)
        };
        let mut lost: Vec<_> = self.0.iter().filter_map(|pool| Some((&pool[..], lead(pool)?))).collect();
        lost.sort_by(|a, b| b.1.total_cmp(&a.1));
        lost
    }
}

fn top(pool: &[Candidate]) -> &[Candidate] {
    &pool[..pool.partition_point(|one| one.score == pool[0].score)]
}

/// That `drawn` of `among` include none of `marked` ones.
fn chance_to_miss(marked: usize, among: usize, drawn: usize) -> f64 {
    (0..marked).map(|taken| (among - taken).saturating_sub(drawn) as f64 / (among - taken) as f64).product()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formula_equals_trying_every_subset() {
        let outcomes = [(0.9, false), (0.9, true), (0.9, false), (0.7, true), (0.4, false), (0.4, true)];
        let pool = outcomes.map(|(score, is_correct)| Candidate { chain: 0, score, is_correct }).to_vec();
        let pools = Pools(vec![pool.clone()]);
        for size in 1..=6 {
            let subsets = (0..64u32).filter(|mask| mask.count_ones() as usize == size);
            let subsets: Vec<Vec<Candidate>> = subsets
                .map(|mask| (0..6).filter(|bit| mask >> bit & 1 == 1).map(|bit| pool[bit]).collect())
                .collect();
            let picked = subsets
                .iter()
                .map(|subset| stats::mean(top(subset).iter().map(|one| f64::from(one.is_correct))).unwrap());
            assert!((pools.accuracy(size) - stats::mean(picked).unwrap()).abs() < 1e-12);
            let any = subsets.iter().map(|subset| f64::from(subset.iter().any(|one| one.is_correct)));
            assert!((pools.oracle(size) - stats::mean(any).unwrap()).abs() < 1e-12);
        }
        assert_eq!(pools.sizes(), [1, 2, 4, 6]);
        assert_eq!((pools.tie_range(), pools.losses().len()), ((0.0, 1.0), 0));
    }
}
