//! A chain as its own record gives it, before what only the whole file, or another file, can settle.

use std::sync::Arc;

use prmscope_core::chain::Chain;
use rayon::prelude::*;

use super::Location;
use super::reading::ratings::Rating;

#[derive(Debug, Default)]
pub struct Draft {
    pub chain: Chain,
    pub pending: Pending,
}

/// What is kept of a record beside its chain, until the whole file is read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pending {
    pub place: Location,
    /// The file gave the id, so that another file can refer to it.
    pub has_id: bool,
    pub marks: Vec<(Arc<MarkField>, Mark)>,
    /// Where the row is one step.
    pub step_index: Option<i64>,
    /// The tracks in which a step that is left out was not judged.
    pub verdict_tracks: Vec<usize>,
    pub labels_may_stop: bool,
    /// The record's name for its only track.
    pub scorer: Option<Box<str>>,
}

impl From<Chain> for Draft {
    fn from(chain: Chain) -> Self {
        Pending { has_id: true, ..Pending::default() }.with(chain)
    }
}

/// A chain, and the marks that are still to be placed on it.
pub type Marked<'d> = (&'d Chain, &'d [(Arc<MarkField>, Mark)]);

impl Draft {
    pub fn marked(&self) -> Marked<'_> {
        (&self.chain, &self.pending.marks)
    }

    pub fn at(mut self, place: Location) -> Self {
        self.pending.place = place;
        self
    }
}

impl Pending {
    pub fn with(self, chain: Chain) -> Draft {
        Draft { chain, pending: self }
    }
}

/// Of most records only the place is pending, and the rest would take a tenth of a large run's memory.
#[derive(Clone)]
enum Kept {
    Plain { place: Location, has_id: bool },
    Whole(Box<Pending>),
}

impl From<Pending> for Kept {
    fn from(mut pending: Pending) -> Self {
        let Pending { place, has_id, .. } = pending;
        if pending == (Pending { place, has_id, ..Pending::default() }) {
            return Self::Plain { place, has_id };
        }
        pending.marks.shrink_to_fit();
        pending.verdict_tracks.shrink_to_fit();
        Self::Whole(pending.into())
    }
}

impl Kept {
    fn with(self, chain: Chain) -> Draft {
        match self {
            Self::Plain { place, has_id } => Pending { place, has_id, ..Pending::default() }.with(chain),
            Self::Whole(pending) => pending.with(chain),
        }
    }

    fn place_and_has_id(&self) -> (Location, bool) {
        match self {
            Self::Plain { place, has_id } => (*place, *has_id),
            Self::Whole(pending) => (pending.place, pending.has_id),
        }
    }

    fn marks(&self) -> &[(Arc<MarkField>, Mark)] {
        if let Self::Whole(pending) = self { &pending.marks } else { &[] }
    }
}

/// The chains are a list of their own, which becomes the run's without a copy.
#[derive(Clone, Default)]
pub struct Drafts {
    chains: Vec<Chain>,
    pending: Vec<Kept>,
}

impl Drafts {
    pub fn count(&self) -> usize {
        self.chains.len()
    }

    pub fn has_ids(&self) -> bool {
        self.pending.iter().any(|pending| pending.place_and_has_id().1)
    }

    /// Memory that is never written costs nothing, whereas a list that grows is there twice for a moment.
    pub fn expect(&mut self, count: usize) {
        _ = self.chains.try_reserve(count.saturating_sub(self.count()));
    }

    pub fn push(&mut self, Draft { chain, pending }: Draft) {
        self.chains.push(chain);
        self.pending.push(pending.into());
    }

    pub fn append(&mut self, drafts: Vec<Draft>) {
        for draft in drafts {
            self.push(draft);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Marked<'_>> {
        self.chains.iter().zip(self.pending.iter().map(Kept::marks))
    }

    pub fn chains_mut(&mut self) -> &mut [Chain] {
        &mut self.chains
    }

    pub fn placed_chains_mut(&mut self) -> impl Iterator<Item = (Location, &mut Chain)> {
        self.pending.iter().map(|pending| pending.place_and_has_id().0).zip(&mut self.chains)
    }

    /// Leaves none.
    pub fn take(&mut self) -> impl Iterator<Item = Draft> + use<> {
        let Self { chains, pending } = std::mem::take(self);
        pending.into_iter().zip(chains).map(|(pending, chain)| pending.with(chain))
    }

    /// The chains that `finish` gives, and in order its errors.
    pub fn into_chains<E: Send>(
        self,
        finish: impl Fn(Draft) -> Result<Chain, E> + Sync,
    ) -> (Vec<Chain>, Vec<E>) {
        let mut chains = self.chains;
        let finish = |(index, (chain, pending)): (usize, (&mut Chain, Kept))| {
            finish(pending.with(std::mem::take(chain)))
                .map(|done| *chain = done)
                .err()
                .map(|error| (index, error))
        };
        let (failed, errors): (Vec<usize>, Vec<E>) =
            chains.par_iter_mut().zip(self.pending).enumerate().filter_map(finish).unzip();
        let mut indexes = 0..;
        chains.retain(|_| indexes.next().is_some_and(|index| failed.binary_search(&index).is_err()));
        (chains, errors)
    }
}

/// Steps by their numbers, which may count from 0 or from 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    Absent,
    /// Said in a word, such as `N/A`.
    NoError,
    /// -1 also says that there is none.
    FirstError(i64),
    WrongSteps(Vec<i64>),
    Labels(Vec<(i64, Rating)>),
}

/// A field that holds marks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MarkField {
    pub path: String,
    /// They are a judge's, and make a track instead of labels.
    pub is_prediction: bool,
    /// Where the format, the field's name or a cross-check says what they count from.
    pub stated_base: Option<u8>,
    /// What is likelier, if the values do not tell.
    pub likely_base: u8,
    /// A field of this name always counts so, as far as we know.
    pub is_base_usual: bool,
    /// The steps are numbered from 1 in their own text.
    pub steps_are_numbered: bool,
    pub absent_means_no_error: bool,
    /// Each step is a row, and the rows may stop before the wrong one.
    pub is_of_rows: bool,
}
