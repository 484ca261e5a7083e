//! Drawing a plan's sample, and dealing it out.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::items::{self, lot};
use super::plan::{FORMAT, Plan, PlannedItem, Stratum, check_names, mark};
use crate::analysis::View;
use crate::analysis::axis::Axis;
use crate::analysis::descriptor::Descriptor;
use crate::analysis::verdicts::key_of;

/// The one stratum of a plan that has no others.
const WHOLE: &str = "all";
/// A small stratum gets this many items, if the sample allows it.
const FEWEST: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct PlanRequest {
    /// All the items are taken if there are fewer.
    pub sample: usize,
    pub annotators: Vec<String>,
    /// The share of the sample that two people get.
    pub overlap: f64,
    pub stratify: Option<Descriptor>,
    pub seed: u64,
}

impl Plan {
    /// From the items in view. Which texts are drawn depends on neither their ids nor their order.
    pub fn draw(view: &View, request: &PlanRequest) -> Result<Self> {
        let PlanRequest { sample, annotators, overlap, seed, .. } = request.clone();
        check_names(&annotators)?;
        ensure!(sample > 0, "the sample must hold at least one item");
        ensure!((0.0..=1.0).contains(&overlap), "the overlap is a share from 0 to 1, not {overlap}");
        ensure!(overlap == 0.0 || annotators.len() > 1, "an overlap needs two annotators");
        let groups = stratified(view, request.stratify.as_ref());
        ensure!(!groups.is_empty(), "there is nothing to review: no edit or labelled chain is in view");
        ensure!(
            sample >= groups.len(),
            "a sample of {sample} cannot cover {} strata; draw more, or stratify by something coarser",
            groups.len()
        );

        let sizes: Vec<usize> = groups.iter().map(|(_, members)| members.len()).collect();
        let (mut items, mut strata) = (Vec::new(), Vec::new());
        for ((name, mut members), drawn) in groups.into_iter().zip(allocate(sample, &sizes)) {
            members.sort_by_cached_key(|(_, key)| lot(seed, "draw", key));
            items.extend(members[..drawn].iter().map(|(chain, key)| PlannedItem {
                id: view.chain(*chain).id.clone(),
                key: key.clone(),
                stratum: name.clone(),
                annotators: Vec::new(),
                chain: Some(*chain),
            }));
            let mut members: Vec<String> = members.iter().map(|(_, key)| mark(key)).collect();
            members.sort_unstable();
            strata.push(Stratum { name, members });
        }
        items.sort_by_cached_key(|item| lot(seed, "deal", &item.key));
        deal(&mut items, &annotators, overlap);
        let stratify = request.stratify.as_ref().map(|descriptor| descriptor.key(&view.run));
        let filter = view.query.to_string();
        Ok(Self { version: FORMAT.version, seed, annotators, overlap, stratify, filter, items, strata })
    }
}

/// The chains under each value of the descriptor, in the order of its axis.
pub fn grouped(view: &View, chains: &[usize], descriptor: &Descriptor) -> Vec<(String, Vec<usize>)> {
    let axis = Axis::new(view, descriptor.clone());
    let mut bins = BTreeMap::<usize, Vec<usize>>::new();
    for &chain in chains {
        bins.entry(axis.bin(view, chain, None).unwrap_or(usize::MAX)).or_default().push(chain);
    }
    let mut groups: Vec<(String, Vec<usize>)> = Vec::new();
    for (bin, members) in bins {
        let name = axis.labels.get(bin).map_or("(none)", String::as_str);
        // The number 1 and the text "1" have a bin each, and one name.
        match groups.iter_mut().find(|(known, _)| known == name) {
            Some((_, known)) => known.extend(members),
            None => groups.push((name.to_owned(), members)),
        }
    }
    groups
}

/// Each stratum's items with their keys.
fn stratified(view: &View, stratify: Option<&Descriptor>) -> Vec<(String, Vec<(usize, String)>)> {
    let items = items::among(&view.run, &view.chains);
    let groups = match stratify {
        Some(descriptor) => grouped(view, &items, descriptor),
        None if items.is_empty() => Vec::new(),
        None => vec![(WHOLE.to_owned(), items)],
    };
    let keyed =
        |items: Vec<usize>| items.into_par_iter().map(|item| (item, key_of(&view.run, item))).collect();
    groups.into_iter().map(|(name, items)| (name, keyed(items))).collect()
}

/// In proportion to the strata's sizes, with none left out.
fn allocate(sample: usize, sizes: &[usize]) -> Vec<usize> {
    let population: usize = sizes.iter().sum();
    let sample = sample.min(population);
    let fewest = FEWEST.min(sample / sizes.len());
    let mut drawn: Vec<usize> = sizes.iter().map(|&size| fewest.min(size)).collect();
    for _ in drawn.iter().sum::<usize>()..sample {
        let surplus = |at: &usize| (drawn[*at] * population) as i128 - (sample * sizes[*at]) as i128;
        if let Some(neediest) = (0..sizes.len()).filter(|&at| drawn[at] < sizes[at]).min_by_key(surplus) {
            drawn[neediest] += 1;
        }
    }
    drawn
}

/// The first items go to two people and the others to one: always to those with the least work, and among them to
/// the pair that has met least.
fn deal(items: &mut [PlannedItem], annotators: &[String], overlap: f64) {
    let (shared, single) = items.split_at_mut((overlap * items.len() as f64).round() as usize);
    let people = annotators.len();
    let (mut work, mut met) = (vec![0; people], vec![vec![0; people]; people]);
    for item in shared {
        let pairs = (0..people).flat_map(|one| (one + 1..people).map(move |other| (one, other)));
        if let Some((one, other)) =
            pairs.min_by_key(|&(one, other)| (work[one] + work[other], met[one][other]))
        {
            (work[one], work[other]) = (work[one] + 1, work[other] + 1);
            met[one][other] += 1;
            item.annotators = vec![annotators[one].clone(), annotators[other].clone()];
        }
    }
    for item in single {
        if let Some(one) = (0..people).min_by_key(|&one| work[one]) {
            work[one] += 1;
            item.annotators = vec![annotators[one].clone()];
        }
    }
}
