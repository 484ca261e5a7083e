//! Filters that the user has named. They are kept for the user, not for a run, so one name serves every checkpoint.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use prmscope_analysis::filter::{self, Filter};
use prmscope_core::chain::{Run, SavedFilters};
use prmscope_core::storage::{Format, VersionedFile};
use serde::{Deserialize, Serialize};

use super::folders;

const FORMAT: Format = Format { name: "saved filters", key: "version", version: 1 };

#[derive(Default, Serialize, Deserialize)]
struct FiltersFile {
    filters: BTreeMap<String, String>,
}

pub fn usual_file() -> Option<PathBuf> {
    Some(folders::data()?.join("filters.json"))
}

/// A file that cannot be read is no reason not to open the run.
pub(super) fn attach(file: Option<&Path>, run: &mut Run) {
    match file.map(read) {
        Some(Ok(filters)) => run.saved_filters = filters.into(),
        Some(Err(error)) => run.notes.push(format!("your saved filters are not used: {error:#}")),
        None => {}
    }
}

/// Saves a filter that fits `run`, or with an empty `query` forgets the name. Returns all that are saved then.
pub fn save(file: Option<&Path>, name: &str, query: &str, run: &Run) -> Result<SavedFilters> {
    let file = file.context("there is no folder to keep filters in; set XDG_DATA_HOME")?;
    let (name, query) = (name.trim(), query.trim());
    let is_allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    ensure!(
        name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed),
        "a filter's name is letters and digits, with - or _ between them"
    );
    let saved = VersionedFile::new(file, FORMAT).update(|FiltersFile { filters }| {
        let known = filters.len();
        filters.retain(|other, _| !other.eq_ignore_ascii_case(name));
        if query.is_empty() {
            ensure!(filters.len() < known, "no filter is saved as `{name}`");
            return Ok(());
        }
        filters.insert(name.to_owned(), query.to_owned());
        let mut run = run.clone();
        run.saved_filters = filters.clone().into();
        if let Err(error) = Filter::parse(&filter::term("saved", name), &run) {
            bail!("the filter is not saved: {}", error.cause);
        }
        Ok(())
    })?;
    Ok(saved.filters.into())
}

fn read(file: &Path) -> Result<BTreeMap<String, String>> {
    Ok(VersionedFile::new(file, FORMAT).read::<FiltersFile>()?.filters)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST_VERSION: &str = include_str!("../../../tests/fixtures/filters-v1.json");

    #[test]
    fn a_refused_filter_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (file, run) = (folder.path().join("filters.json"), Run::default());
        std::fs::write(&file, FIRST_VERSION).unwrap();
        for (name, query) in
            [("a b", "x"), ("new", "(x OR"), ("hedged", "saved=long-and-hedged"), ("absent", "")]
        {
            assert!(save(Some(&file), name, query, &run).is_err(), "{name}");
        }
        assert_eq!(std::fs::read_to_string(&file).unwrap(), FIRST_VERSION);
        save(Some(&file), "Hedged", "step.text=maybe", &run).unwrap();
        let left = save(Some(&file), "long-and-hedged", "", &run).unwrap();
        assert_eq!(Vec::from_iter(left.keys()), ["Hedged"]);
        assert_eq!(read(&file).unwrap(), *left);
    }

    #[test]
    fn a_later_version_is_refused_by_name_and_kept() {
        let folder = tempfile::tempdir().unwrap();
        let (file, mut run) = (folder.path().join("filters.json"), Run::default());
        std::fs::write(&file, r#"{"version": 2}"#).unwrap();
        assert!(save(Some(&file), "a", "b", &run).is_err());
        attach(Some(&file), &mut run);
        assert!(run.notes[0].contains("version 2"), "{:?}", run.notes);
    }
}
