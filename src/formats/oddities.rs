//! What would silently change the figures if nobody mentioned it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use prmscope_core::chain::{Missing, Run};
use prmscope_core::text::numbers::counted;

use super::Remarks;
use super::remarks::Topic;

/// Scores look inverted if those of wrong steps are higher by so many standard errors, and by so much.
const INVERTED_Z: f64 = 3.0;
const LEAST_INVERSION: f64 = 0.05;
/// With fewer steps than these, a scorer may separate right from wrong by chance.
const LEAST_WRONG_STEPS: usize = 8;
const LEAST_CORRECT_STEPS: usize = 20;
/// Labels that were cut from scores leave less room than this between the two classes.
const NARROW_GAP: f64 = 0.1;
/// Labels look inverted if so many chains go from wrong to correct, and so many for each that goes the other way.
const LEAST_RISING_CHAINS: usize = 5;
const RISING_PER_FALLING: usize = 4;

/// Warns of misaligned tracks, edits without a parent and groups that span problems.
pub fn check(run: &Run, remarks: &mut Remarks) {
    let mut misaligned = BTreeMap::<&str, usize>::new();
    let (mut orphans, mut problems, mut mixed) = (0, HashMap::<&str, &str>::default(), None::<&str>);
    for (index, chain) in run.chains().iter().enumerate() {
        for track in chain
            .tracks
            .iter()
            .filter(|track| !track.is_of_whole_chain && track.scores.len() != chain.step_count())
        {
            *misaligned.entry(&track.scorer).or_default() += 1;
        }
        if chain.edit.is_some() {
            orphans += usize::from(run.parent(index).is_none());
        } else if let Some(group) = chain.group.as_deref().filter(|_| !chain.problem.is_empty())
            && *problems.entry(group).or_insert(&chain.problem) != chain.problem
        {
            mixed = Some(mixed.map_or(group, |known| known.min(group)));
        }
    }
    for (scorer, chains) in misaligned {
        let said = format!(
            "{scorer} is {} in {}: scores and steps differ in number, so they are left out of every figure",
            Missing::Misaligned.reason(),
            counted(chains, "chain")
        );
        if chains * 2 > run.chains().len() {
            remarks.doubts.push(Topic::Misaligned(scorer.to_owned()).saying(
                said + "; --map steps=FIELD or --step-separator may find the steps that were scored",
            ));
        } else {
            remarks.notes.push(Topic::Misaligned(scorer.to_owned()).saying(said));
        }
    }
    if orphans > 0 {
        remarks.notes.push(
            Topic::AbsentParents.saying(format!(
                "no gain can be taken for {} whose parent is absent",
                counted(orphans, "edit")
            )),
        );
    }
    if let Some(group) = mixed {
        remarks.doubts.push(Topic::MixedGroup.saying(format!(
            "the group `{group}` spans different problems, which best-of-N and the intervals take for one; --map group=none groups by the problem's text"
        )));
    }
}

fn labelled(run: &Run, scorer: &str) -> impl Iterator<Item = (bool, f64)> {
    let steps = run.chains().iter().flat_map(move |chain| chain.judged_steps(scorer));
    steps.map(|(_, is_correct, score)| (is_correct, score))
}

/// Where there are no labels, a judge's verdicts can show which way the scores beside them run.
fn check_against_verdicts(run: &Run, remarks: &mut Remarks) {
    let Some(judge) = run.reading.field_of("prediction") else { return };
    for scorer in run.scorers() {
        let judged = run.chains().iter().flat_map(|chain| {
            (0..chain.step_count()).filter_map(|step| {
                Some((chain.score(judge, step).ok()? > 0.5, chain.score(scorer, step).ok()?))
            })
        });
        if z_score_of_wrong(judged) > Some(INVERTED_Z) {
            remarks.doubts.push(Topic::Interpretation.saying(format!("{scorer} looks inverted: it is highest where `{judge}` finds an error; --map scores=FIELD names other scores")));
        }
    }
}

/// How far the scores of wrong steps lie above those of correct ones, in standard errors.
fn z_score_of_wrong(steps: impl Iterator<Item = (bool, f64)>) -> Option<f64> {
    let mut sums = [[0.0; 3]; 2];
    for (is_correct, score) in steps {
        let sums = &mut sums[usize::from(is_correct)];
        *sums = [sums[0] + 1.0, sums[1] + score, sums[2] + score * score];
    }
    let [wrong, correct] = sums.map(|[count, sum, squares]| {
        (count, sum / count, (squares / count - (sum / count).powi(2)).max(1e-4))
    });
    (wrong.0 >= 2.0 && correct.0 >= 2.0 && wrong.1 - correct.1 > LEAST_INVERSION)
        .then(|| (wrong.1 - correct.1) / (wrong.2 / wrong.0 + correct.2 / correct.0).sqrt())
}

/// How far the lowest correct step is above the highest wrong one, if it is, and there are too many for chance.
fn clean_gap(run: &Run, scorer: &str) -> Option<f64> {
    let (mut highest_wrong, mut lowest_correct, mut counts) = (f64::MIN, f64::MAX, [0, 0]);
    for (is_correct, score) in labelled(run, scorer) {
        counts[usize::from(is_correct)] += 1;
        if is_correct {
            lowest_correct = lowest_correct.min(score)
        } else {
            highest_wrong = highest_wrong.max(score)
        }
        if lowest_correct <= highest_wrong {
            return None;
        }
    }
    let is_beyond_chance = counts[0] >= LEAST_WRONG_STEPS && counts[1] >= LEAST_CORRECT_STEPS;
    is_beyond_chance.then_some(lowest_correct - highest_wrong)
}

/// Of a run whose labels were read by their shape. A stress test's wrong steps may well score higher.
pub fn check_labels(run: &Run, remarks: &mut Remarks) {
    let Some((part, field)) =
        ["labels", "label", "wrong"].into_iter().find_map(|part| Some((part, run.reading.field_of(part)?)))
    else {
        return check_against_verdicts(run, remarks);
    };
    if run.archive.is_some() {
        return;
    }
    let has_list = run.reading.field_of("labels").is_some();
    let flag = if has_list {
        format!("if true marks a wrong step, --map wrong={field} reads it so")
    } else {
        "--map scores=FIELD names other scores, and --label-base says where steps count from".to_owned()
    };
    if let Some(scorer) =
        run.scorers().iter().find(|scorer| z_score_of_wrong(labelled(run, scorer)) > Some(INVERTED_Z))
    {
        remarks.doubts.push(Topic::Interpretation.saying(format!("the labels look inverted, or else {scorer} does: it scores wrong steps higher than correct ones; {flag}")));
        return;
    }
    for scorer in run.scorers() {
        let Some(gap) = clean_gap(run, scorer) else { continue };
        let said = format!(
            "a cut of {scorer} gives every one of the labels, so they may have been made from it; --map {part}=none reads no labels"
        );
        if gap < NARROW_GAP {
            remarks.doubts.push(Topic::Interpretation.saying(said))
        } else {
            remarks.notes.push(Topic::Interpretation.saying(said))
        }
    }
    let (mut rising, mut falling) = (0, 0);
    for chain in run.chains().iter() {
        let mut known = chain.labels.iter().flatten();
        match (known.next(), known.next_back()) {
            (Some(false), Some(true)) => rising += 1,
            (Some(true), Some(false)) => falling += 1,
            _ => {}
        }
    }
    let mostly_rise = rising >= LEAST_RISING_CHAINS && rising > RISING_PER_FALLING * falling;
    if has_list && mostly_rise {
        remarks.doubts.push(Topic::Interpretation.saying(format!(
            "the labels look inverted: chains begin with wrong steps and end with correct ones; {flag}"
        )));
    }
}
