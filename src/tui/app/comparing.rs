//! Choosing what to compare or rank: the scorers of one run, or open runs joined by chain. The earlier is the old one.

use std::sync::Arc;

use super::App;
use super::commands::opened;
use crate::analysis::compare::Rival;
use crate::analysis::join::{self, Joined};
use crate::analysis::{Grading, View};
use crate::text::numbers::counted;
use crate::tui::command::{Command, Outcome, TabCommand};
use crate::tui::dialog::{Dialog, Item, item};
use crate::tui::jobs::Slot;
use crate::tui::keys::{GlobalAction, ViewAction};
use crate::tui::screens::page::PageKind;
use crate::tui::tab::{Tab, TabId};

/// One choice needs no asking. `advice` says how to get one.
fn choice(title: &str, mut items: Vec<Item>, advice: &str) -> Result<Command, String> {
    match items.len() {
        0 => Err(format!("There is no other scorer or run to compare with. {advice}")),
        1 => Ok(items.remove(0).command),
        _ => Ok(Dialog::picker(title, items, 0).into()),
    }
}

impl App {
    fn how_to_get_a_rival(&self) -> String {
        let [open, score] =
            [GlobalAction::OpenRun, GlobalAction::ScoreInView].map(|it| self.shell.keys.shown(it));
        format!("{open} opens another run, and {score} scores this one with the live model.")
    }

    pub(super) fn offer_rivals(&mut self) -> Outcome {
        let (tab, mut items) = (self.tab(), Vec::new());
        for scorer in tab.run().scorers().iter().filter(|scorer| **scorer != tab.spec.grading.scorer) {
            items.push(item(scorer.to_string(), "in this run", TabCommand::CompareWith(scorer.clone())));
        }
        for other in self.tabs.iter().filter(|other| other.id != tab.id && !other.run().scorers().is_empty())
        {
            let name = &other.run().name;
            items.push(if tab.run().search().is_some() && other.run().search().is_some() {
                item(name, "before and after", TabCommand::OpenPage(PageKind::BeforeAndAfter(other.id)))
            } else {
                item(name, "joined by chain", Command::JoinWith(other.id))
            });
        }
        if items.len() > 1 {
            items.push(item("all of them", "ranked", Command::Act(ViewAction::Ranking.into())));
        }
        self.shell.then(choice("Compare with", items, &self.how_to_get_a_rival())?);
        Ok(())
    }

    pub(super) fn offer_rankings(&mut self) {
        // A run that was joined or searched here is no checkpoint of its own.
        let is_candidate = |tab: &&Tab| tab.workspace.source().is_some() && !tab.run().scorers().is_empty();
        let runs: Vec<TabId> = self.tabs.iter().filter(is_candidate).map(|tab| tab.id).collect();
        let advice = self.how_to_get_a_rival();
        let (tab, shell) = self.front();
        let (view, is_among_runs) = (tab.view().clone(), runs.contains(&tab.id));
        tab.context(shell).answer(move || {
            let (mut items, mut offered) = (Vec::new(), 1);
            // A scorer that has seen few chains would narrow the ranking to those.
            for (least_share, which) in
                [(0.5, "this run"), (0.0, "this run, on the steps that all have scored")]
            {
                let scorers = step_scorers(&view, least_share);
                if scorers.len() > offered {
                    offered = scorers.len();
                    items.push(item(which, counted(offered, "scorer"), TabCommand::Rank(scorers)));
                }
            }
            if is_among_runs && runs.len() > 1 {
                items.push(item(
                    "the open runs that have its chains",
                    "joined by chain",
                    Command::RankRuns(runs),
                ));
            }
            choice("Rank", items, &advice)
        });
    }

    pub(super) fn join_with(&mut self, other: TabId) {
        let tabs = [self.current.min(other), self.current.max(other)];
        self.open_joined(&tabs, |joined| {
            let [old, new] = [0, 1].map(|place| Arc::clone(&joined.scorers[place]));
            let (at_old, own_cut) = (joined.view.clone(), joined.view.grading.cut);
            let cut = Rival::at_equal_false_alarms(&at_old, &new).map_or(own_cut, |it| it.cut);
            (Grading { scorer: new, cut, ..at_old.grading }, TabCommand::CompareWith(old))
        });
    }

    pub(super) fn rank_runs(&mut self, tabs: &[TabId]) {
        self.open_joined(tabs, |joined| {
            (joined.view.grading.clone(), TabCommand::Rank(joined.scorers.clone()))
        });
    }

    /// In a tab of its own, under the filter of the tab in front. Runs with none of that tab's chains stay out.
    fn open_joined(&mut self, tabs: &[TabId], opening: fn(&Joined) -> (Grading, TabCommand)) {
        let views: Vec<View> = tabs.iter().map(|tab| self.tabs[tab.0].view().clone()).collect();
        let (front, workspace, query) =
            (self.tab().view().clone(), self.tab().workspace.clone(), self.tab().spec.query.clone());
        self.shell.jobs.start(Slot::Open, move |task| {
            task.control.items("joining the runs", 0, 0);
            let join = |views: &[View]| join::join(views, &join::names_of_scorers(views));
            let (front, mut views) = (front.unfiltered(), Vec::from_iter(views.iter().map(View::unfiltered)));
            let joined = join(&views).or_else(|error| {
                views.retain(|view| join(&[front.clone(), view.clone()]).is_ok());
                if views.len() > 1 { join(&views) } else { Err(error) }
            })?;
            let (grading, then) = opening(&joined);
            let mut run = Arc::unwrap_or_clone(joined.view.run);
            run.notes = joined.notes;
            Ok(opened(workspace.derive(run), grading, &query, None, Some(then.into())))
        });
    }
}

/// Those that gave step scores to more than this share of the chains in view, with the old one of a comparison first.
fn step_scorers(view: &View, least_share: f64) -> Vec<Arc<str>> {
    let mut scorers = view.run.scorers().to_vec();
    scorers.retain(|scorer| {
        let scored = view.iter().filter(|chain| chain.step_scores(scorer).is_ok()).count();
        scored as f64 > least_share * view.chains.len() as f64
    });
    scorers.sort_by_key(|scorer| view.grading.rival.as_ref().is_none_or(|old| old.scorer != *scorer));
    scorers
}
