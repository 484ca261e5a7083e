//! Prose, Markdown and LaTeX as the tokens that arithmetic needs.

use std::ops::Range;

use super::number::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Number(Number),
    Operator(Operation),
    Open,
    Close,
    Fraction,
    Percent,
    Equals,
    /// An ordinary word, or the contents of `\text{…}`.
    Word,
    /// Ends a clause, so that no expression continues across it.
    Pause,
    /// Mathematics that we do not understand: a variable, a function, a relation.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Range<usize>,
}

const TEXT_COMMANDS: [&str; 4] = ["text", "textrm", "mathrm", "mbox"];
const INVISIBLE_COMMANDS: [&str; 7] = ["left", "right", "boxed", "mathbf", "displaystyle", "big", "Big"];

pub fn tokens(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let follows_text = text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '.');
        let starts_number = first.is_ascii_digit() || first == '.' && !follows_text;
        let number = if starts_number { Number::at(text, at) } else { None };
        let (kind, length) = match number {
            Some(number) => (Some(TokenKind::Number(number.clone())), number.span.len()),
            None if first.is_ascii_digit() => (Some(TokenKind::Unknown), run(rest, |c| c.is_ascii_digit())),
            None if first == '\\' => command(rest),
            None if first.is_alphabetic() => word(rest, tokens.last()),
            None => symbol(&text[..at], rest, first),
        };
        if let Some(kind) = kind {
            tokens.push(Token { kind, span: at..at + length });
        }
        at += length;
    }
    tokens
}

fn run(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

fn word(rest: &str, previous: Option<&Token>) -> (Option<TokenKind>, usize) {
    let length = run(rest, |c| c.is_alphabetic() || matches!(c, '\'' | '’'));
    let (word, after) = rest.split_at(length);
    let follows_value = previous.is_some_and(|token| {
        matches!(token.kind, TokenKind::Number(_) | TokenKind::Close | TokenKind::Word | TokenKind::Percent)
    });
    let precedes_number = after.trim_start_matches([' ', '$']).starts_with(|c: char| c.is_ascii_digit());
    let kind = match word {
        "x" | "X" if follows_value && precedes_number => TokenKind::Operator(Operation::Multiply),
        _ if word.chars().count() == 1 || after.starts_with(['(', '_']) => TokenKind::Unknown,
        _ if word.len() <= 3 && word.chars().all(char::is_uppercase) => TokenKind::Unknown,
        _ => TokenKind::Word,
    };
    (Some(kind), length)
}

fn command(rest: &str) -> (Option<TokenKind>, usize) {
    let name = &rest[1..=run(&rest[1..], |c| c.is_ascii_alphabetic())];
    let after = &rest[1 + name.len()..];
    let kind = match name {
        "" => {
            let escaped = after.chars().next();
            let kind = match escaped {
                Some('$' | ',' | ';' | '!' | ' ' | ':' | '(' | ')') => None,
                Some('[' | ']' | '\\') => Some(TokenKind::Pause),
                Some('%') => Some(TokenKind::Percent),
                _ => Some(TokenKind::Unknown),
            };
            return (kind, 1 + escaped.map_or(0, char::len_utf8));
        }
        "times" | "cdot" => Some(TokenKind::Operator(Operation::Multiply)),
        "div" => Some(TokenKind::Operator(Operation::Divide)),
        "frac" | "dfrac" | "tfrac" => Some(TokenKind::Fraction),
        "quad" | "qquad" | "implies" | "Rightarrow" => Some(TokenKind::Pause),
        _ if INVISIBLE_COMMANDS.contains(&name) => None,
        _ if TEXT_COMMANDS.contains(&name) => {
            let contents =
                after.strip_prefix('{').and_then(|inner| inner.split_once('}')).map(|(contents, _)| contents);
            let is_words =
                |contents: &&str| contents.chars().all(|c| c.is_alphabetic() || " /'-".contains(c));
            return match contents.filter(is_words) {
                Some(contents) => (Some(TokenKind::Word), name.len() + contents.len() + 3),
                None => (Some(TokenKind::Unknown), name.len() + 1),
            };
        }
        _ => Some(TokenKind::Unknown),
    };
    (kind, 1 + name.len())
}

fn symbol(before: &str, rest: &str, first: char) -> (Option<TokenKind>, usize) {
    let after = &rest[first.len_utf8()..];
    let ends_clause =
        after.is_empty() || after.starts_with(|c: char| c.is_whitespace() || "$\\*".contains(c));
    let joins_words = before.ends_with(char::is_alphabetic) && after.starts_with(char::is_alphabetic);
    let kind = match first {
        '*' if after.starts_with('*') => {
            let is_power = before.ends_with(|c: char| c.is_ascii_digit())
                && after[1..].starts_with(|c: char| c.is_ascii_digit());
            return (is_power.then_some(TokenKind::Operator(Operation::Power)), 2);
        }
        '<' | '>' if after.starts_with(first) => return (Some(TokenKind::Pause), 2),
        '$' if after.starts_with('$') => return (Some(TokenKind::Pause), 2),
        '\n' => Some(TokenKind::Pause),
        '$' | '€' | '£' | '&' => None,
        _ if first.is_whitespace() => None,
        // "miles/hour" and "two-day" are words, not arithmetic.
        '/' | '-' if joins_words => Some(TokenKind::Word),
        '+' => Some(TokenKind::Operator(Operation::Add)),
        '-' | '−' | '–' => Some(TokenKind::Operator(Operation::Subtract)),
        '*' | '×' | '·' => Some(TokenKind::Operator(Operation::Multiply)),
        '/' | '÷' => Some(TokenKind::Operator(Operation::Divide)),
        '^' => Some(TokenKind::Operator(Operation::Power)),
        '(' | '{' => Some(TokenKind::Open),
        ')' | '}' => Some(TokenKind::Close),
        '%' => Some(TokenKind::Percent),
        '=' => Some(TokenKind::Equals),
        '.' if after.starts_with('.') || before.ends_with('.') => Some(TokenKind::Unknown),
        ':' if before.trim_end().ends_with(|c: char| c.is_ascii_digit()) && before.ends_with(' ') => {
            Some(TokenKind::Unknown)
        }
        '.' | ',' | ':' | ';' if ends_clause => Some(TokenKind::Pause),
        _ => Some(TokenKind::Unknown),
    };
    (kind, first.len_utf8())
}
