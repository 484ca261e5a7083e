//! The data as trees of tokens, each small enough to be differentiated at once.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, ensure};
use prmscope_core::chain::{Aggregation, Chain, ChainText, TextHash};
use prmscope_core::control::Control;

use super::LoraTask;
use crate::train::data::{self, Example, Origin};
use crate::train::options::Loss;
use crate::tuning::{Input, Tree, Tuner};

/// A micro-batch takes no more texts once it has about this many tokens, since attention takes their square.
const TOKENS_PER_MICRO_BATCH: usize = 640;

/// Correct chains, each with a copy that was made wrong and should score lower as a whole.
#[derive(Default)]
pub struct Flips {
    pub aggregation: Aggregation,
    pub pairs: Vec<[Chain; 2]>,
}

/// Some texts of one problem. Its numbers are places among the logits of `tree`.
#[derive(Default)]
pub struct MicroBatch {
    pub tree: Tree,
    pub places: BTreeMap<TextHash, usize>,
    /// With whether the step is correct.
    pub labels: Vec<(usize, bool)>,
    /// A correct and a wrong step after one prefix.
    pub pairs: Vec<(usize, usize)>,
    /// Every step of an original, and of its flip.
    pub flips: Vec<[Vec<usize>; 2]>,
}

pub struct MicroBatches {
    pub training: Vec<MicroBatch>,
    pub validation: Vec<MicroBatch>,
    /// Labelled steps that are in neither.
    pub too_long: usize,
}

/// Texts that must share a micro-batch.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TextGroup<'a> {
    texts: Vec<ChainText<'a>>,
    /// They are an original and its flip.
    is_flip: bool,
}

impl MicroBatches {
    pub fn of(task: LoraTask<'_>, is_held: &[bool], tuner: &Tuner, control: &Control) -> Result<Self> {
        let examples: HashMap<TextHash, &Example> =
            task.data.examples.iter().map(|example| (example.hash, example)).collect();
        let (mut training, mut validation, mut taught) = (Vec::new(), Vec::new(), HashSet::new());
        for (problem, groups) in by_problem(task, &examples).into_iter().enumerate() {
            control.check()?;
            let mut micro_batches = pack(groups, tuner, task.lora.longest)?;
            let mut paired = HashSet::new();
            for micro_batch in &mut micro_batches {
                let own = micro_batch.places.keys().filter_map(|hash| examples.get(hash).copied());
                let own: Vec<&Example> = own.filter(|example| example.problem == problem).collect();
                // A prefix may lie in several micro-batches, and counts in the first.
                for example in own.iter().filter(|example| taught.insert(example.hash)) {
                    if example.origin != Origin::Lookahead {
                        micro_batch.labels.push((micro_batch.places[&example.hash], example.is_correct));
                    }
                }
                for (good, bad) in data::pairs(&own) {
                    let (good, bad) = (own[good].hash, own[bad].hash);
                    if task.options.loss != Loss::Ce && paired.insert((good, bad)) {
                        micro_batch.pairs.push((micro_batch.places[&good], micro_batch.places[&bad]));
                    }
                }
            }
            micro_batches.retain(|micro_batch| {
                micro_batch.labels.len() + micro_batch.pairs.len() + micro_batch.flips.len() > 0
            });
            if is_held[problem] { &mut validation } else { &mut training }.extend(micro_batches);
        }
        for (micro_batches, name) in [(&training, "training"), (&validation, "validation")] {
            let has = |class| {
                micro_batches.iter().flat_map(|micro_batch| &micro_batch.labels).any(|label| label.1 == class)
            };
            ensure!(
                has(true) && has(false),
                "within --lora-tokens {} the {name} part lacks correct or wrong steps",
                task.lora.longest
            );
        }
        Ok(Self { training, validation, too_long: examples.len() - taught.len() })
    }
}

fn by_problem<'a>(task: LoraTask<'a>, examples: &HashMap<TextHash, &Example>) -> Vec<Vec<TextGroup<'a>>> {
    let texts = task.data.texts.iter().map(|(problem, steps)| ChainText::new(problem, steps));
    let steps_of = |text: ChainText<'_>| -> Vec<(usize, &Example)> {
        let hashes = text.step_hashes().into_iter().enumerate();
        hashes.filter_map(|(step, hash)| Some((step, *examples.get(&hash)?))).collect()
    };
    // For a contrastive loss, a wrong step brings along a correct one that has its prefix.
    let mut correct_after = HashMap::new();
    if task.options.loss != Loss::Ce {
        for text in texts.clone() {
            for (step, example) in steps_of(text).into_iter().filter(|(_, example)| example.is_correct) {
                correct_after.entry(example.context).or_insert(text.prefix(step + 1));
            }
        }
    }
    let mut groups: Vec<Vec<TextGroup<'a>>> = task.data.problems.iter().map(|_| Vec::new()).collect();
    for text in texts {
        let steps = steps_of(text);
        let Some(&(_, last)) = steps.last() else { continue };
        let wrong = steps.iter().filter(|(_, example)| !example.is_correct);
        let mut texts = vec![text];
        texts.extend(wrong.filter_map(|(_, example)| correct_after.get(&example.context)));
        groups[last.problem].push(TextGroup { texts, is_flip: false });
    }
    let problems: HashMap<&str, usize> = task.data.problems.iter().map(String::as_str).zip(0..).collect();
    for [original, flipped] in &task.flips.pairs {
        if let Some(&problem) = problems.get(original.problem.as_str()) {
            groups[problem].push(TextGroup { texts: vec![original.text(), flipped.text()], is_flip: true });
        }
    }
    groups
}

fn pack(mut groups: Vec<TextGroup<'_>>, tuner: &Tuner, longest: usize) -> Result<Vec<MicroBatch>> {
    // Flips first, as they hold their labelled prefixes. Neighbours by text share the most.
    groups.sort_by(|one, other| other.is_flip.cmp(&one.is_flip).then_with(|| one.cmp(other)));
    let (mut micro_batches, mut micro_batch, mut placed) =
        (Vec::new(), MicroBatch::default(), HashSet::new());
    for TextGroup { texts, is_flip } in groups {
        if !is_flip && texts.len() == 1 && texts[0].step_hashes().iter().all(|hash| placed.contains(hash)) {
            continue;
        }
        let inputs: Vec<Input> =
            texts.iter().map(|&text| tuner.encode(text, longest)).collect::<Result<_>>()?;
        let growth: usize = inputs.iter().map(|input| micro_batch.tree.growth(input)).sum();
        // A new micro-batch would repeat the prefix, which is not worth it for a short ending to a long chain.
        let repeated = inputs.iter().map(|input| input.tokens.len()).max().unwrap_or(0);
        if growth > 0
            && micro_batch.tree.size() > 0
            && micro_batch.tree.size() + growth > TOKENS_PER_MICRO_BATCH.max(repeated * 3 / 2)
        {
            micro_batches.push(std::mem::take(&mut micro_batch));
        }
        let mut places = Vec::new();
        for (text, input) in texts.iter().zip(&inputs) {
            let own = micro_batch.tree.add(input);
            for (hash, &place) in text.step_hashes().into_iter().zip(&own) {
                micro_batch.places.insert(hash, place);
                placed.insert(hash);
            }
            places.push(own);
        }
        let is_whole = texts.iter().zip(&places).all(|(text, places)| text.steps.len() == places.len());
        if is_flip
            && is_whole
            && let Ok(pair) = places.try_into()
        {
            micro_batch.flips.push(pair);
        }
    }
    micro_batches.push(micro_batch);
    Ok(micro_batches)
}
