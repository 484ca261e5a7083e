//! The help of a screen: what its words mean, and its keys.

pub mod concepts;
mod view;

use prmscope_report::page::{Page, Table, Tone};
use prmscope_review::Choice;

use crate::keys::{self, ANSWERS, Binding, Keymap, Scope};
use concepts::Concept;

/// What the action does where `answers` are on offer. `None` for the key of an answer that is not.
pub fn description(binding: &Binding, answers: &[Choice]) -> Option<String> {
    match ANSWERS.iter().position(|&answer| binding.action == answer.into()) {
        Some(place) => Some(format!("Answer: {}", answers.get(place)?.name)),
        None => Some(binding.description.to_owned()),
    }
}

pub fn help(concepts: &[Concept], keys: &Keymap, scopes: &[Scope], answers: &[Choice]) -> Page {
    let mut page = Page::default();
    if !concepts.is_empty() {
        let mut table = Table::new().text("word").text("meaning");
        for &(word, meaning) in concepts {
            table.row([Tone::Accent.of(word), meaning.into()], Vec::new());
        }
        page.heading("What the words mean");
        page.table(table);
    }
    for &scope in scopes {
        let mut table = Table::new().number("").text("");
        for binding in keys::bindings(&[scope]) {
            let Some(description) = description(binding, answers) else { continue };
            let shown = keys.working(binding.action, scopes).join(" ");
            table.row([Tone::Accent.of(shown), description.into()], Vec::new());
        }
        page.heading(scope.title());
        page.table(table);
    }
    page
}
