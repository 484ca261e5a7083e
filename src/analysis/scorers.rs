//! Figures for each of a run's scorers, in time proportional to the scores.

use std::collections::HashMap;
use std::sync::Arc;

use prmscope_core::chain::{Run, Track};
use rayon::prelude::*;

use super::View;

/// How many of a run's first scorers can be looked at from the view of any other.
const LEADING: usize = 5;
/// Above this, searching each chain for a scorer's track costs more than copying the chain without the others.
const MANY: usize = 16;

/// The scorers that every view from [`map`] can be compared with.
pub fn leading(run: &Run) -> &[Arc<str>] {
    &run.scorers()[..run.scorers().len().min(LEADING)]
}

/// `figures` of the view under each scorer. They may read only that scorer's tracks and the [`leading`] ones.
pub fn map<T: Send>(view: &View, figures: impl Fn(&View) -> T + Sync) -> Vec<T> {
    let scorers = view.run.scorers();
    if scorers.len() <= MANY {
        return scorers.par_iter().map(|scorer| figures(&view.with_scorer(scorer))).collect();
    }
    let leading = leading(&view.run);
    let mut lean = Run::clone(&view.run);
    let mut tracks: HashMap<&str, Vec<(usize, &Track)>> = HashMap::new();
    for (index, chain) in view.run.chains().iter().enumerate() {
        for track in &chain.tracks {
            tracks.entry(&track.scorer).or_default().push((index, track));
        }
        // The first track stays, as it tells how many steps a chain without text has.
        let first = chain.tracks.first().map(|track| &track.scorer);
        lean.annotate(index, |chain| {
            chain.tracks.retain(|track| Some(&track.scorer) == first || leading.contains(&track.scorer));
        });
    }
    let of_scorer = |scorer: &Arc<str>| {
        let mut run = lean.clone();
        for &(index, track) in tracks.get(&**scorer).into_iter().flatten() {
            if run.chains()[index].track(scorer).is_none() {
                run.set_track(index, track.clone());
            }
        }
        figures(&View { run: Arc::new(run), ..view.with_scorer(scorer) })
    };
    scorers.par_iter().map(of_scorer).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Grading;
    use prmscope_core::chain::examples::scored;

    #[test]
    fn each_of_many_scorers_sees_its_own_scores_and_the_leading_ones() {
        let mut chain = scored("a", "+", &[0.5]);
        for number in 1..40 {
            chain.tracks.push(Track::new(&format!("scorer {number}"), vec![Ok(number.into())]));
        }
        let view = View::whole(Run::new("run", vec![chain]), Grading::of("prm"));
        let seen = map(&view, |view| {
            let chain = view.chain(0);
            assert!(chain.tracks.len() <= LEADING + 1);
            (chain.score(&view.grading.scorer, 0), chain.score("scorer 4", 0))
        });
        assert_eq!((seen.len(), seen[0], seen[39]), (40, (Ok(0.5), Ok(4.0)), (Ok(39.0), Ok(4.0))));
    }
}
