//! Made-up runs for tests: random words and fields, and failures at a rate of the test's choosing.

use prmscope_core::chain::{Chain, Run, Track};
use rand::Rng;

use crate::{Grading, View};

/// One step as a test sees it.
pub struct Step<'a> {
    pub chain: &'a Chain,
    pub text: &'a str,
    pub position: usize,
    pub is_correct: bool,
    /// From 0 to 1, and the same for all of a problem.
    pub difficulty: f64,
}

impl Step<'_> {
    pub fn has(&self, phrase: &str) -> bool {
        format!(" {} ", self.text).contains(&format!(" {phrase} "))
    }

    pub fn is(&self, key: &str, value: &str) -> bool {
        self.chain.fields.get(key).is_some_and(|own| own == value)
    }
}

/// Each chain has two correct steps and a wrong one. A problem has a `topic` and some words of its own,
/// and a chain a `writer`. About one step in eight has `extra` in it.
pub fn chains(seed: u64, problems: usize, samples: usize, extra: &str) -> Vec<Chain> {
    let mut random = prmscope_core::random::random_for(seed, "chains");
    let word = |number: usize| {
        format!("w{}{}", char::from(b'a' + (number / 26) as u8), char::from(b'a' + (number % 26) as u8))
    };
    let mut chains = Vec::new();
    for problem in 0..problems {
        let own_words = [(); 3].map(|()| word(random.random_range(0..60)));
        let (topic, difficulty) = (random.random_range(0..4), random.random::<f64>());
        for sample in 0..samples {
            let mut step = || {
                let mut words: Vec<String> =
                    (0..random.random_range(3..8)).map(|_| word(random.random_range(0..60))).collect();
                words.push(own_words[random.random_range(0..3)].clone());
                if random.random_range(0..8) == 0 {
                    words.insert(random.random_range(0..words.len()), extra.to_owned());
                }
                words.join(" ")
            };
            let steps = vec![step(), step(), step()];
            let mut chain = Chain {
                id: format!("{problem}-{sample}"),
                problem: format!("{difficulty:.12}").into(),
                steps: steps.into(),
                labels: vec![Some(true), Some(true), Some(false)],
                ..Chain::default()
            };
            chain.fields.insert("topic", format!("t{topic}").into());
            chain.fields.insert("writer", format!("m{}", random.random_range(0..5)).into());
            chains.push(chain);
        }
    }
    chains
}

/// Adds the track `scorer`. `score` gets a number drawn evenly from 0 to 1.
pub fn add_scores(chains: &mut [Chain], scorer: &str, seed: u64, score: impl Fn(&Step<'_>, f64) -> f64) {
    let mut random = prmscope_core::random::random_for(seed, "scores");
    for chain in chains {
        let difficulty = chain.problem.split(' ').next().unwrap().parse().unwrap();
        let scores = chain.steps.iter().zip(&chain.labels).enumerate().map(|(position, (text, label))| {
            Ok(score(
                &Step { chain, text, position, is_correct: *label == Some(true), difficulty },
                random.random(),
            ))
        });
        chain.set_track(Track::new(scorer, scores.collect()));
    }
}

/// A score that is on the wrong side of 0.5 with this chance.
pub fn failing(chance: f64, step: &Step<'_>, draw: f64) -> f64 {
    let badness = if draw < chance { 1.0 - 0.5 * draw / chance } else { 0.5 * (1.0 - draw) / (1.0 - chance) };
    if step.is_correct { 1.0 - badness } else { badness }
}

/// Scored by `prm`, which fails each step with the chance given.
pub fn view(mut chains: Vec<Chain>, seed: u64, chance: impl Fn(&Step<'_>) -> f64) -> View {
    add_scores(&mut chains, "prm", seed, |step, draw| failing(chance(step), step, draw));
    View::whole(Run::new("run", chains), Grading::of("prm"))
}
