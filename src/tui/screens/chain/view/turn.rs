//! What is around an agent's step, and within a reasoning model's: who spoke, the thought, and what came back.

use prmscope_core::chain::Observation;
use prmscope_core::text::numbers::{count, counted};
use prmscope_core::text::{diff, raw_preview};
use prmscope_report::page::Tone;
use prmscope_report::turns::{self, THOUGHT_TAGS};
use prmscope_workflow::explain::{Place, Within};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::sheet::Sheet;
use crate::screens::chain::ChainScreen;
use crate::screens::chain::changes::Layout;
use crate::screens::chain::draft::Part;
use crate::screens::chain::reading::matches_in;
use crate::theme::Change;
use crate::view::Canvas;
use crate::view::marked::Marked;

/// Of the marks before a thought's or a result's rows.
pub const MARGIN: usize = 2;
/// Of what the user said, while it is folded.
const SAID_ROWS: usize = 3;
/// Of an edited result's changes, while it is folded.
const CHANGED_ROWS: usize = 6;

/// Some rows of a step, and the row and column of the cursor if it is in them.
#[derive(Default)]
pub struct Rows {
    pub lines: Vec<Line<'static>>,
    pub cursor: Option<(usize, usize)>,
}

impl Rows {
    pub fn append(&mut self, more: Self) {
        self.cursor = self.cursor.or(more.cursor.map(|(row, column)| (row + self.lines.len(), column)));
        self.lines.extend(more.lines);
    }

    fn behind(mut self, mark: &Span<'static>) -> Self {
        for line in &mut self.lines {
            line.spans.insert(0, mark.clone());
        }
        self.cursor = self.cursor.map(|(row, column)| (row, column + mark.width()));
        self
    }
}

impl From<Vec<Line<'static>>> for Rows {
    fn from(lines: Vec<Line<'static>>) -> Self {
        Self { lines, cursor: None }
    }
}

impl Canvas<'_> {
    /// `None` for a chain that is no agent's.
    pub fn speaker(&self, sheet: &Sheet<'_>, step: usize) -> Option<Line<'static>> {
        let trajectory = sheet.text.trajectory;
        (!trajectory.is_empty()).then(|| self.span(Tone::Strong, trajectory.turn(step).speaker_name()).into())
    }

    /// A step that no edit has changed, with its thought behind a bar.
    pub fn thought_and_answer(&self, sheet: &Sheet<'_>, step: usize) -> Vec<Line<'static>> {
        let (text, thought, width) =
            (&sheet.text.steps[step], sheet.thoughts[step].clone(), sheet.text_width);
        let rows = |part: &str, width: usize| {
            let shown = self.with_blame(sheet, step, self.readable(part));
            self.styled_lines(&self.with_matches(sheet, self.rendered(&shown)), width)
        };
        if thought.is_empty() || self.app.shell.shows_raw {
            return rows(text, width);
        }
        let (before, after) = (text[..thought.start].trim(), text[thought.end..].trim());
        let (ends, inside) = (text.contains(THOUGHT_TAGS[1]), turns::without_tags(&text[thought]));
        let goes_on = step > 0
            && sheet.thoughts[step - 1].end == sheet.text.steps[step - 1].len()
            && !text.contains(THOUGHT_TAGS[0]);
        let mut within = Vec::from_iter((!goes_on).then(|| self.span(Tone::Dim, "thought").into()));
        within.extend(rows(inside, width.saturating_sub(MARGIN)));
        let mut lines = if before.is_empty() { Vec::new() } else { rows(before, width) };
        lines.extend(Rows::from(within).behind(&self.span(Tone::Dim, "┊ ")).lines);
        if !after.is_empty() {
            lines.push(self.span(Tone::Dim, "answer").into());
            lines.extend(rows(after, width));
        } else if ends {
            lines.push(self.span(Tone::Dim, "┊ end of the thought").into());
        }
        lines
    }

    /// In the place of other marks, where the text has what the user looks for.
    fn with_matches(&self, sheet: &Sheet<'_>, mut shown: Marked) -> Marked {
        let found = matches_in(&shown.text, &sheet.sought);
        if !found.is_empty() {
            shown.marks = found.into_iter().map(|range| (range, self.app.shell.theme.phrase())).collect();
        }
        shown
    }

    pub fn what_came_back(&self, sheet: &Sheet<'_>, screen: &ChainScreen, step: usize) -> Rows {
        let (mut rows, width) = (Rows::default(), sheet.text_width.saturating_sub(MARGIN));
        let is_open = screen.reading.opened.contains(&step);
        for (number, observation) in sheet.text.trajectory.turn(step).observations.iter().enumerate() {
            let mut heading = self.observation_heading(sheet, observation, is_open);
            let editor =
                screen.editor.as_ref().filter(|editor| editor.part == Part::Observation(step, number));
            let earlier =
                sheet.earlier_observation(step, number).filter(|earlier| *earlier != observation.text);
            let body = match (editor, earlier.filter(|_| sheet.layout != Layout::ResultOnly)) {
                (Some(editor), _) => {
                    self.typed(editor, Marked::plain(editor.text()), sheet.text_width.saturating_sub(MARGIN))
                }
                (None, _) if is_open => self.opened(sheet, (step, number), &observation.text).into(),
                (None, Some(earlier)) => {
                    heading.push_span(self.span(Tone::Warning, " edited"));
                    self.changed_lines(earlier, &observation.text, width).into()
                }
                (None, None) if observation.is_result() => {
                    self.fold_into(&mut heading, &observation.text, sheet.text_width);
                    Rows::default()
                }
                (None, None) => self.start_of(&observation.text, width).into(),
            };
            rows.lines.push(heading);
            rows.append(body.behind(&Span::raw(" ".repeat(MARGIN))));
        }
        rows
    }

    fn observation_heading(
        &self,
        sheet: &Sheet<'_>,
        observation: &Observation,
        is_open: bool,
    ) -> Line<'static> {
        let mut line = match &observation.name {
            _ if !observation.is_result() => Line::from(self.span(Tone::Strong, observation.source())),
            name => {
                let (mark, name) = (if is_open { "▾" } else { "▹" }, name.as_deref().unwrap_or("result"));
                Line::from(self.span(Tone::Accent, format!("{mark} {name}")))
            }
        };
        if observation.is_stale {
            line.extend([" ".into(), Span::styled(" stale ", self.app.shell.theme.badge(Tone::Warning))]);
        }
        // Where the steps' labels are hidden, so are these.
        match observation.label.filter(|_| !sheet.labels.is_empty()) {
            Some(true) => line.push_span(self.span(Tone::Good, " ✓ labelled correct")),
            Some(false) => line.push_span(self.span(Tone::Bad, " ✗ labelled wrong")),
            None => {}
        }
        line
    }

    /// A result's start, and its size if that is not all of it.
    fn fold_into(&self, heading: &mut Line<'static>, text: &str, width: usize) {
        let room = width.saturating_sub(heading.width() + 2);
        let start = match raw_preview(text, room) {
            whole if whole.is_empty() && text.trim().is_empty() => "(nothing)".to_owned(),
            whole if !whole.ends_with('…') => whole,
            _ => {
                let size = format!(" {} chars", count(text.chars().count()));
                raw_preview(text, room.saturating_sub(size.len())) + &size
            }
        };
        heading.push_span(self.span(Tone::Dim, format!("  {start}")));
    }

    fn start_of(&self, said: &str, width: usize) -> Vec<Line<'static>> {
        let start = &said[..said.floor_char_boundary(4 * width * (SAID_ROWS + 1))];
        let mut lines = self.wrapped(Tone::Plain, start.trim(), width);
        if lines.len() > SAID_ROWS + 1 || start.len() < said.len() {
            lines.truncate(SAID_ROWS);
            lines.push(
                self.span(Tone::Dim, format!("… {} in all", counted(said.chars().count(), "char"))).into(),
            );
        }
        lines
    }

    /// An explanation shades the text as the model read it.
    fn opened(&self, sheet: &Sheet<'_>, (step, number): (usize, usize), text: &str) -> Vec<Line<'static>> {
        let shown = match sheet.explained {
            Some(explained) => {
                self.shaded(explained, Place { part: step + 1, within: Within::Observation(number) }, text)
            }
            None if self.app.shell.shows_raw => self.with_matches(sheet, Marked::plain(text)),
            None => self.with_matches(sheet, Marked::plain(turns::laid_out(text))),
        };
        self.styled_lines(&shown, sheet.text_width.saturating_sub(MARGIN))
    }

    /// Only the lines that differ, of a text that may have thousands.
    fn changed_lines(&self, old: &str, new: &str, width: usize) -> Vec<Line<'static>> {
        let (mut shown_old, mut shown_new) = (turns::laid_out(old), turns::laid_out(new));
        let is_json = |shown: &str, text: &str| shown != text;
        if is_json(&shown_old, old) != is_json(&shown_new, new) || shown_old == shown_new {
            (shown_old, shown_new) = (old.into(), new.into());
        }
        let [old, new] = [&shown_old, &shown_new].map(|text| Vec::from_iter(text.split('\n')));
        let same = old.iter().zip(&new).take_while(|(was, now)| was == now).count();
        let tail = old[same..]
            .iter()
            .rev()
            .zip(new[same..].iter().rev())
            .take_while(|(was, now)| was == now)
            .count();
        let [old, new] = [old, new].map(|lines| lines[same..lines.len() - tail].join("\n"));
        let mut passage = self.changed(
            diff::words(old.trim_start(), new.trim_start()),
            Change::Added,
            Layout::Inline,
            width,
        );
        passage.lines.drain(..passage.first_change.saturating_sub(1));
        if passage.lines.len() > CHANGED_ROWS {
            passage.lines.truncate(CHANGED_ROWS);
            passage.lines.push(Span::styled("…", Style::new()).into());
        }
        passage.lines
    }

    /// A step in one row: who spoke if that tells them apart, and the start of what is not thought.
    pub fn in_outline(&self, sheet: &Sheet<'_>, step: usize) -> Line<'static> {
        let Some(text) = sheet.text.steps.get(step) else { return "(no text)".into() };
        let (thought, mut line) = (&sheet.thoughts[step], Line::default());
        if let Some(speaker) = &sheet.text.trajectory.turn(step).speaker {
            line.push_span(self.span(Tone::Strong, format!("{speaker}: ")));
        }
        let text = match text[thought.end..].trim() {
            "" if !thought.is_empty() => {
                line.push_span(self.span(Tone::Dim, "┊ "));
                turns::without_tags(text)
            }
            answer => answer,
        };
        let room = sheet.text_width.saturating_sub(line.width());
        line.extend(
            self.styled_lines(&self.step_excerpt(text, None, room, Style::new()), room).swap_remove(0).spans,
        );
        line
    }
}
