//! Which candidates to score next.
//!
//! A flip's value depends mostly on its parent, and then on many small things. So each generation climbs from the
//! best candidates with their parents fixed, tries their dressing on other parents, and spends the rest on empty cells.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use prmscope_core::chain::{Objective, SearchMethod, SearchRecord};
use prmscope_core::control::Control;
use prmscope_core::random::{Random, random_for};
use rand::Rng;
use rand::seq::IndexedRandom;

use super::candidate::Candidate;
use super::elites::SHARE;
use super::genome::Genome;
use super::{PATIENCE, Search};
use crate::operators::EditKind;

/// Before this many candidates are scored, there is too little to select from.
const WARM_UP: usize = 32;
/// For so many attempts a slot that should open a cell takes nothing else.
const ATTEMPTS_AT_AN_EMPTY_CELL: usize = 16;
/// After so many attempts a slot takes any random candidate.
const ATTEMPTS_IN_A_ROLE: usize = 64;
/// An untried parent is looked for among this many.
const PARENTS_DRAWN: usize = 24;
/// One attempt to explore in so many takes any parent, tried or not.
const ANY_PARENT_EVERY: usize = 4;
/// Going down a ranking, the chance of stopping at each rank.
const GREED: f64 = 0.6;

/// What a slot in a generation is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A random candidate of any parent, which is all that the baseline draws.
    Random,
    /// A real error as it is.
    Seed,
    /// A random candidate of an untried parent, for an empty cell.
    Explore,
    /// A mutation of one of the best. The children of one family share a prefix, which makes them cheap.
    Climb { family: usize },
    /// One of the best, made of another parent.
    Transplant,
    /// A mutation of any candidate, for an empty cell.
    Spread,
}

/// A larger generation repeats them, with other families.
const ROLES: [Role; SearchRecord::USUAL_GENERATION] = [
    Role::Climb { family: 0 },
    Role::Climb { family: 0 },
    Role::Climb { family: 1 },
    Role::Climb { family: 1 },
    Role::Transplant,
    Role::Transplant,
    Role::Spread,
    Role::Explore,
];

/// A candidate, with the number of the attempt that made it.
pub type Proposed = (usize, Candidate);

/// One generation in the making.
struct Generation<'a> {
    search: &'a Search,
    /// The kept candidates of each problem. The best come first, among problems and within each.
    by_problem: Vec<Vec<&'a Candidate>>,
    /// The scored parents, the lowest first, as that one has most to gain.
    by_headroom: Vec<usize>,
    tried_problems: HashSet<usize>,
    /// The cells that hold a candidate or are about to, each with its problem if it has only one.
    taken: HashMap<Vec<usize>, Option<usize>>,
    proposed: Vec<Proposed>,
}

/// Draws from a ranking, with a chance that falls geometrically with the rank.
fn near_top<'a, T>(ranked: &'a [T], random: &mut Random) -> Option<&'a T> {
    ranked.iter().find(|_| random.random_bool(GREED)).or(ranked.first())
}

/// A generation is proposed whole, whatever the budget, so that all of it descends from the same
/// candidates wherever a search stops. It is short only if nothing new can be made.
pub fn breed(search: &Search, control: &Control) -> Result<Vec<Proposed>> {
    let (mut generation, mut attempt) = (Generation::new(search), search.record.attempts);
    let size = search.record.generation();
    for slot in search.record.scored % size..size {
        let Some(mut candidate) = generation.fill(slot, &mut attempt, control)? else { break };
        if slot.is_multiple_of(ROLES.len()) {
            candidate = generation.reworded(candidate, attempt, control)?;
        }
        generation.occupy(&candidate);
        generation.tried_problems.insert(candidate.problem);
        generation.proposed.push((attempt, candidate));
    }
    Ok(generation.proposed)
}

impl<'a> Generation<'a> {
    fn new(search: &'a Search) -> Self {
        let parents = &search.record.memory.parents;
        let mut scored: Vec<(usize, f64)> =
            parents.iter().filter_map(|(&parent, &score)| Some((parent, score?))).collect();
        scored.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut generation = Self {
            search,
            by_problem: Vec::new(),
            by_headroom: scored.into_iter().map(|(parent, _)| parent).collect(),
            tried_problems: parents.keys().map(|&parent| search.space.problems[parent]).collect(),
            taken: HashMap::new(),
            proposed: Vec::new(),
        };
        let mut ranks = HashMap::new();
        for (candidate, _) in search.measure().rank(search.kept.all().filter(|kept| kept.is_proved())) {
            let rank = *ranks.entry(candidate.problem).or_insert(generation.by_problem.len());
            generation.by_problem.resize_with(ranks.len(), Vec::new);
            generation.by_problem[rank].push(candidate);
            generation.occupy(candidate);
        }
        generation
    }

    fn occupy(&mut self, candidate: &Candidate) {
        let only = self.taken.entry(candidate.cell.clone()).or_insert(Some(candidate.problem));
        only.take_if(|problem| *problem != candidate.problem);
    }

    fn number(&self) -> usize {
        self.search.record.scored + self.proposed.len() + 1
    }

    fn role(&self, slot: usize) -> Role {
        let record = &self.search.record;
        if record.method != SearchMethod::MapElites {
            Role::Random
        } else if record.scored >= WARM_UP && !self.by_problem.is_empty() {
            match ROLES[slot % ROLES.len()] {
                Role::Climb { family } => Role::Climb { family: family + 2 * (slot / ROLES.len()) },
                role => role,
            }
        } else if slot % 2 == 1 && self.untried_errors().next().is_some() {
            Role::Seed
        } else {
            Role::Explore
        }
    }

    fn fill(&self, slot: usize, attempt: &mut usize, control: &Control) -> Result<Option<Candidate>> {
        let planned = self.role(slot);
        for failures in 0..PATIENCE {
            control.check()?;
            *attempt = attempt.saturating_add(1);
            let role = if failures < ATTEMPTS_IN_A_ROLE { planned } else { Role::Random };
            let mut random = random_for(self.search.record.seed, &format!("candidate {attempt}"));
            let Some(candidate) = self.make(role, failures, &mut random) else { continue };
            let is_wanted = match role {
                Role::Random | Role::Seed => true,
                _ if !self.taken.contains_key(&candidate.cell) => self.may_open_a_cell(candidate.problem),
                Role::Explore | Role::Spread => failures >= ATTEMPTS_AT_AN_EMPTY_CELL,
                Role::Climb { .. } | Role::Transplant => true,
            };
            if is_wanted && self.is_new(&candidate) {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }

    fn make(&self, role: Role, failures: usize, random: &mut Random) -> Option<Candidate> {
        let space = &self.search.space;
        let mutated = |base: &Candidate, random: &mut Random| {
            let mut genome = base.genome.clone();
            let changes = space.mutate(&mut genome, &self.one_of_the_best(random)?.genome, random);
            Some((genome, base.lineage.clone(), changes))
        };
        let fresh = |genome, how: &str| (genome, Vec::new(), how.to_owned());
        let (genome, mut lineage, how) = match role {
            Role::Random => fresh(space.draw(space.any_parent(random)?, random), "random"),
            Role::Seed => {
                let parent = self.untried_errors().nth(failures)?;
                fresh(Genome::bare(parent, EditKind::ERRORS[0], 0), "real error")
            }
            Role::Explore => {
                // The untried parents may be those that cannot be flipped.
                let parent = if failures % ANY_PARENT_EVERY == ANY_PARENT_EVERY - 1 {
                    space.any_parent(random)
                } else {
                    self.least_tried(random)
                };
                fresh(space.draw(parent?, random), "random")
            }
            Role::Climb { family } => {
                let record = &self.search.record;
                let mut shared = random_for(record.seed, &format!("family {family} after {}", record.scored));
                mutated(self.one_of_the_best(&mut shared)?, random)?
            }
            Role::Spread => mutated(self.by_problem.choose(random)?.choose(random)?, random)?,
            Role::Transplant => {
                let base = self.one_of_the_best(random)?;
                let parent =
                    self.parent_for_transplant(random).filter(|&parent| parent != base.genome.parent)?;
                let genome = Genome { parent, rewording: None, ..base.genome.clone() };
                (genome, base.lineage.clone(), "change parent".to_owned())
            }
        };
        lineage.push(format!("{}: {how}", self.number()));
        space.candidate(genome, lineage, self.number())
    }

    fn one_of_the_best(&self, random: &mut Random) -> Option<&'a Candidate> {
        near_top(near_top(&self.by_problem, random)?, random).copied()
    }

    /// A parent for a transplant: one with much to gain, or else one of which little is known.
    fn parent_for_transplant(&self, random: &mut Random) -> Option<usize> {
        if self.search.record.objective == Objective::Gain && random.random() {
            return near_top(&self.by_headroom, random).copied();
        }
        self.least_tried(random)
    }

    fn is_tried(&self, parent: usize) -> bool {
        self.search.record.memory.parents.contains_key(&parent)
            || self.proposed.iter().any(|(_, candidate)| candidate.genome.parent == parent)
    }

    fn least_tried(&self, random: &mut Random) -> Option<usize> {
        let space = &self.search.space;
        let drawn = (0..PARENTS_DRAWN).filter_map(|_| space.any_parent(random));
        drawn.min_by_key(|&parent| {
            (self.tried_problems.contains(&space.problems[parent]), self.is_tried(parent))
        })
    }

    fn untried_errors(&self) -> impl Iterator<Item = usize> {
        self.search.record.memory.accepted_errors.iter().copied().filter(|&parent| !self.is_tried(parent))
    }

    /// A problem has to be the elite wherever it is alone, and in the cell of the best of all. That must fit its share.
    fn may_open_a_cell(&self, problem: usize) -> bool {
        let alone = self.taken.values().filter(|&&only| only == Some(problem)).count();
        let cells = self.taken.len() + 1;
        alone + 1 < cells / SHARE || alone < cells.div_ceil(self.search.space.problem_count)
    }

    fn is_new(&self, candidate: &Candidate) -> bool {
        let key = self.search.key(candidate);
        !self.search.record.memory.tried.contains(&key)
            && self.proposed.iter().all(|(_, other)| self.search.key(other) != key)
    }

    /// With its wrong step in the rewriter's words, if there is a rewriter and it has new ones.
    fn reworded(&self, candidate: Candidate, attempt: usize, control: &Control) -> Result<Candidate> {
        let Search { rewriter: Some(rewriter), space, record, .. } = self.search else {
            return Ok(candidate);
        };
        let Some(error) = candidate.genome.error(&space.parents[candidate.genome.parent]) else {
            return Ok(candidate);
        };
        let mut random = random_for(record.seed, &format!("rewording {attempt}"));
        let Some(rewording) = rewriter.reword(&error, &mut random, control)? else { return Ok(candidate) };
        let mut lineage = candidate.lineage.clone();
        if let Some(last) = lineage.last_mut() {
            *last += ", rewrite";
        }
        let genome = Genome { rewording: Some(rewording), ..candidate.genome.clone() };
        Ok(space
            .candidate(genome, lineage, self.number())
            .filter(|new| self.is_new(new))
            .unwrap_or(candidate))
    }
}
