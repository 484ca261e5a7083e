//! A list of choices that typing narrows.

use crossterm::event::KeyCode;
use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use super::{Input, Item};
use crate::keys::{FieldAction, Move};
use crate::shell::Shell;

pub struct Picker {
    pub title: String,
    pub items: Vec<Item>,
    pub query: String,
    /// The items that match, best first.
    pub shown: Vec<usize>,
    pub selected: usize,
}

impl Picker {
    pub(super) fn new(title: &str, items: Vec<Item>, selected: usize) -> Self {
        Self {
            title: title.to_owned(),
            shown: (0..items.len()).collect(),
            selected,
            items,
            query: String::new(),
        }
    }

    /// Whether the letter goes on with a search, or begins a word of some choice.
    pub(super) fn could_be_typing(&self, letter: char) -> bool {
        let begins_a_word = |item: &Item| {
            item.label
                .to_lowercase()
                .split(|it: char| !it.is_alphanumeric())
                .any(|word| word.starts_with(letter))
        };
        !self.query.is_empty() || self.items.iter().any(begins_a_word)
    }

    pub(super) fn update(mut self, input: Input<'_>, shell: &mut Shell) -> Option<Self> {
        match input {
            Input::Move(Move::Back) | Input::Field(FieldAction::CancelField) => return None,
            Input::Move(Move::Open) => {
                if let Some(&index) = self.shown.get(self.selected) {
                    shell.then(self.items.swap_remove(index).command);
                    return None;
                }
            }
            Input::Move(movement) => {
                self.selected = shell.viewport.moved(movement, self.selected, self.shown.len());
            }
            Input::Field(FieldAction::Complete | FieldAction::FilterTerms) => {}
            Input::Field(FieldAction::ClearField) => self.set_query(String::new()),
            Input::Paste(text) => self.set_query(self.query.clone() + text),
            Input::Key(key) => {
                let mut query = self.query.clone();
                match key.typed() {
                    Some(typed) => query.push(typed),
                    None if key.code == KeyCode::Backspace => _ = query.pop(),
                    None => return Some(self),
                }
                self.set_query(query);
            }
        }
        Some(self)
    }

    fn set_query(&mut self, query: String) {
        let matcher = SkimMatcherV2::default().ignore_case();
        let mut scored = Vec::new();
        for (index, item) in self.items.iter().enumerate() {
            if !query.is_empty() && item.name == query {
                scored.push((index, i64::MAX));
                continue;
            }
            let text = format!("{} {}", item.label, item.name);
            let words = query.split_whitespace().map(|word| matcher.fuzzy_match(&text, word));
            let Some(score) = words.sum::<Option<i64>>() else { continue };
            let bonus = if item.label.to_lowercase().starts_with(&query.to_lowercase()) { 1_000 } else { 0 };
            scored.push((index, score + bonus));
        }
        scored.sort_by_key(|(_, score)| -score);
        self.shown = scored.into_iter().map(|(index, _)| index).collect();
        (self.selected, self.query) = (0, query);
    }
}
