//! The scale that the bulk of a scorer's values shows.

use prmscope_core::chain::Chain;
use prmscope_core::text::numbers::count;

use super::Scale;
use super::tally::Tally;
use crate::guess::names::names_an_error;

/// What a model's word on a whole answer is, where it is against it. `failed` and `error` may be about a request.
const REJECTIONS: [&str; 8] = ["negative", "neg", "incorrect", "wrong", "bad", "reject", "rejected", "no"];

pub enum Certainty {
    Plain,
    Noted(String),
    /// The scores are as written, but the usual cut does not suit them.
    Doubted(String),
    /// The file cannot tell it from these others.
    Open {
        why: String,
        others: Vec<Scale>,
    },
}

pub fn left_as_it_is(scorer: &str, tally: &Tally) -> String {
    let range = if tally.stand_ins == 0 { format!(", {},", tally.range()) } else { ",".to_owned() };
    format!(
        "{scorer} has scores outside 0 to 1{range} which were left as they are; --logits makes probabilities of logits, or else set --cut on that scale"
    )
}

pub fn infer(scorer: &str, tally: &Tally, chains: &[Chain]) -> (Scale, Certainty) {
    let read_as = |scale: Scale, flags: &str| {
        let note = format!(
            "{scorer} runs {}, so its scores were read as {}; {flags}",
            tally.range(),
            scale.meaning()
        );
        (scale, Certainty::Noted(note))
    };
    let logits = || read_as(Scale::Logit, "--logits confirms that, and --raw-scores reads them as they are");
    let (outside, inside) = (tally.outside(), tally.count - tally.outside());

    if outside > 0 && scorer.to_lowercase().contains("logit") {
        return logits();
    }
    if outside > 0 && outside == tally.minus_ones {
        return with_minus_ones(scorer, tally, chains);
    }
    if tally.is_mostly_probabilities() {
        return probabilities(scorer, tally);
    }
    // Logits that seldom pass 0 thin out towards it, where log-probabilities crowd.
    let ends_at_zero = tally.positives <= 1 || tally.near_zero > 2 * tally.positives;
    if tally.is_few(tally.positives) && ends_at_zero {
        return read_as(Scale::LogProbability, "--logits reads them as logits, and --raw-scores as they are");
    }
    if inside >= 2 * outside && tally.fractions > outside {
        let why = format!(
            "{scorer} is within 0 to 1 but for {} of its {} scores, which may be bad values or show another scale",
            count(outside),
            count(tally.count)
        );
        return (Scale::Probability, Certainty::Open { why, others: vec![Scale::Logit, Scale::Raw] });
    }
    let has_no_negative_side = tally.negatives <= tally.minus_ones.max(1) && tally.is_few(tally.negatives);
    if has_no_negative_side {
        return (Scale::Raw, Certainty::Doubted(left_as_it_is(scorer, tally)));
    }
    if tally.least >= -1.0 && tally.greatest <= 1.0 {
        return signed(scorer);
    }
    logits()
}

fn probabilities(scorer: &str, tally: &Tally) -> (Scale, Certainty) {
    if tally.fractions == 0 || !names_an_error(scorer) {
        return (Scale::Probability, Certainty::Plain);
    }
    let note = format!(
        "by its name {scorer} is the chance of an error, so each score is 1 minus that; --raw-scores reads them as they are"
    );
    (Scale::ErrorProbability, Certainty::Noted(note))
}

/// Rewards from -1 to 1 keep their order and their sign as logits, but are none.
fn signed(scorer: &str) -> (Scale, Certainty) {
    let why = format!(
        "{scorer} stays within -1 to 1; as logits its scores are accepted from 0, and as they are from the cut"
    );
    (Scale::Logit, Certainty::Open { why, others: vec![Scale::Raw] })
}

/// -1 beside probabilities is either the lowest reward, or what a script wrote where it had no score.
fn with_minus_ones(scorer: &str, tally: &Tally, chains: &[Chain]) -> (Scale, Certainty) {
    let lowest = |since: &str| {
        let note = format!(
            "-1 in {scorer} was kept as its lowest score, since {since}; --scale probability reads it as none"
        );
        (Scale::Raw, Certainty::Noted(note))
    };
    if let Some(field) = field_that_rejects(scorer, chains) {
        return lowest(&format!("it comes exactly where `{field}` is against the chain"));
    }
    if tally.is_few(tally.minus_ones) {
        return probabilities(scorer, tally);
    }
    if tally.fractions == 0 {
        return if tally.zeros == 0 { lowest("its only other score is 1") } else { signed(scorer) };
    }
    let MinusOnes { on_correct, on_wrong, fill_their_chains } = MinusOnes::of(scorer, chains);
    if fill_their_chains || on_correct > on_wrong {
        return probabilities(scorer, tally);
    }
    if on_correct == 0 && on_wrong > 1 {
        return lowest("it falls only on what is wrong");
    }
    let why = format!(
        "{scorer} is -1 in {} of its {} scores, which may be the lowest score or stand for none",
        count(tally.minus_ones),
        count(tally.count)
    );
    (Scale::Probability, Certainty::Open { why, others: vec![Scale::Raw] })
}

fn has_minus_one(chain: &Chain, scorer: &str) -> Option<bool> {
    Some(chain.track(scorer)?.scores.contains(&Ok(-1.0)))
}

fn field_that_rejects<'c>(scorer: &str, chains: &'c [Chain]) -> Option<&'c str> {
    let rejects = |chain: &Chain, field: &str| {
        let word = chain.fields.get(field).and_then(|value| value.as_str()).unwrap_or_default();
        REJECTIONS.iter().any(|rejection| word.trim().eq_ignore_ascii_case(rejection))
    };
    let example = chains.iter().find(|chain| has_minus_one(chain, scorer) == Some(true))?;
    let coincides = |field: &&str| {
        rejects(example, field)
            && chains
                .iter()
                .all(|chain| has_minus_one(chain, scorer).is_none_or(|has| has == rejects(chain, field)))
    };
    example.fields.iter().map(|(field, _)| field).find(coincides)
}

/// Where they fall: on steps by their labels, or on whole chains by their outcomes.
struct MinusOnes {
    on_correct: usize,
    on_wrong: usize,
    /// As they do where a request for a chain's step scores failed.
    fill_their_chains: bool,
}

impl MinusOnes {
    fn of(scorer: &str, chains: &[Chain]) -> Self {
        let (mut on_correct, mut on_wrong, mut has_long_chain, mut has_mixed_chain) = (0, 0, false, false);
        for chain in chains {
            let Some(track) = chain.track(scorer).filter(|track| track.scores.contains(&Ok(-1.0))) else {
                continue;
            };
            has_long_chain |= track.scores.len() > 1;
            for (step, score) in track.scores.iter().enumerate() {
                let truth = if track.is_of_whole_chain { chain.correct } else { chain.label(step) };
                match (*score == Ok(-1.0), truth) {
                    (true, Some(true)) => on_correct += 1,
                    (true, Some(false)) => on_wrong += 1,
                    (true, None) => {}
                    (false, _) => has_mixed_chain = true,
                }
            }
        }
        Self { on_correct, on_wrong, fill_their_chains: has_long_chain && !has_mixed_chain }
    }
}
