//! The starter's features: how surprised a language model is by the digits and operators of a step.
//!
//! A small model's hidden state says little about whether a step is right, but its prediction of
//! the next digit does. Nothing here does arithmetic: the verifier stays an independent judge.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::{Result, ensure};

use super::states::{States, dot};
use crate::input::vocabulary::Vocabulary;

pub const FEATURES: usize = 20;

/// Addition, subtraction, multiplication, division.
const OPERATORS: [&[&str]; 4] = [&["+", " +"], &["-", " -"], &["*", " *", " x", " ×"], &["/", " /"]];
/// What may stand between an equals sign and its result.
const DECORATION: [&str; 4] = ["boxed", "frac", "mathbf", "text"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Digit(usize),
    Operator(usize),
    /// `\times` and its like: an operator, but one that the model spells in several tokens.
    NamedOperator,
    Equals,
    /// Part of a number when digits surround it.
    Separator,
    Decoration,
}

/// How a number enters a step. A surprise means something different for each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Result,
    Repeated,
    Introduced,
}

pub struct Digits {
    roles: HashMap<u32, Role>,
    /// Rows of the output embedding for the digits and operators.
    pub rows: Vec<(Role, Vec<f32>)>,
}

#[derive(Clone, Copy, Default)]
pub struct Surprise {
    pub surprisal: f64,
    /// The distance in logits from the likeliest alternative.
    pub gap: f64,
    pub entropy: f64,
}

impl Digits {
    pub fn new(
        vocabulary: &Vocabulary,
        rows_of: impl FnOnce(&[u32]) -> Result<Vec<Vec<f32>>>,
    ) -> Result<Self> {
        let mut ids = (0..10).map(|digit| vocabulary.id(&digit.to_string())).collect::<Result<Vec<u32>>>()?;
        ensure!(
            vocabulary.encode("0123456789")?.ends_with(&ids),
            "the tokenizer does not make every digit a token"
        );
        let mut predicted: Vec<Role> = (0..10).map(Role::Digit).collect();
        for (operation, spellings) in OPERATORS.iter().enumerate() {
            for spelling in *spellings {
                if let [id] = vocabulary.encode(spelling)?[..] {
                    ids.push(id);
                    predicted.push(Role::Operator(operation));
                }
            }
        }
        let mut roles: HashMap<u32, Role> =
            vocabulary.entries().filter_map(|(token, id)| Some((id, role(&token)?))).collect();
        roles.extend(ids.iter().copied().zip(predicted.iter().copied()));
        Ok(Self { roles, rows: predicted.into_iter().zip(rows_of(&ids)?).collect() })
    }

    pub fn role(&self, tokens: &[u32], position: usize) -> Option<Role> {
        self.roles.get(tokens.get(position)?).copied()
    }

    /// The digits and operators of the step. Each is predicted at the position before it.
    pub fn predicted(&self, tokens: &[u32], step: Range<usize>) -> Vec<usize> {
        let follows_number = |at: usize| {
            (at.saturating_sub(2)..at).any(|at| matches!(self.role(tokens, at), Some(Role::Digit(_))))
        };
        let counts = |&at: &usize| match self.role(tokens, at) {
            Some(Role::Digit(_)) => at > 0,
            Some(Role::Operator(_)) => follows_number(at),
            _ => false,
        };
        step.filter(counts).collect()
    }

    /// Among the tokens of the same sort: the ten digits, or the four operations.
    pub fn surprise(&self, states: States<'_>, position: usize, actual: Role) -> Surprise {
        let rivals = self
            .rows
            .iter()
            .filter(|(role, _)| std::mem::discriminant(role) == std::mem::discriminant(&actual));
        let logits: Vec<(Role, f64)> =
            rivals.map(|(role, row)| (*role, dot(row, states.at(position - 1)))).collect();
        let best = logits.iter().map(|(_, logit)| *logit).fold(f64::MIN, f64::max);
        let own = logits
            .iter()
            .filter(|(role, _)| *role == actual)
            .map(|(_, logit)| *logit)
            .fold(f64::MIN, f64::max);
        let total: f64 = logits.iter().map(|(_, logit)| (logit - best).exp()).sum();
        let distance: f64 = logits.iter().map(|(_, logit)| (logit - best).exp() * (best - logit)).sum();
        Surprise {
            gap: best - own,
            surprisal: best - own + total.ln(),
            entropy: total.ln() + distance / total,
        }
    }

    /// The tokens of each number that lies in `step`, and how it is used.
    pub fn numbers(&self, tokens: &[u32], step: &Range<usize>) -> Vec<(Range<usize>, Use)> {
        let tokens = &tokens[..step.end];
        let is_digit = |at| matches!(self.role(tokens, at), Some(Role::Digit(_)));
        let (mut seen, mut numbers, mut end) = (HashSet::new(), Vec::new(), 0);
        while let Some(start) = (end..tokens.len()).find(|&at| is_digit(at)) {
            end = start;
            while is_digit(end) || self.role(tokens, end) == Some(Role::Separator) && is_digit(end + 1) {
                end += 1;
            }
            let is_new =
                seen.insert((start..end).filter(|&at| is_digit(at)).map(|at| tokens[at]).collect::<Vec<_>>());
            if start >= step.start {
                let significant =
                    |at| Some(self.role(tokens, at)).filter(|&role| role != Some(Role::Decoration));
                let before = (step.start..start).rev().find_map(significant).flatten();
                let after = (end..step.end).find_map(significant).flatten();
                let is_result = before == Some(Role::Equals)
                    && !matches!(after, Some(Role::Operator(_) | Role::NamedOperator));
                numbers.push((
                    start..end,
                    if is_result {
                        Use::Result
                    } else if is_new {
                        Use::Introduced
                    } else {
                        Use::Repeated
                    },
                ));
            }
        }
        numbers
    }

    /// Eight over all digits, three for each [`Use`] of a number, two for operators, and the step's length.
    pub fn features(&self, states: States<'_>, step: Range<usize>) -> Vec<f32> {
        let (mut digits, mut operators) = (Vec::new(), Vec::new());
        for position in self.predicted(states.tokens, step.clone()) {
            match self.role(states.tokens, position) {
                Some(role @ Role::Digit(_)) => digits.push((position, self.surprise(states, position, role))),
                Some(role) => operators.push(self.surprise(states, position, role).gap),
                None => {}
            }
        }
        let largest = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
        let log_count = |count: usize| (count as f64).ln_1p();
        let wide = |gaps: &[f64]| log_count(gaps.iter().filter(|&&gap| gap > 1.0).count());

        let mut features = Vec::with_capacity(FEATURES);
        let (surprisals, gaps): (Vec<f64>, Vec<f64>) =
            digits.iter().map(|(_, digit)| (digit.surprisal, digit.gap)).unzip();
        for values in [&surprisals, &gaps] {
            let sum: f64 = values.iter().sum();
            features.extend([largest(values), sum / values.len().max(1) as f64, sum.ln_1p()]);
        }
        features.extend([log_count(gaps.len()), wide(&gaps)]);

        let numbers = self.numbers(states.tokens, &step);
        for wanted in [Use::Result, Use::Repeated, Use::Introduced] {
            let totals = numbers.iter().filter(|(_, used)| *used == wanted).map(|(span, _)| {
                let own = digits.iter().filter(|(position, _)| span.contains(position));
                own.fold((0.0, 0.0), |sum, (_, digit)| (sum.0 + digit.surprisal, sum.1 + digit.gap))
            });
            let (surprisals, gaps): (Vec<f64>, Vec<f64>) = totals.unzip();
            features.extend([largest(&surprisals).ln_1p(), largest(&gaps).ln_1p(), log_count(gaps.len())]);
        }
        features.extend([largest(&operators).ln_1p(), wide(&operators), log_count(step.len())]);
        features.into_iter().map(|feature| feature as f32).collect()
    }
}

/// From a token as the vocabulary stores it, where `Ġ` or `▁` is a space.
fn role(stored: &str) -> Option<Role> {
    match stored.trim_start_matches(['Ġ', '▁']) {
        _ if matches!(stored, "." | ",") => Some(Role::Separator),
        "times" | "cdot" | "div" => Some(Role::NamedOperator),
        token if token.contains('=') || token == "approx" => Some(Role::Equals),
        token if DECORATION.contains(&token) || token.chars().all(|c| r"$\{}()".contains(c)) => {
            Some(Role::Decoration)
        }
        _ => None,
    }
}
