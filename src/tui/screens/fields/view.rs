//! The parts of a chain with their fields on the left, and the chain that they give on the right.

use prmscope_core::chain::{Chain, escaped};
use prmscope_core::text::numbers::counted;
use prmscope_core::text::{one_line, pad, short_name};
use prmscope_report::page::Tone;
use prmscope_report::pages::facts_of_chain;
use prmscope_workflow::jobs::origin::PREVIEWED_CHAINS;
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::jobs::Slot;
use crate::screens::fields::{FieldRow, FieldsScreen};
use crate::view::{Canvas, scrolled, take_bottom, take_left, take_top};

const NAME_WIDTH: usize = 12;
/// The most that a reading on offer takes, with its title.
const READING_ROWS: usize = 6;

impl Canvas<'_> {
    pub fn fields(&mut self, mut area: Rect, screen: &FieldsScreen) {
        if !screen.readings.is_empty() {
            return self.readings(area, screen);
        }
        let (tab, rows) = (self.app.tab(), screen.rows());
        let is_reading = self.app.shell.jobs.is_running(Slot::Screen(tab.id, tab.stack.len()));
        self.rule(take_top(&mut area, 1));
        if area.height >= 10 {
            self.explain_row(take_bottom(&mut area, 3), screen, rows[screen.selected]);
        }
        let width = usize::from(area.width);
        let mut left = take_left(&mut area, (width * 2 / 5).min(48) - 1);
        let mut divider = take_left(&mut area, 4);
        while divider.height > 0 {
            self.line(take_top(&mut divider, 1), self.span(Tone::Dim, "  │"));
        }

        let titles = format!("  {}read from", pad("part", NAME_WIDTH));
        self.line(take_top(&mut left, 1), self.span(Tone::Dim, titles));
        let visible = usize::from(left.height);
        let first = scrolled(self.scroll().0, screen.selected, visible, rows.len());
        (self.scroll().0, self.viewport.page_rows) = (first, visible);
        self.scrollbar(left, first, visible, rows.len());
        for (index, (row, _)) in rows.iter().enumerate().skip(first).take(visible) {
            let place = self.selectable(take_top(&mut left, 1), index, index == screen.selected);
            let (tone, value) = value_of(screen, *row);
            let value = short_name(&value, usize::from(place.width).saturating_sub(NAME_WIDTH));
            self.line(
                place,
                vec![self.span(Tone::Plain, pad(row.name(), NAME_WIDTH)), self.span(tone, value)],
            );
        }
        self.outcome(area, screen, is_reading);
    }

    /// The readings on offer with their counts on the left, and a chain of the selected one on the right.
    fn readings(&mut self, mut area: Rect, screen: &FieldsScreen) {
        let width = usize::from(area.width);
        if let Err(cause) = &screen.preview {
            let (first, rest) = cause.split_at(cause.ceil_char_boundary(1));
            let mut lines = self.wrapped(Tone::Warning, &format!("{}{rest}.", first.to_uppercase()), width);
            lines.truncate(3);
            self.lines(take_top(&mut area, lines.len() + 1), lines);
        }
        let mut left = take_left(&mut area, (width * 2 / 5).min(56));
        let mut divider = take_left(&mut area, 3);
        while divider.height > 0 {
            self.line(take_top(&mut divider, 1), self.span(Tone::Dim, " │"));
        }
        let (rows, visible) = (screen.readings.len() + 1, (usize::from(left.height) / READING_ROWS).max(1));
        let first = scrolled(self.scroll().0, screen.selected, visible, rows);
        (self.scroll().0, self.viewport.page_rows) = (first, visible);
        for index in first..rows {
            let title = self.selectable(take_top(&mut left, 1), index, index == screen.selected);
            let Some(reading) = screen.readings.get(index) else {
                self.line(title, self.span(Tone::Plain, "Choose the fields myself…"));
                break;
            };
            self.line(title, self.span(Tone::Strong, format!("Reading {} of {}", index + 1, rows - 1)));
            let mut lines = self.wrapped(Tone::Plain, &reading.summary, usize::from(title.width));
            lines.truncate(READING_ROWS - 1);
            let mut place = take_top(&mut left, (lines.len() + 1).min(READING_ROWS - 1));
            take_left(&mut place, 2);
            self.lines(place, lines);
        }
        if let Some(reading) = screen.readings.get(screen.selected) {
            let flags = self.wrapped(Tone::Accent, &reading.added.flags().join(" "), usize::from(area.width));
            self.lines(take_top(&mut area, flags.len().min(2)), flags);
            self.small_chain(area, &reading.chain);
        }
    }

    /// What the row is for, and what its field holds.
    fn explain_row(&mut self, mut area: Rect, screen: &FieldsScreen, (row, purpose): (FieldRow, &str)) {
        self.rule(take_top(&mut area, 1));
        let (tone, value) = value_of(screen, row);
        let who = if tone == Tone::Accent { "your choice" } else { "" };
        self.both_ends(
            take_top(&mut area, 1),
            self.span(Tone::Strong, purpose),
            self.span(Tone::Accent, who),
        );
        let line = match screen.fields().iter().find(|field| field.path == value) {
            Some(field) => vec![
                self.span(tone, &field.path),
                self.span(Tone::Dim, format!("  {}  ", field.shape)),
                self.span(Tone::Plain, one_line(&field.example, area.width.into())),
            ],
            None if row == FieldRow::Jq => vec![self.span(tone, &value)],
            None => vec![self.span(Tone::Dim, "← and → try each in turn.")],
        };
        self.line(area, line);
    }

    fn outcome(&mut self, mut area: Rect, screen: &FieldsScreen, is_reading: bool) {
        let width = usize::from(area.width);
        // What is shown must never pass for the outcome of a later choice.
        let state =
            |text: String| if is_reading { Tone::Warning.of("reading…") } else { Tone::Dim.of(text) };
        let preview = match &screen.preview {
            Ok(preview) => preview,
            Err(cause) => {
                let (top, state) = (take_top(&mut area, 1), state(String::new()));
                self.both_ends(top, self.span(Tone::Bad, "No chain"), self.span(state.tone, state.text));
                return self.lines(area, self.wrapped(Tone::Plain, cause, width));
            }
        };
        let mut size = counted(preview.chains, "chain");
        if preview.chains == PREVIEWED_CHAINS {
            size += " or more";
        }
        if preview.skipped > 0 {
            size += &format!(", {} skipped", preview.skipped);
        }
        let (state, id) = (state(size), preview.first.as_ref().map_or("", |chain| &chain.id));
        let title = vec![self.span(Tone::Strong, "First chain "), self.span(Tone::Dim, id)];

        let mut warnings = Vec::new();
        for doubt in &preview.reading.doubts {
            warnings.extend(self.wrapped(Tone::Warning, &format!("Doubt: {doubt}"), width));
        }
        if !preview.reading.unread.is_empty() {
            let unread = format!("Not read: {}", preview.reading.unread.join(", "));
            warnings.extend(self.wrapped(Tone::Warning, &unread, width));
        }
        let rows = warnings.len().min(usize::from(area.height) / 2);
        self.lines(take_top(&mut area, rows), warnings);
        take_top(&mut area, rows.min(1));
        self.both_ends(take_top(&mut area, 1), title, self.span(state.tone, state.text));
        if let Some(chain) = &preview.first {
            self.small_chain(area, chain);
        }
    }

    /// Each step gets an equal share of the rows.
    fn small_chain(&mut self, mut area: Rect, chain: &Chain) {
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let mut lines = match chain.problem.as_str() {
            "" => vec![self.span(Tone::Dim, "(no problem text)").into()],
            problem => self.excerpt(Tone::Plain, problem, width, (height / 6).max(2)),
        };
        lines.extend(self.excerpt(Tone::Dim, &facts_of_chain(chain).join(" · "), width, 2));
        let of_steps = chain.tracks.iter().filter(|track| !track.is_of_whole_chain);
        let tracks: Vec<_> = of_steps.take((width / 22).clamp(1, 3)).collect();
        let column = if width >= 70 { 16 } else { 12 };
        let text_width = width.saturating_sub(5 + column * tracks.len());
        let mut header = vec![self.span(Tone::Dim, "─".repeat(5 + text_width))];
        for track in &tracks {
            header.push(
                self.span(Tone::Dim, pad(&format!(" {}", short_name(&track.scorer, column - 1)), column)),
            );
        }
        lines.push(header.into());
        self.lines(take_top(&mut area, lines.len()), lines);

        let (count, room) = (chain.step_count(), usize::from(area.height));
        let shown = if count > room { room.saturating_sub(1) } else { count };
        for step in 0..shown {
            let label = match chain.label(step) {
                Some(true) => self.span(Tone::Good, "✓ "),
                Some(false) => self.span(Tone::Bad, "✗ "),
                None => self.span(Tone::Dim, "· "),
            };
            let text = chain.steps.get(step).map_or("(no text)", String::as_str);
            let text = self.excerpt(Tone::Plain, text, text_width, (room / count).max(1));
            let mut place = take_top(&mut area, text.len().max(1));
            self.line(
                take_left(&mut place, 5),
                vec![self.span(Tone::Dim, format!("{:>2} ", step + 1)), label],
            );
            self.lines(take_left(&mut place, text_width), text);
            for track in &tracks {
                let score = match chain.score(&track.scorer, step) {
                    Ok(score) => self.span(Tone::Accent, format!(" {score:.2}")),
                    Err(missing) => self.span(Tone::Dim, format!(" {}", missing.reason())),
                };
                self.line(take_left(&mut place, column), score);
            }
        }
        if shown < count {
            self.line(area, self.span(Tone::Dim, format!("   … {}", counted(count - shown, "more step"))));
        }
    }

    /// The start of a text, in up to `rows` lines.
    fn excerpt(&self, tone: Tone, text: &str, width: usize, rows: usize) -> Vec<Line<'static>> {
        if text.is_empty() || width < 2 {
            return Vec::new();
        }
        let mut lines = self.wrapped(tone, &self.preview(text, width * (rows + 1)), width - 1);
        if lines.len() > rows {
            lines.truncate(rows);
            lines[rows - 1].push_span(self.span(Tone::Dim, "…"));
        }
        lines
    }
}

/// The user's own choice stands out from what the reader found.
fn value_of(screen: &FieldsScreen, row: FieldRow) -> (Tone, String) {
    let choice = &screen.choice;
    let chosen = match row {
        FieldRow::Part(role) => {
            let (chosen, read) = (screen.chosen_fields(role), screen.read_fields(role));
            return match (chosen.is_empty(), read.is_empty()) {
                (false, _) => (Tone::Accent, chosen.join(", ")),
                (true, false) => (Tone::Plain, read.join(", ")),
                (true, true) => (Tone::Dim, "–".to_owned()),
            };
        }
        FieldRow::LabelBase => choice.label_base.map(|base| base.to_string()),
        FieldRow::Logits => choice.logits.then(|| "yes".to_owned()),
        FieldRow::Encoding => {
            return choice
                .encoding
                .clone()
                .map_or((Tone::Dim, "utf-8".to_owned()), |name| (Tone::Accent, name));
        }
        FieldRow::Jq => {
            let shown = |filter: &str| (Tone::Accent, one_line(filter, filter.len()));
            return choice.jq.as_deref().map_or((Tone::Dim, "none".to_owned()), shown);
        }
        FieldRow::Separator => choice.step_separator.as_deref().map(|it| format!("\"{}\"", escaped(it))),
    };
    chosen.map_or((Tone::Dim, "automatic".to_owned()), |chosen| (Tone::Accent, chosen))
}
