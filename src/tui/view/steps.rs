//! The steps of a chain, with the label and every track of scores beside each.

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::blame::blamed;
use super::explanation::explained;
use super::marked::Marked;
use super::{Canvas, cells, short_name, take_left, take_top};
use crate::chain::{Chain, ChainText, Missing, Score};
use crate::prm::Blame;
use crate::report::page::Tone;
use crate::text::diff;
use crate::text::numbers::signed;
use crate::text::wrap::{row_of, wrap};
use crate::text::{bars, pad};
use crate::tui::app::App;
use crate::tui::live::{Explained, ModelState};
use crate::tui::screens::chain::ChainScreen;
use crate::tui::screens::chain::draft::{Draft, Part};

const NARROWEST_TEXT: usize = 30;
const WIDEST_TEXT: usize = 110;

/// One scorer's scores. `None` is a score that is not there yet.
pub(super) struct Column {
    pub name: String,
    pub after: Vec<Option<Score>>,
    /// By the steps of the earlier text, where there is one.
    pub before: Option<Vec<Option<Score>>>,
    /// Recorded for text that has since been edited.
    pub is_stale: bool,
    /// What stands for a score that is not there yet.
    pub waiting: &'static str,
    cut: f64,
    width: usize,
}

/// Everything that is shown of a chain, whether it is an original, a stored edit or a draft.
pub(super) struct Sheet<'a> {
    pub text: ChainText<'a>,
    /// The text that it is an edit of, while the changes are shown.
    pub compared: Option<ChainText<'a>>,
    pub explained: Option<&'a Explained>,
    /// By step. An explanation takes its place.
    pub blame: Vec<Vec<Blame>>,
    pub columns: Vec<Column>,
    /// The scorers that gave one score to the whole chain, which have no column.
    pub of_whole_chain: Vec<(&'a str, Score)>,
    labels: Vec<Option<bool>>,
    count: usize,
    origins: Vec<Option<usize>>,
    /// Labels and recorded scores hold for this many steps; a draft's first change ends them.
    untouched: usize,
    gutter: usize,
    text_width: usize,
    hidden_tracks: usize,
}

impl<'a> Sheet<'a> {
    pub fn new(app: &'a App, screen: &ChainScreen, width: usize) -> Option<Self> {
        let (tab, (text, earlier)) = (app.tab(), app.tab().texts()?);
        let (chain, draft, grading) = (tab.chain(screen.chain), tab.draft(), &tab.view().grading);
        let parent = tab.run().parent(screen.chain).filter(|_| draft.is_none());
        let count = draft.map_or(chain.step_count(), |draft| draft.now.steps.len());
        let untouched = draft.map_or(count, Draft::untouched);
        let is_roomy = width >= 110;
        let column_width = |compares: bool| {
            if is_roomy { 13 + 7 * usize::from(compares) } else { 8 + 2 * usize::from(compares) }
        };

        let recorded = |chain: &Chain, scorer: &str| {
            chain.track(scorer).map(|track| track.scores.iter().map(|&score| Some(score)).collect::<Vec<_>>())
        };
        let mut scorers: Vec<&str> = tab
            .run()
            .scorers()
            .iter()
            .map(|scorer| &**scorer)
            .filter(|scorer| chain.track(scorer).is_some() || **scorer == *grading.scorer)
            .collect();
        scorers.sort_by_key(|scorer| **scorer != *grading.scorer);
        if screen.is_blind() {
            scorers.clear();
        }
        let is_whole = |scorer: &mut &str| chain.track(scorer).is_some_and(|track| track.is_of_whole_chain);
        let whole = scorers.extract_if(.., is_whole);
        let of_whole_chain =
            whole.map(|scorer| (scorer, chain.aggregate(scorer, grading.aggregation))).collect();
        let column = |scorer: &str| {
            let before = parent
                .and_then(|parent| recorded(parent, scorer).filter(|_| parent.step_scores(scorer).is_ok()));
            let after = chain.step_scores(scorer).map_or_else(
                |missing| vec![Some(Err(missing)); count],
                |_| recorded(chain, scorer).unwrap_or_default(),
            );
            let cut = if *scorer == *grading.scorer {
                grading.cut
            } else {
                tab.cuts.get(scorer).copied().unwrap_or(f64::MIN)
            };
            Column {
                name: scorer.to_owned(),
                width: column_width(before.is_some()),
                is_stale: draft.is_some_and(|draft| draft.is_changed()),
                waiting: "",
                after,
                before,
                cut,
            }
        };
        let mut columns: Vec<Column> = scorers.into_iter().map(column).collect();
        let live = (screen.queue.is_none() && !text.steps.is_empty()).then(|| Column {
            name: "live".to_owned(),
            after: app.shell.live.of(text),
            before: earlier.map(|earlier| app.shell.live.of(earlier)),
            is_stale: false,
            waiting: match app.shell.live.model {
                _ if app.shell.live.has_failed => "failed",
                ModelState::Ready(..) => "scoring…",
                ModelState::Loading => "loading…",
                ModelState::Untried | ModelState::Absent | ModelState::Failed => "",
            },
            cut: app.shell.live.cut(grading),
            // As wide with or without an edit, so that typing never reflows the text.
            width: column_width(true),
        });
        let gutter = count.to_string().len() + 5;
        let room = |columns: &[Column]| {
            width.saturating_sub(
                gutter + 1 + columns.iter().chain(&live).map(|column| column.width + 1).sum::<usize>(),
            )
        };
        let tracks = columns.len();
        while room(&columns) < NARROWEST_TEXT && columns.pop().is_some() {}
        let (text_width, hidden_tracks) = (room(&columns).clamp(8, WIDEST_TEXT), tracks - columns.len());
        columns.extend(live);
        let origins = match (draft, earlier) {
            (Some(draft), _) => draft.now.origins.clone(),
            (None, Some(earlier)) if !text.steps.is_empty() => diff::origins(earlier.steps, text.steps),
            _ => (0..count).map(Some).collect(),
        };
        let labels = match draft {
            _ if screen.is_blind() && parent.is_some() => Vec::new(),
            Some(draft) => draft.labels(),
            None => (0..count).map(|step| chain.label(step)).collect(),
        };
        let explained = explained(app);
        Some(Self {
            text,
            compared: earlier.filter(|_| screen.shows_changes && explained.is_none()),
            explained,
            blame: if screen.queue.is_none() && explained.is_none() { blamed(app, text) } else { Vec::new() },
            columns,
            of_whole_chain,
            labels,
            count,
            origins,
            untouched,
            gutter,
            text_width,
            hidden_tracks,
        })
    }

    /// The earlier text's steps that are gone, and that stood just before this one.
    fn removed_before(&self, step: usize) -> Vec<&str> {
        let Some(earlier) = self.compared else { return Vec::new() };
        let end = if step == self.count { Some(earlier.steps.len()) } else { self.origins[step] };
        let gone = (0..end.unwrap_or(0).min(earlier.steps.len()))
            .rev()
            .take_while(|&old| !self.origins.contains(&Some(old)));
        gone.collect::<Vec<_>>().into_iter().rev().map(|old| earlier.steps[old].as_str()).collect()
    }
}

/// One step as rows of the screen.
#[derive(Default)]
struct Block {
    lines: Vec<Line<'static>>,
    /// The rows of the step itself, as opposed to removed ones beside it.
    own: std::ops::Range<usize>,
    /// Row and column.
    cursor: Option<(usize, usize)>,
}

impl Canvas<'_> {
    pub(super) fn steps(&mut self, mut area: Rect, screen: &ChainScreen, sheet: &Sheet<'_>) {
        let mut header = take_top(&mut area, 1);
        self.rule(header);
        let hidden = if sheet.hidden_tracks > 0 {
            format!("─ {} more tracks in a wider window ", sheet.hidden_tracks)
        } else {
            String::new()
        };
        self.line(take_left(&mut header, sheet.gutter + sheet.text_width + 1), self.span(Tone::Dim, hidden));
        for column in &sheet.columns {
            let tone = if column.name == "live" { Tone::Accent } else { Tone::Dim };
            let name = self.span(tone, format!(" {} ", short_name(&column.name, column.width)));
            let place = take_left(&mut header, column.width + 1);
            self.buffer.set_span(place.x, place.y, &name, place.width);
        }
        let height = usize::from(area.height);
        if sheet.count == 0 || height == 0 {
            return self.line(area, self.span(Tone::Dim, "This record has no steps."));
        }
        if screen.editor.as_ref().is_none_or(|editor| editor.part != Part::Problem) {
            self.viewport.text_width = sheet.text_width;
        }

        let selected = screen.step.min(sheet.count - 1);
        let chosen = self.block(sheet, screen, selected);
        let start =
            self.app.shell.viewport.scroll.get(&self.app.tab().stack.len()).map_or(0, |scroll| scroll.0);
        let (mut first, mut used) = (selected, chosen.lines.len());
        let after: usize = (selected + 1..sheet.count)
            .take(height)
            .map(|step| self.block(sheet, screen, step).lines.len() + 1)
            .scan(0, |sum, rows| Some(*sum).filter(|&sum| sum < height).map(|_| *sum += rows).map(|()| rows))
            .sum();
        // Earlier steps come into view as far as they were in it, or as far as later ones leave room.
        while let Some(above) = first
            .checked_sub(1)
            .map(|step| self.block(sheet, screen, step).lines.len() + 1)
            .filter(|above| used + above + if first > start { 0 } else { after } <= height)
        {
            (first, used) = (first - 1, used + above);
        }
        self.scroll().0 = first;
        let spare = used.saturating_sub(height);
        let skipped =
            chosen.cursor.map_or(screen.inner.min(spare), |(row, _)| (row + 1).saturating_sub(height));
        self.viewport.overflow = spare.saturating_sub(skipped);

        let whole = area;
        let mut last = first;
        for step in (first..sheet.count).take(height) {
            let block = self.block(sheet, screen, step);
            let is_chosen =
                step == selected && screen.editor.as_ref().is_none_or(|editor| editor.part != Part::Problem);
            for (row, line) in
                block.lines.into_iter().enumerate().skip(if step == first { skipped } else { 0 })
            {
                let place = take_top(&mut area, 1);
                if place.is_empty() {
                    self.line(Rect::new(whole.x, whole.bottom() - 1, 1, 1), self.span(Tone::Accent, "↓"));
                    break;
                }
                last = step;
                self.target(place, crate::tui::shell::Target::Row(step));
                let is_selected = is_chosen && block.own.contains(&row);
                // Under the text, whose shading it must not cover.
                if is_selected {
                    self.buffer.set_style(place, self.app.shell.theme.selection());
                }
                self.line(place, line);
                if is_selected {
                    self.line(
                        place,
                        self.span(
                            if screen.editor.is_some() { Tone::Warning } else { Tone::Accent },
                            if row == block.own.start { "▸" } else { "" },
                        ),
                    );
                }
                if let Some((_, column)) = block.cursor.filter(|cursor| cursor.0 == row) {
                    self.cursor = Some(Position::new(place.x + cells(sheet.gutter + column), place.y));
                }
            }
            take_top(&mut area, 1);
            if area.is_empty() {
                break;
            }
        }
        self.viewport.page_rows = last + 1 - first;
        self.scrollbar(whole, first, last + 1 - first, sheet.count);
    }

    fn block(&self, sheet: &Sheet<'_>, screen: &ChainScreen, step: usize) -> Block {
        let mut block = Block::default();
        let removed = |before: usize| -> Vec<Line<'static>> {
            let mut lines = Vec::new();
            for old in sheet.removed_before(before) {
                lines.extend(self.styled_lines(&self.readable(Some(old), ""), sheet.text_width));
            }
            for line in &mut lines {
                line.spans.insert(0, Span::raw(" ".repeat(sheet.gutter)));
            }
            lines
        };
        block.lines = removed(step);
        // Above the step, whose end may be out of sight.
        if screen.queue.is_none() {
            block.lines.extend(self.pin(sheet, step));
        }

        let editor = screen.editor.as_ref().filter(|editor| editor.part == Part::Step(step));
        let old = sheet.compared.map(|earlier| {
            sheet.origins[step].and_then(|origin| earlier.steps.get(origin)).map_or("", String::as_str)
        });
        let mut shown = match (editor, sheet.text.steps.get(step)) {
            (Some(editor), _) => Marked::plain(editor.text()),
            (None, Some(text)) => match sheet.explained {
                Some(explained) => self.shaded(explained, step + 1, text),
                None => self.readable(old, text),
            },
            (None, None) => Marked::plain("(no text)"),
        };
        if let (Some(text), Some(blame)) = (sheet.text.steps.get(step), sheet.blame.get(step)) {
            self.mark_blame(&mut shown, text, blame);
        }
        let rows = wrap(&shown.text, sheet.text_width);
        let scores: Vec<Vec<Vec<Span<'static>>>> =
            sheet.columns.iter().map(|column| self.score(sheet, column, step)).collect();
        let label = match sheet.labels.get(step).copied().flatten() {
            Some(true) => self.span(Tone::Good, "✓ "),
            Some(false) => self.span(Tone::Bad, "✗ ").patch_style(Style::new().bold()),
            None => self.span(Tone::Dim, "· "),
        };
        let view = self.app.tab().view();
        let is_chosen = view.steps.is_some()
            && screen.queue.is_none()
            && step < sheet.untouched
            && view.has_step(screen.chain, step);
        let number = format!("{}{}", if is_chosen { "/" } else { "" }, step + 1);
        let number = self.span(
            if is_chosen { Tone::Accent } else { Tone::Dim },
            format!("{number:>0$} ", sheet.gutter - 3),
        );
        let start = block.lines.len();
        for row in 0..scores.iter().map(Vec::len).chain([rows.len()]).max().unwrap_or(1) {
            let mut spans = match row {
                0 => vec![number.clone(), label.clone()],
                _ => vec![Span::raw(" ".repeat(sheet.gutter))],
            };
            spans.extend(rows.get(row).map(|row| self.styled_row(row, &shown)).unwrap_or_default());
            let mut edge = sheet.gutter + sheet.text_width + 2;
            for (column, score) in sheet.columns.iter().zip(&scores) {
                if let Some(score) = score.get(row) {
                    spans.push(Span::raw(
                        " ".repeat(edge.saturating_sub(spans.iter().map(Span::width).sum())),
                    ));
                    spans.extend(score.iter().cloned());
                }
                edge += column.width + 1;
            }
            block.lines.push(spans.into());
        }
        block.own = start..block.lines.len();
        block.cursor = editor
            .map(|editor| (row_of(&rows, editor.offset()), editor.offset()))
            .map(|(row, offset)| (start + row, rows[row].column_of(offset)));
        block.lines.extend(if step + 1 == sheet.count { removed(sheet.count) } else { Vec::new() });
        block
    }

    /// What is expected of the step, and whether the live model meets that.
    fn pin(&self, sheet: &Sheet<'_>, step: usize) -> Option<Line<'static>> {
        let must_be_accepted = self.app.tab().pins.expected(sheet.text, step)?;
        let expected = if must_be_accepted { "accepted" } else { "rejected" };
        let mut spans = vec![
            Span::raw(" ".repeat(sheet.gutter)),
            self.span(Tone::Accent, format!("* must be {expected}")).patch_style(Style::new().bold()),
        ];
        if let Some(live) = sheet.columns.last()
            && let Some(Some(Ok(score))) = live.after.get(step)
        {
            let passes = (*score >= live.cut) == must_be_accepted;
            spans.push(if passes {
                self.span(Tone::Good, "  live: passes")
            } else {
                self.span(Tone::Bad, "  live: fails")
            });
        }
        Some(spans.into())
    }

    /// One or two rows: the score, or why there is none, and how it has changed.
    fn score(&self, sheet: &Sheet<'_>, column: &Column, step: usize) -> Vec<Vec<Span<'static>>> {
        let words = |text: &str| {
            wrap(text, column.width)
                .iter()
                .map(|row| vec![self.span(Tone::Dim, row.text().trim_end())])
                .collect()
        };
        if column.is_stale && step >= sheet.untouched {
            let was = sheet.origins[step].and_then(|origin| *column.after.get(origin)?).and_then(Result::ok);
            return words(&was.map(|was| format!("was {was:.2}")).unwrap_or_default());
        }
        let after = match column.after.get(step).copied().unwrap_or(Some(Err(Missing::NotRecorded))) {
            None => return words(column.waiting),
            Some(Err(missing)) => return words(missing.reason()),
            Some(Ok(after)) => after,
        };
        let tone = if after >= column.cut { Tone::Accent } else { Tone::Warning };
        let before = column
            .before
            .as_ref()
            .zip(sheet.origins[step])
            .and_then(|(before, origin)| *before.get(origin)?)
            .and_then(Result::ok);
        match before.filter(|before| (after - before).abs() >= 0.005) {
            None => vec![vec![
                self.span(tone, bars::bar(after, if column.width > 10 { 6 } else { 3 })),
                self.span(Tone::Plain, format!(" {after:.2}")),
            ]],
            Some(before) => {
                let (arrow, tone) = if after > before { ("▲", Tone::Good) } else { ("▼", Tone::Bad) };
                let mut first = vec![
                    self.span(Tone::Dim, format!("{before:.2}→")),
                    self.span(Tone::Strong, format!("{after:.2}")),
                ];
                let change = self.span(
                    tone,
                    pad(&format!("{arrow} {}", signed(after - before, 2).trim_start_matches(['+', '-'])), 6),
                );
                if column.width < 18 {
                    return vec![first, vec![change]];
                }
                first.extend([Span::raw("  "), change]);
                vec![first]
            }
        }
    }
}
