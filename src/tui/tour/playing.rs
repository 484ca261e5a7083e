//! Where a tour stands. A scene is what the cues of all scenes up to it make of the tour's start, so any way to it but
//! straight on begins at the start again.

use std::collections::VecDeque;
use std::ops::Range;

use prmscope_analysis::figures::Figures;
use prmscope_model::ModelOptions;
use prmscope_report::Settings;
use prmscope_workflow::workspace::Workspace;

use super::{Cue, Scene, Tour};
use crate::app::App;
use crate::keys::Action;
use crate::tab::TabId;

/// The UI before the first cue.
pub struct Start {
    pub tabs: Vec<(Workspace, Figures, Settings)>,
    pub current: TabId,
    pub model: ModelOptions,
    pub annotator: String,
}

pub struct Playing {
    pub tour: Tour,
    pub start: Start,
    /// The scene that the presenter has asked for. One past the last is the end.
    pub wanted: usize,
    /// The scene whose cues are being played, or were last.
    pub played: usize,
    pub pending: VecDeque<Cue>,
    pub course: Course,
    /// The presenter has the keys.
    pub is_paused: bool,
    /// They have had them since the tour last began, so the UI may be in any state.
    pub was_taken_over: bool,
    pub is_timed: bool,
    /// The tabs that hold results of the presenter's, which outlast every new beginning.
    pub kept_tabs: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Course {
    StraightOn,
    ToRewind,
    /// From the start to the wanted scene, out of sight.
    Replaying,
}

impl Playing {
    /// It starts from `app` as that is now.
    pub fn new(tour: Tour, is_timed: bool, app: &App) -> Self {
        let tabs =
            app.tabs.iter().map(|tab| (tab.workspace.clone(), tab.figures.clone(), tab.settings.clone()));
        let start = Start {
            tabs: tabs.collect(),
            current: app.current,
            model: app.shell.live.options.clone(),
            annotator: app.shell.reviewer.name.clone(),
        };
        Self {
            pending: tour.scenes[0].cues.iter().cloned().collect(),
            kept_tabs: start.tabs.len()..start.tabs.len(),
            tour,
            start,
            wanted: 0,
            played: 0,
            course: Course::StraightOn,
            is_paused: false,
            was_taken_over: false,
            is_timed,
        }
    }

    /// Of the scene whose caption is shown.
    pub fn number(&self) -> usize {
        (self.wanted + 1).min(self.tour.scenes.len())
    }

    pub fn scene(&self) -> &Scene {
        &self.tour.scenes[self.number() - 1]
    }

    /// The presenter waits for a later scene, so the cues run without pauses.
    pub fn is_hurried(&self) -> bool {
        self.course == Course::ToRewind || self.played < self.wanted
    }

    /// Nobody will see the page in front, and no cue needs it, so its contents need not be worked out.
    pub fn is_about_to_leave_page(&self) -> bool {
        let next_scene = self.tour.scenes.get(self.played + 1).filter(|_| self.is_hurried());
        let next = self.pending.front().or_else(|| next_scene?.cues.first());
        matches!(next, Some(Cue::Run(_) | Cue::Chain(_) | Cue::Act(Action::Pages(_))))
    }

    pub fn go_to(&mut self, scene: usize) {
        let is_end = scene >= self.tour.scenes.len();
        if is_end && self.is_paused {
            return;
        }
        if self.was_taken_over || scene < self.played {
            self.course = Course::ToRewind;
        }
        (self.wanted, self.is_paused) = (scene.min(self.tour.scenes.len()), false);
        self.come_into_sight();
    }

    pub fn begin(&mut self, scene: usize) {
        (self.played, self.pending) = (scene, self.tour.scenes[scene].cues.iter().cloned().collect());
        self.come_into_sight();
    }

    fn come_into_sight(&mut self) {
        if !self.is_hurried() {
            self.course = Course::StraightOn;
        }
    }

    pub fn pause(&mut self) {
        (self.is_paused, self.was_taken_over, self.wanted) = (true, true, self.number() - 1);
    }
}
