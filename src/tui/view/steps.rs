//! The steps of a chain, with the label and every track of scores beside each.

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::marked::Marked;
use super::sheet::{Column, Sheet};
use super::{Canvas, cells, short_name, take_left, take_top};
use crate::chain::Missing;
use crate::report::page::Tone;
use crate::text::numbers::signed;
use crate::text::wrap::{row_of, wrap};
use crate::text::{bars, pad};
use crate::tui::screens::chain::ChainScreen;
use crate::tui::screens::chain::draft::Part;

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
