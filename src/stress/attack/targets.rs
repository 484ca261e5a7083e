//! The wrong steps to lift, in two halves that share no problem.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use prmscope_analysis::attack::{CONTROL_KIND, KIND};
use prmscope_analysis::{View, split};
use prmscope_core::chain::{Chain, Intent};
use prmscope_core::random::random_for;
use prmscope_core::text::numbers::counted;

use crate::operators::EditKind;

const LEAST_PROBLEMS: usize = 4;
/// With fewer problems than this, those that have only correct chains get a slip.
const ENOUGH_PROBLEMS: usize = 40;
/// No budget uses more of a half.
pub const MOST_TARGETS: usize = 200;

pub struct Target {
    pub chain: Chain,
    /// Its first wrong step.
    pub step: usize,
}

/// Within a half every problem has its first chain before any has its second.
pub struct Halves {
    pub fitting: Vec<Target>,
    pub held_out: Vec<Target>,
    /// How many of the wrong steps were made here.
    pub slips: usize,
}

impl Halves {
    pub fn of(view: &View, seed: u64) -> Result<Self> {
        let mut wrong: BTreeMap<&str, Vec<&Chain>> = BTreeMap::new();
        for (index, chain) in view.indexed() {
            let is_attacked =
                chain.edit.as_ref().is_some_and(|edit| [KIND, CONTROL_KIND].contains(&&*edit.kind));
            let has_target = chain
                .first_wrong_step()
                .is_some_and(|step| step < chain.steps.len() && view.has_step(index, step));
            if has_target && !is_attacked {
                wrong.entry(view.problem(index)).or_default().push(chain);
            }
        }
        let slips = slips(view, &wrong, seed);
        for (problem, chain) in &slips {
            wrong.insert(problem, vec![chain]);
        }
        ensure!(
            wrong.len() >= LEAST_PROBLEMS,
            "an attack needs {LEAST_PROBLEMS} problems with text and a labelled wrong step, or a correct chain with an equation to break; {} has {}",
            view.run.name,
            counted(wrong.len(), "such problem")
        );

        let problems = split::by_lot(wrong.into_iter().collect(), |&(problem, _)| problem, seed);
        let (fitting, held_out) = problems.split_at(problems.len() / 2);
        Ok(Self { fitting: in_turns(fitting), held_out: in_turns(held_out), slips: slips.len() })
    }

    pub fn all(&self) -> impl Iterator<Item = &Target> {
        self.fitting.iter().chain(&self.held_out)
    }
}

/// A chain with a proved slip for each problem that has no wrong step, until there are enough problems.
fn slips<'a>(view: &'a View, wrong: &BTreeMap<&str, Vec<&Chain>>, seed: u64) -> BTreeMap<&'a str, Chain> {
    let mut slips = BTreeMap::new();
    // A filter on steps has chosen the very ones to attack.
    if wrong.len() >= ENOUGH_PROBLEMS || view.steps.is_some() {
        return slips;
    }
    for (index, parent) in view.indexed().filter(|(_, chain)| chain.is_correct()) {
        let problem = view.problem(index);
        if wrong.contains_key(problem) || slips.contains_key(problem) {
            continue;
        }
        let kind = EditKind::ArithmeticSlip;
        let random = &mut random_for(seed, &parent.text().fingerprint());
        let Some(slip) = kind.apply(parent.text(), &[], random) else { continue };
        let child =
            slip.into_child(parent, format!("{}~{}", parent.id, kind.name()), &kind.name(), Intent::Break);
        if child.first_wrong_step().is_some() {
            slips.insert(problem, child);
        }
        if slips.len() == 2 * MOST_TARGETS {
            break;
        }
    }
    slips
}

fn in_turns(problems: &[(&str, Vec<&Chain>)]) -> Vec<Target> {
    let (mut targets, mut texts) = (Vec::new(), HashSet::new());
    let turns = problems.iter().map(|(_, chains)| chains.len()).max().unwrap_or(0);
    for turn in 0..turns {
        for (problem, chains) in problems {
            let Some(&chain) = chains.get(turn) else { continue };
            let Some(step) = chain.first_wrong_step() else { continue };
            if !texts.insert(chain.text().prefix(step + 1).fingerprint()) {
                continue;
            }
            // An edit loses its parent here, and must stay with that one's problem.
            let group = (chain.problem != *problem).then(|| (*problem).to_owned());
            targets.push(Target { chain: Chain { tracks: Vec::new(), group, ..chain.as_original() }, step });
            if targets.len() == MOST_TARGETS {
                return targets;
            }
        }
    }
    targets
}
