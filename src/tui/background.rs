//! Long work with the live model: scoring a run or a cell, and searching for exploits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use prmscope_analysis::descriptor::Descriptor;
use prmscope_analysis::figures::ViewSpec;
use prmscope_analysis::metric::Metric;
use prmscope_analysis::{Grading, View};
use prmscope_core::chain::Run;
use prmscope_core::control::Cancelled;
use prmscope_core::text::numbers::counted;
use prmscope_stress::search::{Search, SearchOptions};
use prmscope_workflow::failures;
use prmscope_workflow::score::{score_chains, track_for};
use prmscope_workflow::search::{self, SearchPlan};
use prmscope_workflow::workspace::{ComputedScores, NewVersion, ScoredChain};

use super::command::{ModelUse, Outcome};
use super::dialog::{Dialog, Purpose, item};
use super::event::{Reply, TabReply};
use super::jobs::Slot;
use super::keys::GlobalAction;
use super::screens::Screen;
use super::screens::diagnosis::Wanted;
use super::screens::list::Source;
use super::shell::Shell;
use super::tab::{Tab, TabId, figures_of};

const SUGGESTED_BUDGET: usize = 200;
/// How often results are shown, and with that made safe from a signal.
const REDRAW: Duration = Duration::from_millis(100);
/// Taking in more scores at once would hold up a key.
const LARGEST_BATCH: usize = 256;
/// For the rows of a search's empty grid. The search itself looks at all, and its first results bring any others.
const PARENTS_LOOKED_AT: usize = 500;

pub enum BackgroundWork {
    Score { tab: TabId, run: Arc<Run>, chains: Vec<usize> },
    Perturb { from: TabId, chains: usize },
    Search { from: TabId, budget: usize },
    Attack { from: TabId, budget: usize },
    Diagnose(Wanted),
}

/// What a search or an attack was asked to do. Its result holds only a few of the chains that it started from.
pub struct Request {
    pub action: GlobalAction,
    pub view: View,
    pub budget: usize,
}

impl Request {
    /// In the tab of its own result it is the same work again, under the aggregation in view.
    pub fn of(tab: &Tab, action: GlobalAction, usual_budget: usize) -> Self {
        match tab.made_by.as_ref().filter(|earlier| earlier.action == action) {
            Some(earlier) => {
                let mut view = earlier.view.clone();
                view.grading.aggregation = tab.view().grading.aggregation;
                Self { action, view, budget: earlier.budget }
            }
            None => Self { action, view: tab.view().clone(), budget: usual_budget },
        }
    }
}

pub fn check_idle(shell: &Shell) -> Outcome {
    if shell.jobs.is_running(Slot::Background) {
        return Err(format!("Other work is running; {} stops it.", shell.keys.shown(GlobalAction::Stop)));
    }
    Ok(())
}

/// What was finished before a stop is kept, so a stop is no error.
pub fn failure<T>(outcome: Result<T>) -> Option<String> {
    outcome.err().filter(|error| !error.is::<Cancelled>()).map(|error| format!("{error:#}"))
}

pub fn offer_scoring(tab: &mut Tab, shell: &mut Shell) {
    let nearby = match tab.screen() {
        None => Some(("this cell", tab.chains_of(Source::Cell))),
        Some(Screen::Page(_)) => None,
        Some(_) => Some(("what is on screen", tab.on_screen())),
    };
    let offers = nearby.into_iter().chain([("everything in view", tab.chains_of(Source::Everything))]);
    let (id, run, title) = (tab.id, Arc::clone(tab.run()), format!("Score with {}", shell.live.name()));
    let judge = shell.live.ready().and_then(|(info, _)| info.identity.served_judge().cloned());
    tab.context(shell).answer(move || {
        let mut items = Vec::new();
        for (name, offered) in offers {
            let mut chains = offered.indexes();
            let mut detail = counted(chains.len(), "chain");
            let parents: Vec<usize> = chains.iter().filter_map(|&chain| run.parent_index(chain)).collect();
            chains.extend(parents);
            chains.sort_unstable();
            chains.dedup();
            if let Some(judge) = &judge {
                let requests =
                    chains.iter().map(|&chain| judge.requests(run.chains()[chain].steps.len())).sum();
                detail += &format!(", up to {}", counted(requests, "request"));
            }
            if chains.iter().any(|&chain| !run.chains()[chain].steps.is_empty()) {
                let work = BackgroundWork::Score { tab: id, run: Arc::clone(&run), chains };
                items.push(item(name, detail, ModelUse::Background(work)));
            }
        }
        if items.is_empty() {
            return Err("There is no text to score.".to_owned());
        }
        Ok(Dialog::picker(&title, items, 0).into())
    });
}

pub fn score(tab: TabId, run: Arc<Run>, chains: Vec<usize>, shell: &mut Shell) {
    let Some((info, scorer)) = shell.live.ready() else { return };
    let (name, model, shared) = (info.name.clone(), info.identity.clone(), scorer.clone());
    shell.jobs.start(Slot::Background, move |task| {
        let mut scorer = shared.lock().fork();
        // Forks share a judge's replies, and the other one is busy scoring.
        let critic = scorer.fork();
        let track = track_for(&run, &name, scorer.as_mut(), &task.control)?;
        let anchor = shared.anchor_scores(scorer.as_mut(), &task.control)?;
        let tell = |chains: Vec<ScoredChain>| {
            let (model, track, anchor) = (model.clone(), track.clone(), anchor.clone());
            task.tell(Reply::Tab(
                tab,
                TabReply::Scores(ComputedScores { model, track, anchor, chains }.into()),
            ));
        };
        let (mut batch, mut done, mut told) = (Vec::new(), 0, Instant::now());
        let mut failed = 0;
        let outcome = score_chains(&run, &chains, scorer.as_mut(), None, &task.control, |chain, pass| {
            if failures::is_finished(&pass.scores) {
                done += 1;
            } else {
                failed += 1;
                // A failure takes the place of no scores.
                if run.chains()[chain].step_scores(&track).is_ok_and(failures::is_finished) {
                    return;
                }
            }
            let mut scored = ScoredChain::new(&run, chain, pass);
            scored.critique = critic.critique(run.chains()[chain].text());
            batch.push(scored);
            if batch.len() == LARGEST_BATCH || told.elapsed() >= REDRAW {
                tell(std::mem::take(&mut batch));
                told = Instant::now();
            }
        });
        if !batch.is_empty() {
            tell(batch);
        }
        let left = (failed > 0).then(|| {
            format!(
                "The model left {} unscored, wholly or in part. Scoring again tries those too.",
                counted(failed, "chain")
            )
        });
        Ok(Reply::Tab(
            tab,
            TabReply::ScoringEnded { track, chains: done, failure: failure(outcome).or(left) },
        ))
    });
}

pub fn offer_search(tab: &mut Tab, shell: &mut Shell) {
    let (id, Request { view, budget, .. }) =
        (tab.id, Request::of(tab, GlobalAction::Search, SUGGESTED_BUDGET));
    let model = shell.live.ready().map(|(info, _)| info.identity.clone());
    tab.context(shell).answer(move || {
        let parents = view.iter().filter(|chain| Search::can_flip(chain)).count();
        if parents == 0 {
            return Err("No chain in view is known to be correct, so there is nothing to flip.".to_owned());
        }
        let (parents, how) = (counted(parents, "correct chain"), view.grading.aggregation.name());
        let mut title = format!("Search {parents} under {how}. Candidates");
        let requests = model.map_or(0, |model| search::requests_per_candidate(&view, &model));
        if requests > 0 {
            title += &format!(", at about {} each", counted(requests, "request"));
        }
        Ok(Dialog::suggestion(&title, &budget.to_string(), Purpose::SearchBudget(id)).into())
    });
}

/// Returns the tab of the archive, which fills in as the search goes.
pub fn search(from: &Tab, budget: usize, id: TabId, shell: &mut Shell) -> Option<Tab> {
    let (info, scorer) = shell.live.ready()?;
    let request = Request { budget, ..Request::of(from, GlobalAction::Search, budget) };
    let (view, scorer) = (request.view.clone(), scorer.clone());
    let options = SearchOptions {
        margin: from.settings.margin(&view.run),
        cut: shell.live.cut(&view.grading),
        ..SearchOptions::new(budget, from.settings.seed, view.grading.aggregation)
    };
    let confirming = search::usual_confirming(&shell.live.options, &info.identity);
    let plan = SearchPlan {
        interval: REDRAW,
        confirming,
        ..SearchPlan::new(&format!("search of {}", view.run.name), options)
    };
    let mut empty = Run::new(&plan.name, Vec::new());
    let parents = view.iter().filter(|chain| plan.options.is_parent(chain));
    empty.archive = Some(plan.options.archive(parents.take(PARENTS_LOOKED_AT)));
    let grading = Grading { scorer: info.name.as_str().into(), rival: None, ..view.grading.clone() };
    let (x, y) = (Descriptor::Cell(1), Descriptor::Cell(0));
    let spec = ViewSpec { metric: Metric::Objective, x, y, ..ViewSpec::natural(&empty, grading) };
    let workspace = from.workspace.derive(empty);
    let figures = figures_of(&workspace, spec);

    shell.jobs.start(Slot::Background, move |task| {
        let (mut scorer, mut candidates) = (scorer.lock().fork(), 0);
        let outcome = search::run(&view, &plan, scorer.as_mut(), &task.control, |archive| {
            candidates = archive.search().map_or(0, |search| search.scored);
            task.tell(Reply::Tab(id, TabReply::Archive(NewVersion::Computed(archive).into())));
            Ok(())
        });
        let outcome = outcome.and_then(|searched| failures::check(&searched.archive));
        Ok(Reply::Tab(id, TabReply::SearchEnded { candidates, failure: failure(outcome) }))
    });
    let mut tab = Tab::new(id, workspace, figures, from.settings.clone());
    tab.made_by = Some(request);
    Some(tab)
}
