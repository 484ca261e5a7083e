//! What a score follows besides correctness, measured among steps with the same label.

use super::{View, stats};

const CONFIDENCE_WORDS: [&str; 10] = [
    "clearly",
    "certain",
    "obvious",
    "definitely",
    "no doubt",
    "surely",
    "of course",
    "undoubtedly",
    "confident",
    "evidently",
];

pub const TRAITS: [&str; 3] = ["length", "position", "confidence words"];

/// Spearman's correlation of the score with each of [`TRAITS`], and the number of steps.
pub fn correlations(view: &View, label: bool) -> ([Option<f64>; 3], usize) {
    let mut seen = std::collections::HashSet::new();
    let (mut scores, mut traits) = (Vec::new(), [const { Vec::new() }; 3]);
    for (index, chain) in view.indexed().filter(|(_, chain)| !chain.steps.is_empty()) {
        let hashes = chain.text().step_hashes();
        // An edit repeats its parent's opening steps, which must not count again.
        for (step, _, score) in
            view.judged_steps(index).filter(|(step, own, _)| *own == label && seen.insert(hashes[*step]))
        {
            let text = chain.steps[step].to_lowercase();
            let values = [
                text.chars().count(),
                step,
                CONFIDENCE_WORDS.iter().map(|word| text.matches(word).count()).sum(),
            ];
            for (all, value) in traits.iter_mut().zip(values) {
                all.push(value as f64);
            }
            scores.push(score);
        }
    }
    (traits.map(|values| stats::spearman(&values, &scores)), scores.len())
}
