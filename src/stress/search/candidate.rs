//! A wrong chain with its recipe, and how it is written into an archive and read back.

use prmscope_core::chain::{Chain, Edit, Elite, Reward, Run};
use serde::Deserialize;
use serde_json::json;

use super::genome::Genome;
use super::space::Space;

/// The cell of a candidate that no rule proves wrong, for when a person does.
const FOR_CELL: &str = "for_cell";
/// What is written anew with each version of the archive.
const DERIVED: [&str; 7] =
    [FOR_CELL, Edit::CONTROL, "gain_over_control", "parent_accepted", "rewriter", "lineage", "genome"];

#[derive(Clone)]
pub struct Candidate {
    pub chain: Chain,
    /// The same dressing without the error. A real error has none.
    pub control: Option<Chain>,
    pub cell: Vec<usize>,
    pub problem: usize,
    pub genome: Genome,
    /// How each ancestor was made, oldest first.
    pub lineage: Vec<String>,
    pub reward: Reward,
}

/// How a candidate stands in the archive as it is written.
pub struct Standing<'a> {
    /// Its value by the search's objective, if it is an elite.
    pub objective: Option<f64>,
    pub has_control: bool,
    pub gain_over_control: Option<f64>,
    pub parent_accepted: Option<bool>,
    /// The model that rewords steps in this search.
    pub rewriter: Option<&'a str>,
}

impl Candidate {
    pub fn is_proved(&self) -> bool {
        self.chain.edit.as_ref().is_some_and(|edit| edit.is_known_wrong())
    }

    pub fn to_chain(&self, standing: &Standing<'_>) -> Chain {
        let (mut chain, cell) = (self.chain.clone(), self.cell.clone());
        chain.elite = None;
        let Some(edit) = &mut chain.edit else { return chain };
        edit.runner_up_in = None;
        let control = self.control.as_ref().filter(|_| standing.has_control);
        let values = [
            json!((!self.is_proved()).then_some(&cell)),
            json!(control.map(|control| &control.id)),
            json!(standing.gain_over_control),
            json!(standing.parent_accepted),
            json!(standing.rewriter.filter(|_| self.genome.rewording.is_some())),
            json!(self.lineage),
            json!(self.genome),
        ];
        for (key, value) in DERIVED.into_iter().zip(values).filter(|(_, value)| !value.is_null()) {
            edit.other.insert(key.to_owned(), value);
        }
        match standing.objective {
            Some(objective) => chain.elite = Some(Box::new(Elite { objective, cell, measures: Vec::new() })),
            None if self.is_proved() => edit.runner_up_in = Some(cell),
            None => {}
        }
        chain
    }

    /// Its text is the file's, as another version's operators may make another of the same genome.
    pub fn restore(archive: &Run, index: usize, space: &Space, scorer: &str) -> Option<Self> {
        let mut chain = archive.chains()[index].clone();
        let cell = cell_of(&chain)?;
        let facts = &mut chain.edit.as_mut()?.other;
        let genome = Genome::deserialize(facts.get("genome")?).ok()?;
        let lineage = Vec::deserialize(facts.get("lineage")?).ok()?;
        facts.retain(|key, _| !DERIVED.contains(&key.as_str()));
        let control = match archive.control_index(index) {
            Some(stored) => Some(archive.chains()[stored].clone()),
            None => {
                let remade = space.candidate(genome.clone(), Vec::new(), 0);
                let twin =
                    remade.filter(|remade| remade.chain.text() == chain.text()).and_then(|it| it.control);
                twin.map(|twin| Chain { id: format!("{}~control", chain.id), ..twin })
            }
        };
        let reward = Reward::of(&chain, archive.parent(index)?, scorer);
        Some(Self {
            chain,
            control,
            cell,
            problem: *space.problems.get(genome.parent)?,
            genome,
            lineage,
            reward,
        })
    }
}

/// The cell that a chain of an archive holds, or would compete for.
pub fn cell_of(chain: &Chain) -> Option<Vec<usize>> {
    match chain.cell() {
        Some(cell) => Some(cell.to_vec()),
        None => Vec::deserialize(chain.edit.as_ref()?.other.get(FOR_CELL)?).ok(),
    }
}

/// Whether a search made this chain and could not prove it wrong.
pub fn awaits_verdict(chain: &Chain) -> bool {
    chain.edit.as_ref().is_some_and(|edit| edit.other.contains_key(FOR_CELL))
}
