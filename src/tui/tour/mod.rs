//! Tours: plain files of scenes that drive the real UI.

mod figures;
pub mod playing;
mod view;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use prmscope_core::storage::Format;
use serde::Deserialize;

use super::keys::{Action, Key, Scope};
pub use playing::Playing;

/// In version 1 a key means what it meant in release 0.2. Version 2 added `show`.
const FORMAT: Format = Format { name: "tour", key: "version", version: 2 };
const KEYS_OF_VERSION_1: &str = include_str!("../../../assets/tours/keys-1.txt");

pub const DEMO: &str = include_str!("../../../assets/tours/demo.toml");
pub const PROCESSBENCH: &str = include_str!("../../../assets/tours/processbench.toml");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tour {
    version: Option<u32>,
    /// Relative to the tour's file. With none, the sample runs open.
    #[serde(default)]
    pub runs: Vec<PathBuf>,
    #[serde(rename = "scene")]
    pub scenes: Vec<Scene>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scene {
    pub caption: String,
    #[serde(default, rename = "do")]
    pub cues: Vec<Cue>,
    /// What the caption speaks of. The rest is dimmed, unless this is empty.
    #[serde(default, rename = "show")]
    pub subjects: Vec<Subject>,
    /// How long it stays once its cues are done.
    #[serde(default = "default_seconds")]
    pub seconds: u16,
}

fn default_seconds() -> u16 {
    10
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum Cue {
    Act(Action),
    Press(Key),
    Type(String),
    Run(String),
    Chain(String),
    Step(usize),
}

impl TryFrom<String> for Cue {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        Ok(match text.split_once(':') {
            None => Self::Act(
                Action::named(&text)
                    .with_context(|| format!("there is no action `{text}`; `prmscope keys` lists them"))?,
            ),
            Some(("key", key)) => Self::Press(key.parse()?),
            Some(("type", typed)) => Self::Type(typed.to_owned()),
            Some(("run", name)) => Self::Run(name.to_owned()),
            Some(("chain", id)) => Self::Chain(id.to_owned()),
            Some(("step", number)) => Self::Step(step_from(number)?),
            Some((other, _)) => bail!("`{other}:` is unknown; there are key:, type:, run:, chain: and step:"),
        })
    }
}

fn step_from(number: &str) -> Result<usize> {
    number.parse::<usize>().ok().and_then(|number| number.checked_sub(1)).context("steps are counted from 1")
}

/// A part of the screen. Its words may hold figures, as a caption does.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum Subject {
    /// The one that leads the screen.
    Sentence,
    /// The selected cell of the grid.
    Cell,
    Step(usize),
    /// Each whose title starts so.
    Pane(String),
    /// These words, and the row that they are in if it can be selected.
    Text(String),
}

impl TryFrom<String> for Subject {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let with_figures = |words: &str| figures::check(words).map(|()| words.to_owned());
        Ok(match text.split_once(':') {
            None if text == "sentence" => Self::Sentence,
            None if text == "cell" => Self::Cell,
            Some(("step", number)) => Self::Step(step_from(number)?),
            Some(("pane", title)) => Self::Pane(with_figures(title)?),
            Some(("text", words)) => Self::Text(with_figures(words)?),
            _ => {
                bail!("`{text}` cannot be shown; there are sentence, cell, step:N, pane:TITLE and text:WORDS")
            }
        })
    }
}

impl Tour {
    pub fn parse(text: &str) -> Result<Self> {
        let tour: Self = FORMAT.parse_toml(text)?;
        ensure!(!tour.scenes.is_empty(), "a tour needs a [[scene]]");
        for (number, scene) in (1..).zip(&tour.scenes) {
            figures::check(&scene.caption).with_context(|| format!("scene {number}"))?;
        }
        Ok(tour)
    }

    pub fn has_old_keys(&self) -> bool {
        self.version.unwrap_or(1) == 1
    }
}

/// What the key did in release 0.2 on a screen with these scopes, where no text is being typed.
pub fn old_action(key: Key, scopes: &[Scope]) -> Option<Action> {
    let applies = |action: &Action| match action.scope() {
        Scope::Answers => scopes.contains(&Scope::Verdict),
        Scope::Selection => true,
        scope => scopes.contains(&scope),
    };
    let rows = KEYS_OF_VERSION_1.lines().skip(1).filter_map(|line| line.split_once(' '));
    let with_key = rows.filter(|(_, keys)| keys.split(' ').any(|own| own.parse().ok() == Some(key)));
    with_key.filter_map(|(name, _)| Action::named(name)).find(applies)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_1_tour_is_read_and_mistakes_are_named() {
        let tour = Tour::parse(include_str!("../../../tests/fixtures/tour-v1.toml")).unwrap();
        assert_eq!(
            (tour.runs.len(), tour.scenes.len(), tour.scenes[1].cues.len(), tour.scenes[1].seconds),
            (1, 2, 6, 1)
        );
        let error = |scene: &str| format!("{:#}", Tour::parse(&format!("[[scene]]\n{scene}")).unwrap_err());
        assert!(error("caption = 'a'\ndo = ['opne']").starts_with("line 3: there is no action `opne`"));
        assert!(error("caption = '{score}'").starts_with("scene 1: there is no figure {score}"));
        assert!(error("caption = 'a'\nshow = ['all']").starts_with("line 3: `all` cannot be shown"));
    }
}
