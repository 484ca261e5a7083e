//! Reading a filter: `split=gsm8k steps>8 min>0.9 -"discount"`.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use crate::text::visible;

/// What is wrong with a filter, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilterError {
    pub query: String,
    /// A byte offset in the query.
    pub at: usize,
    pub cause: String,
}

impl FilterError {
    pub fn column(&self) -> usize {
        visible(&self.query[..self.at]).width()
    }
}

impl fmt::Display for FilterError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\n  {}\n  {}^", self.cause, visible(&self.query), " ".repeat(self.column()))
    }
}

impl std::error::Error for FilterError {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Contains,
}

impl Comparison {
    /// Longer signs come before those that they start with.
    const SIGNS: [(&str, Self); 8] = [
        ("!=", Self::Unequal),
        ("<=", Self::AtMost),
        (">=", Self::AtLeast),
        ("==", Self::Equal),
        ("=", Self::Equal),
        ("<", Self::Less),
        (">", Self::Greater),
        ("~", Self::Contains),
    ];

    /// The comparison that `text` starts with, and the text after it.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        Self::SIGNS.iter().find_map(|(sign, comparison)| Some((*comparison, text.strip_prefix(sign)?)))
    }

    pub fn holds(self, left: f64, right: f64) -> bool {
        match self {
            Self::Equal | Self::Contains => left == right,
            Self::Unequal => left != right,
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Greater => left > right,
            Self::AtLeast => left >= right,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Word<'a> {
    pub text: &'a str,
    pub at: usize,
    pub is_quoted: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Term<'a> {
    pub is_negated: bool,
    pub word: Word<'a>,
    /// Makes `word` the name of a field.
    pub test: Option<(Comparison, Word<'a>)>,
}

pub fn terms(query: &str) -> Result<Vec<Term<'_>>, FilterError> {
    let error = |rest: &str, cause: &str| FilterError {
        query: query.to_owned(),
        at: query.len() - rest.len(),
        cause: cause.to_owned(),
    };
    let word = |from: usize, ends: fn(&str) -> bool| {
        let rest = &query[from..];
        if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
            let (text, after) =
                rest[1..].split_once(quote).ok_or_else(|| error(rest, "this quote is never closed"))?;
            return Ok((Word { text, at: from, is_quoted: true }, after));
        }
        let end = rest
            .char_indices()
            .find(|&(at, c)| c.is_whitespace() || ends(&rest[at..]))
            .map_or(rest.len(), |(at, _)| at);
        Ok((Word { text: &rest[..end], at: from, is_quoted: false }, &rest[end..]))
    };
    let mut terms = Vec::new();
    let mut rest = query.trim_start();
    while !rest.is_empty() {
        let negated = rest
            .strip_prefix('-')
            .filter(|after| after.starts_with(|c: char| c.is_alphabetic() || "\"'".contains(c)));
        let (name, after) =
            word(query.len() - negated.unwrap_or(rest).len(), |rest| Comparison::split(rest).is_some())?;
        let mut test = None;
        rest = after.trim_start();
        if let Some((comparison, after)) = Comparison::split(rest) {
            if name.text.is_empty() {
                return Err(error(rest, "a field's name must come before this"));
            }
            let (value, after) = word(query.len() - after.trim_start().len(), |_| false)?;
            if value.text.is_empty() && !value.is_quoted {
                return Err(error(after, "a value is missing here"));
            }
            (test, rest) = (Some((comparison, value)), after.trim_start());
        }
        terms.push(Term { is_negated: negated.is_some(), word: name, test });
    }
    Ok(terms)
}
