//! Numbers as they are written in a step, held exactly.

use std::ops::Range;
use std::sync::LazyLock;

use num_rational::Ratio;
use num_traits::{CheckedMul, Signed};
use regex::Regex;

/// Every operation on these is checked; what overflows is left undecided.
pub type Exact = Ratio<i128>;

const MAX_DIGITS: usize = 18;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    pub span: Range<usize>,
    pub value: Exact,
    pub decimals: u32,
    /// What groups its thousands.
    grouping: Option<&'static str>,
}

const GROUPINGS: [&str; 4] = ["{,}", r",\!", r"\,", ","];

static LITERAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"^(?:(?:[1-9][0-9]{0,2}(?:(?:\{,\}|,\\!|\\,|,)[0-9]{3})+(?-u:\b)|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)",
    )
    .ok()
});

impl Number {
    /// The number that starts at byte `start`.
    pub fn at(text: &str, start: usize) -> Option<Self> {
        let written = LITERAL.as_ref()?.find(&text[start..])?.as_str();
        let digits: String = written.chars().filter(char::is_ascii_digit).collect();
        let decimals = written.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
        let whole = digits.parse().ok().filter(|_| digits.len() <= MAX_DIGITS)?;
        Some(Self {
            span: start..start + written.len(),
            value: Exact::new(whole, 10i128.pow(decimals)),
            decimals,
            grouping: GROUPINGS.into_iter().find(|mark| written.contains(mark)),
        })
    }

    pub(super) fn whole(span: Range<usize>, value: usize) -> Self {
        Self { span, value: Exact::from(value as i128), decimals: 0, grouping: None }
    }

    /// The size of its last digit.
    pub fn last_place(&self) -> Exact {
        Exact::new(1, 10i128.pow(self.decimals))
    }

    /// Another value in this number's style, rounded to two more decimals at most. Never negative.
    pub fn spell(&self, value: Exact) -> Option<String> {
        let scaled = |decimals: u32| value.checked_mul(&Exact::from(10i128.pow(decimals)));
        let most = self.decimals + 2;
        let decimals = (self.decimals..most)
            .find(|&decimals| scaled(decimals).is_some_and(|it| it.is_integer()))
            .unwrap_or(most);
        let digits = scaled(decimals)
            .filter(|it| !it.is_negative() && it.numer().unsigned_abs() < 1 << 100)?
            .round()
            .to_integer();
        let digits = format!("{digits:0width$}", width = decimals as usize + 1);
        let (whole, fraction) = digits.split_at(digits.len() - decimals as usize);
        let whole = match self.grouping {
            Some(mark) => crate::text::numbers::count(whole.parse().ok()?).replace(',', mark),
            None => whole.to_owned(),
        };
        Some(if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") })
    }
}

/// The quantities in a text: not the number of a step or list item, an index, or part of a name.
pub fn quantities(text: &str) -> Vec<Number> {
    let is_label = |number: &Number| {
        let (before, after) = (&text[..number.span.start], &text[number.span.end..]);
        let undecorated = before.trim_end_matches([' ', '*', '#']);
        let opens_item = (undecorated.is_empty() || undecorated.ends_with('\n'))
            && [". ", ") ", ".*"].iter().any(|mark| after.starts_with(mark));
        let is_ordinal = ["st", "nd", "rd", "th"].iter().any(|suffix| after.starts_with(suffix));
        opens_item || is_ordinal || ["Step ", "step ", "_", "_{"].iter().any(|lead| before.ends_with(lead))
    };
    let numbers = super::lexer::tokens(text).into_iter().filter_map(|token| match token.kind {
        super::lexer::TokenKind::Number(number) => Some(number),
        _ => None,
    });
    numbers.filter(|number| !is_label(number)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_value_keeps_the_style_of_the_old() {
        let spell = |old, numerator, denominator| {
            Number::at(old, 0).unwrap().spell(Exact::new(numerator, denominator))
        };
        assert_eq!(spell("1{,}200", 24_000, 1).unwrap(), "24{,}000");
        assert_eq!(spell("4.50", 9, 1).unwrap(), "9.00");
        assert_eq!(spell("7", 1, 3).unwrap(), "0.33");
        assert_eq!(spell("7", -1, 1), None);
    }

    #[test]
    fn labels_and_indices_are_no_quantities() {
        let text = "Step 2: on the 3rd day x_1 is 1,250.\n4. Add .5 and 6,7.";
        let found: Vec<&str> = quantities(text).into_iter().map(|number| &text[number.span]).collect();
        assert_eq!(found, ["1,250", ".5", "6", "7"]);
    }
}
