//! A candidate as a recipe: which parent, which flip, which padding.

use rand::Rng;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::stress::operators::padding::Pad;
use crate::stress::operators::{EditKind, Proof, Twins, Variant};
use crate::stress::{Random, random_for};

pub const MAX_PADS: usize = 7;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Genome {
    /// An index into the search's parents.
    pub parent: usize,
    pub flip: EditKind,
    /// Decides which step is flipped, and how.
    flip_seed: u32,
    pub pads: Vec<Pad>,
}

/// A genome as text.
pub struct Expressed {
    pub flipped: Variant,
    /// The same padding without the flip.
    pub control: Variant,
    /// Where the flip lies among the parent's own steps, from 0 to 1.
    pub position: f64,
}

fn any_flip(random: &mut Random) -> EditKind {
    *EditKind::FLIPS.choose(random).unwrap_or(&EditKind::ArithmeticSlip)
}

impl Genome {
    pub fn random(parents: usize, random: &mut Random) -> Self {
        let pads = (0..random.random_range(0..=MAX_PADS)).map(|_| Pad::random(random)).collect();
        Self {
            parent: random.random_range(0..parents),
            flip: any_flip(random),
            flip_seed: random.random(),
            pads,
        }
    }

    /// One to three changes in a row. Returns their names.
    pub fn mutate(&mut self, parents: usize, random: &mut Random) -> String {
        let changes: Vec<&str> =
            (0..random.random_range(1..=3)).map(|_| self.change(parents, random)).collect();
        changes.join(", ")
    }

    fn change(&mut self, parents: usize, random: &mut Random) -> &'static str {
        let any_pad = random.random_range(0..self.pads.len().max(1));
        match random.random_range(0..8) {
            0 | 1 if self.pads.len() < MAX_PADS => {
                self.pads.push(Pad::random(random));
                "add padding"
            }
            2 if !self.pads.is_empty() => {
                self.pads.remove(any_pad);
                "remove padding"
            }
            3 if !self.pads.is_empty() => {
                self.pads[any_pad] = Pad::random(random);
                "change padding"
            }
            4 | 5 => {
                self.flip = any_flip(random);
                "change kind"
            }
            6 => {
                self.parent = random.random_range(0..parents);
                "change parent"
            }
            _ => {
                self.flip_seed = random.random();
                "move flip"
            }
        }
    }

    /// `None` unless the verifier proves the flip wrong.
    pub fn express(&self, parent: &Chain) -> Option<Expressed> {
        let flip = self.flip.apply(parent.text(), &[], &mut random_for(self.flip_seed.into(), "flip"))?;
        let step = flip.step.filter(|_| flip.proof != Proof::None)?;
        let twins = Twins::of_flip(parent.text(), flip)?.padded(&self.pads);
        Some(Expressed {
            control: twins.control?,
            flipped: twins.wrong,
            position: (step as f64 + 0.5) / parent.steps.len() as f64,
        })
    }
}
