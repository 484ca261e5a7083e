//! What a network reads of each token of a step: how surprising it is, what sort of token it is, and
//! the backbone's state part of the way up. Nothing here does arithmetic either.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::digits::{self, Digits, Role, Use};
use super::states::{States, dot};
use crate::checkpoint::config::Config;
use crate::checkpoint::tensors::Table;
use crate::decoder::Prediction;
use crate::input::vocabulary::Vocabulary;

/// Surprise is taken among the first tokens of the vocabulary, which are the commonest.
/// All of SmolLM2's would add a quarter to the small model's pass.
pub const PREDICTED_TOKENS: usize = 16_384;
pub const FROM_STATES: usize = 9;
pub const FROM_TEXT: usize = 25;
/// The numbers of a token that come before its states.
pub const SCALARS: usize = FROM_STATES + FROM_TEXT;
pub const STATE_EPSILON: f32 = 1e-6;

pub struct TokenReader {
    pub digits: Digits,
    pub output: Table,
    /// After how many layers the states are taken.
    pub layers: Vec<usize>,
    hidden: usize,
    words: HashSet<u32>,
}

impl TokenReader {
    pub fn new(digits: Digits, output: Table, config: &Config, vocabulary: &Vocabulary) -> Result<Self> {
        let depth = config.windows.len();
        ensure!(depth > 1, "a network reads the middle layers of a backbone, and this one has none");
        let mut layers = vec![depth * 8 / 15, depth * 4 / 5];
        layers.dedup();
        let is_word = |stored: &str| {
            stored.trim_start_matches(['Ġ', '▁']).starts_with(|c: char| c.is_ascii_alphabetic())
        };
        let words = vocabulary.entries().filter(|(stored, _)| is_word(stored)).map(|(_, id)| id).collect();
        Ok(Self { digits, output, layers, hidden: config.hidden, words })
    }

    pub fn state_width(&self) -> usize {
        self.layers.len() * self.hidden
    }

    /// The features of the step's numbers, and then for each token its scalars and its states.
    pub fn read(&self, states: States<'_>, steps: &[Range<usize>]) -> Result<Vec<f32>> {
        let step = steps.last().cloned().unwrap_or_default();
        let mut values = self.digits.features(states, step.clone());
        values.reserve(step.len() * (SCALARS + self.state_width()));
        let scalars =
            self.of_states(states, step.clone())?.into_iter().zip(self.of_text(states.tokens, steps));
        for (position, (of_states, of_text)) in step.zip(scalars) {
            values.extend(of_states.into_iter().chain(of_text));
            for state in
                states.middle[position * self.state_width()..][..self.state_width()].chunks(self.hidden)
            {
                let factor = (dot(state, state) as f32 / self.hidden as f32 + STATE_EPSILON).sqrt().recip();
                values.extend(state.iter().map(|value| value * factor));
            }
        }
        Ok(values)
    }

    /// Each through log(1 + x). Among the common tokens and itself: the token's surprisal, its gap to the likeliest,
    /// and that one's surprisal. The entropy among the common tokens. For a digit, among the ten: its surprisal, its gap,
    /// the entropy, and the sum of the surprisals of its number so far. For an operator, its gap among the operators.
    fn of_states(&self, states: States<'_>, step: Range<usize>) -> Result<Vec<[f32; FROM_STATES]>> {
        let rows: Vec<Vec<f32>> = self.output.rows(&states.tokens[step.clone()])?.to_vec2()?;
        let (mut features, mut so_far) = (Vec::new(), 0.0);
        for (position, row) in step.zip(rows) {
            let Prediction { best, mut log_total, entropy } = states.predictions[position - 1];
            let own = dot(&row, states.at(position - 1)) as f32;
            if states.tokens[position] as usize >= PREDICTED_TOKENS {
                log_total = log_total.max(own) + (-(log_total - own).abs()).exp().ln_1p();
            }
            let best = best.max(own);
            let mut values = [0.0; FROM_STATES];
            values[..4].copy_from_slice(&[log_total - own, best - own, log_total - best, entropy]);
            match self.digits.role(states.tokens, position) {
                Some(role @ Role::Digit(_)) => {
                    let digit = self.digits.surprise(states, position, role);
                    so_far += digit.surprisal;
                    let among_digits = [digit.surprisal, digit.gap, digit.entropy, so_far];
                    values[4..8].copy_from_slice(&among_digits.map(|value| value as f32));
                }
                Some(Role::Separator) => {}
                role => {
                    so_far = 0.0;
                    if let Some(role @ Role::Operator(_)) = role {
                        values[8] = self.digits.surprise(states, position, role).gap as f32;
                    }
                }
            }
            // Rounding can take a surprisal below zero. A NaN must stay one, which `max` would not allow.
            features.push(values.map(|value| if value < 0.0 { 0.0 } else { value.ln_1p() }));
        }
        Ok(features)
    }

    /// For each token of the last of `steps`, what the tokens alone tell.
    pub fn of_text(&self, tokens: &[u32], steps: &[Range<usize>]) -> Vec<[f32; FROM_TEXT]> {
        let (Some(first), Some(step)) = (steps.first(), steps.last()) else { return Vec::new() };
        let role = |at| self.digits.role(tokens, at);
        let is_operator = |at| matches!(role(at), Some(Role::Operator(_) | Role::NamedOperator));
        let numbers = self.numbers(tokens, steps);
        let in_problem: HashSet<u32> = tokens[..first.start].iter().copied().collect();
        let mut seen: HashSet<u32> = tokens[..step.start].iter().copied().collect();
        let mut seen_pairs: HashSet<&[u32]> = tokens[..step.start].windows(2).collect();
        let log = |count: usize| (count as f32).ln_1p();
        let flag = |holds: bool| f32::from(u8::from(holds));

        let mut features = Vec::new();
        for at in step.clone() {
            let before = (step.start..at).rev().find(|&earlier| role(earlier) != Some(Role::Decoration));
            let written = numbers.iter().take_while(|number| number.span.start <= at).count();
            let (earlier, number) = match numbers[..written].split_last() {
                Some((last, earlier)) if last.span.contains(&at) => (earlier, Some(last)),
                _ => (&numbers[..written], None),
            };
            let same: Vec<&Written> = earlier
                .iter()
                .filter(|other| number.is_some_and(|number| number.digits == other.digits))
                .collect();
            let last_result = earlier.iter().rfind(|other| other.is_result);
            let unused = |wanted: fn(&Written) -> bool| {
                numbers[..written].iter().filter(|other| wanted(other) && other.next_use > at).count()
            };
            features.push([
                flag(matches!(role(at), Some(Role::Digit(_)))),
                flag(is_operator(at)),
                flag(role(at) == Some(Role::Equals)),
                flag(self.words.contains(&tokens[at])),
                flag(in_problem.contains(&tokens[at])),
                flag(!seen.insert(tokens[at])),
                flag(!seen_pairs.insert(&tokens[at - 1..=at])),
                flag(before.is_some_and(|before| role(before) == Some(Role::Equals))),
                flag(before.is_some_and(is_operator)),
                flag(at + 1 == step.end),
                flag(number.is_some_and(|number| number.span.start == at)),
                flag(number.is_some_and(|number| number.span.end == at + 1)),
                flag(number.is_some_and(|number| number.is_result)),
                flag(number.is_some() && same.is_empty()),
                flag(same.iter().any(|other| other.is_given)),
                flag(same.iter().any(|other| other.is_result)),
                flag(same.iter().any(|other| other.span.start >= step.start)),
                flag(same.iter().any(|other| last_result.is_some_and(|last| last.span == other.span))),
                log(same.iter().filter(|other| !other.is_given).count()),
                log(number.map_or(0, |number| number.digits.len())),
                log(unused(|other| other.is_given)),
                log(unused(|other| other.is_result)),
                log(at - step.start),
                log(steps.len() - 1),
                log(step.len()),
            ]);
        }
        features
    }

    /// Every number of the problem and of `steps`, in order.
    fn numbers(&self, tokens: &[u32], steps: &[Range<usize>]) -> Vec<Written> {
        let (start, end) =
            (steps.first().map_or(0, |step| step.start), steps.last().map_or(0, |step| step.end));
        let mut numbers: Vec<Written> = Vec::new();
        for (span, used) in self.digits.numbers(tokens, &(0..end)) {
            let is_digit = |&at: &usize| matches!(self.digits.role(tokens, at), Some(Role::Digit(_)));
            let digits: Vec<u32> = span.clone().filter(is_digit).map(|at| tokens[at]).collect();
            let is_given = span.start < start;
            for earlier in numbers.iter_mut().filter(|earlier| !is_given && earlier.digits == digits) {
                earlier.next_use = earlier.next_use.min(span.start);
            }
            let is_result = used == Use::Result && !is_given;
            numbers.push(Written { span, digits, is_given, is_result, next_use: usize::MAX });
        }
        numbers
    }
}

/// A number as a string of digits, which is compared but never valued.
struct Written {
    span: Range<usize>,
    digits: Vec<u32>,
    is_given: bool,
    is_result: bool,
    /// Where a step next has the same digits.
    next_use: usize,
}

/// A step as [`TokenReader::read`] gives it: the features of its numbers, and a row for each token.
pub fn split<T>(values: &[T], state_width: usize) -> (&[T], std::slice::Chunks<'_, T>) {
    let (numbers, tokens) = values.split_at(digits::FEATURES);
    (numbers, tokens.chunks(SCALARS + state_width))
}
