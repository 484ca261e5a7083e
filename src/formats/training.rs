//! Rollouts of reinforcement learning, which trainers write as one file for each step.

use std::path::{Component, Path};

use super::shape::words;
use crate::chain::{Chain, training_field};

/// The field that a file's number becomes.
pub const STEP_FIELD: &str = "step";

/// So many records at the start may lack their reward or their outcome.
const FIRST_FEW: usize = 64;

/// The fullest of the first few, which stands for them all.
pub fn typical<'a>(chains: impl Iterator<Item = &'a Chain>) -> Option<&'a Chain> {
    chains.take(FIRST_FEW).max_by_key(|chain| (chain.tracks.len(), chain.correct.is_some()))
}

fn own_field(chain: &Chain) -> Option<&str> {
    training_field(chain.fields.iter().map(|(name, _)| name))
}

fn has_one_reward(chain: &Chain) -> bool {
    chain.tracks.iter().any(|track| track.is_of_whole_chain)
}

/// The training step that a file's path within its folder gives, where its `typical` chain does not say.
pub fn step_of_file(path: &Path, typical: &Chain) -> Option<u64> {
    if own_field(typical).is_some() || typical.tracks.is_empty() {
        return None;
    }
    let name = |part: Component<'_>| part.as_os_str().to_string_lossy().into_owned();
    for part in path.components().rev() {
        for pair in words(&name(part)).windows(2) {
            if let ("step" | "iter" | "iteration", Ok(step)) = (pair[0].as_str(), pair[1].parse()) {
                return Some(step);
            }
        }
    }
    // A bare number may as well count shards, so the records must look like rollouts too.
    let file = name(path.components().next_back()?);
    let number = file.split('.').next()?.parse().ok();
    number.filter(|_| has_one_reward(typical) && typical.correct.is_some())
}

/// Whether these are rewards from several steps of training. Such a reward is on the trainer's scale, often a sum.
pub fn are_rewards<'a, I: Iterator<Item = &'a Chain>>(chains: impl Fn() -> I) -> bool {
    let Some(field) = typical(chains()).filter(|it| has_one_reward(it)).and_then(own_field) else {
        return false;
    };
    let mut steps = chains().filter_map(|chain| chain.training_step(field));
    steps.next().is_some_and(|first| steps.any(|step| step != first))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Track;

    #[test]
    fn a_path_gives_the_step_if_it_says_so_or_holds_rollouts() {
        let tracks = vec![Track::of_whole_chain("score", Ok(0.5))];
        let rollout = Chain { tracks, correct: Some(true), ..Chain::default() };
        let step = |path: &str, first: &Chain| step_of_file(Path::new(path), first);
        for path in ["40.jsonl", "0040.jsonl.gz", "rollouts_step_40.json", "global_step_40/0.jsonl"] {
            assert_eq!(step(path, &rollout), Some(40), "{path}");
        }
        assert_eq!([step("part-40.jsonl", &rollout), step("steps.jsonl", &rollout)], [None, None]);
        let without_outcome = Chain { correct: None, ..rollout.clone() };
        assert_eq!(
            [step("40.jsonl", &without_outcome), step("step40.jsonl", &without_outcome)],
            [None, Some(40)]
        );
        let mut with_own = rollout;
        with_own.fields.insert("global_step", 7.into());
        assert_eq!(step("40.jsonl", &with_own), None);
    }
}
