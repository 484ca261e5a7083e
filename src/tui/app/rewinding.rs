//! Taking the UI back to where a tour began.

use super::App;
use crate::event::Reply;
use crate::jobs::Slot;
use crate::reviewer::Reviewer;
use crate::screens::chain::draft::Draft;
use crate::tab::{Tab, TabId, figures_of};
use crate::tour::playing::Course;

impl App {
    /// Once nothing is being written, it empties the folder of the tour's verdicts and pins. The next tick rewinds.
    pub(super) fn prepare_to_rewind(&mut self) {
        let jobs = &mut self.shell.jobs;
        if jobs.is_running(Slot::Background) {
            return jobs.stop(Slot::Background);
        }
        let writes = |slot: Slot| matches!(slot, Slot::Store | Slot::Pins(_) | Slot::Export | Slot::Tour);
        if jobs.slots().any(writes) {
            return;
        }
        let scratch = self.scratch.clone();
        jobs.start(Slot::Tour, move |_| {
            if let Some(scratch) = scratch.filter(|scratch| scratch.exists()) {
                std::fs::remove_dir_all(&scratch)?;
                std::fs::create_dir(&scratch)?;
            }
            Ok(Reply::TourTick)
        });
    }

    /// Scores and searches that the presenter made are real work, and go on in tabs after the tour's own.
    pub(super) fn rewind(&mut self) {
        let (Some(tour), shell) = (&mut self.tour, &mut self.shell) else { return };
        for slot in Vec::from_iter(shell.jobs.slots().filter(|&slot| slot != Slot::Model)) {
            shell.jobs.abandon(slot);
        }
        let mut views = tour.start.tabs.clone();
        for tab in &self.tabs {
            let is_presenters = tour.was_taken_over || tour.kept_tabs.contains(&tab.id.0);
            if is_presenters && tab.has_unsaved_results() {
                let workspace = tab.latest_workspace();
                let figures = figures_of(&workspace, tab.spec.clone());
                views.push((workspace, figures, tab.settings.clone()));
            }
        }
        tour.kept_tabs = tour.start.tabs.len()..views.len();
        let tab = |(id, (workspace, figures, settings))| Tab::new(TabId(id), workspace, figures, settings);
        self.tabs = views.into_iter().enumerate().map(tab).collect();

        shell.reset_display();
        shell.live.start_afresh(&tour.start.model, &mut shell.jobs);
        shell.reviewer = Reviewer::named(&tour.start.annotator);
        shell.typed = Draft::default();
        shell.commands.clear();
        (shell.dialog, shell.notice, self.news) = (None, None, None);
        (tour.course, tour.was_taken_over) = (Course::Replaying, false);
        tour.begin(0);
        let first = tour.start.current;
        self.show_tab(first);
    }
}
