//! What there is to say about how a file was read.

use std::path::Path;

use prmscope_core::chain::{FieldChoice, FieldSummary, OpenQuestion, Run};
use prmscope_core::text::numbers::counted;

use super::refusal::Refusal;

/// What a warning is about. The files of a folder that each have a warning on one topic are told of together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topic {
    /// What a field, a column or a path was taken for. These hold no counts, so only equal ones are told together.
    Interpretation,
    /// What was inferred of this scorer's scale.
    Scale(String),
    /// Some of this scorer's values are not on its scale.
    BadScores(String),
    FailedRequests(String),
    BrokenScores(String),
    /// This scorer's tracks differ in length from their chains.
    Misaligned(String),
    RepeatedIds,
    RepeatedSamples,
    AbsentParents,
    MixedGroup,
    RowsAreSteps,
    OddRecords,
    InferredGrid,
    InferredRanges,
    RunnersUp,
    /// What came of joining another input to this one.
    Join,
}

impl Topic {
    pub fn saying(self, sentence: impl Into<String>) -> Warning {
        Warning { topic: self, sentence: sentence.into(), offers: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub topic: Topic,
    sentence: String,
    offers: Vec<FieldChoice>,
}

impl Warning {
    /// Makes a question of a doubt. Each offer is flags under which it does not arise; the first is what was read.
    pub fn offering(self, offers: Vec<FieldChoice>) -> Self {
        Self { offers, ..self }
    }

    /// As it is told among those of other files.
    pub fn of_file(&self, name: &str) -> Self {
        self.topic.clone().saying(format!("{name}: {}", self.sentence))
    }

    fn is_like(&self, other: &Self) -> bool {
        match self.topic {
            Topic::Interpretation | Topic::Join => self == other,
            _ => self.topic == other.topic,
        }
    }
}

#[derive(Clone, Default)]
pub struct Remarks {
    /// What was inferred or left aside.
    pub notes: Vec<Warning>,
    /// What looks broken, and with offers, what may have been read wrongly.
    pub doubts: Vec<Warning>,
    pub roles: Vec<(String, String)>,
    pub meanings: Vec<(String, String)>,
    /// Those that the other shards of a result must agree with.
    pub(crate) scales: Vec<crate::scale::Inferred>,
    /// Of its labels, which the other shards of a result settle with it.
    pub(crate) coding: crate::coding::CodingCounts,
    pub unread: Vec<String>,
    pub fields: Vec<FieldSummary>,
    /// The flags for a guessed reading and then for others, in case the whole file does not bear it out.
    pub alternatives: Vec<FieldChoice>,
    /// For a file that has neither steps nor scores, in case it is joined to none that has.
    pub refusal: Option<Refusal>,
}

fn add_new<T: PartialEq>(known: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for item in more {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}

impl Remarks {
    pub fn ask(&mut self, why: impl Into<String>, offers: Vec<FieldChoice>) {
        self.doubts.push(Topic::Interpretation.saying(why).offering(offers));
    }

    /// The offers of its doubts, which are about `file`.
    pub fn take_questions(&mut self, file: &Path) -> Vec<OpenQuestion> {
        let question = |doubt: &mut Warning| OpenQuestion {
            file: file.to_owned(),
            why: doubt.sentence.clone(),
            offers: std::mem::take(&mut doubt.offers),
        };
        self.doubts.iter_mut().filter(|doubt| !doubt.offers.is_empty()).map(question).collect()
    }

    pub fn add_warnings(&mut self, notes: Vec<Warning>, doubts: Vec<Warning>) {
        add_new(&mut self.notes, notes);
        add_new(&mut self.doubts, doubts);
    }

    pub fn absorb(&mut self, other: Self) {
        self.add_warnings(other.notes, other.doubts);
        self.coding = self.coding + other.coding;
        self.roles.extend(other.roles);
        self.meanings.extend(other.meanings);
        self.alternatives.extend(other.alternatives);
        self.unread.extend(other.unread);
        self.fields.extend(other.fields);
        self.refusal = self.refusal.take().or(other.refusal);
    }

    /// The warnings of several files, each with its name. Like ones are said once, of the first file that has them.
    pub fn of_files(files: &[(String, Self)]) -> Self {
        Self {
            notes: summed_up(files, |remarks| &remarks.notes),
            doubts: summed_up(files, |remarks| &remarks.doubts),
            coding: files.iter().fold(Default::default(), |all, (_, remarks)| all + remarks.coding),
            ..Self::default()
        }
    }

    /// Puts the warnings on the run, for people to read. From here on nothing depends on what they say.
    pub fn tell(self, run: &mut Run) {
        let sentences = |warnings: Vec<Warning>| {
            let mut distinct = Vec::new();
            add_new(&mut distinct, warnings.into_iter().map(|warning| warning.sentence));
            distinct
        };
        run.notes.splice(..0, sentences(self.notes));
        run.reading.doubts.extend(sentences(self.doubts));
    }
}

fn summed_up(files: &[(String, Remarks)], warnings_of: fn(&Remarks) -> &[Warning]) -> Vec<Warning> {
    // For each set of like warnings, the number of each file that has one, and its warning.
    let mut sets = Vec::<Vec<(usize, &Warning)>>::new();
    for (file, (_, remarks)) in files.iter().enumerate() {
        for warning in warnings_of(remarks) {
            let fits = |set: &&mut Vec<(usize, &Warning)>| {
                set.last().is_some_and(|(last_file, last)| *last_file != file && last.is_like(warning))
            };
            match sets.iter_mut().find(fits) {
                Some(set) => set.push((file, warning)),
                None => sets.push(vec![(file, warning)]),
            }
        }
    }
    let mut summary = Vec::new();
    for set in sets {
        let (file, first) = set[0];
        let holds_for_all = set.len() == files.len() && set.iter().all(|(_, warning)| *warning == first);
        let mut told = if holds_for_all { first.clone() } else { first.of_file(&files[file].0) };
        if !holds_for_all && set.len() > 1 {
            told.sentence += &format!(" (and likewise in {})", counted(set.len() - 1, "more file"));
        }
        summary.push(told);
    }
    summary
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_are_told_together_by_their_topic_and_not_by_their_wording() {
        let file = |number: usize| {
            let notes = vec![
                Topic::Interpretation.saying("the same"),
                Topic::RepeatedIds.saying(format!("repeats, as in {}", ["ab", "cd"][number])),
                Topic::Misaligned(format!("prm{number}")).saying(format!("prm{number} is misaligned")),
            ];
            (format!("file{number}"), Remarks { notes, ..Remarks::default() })
        };
        let mut run = Run::default();
        Remarks::of_files(&[file(0), file(1)]).tell(&mut run);
        assert_eq!(
            run.notes,
            [
                "the same",
                "file0: repeats, as in ab (and likewise in 1 more file)",
                "file0: prm0 is misaligned",
                "file1: prm1 is misaligned"
            ]
        );
    }
}
