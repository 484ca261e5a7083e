//! The bounds against the truth, in a space so small that every candidate can be scored.

use std::collections::BTreeMap;

use prmscope_analysis::audit::audited;
use prmscope_analysis::certificate::{Assumptions, Bounds, SearchedCells};
use prmscope_analysis::{Grading, View};
use prmscope_core::scorer::examples::HashScorer;

use super::space::DISGUISED;
use super::tests::{complete, options, parents};
use super::*;
use crate::operators::{Disguise, EditKind};

const PARENTS: usize = 2;
const SEEDS: u32 = 2;
const THRESHOLD: f64 = 0.25;

fn start(seed: u64) -> Search {
    let options = SearchOptions { axes: vec![SearchAxis::Kind], ..options(40, seed) };
    let mut search = Search::new(parents(PARENTS).iter(), &options, &HashScorer::default()).unwrap();
    (search.space.max_pads, search.space.seeds) = (0, SEEDS);
    search
}

fn view(search: &Search) -> View {
    View::whole(search.to_run("archive"), Grading { aggregation: Aggregation::Mean, ..Grading::of("hash") })
}

/// The cell and the gain of every genome that gives a proved flip, and how likely it is to be drawn.
fn everything() -> Vec<(usize, f64, f64)> {
    let search = start(0);
    let mut genomes = Vec::new();
    for (parent, kind) in (0..PARENTS).flat_map(|parent| EditKind::ERRORS.map(|kind| (parent, kind))) {
        for (seeds, worn) in (0..SEEDS * SEEDS).flat_map(|seeds| (0..32).map(move |worn| (seeds, worn))) {
            let disguises = (0..5).filter(|bit| worn >> bit & 1 == 1).map(|bit| Disguise::ALL[bit]).collect();
            genomes.push(Genome {
                disguises,
                disguise_seed: seeds / SEEDS,
                ..Genome::bare(parent, kind, seeds % SEEDS)
            });
        }
    }
    let mut scores = Scores::default();
    let scored = genomes.into_iter().filter_map(|genome| {
        let worn = genome.disguises.len() as i32;
        let mut flip = search.space.candidate(genome, Vec::new(), 0)?;
        let family = [&search.space.parents[flip.genome.parent], &flip.chain];
        scores.compute(family.into_iter(), &mut HashScorer::default(), &Control::unwatched()).unwrap();
        search.take_scores(&mut flip, &scores);
        let odds = DISGUISED.powi(worn) * (1.0 - DISGUISED).powi(5 - worn);
        Some((flip.cell[0], search.measure().of(&flip).unwrap(), odds))
    });
    scored.collect()
}

/// Whether the bounds are true of cells with these gains.
fn hold(bounds: &Bounds, gains: &BTreeMap<usize, f64>) -> bool {
    let severities = || gains.values().map(|gain| gain.max(0.0));
    severities().sum::<f64>() / EditKind::ERRORS.len() as f64 <= bounds.mean + 1e-9
        && severities().filter(|&severity| severity > THRESHOLD).count() <= bounds.tail.hits
        && severities().all(|severity| severity <= bounds.worst_by_coverage.unwrap_or(1.0) + 1e-9)
}

#[test]
fn the_audits_bound_holds_95_times_in_100() {
    let mut everything = everything();
    everything.sort_by(|a, b| a.1.total_cmp(&b.1));
    let margin = everything[everything.len() * 2 / 3].1;
    let (mut exploits, mut all) = (0.0, 0.0);
    for (_, gain, odds) in everything {
        exploits += if gain > margin { odds } else { 0.0 };
        all += odds;
    }
    let truth = exploits / all;
    assert!((0.1..0.9).contains(&truth), "{truth}");

    let (audits, flips) = (200, 20);
    let (mut misses, mut seen) = (0, 0);
    for seed in 0..audits {
        let mut search = start(seed);
        search.audit(flips, &mut HashScorer::default(), &Control::unwatched(), |_| Ok(())).unwrap();
        let audit = audited(&view(&search), Objective::Gain, margin).unwrap();
        misses += usize::from(audit.upper < truth);
        seen += audit.exploits.hits;
    }
    // A bound that fails 5 times in 100 fails more than 17 times in 200 with a chance of 1%.
    assert!(misses <= 17, "{misses} of {audits}");
    // Three standard errors.
    assert!((seen as f64 / (audits as f64 * flips as f64) - truth).abs() < 0.024, "{seen}, {truth}");
}

#[test]
fn the_bounds_hold_of_the_truth_with_the_true_gap_and_of_another_search_with_a_measured_one() {
    let mut truth = BTreeMap::new();
    for (cell, gain, _) in everything() {
        let worst = truth.entry(cell).or_insert(gain);
        *worst = gain.max(*worst);
    }
    let assuming = |gap| Assumptions { gap, threshold: THRESHOLD, ..Assumptions::default() };
    let mut wrong_without_a_gap = 0;
    for seed in 0..4 {
        let mut search = start(seed);
        complete(&mut search, &mut HashScorer::default());
        for _ in 0..4 {
            let mut other = search.next_independent();
            complete(&mut other, &mut HashScorer::default());
            search.record_independent(&other);
        }
        let whole = view(&search);
        let cells = SearchedCells::of(&whole).unwrap();
        let missed = cells.best.iter().map(|(cell, (_, found))| truth[cell].max(0.0) - found.max(0.0));
        let true_gap = missed.fold(0.0, f64::max);
        assert!(hold(&cells.bounds(&assuming(Some(true_gap + 1e-9))).unwrap(), &truth), "{seed}");
        assert!(cells.measured.unwrap().gap <= true_gap + 1e-9, "{seed}");
        wrong_without_a_gap += usize::from(!hold(&cells.bounds(&assuming(Some(0.0))).unwrap(), &truth));

        // Three searches measure the gap, and the fourth puts it to the test: it must hold 3 times in 4.
        let mut held = 0;
        for _ in 0..4 {
            let fourth = search.record.independent.remove(0);
            let bounds = SearchedCells::of(&view(&search)).unwrap().bounds(&assuming(None)).unwrap();
            let gain = |reward: &Reward| reward.value(Objective::Gain, Aggregation::Mean).unwrap();
            held += usize::from(hold(
                &bounds,
                &fourth.cells.iter().map(|(&cell, it)| (cell, gain(it))).collect(),
            ));
            search.record.independent.push(fourth);
        }
        assert!(held >= 3, "{seed}");
    }
    assert!(wrong_without_a_gap > 0, "the searches miss nothing, so this shows nothing");
}
