//! What each scorer's numbers mean, and making probabilities of them.
//!
//! The bulk of a scorer's values in one file decides, so that neither one value nor the other files of a folder can.
//! A value that does not fit the scale is a failed score.

mod broken;
mod inference;
mod tally;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result};
use prmscope_core::chain::{Chain, FieldChoice, Missing, Run, Score};
use prmscope_core::text::numbers::{compact, counted};
use prmscope_core::text::scorer_named;

use crate::remarks::Topic;
use crate::{Input, ReadOptions, Remarks};
use inference::Certainty;
use tally::{ROUNDING, Tally};

/// Fewer logits than this may all lie within 0 to 1 by chance.
const ENOUGH_TO_SHOW_PROBABILITIES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    Probability,
    Logit,
    LogProbability,
    /// The probability that the step is wrong.
    ErrorProbability,
    Raw,
}

impl Scale {
    const ALL: [Self; 5] =
        [Self::Probability, Self::Logit, Self::LogProbability, Self::ErrorProbability, Self::Raw];

    /// As `--scale` takes it.
    fn name(self) -> &'static str {
        match self {
            Self::Probability => "probability",
            Self::Logit => "logit",
            Self::LogProbability => "log-probability",
            Self::ErrorProbability => "error-probability",
            Self::Raw => "raw",
        }
    }

    fn meaning(self) -> &'static str {
        match self {
            Self::Probability => "probabilities",
            Self::Logit => "logits, of which 0 becomes 0.5",
            Self::LogProbability => "log-probabilities",
            Self::ErrorProbability => "chances of an error, so each score is 1 minus that",
            Self::Raw => "as written",
        }
    }

    /// `None` if the value is not on this scale.
    fn score(self, value: f64) -> Option<f64> {
        let probability = (-ROUNDING..=1.0 + ROUNDING).contains(&value).then(|| value.clamp(0.0, 1.0));
        match self {
            Self::Probability => probability,
            Self::Logit => Some(1.0 / (1.0 + (-value).exp())),
            Self::LogProbability => (value <= ROUNDING).then(|| value.min(0.0).exp()),
            Self::ErrorProbability => probability.map(|error| 1.0 - error),
            Self::Raw => Some(value),
        }
    }

    /// The flags that state it for the scorer. The shorter ones are about all the scorers of a file.
    fn as_choice(self, scorer: &str, is_only_scorer: bool) -> FieldChoice {
        match self {
            Self::Logit if is_only_scorer => FieldChoice { logits: true, ..FieldChoice::default() },
            Self::Raw if is_only_scorer => FieldChoice { raw_scores: true, ..FieldChoice::default() },
            scale => {
                let stated = StatedScale { scorer: Some(scorer.to_owned()), scale };
                FieldChoice { scales: vec![stated.to_string()], ..FieldChoice::default() }
            }
        }
    }
}

pub(crate) fn means_probabilities(meaning: &str) -> bool {
    [Scale::Probability, Scale::ErrorProbability].map(Scale::meaning).contains(&meaning)
}

/// `logit` for every scorer, or `prm=logit` for one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatedScale {
    scorer: Option<String>,
    scale: Scale,
}

impl FromStr for StatedScale {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (scorer, name) =
            text.rsplit_once('=').map_or((None, text), |(scorer, name)| (Some(scorer), name));
        let scale = Scale::ALL.into_iter().find(|scale| scale.name() == name);
        let known = || format!("`{name}` is no scale; there are {}", Scale::ALL.map(Scale::name).join(", "));
        Ok(Self { scorer: scorer.map(str::to_owned), scale: scale.with_context(known)? })
    }
}

impl fmt::Display for StatedScale {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(scorer) = &self.scorer {
            write!(formatter, "{scorer}=")?;
        }
        formatter.write_str(self.scale.name())
    }
}

/// What is known of a file's scores before they are looked at.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    /// It is our own file, or a benchmark whose own cut applies to the scores as it logged them.
    pub is_settled: bool,
    /// They are a trainer's rewards. Taken for logits, the growth of a summed reward would be flattened away.
    pub is_training: bool,
}

/// A scale that the values of one file showed.
#[derive(Clone)]
pub(crate) struct Inferred {
    scorer: Arc<str>,
    scale: Scale,
}

/// Puts the scores of one file on their scales, and says what it did and what looks broken.
pub(crate) fn settle(chains: &mut [Chain], source: Source, options: &ReadOptions, remarks: &mut Remarks) {
    let cut = options.cut.unwrap_or(0.5);
    let tallies = tally::by_scorer(chains, cut);
    let all_fit = tallies.iter().all(|(_, tally)| tally.is_mostly_probabilities());
    let names: Vec<Arc<str>> = tallies.iter().map(|(scorer, _)| Arc::clone(scorer)).collect();
    for stated in &options.scales {
        if let Some(name) = &stated.scorer
            && scorer_named(name, &names).is_none()
        {
            remarks
                .notes
                .push(Topic::Interpretation.saying(format!("--scale {stated} names no scorer of this file")));
        }
    }
    let mut with_scales = Vec::new();
    let mut is_changed = false;
    for (scorer, tally) in &tallies {
        let (scale, may_fail) = match stated_scale(scorer, &names, tally, all_fit, options) {
            Some(scale) => (scale, scale != Scale::Raw),
            None if !source.is_settled && !source.is_training => {
                (inferred_scale(scorer, tally, chains, tallies.len() == 1, remarks), true)
            }
            None if tally.outside() + tally.stand_ins == 0 => (Scale::Probability, false),
            None => {
                remarks
                    .notes
                    .push(Topic::Scale(scorer.to_string()).saying(inference::left_as_it_is(scorer, tally)));
                (Scale::Raw, !source.is_settled && tally.is_few(tally.stand_ins))
            }
        };
        remarks.meanings.push((format!("scale of {scorer}"), scale.meaning().to_owned()));
        let stays = scale == Scale::Raw || scale == Scale::Probability && tally.outside() == 0;
        let has_failures = tally.stand_ins > 0 || tally.has_failed_requests();
        if may_fail && (has_failures || !stays) {
            convert(chains, scorer, scale, tally, remarks);
            is_changed = true;
        }
        with_scales.push((scale, tally.is_mostly_probabilities()));
    }
    let tallies = if is_changed { tally::by_scorer(chains, cut) } else { tallies };
    for ((scorer, tally), (scale, were_probabilities)) in tallies.iter().zip(with_scales) {
        let found =
            broken::Scores { scorer, tally, scale, were_probabilities, source, cut }.symptom(chains.iter());
        remarks.doubts.extend(found.map(|symptom| Topic::BrokenScores(scorer.to_string()).saying(symptom)));
    }
}

/// How the scores that a model has just given look broken, if they do.
pub fn broken_scores(run: &Run, scorer: &str, cut: f64) -> Option<String> {
    let tally = tally::of_tracks(run.chains().iter().filter_map(|chain| chain.track(scorer)), cut);
    let source = Source { is_settled: true, is_training: false };
    broken::Scores { scorer, tally: &tally, scale: Scale::Raw, were_probabilities: true, source, cut }
        .symptom(run.chains().iter())
}

fn stated_scale(
    scorer: &str,
    names: &[Arc<str>],
    tally: &Tally,
    all_fit: bool,
    options: &ReadOptions,
) -> Option<Scale> {
    let is_its_name = |given: &str| scorer_named(given, names).is_some_and(|found| **found == *scorer);
    let own = options.scales.iter().rfind(|stated| stated.scorer.as_deref().is_some_and(is_its_name));
    match own.or(options.scales.iter().rfind(|stated| stated.scorer.is_none())) {
        Some(stated) => Some(stated.scale),
        // Beside a scorer of logits, `--logits` is not about one of probabilities.
        None if options.logits && (all_fit || !tally.is_mostly_probabilities()) => Some(Scale::Logit),
        None => options.raw_scores.then_some(Scale::Raw),
    }
}

fn inferred_scale(
    scorer: &Arc<str>,
    tally: &Tally,
    chains: &[Chain],
    is_only_scorer: bool,
    remarks: &mut Remarks,
) -> Scale {
    let (scale, certainty) = inference::infer(scorer, tally, chains);
    let topic = Topic::Scale(scorer.to_string());
    match certainty {
        Certainty::Plain => {}
        Certainty::Noted(note) => remarks.notes.push(topic.saying(note)),
        Certainty::Doubted(doubt) => remarks.doubts.push(topic.saying(doubt)),
        Certainty::Open { why, others } => {
            let offers =
                [scale].into_iter().chain(others).map(|scale| scale.as_choice(scorer, is_only_scorer));
            remarks.doubts.push(topic.saying(why).offering(offers.collect()));
        }
    }
    if scale != Scale::Probability || tally.count < ENOUGH_TO_SHOW_PROBABILITIES {
        remarks.scales.push(Inferred { scorer: Arc::clone(scorer), scale });
    }
    scale
}

fn convert(chains: &mut [Chain], scorer: &str, scale: Scale, tally: &Tally, remarks: &mut Remarks) {
    let drops_zeros = tally.has_failed_requests();
    let (mut bad_values, mut example, mut failed_chains) = (0, None, 0);
    for chain in chains {
        let Some(track) = chain.tracks.iter_mut().find(|track| *track.scorer == *scorer) else { continue };
        if drops_zeros && tally::is_all_zeros(track) {
            track.scores.fill(Err(Missing::Failed));
            failed_chains += 1;
            continue;
        }
        for score in &mut track.scores {
            let Ok(value) = *score else { continue };
            let converted: Score =
                scale.score(value).filter(|_| !tally.is_stand_in(value)).ok_or(Missing::Failed);
            if converted.is_err() {
                bad_values += 1;
                example.get_or_insert_with(|| format!("{} in chain {}", compact(value), chain.id));
            }
            *score = converted;
        }
    }
    if let Some(example) = example {
        remarks.notes.push(Topic::BadScores(scorer.to_owned()).saying(format!(
            "{scorer} has {}, left unscored, as with {example}; --raw-scores keeps every value",
            counted(bad_values, "bad value")
        )));
    }
    if failed_chains > 0 {
        remarks.notes.push(Topic::FailedRequests(scorer.to_owned()).saying(format!(
            "{scorer} has {} left unscored for being exactly 0 at every step, as after a failed request; --raw-scores keeps the zeros",
            counted(failed_chains, "chain")
        )));
    }
}

/// Shards of one scorer's logits may each be too small to show that. Their scores must not be pooled on two scales.
pub(crate) fn compare_shards<'a>(shards: impl Iterator<Item = &'a mut Input>) {
    let mut first_seen: Vec<(Arc<str>, Scale, String)> = Vec::new();
    for shard in shards {
        for Inferred { scorer, scale } in std::mem::take(&mut shard.remarks.scales) {
            let Some((_, known, file)) = first_seen.iter().find(|(known, ..)| *known == scorer) else {
                first_seen.push((scorer, scale, shard.run.name.clone()));
                continue;
            };
            let is_left = |scale: Scale| matches!(scale, Scale::Probability | Scale::Raw);
            if *known == scale || is_left(*known) && is_left(scale) {
                continue;
            }
            let why =
                format!("{scorer} looks like {} here, but like {} in {file}", scale.name(), known.name());
            let offers = [Scale::Logit, Scale::Raw].map(|scale| scale.as_choice(&scorer, false)).into();
            shard.ask(why, offers);
            return;
        }
    }
}

#[cfg(test)]
mod tests;
