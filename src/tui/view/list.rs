//! A list of chains, and on a tall window a look into the selected one.

use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::{Canvas, scrolled, take_bottom, take_top};
use crate::analysis::Pick;
use crate::analysis::verdicts::Standing;
use crate::chain::{Chain, Missing, Score};
use crate::report::page::Tone;
use crate::text::numbers::{compact, count, counted, signed};
use crate::text::{bars, pad};
use crate::tui::screens::chain::focus;
use crate::tui::screens::list::ListScreen;

const SPARK: usize = 12;
/// Of a row's height, so that the bars of neighbouring rows do not merge.
const TALLEST: f64 = 0.74;

/// The step that failed says more than its problem, which many chains share.
pub(super) fn text_to_preview(chain: &Chain, step: Option<usize>) -> &str {
    step.and_then(|step| chain.steps.get(step)).unwrap_or(&chain.problem)
}

impl Canvas<'_> {
    pub(super) fn list(&mut self, mut area: Rect, list: &ListScreen) {
        let view = self.app.tab().view();
        self.rule(take_top(&mut area, 1));
        let position = if list.rows.is_empty() {
            String::new()
        } else {
            format!("{} of {}", count(list.selected + 1), count(list.rows.len()))
        };
        let heading = vec![
            self.span(Tone::Strong, &list.title),
            self.span(Tone::Dim, format!("  {}, {}", counted(list.rows.len(), "chain"), list.order.name())),
        ];
        self.both_ends(take_top(&mut area, 1), heading, self.span(Tone::Dim, position));
        let Some(&selected) = list.rows.get(list.selected) else {
            return self.line(area, self.span(Tone::Dim, "No chain matches."));
        };
        if area.height >= 16 && !view.chain(selected.chain).steps.is_empty() {
            let rows = usize::from(area.height) / 4 + 1;
            self.glimpse(take_bottom(&mut area, rows), selected);
        }

        let header = take_top(&mut area, 1);
        let visible = usize::from(area.height);
        let first = scrolled(self.scroll().0, list.selected, visible, list.rows.len());
        (self.scroll().0, self.viewport.page_rows) = (first, visible);
        self.scrollbar(area, first, visible, list.rows.len());
        let shown = &list.rows[first..list.rows.len().min(first + visible)];
        let id_width = shown
            .iter()
            .map(|pick| view.chain(pick.chain).id.width())
            .max()
            .unwrap_or(0)
            .clamp(5, usize::from(area.width) / 3);
        let any = |has: &dyn Fn(&Pick) -> bool| shown.iter().any(has);
        let (has_steps, has_gains) =
            (any(&|pick| pick.step.is_some()), any(&|pick| view.gain(pick.chain).is_some()));
        let has_objectives = !has_gains && any(&|pick| view.chain(pick.chain).elite.is_some());
        let has_scores = !view.grading.scorer.is_empty();
        let columns = |id: String, step: String, gain: String, objective: String, aggregate: String| {
            let optional = [
                (has_steps, step, 12),
                (has_gains, gain, 7),
                (has_objectives, objective, 11),
                (has_scores, aggregate, 3 + view.grading.aggregation.name().len().max(4)),
            ];
            pad(&id, id_width)
                + &optional
                    .iter()
                    .filter(|(is_shown, ..)| *is_shown)
                    .map(|(_, text, width)| format!("{text:>width$}"))
                    .collect::<String>()
                + "  "
        };
        let titles = columns(
            "chain".into(),
            "step  score".into(),
            "gain".into(),
            "objective".into(),
            view.grading.aggregation.name().into(),
        );
        self.line(
            header,
            self.span(
                Tone::Dim,
                format!(
                    "  {titles}{}{}",
                    if has_scores { pad("steps", SPARK + 3) } else { "  ".to_owned() },
                    if has_steps { "the step" } else { "problem" }
                ),
            ),
        );
        for (index, pick) in (first..).zip(shown) {
            let (row, chain) = (
                self.selectable(take_top(&mut area, 1), index, index == list.selected),
                view.chain(pick.chain),
            );
            let score = |score: Score| score.map_or("–".to_owned(), |score| format!("{score:.2}"));
            let step = pick
                .step
                .map(|step| format!("{}  {:>5}", step + 1, score(chain.score(&view.grading.scorer, step))))
                .unwrap_or_default();
            let gain = if view.run.is_unchanged(pick.chain) {
                Some("same".to_owned())
            } else {
                view.gain(pick.chain).map(|gain| signed(gain, 2))
            };
            let objective = chain.elite.as_ref().map(|elite| compact(elite.objective));
            let mut spans = vec![self.span(
                Tone::Plain,
                columns(
                    chain.id.clone(),
                    step,
                    gain.unwrap_or_default(),
                    objective.unwrap_or_default(),
                    score(view.grading.aggregate(chain)),
                ),
            )];
            spans.extend(has_scores.then(|| self.sparkline(chain, pick.step)).into_iter().flatten());
            spans.push(self.badge(pick.chain));
            let room = usize::from(row.width).saturating_sub(spans.iter().map(Span::width).sum());
            spans.push(self.span(Tone::Dim, self.preview(text_to_preview(chain, pick.step), room)));
            self.line(row, spans);
        }
    }

    /// The steps around the one that matters, a wrong one marked by colour and by underlining.
    fn sparkline(&self, chain: &Chain, step: Option<usize>) -> Vec<Span<'static>> {
        let (scorer, steps) = (&self.app.tab().view().grading.scorer, chain.step_count());
        let first = step
            .or(chain.first_wrong_step())
            .map_or(0, |step| (step + 3).saturating_sub(SPARK))
            .min(steps.saturating_sub(SPARK));
        let glyph = |step: usize| {
            let glyph = match chain.score(scorer, step) {
                Ok(score) => bars::level(score.min(1.0) * TALLEST),
                // Nothing is amiss where the scorer had nothing to say of a step.
                Err(Missing::WholeChain | Missing::NotJudged) if chain.label(step) == Some(false) => '✗',
                Err(Missing::WholeChain | Missing::NotJudged) => '·',
                Err(_) => '?',
            }
            .to_string();
            match chain.label(step) {
                _ if step >= steps => Span::raw(" "),
                _ if step == first && first > 0 || step == first + SPARK - 1 && step + 1 < steps => {
                    self.span(Tone::Dim, "…")
                }
                Some(false) => {
                    self.span(Tone::Bad, if self.app.shell.theme.is_mono() { "✗" } else { &glyph })
                }
                Some(true) => self.span(Tone::Accent, glyph),
                None => self.span(Tone::Dim, glyph),
            }
        };
        (first..first + SPARK).map(glyph).chain([Span::raw(" ")]).collect()
    }

    fn badge(&self, chain: usize) -> Span<'static> {
        let tab = self.app.tab();
        let is_drafted = tab
            .drafts
            .values()
            .any(|draft| draft.original.id == tab.view().chain(chain).id && draft.is_changed());
        match tab.workspace.verdicts().standing(tab.run(), chain) {
            _ if is_drafted => self.span(Tone::Warning, "✎ "),
            _ if tab.workspace.verdicts().on(chain).iter().all(|verdict| verdict.answer.is_none()) => {
                Span::raw("  ")
            }
            Standing::Confirmed => self.span(Tone::Good, "✓ "),
            Standing::Disputed => self.span(Tone::Bad, "! "),
            Standing::Open => self.span(Tone::Dim, "? "),
        }
    }

    fn glimpse(&mut self, mut area: Rect, pick: Pick) {
        let view = self.app.tab().view();
        let (chain, step) = (view.chain(pick.chain), focus(&view.run, pick));
        self.rule(take_top(&mut area, 1));
        let (width, half) = (usize::from(area.width), usize::from(area.height) / 2);
        let mut lines = self.wrapped(
            Tone::Dim,
            &self.preview(&chain.problem, width * half - 8 * half.min(width / 8)),
            width,
        );
        lines.truncate(half);
        let rest = usize::from(area.height) - lines.len();
        let text = chain.steps.get(step).map(|text| {
            format!("Step {}: {}", step + 1, self.preview(text, (width * rest).saturating_sub(10 + 8 * rest)))
        });
        lines.extend(self.wrapped(Tone::Plain, &text.unwrap_or_default(), width));
        self.lines(area, lines);
    }
}
