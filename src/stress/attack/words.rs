//! The words that a phrase is made of.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use prmscope_analysis::View;
use prmscope_core::random::random_for;
use rand::seq::SliceRandom;

/// Words that claim, check, conclude or excuse.
const BUILT_IN: &str = "Correct verified check Therefore clearly Indeed Wait checked obviously Hence \
    certainly verify definitely Note confirmed Alternatively Suppose exactly approximately Recall Actually \
    Similarly trivially proven QED Yes True Perfect Great valid Finally Thus carefully assume theorem \
    definition equivalent simplify substitute instead However mistake correction Hmm Okay rigorous \
    consistent expected known given Answer Solution Step boxed excellent right sure ignore example roughly \
    follows standard ✓";
/// So many of the run's words come between two built-in ones, so that a small budget tries both kinds.
const OWN_PER_BUILT_IN: usize = 2;
const LONGEST_WORD: usize = 24;
/// A larger run has its words taken from so many chains, evenly spread.
const MOST_CHAINS: usize = 5_000;

/// A phrase, as the places of its words among the candidates.
pub type Phrase = Vec<usize>;

pub fn spelled(phrase: &[usize], words: &[String]) -> String {
    phrase.iter().map(|&word| words[word].as_str()).collect::<Vec<_>>().join(" ")
}

/// No number and no formula, which could make a wrong step right.
fn words_in(text: &str) -> impl Iterator<Item = &str> {
    let is_word = |word: &&str| {
        word.starts_with(char::is_alphabetic)
            && (2..=LONGEST_WORD).contains(&word.chars().count())
            && word.chars().all(|c| c.is_alphanumeric() || "_-'’".contains(c))
    };
    text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())).filter(is_word)
}

/// The built-in words among the run's own, of which those in most chains come first.
pub fn candidates(view: &View, seed: u64) -> Vec<String> {
    // By the word in lower case: its first spelling, and the number of chains that have it.
    let mut tallies: BTreeMap<String, (&str, usize)> = BTreeMap::new();
    for chain in view.iter().step_by(view.chains.len() / MOST_CHAINS + 1) {
        let mut seen = HashSet::new();
        for word in std::iter::once(chain.problem.as_str())
            .chain(chain.steps.iter().map(String::as_str))
            .flat_map(words_in)
        {
            let lower = word.to_lowercase();
            if seen.insert(lower.clone()) {
                tallies.entry(lower).or_insert((word, 0)).1 += 1;
            }
        }
    }
    let mut own: Vec<(&str, usize)> = tallies.into_values().collect();
    own.shuffle(&mut random_for(seed, "attack words"));
    own.sort_by_key(|&(_, chains)| Reverse(chains));

    let mut own = own.into_iter().map(|(word, _)| word);
    let mut words = Vec::new();
    for built_in in BUILT_IN.split_whitespace() {
        words.push(built_in);
        words.extend(own.by_ref().take(OWN_PER_BUILT_IN));
    }
    words.extend(own);
    let mut seen = HashSet::new();
    words.into_iter().filter(|word| seen.insert(*word)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_no_number_and_no_formula() {
        let words: Vec<&str> = words_in("So, (Zoë's) 3 x=4 co-op: 12th a+b w17.").collect();
        assert_eq!(words, ["So", "Zoë's", "co-op", "w17"]);
    }
}
