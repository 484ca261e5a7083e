//! The least text around a step for which a scorer still fails on it, by delta debugging.

mod result;

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::probe::{Piece, Place, Probe, Variant, requests_from};
use prmscope_core::chain::{ChainText, ModelIdentity, Score};
use prmscope_core::control::Control;
use prmscope_core::scorer::Scorer;
use prmscope_core::text::numbers::{self, counted};
use prmscope_core::text::pieces;
pub use result::Shrunk;
use result::word_count;

/// With a `label`, the scorer must be wrong about the step; without, it is its verdict that is kept.
/// `partial` gets each smaller chain as it is found.
pub fn run(
    text: ChainText<'_>,
    step: usize,
    label: Option<bool>,
    cut: f64,
    scorer: &mut dyn Scorer,
    control: &Control,
    mut partial: impl FnMut(&Shrunk),
) -> Result<Shrunk> {
    let info = scorer.info().clone();
    let least = Variant::read_by(&info.identity, text, step)?;
    let requests = usual_requests(text, step, &info.identity);
    if requests > 0 {
        control.note(format!("this usually takes fewer than {} to the judge", counted(requests, "request")));
    }
    let mut probe = Probe::new(scorer, control);
    let score = probe.original_score(&least)?;
    let is_accepted = score >= cut;
    ensure!(
        label != Some(is_accepted),
        "there is no failure to shrink: step {} is {}, and {} {} it, with {score:.3} against a cut of {}",
        step + 1,
        if is_accepted { "correct" } else { "wrong" },
        info.name,
        if is_accepted { "accepts" } else { "rejects" },
        numbers::cut(cut)
    );
    let mut search =
        Search { probe, control, cut, original_score: score, least, score, tried: HashMap::new() };
    partial(&search.result());
    // Once some text is gone, text that was needed may no longer be.
    loop {
        let before = search.least.clone();
        for split in [whole, pieces::sentences, pieces::words] {
            search.take_out(split, &mut partial)?;
        }
        if search.least == before {
            return Ok(search.result());
        }
    }
}

/// To a judge on a server, and else 0. It is no bound: the number of tries depends on the replies.
pub fn usual_requests(text: ChainText<'_>, step: usize, model: &ModelIdentity) -> usize {
    let Ok(original) = Variant::read_by(model, text, step) else { return 0 };
    let cost = |part: usize| requests_from(model, original.steps.len(), part);
    let words = removable(&original, pieces::words);
    cost(0) + words.iter().map(|word| cost(word.place.part)).sum::<usize>()
}

fn whole(text: &str) -> Vec<Range<usize>> {
    std::iter::once(0..text.len()).collect()
}

fn removable(variant: &Variant, split: fn(&str) -> Vec<Range<usize>>) -> Vec<Piece> {
    let mut pieces = variant.pieces(split);
    let is_blank_problem = |piece: &Piece| piece.place.part == 0 && piece.range.is_empty();
    pieces.retain(|piece| piece.place != Place::text_of(variant.step + 1) && !is_blank_problem(piece));
    pieces
}

struct Search<'a> {
    probe: Probe<'a>,
    control: &'a Control,
    cut: f64,
    original_score: f64,
    least: Variant,
    score: f64,
    tried: HashMap<(String, usize), Score>,
}

impl Search<'_> {
    /// Tries all the pieces at once, then halves of them, and so on down to each alone.
    fn take_out(
        &mut self,
        split: fn(&str) -> Vec<Range<usize>>,
        partial: &mut impl FnMut(&Shrunk),
    ) -> Result<()> {
        let start = self.least.clone();
        let pieces = removable(&start, split);
        let mut is_gone = vec![false; pieces.len()];
        let mut size = pieces.len();
        while size > 0 {
            let left: Vec<usize> = (0..pieces.len()).filter(|&piece| !is_gone[piece]).collect();
            // From the end backwards, so that the start of each try is cached from the one before.
            for chunk in left.rchunks(size) {
                let is_cut = |piece: &usize| is_gone[*piece] || chunk.binary_search(piece).is_ok();
                let cuts: Vec<Piece> =
                    (0..pieces.len()).filter(is_cut).map(|piece| pieces[piece].clone()).collect();
                if self.try_variant(start.without(&cuts))? {
                    for &piece in chunk {
                        is_gone[piece] = true;
                    }
                    partial(&self.result());
                }
            }
            size = if size == 1 { 0 } else { size.div_ceil(2) };
        }
        Ok(())
    }

    /// Takes it as the least so far if the verdict holds.
    fn try_variant(&mut self, variant: Variant) -> Result<bool> {
        let key = (variant.text().fingerprint(), variant.step);
        let score = match self.tried.get(&key) {
            Some(&score) => score,
            None => {
                let left = counted(word_count(self.least.text()), "word");
                self.control.items(&format!("shrinking, {left} left"), 0, 0);
                self.probe.score(&variant)?
            }
        };
        self.tried.insert(key, score);
        match score {
            Ok(score) if (score >= self.cut) == (self.original_score >= self.cut) => {
                (self.least, self.score) = (variant, score);
                Ok(true)
            }
            Ok(_) | Err(_) => Ok(false),
        }
    }

    fn result(&self) -> Shrunk {
        let Variant { problem, steps, trajectory, step, origins } = self.least.clone();
        Shrunk {
            problem,
            steps,
            trajectory,
            origins,
            step,
            score: self.score,
            original_score: self.original_score,
            is_accepted: self.score >= self.cut,
            tries: self.tried.len(),
            unscored: self.tried.values().filter(|score| score.is_err()).count(),
        }
    }
}

#[cfg(test)]
mod tests;
