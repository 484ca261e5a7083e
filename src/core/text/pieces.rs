//! Cutting a text into sentences and words, as byte ranges, and taking some of them out.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const ABBREVIATIONS: [&str; 9] = ["mr", "mrs", "ms", "dr", "st", "vs", "e.g", "i.e", "approx"];

/// Without the space around them. A line's end ends one too, except within a displayed formula.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut start, mut is_in_formula) = (Vec::new(), None, false);
    let words = words(text);
    for (index, word) in words.iter().enumerate() {
        let (written, first) = (&text[word.clone()], *start.get_or_insert(word.start));
        let marks = ["$$", r"\[", r"\]"].map(|mark| written.matches(mark).count()).iter().sum::<usize>()
            - written.matches(r"\\[").count();
        is_in_formula ^= marks % 2 == 1;
        let ends = match words.get(index + 1) {
            None => true,
            Some(_) if is_in_formula => false,
            Some(next) => {
                text[word.end..next.start].contains('\n') || ends_sentence(written, first == word.start)
            }
        };
        if ends {
            found.push(first..word.end);
            start = None;
        }
    }
    found
}

fn ends_sentence(word: &str, is_first: bool) -> bool {
    let word = word.trim_end_matches(['"', '”', ')', '*']);
    if let Some(stem) = word.strip_suffix('.') {
        let numbers_a_list = is_first && stem.chars().all(|character| character.is_ascii_digit());
        return !numbers_a_list && !ABBREVIATIONS.contains(&stem.to_lowercase().as_str());
    }
    if let Some(stem) = word.strip_suffix('!') {
        // Else it is a factorial.
        return stem.len() > 1 && stem.ends_with(char::is_alphabetic);
    }
    word.ends_with(['?', '。', '？', '！'])
}

/// All that stands between spaces. Chinese has none, so its punctuation ends a word too.
pub fn words(text: &str) -> Vec<Range<usize>> {
    static WORD: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"[^\s。？！，；]+[。？！，；]*|[。？！，；]+").ok());
    matches(&WORD, text)
}

/// Words, numbers and LaTeX commands, without the punctuation and operators between them.
pub fn terms(text: &str) -> Vec<Range<usize>> {
    static TERM: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\\[A-Za-z]+|\d+(?:,\d{3})*(?:\.\d+)?|\p{Han}|[\p{L}\p{M}--\p{Han}]+(?:['’][a-z]+)?").ok()
    });
    matches(&TERM, text)
}

fn matches(pattern: &Option<Regex>, text: &str) -> Vec<Range<usize>> {
    pattern.iter().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.range()).collect()
}

/// The text as if the `cuts`, which ascend, had never been written: no doubled space, and no new word.
pub fn without(text: &str, cuts: &[Range<usize>]) -> String {
    let mut kept = text[..cuts.first().map_or(text.len(), |cut| cut.start)].to_owned();
    for (index, cut) in cuts.iter().enumerate() {
        join(&mut kept, &text[cut.end..cuts.get(index + 1).map_or(text.len(), |next| next.start)]);
    }
    if cuts.last().is_some_and(|cut| text[cut.end..].trim().is_empty()) {
        kept.truncate(kept.trim_end().len());
    }
    kept
}

fn join(kept: &mut String, next: &str) {
    let (end, rest) = (kept.trim_end().len(), next.trim_start());
    let (space_before, space_after) = (&kept[end..], &next[..next.len() - rest.len()]);
    let is_plain = |character: char| character.is_ascii_alphanumeric();
    let space = if end == 0 || next.starts_with(['.', ',', ';', ':', '?', '!']) {
        ""
    } else if !space_after.is_empty() && (space_before.is_empty() || space_after.contains('\n')) {
        space_after
    } else if space_before.is_empty() && kept.ends_with(is_plain) && rest.starts_with(is_plain) {
        " "
    } else {
        space_before
    };
    let space = space.to_owned();
    kept.truncate(end);
    kept.extend([&space, rest]);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(text: &str, split: fn(&str) -> Vec<Range<usize>>) -> Vec<&str> {
        split(text).into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn sentences_end_where_a_reader_of_maths_would_end_them() {
        assert_eq!(
            cut("1. Mr. Lee pays $2.50. 3 remain, and 5! = 120. Why?\nSo\n\\[\nx = 1.\n\\]\nDone", sentences),
            ["1. Mr. Lee pays $2.50.", "3 remain, and 5! = 120.", "Why?", "So", "\\[\nx = 1.\n\\]", "Done"]
        );
        assert_eq!(cut("共有三个，很好。还剩两个。", sentences), ["共有三个，很好。", "还剩两个。"]);
        assert!(sentences(" \n").is_empty());
    }

    #[test]
    fn a_number_or_a_command_is_one_term() {
        assert_eq!(
            cut(r"It's 1,200.5\times3, né 个", terms),
            ["It's", "1,200.5", r"\times", "3", "né", "个"]
        );
    }

    #[test]
    fn a_cut_leaves_no_trace_and_makes_no_new_number() {
        let without_term = |text: &str, term: usize| without(text, &terms(text)[term..=term]);
        assert_eq!([0, 1, 2].map(|term| without_term("a b c.", term)), ["b c.", "a c.", "a b."]);
        assert_eq!(without_term(r"2\times3", 1), "2 3");
        assert_eq!([1, 2].map(|term| without_term("a b\nc d", term)), ["a\nc d", "a b\nd"]);
        assert_eq!(without("a b c d", &[2..3, 4..5]), "a d");
        assert_eq!(without("a b c ", &[0..1, 2..3, 4..5]), "");
    }
}
