//! The files of a folder as one input.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::input::{Input, add_training_steps, settle, shown};
use super::{ReadOptions, Refusal, join, join_logs, parse};
use crate::chain::{Run, Skipped};
use crate::control::{Cancelled, Control};
use crate::text::numbers::counted;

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

    let (mut runs, mut marks, mut has_ids, mut refusal) = (Vec::new(), Vec::new(), true, None);
    for input in inputs {
        runs.push(input.run);
        marks.extend(input.marks);
        has_ids &= input.has_ids;
        refusal = refusal.or(input.refusal.map(|refusal| Refusal { path: folder.to_owned(), ..refusal }));
    }
    join_logs(&mut runs);
    let Some(mut run) = pool(runs).with_context(|| shown(folder))? else {
        return Err(nothing_read(folder, left_out));
    };
    if names.len() > 1 {
        run.name =
            std::path::absolute(folder)?.file_name().unwrap_or_default().to_string_lossy().into_owned();
        (run.path, run.reading.container) = (folder.to_owned(), format!("a folder of {}", listed(&names)));
        if let Some(limit) = options.limit.filter(|_| refusal.is_none()) {
            run.change(|chains| chains.truncate(limit));
        }
    }
    for error in left_out {
        let causes: Vec<String> = error.chain().skip(1).map(ToString::to_string).collect();
        run.skipped
            .push(Skipped { place: error.to_string(), cause: format!("left out: {}", causes.join(": ")) });
    }
    Ok(Input { run, has_ids, marks, refusal })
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

fn pool(mut runs: Vec<Run>) -> Result<Option<Run>> {
    if runs.len() < 2 {
        return Ok(runs.pop());
    }
    let notes = summed_up(&mut runs, |run| &mut run.notes);
    let doubts = summed_up(&mut runs, |run| &mut run.reading.doubts);
    for run in &mut runs {
        let name = run.name.clone();
        run.change(|chains| {
            for chain in chains.iter_mut().filter(|chain| chain.fields.get("file").is_none()) {
                chain.fields.insert("file", name.as_str().into());
            }
        });
    }
    let mut run = runs.remove(0);
    run.absorb(runs)?;
    (run.notes, run.reading.doubts) = (notes, doubts);
    Ok(Some(run))
}

/// Takes the sentences out of the runs. Those that differ only in their numbers are said once, of the first file.
fn summed_up(runs: &mut [Run], sentences: impl Fn(&mut Run) -> &mut Vec<String>) -> Vec<String> {
    struct Said {
        wording: String,
        first: String,
        file: String,
        last_run: usize,
        files: usize,
        is_same: bool,
    }
    let mut all = Vec::<Said>::new();
    for (number, run) in runs.iter_mut().enumerate() {
        for sentence in std::mem::take(sentences(run)) {
            let wording = sentence.replace(|c: char| c.is_ascii_digit() || ",.-s".contains(c), "");
            match all.iter_mut().find(|said| said.wording == wording && said.last_run != number) {
                Some(said) => {
                    (said.last_run, said.files) = (number, said.files + 1);
                    said.is_same &= said.first == sentence;
                }
                None => all.push(Said {
                    wording,
                    first: sentence,
                    file: run.name.clone(),
                    last_run: number,
                    files: 1,
                    is_same: true,
                }),
            }
        }
    }
    let tell = |Said { first, file, files, is_same, .. }: Said| match files - 1 {
        0 => format!("{file}: {first}"),
        _ if is_same && files == runs.len() => first,
        more => format!("{file}: {first} (and likewise in {})", counted(more, "more file")),
    };
    all.into_iter().map(tell).collect()
}
