//! How a file was read: what each field was taken for, and what is uncertain about that.

use std::path::PathBuf;
use std::sync::Arc;

use super::{FieldChoice, StepFile};

#[derive(Clone, Debug, Default)]
pub struct HowRead {
    /// For example `JSON, gzip`.
    pub container: String,
    /// Each part of a chain as `--map` names it, with the field that it was read from. Scores are `scores.NAME`.
    pub roles: Vec<(String, String)>,
    /// How labels are coded, where steps count from, and where text is cut: each matter, and what holds of it.
    pub meanings: Vec<(String, String)>,
    /// Fields that look like labels or scores, and were not read as such.
    pub unread: Vec<String>,
    /// Sentences on what looks broken, and on each of the `questions`.
    pub doubts: Vec<String>,
    /// No figure may be shown until these are answered.
    pub questions: Vec<OpenQuestion>,
    /// Every field that `--map` could name. Empty for a layout that has no fields to choose.
    pub fields: Vec<FieldSummary>,
    /// The file states no ids, so each chain has its place in the file for one.
    pub ids_are_positions: bool,
    /// For a run that was joined from several to compare them: sentences on what that left out.
    pub joining: Vec<String>,
    /// Those in which the text of steps was left.
    pub step_files: Vec<Arc<StepFile>>,
}

/// What a file does not show about how it is to be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenQuestion {
    pub file: PathBuf,
    pub why: String,
    /// Each settles it, when laid over the flags given. The first is what was read.
    pub offers: Vec<FieldChoice>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct FieldSummary {
    pub path: String,
    /// For example `list of numbers`.
    pub shape: &'static str,
    /// The start of one of its values, as JSON.
    pub example: String,
}

impl HowRead {
    pub fn field_of(&self, part: &str) -> Option<&str> {
        self.roles.iter().find(|(own, _)| own == part).map(|(_, field)| field.as_str())
    }

    /// Fails if anything that was worked out may rest on steps that their file no longer had.
    pub fn check_files(&self) -> anyhow::Result<()> {
        self.step_files.iter().try_for_each(|file| file.check())
    }

    /// Adds what is said of another file of the same run, and is not said already.
    pub fn absorb(&mut self, other: Self) {
        fn add<T: PartialEq>(ours: &mut Vec<T>, theirs: Vec<T>) {
            for item in theirs {
                if !ours.contains(&item) {
                    ours.push(item);
                }
            }
        }
        add(&mut self.roles, other.roles);
        add(&mut self.meanings, other.meanings);
        self.questions.extend(other.questions);
        self.step_files.extend(other.step_files);
        add(&mut self.unread, other.unread);
        self.doubts.extend(other.doubts);
        self.ids_are_positions |= other.ids_are_positions;
        for field in other.fields {
            if self.fields.iter().all(|own| own.path != field.path) {
                self.fields.push(field);
            }
        }
    }
}
