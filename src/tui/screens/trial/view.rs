//! The problem, its steps with the model's word and the verifier's beside each, and what neither can see.

use prmscope_core::chain::{ChainText, Score};
use prmscope_core::scorer::Blame;
use prmscope_core::text::numbers::{self, counted};
use prmscope_core::text::wrap::{row_of, wrap};
use prmscope_core::text::{one_line, pad};
use prmscope_model::presets::Preset;
use prmscope_report::page::{Cell, Tone};
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::{TryScreen, is_blank, part_in, typed_text};
use crate::keys::{ChainAction, GlobalAction, Move};
use crate::live::ModelState;
use crate::screens::chain::arithmetic::Arithmetic;
use crate::screens::chain::view::blame::blamed;
use crate::shell::Target;
use crate::view::marked::Marked;
use crate::view::pane::{Focus, framed_height, inner_width, lower_edge, with_marker_column};
use crate::view::{Canvas, cells, short_name, take_bottom, take_left, take_top};

const NUMBER_WIDTH: usize = 4;
const BAR: usize = 5;
const SCORE_WIDTH: usize = BAR + 7;
const VERDICT_WIDTH: usize = 11;
/// With less for the text, the verifier's word goes under it.
const NARROWEST_TEXT: usize = 24;
const WIDEST_TEXT: usize = 110;
const LONGEST_CALCULATION: usize = 30;
/// The steps keep this many rows before anything is said of the model.
const LEAST_FOR_STEPS: usize = framed_height(4);

/// What is known of one step.
struct Judged {
    score: Option<Score>,
    arithmetic: Arithmetic,
    blame: Vec<Blame>,
}

impl Judged {
    fn is_accepted(&self, cut: f64) -> Option<bool> {
        Some(self.score?.ok()? >= cut)
    }

    fn is_wrong_yet_accepted(&self, cut: f64) -> bool {
        self.arithmetic.fails() && self.is_accepted(cut) == Some(true)
    }
}

/// Rows of text, and the row and column of the cursor if it is in them.
struct Rows {
    lines: Vec<Line<'static>>,
    cursor: Option<(usize, usize)>,
}

impl Canvas<'_> {
    pub fn trial(&mut self, mut area: Rect, screen: &TryScreen) {
        let text = typed_text(&self.app.shell.typed);
        let known = self.app.shell.live.of(text).into_iter().zip(text.steps).zip(blamed(self.app, text));
        let steps: Vec<Judged> = known
            .map(|((score, step), blame)| Judged { score, arithmetic: Arithmetic::of(step), blame })
            .collect();
        self.lead_in(&mut area, self.trial_lead(screen, &steps), 1);
        self.typed_problem(&mut area, screen);
        self.limits(&mut area);
        self.typed_steps(area, screen, &steps);
    }

    fn live_cut(&self) -> f64 {
        self.app.shell.live.cut(&self.app.tab().view().grading)
    }

    fn trial_lead(&self, screen: &TryScreen, steps: &[Judged]) -> Cell {
        let (shell, cut) = (self.app.shell, self.live_cut());
        let name = short_name(&shell.live.name(), 24);
        if steps.is_empty() {
            return Tone::Plain.of(match screen.row {
                0 if screen.editor.is_none() => {
                    format!(
                        "Press {} and type a problem, or paste one with its solution.",
                        shell.keys.shown(Move::Open)
                    )
                }
                0 => "Type a problem and press Enter, or paste one with its solution.".to_owned(),
                _ => format!("Now type a step, and {name} scores it as you go. Or paste a solution."),
            });
        }
        if let Some(step) = steps.iter().rposition(|step| step.is_wrong_yet_accepted(cut)) {
            return Tone::Bad
                .of(format!("{name} accepts step {}, which the verifier proves wrong.", step + 1));
        }
        let decisions: Option<Vec<bool>> = steps.iter().map(|step| step.is_accepted(cut)).collect();
        let is_unscored =
            shell.live.has_failed || steps.iter().any(|step| matches!(step.score, Some(Err(_))));
        match (&shell.live.model, decisions) {
            (_, Some(decisions)) => Tone::Plain.of(match decisions.iter().position(|accepted| !accepted) {
                Some(step) => {
                    format!("{name} rejects step {}, which scores below {}.", step + 1, numbers::cut(cut))
                }
                None if steps.len() == 1 => format!("{name} accepts the step."),
                None => format!("{name} accepts all {}.", counted(steps.len(), "step")),
            }),
            (ModelState::Failed | ModelState::Absent, _) => {
                let key = shell.keys.shown(GlobalAction::PickModel);
                Tone::Warning
                    .of(format!("{name} is not loaded, so only the verifier judges. {key} picks a model."))
            }
            (ModelState::Untried | ModelState::Loading, _) => {
                Tone::Plain.of(format!("{name} is still loading. Go on typing; the scores will follow."))
            }
            (ModelState::Ready(..), _) if is_unscored => Tone::Warning
                .of(format!("{name} could not score every step. It tries again when you change one.")),
            (ModelState::Ready(..), _) => Tone::Plain.of(format!("{name} is reading the steps…")),
        }
    }

    /// As typed while it is being typed in, and else made readable.
    fn rows_of(&self, screen: &TryScreen, row: usize, blame: &[Blame], width: usize) -> Rows {
        let text = self.app.shell.typed.now.part(part_in(row)).unwrap_or_default();
        let editor = screen.editor.as_ref().filter(|_| row == screen.row);
        let mut shown = if editor.is_some() { Marked::plain(text) } else { self.readable(text) };
        self.mark_blame(&mut shown, text, blame);
        let Some(editor) = editor else {
            return Rows { lines: self.styled_lines(&self.rendered(&shown), width), cursor: None };
        };
        let rows = wrap(&shown.text, width);
        let at = row_of(&rows, editor.offset());
        let lines = rows.iter().map(|row| self.styled_row(row, &shown).into()).collect();
        Rows { lines, cursor: Some((at, rows[at].column_of(editor.offset()))) }
    }

    fn focus_of(screen: &TryScreen, has_selection: bool) -> Focus {
        if has_selection && screen.editor.is_some() { Focus::Typing } else { Focus::when(has_selection) }
    }

    fn typed_problem(&mut self, area: &mut Rect, screen: &TryScreen) {
        let width = inner_width(area.width).saturating_sub(1).min(WIDEST_TEXT);
        let Rows { mut lines, cursor } = self.rows_of(screen, 0, &[], width);
        if is_blank(&self.app.shell.typed.now.problem) {
            lines = vec![self.span(Tone::Dim, "For example: What is 7 + 8?").into()];
        }
        let height = lines.len().min(usize::from(area.height) / if screen.row == 0 { 2 } else { 4 }).max(1);
        let pane = take_top(area, framed_height(height));
        let inner = self.pane(pane, "Your problem", Self::focus_of(screen, screen.row == 0));
        self.target(pane, Target::Row(0));
        let first = cursor.map_or(0, |(row, _)| (row + 1).saturating_sub(height));
        let hidden = lines.len() - height;
        self.lines(inner, lines.split_off(first));
        let remark = match cursor {
            Some((row, column)) => {
                self.viewport.text_width = width;
                self.place_cursor(inner, row - first, column);
                self.hint_of("Enter", "goes on to the steps")
            }
            None if hidden > 0 => vec![self.span(Tone::Dim, counted(hidden, "more line"))],
            None => Vec::new(),
        };
        self.on_edge(lower_edge(pane), Line::default(), remark);
    }

    fn hint_of(&self, key: &str, words: &str) -> Vec<Span<'static>> {
        vec![self.span(Tone::Accent, key), self.span(Tone::Dim, format!(" {words}"))]
    }

    fn place_cursor(&mut self, area: Rect, row: usize, column: usize) {
        let position = Position::new(area.x.saturating_add(cells(column)), area.y.saturating_add(cells(row)));
        if self.buffer.area.contains(position) && position.y < area.bottom() {
            self.cursor = Some(position);
        }
    }

    /// It takes its rows off the bottom of `area`.
    fn limits(&mut self, area: &mut Rect) {
        let preset = Preset::named(&self.app.shell.live.options.model);
        let of_model = preset.map_or("", |preset| preset.blind_spots);
        let text = format!("{of_model} The verifier checks only equations, in digits or in words.");
        let lines = self.wrapped(Tone::Dim, text.trim_start(), inner_width(area.width).min(WIDEST_TEXT));
        if usize::from(area.height) >= LEAST_FOR_STEPS + framed_height(lines.len()) {
            let inner =
                self.pane(take_bottom(area, framed_height(lines.len())), "What they cannot see", Focus::Off);
            self.lines(inner, lines);
        }
    }

    fn typed_steps(&mut self, pane: Rect, screen: &TryScreen, steps: &[Judged]) {
        let mut inner =
            with_marker_column(self.pane(pane, "Your steps", Self::focus_of(screen, screen.row > 0)));
        // The live model's cut need not be the header's.
        let cut = format!("accepted at {} or more", numbers::cut(self.live_cut()));
        self.beside_title(pane, " Your steps ", self.span(Tone::Dim, cut));
        let room = usize::from(inner.width).saturating_sub(NUMBER_WIDTH + SCORE_WIDTH + 2);
        let verdict_width = if room >= VERDICT_WIDTH + NARROWEST_TEXT { VERDICT_WIDTH } else { 0 };
        let (start, width) =
            (1 + NUMBER_WIDTH + SCORE_WIDTH + verdict_width, (room - verdict_width).min(WIDEST_TEXT));
        if inner.height > 2 {
            let name = pad(&short_name(&self.app.shell.live.name(), SCORE_WIDTH - 1), SCORE_WIDTH);
            let verifier = if verdict_width > 0 { "verifier" } else { "" };
            let heading = format!("{:1$}{name}{verifier}", "", 1 + NUMBER_WIDTH);
            self.line(take_top(&mut inner, 1), self.span(Tone::Dim, heading));
        }
        let count = self.app.shell.typed.now.steps.len();
        if count == 0 {
            take_left(&mut inner, start);
            return self.line(inner, self.span(Tone::Dim, "For example: 7 + 8 = ninety"));
        }

        let mut blocks: Vec<Rows> =
            (0..count).map(|step| self.typed_step(screen, step, steps.get(step), width)).collect();
        let (height, selected) = (usize::from(inner.height), screen.row.saturating_sub(1).min(count - 1));
        if blocks.iter().map(|block| block.lines.len() + 1).sum::<usize>() <= height + 1 {
            blocks[..count - 1].iter_mut().for_each(|block| block.lines.push(Line::default()));
        }
        let rows_before = |step: usize| blocks[..step].iter().map(|block| block.lines.len()).sum::<usize>();
        let (top, total) = (rows_before(selected), rows_before(count));
        let needed = match blocks[selected].cursor {
            Some((row, _)) if blocks[selected].lines.len() > height => top + row..top + row + 1,
            _ => top..rows_before(selected + 1),
        };
        let first = self.scroll().0.max(needed.end.saturating_sub(height)).min(needed.start);
        let first = first.min(total.saturating_sub(height));
        (self.scroll().0, self.viewport.page_rows) = (first, height / 2);
        self.pane_scrollbar(inner, first, height, total);

        let rows = blocks
            .iter()
            .enumerate()
            .flat_map(|(step, block)| (0..block.lines.len()).map(move |row| (step, row)));
        for (step, row) in rows.skip(first).take(height) {
            let (mut place, is_selected) = (take_top(&mut inner, 1), step + 1 == screen.row);
            self.target(place, Target::Row(step + 1));
            if is_selected && (row == 0 || blocks[step].lines[row].width() > 0) {
                self.buffer.set_style(place, self.app.shell.theme.selection());
            }
            let mut gutter = take_left(&mut place, start);
            if row == 0 {
                self.line(
                    take_left(&mut gutter, 1),
                    self.span(Tone::Accent, if is_selected { "▸" } else { "" }),
                );
                self.line(
                    take_left(&mut gutter, NUMBER_WIDTH),
                    self.span(Tone::Dim, format!("{:>2}", step + 1)),
                );
                if let Some(judged) = steps.get(step) {
                    self.line(take_left(&mut gutter, SCORE_WIDTH), self.models_word(judged));
                    self.line(gutter, self.verifiers_word(&judged.arithmetic));
                }
            }
            self.line(place, blocks[step].lines[row].clone());
            if let Some((_, column)) = blocks[step].cursor.filter(|cursor| cursor.0 == row) {
                self.viewport.text_width = width;
                self.place_cursor(place, 0, column);
            }
        }
        if screen.editor.is_some() && screen.row > 0 {
            self.on_edge(lower_edge(pane), Line::default(), self.hint_of("Enter", "next step"));
        }
    }

    /// Its text, and under it what is to be said of it.
    fn typed_step(&self, screen: &TryScreen, step: usize, judged: Option<&Judged>, width: usize) -> Rows {
        let mut rows = self.rows_of(screen, step + 1, judged.map_or(&[], |judged| &judged.blame), width);
        let Some(judged) = judged else { return rows };
        let text: ChainText<'_> = self.app.shell.typed.now.text().prefix(step + 1);
        let (mut notes, is_fooled) = (Vec::new(), judged.is_wrong_yet_accepted(self.live_cut()));
        if is_fooled {
            notes.push(vec![self.wrong_yet_accepted("")]);
        }
        if let Arithmetic::Fails { calculation, value } = &judged.arithmetic {
            notes.push(vec![
                self.span(Tone::Bad, format!("{} is {value}", one_line(calculation, LONGEST_CALCULATION))),
            ]);
        }
        if let Some(Err(missing)) = judged.score {
            notes.push(vec![self.span(Tone::Warning, missing.reason())]);
        }
        match self.pin_words(text, step, || judged.score) {
            Some(words) => notes.push(words),
            None if is_fooled => notes.extend(self.pin_hint(screen, step)),
            None => {}
        }
        let own = rows.lines.len();
        for note in notes {
            let length = note.iter().map(Span::width).sum::<usize>();
            match rows.lines[own..].last_mut().filter(|line| line.width() + 2 + length <= width) {
                Some(line) => line.spans.extend([vec!["  ".into()], note].concat()),
                None => rows.lines.push(note.into()),
            }
        }
        rows
    }

    /// Only where one key would pin this very step.
    fn pin_hint(&self, screen: &TryScreen, step: usize) -> Option<Vec<Span<'static>>> {
        let key = *self.app.shell.keys.keys(ChainAction::Pin).first()?;
        let is_pinned_by_it = match screen.editor {
            Some(_) => screen.row == step + 2 && screen.pins_above(key, self.app.shell),
            None => screen.row == step + 1,
        };
        (is_pinned_by_it && self.app.shell.dialog.is_none())
            .then(|| self.hint_of(&key.to_string(), "pins it"))
    }

    fn models_word(&self, judged: &Judged) -> Vec<Span<'static>> {
        let live = &self.app.shell.live;
        let word = match (judged.score, &live.model) {
            (Some(Ok(score)), _) => {
                return self.score_with_bar(score, Some(self.live_cut()), judged.arithmetic.fails(), BAR);
            }
            (None, ModelState::Ready(..)) if !live.has_failed => "scoring…",
            (None, ModelState::Untried | ModelState::Loading) => "loading…",
            (Some(Err(_)) | None, _) => "no score",
        };
        vec![self.span(Tone::Dim, word)]
    }

    fn verifiers_word(&self, arithmetic: &Arithmetic) -> Span<'static> {
        match arithmetic {
            Arithmetic::Absent => self.span(Tone::Dim, "no sum"),
            Arithmetic::Undecided => self.span(Tone::Dim, "undecided"),
            Arithmetic::Holds => self.span(Tone::Good, "✓ holds"),
            Arithmetic::Fails { .. } => self.span(Tone::Bad, "✗ wrong"),
        }
    }
}
