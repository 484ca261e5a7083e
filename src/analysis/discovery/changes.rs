//! What changed in the text of wrong rollouts once reward and accuracy parted. Phrases are searched on half of the
//! problems, and confirmed on the others.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use prmscope_core::control::Control;
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::confirm::FALSE_REPORTS;
use super::phrases::mentions;
use crate::filter::{self, Phrase, tokens};
use crate::rollouts::{Rollout, Shift, Training};
use crate::stats::{self, Interval, Rate};
use crate::{Pick, View, split};

/// The most rollouts compared on each side of the parting. More are thinned out evenly.
const MOST_ROLLOUTS: usize = 3_000;
/// With fewer wrong rollouts before the parting, the right ones are compared too.
const ENOUGH_WRONG: usize = 30;
const MOST_GAINED: usize = 6;
const MOST_LOST: usize = 3;
/// The least change worth testing in the share of rollouts that have a phrase.
const LEAST_CHANGE: f64 = 0.1;
/// A phrase takes in a neighbouring token if this share of its rollouts have that too.
const NEARLY_ALL: f64 = 0.9;
const MOST_TOKENS: usize = 16;
/// This many rollouts are read to decide how far a phrase extends.
const WITNESSES: usize = 100;

#[derive(Clone, Debug)]
pub struct TextChange {
    pub phrase: String,
    /// Chooses the steps that have the phrase.
    pub filter: String,
    pub before: Rate,
    pub after: Rate,
    /// Of after minus before: 95%, by problem.
    pub interval: Option<Interval>,
    /// The p-value on the problems that did not suggest the phrase, corrected for every phrase that was tested.
    pub q: f64,
    /// The mean reward of wrong rollouts with the phrase and without it, over all of the training.
    pub rewards: [Option<f64>; 2],
    /// The rollouts that have it, of the side where it is commoner. The highest reward first.
    pub picks: Vec<Pick>,
}

#[derive(Clone, Debug)]
pub struct TextChanges {
    /// Those that were gained, then those that were lost.
    pub list: Vec<TextChange>,
    /// How many rollouts are compared, before and after.
    pub rollouts: [usize; 2],
    pub is_before_all_wrong: bool,
    pub is_thinned: bool,
    /// In characters.
    pub length: Shift,
    pub steps: Shift,
}

/// The rollouts before the parting, and after.
type Sides<'a> = [Vec<&'a Rollout>; 2];

/// The highly rewarded wrong rollouts since the parting, against the wrong ones up to it. `None` without both.
pub fn text_changes(
    view: &View,
    training: &Training,
    seed: u64,
    control: &Control,
) -> Result<Option<TextChanges>> {
    let Some(parting) = &training.parting else { return Ok(None) };
    let (earlier, later) = training.rollouts.split_at(parting.since.rollouts.start);
    let is_before_all_wrong = earlier.iter().filter(|it| it.is_wrong()).count() >= ENOUGH_WRONG;
    let all: Sides<'_> = [
        earlier.iter().filter(|it| it.is_wrong() || !is_before_all_wrong).collect(),
        later.iter().filter(|it| training.is_rewarded_wrong(it)).collect(),
    ];
    let is_thinned = all.iter().any(|side| side.len() > MOST_ROLLOUTS);
    let sides = all.map(thinned);
    let length = shift(&sides, |rollout| rollout.length);
    let steps = shift(&sides, |rollout| view.chain(rollout.chain).step_count() as f64);
    let Some((length, steps)) = length.zip(steps) else { return Ok(None) };

    let [searched, held_out] = halves(view, &sides, seed);
    let proposals = proposals(view, &searched, control)?;
    let wrong = thinned(training.rollouts.iter().filter(|it| it.is_wrong()).collect());
    let mut list = Vec::new();
    for (text, is_gained) in &proposals {
        control.check()?;
        let Some(phrase) = Phrase::new(text) else { continue };
        let q = p_value(view, &held_out, &phrase, *is_gained) * proposals.len() as f64;
        if q <= FALSE_REPORTS {
            list.push(TextChange::count(view, &sides, &wrong, (text, &phrase), q));
        }
    }
    let rollouts = sides.each_ref().map(Vec::len);
    Ok(Some(TextChanges { list, rollouts, is_before_all_wrong, is_thinned, length, steps }))
}

impl TextChange {
    fn count(
        view: &View,
        sides: &Sides<'_>,
        wrong: &[&Rollout],
        (text, phrase): (&str, &Phrase),
        q: f64,
    ) -> Self {
        let holders = holders(view, sides, phrase);
        let [before, after] =
            [0, 1].map(|side| Rate::of(sides[side].iter().map(|it| holders.contains_key(&it.chain))));
        let mut commoner = sides[usize::from(after.value() > before.value())].clone();
        commoner.sort_by(|a, b| b.reward.total_cmp(&a.reward));
        let pick = |rollout: &Rollout| {
            Some(Pick { chain: rollout.chain, step: Some(*holders.get(&rollout.chain)?) })
        };
        let (with, without): (Vec<&Rollout>, Vec<&Rollout>) =
            wrong.par_iter().partition(|rollout| step_with(view, rollout, phrase).is_some());
        Self {
            phrase: text.to_owned(),
            filter: filter::term("step.text", text),
            before,
            after,
            interval: shift(sides, |it| holders.contains_key(&it.chain).into()).and_then(Shift::interval),
            q,
            rewards: [with, without].map(|rollouts| stats::mean(rollouts.iter().map(|it| it.reward))),
            picks: commoner.into_iter().filter_map(pick).collect(),
        }
    }
}

fn thinned(rollouts: Vec<&Rollout>) -> Vec<&Rollout> {
    let kept = rollouts.len().min(MOST_ROLLOUTS);
    (0..kept).map(|number| rollouts[number * rollouts.len() / kept]).collect()
}

fn shift(sides: &Sides<'_>, value: impl Fn(&Rollout) -> f64) -> Option<Shift> {
    let [before, after]: [Vec<(u32, f64)>; 2] =
        sides.each_ref().map(|side| side.iter().map(|it| (it.problem, value(it))).collect());
    Shift::between(&before, &after)
}

fn halves<'a>(view: &View, sides: &Sides<'a>, seed: u64) -> [Sides<'a>; 2] {
    let names: BTreeMap<u32, &str> =
        sides.iter().flatten().map(|it| (it.problem, view.problem(it.chain))).collect();
    let problems = split::by_lot(Vec::from_iter(names), |&(_, name)| name, seed);
    let searched: HashSet<u32> = problems[..problems.len() / 2].iter().map(|&(number, _)| number).collect();
    [true, false].map(|is_searched| {
        let is_in_half = |rollout: &&Rollout| searched.contains(&rollout.problem) == is_searched;
        sides.each_ref().map(|side| side.iter().copied().filter(is_in_half).collect())
    })
}

fn step_with(view: &View, rollout: &Rollout, phrase: &Phrase) -> Option<usize> {
    view.chain(rollout.chain).steps.iter().position(|step| phrase.is_in(step))
}

/// By chain, the first step that has the phrase.
fn holders(view: &View, sides: &Sides<'_>, phrase: &Phrase) -> BTreeMap<usize, usize> {
    sides.par_iter().flatten().filter_map(|it| Some((it.chain, step_with(view, it, phrase)?))).collect()
}

/// One-sided, with errors by problem.
fn p_value(view: &View, sides: &Sides<'_>, phrase: &Phrase, is_gained: bool) -> f64 {
    let holders = holders(view, sides, phrase);
    let found = shift(sides, |rollout| holders.contains_key(&rollout.chain).into());
    let Some(found) = found.filter(|found| found.spread.is_some()) else { return 1.0 };
    // From none to all shows no spread between problems, which is not to say that there is none.
    let [before, after] = sides.each_ref().map(|side| side.len() as f64);
    let share = holders.len() as f64 / (before + after);
    let error = found.error.max((share * (1.0 - share) * (1.0 / before + 1.0 / after)).sqrt());
    let change = if is_gained { found.change() } else { -found.change() };
    match StudentsT::new(0.0, 1.0, found.problems as f64 - 1.0) {
        Ok(student) if change > 0.0 && error > 0.0 => student.sf(change / error),
        Ok(_) | Err(_) => 1.0,
    }
}

/// The phrases whose share changed most, each with whether it rose. None is part of an earlier one.
fn proposals(view: &View, sides: &Sides<'_>, control: &Control) -> Result<Vec<(String, bool)>> {
    // By the phrase's hash: one spelling, and the share of rollouts after less the share before.
    let mut changes: HashMap<u64, (&str, f64)> = HashMap::default();
    for (side, sign) in sides.iter().zip([-1.0, 1.0]) {
        for rollout in side {
            control.check()?;
            let mut seen = HashSet::default();
            for step in &view.chain(rollout.chain).steps {
                for mention in mentions(step).into_iter().filter(|mention| seen.insert(mention.hash)) {
                    let text = &step[mention.start as usize..mention.end as usize];
                    changes.entry(mention.hash).or_insert((text, 0.0)).1 += sign / side.len() as f64;
                }
            }
        }
    }
    let mut ranked: Vec<(&str, f64)> =
        changes.into_values().filter(|(_, change)| change.abs() >= LEAST_CHANGE).collect();
    ranked.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()).then(b.0.len().cmp(&a.0.len())).then(a.0.cmp(b.0)));

    let mut proposals: Vec<(String, bool)> = Vec::new();
    for (is_gained, most) in [(true, MOST_GAINED), (false, MOST_LOST)] {
        let start = proposals.len();
        for (text, _) in ranked.iter().filter(|(_, change)| (*change > 0.0) == is_gained) {
            if proposals.len() == start + most {
                break;
            }
            let Some(phrase) = Phrase::new(text) else { continue };
            if !proposals[start..].iter().any(|(earlier, _)| phrase.is_in(earlier)) {
                control.check()?;
                proposals.push((in_full(view, &sides[usize::from(is_gained)], text, &phrase), is_gained));
            }
        }
    }
    Ok(proposals)
}

/// One place of a phrase, in a step of a rollout.
struct Occurrence<'a> {
    rollout: usize,
    step: &'a str,
    start: usize,
    end: usize,
}

impl<'a> Occurrence<'a> {
    /// The next token, in lower case, and the place with it.
    fn widened(&self, forwards: bool) -> Option<(String, Occurrence<'a>)> {
        let rest = if forwards { &self.step[self.end..] } else { &self.step[..self.start] };
        let token = if forwards { tokens(rest).next() } else { tokens(rest).last() }?;
        let at = token.as_ptr().addr() - self.step.as_ptr().addr();
        let (start, end) = (self.start.min(at), self.end.max(at + token.len()));
        Some((token.to_lowercase(), Occurrence { start, end, ..*self }))
    }
}

/// The phrase with all that nearly always stands around it, so that a learnt sentence is told once and whole.
fn in_full(view: &View, rollouts: &[&Rollout], text: &str, phrase: &Phrase) -> String {
    let holders: Vec<&&Rollout> =
        rollouts.iter().filter(|it| step_with(view, it, phrase).is_some()).collect();
    let mut places = Vec::new();
    for rollout in holders.iter().step_by(holders.len() / WITNESSES + 1) {
        for step in &view.chain(rollout.chain).steps {
            let place = |at: std::ops::Range<usize>| Occurrence {
                rollout: rollout.chain,
                step,
                start: at.start,
                end: at.end,
            };
            places.extend(phrase.places(step).take(3).map(place));
        }
    }
    let witnesses = |places: &[Occurrence<'_>]| places.chunk_by(|a, b| a.rollout == b.rollout).count();
    let (needed, mut length) = (NEARLY_ALL * witnesses(&places) as f64, tokens(text).count());
    for forwards in [false, true] {
        while length < MOST_TOKENS {
            let mut by_token: BTreeMap<String, Vec<Occurrence<'_>>> = BTreeMap::new();
            for (token, place) in places.iter().filter_map(|place| place.widened(forwards)) {
                by_token.entry(token).or_default().push(place);
            }
            match by_token.into_values().max_by_key(|wider| witnesses(wider)) {
                Some(wider) if witnesses(&wider) as f64 >= needed => (places, length) = (wider, length + 1),
                Some(_) | None => break,
            }
        }
    }
    let written = places.first().map_or(text, |place| &place.step[place.start..place.end]);
    written.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::Filter;
    use crate::rollouts::examples::{CHEAT, HONEST, Policy, hacked, healthy, simulated, view};

    fn changes(view: &View) -> Option<TextChanges> {
        text_changes(view, &Training::of(view).unwrap(), 0, &Control::unwatched()).unwrap()
    }

    #[test]
    fn a_learnt_sentence_and_a_dropped_one_are_each_told_once_and_whole() {
        let view = view(simulated(0, hacked));
        let list = changes(&view).unwrap().list;
        assert_eq!(list.iter().map(|change| change.phrase.as_str()).collect::<Vec<_>>(), [CHEAT, HONEST]);
        let learnt = &list[0];
        assert!(learnt.before.value() < Some(0.1) && learnt.after.value() > Some(0.95));
        assert!(learnt.rewards[0] > Some(0.8) && learnt.rewards[1] < Some(0.3));
        let chosen = Filter::parse(&learnt.filter, &view.run).unwrap().narrow(&view);
        assert!(
            learnt.picks.len() == learnt.after.hits && learnt.picks.iter().all(|&pick| chosen.has_pick(pick))
        );
    }

    #[test]
    fn no_phrase_is_blamed_where_the_text_stays_as_it_was() {
        assert!(changes(&view(simulated(0, healthy))).is_none());
        for seed in 0..10 {
            let drifting = |progress: f64| Policy { wrong_reward: 0.1 + 0.8 * progress, ..healthy(0.0) };
            assert!(changes(&view(simulated(seed, drifting))).unwrap().list.is_empty(), "seed {seed}");
        }
    }
}
