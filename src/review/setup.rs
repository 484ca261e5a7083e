//! The files of a review folder that the whole team shares, and that are written whole or not at all.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Plan, Store, Task, task};
use crate::formats::decode;
use crate::storage::AtomicFile;

const TASK: &str = "task.toml";
const PLAN: &str = "plan.json";

/// Whether a plan may take the place of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replace {
    No,
    Yes,
}

impl Store {
    /// The default task, if the team has none.
    pub fn read_task(&self) -> Result<Task> {
        self.task_file().map_or_else(|| Ok(Task::default()), |path| read(&path, Task::parse))
    }

    pub fn task_file(&self) -> Option<PathBuf> {
        self.find(TASK)
    }

    /// Writes the default task with its comments, for the team to change.
    pub fn start_task(&self) -> Result<PathBuf> {
        if let Some(path) = self.task_file() {
            bail!("{} exists already; edit it, or delete it to start again", path.display());
        }
        self.write_in_first_folder(TASK, |path| create(path, task::STARTER))
    }

    /// It is about no run until [`Plan::attach`] is called.
    pub fn read_plan(&self) -> Result<Option<Plan>> {
        self.plan_file().map(|path| read(&path, Plan::parse)).transpose()
    }

    pub fn plan_file(&self) -> Option<PathBuf> {
        self.find(PLAN)
    }

    /// The same plan again changes nothing. One that is replaced is kept, as `plan.1.json` and so on.
    pub fn write_plan(&self, plan: &Plan, replace: Replace) -> Result<PathBuf> {
        let text = plan.to_json()?;
        let Some(path) = self.plan_file() else {
            return self.write_in_first_folder(PLAN, |path| create(path, &text));
        };
        if read(&path, |stored| Plan::parse(stored)?.to_json()).is_ok_and(|stored| stored == text) {
            return Ok(path);
        }
        ensure!(replace == Replace::Yes, "{} holds another plan", path.display());
        replace_and_keep(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        self.folders.iter().map(|folder| folder.join(name)).find(|path| path.symlink_metadata().is_ok())
    }

    /// In the first folder that allows it.
    pub(super) fn write_in_first_folder(
        &self,
        name: &str,
        write: impl Fn(&Path) -> io::Result<()>,
    ) -> Result<PathBuf> {
        let mut outcome = None;
        for folder in &self.folders {
            let path = folder.join(name);
            let written = write(&path);
            let is_read_only = written.as_ref().is_err_and(|error| {
                matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
            });
            outcome =
                Some(written.with_context(|| format!("cannot write {}", path.display())).map(|()| path));
            if !is_read_only {
                break;
            }
        }
        outcome.context("there is no folder to keep a review in; set XDG_DATA_HOME")?
    }
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let parsed = || {
        ensure!(path.is_file(), "it is not a file");
        parse(&decode(fs::read(path)?, &mut Vec::new())?)
    };
    parsed().with_context(|| path.display().to_string())
}

fn create(path: &Path, text: impl AsRef<[u8]>) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    AtomicFile::holding(path, text)?.create()
}

fn replace_and_keep(path: &Path, text: &str) -> io::Result<()> {
    let mut names = (1..).map(|number: u64| path.with_extension(format!("{number}.json")));
    if let Some(free) = names.find(|name| name.symlink_metadata().is_err()) {
        create(&free, fs::read(path)?)?;
    }
    AtomicFile::holding(path, text)?.replace()
}
