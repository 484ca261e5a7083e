//! The scores finished so far, from which interrupted work goes on.
//!
//! A journal lies beside its output. Its first line names the model, and each other line is the
//! fingerprint of a chain's text with its scores, and with what the model wrote about it, if anything.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::failures::{Tally, is_finished};
use super::recheck::{self, Recheck};
use super::{Invocation, in_the_way};
use crate::chain::{ChainText, ModelIdentity, Run, Score};
use crate::control::Control;
use crate::jobs::save::Output;
use crate::prm::{InputPiece, ModelInfo, Pass, Scorer, Tolerance};
use crate::text::numbers::counted;

/// Version 2 added the command, and version 3 critiques.
const VERSION: u64 = 3;

#[derive(Deserialize)]
struct Header {
    prmscope_journal: u64,
    #[serde(default)]
    model: Value,
    command: Option<String>,
}

#[derive(Deserialize)]
struct Line(String, Vec<Score>, #[serde(default)] Option<String>);

pub struct Journal {
    output: Output,
    path: PathBuf,
    /// Opened for the first new score, so that work which is refused or fails at once changes nothing.
    file: Option<File>,
    model: ModelIdentity,
    /// The command that all the scores are for, where that is known.
    command: Option<String>,
    /// The command that wrote the file, where it says.
    earlier_command: Option<String>,
    /// By the fingerprint of the text. A chain on which the model failed is not among them.
    scores: BTreeMap<String, Vec<Score>>,
    critiques: BTreeMap<String, String>,
}

impl Journal {
    /// The journal `OUT.extension`. A stream has none. A file there with other work in it is refused.
    /// Its scores are checked against the model on some of `texts`, which the work begins with.
    pub fn open<'a>(
        output: &Output,
        extension: &str,
        texts: impl Iterator<Item = ChainText<'a>>,
        scorer: &mut dyn Scorer,
        invocation: &Invocation,
        control: &Control,
    ) -> Result<Option<Self>> {
        let Some(output) = output.beside(extension)? else { return Ok(None) };
        let Some(path) = output.file().map(PathBuf::from) else { return Ok(None) };
        let mut journal = Self {
            output,
            path,
            file: None,
            model: scorer.info().identity.clone(),
            command: Some(invocation.command.clone()),
            earlier_command: None,
            scores: BTreeMap::new(),
            critiques: BTreeMap::new(),
        };
        if !invocation.restart
            && let Some(header) = journal.read()?
            && !journal.is_empty()
        {
            journal.earlier_command = header.command;
            journal.check(&header.model, texts, scorer, control)?;
        }
        Ok(Some(journal))
    }

    fn read(&mut self) -> Result<Option<Header>> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.with_context(|| format!("cannot read {}", self.path.display()))?,
        };
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = text.lines();
        let Some(first) = lines.next() else { return Ok(None) };
        let Ok(header) = serde_json::from_str::<Header>(first) else {
            return Err(in_the_way(&self.path, "something other than unfinished scores"));
        };
        if !(1..=VERSION).contains(&header.prmscope_journal) {
            let held = format!("scores in version {}, which needs a newer prmscope", header.prmscope_journal);
            return Err(in_the_way(&self.path, held));
        }
        // A line that was cut short is left out, and its chain is scored again.
        for Line(fingerprint, scores, critique) in lines.filter_map(|line| serde_json::from_str(line).ok()) {
            self.remember(fingerprint, &scores, critique);
        }
        Ok(Some(header))
    }

    fn check<'a>(
        &mut self,
        recorded: &Value,
        texts: impl Iterator<Item = ChainText<'a>>,
        scorer: &mut dyn Scorer,
        control: &Control,
    ) -> Result<()> {
        let stored: Vec<_> = texts.filter_map(|text| Some((text, &self.get(text)?[..]))).collect();
        let found = match ModelIdentity::deserialize(recorded) {
            Ok(recorded) => recheck::scores(&recorded, stored.into_iter(), scorer, control)?,
            Err(_) => Recheck::Other("an unknown model".to_owned()),
        };
        match found {
            Recheck::Same => Ok(()),
            Recheck::Other(other) => Err(in_the_way(
                &self.path,
                format!("{} scored with {other}", counted(self.scores.len(), "chain")),
            )),
            // The input has changed under this very command, and what cannot be checked is not used.
            Recheck::NothingToCompare if self.earlier_command == self.command => {
                self.scores.clear();
                Ok(())
            }
            Recheck::NothingToCompare => Err(self.holds_other_chains(self.scores.len())),
        }
    }

    fn holds_other_chains(&self, chains: usize) -> anyhow::Error {
        let mut held = format!("the scores of {} that this command leaves out", counted(chains, "chain"));
        if let Some(earlier) = &self.earlier_command {
            held += &format!(", from `{earlier}`");
        }
        in_the_way(&self.path, held)
    }

    /// Returns how many of `texts` are scored already. Refuses another command's scores of other texts,
    /// which would be lost with the journal at the end.
    pub fn resume<'a>(&mut self, texts: impl Iterator<Item = ChainText<'a>>) -> Result<usize> {
        if self.scores.is_empty() {
            return Ok(0);
        }
        let wanted: HashSet<String> = texts.map(ChainText::fingerprint).collect();
        let unwanted = self.scores.keys().filter(|text| !wanted.contains(*text)).count();
        if unwanted > 0 && self.earlier_command != self.command {
            if self.earlier_command.is_some() {
                return Err(self.holds_other_chains(unwanted));
            }
            self.command = None;
        }
        Ok(self.scores.len() - unwanted)
    }

    /// Takes over the scores of a finished result, which must be by this model.
    pub fn recall(&mut self, run: &Run, track: &str) {
        for chain in run.chains().iter() {
            if let Ok(scores) = chain.step_scores(track) {
                self.remember(chain.text().fingerprint(), scores, None);
            }
        }
    }

    fn remember(&mut self, fingerprint: String, scores: &[Score], critique: Option<String>) {
        if is_finished(scores) {
            self.critiques.extend(critique.map(|critique| (fingerprint.clone(), critique)));
            self.scores.insert(fingerprint, scores.to_vec());
        }
    }

    pub fn get(&self, text: ChainText<'_>) -> Option<&Vec<Score>> {
        self.scores.get(&text.fingerprint()).filter(|scores| scores.len() == text.steps.len())
    }

    /// A failure is left out, so that the next run tries that chain again.
    pub fn record(&mut self, text: ChainText<'_>, scores: &[Score], critique: Option<String>) -> Result<()> {
        if !is_finished(scores) {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let file = self.rewrite()?;
                self.file.insert(file)
            }
        };
        let fingerprint = text.fingerprint();
        file.write_all(line(&fingerprint, scores, critique.as_ref()).as_bytes())
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        self.remember(fingerprint, scores, critique);
        Ok(())
    }

    /// Writes what is known in this version, and opens the file for more.
    fn rewrite(&self) -> Result<File> {
        let header = json!({"prmscope_journal": VERSION, "model": self.model, "command": self.command});
        self.output.write(|out| {
            writeln!(out, "{header}")?;
            for (fingerprint, scores) in &self.scores {
                out.write_all(line(fingerprint, scores, self.critiques.get(fingerprint)).as_bytes())?;
            }
            Ok(())
        })?;
        let file = File::options().append(true).open(&self.path);
        file.with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn is_empty(&self) -> bool {
        self.scores.is_empty()
    }

    /// For work that has stopped short.
    pub fn tell_how_to_resume(journal: Option<&Self>, invocation: &Invocation, control: &Control) {
        if journal.is_some_and(|journal| !journal.is_empty()) {
            control.note(format!("finished chains are kept; {} resumes", invocation.same_command()));
        }
    }

    /// Removes the file once the output is safely written, unless it has scores for some unknown command.
    pub fn close(self, control: &Control) -> Result<()> {
        drop(self.file);
        if self.command.is_none() {
            control
                .note(format!("{} is kept, as it has the scores of other chains too", self.path.display()));
        } else if let Err(error) = fs::remove_file(&self.path)
            && error.kind() != ErrorKind::NotFound
        {
            bail!("cannot remove {}: {error}", self.path.display());
        }
        Ok(())
    }
}

fn line(fingerprint: &str, scores: &[Score], critique: Option<&String>) -> String {
    let line = match critique {
        Some(critique) => json!([fingerprint, scores, critique]),
        None => json!([fingerprint, scores]),
    };
    format!("{line}\n")
}

/// A scorer that asks its journal first, and counts what stays unscored.
/// Work that depends only on a seed and on scores resumes by running again.
pub struct Journalled<'a> {
    pub scorer: &'a mut dyn Scorer,
    pub journal: Option<&'a mut Journal>,
    pub tally: &'a Tally,
}

impl Journalled<'_> {
    fn stored(&self, text: ChainText<'_>) -> Option<Pass> {
        Some(Pass { scores: self.journal.as_ref()?.get(text)?.clone(), tokens: 0 })
    }
}

impl Scorer for Journalled<'_> {
    fn info(&self) -> &ModelInfo {
        self.scorer.info()
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        self.score_many(&[text], control)?.pop().context("the model gave no scores")
    }

    fn score_many(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        control.check()?;
        let mut passes: Vec<Option<Pass>> = texts.iter().map(|&text| self.stored(text)).collect();
        let new: Vec<usize> = (0..texts.len()).filter(|&index| passes[index].is_none()).collect();
        for batch in new.chunks(self.scorer.info().batch) {
            let asked: Vec<_> = batch.iter().map(|&index| texts[index]).collect();
            for (&index, pass) in batch.iter().zip(self.scorer.score_many(&asked, control)?) {
                if let Some(journal) = &mut self.journal {
                    journal.record(texts[index], &pass.scores, self.scorer.critique(texts[index]))?;
                }
                passes[index] = Some(pass);
            }
        }
        let passes: Vec<Pass> =
            passes.into_iter().collect::<Option<_>>().context("the model left out a chain")?;
        for pass in &passes {
            self.tally.add(&pass.scores);
        }
        Ok(passes)
    }

    fn score_afresh(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        self.scorer.score_afresh(texts, control)
    }

    fn tolerance(&self) -> Tolerance {
        self.scorer.tolerance()
    }

    fn requests(&self, texts: &[ChainText<'_>]) -> usize {
        let new: Vec<_> = texts.iter().copied().filter(|&text| self.stored(text).is_none()).collect();
        self.scorer.requests(&new)
    }

    fn critique(&self, text: ChainText<'_>) -> Option<String> {
        let stored = || self.journal.as_ref()?.critiques.get(&text.fingerprint()).cloned();
        self.scorer.critique(text).or_else(stored)
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        self.scorer.input(text)
    }

    fn fork(&self) -> Box<dyn Scorer> {
        self.scorer.fork()
    }
}
