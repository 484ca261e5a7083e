//! Playing a tour: one cue at a time, each once the work of the last is done.

use std::time::Duration;

use crossterm::event::KeyCode;
use prmscope_report::page::Tone;

use super::App;
use crate::command::{Command, Outcome, TabCommand};
use crate::event::Reply;
use crate::jobs::{Effect, Slot};
use crate::keys::{EditorAction, Key, PageId, Scope, TourAction};
use crate::tour::playing::Course;
use crate::tour::{Cue, old_action};

const CUE_PAUSE: Duration = Duration::from_millis(450);
const TYPING_PAUSE: Duration = Duration::from_millis(110);

impl App {
    pub(super) fn pause_tour(&mut self) {
        if let Some(tour) = &mut self.tour {
            tour.pause();
        }
        self.shell.jobs.abandon(Slot::Tour);
    }

    /// Any key of the presenter's pauses it, so what happens meanwhile is the doing of a file that may be a stranger's.
    pub(super) fn is_tour_playing(&self) -> bool {
        self.tour.as_ref().is_some_and(|tour| !tour.is_paused)
    }

    /// Drops whatever would reach beyond the screen, by whichever action or key a cue came to ask for it.
    pub(super) fn keep_tour_inside(&mut self) {
        if !self.is_tour_playing() {
            return;
        }
        let effects = &mut self.shell.jobs.effects;
        let asked = effects.len();
        effects.retain(|effect| match effect {
            Effect::EditExternally(_) | Effect::Copy(_) | Effect::Suspend => false,
            Effect::Start { .. } | Effect::Cancel(_) | Effect::CaptureMouse(_) | Effect::Quit => true,
        });
        if effects.len() < asked {
            self.shell
                .say(Tone::Warning, "A tour cannot open an editor, suspend or copy. Take over to do so.");
        }
    }

    /// While it plays, a clicker's keys advance it, and any other key hands the UI to the presenter.
    pub(super) fn tour_takes(&mut self, key: Key) -> bool {
        let Some(tour) = &self.tour else { return false };
        let clicked = match key.code {
            _ if tour.is_paused => None,
            KeyCode::Char(' ') | KeyCode::PageDown => Some(TourAction::NextScene.into()),
            KeyCode::PageUp => Some(TourAction::PreviousScene.into()),
            _ => None,
        };
        let action = self.shell.keys.action(key, &[Scope::Tour]).or(clicked);
        match action {
            Some(action) => self.shell.then(Command::Act(action)),
            None => self.pause_tour(),
        }
        action.is_some()
    }

    pub(super) fn act_in_tour(&mut self, action: TourAction) -> Outcome {
        self.shell.jobs.abandon(Slot::Tour);
        let tour = self.tour.as_mut().ok_or("No tour is playing.")?;
        tour.go_to(match action {
            TourAction::PreviousScene => tour.number().saturating_sub(2),
            TourAction::NextScene => tour.wanted + 1,
        });
        Ok(())
    }

    /// Typing does not wait for scores. A scene does not end before its search, which later ones may build on.
    fn has_work_before_next_cue(&self) -> bool {
        let Some(tour) = &self.tour else { return false };
        self.shell.jobs.slots().any(|slot| match slot {
            Slot::Follow(_) | Slot::Headline(_) | Slot::Tour => false,
            Slot::Model => !matches!(tour.pending.front(), Some(Cue::Run(_) | Cue::Chain(_) | Cue::Step(_))),
            Slot::Screen(..) => !tour.is_about_to_leave_page(),
            Slot::Live => tour.pending.is_empty() && !tour.is_hurried(),
            Slot::Background | Slot::Reload(_) => tour.pending.is_empty(),
            _ => true,
        })
    }

    /// The screen is as the caption has it.
    pub fn is_scene_played(&self) -> bool {
        self.tour.as_ref().is_some_and(|tour| tour.pending.is_empty() && !tour.is_hurried())
            && !self.has_work_before_next_cue()
    }

    pub(super) fn keep_tour_going(&mut self) {
        let Some(tour) = &self.tour else { return };
        if tour.is_paused || self.shell.error.is_some() {
            return;
        }
        if tour.course == Course::ToRewind {
            return self.prepare_to_rewind();
        }
        if self.shell.jobs.is_running(Slot::Tour) || self.has_work_before_next_cue() {
            return;
        }
        let delay = match tour.pending.front() {
            _ if tour.is_hurried() => Duration::ZERO,
            Some(Cue::Type(_) | Cue::Press(_)) => TYPING_PAUSE,
            Some(Cue::Act(_) | Cue::Run(_) | Cue::Chain(_) | Cue::Step(_)) => CUE_PAUSE,
            None if tour.is_timed => Duration::from_secs(tour.scene().seconds.into()),
            None => return,
        };
        self.shell.jobs.start_after(Slot::Tour, delay, |_| Ok(Reply::TourTick));
    }

    /// A scene begins with nothing open over the screen, and nothing being typed.
    fn end_scene(&mut self) -> Outcome {
        let Some(tour) = &mut self.tour else { return Ok(()) };
        let next = tour.played + 1;
        tour.wanted = tour.wanted.max(next);
        if next == tour.tour.scenes.len() {
            tour.course = Course::StraightOn;
            tour.pause();
            return Ok(());
        }
        tour.begin(next);
        (self.shell.dialog, self.shell.notice, self.news) = (None, None, None);
        if self.is_typing() { self.act(EditorAction::FinishEditing.into()) } else { Ok(()) }
    }

    fn press_for_tour(&mut self, key: Key) {
        let has_old_keys = self.tour.as_ref().is_some_and(|tour| tour.tour.has_old_keys());
        let is_for_screen = self.shell.dialog.is_none() && !self.is_typing() && self.reason_of(key).is_none();
        if !(has_old_keys && is_for_screen) {
            self.press(key);
        } else if let Some(action) = old_action(key, &self.screen_scopes()) {
            self.shell.then(Command::Act(action));
        }
    }

    pub(super) fn play_next(&mut self) -> Outcome {
        let Some(tour) = &mut self.tour else { return Ok(()) };
        if tour.course == Course::ToRewind {
            self.rewind();
            return Ok(());
        }
        let Some(cue) = tour.pending.pop_front() else { return self.end_scene() };
        self.shell.notice = None;
        match cue {
            Cue::Act(action) => self.act(action)?,
            Cue::Press(key) => self.press_for_tour(key),
            Cue::Type(text) => {
                let mut rest = text.chars();
                let Some(typed) = rest.next() else { return Ok(()) };
                if !rest.as_str().is_empty() {
                    tour.pending.push_front(Cue::Type(rest.collect()));
                }
                self.press_for_tour(KeyCode::Char(typed).into());
            }
            Cue::Run(name) => {
                let tab = self
                    .tabs
                    .iter()
                    .rfind(|tab| tab.run().name == name && !tour.kept_tabs.contains(&tab.id.0));
                self.show_tab(tab.ok_or(format!("The tour wants the run {name}, which is not open."))?.id);
            }
            Cue::Chain(id) => {
                let (tab, shell) = self.front();
                let chain = tab.run().position(&id);
                let chain =
                    chain.ok_or(format!("The tour wants the chain {id}, which is not in this run."))?;
                tab.open_page(PageId::Grid, shell);
                shell.then(TabCommand::OpenChain(chain.into()));
            }
            Cue::Step(step) => {
                let (tab, shell) = self.front();
                tab.in_chain(shell, |chain, cx| {
                    chain.select_step(step, cx);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}
