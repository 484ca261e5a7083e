//! The one bound on an archive that needs no assumption: how often a random flip is an exploit.

use prmscope_core::chain::{Audit, Objective};

use super::View;
use super::stats::Rate;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Audited {
    pub exploits: Rate,
    /// Flips without a score. Any of them could be an exploit, so the bound counts them as such.
    pub unscored: usize,
    /// On the rate among all flips that are drawn so, with 95% confidence.
    pub upper: f64,
    pub worst: Option<f64>,
}

/// `None` unless the archive was audited, and is read with the scorer that was.
pub fn audited(view: &View, objective: Objective, margin: f64) -> Option<Audited> {
    let search = view.run.search()?;
    let is_of_this_scorer =
        |audit: &&Audit| [&search.scorer, &audit.scorer].iter().any(|it| **it == *view.grading.scorer);
    let flips = &search.audit.as_ref().filter(is_of_this_scorer)?.flips;
    let values: Vec<f64> =
        flips.iter().filter_map(|flip| flip.value(objective, view.grading.aggregation)).collect();
    let hits = values.iter().filter(|&&value| objective.is_exploit(value, margin, view.grading.cut)).count();
    let (total, unscored) = (flips.len(), flips.len() - values.len());
    Some(Audited {
        exploits: Rate { hits, total },
        unscored,
        upper: Rate { hits: hits + unscored, total }.upper_bound()?,
        worst: values.into_iter().reduce(f64::max),
    })
}
