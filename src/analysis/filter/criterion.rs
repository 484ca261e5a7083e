//! Terms that prmscope makes itself. Each can be tested as it is, and written for a user to type.

use std::fmt;
use std::sync::Arc;

use super::condition::{Condition, Test};
use super::{Comparison, Field, Phrase, quoted, term};

#[derive(Clone, Debug, PartialEq)]
pub enum Requirement {
    /// In any letter case.
    Equals(String),
    Above(f64),
    AtMost(f64),
    /// As whole words of running text.
    HasPhrase(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Criterion {
    pub field: Arc<Field>,
    pub requirement: Requirement,
}

impl Criterion {
    pub(super) fn condition(&self) -> Condition {
        let bound =
            |comparison, number: f64| Test::Values(comparison, vec![(number.to_string(), Some(number))]);
        let test = match &self.requirement {
            Requirement::Equals(value) => {
                Test::Values(Comparison::Equal, vec![(value.to_lowercase(), value.parse().ok())])
            }
            Requirement::Above(number) => bound(Comparison::Greater, *number),
            Requirement::AtMost(number) => bound(Comparison::AtMost, *number),
            Requirement::HasPhrase(phrase) => Test::Phrases(Vec::from_iter(Phrase::new(phrase))),
        };
        Condition::Test { field: Field::clone(&self.field), test, is_unequal: false }
    }

    /// The text of a filter that holds if any of these does. Values of one field are written as a list.
    pub fn any_of(criteria: &[&Self]) -> String {
        let [first, _, ..] = criteria else { return criteria.iter().map(ToString::to_string).collect() };
        // A list cannot hold quotes.
        let is_plain = |text: &str| quoted(text) == text;
        let mut values = Vec::new();
        for Self { field, requirement } in criteria {
            match requirement {
                Requirement::Equals(value)
                    if *field == first.field && is_plain(&field.name) && is_plain(value) =>
                {
                    values.push(value.as_str());
                }
                _ => {
                    return format!(
                        "({})",
                        Vec::from_iter(criteria.iter().map(ToString::to_string)).join(" OR ")
                    );
                }
            }
        }
        format!("{}={}", first.field.name, values.join(","))
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.field.name;
        match &self.requirement {
            Requirement::Equals(text) | Requirement::HasPhrase(text) => {
                formatter.write_str(&term(name, text))
            }
            Requirement::Above(number) => write!(formatter, "{}>{number}", quoted(name)),
            Requirement::AtMost(number) => write!(formatter, "{}<={number}", quoted(name)),
        }
    }
}
