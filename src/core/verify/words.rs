//! Whole numbers in English words, and back.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";

/// `None` from a million on.
pub fn in_words(value: usize) -> Option<String> {
    let (head, joint, rest) = match value {
        0..20 => return SMALL.split(' ').nth(value).map(str::to_owned),
        20..100 => (TENS.split(' ').nth(value / 10 - 2)?.to_owned(), '-', value % 10),
        100..1_000 => (in_words(value / 100)? + " hundred", ' ', value % 100),
        1_000..1_000_000 => (in_words(value / 1_000)? + " thousand", ' ', value % 1_000),
        _ => return None,
    };
    Some(if rest == 0 { head } else { format!("{head}{joint}{}", in_words(rest)?) })
}

/// The text with digits for each number that is spelt as [`in_words`] spells it.
pub fn in_digits(text: &str) -> String {
    static NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let word = format!("{SMALL} {TENS} hundred thousand").replace(' ', "|");
        Regex::new(&format!(r"(?i-u)\b(?:{word})\b(?:[ -](?:{word})\b)*")).ok()
    });
    let digits = |found: &Captures<'_>| {
        read(&found[0].to_lowercase()).map_or(found[0].to_owned(), |it| it.to_string())
    };
    NUMBER.as_ref().map_or(text.to_owned(), |number| number.replace_all(text, digits).into_owned())
}

pub fn is_number_word(word: &str) -> bool {
    static WORDS: LazyLock<Vec<&str>> =
        LazyLock::new(|| SMALL.split(' ').chain(TENS.split(' ')).chain(["hundred", "thousand"]).collect());
    WORDS.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The number that these words in lower case spell, if [`in_words`] has the same words for it.
pub fn value_of(words: &[impl AsRef<str>]) -> Option<usize> {
    let place = |list: &str, word| list.split(' ').position(|listed| listed == word);
    let (mut thousands, mut rest) = (0, 0usize);
    for word in words.iter().map(AsRef::as_ref) {
        match word {
            "thousand" => (thousands, rest) = (rest, 0),
            "hundred" => rest = rest.checked_mul(100)?,
            _ => {
                rest = rest.checked_add(place(SMALL, word).or_else(|| Some(place(TENS, word)? * 10 + 20))?)?
            }
        }
    }
    let value = thousands.checked_mul(1_000)?.checked_add(rest)?;
    in_words(value)?.split([' ', '-']).eq(words.iter().map(AsRef::as_ref)).then_some(value)
}

fn read(words: &str) -> Option<usize> {
    let value = value_of(&words.split([' ', '-']).collect::<Vec<_>>())?;
    (in_words(value)? == words).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_in_words_reads_back() {
        assert_eq!(in_words(12_345).unwrap(), "twelve thousand three hundred forty-five");
        for value in (0..1_100).chain((1_100..1_000_000).step_by(997)) {
            assert_eq!(in_digits(&in_words(value).unwrap()), value.to_string());
        }
        assert_eq!(
            in_digits("Sixteen tents, often two three-day trips"),
            "16 tents, often two three-day trips"
        );
    }
}
