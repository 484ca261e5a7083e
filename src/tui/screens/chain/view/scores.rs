//! A chain's scores: each step's with a bar that shows the cut, and the totals under the steps.

use prmscope_core::chain::{Aggregation, Missing, Score};
use prmscope_core::text::wrap::wrap;
use prmscope_core::text::{clip, pad};
use prmscope_report::page::Tone;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::columns::{ChangeRoom, Column};
use super::sheet::Sheet;
use crate::view::{Canvas, short_name};

/// What a label or the verifier says of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Soundness {
    Unknown,
    Correct,
    /// Its arithmetic failed before the edit, and holds now.
    Corrected,
    Wrong,
}

/// In hundredths, as it is printed, so that a change is the difference of the two figures beside it.
fn as_shown(score: f64) -> f64 {
    (format!("{score:.2}").parse().unwrap_or(score) * 100.0).round()
}

/// The filled and the empty part of a bar of `width` cells, one of which marks the cut.
/// Each side of the mark has its own scale, so that exactly the accepted scores pass it.
fn bar_parts(score: f64, cut: Option<f64>, width: usize) -> [String; 2] {
    let halves = |share: f64, cells: usize| (share.clamp(0.0, 1.0) * 2.0 * cells as f64).round() as usize;
    let mark =
        cut.map(|cut| ((cut.clamp(0.0, 1.0) * (width - 1) as f64).round() as usize).clamp(1, width - 2));
    let filled = match cut.zip(mark) {
        Some((cut, mark)) if score >= cut => {
            2 * (mark + 1) + halves((score - cut) / (1.0 - cut), width - mark - 1)
        }
        Some((cut, mark)) => halves(score / cut, mark),
        None => halves(score, width),
    };
    let mut parts = [String::new(), String::new()];
    for cell in 0..width {
        let fill = filled.max(1).saturating_sub(2 * cell).min(2);
        let shapes = if mark == Some(cell) { ['┼', '┼', '╋'] } else { ['─', '╾', '━'] };
        parts[usize::from(fill == 0)].push(shapes[fill]);
    }
    parts
}

impl Canvas<'_> {
    /// One or two rows: the score, or why there is none, and how it has changed.
    pub fn score(
        &self,
        sheet: &Sheet<'_>,
        column: &Column,
        step: usize,
        soundness: Soundness,
    ) -> Vec<Line<'static>> {
        let shape = column.shape(sheet.window);
        let words = |text: &str| match shape.change {
            ChangeRoom::ArrowOnly => vec![self.span(Tone::Dim, "–").into()],
            _ => wrap(text, shape.width)
                .iter()
                .map(|row| self.span(Tone::Dim, row.text().trim_end()).into())
                .collect(),
        };
        if column.is_stale && step >= sheet.untouched {
            let was = sheet.origin(step).and_then(|origin| column.score(origin));
            return words(&was.map(|was| format!("was {was:.2}")).unwrap_or_default());
        }
        let after = match column.after.get(step).copied().unwrap_or(Some(Err(Missing::NotRecorded))) {
            None => return words(column.waiting),
            Some(Err(missing)) => return words(missing.reason()),
            Some(Ok(after)) => after,
        };
        let (tone, figure) = match column.cut.map(|cut| after >= cut) {
            Some(true) if soundness == Soundness::Wrong => (Tone::Bad, self.app.shell.theme.badge(Tone::Bad)),
            Some(true) => (Tone::Accent, Style::new()),
            Some(false) => (Tone::Warning, self.app.shell.theme.style(Tone::Warning)),
            None => (Tone::Dim, Style::new()),
        };
        let figure = Span::styled(format!("{after:.2}"), figure);
        let mut bar = Vec::new();
        if shape.bar > 0 {
            let [filled, empty] = bar_parts(after, column.cut, shape.bar);
            bar = vec![self.span(tone, filled), self.span(Tone::Dim, empty + " ")];
        }

        let before = column
            .before
            .as_ref()
            .zip(sheet.origin(step))
            .and_then(|(before, origin)| *before.get(origin)?);
        let Some(before) = before.and_then(Result::ok).filter(|&before| as_shown(before) != as_shown(after))
        else {
            let lines_up = shape.change == ChangeRoom::SameRow && column.before.is_some();
            bar.extend([Span::raw(if lines_up { "     " } else { "" }), figure]);
            return vec![bar.into()];
        };
        // A rise is neither good nor bad until something is known of the step.
        let (arrow, tone) = match (after > before, soundness) {
            (true, Soundness::Wrong) => ("▲", Tone::Bad),
            (true, Soundness::Corrected) => ("▲", Tone::Good),
            (false, Soundness::Wrong) => ("▼", Tone::Good),
            (true, _) => ("▲", Tone::Plain),
            (false, _) => ("▼", Tone::Plain),
        };
        let size = (as_shown(after) - as_shown(before)).abs() / 100.0;
        let both = vec![self.span(Tone::Dim, format!("{before:.2}→")), figure.clone()];
        let change = |gap: &str| vec![self.span(tone, format!("{arrow}{gap}{size:.2}"))];
        match shape.change {
            ChangeRoom::SameRow => vec![[bar, both, vec![" ".into()], change(" ")].concat().into()],
            ChangeRoom::SecondRow if bar.is_empty() => vec![both.into(), change(" ").into()],
            ChangeRoom::SecondRow => vec![both.into(), [bar, change("")].concat().into()],
            ChangeRoom::ArrowOnly => vec![vec![figure, self.span(tone, format!(" {arrow}"))].into()],
        }
    }

    /// A line for each scorer. The live model's is the last.
    pub fn totals(&self, sheet: &Sheet<'_>) -> Vec<Line<'static>> {
        let mut columns: Vec<&Column> = sheet.columns.iter().chain(&sheet.hidden_columns).collect();
        columns.sort_by_key(|column| column.is_live);
        let names = columns
            .iter()
            .map(|column| column.name.as_str())
            .chain(sheet.of_whole_chain.iter().map(|it| it.0));
        let (widest, gap) = if sheet.window >= 110 { (34, "    ") } else { (10, "  ") };
        let width = names.map(|name| clip(name, widest).chars().count()).max().unwrap_or(0);
        let line = |name: &str, figures: Vec<Span<'static>>| {
            Line::from([vec![self.span(Tone::Dim, pad(&short_name(name, width), width))], figures].concat())
        };
        let mut lines: Vec<_> = sheet
            .of_whole_chain
            .iter()
            .map(|&(name, score)| line(name, self.whole_score(score, gap)))
            .collect();
        lines.extend(
            columns.iter().filter_map(|column| Some(line(&column.name, self.aggregates(column, gap)?))),
        );
        lines
    }

    fn whole_score(&self, score: Score, gap: &str) -> Vec<Span<'static>> {
        let figure = match score {
            Ok(score) if self.app.tab().draft().is_some_and(|draft| draft.is_changed()) => {
                self.span(Tone::Dim, format!("was {score:.2} for the original text"))
            }
            Ok(score) => self.span(Tone::Strong, format!("{score:.2}")),
            Err(missing) => self.span(Tone::Dim, missing.reason()),
        };
        vec![self.span(Tone::Dim, format!("{gap}whole chain ")), figure]
    }

    /// `None` for a live model that has nothing to say yet.
    fn aggregates(&self, column: &Column, gap: &str) -> Option<Vec<Span<'static>>> {
        if column.is_stale {
            return Some(vec![self.span(Tone::Dim, format!("{gap}recorded for the original text"))]);
        }
        let complete = |scores: &[Option<Score>]| scores.iter().copied().collect::<Option<Vec<Score>>>();
        let (after, before) = (complete(&column.after), column.before.as_deref().map(complete));
        if after.is_none() && column.waiting.is_empty() {
            return None;
        }
        let figure = |scores: &Option<Vec<Score>>, how: Aggregation| match scores
            .as_ref()
            .map(|scores| how.of(scores))
        {
            Some(Ok(score)) => format!("{score:.2}"),
            Some(Err(_)) => "–".to_owned(),
            None => "…".to_owned(),
        };
        let (chosen, mut spans) = (self.app.tab().view().grading.aggregation, Vec::new());
        for how in Aggregation::ALL {
            let earlier = before.as_ref().map(|before| figure(before, how) + "→").unwrap_or_default();
            spans.push(self.span(Tone::Dim, format!("{gap}{} {earlier}", how.name())));
            spans
                .push(self.span(if how == chosen { Tone::Strong } else { Tone::Plain }, figure(&after, how)));
        }
        Some(spans)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_passes_its_mark_exactly_when_the_score_is_accepted() {
        let bar = |score, cut| bar_parts(score, cut, 5).concat();
        assert_eq!(
            [0.0, 0.499, 0.5, 0.8, 7.0].map(|score| bar(score, Some(0.5))),
            ["╾─┼──", "━━┼──", "━━╋──", "━━╋━─", "━━╋━━"]
        );
        assert_eq!([bar(0.95, Some(0.97)), bar(1.0, Some(1.0)), bar(0.6, None)], ["━━━┼─", "━━━╋─", "━━━──"]);
    }
}
