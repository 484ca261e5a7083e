//! Where the two sides of an equation begin and end inside a sentence.

use super::lexer::{Operation, Token, TokenKind};

/// A unit such as "miles per hour" has at most this many words.
const UNIT_WORDS: usize = 4;

/// Beside a number, these make it part of a calculation that is spelt in words.
const ARITHMETIC_WORDS: &str = "of times plus minus by over than to and or from for on at with off half twice double triple thrice \
    third thirds quarter quarters fourth fourths fifth squared cubed square root sqrt choose mod modulo log ln sin cos tan pi \
    percent dozen dozens hundred thousand million billion less more remainder negative multiplied divided add subtract \
    multiply divide adding subtracting dividing multiplying factorial power sum difference product average";

/// These go on with the sentence, so they are no unit of the number before them.
const CONJUNCTIONS: &str = "because since so is are was were gives then but as";

/// One side of an equation.
pub struct Side<'a> {
    pub tokens: &'a [Token],
    /// Nothing around it could belong to the calculation.
    pub is_closed: bool,
}

pub fn words<'a>(text: &'a str, token: &Token) -> impl Iterator<Item = String> + 'a {
    let written = if token.kind == TokenKind::Word { &text[token.span.clone()] } else { "" };
    let contents = written.split_once('{').map_or(written, |(_, contents)| contents);
    contents.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn is_plain_word(text: &str, token: &Token) -> bool {
    token.kind == TokenKind::Word && !words(text, token).any(|word| is_listed(ARITHMETIC_WORDS, &word))
}

pub fn ends_value(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Number(_) | TokenKind::Close | TokenKind::Percent)
}

fn is_maths(token: &Token) -> bool {
    ends_value(token) || matches!(token.kind, TokenKind::Operator(_) | TokenKind::Open | TokenKind::Fraction)
}

/// Words after a number are its unit, unless one touches it as a variable would.
fn is_unit(text: &str, number: &Token, unit: &[Token]) -> bool {
    let touches =
        |first: &Token| first.span.start == number.span.end && !text[first.span.clone()].starts_with('\\');
    ends_value(number)
        && unit.len() <= UNIT_WORDS
        && unit.iter().all(|word| {
            is_plain_word(text, word) && !words(text, word).any(|word| is_listed(CONJUNCTIONS, &word))
        })
        && !unit.first().is_some_and(touches)
}

/// The side that ends where `before` does.
pub fn left<'a>(text: &str, before: &'a [Token]) -> Side<'a> {
    let (mut start, mut depth) = (before.len(), 0);
    while let Some(token) = before[..start].last() {
        if token.kind == TokenKind::Word {
            let first = before[..start]
                .iter()
                .rposition(|token| token.kind != TokenKind::Word)
                .map_or(0, |at| at + 1);
            let is_continued = before
                .get(start)
                .is_none_or(|next| matches!(next.kind, TokenKind::Operator(_) | TokenKind::Close));
            if !(is_continued
                && before[..first].last().is_some_and(|number| is_unit(text, number, &before[first..start])))
            {
                break;
            }
            start = first;
            continue;
        }
        depth += i32::from(token.kind == TokenKind::Close) - i32::from(token.kind == TokenKind::Open);
        if !is_maths(token) || depth < 0 {
            break;
        }
        start -= 1;
    }
    let outside = &before[..start];
    let starts_line = outside.last().is_none_or(|token| text[token.span.clone()].ends_with('\n'));
    let first = before.get(start);
    let is_operator = first.is_some_and(|token| matches!(token.kind, TokenKind::Operator(_)));
    if starts_line && is_operator && first.is_some_and(|token| text[token.span.end..].starts_with(' ')) {
        // A list's bullet, or a sum continued from the line before.
        return Side { tokens: &before[start + 1..], is_closed: false };
    }
    let is_sign = first.is_some_and(|token| {
        token.kind == TokenKind::Operator(Operation::Subtract) && !text[token.span.end..].starts_with(' ')
    });
    let is_closed = match outside {
        [] => true,
        [.., Token { kind: TokenKind::Equals, .. }] => true,
        // After "3," a number may be the last of a list.
        [.., earlier, Token { kind: TokenKind::Pause, span }] if &text[span.clone()] != "." => {
            !matches!(earlier.kind, TokenKind::Operator(_))
                && (earlier.kind == TokenKind::Word || &text[span.clone()] != ",")
        }
        [.., Token { kind: TokenKind::Operator(_), .. }, Token { kind: TokenKind::Pause, .. }] => false,
        [.., Token { kind: TokenKind::Pause, .. }] => true,
        [.., earlier, Token { kind: TokenKind::Open, .. }] => earlier.kind == TokenKind::Word,
        [.., word] => {
            let in_clause = outside
                .iter()
                .rev()
                .take_while(|token| token.kind != TokenKind::Pause && token.kind != TokenKind::Equals);
            let continues_sum = in_clause
                .into_iter()
                .any(|token| matches!(token.kind, TokenKind::Operator(_)) && token.span.start > 2);
            is_plain_word(text, word) && !is_sign && !continues_sum
        }
    };
    Side { tokens: &before[start..], is_closed: is_closed && (is_sign || !is_operator) }
}

/// The side that starts where `after` does. It takes in the unit of its last number.
pub fn right<'a>(text: &str, after: &'a [Token]) -> Side<'a> {
    let (mut end, mut depth) = (0, 0);
    while let Some(token) = after.get(end) {
        let next = after.get(end + 1).map(|next| &next.kind);
        if token.kind == TokenKind::Word {
            let last = after[end..]
                .iter()
                .position(|token| token.kind != TokenKind::Word)
                .map_or(after.len(), |at| end + at);
            if !after[..end].last().is_some_and(|number| is_unit(text, number, &after[end..last])) {
                break;
            }
            end = last;
            if after.get(end).is_some_and(|next| matches!(next.kind, TokenKind::Operator(_)) || depth > 0) {
                continue;
            }
            break;
        }
        depth += i32::from(token.kind == TokenKind::Open) - i32::from(token.kind == TokenKind::Close);
        if !is_maths(token) || depth < 0 || token.kind == TokenKind::Open && next == Some(&TokenKind::Word) {
            break;
        }
        end += 1;
    }
    let outside = &after[end..];
    let mut clause =
        outside.iter().take_while(|token| !matches!(token.kind, TokenKind::Pause | TokenKind::Equals));
    let is_closed = match outside {
        [Token { kind: TokenKind::Pause, span }, next, ..] if &text[span.clone()] != "." => {
            // A sum may go on in the next line; a list of numbers after a comma.
            let is_bullet = next.kind == TokenKind::Operator(Operation::Subtract)
                && text[..next.span.start].ends_with('\n');
            let is_continued = matches!(next.kind, TokenKind::Operator(_)) && !is_bullet;
            !(is_continued || matches!(next.kind, TokenKind::Number(_)) && &text[span.clone()] == ",")
        }
        [] | [Token { kind: TokenKind::Pause | TokenKind::Equals | TokenKind::Close, .. }, ..] => true,
        [first, ..]
            if first.kind == TokenKind::Word
                && after[..end].last().is_some_and(|last| last.span.end < first.span.start) =>
        {
            let scales = |word: String| {
                is_listed(ARITHMETIC_WORDS, &word) && !is_listed("of to for on at with from more less", &word)
            };
            !words(text, first).any(scales) && !clause.any(|token| token.kind != TokenKind::Word)
        }
        _ => false,
    };
    Side { tokens: &after[..end], is_closed }
}
