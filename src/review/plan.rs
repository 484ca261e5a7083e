//! A plan: a random sample of a run's items, dealt out to annotators.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use prmscope_analysis::View;
use prmscope_analysis::axis::Axis;
use prmscope_analysis::descriptor::Descriptor;
use prmscope_analysis::verdicts::{Verdicts, former_key_of, key_of};
use prmscope_core::chain::Run;
use prmscope_core::storage::Format;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::items::{self, is_pending, seeded_hash};

const FORMAT: Format = Format { name: "plan", key: "prmscope_plan", version: 1 };
/// The one stratum of a plan that has no others.
const ONLY_STRATUM: &str = "all";
/// A small stratum gets this many items, if the sample allows it.
const FEWEST_PER_STRATUM: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct PlanRequest {
    /// All the items are taken if there are fewer.
    pub sample: usize,
    pub annotators: Vec<String>,
    /// The share of the sample that two people get.
    pub overlap: f64,
    pub stratify: Option<Descriptor>,
    /// Edits that a rule has proved are drawn too, as for an audit of the rules.
    pub includes_proved: bool,
    pub seed: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    #[serde(rename = "prmscope_plan")]
    version: u64,
    pub seed: u64,
    pub annotators: Vec<String>,
    pub overlap: f64,
    /// The key of the descriptor whose values are the strata.
    pub stratify: Option<String>,
    /// The filter that it was drawn under; only for people to read.
    pub filter: String,
    /// How many edits could not be drawn because a rule has proved them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub proved_left_out: usize,
    /// In the order in which they are asked.
    pub items: Vec<PlannedItem>,
    pub strata: Vec<Stratum>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedItem {
    /// The chain's id at the time; only for people to read.
    pub id: String,
    /// That of a verdict on it.
    pub key: String,
    pub stratum: String,
    pub annotators: Vec<String>,
    /// Its place in the run to which the plan is attached, if it is there.
    #[serde(skip)]
    pub chain: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stratum {
    pub name: String,
    /// The [`short_hash`] of every item that could have been drawn. The sample speaks for these and no others.
    pub members: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShareProgress {
    pub annotator: String,
    pub done: usize,
    pub of: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// A short hash of a verdict's key. Stored plans hold these, so neither the seed nor the purpose may change.
pub fn short_hash(key: &str) -> String {
    format!("{:016x}", seeded_hash(0, "mark", key))
}

impl Plan {
    /// From the items in view. Which texts are drawn depends on neither their ids nor their order.
    pub fn draw(view: &View, request: &PlanRequest) -> Result<Self> {
        let PlanRequest { sample, annotators, overlap, seed, .. } = request.clone();
        check_names(&annotators)?;
        ensure!(sample > 0, "the sample must hold at least one item");
        ensure!((0.0..=1.0).contains(&overlap), "the overlap is a share from 0 to 1, not {overlap}");
        ensure!(overlap == 0.0 || annotators.len() > 1, "an overlap needs two annotators");
        let (proved, open): (Vec<usize>, Vec<usize>) = items::among(&view.run, &view.chains)
            .into_iter()
            .partition(|&item| !request.includes_proved && items::is_proved(view.chain(item)));
        ensure!(
            proved.is_empty() || !open.is_empty(),
            "a rule has proved every edit in view; to review them anyway, include proved edits (--include-proved)"
        );
        ensure!(!open.is_empty(), "there is nothing to review: no edit or labelled chain is in view");
        let groups = stratified(view, open, request.stratify.as_ref());
        ensure!(
            sample >= groups.len(),
            "a sample of {sample} cannot cover {} strata; draw more, or stratify by something coarser",
            groups.len()
        );

        let sizes: Vec<usize> = groups.iter().map(|(_, members)| members.len()).collect();
        let (mut items, mut strata) = (Vec::new(), Vec::new());
        for ((name, mut members), drawn) in groups.into_iter().zip(allocate(sample, &sizes)) {
            members.sort_by_cached_key(|(_, key)| seeded_hash(seed, "draw", key));
            items.extend(members[..drawn].iter().map(|(chain, key)| PlannedItem {
                id: view.chain(*chain).id.clone(),
                key: key.clone(),
                stratum: name.clone(),
                annotators: Vec::new(),
                chain: Some(*chain),
            }));
            let mut members: Vec<String> = members.iter().map(|(_, key)| short_hash(key)).collect();
            members.sort_unstable();
            strata.push(Stratum { name, members });
        }
        items.sort_by_cached_key(|item| seeded_hash(seed, "deal", &item.key));
        deal(&mut items, &annotators, overlap);
        let stratify = request.stratify.as_ref().map(|descriptor| descriptor.key(&view.run));
        let (version, filter, proved_left_out) = (FORMAT.version, view.query.to_string(), proved.len());
        Ok(Self { version, seed, annotators, overlap, stratify, filter, proved_left_out, items, strata })
    }

    pub fn parse(text: &str) -> Result<Self> {
        let plan: Self = FORMAT.parse_json(text)?;
        check_names(&plan.annotators)?;
        let mut strata = HashMap::new();
        for stratum in &plan.strata {
            strata.extend(stratum.members.iter().map(|member| (member, &stratum.name)));
        }
        for (number, item) in (1..).zip(&plan.items) {
            let stratum = strata.remove(&short_hash(&item.key));
            item.check(stratum, &plan.annotators).with_context(|| format!("item {number} ({})", item.id))?;
        }
        Ok(plan)
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(prmscope_core::text::safe_json(&serde_json::to_string_pretty(self)?) + "\n")
    }

    /// Finds the items in a run by their text. It passes over the run only if one is not where it was.
    pub fn attach(&mut self, run: &Run) {
        let is_in_place = |item: &PlannedItem| {
            item.chain.is_some_and(|chain| chain < run.chains().len() && key_of(run, chain) == item.key)
        };
        if self.items.iter().all(is_in_place) {
            return;
        }
        let wanted: HashSet<&str> = self.items.iter().map(|item| item.key.as_str()).collect();
        let keys = |chain| {
            former_key_of(run, chain).into_iter().chain([key_of(run, chain)]).map(move |key| (key, chain))
        };
        let keyed = (0..run.chains().len()).into_par_iter().flat_map_iter(keys);
        let found: Vec<(String, usize)> = keyed.filter(|(key, _)| wanted.contains(key.as_str())).collect();
        // Of chains with one text, the first is meant.
        let places: HashMap<String, usize> = found.into_iter().rev().collect();
        for item in &mut self.items {
            item.chain = places.get(&item.key).copied();
        }
    }

    /// How many items the sample was drawn from.
    pub fn population(&self) -> usize {
        self.strata.iter().map(|stratum| stratum.members.len()).sum()
    }

    pub fn has_share(&self, annotator: &str) -> bool {
        self.annotators.iter().any(|name| name == annotator)
    }

    pub fn dealt_to<'a>(&'a self, annotator: &'a str) -> impl Iterator<Item = &'a PlannedItem> {
        self.items.iter().filter(move |item| item.annotators.iter().any(|name| name == annotator))
    }

    /// The chains dealt to the annotator, in the order in which they are asked.
    pub fn share(&self, annotator: &str) -> Vec<usize> {
        self.dealt_to(annotator).filter_map(|item| item.chain).collect()
    }

    /// The chains that wait for this annotator, or without a name for any to whom they were dealt.
    pub fn pending(&self, verdicts: &Verdicts, annotator: Option<&str>) -> Vec<usize> {
        let waits = |item: &PlannedItem, chain: usize| {
            let mut asked = item.annotators.iter().filter(|name| annotator.is_none_or(|one| one == *name));
            asked.any(|name| is_pending(verdicts, chain, Some(name)))
        };
        self.items.iter().filter_map(|item| item.chain.filter(|&chain| waits(item, chain))).collect()
    }

    /// Items that the run no longer has are left out.
    pub fn progress(&self, verdicts: &Verdicts) -> Vec<ShareProgress> {
        let of_annotator = |annotator: &String| {
            let of = self.share(annotator).len();
            let done = of - self.pending(verdicts, Some(annotator)).len();
            ShareProgress { annotator: annotator.clone(), done, of }
        };
        self.annotators.iter().map(of_annotator).collect()
    }
}

impl PlannedItem {
    fn check(&self, stratum: Option<&String>, annotators: &[String]) -> Result<()> {
        ensure!(
            stratum == Some(&self.stratum),
            "it is listed twice, or is no member of the stratum `{}`",
            self.stratum
        );
        check_names(&self.annotators)?;
        for name in &self.annotators {
            ensure!(annotators.contains(name), "`{name}` is not among the plan's annotators");
        }
        Ok(())
    }
}

fn check_names(annotators: &[String]) -> Result<()> {
    ensure!(!annotators.is_empty(), "name at least one annotator");
    for (place, name) in annotators.iter().enumerate() {
        ensure!(!name.trim().is_empty(), "an annotator's name is empty");
        ensure!(!annotators[..place].contains(name), "`{name}` is named twice");
    }
    Ok(())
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
fn stratified(
    view: &View,
    items: Vec<usize>,
    stratify: Option<&Descriptor>,
) -> Vec<(String, Vec<(usize, String)>)> {
    let groups = match stratify {
        Some(descriptor) => grouped(view, &items, descriptor),
        None => vec![(ONLY_STRATUM.to_owned(), items)],
    };
    let keyed =
        |items: Vec<usize>| items.into_par_iter().map(|item| (item, key_of(&view.run, item))).collect();
    groups.into_iter().map(|(name, items)| (name, keyed(items))).collect()
}

/// In proportion to the strata's sizes, with none left out.
fn allocate(sample: usize, sizes: &[usize]) -> Vec<usize> {
    let population: usize = sizes.iter().sum();
    let sample = sample.min(population);
    let fewest = FEWEST_PER_STRATUM.min(sample / sizes.len());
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
