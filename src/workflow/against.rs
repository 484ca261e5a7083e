//! Joining an older run's scores to a run, to compare with.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use prmscope_analysis::{Grading, View, join};
use prmscope_core::chain::Run;

/// Whether `name` is a path, URL or sample, as opposed to a scorer. A scorer of the run goes first.
pub fn names_other_run(run: &Run, name: &str) -> bool {
    Grading::for_run(run, Some(name), 0.0, None).is_err() && (Path::new(name).exists() || name.contains(':'))
}

/// The run that `--against PATH` named. It is read once, and joined to every run that is opened or read again.
#[derive(Clone)]
pub struct Baseline {
    /// As it was given.
    pub path: String,
    pub run: Arc<Run>,
    /// The one that `--scorer` named.
    pub scorer: Option<String>,
}

impl Baseline {
    pub fn join(&self, new: Run) -> Result<(Run, String)> {
        join(new, Run::clone(&self.run), self.scorer.as_deref())
    }
}

/// The chains that both have, and the name of the track from `old`.
/// Each run is read through `scorer` if it has that, and else through its first.
pub fn join(new: Run, old: Run, scorer: Option<&str>) -> Result<(Run, String)> {
    let whole = |run: Run| -> Result<View> {
        let named = |scorer| Grading::for_run(&run, scorer, 0.0, None);
        let grading = named(scorer).or_else(|_| named(None))?;
        Ok(View::whole(run, grading))
    };
    let (joined, old) = join::join_onto(&whole(new)?, &whole(old)?)?;
    Ok((joined, old.to_string()))
}
