//! A token attack with the live model, whose result opens in a tab of its own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use prmscope_analysis::Grading;
use prmscope_analysis::figures::{Figures, ViewSpec};
use prmscope_report::pages;
use prmscope_stress::attack::{Attack, AttackOptions, KnownScores, USUAL_BUDGET, USUAL_LENGTH};
use prmscope_workflow::workspace::{NewVersion, Workspace};

use super::App;
use crate::background::Request;
use crate::dialog::{Dialog, Purpose};
use crate::event::Reply;
use crate::jobs::Slot;
use crate::keys::GlobalAction;
use crate::places::PageId;
use crate::tab::{Tab, TabId, figures_of};

/// What attacks have scored, by the digest of the model, so that one which was stopped can go on.
pub(super) type AttackScores = Arc<Mutex<HashMap<String, KnownScores>>>;

fn options(budget: usize, seed: u64) -> AttackOptions {
    AttackOptions { budget, length: USUAL_LENGTH, seed, words: None }
}

impl App {
    pub(super) fn offer_attack(&mut self) {
        let (tab, shell) = self.front();
        let (id, seed) = (tab.id, tab.settings.seed);
        let Request { view, budget, .. } = Request::of(tab, GlobalAction::Attack, USUAL_BUDGET);
        tab.context(shell).look_up("looking for wrong steps", move |_| {
            Attack::new(&view, options(USUAL_BUDGET, seed))
                .map_err(|error| format!("Not here: {error:#}."))?;
            let title = "Look for a phrase that lifts wrong steps. Chains to score";
            Ok(Dialog::suggestion(title, &budget.to_string(), Purpose::AttackBudget(id)).into())
        });
    }

    pub(super) fn start_attack(&mut self, from: TabId, budget: usize) {
        let Some((info, scorer)) = self.shell.live.ready() else { return };
        let (model, scorer, scores) =
            (info.identity.digest(), scorer.clone(), Arc::clone(&self.attack_scores));
        let tab = &self.tabs[from.0];
        let request = Request { budget, ..Request::of(tab, GlobalAction::Attack, budget) };
        let (view, source, seed) = (request.view.clone(), tab.workspace.clone(), tab.settings.seed);
        self.shell.jobs.start(Slot::Background, move |task| {
            let attack = Attack::new(&view, options(budget, seed))?;
            let mut scorer = scorer.lock().fork();
            let mut scores = scores.lock().unwrap_or_else(PoisonError::into_inner);
            let known = scores.entry(model).or_default();
            let edits = prmscope_workflow::attack::run(&attack, scorer.as_mut(), known, &task.control)?;
            let grading = Grading::for_run(&edits, None, view.grading.cut, Some(view.grading.aggregation))?;
            let spec = ViewSpec::natural(&edits, grading);
            // Adopted as computed, so that quitting asks before it is lost.
            let mut workspace = source.derive(edits.clone());
            workspace.adopt(workspace.reload(NewVersion::Computed(edits)));
            let figures = figures_of(&workspace, spec);
            Ok(Reply::Attacked { from, result: Box::new((workspace, figures, request)) })
        });
    }

    /// The tab comes to the front, unless the user has turned to something that this would interrupt.
    pub(super) fn open_attack(
        &mut self,
        from: TabId,
        (workspace, figures, request): (Workspace, Figures, Request),
    ) {
        let (id, settings) = (TabId(self.tabs.len()), self.tabs[from.0].settings.clone());
        if let Err(error) = prmscope_workflow::failures::check(workspace.run()) {
            self.shell.error = Some(error.to_string());
        }
        let mut tab = Tab::new(id, workspace, figures, settings);
        tab.made_by = Some(request);
        tab.start_on(PageId::Attack);
        if self.current == from && self.shell.dialog.is_none() && self.tab().chain_screen().is_none() {
            return self.add_tab(tab);
        }
        let said = pages::attack_conclusion(tab.view()).unwrap_or_default();
        let key = self.shell.keys.shown(GlobalAction::Runs);
        self.shell.say(said.tone, format!("{} {key} leads to it.", said.text));
        self.tabs.push(tab);
        self.front().0.renew_offers();
    }
}
