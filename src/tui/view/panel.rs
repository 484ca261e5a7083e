//! The selected cell: its figure with count and interval, its false alarms, and its worst chains.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::list::text_to_preview;
use super::{Canvas, take_left, take_top};
use crate::analysis::grid::{Cell, THIN};
use crate::analysis::metric::{Metric, Summary};
use crate::analysis::stats::Rate;
use crate::report::cells::{counts, p_value};
use crate::report::heatmap::value_text;
use crate::report::page::Tone;
use crate::text::numbers::{count, percent};
use crate::text::{clip, pad};
use crate::tui::keys::GridAction;

impl Canvas<'_> {
    pub(super) fn panel(&mut self, mut area: Rect) {
        let tab = self.app.tab();
        let cell = tab.heatmap().cell(tab.grid.cursor).filter(|cell| cell.value.is_some());
        let is_wide = area.height < 8;
        let half = usize::from(area.width) / 2;
        let mut facts = if is_wide { take_left(&mut area, half + 3) } else { area };
        let mut lines =
            self.wrapped(Tone::Strong, &tab.heatmap().describe(tab.grid.cursor), facts.width.into());
        lines.truncate(if is_wide { 2 } else { 3 });
        lines.extend(self.facts(cell, facts.width.into()));
        if is_wide {
            take_left(&mut area, 1);
        } else {
            take_top(&mut area, lines.len() + 1);
        }
        facts.height = facts.height.min(super::cells(lines.len()));
        self.lines(facts, lines);
        cell.into_iter().for_each(|cell| self.worst_chains(area, cell));
    }

    fn facts(&self, cell: Option<&Cell>, width: usize) -> Vec<Line<'static>> {
        let tab = self.app.tab();
        let (grid, metric) = (tab.heatmap(), tab.heatmap().metric);
        let dim = |text: String| self.span(Tone::Dim, text);
        let mut lines: Vec<Line<'static>> = Vec::new();
        match cell.and_then(|cell| Some((cell, cell.value?))) {
            None if grid.whole.value.is_none() => {
                lines.push(dim("Nothing in view to show.".to_owned()).into())
            }
            None => lines.push(dim("Empty, which is not zero.".to_owned()).into()),
            Some((cell, value)) => {
                let number = match metric.summary() {
                    _ if metric == Metric::Auroc => {
                        let (wrong, correct) = (cell.steps.overcredit.total, cell.steps.false_alarms.total);
                        format!("{}✗ {}✓", count(wrong), count(correct))
                    }
                    Summary::Rate => counts(cell.failures).text,
                    Summary::Count => "chains".to_owned(),
                    Summary::Mean => format!("n={}", count(cell.observations.len())),
                    Summary::Max => format!(
                        "best of {}{}",
                        count(cell.count()),
                        if cell.candidates.is_some() { " scored here" } else { "" }
                    ),
                };
                let joint =
                    if metric.summary() == Summary::Rate || metric == Metric::Auroc { "–" } else { " to " };
                let interval = cell.interval.map(|(low, high)| {
                    format!(
                        "  ({}{joint}{})",
                        value_text(metric, low).trim_end_matches('%'),
                        value_text(metric, high)
                    )
                });
                lines.push(
                    vec![
                        self.span(Tone::Strong, value_text(metric, value)),
                        self.span(Tone::Plain, format!("  {number}")),
                        dim(interval.unwrap_or_default()),
                    ]
                    .into(),
                );
                lines.extend(
                    grid.is_thin(cell)
                        .then(|| self.span(Tone::Warning, format!("Thin: fewer than {THIN}.")).into()),
                );
                lines.extend(
                    grid.q_values
                        .get(&tab.grid.cursor)
                        .map(|&q| dim(format!("paired test: q {}", p_value(q))).into()),
                );
            }
        }
        let rate = |name: &str, rate: Rate| {
            Some(Line::from(vec![
                dim(format!("{name} ")),
                self.span(Tone::Plain, percent(rate.value()?)),
                dim(format!("  {}", counts(rate).text)),
            ]))
        };
        let counterpart = if metric == Metric::FalseAlarms { "wrong accepted" } else { "false alarms" };
        lines.extend(
            grid.cell(tab.grid.cursor)
                .filter(|_| metric != Metric::Objective)
                .and_then(|cell| rate(counterpart, cell.counterpart)),
        );
        if let Some(cell) = grid.cell(tab.grid.cursor).filter(|_| self.shows_discrimination()) {
            lines.extend(self.discrimination(cell, width));
        }
        lines.extend(match metric.summary() {
            Summary::Rate => rate("all in view", grid.whole.failures),
            _ => grid.whole.value.map(|whole| {
                vec![dim("all in view ".to_owned()), self.span(Tone::Plain, value_text(metric, whole))].into()
            }),
        });
        if tab.figures.predictiveness.is_some_and(|predictiveness| predictiveness.is_noise) {
            let advice = self.app.key_for(GridAction::TellingGrids).map(|key| format!("; try {key}"));
            let text = format!("These axes are noise{}.", advice.unwrap_or_default());
            lines.push(self.span(Tone::Warning, text).into());
        }
        lines
    }

    /// Beside a difference, one scorer's figures would be taken for those of both.
    pub(super) fn shows_discrimination(&self) -> bool {
        let grid = self.app.tab().heatmap();
        grid.whole.steps.auroc.is_some() && !matches!(grid.metric, Metric::Objective | Metric::Difference)
    }

    /// The figures that no shift of the cut changes, but for the one that the grid shows anyway.
    fn discrimination(&self, cell: &Cell, width: usize) -> Vec<Line<'static>> {
        let (steps, metric) = (&cell.steps, self.app.tab().heatmap().metric);
        let tone = if steps.is_thin() { Tone::Dim } else { Tone::Plain };
        let (mut auroc, mut other) = (Line::default(), Line::default());
        if let Some(value) = steps.auroc.filter(|_| metric != Metric::Auroc) {
            auroc.extend([self.span(Tone::Dim, "AUROC "), self.span(tone, format!("{value:.2}  "))]);
        }
        let (name, rate) = match metric {
            Metric::FprAtEqualFnr => ("at one cut", Some(steps.overcredit)),
            _ => ("equal alarms", steps.at_equal_false_alarms),
        };
        if let Some(rate) = rate
            && let Some(value) = rate.value()
        {
            other.extend([
                self.span(Tone::Dim, format!("{name} ")),
                self.span(tone, percent(value)),
                self.span(Tone::Dim, format!("  {}", counts(rate).text)),
            ]);
        }
        if auroc.width() + other.width() <= width {
            auroc.extend(std::mem::take(&mut other.spans));
        }
        [auroc, other].into_iter().filter(|line| line.width() > 0).collect()
    }

    fn worst_chains(&mut self, mut area: Rect, cell: &Cell) {
        let (view, metric) = (self.app.tab().view(), self.app.tab().heatmap().metric);
        self.line(
            take_top(&mut area, 1),
            self.span(
                Tone::Dim,
                match metric {
                    Metric::Chains => "longest first",
                    Metric::Difference => "accepted only by",
                    _ => "worst first",
                },
            ),
        );
        let mut seen = std::collections::HashSet::new();
        let worst: Vec<_> =
            cell.observations.iter().filter(|one| seen.insert(one.chain)).take(area.height.into()).collect();
        let id_width = worst
            .iter()
            .map(|one| view.chain(one.chain).id.chars().count())
            .max()
            .unwrap_or(0)
            .min(usize::from(area.width).saturating_sub(7).min(26));
        for one in worst {
            let chain = view.chain(one.chain);
            let value = match metric {
                Metric::Difference => ["other", "same", "this"][(one.value + 1.0) as usize].to_owned(),
                _ => value_text(
                    if metric.summary() == Summary::Rate { Metric::MeanScore } else { metric },
                    one.value,
                ),
            };
            let room = usize::from(area.width).saturating_sub(id_width + 8);
            let text = text_to_preview(chain, view.step_to_show(one.pick()));
            let preview = if room >= 12 { self.preview(text, room) } else { String::new() };
            // An id alone cannot be matched with an item of a blind queue.
            if !preview.is_empty() {
                self.viewport.revealed.push(one.chain);
            }
            let spans = [
                (if one.is_failure { Tone::Bad } else { Tone::Plain }, format!("{:>5} ", clip(&value, 7))),
                (Tone::Plain, pad(&chain.id, id_width)),
                (Tone::Dim, format!("  {preview}").trim_end().to_owned()),
            ];
            self.line(take_top(&mut area, 1), spans.map(|(tone, text)| self.span(tone, text)).to_vec());
        }
    }
}
