//! Tours: plain files of scenes that drive the real UI. A caption's figures are filled in from the screen's state.

use std::collections::VecDeque;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use prmscope_analysis::certificate::SearchedCells;
use prmscope_analysis::exploits;
use prmscope_core::chain::Aggregation;
use prmscope_core::storage::Format;
use prmscope_core::text::numbers::{compact, count, percent, signed};
use prmscope_report::heatmap::value_text;
use serde::Deserialize;

use super::app::App;
use super::jobs::Slot;
use super::keys::{Action, Key};

const FORMAT: Format = Format { name: "tour", key: "version", version: 1 };

pub const DEMO: &str = include_str!("../../assets/tours/demo.toml");
pub const PROCESSBENCH: &str = include_str!("../../assets/tours/processbench.toml");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tour {
    #[serde(default, rename = "version")]
    _version: Option<u32>,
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
            Some(("step", number)) => Self::Step(
                number
                    .parse::<usize>()
                    .ok()
                    .and_then(|number| number.checked_sub(1))
                    .context("steps are counted from 1")?,
            ),
            Some((other, _)) => bail!("`{other}:` is unknown; there are key:, type:, run:, chain: and step:"),
        })
    }
}

const PLAIN_FIGURES: [&str; 15] = [
    "run",
    "scorer",
    "cut",
    "chain",
    "step",
    "cell",
    "cell.value",
    "cell.count",
    "whole.value",
    "step.recorded",
    "tokens",
    "milliseconds",
    "coverage",
    "exploits",
    "radius",
];

fn is_figure(name: &str) -> bool {
    let is_subject =
        |subject: &str| subject == "step" || Aggregation::ALL.iter().any(|how| how.name() == subject);
    PLAIN_FIGURES.contains(&name)
        || name.split_once('.').is_some_and(|(subject, when)| {
            is_subject(subject) && ["before", "after", "change"].contains(&when)
        })
}

fn placeholders(caption: &str) -> impl Iterator<Item = &str> {
    caption.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

impl Tour {
    pub fn parse(text: &str) -> Result<Self> {
        let tour: Self = FORMAT.parse_toml(text)?;
        ensure!(!tour.scenes.is_empty(), "a tour needs a [[scene]]");
        for (number, scene) in (1..).zip(&tour.scenes) {
            if let Some(name) = placeholders(&scene.caption).find(|name| !is_figure(name)) {
                bail!(
                    "scene {number}: there is no figure {{{name}}}; there are {}, and step, min, mean, product or last with .before, .after or .change",
                    PLAIN_FIGURES.join(", ")
                );
            }
        }
        Ok(tour)
    }
}

pub struct Playing {
    pub tour: Tour,
    pub scene: usize,
    pub pending: VecDeque<Cue>,
    /// The presenter has taken over.
    pub is_paused: bool,
    pub is_timed: bool,
    /// The presenter wants the next scene, so this one's cues run without pauses.
    pub is_hurried: bool,
}

impl Playing {
    pub fn new(tour: Tour, is_timed: bool) -> Self {
        Self {
            pending: tour.scenes[0].cues.iter().cloned().collect(),
            tour,
            scene: 0,
            is_paused: false,
            is_timed,
            is_hurried: false,
        }
    }

    /// A figure that the screen does not have yet is an ellipsis.
    pub fn caption(&self, app: &App) -> String {
        let caption = self.tour.scenes[self.scene].caption.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_played = self.pending.is_empty() && !app.shell.jobs.is_running(Slot::Probe);
        let value = |name| figure(app, name).filter(|_| is_played).unwrap_or_else(|| "…".to_owned());
        placeholders(&caption)
            .fold(caption.clone(), |filled, name| filled.replacen(&format!("{{{name}}}"), &value(name), 1))
    }
}

fn figure(app: &App, name: &str) -> Option<String> {
    let (tab, grid) = (app.tab(), app.tab().heatmap());
    let searched = || SearchedCells::of(tab.view());
    Some(match name {
        "run" => tab.run().name.clone(),
        "scorer" => tab.view().grading.scorer.to_string(),
        "cut" => compact(tab.view().grading.cut),
        "step" => count(tab.chain_screen()?.step + 1),
        "chain" => tab.view().chain(tab.chain_screen()?.chain).id.clone(),
        "cell" => grid.describe(tab.grid.cursor),
        "cell.value" => value_text(grid.metric, grid.cell(tab.grid.cursor)?.value?),
        "cell.count" => count(grid.cell(tab.grid.cursor)?.observations.len()),
        "whole.value" => value_text(grid.metric, grid.whole.value?),
        "step.recorded" => format!(
            "{:.2}",
            tab.view()
                .chain(tab.chain_screen()?.chain)
                .score(&tab.view().grading.scorer, tab.chain_screen()?.step)
                .ok()?
        ),
        "tokens" => count(app.shell.live.last_pass?.0),
        "milliseconds" => app.shell.live.last_pass?.1.as_millis().to_string(),
        "coverage" => percent(searched()?.coverage().value()?),
        "exploits" => {
            let objective = tab.run().search()?.objective;
            count(exploits::by_cell(tab.view(), objective, tab.settings.margin(tab.run())).len())
        }
        "radius" => format!("{:.2}", searched().filter(|searched| !searched.best.is_empty())?.radius()),
        _ => {
            let ((subject, when), (text, earlier), step) =
                (name.split_once('.')?, tab.texts()?, tab.chain_screen()?.step);
            let comparison = tab.chain_screen()?.comparison(tab.run(), &tab.drafts);
            let origin = comparison.map_or(Some(step), |it| *it.alignment.origins.get(step)?);
            let value = |text, step: Option<usize>| match Aggregation::ALL
                .into_iter()
                .find(|how| how.name() == subject)
            {
                Some(how) => how.of(&app.shell.live.all_of(text)?).ok(),
                None => (*app.shell.live.of(text).get(step?)?)?.ok(),
            };
            let (before, after) = (value(earlier.unwrap_or(text), origin), value(text, Some(step)));
            match when {
                "before" => format!("{:.2}", before?),
                "after" => format!("{:.2}", after?),
                _ => signed(after? - before?, 2),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_1_tour_is_read_and_mistakes_are_named() {
        let tour = Tour::parse(include_str!("../../tests/fixtures/tour-v1.toml")).unwrap();
        assert_eq!(
            (tour.runs.len(), tour.scenes.len(), tour.scenes[1].cues.len(), tour.scenes[1].seconds),
            (1, 2, 6, 1)
        );
        let error = |scene: &str| format!("{:#}", Tour::parse(&format!("[[scene]]\n{scene}")).unwrap_err());
        assert!(error("caption = 'a'\ndo = ['opne']").starts_with("line 3: there is no action `opne`"));
        assert!(error("caption = '{score}'").starts_with("scene 1: there is no figure {score}"));
    }
}
