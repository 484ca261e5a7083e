//! Bytes to runs and back.
//!
//! A *container* (JSON, CSV, Parquet) yields located records. A *layout*, recognised from the first
//! records, turns each into chains. A bad record is skipped and located; it never rejects the file.

mod biasbench;
pub mod chain_file;
mod delimited;
mod encoding;
mod grid_inference;
mod gsm8k;
mod json;
mod layout;
mod loose;
mod parquet;
mod processbench;
mod pyribs;

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use crate::chain::{Archive, Chain, Missing, Run, Skipped};
use crate::control::Control;
use crate::text::figures::counted;
pub use encoding::decode;
pub use gsm8k::NAME as GSM8K;
use layout::Layout;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Keep only the first chains.
    pub limit: Option<usize>,
    /// A last line that is cut short is still being written, and no mistake.
    pub is_growing: bool,
    /// A bad record is fatal.
    pub strict: bool,
    /// The bins per axis of an archive whose file does not state them.
    pub dims: Vec<usize>,
    pub ranges: Vec<(f64, f64)>,
}

type Fields = Map<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    Line(usize),
    /// Counted from 1, for files without lines.
    Row(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(formatter, "line {line}"),
            Self::Row(row) => write!(formatter, "record {row}"),
        }
    }
}

struct Record {
    place: Place,
    fields: Result<Fields>,
}

/// Errors name the file.
pub fn join_companions(_: &mut Vec<Run>) {}
pub fn read(path: &Path, options: &ReadOptions, control: &Control) -> Result<Run> {
    let read = || {
        ensure!(!path.is_dir(), "this is a folder; name the files in it");
        read_bytes(path, std::fs::read(path)?, options, control)
    };
    read().with_context(|| path.display().to_string())
}

/// `path` only names the run and locates its problems.
pub fn read_bytes(path: &Path, bytes: Vec<u8>, options: &ReadOptions, control: &Control) -> Result<Run> {
    let mut notes = Vec::new();
    let mut records = records(bytes, &mut notes)?;
    let header = chain_file::take_headers(&mut records)?;
    let layout = Layout::recognise(path, &records, header.is_some(), &mut notes)?;
    let has_header = header.is_some();
    let header = header.unwrap_or_default();

    let (mut chains, mut skipped) = (Vec::new(), Vec::new());
    let limit = options.limit.unwrap_or(usize::MAX);
    for (index, Record { place, fields }) in records.into_iter().enumerate() {
        control.check()?;
        if chains.len() >= limit {
            break;
        }
        let read = fields.and_then(|fields| layout.chains(fields, index));
        match read.and_then(|read| check_cells(read, header.archive.as_ref())) {
            Ok(read) => chains.extend(read),
            Err(cause) if options.strict => bail!("{place}: {cause:#}"),
            Err(cause) => skipped.push((place, format!("{cause:#}"))),
        }
    }
    match skipped.as_slice() {
        _ if !chains.is_empty() => {}
        [] => ensure!(has_header || limit == 0, "the file holds no records"),
        [(place, cause)] => bail!("{place}: {cause}"),
        [(place, cause), ..] => bail!("none of its {} records can be read; {place}: {cause}", skipped.len()),
    }

    let archive = match layout {
        Layout::Pyribs(_) => Some(pyribs::place_elites(&mut chains, options, &mut notes)?),
        _ => header.archive.or_else(|| grid_inference::from_cells(&chains, &mut notes)),
    };
    if let Some(archive) = &archive {
        let (shape, most) = (archive.shape(), Archive::MAX_CELLS);
        ensure!(archive.cell_count() <= most, "a grid of {shape} is over the limit of {most} cells");
    }
    chains.truncate(limit);

    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    let mut run = Run::new(&name, chains);
    let locate = |(place, cause)| Skipped { place: format!("{}: {place}", path.display()), cause };
    run.skipped = skipped.into_iter().map(locate).collect();
    run.path = path.to_owned();
    run.format = layout.name();
    run.archive = archive;
    run.provenance = header.provenance;
    notes.extend(oddities(&run));
    run.notes.extend(notes);
    Ok(run)
}

/// Tells the container by content, whatever the file is called.
fn records(bytes: Vec<u8>, notes: &mut Vec<String>) -> Result<Vec<Record>> {
    if bytes.starts_with(b"PAR1") {
        return parquet::records(bytes);
    }
    let text = encoding::decode(bytes, notes)?;
    ensure!(!text.trim().is_empty(), "the file is empty");
    if json::looks_like(&text) { Ok(json::records(&text)) } else { delimited::records(&text, notes) }
}

fn check_cells(chains: Vec<Chain>, archive: Option<&Archive>) -> Result<Vec<Chain>> {
    if let Some(archive) = archive.filter(|archive| !archive.axes.is_empty()) {
        for elite in chains.iter().filter_map(|chain| chain.elite.as_ref()) {
            ensure!(
                archive.holds(&elite.cell),
                "cell {:?} is outside the {} grid",
                elite.cell,
                archive.shape()
            );
        }
    }
    Ok(chains)
}

/// What would silently change the figures if nobody mentioned it.
fn oddities(run: &Run) -> Vec<String> {
    let mut notes = Vec::new();
    for scorer in run.scorers() {
        let tracks = || run.chains().iter().map(|chain| chain.step_scores(scorer));
        let misaligned = tracks().filter(|track| *track == Err(Missing::Misaligned)).count();
        if misaligned > 0 {
            let chains = counted(misaligned, "chain");
            notes.push(format!(
                "{scorer}: scores and steps differ in number in {chains}, left out of step metrics"
            ));
        }
        if let Some(score) =
            tracks().flatten().flatten().flatten().find(|score| !(0.0..=1.0).contains(*score))
        {
            notes.push(format!(
                "{scorer} has scores outside 0 to 1, such as {score}; set --cut on that scale"
            ));
        }
    }
    let is_orphan = |(index, chain): &(usize, &Chain)| chain.edit.is_some() && run.parent(*index).is_none();
    let orphans = run.chains().iter().enumerate().filter(is_orphan).count();
    if orphans > 0 {
        notes.push(format!("no gain can be taken for {} whose parent is absent", counted(orphans, "edit")));
    }
    notes
}

#[cfg(test)]
mod tests;
