//! Voting on a group's final answers.

use foldhash::HashMap;
use prmscope_core::verify::Truth;
use prmscope_core::verify::answer::FinalAnswer;
use rayon::prelude::*;

use super::{Candidate, Group};
use crate::View;
use crate::stats::{self, Rate};

/// Sums of the same scores in another order differ by less than this share.
const ROUNDING: f64 = 1e-12;

/// For each candidate that states a final answer, a number that it shares with the equal answers of its group.
pub struct Answers(Vec<Option<u32>>);

impl Answers {
    /// `None` if most candidates state no answer, as in results without text.
    pub fn of(view: &View) -> Option<Self> {
        // Looked up in the order in which they lie in memory. `None` for a chain that is no candidate.
        let mut given: Vec<Option<Option<&str>>> = vec![None; view.run.chains().len()];
        given.par_iter_mut().enumerate().for_each(|(chain, answer)| {
            let is_in_view =
                view.chains.len() == view.run.chains().len() || view.chains.binary_search(&chain).is_ok();
            *answer =
                (is_in_view && view.chain(chain).correct.is_some()).then(|| view.chain(chain).final_answer());
        });
        let groups: Vec<&[usize]> = view.run.grouping().groups().collect();
        let of_group =
            |members: &[usize]| numbered(members.iter().filter_map(|&chain| Some((chain, given[chain]?))));
        let mut numbers = vec![None; given.len()];
        for (chain, number) in groups.into_par_iter().map(of_group).collect::<Vec<_>>().into_iter().flatten()
        {
            numbers[chain] = number;
        }
        let candidates =
            view.run.grouping().groups().flatten().filter(|&&chain| given[chain].is_some()).count();
        (2 * numbers.iter().flatten().count() > candidates).then_some(Self(numbers))
    }

    /// The answers with the most weight, each as those who gave it. Who states no answer has no vote.
    pub fn winners(&self, group: &Group, weight: impl Fn(&Candidate) -> f64) -> Vec<Vec<Candidate>> {
        let mut voters: Vec<Vec<Candidate>> = Vec::new();
        for candidate in &group.candidates {
            if let Some(&Some(number)) = self.0.get(candidate.chain) {
                let number = number as usize;
                voters.resize(voters.len().max(number + 1), Vec::new());
                voters[number].push(*candidate);
            }
        }
        voters.retain(|same| !same.is_empty());
        let total = |same: &[Candidate]| same.iter().map(&weight).sum::<f64>();
        let most = voters.iter().map(|same| total(same)).fold(0.0, f64::max);
        voters.retain(|same| total(same) >= most * (1.0 - ROUNDING));
        voters
    }

    /// The chance that the vote is right, with a tie broken at random. `None` if nobody votes.
    pub(super) fn accuracy(&self, group: &Group, weight: impl Fn(&Candidate) -> f64) -> Option<f64> {
        // A file's own outcomes may differ for one answer.
        let right = |same: &Vec<Candidate>| Rate::of(same.iter().map(Candidate::is_right)).value();
        stats::mean(self.winners(group, weight).iter().filter_map(right))
    }
}

fn numbered<'a>(answers: impl Iterator<Item = (usize, Option<&'a str>)>) -> Vec<(usize, Option<u32>)> {
    let mut as_written: HashMap<&str, usize> = HashMap::default();
    let (mut distinct, mut numbers) = (Vec::new(), Vec::new());
    for (chain, answer) in answers {
        let number = answer.map(|text| {
            *as_written.entry(text).or_insert_with(|| {
                let answer = FinalAnswer::read(text);
                let known = distinct.iter().position(|other| answer.equals(other) == Truth::True);
                known.unwrap_or_else(|| {
                    distinct.push(answer);
                    distinct.len() - 1
                })
            })
        });
        numbers.push((chain, number.map(|number| number as u32)));
    }
    numbers
}
