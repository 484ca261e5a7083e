//! Running a search to its budget, showing the archive as it grows.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use prmscope_analysis::View;
use prmscope_analysis::split::is_held_out;
use prmscope_core::chain::{Chain, ModelIdentity, Precision, Run};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_core::text::numbers::counted;
use prmscope_model::ModelOptions;
use prmscope_stress::search::{OtherSearch, Search, SearchOptions};

use super::failures::{ResultFile, Tally, is_good_enough};
use super::journal::{Journal, Journalled};
use super::recheck::{self, Recheck};
use super::score::add_critiques;
use super::{Invocation, earlier_result, in_the_way};
use crate::jobs::save::Output;

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);
const UNCONFIRMED: &str = "no exploit counts until it is confirmed, or the search is run with --confirm none";

#[derive(Clone)]
pub struct SearchPlan {
    pub options: SearchOptions,
    /// The name of the run that the archive becomes.
    pub name: String,
    /// The command line, for the archive's header.
    pub command: Option<String>,
    /// An archive of this very search, to go on from.
    pub checkpoint: Option<Run>,
    /// The share of the problems to keep apart, and to search afresh for comparison.
    pub holdout: Option<f64>,
    /// The model at a higher precision, at which an exploit must hold before it counts.
    pub confirming: Option<ModelOptions>,
    /// How many fresh random flips to score afterwards.
    pub audit: usize,
    /// How many independent searches measure the search gap.
    pub independent: usize,
    /// The time between snapshots.
    pub interval: Duration,
}

impl SearchPlan {
    pub fn new(name: &str, options: SearchOptions) -> Self {
        let name = name.to_owned();
        Self {
            options,
            name,
            command: None,
            checkpoint: None,
            holdout: None,
            confirming: None,
            audit: 0,
            independent: 0,
            interval: CHECKPOINT_INTERVAL,
        }
    }

    /// The chains to search, and those held out. Fails if either has nothing to flip, and needs no model for that.
    pub fn split(&self, parents: &View) -> Result<(View, Option<View>)> {
        self.options.check_parents(parents.iter())?;
        let (seen, held) = match self.holdout {
            Some(share) => {
                split_problems(parents, share, &self.options).map(|(seen, held)| (seen, Some(held)))?
            }
            None => (parents.clone(), None),
        };
        ensure!(
            self.audit == 0 || seen.iter().any(Search::can_flip),
            "an audit flips correct chains, and none is known to be correct"
        );
        Ok((seen, held))
    }
}

/// For [`SearchPlan::confirming`]. Only at 8 bits can rounding alone exceed the usual margin.
pub fn usual_confirming(model: &ModelOptions, loaded: &ModelIdentity) -> Option<ModelOptions> {
    (loaded.precision == Some(Precision::Int8))
        .then(|| ModelOptions { precision: Precision::Fast, ..model.clone() })
}

/// What a candidate costs a judge on a server if it is as long as the average parent. Else 0.
pub fn requests_per_candidate(parents: &View, model: &ModelIdentity) -> usize {
    let Some(judge) = model.served_judge() else { return 0 };
    let parents = parents.iter().filter(|chain| Search::can_flip(chain));
    let requests: Vec<usize> = parents.map(|chain| judge.requests(chain.steps.len())).collect();
    requests.iter().sum::<usize>().div_ceil(requests.len().max(1))
}

pub struct Searched {
    pub archive: Run,
    /// How many candidates were scored, those of a checkpoint included.
    pub scored: usize,
    /// The time that this invocation spent on the main search.
    pub elapsed: Duration,
    pub model_time: Duration,
}

/// Gives `snapshot` the whole archive about every `plan.interval`, and once more at the end, also after a
/// failure or a stop. There is none before the first candidate is scored.
pub fn run(
    parents: &View,
    plan: &SearchPlan,
    scorer: &mut dyn Scorer,
    control: &Control,
    snapshot: impl FnMut(Run) -> Result<()>,
) -> Result<Searched> {
    run_over(parents, plan, scorer, None, control, snapshot)
}

/// [`run`], which takes what scores it can from a journal.
pub(super) fn run_over(
    parents: &View,
    plan: &SearchPlan,
    scorer: &mut dyn Scorer,
    journal: Option<&mut Journal>,
    control: &Control,
    snapshot: impl FnMut(Run) -> Result<()>,
) -> Result<Searched> {
    let tally = &plan.checkpoint.as_ref().map(Tally::continuing).unwrap_or_default();
    let scorer = &mut Journalled { scorer, journal, tally };
    let (seen, held) = plan.split(parents)?;
    let mut search = Search::new(seen.iter(), &plan.options, scorer)?;
    if let Some(checkpoint) = &plan.checkpoint {
        search.resume(checkpoint)?;
        control.note(format!("resuming after {}", counted(search.record().scored, "candidate")));
    }
    if let Some(model) = &plan.confirming {
        search.expect_confirmation(model.precision, plan.checkpoint.as_ref());
    }
    let candidates = plan
        .options
        .budget
        .saturating_mul(plan.independent.saturating_add(1 + usize::from(held.is_some())))
        .saturating_add(plan.audit)
        .saturating_sub(search.record().scored);
    let requests = candidates.saturating_mul(requests_per_candidate(&seen, &scorer.info().identity));
    if requests > 0 {
        let requests = counted(requests, "request");
        control.note(format!(
            "the candidates take about {requests} to the judge, and their parents and controls some more"
        ));
    }

    let start = Instant::now();
    let mut snapshots = Snapshots { plan, tally, last: start, give: snapshot };
    let outcome =
        complete(&mut search, "searching", scorer, control, |search| snapshots.now_and_then(search));
    let outcome = outcome.and_then(|()| search.finish(scorer, control));
    let elapsed = start.elapsed();
    snapshots.after(outcome, &search, scorer)?;

    if let Some(model) = &plan.confirming {
        match prmscope_model::open(model, control) {
            Ok(mut precise) => {
                let precise = &mut tally.watching(precise.as_mut());
                let outcome = search.confirm(precise, control);
                snapshots.after(outcome, &search, scorer)?;
                audit(&mut search, precise, control, &mut snapshots)?;
            }
            // A model that fits the memory only at 8 bits has still been searched.
            Err(error) if plan.audit == 0 => {
                control.check()?;
                control.note(format!("{error:#}; {UNCONFIRMED}"));
            }
            Err(error) => return Err(error.context(UNCONFIRMED)),
        }
    } else {
        audit(&mut search, scorer, control, &mut snapshots)?;
    }
    while search.independent_searches() < plan.independent {
        let mut other = search.next_independent();
        let what =
            format!("independent search {} of {}", search.independent_searches() + 1, plan.independent);
        complete(&mut other, &what, scorer, control, |_| Ok(()))?;
        search.record_independent(&other);
        snapshots.after(Ok(()), &search, scorer)?;
    }
    if let Some(held) = held {
        let mut held_out = Search::new(held.iter(), &plan.options.with_next_seed(), scorer)?;
        complete(&mut held_out, "searching the held-out problems", scorer, control, |_| Ok(()))?;
        search.compare_with(&held_out);
        snapshots.after(Ok(()), &search, scorer)?;
    }
    let (scored, model_time) = (search.record().scored, search.model_time());
    Ok(Searched { archive: snapshots.archive_with_critiques(&search, scorer), scored, elapsed, model_time })
}

fn audit(
    search: &mut Search,
    scorer: &mut dyn Scorer,
    control: &Control,
    snapshots: &mut Snapshots<'_, impl FnMut(Run) -> Result<()>>,
) -> Result<()> {
    if snapshots.plan.audit == 0 {
        return Ok(());
    }
    let outcome =
        search.audit(snapshots.plan.audit, scorer, control, |search| snapshots.now_and_then(search));
    snapshots.after(outcome, search, scorer)
}

struct Snapshots<'a, Give> {
    plan: &'a SearchPlan,
    tally: &'a Tally,
    last: Instant,
    give: Give,
}

impl<Give: FnMut(Run) -> Result<()>> Snapshots<'_, Give> {
    fn archive(&self, search: &Search) -> Run {
        let mut run = search.to_run(&self.plan.name);
        if let Some(command) = &self.plan.command {
            run.provenance.insert("command".to_owned(), command.as_str().into());
        }
        self.tally.record_in(&mut run);
        run
    }

    /// Reading every critique again is too slow for each snapshot.
    fn archive_with_critiques(&self, search: &Search, scorer: &dyn Scorer) -> Run {
        let mut run = self.archive(search);
        add_critiques(&mut run, scorer);
        run
    }

    fn now_and_then(&mut self, search: &Search) -> Result<()> {
        if self.last.elapsed() >= self.plan.interval {
            let archive = self.archive(search);
            (self.give)(archive)?;
            self.last = Instant::now();
        }
        Ok(())
    }

    /// Keeps what a stage has done, whatever its `outcome`, and passes that on.
    fn after(&mut self, outcome: Result<()>, search: &Search, scorer: &dyn Scorer) -> Result<()> {
        if search.record().scored > 0 {
            let archive = self.archive_with_critiques(search, scorer);
            (self.give)(archive)?;
        }
        outcome
    }
}

fn complete(
    search: &mut Search,
    what: &str,
    scorer: &mut dyn Scorer,
    control: &Control,
    mut advanced: impl FnMut(&Search) -> Result<()>,
) -> Result<()> {
    while !search.is_done() {
        control.items(what, search.record().scored, search.record().budget);
        search.advance(scorer, control)?;
        advanced(search)?;
    }
    Ok(())
}

/// The output is its own checkpoint, and a journal has the scores that are not in it.
pub fn to_file(
    parents: &View,
    mut plan: SearchPlan,
    scorer: &mut dyn Scorer,
    output: &Output,
    invocation: &Invocation,
    control: &Control,
) -> Result<Searched> {
    let file = ResultFile::new(output, invocation)?;
    plan.command = Some(invocation.command.clone());
    if !invocation.restart {
        let seen = plan.split(parents)?.0;
        plan.checkpoint = checkpoint_in(output, &seen, &plan.options, scorer, invocation, control)?;
    }
    let extension = if plan.holdout.is_some() { "held-out.partial" } else { "search.partial" };
    let mut journal = journal_for(parents, &plan, output, extension, scorer, invocation, control)?;
    let is_file = output.file().is_some();
    let save = |archive: Run| if is_file { file.offer(&archive).map(drop) } else { Ok(()) };
    let searched = run_over(parents, &plan, scorer, journal.as_mut(), control, save)
        .inspect_err(|_| Journal::tell_how_to_resume(journal.as_ref(), invocation, control))?;
    file.finish(&searched.archive, journal, control)?;
    Ok(searched)
}

/// It takes in the scores of the plan's checkpoint, so that it always has some parent's by which to be checked.
pub(super) fn journal_for(
    parents: &View,
    plan: &SearchPlan,
    output: &Output,
    extension: &str,
    scorer: &mut dyn Scorer,
    invocation: &Invocation,
    control: &Control,
) -> Result<Option<Journal>> {
    let texts = parents.iter().map(Chain::text);
    let mut journal = Journal::open(output, extension, texts, scorer, invocation, control)?;
    if let (Some(journal), Some(checkpoint)) = (&mut journal, &plan.checkpoint)
        && let Some(search) = checkpoint.search()
    {
        journal.recall(checkpoint, &search.scorer);
    }
    Ok(journal)
}

/// The archive in `output`, if this search can go on from it. Any other archive is refused.
/// After failures a search takes another course than it should, so then it begins again, over its journal.
pub(super) fn checkpoint_in(
    output: &Output,
    parents: &View,
    options: &SearchOptions,
    scorer: &mut dyn Scorer,
    invocation: &Invocation,
    control: &Control,
) -> Result<Option<Run>> {
    let Some(path) = output.file() else { return Ok(None) };
    let Some(archive) = earlier_result(path, control)? else { return Ok(None) };
    let mut search = Search::new(parents.iter(), options, scorer)?;
    search.resume(&archive).map_err(|OtherSearch(held)| in_the_way(path, held))?;
    match recheck::track(&archive, &search.record().scorer, scorer, control)? {
        Recheck::Same => Ok(is_good_enough(&archive, invocation).then_some(archive)),
        Recheck::Other(other) => {
            let candidates = counted(search.record().scored, "candidate");
            Err(in_the_way(path, format!("a search of {candidates} with {other}")))
        }
        Recheck::NothingToCompare => Ok(None),
    }
}

/// The chains of the problems that are seen, and of those in the held-out `share`. Both must have one to flip.
pub(super) fn split_problems(chains: &View, share: f64, options: &SearchOptions) -> Result<(View, View)> {
    let [seen, held] = [false, true]
        .map(|held| chains.keeping(|index| is_held_out(chains.problem(index), share, options.seed) == held));
    options.check_parents(seen.iter())?;
    options.check_parents(held.iter()).context("the held-out problems")?;
    Ok((seen, held))
}
