//! A list of chains, and on a tall window a look into the selected one.

use prmscope_analysis::Pick;
use prmscope_analysis::discovery::Finding;
use prmscope_analysis::exploits;
use prmscope_analysis::verdicts::Standing;
use prmscope_core::chain::{Chain, Missing, Score};
use prmscope_core::text::numbers::{compact, count, counted, percent, signed};
use prmscope_core::text::{bars, clip, pad, short_name};
use prmscope_report::page::{Cell, Tone};
use prmscope_workflow::similar::{self, Similar};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::keys::GlobalAction;
use crate::screens::chain::focus;
use crate::screens::list::{Basis, ListScreen};
use crate::view::{Canvas, scrolled, take_bottom, take_top};

const SPARK: usize = 12;
/// Of a row's height, so that the bars of neighbouring rows do not merge.
const TALLEST: f64 = 0.74;
const NARROWEST_STEP: usize = 50;

/// Of figures, aligned right.
struct Column {
    title: &'static str,
    least_width: usize,
    cells: Vec<Cell>,
}

impl Column {
    fn width(&self) -> usize {
        let widths = self.cells.iter().map(|cell| cell.text.width());
        2 + widths.chain([self.title.width(), self.least_width]).max().unwrap_or(0)
    }
}

/// The step that failed says more than its problem, which many chains share.
pub fn text_to_preview(chain: &Chain, step: Option<usize>) -> &str {
    step.and_then(|step| chain.steps.get(step)).unwrap_or(&chain.problem)
}

impl Canvas<'_> {
    pub fn list(&mut self, mut area: Rect, list: &ListScreen) {
        let view = self.app.tab().view();
        self.rule(take_top(&mut area, 1));
        let position = if list.rows.is_empty() {
            String::new()
        } else {
            format!("{} of {}", count(list.selected + 1), count(list.rows.len()))
        };
        let noun = if list.steps().is_some() { "step" } else { "chain" };
        let grading = list.own_grading().unwrap_or(&view.grading);
        let scorers = match &grading.rival {
            Some(old) => format!("  {} → {}", short_name(&old.scorer, 24), short_name(&grading.scorer, 24)),
            None if list.own_grading().is_some() => format!("  {}", short_name(&grading.scorer, 24)),
            None => String::new(),
        };
        let heading = vec![
            self.span(Tone::Strong, &list.title),
            self.span(Tone::Dim, format!("  {}, {}", counted(list.rows.len(), noun), list.order_name())),
            self.span(Tone::Accent, scorers),
        ];
        self.both_ends(take_top(&mut area, 1), heading, self.span(Tone::Dim, position));
        if let Some(summary) = self.similar_summary(list) {
            self.line(take_top(&mut area, 1), self.span(Tone::Plain, summary));
        }
        let Some(&selected) = list.rows.get(list.selected) else {
            let mut line = vec![self.span(Tone::Dim, "No chain matches.  ")];
            line.extend(self.last_hint(GlobalAction::Filter, "changes the filter"));
            return self.line(area, line);
        };
        if area.height >= 16 && !view.chain(selected.chain).steps.is_empty() {
            let rows = usize::from(area.height) / 4 + 1;
            self.glimpse(take_bottom(&mut area, rows), selected, list.finding());
        }

        let header = take_top(&mut area, 1);
        let visible = usize::from(area.height);
        let first = scrolled(self.scroll().0, list.selected, visible, list.rows.len());
        (self.scroll().0, self.viewport.page_rows) = (first, visible);
        self.scrollbar(area, first, visible, list.rows.len());
        let shown = &list.rows[first..list.rows.len().min(first + visible)];
        let ids = shown.iter().map(|pick| view.chain(pick.chain).id.width());
        let id_width = ids.max().unwrap_or(0).clamp(5, usize::from(area.width) / 3);
        let columns = self.columns(list, shown);
        // The step's own text matters more than its neighbours' scores.
        let used = 6 + id_width + columns.iter().map(Column::width).sum::<usize>();
        let has_steps = shown.iter().any(|pick| pick.step.is_some());
        let has_sparklines = !view.grading.scorer.is_empty()
            && list.own_grading().is_none()
            && (list.steps().is_none() || usize::from(area.width) >= used + SPARK + NARROWEST_STEP);

        let mut titles = format!("  {}", pad("chain", id_width));
        titles.extend(columns.iter().map(|column| format!("{:>1$}", column.title, column.width())));
        titles +=
            &pad(if has_sparklines { "  steps" } else { "" }, if has_sparklines { SPARK + 5 } else { 4 });
        titles += if has_steps { "the step" } else { "problem" };
        self.line(header, self.span(Tone::Dim, titles));
        for (place, &pick) in shown.iter().enumerate() {
            let row = self.selectable(take_top(&mut area, 1), first + place, first + place == list.selected);
            self.viewport.revealed.push(pick.chain);
            let chain = view.chain(pick.chain);
            let mut spans = vec![self.span(Tone::Plain, pad(&chain.id, id_width))];
            for column in &columns {
                let cell = &column.cells[place];
                spans.push(self.span(cell.tone, format!("{:>1$}", cell.text, column.width())));
            }
            spans.push(Span::raw("  "));
            if has_sparklines {
                spans.extend(self.sparkline(chain, pick.step));
            }
            spans.push(self.badge(pick.chain));
            let tags = self.app.tab().workspace.verdicts().tags(pick.chain);
            let tags: String = tags.iter().map(|tag| format!("#{tag} ")).collect();
            spans.push(self.span(Tone::Accent, clip(&tags, usize::from(row.width) / 4)));
            let room = usize::from(row.width).saturating_sub(spans.iter().map(Span::width).sum());
            let dim = self.app.shell.theme.style(Tone::Dim);
            let excerpt = self.step_excerpt(text_to_preview(chain, pick.step), list.finding(), room, dim);
            spans.extend(self.styled_lines(&excerpt, room).swap_remove(0).spans);
            self.line(row, spans);
        }
    }

    fn similar_summary(&self, list: &ListScreen) -> Option<String> {
        let steps = list.steps().filter(|steps| matches!(steps.basis, Basis::Likeness(_)))?;
        let similar = |&pick: &Pick| {
            Some(Similar { chain: pick.chain, step: pick.step?, likeness: steps.likeness(pick)? })
        };
        similar::summary(self.app.tab().view(), &Vec::from_iter(list.rows.iter().filter_map(similar)))
    }

    /// Those that have something to say of a row on screen.
    fn columns(&self, list: &ListScreen, shown: &[Pick]) -> Vec<Column> {
        let view = self.app.tab().view();
        let (grading, mut columns) = (list.own_grading().unwrap_or(&view.grading), Vec::new());
        let mut add = |title: &'static str, least_width: usize, cell: &dyn Fn(Pick) -> Option<Cell>| {
            let cells: Vec<Option<Cell>> = shown.iter().map(|&pick| cell(pick)).collect();
            let has_any = cells.iter().any(Option::is_some);
            if has_any {
                columns.push(Column {
                    title,
                    least_width,
                    cells: cells.into_iter().map(Option::unwrap_or_default).collect(),
                });
            }
            has_any
        };
        let figure = |score: Score| score.map_or("–".to_owned(), |score| format!("{score:.2}"));
        let chain = |pick: Pick| view.chain(pick.chain);
        add("step", 0, &|pick| Some((pick.step? + 1).to_string().into()));
        let is_likeness = add("alike", 0, &|pick| Some(percent(list.steps()?.likeness(pick)?).into()));
        let score = |pick: Pick, scorer: &str| Some(figure(chain(pick).score(scorer, pick.step?)));
        match &grading.rival {
            Some(old) => add("old → new ", 0, &|pick| {
                Some(format!("{} → {}", score(pick, &old.scorer)?, score(pick, &grading.scorer)?).into())
            }),
            None => add("score", 0, &|pick| Some(score(pick, &grading.scorer)?.into())),
        };
        if is_likeness || list.own_grading().is_some() {
            add("label", 0, &|pick| {
                let (is_correct, score) =
                    (chain(pick).label(pick.step?)?, chain(pick).score(&grading.scorer, pick.step?));
                let tone = if score.is_ok_and(|score| grading.accepts(score) != is_correct) {
                    Tone::Bad
                } else {
                    Tone::Dim
                };
                Some(tone.of(if is_correct { "correct" } else { "wrong" }))
            });
        }
        if list.steps().is_some() {
            return columns;
        }
        let has_gains = add("gain", 5, &|pick| {
            let gain = view.gain(pick.chain)?;
            Some(if view.run.is_unchanged(pick.chain) { "same".into() } else { signed(gain, 2).into() })
        });
        add("vs control", 0, &|pick| Some(signed(exploits::gain_over_control(view, pick.chain)?, 2).into()));
        add("parent", 0, &|pick| {
            Some(Tone::Dim.of(exploits::verdict(exploits::is_parent_accepted(view, pick.chain)?)))
        });
        if !has_gains {
            add("objective", 0, &|pick| Some(compact(chain(pick).elite.as_ref()?.objective).into()));
        }
        if !grading.scorer.is_empty() {
            add(grading.aggregation.name(), 5, &|pick| Some(figure(grading.aggregate(chain(pick))).into()));
        }
        columns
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

    fn glimpse(&mut self, mut area: Rect, pick: Pick, finding: Option<&Finding>) {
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
        if let Some(text) = chain.steps.get(step) {
            let mut excerpt =
                self.step_excerpt(text, finding, (width * rest).saturating_sub(10 + 8 * rest), Style::new());
            excerpt.prepend(&format!("Step {}: ", step + 1));
            lines.extend(self.styled_lines(&excerpt, width));
        }
        self.lines(area, lines);
    }
}
