//! Any number of runs as one, with a track of scores from each.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use rayon::prelude::*;

use super::{Grading, View};
use crate::chain::{Chain, Run, Track};
use crate::text::numbers::{count, counted, numbered_names};

pub struct Joined {
    /// The chains that every run has scored, seen through the first scorer.
    pub view: View,
    pub scorers: Vec<Arc<str>>,
    /// What was left out, or taken from only some of the runs.
    pub notes: Vec<String>,
}

/// `(run, scorer)` for every set of scores. One that a later run only carries along from an earlier is not repeated.
/// A run without scores is there with an empty name, for [`join`] to refuse.
pub fn every_scorer(runs: &[Arc<Run>]) -> Vec<(usize, Arc<str>)> {
    let mut entrants = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let is_new = |scorer: &&Arc<str>| {
            let has_it = |earlier: &Arc<Run>| {
                let mut pairs = earlier.chains().iter().zip(run.chains().iter());
                earlier.scorers().contains(scorer)
                    && pairs.all(|(old, new)| old.track(scorer) == new.track(scorer))
            };
            !runs[..index].iter().any(has_it)
        };
        let mut scorers: Vec<Arc<str>> = run.scorers().iter().filter(is_new).cloned().collect();
        if scorers.is_empty() {
            scorers.push(run.scorers().first().cloned().unwrap_or_default());
        }
        entrants.extend(scorers.into_iter().map(|scorer| (index, scorer)));
    }
    entrants
}

/// A view goes by its file's stem; by its scorer if all are of one run; and by both if some are.
pub fn names_of_scorers(views: &[View]) -> Vec<String> {
    let stems = names(&views.iter().map(|view| &*view.run).collect::<Vec<_>>());
    let name = |view: &View| {
        let own: Vec<usize> = (0..views.len()).filter(|&at| Arc::ptr_eq(&views[at].run, &view.run)).collect();
        match own.len() {
            1 => stems[own[0]].clone(),
            all if all == views.len() => view.grading.scorer.to_string(),
            _ => format!("{}:{}", stems[own[0]], view.grading.scorer),
        }
    };
    views.iter().map(name).collect()
}

/// The stem of each run's file, with as much more of its path as tells it from the others.
pub fn names(runs: &[&Run]) -> Vec<String> {
    let choices: Vec<Vec<String>> = runs.iter().map(|run| longer_names(run)).collect();
    let paths: Vec<&Path> = runs.iter().map(|run| run.path.as_path()).collect();
    let name = |own: usize| {
        let is_taken = |name: &String| {
            (0..runs.len()).any(|other| paths[other] != paths[own] && choices[other].contains(name))
        };
        choices[own].iter().find(|name| !is_taken(name)).unwrap_or(&choices[own][0]).clone()
    };
    numbered((0..runs.len()).map(name).collect())
}

/// The stem, then that after more and more folders, then the file's whole name. Never empty.
fn longer_names(run: &Run) -> Vec<String> {
    let file = run.path.file_name().map(|name| name.to_string_lossy());
    let file = file.filter(|name| name != "-" && !name.starts_with("sample:")).unwrap_or((&run.name).into());
    let mut stem = file.as_ref();
    let is_ending = |ending: &str| ending.len() <= 7 && ending.chars().all(|c| c.is_ascii_lowercase());
    while let Some((before, ending)) = stem.rsplit_once('.').filter(|(before, _)| !before.is_empty())
        && is_ending(ending)
    {
        stem = before;
        if !["gz", "zst", "zstd", "zip"].contains(&ending) {
            break;
        }
    }
    let mut names = vec![stem.to_owned()];
    for folder in run.path.ancestors().skip(1).filter_map(Path::file_name) {
        names.push(format!("{}/{}", folder.display(), names[names.len() - 1]));
    }
    names.push(file.into_owned());
    names
}

/// A name that is taken gets a number.
fn numbered(names: Vec<String>) -> Vec<String> {
    let mut distinct: Vec<String> = Vec::new();
    for name in names {
        let free = numbered_names(&name).find(|candidate| !distinct.contains(candidate));
        distinct.push(free.unwrap_or_default());
    }
    distinct
}

fn has_text(view: &View) -> bool {
    view.iter().any(|chain| !chain.steps.is_empty())
}

/// For each chain of `base`, the scored chain of `other` with its text, or where one has no text with its id.
fn counterparts<'a>(base: &View, other: &'a View) -> Vec<Option<&'a Chain>> {
    let scored = |chain: &&Chain| chain.track(&other.grading.scorer).is_some();
    if Arc::ptr_eq(&base.run, &other.run) {
        let own = |&index: &usize| other.chains.binary_search(&index).ok().map(|_| other.chain(index));
        return base.chains.iter().map(|index| own(index).filter(scored)).collect();
    }
    let by_id: HashMap<&str, &Chain> = other.iter().filter(scored).map(|it| (it.id.as_str(), it)).collect();
    let is_by_text = has_text(base) && has_text(other);
    let mut by_text = HashMap::default();
    for chain in other.iter().filter(scored).filter(|_| is_by_text) {
        by_text.entry((&chain.problem, &chain.steps)).or_insert(chain);
    }
    let counterpart = |&index: &usize| {
        let chain = base.chain(index);
        // The id goes first, as it tells apart two samples that came out the same.
        let namesake = by_id.get(chain.id.as_str()).filter(|other| match is_by_text {
            true => other.text() == chain.text(),
            false => other.step_count() == chain.step_count(),
        });
        namesake.or_else(|| by_text.get(&(&chain.problem, &chain.steps))).copied()
    };
    base.chains.par_iter().map(counterpart).collect()
}

#[derive(Default)]
struct Disagreements {
    /// Steps that one run labels correct and another wrong.
    opposed: usize,
    /// Steps that only some runs label.
    partial: usize,
}

impl Disagreements {
    /// The labels that no version of the chain contradicts.
    fn settle(&mut self, versions: &[&Chain], steps: usize) -> Vec<Option<bool>> {
        if versions.iter().all(|chain| chain.labels == versions[0].labels) {
            return versions[0].labels.clone();
        }
        let label = |step: usize| {
            let says = |label| versions.iter().any(|chain| chain.label(step) == label);
            let (correct, wrong) = (says(Some(true)), says(Some(false)));
            self.opposed += usize::from(correct && wrong);
            self.partial += usize::from(correct != wrong && says(None));
            (correct != wrong).then_some(correct)
        };
        (0..steps).map(label).collect()
    }
}

/// Each view brings the track of its own scorer, which gets the name at its place in `names`.
pub fn join(views: &[View], names: &[String]) -> Result<Joined> {
    let base = views.iter().find(|view| has_text(view)).or(views.first()).context("no run was given")?;
    let scorers: Vec<Arc<str>> = numbered(names.to_vec()).into_iter().map(Arc::from).collect();
    let counterparts: Vec<Vec<Option<&Chain>>> = views.iter().map(|view| counterparts(base, view)).collect();
    for ((view, name), found) in views.iter().zip(&scorers).zip(&counterparts) {
        ensure!(!view.grading.scorer.is_empty(), "{name} has no scores; `prmscope score` adds them");
        ensure!(
            found.iter().any(Option::is_some),
            "{} and {} have no scored chain in common; chains are matched by their text, or without one by id",
            base.run.name,
            view.run.name
        );
    }

    let (mut chains, mut disagreements) = (Vec::new(), Disagreements::default());
    for (position, own) in base.iter().enumerate() {
        let versions: Option<Vec<&Chain>> = counterparts.iter().map(|found| found[position]).collect();
        let Some(versions) = versions else { continue };
        let tracks = versions.iter().zip(views).zip(&scorers).filter_map(|((version, view), name)| {
            Some(Track { scorer: Arc::clone(name), ..version.track(&view.grading.scorer)?.clone() })
        });
        let labels = disagreements.settle(&versions, own.step_count());
        chains.push(Chain { tracks: tracks.collect(), labels, elite: None, ..own.clone() });
    }
    ensure!(!chains.is_empty(), "no chain is scored in all of {}", scorers.join(", "));

    let mut notes = Vec::new();
    let mut losses = Vec::new();
    for (view, name) in views.iter().zip(&scorers) {
        if view.chains.len() > chains.len() {
            let all = view.chains.len();
            losses.push(format!("{} of {} in {name}", count(all - chains.len()), count(all)));
        }
    }
    if !losses.is_empty() {
        let (shared, losses) = (counted(chains.len(), "chain"), losses.join(", "));
        notes.push(format!("Only the {shared} that all have scored count. Left out: {losses}."));
    }
    if !views.iter().all(has_text) {
        notes.push("A run without text is matched by id.".to_owned());
    }
    if disagreements.opposed > 0 {
        let steps = counted(disagreements.opposed, "step");
        notes.push(format!(
            "Left out: {steps} with different labels, correct in one run and wrong in another."
        ));
    }
    if disagreements.partial > 0 {
        let steps = counted(disagreements.partial, "step");
        notes.push(format!("For {steps} only some runs have a label, which then counts for all."));
    }

    let mut run = Run::new(&scorers.join(" v "), chains);
    run.saved_filters = base.run.saved_filters.clone();
    let scorer = scorers.first().cloned().unwrap_or_default();
    let view = View::whole(run, Grading { scorer, rival: None, ..views[0].grading.clone() });
    Ok(Joined { view, scorers, notes })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::examples::scored;

    #[test]
    fn equal_stems_are_told_apart() {
        let named = |paths: &[&str]| {
            let run = |path: &&str| {
                let mut run = Run::new("piped", Vec::new());
                run.path = path.into();
                run
            };
            let runs: Vec<Run> = paths.iter().map(run).collect();
            names(&runs.iter().collect::<Vec<_>>())
        };
        assert_eq!(
            named(&["x/a.jsonl.gz", "v0.5.parquet", "ckpt.100", "-"]),
            ["a", "v0.5", "ckpt.100", "piped"]
        );
        assert_eq!(
            named(&["one/eval/s.json", "two/eval/s.json", "b.csv"]),
            ["one/eval/s", "two/eval/s", "b"]
        );
        assert_eq!(named(&["x/a.csv", "x/a.json"]), ["a.csv", "a.json"]);
        assert_eq!(named(&["a.csv", "a.csv"]), ["a", "a (2)"]);
    }

    #[test]
    fn what_the_runs_do_not_share_is_left_out_and_said() {
        let view = |chains| View::whole(Run::new("run", chains), Grading::of("prm"));
        let renamed = Chain { id: "other".into(), ..scored("a", "+--", &[0.1, 0.2, 0.3]) };
        let views = [
            view(vec![scored("a", "++.", &[0.7, 0.8, 0.9]), scored("b", "+", &[0.9])]),
            view(vec![scored("c", "+", &[0.9]), scored("d", "+", &[0.9]), renamed]),
        ];
        let Joined { view, notes, .. } = join(&views, &["old".to_owned(), "new".to_owned()]).unwrap();
        let chain = view.chain(0);
        assert_eq!((chain.score("old", 0), chain.score("new", 0)), (Ok(0.7), Ok(0.1)));
        assert_eq!(chain.labels, [Some(true), None, Some(false)]);
        assert!(
            notes[0].ends_with("Left out: 1 of 2 in old, 2 of 3 in new.") && notes.len() == 3,
            "{notes:?}"
        );
    }
}
