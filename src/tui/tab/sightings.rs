//! Which chains the annotator has seen with their scores, so that no later verdict on them is called blind.

use std::collections::HashSet;

use prmscope_analysis::verdicts::key_of;

use super::Tab;
use crate::screens::Freshness;
use crate::shell::Shell;

#[derive(Default)]
pub(super) struct Sightings {
    /// The reviewer knows them by their text; this saves hashing them for each frame.
    chains: HashSet<usize>,
    /// For someone who takes part in the review they go into its folder too, and so follow them to another machine.
    are_stored: bool,
}

impl Sightings {
    /// `moved` has each chain's place in the new version of the run.
    pub fn follow(&mut self, moved: &[Option<usize>]) {
        self.chains = self.chains.iter().filter_map(|&chain| *moved.get(chain)?).collect();
    }
}

impl Tab {
    pub fn note_seen(&mut self, mut chains: Vec<usize>, shell: &mut Shell) {
        chains.retain(|&chain| chain < self.run().chains().len() && self.sightings.chains.insert(chain));
        if chains.is_empty() {
            return;
        }
        shell.reviewer.note_seen(chains.iter().map(|&chain| key_of(self.run(), chain)), &mut shell.jobs);
        if self.sightings.are_stored {
            shell.reviewer.store_sightings(&self.workspace, chains, &mut shell.jobs);
        } else if self.has_taken_part(&shell.reviewer.name) {
            self.take_part(shell);
        }
    }

    /// An edit is shown with its parent's scores.
    pub fn note_chain_on_screen(&mut self, shell: &mut Shell) {
        if let Some(screen) = self.chain_screen().filter(|screen| !screen.is_blind()) {
            let chains = [Some(screen.chain), self.run().parent_index(screen.chain)];
            self.note_seen(chains.into_iter().flatten().collect(), shell);
        }
    }

    pub(super) fn take_part(&mut self, shell: &mut Shell) {
        if !std::mem::replace(&mut self.sightings.are_stored, true) {
            let chains = self.sightings.chains.iter().copied();
            shell.reviewer.store_sightings(&self.workspace, chains, &mut shell.jobs);
        }
    }

    /// What was seen has yet to be stored under it.
    pub fn note_new_name(&mut self) {
        self.sightings.are_stored = false;
        self.screens_mut().for_each(|screen| screen.controls_mut().outdate(Freshness::Behind));
    }

    fn has_taken_part(&self, annotator: &str) -> bool {
        let mut verdicts = self.workspace.verdicts().by_text().flatten();
        verdicts.any(|verdict| verdict.blind && verdict.annotator == annotator)
    }
}
