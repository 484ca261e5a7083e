//! From labelled chains to the steps and pairs that a head learns from.

use std::collections::{BTreeMap, HashSet};

use prmscope_core::chain::{Chain, ChainText, OwnedText, TextHash};
use prmscope_core::random::random_for;
use rand::Rng;

use super::variants::{self, Kind};

/// A lookahead negative comes from at most this many steps further on.
const LOOKAHEAD: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Labelled,
    /// A correct step with a number or operator changed.
    Edited,
    /// A later step of the same solution: true, but not yet justified.
    Lookahead,
    Variant(Kind),
}

/// One labelled step in its context.
#[derive(Clone, Debug)]
pub struct Example {
    pub hash: TextHash,
    /// Of everything before the step. A correct and a wrong step that share it make a pair.
    pub(super) context: TextHash,
    pub is_correct: bool,
    pub origin: Origin,
    /// An index into [`Data::problems`].
    pub problem: usize,
    /// An index into [`Data::runs`].
    pub run: usize,
}

#[derive(Default)]
pub struct Data {
    pub examples: Vec<Example>,
    /// Each ends with an example; between them they hold all.
    pub texts: Vec<(String, Vec<String>)>,
    pub problems: Vec<String>,
    /// The unedited chains with a known first error, by which a cut can be judged.
    pub whole_chains: Vec<(usize, Chain)>,
    pub runs_of_chains: Vec<usize>,
    /// The names of the runs that the chains came from.
    pub runs: Vec<String>,
    /// The steps of the last chain of the problem before this one, and of this one with its index.
    other_steps: Vec<String>,
    latest: (usize, Vec<String>),
    problem_indexes: BTreeMap<String, usize>,
    seen: HashSet<TextHash>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Augmentation {
    /// Wrong copies to make of each correct step.
    pub edits: usize,
    /// Stand-ins of any kind to draw for each correct step.
    pub variants: usize,
    pub lookahead: bool,
}

impl Data {
    /// What is made of a chain depends only on its text and the problem before it, so that cached features serve every seed.
    pub fn add(&mut self, chain: &Chain, problem: &str, augmentation: Augmentation) {
        let Some(last) = chain.labels.iter().rposition(Option::is_some) else { return };
        if chain.steps.is_empty() {
            return;
        }
        if !chain.trajectory.is_empty() {
            // As the model will read it when it scores.
            let OwnedText { problem: opening, steps, trajectory } = chain.text().flattened();
            return self.add(
                &Chain { problem: opening.into(), steps: steps.into(), trajectory, ..chain.clone() },
                problem,
                augmentation,
            );
        }
        let problem = *self.problem_indexes.entry(problem.to_owned()).or_insert_with(|| {
            self.problems.push(problem.to_owned());
            self.problems.len() - 1
        });
        self.add_text(chain.text().prefix(last + 1), problem, Origin::Labelled, |step| chain.label(step));
        if chain.edit.is_some() {
            return;
        }
        let (latest_problem, latest_steps) =
            std::mem::replace(&mut self.latest, (problem, chain.steps.to_vec()));
        if latest_problem != problem {
            self.other_steps = latest_steps;
        }
        if chain.first_error().is_some() {
            self.runs_of_chains.push(self.run());
            self.whole_chains.push((problem, chain.clone()));
        }
        for step in (0..=last).filter(|&step| chain.label(step) == Some(true)) {
            let text = chain.text().prefix(step + 1);
            let only_last = |at| (at == step).then_some(false);
            for copy in 0..augmentation.edits {
                let mut random = random_for(copy as u64, &text.fingerprint());
                let kind = if copy % 2 == 0 { Kind::WrongNumber } else { Kind::WrongOperation };
                if let Some(wrong) = variants::make(kind, text, &[], &mut random) {
                    let steps = [&chain.steps[..step], &[wrong]].concat();
                    self.add_text(ChainText { steps: &steps, ..text }, problem, Origin::Edited, only_last);
                }
            }
            for copy in 0..augmentation.variants {
                let mut random = random_for(copy as u64, &format!("variant {}", text.fingerprint()));
                if let Some((kind, variant)) = variants::draw(text, &self.other_steps, &mut random) {
                    let steps = [&chain.steps[..step], &[variant]].concat();
                    let label = |at| (at == step).then_some(kind == Kind::Reworded);
                    self.add_text(ChainText { steps: &steps, ..text }, problem, Origin::Variant(kind), label);
                }
            }
            let ahead =
                random_for(0, &format!("lookahead {}", text.fingerprint())).random_range(1..=LOOKAHEAD);
            if augmentation.lookahead && step < last && chain.label(step + 1) == Some(true) {
                let later = (step + 1..=step + ahead)
                    .take_while(|&at| chain.label(at) == Some(true))
                    .last()
                    .unwrap_or(step + 1);
                let steps = [&chain.steps[..step], &chain.steps[later..=later]].concat();
                self.add_text(ChainText { steps: &steps, ..text }, problem, Origin::Lookahead, only_last);
            }
        }
    }

    /// Chains belong to the run that was named last.
    fn run(&self) -> usize {
        self.runs.len().saturating_sub(1)
    }

    /// A step met twice keeps its first label.
    fn add_text(
        &mut self,
        text: ChainText<'_>,
        problem: usize,
        origin: Origin,
        label: impl Fn(usize) -> Option<bool>,
    ) {
        let known = self.examples.len();
        let mut context = ChainText::new("", &[text.problem.to_owned()]).step_hashes()[0];
        for (step, hash) in text.step_hashes().into_iter().enumerate() {
            if let Some(is_correct) = label(step)
                && self.seen.insert(hash)
            {
                self.examples.push(Example { hash, context, is_correct, origin, problem, run: self.run() });
            }
            context = hash;
        }
        if self.examples.len() > known {
            self.texts.push((text.problem.to_owned(), text.steps.to_vec()));
        }
    }
}

/// `(correct, wrong)` positions in `examples`, for steps that follow the same prefix.
pub fn pairs(examples: &[&Example]) -> Vec<(usize, usize)> {
    let mut by_context: BTreeMap<TextHash, [Vec<usize>; 2]> = BTreeMap::new();
    for (index, example) in examples.iter().enumerate() {
        by_context.entry(example.context).or_default()[usize::from(example.is_correct)].push(index);
    }
    let mut pairs = Vec::new();
    for [wrong, correct] in by_context.values() {
        for &good in correct {
            pairs.extend(wrong.iter().map(|&bad| (good, bad)));
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_core::chain::examples::scored;

    #[test]
    fn negatives_pair_with_the_step_that_they_replace() {
        let mut chain = scored("a", "++-.", &[1.0; 4]);
        chain.steps = (["2 + 3 = 5", "5 * 4 = 20", "20 - 1 = 7", "So 7."].map(String::from).to_vec()).into();
        let mut data = Data::default();
        for _ in 0..2 {
            data.add(&chain, "a", Augmentation { edits: 1, variants: 0, lookahead: true });
        }
        let count = |origin| data.examples.iter().filter(|example| example.origin == origin).count();
        assert_eq!([Origin::Labelled, Origin::Edited, Origin::Lookahead].map(count), [3, 2, 1]);
        let mut correct_halves: Vec<usize> =
            pairs(&data.examples.iter().collect::<Vec<_>>()).iter().map(|pair| pair.0).collect();
        correct_halves.sort_unstable();
        assert_eq!(correct_halves, [0, 0, 1]);
    }
}
