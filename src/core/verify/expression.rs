//! Evaluating tokens exactly, under each reading that a writer could have meant.

use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, ToPrimitive};

use super::lexer::{Operation, Token, TokenKind};
use super::number::Exact;

const MAX_DEPTH: usize = 32;
/// Keeps every intermediate value far enough from overflow to be compared and negated.
const LIMIT: u128 = 1 << 62;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precedence {
    /// The usual precedence.
    Standard,
    /// `1/2` without spaces is one number, as in `3 / 1/2`.
    TightFractions,
    /// As on a pocket calculator.
    LeftToRight,
}

pub fn apply(operation: Operation, left: Exact, right: Exact) -> Option<Exact> {
    let bounded = |value: Exact| {
        (value.numer().unsigned_abs() < LIMIT && value.denom().unsigned_abs() < LIMIT).then_some(value)
    };
    bounded(match operation {
        Operation::Add => left.checked_add(&right)?,
        Operation::Subtract => left.checked_sub(&right)?,
        Operation::Multiply => left.checked_mul(&right)?,
        Operation::Divide => left.checked_div(&right)?,
        Operation::Power => {
            let exponent = right.to_integer().to_i8().filter(|_| right.is_integer())?;
            let step = if exponent < 0 { Operation::Divide } else { Operation::Multiply };
            (0..exponent.unsigned_abs()).try_fold(Exact::from(1), |power, _| apply(step, power, left))?
        }
    })
}

/// `None` unless all of `tokens` is one expression. Words are taken for units and skipped.
pub fn evaluate(tokens: &[Token], reading: Precedence) -> Option<Exact> {
    let tokens: Vec<&Token> = tokens.iter().filter(|token| token.kind != TokenKind::Word).collect();
    let mut parser = Parser { tokens: &tokens, at: 0, reading, depth: 0 };
    parser.binary(0).filter(|_| parser.at == tokens.len())
}

struct Parser<'a> {
    tokens: &'a [&'a Token],
    at: usize,
    reading: Precedence,
    depth: usize,
}

impl Parser<'_> {
    fn peek(&self, ahead: usize) -> Option<&TokenKind> {
        self.tokens.get(self.at + ahead).map(|token| &token.kind)
    }

    fn eat(&mut self, kind: &TokenKind) -> bool {
        let found = self.peek(0) == Some(kind);
        self.at += usize::from(found);
        found
    }

    /// The next operator, how tightly it binds, and how many tokens spell it.
    fn operator(&self) -> Option<(Operation, u8, usize)> {
        let touches = |left: usize| {
            self.tokens.get(left + 1).is_some_and(|next| self.tokens[left].span.end == next.span.start)
        };
        let operation = match self.peek(0)? {
            TokenKind::Operator(operation) => *operation,
            TokenKind::Open
                if self.at > 0
                    && self.tokens[self.at - 1].span.end + 6 >= self.tokens[self.at].span.start =>
            {
                return Some((Operation::Multiply, 2, 0));
            }
            _ => return None,
        };
        let is_tight = || self.at > 0 && [self.at - 1, self.at].into_iter().all(touches);
        let binding = match (operation, self.reading) {
            (Operation::Power, _) => 4,
            (_, Precedence::LeftToRight) => 2,
            (Operation::Divide, Precedence::TightFractions) if is_tight() => 3,
            (Operation::Multiply | Operation::Divide, _) => 2,
            _ => 1,
        };
        Some((operation, binding, 1))
    }

    fn binary(&mut self, weakest: u8) -> Option<Exact> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        let mut value = if self.eat(&TokenKind::Operator(Operation::Subtract)) {
            -self.binary(3)?
        } else if self.at == 0 && self.eat(&TokenKind::Operator(Operation::Add)) {
            self.binary(3)?
        } else {
            self.atom()?
        };
        while let Some((operation, binding, length)) =
            self.operator().filter(|(_, binding, _)| *binding > weakest)
        {
            self.at += length;
            let right = self.binary(binding - u8::from(operation == Operation::Power))?;
            value = apply(operation, value, right)?;
        }
        self.depth -= 1;
        Some(value)
    }

    fn group(&mut self) -> Option<Exact> {
        if !self.eat(&TokenKind::Open) {
            return None;
        }
        let value = self.binary(0)?;
        self.eat(&TokenKind::Close).then_some(value)
    }

    fn atom(&mut self) -> Option<Exact> {
        let value = match self.peek(0)?.clone() {
            TokenKind::Number(number) => {
                self.at += 1;
                let part = if number.decimals == 0 { self.proper_fraction() } else { None };
                apply(Operation::Add, number.value, part.unwrap_or_default())?
            }
            TokenKind::Fraction => {
                self.at += 1;
                apply(Operation::Divide, self.group()?, self.group()?)?
            }
            _ => self.group()?,
        };
        if self.eat(&TokenKind::Percent) { apply(Operation::Divide, value, 100.into()) } else { Some(value) }
    }

    /// The second half of a mixed number such as `2 1/2`.
    fn proper_fraction(&mut self) -> Option<Exact> {
        let (top, bottom, length) = match (0..7).map_while(|ahead| self.peek(ahead)).collect::<Vec<_>>()[..] {
            [
                TokenKind::Number(top),
                TokenKind::Operator(Operation::Divide),
                TokenKind::Number(bottom),
                ..,
            ] => (top, bottom, 3),
            [
                TokenKind::Fraction,
                TokenKind::Open,
                TokenKind::Number(top),
                TokenKind::Close,
                TokenKind::Open,
                TokenKind::Number(bottom),
                TokenKind::Close,
            ] => (top, bottom, 7),
            _ => return None,
        };
        let part = top.value.checked_div(&bottom.value).filter(|_| top.value < bottom.value)?;
        self.at += length;
        Some(part)
    }
}
