//! Try: a problem of the user's own, typed or pasted a step at a time, with live scores.
//!
//! The text is a [`Draft`] in the shell, so that it outlasts the screen and is the same beside every run.

mod keys;
mod pasting;
mod view;

use crossterm::event::KeyCode;
use prmscope_core::chain::{Chain, ChainText, Run};
use prmscope_core::text::numbers::counted;
use prmscope_report::page::Tone;
use prmscope_workflow::jobs::pins::Pin;

use super::chain::arithmetic::Arithmetic;
use super::chain::draft::{Draft, Part, Version};
use super::chain::editor::Editor;
use super::chain::expecting::pin_step;
use super::{Context, Screen};
use crate::command::{Outcome, TabCommand};
use crate::jobs::Effect;
use crate::keys::{ChainAction, EditorAction, Key, Move, PageId};
use crate::live::Wanted;
use crate::shell::Shell;
use crate::tab::Tab;
use crate::tab::export::Export;

/// The id of the chain in a suite or a file, and the name of the run that holds it.
const NAME: &str = "try";

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// Without the line that waits for the next step.
pub fn typed_text(draft: &Draft) -> ChainText<'_> {
    let last = draft.now.steps.iter().rposition(|step| !is_blank(step));
    draft.now.text().prefix(last.map_or(0, |last| last + 1))
}

pub fn typed_run(draft: &Draft) -> Run {
    let text = typed_text(draft);
    let (problem, steps) = (text.problem.to_owned(), text.steps.to_vec());
    Run::new(
        NAME,
        vec![Chain { id: NAME.to_owned(), problem: problem.into(), steps: steps.into(), ..Chain::default() }],
    )
}

/// Neither a file nor a suite holds all that was typed.
pub fn is_unsaved(draft: &Draft, tabs: &[Tab]) -> bool {
    let text = typed_text(draft);
    let is_pinned = |last: usize| tabs.iter().any(|tab| tab.pins.expected(text, last).is_some());
    let is_empty = is_blank(text.problem) && text.steps.is_empty();
    !is_empty
        && !draft.kept.contains(&text.fingerprint())
        && !text.steps.len().checked_sub(1).is_some_and(is_pinned)
}

pub fn open(_: &mut Tab, shell: &mut Shell) {
    let mut screen = TryScreen::default();
    screen.stop_typing(usize::MAX, &mut shell.typed);
    shell.then(TabCommand::ShowRoot(PageId::Try, Screen::Try(screen.into()).into()));
}

#[derive(Default)]
pub struct TryScreen {
    /// The problem's is 0, and a step's is its number.
    row: usize,
    editor: Option<Editor>,
    /// Nothing is typed yet.
    is_empty: bool,
    /// The text was discarded, and no other has been begun.
    is_just_cleared: bool,
    /// What takes the last pin back, until something else is done that can be undone.
    unpin: Option<Pin>,
}

fn part_in(row: usize) -> Part {
    row.checked_sub(1).map_or(Part::Problem, Part::Step)
}

impl TryScreen {
    pub fn wanted<'a>(&self, draft: &'a Draft) -> Option<Wanted<'a>> {
        let text = typed_text(draft);
        // On an empty line the steps above are finished, which a critic waits for.
        let is_typing = self.editor.as_ref().is_some_and(|editor| !is_blank(&editor.text()));
        let typing_at = is_typing.then_some(self.row.saturating_sub(1));
        (!text.steps.is_empty()).then_some(Wanted { text, earlier: None, others: Vec::new(), typing_at })
    }

    /// Selects the row, or the last. An empty step lasts only while it is typed in.
    fn stop_typing(&mut self, row: usize, draft: &mut Draft) {
        (self.row, self.editor) = (row.min(draft.now.steps.len()), None);
        for step in (0..draft.now.steps.len()).rev() {
            if is_blank(&draft.now.steps[step]) {
                draft.now.remove(step);
                self.row -= usize::from(step < self.row);
            }
        }
        self.is_empty = is_blank(&draft.now.problem) && draft.now.steps.is_empty();
    }

    /// One row past the last is a new step.
    fn type_in(&mut self, row: usize, cx: &mut Context<'_>) {
        let is_new = row > cx.shell.typed.now.steps.len();
        self.stop_typing(row, &mut cx.shell.typed);
        if is_new {
            self.add_step(cx);
        } else {
            self.open_editor(cx);
        }
    }

    /// Below the selected row.
    fn add_step(&mut self, cx: &mut Context<'_>) {
        cx.shell.typed.now.insert(self.row, String::new());
        self.row += 1;
        self.open_editor(cx);
    }

    fn open_editor(&mut self, cx: &mut Context<'_>) {
        (self.editor, self.unpin) = (Editor::open(&cx.shell.typed, part_in(self.row)), None);
        self.is_just_cleared = false;
        cx.shell.live.want(&mut cx.shell.jobs);
    }

    /// One step of undo.
    fn revise(&mut self, version: Version, row: usize, cx: &mut Context<'_>) {
        let draft = &mut cx.shell.typed;
        draft.checkpoint(self.row);
        (draft.now, self.unpin) = (version, None);
        self.stop_typing(row, draft);
    }

    fn go(&mut self, movement: Move, cx: &mut Context<'_>) {
        match movement {
            Move::Open if self.editor.is_some() => self.type_key(KeyCode::Enter.into(), cx),
            Move::Open => self.type_in(self.row, cx),
            _ => {
                let row = cx.shell.viewport.moved(movement, self.row, cx.shell.typed.now.steps.len() + 1);
                self.stop_typing(row, &mut cx.shell.typed);
            }
        }
    }

    fn act(&mut self, action: ChainAction, cx: &mut Context<'_>) -> Outcome {
        self.stop_typing(self.row, &mut cx.shell.typed);
        let (mut version, row) = (cx.shell.typed.now.clone(), self.row);
        let step = row.checked_sub(1).ok_or(keys::NO_STEP);
        match action {
            ChainAction::EditStep => self.type_in(row, cx),
            ChainAction::EditProblem => self.type_in(0, cx),
            ChainAction::InsertStep => self.add_step(cx),
            ChainAction::DeleteStep => {
                version.remove(step?);
                self.revise(version, row, cx);
            }
            ChainAction::MoveStepUp | ChainAction::MoveStepDown => {
                let to =
                    if action == ChainAction::MoveStepUp { step?.checked_sub(1) } else { Some(step? + 1) };
                let to =
                    to.filter(|&to| to < version.steps.len()).ok_or("The step is at the end already.")?;
                version.swap(step?, to);
                self.revise(version, to + 1, cx);
            }
            ChainAction::Discard => {
                self.revise(Draft::default().now, 0, cx);
                self.is_just_cleared = true;
                let undo = cx.shell.keys.shown(ChainAction::Undo);
                cx.shell.say(Tone::Plain, format!("{undo} brings it back."));
            }
            ChainAction::Undo => match self.unpin.take() {
                Some(pin) => cx.pins.set(pin),
                None => self.travel(Draft::undo, "There is nothing to undo.", cx)?,
            },
            ChainAction::Redo => self.travel(Draft::redo, "There is nothing to redo.", cx)?,
            ChainAction::Pin => self.pin(step?, cx),
            ChainAction::SaveEdit => self.save(cx),
            ChainAction::ExternalEditor => self.edit_externally(cx),
            _ => return Err(keys::ONLY_IN_A_RUN.to_owned()),
        }
        Ok(())
    }

    fn act_in_editor(&mut self, action: EditorAction, cx: &mut Context<'_>) -> Outcome {
        match action {
            EditorAction::FinishEditing => self.stop_typing(self.row, &mut cx.shell.typed),
            EditorAction::SaveTyping => self.act(ChainAction::SaveEdit, cx)?,
            EditorAction::ExternalTyping => self.edit_externally(cx),
            EditorAction::ClearToStart => {
                if let Some(editor) = &mut self.editor {
                    editor.clear_to_start(&mut cx.shell.typed, self.row);
                }
            }
            EditorAction::UndoTyping if let Some(pin) = self.unpin.take() => cx.pins.set(pin),
            EditorAction::UndoTyping => self.travel(Draft::undo, "There is nothing to undo.", cx)?,
            EditorAction::RedoTyping => self.travel(Draft::redo, "There is nothing to redo.", cx)?,
        }
        Ok(())
    }

    /// To another version of the text. Whoever was typing goes on typing.
    fn travel(
        &mut self,
        go: fn(&mut Draft) -> Option<usize>,
        why_not: &str,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let draft = &mut cx.shell.typed;
        self.row = go(draft).ok_or(why_not)?.min(draft.now.steps.len());
        self.is_just_cleared = false;
        match &self.editor {
            Some(editor) => self.editor = editor.reopen(draft, part_in(self.row)),
            None => self.stop_typing(self.row, draft),
        }
        Ok(())
    }

    /// The key that pins is no part of a step that it would begin, so that a step can be pinned without leaving off.
    fn pins_above(&self, key: Key, shell: &Shell) -> bool {
        let is_on_empty_line = self.editor.as_ref().is_some_and(|editor| editor.text().is_empty());
        is_on_empty_line && self.row > 1 && shell.keys.keys(ChainAction::Pin).contains(&key)
    }

    fn type_key(&mut self, key: Key, cx: &mut Context<'_>) {
        if self.editor.is_none() && self.is_empty && key.typed().is_some() {
            self.type_in(0, cx);
        }
        if self.pins_above(key, cx.shell) {
            return self.pin(self.row - 2, cx);
        }
        let Some(editor) = &mut self.editor else { return };
        let (width, text, row) = (cx.shell.viewport.text_width, editor.text(), self.row);
        let ((is_at_top, is_at_bottom), steps) = (editor.is_at_edges(width), cx.shell.typed.now.steps.len());
        match key.code {
            // Nothing ends the typing but Esc, so that a paste which arrives as keys can run no command.
            KeyCode::Enter if is_blank(&text) && row == steps => {}
            KeyCode::Enter => self.type_in(row + 1, cx),
            KeyCode::Down if is_at_bottom && (row < steps || !is_blank(&text)) => self.type_in(row + 1, cx),
            KeyCode::Up if is_at_top && row > 0 => self.type_in(row - 1, cx),
            KeyCode::Backspace if text.is_empty() && row > 0 => self.type_in(row - 1, cx),
            _ => {
                editor.type_key(key, width, &mut cx.shell.typed, row);
                self.unpin = None;
            }
        }
    }

    fn paste(&mut self, text: &str, cx: &mut Context<'_>) {
        if self.editor.is_none() {
            self.type_in(if self.is_empty { 0 } else { usize::MAX }, cx);
        }
        let Some(editor) = &mut self.editor else { return };
        let Some((version, last)) = pasting::with_solution(&cx.shell.typed.now, editor.part, text) else {
            return editor.paste(text.trim_matches('\n'), &mut cx.shell.typed, self.row);
        };
        let had = cx.shell.typed.now.steps.iter().filter(|step| !is_blank(step)).count();
        let (steps, undo) =
            (version.steps.len().saturating_sub(had), cx.shell.keys.shown(EditorAction::UndoTyping));
        self.revise(version, last + 1, cx);
        self.add_step(cx);
        cx.shell.say(Tone::Plain, format!("Cut into {}. {undo} undoes it.", counted(steps, "step")));
    }

    fn edit_externally(&self, cx: &mut Context<'_>) {
        let text = cx.shell.typed.now.part(part_in(self.row)).unwrap_or_default().to_owned();
        cx.shell.jobs.effects.push(Effect::EditExternally(text));
    }

    fn finish_external_edit(&mut self, text: String, cx: &mut Context<'_>) {
        let mut version = cx.shell.typed.now.clone();
        version.set_part(part_in(self.row), text);
        self.revise(version, self.row, cx);
        cx.shell.live.want(&mut cx.shell.jobs);
    }

    /// The case is the text up to the step, so that its pin stays while more is typed. It starts with what the model
    /// would fail.
    fn pin(&mut self, step: usize, cx: &mut Context<'_>) {
        let version = cx.shell.typed.now.clone();
        let (text, live) = (version.text().prefix(step + 1), &cx.shell.live);
        let score = live.of(typed_text(&cx.shell.typed)).get(step).copied().flatten();
        let is_rejected = matches!(score, Some(Ok(score)) if score < live.cut(&cx.figures.view.grading));
        let must_be_accepted = is_rejected && !Arithmetic::of(&version.steps[step]).fails();
        self.unpin = Some(pin_step(NAME, text, step, must_be_accepted, cx));
        // Its words name keys that would be typed.
        cx.shell.notice.take_if(|_| self.editor.is_some());
    }

    fn save(&self, cx: &mut Context<'_>) {
        let export = Export::typed(cx.workspace.derive(typed_run(&cx.shell.typed)));
        cx.shell.then(TabCommand::AskForPath(export));
    }
}
