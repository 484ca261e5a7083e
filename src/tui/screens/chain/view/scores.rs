//! A chain's scores: each step's with a bar that shows the cut, and the totals under the steps.

use prmscope_core::chain::{Aggregation, Missing, Score};
use prmscope_core::text::pad;
use prmscope_core::text::wrap::wrap;
use prmscope_report::page::Tone;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::columns::Column;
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

/// Of a scorer's name beside its chain score.
const LONGEST_NAME: usize = 24;

/// `None` until every step's score is there.
fn aggregate(scores: &[Option<Score>], how: Aggregation) -> Option<Score> {
    Some(how.of(&scores.iter().copied().collect::<Option<Vec<Score>>>()?))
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
    /// A bar of `bar` cells if that is not zero, and the figure.
    pub fn score_with_bar(
        &self,
        score: f64,
        cut: Option<f64>,
        is_wrong: bool,
        bar: usize,
    ) -> Vec<Span<'static>> {
        let theme = self.app.shell.theme;
        let (tone, figure) = match cut.map(|cut| score >= cut) {
            Some(true) if is_wrong => (Tone::Bad, theme.style(Tone::Bad).bold()),
            Some(true) => (Tone::Accent, Style::new()),
            Some(false) => (Tone::Warning, theme.style(Tone::Warning)),
            None => (Tone::Dim, theme.style(Tone::Dim)),
        };
        let mut spans = Vec::new();
        if bar > 0 {
            let [filled, empty] = bar_parts(score, cut, bar);
            spans = vec![self.span(tone, filled), self.span(Tone::Dim, empty + " ")];
        }
        spans.push(Span::styled(format!("{score:.2}"), figure));
        spans
    }

    /// The score or why there is none, and under it what it was if it has changed.
    pub fn score(
        &self,
        sheet: &Sheet<'_>,
        column: &Column,
        step: usize,
        soundness: Soundness,
    ) -> Vec<Line<'static>> {
        let shape = column.shape(sheet.window);
        let words = |text: &str| {
            wrap(text, shape.width)
                .iter()
                .map(|row| self.span(Tone::Dim, row.text().trim_end()).into())
                .collect()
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
        let now = self.score_with_bar(after, column.cut, soundness == Soundness::Wrong, shape.bar);
        let has_changed = |before: &f64| format!("{before:.2}") != format!("{after:.2}");
        let Some(before) = sheet.score_before(column, step).filter(has_changed) else {
            return vec![now.into()];
        };
        // A rise is neither good nor bad until something is known of the step.
        let arrow = match (after > before, soundness) {
            (true, Soundness::Wrong) => self.span(Tone::Bad, "▲ "),
            (true, Soundness::Corrected) => self.span(Tone::Good, "▲ "),
            (false, Soundness::Wrong) => self.span(Tone::Good, "▼ "),
            (true, _) => self.span(Tone::Dim, "▲ "),
            (false, _) => self.span(Tone::Dim, "▼ "),
        };
        let was = self.span(Tone::Dim, format!("was {before:.2}"));
        match shape.bar {
            0 => vec![[vec![arrow], now].concat().into(), was.into()],
            _ => vec![now.into(), vec![arrow, was].into()],
        }
    }

    /// Under the view's aggregation, by the graded scorer, the live model and those that score no steps.
    pub fn chain_scores(&self, sheet: &Sheet<'_>) -> Vec<Span<'static>> {
        let how = self.app.tab().view().grading.aggregation;
        let mut scores: Vec<(&str, Vec<Span<'static>>)> = Vec::new();
        for column in sheet.columns.iter().filter(|it| (it.is_graded || it.is_live) && !it.is_stale) {
            if let Some(Ok(after)) = aggregate(&column.after, how) {
                let before = column.before.as_ref().and_then(|before| aggregate(before, how)?.ok());
                let before = before.map(|before| format!("{before:.2} → ")).unwrap_or_default();
                let figures =
                    vec![self.span(Tone::Dim, before), self.span(Tone::Strong, format!("{after:.2}"))];
                scores.push((&column.name, figures));
            }
        }
        let is_one = sheet.columns.len() == 1 && sheet.of_whole_chain.is_empty();
        let title = if scores.is_empty() {
            "chain score".to_owned()
        } else {
            format!("chain score ({})", how.name())
        };
        scores.extend(
            sheet.of_whole_chain.iter().map(|&(name, score)| (name, vec![self.whole_score(sheet, score)])),
        );
        let mut spans = Vec::new();
        for (name, figures) in scores {
            let before = if spans.is_empty() { format!("{title} ") } else { ", ".to_owned() };
            let name = if is_one { String::new() } else { short_name(name, LONGEST_NAME / 2) + " " };
            spans.push(self.span(Tone::Dim, before + &name));
            spans.extend(figures);
        }
        spans
    }

    /// A line for each scorer, under every aggregation. The live model's is the last.
    pub fn totals(&self, sheet: &Sheet<'_>) -> Vec<Line<'static>> {
        let mut columns: Vec<&Column> = sheet.columns.iter().chain(&sheet.hidden_columns).collect();
        columns.sort_by_key(|column| column.is_live);
        let (widest, gap) = if sheet.window >= 110 { (LONGEST_NAME, "    ") } else { (10, "  ") };
        let mut rows = Vec::new();
        for &(name, score) in &sheet.of_whole_chain {
            rows.push((
                name,
                vec![self.span(Tone::Dim, format!("{gap}whole chain ")), self.whole_score(sheet, score)],
            ));
        }
        rows.extend(
            columns.iter().filter_map(|column| Some((column.name.as_str(), self.aggregates(column, gap)?))),
        );
        let width = rows.iter().map(|(name, _)| short_name(name, widest).chars().count()).max().unwrap_or(0);
        let line = |(name, figures): (&str, Vec<Span<'static>>)| {
            Line::from([vec![self.span(Tone::Dim, pad(&short_name(name, width), width))], figures].concat())
        };
        rows.into_iter().map(line).collect()
    }

    fn whole_score(&self, sheet: &Sheet<'_>, score: Score) -> Span<'static> {
        match score {
            Ok(score) if sheet.draft.is_some_and(|draft| draft.is_changed()) => {
                self.span(Tone::Dim, format!("was {score:.2} for the original text"))
            }
            Ok(score) => self.span(Tone::Strong, format!("{score:.2}")),
            Err(missing) => self.span(Tone::Dim, missing.reason()),
        }
    }

    /// `None` for a live model that has nothing to say yet.
    fn aggregates(&self, column: &Column, gap: &str) -> Option<Vec<Span<'static>>> {
        if column.is_stale {
            return Some(vec![self.span(Tone::Dim, format!("{gap}recorded for the original text"))]);
        }
        if column.after.contains(&None) && column.waiting.is_empty() {
            return None;
        }
        let figure = |scores: &[Option<Score>], how: Aggregation| match aggregate(scores, how) {
            Some(Ok(score)) => format!("{score:.2}"),
            Some(Err(_)) => "–".to_owned(),
            None => "…".to_owned(),
        };
        let (chosen, mut spans) = (self.app.tab().view().grading.aggregation, Vec::new());
        for how in Aggregation::ALL {
            let earlier = column.before.as_ref().map(|before| figure(before, how) + "→").unwrap_or_default();
            spans.push(self.span(Tone::Dim, format!("{gap}{} {earlier}", how.name())));
            spans.push(
                self.span(if how == chosen { Tone::Strong } else { Tone::Plain }, figure(&column.after, how)),
            );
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
