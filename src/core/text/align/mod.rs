//! Which step of an edit came from which step of its parent. Every screen, gain and export asks here.

mod likeness;
mod pairing;

use std::ops::RangeInclusive;

/// What became of a step, seen from the new text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Changed,
    Added,
    /// Its text may have changed too.
    Moved,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alignment {
    /// For each new step, the old step that it came from. No old step occurs twice.
    pub origins: Vec<Option<usize>>,
    pub fates: Vec<Fate>,
    /// For each new step, how many old steps were joined to the front of its origin.
    joined: Vec<usize>,
    /// Each old step that is gone, after the new step before which it stood. At the end, that is their number.
    removed: Vec<(usize, usize)>,
}

impl Alignment {
    pub fn of(old: &[String], new: &[String]) -> Self {
        let pairs = pairing::pair(old, new);
        let fate = |step: usize| match pairs.origins[step] {
            None => Fate::Added,
            Some(_) if pairs.is_moved[step] => Fate::Moved,
            Some(origin) if old[origin] == new[step] => Fate::Kept,
            Some(_) => Fate::Changed,
        };
        let mut removed = Vec::new();
        for (olds, news) in pairs.gaps() {
            removed.extend(olds.filter(|&gone| !pairs.is_taken[gone]).map(|gone| (news.start, gone)));
        }
        Self {
            fates: (0..new.len()).map(fate).collect(),
            origins: pairs.origins,
            joined: pairs.joined,
            removed,
        }
    }

    /// For results without text, whose steps correspond only if they are as many.
    pub fn by_position(old_steps: usize, new_steps: usize) -> Self {
        Self {
            origins: (0..new_steps).map(|step| (old_steps == new_steps).then_some(step)).collect(),
            fates: vec![Fate::Kept; new_steps],
            joined: vec![0; new_steps],
            removed: Vec::new(),
        }
    }

    /// The old steps that a new one was made of, which are usually its origin alone.
    pub fn parts(&self, step: usize) -> Option<RangeInclusive<usize>> {
        let origin = (*self.origins.get(step)?)?;
        Some(origin - self.joined[step]..=origin)
    }

    /// What a new step is to be compared with.
    pub fn earlier_text(&self, step: usize, old: &[String]) -> Option<String> {
        Some(old.get(self.parts(step)?)?.join(" "))
    }

    /// The new steps that were changed, added or moved.
    pub fn changed_steps(&self) -> impl Iterator<Item = usize> {
        (0..self.fates.len()).filter(|&step| self.fates[step] != Fate::Kept)
    }

    /// The old steps that are gone.
    #[cfg(test)]
    pub fn removed_steps(&self) -> impl Iterator<Item = usize> {
        self.removed.iter().map(|&(_, gone)| gone)
    }

    /// Those that stood just before this new step.
    pub fn removed_before(&self, step: usize) -> impl Iterator<Item = usize> {
        let first = self.removed.partition_point(|&(before, _)| before < step);
        self.removed[first..].iter().take_while(move |(before, _)| *before == step).map(|&(_, gone)| gone)
    }

    /// The new steps at which something happened, in order. A removal belongs to the step after it, or to the last.
    pub fn places_of_change(&self) -> Vec<usize> {
        let last = self.fates.len().saturating_sub(1);
        let removals = self.removed.iter().map(|&(before, _)| before.min(last));
        let mut places: Vec<usize> = self.changed_steps().chain(removals).collect();
        places.sort_unstable();
        places.dedup();
        places
    }
}

#[cfg(test)]
mod tests;
