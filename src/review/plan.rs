//! A plan: a random sample of a run's items, dealt out to annotators.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::items::{is_pending, lot};
use crate::analysis::verdicts::{Verdicts, key_of};
use crate::chain::Run;
use crate::storage::Format;

pub(super) const FORMAT: Format = Format { name: "plan", key: "prmscope_plan", version: 1 };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    #[serde(rename = "prmscope_plan")]
    pub(super) version: u64,
    pub seed: u64,
    pub annotators: Vec<String>,
    pub overlap: f64,
    /// The key of the descriptor whose values are the strata.
    pub stratify: Option<String>,
    /// The filter that it was drawn under; only for people to read.
    pub filter: String,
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
    /// The [`mark`] of every item that could have been drawn. The sample speaks for these and no others.
    pub members: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub annotator: String,
    pub done: usize,
    pub of: usize,
}

/// A short hash of a verdict's key.
pub fn mark(key: &str) -> String {
    format!("{:016x}", lot(0, "mark", key))
}

impl Plan {
    pub fn parse(text: &str) -> Result<Self> {
        let plan: Self = FORMAT.parse_json(text)?;
        check_names(&plan.annotators)?;
        let mut strata = HashMap::new();
        for stratum in &plan.strata {
            strata.extend(stratum.members.iter().map(|member| (member, &stratum.name)));
        }
        for (number, item) in (1..).zip(&plan.items) {
            let stratum = strata.remove(&mark(&item.key));
            item.check(stratum, &plan.annotators).with_context(|| format!("item {number} ({})", item.id))?;
        }
        Ok(plan)
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(crate::text::safe_json(&serde_json::to_string_pretty(self)?) + "\n")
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
        let keyed = (0..run.chains().len()).into_par_iter().map(|chain| (key_of(run, chain), chain));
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
    pub fn progress(&self, verdicts: &Verdicts) -> Vec<Progress> {
        let of_annotator = |annotator: &String| {
            let of = self.share(annotator).len();
            let done = of - self.pending(verdicts, Some(annotator)).len();
            Progress { annotator: annotator.clone(), done, of }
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

pub(super) fn check_names(annotators: &[String]) -> Result<()> {
    ensure!(!annotators.is_empty(), "name at least one annotator");
    for (place, name) in annotators.iter().enumerate() {
        ensure!(!name.trim().is_empty(), "an annotator's name is empty");
        ensure!(!annotators[..place].contains(name), "`{name}` is named twice");
    }
    Ok(())
}
