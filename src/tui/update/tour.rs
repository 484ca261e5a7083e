//! Playing a tour: one command at a time, each once the work of the last is done.

use std::time::Duration;

use crossterm::event::KeyCode;

use super::Outcome;
use crate::tui::effect::{Slot, reply};
use crate::tui::keys::{Action, Key, Scope};
use crate::tui::state::App;
use crate::tui::tour::Command;

const COMMAND_PAUSE: Duration = Duration::from_millis(450);
const TYPING_PAUSE: Duration = Duration::from_millis(110);

impl App {
    pub(super) fn pause_tour(&mut self) {
        self.tour.iter_mut().for_each(|tour| tour.is_paused = true);
        self.abandon(Slot::Tour);
    }

    /// While it plays, a clicker's keys advance it, and any other key hands the UI to the presenter.
    pub(super) fn tour_takes(&mut self, key: Key) -> bool {
        let Some(tour) = &self.tour else { return false };
        let clicked = match key.code {
            _ if tour.is_paused => None,
            KeyCode::Char(' ') | KeyCode::PageDown => Some(Action::NextScene),
            KeyCode::PageUp => Some(Action::PreviousScene),
            _ => None,
        };
        let action = self.keys.action(key, &[Scope::Tour]).or(clicked);
        match action {
            Some(action) => self.act(action),
            None => self.pause_tour(),
        }
        action.is_some()
    }

    pub(super) fn tour_action(&mut self, action: Action) -> Outcome {
        self.abandon(Slot::Tour);
        let tour = self.tour.as_mut().ok_or("No tour is playing.")?;
        let scene = match action {
            Action::PreviousScene => tour.scene.saturating_sub(1),
            _ if !tour.pending.is_empty() && !tour.is_paused => {
                tour.is_hurried = true;
                return Ok(());
            }
            _ => tour.scene + 1,
        };
        let Some(next) = tour.tour.scenes.get(scene) else {
            tour.is_paused = true;
            return Ok(());
        };
        tour.pending = next.commands.iter().cloned().collect();
        (tour.scene, tour.is_paused, tour.is_hurried) = (scene, false, false);
        self.overlay = None;
        self.tab_mut().reading_mut().into_iter().for_each(|reading| reading.editor = None);
        Ok(())
    }

    pub(super) fn keep_tour_going(&mut self) {
        let Some(tour) = self.tour.as_ref().filter(|tour| !tour.is_paused && self.error.is_none()) else {
            return;
        };
        // Typing does not wait for scores, and nothing but the timer waits for a search.
        let blocks = |slot: &Slot| match slot {
            Slot::Follow(_) => false,
            Slot::Background | Slot::Live => tour.pending.is_empty() && !tour.is_hurried,
            _ => true,
        };
        let delay = match tour.pending.front() {
            _ if self.running.keys().any(blocks) => return,
            _ if tour.is_hurried => Duration::ZERO,
            Some(Command::Type(_) | Command::Press(_)) => TYPING_PAUSE,
            Some(_) => COMMAND_PAUSE,
            None if tour.is_timed => Duration::from_secs(tour.tour.scenes[tour.scene].seconds.into()),
            None => return,
        };
        self.start_after(Slot::Tour, delay, |_| {
            reply(|app| {
                let played = app.play_next();
                app.explain(played);
            })
        });
    }

    fn play_next(&mut self) -> Outcome {
        let Some(command) = self.tour.as_mut().and_then(|tour| tour.pending.pop_front()) else {
            return self.tour_action(Action::NextScene);
        };
        self.notice = None;
        match command {
            Command::Act(action) => self.act(action),
            Command::Press(key) => self.press(key),
            Command::Type(mut text) => {
                let first = (!text.is_empty()).then(|| text.remove(0));
                self.tour
                    .iter_mut()
                    .filter(|_| !text.is_empty())
                    .for_each(|tour| tour.pending.push_front(Command::Type(text.clone())));
                first.into_iter().for_each(|typed| self.press(KeyCode::Char(typed).into()));
            }
            Command::Run(name) => self.show_tab(
                self.tabs
                    .iter()
                    .rposition(|tab| tab.run().name == name)
                    .ok_or(format!("The tour wants the run {name}, which is not open."))?,
            ),
            Command::Chain(id) => {
                let chain = self
                    .tab()
                    .run()
                    .position(&id)
                    .ok_or(format!("The tour wants the chain {id}, which is not in this run."))?;
                self.tab_mut().stack.clear();
                self.open_chain(chain.into());
            }
            Command::Step(step) => self.select_step(step),
        }
        Ok(())
    }
}
