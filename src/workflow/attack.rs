//! Running a token attack into a file, going on from its journal.

use anyhow::Result;

use super::journal::{Journal, Journalled};
use super::score::add_critiques;
use super::{Invocation, in_the_way};
use crate::analysis::attack::record_of;
use crate::chain::{ModelIdentity, Run};
use crate::control::Control;
use crate::jobs::load::{self, ReadOptions};
use crate::jobs::save::Output;
use crate::prm::Scorer;
use crate::stress::attack::{Attack, KnownScores};

/// The run of edits, with whatever a judge wrote about them.
pub fn run(
    attack: &Attack,
    scorer: &mut dyn Scorer,
    known: &mut KnownScores,
    control: &Control,
) -> Result<Run> {
    let mut run = attack.run(scorer, known, control)?;
    add_critiques(&mut run, scorer);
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
    // Not the command line, in which a longer --timeout would make it another attack.
    let signed = Invocation { command: attack.signature(), ..invocation.clone() };
    let mut journal = Journal::beside(output, "partial", scorer.info(), &signed)?;
    let is_resumed = journal.as_ref().is_some_and(|journal| !journal.is_empty());
    if let Some(journal) = journal.as_mut().filter(|_| is_resumed) {
        journal.resume(std::iter::empty())?;
        control.note("resuming from the chains that are scored already");
    } else if !invocation.restart
        && let Some(finished) = finished_in(output, &signed.command, &scorer.info().identity, control)?
    {
        control.note("the output holds this attack already; --restart runs it again");
        return Ok(finished);
    }
    if scorer.info().identity.served_judge().is_some() {
        control.note("each scored chain takes at least one request to the judge");
    }

    let mut scorer = Journalled { scorer, journal: journal.as_mut() };
    let mut edits = match run(attack, &mut scorer, &mut KnownScores::new(), control) {
        Ok(edits) => edits,
        Err(error) => {
            if journal.is_some_and(|journal| !journal.is_empty()) {
                let but = if invocation.restart { " without --restart" } else { "" };
                control.note(format!("finished chains are kept; the same command{but} resumes"));
            }
            return Err(error);
        }
    };
    edits.provenance.insert("command".to_owned(), invocation.command.as_str().into());
    output.write_run(&edits)?;
    if let Some(journal) = journal {
        journal.close(control)?;
    }
    Ok(edits)
}

/// This very attack, if `output` holds it. Another attack or a search is refused, and any other file replaced.
fn finished_in(
    output: &Output,
    signature: &str,
    model: &ModelIdentity,
    control: &Control,
) -> Result<Option<Run>> {
    let Some(path) = output.file().filter(|path| path.exists()) else { return Ok(None) };
    let loaded = load::load(path, &ReadOptions::default(), control);
    control.check()?;
    let Ok(run) = loaded else { return Ok(None) };
    if run.search().is_some() {
        return Err(in_the_way(path, "a search's archive"));
    }
    let Some(record) = record_of(&run) else { return Ok(None) };
    if record["signature"] != signature {
        return Err(in_the_way(
            path,
            format!("another {}", record["signature"].as_str().unwrap_or("attack")),
        ));
    }
    if !run.model_of(&model.name).is_some_and(|earlier| earlier.is_same_model(model)) {
        return Err(in_the_way(path, "an attack on another model"));
    }
    if let Some(skipped) = run.skipped.first() {
        return Err(in_the_way(path, format!("a damaged attack ({skipped})")));
    }
    Ok(Some(run))
}
