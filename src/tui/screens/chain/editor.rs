//! Typing in a step, in what came back after it, or in the problem.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use prmscope_core::text::wrap::{row_of, wrap};
use ratatui_textarea::{CursorMove, TextArea};

use super::ChainScreen;
use super::draft::{Draft, Part};
use crate::command::Outcome;
use crate::dialog::text_area;
use crate::jobs::Effect;
use crate::keys::{EditorAction, Key};
use crate::screens::Context;

pub struct Editor {
    pub part: Part,
    /// Only the buffer: wrapping and marks are our own.
    area: TextArea<'static>,
    /// The next change starts a new step of undo.
    is_at_boundary: bool,
}

/// A run of typing is one step of undo.
#[derive(Clone, Copy, PartialEq, Eq)]
enum UndoStep {
    Continues,
    Ends,
}

impl Editor {
    /// With the cursor at the end. `None` if the draft has no such part.
    pub fn open(draft: &Draft, part: Part) -> Option<Self> {
        Some(Self { part, area: text_area(draft.now.part(part)?), is_at_boundary: true })
    }

    /// On another version of the draft. The cursor keeps its distance from the end of the text.
    pub fn reopen(&self, draft: &Draft, part: Part) -> Option<Self> {
        let mut editor = Self::open(draft, part)?;
        editor.jump(editor.text().len().saturating_sub(self.text().len() - self.offset()));
        Some(editor)
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    /// The cursor as a byte offset in the text.
    pub fn offset(&self) -> usize {
        let (cursor, lines) = (self.area.cursor(), self.area.lines());
        let column: usize = lines[cursor.0].chars().take(cursor.1).map(char::len_utf8).sum();
        lines[..cursor.0].iter().map(|line| line.len() + 1).sum::<usize>() + column
    }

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

    /// Whether the cursor is in the first row on screen, and whether it is in the last.
    pub fn is_at_edges(&self, width: usize) -> (bool, bool) {
        let text = self.text();
        let rows = wrap(&text, width);
        let row = row_of(&rows, self.offset());
        (row == 0, row + 1 == rows.len())
    }

    /// `selected` is what undoing this will select, and `width` that of the text on screen.
    pub fn type_key(&mut self, key: Key, width: usize, draft: &mut Draft, selected: usize) {
        let mut edit =
            |undo, change: &dyn Fn(&mut TextArea<'static>)| self.edit(undo, change, draft, selected);
        match (key.code, key.typed()) {
            (KeyCode::Up, _) => self.move_vertically(-1, width),
            (KeyCode::Down, _) => self.move_vertically(1, width),
            (KeyCode::PageUp, _) => self.move_vertically(-10, width),
            (KeyCode::PageDown, _) => self.move_vertically(10, width),
            (KeyCode::Tab, _) => edit(UndoStep::Ends, &|area| area.insert_char('\t')),
            // A line feed typed as Ctrl-J would otherwise delete the line.
            (KeyCode::Char('j'), None) if key.modifiers == KeyModifiers::CONTROL => {
                edit(UndoStep::Ends, &TextArea::insert_newline);
            }
            (_, Some(' ')) => edit(UndoStep::Ends, &|area| area.insert_char(' ')),
            (_, Some(typed)) => edit(UndoStep::Continues, &|area| area.insert_char(typed)),
            (code, None) => {
                let deletes = matches!(code, KeyCode::Backspace | KeyCode::Delete);
                let undo = if deletes { UndoStep::Continues } else { UndoStep::Ends };
                edit(undo, &|area| _ = area.input(KeyEvent::new(code, key.modifiers)));
            }
        }
    }

    pub fn paste(&mut self, text: &str, draft: &mut Draft, selected: usize) {
        self.edit(UndoStep::Ends, |area| _ = area.insert_str(text), draft, selected);
    }

    pub fn clear_to_start(&mut self, draft: &mut Draft, selected: usize) {
        self.edit(UndoStep::Ends, |area| _ = area.delete_line_by_head(), draft, selected);
    }

    fn edit(
        &mut self,
        undo: UndoStep,
        change: impl FnOnce(&mut TextArea<'static>),
        draft: &mut Draft,
        selected: usize,
    ) {
        let before = self.text();
        change(&mut self.area);
        let (text, starts_run) = (self.text(), self.is_at_boundary);
        self.is_at_boundary = undo == UndoStep::Ends || text == before;
        if text == before {
            return;
        }
        if starts_run {
            draft.checkpoint(selected);
        }
        draft.set_part(self.part, text);
    }
}

impl ChainScreen {
    pub(super) fn open_editor(&mut self, part: Part, cx: &mut Context<'_>) -> Outcome {
        self.editor = Some(Editor::open(self.draft_mut(cx)?, part).ok_or("There is no such step.")?);
        self.unpin = None;
        cx.shell.live.want(&mut cx.shell.jobs);
        Ok(())
    }

    pub fn act_in_editor(&mut self, action: EditorAction, cx: &mut Context<'_>) -> Outcome {
        match action {
            EditorAction::FinishEditing => self.editor = None,
            EditorAction::SaveTyping => {
                self.editor = None;
                self.save_edit(cx)?;
            }
            EditorAction::ExternalTyping => self.edit_externally(cx)?,
            EditorAction::ClearToStart => self.in_editor(cx, Editor::clear_to_start),
            EditorAction::UndoTyping => self.travel(Draft::undo, "There is nothing to undo.", cx)?,
            EditorAction::RedoTyping => self.travel(Draft::redo, "There is nothing to redo.", cx)?,
        }
        Ok(())
    }

    /// To another version of the draft.
    fn travel(
        &mut self,
        go: fn(&mut Draft) -> Option<usize>,
        why_not: &str,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let part = self.editor.as_ref().ok_or("Nothing is being edited.")?.part;
        let step = go(self.draft_mut(cx)?).ok_or(why_not)?;
        self.select_step(step, cx);
        let part = match part {
            Part::Problem => part,
            Part::Observation(step, _) if step == self.step => part,
            Part::Observation(..) | Part::Step(_) => Part::Step(self.step),
        };
        let draft = self.draft_mut(cx)?;
        self.editor = self.editor.as_ref().and_then(|editor| editor.reopen(draft, part));
        Ok(())
    }

    pub fn type_key(&mut self, key: Key, cx: &mut Context<'_>) {
        let width = cx.shell.viewport.text_width;
        self.in_editor(cx, |editor, draft, step| editor.type_key(key, width, draft, step));
    }

    pub fn paste(&mut self, text: &str, cx: &mut Context<'_>) {
        self.in_editor(cx, |editor, draft, step| editor.paste(text, draft, step));
    }

    fn in_editor(&mut self, cx: &mut Context<'_>, change: impl FnOnce(&mut Editor, &mut Draft, usize)) {
        if let (Some(editor), Some(draft)) = (&mut self.editor, cx.drafts.get_mut(&self.fingerprint)) {
            change(editor, draft, self.step);
        }
    }

    fn edited_part(&self) -> Part {
        self.editor.as_ref().map_or(Part::Step(self.step), |editor| editor.part)
    }

    pub(super) fn edit_externally(&mut self, cx: &mut Context<'_>) -> Outcome {
        let text =
            self.draft_mut(cx)?.now.part(self.edited_part()).ok_or("There is no such step.")?.to_owned();
        cx.shell.jobs.effects.push(Effect::EditExternally(text));
        Ok(())
    }

    pub fn finish_external_edit(&mut self, text: String, cx: &mut Context<'_>) -> Outcome {
        let mut version = self.version(cx)?;
        version.set_part(self.edited_part(), text);
        self.editor = None;
        self.revise(version, self.step, cx)
    }
}
