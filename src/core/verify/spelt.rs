//! Arithmetic in English words: "7 + 8 = fifteen", and "Seven plus eight is fifteen."
//!
//! Words have more meanings than signs do, so they must pass further tests before they are called false.

use super::extent::{Side, ends_value, is_listed, words};
use super::lexer::{Operation, Token, TokenKind};
use super::number::{Exact, Number};
use super::words::{is_number_word, value_of};

const OPERATORS: [(&[&str], Operation); 5] = [
    (&["plus"], Operation::Add),
    (&["minus"], Operation::Subtract),
    (&["times"], Operation::Multiply),
    (&["multiplied", "by"], Operation::Multiply),
    (&["divided", "by"], Operation::Divide),
];

/// These say what an equals sign says.
const EQUALITIES: [&[&str]; 8] = [
    &[",", "which", "is", "equal", "to"],
    &[",", "which", "equals"],
    &[",", "which", "is"],
    &["which", "equals"],
    &["which", "is"],
    &["is", "equal", "to"],
    &["equals"],
    &["equal"],
];
/// These say so only if the calculation is their whole subject: "the exponent in 2^5 is 5" calculates nothing.
const VERBS: [&[&str]; 6] = [&["is"], &["are"], &["makes"], &["make"], &["gives"], &["comes", "to"]];

/// After these a clause begins.
const OPENERS: &str = "so thus then therefore hence because since now that";
/// After these a calculation may be only a part of what the sentence is about.
const PREPOSITIONS: &str =
    "in into inside within after before between above below under about like as behind beside near";
/// In a step with one of these, a sentence may be supposed or reported.
const SUPPOSITIONS: &str = "if unless suppose supposing assume assuming imagine pretend say says said claim claims claimed \
    think thinks thought believe believes wrote mistakenly wrongly incorrectly never deny denies";
/// After a number, these make it a part of another, or a distance from one.
const QUALIFIERS: &str = "point halves odd ish something score gross grand o'clock fewer short shy away apart larger greater \
    bigger higher smaller lower above below under past digit digits place places too tens ones units";

/// The tokens with each number, operator and equality in words made one token. `None` if there is none.
pub fn read(text: &str, tokens: &[Token]) -> Option<Vec<Token>> {
    let with_numbers = join(tokens, |_, rest| number(text, rest));
    let read = join(&with_numbers, |before, rest| sign(text, before.last()?, rest));
    let is_changed =
        read.len() != tokens.len() || read.iter().zip(tokens).any(|(new, old)| new.kind != old.kind);
    is_changed.then_some(read)
}

/// `find` is given the tokens so far and the rest, and says what how many of the rest become.
fn join(tokens: &[Token], find: impl Fn(&[Token], &[Token]) -> Option<(TokenKind, usize)>) -> Vec<Token> {
    let (mut joined, mut rest) = (Vec::with_capacity(tokens.len()), tokens);
    while let Some(first) = rest.first() {
        let (kind, length) = find(&joined, rest).unwrap_or_else(|| (first.kind.clone(), 1));
        joined.push(Token { kind, span: first.span.start..rest[length - 1].span.end });
        rest = &rest[length..];
    }
    joined
}

/// Number words that spell no one number, as in "five thirty" or "two-day", are not understood.
fn number(text: &str, rest: &[Token]) -> Option<(TokenKind, usize)> {
    let word =
        |at: usize| rest.get(at).filter(|it| it.kind == TokenKind::Word).map(|it| &text[it.span.clone()]);
    let (mut parts, mut length) = (Vec::new(), 0);
    while let Some(part) = word(length).filter(|part| is_number_word(part)) {
        parts.push(part.to_lowercase());
        length += 1;
        let may_take_and = parts.last().is_some_and(|last| last == "hundred" || last == "thousand");
        let is_joint = word(length).is_some_and(|next| next == if may_take_and { "and" } else { "-" });
        length += usize::from(is_joint && word(length + 1).is_some_and(is_number_word));
    }
    let mut span = rest.first()?.span.start..rest[length.checked_sub(1)?].span.end;
    let is_compound = text[..span.start].ends_with(['-', '/']) || text[span.end..].starts_with(['-', '/']);
    let Some(value) = value_of(&parts).filter(|_| !is_compound) else {
        return Some((TokenKind::Unknown, length));
    };
    // At the end of a sentence it is no factorial.
    if text[span.end..].trim_end() == "!" && rest.get(length).is_some_and(|next| next.span.len() == 1) {
        (span.end, length) = (span.end + 1, length + 1);
    }
    Some((TokenKind::Number(Number::whole(span, value)), length))
}

/// An operator or an equality, which must stand between two values.
fn sign(text: &str, previous: &Token, rest: &[Token]) -> Option<(TokenKind, usize)> {
    let may_follow_value = ends_value(previous) || previous.kind == TokenKind::Word;
    let stands_here = |phrase: &[&str]| {
        let precedes_value = rest.get(phrase.len()).is_some_and(|next| {
            matches!(next.kind, TokenKind::Number(_) | TokenKind::Open | TokenKind::Fraction)
        });
        may_follow_value
            && precedes_value
            && phrase.iter().zip(rest).all(|(word, it)| *word == &text[it.span.clone()])
    };
    if let Some((phrase, operation)) = OPERATORS.into_iter().find(|(phrase, _)| stands_here(phrase)) {
        return Some((TokenKind::Operator(operation), phrase.len()));
    }
    let phrase = EQUALITIES.into_iter().chain(VERBS).find(|phrase| stands_here(phrase))?;
    Some((TokenKind::Equals, phrase.len()))
}

/// It is a number, an operator or an equality that [`read`] made of words.
pub fn is_spelt(text: &str, token: &Token) -> bool {
    let written = &text[token.span.clone()];
    matches!(token.kind, TokenKind::Number(_) | TokenKind::Operator(_) | TokenKind::Equals)
        && written.len() > 1
        && written.starts_with(|first: char| first.is_ascii_alphabetic() || first == ',')
}

/// An equation with some of its parts in words, in its sentence.
pub struct Sentence<'a> {
    pub text: &'a str,
    pub before: &'a [Token],
    pub left: &'a Side<'a>,
    pub sign: &'a Token,
    pub right: &'a Side<'a>,
    pub after: &'a [Token],
}

impl Sentence<'_> {
    /// Whether it can only be saying that the left side comes to the right. `value` is the left side's.
    pub fn is_plain(&self, value: Exact) -> bool {
        let mut all_words = self.text.split(|c: char| !c.is_alphabetic());
        !all_words.any(|word| is_listed(SUPPOSITIONS, &word.to_lowercase()))
            && self.ends_its_clause()
            && !self.has_qualified_number()
            && !self.names_a_thing()
            && !self.could_be_grouped_otherwise()
            && (!is_spelt(self.text, self.sign) || self.is_about_the_calculation(value))
    }

    fn both_sides(&self) -> impl Iterator<Item = &Token> {
        self.left.tokens.iter().chain(self.right.tokens)
    }

    fn ends_its_clause(&self) -> bool {
        self.after.first().is_none_or(|next| matches!(next.kind, TokenKind::Pause | TokenKind::Equals))
    }

    /// "Three tenths", "two fours", "3 short", and the "one" that is a pronoun or a whole.
    fn has_qualified_number(&self) -> bool {
        let qualifies = |word: String| {
            let singular = word.trim_end_matches('s');
            is_listed(QUALIFIERS, &word)
                || singular.ends_with("th") && singular != "month"
                || is_number_word(singular)
                || is_number_word(singular.trim_end_matches('e'))
                || word.ends_with("ties")
        };
        let is_one_thing = matches!(self.right.tokens, [first, second, ..]
            if self.text[first.span.clone()].eq_ignore_ascii_case("one") && second.kind == TokenKind::Word);
        is_one_thing || self.both_sides().flat_map(|token| words(self.text, token)).any(qualifies)
    }

    /// In "two shirts + $10 = $50" the words stand for a price.
    fn names_a_thing(&self) -> bool {
        let is_thing = |pair: &[Token]| {
            matches!((&pair[0].kind, &pair[1].kind), (TokenKind::Number(_), TokenKind::Word))
                && is_spelt(self.text, &pair[0])
        };
        self.left.tokens.windows(2).any(is_thing) && !is_spelt(self.text, self.sign)
    }

    /// Speech has no brackets: "3 times 4 plus 2" may be 14 or 18.
    fn could_be_grouped_otherwise(&self) -> bool {
        [self.left, self.right].into_iter().any(|side| {
            let operators: Vec<&Token> =
                side.tokens.iter().filter(|token| matches!(token.kind, TokenKind::Operator(_))).collect();
            let are_all = |operation| operators.iter().all(|it| it.kind == TokenKind::Operator(operation));
            operators.len() > 1
                && operators.iter().any(|token| is_spelt(self.text, token))
                && !are_all(Operation::Add)
                && !are_all(Operation::Multiply)
        })
    }

    /// For words in place of the equals sign.
    fn is_about_the_calculation(&self, value: Exact) -> bool {
        let (text, written) = (self.text, &self.text[self.sign.span.clone()]);
        let is_verb = VERBS.iter().any(|verb| verb.iter().copied().eq(written.split_whitespace()));
        let lead = self.before.last().and_then(|token| words(text, token).last());
        let opens_clause = match (self.before.last(), &lead) {
            (_, Some(word)) if is_verb => is_listed(OPENERS, word),
            (_, Some(word)) => !is_listed(PREPOSITIONS, word),
            (Some(token), None) => token.kind == TokenKind::Pause || !is_verb,
            (None, None) => true,
        };
        // "3 + 4 tickets is 35 dollars" gives a price.
        let units =
            |side: &Side<'_>| -> Vec<String> { side.tokens.iter().flat_map(|it| words(text, it)).collect() };
        let (left_units, right_units) = (units(self.left), units(self.right));
        let has_one_unit = left_units.iter().all(|unit| right_units.contains(unit))
            && (!is_verb || right_units.iter().all(|unit| left_units.contains(unit)));
        // "3/4 is 15" gives a share of something, and "9-5 is 8 hours" a span.
        let calculates = |token: &Token| match token.kind {
            TokenKind::Operator(_) if is_spelt(text, token) => true,
            TokenKind::Operator(Operation::Add | Operation::Multiply) => value.is_integer(),
            TokenKind::Operator(Operation::Subtract | Operation::Divide) => {
                value.is_integer() && text[token.span.end..].starts_with(' ')
            }
            _ => false,
        };
        opens_clause && has_one_unit && self.left.tokens.iter().any(calculates)
    }
}
