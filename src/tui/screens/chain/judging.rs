//! Giving verdicts on the chain on screen, and moving through the queue.

use super::ChainScreen;
use crate::analysis::Pick;
use crate::chain::{Answer, Question, Run, Verdict};
use crate::report::page::{Page, Tone};
use crate::review::Entry;
use crate::text::latex;
use crate::text::numbers::counted;
use crate::tui::command::{Outcome, TabCommand};
use crate::tui::dialog::{Dialog, Purpose};
use crate::tui::keys::{Move, ReviewAction, VerdictAction};
use crate::tui::screens::Context;
use crate::tui::screens::page::PageKind;
use crate::workspace::{Queue, Recorded};

/// The three answers, by what they say of a label.
#[derive(Clone, Copy)]
enum Stance {
    Agree,
    Object,
    Neither,
}

impl ChainScreen {
    pub fn in_queue(run: &Run, queue: Queue) -> Self {
        let chain = queue.current();
        // An edit's own label would give its intent away, so it opens on its first change.
        let step = run.parent(chain).map(|_| run.first_change(chain).unwrap_or(0));
        Self { queue: Some(queue), ..Self::of(run, Pick { chain, step }) }
    }

    pub fn act_in_queue(&mut self, action: ReviewAction, cx: &mut Context<'_>) -> Outcome {
        let position = self.queue.as_ref().map_or(0, |queue| queue.position);
        match action {
            ReviewAction::Skip => self.go_to_item(position + 1, cx),
            ReviewAction::PreviousItem => self.go_to_item(position.saturating_sub(1), cx),
            ReviewAction::UndoVerdict => self.undo_verdict(cx)?,
            ReviewAction::Guidelines => cx.shell.then(TabCommand::OpenPage(PageKind::Guidelines)),
            ReviewAction::ToggleBlind => {
                if let Some(queue) = &mut self.queue {
                    queue.is_blind ^= true;
                }
            }
        }
        Ok(())
    }

    /// Past the end, the last item stays on screen.
    fn go_to_item(&mut self, position: usize, cx: &mut Context<'_>) {
        let Some(mut queue) = self.queue.take() else { return };
        let total = queue.items.len();
        if position >= total {
            let skipped = cx.workspace.unanswered(&queue, &cx.shell.reviewer.name);
            let (items, back) = (counted(total, "item"), cx.shell.keys.shown(Move::Back));
            let text =
                format!("That was the last of {items}; you skipped {skipped}. {back} leaves the queue.");
            cx.shell.say(Tone::Accent, text);
        }
        queue.position = position.min(total - 1);
        self.replace_with(Self::in_queue(cx.workspace.run(), queue), cx);
    }

    pub fn judge(&mut self, action: VerdictAction, cx: &mut Context<'_>) -> Outcome {
        match action {
            VerdictAction::ExpandProblem => self.problem_scroll = self.problem_scroll.xor(Some(0)),
            VerdictAction::Critique if self.is_blind() => {
                return Err("A blind review shows nobody else's judgement.".to_owned());
            }
            VerdictAction::Critique => {
                let chain = &cx.workspace.run().chains()[self.chain];
                let text = self.draft(cx.drafts).map_or(chain.text(), |draft| draft.now.text());
                let critique = cx.shell.live.critique(text).or(chain.critique());
                let critique = critique.ok_or("This chain has no critique.")?;
                let mut page = Page::default();
                page.text(
                    Tone::Plain,
                    if cx.shell.shows_raw { critique.into() } else { latex::readable(critique) },
                );
                cx.shell.then(TabCommand::ShowText(PageKind::Critique, page));
            }
            VerdictAction::AnswerOne => self.answer(Stance::Agree, cx)?,
            VerdictAction::AnswerTwo => self.answer(Stance::Object, cx)?,
            VerdictAction::AnswerThree => self.answer(Stance::Neither, cx)?,
            VerdictAction::Note => {
                let note = self.own_verdict(cx)?.note;
                cx.shell.then(Dialog::prompt("Note", &note, Purpose::Note));
            }
            VerdictAction::Tags => {
                let tags = self.own_verdict(cx)?.tags.join(", ");
                cx.shell.then(Dialog::prompt("Tags, separated by commas", &tags, Purpose::Tags));
            }
        }
        Ok(())
    }

    fn is_unseen(&self, cx: &Context<'_>) -> bool {
        self.is_blind() && !cx.shell.reviewer.has_seen(cx.workspace, self.chain)
    }

    /// Blank if there is none. A draft is saved first: a verdict is on saved text.
    fn own_verdict(&mut self, cx: &mut Context<'_>) -> Result<Verdict, String> {
        if self.draft(cx.drafts).is_some() {
            self.save_edit(cx)?;
        }
        let adjudicates = self.queue.as_ref().is_some_and(|queue| queue.adjudicates);
        let verdict = cx.workspace.verdict_by(self.chain, &cx.shell.reviewer.name, adjudicates);
        let mut verdict =
            verdict.ok_or("This chain has no label and is no edit, so there is nothing to judge.")?;
        if verdict.answer.is_none() {
            verdict.blind = self.is_unseen(cx);
        }
        Ok(verdict)
    }

    pub fn amend(&mut self, change: impl FnOnce(&mut Verdict), cx: &mut Context<'_>) -> Outcome {
        let earlier = self.own_verdict(cx)?;
        let mut verdict = earlier.clone();
        change(&mut verdict);
        self.unpin = None;
        store(cx.workspace.judge(self.chain, earlier, verdict), cx);
        Ok(())
    }

    fn answer(&mut self, stance: Stance, cx: &mut Context<'_>) -> Outcome {
        let question = self.own_verdict(cx)?.question;
        let labelled = cx.workspace.run().chains()[self.chain].first_wrong_step();
        let was_picking = std::mem::take(&mut self.is_picking);
        let on_label = |first_error: Option<usize>| match first_error {
            _ if first_error == labelled => (Answer::LabelRight, first_error),
            Some(_) => (Answer::OtherStep, first_error),
            None => (Answer::NoError, None),
        };
        let (answer, first_error) = match (question, stance) {
            (Question::Edit, Stance::Agree) => (Answer::Kept, None),
            (Question::Edit, Stance::Object) => (Answer::Broken, None),
            (Question::Edit, Stance::Neither) => (Answer::Unclear, None),
            (Question::Label, Stance::Agree) => on_label(labelled),
            (Question::Label, Stance::Object) if was_picking => on_label(Some(self.step)),
            (Question::Label, Stance::Object) => {
                self.is_picking = true;
                return Ok(());
            }
            (Question::Label, Stance::Neither) => on_label(None),
        };
        let is_blind = self.is_unseen(cx);
        self.amend(|it| (it.answer, it.first_error, it.blind) = (Some(answer), first_error, is_blind), cx)?;
        if let Some(queue) = &self.queue {
            self.go_to_item(queue.position + 1, cx);
        }
        Ok(())
    }

    /// The earlier verdict is written again. In the queue, its item comes back on screen.
    pub(super) fn undo_verdict(&mut self, cx: &mut Context<'_>) -> Outcome {
        let place_in_queue = |chain: usize| self.queue.as_ref()?.items.iter().position(|&item| item == chain);
        let undone =
            cx.workspace.undo_verdict(|chain| chain == self.chain || place_in_queue(chain).is_some());
        let undone = undone.into_iter().next().ok_or("There is nothing to undo here.")?;
        if let Some(position) = place_in_queue(undone.chain) {
            self.go_to_item(position, cx);
        }
        store(undone, cx);
        Ok(())
    }
}

fn store(recorded: Recorded, cx: &mut Context<'_>) {
    if let Some(remark) = recorded.remark {
        cx.shell.say(Tone::Accent, remark);
    }
    cx.shell.reviewer.store(cx.workspace.store(), Entry::Verdict(recorded.verdict), &mut cx.shell.jobs);
}
