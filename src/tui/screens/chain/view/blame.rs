//! The tokens that the live model blames in a step that it rejects: shading on the text, and a remark under the steps.

use std::ops::Range;

use prmscope_core::chain::ChainText;
use prmscope_core::scorer::Blame;
use prmscope_core::text::one_line;
use prmscope_report::page::Tone;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::theme::Shade;
use crate::view::AppView;
use crate::view::Canvas;
use crate::view::marked::Marked;

/// A stretch that costs its step this much is shaded strongly.
const STRONG: f64 = 0.25;
const IN_LEGEND: usize = 3;
const WIDEST_IN_LEGEND: usize = 20;

/// For each step, its blamed stretches in order. A step that is accepted has none.
pub fn blamed(app: AppView<'_>, text: ChainText<'_>) -> Vec<Vec<Blame>> {
    let live = &app.shell.live;
    let cut = live.cut(&app.tab().view().grading);
    let mut steps = Vec::new();
    for ((score, tokens), step) in live.of(text).into_iter().zip(live.blame(text)).zip(text.steps) {
        let is_rejected = matches!(score, Some(Ok(score)) if score < cut);
        steps.push(if is_rejected { stretches(tokens, step) } else { Vec::new() });
    }
    steps
}

/// Neighbouring tokens joined, without the space that opens them.
fn stretches(tokens: &[Blame], step: &str) -> Vec<Blame> {
    let mut joined: Vec<Blame> = Vec::new();
    for token in tokens {
        let Some(text) = step.get(token.range.clone()) else { continue };
        match joined.last_mut() {
            Some(last) if last.range.end == token.range.start => {
                (last.range.end, last.amount) = (token.range.end, last.amount + token.amount);
            }
            _ => {
                let spaces = text.find(|c: char| !c.is_whitespace()).unwrap_or(0);
                joined.push(Blame { range: token.range.start + spaces..token.range.end, ..*token });
            }
        }
    }
    joined
}

impl Canvas<'_> {
    fn blame_style(&self, blame: &Blame) -> Style {
        self.app.shell.theme.shade(Shade { raises: false, is_strong: blame.amount >= STRONG })
    }

    /// Only where `shown` is the step as typed and has no other marks, so that a score's arrival never moves the text.
    pub fn mark_blame(&self, shown: &mut Marked, step: &str, blame: &[Blame]) {
        if shown.text == step && shown.marks.is_empty() {
            let mark =
                |blame: &Blame| -> (Range<usize>, Style) { (blame.range.clone(), self.blame_style(blame)) };
            shown.marks = blame.iter().map(mark).collect();
        }
    }

    /// The stretch that costs the step most, and among the details the next ones and what each costs.
    pub fn blame_legend(&self, step: &str, blame: &[Blame]) -> Vec<Span<'static>> {
        let mut ranked: Vec<&Blame> = blame.iter().collect();
        ranked.sort_by(|one, other| other.amount.total_cmp(&one.amount));
        ranked.truncate(if self.shows_details() { IN_LEGEND } else { 1 });
        let mut spans = Vec::new();
        for blame in ranked {
            let text = match step[blame.range.clone()].trim() {
                "" if blame.range.end == step.len() => "its ending".to_owned(),
                "" => "a space".to_owned(),
                text => format!("“{}”", one_line(text, WIDEST_IN_LEGEND)),
            };
            spans.push(self.span(Tone::Dim, if spans.is_empty() { "rejected mostly for " } else { ", " }));
            spans.push(self.span(Tone::Plain, text).style(self.blame_style(blame)));
            if self.shows_details() {
                spans.push(self.span(Tone::Dim, format!(" (costs {:.2})", blame.amount)));
            }
        }
        spans
    }
}
