//! How much two steps have in common.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use unicode_segmentation::UnicodeSegmentation;

use crate::text::latex;

/// Any two sentences share some of these.
const COMMON_WORDS: [&str; 24] = [
    "a", "an", "and", "are", "as", "at", "be", "by", "for", "in", "is", "it", "let", "of", "on", "so",
    "that", "the", "this", "to", "us", "we", "will", "with",
];
const SIGNS: &str = "+-−*×·/÷=≈<>≤≥^√";
const WORD_WEIGHT: u32 = 4;
const MINOR_WEIGHT: u32 = 1;

/// What a step is made of, as far as a glance tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    Equation,
    Numbers,
    Prose,
}

pub struct Wording {
    /// Its words, signs and pairs of neighbours, each as a hash and a weight, in order of the hash.
    terms: Vec<(u64, u32)>,
    pub weight: u32,
    pub nature: Nature,
}

impl Wording {
    pub fn of(step: &str) -> Self {
        let text = latex::readable(step).to_lowercase();
        let hasher = FixedState::default();
        let (mut terms, mut previous) = (Vec::new(), None);
        for token in text.split_word_bounds() {
            let weight = if COMMON_WORDS.contains(&token) || SIGNS.contains(token) {
                MINOR_WEIGHT
            } else if token.contains(char::is_alphanumeric) {
                WORD_WEIGHT
            } else {
                continue;
            };
            terms.push((hasher.hash_one(token), weight));
            // Pairs tell apart the steps that have the same words and numbers in other roles.
            if let Some(previous) = previous.replace(token) {
                terms.push((hasher.hash_one((previous, token)), MINOR_WEIGHT));
            }
        }
        terms.sort_unstable();
        let nature = if text.contains(['=', '≈']) {
            Nature::Equation
        } else if text.contains(|c: char| c.is_ascii_digit()) {
            Nature::Numbers
        } else {
            Nature::Prose
        };
        Self { weight: terms.iter().map(|(_, weight)| weight).sum(), terms, nature }
    }

    /// From 0 to 1. The geometric mean lets a step still resemble a much longer or shorter form of itself.
    pub fn likeness(&self, other: &Self) -> f64 {
        f64::from(self.shared(other)) / (f64::from(self.weight) * f64::from(other.weight)).sqrt().max(1.0)
    }

    /// The weight of the terms that both have.
    pub fn shared(&self, other: &Self) -> u32 {
        let (mut shared, mut theirs) = (0, other.terms.iter().peekable());
        for term in &self.terms {
            while theirs.next_if(|their| *their < term).is_some() {}
            if theirs.next_if_eq(&term).is_some() {
                shared += term.1;
            }
        }
        shared
    }
}
