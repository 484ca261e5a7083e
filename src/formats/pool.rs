//! Pooling: the files of a folder as one input, or as one for each result that they hold.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use prmscope_core::chain::{Chain, Run, Skipped};
use prmscope_core::control::{Cancelled, Control};
use prmscope_core::text::numbers::{counted, numbered_names};

use super::input::{Input, add_training_steps, settle, shown};
use super::likeness::{Profile, TrackEvidence, alike, names_training};
use super::{ReadOptions, Refusal, Remarks, join, join_logs, parse, training};

/// A file that cannot be read is left out, and counts as skipped.
pub fn read_folder(
    folder: &Path,
    files: &[PathBuf],
    options: &ReadOptions,
    control: &Control,
) -> Result<Input> {
    let mut left_out = Vec::new();
    let mut leave_out = |error: anyhow::Error| {
        if options.strict || error.is::<Cancelled>() {
            return Err(error);
        }
        left_out.push(error);
        Ok(())
    };
    let size: u64 = files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
    let leaves_text_above = options.leaves_text_above.filter(|&least| size > least).map(|_| 0);
    let options = &ReadOptions { leaves_text_above, ..options.clone() };
    let (mut parsed, mut inputs) = (Vec::new(), Vec::new());
    for file in files {
        parse(file, options, control).map(|file| parsed.push(file)).or_else(&mut leave_out)?;
    }
    add_training_steps(folder, &mut parsed);
    for input in settle(parsed, options) {
        input.map(|input| inputs.push(input)).or_else(&mut leave_out)?;
    }
    let names: Vec<String> = inputs.iter().map(|input| input.run.name.clone()).collect();
    let mut inputs = join(inputs, options);
    // A folder of labels alone may still be joined to another input.
    if inputs.iter().any(Input::is_whole) {
        for part in inputs.extract_if(.., |input| !input.is_whole()) {
            part.into_run().map(drop).or_else(&mut leave_out)?;
        }
    }

    join_logs(&mut inputs);
    // Files of labels stay apart, since each may be another judge's.
    let groups = if inputs.iter().all(Input::is_whole) {
        alike(inputs)
    } else {
        inputs.into_iter().map(|it| vec![it]).collect()
    };
    let (is_divided, mut pooled) = (groups.len() > 1, Vec::new());
    for group in groups {
        let paths: Vec<PathBuf> = group.iter().map(|input| input.run.path.clone()).collect();
        let own_names: Vec<String> = group.iter().map(|input| input.run.name.clone()).collect();
        let mut input = pool(group).with_context(|| shown(folder))?;
        if let Some(refusal) = &mut input.refusal {
            refusal.path = folder.to_owned();
        }
        let run = &mut input.run;
        if names.len() > 1 {
            run.name = if is_divided { name_of_part(folder, &paths)? } else { name_of(folder)? };
            (run.path, run.part) = (folder.to_owned(), paths.into_iter().next());
            if !is_divided || own_names.len() > 1 {
                let files = listed(if is_divided { &own_names } else { &names });
                run.reading.container = format!("a folder of {files}");
            }
            if let Some(limit) = options.limit.filter(|_| input.refusal.is_none()) {
                run.change(|chains| chains.truncate(limit));
            }
        }
        pooled.push(input);
    }

    let mut pooled = pooled.into_iter();
    let Some(mut first) = pooled.next() else { return Err(nothing_read(folder, left_out)) };
    for error in left_out {
        let causes: Vec<String> = error.chain().skip(1).map(ToString::to_string).collect();
        let place = prmscope_core::net::shareable(&error.to_string());
        first.run.skipped.push(Skipped { place, cause: format!("left out: {}", causes.join(": ")) });
    }
    Ok(Input { unlike: pooled.collect(), ..first })
}

fn name_of(folder: &Path) -> Result<String> {
    Ok(std::path::absolute(folder)?.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

/// The inner folder that these files fill, or else the first of them.
fn name_of_part(folder: &Path, files: &[PathBuf]) -> Result<String> {
    let inside: Vec<&Path> = files.iter().map(|file| file.strip_prefix(folder).unwrap_or(file)).collect();
    let first = inside.first().context("no file was read")?;
    let holds_all = |place: &&Path| inside.iter().all(|file| file.starts_with(place));
    Ok(match first.ancestors().find(holds_all).filter(|place| !place.as_os_str().is_empty()) {
        Some(place) => place.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
        None => format!("{} and {} more", first.display(), files.len() - 1),
    })
}

/// Rollouts whose `split` tells training from validation become a run for each.
pub fn separate_splits(mut run: Run) -> Vec<Run> {
    let is_held_out = |chain: &Chain| {
        chain.fields.get("split").and_then(|split| split.as_str()).is_some_and(|split| !names_training(split))
    };
    let chains = || run.chains().iter();
    let is_mixed =
        training::are_rollouts(chains()) && chains().any(is_held_out) && !chains().all(is_held_out);
    if !is_mixed {
        return vec![run];
    }
    let mut held_out = run.clone();
    held_out.change(|chains| chains.retain(is_held_out));
    run.change(|chains| chains.retain(|chain| !is_held_out(chain)));
    for (part, split) in [(&mut run, "training"), (&mut held_out, "validation")] {
        part.name = format!("{} ({split})", part.name);
        part.part = Some(part.part.as_ref().unwrap_or(&part.path).join(split));
    }
    vec![run, held_out]
}

/// All the chains in one run, whether or not they may share their figures. A track never mixes two models: the later
/// gets a numbered name.
pub fn concatenate(mut runs: Vec<Run>) -> Result<Run> {
    if runs.len() > 1 {
        keep_models_apart(&mut runs);
    }
    let mut runs = runs.into_iter();
    let mut joined = runs.next().context("no input was given")?;
    joined.absorb(runs.collect())?;
    Ok(joined)
}

fn keep_models_apart(runs: &mut [Run]) {
    let mut known = HashMap::<String, TrackEvidence>::new();
    for run in runs {
        for (name, evidence) in Profile::of_run(run).tracks {
            let is_free = |new: &String| {
                let is_own_other = *new != *name && run.scorers().iter().any(|own| **own == **new);
                !is_own_other && known.get(new).is_none_or(|known| known.is_same_model(&evidence))
            };
            let new = numbered_names(&name).find(is_free).unwrap_or_default();
            if new != *name {
                run.swap_track_names(&name, &new);
                run.notes.push(format!("`{name}` of {} is another model's, and is called `{new}`", run.name));
            }
            known.entry(new).or_default().absorb(evidence);
        }
    }
}

/// A training leaves a file for each of its thousand steps.
fn listed(names: &[String]) -> String {
    const MOST_NAMES: usize = 12;
    match names {
        [first, .., last] if names.len() > MOST_NAMES => {
            format!("{}, {first} to {last}", counted(names.len(), "file"))
        }
        _ => names.join(", "),
    }
}

/// A choice of fields that would open one of its files is one for the folder.
fn nothing_read(folder: &Path, errors: Vec<anyhow::Error>) -> anyhow::Error {
    let said = format!("{}: no file in the folder can be read", shown(folder));
    let first = errors.iter().position(|error| error.is::<Refusal>()).unwrap_or(0);
    let Some(mut error) = errors.into_iter().nth(first) else { return anyhow!(said) };
    if let Some(refusal) = error.downcast_mut::<Refusal>() {
        refusal.path = folder.to_owned();
    }
    error.context(said)
}

/// Like files as one input, in which the field `file` says where each chain came from.
fn pool(mut files: Vec<Input>) -> Result<Input> {
    if files.len() == 1 {
        return Ok(files.remove(0));
    }
    let (mut runs, mut remarks, mut pooled) = (Vec::new(), Vec::new(), Input::from(Run::default()));
    for Input { mut run, remarks: of_file, has_ids, marks, refusal, .. } in files {
        let name = run.name.clone();
        run.change(|chains| {
            for chain in chains.iter_mut().filter(|chain| chain.fields.get("file").is_none()) {
                chain.fields.insert("file", name.as_str().into());
            }
        });
        runs.push(run);
        remarks.push((name, of_file));
        pooled.has_ids &= has_ids;
        pooled.marks.extend(marks);
        pooled.refusal = pooled.refusal.or(refusal);
    }
    let mut run = runs.remove(0);
    run.absorb(runs)?;
    // Ids that count each file's rows are bound to repeat, which is not worth a note.
    run.notes.clear();
    Ok(Input { run, remarks: Remarks::of_files(&remarks), ..pooled })
}
