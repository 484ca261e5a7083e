//! Scoring many chains, and giving a run the result as a track.

use std::collections::BTreeMap;
use std::fs::File;

use anyhow::{Result, bail, ensure};
use prmscope_core::chain::{Chain, ChainText, Missing, ModelIdentity, Run, Score, Track};
use prmscope_core::control::Control;
use prmscope_core::scorer::{Pass, Scorer, Tolerance};
use prmscope_core::text::numbers::{counted, numbered_names};

use super::anchor;
use super::failures::{NO_SCORE, ResultFile, Tally, is_finished};
use super::journal::{Journal, Journalled};
use super::recheck::{self, Recheck};
use super::{Invocation, earlier_result};
use crate::jobs::save::Output;

/// With fewer scores than this, it may be chance that all are equal.
const SUSPICIOUSLY_MANY: usize = 10;

/// Tells `finished` each chain's index in the run and its scores: first those that the journal has, then
/// the rest in the order that lets shared prefixes be computed once. Chains without text are left out.
pub fn score_chains(
    run: &Run,
    chains: &[usize],
    scorer: &mut dyn Scorer,
    mut journal: Option<&mut Journal>,
    control: &Control,
    mut finished: impl FnMut(usize, Pass),
) -> Result<()> {
    let text = |index: usize| run.chains()[index].text();
    let mut waiting = Vec::new();
    for &index in chains.iter().filter(|&&index| !text(index).steps.is_empty()) {
        match journal.as_ref().and_then(|journal| journal.get(text(index))) {
            Some(pass) => finished(index, pass.clone()),
            None => waiting.push(index),
        }
    }
    waiting.sort_by_key(|&index| text(index));
    let requests = scorer.requests(&waiting.iter().map(|&index| text(index)).collect::<Vec<_>>());
    if requests > 0 {
        control.note(format!("this takes {} to the judge", counted(requests, "request")));
    }
    let mut done = 0;
    control.items("scoring", done, waiting.len());
    for batch in waiting.chunks(scorer.info().batch) {
        control.check()?;
        let texts: Vec<_> = batch.iter().map(|&index| text(index)).collect();
        scorer.score_each(&texts, control, &mut |place, pass, critique| {
            if let Some(journal) = &mut journal {
                journal.record(texts[place], &pass, critique)?;
            }
            finished(batch[place], pass);
            done += 1;
            control.items("scoring", done, waiting.len());
            Ok(())
        })?;
    }
    Ok(())
}

/// Scores the run and writes it, going on from `OUT.partial`. Returns the name of the new track.
pub fn to_file(
    run: &mut Run,
    name: Option<&str>,
    scorer: &mut dyn Scorer,
    output: &Output,
    invocation: &Invocation,
    control: &Control,
) -> Result<String> {
    let name = name.unwrap_or(&scorer.info().name).to_owned();
    let file = ResultFile::new(output, invocation)?;
    let texts = || run.chains().iter().map(|chain| chain.text());
    let mut journal = Journal::open(output, "partial", texts(), scorer, invocation, control)?;
    if let Some(journal) = &mut journal {
        let finished = journal.resume(texts())?;
        if finished > 0 {
            control.note(format!("resuming after {}", counted(finished, "chain")));
        }
    }
    add_track(run, &name, scorer, journal.as_mut(), control)
        .inspect_err(|_| Journal::tell_how_to_resume(journal.as_ref(), invocation, control))?;
    run.record_anchor_scores(&name, &anchor::scores(scorer, control)?);
    let tally = Tally::default();
    tally.add_track(run, &name);
    tally.record_in(run);
    run.provenance.insert("command".to_owned(), invocation.command.as_str().into());
    if file.is_replaced_by(run) {
        // Steps past the context are no failures, but a run of nothing else is no result either.
        let has_a_score =
            |chain: &Chain| chain.step_scores(&name).is_ok_and(|scores| scores.iter().any(Result::is_ok));
        ensure!(run.chains().iter().any(has_a_score), NO_SCORE);
        if !invocation.restart {
            keep_lost_scores(output, run, scorer.tolerance(), control)?;
        }
    }
    file.finish(run, journal, control)?;
    Ok(name)
}

/// Copies the output to `OUT.replaced` if it has scores that `new` lacks, such as other chains' or another model's.
fn keep_lost_scores(output: &Output, new: &Run, tolerance: Tolerance, control: &Control) -> Result<()> {
    let Some(path) = output.file() else { return Ok(()) };
    // Of a file that cannot be read whole, nobody can tell.
    let is_contained = |old: Option<Run>| old.is_none_or(|old| has_scores_of(new, &old, tolerance));
    if earlier_result(path, control).is_ok_and(is_contained) {
        return Ok(());
    }
    control.check()?;
    let extensions =
        ["replaced".to_owned()].into_iter().chain((2..).map(|number| format!("replaced-{number}")));
    let mut free = extensions.filter(|extension| !path.with_added_extension(extension).exists());
    let extension = free.next().unwrap_or_default();
    if let Some(copy) = output.beside(&extension)? {
        copy.write(|out| Ok(std::io::copy(&mut File::open(path)?, out).map(drop)?))?;
        let name = path.file_name().unwrap_or_default().display();
        control.note(format!("{name} had scores that this result lacks, and is kept as {name}.{extension}"));
    }
    Ok(())
}

/// Whether every track of every chain in `old` has its like in `new`, under any name.
fn has_scores_of(new: &Run, old: &Run, tolerance: Tolerance) -> bool {
    let mut by_text: BTreeMap<ChainText<'_>, Vec<&Track>> = BTreeMap::new();
    for chain in new.chains().iter() {
        by_text.entry(chain.text()).or_default().extend(&chain.tracks);
    }
    let covers = |new: &Track, old: &Track| {
        let is_kept =
            |(old, new): (&Score, &Score)| old.is_err() || tolerance.agrees(&[*old], &[*new]) == Some(true);
        old.scores.len() == new.scores.len() && old.scores.iter().zip(&new.scores).all(is_kept)
    };
    old.chains().iter().all(|chain| {
        let tracks = by_text.get(&chain.text()).map_or(&[][..], Vec::as_slice);
        let mut scored = chain.tracks.iter().filter(|old| old.scores.iter().any(Result::is_ok));
        scored.all(|old| tracks.iter().any(|new| covers(new, old)))
    })
}

/// Where more scores by this model belong: under `name`, or with a number if another model's scores are there.
pub fn track_for(run: &Run, name: &str, scorer: &mut dyn Scorer, control: &Control) -> Result<String> {
    for name in numbered_names(name) {
        let is_free = run.scorers().iter().all(|scorer| **scorer != *name);
        if is_free || !matches!(recheck::track(run, &name, scorer, control)?, Recheck::Other(_)) {
            return Ok(name);
        }
    }
    bail!("{} has too many scorers called `{name}`", run.name)
}

/// Gives every chain that has text a track called `name`. Another model's track of that name gets a number.
pub fn add_track(
    run: &mut Run,
    name: &str,
    scorer: &mut dyn Scorer,
    mut journal: Option<&mut Journal>,
    control: &Control,
) -> Result<()> {
    let all: Vec<usize> = (0..run.chains().len()).collect();
    let textless = run.chains().iter().filter(|chain| chain.steps.is_empty()).count();
    ensure!(textless < all.len() || all.is_empty(), "{} has no step text to score", run.name);
    let numbered = track_for(run, name, scorer, control)?;
    let mut results: Vec<Option<Track>> = vec![None; all.len()];
    score_chains(run, &all, scorer, journal.as_deref_mut(), control, |index, pass| {
        let chain = &run.chains()[index];
        let is_setback = chain.step_scores(&numbered).is_ok_and(is_finished) && !is_finished(&pass.scores);
        results[index] = Some(match chain.track(&numbered).filter(|_| is_setback) {
            Some(earlier) => Track { scorer: name.into(), ..earlier.clone() },
            None => pass.into_track(name),
        });
    })?;
    if textless > 0 {
        control.note(format!("{} without text left unscored", counted(textless, "chain")));
    }
    tell_of_oddities(results.iter().flatten().flat_map(|track| &track.scores).copied(), control);
    tell_of_windows(results.iter().flatten(), scorer.info().has_window, control);
    // What follows the step that a critic rejects is not judged either, but that is no failure.
    let is_rejected = |scores: &[Score]| scorer.info().identity.reads_ahead() && scores.contains(&Ok(0.0));
    let is_unjudged =
        |scores: &&Vec<Score>| scores.contains(&Err(Missing::NotJudged)) && !is_rejected(scores);
    let unjudged = results.iter().flatten().map(|track| &track.scores).filter(is_unjudged).count();
    if unjudged > 0 {
        control.note(format!(
            "{} not judged, wholly or in part: a reply held no verdict",
            counted(unjudged, "chain")
        ));
    }

    let model = &scorer.info().identity;
    if numbered != name {
        run.swap_track_names(name, &numbered);
        control.note(format!(
            "the earlier `{name}` is not known to be this model's, and is kept as `{numbered}`"
        ));
    } else if run.scorers().iter().any(|scorer| **scorer == *name) {
        control.note(format!("the scorer `{name}` is this model, and was updated"));
    }
    put_track(run, name, &numbered, model, results);
    add_critiques(run, &Journalled { scorer, journal, tally: &Tally::default() });
    Ok(())
}

/// Gives each chain what the scorer wrote about it, if it wrote anything.
pub(super) fn add_critiques(run: &mut Run, scorer: &dyn Scorer) {
    for index in 0..run.chains().len() {
        if let Some(critique) = scorer.critique(run.chains()[index].text()) {
            run.add_critique(index, &critique);
        }
    }
}

fn tell_of_windows<'a>(mut tracks: impl Iterator<Item = &'a Track>, has_window: bool, control: &Control) {
    if has_window {
        let in_track =
            |track: &Track| (0..track.scores.len()).filter(|&step| track.is_windowed(step)).count();
        let steps: usize = tracks.map(in_track).sum();
        if steps > 0 {
            control.note(format!(
                "{} past the context scored in a window, and marked so",
                counted(steps, "step")
            ));
        }
    } else if tracks.any(|track| track.scores.contains(&Err(Missing::PastContext))) {
        control.note("--window scores steps past the context, each with as many steps before it as fit");
    }
}

fn tell_of_oddities(scores: impl Iterator<Item = Score> + Clone, control: &Control) {
    for reason in [Missing::PastContext, Missing::NotFinite, Missing::Failed] {
        let steps = scores.clone().filter(|&score| score == Err(reason)).count();
        if steps > 0 {
            control.note(format!("{} unscored: {}", counted(steps, "step"), reason.reason()));
        }
    }
    let mut values = scores.flatten();
    let (count, first) = (values.clone().count(), values.next());
    if count >= SUSPICIOUSLY_MANY && values.all(|value| Some(value) == first) {
        control.note("every step got the same score; check the model's head and --family");
    }
}

/// The track takes the place of the first that had its name, or has just given it up for `numbered`.
fn put_track(run: &mut Run, name: &str, numbered: &str, model: &ModelIdentity, results: Vec<Option<Track>>) {
    run.change(|chains| {
        for (chain, track) in chains.iter_mut().zip(results) {
            let Some(track) = track else { continue };
            let place = chain.tracks.iter().position(|track| [name, numbered].contains(&&*track.scorer));
            chain.tracks.retain(|track| *track.scorer != *name);
            chain.tracks.insert(place.unwrap_or(chain.tracks.len()), track);
        }
    });
    run.record_scorer(name, model);
}
