//! Where a run came from, so that it can be read again with another choice of fields.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use prmscope_core::chain::{FieldChoice, FieldSummary, Run};
use prmscope_core::control::Control;

pub use super::asking::error_of;
use super::asking::keeping_streams;
use super::choices::{self, can_read_again};
use super::load::{self, ReadOptions, Refusal};

/// Enough for the reader to settle what it infers, and few enough to follow a key.
pub const PREVIEWED_CHAINS: usize = 2_000;

/// In bytes, and the chains of it that are shown meanwhile.
const SLOW_TO_READ: u64 = 128 << 20;
const FIRST_CHAINS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Origin {
    pub path: PathBuf,
    /// Which of the results at that path it is, as in [`Run::part`].
    part: Option<PathBuf>,
    /// Inputs that became no run of their own, and so may be part of this one.
    pub beside: Vec<PathBuf>,
    pub options: ReadOptions,
}

/// An input that was read, or whose fields must be chosen first.
pub enum Opened {
    Run(Box<Run>, Option<Origin>),
    Refused(Refusal, Origin),
}

impl Origin {
    /// `None` if any of it cannot be read twice.
    fn new(path: &Path, beside: &[PathBuf], options: &ReadOptions) -> Option<Self> {
        let can_be_read = can_read_again(path) && beside.iter().all(|path| can_read_again(path));
        can_be_read.then(|| Self {
            path: path.to_owned(),
            part: None,
            beside: beside.to_vec(),
            options: options.clone(),
        })
    }

    /// Stands for the file until it can be read.
    pub fn empty_run(&self) -> Run {
        let mut run = Run::new(&self.name(), Vec::new());
        run.path = self.path.clone();
        run
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or(self.path.as_os_str()).to_string_lossy().into_owned()
    }

    pub fn choosing(&self, choice: &FieldChoice) -> Self {
        let mut origin = self.clone();
        origin.options.chosen = Some(choice.clone());
        origin
    }

    /// The start of the run; but all of several inputs, whose starts may hold different chains.
    pub fn preview(&self, control: &Control) -> Result<Run> {
        if !self.beside.is_empty() {
            return self.read(&self.options, control);
        }
        let limit = self.options.limit.unwrap_or(usize::MAX).min(PREVIEWED_CHAINS);
        self.read(&ReadOptions { limit: Some(limit), ..self.options.clone() }, control)
    }

    /// Reads all of it, and keeps the choice for the next time. `fields` are those that it was made among.
    pub fn accept(&self, fields: &[FieldSummary], control: &Control) -> Result<Run> {
        let mut run = self.read(&self.options, control)?;
        // Like files are known by their own fields, and not by those that a filter makes.
        let unfiltered = run.choice.jq.is_some().then(|| choices::own_fields(&self.path, control));
        let fields = unfiltered.as_deref().unwrap_or(fields);
        control.check()?;
        if let (Some(file), Some(choice)) = (&self.options.choices_file, &self.options.chosen)
            && let Err(error) =
                self.paths().iter().try_for_each(|path| choices::keep(file, path, fields, choice))
        {
            run.is_choice_kept = false;
            run.notes.insert(0, format!("your choice of fields holds only until you quit: {error:#}"));
        }
        Ok(run)
    }

    pub fn read_whole(&self, control: &Control) -> Result<Run> {
        self.read(&self.options, control)
    }

    /// A last record that is cut short is still being written.
    pub fn read_growing(&self, control: &Control) -> Result<Run> {
        self.read(&ReadOptions { is_growing: true, ..self.options.clone() }, control)
    }

    fn paths(&self) -> Vec<PathBuf> {
        [std::slice::from_ref(&self.path), &self.beside].concat()
    }

    fn read(&self, options: &ReadOptions, control: &Control) -> Result<Run> {
        let mut runs = load::load_all(&self.paths(), options, control)?;
        runs.sort_by_key(|run| (!run.path.starts_with(&self.path), run.part != self.part));
        runs.into_iter().next().context("no run was read")
    }
}

/// The start of JSON Lines that would take long to read, and where the rest is. `None` for any other input, and for
/// one whose start is in any doubt.
pub fn open_start(path: &Path, options: &ReadOptions, control: &Control) -> Option<(Run, Origin)> {
    let is_lines = path.extension().is_some_and(|it| it == "jsonl" || it == "ndjson");
    if !is_lines || options.limit.is_some() || path.metadata().ok()?.len() < SLOW_TO_READ {
        return None;
    }
    let origin = Origin::new(path, &[], options)?;
    let first = ReadOptions { limit: Some(FIRST_CHAINS), followed: None, ..options.clone() };
    let [run] = load::load_all(&origin.paths(), &first, control).ok()?.try_into().ok()?;
    Some((run, origin)).filter(|(run, _): &(Run, _)| run.reading.doubts.is_empty())
}

/// Like [`load::load_all`], but an input that a choice of reading may open is no error. Those come first.
pub fn open_all(paths: &[PathBuf], options: &ReadOptions, control: &Control) -> Result<Vec<Opened>> {
    let kept = &keeping_streams(options);
    let (mut accepted, mut in_doubt) = (paths.to_vec(), Vec::new());
    let runs = load::load_each(paths, kept, control, |error| {
        let refused = error.downcast_ref::<Refusal>().map(|refusal| &refusal.path);
        let place = accepted.iter().position(|path| refused.is_some_and(|refused| refused.starts_with(path)));
        in_doubt.push((accepted.remove(place.ok_or(error)?), Vec::new()));
        Ok(())
    })?;
    let input_of = |run: &Run| {
        let exact = accepted.iter().find(|path| **path == run.path);
        exact.or_else(|| accepted.iter().find(|path| run.path.starts_with(path)))
    };
    let mut beside = accepted.clone();
    beside.retain(|path| runs.iter().all(|run| input_of(run) != Some(path)));
    for path in runs.iter().filter(|run| !run.reading.questions.is_empty()).filter_map(input_of) {
        in_doubt.push((path.clone(), beside.clone()));
    }
    in_doubt.dedup();
    let opened_run = |run: Run, path: Option<&PathBuf>| {
        let origin = path.and_then(|path| Origin::new(path, &beside, options));
        let origin = origin.map(|origin| Origin { part: run.part.clone(), ..origin });
        Opened::Run(run.into(), origin)
    };
    let mut opened = Vec::new();
    for (path, beside) in &in_doubt {
        match load::load_all(&[std::slice::from_ref(path), beside].concat(), kept, control) {
            Ok(runs) => opened.extend(runs.into_iter().map(|run| opened_run(run, Some(path)))),
            Err(error) => {
                let refused =
                    error.downcast_ref::<Refusal>().cloned().zip(Origin::new(path, beside, options));
                let (refusal, origin) = refused.ok_or(error)?;
                opened.push(Opened::Refused(refusal, origin));
            }
        }
    }
    for run in runs {
        let path = input_of(&run);
        if in_doubt.iter().all(|(doubted, _)| Some(doubted) != path) {
            opened.push(opened_run(run, path));
        }
    }
    Ok(opened)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refused_inputs_come_first_and_are_no_part_of_the_others() {
        let folder = tempfile::tempdir().unwrap();
        let [good, odd, odder] =
            ["good", "odd", "odder"].map(|name| folder.path().join(format!("{name}.jsonl")));
        std::fs::write(&good, r#"{"steps": ["a", "b"], "scores": [0.5, 0.25]}"#).unwrap();
        for path in [&odd, &odder] {
            std::fs::write(path, r#"{"colour": "red", "size": "small"}"#).unwrap();
        }
        let opened = open_all(&[odd, good, odder], &ReadOptions::default(), &Control::unwatched()).unwrap();
        let describe = |opened: &Opened| match opened {
            Opened::Refused(_, origin) => (origin.name(), None),
            Opened::Run(run, origin) => (run.name.clone(), origin.as_ref().map(|origin| origin.beside.len())),
        };
        let expected = [("odd.jsonl", None), ("odder.jsonl", None), ("good.jsonl", Some(0))];
        assert!(opened.iter().map(describe).eq(expected.map(|(name, beside)| (name.to_owned(), beside))));
    }
}
