//! The folders that Hugging Face's `save_to_disk` writes: a data set in shards, or a folder of that kind per split.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use prmscope_core::control::Control;
use serde_json::Value;

use super::{Batch, Container, arrow, json};
use crate::Location;
use crate::source::Source;

const STATE: &str = "state.json";
const SPLITS: &str = "dataset_dict.json";

pub(crate) fn is_one(folder: &Path) -> bool {
    folder.join(SPLITS).is_file()
        || folder.join(STATE).is_file() && folder.join("dataset_info.json").is_file()
}

struct Shard {
    /// Within the folder.
    file: PathBuf,
    split: Option<String>,
}

pub(crate) fn open(folder: &Path, control: &Control) -> Result<Container> {
    let mut shards = Vec::new();
    if folder.join(SPLITS).is_file() {
        for split in listed(folder, SPLITS, "splits")? {
            for file in listed(folder, &format!("{split}/{STATE}"), "_data_files")? {
                shards.push(Shard { file: Path::new(&split).join(file), split: Some(split.clone()) });
            }
        }
    } else {
        for file in listed(folder, STATE, "_data_files")? {
            shards.push(Shard { file: file.into(), split: None });
        }
    }
    let (folder, control) = (folder.to_owned(), control.clone());
    // Rows are counted through the whole data set, as they are in Python.
    let mut rows = 0;
    let renumber = move |batch: Result<Batch>| {
        let mut batch = batch?;
        for record in &mut batch.records {
            rows += 1;
            record.place = Location::Row(rows);
        }
        Ok(batch)
    };
    let batches =
        Box::new(shards.into_iter().flat_map(move |shard| shard.batches(&folder, &control)).map(renumber));
    Ok(Container { name: "a saved data set of Arrow".to_owned(), layout_name: None, batches })
}

/// The names under `key` in a JSON file. They may not lead out of the folder.
fn listed(folder: &Path, file: &str, key: &str) -> Result<Vec<String>> {
    let object = json::object_in(folder, file)?;
    let entries =
        object.get(key).and_then(Value::as_array).with_context(|| format!("{file} has no `{key}`"))?;
    let name = |entry: &Value| {
        let name = entry.as_str().or(entry["filename"].as_str()).unwrap_or_default();
        ensure!(
            Path::new(name).file_name() == Some(name.as_ref()),
            "{file}: {entry} is no name in its folder"
        );
        Ok(name.to_owned())
    };
    entries.iter().map(name).collect()
}

impl Shard {
    fn batches(self, folder: &Path, control: &Control) -> Box<dyn Iterator<Item = Result<Batch>> + Send> {
        let open = || arrow::open(Source::open(&folder.join(&self.file), control)?.whole(Vec::new())?);
        let batches = match open() {
            Ok(container) => container.batches,
            Err(error) => Box::new(std::iter::once(Err(error))),
        };
        Box::new(batches.map(move |batch| {
            let mut batch = batch.with_context(|| self.file.display().to_string())?;
            for fields in batch.records.iter_mut().filter_map(|record| record.fields.as_mut().ok()) {
                if let Some(split) = &self.split {
                    fields.entry("split").or_insert_with(|| split.as_str().into());
                }
            }
            Ok(batch)
        }))
    }
}
