//! The selected cell: its figure in a sentence, the figures to read beside it, and its top finding.

use prmscope_analysis::grid::{Cell, THIN};
use prmscope_analysis::metric::{Metric, Subject, Summary};
use prmscope_analysis::stats::Rate;
use prmscope_core::text::numbers::{count, percent};
use prmscope_report::cells::{counts, p_value};
use prmscope_report::heatmap::value_text;
use prmscope_report::page::Tone;
use prmscope_report::sentence;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::keys::{GlobalAction, GridAction, PageId, SelectionAction};
use crate::shell::Target;
use crate::tab::headline::outcome_of;
use crate::view::marked::Marked;
use crate::view::{Canvas, take_left, take_top};

/// Longer lines of prose are hard to follow.
const WIDEST_TEXT: usize = 72;
/// With this many rows there is room for a few of the worst chains above the very worst.
const ROOMY: u16 = 16;
const FEW_CHAINS: usize = 5;

impl Canvas<'_> {
    /// Whether the cell has too few chains for a list of them to fill a tall panel.
    pub fn would_leave_panel_empty(&self, panel: Rect) -> bool {
        let tab = self.app.tab();
        let chains = tab.heatmap().cell(tab.grid.cursor).map_or(0, |cell| cell.observations.len());
        chains <= FEW_CHAINS && panel.height >= 2 * ROOMY
    }

    /// `is_previewed` says whether the worst chain is on the screen already.
    pub fn panel_beside(&mut self, mut area: Rect, is_previewed: bool) {
        let lines = self.about_the_cell(area.width.into());
        self.lines(take_top(&mut area, lines.len() + 1), lines);
        self.beyond_the_figures(area, is_previewed);
    }

    pub fn panel_below(&mut self, mut area: Rect) {
        let width = usize::from(area.width);
        let left = take_left(&mut area, if width < 60 { width } else { (width / 2).min(WIDEST_TEXT) });
        self.lines(left, self.about_the_cell(left.width.into()));
        take_left(&mut area, 2);
        if !area.is_empty() {
            self.beyond_the_figures(area, false);
        }
    }

    fn beyond_the_figures(&mut self, mut area: Rect, is_previewed: bool) {
        let lines = self.headline(usize::from(area.width).min(WIDEST_TEXT));
        if !lines.is_empty() {
            let place = take_top(&mut area, lines.len());
            if outcome_of(self.app.tab().heatmap().metric).is_some() {
                self.target(place, Target::Action(PageId::Findings.into()));
            }
            self.lines(place, lines);
            take_top(&mut area, 1);
        }
        let has_text =
            self.app.tab().run().chains().iter().next().is_some_and(|chain| !chain.steps.is_empty());
        if is_previewed || !has_text {
            self.worst_chains(area, usize::MAX);
        } else if area.height >= ROOMY {
            let mut rest = self.worst_chains(area, FEW_CHAINS);
            take_top(&mut rest, 1);
            self.worst_chain(rest);
        } else if !self.worst_chain(area) {
            self.worst_chains(area, usize::MAX);
        }
    }

    fn about_the_cell(&self, width: usize) -> Vec<Line<'static>> {
        let tab = self.app.tab();
        let (grid, width) = (tab.heatmap(), width.min(WIDEST_TEXT));
        let mut lines = self.wrapped(Tone::Accent, &grid.describe(tab.grid.cursor), width);
        lines.truncate(2);
        let cell = grid.cell(tab.grid.cursor);
        match cell.and_then(|cell| sentence::of_cell(tab.view(), grid.metric, cell)) {
            Some((figure, rest)) => {
                let mut text = Marked::default();
                text.push(&figure, Style::new().bold());
                text.push(&rest, Style::new());
                lines.extend(self.styled_lines(&text, width));
            }
            None => lines.push(self.span(Tone::Dim, "Empty, which is not zero.").into()),
        }
        if let Some(cell) = cell {
            lines.extend(self.cell_facts(cell, width));
        }
        if grid.metric.summary().is_rate() {
            lines.extend(self.named_rate("all in view", grid.whole.failures));
        } else if let Some(whole) = grid.whole.value {
            lines.push(self.named_figure("all in view", value_text(grid.metric, whole)));
        }
        if tab.figures.predictiveness.is_some_and(|predictiveness| predictiveness.is_noise) {
            let advice = self.app.key_for(GridAction::TellingGrids).map(|key| format!("; try {key}"));
            let text = format!("These axes are noise{}.", advice.unwrap_or_default());
            lines.push(self.span(Tone::Warning, text).into());
        }
        lines
    }

    fn named_figure(&self, name: &str, value: String) -> Line<'static> {
        vec![self.span(Tone::Dim, format!("{name} ")), self.span(Tone::Plain, value)].into()
    }

    fn named_rate(&self, name: &str, rate: Rate) -> Option<Line<'static>> {
        let mut line = self.named_figure(name, percent(rate.value()?));
        line.push_span(self.span(Tone::Dim, format!("  {}", counts(rate).text)));
        Some(line)
    }

    fn cell_facts(&self, cell: &Cell, width: usize) -> Vec<Line<'static>> {
        let tab = self.app.tab();
        let (grid, metric, mut lines) = (tab.heatmap(), tab.heatmap().metric, Vec::new());
        if cell.value.is_some() && grid.is_thin(cell) {
            lines.push(self.span(Tone::Warning, format!("Thin: fewer than {THIN}.")).into());
        }
        if let Some((low, high)) = cell.interval {
            let joint =
                if metric.summary().is_rate() || metric.summary() == Summary::Auroc { "–" } else { " to " };
            let (low, high) = (value_text(metric, low), value_text(metric, high));
            lines.push(
                self.named_figure("95% interval", format!("{}{joint}{high}", low.trim_end_matches('%'))),
            );
        }
        if let Some(&q) = grid.q_values.get(&tab.grid.cursor) {
            lines.push(self.named_figure("paired test: q", p_value(q).text));
        }
        if metric.summary() == Summary::Max {
            let scored = if cell.candidates.is_some() { " scored here" } else { "" };
            lines.push(self.named_figure("best of", count(cell.count()) + scored));
        } else {
            let name =
                if metric.subject() == Subject::CorrectSteps { "wrong accepted" } else { "false alarms" };
            lines.extend(self.named_rate(name, cell.counterpart));
        }
        if self.shows_discrimination() {
            lines.extend(self.discrimination(cell, width));
        }
        lines
    }

    /// The top finding, or what the run lacks for there to be one.
    fn headline(&self, width: usize) -> Vec<Line<'static>> {
        let tab = self.app.tab();
        let grid = &tab.figures.grid;
        if outcome_of(grid.metric).is_none() {
            return self.lack().map(|lack| self.wrapped(Tone::Warning, &lack, width)).unwrap_or_default();
        }
        let Some(found) = &tab.headline.found else {
            return vec![self.span(Tone::Dim, "Looking for findings…").into()];
        };
        let Some((finding, failures)) = found.top(grid, tab.grid.cursor) else {
            return self.wrapped(
                Tone::Dim,
                "No finding: no slice is confirmed to fail more than the rest.",
                width,
            );
        };
        let share = match failures.zip(grid.cell(tab.grid.cursor)) {
            Some((failures, cell)) => {
                format!("  covers {} of {}", count(failures), count(cell.failures.hits))
            }
            None => "  of all in view".to_owned(),
        };
        let mut lines =
            vec![vec![self.span(Tone::Accent, "Top finding"), self.span(Tone::Dim, share)].into()];
        lines.extend(self.wrapped(Tone::Plain, &sentence::of_finding(finding), width));
        lines
    }

    fn lack(&self) -> Option<String> {
        let (tab, keys) = (self.app.tab(), &self.app.shell.keys);
        let grid = tab.heatmap();
        let has_no_labels = grid.run_false_alarms.is_none() && grid.whole.steps.overcredit.total == 0;
        if grid.metric == Metric::Chains && tab.run().scorers().is_empty() {
            Some(format!(
                "Nothing is scored yet. {} scores it with the live model.",
                keys.shown(SelectionAction::Score)
            ))
        } else if grid.metric == Metric::MeanScore && has_no_labels {
            Some(format!(
                "No scored step has a label, so no failure is known. {} shows which fields were read.",
                keys.shown(GlobalAction::About)
            ))
        } else {
            None
        }
    }

    /// Beside a difference, one scorer's figures would be taken for those of both.
    fn shows_discrimination(&self) -> bool {
        let grid = self.app.tab().heatmap();
        grid.whole.steps.auroc.is_some()
            && !matches!(grid.metric.subject(), Subject::Elites | Subject::TwoScorers)
    }

    /// The figures that no shift of the cut changes, but for the one that the grid shows anyway.
    fn discrimination(&self, cell: &Cell, width: usize) -> Vec<Line<'static>> {
        let (steps, metric) = (&cell.steps, self.app.tab().heatmap().metric);
        let tone = if steps.is_thin() { Tone::Dim } else { Tone::Plain };
        let (mut auroc, mut other) = (Line::default(), Line::default());
        if let Some(value) = steps.auroc.filter(|_| metric.summary() != Summary::Auroc) {
            auroc.extend([self.span(Tone::Dim, "AUROC "), self.span(tone, format!("{value:.2}  "))]);
        }
        let (name, rate) = if metric.summary() == Summary::RateAtEqualCut {
            ("at one cut", Some(steps.overcredit))
        } else {
            ("equal alarms", steps.at_equal_false_alarms)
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
}
