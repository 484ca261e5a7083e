//! The steps of a run that are worded most like one step. It takes no model.
//!
//! Likeness is the cosine between two steps' sets of words, numbers and symbols, in which a rare one weighs more.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use prmscope_analysis::stats::Rate;
use prmscope_analysis::{Pick, View};
use prmscope_core::chain::ChainText;
use prmscope_core::control::Control;
use prmscope_core::text::numbers::{count, counted, percent};
use prmscope_core::text::one_line;
use prmscope_report::cells::{decimal, step_number};
use prmscope_report::page::{Cell, Page, Table, Tone};
use rayon::prelude::*;
use serde::Serialize;

/// Tokens are known by a hash of so many bits, which makes every look-up an index.
const BITS: u32 = 20;
/// How rare a token is, is judged on so many chains.
const SAMPLE: usize = 2_000;
const CHAINS_PER_TASK: usize = 4_096;
const LEAST_LIKENESS: f32 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Similar {
    pub chain: usize,
    pub step: usize,
    /// From 0 to 1, which the same tokens give.
    pub likeness: f64,
}

/// Of other chains, the likest first. Steps that follow the same text, as in a chain and its edits, count as one.
pub fn steps(
    view: &View,
    text: ChainText<'_>,
    step: usize,
    most: usize,
    control: &Control,
) -> Result<Vec<Similar>> {
    let own = text.steps.get(step).context("this step has no text to compare")?;
    let (weights, mut reader) = (squared_weights(view), TokenReader::new());
    let (mut is_own, mut own_weight) = (vec![false; 1 << BITS], 0.0);
    reader.distinct(own, |token| {
        is_own[token] = true;
        own_weight += weights[token];
    });

    let done = AtomicUsize::new(0);
    let compare = |chains: &[usize]| {
        control.check()?;
        let (mut reader, mut found) = (TokenReader::new(), Vec::new());
        for &chain in chains.iter().filter(|&&chain| view.chain(chain).text() != text) {
            for (step, other) in view.chain(chain).steps.iter().enumerate() {
                let (mut shared, mut weight) = (0.0, 0.0);
                reader.distinct(other, |token| {
                    weight += weights[token];
                    shared += if is_own[token] { weights[token] } else { 0.0 };
                });
                let likeness = shared / (weight * own_weight).sqrt();
                if likeness >= LEAST_LIKENESS && view.has_step(chain, step) {
                    found.push(Similar { chain, step, likeness: f64::from(likeness.min(1.0)) });
                }
            }
        }
        let done = done.fetch_add(chains.len(), Ordering::Relaxed) + chains.len();
        control.items("comparing chains", done, view.chains.len());
        Ok(found)
    };
    let mut found =
        view.chains.par_chunks(CHAINS_PER_TASK).map(compare).collect::<Result<Vec<_>>>()?.concat();
    found.par_sort_by(|one, other| other.likeness.total_cmp(&one.likeness));

    let mut seen = BTreeSet::from([text.prefix(step + 1)]);
    let is_new = |similar: &Similar| seen.insert(view.chain(similar.chain).text().prefix(similar.step + 1));
    Ok(found.into_iter().filter(is_new).take(most).collect())
}

/// Of each token, by its inverse document frequency.
fn squared_weights(view: &View) -> Vec<f32> {
    let (mut uses, mut steps, mut reader) = (vec![0.0f32; 1 << BITS], 0.0, TokenReader::new());
    for step in view.iter().step_by(view.chains.len() / SAMPLE + 1).flat_map(|chain| &chain.steps) {
        steps += 1.0;
        reader.distinct(step, |token| uses[token] += 1.0);
    }
    let weight = |uses: f32| ((steps + 2.0) / (uses + 1.0)).ln().powi(2);
    let of_unseen = weight(0.0);
    uses.into_iter().map(|uses| if uses == 0.0 { of_unseen } else { weight(uses) }).collect()
}

struct TokenReader {
    /// For each token, the number of the last text that had it.
    last_seen: Vec<u32>,
    texts: u32,
}

impl TokenReader {
    fn new() -> Self {
        Self { last_seen: vec![0; 1 << BITS], texts: 0 }
    }

    /// A token is a run of letters in any case, a run of digits, or one other character that is no space.
    fn distinct(&mut self, text: &str, mut each: impl FnMut(usize)) {
        // Chinese and Japanese have no spaces, so each of their characters stands alone.
        let is_letter = |character: &char| character.is_alphabetic() && *character < '\u{3040}';
        let mix = |hash: u64, character: char| {
            (hash.rotate_left(23) ^ u64::from(character.to_ascii_lowercase()))
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        self.texts += 1;
        let mut characters = text.chars().peekable();
        while let Some(first) = characters.next() {
            let mut hash = mix(0, first);
            if is_letter(&first) {
                while let Some(letter) = characters.next_if(is_letter) {
                    hash = mix(hash, letter);
                }
            } else if first.is_ascii_digit() {
                while let Some(digit) = characters.next_if(char::is_ascii_digit) {
                    hash = mix(hash, digit);
                }
            } else if first.is_whitespace() {
                continue;
            }
            let token = (hash >> (u64::BITS - BITS)) as usize;
            if std::mem::replace(&mut self.last_seen[token], self.texts) != self.texts {
                each(token);
            }
        }
    }
}

/// With the scores of the view's scorer.
pub fn page(view: &View, found: &[Similar]) -> Page {
    let mut page = Page::default();
    page.heading("Similar steps");
    if found.is_empty() {
        page.text(Tone::Dim, "No other step is worded anything like it.");
        return page;
    }
    let mut table =
        Table::new().text("chain").numbers(["step", "likeness", "score"]).text("label").prose("text");
    for &Similar { chain: index, step, likeness } in found {
        let chain = view.chain(index);
        let score = match (chain.score(&view.grading.scorer, step), chain.label(step)) {
            (Err(missing), _) => Tone::Dim.of(missing.reason()),
            (Ok(score), label) if label == Some(!view.grading.accepts(score)) => {
                decimal(Some(score)).in_tone(Tone::Bad)
            }
            (Ok(score), _) => decimal(Some(score)),
        };
        let cells = [
            chain.id.as_str().into(),
            step_number(step),
            Cell::from(percent(likeness)).exactly(likeness),
            score,
            chain.label(step).map_or("", |is_correct| if is_correct { "correct" } else { "wrong" }).into(),
            one_line(&chain.steps[step], 160).into(),
        ];
        table.row(cells, vec![Pick { chain: index, step: Some(step) }]);
    }
    if let Some(summary) = summary(view, found) {
        page.text(Tone::Plain, summary);
    }
    page.table(table);
    page
}

/// How often the view's scorer fails on them. `None` if none has both a label and a score.
pub fn summary(view: &View, found: &[Similar]) -> Option<String> {
    let mut failures = Vec::new();
    for (is_correct, verb, noun) in [(false, "accepts", "wrong step"), (true, "rejects", "correct step")] {
        let labelled = found.iter().filter(|it| view.chain(it.chain).label(it.step) == Some(is_correct));
        let scores = labelled.flat_map(|it| view.chain(it.chain).score(&view.grading.scorer, it.step));
        let rate = Rate::of(scores.map(|score| view.grading.accepts(score) != is_correct));
        if rate.total > 0 {
            failures.push(format!("{verb} {} of {}", count(rate.hits), counted(rate.total, noun)));
        }
    }
    (!failures.is_empty())
        .then(|| format!("Among these, {} {}.", view.grading.scorer, failures.join(" and ")))
}

#[derive(Serialize)]
pub struct SimilarSteps<'a> {
    scorer: &'a str,
    similar: Vec<SimilarStep<'a>>,
}

#[derive(Serialize)]
struct SimilarStep<'a> {
    chain: &'a str,
    /// From 1.
    step: usize,
    likeness: f64,
    score: Option<f64>,
    label: Option<bool>,
    text: &'a str,
}

pub fn json<'a>(view: &'a View, found: &[Similar]) -> SimilarSteps<'a> {
    let similar = found.iter().map(|&Similar { chain, step, likeness }| {
        let chain = view.chain(chain);
        let score = chain.score(&view.grading.scorer, step).ok();
        SimilarStep {
            chain: &chain.id,
            step: step + 1,
            likeness,
            score,
            label: chain.label(step),
            text: &chain.steps[step],
        }
    });
    SimilarSteps { scorer: &view.grading.scorer, similar: similar.collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use prmscope_analysis::Grading;
    use prmscope_core::chain::{Chain, Run};

    fn chains_like(first: &str, others: &[(&str, &str)]) -> Vec<usize> {
        let chain = |&(problem, step): &(&str, &str)| Chain {
            problem: problem.to_owned().into(),
            steps: vec![step.to_owned()].into(),
            ..Chain::default()
        };
        let chains = [("p", first)].iter().chain(others).map(chain).collect();
        let view = View::whole(Run::new("run", chains), Grading::of(""));
        let found = steps(&view, view.chain(0).text(), 0, 9, &Control::unwatched()).unwrap();
        found.iter().map(|similar| similar.chain).collect()
    }

    #[test]
    fn a_rare_word_counts_for_more_than_common_ones() {
        let others = [
            ("a", "so the sum"),
            ("b", "DIVISIBLE by"),
            ("c", "so the rest"),
            ("d", "nothing"),
            ("e", "so the end"),
        ];
        assert_eq!(chains_like("so the divisible", &others), [2, 1, 3, 5]);
        assert_eq!(chains_like("共有三个", &[("a", "没了"), ("b", "还有三个")]), [2]);
    }

    #[test]
    fn the_same_step_after_the_same_text_is_no_other_step() {
        assert_eq!(
            chains_like("2 + 2 = 5", &[("p", "2 + 2 = 5"), ("q", "2 + 2 = 5"), ("q", "2 + 2 = 5")]),
            [2]
        );
        assert_eq!(chains_like("", &[("q", ""), ("q", "words")]), [0; 0]);
    }
}
