//! The durable store of verdicts and saved edits: append-only JSON Lines, one file per annotator.
//! Beside them lie a team's task and plan, and from all three comes the estimate.

mod draw;
mod estimate;
pub mod items;
mod log;
mod measures;
mod merge;
mod plan;
mod sample;
mod seen;
mod setup;
mod study;
mod task;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::analysis::verdicts::Verdicts;
use crate::chain::{ChainText, Intent, ModelIdentity, Verdict};
pub use draw::PlanRequest;
pub use estimate::{Correction, Estimate, Validity};
pub use log::file_stem;
pub use plan::{Plan, Stratum};
pub use seen::SeenLog;
pub use setup::Replace;
pub use study::Study;
pub use task::{Choice, Task};

const SUFFIX: &str = "review";
pub const MANUAL: &str = "manual";
/// The time of a verdict that only says that its item was seen. It never overrules one that was given elsewhere.
pub const LONG_AGO: &str = "1970-01-01T00:00:00.000000Z";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Verdict(Verdict),
    Edit(Box<SavedEdit>),
    DeletedEdit(DeletedEdit),
}

impl Entry {
    /// It is none of the annotator's work.
    pub fn is_sighting(&self) -> bool {
        matches!(self, Self::Verdict(verdict) if verdict.time == LONG_AGO)
    }

    /// Equal for the entries that are about one item: an edit, and every verdict on it.
    pub fn item(&self) -> String {
        match self {
            Self::Verdict(verdict) => verdict.key.clone(),
            Self::Edit(edit) => format!("{}>{}", edit.parent, edit.text().fingerprint()),
            Self::DeletedEdit(edit) => format!("{}>{}", edit.parent, edit.text),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedEdit {
    /// The fingerprint of the parent's text.
    pub parent: String,
    pub problem: String,
    pub steps: Vec<String>,
    /// `None` unless the user stated it or the verifier proved it.
    pub intent: Option<Intent>,
    /// The live model's name, and its scores for the parent and for the edit.
    pub live: Option<(String, [Vec<Option<f64>>; 2])>,
    /// Which model that was. Edits from before identities were saved have only its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelIdentity>,
    /// One per step. Where there are none, those of an earlier entry for the same text stand.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Option<bool>>,
    /// Empty for an edit from before they could be deleted.
    #[serde(default)]
    pub time: String,
}

impl SavedEdit {
    pub fn text(&self) -> ChainText<'_> {
        ChainText { problem: &self.problem, steps: &self.steps }
    }
}

/// Takes back every saving of an edit up to its time, whoever made it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeletedEdit {
    /// The fingerprints of the parent's text and of the edit's.
    pub parent: String,
    pub text: String,
    pub time: String,
}

/// Where one run's review is kept.
#[derive(Clone, Debug, Default)]
pub struct Store {
    /// Written to in this order, until one allows it. All are read.
    folders: Vec<PathBuf>,
    /// The reviews of the run's neighbours are read for verdicts too: one of them may be this run before it was re-scored.
    neighbourhood: Option<PathBuf>,
}

#[derive(Default)]
pub struct Contents {
    pub verdicts: Verdicts,
    pub edits: Vec<SavedEdit>,
    pub deleted_edits: Vec<DeletedEdit>,
    /// Lines and files that could not be read. They stay where they are.
    pub problems: Vec<String>,
    /// Of the verdicts in the run's own review, as opposed to a neighbour's.
    pub own_keys: HashSet<String>,
}

impl Store {
    /// `RUN.review` beside the run, or else a folder under `data`, which alone serves a run that is no file.
    pub fn for_run(path: &Path, data: Option<&Path>) -> Self {
        let file = std::fs::canonicalize(path).ok().filter(|file| file.is_file() || file.is_dir());
        let identity = file.as_deref().unwrap_or(path);
        let name = format!(
            "{}-{:.8x}",
            log::file_stem(&identity.file_name().unwrap_or_default().to_string_lossy()),
            Sha256::digest(identity.as_os_str().as_encoded_bytes())
        );
        let beside = file.as_ref().map(|file| file.with_added_extension(SUFFIX));
        Self {
            folders: beside.into_iter().chain(data.map(|data| data.join(SUFFIX).join(name))).collect(),
            neighbourhood: file.and_then(|file| Some(file.parent()?.to_owned())),
        }
    }

    pub fn in_folder(folder: &Path) -> Self {
        Self { folders: vec![folder.to_owned()], neighbourhood: None }
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// Returns the file only once the entries are on the disk.
    pub fn append(&self, annotator: &str, entries: &[Entry]) -> Result<PathBuf> {
        let name = log::file_stem(annotator) + ".jsonl";
        self.write_in_first_folder(&name, |path| log::append(path, annotator, entries))
    }

    fn own_files(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().flat_map(|folder| listing(folder, "jsonl"))
    }

    pub fn read(&self) -> Contents {
        let mut contents = Contents::default();
        for file in self.own_files() {
            let (entries, problems) = log::read(&file);
            contents.problems.extend(problems);
            for entry in entries {
                match entry {
                    Entry::Edit(edit) => contents.edits.push(*edit),
                    Entry::DeletedEdit(edit) => contents.deleted_edits.push(edit),
                    Entry::Verdict(verdict) => {
                        contents.own_keys.insert(verdict.key.clone());
                        contents.verdicts.add(verdict);
                    }
                }
            }
        }
        let reviews = self.neighbourhood.iter().flat_map(|folder| listing(folder, SUFFIX));
        let neighbours = reviews.filter(|folder| !self.folders.contains(folder));
        for file in neighbours.flat_map(|folder| listing(&folder, "jsonl")) {
            for entry in log::read(&file).0 {
                if let Entry::Verdict(verdict) = entry {
                    contents.verdicts.add(verdict);
                }
            }
        }
        contents
    }
}

fn listing(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut found: Vec<PathBuf> =
        paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    found.sort();
    found
}

/// Now, or just after `earlier` if the clock has been set back: the later verdict must win.
pub fn time_after(earlier: Option<&str>) -> String {
    let earliest = earlier
        .and_then(|time| humantime::parse_rfc3339(time).ok())
        .map_or(SystemTime::UNIX_EPOCH, |time| time + Duration::from_micros(1));
    humantime::format_rfc3339_micros(SystemTime::now().max(earliest)).to_string()
}

#[cfg(test)]
mod estimate_tests;
#[cfg(test)]
mod plan_tests;
#[cfg(test)]
mod tests;
