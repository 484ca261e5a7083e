//! Which files of a folder are runs.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use prmscope_core::control::Control;

use super::ReadOptions;
use super::archives::{openevolve, qdax};
use super::containers::Container;
use super::containers::saved_dataset;

const DATA_EXTENSIONS: &str =
    "json jsonl ndjson csv tsv parquet pq arrow arrows feather ipc eval gz zst zstd dat txt";
const DEEPEST_SUBFOLDER: usize = 3;

fn is_one_input(folder: &Path) -> bool {
    qdax::is_repertoire(folder) || openevolve::is_checkpoint(folder) || saved_dataset::is_one(folder)
}

/// A folder that is one input, for which [`files_in`] gives `None`.
pub(super) fn open(folder: &Path, options: &ReadOptions, control: &Control) -> Result<Container> {
    if saved_dataset::is_one(folder) {
        return saved_dataset::open(folder, control);
    }
    if openevolve::is_checkpoint(folder) {
        return openevolve::read(folder, control);
    }
    qdax::read(folder, options)
}

/// The runs in a folder, or in its subfolders if it has none itself. `None` if `path` is one run.
pub fn files_in(path: &Path) -> Result<Option<Vec<PathBuf>>> {
    if !path.is_dir() || is_one_input(path) {
        return Ok(None);
    }
    let found = listed(path, DEEPEST_SUBFOLDER).with_context(|| path.display().to_string())?;
    ensure!(!found.is_empty(), "{}: the folder holds no JSON, CSV, Parquet or archive file", path.display());
    Ok(Some(found))
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_passed_over(path: &Path) -> bool {
    let name = name(path);
    [".", "license", "licence", "readme", "centroids_"].iter().any(|start| name.starts_with(start))
        || name.ends_with(".review")
}

pub(super) fn is_data_name(path: &Path) -> bool {
    let name = name(path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    !is_passed_over(path) && DATA_EXTENSIONS.split(' ').any(|known| known == extension)
}

fn listed(folder: &Path, depth: usize) -> io::Result<Vec<PathBuf>> {
    if is_one_input(folder) {
        return Ok(vec![folder.to_owned()]);
    }
    let mut paths =
        std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<PathBuf>>>()?;
    paths.retain(|path| !is_passed_over(path));
    // Numbers in order, so that part-9 comes before part-10.
    paths.sort_by_cached_key(|path| {
        (name(path).replace(|c: char| c.is_ascii_digit(), ""), name(path).len(), name(path))
    });
    // pymap_elites and OpenEvolve leave a snapshot every so often, of which the last is the archive.
    let is_snapshot = |path: &&PathBuf| match path.is_dir() {
        true => name(path).starts_with("checkpoint_") && openevolve::is_checkpoint(path),
        false => name(path).starts_with("archive_") && name(path).ends_with(".dat"),
    };
    if let Some(last) = paths.iter().rfind(is_snapshot) {
        return Ok(vec![last.clone()]);
    }
    let mut files: Vec<PathBuf> =
        paths.iter().filter(|path| path.is_file() && is_data_name(path)).cloned().collect();
    if files.is_empty() && depth > 0 {
        for inner in paths.iter().filter(|path| path.is_dir()) {
            files.extend(listed(inner, depth - 1)?);
        }
    }
    Ok(files)
}
