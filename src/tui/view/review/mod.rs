//! What a review adds around a chain.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{Canvas, take_bottom, take_left};
use crate::chain::Question;
use crate::report::page::Tone;
use crate::text::numbers::count;
use crate::tui::keys::{Action, Move, VerdictAction};
use crate::tui::screens::chain::ChainScreen;
use crate::tui::shell::Target;

impl Canvas<'_> {
    pub(super) fn judged_chain(&mut self, mut area: Rect, screen: &ChainScreen) {
        self.verdicts(&mut area, screen);
        self.chain(area, screen);
    }

    /// The question and its answers in the queue, and anywhere the verdicts given so far.
    fn verdicts(&mut self, area: &mut Rect, screen: &ChainScreen) {
        let (app, tab) = (self.app, self.app.tab());
        let is_shown = |annotator: &str| {
            tab.draft().is_none() && (!screen.is_blind() || annotator == app.shell.reviewer.name)
        };
        let describe = |verdict: &crate::chain::Verdict| {
            let tags: String = verdict.tags.iter().map(|tag| format!(" #{tag}")).collect();
            let who = format!(
                "{}{}: ",
                verdict.annotator,
                if verdict.adjudication { " (adjudicating)" } else { "" }
            );
            Line::from(vec![
                self.span(Tone::Dim, who),
                self.span(Tone::Strong, verdict.describe()),
                self.span(Tone::Accent, tags),
                self.span(Tone::Plain, format!("  {}", verdict.note)),
            ])
        };
        let says_something = |verdict: &&crate::chain::Verdict| {
            verdict.answer.is_some() || !verdict.note.is_empty() || !verdict.tags.is_empty()
        };
        let given: Vec<Line<'_>> = tab
            .workspace
            .verdicts()
            .on(screen.chain)
            .iter()
            .filter(says_something)
            .filter(|verdict| is_shown(&verdict.annotator))
            .map(describe)
            .collect();

        let question =
            Question::about(tab.run(), screen.chain).filter(|_| screen.queue.is_some() || screen.is_picking);
        let (text, answers): (String, &[&str]) = match (question, tab.chain(screen.chain).first_wrong_step())
        {
            (None, _) => (String::new(), &[]),
            _ if screen.is_picking => (
                format!(
                    "Move to the first wrong step. {} records step {}.",
                    app.shell.keys.shown(Move::Open),
                    count(screen.step + 1)
                ),
                &[],
            ),
            (Some(Question::Edit), _) => {
                ("Does the edit keep the meaning?".to_owned(), &["kept", "broken", "unclear"])
            }
            (_, Some(step)) => (
                format!("Is step {} the first error?", step + 1),
                &["label right", "another step", "no error"],
            ),
            (_, None) => ("Labelled as correct. Is it?".to_owned(), &["label right", "a step is wrong"]),
        };
        if question.is_some() {
            let mut row = take_bottom(area, 1);
            let title = self.span(Tone::Strong, text + "   ");
            self.line(take_left(&mut row, title.width()), title);
            for (action, answer) in [
                Action::Verdict(VerdictAction::AnswerOne),
                Action::Verdict(VerdictAction::AnswerTwo),
                Action::Verdict(VerdictAction::AnswerThree),
            ]
            .into_iter()
            .zip(answers)
            {
                let button: Vec<Span<'_>> = vec![
                    self.span(Tone::Accent, app.shell.keys.shown(action)).patch_style(Style::new().bold()),
                    self.span(Tone::Plain, format!(" {answer}  ")),
                ];
                let place = take_left(&mut row, button.iter().map(Span::width).sum());
                self.target(place, Target::Action(action));
                self.line(place, button);
            }
        }
        let has_any = question.is_some() || !given.is_empty();
        self.lines(take_bottom(area, given.len().min(4)), given);
        self.rule(take_bottom(area, usize::from(has_any)));
    }
}
