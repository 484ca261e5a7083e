//! What opens over a screen to ask for something.

use std::rc::Rc;

use anyhow::Result;
use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use ratatui_textarea::{CursorMove, TextArea};

use super::App;

pub type Deed = Rc<dyn Fn(&mut App)>;
pub type Accept = Rc<dyn Fn(&mut App, &str) -> Result<()>>;

pub enum Overlay {
    Picker(Picker),
    Prompt(Box<Prompt>),
    Ask(Ask),
}

pub struct Item {
    pub label: String,
    pub detail: String,
    pub deed: Deed,
}

pub fn item(label: impl Into<String>, detail: impl Into<String>, deed: impl Fn(&mut App) + 'static) -> Item {
    Item { label: label.into(), detail: detail.into(), deed: Rc::new(deed) }
}

pub struct Picker {
    pub title: String,
    pub items: Vec<Item>,
    pub query: String,
    /// The items that match, best first.
    pub shown: Vec<usize>,
    pub selected: usize,
}

impl Picker {
    pub fn set_query(&mut self, query: String) {
        let matcher = SkimMatcherV2::default().ignore_case();
        let score = |item: &Item| {
            let bonus = if item.label.to_lowercase().starts_with(&query.to_lowercase()) { 1_000 } else { 0 };
            query
                .split_whitespace()
                .map(|word| matcher.fuzzy_match(&item.label, word))
                .sum::<Option<i64>>()
                .map(|score| score + bonus)
        };
        let mut scored: Vec<(usize, i64)> =
            self.items.iter().enumerate().filter_map(|(index, item)| Some((index, score(item)?))).collect();
        scored.sort_by_key(|(_, score)| -score);
        (self.shown, self.selected, self.query) =
            (scored.into_iter().map(|(index, _)| index).collect(), 0, query);
    }
}

pub enum Purpose {
    /// Applies while typing. Holds the filter to go back to.
    Filter(String),
    Value(Accept),
}

pub struct Prompt {
    pub title: String,
    pub field: TextArea<'static>,
    pub purpose: Purpose,
    /// What is wrong, and at which column.
    pub problem: Option<(Option<usize>, String)>,
    pub completions: Vec<String>,
    /// The text is a suggestion, which typing replaces.
    pub is_suggestion: bool,
}

impl Prompt {
    pub fn new(title: &str, text: &str, purpose: Purpose) -> Self {
        let is_suggestion = false;
        Self {
            title: title.to_owned(),
            field: text_area(text),
            purpose,
            problem: None,
            completions: Vec::new(),
            is_suggestion,
        }
    }

    pub fn text(&self) -> String {
        self.field.lines().join(" ")
    }
}

/// With the cursor at the end.
pub fn text_area(text: &str) -> TextArea<'static> {
    let mut area = TextArea::new(text.split('\n').map(str::to_owned).collect());
    area.set_max_histories(0);
    area.move_cursor(CursorMove::Bottom);
    area.move_cursor(CursorMove::End);
    area
}

/// A question that one key answers.
pub struct Ask {
    pub text: String,
    pub answers: Vec<(char, Item)>,
}

impl App {
    pub fn pick(&mut self, title: &str, items: Vec<Item>, selected: usize) {
        let picker = Picker {
            title: title.to_owned(),
            shown: (0..items.len()).collect(),
            selected,
            items,
            query: String::new(),
        };
        self.overlay = Some(Overlay::Picker(picker));
    }

    /// Offers `text` for changing. An error from `accept` is shown in the prompt, which stays open.
    pub fn prompt(
        &mut self,
        title: &str,
        text: &str,
        accept: impl Fn(&mut Self, &str) -> Result<()> + 'static,
    ) {
        self.overlay =
            Some(Overlay::Prompt(Box::new(Prompt::new(title, text, Purpose::Value(Rc::new(accept))))));
    }

    /// Like [`Self::prompt`], but typing replaces `text`.
    pub fn suggest(
        &mut self,
        title: &str,
        text: &str,
        accept: impl Fn(&mut Self, &str) -> Result<()> + 'static,
    ) {
        let prompt =
            Prompt { is_suggestion: true, ..Prompt::new(title, text, Purpose::Value(Rc::new(accept))) };
        self.overlay = Some(Overlay::Prompt(Box::new(prompt)));
    }

    pub fn ask(&mut self, text: String, answers: Vec<(char, Item)>) {
        self.overlay = Some(Overlay::Ask(Ask { text, answers }));
    }
}
