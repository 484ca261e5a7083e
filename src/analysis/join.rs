//! Any number of runs as one, with a track of scores from each. Every comparison of runs joins them here.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};
use prmscope_core::chain::{Chain, ChainText, Missing, Run, Track};
use prmscope_core::net;
use prmscope_core::text::numbers::{count, counted, numbered_names};

use super::accuracy::is_agents_judge;
use super::descriptor::Descriptor;
use super::{Grading, View};

pub struct Joined {
    /// The chains that every run has scored, seen through the first scorer. Its run says what was left out.
    pub view: View,
    pub scorers: Vec<Arc<str>>,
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
    let path = PathBuf::from(net::without_credentials(&run.path.to_string_lossy()));
    let file = path.file_name().map(|name| name.to_string_lossy());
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
    for folder in path.ancestors().skip(1).filter_map(Path::file_name) {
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

fn has_text(chain: &Chain) -> bool {
    !chain.steps.is_empty()
}

/// The ids that name a chain, as opposed to its place in the file or among its namesakes.
fn stated_ids(run: &Run) -> HashSet<&str> {
    if run.reading.ids_are_positions {
        return HashSet::default();
    }
    let mut ids: HashSet<&str> = run.chains().iter().map(|chain| chain.id.as_str()).collect();
    // Reading turns a repeated id into `id#2`, `id#3` and so on.
    let repeated: HashSet<&str> =
        ids.iter().filter_map(|id| id.strip_suffix("#2")).filter(|id| ids.contains(id)).collect();
    ids.retain(|id| {
        !repeated.contains(id) && id.rsplit_once('#').is_none_or(|(id, _)| !repeated.contains(id))
    });
    ids
}

/// The fields that number the candidates of a problem.
const CANDIDATE_NUMBERS: [&str; 6] =
    ["candidate_index", "candidate_idx", "candidate_id", "sample_index", "sample_idx", "completion_index"];

/// Its group or problem, and its number there if the file states one.
fn attempt(chain: &Chain) -> (&str, Option<u64>) {
    (chain.group_key(), CANDIDATE_NUMBERS.iter().find_map(|field| chain.fields.get(field)?.as_u64()))
}

/// Each chain that is the only one of its [`attempt`].
fn only_attempts(run: &Run) -> HashMap<(&str, Option<u64>), usize> {
    let mut found = HashMap::<_, Option<usize>>::default();
    for (index, chain) in run.chains().iter().enumerate() {
        if chain.group.is_some() || !chain.problem.is_empty() {
            found.entry(attempt(chain)).and_modify(|only| *only = None).or_insert(Some(index));
        }
    }
    found.into_iter().filter_map(|(key, only)| Some((key, only?))).collect()
}

/// For each chain of `base`, the scored chain of `other` that is the same one. None is used twice.
/// Chains with text must have the same text. One without is known by its id or its problem, and never by its place.
fn counterparts<'a>(base: &View, other: &'a View) -> Vec<Option<&'a Chain>> {
    let is_judge = is_agents_judge(other);
    let is_scored = |chain: &Chain| is_judge || chain.track(&other.grading.scorer).is_some();
    if Arc::ptr_eq(&base.run, &other.run) {
        let own = |&index: &usize| other.chains.binary_search(&index).ok().map(|_| other.chain(index));
        return base.chains.iter().map(|index| own(index).filter(|chain| is_scored(chain))).collect();
    }
    let mut free: HashMap<&str, &Chain> =
        other.iter().filter(|chain| is_scored(chain)).map(|chain| (chain.id.as_str(), chain)).collect();
    let could_be_same = |ours: &Chain, theirs: &Chain| {
        let problems = [ours, theirs].map(|chain| chain.problem.trim());
        ours.step_count() == theirs.step_count() && (problems[0] == problems[1] || problems.contains(&""))
    };
    let (our_ids, their_ids) = (stated_ids(&base.run), stated_ids(&other.run));

    // The id goes first, as it tells apart two samples that came out the same.
    let by_id = |ours: &Chain| {
        let id = ours.id.as_str();
        let theirs = *free.get(id)?;
        let is_same = match has_text(ours) && has_text(theirs) {
            true => ours.text() == theirs.text(),
            false => our_ids.contains(id) && their_ids.contains(id) && could_be_same(ours, theirs),
        };
        if is_same { free.remove(id) } else { None }
    };
    let mut found: Vec<Option<&Chain>> = base.iter().map(by_id).collect();

    let mut by_text: BTreeMap<ChainText<'_>, VecDeque<&Chain>> = BTreeMap::new();
    for theirs in other.iter().filter(|chain| has_text(chain) && free.contains_key(chain.id.as_str())) {
        by_text.entry(theirs.text()).or_default().push_back(theirs);
    }
    let lacks_ids = base.run.reading.ids_are_positions || other.run.reading.ids_are_positions;
    let [our_attempts, their_attempts] =
        [&base.run, &other.run].map(|run| if lacks_ids { only_attempts(run) } else { HashMap::default() });
    for (ours, found) in base.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
        let by_problem = || {
            our_attempts.get(&attempt(ours))?;
            let theirs = other.chain(*their_attempts.get(&attempt(ours))?);
            let is_decided_by_text = has_text(ours) && has_text(theirs);
            (!is_decided_by_text && could_be_same(ours, theirs)).then_some(theirs)
        };
        let theirs = by_text.get_mut(&ours.text()).and_then(VecDeque::pop_front).or_else(by_problem);
        *found = theirs.and_then(|theirs| free.remove(theirs.id.as_str()));
    }
    found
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
    let scorers: Vec<Arc<str>> = numbered(names.to_vec()).into_iter().map(Arc::from).collect();
    let (chains, notes) = shared_chains(views, &scorers, |versions| {
        let tracks = versions.iter().zip(views).zip(&scorers);
        let tracks = tracks.map(|((version, view), name)| renamed_track(version, view, name));
        let fullest = versions.iter().find(|version| has_text(version)).unwrap_or(&versions[0]);
        Chain { tracks: tracks.collect(), ..(*fullest).clone() }
    })?;
    let mut run = Run::new(&scorers.join(" v "), chains);
    run.reading.joining = notes;
    run.saved_filters = views[0].run.saved_filters.clone();
    for field in Vec::from_iter(Descriptor::of_fields(&run).chain(Descriptor::of_step_fields(&run))) {
        let term = field.key(&run);
        if let Some(view) = views.iter().find(|view| view.run.is_added_field(&term)) {
            run.record_added_field(&term, view.run.field_origin(&term).as_ref());
        }
    }
    let grading = Grading { scorer: Arc::clone(&scorers[0]), rival: None, ..views[0].grading.clone() };
    Ok(Joined { view: View::whole(run, grading), scorers })
}

/// [`join`] for a report on the run of `new`, which keeps its ids, fields and tracks. Returns that run with the
/// track of `old` added, and that track's name.
pub fn join_onto(new: &View, old: &View) -> Result<(Run, Arc<str>)> {
    let mut name = Arc::clone(&old.grading.scorer);
    while new.run.scorers().contains(&name) {
        name = format!("{name} ({})", old.run.name).into();
    }
    let views = [old.clone(), new.clone()];
    let file_names = [&old.run, &new.run].map(|run| Arc::from(run.name.as_str()));
    let (chains, notes) = shared_chains(&views, &file_names, |versions| {
        let (older, mut chain) = (versions[0], versions[1].clone());
        chain.tracks.push(renamed_track(older, old, &name));
        if !has_text(&chain) && has_text(older) {
            (chain.problem, chain.steps) = (older.problem.clone(), older.steps.clone());
        }
        chain
    })?;
    let mut run = Run::clone(&new.run);
    run.name = format!("{} v {}", new.run.name, old.run.name);
    (run.archive, run.reading.joining) = (None, notes);
    run.change(|own| *own = chains);
    Ok((run, name))
}

/// Only a judge can have none.
fn renamed_track(chain: &Chain, view: &View, name: &Arc<str>) -> Track {
    match chain.track(&view.grading.scorer) {
        Some(track) => Track { scorer: Arc::clone(name), ..track.clone() },
        None => Track::new(name, vec![Err(Missing::NotJudged); chain.step_count()]),
    }
}

/// The chains that all views have scored, each made by `merge` from its version in every view and given the labels
/// that none contradicts; and notes on what was left out.
fn shared_chains(
    views: &[View],
    names: &[Arc<str>],
    merge: impl Fn(&[&Chain]) -> Chain,
) -> Result<(Vec<Chain>, Vec<String>)> {
    let base = views.iter().find(|view| view.iter().any(has_text)).or(views.first());
    let base = base.context("no run was given")?;
    let counterparts: Vec<Vec<Option<&Chain>>> = views.iter().map(|view| counterparts(base, view)).collect();
    for ((view, name), found) in views.iter().zip(names).zip(&counterparts) {
        ensure!(!view.grading.scorer.is_empty(), "{name} has no scores; `prmscope score` adds them");
        ensure!(
            found.iter().any(Option::is_some),
            "{} and {} have no scored chain in common. Chains are matched by their text, or without text by an id \
             that both files state, and never by their order; --map id=FIELD names the id",
            base.run.name,
            view.run.name
        );
    }

    let (mut chains, mut disagreements) = (Vec::new(), Disagreements::default());
    for (position, own) in base.iter().enumerate() {
        let versions: Option<Vec<&Chain>> = counterparts.iter().map(|found| found[position]).collect();
        let Some(versions) = versions else { continue };
        let labels = disagreements.settle(&versions, own.step_count());
        chains.push(Chain { labels, elite: None, ..merge(&versions) });
    }
    ensure!(!chains.is_empty(), "no chain is scored in all of {}", names.join(", "));

    let mut notes = Vec::new();
    let mut losses = Vec::new();
    for (view, name) in views.iter().zip(names) {
        if view.chains.len() > chains.len() {
            let all = view.chains.len();
            losses.push(format!("{} of {} in {name}", count(all - chains.len()), count(all)));
        }
    }
    if !losses.is_empty() {
        let (shared, losses) = (counted(chains.len(), "chain"), losses.join(", "));
        notes.push(format!("Only the {shared} that all have scored count. Left out: {losses}."));
    }
    if !views.iter().all(|view| view.iter().any(has_text)) {
        notes.push("A run without text is matched by id, or without ids by problem.".to_owned());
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
    Ok((chains, notes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_core::chain::examples::scored;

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
        assert_eq!(named(&["http://ann:key@a/s.jsonl?sig=x/y", "http://b/s.jsonl?sig=x"]), ["a/s", "b/s"]);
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
        let Joined { view, .. } = join(&views, &["old".to_owned(), "new".to_owned()]).unwrap();
        let (chain, notes) = (view.chain(0), &view.run.reading.joining);
        assert_eq!((chain.score("old", 0), chain.score("new", 0)), (Ok(0.7), Ok(0.1)));
        assert_eq!(chain.labels, [Some(true), None, Some(false)]);
        assert!(
            notes[0].ends_with("Left out: 1 of 2 in old, 2 of 3 in new.") && notes.len() == 3,
            "{notes:?}"
        );

        let (onto_new, old) = join_onto(&views[1], &views[0]).unwrap();
        let same = &onto_new.chains()[0];
        assert_eq!((&*old, &*same.id, &same.labels), ("prm (run)", "other", &chain.labels));
        assert_eq!((same.score(&old, 0), same.score("prm", 0)), (Ok(0.7), Ok(0.1)));
    }

    #[test]
    fn a_chain_without_text_is_never_paired_by_its_place() {
        // Each is `(id, group, score)`.
        let view = |rows: &[(&str, &str, f64)], ids_are_positions: bool| {
            let chain = |&(id, group, score): &(&str, &str, f64)| Chain {
                group: (!group.is_empty()).then(|| group.to_owned()),
                problem: String::new().into(),
                steps: Vec::new().into(),
                ..scored(id, "-", &[score])
            };
            let mut run = Run::new("run", rows.iter().map(chain).collect());
            run.reading.ids_are_positions = ids_are_positions;
            View::whole(run, Grading::of("prm"))
        };
        let pairs = |views: [View; 2]| -> Option<Vec<[f64; 2]>> {
            let joined = join(&views, &["old".to_owned(), "new".to_owned()]).ok()?;
            Some(
                joined
                    .view
                    .iter()
                    .map(|chain| ["old", "new"].map(|it| chain.score(it, 0).unwrap()))
                    .collect(),
            )
        };
        let numbered = [("0", "", 0.1), ("1", "", 0.2)];
        assert_eq!(pairs([view(&numbered, false), view(&numbered, false)]), Some(vec![[0.1; 2], [0.2; 2]]));
        assert_eq!(pairs([view(&numbered, false), view(&numbered, true)]), None);

        let repeated = [("a", "", 0.1), ("a", "", 0.2), ("b", "", 0.3)];
        assert_eq!(pairs([view(&repeated, false), view(&repeated, false)]), Some(vec![[0.3; 2]]));

        let old = [("0", "p", 0.1), ("1", "q", 0.2), ("2", "q", 0.3)];
        let new = [("0", "q", 0.6), ("1", "q", 0.5), ("2", "p", 0.4)];
        assert_eq!(pairs([view(&old, true), view(&new, true)]), Some(vec![[0.1, 0.4]]));
    }

    #[test]
    fn a_chain_that_one_run_has_twice_counts_once_whichever_is_old() {
        let copy = Chain { id: "again".into(), ..scored("a", "-", &[0.5]) };
        let mut views = [vec![scored("a", "-", &[0.5]), copy], vec![scored("a", "-", &[0.5])]]
            .map(|chains| View::whole(Run::new("run", chains), Grading::of("prm")));
        for _ in 0..2 {
            assert_eq!(join(&views, &["old".to_owned(), "new".to_owned()]).unwrap().view.chains.len(), 1);
            views.reverse();
        }
    }
}
