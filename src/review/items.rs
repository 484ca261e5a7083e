//! What is up for review, what of it is pending, and in which order it is asked.

use std::collections::HashSet;

use prmscope_analysis::verdicts::Verdicts;
use prmscope_core::chain::{Chain, Check, Question, Run};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::MANUAL;

/// Everybody's queue starts with this many common items, so that agreement can be measured early.
const COMMON_START: usize = 20;
/// After them, one item in this many is common.
const COMMON_EVERY: usize = 5;

pub fn is_manual(chain: &Chain) -> bool {
    chain.edit.as_ref().is_some_and(|edit| edit.kind == MANUAL)
}

/// An edit of which a rule has shown that it is what it claims.
pub fn is_proved(chain: &Chain) -> bool {
    chain.edit.as_ref().is_some_and(|edit| edit.check == Check::Verified)
}

/// The edits and labelled chains among `chains`, ascending. Chains with one text share their verdicts, so the first
/// stands for all. The original of a generated edit is there for comparison, and an item only if nothing else is.
pub fn among(run: &Run, chains: &[usize]) -> Vec<usize> {
    let mut items: Vec<usize> =
        chains.iter().copied().filter(|&chain| Question::about(run, chain).is_some()).collect();
    items.sort_unstable();
    let mut texts = foldhash::HashSet::default();
    items.retain(|&item| {
        let both = [Some(&run.chains()[item]), run.parent(item)];
        texts.insert(both.map(|chain| chain.map(|chain| (&chain.problem, &chain.steps))))
    });
    let generated = (0..run.chains().len()).filter(|&chain| !is_manual(&run.chains()[chain]));
    let parents: HashSet<usize> = generated.filter_map(|chain| run.parent_index(chain)).collect();
    let (originals, others): (Vec<usize>, Vec<usize>) =
        items.into_iter().partition(|item| parents.contains(item) && run.parent(*item).is_none());
    if others.is_empty() { originals } else { others }
}

/// The annotator has yet to answer. Without a name, nobody has answered.
pub fn is_pending(verdicts: &Verdicts, item: usize, annotator: Option<&str>) -> bool {
    match annotator {
        Some(name) => verdicts.by(item, name, false).is_none_or(|verdict| verdict.answer.is_none()),
        None => verdicts.on(item).iter().all(|verdict| verdict.answer.is_none()),
    }
}

/// A random number that depends on nothing but its arguments, and is the same on every machine.
pub fn seeded_hash(seed: u64, purpose: &str, name: &str) -> u64 {
    let hasher = Sha256::new().chain_update(seed.to_le_bytes()).chain_update(purpose).chain_update([0]);
    hasher.chain_update(name).finalize()[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// In the annotator's own random order, or without a name in the common one. Two items keep their order whatever
/// else is among them, so the start of a queue is a random sample of any part of it too.
pub fn shuffled(run: &Run, items: &[usize], annotator: Option<&str>, seed: u64) -> Vec<usize> {
    let purpose = annotator.map_or_else(|| "common".to_owned(), |name| format!("own {name}"));
    let mut drawn: Vec<(u64, usize)> =
        items.par_iter().map(|&item| (seeded_hash(seed, &purpose, &run.chains()[item].id), item)).collect();
    drawn.sort_unstable();
    drawn.into_iter().map(|(_, item)| item).collect()
}

/// The order of a queue that no plan has dealt.
pub fn in_queue_order(run: &Run, items: &[usize], annotator: &str, seed: u64) -> Vec<usize> {
    let mut common = shuffled(run, items, None, seed).into_iter();
    let mut own = shuffled(run, items, Some(annotator), seed).into_iter();
    let (mut order, mut taken) = (Vec::with_capacity(items.len()), foldhash::HashSet::default());
    for place in 1..=items.len() {
        let source = if place <= COMMON_START || place % COMMON_EVERY == 0 { &mut common } else { &mut own };
        order.extend(source.find(|&item| taken.insert(item)));
    }
    order
}
