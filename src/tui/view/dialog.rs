//! Pickers, prompts, questions and errors.

use prmscope_analysis::filter;
use prmscope_core::text::{clip, pad, visible};
use prmscope_report::page::Tone;
use ratatui::layout::{Constraint, Margin, Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::{Canvas, cells, scrolled, take_left, take_top};
use crate::dialog::{Dialog, Menu, MenuItem, Picker, Prompt};
use crate::keys::{Action, FieldAction, GlobalAction, Move};
use crate::shell::Target;

const MESSAGE_WIDTH: usize = 66;
const WIDEST_LIST: usize = 90;

impl Canvas<'_> {
    pub fn dialogs(&mut self, window: Rect, body: Rect) {
        let app = self.app;
        if app.shell.dialog.is_some() {
            self.viewport.targets.retain(|(_, target)| {
                let Target::Action(action) = target else { return false };
                matches!(
                    action,
                    Action::Moving(Move::Open | Move::Back)
                        | Action::Global(GlobalAction::Help | GlobalAction::Quit)
                )
            });
        }
        match &app.shell.dialog {
            // The footer stays in sight.
            Some(Dialog::Menu(menu)) => self.menu(Rect { height: window.height - 1, ..window }, menu),
            Some(Dialog::Picker(picker)) => self.picker(body, picker),
            Some(Dialog::Confirmation(ask)) => {
                let answers = ask
                    .answers
                    .iter()
                    .flat_map(|(letter, answer)| self.hint(&letter.to_string(), &answer.label));
                self.message(
                    window,
                    "",
                    Tone::Accent,
                    &ask.text,
                    answers.chain(self.hint(&app.shell.keys.shown(Move::Back), "cancel")).collect(),
                );
            }
            Some(Dialog::Prompt(prompt)) if prompt.shows_terms => self.filter_terms(body),
            Some(Dialog::Prompt(_)) | None => {}
        }
        if let Some(error) = &app.shell.error {
            self.message(
                window,
                "Error",
                Tone::Bad,
                error,
                self.span(Tone::Dim, "Any key closes this.").into(),
            );
        }
    }

    /// Returns the inside of a box of up to that size, in the middle of `within`.
    fn popup(&mut self, within: Rect, title: &str, tone: Tone, (width, height): (usize, usize)) -> Rect {
        let area =
            within.centered(Constraint::Length(cells(width + 4)), Constraint::Length(cells(height + 2)));
        Clear.render(area, self.buffer);
        let title =
            self.span(Tone::Strong, if title.is_empty() { String::new() } else { format!(" {title} ") });
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(self.app.shell.theme.style(tone))
            .title(title)
            .render(area, self.buffer);
        self.cursor = None;
        area.inner(Margin::new(2, 1))
    }

    fn message(&mut self, window: Rect, title: &str, tone: Tone, text: &str, keys: Line<'static>) {
        let mut lines = self.wrapped(Tone::Plain, text, MESSAGE_WIDTH.min(usize::from(window.width) - 6));
        lines.truncate(usize::from(window.height) - 4);
        lines.extend([Line::default(), keys]);
        let inside =
            self.popup(window, title, tone, (lines.iter().map(Line::width).max().unwrap_or(0), lines.len()));
        self.lines(inside, lines);
    }

    /// The prompt keeps the cursor, so that a term can be typed while it is read.
    fn filter_terms(&mut self, body: Rect) {
        let widest = filter::TERMS.iter().map(|(example, _)| example.width()).max().unwrap_or(0);
        let line = |(example, meaning): &(&str, &str)| {
            Line::from(vec![
                self.span(Tone::Accent, pad(example, widest + 1)),
                self.span(Tone::Plain, meaning),
            ])
        };
        let (lines, cursor): (Vec<_>, _) = (filter::TERMS.iter().map(line).collect(), self.cursor);
        let size = (lines.iter().map(Line::width).max().unwrap_or(0), lines.len());
        let inside = self.popup(body, "What a filter keeps", Tone::Accent, size);
        self.lines(inside, lines);
        self.cursor = cursor;
    }

    fn menu(&mut self, within: Rect, menu: &Menu) {
        let key = |item: &MenuItem| item.key.map(|key| key.to_string()).unwrap_or_default();
        let remark =
            |item: &MenuItem| item.why_not.map(str::to_owned).or(item.value.clone()).unwrap_or_default();
        let widest = |text: &dyn Fn(&MenuItem) -> String| {
            menu.items.iter().map(|it| text(it).width()).max().unwrap_or(0)
        };
        let (keys, labels) = (widest(&key), widest(&|item| item.label.to_owned()));
        let width = (keys + labels + widest(&remark) + 6).max(menu.title.width() + 2).min(WIDEST_LIST);
        let mut area =
            self.popup(within, &clip(&menu.title, width - 2), Tone::Accent, (width, menu.items.len()));
        let visible = usize::from(area.height);
        let first =
            scrolled(menu.selected.saturating_sub(visible / 2), menu.selected, visible, menu.items.len());
        self.viewport.page_rows = visible;
        self.scrollbar(area, first, visible, menu.items.len());
        for (row, item) in menu.items.iter().enumerate().skip(first).take(visible) {
            let rest = self.selectable(take_top(&mut area, 1), row, row == menu.selected);
            let [key_tone, label_tone, remark_tone] = match item.why_not {
                None => [Tone::Accent, Tone::Plain, Tone::Strong],
                Some(_) if row == menu.selected => [Tone::Dim, Tone::Dim, Tone::Warning],
                Some(_) => [Tone::Dim; 3],
            };
            let line = vec![
                self.span(key_tone, pad(&key(item), keys + 2)),
                self.span(label_tone, pad(item.label, labels + 2)),
                self.span(remark_tone, remark(item)),
            ];
            self.line(rest, line);
        }
    }

    fn picker(&mut self, body: Rect, picker: &Picker) {
        let widest = picker
            .items
            .iter()
            .map(|item| item.label.width() + item.detail.width() + 5)
            .chain([picker.title.width() + 2, 30])
            .max()
            .unwrap_or(0);
        let mut area = self.popup(
            body,
            &picker.title,
            Tone::Accent,
            (widest.min(WIDEST_LIST), picker.items.len().min(24) + 1),
        );
        let field = take_top(&mut area, 1);
        let query = clip(&picker.query, usize::from(field.width).saturating_sub(3));
        self.cursor = Some(Position::new(field.x + 2 + cells(query.width()), field.y));
        self.line(
            field,
            vec![
                self.span(Tone::Dim, "› "),
                if query.is_empty() {
                    self.span(Tone::Dim, "type to search")
                } else {
                    self.span(Tone::Plain, query)
                },
            ],
        );
        let visible = usize::from(area.height);
        let first = scrolled(
            picker.selected.saturating_sub(visible / 2),
            picker.selected,
            visible,
            picker.shown.len(),
        );
        self.viewport.page_rows = visible;
        self.scrollbar(area, first, visible, picker.shown.len());
        self.line(
            area,
            self.span(Tone::Dim, if picker.shown.is_empty() { "  Nothing matches." } else { "" }),
        );
        for (row, item) in
            picker.shown.iter().map(|&index| &picker.items[index]).enumerate().skip(first).take(visible)
        {
            let rest = self.selectable(take_top(&mut area, 1), row, row == picker.selected);
            self.both_ends(rest, self.span(Tone::Plain, &item.label), self.span(Tone::Dim, &item.detail));
        }
    }

    /// Two rows: advice or a mistake, and under it the field.
    pub fn prompt(&mut self, mut area: Rect, prompt: &Prompt) {
        let is_filter = prompt.is_filter();
        let above = take_top(&mut area, 1);
        let title = self.span(
            Tone::Accent,
            if is_filter {
                "/".to_owned()
            } else {
                format!("{}: ", clip(&prompt.title, usize::from(area.width) * 3 / 4))
            },
        );
        let indent = title.width();
        self.line(take_left(&mut area, indent), title);

        let text = prompt.text();
        let (before, after) =
            text.split_at(text.char_indices().nth(prompt.field.cursor().1).map_or(text.len(), |(at, _)| at));
        let mut before = visible(before).into_owned();
        let full_width = before.width();
        while before.width() >= usize::from(area.width).max(1) {
            before.remove(0);
        }
        self.cursor = Some(Position::new(area.x + cells(before.width()), area.y));
        let scrolled_by = full_width - before.width();
        let typed = self.span(Tone::Plain, before + after);
        self.line(
            area,
            if prompt.is_suggestion {
                typed.patch_style(self.app.shell.theme.selection().underlined())
            } else {
                typed
            },
        );

        let keys = &self.app.shell.keys;
        let terms = self.hint(&keys.shown(FieldAction::FilterTerms), "all terms");
        let advice: Line<'_> = match &prompt.problem {
            Some((column, cause)) => {
                let column = column.map(|column| indent + column.saturating_sub(scrolled_by));
                let text = match column {
                    Some(column) if column > cause.width() + 1 => format!("{cause:>0$} ▼", column - 1),
                    Some(column) => format!("{:column$}▼ {cause}", ""),
                    None => cause.clone(),
                };
                self.span(Tone::Bad, text).into()
            }
            None if is_filter && text.is_empty() => {
                let example = self.span(Tone::Dim, "Words or terms, as in: steps>8 step.text=however  ");
                [&[example][..], &terms].concat().into()
            }
            None if !prompt.completions.is_empty() => self
                .hint(
                    &keys.shown(FieldAction::Complete),
                    &prompt.completions[..prompt.completions.len().min(40)].join("  "),
                )
                .to_vec()
                .into(),
            None if is_filter => terms.to_vec().into(),
            None => return self.rule(above),
        };
        self.line(above, advice);
    }
}
