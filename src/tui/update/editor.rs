//! Typing in a step or the problem.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_textarea::{CursorMove, TextArea};

use super::Outcome;
use crate::text::wrap::{row_of, wrap};
use crate::tui::effect::Effect;
use crate::tui::keys::{Action, Key};
use crate::tui::state::App;
use crate::tui::state::draft::Part;
use crate::tui::state::overlay::text_area;
use crate::tui::state::screen::Editor;

impl Editor {
    fn jump(&mut self, offset: usize) {
        let text = self.text();
        let before = &text[..text.floor_char_boundary(offset)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        let clamped = |place: usize| u16::try_from(place).unwrap_or(u16::MAX);
        self.area.move_cursor(CursorMove::Jump(clamped(before.matches('\n').count()), clamped(column)));
    }

    /// By the rows on screen, not by the lines of the text.
    fn move_vertically(&mut self, rows_down: isize, width: usize) {
        let (text, offset) = (self.text(), self.offset());
        let rows = wrap(&text, width);
        let from = row_of(&rows, offset);
        let (column, to) =
            (rows[from].column_of(offset), from.saturating_add_signed(rows_down).min(rows.len() - 1));
        let glyph = rows[to].glyphs.iter().find(|glyph| rows[to].column_of(glyph.offset) >= column);
        let end = rows.get(to + 1).map_or(text.len(), |next| next.start - 1);
        self.jump(glyph.map_or(end, |glyph| glyph.offset));
    }
}

impl App {
    fn editor(&mut self) -> Option<&mut Editor> {
        self.tab_mut().reading_mut()?.editor.as_mut()
    }

    fn edited_part(&mut self) -> Part {
        let step = self.selected_step();
        self.editor().map_or(Part::Step(step), |editor| editor.part)
    }

    pub(super) fn open_editor(&mut self, part: Part) -> Outcome {
        let area = text_area(self.draft_mut()?.now.part_mut(part).ok_or("There is no such step.")?);
        self.tab_mut().reading_mut().into_iter().for_each(|reading| {
            reading.editor = Some(Editor { part, area: area.clone(), is_at_boundary: true })
        });
        self.want_model();
        Ok(())
    }

    fn close_editor(&mut self) {
        self.tab_mut().reading_mut().into_iter().for_each(|reading| reading.editor = None);
    }

    pub(super) fn editor_action(&mut self, action: Action) -> Outcome {
        match action {
            Action::FinishEditing => self.close_editor(),
            Action::SaveTyping => {
                self.close_editor();
                self.save_edit()?;
            }
            Action::ExternalTyping => return self.edit_externally(),
            Action::ClearToStart => self.edit_text(true, |area| _ = area.delete_line_by_head()),
            _ => {
                let (part, offset) = self
                    .editor()
                    .map(|editor| (editor.part, editor.offset()))
                    .ok_or("Nothing is being edited.")?;
                let draft = self.draft_mut()?;
                let length = draft.now.part_mut(part).map_or(0, |text| text.len());
                let step = if action == Action::UndoTyping {
                    draft.undo().ok_or("There is nothing to undo.")
                } else {
                    draft.redo().ok_or("There is nothing to redo.")
                }?;
                self.select_step(step);
                self.open_editor(if part == Part::Problem {
                    part
                } else {
                    Part::Step(self.selected_step())
                })?;
                self.editor()
                    .into_iter()
                    .for_each(|editor| editor.jump((offset + editor.text().len()).saturating_sub(length)));
            }
        }
        Ok(())
    }

    pub(super) fn type_in_editor(&mut self, key: Key) {
        let width = self.viewport.text_width;
        let Some(editor) = self.editor() else { return };
        match (key.code, key.typed()) {
            (KeyCode::Up, _) => editor.move_vertically(-1, width),
            (KeyCode::Down, _) => editor.move_vertically(1, width),
            (KeyCode::PageUp, _) => editor.move_vertically(-10, width),
            (KeyCode::PageDown, _) => editor.move_vertically(10, width),
            (KeyCode::Tab, _) => self.edit_text(true, |area| area.insert_char('\t')),
            // A line feed typed as Ctrl-J would otherwise delete the line.
            (KeyCode::Char('j'), None) if key.modifiers == KeyModifiers::CONTROL => {
                self.edit_text(true, TextArea::insert_newline)
            }
            (_, Some(typed)) => self.edit_text(typed == ' ', |area| area.insert_char(typed)),
            _ => self.edit_text(!matches!(key.code, KeyCode::Backspace | KeyCode::Delete), |area| {
                _ = area.input(KeyEvent::new(key.code, key.modifiers))
            }),
        }
    }

    pub(super) fn paste_in_editor(&mut self, text: &str) {
        self.edit_text(true, |area| _ = area.insert_str(text));
    }

    /// A run of typing is one step of undo, until a change that `ends_run`, or a move.
    fn edit_text(&mut self, ends_run: bool, change: impl FnOnce(&mut TextArea<'static>)) {
        let step = self.selected_step();
        let Some(editor) = self.editor() else { return };
        let before = editor.text();
        change(&mut editor.area);
        let (part, text) = (editor.part, editor.text());
        let starts_run = std::mem::replace(&mut editor.is_at_boundary, ends_run || text == before);
        if let Some(draft) = self.draft_mut().ok().filter(|_| text != before) {
            if starts_run {
                draft.checkpoint(step);
            }
            draft.now.part_mut(part).into_iter().for_each(|part| part.clone_from(&text));
        }
    }

    pub(super) fn edit_externally(&mut self) -> Outcome {
        let part = self.edited_part();
        let text = self.draft_mut()?.now.part_mut(part).cloned();
        self.effects.extend(text.map(Effect::EditExternally));
        Ok(())
    }

    pub(super) fn finish_external_edit(&mut self, text: String) {
        let part = self.edited_part();
        self.close_editor();
        let revised = self.revise(|version, step| {
            version.part_mut(part).map(|old| *old = text).map(|()| step).ok_or("There is no such step.")
        });
        self.explain(revised);
    }
}
