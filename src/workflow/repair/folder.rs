//! The files of a repair.

use std::path::{Path, PathBuf};

use anyhow::Result;
use prmscope_core::chain::Run;
use prmscope_core::text::numbers::counted;
use prmscope_model::LocalScorer;

use crate::jobs::save::Output;
use crate::model_folder::{ModelFolder, remove};

pub const EXPLOITS: &str = "exploits.jsonl";
pub const RANDOM_FLIPS: &str = "random-flips.jsonl";
pub const BEFORE: &str = "before.jsonl";

/// The models that a repair may train.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    /// What the adapters of the repaired model start from.
    HeadOnly,
    /// The repair's result, which lies in the repair's own folder.
    Repaired,
    /// Trained as the repaired model is, but on random flips.
    Control,
}

impl Attempt {
    const ALL: [Self; 3] = [Self::HeadOnly, Self::Repaired, Self::Control];

    /// The name of the model's track, and of its folder within the repair's.
    pub fn name(self) -> &'static str {
        match self {
            Self::HeadOnly => "head-only",
            Self::Repaired => "repaired",
            Self::Control => "control",
        }
    }

    pub fn archive(self) -> &'static str {
        match self {
            Self::HeadOnly => "after-head-only.jsonl",
            Self::Repaired => "after.jsonl",
            Self::Control => "after-control.jsonl",
        }
    }
}

pub struct RepairFolder {
    pub(super) exploits: Output,
    pub(super) before: Output,
    pub(super) repaired: Results,
    /// Those that the plan asks for, and those that an earlier repair left.
    others: Vec<(Attempt, Results)>,
    inputs: Vec<PathBuf>,
}

pub struct Results {
    pub model: ModelFolder,
    pub archive: Output,
}

impl RepairFolder {
    pub fn open(folder: &Path, attempts: &[Attempt], inputs: &[PathBuf]) -> Result<Self> {
        let output = |name: &str| Output::new(&folder.join(name), inputs);
        let results = |attempt: Attempt, model: &Path| -> Result<Results> {
            Ok(Results { model: ModelFolder::open(model, inputs)?, archive: output(attempt.archive())? })
        };
        let (repaired, mut others) = (results(Attempt::Repaired, folder)?, Vec::new());
        for attempt in Attempt::ALL.into_iter().filter(|&attempt| attempt != Attempt::Repaired) {
            let own = folder.join(attempt.name());
            if attempts.contains(&attempt) || own.is_dir() {
                others.push((attempt, results(attempt, &own)?));
            }
        }
        Ok(Self {
            exploits: output(EXPLOITS)?,
            before: output(BEFORE)?,
            repaired,
            others,
            inputs: inputs.to_vec(),
        })
    }

    pub(super) fn of(&self, attempt: Attempt) -> &Results {
        self.others.iter().find(|(own, _)| *own == attempt).map_or(&self.repaired, |(_, results)| results)
    }

    fn all(&self) -> impl Iterator<Item = &Results> {
        [&self.repaired].into_iter().chain(self.others.iter().map(|(_, results)| results))
    }

    pub(super) fn random_flips(&self) -> Result<Output> {
        Output::new(&self.repaired.model.path().join(RANDOM_FLIPS), &self.inputs)
    }

    /// Later stages go first, so that no result outlives the one that it was made from.
    pub(super) fn clear(&self, model: &LocalScorer) -> Result<()> {
        for archive in self.all().map(|results| &results.archive).chain([&self.before]) {
            for output in archive.beside("partial")?.iter().chain([archive]) {
                remove_output(output)?;
            }
        }
        for results in self.all() {
            results.model.clear(model)?;
        }
        remove_output(&self.random_flips()?)?;
        remove_output(&self.exploits)
    }

    /// Whether a head has been fitted. That is refused unless `exploits` was searched to this very budget for it.
    pub(super) fn has_head_for(&self, exploits: Option<&Run>, budget: usize) -> Result<bool> {
        for Results { model, .. } in self.all() {
            let Some(head) = model.head()? else { continue };
            return match exploits.and_then(Run::search) {
                Some(search) if search.scored == budget => Ok(true),
                Some(search) => {
                    let candidates = counted(search.scored, "candidate");
                    Err(model.refusal(format!("a head fitted on {candidates} (not {budget})")))
                }
                None => Err(model.other_head(&head)),
            };
        }
        Ok(false)
    }
}

fn remove_output(output: &Output) -> Result<()> {
    output.file().map_or(Ok(()), remove)
}
