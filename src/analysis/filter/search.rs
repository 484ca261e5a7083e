//! Finding a word or phrase in a chain's id and text.

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use prmscope_core::chain::Chain;
use regex::Regex;

/// A fuzzy match may skip this many characters of a word.
const SLACK: usize = 3;

pub struct TextSearch {
    term: String,
    exact: Regex,
    /// Almost any letters occur in order somewhere in a long text, so a fuzzy match stays within a word.
    near_words: Option<Regex>,
    matcher: Option<SkimMatcherV2>,
}

impl TextSearch {
    pub fn new(term: &str, is_exact: bool) -> Option<Self> {
        let is_word = !is_exact && (3..30).contains(&term.len()) && term.chars().all(char::is_alphabetic);
        let near_words = is_word.then(|| {
            let letters: String = term.chars().map(|letter| format!("{letter}[a-z]{{0,{SLACK}}}")).collect();
            Regex::new(&format!(r"(?i)(?-u:\b){letters}(?-u:\b)")).ok()
        });
        Some(Self {
            term: term.to_owned(),
            exact: Regex::new(&format!("(?i){}", regex::escape(term))).ok()?,
            near_words: near_words.flatten(),
            matcher: (!is_exact).then(|| SkimMatcherV2::default().ignore_case()),
        })
    }

    /// An id outranks text, and an exact word a fuzzy one.
    pub fn relevance(&self, chain: &Chain) -> Option<i64> {
        let observed = || chain.trajectory.turns().flat_map(|turn| &turn.observations).map(|it| &it.text);
        if self.exact.is_match(&chain.id) {
            return Some(3_000 - chain.id.len().min(500) as i64);
        }
        if self.exact.is_match(&chain.problem) {
            return Some(2_000);
        }
        let steps = chain.steps.peek();
        let later = || steps.iter().chain(observed()).map(String::as_str);
        let texts = || std::iter::once(chain.problem.as_str()).chain(later());
        if later().any(|text| self.exact.is_match(text)) {
            return Some(2_000);
        }
        let matcher = self.matcher.as_ref()?;
        // A number is never a near miss of another: gsm8k-79 must not find gsm8k-179.
        let digits = self.term.trim_start_matches(|c: char| !c.is_ascii_digit());
        let last_number = digits.rsplit(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        let same_number = last_number.is_empty()
            || chain.id.split(|c: char| !c.is_ascii_digit()).any(|part| part == last_number);
        matcher.fuzzy_match(&chain.id, &self.term).filter(|_| same_number).or_else(|| {
            let near_words = self.near_words.as_ref()?;
            let words = texts()
                .flat_map(|text| near_words.find_iter(text))
                .filter(|word| word.len() <= self.term.len() + SLACK);
            words.filter_map(|word| matcher.fuzzy_match(word.as_str(), &self.term)).max()
        })
    }
}

pub fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let matcher = SkimMatcherV2::default().ignore_case();
    let likeness = |name: &str| matcher.fuzzy_match(name, typed).or_else(|| matcher.fuzzy_match(typed, name));
    names
        .filter(|_| typed.len() > 2)
        .filter_map(|name| Some((likeness(name)?, name)))
        .max()
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relevance(term: &str) -> Option<i64> {
        let steps = vec!["Take the Discount off each bag.".to_owned()];
        let chain = Chain {
            id: "shop-179".into(),
            problem: "A party host fills bags".into(),
            steps: steps.into(),
            ..Chain::default()
        };
        TextSearch::new(term, false).unwrap().relevance(&chain)
    }

    #[test]
    fn ids_outrank_words_which_outrank_near_misses() {
        assert!(relevance("shop-179") > relevance("discount"));
        assert!(relevance("discount") > relevance("discnt"));
        assert!(relevance("discnt").is_some() && relevance("shp179").is_some());
    }

    #[test]
    fn a_near_miss_stays_within_a_word_and_keeps_its_number() {
        assert_eq!([relevance("pfb"), relevance("shop-79")], [None, None]);
    }

    #[test]
    fn a_phrase_is_found_in_what_came_back() {
        let mut chain = prmscope_core::chain::examples::searching();
        let search = TextSearch::new("quota exceeded", true).unwrap();
        assert_eq!(search.relevance(&chain), None);
        chain.trajectory.change_turn(0, |turn| turn.observations[0].text = "Quota exceeded.".to_owned());
        assert!(search.relevance(&chain).is_some());
    }
}
