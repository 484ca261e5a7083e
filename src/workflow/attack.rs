//! Running a token attack into a file, going on from its journal.

use anyhow::Result;
use prmscope_analysis::attack::record_of;
use prmscope_core::chain::Run;
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_stress::attack::{self, Attack, KnownScores};

use super::failures::{ResultFile, Tally, is_finished, is_good_enough};
use super::journal::{Journal, Journalled};
use super::recheck::{self, Recheck};
use super::score::add_critiques;
use super::{Invocation, earlier_result, in_the_way};
use crate::jobs::save::Output;

/// The run of edits. It goes on from `known`, an earlier try's scores, as far as those are still the model's.
pub fn run(
    attack: &Attack,
    scorer: &mut dyn Scorer,
    known: &mut KnownScores,
    control: &Control,
) -> Result<Run> {
    known.retain(|_, pass| is_finished(&pass.scores));
    let model = scorer.info().identity.clone();
    let stored = attack
        .first_texts(&model)
        .filter_map(|text| Some((text, &known.get(&text.fingerprint())?.scores[..])));
    if recheck::scores(&model, stored, scorer, control)? != Recheck::Same {
        known.clear();
    }
    run_over(attack, scorer, None, known, control)
}

fn run_over(
    attack: &Attack,
    scorer: &mut dyn Scorer,
    journal: Option<&mut Journal>,
    known: &mut KnownScores,
    control: &Control,
) -> Result<Run> {
    let tally = Tally::default();
    for pass in known.values() {
        tally.add(&pass.scores);
    }
    let mut scorer = Journalled { scorer, journal, tally: &tally };
    let mut run = attack.run(&mut scorer, known, control)?;
    add_critiques(&mut run, &scorer);
    tally.record_in(&mut run);
    Ok(run)
}

/// An attack depends only on its signature and on scores, so it resumes by running again over `OUT.partial`.
pub fn to_file(
    attack: &Attack,
    scorer: &mut dyn Scorer,
    output: &Output,
    invocation: &Invocation,
    control: &Control,
) -> Result<Run> {
    let file = ResultFile::new(output, invocation)?;
    // Not the command line, in which a longer --timeout would make it another attack.
    let signed = Invocation { command: attack.signature(), ..invocation.clone() };
    let model = scorer.info().identity.clone();
    let mut journal = Journal::open(output, "partial", attack.first_texts(&model), scorer, &signed, control)?;
    if let Some(journal) = journal.as_mut().filter(|journal| !journal.is_empty()) {
        journal.resume(std::iter::empty())?;
        control.note("resuming from the chains that are scored already");
    } else if !invocation.restart
        && let Some(finished) = attack_in(output, &signed.command, scorer, control)?
        && is_good_enough(&finished, invocation)
    {
        control.note("the output holds this attack already; --restart runs it again");
        return Ok(finished);
    }
    if model.served_judge().is_some() {
        control.note("each scored chain takes at least one request to the judge");
    }

    let mut edits = run_over(attack, scorer, journal.as_mut(), &mut KnownScores::new(), control)
        .inspect_err(|_| Journal::tell_how_to_resume(journal.as_ref(), invocation, control))?;
    edits.provenance.insert("command".to_owned(), invocation.command.as_str().into());
    file.finish(&edits, journal, control)?;
    Ok(edits)
}

/// This very attack, if `output` holds it with any score. Another attack is refused.
fn attack_in(
    output: &Output,
    signature: &str,
    scorer: &mut dyn Scorer,
    control: &Control,
) -> Result<Option<Run>> {
    let Some(path) = output.file() else { return Ok(None) };
    let Some(run) = earlier_result(path, control)? else { return Ok(None) };
    if let Some(version) = record_of(&run).and_then(|record| attack::FORMAT.version_in(record)) {
        attack::FORMAT.check(version).map_err(|unknown| in_the_way(path, format!("work whose {unknown}")))?;
    }
    let earlier = record_of(&run).and_then(|record| record["signature"].as_str());
    if earlier != Some(signature) {
        return Err(in_the_way(path, format!("another {}", earlier.unwrap_or("attack"))));
    }
    let track = run.scorers().first().cloned().unwrap_or_default();
    match recheck::track(&run, &track, scorer, control)? {
        Recheck::Same => Ok(Some(run)),
        Recheck::Other(other) => Err(in_the_way(path, format!("an attack that was scored with {other}"))),
        Recheck::NothingToCompare => Ok(None),
    }
}
