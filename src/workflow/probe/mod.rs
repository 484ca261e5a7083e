//! Asking a scorer about one step in many variants of its chain.

mod place;

use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};
use prmscope_core::chain::{ChainText, JudgeMode, Missing, ModelIdentity, OwnedText, Score, Trajectory};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_core::text::numbers::counted;
use prmscope_core::text::pieces;

pub use place::{Place, Within};

/// After so many errors in a row it is the scorer that is broken, and not the texts that it was given.
const MOST_ERRORS: usize = 3;

/// Some bytes of one of a chain's texts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub place: Place,
    pub range: Range<usize>,
}

/// A chain's text, and the step in it that is asked about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub problem: String,
    pub steps: Vec<String>,
    pub trajectory: Trajectory,
    pub step: usize,
    /// For each step, the original's step that it is, or is left of.
    pub origins: Vec<usize>,
}

impl Variant {
    /// All of `text` that the step's score depends on.
    pub fn read_by(model: &ModelIdentity, text: ChainText<'_>, step: usize) -> Result<Self> {
        ensure!(!text.steps.is_empty(), "this chain has no step text");
        ensure!(step < text.steps.len(), "this chain has only {}", counted(text.steps.len(), "step"));
        let OwnedText { problem, steps, trajectory } =
            if model.reads_ahead() { text } else { text.prefix(step + 1) }.owned();
        Ok(Self { problem, trajectory, origins: (0..steps.len()).collect(), steps, step })
    }

    pub fn text(&self) -> ChainText<'_> {
        ChainText { problem: &self.problem, steps: &self.steps, trajectory: &self.trajectory }
    }

    /// Every place, cut by `split`, in the order of reading.
    pub fn pieces(&self, split: fn(&str) -> Vec<Range<usize>>) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for place in Place::all(self.text()) {
            let text = place.read(self.text());
            if place.is_indivisible() {
                pieces.push(Piece { place, range: 0..text.len() });
            } else {
                pieces.extend(split(&text).into_iter().map(|range| Piece { place, range }));
            }
        }
        pieces
    }

    /// `cuts` are in the order of reading. An observation or another step of which they leave nothing is dropped.
    pub fn without(&self, cuts: &[Piece]) -> Self {
        let mut variant = self.clone();
        for of_part in cuts.chunk_by(|one, other| one.place.part == other.place.part).rev() {
            for cuts in of_part.chunk_by(|one, other| one.place == other.place).rev() {
                let ranges: Vec<_> = cuts.iter().map(|cut| cut.range.clone()).collect();
                variant.set(cuts[0].place, pieces::without(&cuts[0].place.read(self.text()), &ranges));
            }
            if let Some(step) = of_part[0].place.part.checked_sub(1)
                && step != self.step
                && variant.steps[step].is_empty()
                && variant.trajectory.turn(step).observations.is_empty()
            {
                variant.steps.remove(step);
                variant.trajectory.remove(step);
                variant.origins.remove(step);
                variant.step -= usize::from(step < self.step);
            }
        }
        variant
    }

    fn set(&mut self, place: Place, left: String) {
        let (step, trajectory) = (place.part.saturating_sub(1), &mut self.trajectory);
        match place.within {
            Within::System => trajectory.set_opening(left, trajectory.tools().to_vec()),
            Within::Tool(tool) => {
                let tools = [&trajectory.tools()[..tool], &trajectory.tools()[tool + 1..]].concat();
                trajectory.set_opening(trajectory.system().to_owned(), tools);
            }
            Within::Speaker => trajectory.change_turn(step, |turn| turn.speaker = None),
            Within::Text if place.part == 0 => self.problem = left,
            Within::Text => {
                trajectory.mark_stale(step, &self.steps[step], &left);
                self.steps[step] = left;
            }
            Within::Observation(number) if left.is_empty() => {
                trajectory.change_turn(step, |turn| drop(turn.observations.remove(number)));
            }
            Within::Observation(number) => {
                trajectory.change_turn(step, |turn| turn.observations[number].text = left)
            }
        }
    }
}

/// The most requests to a judge for a variant of a chain of `steps` that differs from `part` on.
pub fn requests_from(model: &ModelIdentity, steps: usize, part: usize) -> usize {
    match model.served_judge() {
        // The questions about earlier steps have been asked.
        Some(judge) if judge.mode == JudgeMode::YesNo => judge.requests(steps - part.saturating_sub(1)),
        Some(judge) => judge.requests(steps),
        None => 0,
    }
}

/// A scorer that may fail on some variants without ending the work.
pub struct Probe<'a> {
    scorer: &'a mut dyn Scorer,
    control: &'a Control,
    errors_in_a_row: usize,
}

impl<'a> Probe<'a> {
    pub fn new(scorer: &'a mut dyn Scorer, control: &'a Control) -> Self {
        Self { scorer, control, errors_in_a_row: 0 }
    }

    /// How many variants [`Self::scores`] should get at a time.
    pub fn batch(&self) -> usize {
        self.scorer.info().batch.max(1)
    }

    /// The score that all others are compared with, and without which nothing can be done.
    pub fn original_score(&mut self, original: &Variant) -> Result<f64> {
        let scores = self.scorer.score(original.text(), self.control)?.scores;
        let (name, number) = (&self.scorer.info().name, original.step + 1);
        let rejected = scores.iter().position(|&score| score == Ok(0.0));
        match (*scores.get(original.step).context("the scorer left a step out")?, rejected) {
            (Ok(score), _) => Ok(score),
            (Err(Missing::NotJudged), Some(earlier)) if self.scorer.info().identity.reads_ahead() => {
                Err(anyhow!("{name} rejects step {}, and so says nothing of step {number}", earlier + 1))
            }
            (Err(missing), _) => Err(anyhow!("{name} gives step {number} no score: {}", missing.reason())),
        }
    }

    pub fn scores(&mut self, variants: &[Variant]) -> Result<Vec<Score>> {
        self.control.check()?;
        let texts: Vec<_> = variants.iter().map(Variant::text).collect();
        let error = match self.scorer.score_many(&texts, self.control) {
            Ok(passes) => {
                self.errors_in_a_row = 0;
                let score = |place: usize| {
                    *passes
                        .get(place)
                        .and_then(|pass| pass.scores.get(variants[place].step))
                        .unwrap_or(&Err(Missing::Misaligned))
                };
                return Ok((0..variants.len()).map(score).collect());
            }
            Err(error) => error,
        };
        self.control.check()?;
        if variants.len() > 1 {
            return variants.iter().map(|variant| self.score(variant)).collect();
        }
        self.errors_in_a_row += 1;
        if self.errors_in_a_row >= MOST_ERRORS {
            return Err(error);
        }
        self.control.note(format!("one variant has no score: {error:#}"));
        Ok(vec![Err(Missing::Failed)])
    }

    pub fn score(&mut self, variant: &Variant) -> Result<Score> {
        Ok(self.scores(std::slice::from_ref(variant))?[0])
    }
}
