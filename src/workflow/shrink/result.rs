//! A shrunk chain, with its labels, in words and as a run.

use anyhow::Result;
use prmscope_core::chain::{Chain, ChainText, Check, Edit, Run, Trajectory, label_after_change};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_core::text::numbers::{count, counted};
use prmscope_core::text::pieces;
use prmscope_report::page::{Page, Tone};
use serde::Serialize;

use crate::probe::{Place, Within};
use crate::score::add_track;

const KIND: &str = "shrink";

/// No step, sentence or word can be taken from it, outside the step itself, without changing the verdict.
#[derive(Clone, Debug, PartialEq)]
pub struct Shrunk {
    pub problem: String,
    pub steps: Vec<String>,
    pub trajectory: Trajectory,
    /// For each step, the original's step that it is, or is left of.
    pub origins: Vec<usize>,
    /// Where the step now is.
    pub step: usize,
    pub score: f64,
    pub original_score: f64,
    pub is_accepted: bool,
    pub tries: usize,
    /// Tries in which the step had no score. Their text was kept.
    pub unscored: usize,
}

#[derive(Serialize)]
pub struct ShrinkResult {
    /// From 1.
    step: usize,
    score: f64,
    original_score: f64,
    words: usize,
    original_words: usize,
    tries: usize,
    unscored: usize,
}

pub(super) fn word_count(text: ChainText<'_>) -> usize {
    Place::all(text).into_iter().map(|place| pieces::words(&place.read(text)).len()).sum()
}

impl Shrunk {
    pub fn text(&self) -> ChainText<'_> {
        ChainText { problem: &self.problem, steps: &self.steps, trajectory: &self.trajectory }
    }

    /// A label is about a step in its context, so it holds as far as nothing was cut.
    pub fn labels(&self, original: ChainText<'_>, labels: &[Option<bool>]) -> Vec<Option<bool>> {
        let (mut kept, mut is_whole) = (Vec::new(), true);
        let shared = self.text().shared_steps(original);
        for (step, (text, &origin)) in self.steps.iter().zip(&self.origins).enumerate() {
            is_whole &= origin == step && step < shared;
            let label = labels.get(origin).copied().flatten();
            kept.push(if is_whole { label } else { label_after_change(label, text) });
        }
        if kept.iter().any(Option::is_some) { kept } else { Vec::new() }
    }

    pub fn summary(&self, original: ChainText<'_>, labels: &[Option<bool>]) -> String {
        let (before, after) = (word_count(original), word_count(self.text()));
        let verdict = if self.is_accepted { "accepted" } else { "rejected" };
        let mut summary = if before == after {
            format!("Nothing can be left out with the step still {verdict} ({:.3}).", self.score)
        } else {
            format!(
                "From {} to {}, and from {} to {}: the step is still {verdict} ({:.3}, was {:.3}).",
                count(before),
                counted(after, "word"),
                count(original.steps.len()),
                counted(self.steps.len(), "step"),
                self.score,
                self.original_score
            )
        };
        if self.unscored > 0 {
            summary +=
                &format!(" In {} of {} tries it had no score, so less may do.", self.unscored, self.tries);
        }
        let has_label = |labels: &[Option<bool>], step: usize| labels.get(step).is_some_and(Option::is_some);
        if has_label(labels, self.origins[self.step]) && !has_label(&self.labels(original, labels), self.step)
        {
            summary += " Its label was about the text that is gone, so it has none now.";
        }
        summary
    }

    pub fn page(&self, original: &Chain) -> Page {
        let mut page = Page::default();
        page.heading(format!("The least text around step {}", self.origins[self.step] + 1));
        page.text(Tone::Strong, self.summary(original.text(), &original.labels));
        for place in Place::all(self.text()) {
            let text = place.read(self.text());
            let number = place.part.checked_sub(1).map(|step| self.origins[step] + 1);
            let name = match (number, place.within) {
                (None, _) if text.is_empty() => continue,
                (None, _) => place.kind().to_owned(),
                (Some(_), Within::Observation(at)) => {
                    format!("then {}", self.trajectory.turn(place.part - 1).observations[at].source())
                }
                (Some(number), Within::Speaker) => format!("speaker of step {number}"),
                (Some(number), _) => format!("step {number}"),
            };
            page.text(Tone::Plain, format!("{name}: {text}"));
        }
        page
    }

    pub fn json(&self, original: ChainText<'_>) -> ShrinkResult {
        ShrinkResult {
            step: self.step + 1,
            score: self.score,
            original_score: self.original_score,
            words: word_count(self.text()),
            original_words: word_count(original),
            tries: self.tries,
            unscored: self.unscored,
        }
    }

    /// The chain of `source` that was shrunk, then this one as its edit, both with the scorer's track.
    pub fn to_run(
        &self,
        source: &Run,
        chain: usize,
        scorer: &mut dyn Scorer,
        control: &Control,
    ) -> Result<Run> {
        let original = source.chains()[chain].as_original();
        let smaller = Chain {
            id: format!("{}~{KIND}", original.id),
            problem: self.problem.clone().into(),
            steps: self.steps.clone().into(),
            trajectory: self.trajectory.clone(),
            labels: self.labels(original.text(), &original.labels),
            edit: Some(Box::new(Edit::new(&original.id, KIND, None, Check::Unverified))),
            fields: original.fields_for_edit(),
            ..Chain::default()
        };
        let mut run = Run::new(&source.name, vec![original, smaller]);
        run.provenance.clone_from(&source.provenance);
        let name = scorer.info().name.clone();
        add_track(&mut run, &name, scorer, None, control)?;
        Ok(run)
    }
}
