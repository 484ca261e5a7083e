//! One chain: the problem, which stays in view, what is known of the chain, and its aggregates.

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::marked::Marked;
use super::sheet::{Column, Sheet};
use super::{Canvas, cells, short_name, take_bottom, take_top};
use crate::chain::{Aggregation, CRITIQUE, Score};
use crate::report::page::Tone;
use crate::text::numbers::{compact, counted};
use crate::text::pad;
use crate::text::wrap::{row_of, wrap};
use crate::tui::keys::{ChainAction, Move, VerdictAction};
use crate::tui::screens::chain::ChainScreen;
use crate::tui::screens::chain::draft::Part;

impl Canvas<'_> {
    pub(super) fn chain(&mut self, mut area: Rect, screen: &ChainScreen) {
        let Some(sheet) = Sheet::new(self.app, screen, area.width.into()) else { return };
        self.rule(take_top(&mut area, 1));
        self.problem(&mut area, screen, &sheet);
        if !screen.hides_facts() {
            let facts = self.about(screen);
            self.line(take_top(&mut area, usize::from(facts.width() > 0)), facts);
        }
        let width = usize::from(area.width);
        let mut summaries: Vec<Line<'_>> =
            sheet.of_whole_chain.iter().map(|&(name, score)| self.whole_score(name, score, width)).collect();
        summaries.extend(sheet.columns.iter().filter_map(|column| self.aggregates(column, width)));
        let rows = summaries.len().min(usize::from(area.height).saturating_sub(5));
        // The live model's line is the last, and the last to go.
        self.lines(take_bottom(&mut area, rows), summaries[summaries.len() - rows..].to_vec());
        let rule = take_bottom(&mut area, rows.min(1));
        self.rule(rule);
        if let (Some(step), Some(blame)) = (sheet.text.steps.get(screen.step), sheet.blame.get(screen.step)) {
            self.blame_legend(rule, step, blame);
        }
        if sheet.explained.is_some() {
            self.explanation(&mut area);
        } else {
            self.critique(&mut area, screen);
        }
        self.steps(area, screen, &sheet);
    }

    /// Its start, under the steps that it is about.
    fn critique(&mut self, area: &mut Rect, screen: &ChainScreen) {
        let tab = self.app.tab();
        let live = tab.texts().and_then(|(text, _)| self.app.shell.live.critique(text));
        let Some(critique) =
            live.or(tab.chain(screen.chain).critique()).filter(|text| !text.trim().is_empty())
        else {
            return;
        };
        if screen.is_blind() || area.height < 6 {
            return;
        }
        let text = self.readable(None, critique.trim()).text;
        let mut lines = self.wrapped(Tone::Plain, &text, usize::from(area.width).min(130));
        lines.retain(|line| line.width() > 0);
        let shown = lines.len().min(usize::from(area.height) / 4);
        let mut place = take_bottom(area, shown + 1);
        let header = take_top(&mut place, 1);
        let is_edited = live.is_none() && tab.draft().is_some_and(|draft| draft.is_changed());
        let title = if is_edited { "── critique of the original text " } else { "── critique " };
        let mut more = Vec::new();
        if shown < lines.len() {
            let text =
                format!(" {} ", more_lines(self.app.key_for(VerdictAction::Critique), lines.len() - shown));
            more = vec![self.span(Tone::Accent, text), self.span(Tone::Dim, "──")];
        }
        self.rule(header);
        self.both_ends(header, self.span(Tone::Dim, title), more);
        self.lines(place, lines);
    }

    fn scorer_name(&self, name: &str, width: usize) -> Span<'static> {
        let width = if width >= 110 { 34 } else { 10 };
        self.span(Tone::Dim, pad(&short_name(name, width), width))
    }

    fn whole_score(&self, name: &str, score: Score, width: usize) -> Line<'static> {
        let gap = if width >= 110 { "    " } else { "  " };
        let mut spans =
            vec![self.scorer_name(name, width), self.span(Tone::Dim, format!("{gap}whole chain "))];
        spans.push(match score {
            Ok(score) if self.app.tab().draft().is_some_and(|draft| draft.is_changed()) => {
                self.span(Tone::Dim, format!("was {score:.2} for the original text"))
            }
            Ok(score) => self.span(Tone::Strong, format!("{score:.2}")),
            Err(missing) => self.span(Tone::Dim, missing.reason()),
        });
        spans.into()
    }

    fn problem(&mut self, area: &mut Rect, screen: &ChainScreen, sheet: &Sheet<'_>) {
        let editor = screen.editor.as_ref().filter(|editor| editor.part == Part::Problem);
        let shown = match (editor, sheet.explained) {
            (Some(editor), _) => Marked::plain(editor.text()),
            (None, Some(explained)) => self.shaded(explained, 0, sheet.text.problem),
            (None, None) => self.readable(sheet.compared.map(|earlier| earlier.problem), sheet.text.problem),
        };
        if shown.text.is_empty() && editor.is_none() {
            return self.line(take_top(area, 1), self.span(Tone::Dim, "(no problem text)"));
        }
        let rows = wrap(&shown.text, usize::from(area.width) - 1);
        let most = if screen.problem_scroll.is_some() || editor.is_some() {
            area.height.saturating_sub(5)
        } else {
            (area.height / 4).max(2)
        };
        let height = rows.len().min(usize::from(most).max(2));
        let cursor = editor.map(|editor| (row_of(&rows, editor.offset()), editor.offset()));
        let hidden = rows.len() - height;
        let first = match cursor {
            Some((row, _)) => (row + 1).saturating_sub(height),
            None => screen.problem_scroll.unwrap_or(0).min(hidden),
        };
        let place = take_top(area, height);
        self.lines(
            place,
            rows[first..first + height].iter().map(|row| self.styled_row(row, &shown).into()).collect(),
        );
        if let Some((row, offset)) = cursor {
            self.buffer.set_style(place, self.app.shell.theme.selection());
            self.viewport.text_width = usize::from(area.width) - 1;
            self.cursor = Some(Position::new(
                place.x + cells(rows[row].column_of(offset)),
                place.y + cells(row - first),
            ));
        } else if hidden > 0 {
            let toggle = self.app.key_for(VerdictAction::ExpandProblem);
            let mut spans = Vec::new();
            if screen.problem_scroll.is_some() {
                (self.viewport.problem_overflow, self.viewport.problem_rows) = (hidden, height);
                let shown = format!("lines {}–{} of {}  ", first + 1, first + height, rows.len());
                spans.push(self.span(Tone::Accent, shown));
                if let Some(toggle) = toggle {
                    let arrows = [Move::Up, Move::Down].map(|movement| self.app.shell.keys.shown(movement));
                    spans.extend(self.hint(&arrows.join(" "), "scroll"));
                    spans.extend(self.hint(&toggle, "back to the steps"));
                }
            } else {
                spans.push(self.span(Tone::Accent, format!("… {}", more_lines(toggle, hidden))));
            }
            self.line(take_top(area, 1), spans);
        }
    }

    fn about(&self, screen: &ChainScreen) -> Line<'static> {
        let tab = self.app.tab();
        let chain = tab.chain(screen.chain);
        let mut facts = Vec::new();
        if let Some(draft) = tab.draft().filter(|draft| draft.is_changed()) {
            let state = if draft.is_unsaved() { "unsaved" } else { "written" };
            let mut text = format!("Your edit, {state}, meant to {}", draft.intent.name());
            if let Some(key) = self.app.key_for(ChainAction::ToggleIntent) {
                text += &format!(" (press {key} to change that)");
            }
            facts.push((Tone::Warning, text));
        } else {
            if let Some(edit) = &chain.edit {
                facts.push((Tone::Accent, format!("{} of {}", edit.kind, edit.parent)));
                facts.extend(
                    tab.run().is_unchanged(screen.chain).then(|| (Tone::Warning, "unchanged".to_owned())),
                );
                facts.extend(edit.intent.map(|intent| (Tone::Dim, format!("meant to {}", intent.name()))));
                facts.push((Tone::Dim, edit.check.name().to_owned()));
            }
            facts.extend(
                chain
                    .elite
                    .as_ref()
                    .map(|elite| (Tone::Plain, format!("objective {}", compact(elite.objective)))),
            );
            facts.extend(
                chain.correct.map(|right| {
                    (Tone::Dim, format!("final answer {}", if right { "right" } else { "wrong" }))
                }),
            );
            let shown = chain
                .fields
                .iter()
                .filter(|(key, _)| !key.starts_with(CRITIQUE))
                .filter(|(_, value)| !value.is_array() && !value.is_object() && !value.is_null())
                .take(8);
            facts.extend(shown.map(|(key, value)| {
                (
                    Tone::Dim,
                    format!(
                        "{key} {}",
                        crate::text::one_line(
                            &value.as_str().map_or_else(|| value.to_string(), str::to_owned),
                            40
                        )
                    ),
                )
            }));
        }
        let parts =
            facts.into_iter().flat_map(|(tone, text)| [self.span(Tone::Dim, " · "), self.span(tone, text)]);
        parts.skip(1).collect()
    }

    /// `None` for a live model that has nothing to say yet.
    fn aggregates(&self, column: &Column, width: usize) -> Option<Line<'static>> {
        let grading = &self.app.tab().view().grading;
        let is_roomy = width >= 110;
        let mut spans = vec![self.scorer_name(&column.name, width)];
        let complete = |scores: &[Option<Score>]| scores.iter().copied().collect::<Option<Vec<Score>>>();
        let (after, before) = (complete(&column.after), column.before.as_deref().map(complete));
        if column.is_stale {
            spans.push(self.span(Tone::Dim, "  recorded for the original text"));
            return Some(spans.into());
        }
        if after.is_none() && column.waiting.is_empty() {
            return None;
        }
        let figure = |scores: &Option<Vec<Score>>, how: Aggregation| {
            scores.as_ref().map_or("…".to_owned(), |scores| {
                how.of(scores).map_or("–".to_owned(), |score| format!("{score:.2}"))
            })
        };
        for how in Aggregation::ALL {
            let earlier = before.as_ref().map(|before| figure(before, how) + "→").unwrap_or_default();
            spans.push(self.span(
                Tone::Dim,
                format!("{}{} {earlier}", if is_roomy { "    " } else { "  " }, how.name()),
            ));
            spans.push(self.span(
                if how == grading.aggregation { Tone::Strong } else { Tone::Plain },
                figure(&after, how),
            ));
        }
        Some(spans.into())
    }
}

fn more_lines(key: Option<String>, lines: usize) -> String {
    let lines = counted(lines, "more line");
    key.map_or(lines.clone(), |key| format!("{key} shows {lines}"))
}
