//! Opening runs, wherever they are.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::asking::{keeping_streams, read_or_ask};
use super::saved_filters;
use prmscope_analysis::descriptor::{check_field_name, check_step_field_name};
use prmscope_core::chain::{Run, is_reason_field};
use prmscope_core::control::Control;
use prmscope_core::net;
use prmscope_formats::Input;
use prmscope_formats::side_table::{self, SideTable};
pub use prmscope_formats::{
    FollowedFiles, JqFilter, Mapping, Offered, ReadOptions, Refusal, Role, alike, concatenate as join,
    cut_into_steps, unlike,
};

const SAMPLES: [(&str, &[u8]); 5] = [
    ("word-problems", include_bytes!("../../../sample_runs/word-problems.jsonl")),
    ("perturbations", include_bytes!("../../../sample_runs/perturbations.jsonl")),
    ("archive", include_bytes!("../../../sample_runs/archive.jsonl")),
    ("trajectories", include_bytes!("../../../sample_runs/trajectories.jsonl")),
    ("training", include_bytes!("../../../sample_runs/training.jsonl")),
];
/// The first so many open when no path is given. The training is a toy, and opens only by name.
const OPENING_SAMPLES: usize = 4;
const SAMPLE_PREFIX: &str = "sample:";
/// A side table for ProcessBench.
const ERROR_KINDS: (&str, &[u8]) =
    ("sample:error-kinds", include_bytes!("../../../sample_runs/error_kinds.csv"));
/// In bytes. A larger file that is named alone is not read twice to see whether it is a side table.
const LARGEST_LONE_TABLE: u64 = 4 << 20;

pub fn sample_paths() -> Vec<PathBuf> {
    SAMPLES[..OPENING_SAMPLES].iter().map(|(name, _)| format!("{SAMPLE_PREFIX}{name}").into()).collect()
}

/// All the chains of a file, a folder, `-`, a URL, or `sample:NAME` for a built-in run.
pub fn load(path: &Path, options: &ReadOptions, control: &Control) -> Result<Run> {
    let read = |options: &ReadOptions| {
        load_input(path, options, control)?.with_unlike().into_iter().map(Input::into_run).collect()
    };
    let mut run = join(read_or_ask(&[path.to_owned()], options, read)?)?;
    saved_filters::attach(options.filters_file.as_deref(), &mut run);
    Ok(run)
}

fn load_input(path: &Path, options: &ReadOptions, control: &Control) -> Result<Input> {
    super::choices::read_as_chosen(path, options, |options| match prmscope_formats::files_in(path)? {
        Some(files) => prmscope_formats::read_folder(path, &files, options, control),
        None => load_file(path, options, control),
    })
}

fn load_file(path: &Path, options: &ReadOptions, control: &Control) -> Result<Input> {
    let Some(name) =
        path.to_str().and_then(|path| path.strip_prefix(SAMPLE_PREFIX)).filter(|_| !path.exists())
    else {
        return prmscope_formats::parse(path, options, control)?.settle_alone(options);
    };
    let known = || {
        format!(
            "there is no {}; the samples are {}",
            path.display(),
            SAMPLES.map(|(name, _)| name).join(", ")
        )
    };
    let (_, bytes) = SAMPLES.iter().find(|(known, _)| *known == name).with_context(known)?;
    let mut input = prmscope_formats::parse_bytes(Path::new(name), bytes.to_vec(), options, control)?
        .settle_alone(options)?;
    input.run.path = path.to_owned();
    Ok(input)
}

/// Inputs that hold different parts of the same chains become one run, and a folder of unlike results several.
/// A side table adds its fields to the runs beside it.
/// Like [`load`], it gives no run whose reading is in doubt, but a [`Refusal`] with the readings on offer.
pub fn load_all(paths: &[PathBuf], options: &ReadOptions, control: &Control) -> Result<Vec<Run>> {
    read_or_ask(paths, options, |options| load_each(paths, options, control, Err))
}

/// Asks nothing. `failed` gets the error of each input that makes no run, and may let the others go on.
pub(super) fn load_each(
    paths: &[PathBuf],
    options: &ReadOptions,
    control: &Control,
    mut failed: impl FnMut(anyhow::Error) -> Result<()>,
) -> Result<Vec<Run>> {
    let options = &if paths.len() > 1 { keeping_streams(options) } else { options.clone() };
    let (paths, tables) = side_tables_apart(paths, options, control)?;
    let (mut inputs, mut runs, mut are_all_read) = (Vec::new(), Vec::new(), true);
    let mut failed = |error| {
        are_all_read = false;
        failed(error)
    };
    for path in paths {
        match load_input(path, options, control) {
            Ok(input) => inputs.extend(input.with_unlike()),
            Err(error) => failed(error)?,
        }
    }
    let mut inputs = prmscope_formats::join(inputs, options);
    prmscope_formats::join_logs(&mut inputs);
    for input in inputs {
        match input.into_run() {
            Ok(run) => runs.extend(prmscope_formats::separate_splits(run)),
            Err(error) => failed(error)?,
        }
    }
    // An input that is yet to be read may be the one that a table is for.
    let unread = ReadOptions { limit: Some(usize::MAX), ..ReadOptions::default() };
    for table in tables {
        table.lay_on(&mut runs, if are_all_read { options } else { &unread })?;
    }
    // Two files of one name are told apart by their folders.
    let mut uses = std::collections::HashMap::<String, usize>::new();
    for run in &runs {
        *uses.entry(run.name.clone()).or_default() += 1;
    }
    for run in &mut runs {
        saved_filters::attach(options.filters_file.as_deref(), run);
        if uses[&run.name] > 1
            && let Some(folder) = folder_of(run)
        {
            run.name = format!("{folder}/{}", run.name);
        }
    }
    Ok(runs)
}

/// The paths of runs, and the side tables among `paths`. Without a run there is no side table.
fn side_tables_apart<'a>(
    paths: &'a [PathBuf],
    options: &ReadOptions,
    control: &Control,
) -> Result<(Vec<&'a PathBuf>, Vec<SideTable>)> {
    let (mut of_runs, mut tables) = (Vec::new(), Vec::new());
    for path in paths {
        let is_small_csv = || {
            path.extension().is_some_and(|it| it == "csv")
                && path.metadata().is_ok_and(|it| it.len() <= LARGEST_LONE_TABLE)
        };
        let table = match ERROR_KINDS {
            (name, bytes) if *path == Path::new(name) => side_table::read_bytes(path, bytes, control)?,
            _ if paths.len() > 1 => side_table::read(path, options, control)?,
            _ if is_small_csv() => side_table::read(path, options, control).unwrap_or_default(),
            _ => None,
        };
        match table {
            Some(table) => tables.push(table),
            None => of_runs.push(path),
        }
    }
    if of_runs.is_empty() {
        if let Some(table) = tables.iter().find(|table| table.needs_a_run()) {
            bail!("{} is a side table, which adds fields to a run; name the run beside it", table.shown);
        }
        return Ok((paths.iter().collect(), Vec::new()));
    }
    for table in &tables {
        let check = if table.has_steps() { check_step_field_name } else { check_field_name };
        for column in table.columns().iter().filter(|column| !is_reason_field(column)) {
            check(column).with_context(|| table.shown.clone())?;
        }
    }
    Ok((of_runs, tables))
}

fn folder_of(run: &Run) -> Option<String> {
    let path = PathBuf::from(net::without_credentials(&run.path.to_string_lossy()));
    let is_within_its_path =
        path.file_name().is_some_and(|name| !run.name.starts_with(&*name.to_string_lossy()));
    let folder = if is_within_its_path { &path } else { path.parent()? };
    Some(folder.file_name()?.to_string_lossy().into_owned())
}

/// The runs as one, for an output whose figures will be read. Unlike runs are refused.
pub fn pool(runs: Vec<Run>) -> Result<Run> {
    if let Some(cause) = unlike(&runs) {
        bail!("{cause}; name one at a time");
    }
    join(runs)
}

/// Changes when a file, or any file of a folder, does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp(Vec<(u64, Option<SystemTime>)>);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        let inside = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
        Self(
            inside
                .chain([path.to_owned()])
                .filter_map(|path| path.metadata().ok())
                .map(|file| (file.len(), file.modified().ok()))
                .collect(),
        )
    }
}
