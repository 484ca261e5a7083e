//! Scoring each step past a model's context with the problem and as many of the steps before it as fit.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::{Blame, InputPiece, ModelInfo, OnPass, Pass, Scorer, Tolerance};
use crate::chain::{ChainText, Missing, Score, TextHash};
use crate::control::Control;

/// Steps within the context get the scores that `scorer` gives them, and the others are marked in each pass.
pub fn windowed(scorer: Box<dyn Scorer>) -> Box<dyn Scorer> {
    if scorer.info().has_window {
        return scorer;
    }
    let info = ModelInfo { has_window: true, ..scorer.info().clone() };
    Box::new(Windowed { scorer, info, known: HashMap::new() })
}

struct Windowed {
    scorer: Box<dyn Scorer>,
    info: ModelInfo,
    /// By a step's hash, the first step of its window and its score. Each took a pass over a whole context.
    known: HashMap<TextHash, (usize, Score)>,
}

impl Windowed {
    fn complete(&mut self, text: ChainText<'_>, mut pass: Pass, control: &Control) -> Result<Pass> {
        let Some(first) = pass.scores.iter().position(|&score| score == Err(Missing::PastContext)) else {
            return Ok(pass);
        };
        // A step that was too far back for one window is so for the next.
        let mut start = 0;
        for (step, hash) in text.step_hashes().into_iter().enumerate().take(pass.scores.len()).skip(first) {
            let found = match self.known.get(&hash) {
                Some(&known) => known,
                None => self.longest_window(text, start, step, &mut pass.tokens, control)?,
            };
            (start, pass.scores[step]) = found;
            if found.1 != Err(Missing::Failed) {
                self.known.insert(hash, found);
            }
        }
        pass.windowed_steps = pass.scores.len() - first;
        Ok(pass)
    }

    /// Its first step, which is `earliest` or later, and the score of `step` in it.
    fn longest_window(
        &mut self,
        text: ChainText<'_>,
        earliest: usize,
        step: usize,
        tokens: &mut usize,
        control: &Control,
    ) -> Result<(usize, Score)> {
        for start in earliest..=step {
            control.check()?;
            let window = text.excerpt(start..step + 1);
            if self.scorer.input(window.text())?.iter().any(|piece| piece.is_past_context) {
                continue;
            }
            // Some servers tell what is too long only by refusing it.
            let pass = self.scorer.score(window.text(), control)?;
            *tokens += pass.tokens;
            match *pass.scores.last().context("the model gave no scores")? {
                Err(Missing::PastContext) => {}
                score => return Ok((start, score)),
            }
        }
        Ok((step + 1, Err(Missing::PastContext)))
    }

    fn complete_all(
        &mut self,
        texts: &[ChainText<'_>],
        passes: Vec<Pass>,
        control: &Control,
    ) -> Result<Vec<Pass>> {
        texts.iter().zip(passes).map(|(&text, pass)| self.complete(text, pass, control)).collect()
    }
}

impl Scorer for Windowed {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn score(&mut self, text: ChainText<'_>, control: &Control) -> Result<Pass> {
        let pass = self.scorer.score(text, control)?;
        self.complete(text, pass, control)
    }

    fn score_many(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        let passes = self.scorer.score_many(texts, control)?;
        self.complete_all(texts, passes, control)
    }

    fn score_each(&mut self, texts: &[ChainText<'_>], control: &Control, on_pass: OnPass<'_>) -> Result<()> {
        let mut too_long = Vec::new();
        self.scorer.score_each(texts, control, &mut |index, pass, critique| {
            if !pass.scores.contains(&Err(Missing::PastContext)) {
                return on_pass(index, pass, critique);
            }
            too_long.push((index, pass, critique));
            Ok(())
        })?;
        for (index, pass, critique) in too_long {
            on_pass(index, self.complete(texts[index], pass, control)?, critique)?;
        }
        Ok(())
    }

    fn score_afresh(&mut self, texts: &[ChainText<'_>], control: &Control) -> Result<Vec<Pass>> {
        self.known.clear();
        let passes = self.scorer.score_afresh(texts, control)?;
        self.complete_all(texts, passes, control)
    }

    fn tolerance(&self) -> Tolerance {
        self.scorer.tolerance()
    }

    fn requests(&self, texts: &[ChainText<'_>]) -> usize {
        self.scorer.requests(texts)
    }

    fn critique(&self, text: ChainText<'_>) -> Option<String> {
        self.scorer.critique(text)
    }

    fn blame(&mut self, text: ChainText<'_>, control: &Control) -> Result<Vec<Vec<Blame>>> {
        self.scorer.blame(text, control)
    }

    fn input(&self, text: ChainText<'_>) -> Result<Vec<InputPiece>> {
        self.scorer.input(text)
    }

    fn fork(&self) -> Box<dyn Scorer> {
        windowed(self.scorer.fork())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scorer::examples::RuleScorer;

    #[test]
    fn a_step_past_the_context_is_read_with_as_many_before_it_as_fit() {
        // It reads six letters, and its score is how many it has read.
        let scorer = RuleScorer::new(|text, step| {
            let letters = text.problem.len() + text.steps[..=step].concat().len();
            Ok(if letters > 6 { Err(Missing::PastContext) } else { Ok(letters as f64) })
        });
        let steps = ["aa", "bb", "cc", "d", "eeeee", "ffffff", "g"].map(String::from);
        let pass =
            windowed(Box::new(scorer)).score(ChainText::new("p", &steps), &Control::unwatched()).unwrap();
        assert_eq!(
            pass.scores,
            [Ok(3.0), Ok(5.0), Ok(5.0), Ok(6.0), Ok(6.0), Err(Missing::PastContext), Ok(2.0)]
        );
        let marked: Vec<usize> = (0..steps.len()).filter(|&step| pass.is_windowed(step)).collect();
        assert_eq!(marked, [2, 3, 4, 6]);
    }
}
