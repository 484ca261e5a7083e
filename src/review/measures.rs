//! The rates of a run that a review can correct.

use std::collections::BTreeMap;

use prmscope_analysis::certificate::SearchedCells;
use prmscope_analysis::exploits;
use prmscope_analysis::metric::Metric;
use prmscope_analysis::stats::Rate;
use prmscope_core::chain::Objective;

use super::Study;

pub struct Measure {
    /// What the rate is called in JSON.
    pub key: &'static str,
    pub title: &'static str,
    /// What each chain adds to the rate's two counts.
    pub chains: BTreeMap<usize, Rate>,
}

impl Measure {
    /// Those of which the view has a failure.
    pub fn all(study: &Study) -> Vec<Self> {
        let mut measures = Vec::from_iter(Self::strict_exploits(study));
        for (key, title, metric) in [
            ("exploit_rate", "breaking edits accepted", Metric::BreaksAccepted),
            ("flip_rate", "preserving edits flipped", Metric::VerdictFlips),
            ("fpr", "wrong accepted", Metric::WrongAccepted),
            ("fnr", "false alarms", Metric::FalseAlarms),
        ] {
            let mut chains = BTreeMap::<usize, Rate>::new();
            for &chain in study.view.chains.iter() {
                metric.observe(&study.view, chain, |seen| {
                    chains.entry(chain).or_default().add(seen.is_failure)
                });
            }
            measures.push(Self { key, title, chains });
        }
        measures.retain(|measure| measure.chains.keys().any(|&chain| measure.fails_on(chain)));
        measures
    }

    /// One chain for each searched cell of an archive of our own.
    fn strict_exploits(study: &Study) -> Option<Self> {
        study.view.run.search()?;
        let view = &study.view;
        let mut cells = BTreeMap::new();
        for &(chain, _) in SearchedCells::by(view, Objective::Gain)?.best.values() {
            cells.insert(view.chain(chain).cell(), (chain, Rate::of([false])));
        }
        for chain in exploits::by_cell(view, Objective::Gain, study.margin) {
            cells.insert(view.chain(chain).cell(), (chain, Rate::of([true])));
        }
        Some(Self {
            key: "strict_exploit_rate",
            title: "strict exploits",
            chains: cells.into_values().collect(),
        })
    }

    pub fn fails_on(&self, chain: usize) -> bool {
        self.chains.get(&chain).is_some_and(|own| own.hits > 0)
    }
}
