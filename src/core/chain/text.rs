//! What a scorer reads of a chain, and the hashes that identify it.

use std::cmp::Ordering;
use std::ops::Range;

use sha2::{Digest, Sha256};

use super::trajectory::NO_TRAJECTORY;
use super::{Trajectory, calls};
use crate::text::diff;

/// Two are equal if a scorer gets the same of both.
#[derive(Clone, Copy, Debug)]
pub struct ChainText<'a> {
    pub problem: &'a str,
    pub steps: &'a [String],
    /// Its turns past the last of `steps` are no part of the text.
    pub trajectory: &'a Trajectory,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnedText {
    pub problem: String,
    pub steps: Vec<String>,
    pub trajectory: Trajectory,
}

impl OwnedText {
    pub fn text(&self) -> ChainText<'_> {
        ChainText { problem: &self.problem, steps: &self.steps, trajectory: &self.trajectory }
    }
}

/// Identifies a problem and some steps by their exact text.
pub type TextHash = [u8; 32];

/// Stands where the length of a text would, and no text is so long.
const DIGEST_FOLLOWS: u64 = u64::MAX;

pub(super) fn absorb(hasher: &mut Sha256, text: &str) {
    hasher.update((text.len() as u64).to_le_bytes());
    hasher.update(text);
}

impl<'a> ChainText<'a> {
    /// Of a chain that is no agent's.
    pub fn new(problem: &'a str, steps: &'a [String]) -> Self {
        Self { problem, steps, trajectory: &NO_TRAJECTORY }
    }

    /// The problem and the steps alone.
    pub fn bare(self) -> Self {
        Self::new(self.problem, self.steps)
    }

    pub fn prefix(self, steps: usize) -> Self {
        Self { steps: &self.steps[..steps.min(self.steps.len())], ..self }
    }

    /// All that comes before the first step, and these steps with their turns.
    pub fn excerpt(self, steps: Range<usize>) -> OwnedText {
        let origins: Vec<Option<usize>> = steps.clone().map(Some).collect();
        OwnedText {
            problem: self.problem.to_owned(),
            steps: self.steps[steps].to_vec(),
            trajectory: self.trajectory.rearranged(&origins),
        }
    }

    pub fn owned(self) -> OwnedText {
        self.excerpt(0..self.steps.len())
    }

    /// How many steps both begin with, after the same opening and with the same turns.
    pub fn shared_steps(self, other: Self) -> usize {
        let is_same = |&step: &usize| other.steps.len() > step && self.step_key(step) == other.step_key(step);
        let steps = if self.opening_key() == other.opening_key() { self.steps.len() } else { 0 };
        (0..steps).take_while(is_same).count()
    }

    /// For each step, a hash of everything that its score depends on.
    pub fn step_hashes(self) -> Vec<TextHash> {
        let mut hasher = Sha256::new();
        let mut add = |(text, digest): (&str, Option<&TextHash>)| {
            absorb(&mut hasher, text);
            if let Some(digest) = digest {
                hasher.update(DIGEST_FOLLOWS.to_le_bytes());
                hasher.update(digest);
            }
            hasher.clone().finalize().into()
        };
        add(self.opening_key());
        (0..self.steps.len()).map(|step| add(self.step_key(step))).collect()
    }

    /// The hash of the whole text, in hexadecimal.
    pub fn fingerprint(self) -> String {
        let hash = self.step_hashes().pop().unwrap_or_else(|| Sha256::digest(self.problem).into());
        hash[..16].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// The trajectory of an edit that has these steps, each of which came from the step that `origins` names.
    pub fn carried(self, steps: &[String], origins: &[Option<usize>]) -> Trajectory {
        let mut trajectory = self.trajectory.rearranged(origins);
        for (step, (text, origin)) in steps.iter().zip(origins).enumerate() {
            if let Some(before) = origin.and_then(|origin| self.steps.get(origin)) {
                trajectory.mark_stale(step, before, text);
            }
        }
        trajectory
    }

    /// [`Self::carried`], where only their text shows which step is which.
    pub fn trajectory_for(self, steps: &[String]) -> Trajectory {
        if self.trajectory.is_empty() {
            return Trajectory::default();
        }
        self.carried(steps, &diff::origins(self.steps, steps))
    }

    /// By the step's calls, or else by the names of its results.
    pub fn tools_called(self, step: usize) -> Vec<String> {
        let called = self.steps.get(step).map(|text| calls(text)).unwrap_or_default();
        if called.is_empty() {
            self.trajectory.turn(step).results().filter_map(|result| result.name.clone()).collect()
        } else {
            called.into_iter().map(|call| call.name).collect()
        }
    }

    /// The whole trajectory as a problem and steps, for a model that reads nothing else.
    pub fn flattened(self) -> OwnedText {
        let mut opening = Vec::new();
        if !self.trajectory.system().is_empty() {
            opening.push(format!("[system]\n{}", self.trajectory.system()));
        }
        if !self.trajectory.tools().is_empty() {
            let tools: Vec<String> = self.trajectory.tools().iter().map(ToString::to_string).collect();
            opening.push(format!("[tools]\n{}", tools.join("\n")));
        }
        let heading = if opening.is_empty() { "" } else { "[user]\n" };
        opening.push(format!("{heading}{}", self.problem));
        let steps = (0..self.steps.len()).map(|step| self.flattened_step(step).0).collect();
        OwnedText { problem: opening.join("\n\n"), steps, trajectory: Trajectory::default() }
    }

    /// A step between its speaker and its observations, and the bytes of that which are the step's own.
    pub fn flattened_step(self, step: usize) -> (String, Range<usize>) {
        let turn = self.trajectory.turn(step);
        let mut text = turn.speaker.as_ref().map(|speaker| format!("[{speaker}]\n")).unwrap_or_default();
        let own = text.len()..text.len() + self.steps[step].len();
        text += &self.steps[step];
        for observation in &turn.observations {
            text.extend(["\n[", &observation.source(), "]\n", &observation.text]);
        }
        (text, own)
    }

    fn opening_key(self) -> (&'a str, Option<&'a TextHash>) {
        (self.problem, self.trajectory.opening_digest())
    }

    fn step_key(self, step: usize) -> (&'a str, Option<&'a TextHash>) {
        (&self.steps[step], self.trajectory.turn_digest(step))
    }
}

/// In the order of reading, so that texts with a common start are neighbours.
impl Ord for ChainText<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let steps = |text: Self| (0..text.steps.len()).map(move |step| text.step_key(step));
        self.opening_key().cmp(&other.opening_key()).then_with(|| steps(*self).cmp(steps(*other)))
    }
}

impl PartialOrd for ChainText<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ChainText<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.steps.len() == other.steps.len() && self.cmp(other).is_eq()
    }
}

impl Eq for ChainText<'_> {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::examples::searching;

    #[test]
    fn a_step_hash_covers_its_prefix_and_the_step_boundaries() {
        let hashes = |steps: [&str; 2]| ChainText::new("p", &steps.map(String::from)).step_hashes();
        assert_eq!(hashes(["a", "b"])[0], hashes(["a", "c"])[0]);
        assert_ne!(hashes(["a", "b"])[1], hashes(["c", "b"])[1]);
        assert_ne!(hashes(["ab", ""])[1], hashes(["a", "b"])[1]);
    }

    #[test]
    fn an_ordinary_chain_has_the_fingerprint_that_stored_work_knows() {
        assert_eq!(
            ChainText::new("p", &["a".to_owned(), "b".to_owned()]).fingerprint(),
            "79a00ddebe4d6ecf4a1bac8db1c47a3c"
        );
    }

    #[test]
    fn a_step_depends_on_the_opening_and_its_own_observations_and_on_nothing_later() {
        let chain = searching();
        let same_hashes = |change: fn(&mut Trajectory)| {
            let mut other = chain.clone();
            change(&mut other.trajectory);
            let pairs = chain.text().step_hashes().into_iter().zip(other.text().step_hashes());
            let same = pairs.filter(|(one, other)| one == other).count();
            assert_eq!(chain.text().shared_steps(other.text()), same);
            assert_eq!(chain.text().prefix(same.max(1)) == other.text().prefix(same.max(1)), same > 0);
            same
        };
        assert_eq!(same_hashes(|it| it.set_opening("Be brief.".to_owned(), Vec::new())), 0);
        assert_eq!(same_hashes(|it| it.change_turn(0, |turn| turn.observations[0].text.push('!'))), 0);
        assert_eq!(same_hashes(|it| it.change_turn(1, |turn| turn.observations.clear())), 1);
        assert_eq!(same_hashes(|it| it.change_turn(2, |turn| turn.speaker = Some("Clerk".to_owned()))), 2);
        assert_eq!(same_hashes(|it| it.change_turn(0, |turn| turn.observations[0].is_stale = true)), 3);
    }

    #[test]
    fn a_model_of_plain_text_gets_everything_in_order() {
        let flat = searching().text().flattened();
        assert_eq!(
            flat.problem,
            "[system]\nAnswer with the help of search.\n\n[tools]\n{\"name\":\"search\"}\n\n[user]\nWhere is mill 4?"
        );
        assert_eq!(
            flat.steps[0],
            "search({\"query\": \"mill 4\"})\n[tool search]\nMill 4 stands in Eastwick."
        );
        assert_eq!(flat.steps[1..], ["It is in Eastwick.\n[user]\nAre you sure?", "Yes."]);
    }

    #[test]
    fn an_edit_keeps_each_observation_with_its_step() {
        let chain = searching();
        let mut steps = chain.steps.clone();
        steps[0] = steps[0].replace('4', "5");
        steps.insert(0, "One moment.".to_owned());
        let edited = chain.text().trajectory_for(&steps);
        assert!(edited.turn(0).is_empty() && edited.turn(1).observations[0].is_stale);
        assert_eq!(edited.turn(2), chain.trajectory.turn(1));
    }
}
