//! Labels that name steps by number: finding out from all of them where they count from, and placing them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use prmscope_core::chain::{Chain, FirstError, Missing, Track, labels_for};

use super::ReadOptions;
use super::draft::{Draft, Mark, MarkField, Marked};
use super::remarks::{Topic, Warning};

/// What a field's values show.
#[derive(Default)]
struct Evidence {
    has_numbers: bool,
    /// A number that would be past the end, counted from 0.
    has_last: bool,
    /// For a first error of 0: how often the final answer was right, wrong or unknown.
    zeros: [usize; 3],
    has_zero: bool,
    greatest: i64,
    /// -1, a word or nothing, where a first error would be.
    has_none: bool,
    has_minus_one_label: bool,
}

impl Evidence {
    fn add(&mut self, mark: &Mark, chain: &Chain) {
        let steps = chain.step_count() as i64;
        let numbers = match mark {
            Mark::Absent | Mark::NoError | Mark::FirstError(..0) => return self.has_none = true,
            Mark::FirstError(number) => {
                if *number == 0 {
                    self.zeros[chain.correct.map_or(2, |right| usize::from(!right))] += 1;
                }
                vec![*number]
            }
            Mark::WrongSteps(numbers) => numbers.clone(),
            Mark::Labels(labels) => {
                self.has_minus_one_label |=
                    labels.iter().any(|(_, label, is_zero)| *label == Some(false) && !is_zero);
                labels.iter().map(|(number, ..)| *number).collect()
            }
        };
        for number in numbers {
            self.has_numbers = true;
            self.has_zero |= number == 0;
            self.greatest = self.greatest.max(number);
            self.has_last |= number == steps && steps > 0;
        }
    }

    /// The number of the first step, and whether that is certain.
    fn base(&self, field: &MarkField) -> (i64, bool) {
        let [right, wrong, unknown] = self.zeros;
        // With no other way to say that there is no error, 0 may be that way.
        let zero_may_be_none = right + wrong + unknown > 0 && !self.has_none;
        if let Some(base) = field.stated_base {
            (base.into(), true)
        } else if zero_may_be_none && right > 0 && wrong + unknown == 0 {
            (1, self.has_last || right >= 5)
        } else if zero_may_be_none && self.has_last {
            (1, false)
        } else if self.has_zero {
            // ProcessBench's name for it, with values that are more than a few classes.
            let is_usual = field.path == "label" && self.greatest > 2;
            (0, !zero_may_be_none || wrong > right || is_usual)
        } else if self.has_last || field.steps_are_numbered {
            (1, true)
        } else {
            (field.likely_base.into(), !self.has_numbers)
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Base {
    first: i64,
    is_certain: bool,
    zero_is_neutral: bool,
}

/// For each field, by its path, where its numbers count from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LabelBases(BTreeMap<String, Base>);

impl LabelBases {
    pub fn infer<'d>(drafts: impl Iterator<Item = Marked<'d>>, options: &ReadOptions) -> Self {
        let mut fields = BTreeMap::<&str, (&Arc<MarkField>, Evidence)>::new();
        for (chain, marks) in drafts {
            for (field, mark) in marks {
                fields.entry(&field.path).or_insert_with(|| (field, Evidence::default())).1.add(mark, chain);
            }
        }
        let gold = fields
            .values()
            .find(|(field, _)| !field.is_prediction)
            .map(|(field, evidence)| evidence.base(field).0);
        let mut bases = BTreeMap::new();
        for (path, (field, evidence)) in &fields {
            // A judge is asked to count as the labels do, and its mistakes show nothing.
            let told = options
                .label_base
                .map(i64::from)
                .or(gold.filter(|_| field.is_prediction && field.stated_base.is_none()));
            let (first, is_certain) = told.map_or_else(|| evidence.base(field), |base| (base, true));
            bases.insert(
                (*path).to_owned(),
                Base { first, is_certain, zero_is_neutral: evidence.has_minus_one_label },
            );
        }
        Self(bases)
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    fn used_by<'d>(&self, drafts: impl Iterator<Item = Marked<'d>>) -> BTreeMap<&str, &Base> {
        if self.0.is_empty() {
            return BTreeMap::new();
        }
        let paths =
            drafts.flat_map(|(_, marks)| marks).filter_map(|(field, _)| self.0.get_key_value(&field.path));
        paths.map(|(path, base)| (path.as_str(), base)).collect()
    }

    pub fn doubts<'d>(&self, drafts: impl Iterator<Item = Marked<'d>>) -> Vec<Warning> {
        let mut doubts = Vec::new();
        for (path, Base { first, .. }) in
            self.used_by(drafts).into_iter().filter(|(_, base)| !base.is_certain)
        {
            let other = if *first == 0 {
                "--label-base 1 counts from 1, with 0 for no error"
            } else {
                "--label-base 0 counts from 0"
            };
            doubts.push(Topic::Interpretation.saying(format!(
                "`{path}` was read as counting steps from {first}, which its values do not prove; {other}"
            )));
        }
        doubts
    }

    /// Counting from 1 is worth saying even where it is certain.
    pub fn notes<'d>(&self, drafts: impl Iterator<Item = Marked<'d>>) -> Vec<Warning> {
        let from_one =
            self.used_by(drafts).into_iter().filter(|(_, base)| base.is_certain && base.first == 1);
        let note = |(path, _)| format!("`{path}` counts steps from 1; --label-base overrides");
        from_one.map(note).map(|note| Topic::Interpretation.saying(note)).collect()
    }

    /// Makes labels and tracks of the draft's marks, and fills out the lists that may stop early.
    pub fn place_marks(&self, draft: &mut Draft) -> Result<()> {
        let chain = &mut draft.chain;
        let steps = chain.step_count();
        if draft.pending.labels_may_stop
            && chain.labels.len() < steps
            && chain.labels.last() == Some(&Some(false))
        {
            chain.labels.resize(steps, None);
        }
        for &track in &draft.pending.verdict_tracks {
            if let Some(track) = chain.tracks.get_mut(track).filter(|track| track.scores.len() < steps) {
                track.scores.resize(steps, Err(Missing::NotJudged));
            }
        }
        for (field, mark) in std::mem::take(&mut draft.pending.marks) {
            let Some(base) = self.0.get(&field.path).filter(|_| steps > 0) else { continue };
            let labels = labels(&field, mark, base, steps);
            if field.is_prediction {
                // A step that the chain does not have is no answer.
                let mut labels = labels.unwrap_or_default();
                labels.resize(steps, None);
                let scores = labels.into_iter().map(|label| label.map(f64::from).ok_or(Missing::NotJudged));
                chain.set_track(Track::new(&field.path, scores.collect()));
            } else if chain.labels.is_empty() {
                chain.labels = labels.with_context(|| format!("`{}`", field.path))?;
            }
        }
        Ok(())
    }
}

fn labels(field: &MarkField, mark: Mark, base: &Base, steps: usize) -> Result<Vec<Option<bool>>> {
    let place = |number: i64| match usize::try_from(number - base.first) {
        Ok(step) if step < steps => Ok(step),
        Ok(_) | Err(_) => bail!(
            "{number} is neither -1 nor one of {steps} steps counted from {}; --label-base says where they start",
            base.first
        ),
    };
    Ok(match mark {
        Mark::Absent if !field.absent_means_no_error => Vec::new(),
        Mark::Absent | Mark::NoError | Mark::FirstError(-1) => labels_for(FirstError::None, steps),
        Mark::FirstError(0) if base.first == 1 => labels_for(FirstError::None, steps),
        Mark::FirstError(number) => labels_for(FirstError::At(place(number)?), steps),
        Mark::WrongSteps(numbers) => {
            let mut labels = vec![Some(true); steps];
            for number in numbers.into_iter().filter(|&number| number != -1) {
                labels[place(number)?] = Some(false);
            }
            labels
        }
        Mark::Labels(stated) => {
            let mut labels = vec![None; steps];
            for (number, label, is_zero) in stated {
                labels[place(number)?] = label.filter(|_| !(is_zero && base.zero_is_neutral));
            }
            labels
        }
    })
}
