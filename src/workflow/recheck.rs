//! Whether stored scores are still a model's. A name cannot tell: a plug-in or a server may have been retrained
//! under it, and a folder may only have been copied. So a few of the chains are scored again.

use anyhow::{Result, ensure};
use prmscope_analysis::stats;
use prmscope_core::chain::{ChainText, Missing, ModelIdentity, Run, Score};
use prmscope_core::control::Control;
use prmscope_core::scorer::{Pass, RECHECKED, Scorer};
use prmscope_core::text::numbers::counted;
use prmscope_model::head::Head;

/// A model that disagrees with itself may be so many times further from its stored scores than from its fresh ones.
const NOISE_FACTOR: f64 = 2.0;

#[derive(Debug, PartialEq, Eq)]
pub enum Recheck {
    Same,
    /// What made the scores. It reads on from "scored with".
    Other(String),
    /// None of the chains has both its text and a score.
    NothingToCompare,
}

/// Checks the track `name` of a run.
pub fn track(run: &Run, name: &str, scorer: &mut dyn Scorer, control: &Control) -> Result<Recheck> {
    let Some(recorded) = run.model_of(name) else { return Ok(Recheck::Other("an unknown model".to_owned())) };
    let stored = run.chains().iter().filter_map(|chain| Some((chain.text(), chain.step_scores(name).ok()?)));
    scores(&recorded, stored, scorer, control)
}

/// Checks scores that are stored under the identity `recorded`. Fails if the model now fails on all that it is asked.
pub fn scores<'a>(
    recorded: &ModelIdentity,
    stored: impl Iterator<Item = (ChainText<'a>, &'a [Score])>,
    scorer: &mut dyn Scorer,
    control: &Control,
) -> Result<Recheck> {
    if let Some(other) = known_to_differ(recorded, &scorer.info().identity) {
        return Ok(Recheck::Other(other));
    }
    let (texts, stored): (Vec<ChainText<'_>>, Vec<&[Score]>) = sample(stored).into_iter().unzip();
    if texts.is_empty() {
        return Ok(Recheck::NothingToCompare);
    }
    let tolerance = scorer.tolerance();
    let mut ask = || -> Result<Vec<Vec<Score>>> {
        control.items("checking stored scores", 0, 0);
        let passes = scorer.score_afresh(&texts, control)?;
        Ok(passes.iter().zip(&stored).map(|(pass, stored)| without_new_windows(pass, stored)).collect())
    };
    let fresh = ask()?;
    let agreements: Vec<bool> =
        stored.iter().zip(&fresh).filter_map(|(stored, fresh)| tolerance.agrees(stored, fresh)).collect();
    let (differing, compared) = (agreements.iter().filter(|agrees| !**agrees).count(), agreements.len());
    ensure!(compared > 0, "the model fails on chains that it scored before, so nothing was changed");
    if tolerance.allows(differing, compared) {
        return Ok(Recheck::Same);
    }
    // A plug-in does not say whether it samples, but a second pass shows it.
    let again = ask()?;
    if let (Some(change), Some(noise)) = (distance(&stored, &fresh), distance(&again, &fresh))
        && noise > 0.0
        && change <= NOISE_FACTOR * noise
    {
        return Ok(Recheck::Same);
    }
    let compared = counted(compared, "chain");
    Ok(Recheck::Other(format!("another model: this one gives other scores to {differing} of {compared}")))
}

/// A model is still the same one when a window lets it score steps that it could not before.
fn without_new_windows(pass: &Pass, stored: &[Score]) -> Vec<Score> {
    let is_new = |step| pass.is_windowed(step) && stored.get(step) == Some(&Err(Missing::PastContext));
    (0..pass.scores.len()).map(|step| if is_new(step) { stored[step] } else { pass.scores[step] }).collect()
}

/// What the two identities alone show to differ, as [`Recheck::Other`] words it.
fn known_to_differ(recorded: &ModelIdentity, live: &ModelIdentity) -> Option<String> {
    let differences = recorded.known_differences(live);
    if differences.is_empty() {
        return None;
    }
    let mut other = format!("another {}", differences.join(" and "));
    if recorded.head != live.head
        && let Some(preset) = recorded.head.as_deref().and_then(Head::preset_with)
    {
        other += &format!(", that of --model {}", preset.name);
    }
    Some(other)
}

/// Spread from the chain that scores lowest to the highest, since two models may well agree on the easy ones.
fn sample<'a>(
    stored: impl Iterator<Item = (ChainText<'a>, &'a [Score])>,
) -> Vec<(ChainText<'a>, &'a [Score])> {
    let mut ranked = Vec::new();
    for (text, scores) in stored.filter(|(text, scores)| text.steps.len() == scores.len()) {
        if let Some(lowest) = scores.iter().flatten().copied().reduce(f64::min) {
            ranked.push((lowest, text, scores));
        }
    }
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    ranked.dedup_by_key(|(_, text, _)| *text);
    let size = RECHECKED.min(ranked.len());
    let place = |number: usize| number * (ranked.len() - 1) / (size - 1).max(1);
    (0..size).map(|number| ranked[place(number)]).map(|(_, text, scores)| (text, scores)).collect()
}

/// The mean difference on the steps that both passes scored.
fn distance(one: &[impl AsRef<[Score]>], other: &[Vec<Score>]) -> Option<f64> {
    let steps = one.iter().zip(other).flat_map(|(one, other)| one.as_ref().iter().zip(other));
    stats::mean(steps.filter_map(|(one, other)| Some((one.ok()? - other.ok()?).abs())))
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use rand::Rng;

    use super::*;
    use prmscope_core::chain::examples::scored;
    use prmscope_core::chain::{Missing, ModelOrigin};
    use prmscope_core::random::random_for;
    use prmscope_core::scorer::examples::RuleScorer;

    /// One chain of 100 is rejected.
    fn check(mut scorer: RuleScorer) -> Result<Recheck> {
        let chain = |number: usize| {
            scored(&number.to_string(), "+++", &[if number == 61 { 0.1 } else { 0.9 }, 0.9, 0.9])
        };
        let mut run = Run::new("run", (0..100).map(chain).collect());
        run.record_scorer("prm", &ModelIdentity::example("rule"));
        track(&run, "prm", &mut scorer, &Control::unwatched())
    }

    fn as_stored(text: ChainText<'_>, step: usize) -> f64 {
        if text.problem == "problem 61" && step == 0 { 0.1 } else { 0.9 }
    }

    #[test]
    fn a_copied_folder_passes_and_a_model_that_now_accepts_everything_does_not() {
        let mut copy = RuleScorer::new(|text, step| Ok(Ok(as_stored(text, step))));
        copy.info.identity.origin = ModelOrigin::folder("copy");
        copy.info.identity.weights = Some("later".to_owned());
        assert_eq!(check(copy).unwrap(), Recheck::Same);
        let other = "another model: this one gives other scores to 1 of 5 chains".to_owned();
        assert_eq!(check(RuleScorer::new(|_, _| Ok(Ok(0.9)))).unwrap(), Recheck::Other(other));
    }

    #[test]
    fn a_model_that_samples_is_allowed_its_own_noise_and_no_more() {
        for (shift, is_same) in [(0.0, true), (-0.5, false)] {
            let random = Mutex::new(random_for(0, "noise"));
            let noisy = RuleScorer::new(move |text, step| {
                Ok(Ok(as_stored(text, step) + shift + random.lock().unwrap().random_range(-0.1..0.1)))
            });
            assert_eq!(check(noisy).unwrap() == Recheck::Same, is_same);
        }
    }

    #[test]
    fn a_model_that_fails_confirms_nothing() {
        assert!(check(RuleScorer::new(|_, _| Ok(Err(Missing::Failed)))).is_err());
    }
}
