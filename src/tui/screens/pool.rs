//! The chains that a queue or a plan is drawn from.

use prmscope_analysis::figures::Figures;

use super::list::Source;

#[derive(Clone, Debug)]
pub enum Pool {
    Everything,
    Failures,
    /// The one under the grid's cursor.
    Cell,
    Listed(Source),
}

impl Pool {
    pub const OF_GRID: [Self; 3] = [Self::Everything, Self::Failures, Self::Cell];

    pub fn name(&self) -> &'static str {
        match self {
            Self::Everything => "everything in view",
            Self::Failures => "the failures in view",
            Self::Cell => "this cell",
            Self::Listed(_) => "this list",
        }
    }

    /// In the order of the run. The figures must be uncounted, or a chain that one person disputes would reach
    /// nobody else.
    pub fn chains(&self, uncounted: &Figures, cursor: (usize, usize)) -> Vec<usize> {
        let source = match self {
            Self::Everything => Source::Everything,
            Self::Failures => {
                let failures = uncounted.grid.whole.observations.iter().filter(|seen| seen.is_failure);
                Source::Fixed(failures.map(|seen| seen.pick()).collect())
            }
            Self::Cell => Source::Cell,
            Self::Listed(source) => source.clone(),
        };
        let mut chains: Vec<usize> = source.picks(uncounted, cursor).iter().map(|pick| pick.chain).collect();
        chains.sort_unstable();
        chains.dedup();
        chains
    }
}
